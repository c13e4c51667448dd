from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from ._support cimport Vector


cdef cppclass Candidates:
    # Which features a node may split on.
    int64_t n_features
    Vector[int32_t] of_tree, shuffled
    uint64_t tree_seed
    int64_t per_level, per_node
    const uint8_t* interaction_sets  # a mask of features for each set
    int64_t n_sets
    Vector[int32_t] path  # the features above the node; set by the caller if there are sets


# Mark the node's features in ``mask``. Call it inside a task.
cdef void draw_candidates(
    Candidates* c, int64_t depth, uint64_t node_seed, uint8_t* mask
) noexcept nogil
