"""The features of one node of a histogram tree: column sampling and interaction constraints."""

from libc.string cimport memset

from ._support cimport below, keyed_bits

cdef enum:
    # Substreams of a seed; 0 and 1 seed a node's children.
    NODE_DRAW = 2
    LEVEL_DRAW = 3


cdef int64_t draw_front(int32_t* features, int64_t n, int64_t wanted, uint64_t seed) noexcept nogil:
    cdef int64_t i, j
    for i in range(wanted if wanted < n else 0):
        j = i + below(keyed_bits(seed, i), n - i)
        features[i], features[j] = features[j], features[i]
    return min(n, wanted)


cdef void mark_interacting(Candidates* c, uint8_t* mask) noexcept nogil:
    """Mark the features of each set that holds every feature on the path."""
    cdef const uint8_t* members
    cdef int64_t group, j
    cdef size_t step
    for group in range(c.n_sets):
        members, step = c.interaction_sets + group * c.n_features, 0
        while step < c.path.size() and members[c.path[step]]:
            step += 1
        for j in range(c.n_features if step == c.path.size() else 0):
            mask[j] |= members[j]


cdef void draw_candidates(
    Candidates* c, int64_t depth, uint64_t node_seed, uint8_t* mask
) noexcept nogil:
    c.shuffled = c.of_tree
    cdef int32_t* features = c.shuffled.data()
    cdef uint64_t level_seed = keyed_bits(keyed_bits(c.tree_seed, LEVEL_DRAW), depth)
    cdef int64_t i, n_allowed = 0
    cdef int64_t n = draw_front(features, c.shuffled.size(), c.per_level, level_seed)
    if c.n_sets > 0:
        memset(mask, 0, c.n_features)
        mark_interacting(c, mask)
        for i in range(n):
            features[n_allowed] = features[i]
            n_allowed += mask[features[i]]
        n = n_allowed
    memset(mask, 0, c.n_features)
    for i in range(draw_front(features, n, c.per_node, keyed_bits(node_seed, NODE_DRAW))):
        mask[features[i]] = True
