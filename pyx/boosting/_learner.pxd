from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from ._nodes cimport FlatTree
from ._shard cimport Shards
from ._support cimport Vector


cdef struct TreeArgs:
    int64_t output
    uint64_t seed
    const uint8_t* is_allowed  # a mask of features; NULL for all
    double g, h, squares  # the output's Σ|g|, Σh and Σg²
    double progress  # the rounds so far, times the learning rate


cdef class TreeLearner:
    # Grows one tree at a time on the gradients of ``training``. Call the methods inside a task.
    cdef Shards training
    cdef int64_t n_features
    cdef Vector[int32_t] leaves

    # Grow a tree whose leaves are Newton steps.
    cdef int grow(self, TreeArgs args, FlatTree* tree) except -1 nogil
    # Return the leaf of each training row in the last tree, sampled or not.
    cdef const int32_t* leaf_of_row(self) noexcept nogil
    # Add a value for each leaf of the last tree to the raw predictions of any rows.
    cdef int add(self, Shards rows, int64_t output, const double* values) except -1 nogil
