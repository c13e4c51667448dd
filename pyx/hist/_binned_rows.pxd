from libc.stdint cimport int64_t, uint8_t

from ._bins cimport BinnedColumns
from ._data_partition cimport DataPartition
from ._hist_bin cimport HistBin
from ._histograms cimport HistogramBuilder
from ._steps cimport Reader, Step
from ._support cimport Vector


cdef cppclass RowState:
    HistogramBuilder builder
    DataPartition sampled, dropped
    const uint8_t* is_sampled  # NULL if every row is
    const double* weights  # NULL if all are 1
    Vector[int64_t] leaves  # the node of each leaf of the finished tree


cdef class BinnedRows:
    cdef RowState state
    cdef BinnedColumns columns
    cdef const double[::1] weights
    cdef const double[:, ::1] pairs
    cdef const uint8_t[::1] is_sampled


# Apply the steps, and fill one of ``histograms`` for each child that they ask for, in order.
# Call it inside a task.
cdef void take_steps(
    RowState* state, const Step* steps, int64_t n_steps, const uint8_t* sides, HistBin** histograms,
    Reader reader,
) noexcept nogil
