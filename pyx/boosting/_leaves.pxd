from libc.stdint cimport int8_t, int32_t, int64_t
from libcpp.utility cimport pair

from ._nodes cimport FlatTree
from ._shard cimport Shard
from ._support cimport Vector

ctypedef pair[double, double] Item  # a value and its weight

cdef enum QuantileRule:
    LOWER
    MIDPOINT
    LINEAR


cdef cppclass Groups:
    # Weighted values by group, and what is wanted of each group.
    Vector[Item] items
    Vector[int64_t] starts
    bint is_weighted
    double level
    QuantileRule rule
    double huber_delta  # 0 for the quantile itself
    bint is_one_step  # from the median towards Huber's minimiser
    double* results


cdef class LeafRefit:
    cdef Shard shard
    cdef Groups groups
    cdef double huber_alpha, max_delta_step
    cdef bint only_sampled, has_inner_values
    cdef const int8_t[::1] monotonic_cst
    cdef const int8_t* directions  # its items, or NULL

    # These allocate, so call them inside a task.

    # Give each leaf the loss's own minimiser, within the largest step and the monotonic bounds.
    cdef void refit(self, FlatTree* tree, const int32_t* leaves, int64_t output) noexcept nogil
    # Set each output's δ to the ``huber_alpha`` quantile of the sample's absolute residuals.
    cdef void update_huber_deltas(self) noexcept nogil
    # Add to the gradients of each outer quantile a term that follows its residuals. Tell whether
    # there was any.
    cdef bint add_trends(self) noexcept nogil
