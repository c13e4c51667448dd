from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from ._encoding cimport Column, StoredColumns
from ._matrix cimport MatrixView
from ._support cimport Vector


cdef cppclass Sample:
    # The rows and features of one tree. Each node owns one range of ``rows``, which stays in
    # rising order, and the same range of each presorted column's keys.
    Column* columns
    const MatrixView* X
    const MatrixView* by_row  # the same values
    StoredColumns* stored
    bint is_raw  # the numeric columns are left raw, for random splits
    Vector[uint32_t] rows
    Vector[int32_t] features
    const double* weights  # by row
    Vector[int32_t] presorted_columns
    Vector[int64_t] first_key  # by column; -1 unless presorted
    Vector[uint64_t] keys  # indices count from the start of their node


cdef cppclass PartitionWorkspace:
    Vector[uint32_t] moves, right_rows
    Vector[Vector[uint64_t]] right_keys  # for each thread


# Lay out the keys of the presorted columns for the root.
cdef void presort(Sample* sample, PartitionWorkspace* space, int n_threads) noexcept nogil

# Move the rows whose ``sides`` are 0 to the front of the range, and return how many they are.
cdef int64_t split_rows(
    Sample* sample, int64_t start, int64_t n, const uint8_t* sides, bint moves_keys,
    PartitionWorkspace* space,
) noexcept nogil

# Do to the presorted keys what ``split_rows`` just did to the rows, under ``moves_keys``.
cdef void split_keys(
    Sample* sample, int64_t start, int64_t n, PartitionWorkspace* space, int n_threads
) noexcept nogil
