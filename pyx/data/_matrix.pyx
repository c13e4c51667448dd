"""A view, usable without the GIL, of the features that the input layer hands over."""

cimport cython
from cpython.buffer cimport (
    PyBUF_RECORDS_RO,
    PyBuffer_Release,
    PyObject_CheckBuffer,
    PyObject_GetBuffer,
)
from libc.string cimport strcmp


cdef class Matrix:
    """Holds ``X`` alive. Sparse input must come in ``sparse_format``, "csr" or "csc"."""

    def __cinit__(self, X, str sparse_format):
        cdef const double[::1] data
        cdef const int32_t[::1] indices
        cdef const int64_t[::1] indptr
        if not PyObject_CheckBuffer(X):
            if X.format != sparse_format:
                raise TypeError(f"Expected a {sparse_format} matrix, not {X.format}.")
            data, indices, indptr = self.sparse_arrays = X.data, X.indices, X.indptr
            self.view.n_rows, self.view.n_columns = X.shape
            with cython.boundscheck(False):  # no value may be stored
                self.view.data = <const char*>&data[0]
                self.view.indices = &indices[0]
            self.view.indptr, self.view.absent = &indptr[0], getattr(X, "absent", 0)
            return
        PyObject_GetBuffer(X, &self.buffer, PyBUF_RECORDS_RO)
        self.view.is_float32 = strcmp(self.buffer.format, "f") == 0
        if self.buffer.ndim != 2 or not (
            self.view.is_float32 or strcmp(self.buffer.format, "d") == 0
        ):
            raise TypeError("Expected an aligned 2-D array of float32 or float64.")
        self.view.data = <const char*>self.buffer.buf
        self.view.n_rows, self.view.n_columns = self.buffer.shape[0], self.buffer.shape[1]
        self.view.row_stride = self.buffer.strides[0]
        self.view.column_stride = self.buffer.strides[1]

    def __dealloc__(self):
        PyBuffer_Release(&self.buffer)
