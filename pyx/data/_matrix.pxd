from libc.stdint cimport int32_t, int64_t


cdef struct MatrixView:
    int64_t n_rows
    int64_t n_columns
    const char* data  # sparse: the stored float64 values
    int64_t row_stride  # in bytes
    int64_t column_stride
    bint is_float32
    const int64_t* indptr  # NULL if dense
    const int32_t* indices
    double absent  # the value of an entry that a sparse matrix leaves out: 0 or NaN


cdef class Matrix:
    cdef MatrixView view
    cdef Py_buffer buffer
    cdef object sparse_arrays


cdef inline double dense_value(const MatrixView* X, int64_t row, int64_t column) noexcept nogil:
    cdef const char* address = X.data + row * X.row_stride + column * X.column_stride
    if X.is_float32:
        return (<const float*>address)[0]
    return (<const double*>address)[0]
