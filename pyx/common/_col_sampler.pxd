from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from ._support cimport Vector


cdef struct Interactions:
    const uint8_t* sets  # a mask of features for each set
    int64_t n_sets  # 0 if any features may meet
    int64_t n_features


cdef cppclass ColSampler:
    # Which features a node of a histogram tree may split on.
    int64_t n_features
    Vector[int32_t] of_tree, shuffled
    uint64_t tree_seed
    int64_t per_level, per_node
    Interactions interactions
    Vector[int32_t] path  # the features above the node; set by the caller if there are sets


# ``sets`` may be None.
cdef Interactions interactions_of(const uint8_t[:, ::1] sets) noexcept

# Move a draw of ``wanted`` of the ``n`` features to the front, and return how many they are.
cdef int64_t draw_front(int32_t* features, int64_t n, int64_t wanted, uint64_t seed) noexcept nogil

# Keep in front those features that share a set with the whole path, and return how many they are.
# ``mask`` is scratch, with a place for every feature.
cdef int64_t keep_interacting(
    Interactions rule, Vector[int32_t]* path, int32_t* features, int64_t n, uint8_t* mask
) noexcept nogil

# Mark the node's features in ``mask``. Call it inside a task.
cdef void sample_features(
    ColSampler* c, int64_t depth, uint64_t node_seed, uint8_t* mask
) noexcept nogil
