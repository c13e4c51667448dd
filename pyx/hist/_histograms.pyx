"""Build the histograms of some nodes, sharing the work out by rows, by features or by node.

A thread keeps to one band of rows, and to one stripe of features, so that little moves between
the caches.
"""

from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from ._bundles cimport Bundle, BundledFeature, StripeStart, panel_bytes, panel_stride
from ._data_partition cimport Span, apply_steps
from ._filling cimport PANEL, FeatureGroup, NodeRows, fill_listed, fill_panel, fold_cells
from ._hist_bin cimport add_bin, add_bins
from ._steps cimport FeatureRange
from ._support cimport Vector
from ._worker_pool cimport checkpoint, run_subtasks

cdef enum:
    CHECKED_ROWS = 1 << 15  # between two looks for an interruption
    SHARED_ROWS = 2000  # fewer are divided by one thread
    # Work is counted in updates of a bin.
    ROW_WORK = 4  # gathering a row
    PARTIAL_WORK = 4  # clearing a partial bin, and adding it from another thread's cache
    PARTIAL_BINS = 1 << 22  # the most that all partial histograms may have


cdef inline int64_t n_bins_of(HistogramBuilder* b, int64_t first, int64_t stop) noexcept nogil:
    return b.table.offsets[stop] - b.table.offsets[first]


cdef void add_run(HistogramBuilder* b, int64_t j) noexcept nogil:
    cdef Vector[FeatureRange]* runs = &b.stripes.runs
    b.n_bins += n_bins_of(b, j, j + 1)
    if <int64_t>runs.size() > b.stripes.starts.back() and runs.back().stop == j:
        runs[0][runs.size() - 1].stop += 1
    else:
        runs.push_back(FeatureRange(j, j + 1))


cdef inline bint is_wanted(RowMajor* layout, Bundle* bundle, const uint8_t* mask) noexcept nogil:
    cdef int64_t k
    for k in range(bundle.first, bundle.stop):
        if mask == NULL or mask[layout.members[k].feature]:
            return True
    return False


