"""Put a table's values into bins, column by column, and take rows or columns of the result."""

import numpy as np

cimport cython
from libc.math cimport isnan
from libc.stdint cimport int32_t

from ._matrix cimport Matrix, MatrixView, dense_value
from ._worker_pool cimport run_tasks

cdef enum:
    BLOCK = 256
    TASK_COLUMNS = 64
    LISTED_BELOW = 4  # a column is listed if under one row in this many is not zero
    # Bytes part a node's rows far faster, so only emptier columns of wider tables lose them.
    BYTES_BELOW = 32
    NARROW = 64


cdef struct BinningArgs:
    BinnedTable* table
    const MatrixView* X
    const int64_t* rows  # of a dense X; NULL for all
    const double* edges
    const uint8_t* is_categorical
    uint8_t* overflows  # by worker and column: a code did not fit a byte


cdef inline uint32_t missing_code(const BinnedTable* table, int64_t j) noexcept nogil:
    return table.offsets[j + 1] - table.offsets[j] - 1


cdef void find_codes(
    BinningArgs* r, int64_t j, const double* values, int64_t n, uint32_t* codes
) noexcept nogil:
    """Count the edges below each value. The searches advance together, without a branch."""
    cdef const double* edges = r.edges + r.table.offsets[j]
    cdef uint32_t missing = missing_code(r.table, j), size = missing, half
    cdef int64_t i
    if r.is_categorical[j]:
        for i in range(n):
            codes[i] = <uint32_t>values[i] if 0 <= values[i] < missing else missing
        return
    for i in range(n):
        codes[i] = 0
    while size > 1:
        half = size // 2
        for i in range(n):
            codes[i] += half & -<uint32_t>((edges + half - 1)[codes[i]] < values[i])
        size -= half
    for i in range(n):
        codes[i] = missing if isnan(values[i]) else codes[i]


cdef bint bin_dense_block(BinningArgs* r, int64_t j, int64_t first) noexcept nogil:
    """Tell whether a code was too large for the column's bytes."""
    cdef double[BLOCK] values
    cdef uint32_t[BLOCK] codes
    cdef MatrixView X = r.X[0]
    cdef BinnedColumn* column = &r.table.columns[j]
    cdef int64_t i, n = min(<int64_t>BLOCK, r.table.n_rows - first)
    cdef uint32_t used_bits = 0
    if n <= 0:  # never, but it tells the compiler that ``values`` is set
        return False
    for i in range(n):
        values[i] = dense_value(&X, first + i if r.rows == NULL else r.rows[first + i], j)
    if column.is_wide:
        find_codes(r, j, values, n, column.words.data() + first)
        return False
    find_codes(r, j, values, n, codes)
    cdef uint8_t* out = column.bytes.data() + first
    for i in range(n):
        out[i] = codes[i]
        used_bits |= codes[i]
    return used_bits > 255


