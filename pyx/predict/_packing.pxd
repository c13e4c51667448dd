from libc.math cimport isnan
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from ._support cimport Vector, order_key

# A row reaches the predictor as keys. That of a number is its ``order_key``, or 0 if it is missing.
# That of a category is one bit, at its ``place_of``; or, from place 63 on, the top bit above that.

cdef enum:
    MISSING_RIGHT = 1  # a numeric split that sends the key 0 to the second child
    SMALL_SET = 2  # ``test`` is the keys that take the first child, joined by OR
    LARGE_SET = 3  # ``test`` points into PackedTree.sets
    KIND_BITS = 2


cdef struct PackedNode:
    # Children lie side by side. A leaf is its own first child, and holds its number in the lower
    # half of a ``test`` that no key exceeds.
    uint64_t test
    uint32_t slot  # which key of the row to test
    uint32_t jump  # the distance to the first child, above the kind of split


cdef struct TreeView:
    int64_t n_nodes
    const int32_t* feature
    const int32_t* right
    const double* threshold
    const uint8_t* missing_left
    const int64_t* category_offsets  # NULL without categorical splits
    const int32_t* categories
    const int32_t* feature_map  # from the tree's features to the columns of X; NULL if the same


cdef cppclass PackedTree:
    TreeView source
    Vector[PackedNode] nodes
    # Each large set is a count n, then a bitset of n words and a zero word; or -n, then n keys.
    Vector[int32_t] sets
    Vector[int32_t] leaf_nodes  # each leaf's number in preorder
    const double* values
    Vector[int32_t] sole_ones  # of wide leaves: the place of a 1 among zeros, or -1
    int64_t width
    int64_t first_output


cdef class PackedModel:
    cdef Vector[PackedTree] trees
    cdef Vector[int32_t] slot_of_column  # -1 if no tree uses the column
    cdef Vector[int32_t] column_of_slot
    cdef Vector[uint8_t] slot_is_categorical
    cdef bint has_categories, has_large_sets
    cdef readonly int64_t n_features
    cdef readonly int64_t n_outputs
    cdef readonly int64_t n_trees
    cdef list keep_alive


cdef inline uint64_t place_of(double code) noexcept nogil:
    """1 + the code of a category, or 0 if it is missing."""
    return <int64_t>code + 1 if 0 <= code < 2147483647.0 else 0


cdef inline uint64_t key_of(double value, bint is_categorical) noexcept nogil:
    if not is_categorical:
        return order_key(value) * (not isnan(value))
    cdef uint64_t place = place_of(value)
    return <uint64_t>1 << place if place < 63 else <uint64_t>1 << 63 | place


cdef inline int32_t source_column(const TreeView* tree, int64_t node) noexcept nogil:
    if tree.feature_map == NULL:
        return tree.feature[node]
    return tree.feature_map[tree.feature[node]]


cdef inline int64_t n_listed(const TreeView* tree, int64_t node) noexcept nogil:
    if tree.category_offsets == NULL:
        return 0
    return tree.category_offsets[node + 1] - tree.category_offsets[node]


cdef inline bint goes_left(const TreeView* tree, int64_t node, double value) noexcept nogil:
    cdef int64_t half, n = n_listed(tree, node)
    if n == 0:
        if tree.missing_left[node]:
            return not value > tree.threshold[node]
        return value <= tree.threshold[node]
    cdef const int32_t* codes = tree.categories + tree.category_offsets[node]
    cdef int32_t code = <int32_t>value if 0 <= value < 2147483647.0 else -1
    while n > 1:
        half = n // 2
        codes += half * (codes[half] <= code)
        n -= half
    return (codes[0] == code) != (tree.missing_left[node] != 0)
