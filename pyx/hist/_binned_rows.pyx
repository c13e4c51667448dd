"""The native half of a shard: all that growing a histogram tree does to the rows themselves."""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, uint32_t
from libcpp.algorithm cimport lower_bound

from ._bundles cimport Bundle, lay_out_rows
from ._data_partition cimport Span, apply_steps, fill_root
from ._filling cimport PANEL, FeatureGroup
from ._hist_bin cimport GradientQuantizer
from ._histograms cimport Job, build_histograms
from ._sums cimport ExactSum, add_terms, merge_sum
from ._worker_pool cimport Task, run_tasks

cdef enum:
    BLOCK = 256
    SHARED_ROWS = 1 << 12
    BAND_ROWS = 1 << 15


cdef struct ShardArgs:
    RowState* state
    const Step* steps
    int64_t n_steps
    const uint8_t* sides
    bint only_dropped
    HistBin* histograms
    ExactSum* sums
    const double* values
    double* raw
    int64_t stride


cdef void take_steps(
    RowState* state, const Step* steps, int64_t n_steps, const uint8_t* sides, HistBin** histograms,
    Reader reader,
) noexcept nogil:
    cdef HistogramBuilder* builder = &state.builder
    cdef int64_t i, side
    cdef Span span
    if steps[0].node < 0:
        fill_root(&state.sampled, builder.table.n_rows, state.is_sampled, 1)
    apply_steps(&state.sampled, builder.table, steps, n_steps, sides, builder.n_threads)
    builder.reader = reader
    builder.jobs.clear()
    for i in range(n_steps):
        for side in range(2):
            if steps[i].builds_right if side else steps[i].builds_left:
                span = state.sampled.spans[steps[i].left + side]
                builder.jobs.push_back(
                    Job(&state.sampled.rows[span.start], span.n, histograms[builder.jobs.size()])
                )
    build_histograms(builder)


cdef void lay_out(void* context, int64_t _index, int _worker) noexcept nogil:
    cdef HistogramBuilder* builder = &(<ShardArgs*>context).state.builder
    lay_out_rows(builder.table, &builder.layout, builder.n_threads)


cdef void answer_steps(void* context, int64_t _index, int _worker) noexcept nogil:
    cdef ShardArgs* r = <ShardArgs*>context
    cdef Vector[HistBin*] histograms
    cdef int64_t i, _
    for i in range(r.n_steps):
        for _ in range(r.steps[i].builds_left + r.steps[i].builds_right):
            histograms.push_back(r.histograms + histograms.size() * r.state.builder.table.n_bins)
    take_steps(r.state, r.steps, r.n_steps, r.sides, histograms.data(), Reader(NULL, NULL))


cdef void route_rows(void* context, int64_t _index, int _worker) noexcept nogil:
    cdef ShardArgs* r = <ShardArgs*>context
    cdef HistogramBuilder* builder = &r.state.builder
    cdef DataPartition* partition = &r.state.dropped if r.only_dropped else &r.state.sampled
    cdef const uint8_t* marks = r.state.is_sampled if r.only_dropped else NULL
    fill_root(partition, builder.table.n_rows, marks, not r.only_dropped)
    apply_steps(partition, builder.table, r.steps, r.n_steps, r.sides, builder.n_threads)


