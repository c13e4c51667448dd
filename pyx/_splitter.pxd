from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint32_t, uint64_t

from ._criteria cimport GINI, SQUARED_ERROR
from ._hist_bin cimport HistBin
from ._support cimport Vector
from ._tree cimport LeafRegularization, NodeStats


cdef extern from "scan.h" namespace "ensemble" nogil:
    # Cut i has on its left ``before`` and the bins up to i.
    ctypedef struct Cuts:
        const HistBin* hist
        int64_t n
        HistBin before
        HistBin total
        int count_bits


cdef struct SortedSamples:
    # All of a node's rows, by rising code. Cut i sends keys 0 .. i left, and is a candidate if
    # first_cut <= i < stop_cut and the next key has another code.
    const uint64_t* keys
    int64_t n_keys
    int64_t first_cut
    int64_t stop_cut
    # A key's index names one of the node's items or, if these are not NULL, a group of rows.
    const double* group_sums
    const uint32_t* group_counts  # only set if a leaf needs several rows
    int direction  # +1 or -1 if the feature has a monotonic constraint


cdef cppclass ScanWorkspace:
    Vector[int64_t] scores  # the bits of each cut's score; negative if it is no candidate
    Vector[double] sums, losses, medians
    Vector[double] x_log_x  # of 0, 1, 2, ...


# Return the first cut of the highest score, and raise ``min_score`` to its ``rounded_score``.
# Return -1 if no cut beats ``min_score``.
cdef int64_t best_cut(
    NodeStats* node, SortedSamples samples, ScanWorkspace* space, int64_t* min_score
) noexcept nogil


# Write the gain of the two leaves at each cut of a histogram, and return the highest.
cdef double score_cuts(
    LeafRegularization r, int direction, Cuts cuts, double* scores
) noexcept nogil

# The highest such gain without bounds, among the cuts that leave both sides large enough; or
# FORBIDDEN if there are none.
cdef double best_of_few_cuts(
    double reg_lambda, Cuts cuts, int64_t min_count, uint64_t least_h
) noexcept nogil


cdef inline bint scores_by_variance(NodeStats* node) noexcept nogil:
    return node.config.criterion.scan in (GINI, SQUARED_ERROR) and node.sum_size == 2


cdef inline double variance_score(double w, double s, double weight, double total) noexcept nogil:
    """Of a cut that has on its left the weight w and the sum s."""
    cdef double gap = s * (weight - w) - (total - s) * w
    return gap * gap / (w * (weight - w))


cdef inline bint is_unbounded(LeafRegularization r) noexcept nogil:
    return r.reg_alpha == 0 and r.lower == -INFINITY and r.upper == INFINITY


cdef inline void add_item(NodeStats* node, double* sums, const double* item) noexcept nogil:
    cdef int64_t k
    sums[0] += item[0]
    if node.is_labelled:
        for k in range(1, node.item_size):
            sums[<int64_t>item[k]] += item[0]
    else:
        for k in range(1, node.item_size):
            sums[k] += item[k]


cdef inline bint respects_direction(
    NodeStats* node, int direction, double left_mean, double right_mean
) noexcept nogil:
    """Whether two children, given by their rounded means, keep a monotonic constraint."""
    cdef double left = node.origin + left_mean * node.mean_unit
    cdef double right = node.origin + right_mean * node.mean_unit
    return (
        direction * (right_mean - left_mean) >= 0
        and node.lower <= min(left, right) and max(left, right) <= node.upper
    )