cdef void bin_dense_tile(void* context, int64_t task, int worker) noexcept nogil:
    cdef BinningArgs* r = <BinningArgs*>context
    cdef int64_t j, n_features = r.table.n_features
    cdef int64_t n_groups = (n_features + TASK_COLUMNS - 1) // TASK_COLUMNS
    cdef int64_t first = task % n_groups * TASK_COLUMNS
    for j in range(first, min(n_features, first + TASK_COLUMNS)):
        if bin_dense_block(r, j, task // n_groups * BLOCK):
            r.overflows[worker * n_features + j] = True


cdef void open_column(void* context, int64_t j, int _worker) noexcept nogil:
    """256 bins start as bytes, in the hope that no value is missing."""
    cdef BinningArgs* r = <BinningArgs*>context
    cdef BinnedColumn* column = &r.table.columns[j]
    find_codes(r, j, &r.X.absent, 1, &column.zero_code)
    column.is_wide = missing_code(r.table, j) > 256
    if r.X.indptr != NULL:
        bin_sparse_column(r, j)
    elif column.is_wide:
        column.words.resize(r.table.n_rows)
    else:
        column.bytes.resize(r.table.n_rows)


cdef void close_dense_column(void* context, int64_t j, int _worker) noexcept nogil:
    cdef BinningArgs* r = <BinningArgs*>context
    cdef BinnedColumn* column = &r.table.columns[j]
    cdef int64_t block, n = r.table.n_rows
    if r.overflows[j]:
        column.is_wide = True
        column.bytes.release()
        column.words.resize(n)
        for block in range((n + BLOCK - 1) // BLOCK):
            bin_dense_block(r, j, block * BLOCK)
    if column.is_wide:
        list_if_sparse(column, column.words.data(), n, False)
    else:
        list_if_sparse(column, column.bytes.data(), n, r.table.n_features <= NARROW)


ctypedef fused Code:
    uint8_t
    uint32_t


cdef void list_if_sparse(
    BinnedColumn* column, Code* codes, int64_t n, bint keeps_bytes
) noexcept nogil:
    cdef Vector[uint32_t] listed
    cdef int64_t i, n_listed = 0
    cdef uint32_t zero = column.zero_code
    for i in range(n):
        n_listed += codes[i] != zero
    if n_listed * LISTED_BELOW >= n:
        return
    cdef uint32_t* rows = column.rows.room(n_listed + 1)
    cdef uint32_t* words = listed.room(n_listed + 1)
    n_listed = 0
    for i in range(n):
        rows[n_listed], words[n_listed] = i, codes[i]
        n_listed += codes[i] != zero
    column.rows.pop_back()
    column.words.swap(listed)
    if n_listed * BYTES_BELOW < n and not keeps_bytes:
        column.bytes.release()
    column.is_listed = True


cdef void bin_sparse_column(BinningArgs* r, int64_t j) noexcept nogil:
    cdef BinnedColumn* column = &r.table.columns[j]
    cdef int64_t i, first = r.X.indptr[j], n = r.X.indptr[j + 1] - first, n_listed = 0
    cdef const int32_t* stored_rows = r.X.indices + first
    cdef uint32_t* codes = column.words.room(n)
    cdef uint32_t* rows = column.rows.room(n)
    cdef uint32_t used_bits = column.zero_code
    cdef Vector[uint32_t] spread
    find_codes(r, j, <const double*>r.X.data + first, n, codes)
    for i in range(n):
        used_bits |= codes[i]
        rows[n_listed], codes[n_listed] = stored_rows[i], codes[i]
        n_listed += codes[i] != column.zero_code
    column.rows.resize(n_listed)
    column.is_listed = n_listed * LISTED_BELOW < r.table.n_rows
    if column.is_listed:
        return
    column.is_wide = used_bits > 255
    if column.is_wide:
        spread.assign(r.table.n_rows, column.zero_code)
        for i in range(n_listed):
            spread[rows[i]] = codes[i]
    else:
        column.bytes.assign(r.table.n_rows, column.zero_code)
        for i in range(n_listed):
            column.bytes[rows[i]] = codes[i]
    column.words.swap(spread)
    column.rows.release()


cdef struct SubsetArgs:
    BinnedTable* source
    BinnedTable* table
    const int64_t* rows
    const int64_t* new_row  # of each row of the source; -1 if it is left out


cdef void gather(Code* codes, const int64_t* rows, int64_t n, Code* out) noexcept nogil:
    cdef int64_t i
    for i in range(n):
        out[i] = codes[rows[i]]


cdef void take_column(void* context, int64_t j, int _worker) noexcept nogil:
    cdef SubsetArgs* r = <SubsetArgs*>context
    cdef BinnedColumn* source = &r.source.columns[j]
    cdef BinnedColumn* column = &r.table.columns[j]
    cdef int64_t i, n = r.table.n_rows
    column.is_listed, column.is_wide = source.is_listed, source.is_wide
    column.zero_code = source.zero_code
    if source.is_listed:
        for i in range(<int64_t>source.rows.size()):
            if r.new_row[source.rows[i]] >= 0:
                column.rows.push_back(r.new_row[source.rows[i]])
                column.words.push_back(source.words[i])
    elif source.is_wide:
        gather(source.words.data(), r.rows, n, column.words.room(n))
    if not source.bytes.empty():
        gather(source.bytes.data(), r.rows, n, column.bytes.room(n))


cdef void copy_column(void* context, int64_t j, int _worker) noexcept nogil:
    cdef BinnedColumn** pair = <BinnedColumn**>context + 2 * j
    pair[0][0] = pair[1][0]


cdef BinnedTable* open_table(BinnedColumns owner, bins, int64_t n_rows, int n_threads) except NULL:
    cdef BinnedTable* table = &owner.table
    owner.bins, owner.offsets, owner.n_threads = bins, bins.offsets, n_threads
    table.offsets, table.n_rows = &owner.offsets[0], n_rows
    table.n_features = owner.offsets.shape[0] - 1
    table.n_bins = table.offsets[table.n_features]
    table.columns.resize_or_raise(table.n_features)
    return table


cdef class BinnedColumns:
    """The codes of ``X`` (dense or CSC), or of some ``rows`` of a dense one, under ``bins``.

    They never change once made.
    """

    def __init__(self, X, const int64_t[::1] rows, bins, int n_threads):
        cdef Matrix matrix = Matrix(X, "csc")
        cdef const double[::1] edges = bins.edges
        cdef const uint8_t[::1] is_categorical = bins.is_categorical
        cdef Vector[uint8_t] overflows
        cdef BinningArgs r
        cdef int64_t i, n_features = matrix.view.n_columns
        if is_categorical.shape[0] != n_features or rows is not None and matrix.view.indptr:
            raise ValueError("The bins or the rows do not fit the table.")
        cdef BinnedTable* table = open_table(
            self, bins, matrix.view.n_rows if rows is None else rows.shape[0], n_threads
        )
        overflows.resize_or_raise(0 if matrix.view.indptr else n_threads * n_features)
        with cython.boundscheck(False):  # there may be no edges
            r = BinningArgs(
                table, &matrix.view, NULL, &edges[0], &is_categorical[0], overflows.data()
            )
        if rows is not None:
            with cython.boundscheck(False):  # a shard may have no rows
                r.rows = &rows[0]
        cdef int64_t n_tiles = (
            (table.n_rows + BLOCK - 1) // BLOCK * ((n_features + TASK_COLUMNS - 1) // TASK_COLUMNS)
        )
        with nogil:
            run_tasks(n_threads, n_features, open_column, &r)
            if matrix.view.indptr == NULL:
                run_tasks(n_threads, n_tiles, bin_dense_tile, &r)
                for i in range(n_features, n_threads * n_features):
                    overflows[i % n_features] |= overflows[i]
                run_tasks(n_threads, n_features, close_dense_column, &r)

    def take(self, const int64_t[::1] rows):
        """Return the codes of some rows, which must rise."""
        if (np.diff(rows, prepend=-1, append=self.table.n_rows) <= 0).any():
            raise ValueError("The rows must be rising positions in the table.")
        positions = np.full(self.table.n_rows, -1, np.int64)
        positions[rows] = np.arange(rows.shape[0])
        cdef const int64_t[::1] new_row = positions
        cdef BinnedColumns taken = BinnedColumns.__new__(BinnedColumns)
        cdef SubsetArgs r
        r.source, r.table = &self.table, open_table(taken, self.bins, rows.shape[0], self.n_threads)
        with nogil, cython.boundscheck(False):  # there may be no rows
            r.rows, r.new_row = &rows[0], &new_row[0]
            run_tasks(self.n_threads, r.table.n_features, take_column, &r)
        return taken

    def join(self, const int64_t[::1] kept, BinnedColumns more):
        """Return the ``kept`` columns, and then ``more`` of the same rows."""
        if more.table.n_rows != self.table.n_rows:
            raise ValueError("The columns differ in length.")
        cdef BinnedColumns joined = BinnedColumns.__new__(BinnedColumns)
        cdef BinnedTable* table = open_table(
            joined, self.bins.join(kept, more.bins), self.table.n_rows, self.n_threads
        )
        cdef Vector[BinnedColumn*] pairs
        cdef int64_t j, n_kept = kept.shape[0]
        pairs.resize_or_raise(2 * table.n_features)
        for j in range(table.n_features):
            pairs[2 * j] = &table.columns[j]
            pairs[2 * j + 1] = (
                &self.table.columns[kept[j]] if j < n_kept else &more.table.columns[j - n_kept]
            )
        with nogil:
            run_tasks(self.n_threads, table.n_features, copy_column, pairs.data())
        return joined
