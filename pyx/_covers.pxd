from libc.stdint cimport int32_t, int64_t

from ._packing cimport PackedModel, PackedTree, TreeView, n_listed
from ._support cimport Vector


cdef cppclass CoveredTree:
    # All by node, in preorder.
    const PackedTree* packed
    Vector[double] shares  # of the parent's training weight
    Vector[int32_t] leaf_numbers  # the leaves before the node
    Vector[int32_t] earlier  # of a split: the depth under the last split above on its player, or 0
    Vector[double] mean  # of the leaves' values, by weight
    int64_t depth
    int64_t n_players  # the most on one path


cdef class CoveredModel:
    cdef PackedModel packed
    cdef Vector[CoveredTree] trees
    cdef Vector[int32_t] player_of_slot
    cdef Vector[int64_t] input_of_player
    cdef readonly object mean

    cdef int group(self, int64_t least_nodes, int64_t most_groups, Vector[int64_t]* out) except -1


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
