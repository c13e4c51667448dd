"""Predict: share the rows out, read them as keys, and add up the leaves that they reach."""

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_FORMAT, PyBUF_WRITABLE
from cpython.buffer cimport PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport strcmp

from ._bytewise cimport BYTE_ROWS, ByteModel, ByteView, fill_columns, find_leaves
from ._matrix cimport Matrix, MatrixView, dense_value
from ._packing cimport PackedModel, PackedTree, key_of
from ._support cimport Vector
from ._walks cimport DEEP_NODES, SplitKinds, Pairs, follow_zeros, walk_pairs
from ._worker_pool cimport checkpoint, run_tasks


cdef extern from "keys.h" namespace "ensemble" nogil:
    bint write_keys(const float*, int64_t, uint64_t*)
    bint write_keys(const double*, int64_t, uint64_t*)

cdef enum:
    BLOCK_PAIRS = 1 << 11  # (row, tree) pairs whose leaves are found before any is used
    CHUNK_KEYS = 1 << 18  # a chunk of rows meets every tree before the next is read
    CACHED_KEYS = 1 << 15  # a chunk that stays in the second-level cache
    NARROW_SLOTS = 32
    GROUP_NODES = 1 << 13  # trees this small together stay cached while a chunk goes by
    SMALL_WORK = 1 << 11  # below this many (row, tree) pairs, threads cost more than they save
    STRIP_ROWS = 128  # whose keys stay cached while each column is read
    BATCH = 4  # rounds of small trees that are added together
    SPARSE_ROWS = 1 << 10  # a chunk for deep trees on wide, sparse rows
    WIDE_SLOTS = 1 << 8


ctypedef const double* Values


cdef cppclass PredictArgs:
    MatrixView* X
    const int64_t* rows  # NULL for every row
    int64_t n_rows, chunk_rows, n_slots, n_outputs, n_trees
    PackedTree* trees
    const int32_t* slot_of_column
    const int32_t* column_of_slot
    const unsigned char* slot_is_categorical
    bint has_categories, has_large_sets
    double* sums  # exactly one of these two is not NULL
    int64_t* leaves
    Vector[Vector[uint64_t]] keys  # one chunk for each worker
    const ByteView* bytewise  # NULL to walk
    int64_t first_tree, n_batched


ctypedef fused Leaf:
    uint8_t
    uint32_t


cdef bint read_row(PredictArgs* r, int64_t row, uint64_t* keys) noexcept nogil:
    """Write one row's keys, and tell whether any is missing."""
    cdef MatrixView X = r.X[0]
    cdef int64_t slot, entry, n_slots = r.n_slots
    cdef uint64_t key
    cdef bint has_missing = False
    if X.indptr == NULL and n_slots == X.n_columns and not r.has_categories:
        if X.is_float32 and X.column_stride == sizeof(float):
            return write_keys(<const float*>(X.data + row * X.row_stride), n_slots, keys)
        if not X.is_float32 and X.column_stride == sizeof(double):
            return write_keys(<const double*>(X.data + row * X.row_stride), n_slots, keys)
    if X.indptr == NULL:
        for slot in range(n_slots):
            key = key_of(
                dense_value(&X, row, r.column_of_slot[slot]), r.slot_is_categorical[slot]
            )
            keys[slot] = key
            has_missing |= key == 0
        return has_missing
    has_missing = X.absent != 0
    for entry in range(X.indptr[row], X.indptr[row + 1]):
        slot = r.slot_of_column[X.indices[entry]]
        if slot >= 0:
            keys[slot] = key_of((<const double*>X.data)[entry], r.slot_is_categorical[slot])
            has_missing |= keys[slot] == 0
    return has_missing


cdef bint read_by_column(PredictArgs* r, int64_t first, int64_t n, uint64_t* keys) noexcept nogil:
    """The same for consecutive rows of a table that is stored by column."""
    cdef MatrixView X = r.X[0]
    cdef int64_t i, slot, column, start = 0, stop, n_slots = r.n_slots
    cdef bint is_categorical, has_missing = False
    cdef uint64_t key
    while start < n:
        stop = min(n, start + STRIP_ROWS)
        for slot in range(n_slots):
            column, is_categorical = r.column_of_slot[slot], r.slot_is_categorical[slot]
            for i in range(start, stop):
                key = key_of(dense_value(&X, first + i, column), is_categorical)
                keys[i * n_slots + slot] = key
                has_missing |= key == 0
        start = stop
    return has_missing


