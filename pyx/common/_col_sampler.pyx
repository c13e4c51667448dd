"""The features of one node: column sampling and interaction constraints."""

from libc.string cimport memset

from ._support cimport keyed_bits, shuffle_in

cdef enum:
    # Substreams of a seed; 0 and 1 seed a node's children.
    NODE_DRAW = 2
    LEVEL_DRAW = 3


cdef Interactions interactions_of(const uint8_t[:, ::1] sets) noexcept:
    if sets is None:
        return Interactions(NULL, 0, 0)
    return Interactions(&sets[0, 0], sets.shape[0], sets.shape[1])


cdef int64_t draw_front(int32_t* features, int64_t n, int64_t wanted, uint64_t seed) noexcept nogil:
    cdef int64_t i
    for i in range(wanted if wanted < n else 0):
        shuffle_in(features, i, n, seed)
    return min(n, wanted)


cdef int64_t keep_interacting(
    Interactions rule, Vector[int32_t]* path, int32_t* features, int64_t n, uint8_t* mask
) noexcept nogil:
    cdef const uint8_t* members
    cdef int64_t group, i, n_kept = 0
    cdef size_t step
    if rule.n_sets == 0:
        return n
    memset(mask, 0, rule.n_features)
    for group in range(rule.n_sets):
        members, step = rule.sets + group * rule.n_features, 0
        while step < path.size() and members[path[0][step]]:
            step += 1
        for i in range(rule.n_features if step == path.size() else 0):
            mask[i] |= members[i]
    for i in range(n):
        features[n_kept] = features[i]
        n_kept += mask[features[i]]
    return n_kept


cdef void sample_features(
    ColSampler* c, int64_t depth, uint64_t node_seed, uint8_t* mask
) noexcept nogil:
    c.shuffled = c.of_tree
    cdef int32_t* features = c.shuffled.data()
    cdef uint64_t level_seed = keyed_bits(keyed_bits(c.tree_seed, LEVEL_DRAW), depth)
    cdef int64_t i, n = draw_front(features, c.shuffled.size(), c.per_level, level_seed)
    n = keep_interacting(c.interactions, &c.path, features, n, mask)
    memset(mask, 0, c.n_features)
    for i in range(draw_front(features, n, c.per_node, keyed_bits(node_seed, NODE_DRAW))):
        mask[features[i]] = True
