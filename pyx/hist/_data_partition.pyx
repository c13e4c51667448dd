"""Divide binned rows between the children of each split, keeping their order."""

from libc.string cimport memcpy
from libcpp.algorithm cimport lower_bound

from ._bins cimport BinnedColumn
from ._filling cimport LOOK_AHEAD
from ._steps cimport Step
from ._support cimport DEALT_ROWS

cdef enum:
    LONG_LIST = 16  # entries for each row from which searching a list beats walking it


cdef extern from "divide.h" namespace "ensemble" nogil:
    int64_t divide_by_code[Code](const Code*, const uint8_t*, uint32_t*, uint32_t*, int64_t)


cdef void fill_root(
    DataPartition* partition, int64_t n_rows, int band, int n_bands, const uint8_t* marks,
    uint8_t wanted,
) noexcept nogil:
    cdef int64_t row, stop, first = band * DEALT_ROWS, n = 0
    cdef uint32_t* rows = partition.rows.room(n_rows // n_bands + DEALT_ROWS + LOOK_AHEAD + 1)
    while first < n_rows:
        stop = min(first + DEALT_ROWS, n_rows)
        if marks == NULL:
            for row in range(first, stop):
                rows[n + row - first] = row
            n += stop - first
        else:
            for row in range(first, stop):
                rows[n] = row
                n += marks[row] == wanted
        first += n_bands * DEALT_ROWS
    partition.spare.room(n)
    partition.spans.assign(1, Span(0, n))


cdef int64_t divide_listed(
    BinnedColumn* column, const uint8_t* sides, uint32_t* rows, uint32_t* spare, int64_t n
) noexcept nogil:
    cdef uint32_t* first = column.rows.data()
    cdef uint32_t* stop = first + column.rows.size()
    cdef uint32_t* entry = lower_bound(first, stop, rows[0])
    cdef bint searches = lower_bound(entry, stop, rows[n - 1]) - entry > LONG_LIST * n
    cdef int64_t i, n_right = 0
    cdef uint32_t row
    for i in range(n):
        rows[i - n_right] = spare[n_right] = row = rows[i]
        if searches:
            entry = lower_bound(entry, stop, row)
        while entry < stop and entry[0] < row:
            entry += 1
        if entry < stop and entry[0] == row:
            n_right += sides[column.words[entry - first]]
        else:
            n_right += sides[column.zero_code]
    return n - n_right


cdef int64_t divide_rows(
    BinnedColumn* column, const uint8_t* sides, uint32_t* rows, uint32_t* spare, int64_t n
) noexcept nogil:
    if n == 0:
        return 0
    if not column.bytes.empty():
        return divide_by_code[uint8_t](column.bytes.data(), sides, rows, spare, n)
    if column.is_listed:
        return divide_listed(column, sides, rows, spare, n)
    return divide_by_code[uint32_t](column.words.data(), sides, rows, spare, n)


cdef void apply_steps(DataPartition* partition, BinnedTable* table, Steps steps) noexcept nogil:
    cdef uint32_t* spare = partition.spare.data()
    cdef uint32_t* rows
    cdef int64_t i, n_left
    cdef Step step
    cdef Span span
    for i in range(steps.n):
        step = steps.items[i]
        if step.node < 0:
            continue
        span = partition.spans[step.node]
        rows = partition.rows.data() + span.start
        n_left = divide_rows(
            &table.columns[step.feature], steps.sides + step.first_side, rows, spare, span.n
        )
        if n_left < span.n:
            memcpy(rows + n_left, spare, (span.n - n_left) * sizeof(uint32_t))
        partition.spans.room(step.left + 2)[step.left] = Span(span.start, n_left)
        partition.spans[step.left + 1] = Span(span.start + n_left, span.n - n_left)