cdef void erase_sparse_row(PredictArgs* r, int64_t row, uint64_t* keys) noexcept nogil:
    cdef int64_t slot, entry
    for entry in range(r.X.indptr[row], r.X.indptr[row + 1]):
        slot = r.slot_of_column[r.X.indices[entry]]
        if slot >= 0:
            keys[slot] = key_of(r.X.absent, r.slot_is_categorical[slot])


cdef inline void deliver(
    PredictArgs* r, int64_t t, int64_t first_row, int64_t n, const Leaf* leaves
) noexcept nogil:
    cdef PackedTree* tree = &r.trees[t]
    cdef const double* values = tree.values
    cdef int64_t i, k, width = tree.width, stride = r.n_outputs
    cdef double* sums
    if r.sums == NULL:
        for i in range(n):
            r.leaves[(first_row + i) * r.n_trees + t] = tree.leaf_nodes[leaves[i]]
        return
    sums = r.sums + first_row * stride + tree.first_output
    if width == 1:
        for i in range(n):
            sums[i * stride] += values[leaves[i]]
    elif width == 2:
        for i in range(n):
            sums[i * stride] += values[2 * <int64_t>leaves[i]]
            sums[i * stride + 1] += values[2 * <int64_t>leaves[i] + 1]
    else:
        for i in range(n):
            k = tree.sole_ones[leaves[i]]
            if k >= 0:
                sums[i * stride + k] += 1
                continue
            for k in range(width):
                sums[i * stride + k] += values[leaves[i] * width + k]


