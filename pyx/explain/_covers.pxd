from libc.stdint cimport int32_t, int64_t

from ._packing cimport PackedModel, PackedTree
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
