"""Build the histograms of several nodes at once, sharing the work out by node, row or group."""

from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memset
from libcpp.algorithm cimport lower_bound, stable_sort

from ._bundles cimport panel_bytes, panel_stride
from ._filling cimport PANEL, TILE, NodeRows, fill_listed, fill_panel
from ._hist_bin cimport add_bin, add_bins
from ._worker_pool cimport checkpoint, run_subtasks

cdef enum:
    CHECKED_ROWS = 1 << 15  # between two looks for an interruption
    SHARED_WORK = 1 << 13  # updates below which a second thread costs more than it saves
    WORTH_A_SPARE = 8  # updates for each bin from which a thread earns its own histogram
    BIN_WORK = 3  # clearing and reading a bin, in updates


cdef HistBin add_rows(
    HistogramBuilder* b, Job part, const FeatureGroup* groups, int64_t n_groups
) noexcept nogil:
    """Add to groups of one panel or, given none, to the listed features. Returns the rows' sum."""
    cdef NodeRows node = NodeRows(part.rows, 0, b.pairs, b.quantizer)
    cdef HistBin total = HistBin(0, 0), added
    while part.n > 0:
        node.n = min(part.n, <int64_t>CHECKED_ROWS)
        if n_groups == 0:
            added = fill_listed(b.layout.starts.data(), b.layout.places.data(), node, part.hist)
        else:
            added = fill_panel(
                panel_bytes(&b.layout, groups.panel), panel_stride(&b.layout, groups.panel), groups,
                n_groups, node, part.hist,
            )
        add_bin(&total, &added)
        node.rows += node.n
        part.n -= node.n
        if part.n > 0:
            checkpoint()
    return total


cdef void complete(
    HistogramBuilder* b, int64_t job, HistBin total, int64_t first, int64_t stop, int worker
) noexcept nogil:
    """Work out the bins that no row lists, and hand the features over."""
    cdef HistBin* hist = b.jobs[job].hist
    cdef int32_t* implied = b.layout.implied.data()
    cdef int32_t* end = implied + b.layout.implied.size()
    cdef const uint32_t* zeros = b.layout.zero_bins.data()
    cdef const int64_t* offsets = b.table.offsets
    cdef int64_t i, code, last = lower_bound(implied, end, <int32_t>stop) - implied
    cdef uint64_t g, h
    for i in range(lower_bound(implied, end, <int32_t>first) - implied, last):
        g, h = total.g, total.h
        for code in range(offsets[implied[i]], offsets[implied[i] + 1]):
            g -= hist[code].g
            h -= hist[code].h
        hist[zeros[i]] = HistBin(hist[zeros[i]].g + g, hist[zeros[i]].h + h)
    if b.reader.read != NULL:
        b.reader.read(b.reader.context, job, first, stop, worker)


cdef inline int64_t feature_at(HistogramBuilder* b, int64_t group) noexcept nogil:
    """Groups divide all the features among them, whether or not those have a group."""
    if group == <int64_t>b.groups.size():
        return b.table.n_features
    return b.groups[group].first_feature if group > 0 else 0


cdef void fill_piece(void* context, int64_t index, int worker) noexcept nogil:
    cdef HistogramBuilder* b = <HistogramBuilder*>context
    cdef Piece piece = b.pieces[index]
    cdef HistBin* hist = piece.part.hist
    cdef const FeatureGroup* groups = b.groups.data()
    cdef int64_t first = piece.first_group, stop, first_bin, stop_bin
    cdef bint has_lists = not b.layout.starts.empty()
    cdef HistBin total = HistBin(0, 0)
    if has_lists:
        memset(hist, 0, b.table.n_bins * sizeof(HistBin))
        total = add_rows(b, piece.part, NULL, 0)
        if b.groups.empty() and piece.completes:
            complete(b, piece.job, total, 0, b.table.n_features, worker)
    while first < piece.stop_group:
        stop = first
        while stop < piece.stop_group and groups[stop].panel == groups[first].panel:
            first_bin, stop_bin = groups[stop].first_bin, groups[stop].stop_bin
            if not has_lists:
                memset(hist + first_bin, 0, (stop_bin - first_bin) * sizeof(HistBin))
            stop += 1
        total = add_rows(b, piece.part, groups + first, stop - first)
        if piece.completes:
            complete(b, piece.job, total, feature_at(b, first), feature_at(b, stop), worker)
        first = stop
    if piece.first_group == 0:
        b.totals[index] = total


cdef void fill_stripe(void* context, int64_t stripe, int worker) noexcept nogil:
    cdef int64_t i, n_jobs = (<HistogramBuilder*>context).jobs.size()
    for i in range(stripe * n_jobs, (stripe + 1) * n_jobs):
        fill_piece(context, i, worker)


