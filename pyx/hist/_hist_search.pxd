from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint64_t

from ._hist_bin cimport HistBin
from ._support cimport Vector
from ._tree cimport LeafRegularization

cdef enum:
    # In a table of sides, beside 0 for left and 1 for right: a code that no row has, at a split
    # that has seen no missing value either. It will follow the heavier child.
    UNDECIDED = 2


cdef struct SearchConfig:
    # Sums and scores are in the units of the bins.
    const int64_t* offsets
    const uint8_t* is_categorical
    const int8_t* monotonic_cst
    int count_bits
    int64_t min_count
    uint64_t least_h  # the ``h`` of a bin with the least Hessian that a leaf may have
    double leaf_penalty
    double category_smoothing
    int64_t min_category_count
    double noise_gain  # what one more free mean gains on noise: Σg² / 2Σh
    double score_noise  # the spread of the noise on the root of twice a cut's score
    bint random_cuts  # each feature offers one cut, drawn among those allowed


cdef struct NodeHistogram:
    # A node to be split.
    const HistBin* hist
    HistBin total
    LeafRegularization regularization
    double min_score  # what a cut must score: the node's own score, and the penalty for a leaf
    uint64_t seed
    int count_bits


cdef struct SplitInfo:
    int32_t feature  # -1 if there is none
    int32_t last_left  # a bin, or a place in the order of the categories
    bint missing_left
    double gain  # the score above the minimum score


cdef cppclass BestSplit:
    # The best split that one thread has found in one search.
    int64_t number  # of the search, among all of its builder's
    int32_t feature  # -1 if none gains
    int64_t score  # rounded; the lower feature wins a tie
    Vector[int32_t] unsplittable  # features on which no descendant could be split either
    SplitInfo cut  # set by ``complete_split``, as is the rest
    Vector[uint8_t] sides  # of each code
    Vector[HistBin] left_totals  # of each node; empty bins where the rules forbid the split


cdef inline bint is_better(int64_t score, int32_t feature, BestSplit* other) noexcept nogil:
    return score > other.score or score == other.score and feature < other.feature


cdef cppclass HistSearchWorkspace:
    Vector[BestSplit] best_splits  # by search
    Vector[HistBin] arranged
    Vector[double] scores, gains
    Vector[uint64_t] ratios, order, spare
    int64_t n_ordered
    char padding[64]  # or two threads would share a cache line


# All of these allocate, so call them inside a task.

cdef NodeHistogram node_histogram(
    const SearchConfig* config, const HistBin* hist, HistBin total, LeafRegularization o,
    uint64_t seed
) noexcept nogil

# Improve ``best_split`` by the features from ``first`` to ``stop`` that are in both masks, with one
# cut for all ``n`` nodes.
cdef void search_features(
    const SearchConfig* config, const NodeHistogram* nodes, int64_t n, int64_t first, int64_t stop,
    const uint8_t* mask, const uint8_t* is_splittable, HistSearchWorkspace* space,
    BestSplit* best_split,
) noexcept nogil

cdef void complete_split(
    const SearchConfig* config, const NodeHistogram* nodes, int64_t n, HistSearchWorkspace* space,
    BestSplit* best_split,
) noexcept nogil
