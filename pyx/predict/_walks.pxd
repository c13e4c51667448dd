from libc.stdint cimport int64_t, uint32_t, uint64_t

from ._packing cimport PackedNode, PackedTree

cdef enum:
    DEEP_NODES = 1 << 9


cdef struct Pairs:
    # Each of some rows with the first tree, then with the next, and so on.
    PackedTree* trees
    int64_t n_rows, n_slots, n


cdef struct SplitKinds:
    # What a walk may meet.
    bint missing, sets, large_sets


# Write the leaf of each pair. ``keys`` has the rows one after another.
cdef void walk_pairs(
    Pairs pairs, const uint64_t* keys, SplitKinds needs, uint32_t* leaf_of_pair
) noexcept nogil

# Return the leaf of one row that is mostly zeros.
cdef uint32_t follow_zeros(const PackedNode* node, const uint64_t* keys) noexcept nogil
