"""Lay a binned table out by row, bundling features that are never non-zero in the same row.

Nothing is lost: a shard bundles only what is exclusive in all its own rows, and the histograms
come out the same with any layout.
"""

from ._bins cimport BinnedColumn
from ._worker_pool cimport checkpoint, run_subtasks

cdef enum:
    BLOCK = 1024
    WORTH_A_BYTE = 4  # a bundle must be non-zero in one row in this many
    ALONE = 1  # in its bundle
    SHARED = 2


cdef struct LayoutArgs:
    BinnedTable* table
    RowMajor* layout


cdef bint claim_rows(BinnedColumn* column, int32_t* owners, int32_t bundle) noexcept nogil:
    """Mark the column's rows as the bundle's, unless one is so already."""
    cdef size_t i
    for i in range(column.rows.size()):
        if owners[column.rows[i]] == bundle:
            return False
        owners[column.rows[i]] = bundle
    return True


cdef bint fits_a_byte(BinnedColumn* column) noexcept nogil:
    cdef uint32_t used_bits = column.zero_code
    cdef size_t i
    for i in range(column.rows.size()):
        used_bits |= column.words[i]
    return used_bits < 256


cdef void find_bundles(BinnedTable* table, RowMajor* layout, uint8_t* is_bundled) noexcept nogil:
    """Nearly empty bundles get a byte too, if they are few and that leaves nothing to list."""
    cdef Vector[int32_t] owners
    cdef Vector[Bundle] possible
    cdef BinnedColumn* column
    cdef int64_t i, j, first = 0, stop, n_entries
    cdef bint all_fit = True
    while first < table.n_features:
        column, stop, n_entries = &table.columns[first], first, 0
        if column.is_listed and owners.empty():
            owners.assign(table.n_rows, -1)
        while (
            stop < table.n_features and table.columns[stop].is_listed
            and table.offsets[stop + 1] - table.offsets[first] <= 256
            and claim_rows(&table.columns[stop], owners.data(), first)
        ):
            n_entries += table.columns[stop].rows.size()
            stop += 1
        if not column.is_listed and not column.is_wide:
            stop, n_entries = first + 1, table.n_rows
        elif column.is_listed and stop == first and not column.is_wide and fits_a_byte(column):
            stop, n_entries = first + 1, column.rows.size()
        all_fit &= stop > first
        if stop > first:
            possible.push_back(Bundle(first, stop))
        if n_entries * WORTH_A_BYTE >= table.n_rows and stop > first:
            layout.bundles.push_back(Bundle(first, stop))
        first = max(stop, first + 1)
    if all_fit and possible.size() <= 3 * layout.bundles.size():
        layout.bundles.swap(possible)
    for i in range(<int64_t>layout.bundles.size()):
        first, stop = layout.bundles[i].first, layout.bundles[i].stop
        for j in range(first, stop):
            is_bundled[j] = ALONE if stop == first + 1 else SHARED


cdef void transpose_block(void* context, int64_t block, int _worker) noexcept nogil:
    cdef LayoutArgs* r = <LayoutArgs*>context
    cdef int64_t i, group, stride, first = block * BLOCK
    cdef int64_t stop = min(r.table.n_rows, first + BLOCK)
    cdef uint8_t* out
    cdef const uint8_t* codes
    cdef BinnedColumn* column
    for group in range(<int64_t>r.layout.bundles.size()):
        out = panel_bytes(r.layout, group // PANEL) + group % PANEL
        stride = panel_stride(r.layout, group // PANEL)
        column = &r.table.columns[r.layout.bundles[group].first]
        codes = column.bytes.data()
        if column.is_listed:
            for i in range(first, stop):
                out[i * stride] = column.zero_code
        else:
            for i in range(first, stop):
                out[i * stride] = codes[i]


cdef void scatter_bundle(BinnedTable* table, RowMajor* layout, int64_t group) noexcept nogil:
    cdef Bundle bundle = layout.bundles[group]
    cdef size_t i, stride = panel_stride(layout, group // PANEL)
    cdef uint8_t* out = panel_bytes(layout, group // PANEL) + group % PANEL
    cdef BinnedColumn* column
    cdef int64_t j, shift
    for j in range(bundle.first, bundle.stop):
        column, shift = &table.columns[j], table.offsets[j] - table.offsets[bundle.first]
        for i in range(column.rows.size()):
            out[column.rows[i] * stride] = shift + column.words[i]


cdef void list_rest(BinnedTable* table, RowMajor* layout, const uint8_t* is_bundled) noexcept nogil:
    """A counting sort by row. ``starts[row + 1]`` is the row's cursor, and ends as its stop."""
    cdef int64_t* starts = layout.starts.room(table.n_rows + 2)
    cdef int64_t i, j, row, is_filling
    cdef BinnedColumn* column
    for is_filling in range(2):
        for j in range(table.n_features):
            column = &table.columns[j]
            if is_bundled[j]:
                continue
            checkpoint()
            for i in range(<int64_t>column.rows.size() if column.is_listed else table.n_rows):
                row = column.rows[i] if column.is_listed else i
                if is_filling:
                    layout.places[starts[row + 1]] = table.offsets[j] + column.words[i]
                starts[row + 2 - is_filling] += 1
        if not is_filling:
            for row in range(table.n_rows):
                starts[row + 2] += starts[row + 1]
            layout.places.resize(starts[table.n_rows + 1])
            layout.places.reserve(1)  # never NULL: prefetches add to it


cdef void lay_out_rows(BinnedTable* table, RowMajor* layout, int n_threads) noexcept nogil:
    cdef LayoutArgs args = LayoutArgs(table, layout)
    cdef Vector[uint8_t] is_bundled
    cdef int64_t j, n_bundled = 0
    find_bundles(table, layout, is_bundled.room(table.n_features))
    cdef int64_t n_full = layout.bundles.size() // PANEL
    layout.n_rows = table.n_rows
    layout.bytes.resize(table.n_rows * (n_full * PANEL + panel_stride(layout, n_full)) + PANEL)
    run_subtasks(n_threads, (table.n_rows + BLOCK - 1) // BLOCK, transpose_block, &args)
    for j in range(<int64_t>layout.bundles.size()):
        checkpoint()
        scatter_bundle(table, layout, j)
    for j in range(table.n_features):
        n_bundled += is_bundled[j] != 0
        if table.columns[j].is_listed and is_bundled[j] != ALONE:
            layout.implied.push_back(j)
            layout.zero_bins.push_back(table.offsets[j] + table.columns[j].zero_code)
    if n_bundled < table.n_features:
        list_rest(table, layout, is_bundled.data())
