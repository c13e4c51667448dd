"""Encode each column once, as ranks, quantile bins or categories, so no tree sorts floats."""

import numpy as np

from libc.math cimport INFINITY, isnan
from libc.stdint cimport uint64_t
from libc.string cimport memset
from libcpp.algorithm cimport nth_element

from ._matrix cimport MatrixView, dense_value
from ._sorting cimport index_of, sort_by_value
from ._support cimport order_key, threshold_between
from ._worker_pool cimport run_tasks

cdef enum:
    # Up to this many codes, counting a node's rows beats keeping them sorted.
    COUNTABLE_CODES = 255
    # With fewer rows to a distinct value, thresholds are looked up in the table itself.
    ROWS_PER_VALUE = 16
    HASH_BITS = 11
    LEAST_SPAN = 8  # values that a gap is compared with

cdef uint64_t LAST_KEY = ~(<uint64_t>0)


cdef cppclass EncodeWorkspace:
    Vector[double] values
    Vector[uint64_t] order_keys, keys, spare
    Vector[uint32_t] ranks, bin_of_rank
    Vector[double] distinct, mass, widths, ranked


cdef cppclass EncodeArgs:
    MatrixView* X
    Vector[Column]* columns
    StoredColumns* stored
    const int32_t* n_categories
    const double* weights
    double total_weight
    int64_t max_bins, least_rows
    bint presort, leave_raw, counts_few
    const int64_t* extra_offsets  # NULL if there are no extra values
    const double* extra_values
    Vector[EncodeWorkspace] scratch


cdef int64_t read_column(
    MatrixView* X, int64_t j, Column* column, EncodeWorkspace* s
) noexcept nogil:
    """Copy the entries to ``s.values``. A sparse column ends with one more: its absent ones."""
    cdef int64_t i, n = X.n_rows
    cdef double* values
    if X.indptr == NULL:
        values = s.values.room(n)
        for i in range(n):
            values[i] = dense_value(X, i, j)
        return n
    column.is_sparse = True
    column.rows = X.indices + X.indptr[j]
    column.n_stored = n = X.indptr[j + 1] - X.indptr[j]
    values = s.values.room(n + 1)
    for i in range(n):
        values[i] = (<const double*>X.data)[X.indptr[j] + i]
    values[n] = X.absent
    return n + (n < X.n_rows)


cdef void rank_values(Column* column, EncodeWorkspace* s, int64_t n) noexcept nogil:
    """Fill ``s.distinct`` and ``s.ranks``, and leave the entries in order in ``s.keys``."""
    cdef const double* values = s.values.data()
    cdef uint64_t* order_keys = s.order_keys.room(n)
    cdef uint64_t* keys = s.keys.room(n)
    cdef uint32_t* ranks = s.ranks.room(n)
    cdef double* distinct = s.distinct.room(n)
    cdef int64_t i, entry, n_present = 0, rank = -1
    cdef uint64_t previous = 0
    for i in range(n):
        order_keys[i] = order_key(values[i])
        keys[n_present] = i
        n_present += not isnan(values[i])
    sort_by_value(order_keys, keys, s.spare.room(n), n_present)
    for i in range(n_present):
        entry = index_of(keys[i])
        rank += order_keys[entry] != previous
        previous = order_keys[entry]
        ranks[entry] = rank
        distinct[rank] = values[entry] + 0.0
    column.n_codes = rank + 1
    column.has_missing = n_present < n
    if column.has_missing:
        for i in range(n):
            if isnan(values[i]):
                ranks[i] = column.n_codes
                keys[n_present] = i
                n_present += 1


cdef bint rank_few_values(Column* column, EncodeWorkspace* s, int64_t n) noexcept nogil:
    """The same but for ``s.keys``, by hashing. Gives up at more than COUNTABLE_CODES values."""
    cdef const double* values = s.values.data()
    cdef uint32_t* ranks = s.ranks.room(n)
    cdef uint64_t[1 << HASH_BITS] seen
    cdef uint8_t[1 << HASH_BITS] numbers
    cdef uint64_t[COUNTABLE_CODES + 1] order_keys, order, spare
    cdef double[COUNTABLE_CODES + 1] found
    cdef uint32_t[COUNTABLE_CODES + 1] rank_of
    cdef uint64_t key, slot
    cdef int64_t i, n_found = 0
    memset(seen, 0, sizeof(seen))
    for i in range(n):
        key = LAST_KEY if isnan(values[i]) else order_key(values[i])
        slot = (key ^ key >> 32) * 0x9E3779B97F4A7C15ULL >> 64 - HASH_BITS
        while seen[slot] != key:
            if seen[slot] != 0:
                slot = (slot + 1) % (1 << HASH_BITS)
            elif n_found == COUNTABLE_CODES:
                return False
            else:
                seen[slot], numbers[slot] = key, n_found
                order_keys[n_found], order[n_found], found[n_found] = key, n_found, values[i]
                n_found += 1
        ranks[i] = numbers[slot]
    sort_by_value(order_keys, order, spare, n_found)
    for i in range(n_found):
        rank_of[index_of(order[i])] = i
        s.distinct.room(n_found)[i] = found[index_of(order[i])] + 0.0
    for i in range(n):
        ranks[i] = rank_of[ranks[i]]
    column.has_missing = n_found > 0 and isnan(s.distinct[n_found - 1])
    column.n_codes = n_found - column.has_missing
    return True


