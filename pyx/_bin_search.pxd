from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t
from libcpp.utility cimport pair

from ._cells cimport Cell, Objective
from ._support cimport Vector

cdef enum:
    # In a table of sides, beside 0 for left and 1 for right: a code that no row has, at a split
    # that has seen no missing value either. It will follow the heavier child.
    UNDECIDED = 2


cdef struct SearchRules:
    # Sums and scores are in the units of the cells.
    const int64_t* offsets
    const uint8_t* is_categorical
    const int8_t* monotonic_cst
    int64_t min_count
    double min_hessian
    double leaf_penalty  # as a score
    double category_smoothing
    int64_t min_category_count


cdef struct Target:
    # A node to be split.
    const Cell* cells
    Objective objective
    double bar  # what a cut must score: the node's own score, and the penalty for a leaf


cdef struct Cut:
    int32_t feature  # -1 if there is none
    int32_t last_left  # a bin, or a place in the order of the categories
    bint missing_left
    double gain  # the score above the bar
    double slack  # the gain's rounding error, within which the earlier cut wins


cdef cppclass SearchSpace:
    Vector[Cell] sums, arranged
    Vector[int32_t] codes
    Vector[double] scores, gains
    Vector[pair[double, int32_t]] order


# All of these allocate, so call them inside a task.

cdef Target target_of(const SearchRules* rules, const Cell* cells, Objective o) noexcept nogil

# Replace ``best`` if a cut of this feature, made in all ``n`` nodes at once, gains more.
cdef void search_feature(
    const SearchRules* rules, const Target* nodes, int64_t n, int32_t feature, SearchSpace* space,
    Cut* best,
) noexcept nogil

# Write the side of each code of the cut's feature.
cdef void write_sides(
    const SearchRules* rules, const Target* nodes, int64_t n, Cut cut, SearchSpace* space,
    uint8_t* sides,
) noexcept nogil

# Sum the node's left side, and tell whether the rules allow the node this split.
cdef bint sum_left(
    const SearchRules* rules, const Target* node, int32_t feature, const uint8_t* sides, Cell* left
) noexcept nogil


cdef inline void keep_better(Cut* best, Cut cut) noexcept nogil:
    if cut.feature >= 0 and cut.gain > best.gain + cut.slack:
        best[0] = cut
