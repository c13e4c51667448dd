"""Divide binned rows between the children of each split, keeping their order."""

from libc.string cimport memcpy
from libcpp.algorithm cimport lower_bound

from ._bins cimport BinnedColumn
from ._filling cimport LOOK_AHEAD
from ._worker_pool cimport run_subtasks

cdef enum:
    CHUNK_ROWS = 1 << 14
    SHARED_ROWS = 1 << 12  # fewer are not worth a second thread
    LONG_LIST = 16  # entries for each row from which searching a list beats walking it


cdef extern from "divide.h" namespace "ensemble" nogil:
    int64_t divide[Code](const Code*, const uint8_t*, uint32_t*, uint32_t*, int64_t)


cdef struct PartitionArgs:
    DataPartition* partition
    BinnedTable* table
    const uint8_t* sides


cdef void fill_root(
    DataPartition* partition, int64_t n_rows, const uint8_t* marks, uint8_t wanted
) noexcept nogil:
    cdef int64_t row, n = 0
    cdef uint32_t* rows
    if marks != NULL or wanted:
        rows = partition.rows.room(n_rows + LOOK_AHEAD + 1)
        if marks == NULL:
            n = n_rows
            for row in range(n_rows):
                rows[row] = row
        else:
            for row in range(n_rows):
                rows[n] = row
                n += marks[row] == wanted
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


cdef inline bint is_whole(DataPartition* partition, Chunk* chunk) noexcept nogil:
    return chunk.span.n == partition.spans[chunk.step.node].n


cdef void divide_chunk(void* context, int64_t index, int _worker) noexcept nogil:
    cdef PartitionArgs* r = <PartitionArgs*>context
    cdef Chunk* chunk = &r.partition.chunks[index]
    cdef BinnedColumn* column = &r.table.columns[chunk.step.feature]
    cdef const uint8_t* sides = r.sides + chunk.step.first_side
    cdef uint32_t* rows = r.partition.rows.data() + chunk.span.start
    cdef uint32_t* spare = r.partition.spare.data() + chunk.span.start
    if column.is_listed:
        chunk.n_left = divide_listed(column, sides, rows, spare, chunk.span.n)
    elif column.is_wide:
        chunk.n_left = divide[uint32_t](column.words.data(), sides, rows, spare, chunk.span.n)
    else:
        chunk.n_left = divide[uint8_t](column.bytes.data(), sides, rows, spare, chunk.span.n)
    cdef int64_t n_right = chunk.span.n - chunk.n_left
    if is_whole(r.partition, chunk):
        memcpy(rows + chunk.n_left, spare, n_right * sizeof(uint32_t))
    else:
        memcpy(spare + n_right, rows, chunk.n_left * sizeof(uint32_t))


cdef void move_chunk(void* context, int64_t index, int _worker) noexcept nogil:
    """``spare`` has its right rows, and then its left ones."""
    cdef DataPartition* partition = (<PartitionArgs*>context).partition
    cdef Chunk* chunk = &partition.chunks[index]
    cdef uint32_t* rows = partition.rows.data()
    cdef uint32_t* spare = partition.spare.data() + chunk.span.start
    cdef int64_t n_right = chunk.span.n - chunk.n_left
    if not is_whole(partition, chunk):
        memcpy(rows + chunk.right_start, spare, n_right * sizeof(uint32_t))
        memcpy(rows + chunk.left_start, spare + n_right, chunk.n_left * sizeof(uint32_t))


cdef void place_children(DataPartition* partition) noexcept nogil:
    cdef Chunk* chunk
    cdef Span* children
    cdef size_t i
    for i in range(partition.chunks.size()):
        chunk = &partition.chunks[i]
        children = &partition.spans[chunk.step.left]
        children[0].start = partition.spans[chunk.step.node].start
        chunk.left_start = children[0].start + children[0].n
        children[0].n += chunk.n_left
    for i in range(partition.chunks.size()):
        chunk = &partition.chunks[i]
        children = &partition.spans[chunk.step.left]
        children[1].start = children[0].start + children[0].n
        chunk.right_start = children[1].start + children[1].n
        children[1].n += chunk.span.n - chunk.n_left


cdef void apply_together(
    PartitionArgs* r, const Step* steps, int64_t n, int n_threads
) noexcept nogil:
    cdef DataPartition* partition = r.partition
    cdef int64_t i, size, n_rows = 0
    cdef Span rest
    partition.chunks.clear()
    partition.spans.resize(steps[n - 1].left + 2)
    for i in range(n):
        rest = partition.spans[steps[i].node]
        n_rows += rest.n
        while rest.n > 0:
            size = min(rest.n, <int64_t>CHUNK_ROWS)
            partition.chunks.push_back(Chunk(&steps[i], Span(rest.start, size), 0, 0, 0))
            rest = Span(rest.start + size, rest.n - size)
    run_subtasks(n_threads if n_rows > SHARED_ROWS else 1, partition.chunks.size(), divide_chunk, r)
    place_children(partition)
    if n_rows > CHUNK_ROWS:
        run_subtasks(n_threads, partition.chunks.size(), move_chunk, r)


cdef void apply_steps(
    DataPartition* partition, BinnedTable* table, const Step* steps, int64_t n_steps,
    const uint8_t* sides,
    int n_threads,
) noexcept nogil:
    cdef PartitionArgs args = PartitionArgs(partition, table, sides)
    cdef int64_t first = n_steps > 0 and steps[0].node < 0, stop
    while first < n_steps:
        stop = first + 1
        while stop < n_steps and steps[stop].node < steps[first].left:
            stop += 1
        apply_together(&args, steps + first, stop - first, n_threads)
        first = stop
