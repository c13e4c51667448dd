from ._objective cimport Objective, OutputSums
from ._shard cimport Shards
from ._support cimport Vector


cdef class Metric:
    cdef Shards rows
    cdef Objective objective
    cdef Vector[OutputSums] sums
    cdef int n_parts  # values that follow the first: the loss of each output, or none

    # Score the rows as of the last round. Call it inside a task.
    cdef int measure(self, double* value) except -1 nogil
