"""The lowest and the highest distinct values of each column, from all its rows."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, isnan
from libc.stdint cimport int64_t, uint64_t
from libcpp.algorithm cimport sort, unique

from ._matrix cimport Matrix, MatrixView, dense_value
from ._support cimport Vector, bits_of
from ._worker_pool cimport checkpoint, run_tasks

cdef enum:
    TASK_COLUMNS = 8
    BLOCK = 1024
    CACHE_BITS = 10


cdef cppclass Extremes:
    Vector[double] values
    double low, high  # nothing between these can be an extreme
    bint has_missing, is_full


cdef cppclass ExtremesArgs:
    const MatrixView* X
    const int64_t* rows  # of a dense X; NULL for all
    int64_t n_rows, k
    bint stops_when_full
    Vector[Extremes] columns


cdef void prune(Extremes* column, int64_t k) noexcept nogil:
    cdef double* values = column.values.data()
    sort(values, values + column.values.size())
    cdef int64_t i, n = unique(values, values + column.values.size()) - values
    if n >= 2 * k:
        for i in range(k):
            values[k + i] = values[n - k + i]
        column.low, column.high, column.is_full, n = values[k - 1], values[k], True, 2 * k
    column.values.resize(n)


cdef inline void add_value(
    Extremes* column, uint64_t* seen, double value, int64_t k
) noexcept nogil:
    """``seen`` is a cache of values, inverted so that its zeros stand for none."""
    if column.low <= value <= column.high:
        return
    cdef uint64_t bits = ~bits_of(value + 0.0)
    seen += bits * 0x9E3779B97F4A7C15ULL >> (64 - CACHE_BITS)
    if isnan(value):
        column.has_missing = True
    elif seen[0] != bits:
        seen[0] = bits
        column.values.push_back(value + 0.0)
        if <int64_t>column.values.size() > 4 * k:
            prune(column, k)


cdef void scan_columns(void* context, int64_t task, int _worker) noexcept nogil:
    cdef ExtremesArgs* r = <ExtremesArgs*>context
    cdef MatrixView X = r.X[0]
    cdef int64_t i, j, block, first = task * TASK_COLUMNS, k = r.k
    cdef int64_t stop = min(first + TASK_COLUMNS, X.n_columns)
    cdef Vector[uint64_t] cache
    cdef uint64_t* seen = cache.room(TASK_COLUMNS << CACHE_BITS)
    cdef uint64_t* own
    cdef Extremes* column
    for j in range(first, stop):
        column, own = &r.columns[j], seen + ((j - first) << CACHE_BITS)
        column.low, column.high = INFINITY, -INFINITY
        if X.indptr != NULL:
            for i in range(X.indptr[j], X.indptr[j + 1]):
                add_value(column, own, (<const double*>X.data)[i], k)
            if X.indptr[j + 1] - X.indptr[j] < X.n_rows:
                add_value(column, own, 0, k)
    for block in range((r.n_rows + BLOCK - 1) // BLOCK if X.indptr == NULL else 0):
        for j in range(first, stop):
            column, own = &r.columns[j], seen + ((j - first) << CACHE_BITS)
            if r.stops_when_full and column.is_full:
                continue
            for i in range(block * BLOCK, min((block + 1) * BLOCK, r.n_rows)):
                add_value(column, own, dense_value(&X, r.rows[i] if r.rows else i, j), k)
        if block % 64 == 63:
            checkpoint()
    for j in range(first, stop):
        prune(&r.columns[j], k)


def extreme_values(X, const int64_t[::1] rows, int64_t k, bint stops_when_full, int n_threads):
    """Return the ``k`` lowest and ``k`` highest values of each column, and then NaN if it has any.

    ``X`` is dense or CSC; ``rows`` are of a dense one, or None. If it ``stops_when_full``, a column
    of 2k values or more gets any 2k of them. The result is offsets, and the values end to end.
    """
    cdef Matrix matrix = Matrix(X, "csc")
    cdef ExtremesArgs r
    cdef int64_t i, j, n_columns = matrix.view.n_columns
    r.X, r.n_rows = &matrix.view, matrix.view.n_rows
    r.rows = NULL
    r.k, r.stops_when_full = k, stops_when_full
    if rows is not None:
        with cython.boundscheck(False):  # there may be no rows
            r.rows, r.n_rows = &rows[0], rows.shape[0]
    r.columns.resize_or_raise(n_columns)
    with nogil:
        run_tasks(n_threads, (n_columns + TASK_COLUMNS - 1) // TASK_COLUMNS, scan_columns, &r)
    sizes = [r.columns[j].values.size() + r.columns[j].has_missing for j in range(n_columns)]
    offsets = np.cumsum([0, *sizes], dtype=np.int64)
    result = np.full(offsets[n_columns], np.nan)
    cdef const int64_t[::1] starts = offsets
    cdef double[::1] values = result
    for j in range(n_columns):
        for i in range(<int64_t>r.columns[j].values.size()):
            values[starts[j] + i] = r.columns[j].values[i]
    return offsets, result
