from libc.stdint cimport int64_t

from ._support cimport Vector


cdef class StoppingRule:
    cdef readonly int64_t metric
    cdef double sign, tol
    cdef int64_t patience
    cdef Vector[double] scores  # higher is better
    cdef readonly bint is_exhausted

    # Take the next round's value of the metric. Call it inside a task.
    cdef void record(self, double value) noexcept nogil
    # Tell whether to stop after the first ``n`` scores. It is asked for each ``n`` in turn.
    cdef bint judge(self, int64_t n) noexcept nogil
