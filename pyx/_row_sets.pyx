"""Divide binned rows between the children of each split, keeping their order."""

from libc.string cimport memcpy, memmove
from libcpp.algorithm cimport lower_bound

from ._bins cimport BinnedColumn
from ._cells cimport LOOK_AHEAD
from ._worker_pool cimport run_subtasks

cdef enum:
    CHUNK_ROWS = 1 << 14
    SHARED_ROWS = 1 << 12  # fewer are not worth a second thread
    LONG_LIST = 16  # entries for each row from which searching a list beats walking it


cdef extern from "divide.h" namespace "ensemble" nogil:
    int64_t divide[Code](const Code*, const uint8_t*, uint32_t*, uint32_t*, int64_t)


cdef struct Request:
    RowSets* sets
    BinnedTable* table
    const uint8_t* sides


cdef void fill_root(
    RowSets* sets, int64_t n_rows, const uint8_t* marks, uint8_t wanted
) noexcept nogil:
    cdef int64_t row, n = 0
    cdef uint32_t* rows
    if marks != NULL or wanted:
        rows = sets.rows.room(n_rows + LOOK_AHEAD + 1)
        if marks == NULL:
            n = n_rows
            for row in range(n_rows):
                rows[row] = row
        else:
            for row in range(n_rows):
                rows[n] = row
                n += marks[row] == wanted
    sets.spare.room(n)
    sets.spans.assign(1, Span(0, n))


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


cdef void divide_chunk(void* context, int64_t index, int _worker) noexcept nogil:
    cdef Request* r = <Request*>context
    cdef Chunk* chunk = &r.sets.chunks[index]
    cdef BinnedColumn* column = &r.table.columns[chunk.step.feature]
    cdef const uint8_t* sides = r.sides + chunk.step.first_side
    cdef uint32_t* rows = r.sets.rows.data() + chunk.span.start
    cdef uint32_t* spare = r.sets.spare.data() + chunk.span.start
    if column.is_listed:
        chunk.n_left = divide_listed(column, sides, rows, spare, chunk.span.n)
    elif column.is_wide:
        chunk.n_left = divide[uint32_t](column.words.data(), sides, rows, spare, chunk.span.n)
    else:
        chunk.n_left = divide[uint8_t](column.bytes.data(), sides, rows, spare, chunk.span.n)


cdef void join_chunks(void* context, int64_t first, int _worker) noexcept nogil:
    """The first chunk of each node collects the left rows of them all, then the right ones."""
    cdef RowSets* sets = (<Request*>context).sets
    cdef Chunk* chunks = sets.chunks.data()
    cdef const Step* step = chunks[first].step
    cdef Span whole = sets.spans[step.node]
    if chunks[first].span.start != whole.start:
        return
    cdef uint32_t* rows = sets.rows.data()
    cdef int64_t k, n, end = whole.start + chunks[first].n_left
    cdef int64_t stop = first + (whole.n + CHUNK_ROWS - 1) // CHUNK_ROWS
    for k in range(first + 1, stop):
        memmove(rows + end, rows + chunks[k].span.start, chunks[k].n_left * sizeof(uint32_t))
        end += chunks[k].n_left
    sets.spans[step.left] = Span(whole.start, end - whole.start)
    sets.spans[step.left + 1] = Span(end, whole.start + whole.n - end)
    for k in range(first, stop):
        n = chunks[k].span.n - chunks[k].n_left
        memcpy(rows + end, sets.spare.data() + chunks[k].span.start, n * sizeof(uint32_t))
        end += n


cdef void apply_together(Request* r, const Step* steps, int64_t n, int n_threads) noexcept nogil:
    cdef RowSets* sets = r.sets
    cdef int64_t i, size, n_rows = 0
    cdef Span rest
    sets.chunks.clear()
    sets.spans.resize(steps[n - 1].left + 2)
    for i in range(n):
        rest = sets.spans[steps[i].node]
        n_rows += rest.n
        while rest.n > 0:
            size = min(rest.n, <int64_t>CHUNK_ROWS)
            sets.chunks.push_back(Chunk(&steps[i], Span(rest.start, size), 0))
            rest = Span(rest.start + size, rest.n - size)
    run_subtasks(n_threads if n_rows > SHARED_ROWS else 1, sets.chunks.size(), divide_chunk, r)
    n_threads = n_threads if n_rows > CHUNK_ROWS and n > 1 else 1
    run_subtasks(n_threads, sets.chunks.size(), join_chunks, r)


cdef void apply_steps(
    RowSets* sets, BinnedTable* table, const Step* steps, int64_t n_steps, const uint8_t* sides,
    int n_threads,
) noexcept nogil:
    cdef Request request = Request(sets, table, sides)
    cdef int64_t first = n_steps > 0 and steps[0].node < 0, stop
    while first < n_steps:
        stop = first + 1
        while stop < n_steps and steps[stop].node < steps[first].left:
            stop += 1
        apply_together(&request, steps + first, stop - first, n_threads)
        first = stop