cdef void predict_block(
    PredictArgs* r, const uint64_t* keys, bint has_missing,
    int64_t first_row, int64_t n_rows, int64_t first_tree, int64_t stop_tree,
) noexcept nogil:
    """Each row adds its trees in order, so one row gets the bits that it would get among many."""
    cdef uint32_t[BLOCK_PAIRS] leaves
    cdef int64_t t, stop
    cdef Pairs pairs
    while first_tree < stop_tree:
        stop = min(stop_tree, first_tree + BLOCK_PAIRS // n_rows)
        pairs = Pairs(r.trees + first_tree, n_rows, r.n_slots, (stop - first_tree) * n_rows)
        walk_pairs(pairs, keys, SplitKinds(has_missing, r.has_categories, r.has_large_sets), leaves)
        for t in range(first_tree, stop):
            deliver(r, t, first_row, n_rows, &leaves[(t - first_tree) * n_rows])
        first_tree = stop


cdef inline int64_t source_row(PredictArgs* r, int64_t position) noexcept nogil:
    return position if r.rows == NULL else r.rows[position]


cdef uint64_t* blank_keys(PredictArgs* r, int64_t n_rows, int worker) noexcept nogil:
    """Sparse rows start with every entry absent, and must be erased after use."""
    cdef bint is_new = r.keys[worker].empty()
    cdef uint64_t* keys = r.keys[worker].room(n_rows * r.n_slots)
    cdef int64_t i, slot
    for i in range(n_rows if is_new and r.X.indptr != NULL else 0):
        for slot in range(r.n_slots):
            keys[i * r.n_slots + slot] = key_of(r.X.absent, r.slot_is_categorical[slot])
    return keys


cdef void predict_chunk(void* context, int64_t chunk, int worker) noexcept nogil:
    cdef PredictArgs* r = <PredictArgs*>context
    cdef int64_t first = chunk * r.chunk_rows, n = min(r.chunk_rows, r.n_rows - first)
    cdef int64_t i, block, start = 0, stop, n_nodes
    cdef bint is_sparse = r.X.indptr != NULL, has_missing = False
    cdef uint64_t* keys = blank_keys(r, r.chunk_rows, worker)
    if not is_sparse and r.rows == NULL and n > 1 and r.X.row_stride < r.X.column_stride:
        has_missing = read_by_column(r, first, n, keys)
    else:
        for i in range(n):
            has_missing |= read_row(r, source_row(r, first + i), keys + i * r.n_slots)
    while start < r.n_trees:
        stop, n_nodes = start, 0
        while stop < r.n_trees and (n_nodes < GROUP_NODES or n * (stop - start) < BLOCK_PAIRS // 8):
            n_nodes += r.trees[stop].nodes.size()
            stop += 1
        for block in range((n + BLOCK_PAIRS - 1) // BLOCK_PAIRS):
            if block or start:
                checkpoint()
            i = block * BLOCK_PAIRS
            predict_block(
                r, keys + i * r.n_slots, has_missing,
                first + i, min(<int64_t>BLOCK_PAIRS, n - i), start, stop,
            )
        start = stop
    for i in range(n if is_sparse else 0):
        erase_sparse_row(r, source_row(r, first + i), keys + i * r.n_slots)


cdef void predict_sparse(void* context, int64_t chunk, int worker) noexcept nogil:
    cdef PredictArgs* r = <PredictArgs*>context
    cdef int64_t i, t, start = 0, stop, n_nodes, first = chunk * SPARSE_ROWS
    cdef uint64_t* keys = blank_keys(r, 1, worker)
    cdef uint32_t leaf
    while start < r.n_trees:
        stop, n_nodes = start, 0
        while stop < r.n_trees and n_nodes < 16 * GROUP_NODES:
            n_nodes += r.trees[stop].nodes.size()
            stop += 1
        for i in range(first, min(first + SPARSE_ROWS, r.n_rows)):
            read_row(r, source_row(r, i), keys)
            for t in range(start, stop):
                leaf = follow_zeros(r.trees[t].nodes.data(), keys)
                deliver(r, t, i, 1, &leaf)
            erase_sparse_row(r, source_row(r, i), keys)
        start = stop
        checkpoint()


cdef int64_t count_batched(PredictArgs* r) noexcept nogil:
    """Count the first trees that make whole batches of rounds, with a tree for each output."""
    cdef int64_t n = 0
    while (
        r.sums != NULL and n < r.n_trees and r.trees[n].width == 1
        and r.trees[n].first_output == n % r.n_outputs
    ):
        n += 1
    return n - n % (BATCH * r.n_outputs)


cdef void add_batch(
    PredictArgs* r, int64_t tree, int64_t first_row, int64_t n, const int8_t* columns
) noexcept nogil:
    """Add one output's trees of several rounds, in order, in one pass over the sums."""
    cdef uint8_t[BATCH * BYTE_ROWS] leaves
    cdef Values[BATCH] values
    cdef int64_t i, k, stride = r.n_outputs
    cdef double* sums = r.sums + first_row * stride + r.trees[tree].first_output
    cdef double total
    for k in range(BATCH):
        find_leaves(r.bytewise, r.first_tree + tree + k * stride, columns, &leaves[k * BYTE_ROWS])
        values[k] = r.trees[tree + k * stride].values
    for i in range(n):
        total = sums[i * stride]
        for k in range(BATCH):
            total += values[k][leaves[k * BYTE_ROWS + i]]
        sums[i * stride] = total


cdef void predict_bytewise(void* context, int64_t block, int worker) noexcept nogil:
    cdef PredictArgs* r = <PredictArgs*>context
    cdef int64_t i, t, first = block * BYTE_ROWS, n = min(<int64_t>BYTE_ROWS, r.n_rows - first)
    cdef int8_t* columns = <int8_t*>r.keys[worker].room((r.bytewise.n_columns + 1) * BYTE_ROWS // 8)
    cdef int64_t[BYTE_ROWS] rows
    cdef uint8_t[BYTE_ROWS] leaves
    columns += -<size_t>columns % 64  # no load then straddles two cache lines
    for i in range(n):
        rows[i] = source_row(r, first + i)
    fill_columns(r.bytewise, r.X, rows, n, columns)
    for t in range(r.n_batched // BATCH):
        add_batch(r, t // r.n_outputs * r.n_outputs * BATCH + t % r.n_outputs, first, n, columns)
    for t in range(r.n_batched, r.n_trees):
        find_leaves(r.bytewise, r.first_tree + t, columns, leaves)
        deliver(r, t, first, n, &leaves[0])


cdef int64_t keys_in_chunk(PredictArgs* r) noexcept:
    """Each tree reads the chunk again, and each chunk the trees. Wide rows cost more than those."""
    if r.X.indptr != NULL or r.n_slots <= NARROW_SLOTS:
        return CHUNK_KEYS
    cdef int64_t least = max(<int64_t>CACHED_KEYS, 32 * r.n_slots)
    return min(max(8 * <int64_t>r.trees[0].nodes.size(), least), <int64_t>CHUNK_KEYS)


cdef int run(PredictArgs* r, int n_threads) except -1:
    cdef int64_t n_chunks = (r.n_rows * r.n_slots - 1) // keys_in_chunk(r) + 1
    r.keys.resize_or_raise(n_threads)
    if r.bytewise != NULL:
        r.n_batched = count_batched(r)
        with nogil:
            return run_tasks(n_threads, (r.n_rows - 1) // BYTE_ROWS + 1, predict_bytewise, r)
    if r.X.indptr != NULL and r.trees[0].nodes.size() > DEEP_NODES and r.n_slots > WIDE_SLOTS:
        with nogil:
            return run_tasks(n_threads, (r.n_rows - 1) // SPARSE_ROWS + 1, predict_sparse, r)
    n_chunks = (n_chunks + n_threads - 1) // n_threads * n_threads
    r.chunk_rows = (r.n_rows + n_chunks - 1) // n_chunks
    n_chunks = (r.n_rows + r.chunk_rows - 1) // r.chunk_rows
    if r.n_rows * r.n_trees < SMALL_WORK:
        return run_tasks(1, n_chunks, predict_chunk, r)
    with nogil:
        run_tasks(n_threads, n_chunks, predict_chunk, r)
    return 0


cdef void point_at(
    PredictArgs* r, PackedModel model, MatrixView* X, int64_t start, int64_t stop
) noexcept:
    """Prepare to walk some of the trees with every row."""
    r.X, r.n_rows = X, X.n_rows
    r.rows = NULL
    r.trees, r.n_trees = model.trees.data() + start, stop - start
    r.n_slots, r.n_outputs = model.column_of_slot.size(), model.n_outputs
    r.slot_of_column = model.slot_of_column.data()
    r.column_of_slot = model.column_of_slot.data()
    r.slot_is_categorical = model.slot_is_categorical.data()
    r.has_categories, r.has_large_sets = model.has_categories, model.has_large_sets
    r.first_tree = start
    r.bytewise = NULL


cdef int add_to_row(PackedModel model, MatrixView* row, double* sums) except -1:
    """Add all the trees to the sums of one row, which has the model's columns."""
    cdef PredictArgs r
    point_at(&r, model, row, 0, model.n_trees)
    r.sums = sums
    return run(&r, 1) if r.n_trees else 0


def predict(
    PackedModel model, X, out, count_threads, n_jobs, int64_t start, int64_t stop, rows=None,
    ByteModel bytewise=None,
):
    """Run trees ``start`` to ``stop`` on ``X`` (dense or CSR), or on its ``rows``.

    A float64 ``out`` has the leaves' values added to it; an int64 one receives each tree's leaf
    node. ``count_threads(n_jobs)`` is called only if the work is large enough to share.
    ``bytewise`` is the same model, and takes the place of the walk for dense rows.
    """
    cdef Matrix matrix = Matrix(X, "csr")
    cdef const int64_t[::1] chosen
    cdef Py_buffer buffer
    cdef PredictArgs r
    if matrix.view.n_columns != model.n_features:
        raise ValueError(f"X has {matrix.view.n_columns} columns, not {model.n_features}.")
    if not 0 <= start <= stop <= model.n_trees:
        raise IndexError(f"There are no trees {start} to {stop} among {model.n_trees}.")
    point_at(&r, model, &matrix.view, start, stop)
    if rows is not None:
        chosen = rows
        if len(rows) and not 0 <= rows.min() <= rows.max() < r.n_rows:
            raise IndexError("A row lies outside X.")
        r.rows, r.n_rows = &chosen[0], chosen.shape[0]
    if bytewise is not None and r.X.indptr == NULL:
        r.bytewise = &bytewise.view
    if r.n_rows == 0 or r.n_trees == 0:
        return
    PyObject_GetBuffer(out, &buffer, PyBUF_C_CONTIGUOUS | PyBUF_WRITABLE | PyBUF_FORMAT)
    try:
        r.sums = <double*>buffer.buf if strcmp(buffer.format, "d") == 0 else <double*>NULL
        r.leaves = <int64_t*>buffer.buf
        if buffer.len != 8 * r.n_rows * (r.n_outputs if r.sums else r.n_trees):
            raise ValueError("The output has the wrong size.")
        run(&r, 1 if r.n_rows * r.n_trees < SMALL_WORK else count_threads(n_jobs))
    finally:
        PyBuffer_Release(&buffer)
