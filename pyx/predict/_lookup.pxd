from libc.stdint cimport int64_t

from ._matrix cimport MatrixView


cdef class Lookup:
    cdef const int64_t[::1] kept, encoded, starts, heights, widths
    cdef const double[::1] values
    cdef int64_t n_inputs, n_features

    cdef void fill(self, const MatrixView* X, double* out) noexcept