cdef void weigh_ranks(
    EncodeArgs* args, Column* column, EncodeWorkspace* s, int64_t n
) noexcept nogil:
    cdef int64_t i, n_entries = column.n_stored if column.is_sparse else n
    cdef double weight = 1, unseen = args.total_weight
    s.mass.assign(column.n_codes + 1, 0)
    for i in range(n_entries):
        if args.weights != NULL:
            weight = args.weights[column.rows[i] if column.is_sparse else i]
        s.mass[s.ranks[i]] += weight
        unseen -= weight
    if n_entries < n:
        s.mass[s.ranks[n_entries]] += unseen


cdef void raise_light_masses(double* mass, int64_t n, int64_t max_bins) noexcept nogil:
    """Give each value half the mean mass at least, or else rows of low weight would get no bins.

    Values that fill a bin are left out of that mean.
    """
    cdef int64_t rank, n_light = 0
    cdef double total = 0, light = 0
    for rank in range(n):
        total += mass[rank]
    for rank in range(n):
        if mass[rank] < total / max_bins:
            light, n_light = light + mass[rank], n_light + 1
    for rank in range(n if n_light else 0):
        mass[rank] = max(mass[rank], light / (2 * n_light))


cdef int64_t find_wide_gaps(EncodeWorkspace* s, int64_t n, int64_t max_bins) noexcept nogil:
    """A gap is wide if it is twice the span of a bin's worth of values on one side of it.

    Leave ``s.widths`` above 0 at the ranks before the widest few, and return how many those are.
    """
    cdef const double* values = s.distinct.data()
    cdef int64_t rank, m = max(<int64_t>LEAST_SPAN, n // max_bins), most = (max_bins + 5) // 8
    cdef double span, width, least = 2
    s.widths.assign(n, 0)
    s.ranked.clear()
    for rank in range(n - 1):
        span = values[rank] - values[rank - m] if rank >= m else INFINITY
        if rank + 1 + m < n:
            span = min(span, values[rank + 1 + m] - values[rank + 1])
        width = (values[rank + 1] - values[rank]) / span
        if width > least:
            s.widths[rank] = width
            s.ranked.push_back(-width)
    cdef double* ranked = s.ranked.data()
    if <int64_t>s.ranked.size() <= most:
        return s.ranked.size()
    nth_element(ranked, ranked + most, ranked + s.ranked.size())
    least, most = -ranked[most], 0
    for rank in range(n):
        s.widths[rank] = s.widths[rank] > least
        most += s.widths[rank] > 0
    return most


cdef void merge_into_bins(Column* column, EncodeWorkspace* s, int64_t max_bins) noexcept nogil:
    """Cut the ranks into bins of about equal mass. A value that fills a bin gets its own, and a
    wide gap is always an edge."""
    cdef int64_t n = column.n_codes, rank, n_heavy = 0
    cdef int64_t n_left = max_bins - find_wide_gaps(s, n, max_bins)
    cdef const double* mass = s.mass.data()
    cdef uint32_t* bin_of_rank = s.bin_of_rank.room(n + 1)
    cdef double total = 0, light = 0, filled = 0
    for rank in range(n):
        total += mass[rank]
    cdef double heavy = total / max_bins
    for rank in range(n):
        if mass[rank] >= heavy:
            n_heavy += 1
        else:
            light += mass[rank]
    for rank in range(n):
        if column.low.size() == column.high.size():
            column.low.push_back(s.distinct[rank])
        bin_of_rank[rank] = column.high.size()
        if mass[rank] >= heavy:
            n_heavy -= 1
        else:
            filled += mass[rank]
        n_left += s.widths[rank] > 0
        if rank == n - 1 or s.widths[rank] > 0 or n_left > 1 and (
            mass[rank] >= heavy
            or (filled + mass[rank + 1] / 2) * max(1, n_left - n_heavy) >= light
            or mass[rank + 1] >= heavy and n_left > n_heavy + 1
            or n - rank <= n_left
        ):
            column.high.push_back(s.distinct[rank])
            light -= filled
            filled = 0
            n_left -= 1
    column.n_codes = bin_of_rank[n] = column.high.size()


cdef inline int sign_of(double value) noexcept nogil:
    return (value > 0) - (value < 0)


cdef void merge_rare_values(
    EncodeArgs* args, Column* column, EncodeWorkspace* s, int64_t n
) noexcept nogil:
    """End a bin once it has ``least_rows``, or where the sign changes."""
    cdef int64_t i, rank, n_codes = column.n_codes
    cdef uint32_t* bin_of_rank = s.bin_of_rank.room(n_codes + 1)
    cdef double filled = 0
    s.mass.assign(n_codes + 1, 0)
    for i in range(n):
        s.mass[s.ranks[i]] += args.X.n_rows - i if i == n - 1 else 1  # with any absent entries
    for rank in range(n_codes):
        if column.low.size() == column.high.size():
            column.low.push_back(s.distinct[rank])
        bin_of_rank[rank] = column.high.size()
        filled += s.mass[rank]
        if (
            rank == n_codes - 1 or filled >= args.least_rows
            or sign_of(s.distinct[rank]) != sign_of(s.distinct[rank + 1])
        ):
            column.high.push_back(s.distinct[rank])
            filled = 0
    column.n_codes = bin_of_rank[n_codes] = column.high.size()


cdef void read_categories(
    Column* column, EncodeWorkspace* s, int64_t n, int32_t size
) noexcept nogil:
    cdef uint32_t* ranks = s.ranks.room(n)
    cdef int64_t i
    column.is_categorical = True
    column.n_codes = size
    for i in range(n):
        if 0 <= s.values[i] < size:
            ranks[i] = <uint32_t>s.values[i]
        else:
            ranks[i] = size
            column.has_missing = True


cdef void store_codes(Column* column, const uint32_t* ranks, int64_t n) noexcept nogil:
    cdef uint32_t largest = column.n_codes - (not column.has_missing)
    cdef int64_t i
    column.code_bytes = 1 if largest < 1 << 8 else 2 if largest < 1 << 16 else 4
    cdef uint8_t* codes = column.codes.room(n * column.code_bytes + 3)  # any code can be read as 4
    if column.code_bytes == 1:
        for i in range(n):
            codes[i] = ranks[i]
    elif column.code_bytes == 2:
        for i in range(n):
            (<uint16_t*>codes)[i] = ranks[i]
    else:
        for i in range(n):
            (<uint32_t*>codes)[i] = ranks[i]
    if column.is_sparse and n > column.n_stored:
        column.zero_code = ranks[column.n_stored]


cdef int64_t add_extra_values(
    EncodeArgs* args, int64_t j, EncodeWorkspace* s, int64_t n
) noexcept nogil:
    """Put them after the ``n`` entries, and return the new count. They have no mass."""
    cdef int64_t i
    if args.extra_offsets != NULL:
        for i in range(args.extra_offsets[j], args.extra_offsets[j + 1]):
            s.values.room(n + 1)[n] = args.extra_values[i]
            n += 1
    return n


cdef void encode_column(void* context, int64_t j, int worker) noexcept nogil:
    cdef EncodeArgs* args = <EncodeArgs*>context
    cdef Column* column = &args.columns[0][j]
    cdef EncodeWorkspace* s = &args.scratch[worker]
    cdef int64_t i, n, n_values, n_bins
    if args.leave_raw and args.n_categories[j] == 0 and not args.counts_few:
        return
    n = read_column(args.X, j, column, s)
    if args.n_categories[j] > 0:
        read_categories(column, s, n, args.n_categories[j])
    else:
        n_values = add_extra_values(args, j, s, n)
        if not rank_few_values(column, s, n_values):
            if args.leave_raw:
                return
            rank_values(column, s, n_values)
        if 0 < args.max_bins < column.n_codes or args.least_rows > 1:
            if args.max_bins < column.n_codes:
                n_bins = min(args.max_bins, max(args.X.n_rows // args.least_rows, 2))
                weigh_ranks(args, column, s, n)
                raise_light_masses(s.mass.data(), column.n_codes, n_bins)
                merge_into_bins(column, s, n_bins)
            else:
                merge_rare_values(args, column, s, n)
            for i in range(n):
                s.ranks[i] = s.bin_of_rank[s.ranks[i]]
        elif (
            args.max_bins > 0 or column.is_sparse or args.leave_raw
            or column.n_codes * ROWS_PER_VALUE <= n
        ):
            column.high.resize(column.n_codes)
            for i in range(column.n_codes):
                column.high[i] = s.distinct[i]
        if (
            args.presort and column.n_codes > COUNTABLE_CODES
            and not column.is_sparse and column.low.empty()
        ):
            column.order.resize(n)
            for i in range(n):
                column.order[i] = index_of(s.keys[i])
    store_codes(column, s.ranks.data(), n)


cdef void list_stored(void* context, int64_t _index, int _worker) noexcept nogil:
    """A counting sort by row. ``starts[row + 1]`` is the row's cursor, and ends as its stop."""
    cdef EncodeArgs* args = <EncodeArgs*>context
    cdef MatrixView X = args.X[0]
    cdef int64_t* starts = args.stored.starts.room(X.n_rows + 2)
    cdef int32_t* columns = args.stored.columns.room(X.indptr[X.n_columns])
    cdef int64_t i, j
    for i in range(X.indptr[X.n_columns]):
        starts[X.indices[i] + 2] += 1
    for i in range(X.n_rows):
        starts[i + 2] += starts[i + 1]
    for j in range(X.n_columns):
        for i in range(X.indptr[j], X.indptr[j + 1]):
            columns[starts[X.indices[i] + 1]] = j
            starts[X.indices[i] + 1] += 1


def whole_masses(weights):
    """Round weights to integers with exact sums, so dense and sparse columns get the same bins."""
    weights = np.asarray(weights) / 2.0 ** (np.frexp(np.max(weights))[1] - 1)
    return np.ceil(np.ldexp(weights, 50 - int(np.frexp(weights.sum())[1])))


cdef class Columns:
    """The encoded columns of ``X`` (dense or CSC), shared by every tree grown on it.

    ``max_bins=0`` keeps every distinct value; otherwise a bin has about ``least_rows`` or more.
    ``presort`` keeps the order of the rows for columns of many values.
    ``leave_raw`` skips dense numeric columns, for random splits.
    ``by_row`` is ``X`` again, in the layout that is best for small nodes; with it, columns of few
    values are encoded even so, for the large ones. ``lists_stored`` helps small nodes pass over
    the sparse columns in which they have nothing. ``extra`` has, as offsets and
    values, more that the bins must take into account.
    """

    def __init__(
        self, X, const int32_t[::1] n_categories, *, int64_t max_bins=0, int64_t least_rows=1,
        const double[::1] weights=None, bint presort=False, bint leave_raw=False, by_row=None,
        bint lists_stored=False, tuple extra=None, int n_threads=1,
    ):
        cdef EncodeArgs args
        self.matrix = Matrix(X, "csc")
        self.by_row = self.matrix if by_row is None else Matrix(by_row, "csc")
        self.n_rows, self.n_features = X.shape
        if n_categories.shape[0] != self.n_features:
            raise ValueError("n_categories needs one entry for each column.")
        args.weights = NULL
        args.total_weight = self.n_rows
        if weights is not None and max_bins > 0:
            if weights.shape[0] != self.n_rows:
                raise ValueError("weights needs one entry for each row.")
            weights = whole_masses(weights)
            args.weights, args.total_weight = &weights[0], np.sum(weights)
        cdef const int64_t[::1] extra_offsets
        cdef const double[::1] extra_values
        args.extra_offsets = NULL
        if extra is not None:
            extra_offsets, extra_values = extra
            args.extra_offsets, args.extra_values = &extra_offsets[0], &extra_values[0]
        args.X = &self.matrix.view
        args.columns, args.stored = &self.columns, &self.stored
        args.n_categories = &n_categories[0]
        args.max_bins, args.least_rows = max_bins, max(least_rows, 1) if max_bins else 1
        args.presort = presort
        args.leave_raw = leave_raw and max_bins == 0 and args.X.indptr == NULL
        args.counts_few = by_row is not None
        self.leaves_raw = args.leave_raw
        if self.n_rows * self.n_features < 4096:
            n_threads = 1
        self.columns.resize_or_raise(self.n_features)
        args.scratch.resize_or_raise(n_threads)
        with nogil:
            run_tasks(n_threads, self.n_features, encode_column, &args)
            run_tasks(1, lists_stored and args.X.indptr != NULL, list_stored, &args)

    def edges(self, int64_t feature):
        """Return the thresholds between the consecutive codes of a numeric column."""
        if not 0 <= feature < self.n_features:
            raise IndexError(f"There is no feature {feature}.")
        cdef Column* column = &self.columns[feature]
        cdef int64_t code, n = max(<int64_t>column.high.size() - 1, 0)
        result = np.empty(n)
        cdef double[::1] edges = result
        for code in range(n):
            edges[code] = threshold_between(column.high[code], lowest_value(column, code + 1))
        return result
