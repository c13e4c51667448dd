from libc.stdint cimport int64_t, uint8_t, uint32_t

from ._bins cimport BinnedTable
from ._steps cimport Steps
from ._support cimport Vector


cdef struct Span:
    int64_t start
    int64_t n


cdef cppclass DataPartition:
    # Some rows of one band, divided among the nodes of a tree and rising within each.
    Vector[uint32_t] rows, spare
    Vector[Span] spans  # by node
    char padding[64]  # or two threads would share a cache line


# Both allocate, so call them inside a task.

# Put in the root the band's rows whose mark is ``wanted``; all of them if ``marks`` is NULL.
cdef void fill_root(
    DataPartition* partition, int64_t n_rows, int band, int n_bands, const uint8_t* marks,
    uint8_t wanted,
) noexcept nogil

# A node must be made by an earlier step than the one that splits it.
cdef void apply_steps(DataPartition* partition, BinnedTable* table, Steps steps) noexcept nogil
