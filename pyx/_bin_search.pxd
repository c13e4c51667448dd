from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint64_t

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
    uint64_t least_h  # the ``h`` of a cell with the least Hessian that a leaf may have
    double leaf_penalty  # as a score
    double category_smoothing
    int64_t min_category_count
    bint random_cuts  # each feature offers one cut, drawn among those allowed


cdef struct Target:
    # A node to be split.
    const Cell* cells
    Cell total
    Objective objective
    double bar  # what a cut must score: the node's own score, and the penalty for a leaf
    uint64_t seed


cdef struct Cut:
    int32_t feature  # -1 if there is none
    int32_t last_left  # a bin, or a place in the order of the categories
    bint missing_left
    double gain  # the score above the bar


cdef cppclass SearchSpace:
    Vector[Cell] arranged
    Vector[double] scores, gains
    Vector[uint64_t] ratios, order, spare
    int64_t n_ordered


# All of these allocate, so call them inside a task.

cdef Target target_of(
    const SearchRules* rules, const Cell* cells, Cell total, Objective o, uint64_t seed
) noexcept nogil

# Write the most that a cut of each feature from ``first`` to ``stop`` gains, made in all ``n``
# nodes at once; 0 for those that the mask leaves out.
cdef void weigh_features(
    const SearchRules* rules, const Target* nodes, int64_t n, int64_t first, int64_t stop,
    const uint8_t* mask, SearchSpace* space, double* gains,
) noexcept nogil

# Take the best cut of the feature that gains most, and write the side of each of its codes.
cdef Cut choose_cut(
    const SearchRules* rules, const Target* nodes, int64_t n, const double* gains,
    int64_t n_features, SearchSpace* space, Vector[uint8_t]* sides,
) noexcept nogil

# Sum the node's left side, and tell whether the rules allow the node this split.
cdef bint sum_left(
    const SearchRules* rules, const Target* node, int32_t feature, const uint8_t* sides, Cell* left
) noexcept nogil
