from ._objective cimport Objective
from ._shard cimport Shards


cdef class Metric:
    cdef Shards rows
    cdef Objective objective

    # Score the rows as of the last round. Call it inside a task.
    cdef int measure(self, double* value) except -1 nogil
