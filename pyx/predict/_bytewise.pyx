"""Small trees on a block of rows: turn the rows into bytes once, then test all at every split."""

import numpy as np

cimport cython
from libc.math cimport isnan
from libc.string cimport memset

from ._packing cimport key_of, place_of
from ._support cimport order_key


cdef extern from "bytewise.h" namespace "ensemble" nogil:
    void rank_block(const uint64_t*, const uint64_t*, int, int32_t*)
    void clamp_ranks(const int32_t*, int32_t, int32_t, int8_t*)

ctypedef fused Real:
    float
    double


cdef struct QuantizedFeature:
    int64_t feature
    int64_t is_categorical
    int64_t first_edge
    int64_t size
    int64_t n_columns


cdef struct ByteColumn:
    int64_t start
    int64_t if_missing


cdef inline void read_keys(
    const Real* first, int64_t stride, const int64_t* rows, int64_t n, bint is_categorical,
    uint64_t* keys,
) noexcept nogil:
    cdef int64_t i
    cdef double value
    for i in range(n):
        value = (<const Real*>(<const char*>first + rows[i] * stride))[0]
        keys[i] = place_of(value) if is_categorical else key_of(value, False)


cdef void fill_columns(
    const ByteView* model, const MatrixView* X, const int64_t* rows, int64_t n, int8_t* columns
) noexcept nogil:
    cdef const ByteColumn* column = <const ByteColumn*>model.columns
    cdef uint64_t[BYTE_ROWS] keys
    cdef int32_t[BYTE_ROWS] ranks
    cdef const int8_t* table
    cdef const char* first
    cdef QuantizedFeature source
    cdef int64_t number, _, i
    memset(keys, 0, sizeof(keys))
    for number in range(model.n_sources):
        source = (<const QuantizedFeature*>model.sources)[number]
        first = X.data + source.feature * X.column_stride
        if X.is_float32:
            read_keys(<const float*>first, X.row_stride, rows, n, source.is_categorical, keys)
        else:
            read_keys(<const double*>first, X.row_stride, rows, n, source.is_categorical, keys)
        if source.is_categorical:
            for i in range(BYTE_ROWS):
                ranks[i] = keys[i] if keys[i] < <uint64_t>source.size else 0
        else:
            rank_block(keys, model.edges + source.first_edge, source.size, ranks)
        for _ in range(source.n_columns):
            if source.is_categorical:
                table = model.tables + column.start
                for i in range(BYTE_ROWS):
                    columns[i] = table[ranks[i]]
            else:
                clamp_ranks(ranks, column.start, column.if_missing, columns)
            column += 1
            columns += BYTE_ROWS


cdef class ByteModel:
    """A ``QuantizedTrees``, ready for use without the GIL."""

    def __init__(self, layout):
        cdef const int64_t[:, ::1] sources = layout.sources, columns = layout.columns
        cdef const int64_t[::1] first_step = layout.first_step
        cdef const int8_t[::1] tables = layout.tables.view(np.int8)
        cdef const uint64_t[::1] steps = layout.steps.view(np.uint64)
        cdef const double[::1] thresholds = layout.edges
        cdef uint64_t[::1] edges = np.empty(thresholds.shape[0], np.uint64)
        cdef int64_t i
        for i in range(edges.shape[0]):
            edges[i] = ~(<uint64_t>0) if isnan(thresholds[i]) else order_key(thresholds[i])
        self.keep_alive = layout, edges
        with cython.boundscheck(False):  # any of the tables may be empty
            self.view = ByteView(
                &sources[0, 0], sources.shape[0], &columns[0, 0], columns.shape[0], &edges[0],
                &tables[0], <const ByteStep*>&steps[0], &first_step[0],
            )
