from libc.stdint cimport int64_t, uint32_t, uint64_t

from ._support cimport Vector


cdef struct DrawPlan:
    int64_t n_rows
    int64_t n_draws
    bint replace
    const double* weights  # NULL for equal chances
    const double* cumulative


cdef cppclass DrawSpace:
    Vector[uint64_t] keys, spare, order_keys
    Vector[uint32_t] shuffled


cdef class RowDraws:
    cdef DrawPlan plan
    cdef object keep_alive


# Fill the empty ``rows`` with the distinct rows drawn, in rising order, and write how often each
# was drawn at its place in ``counts``.
cdef void count_rows(
    const DrawPlan* plan, uint64_t seed, DrawSpace* space, Vector[uint32_t]* rows, double* counts
) noexcept nogil