cdef void divide_in_stripes(HistogramBuilder* b, int64_t n_stripes) noexcept nogil:
    """Small nodes cost bins more than rows, so each thread keeps to the bins in its cache."""
    cdef int64_t i, stripe, first, stop, n_groups = b.groups.size()
    for stripe in range(n_stripes):
        first, stop = n_groups * stripe // n_stripes, n_groups * (stripe + 1) // n_stripes
        for i in range(<int64_t>b.jobs.size()):
            b.pieces.push_back(Piece(b.jobs[i], i, first, stop, True))


cdef void complete_part(void* context, int64_t task, int worker) noexcept nogil:
    cdef HistogramBuilder* b = <HistogramBuilder*>context
    cdef int64_t job = b.incomplete[task // b.n_threads], part = task % b.n_threads
    cdef int64_t first = b.table.n_features * part // b.n_threads
    cdef int64_t stop = b.table.n_features * (part + 1) // b.n_threads
    cdef int64_t first_bin = b.table.offsets[first], n = b.table.offsets[stop] - first_bin
    cdef HistBin* hist = b.jobs[job].hist
    cdef size_t i
    for i in range(b.pieces.size()):
        if b.pieces[i].job == job and b.pieces[i].part.hist != hist:
            add_bins(hist + first_bin, b.pieces[i].part.hist + first_bin, n)
    complete(b, job, hist[0], first, stop, worker)


cdef void divide_job(
    HistogramBuilder* b, int64_t index, int64_t n_parts, int64_t row_work
) noexcept nogil:
    """Parts that share a panel each gather its rows, and slices of rows each need a histogram."""
    cdef Job job = b.jobs[index], rows = job
    cdef int64_t part, first, stop, n_groups = b.groups.size()
    cdef int64_t n_tiles = (n_groups + TILE - 1) // TILE
    cdef int64_t n_slices = job.n * row_work // (WORTH_A_SPARE * b.table.n_bins)
    if n_parts == 1:
        b.pieces.push_back(Piece(job, index, 0, n_groups, True))
    elif b.layout.starts.empty() and (
        n_groups >= 2 * PANEL * n_parts or n_slices < n_parts and n_tiles > max(n_slices, 1)
    ):
        n_parts = min(n_parts, n_tiles)
        for part in range(n_parts):
            first, stop = n_groups * part // n_parts, n_groups * (part + 1) // n_parts
            b.pieces.push_back(Piece(job, index, first, stop, True))
    else:
        b.incomplete.push_back(index)
        n_parts = max(1, min(n_parts, n_slices))
        for part in range(n_parts):
            if part > 0:
                b.n_spares += 1
                rows.hist = b.spares.room(b.n_spares)[b.n_spares - 1].room(b.table.n_bins)
            first, stop = job.n * part // n_parts, job.n * (part + 1) // n_parts
            rows.rows, rows.n = job.rows + first, stop - first
            b.pieces.push_back(Piece(rows, index, 0, n_groups, False))


cdef bint is_larger(const Piece& a, const Piece& b) noexcept nogil:
    return a.part.n * (
        1 + a.stop_group - a.first_group
    ) > b.part.n * (1 + b.stop_group - b.first_group)


cdef void build_histograms(HistogramBuilder* b) noexcept nogil:
    cdef int64_t i, n_jobs = b.jobs.size(), n_rows = 0, n_parts = 1
    cdef int64_t row_work = 1 + b.groups.size() + b.layout.places.size() // max(1, b.table.n_rows)
    cdef int64_t bin_work = BIN_WORK * b.table.n_bins
    for i in range(n_jobs):
        n_rows += b.jobs[i].n
    cdef int64_t work = n_rows * row_work + n_jobs * bin_work
    cdef int n_threads = min(<int64_t>b.n_threads, 1 + work // SHARED_WORK)
    b.pieces.clear()
    b.incomplete.clear()
    b.n_spares = 0
    cdef bint is_striped = (
        b.layout.starts.empty() and n_rows * row_work < n_jobs * bin_work
        and TILE * n_threads <= <int64_t>b.groups.size() <= PANEL * n_threads
    )
    if is_striped:
        divide_in_stripes(b, n_threads)
    else:
        for i in range(n_jobs):
            if n_threads > 1:  # no piece much above half a thread's share, unless it is alone
                n_parts = 1 + 2 * n_threads * (b.jobs[i].n * row_work + bin_work) // (work + 1)
            divide_job(b, i, min(n_parts, <int64_t>n_threads), row_work)
        # The threads end closer together if the small pieces come last.
        stable_sort(b.pieces.data(), b.pieces.data() + b.pieces.size(), is_larger)
    b.totals.assign(b.pieces.size(), HistBin(0, 0))
    if is_striped:
        run_subtasks(n_threads, n_threads, fill_stripe, b)
    else:
        run_subtasks(n_threads, b.pieces.size(), fill_piece, b)
    for i in range(n_jobs):
        b.jobs[i].hist[0] = HistBin(0, 0)
    for i in range(<int64_t>b.pieces.size()):
        add_bin(b.jobs[b.pieces[i].job].hist, &b.totals[i])
    if not b.incomplete.empty():
        run_subtasks(n_threads, b.incomplete.size() * b.n_threads, complete_part, b)
