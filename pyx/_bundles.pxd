from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from ._bins cimport BinnedTable
from ._support cimport Vector


cdef struct Bundle:
    # Consecutive features that share one byte of each row: the distance from the first one's
    # first cell to the cell that the row adds to.
    int64_t first
    int64_t stop


cdef cppclass RowMajor:
    # The binned table as histograms read it. Features in no bundle are listed row by row.
    Vector[Bundle] bundles
    Vector[uint8_t] bytes
    Vector[int64_t] starts  # empty if nothing is listed
    Vector[uint32_t] places
    Vector[int32_t] implied  # the features whose cell for the value 0 is what the total leaves


# Call it inside a task.
cdef void lay_out_rows(BinnedTable* table, RowMajor* layout, int n_threads) noexcept nogil
