"""Send rows down packed trees, many (row, tree) pairs at a time to hide the cache misses."""

from libc.stdint cimport int32_t

from ._packing cimport KIND_BITS, LARGE_SET, MISSING_RIGHT
from ._support cimport bit_length, prefetch

cdef enum:
    IN_FLIGHT = 48  # pairs walked together


cdef struct Cursor:
    const PackedNode* node
    uint32_t row_start  # in the chunk's keys
    uint32_t pair


# The tests that a walk must be ready for, chosen at compile time.
cdef struct Numbers:
    char unused
cdef struct MissingValues:
    char unused
cdef struct SmallSets:
    char unused
cdef struct AllTests:
    char unused

ctypedef fused Tests:
    Numbers
    MissingValues
    SmallSets
    AllTests


cdef inline bint in_large_set(const int32_t* entry, uint64_t key) noexcept nogil:
    cdef int64_t n = entry[0], half
    if n > 0:
        return (<uint32_t>entry[1 + min(key // 32, <uint64_t>n)] >> key % 32) & 1
    n = -n
    while n > 1:
        half = n // 2
        entry += half * (<uint64_t>entry[1 + half] <= key)
        n -= half
    return <uint64_t>entry[1] == key


cdef inline const PackedNode* step(
    Tests* _tests, const PackedNode* node, const uint64_t* row
) noexcept nogil:
    """A category that a split lists takes its first child."""
    cdef uint64_t key = row[node.slot], test = node.test, second
    if Tests is SmallSets or Tests is AllTests:
        test &= key | <uint64_t>(node.jump >> 1 & 1) - 1  # a set is left with the key, or less
    second = key > test
    if Tests is MissingValues or Tests is AllTests:
        second |= (key == 0) & node.jump
    if Tests is AllTests:
        if node.jump & LARGE_SET == LARGE_SET:
            key = <uint32_t>key if key >> 63 else bit_length(key >> 1)
            second = not in_large_set(<const int32_t*><size_t>node.test, key)
    return node + (node.jump >> KIND_BITS) + second


cdef void walk(
    Tests* tests, Pairs pairs, const uint64_t* keys, uint32_t* leaf_of_pair
) noexcept nogil:
    """Advance every cursor a little, replace those at a leaf, and repeat: no branch on the data."""
    cdef Cursor[IN_FLIGHT] cursors
    cdef const PackedNode* node
    cdef const PackedNode* root = pairs.trees.nodes.data()
    cdef Cursor cursor
    cdef int64_t i, _, line, n = 0, n_left, pair = 0, row = 0
    cdef int64_t n_steps = 4 if pairs.trees.nodes.size() > DEEP_NODES else 3
    cdef int64_t n_lines = (pairs.n_slots + 7) // 8 * (pairs.n_slots <= 64 and pairs.n_rows > 16)
    while n > 0 or pair < pairs.n:
        for _ in range(min(IN_FLIGHT - n, pairs.n - pair)):
            if row == pairs.n_rows:
                pairs.trees += 1
                root, row = pairs.trees.nodes.data(), 0
            for line in range(n_lines):
                prefetch(keys + (row + 16) * pairs.n_slots + 8 * line)
            cursors[n] = Cursor(root, row * pairs.n_slots, pair)
            n, pair, row = n + 1, pair + 1, row + 1
        for _ in range(n_steps):
            for i in range(n):
                node = step(tests, cursors[i].node, keys + cursors[i].row_start)
                cursors[i].node = node
                prefetch(node)
        n_left = 0
        for i in range(n):
            cursor = cursors[i]
            node = cursor.node
            cursors[n_left] = cursor
            leaf_of_pair[cursor.pair] = <uint32_t>node.test
            n_left += node.jump != 0
        n = n_left


cdef void walk_pairs(
    Pairs pairs, const uint64_t* keys, SplitKinds needs, uint32_t* leaf_of_pair
) noexcept nogil:
    if needs.large_sets or needs.sets and needs.missing:
        walk(<AllTests*>NULL, pairs, keys, leaf_of_pair)
    elif needs.sets:
        walk(<SmallSets*>NULL, pairs, keys, leaf_of_pair)
    elif needs.missing:
        walk(<MissingValues*>NULL, pairs, keys, leaf_of_pair)
    else:
        walk(<Numbers*>NULL, pairs, keys, leaf_of_pair)


cdef uint32_t follow_zeros(const PackedNode* node, const uint64_t* keys) noexcept nogil:
    """Zeros lead down long runs of first children, which the processor can read ahead in."""
    while node.jump != 0:
        while node.jump | MISSING_RIGHT == 2 << KIND_BITS | MISSING_RIGHT and (
            keys[node.slot] - 1 < node.test
        ):
            node += 2
        node = step(<AllTests*>NULL, node, keys)
    return <uint32_t>node.test
