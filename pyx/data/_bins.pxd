from libc.stdint cimport int64_t, uint8_t, uint32_t

from ._support cimport Vector


cdef cppclass BinnedColumn:
    # A code for each row in ``bytes`` or ``words``; or, if ``is_listed``, the ``rows`` whose code
    # is not that of the value 0, with their codes in ``words``. A listed column may have its
    # ``bytes`` too.
    bint is_listed
    bint is_wide
    uint32_t zero_code
    Vector[uint8_t] bytes
    Vector[uint32_t] words, rows


cdef cppclass BinnedTable:
    int64_t n_rows, n_features, n_bins
    const int64_t* offsets
    Vector[BinnedColumn] columns


cdef class BinnedColumns:
    cdef BinnedTable table
    cdef const int64_t[::1] offsets
    cdef readonly object bins
    cdef int n_threads
