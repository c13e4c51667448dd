"""What a finished histogram tree does to the rows, one band of them in each task."""

from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from ._data_partition cimport Span, apply_steps, fill_root
from ._histograms cimport choose_features
from ._sums cimport add_terms, merge_sum
from ._support cimport count_bands
from ._worker_pool cimport Task, run_subtasks

cdef enum:
    BLOCK = 256
    TILE_ROWS = 1 << 15  # of a band: the leaves are visited over so many, while they are cached


cdef struct BandArgs:
    BinnedRows* state
    Steps steps
    const double* values  # weights, or the values of the leaves
    ExactSum* sums
    double* raw
    int64_t stride
    int32_t* leaf_of_row


ctypedef void (*Visit)(
    BandArgs* r, int64_t band, int64_t leaf, const uint32_t* rows, int64_t n
) noexcept nogil


cdef void run_bands(BandArgs* r, Task task) noexcept nogil:
    cdef HistogramBuilder* builder = &r.state.builder
    cdef int n_bands = count_bands(builder.table.n_rows, builder.n_threads)
    builder.bands.resize(n_bands)
    r.state.dropped.resize(n_bands)
    run_subtasks(n_bands, n_bands, task, r)


cdef void open_band(void* context, int64_t band, int _worker) noexcept nogil:
    cdef BinnedRows* state = (<BandArgs*>context).state
    cdef int64_t n_rows = state.builder.table.n_rows
    fill_root(&state.builder.bands[band], n_rows, band, state.dropped.size(), state.is_sampled, 1)


cdef void open_tree(
    BinnedRows* state, const double* pairs, const uint8_t* is_sampled, const uint8_t* is_allowed,
    GradientQuantizer quantizer,
) noexcept nogil:
    cdef BandArgs r
    r.state, state.builder.pairs, state.builder.quantizer = state, pairs, quantizer
    state.is_sampled, state.is_growing = is_sampled, True
    choose_features(&state.builder, is_allowed)
    run_bands(&r, open_band)


cdef void set_leaves(BinnedRows* state, Leaves leaves) noexcept nogil:
    state.leaves.resize(leaves.n)
    memcpy(state.leaves.data(), leaves.nodes, leaves.n * sizeof(int64_t))


cdef void follow_band(void* context, int64_t band, int _worker) noexcept nogil:
    cdef BandArgs* r = <BandArgs*>context
    cdef BinnedRows* state = r.state
    cdef DataPartition* rows = &state.builder.bands[band]
    if state.is_growing:
        rows = &state.dropped[band]
    fill_root(rows, state.builder.table.n_rows, band, state.dropped.size(), state.is_sampled, 0)
    apply_steps(rows, state.builder.table, r.steps)


cdef void follow_tree(BinnedRows* state, Steps steps, Leaves leaves) noexcept nogil:
    cdef BandArgs r
    r.state, r.steps = state, steps
    set_leaves(state, leaves)
    if not state.is_growing:
        state.is_sampled = NULL
    if not state.is_growing or state.is_sampled != NULL:
        run_bands(&r, follow_band)
    state.is_growing = False


cdef inline void visit_leaves(
    BandArgs* r, int64_t band, DataPartition* partition, Visit visit
) noexcept nogil:
    cdef int64_t leaf, tile, first, stop, n_leaves = r.state.leaves.size()
    cdef int64_t n_tiles = 1 + partition.spans[0].n // max(<int64_t>TILE_ROWS, BLOCK * n_leaves)
    cdef Span span
    for tile in range(n_tiles):
        for leaf in range(n_leaves):
            span = partition.spans[r.state.leaves[leaf]]
            first, stop = span.n * tile // n_tiles, span.n * (tile + 1) // n_tiles
            visit(r, band, leaf, partition.rows.data() + span.start + first, stop - first)


cdef inline void visit_all_rows(BandArgs* r, int64_t band, Visit visit) noexcept nogil:
    visit_leaves(r, band, &r.state.builder.bands[band], visit)
    if r.state.is_sampled != NULL:
        visit_leaves(r, band, &r.state.dropped[band], visit)


cdef void sum_rows(
    BandArgs* r, int64_t band, int64_t leaf, const uint32_t* rows, int64_t n_left
) noexcept nogil:
    cdef ExactSum* sums = r.sums + 3 * (band * r.state.leaves.size() + leaf)
    cdef const double* pairs = r.state.builder.pairs
    cdef double[BLOCK] g, h
    cdef int64_t i, n
    while n_left > 0:
        n = min(n_left, <int64_t>BLOCK)
        for i in range(n):
            g[i], h[i] = pairs[2 * <size_t>rows[i]], pairs[2 * <size_t>rows[i] + 1]
        add_terms(&sums[0], g, n)
        add_terms(&sums[1], h, n)
        if r.values != NULL:
            for i in range(n):
                g[i] = r.values[rows[i]]
            add_terms(&sums[2], g, n)
        rows, n_left = rows + n, n_left - n


cdef void sum_band(void* context, int64_t band, int _worker) noexcept nogil:
    cdef BandArgs* r = <BandArgs*>context
    visit_leaves(r, band, &r.state.builder.bands[band], sum_rows)


cdef void sum_by_leaf(
    BinnedRows* state, Leaves leaves, const double* weights, ExactSum* sums
) noexcept nogil:
    cdef int64_t i, n = 3 * leaves.n, n_bands = state.dropped.size()
    cdef Vector[ExactSum] by_band
    cdef BandArgs r
    r.state, r.values, r.sums = state, weights, by_band.room(n * n_bands)
    set_leaves(state, leaves)
    run_bands(&r, sum_band)
    memcpy(sums, r.sums, n * sizeof(ExactSum))
    for i in range(n, n * n_bands):
        merge_sum(&sums[i % n], r.sums[i])


cdef void add_to_rows(
    BandArgs* r, int64_t _band, int64_t leaf, const uint32_t* rows, int64_t n
) noexcept nogil:
    cdef int64_t i, stride = r.stride
    cdef double value = r.values[leaf]
    cdef double* raw = r.raw
    for i in range(n):
        raw[rows[i] * stride] += value


cdef void add_band(void* context, int64_t band, int _worker) noexcept nogil:
    visit_all_rows(<BandArgs*>context, band, add_to_rows)


cdef void add_by_leaf(
    BinnedRows* state, const double* values, double* raw, int64_t stride
) noexcept nogil:
    cdef BandArgs r
    r.state, r.values, r.raw, r.stride = state, values, raw, stride
    run_bands(&r, add_band)


cdef void mark_rows(
    BandArgs* r, int64_t _band, int64_t leaf, const uint32_t* rows, int64_t n
) noexcept nogil:
    cdef int64_t i
    for i in range(n):
        r.leaf_of_row[rows[i]] = leaf


cdef void mark_band(void* context, int64_t band, int _worker) noexcept nogil:
    visit_all_rows(<BandArgs*>context, band, mark_rows)


cdef void list_leaf_of_row(BinnedRows* state, int32_t* leaf_of_row) noexcept nogil:
    cdef BandArgs r
    r.state, r.leaf_of_row = state, leaf_of_row
    run_bands(&r, mark_band)
