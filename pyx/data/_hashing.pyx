"""Hashes of whole rows, the same for a dense and a sparse table."""

import numpy as np

from libc.math cimport floor, isnan
from libc.stdint cimport int64_t, uint64_t

from ._matrix cimport Matrix, MatrixView, dense_value
from ._support cimport bits_of, keyed_bits


cdef inline uint64_t hash_of(double value, int64_t column) noexcept nogil:
    """A value that is not whole counts by its first 12 bits, so that rounding noise does not."""
    cdef uint64_t bits = 1 if isnan(value) else bits_of(value)
    if value != floor(value):
        bits = (bits + (1ULL << 40)) >> 41
    return 0 if value == 0 else keyed_bits(bits, column)


def row_hashes(X, bint shuffles=False):
    """``X`` is dense or CSC. If it ``shuffles``, each column is first rotated by its own amount."""
    cdef Matrix matrix = Matrix(X, "csc")
    cdef MatrixView view = matrix.view
    cdef int64_t i, j, first, n = view.n_rows
    sums = np.zeros(2 * n + 1, np.uint64)
    cdef uint64_t[::1] hashes = sums
    cdef uint64_t* rotated
    with nogil:
        for first in range(0, n if view.indptr == NULL else min(n, 1), 1024):
            for j in range(view.n_columns):
                rotated = &hashes[shuffles * keyed_bits(0, j) % n]
                if view.indptr == NULL:
                    for i in range(first, min(n, first + 1024)):
                        rotated[i] += hash_of(dense_value(&view, i, j), j)
                    continue
                for i in range(view.indptr[j], view.indptr[j + 1]):
                    rotated[view.indices[i]] += hash_of((<const double*>view.data)[i], j)
    return sums[:n] + sums[n:2 * n]
