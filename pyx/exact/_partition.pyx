"""Stable partitions of a node's rows and presorted keys, with no branch on the data."""

from libc.string cimport memcpy

from ._encoding cimport code_at
from ._sorting cimport code_of, index_of, make_key
from ._worker_pool cimport run_subtasks


cdef extern from "divide.h" namespace "ensemble" nogil:
    int64_t divide_by_position(const uint8_t*, uint32_t*, uint32_t*, int64_t)

cdef uint32_t ABSENT = 0xFFFFFFFFU


cdef struct PartitionArgs:
    Sample* sample
    PartitionWorkspace* space
    int64_t start
    int64_t n


cdef void presort_column(void* context, int64_t slot, int worker) noexcept nogil:
    cdef PartitionArgs* args = <PartitionArgs*>context
    cdef Sample* sample = args.sample
    cdef Column* column = &sample.columns[sample.presorted_columns[slot]]
    cdef const uint32_t* positions = args.space.moves.data()
    cdef const uint32_t* order = column.order.data()
    cdef uint64_t* keys = sample.keys.data() + slot * (args.n + 1)
    cdef int64_t i, n = 0
    for i in range(sample.X.n_rows):
        keys[n] = make_key(code_at(column, order[i]), positions[order[i]])
        n += positions[order[i]] != ABSENT


cdef void presort(Sample* sample, PartitionWorkspace* space, int n_threads) noexcept nogil:
    cdef PartitionArgs args = PartitionArgs(sample, space, 0, sample.rows.size())
    cdef int64_t i
    cdef int32_t column
    sample.first_key.assign(sample.X.n_columns, -1)
    sample.presorted_columns.clear()
    for i in range(<int64_t>sample.features.size()):
        column = sample.features[i]
        if sample.first_key[column] < 0 and not sample.columns[column].order.empty():
            # Each column has one key to spare, for the store that follows its last.
            sample.first_key[column] = sample.presorted_columns.size() * (args.n + 1)
            sample.presorted_columns.push_back(column)
    if sample.presorted_columns.empty():
        return
    sample.keys.room(sample.presorted_columns.size() * (args.n + 1))
    space.moves.assign(sample.X.n_rows, ABSENT)
    for i in range(args.n):
        space.moves[sample.rows[i]] = i
    run_subtasks(n_threads, sample.presorted_columns.size(), presort_column, &args)


cdef void list_moves(const uint8_t* sides, int64_t n, uint32_t* moves) noexcept nogil:
    """Write each row's position in its child, under a top bit that says which child."""
    cdef uint32_t i, side, n_right = 0
    for i in range(n):
        side = sides[i]
        moves[i] = side << 31 | ((i - n_right) ^ (((i - n_right) ^ n_right) & -side))
        n_right += side


cdef int64_t split_rows(
    Sample* sample, int64_t start, int64_t n, const uint8_t* sides, bint moves_keys,
    PartitionWorkspace* space,
) noexcept nogil:
    cdef uint32_t* rows = sample.rows.data() + start
    cdef uint32_t* right_rows = space.right_rows.room(n)
    cdef int64_t n_left = divide_by_position(sides, rows, right_rows, n)
    memcpy(rows + n_left, right_rows, (n - n_left) * sizeof(uint32_t))
    if moves_keys:
        list_moves(sides, n, space.moves.room(n))
    return n_left


cdef inline void split_column(void* context, int64_t slot, int worker) noexcept nogil:
    cdef PartitionArgs* args = <PartitionArgs*>context
    cdef Sample* sample = args.sample
    cdef uint64_t* keys = sample.keys.data() + slot * (sample.rows.size() + 1) + args.start
    cdef const uint32_t* moves = args.space.moves.data()
    cdef int64_t i, n = args.n, n_right = 0
    cdef uint64_t key, move
    if code_of(keys[0]) == code_of(keys[n - 1]):
        return  # a constant column stays constant, and nobody reads its indices
    cdef uint64_t* right_keys = args.space.right_keys[worker].room(n)
    for i in range(n):
        move = moves[index_of(keys[i])]
        key = (keys[i] & 0xFFFFFFFF00000000ULL) | (move & 0x7FFFFFFF)
        keys[i - n_right] = right_keys[n_right] = key
        n_right += move >> 31
    memcpy(keys + n - n_right, right_keys, n_right * sizeof(uint64_t))


cdef void split_keys(
    Sample* sample, int64_t start, int64_t n, PartitionWorkspace* space, int n_threads
) noexcept nogil:
    cdef PartitionArgs args = PartitionArgs(sample, space, start, n)
    cdef int64_t slot, n_slots = sample.presorted_columns.size()
    space.right_keys.room(n_threads)
    if n_threads > 1 or n > 1 << 16:  # the pool also watches for Ctrl-C
        run_subtasks(n_threads, n_slots, split_column, &args)
        return
    for slot in range(n_slots):
        split_column(&args, slot, 0)