cdef inline int64_t count_bands(RowState* state) noexcept nogil:
    """Leaves are visited one band of rows at a time, so that each cache line is fetched once."""
    cdef int64_t n_rows = state.builder.table.n_rows, n_threads = state.builder.n_threads
    cdef int64_t size = max(<int64_t>BAND_ROWS, BLOCK * <int64_t>state.leaves.size())
    return n_threads * (1 + n_rows // (size * n_threads)) if n_rows > SHARED_ROWS else 1


cdef inline Span band_of(
    RowState* state, DataPartition* partition, int64_t leaf, int64_t band
) noexcept nogil:
    cdef Span span = partition.spans[state.leaves[leaf]]
    cdef uint32_t* rows = partition.rows.data()
    cdef int64_t n_rows = state.builder.table.n_rows, n_bands = count_bands(state)
    cdef uint32_t* stop = rows + span.start + span.n
    cdef uint32_t* first = rows + span.start
    first = lower_bound(first, stop, <uint32_t>(n_rows * band // n_bands))
    stop = lower_bound(first, stop, <uint32_t>(n_rows * (band + 1) // n_bands))
    return Span(first - rows, stop - first)


cdef void sum_band(void* context, int64_t band, int worker) noexcept nogil:
    cdef ShardArgs* r = <ShardArgs*>context
    cdef int64_t leaf, n = r.state.leaves.size()
    cdef ExactSum* sums = r.sums + 3 * n * worker
    for leaf in range(n):
        sum_rows(r, band_of(r.state, &r.state.sampled, leaf, band), sums + 3 * leaf)


cdef inline void sum_rows(ShardArgs* r, Span span, ExactSum* sums) noexcept nogil:
    cdef const uint32_t* rows = r.state.sampled.rows.data() + span.start
    cdef const double* pairs = r.state.builder.pairs
    cdef const double* weights = r.state.weights
    cdef double[BLOCK] g, h
    cdef int64_t i, n
    while span.n > 0:
        n = min(span.n, <int64_t>BLOCK)
        for i in range(n):
            g[i], h[i] = pairs[2 * <size_t>rows[i]], pairs[2 * <size_t>rows[i] + 1]
        add_terms(&sums[0], g, n)
        add_terms(&sums[1], h, n)
        if weights != NULL:
            for i in range(n):
                g[i] = weights[rows[i]]
            add_terms(&sums[2], g, n)
        rows += n
        span.n -= n


cdef inline void add_to_rows(
    ShardArgs* r, DataPartition* partition, int64_t leaf, int64_t band
) noexcept nogil:
    cdef Span span = band_of(r.state, partition, leaf, band)
    cdef const uint32_t* rows = partition.rows.data() + span.start
    cdef int64_t i, stride = r.stride
    cdef double value = r.values[leaf]
    cdef double* raw = r.raw
    for i in range(span.n):
        raw[rows[i] * stride] += value


cdef void add_band(void* context, int64_t band, int _worker) noexcept nogil:
    cdef ShardArgs* r = <ShardArgs*>context
    cdef size_t leaf
    for leaf in range(r.state.leaves.size()):
        add_to_rows(r, &r.state.sampled, leaf, band)
        if r.state.is_sampled != NULL:
            add_to_rows(r, &r.state.dropped, leaf, band)


cdef void mark_leaves(
    RowState* state, DataPartition* partition, int32_t* leaf_of_row
) noexcept nogil:
    cdef int64_t leaf, i
    cdef Span span
    for leaf in range(<int64_t>state.leaves.size()):
        span = partition.spans[state.leaves[leaf]]
        for i in range(span.start, span.start + span.n):
            leaf_of_row[partition.rows[i]] = leaf


cdef int run(ShardArgs* r, int64_t n_tasks, Task task, bint is_brief=True) except -1:
    cdef HistogramBuilder* builder = &r.state.builder
    cdef int n_threads = builder.n_threads if builder.table.n_rows > SHARED_ROWS else 1
    if is_brief and builder.table.n_rows <= SHARED_ROWS:
        return run_tasks(1, n_tasks, task, r)  # winning the GIL back would take longer
    with nogil:
        run_tasks(n_threads, n_tasks, task, r)
    return 0


cdef ShardArgs args_for(BinnedRows rows, const int64_t[:, ::1] steps, const uint8_t[::1] sides):
    cdef ShardArgs r
    r.state = &rows.state
    if steps is not None:
        with cython.boundscheck(False):  # a tree may have no splits
            r.steps, r.n_steps, r.sides = <const Step*>&steps[0, 0], steps.shape[0], &sides[0]
    return r


cdef int route(BinnedRows rows, steps, sides, bint only_dropped) except -1:
    cdef ShardArgs r = args_for(rows, steps, sides)
    r.only_dropped = only_dropped
    return run(&r, 1, route_rows)


cdef int set_leaves(RowState* state, const int64_t[::1] leaves) except -1:
    cdef int64_t i
    state.leaves.resize_or_raise(leaves.shape[0])
    for i in range(leaves.shape[0]):
        state.leaves[i] = leaves[i]
    return 0


cdef class BinnedRows:
    """A shard's rows in bins. ``ensemble_core._gbdt`` is its only caller.

    For each tree: ``start_tree``, ``histograms`` until the grower is done, ``sum_leaves``,
    ``route_dropped``, and then ``add_values``.
    """

    def __init__(self, X, rows, bins, const double[::1] weights, int n_threads):
        self.columns = BinnedColumns(X, rows, bins, n_threads)
        self.weights = weights
        with cython.boundscheck(False):  # a shard may have no rows
            self.state.weights = <const double*>NULL if weights is None else &weights[0]
        self.state.builder.table = &self.columns.table
        self.state.builder.n_threads = n_threads
        cdef ShardArgs r = args_for(self, None, None)
        run(&r, 1, lay_out, False)

    @property
    def bundles(self):
        """The first and the stop feature of each byte of a row."""
        cdef HistogramBuilder* builder = &self.state.builder
        return [
            (builder.layout.bundles[i].first, builder.layout.bundles[i].stop)
            for i in range(builder.layout.bundles.size())
        ]

    def start_tree(
        self, const double[:, ::1] pairs, const uint8_t[::1] is_sampled,
        const uint8_t[::1] is_allowed, tuple quantizer,
    ):
        """Take each row's g and h, and masks (None for all) of the tree's rows and features."""
        cdef HistogramBuilder* builder = &self.state.builder
        cdef int64_t group, j, n = 0
        cdef Bundle bundle
        self.pairs, self.is_sampled = pairs, is_sampled
        with cython.boundscheck(False):  # a shard may have no rows
            self.state.is_sampled = <const uint8_t*>NULL if is_sampled is None else &is_sampled[0]
            builder.pairs = &pairs[0, 0]
        builder.quantizer = GradientQuantizer(quantizer[0], quantizer[1], quantizer[2])
        builder.groups.resize_or_raise(builder.layout.bundles.size())
        for group in range(<int64_t>builder.layout.bundles.size()):
            bundle = builder.layout.bundles[group]
            for j in range(bundle.first, bundle.stop):
                if is_allowed is None or is_allowed[j]:
                    builder.groups[n] = FeatureGroup(
                        group // PANEL, group % PANEL, bundle.first,
                        builder.table.offsets[bundle.first], builder.table.offsets[bundle.stop],
                    )
                    n += 1
                    break
        builder.groups.resize(n)

    def histograms(self, steps, sides):
        """Apply the steps, and return the histograms that they ask for."""
        result = np.empty((steps[:, 4:].sum(), self.columns.table.n_bins, 2), np.int64)
        cdef int64_t[:, :, ::1] hist = result
        cdef ShardArgs r = args_for(self, steps, sides)
        with cython.boundscheck(False):  # the steps may ask for none
            r.histograms = <HistBin*>&hist[0, 0, 0]
        run(&r, 1, answer_steps, False)
        return result

    def sum_leaves(self, const int64_t[::1] leaves):
        """Return partial sums, over these nodes' rows, of the unrounded g, h and any weights."""
        parts = np.zeros((self.state.builder.n_threads, leaves.shape[0], 3, 4), np.int64)
        cdef int64_t[:, :, :, ::1] sums = parts
        cdef ShardArgs r = args_for(self, None, None)
        cdef int64_t i, n = 3 * leaves.shape[0]
        set_leaves(&self.state, leaves)
        r.sums = <ExactSum*>&sums[0, 0, 0, 0]
        run(&r, count_bands(&self.state), sum_band)
        for i in range(n, sums.shape[0] * n):
            merge_sum(&r.sums[i % n], r.sums[i])
        return parts[0]

    def route_dropped(self, steps, sides):
        """Send the rows that the sample left out down the finished tree."""
        route(self, steps, sides, True)

    def follow(self, steps, sides, const int64_t[::1] leaves):
        """Send all the rows down a tree that other rows grew, ready for ``add_values``."""
        set_leaves(&self.state, leaves)
        route(self, steps, sides, False)

    def leaf_of_row(self):
        """Return each row's leaf."""
        result = np.empty(self.columns.table.n_rows, np.int32)
        cdef int32_t[::1] leaves = result
        with cython.boundscheck(False):  # a shard may have no rows
            mark_leaves(&self.state, &self.state.sampled, &leaves[0])
            if self.state.is_sampled != NULL:
                mark_leaves(&self.state, &self.state.dropped, &leaves[0])
        return result

    def add_values(self, const double[::1] values, double[:, ::1] raw, int64_t output):
        """Add each leaf's value to one output of its rows."""
        cdef ShardArgs r = args_for(self, None, None)
        with cython.boundscheck(False):  # a shard may have no rows
            r.values, r.raw, r.stride = &values[0], &raw[0, output], raw.shape[1]
        run(&r, count_bands(&self.state), add_band)
