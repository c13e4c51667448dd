"""Build the histograms of several nodes at once, sharing the work out by node, row or lane."""

from libc.string cimport memset

from ._cells cimport (
    TILE,
    RowBlock,
    add_cell,
    add_cells,
    cell_minus,
    fill_lanes,
    fill_listed,
    round_rows,
)
from ._worker_pool cimport checkpoint, run_subtasks

cdef enum:
    BLOCK = 2048  # rows that stay cached while each tile of lanes reads them
    SHARED_WORK = 1 << 13  # updates below which a second thread costs more than it saves
    WORTH_A_SPARE = 8  # updates for each cell from which a thread earns its own histogram


cdef void fill_piece(void* context, int64_t index, int worker) noexcept nogil:
    cdef Builder* b = <Builder*>context
    cdef Piece piece = b.pieces[index]
    cdef Cell* cells = piece.job.cells
    cdef Cell* items = b.items[worker].room(BLOCK)
    cdef RowBlock block = RowBlock(piece.job.rows, items, 0)
    cdef int64_t first = 0, stop = b.table.n_cells, n_left = piece.job.n
    cdef Cell total
    if piece.first_lane > 0:
        first = b.lanes[piece.first_lane].first_cell
    if piece.stop_lane < <int64_t>b.lanes.size():
        stop = b.lanes[piece.stop_lane].first_cell
    memset(cells + first, 0, (stop - first) * sizeof(Cell))
    while n_left > 0:
        block.n = min(n_left, <int64_t>BLOCK)
        total = round_rows(b.pairs, block.rows, block.n, b.rounding, items)
        if first == 0:
            add_cell(cells, &total)
        fill_lanes(
            b.layout.bytes.data(), b.layout.bundles.size(), b.lanes.data() + piece.first_lane,
            piece.stop_lane - piece.first_lane, block, cells,
        )
        if not b.layout.starts.empty():
            fill_listed(b.layout.starts.data(), b.layout.places.data(), block, cells)
        block.rows += block.n
        n_left -= block.n
        if n_left > 0:
            checkpoint()


cdef void add_spares(void* context, int64_t part, int _worker) noexcept nogil:
    cdef Builder* b = <Builder*>context
    cdef int64_t first = b.table.n_cells * part // b.n_threads
    cdef int64_t n = b.table.n_cells * (part + 1) // b.n_threads - first
    cdef size_t i
    for i in range(b.pieces.size()):
        if b.pieces[i].job.cells != b.pieces[i].whole:
            add_cells(b.pieces[i].whole + first, b.pieces[i].job.cells + first, n)


cdef void imply_zeros(void* context, int64_t task, int _worker) noexcept nogil:
    cdef Builder* b = <Builder*>context
    cdef Cell* cells = b.jobs[task // b.n_threads].cells
    cdef int64_t i, j, code, zero, n = b.layout.implied.size(), part = task % b.n_threads
    cdef Cell rest
    for i in range(n * part // b.n_threads, n * (part + 1) // b.n_threads):
        j = b.layout.implied[i]
        zero = b.table.offsets[j] + b.table.columns[j].zero_code
        cells[zero], rest = Cell(0, 0), cells[0]
        for code in range(b.table.offsets[j], b.table.offsets[j + 1]):
            rest = cell_minus(rest, cells[code])
        cells[zero] = rest


cdef void divide_job(Builder* b, Job job, int64_t n_parts, int64_t row_work) noexcept nogil:
    cdef int64_t part, first, stop, n_lanes = b.lanes.size()
    cdef int64_t n_tiles = (n_lanes + TILE - 1) // TILE
    cdef int64_t n_slices = job.n * row_work // (WORTH_A_SPARE * b.table.n_cells)
    cdef Cell* cells = job.cells
    if n_slices < n_parts and n_tiles > max(n_slices, 1) and b.layout.starts.empty():
        n_parts = min(n_parts, n_tiles)
        for part in range(n_parts):
            first, stop = n_tiles * part // n_parts * TILE, n_tiles * (part + 1) // n_parts * TILE
            b.pieces.push_back(Piece(job, first, min(stop, n_lanes), cells))
        return
    n_parts = max(1, min(n_parts, n_slices))
    for part in range(n_parts):
        if part > 0:
            b.n_spares += 1
            cells = b.spares.room(b.n_spares)[b.n_spares - 1].room(b.table.n_cells)
        first, stop = job.n * part // n_parts, job.n * (part + 1) // n_parts
        b.pieces.push_back(Piece(Job(job.rows + first, stop - first, cells), 0, n_lanes, job.cells))


cdef void build_histograms(Builder* b) noexcept nogil:
    cdef int64_t i, n_jobs = b.jobs.size(), n_rows = 0, n_parts = 1
    cdef int64_t row_work = 1 + b.lanes.size() + b.layout.places.size() // max(1, b.table.n_rows)
    for i in range(n_jobs):
        n_rows += b.jobs[i].n
    cdef int64_t work = n_rows * row_work + n_jobs * b.table.n_cells // 2
    cdef int n_threads = min(<int64_t>b.n_threads, 1 + work // SHARED_WORK)
    b.items.room(n_threads)
    b.pieces.clear()
    b.n_spares = 0
    for i in range(n_jobs):
        if n_threads > 1:  # no piece much above half a thread's share, unless the job is alone
            n_parts = 1 + 2 * n_threads * b.jobs[i].n // (n_rows + 1)
        divide_job(b, b.jobs[i], min(n_parts, <int64_t>n_threads), row_work)
    run_subtasks(n_threads, b.pieces.size(), fill_piece, b)
    if b.n_spares > 0:
        run_subtasks(n_threads, b.n_threads, add_spares, b)
    if not b.layout.implied.empty():
        run_subtasks(n_threads, n_jobs * b.n_threads, imply_zeros, b)
