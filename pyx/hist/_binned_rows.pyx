"""All that growing a histogram tree does to the rows themselves."""

from libc.stdint cimport uint32_t
from libc.string cimport memcpy
from libcpp.algorithm cimport lower_bound

from ._bundles cimport Bundle, lay_out_rows
from ._data_partition cimport Span, apply_steps, fill_root
from ._filling cimport PANEL, FeatureGroup
from ._histograms cimport Job, build_histograms
from ._steps cimport Step
from ._sums cimport add_terms, merge_sum
from ._worker_pool cimport run_subtasks

cdef enum:
    BLOCK = 256
    SHARED_ROWS = 1 << 12
    BAND_ROWS = 1 << 15


cdef struct LeafArgs:
    BinnedRows* state
    const double* weights
    ExactSum* sums
    const double* values
    double* raw
    int64_t stride


cdef void open_tree(
    BinnedRows* state, const double* pairs, const uint8_t* is_sampled, const uint8_t* is_allowed,
    GradientQuantizer quantizer,
) noexcept nogil:
    cdef HistogramBuilder* builder = &state.builder
    cdef const int64_t* offsets = builder.table.offsets
    cdef int64_t group, j
    cdef Bundle bundle
    if builder.layout.bytes.empty():  # rows that only follow trees never need it
        lay_out_rows(builder.table, &builder.layout, builder.n_threads)
    builder.pairs, builder.quantizer = pairs, quantizer
    state.is_sampled, state.is_growing = is_sampled, True
    builder.groups.clear()
    for group in range(<int64_t>builder.layout.bundles.size()):
        bundle = builder.layout.bundles[group]
        for j in range(bundle.first, bundle.stop):
            if is_allowed == NULL or is_allowed[j]:
                builder.groups.push_back(FeatureGroup(
                    group // PANEL, group % PANEL, bundle.first, offsets[bundle.first],
                    offsets[bundle.stop],
                ))
                break
    fill_root(&state.sampled, builder.table.n_rows, is_sampled, 1)


cdef inline void divide(BinnedRows* state, DataPartition* partition, Steps steps) noexcept nogil:
    apply_steps(
        partition, state.builder.table, steps.items, steps.n, steps.sides, state.builder.n_threads
    )


cdef void take_steps(
    BinnedRows* state, Steps steps, HistBin** histograms, Reader reader
) noexcept nogil:
    cdef HistogramBuilder* builder = &state.builder
    cdef int64_t i, side
    cdef Step step
    cdef Span span
    divide(state, &state.sampled, steps)
    builder.reader = reader
    builder.jobs.clear()
    for i in range(steps.n):
        step = steps.items[i]
        for side in range(2):
            if step.builds_right if side else step.builds_left:
                span = state.sampled.spans[step.left + side]
                builder.jobs.push_back(
                    Job(&state.sampled.rows[span.start], span.n, histograms[builder.jobs.size()])
                )
    build_histograms(builder)


cdef void set_leaves(BinnedRows* state, Leaves leaves) noexcept nogil:
    state.leaves.resize(leaves.n)
    memcpy(state.leaves.data(), leaves.nodes, leaves.n * sizeof(int64_t))


cdef void follow_tree(BinnedRows* state, Steps steps, Leaves leaves) noexcept nogil:
    cdef int64_t n_rows = state.builder.table.n_rows
    set_leaves(state, leaves)
    if not state.is_growing:
        state.is_sampled = NULL
        fill_root(&state.sampled, n_rows, NULL, 1)
        divide(state, &state.sampled, steps)
    elif state.is_sampled != NULL:
        fill_root(&state.dropped, n_rows, state.is_sampled, 0)
        divide(state, &state.dropped, steps)
    state.is_growing = False


cdef inline int64_t count_bands(BinnedRows* state) noexcept nogil:
    """Leaves are visited one band of rows at a time, so that each cache line is fetched once."""
    cdef int64_t n_rows = state.builder.table.n_rows, n_threads = state.builder.n_threads
    cdef int64_t size = max(<int64_t>BAND_ROWS, BLOCK * <int64_t>state.leaves.size())
    return n_threads * (1 + n_rows // (size * n_threads)) if n_rows > SHARED_ROWS else 1


cdef inline Span band_of(
    BinnedRows* state, DataPartition* partition, int64_t leaf, int64_t band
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
    cdef LeafArgs* r = <LeafArgs*>context
    cdef int64_t leaf, n = r.state.leaves.size()
    cdef ExactSum* sums = r.sums + 3 * n * worker
    for leaf in range(n):
        sum_rows(r, band_of(r.state, &r.state.sampled, leaf, band), sums + 3 * leaf)


cdef inline void sum_rows(LeafArgs* r, Span span, ExactSum* sums) noexcept nogil:
    cdef const uint32_t* rows = r.state.sampled.rows.data() + span.start
    cdef const double* pairs = r.state.builder.pairs
    cdef const double* weights = r.weights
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


cdef void sum_by_leaf(
    BinnedRows* state, Leaves leaves, const double* weights, ExactSum* sums
) noexcept nogil:
    set_leaves(state, leaves)
    cdef int64_t i, n = 3 * state.leaves.size(), n_bands = count_bands(state)
    cdef int n_threads = min(<int64_t>state.builder.n_threads, n_bands)
    cdef Vector[ExactSum] by_worker
    cdef LeafArgs r = LeafArgs(state, weights, by_worker.room(n * n_threads), NULL, NULL, 0)
    run_subtasks(n_threads, n_bands, sum_band, &r)
    memcpy(sums, r.sums, n * sizeof(ExactSum))
    for i in range(n, n * n_threads):
        merge_sum(&sums[i % n], r.sums[i])


cdef inline void add_to_rows(
    LeafArgs* r, DataPartition* partition, int64_t leaf, int64_t band
) noexcept nogil:
    cdef Span span = band_of(r.state, partition, leaf, band)
    cdef const uint32_t* rows = partition.rows.data() + span.start
    cdef int64_t i, stride = r.stride
    cdef double value = r.values[leaf]
    cdef double* raw = r.raw
    for i in range(span.n):
        raw[rows[i] * stride] += value


cdef void add_band(void* context, int64_t band, int _worker) noexcept nogil:
    cdef LeafArgs* r = <LeafArgs*>context
    cdef size_t leaf
    for leaf in range(r.state.leaves.size()):
        add_to_rows(r, &r.state.sampled, leaf, band)
        if r.state.is_sampled != NULL:
            add_to_rows(r, &r.state.dropped, leaf, band)


cdef void add_by_leaf(
    BinnedRows* state, const double* values, double* raw, int64_t stride
) noexcept nogil:
    cdef LeafArgs r = LeafArgs(state, NULL, NULL, values, raw, stride)
    run_subtasks(state.builder.n_threads, count_bands(state), add_band, &r)


cdef void mark_leaves(
    BinnedRows* state, DataPartition* partition, int32_t* leaf_of_row
) noexcept nogil:
    cdef int64_t leaf, i
    cdef Span span
    for leaf in range(<int64_t>state.leaves.size()):
        span = partition.spans[state.leaves[leaf]]
        for i in range(span.start, span.start + span.n):
            leaf_of_row[partition.rows[i]] = leaf


cdef void list_leaf_of_row(BinnedRows* state, int32_t* leaf_of_row) noexcept nogil:
    mark_leaves(state, &state.sampled, leaf_of_row)
    if state.is_sampled != NULL:
        mark_leaves(state, &state.dropped, leaf_of_row)