cdef void choose_features(HistogramBuilder* b, const uint8_t* is_allowed) noexcept nogil:
    cdef int64_t k, stripe, n_laid_out = b.layout.stripes.size() - 1
    cdef int64_t n_stripes = min(<int64_t>b.n_threads, n_laid_out)
    cdef StripeStart first, stop
    b.groups.clear()
    b.first_groups.assign(1, 0)
    b.stripes.runs.clear()
    b.stripes.starts.assign(1, 0)
    b.n_bins = 0
    for stripe in range(n_stripes):
        first = b.layout.stripes[stripe * n_laid_out // n_stripes]
        stop = b.layout.stripes[(stripe + 1) * n_laid_out // n_stripes]
        for k in range(first.bundle, stop.bundle):
            if is_wanted(b.layout, &b.layout.bundles[k], is_allowed):
                b.groups.push_back(k)
        for k in range(first.feature, stop.feature):
            if is_allowed == NULL or is_allowed[k]:
                add_run(b, k)
        b.first_groups.push_back(b.groups.size())
        b.stripes.starts.push_back(b.stripes.runs.size())
    b.spaces.room(b.n_threads)


cdef HistBin add_rows(
    HistogramBuilder* b, int64_t node, int part, int n_parts, int64_t panel,
    const FeatureGroup* groups, int64_t n_groups, HistBin* hist,
) noexcept nogil:
    """Add one part of a node's rows to groups of a panel or, given none, to the listed features.

    Returns the rows' sum.
    """
    cdef HistBin total = HistBin(0, 0), added
    cdef NodeRows rows
    cdef Span span
    while part < <int>b.bands.size():
        span = b.bands[part].spans[node]
        rows = NodeRows(b.bands[part].rows.data() + span.start, 0, b.pairs, b.quantizer)
        while span.n > 0:
            rows.n = min(span.n, <int64_t>CHECKED_ROWS)
            if n_groups == 0:
                added = fill_listed(b.layout.starts.data(), b.layout.places.data(), rows, hist)
            else:
                added = fill_panel(
                    panel_bytes(b.layout, panel), panel_stride(b.layout, panel), groups, n_groups,
                    rows,
                )
            add_bin(&total, &added)
            rows.rows += rows.n
            span.n -= rows.n
            if span.n > 0:
                checkpoint()
        part += n_parts
    return total


cdef void unfold(HistogramBuilder* b, Bundle bundle, HistBin* cells, HistBin* hist) noexcept nogil:
    """Sum a joint group's cells into the bins of its features, and leave the cells at 0."""
    cdef int64_t k, n_inner = bundle.n_cells
    cdef const int64_t* offsets
    cdef BundledFeature member
    for k in range(bundle.stop - 1, bundle.first - 1, -1):
        member = b.layout.members[k]
        offsets, n_inner = b.table.offsets + member.feature, n_inner // member.n_codes
        hist[offsets[1] - 1] = HistBin(0, 0)  # of missing values, which may have no digit
        fold_cells(cells, n_inner, member.n_codes, hist + offsets[0])
    memset(cells, 0, bundle.n_cells * sizeof(HistBin))


cdef HistBin fill(
    HistogramBuilder* b, int64_t job, int part, int n_parts, int64_t first, int64_t stop,
    HistBin* hist, int worker,
) noexcept nogil:
    """Fill the bins of the groups from ``first`` to ``stop``, and of any listed features."""
    cdef FeatureGroup[32] groups
    cdef HistBin* cells = b.spaces[worker].cells.room(PANEL * 256)
    cdef HistBin total = HistBin(0, 0)
    cdef int64_t i, n, j, panel, n_cells, size
    cdef bint has_lists = not b.layout.listed.empty()
    cdef const uint8_t* mask = (
        <const uint8_t*>NULL if b.reader.read == NULL else b.reader.masks[job]
    )
    cdef Bundle* bundle
    if has_lists:
        memset(hist, 0, b.table.n_bins * sizeof(HistBin))
        total = add_rows(b, b.nodes[job], part, n_parts, 0, NULL, 0, hist)
    while first < stop:
        panel, n, n_cells = b.groups[first] // PANEL, 0, 0
        while first < stop and b.groups[first] // PANEL == panel:
            bundle, first = &b.layout.bundles[b.groups[first]], first + 1
            if not is_wanted(b.layout, bundle, mask):
                continue
            j = b.layout.members[bundle.first].feature
            groups[n] = FeatureGroup(b.groups[first - 1] % PANEL, hist + b.table.offsets[j])
            if bundle.n_cells:
                groups[n].bins, n_cells = cells + n_cells, n_cells + bundle.n_cells
            elif not has_lists:
                size = n_bins_of(b, j, j + bundle.stop - bundle.first)
                memset(groups[n].bins, 0, size * sizeof(HistBin))
            n += 1
        if n > 0:
            total = add_rows(b, b.nodes[job], part, n_parts, panel, groups, n, hist)
        for i in range(n if n_cells else 0):
            bundle = &b.layout.bundles[panel * PANEL + groups[i].position]
            if bundle.n_cells:
                unfold(b, bundle[0], groups[i].bins, hist)
    return total


cdef void complete(
    HistogramBuilder* b, int64_t job, HistBin total, int64_t number, int64_t stop, int worker
) noexcept nogil:
    """Work out the bins that no row lists, and hand over a run, of those before ``stop``."""
    cdef FeatureRange run = b.stripes.runs[number]
    cdef HistBin* hist = b.histograms[job]
    cdef const int64_t* offsets = b.table.offsets
    cdef int64_t j, code
    cdef uint64_t g, h
    for j in range(run.first, run.stop):
        if b.layout.is_implied[j]:
            g, h = total.g, total.h
            for code in range(offsets[j], offsets[j + 1]):
                g -= hist[code].g
                h -= hist[code].h
            code = offsets[j] + b.table.columns[j].zero_code
            hist[code] = HistBin(hist[code].g + g, hist[code].h + h)
    if b.reader.read != NULL:
        b.reader.read(b.reader.context, job, run, number == stop - 1, worker)


cdef inline int64_t count_stripes(HistogramBuilder* b) noexcept nogil:
    return b.first_groups.size() - 1


cdef void build_stripes(
    HistogramBuilder* b, int64_t job, int64_t first, int64_t stop, int worker
) noexcept nogil:
    cdef int64_t run, first_group = b.first_groups[first], stop_group = b.first_groups[stop]
    cdef HistBin* hist = b.histograms[job]
    cdef HistBin total = fill(b, job, 0, 1, first_group, stop_group, hist, worker)
    if first_group == 0 and (stop_group > 0 or not b.layout.listed.empty()):
        hist[0] = total
    for run in range(b.stripes.starts[first], b.stripes.starts[stop]):
        complete(b, job, total, run, b.stripes.starts[stop], worker)


cdef void node_task(void* context, int64_t job, int worker) noexcept nogil:
    cdef HistogramBuilder* b = <HistogramBuilder*>context
    build_stripes(b, job, 0, count_stripes(b), worker)


cdef void stripe_task(void* context, int64_t stripe, int worker) noexcept nogil:
    cdef HistogramBuilder* b = <HistogramBuilder*>context
    cdef int64_t job
    for job in range(<int64_t>b.nodes.size()):
        build_stripes(b, job, stripe, stripe + 1, worker)
        if job & 15 == 15:
            checkpoint()


cdef void divide_task(void* context, int64_t band, int _worker) noexcept nogil:
    cdef HistogramBuilder* b = <HistogramBuilder*>context
    apply_steps(&b.bands[band], b.table, b.steps)


cdef void part_task(void* context, int64_t part, int worker) noexcept nogil:
    """Divide some bands, and fill a partial histogram of each node from them."""
    cdef HistogramBuilder* b = <HistogramBuilder*>context
    cdef int64_t job, band = part, n_bins = b.table.n_bins
    cdef HistBin* hist = b.spaces[part].partial.room(b.nodes.size() * n_bins)
    while band < <int64_t>b.bands.size():
        divide_task(b, band, worker)
        band += b.n_parts
    for job in range(<int64_t>b.nodes.size()):
        hist[0] = fill(b, job, part, b.n_parts, 0, b.groups.size(), hist, worker)
        hist += n_bins


cdef void sum_task(void* context, int64_t stripe, int worker) noexcept nogil:
    """Add up one stripe of the partial histograms."""
    cdef HistogramBuilder* b = <HistogramBuilder*>context
    cdef int64_t job, run, part, start, first, n
    cdef HistBin total
    cdef HistBin* hist
    for job in range(<int64_t>b.nodes.size()):
        hist, start, total = b.histograms[job], job * b.table.n_bins, HistBin(0, 0)
        for part in range(b.n_parts):
            add_bin(&total, &b.spaces[part].partial[start])
        if stripe == 0:
            hist[0] = total
        for run in range(b.stripes.starts[stripe], b.stripes.starts[stripe + 1]):
            first = b.table.offsets[b.stripes.runs[run].first]
            n = b.table.offsets[b.stripes.runs[run].stop] - first
            memcpy(hist + first, &b.spaces[0].partial[start + first], n * sizeof(HistBin))
            for part in range(1, b.n_parts):
                add_bins(hist + first, &b.spaces[part].partial[start + first], n)
            complete(b, job, total, run, b.stripes.starts[stripe + 1], worker)


cdef int64_t list_nodes(HistogramBuilder* b, int64_t* n_divided) noexcept nogil:
    """Return about how many rows they have. Before it is made, a child counts as a third."""
    cdef int64_t i, side, n, n_filled = 0
    b.nodes.clear()
    for i in range(b.steps.n):
        n = b.bands[0].spans[max(b.steps.items[i].node, 0)].n * b.bands.size()
        n_divided[0] += n if b.steps.items[i].node >= 0 else 0
        for side in range(2):
            if b.steps.items[i].builds_right if side else b.steps.items[i].builds_left:
                b.nodes.push_back(b.steps.items[i].left + side)
                n_filled += n // 3 if b.steps.items[i].node >= 0 else n
    return n_filled


cdef void build_histograms(
    HistogramBuilder* b, Steps steps, HistBin** histograms, Reader reader
) noexcept nogil:
    b.steps, b.histograms, b.reader = steps, histograms, reader
    cdef int64_t n_divided = 0, n_filled = list_nodes(b, &n_divided), n_jobs = b.nodes.size()
    cdef bint has_lists = not b.layout.listed.empty()
    cdef int64_t row_work = ROW_WORK + b.groups.size()
    row_work += b.layout.places.size() // (1 + b.table.n_rows)
    cdef int64_t n_bins = max(1, n_jobs * (b.table.n_bins if has_lists else b.n_bins))
    cdef int64_t n_stripes = count_stripes(b)
    # Stripes would each gather every row, and parts each need bins of their own.
    cdef int64_t saved = n_filled * (row_work if has_lists or n_stripes == 1 else ROW_WORK)
    b.n_parts = min(
        <int64_t>b.bands.size(), 1 + saved // (PARTIAL_WORK * n_bins),
        PARTIAL_BINS // max(1, n_jobs * b.table.n_bins),
    )
    if n_jobs > 0 and (b.n_parts > 1 or has_lists and n_jobs == 1 and n_stripes > 1):
        b.n_parts = max(1, b.n_parts)
        run_subtasks(b.n_parts, b.n_parts, part_task, b)
        run_subtasks(n_stripes, n_stripes, sum_task, b)
        return
    run_subtasks(b.n_threads if n_divided > SHARED_ROWS else 1, b.bands.size(), divide_task, b)
    if has_lists:
        run_subtasks(n_stripes, n_jobs, node_task, b)
    elif n_jobs > 0:
        run_subtasks(n_stripes, n_stripes, stripe_task, b)
