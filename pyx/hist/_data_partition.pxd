from libc.stdint cimport int64_t, uint8_t, uint32_t

from ._bins cimport BinnedTable
from ._steps cimport Step
from ._support cimport Vector


cdef struct Span:
    int64_t start
    int64_t n


cdef struct Chunk:
    const Step* step
    Span span
    int64_t n_left
    int64_t left_start, right_start  # where its rows end up


cdef cppclass DataPartition:
    # Some of a shard's rows, divided among the nodes of a tree and rising within each.
    Vector[uint32_t] rows, spare
    Vector[Span] spans  # by node
    Vector[Chunk] chunks


# Both allocate, so call them inside a task.

# Put in the root the rows whose mark is ``wanted``; null marks are all 1.
cdef void fill_root(
    DataPartition* partition, int64_t n_rows, const uint8_t* marks, uint8_t wanted
) noexcept nogil

# A node must be made by an earlier step than the one that splits it.
cdef void apply_steps(
    DataPartition* partition, BinnedTable* table, const Step* steps, int64_t n_steps,
    const uint8_t* sides,
    int n_threads,
) noexcept nogil
