from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t

from ._matrix cimport Matrix
from ._support cimport Vector


cdef cppclass Column:
    # Codes 0 .. n_codes-1 stand for ranks, bins or categories; the code n_codes is "missing".
    uint32_t n_codes
    bint is_categorical
    bint has_missing
    int code_bytes  # 1, 2 or 4; 0 if the column is left raw in the matrix
    Vector[uint8_t] codes  # one for each row, or for each stored entry if sparse
    Vector[double] high  # the largest value of each code; empty if they are too many to keep
    Vector[double] low  # the smallest; empty if each code is one value
    Vector[uint32_t] order  # the rows by rising code, if the column is presorted
    bint is_sparse
    const int32_t* rows  # of the stored entries
    int64_t n_stored
    uint32_t zero_code


cdef cppclass StoredColumns:
    # Row r of a sparse table stores the columns from ``starts[r]`` to ``starts[r + 1]``.
    Vector[int64_t] starts  # empty if they are not listed
    Vector[int32_t] columns


cdef class Columns:
    cdef Matrix matrix, by_row
    cdef StoredColumns stored
    cdef Vector[Column] columns
    cdef bint leaves_raw
    cdef readonly int64_t n_rows
    cdef readonly int64_t n_features


cdef inline uint32_t code_at(Column* column, int64_t entry) noexcept nogil:
    if column.code_bytes == 1:
        return column.codes[entry]
    if column.code_bytes == 2:
        return (<const uint16_t*>column.codes.data())[entry]
    return (<const uint32_t*>column.codes.data())[entry]


cdef inline double lowest_value(Column* column, uint32_t code) noexcept nogil:
    return column.high[code] if column.low.empty() else column.low[code]
