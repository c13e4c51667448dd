"""Lay a binned table out by row, with several features in one byte where that loses nothing.

Those are features that are never non-zero in the same row, and features of so few values that a
byte holds every combination. The histograms come out the same with any layout.
"""

from libcpp.algorithm cimport stable_sort

from ._bins cimport BinnedColumn
from ._steps cimport FeatureRange
from ._support cimport bit_length
from ._worker_pool cimport checkpoint, run_subtasks

cdef enum:
    BLOCK = 1024
    WORTH_A_BYTE = 4  # a bundle must be non-zero in one row in this many
    WORTH_A_DIGIT = 32  # the same, for a listed feature to join a joint group
    ROWS_PER_CELL = 128  # of a joint group, whose cells each node must sum
    FEWEST_CELLS = 16
    # The work on a typical node, counted in updates of a bin.
    NODE_SHARE = 24  # it has one row in this many
    BIN_WORK = 3  # clearing, subtracting and searching a bin
    CATEGORY_WORK = 12  # the same, with sorting
    FEATURE_WORK = 64  # beginning to search a feature
    STRIPE_WORK = 3000  # the least that is worth a thread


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


cdef void find_exclusive(BinnedTable* table, Vector[FeatureRange]* runs) noexcept nogil:
    """Nearly empty bundles get a byte too, if they are few and that leaves nothing to list."""
    cdef Vector[int32_t] owners
    cdef Vector[FeatureRange] possible
    cdef BinnedColumn* column
    cdef int64_t first = 0, stop, n_entries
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
            possible.push_back(FeatureRange(first, stop))
        if n_entries * WORTH_A_BYTE >= table.n_rows and stop > first:
            runs.push_back(FeatureRange(first, stop))
        first = max(stop, first + 1)
    if all_fit and possible.size() <= 3 * runs.size():
        runs.swap(possible)


cdef int32_t count_codes(BinnedTable* table, int64_t j) noexcept nogil:
    """The code of missing values is the last, and counts only if a row has it."""
    cdef BinnedColumn* column = &table.columns[j]
    cdef int64_t i, missing = table.offsets[j + 1] - table.offsets[j] - 1
    cdef const uint8_t* codes = column.bytes.data()
    cdef uint8_t has_missing = 0
    if column.is_listed:
        for i in range(<int64_t>column.rows.size()):
            has_missing |= column.words[i] == missing
    elif missing < 256 and not column.is_wide:
        for i in range(table.n_rows):
            has_missing |= codes[i] == <uint8_t>missing
    return missing + (has_missing != 0 or column.is_wide or column.zero_code == missing)


cdef bint has_more_codes(const BundledFeature& a, const BundledFeature& b) noexcept nogil:
    return a.n_codes > b.n_codes


cdef void join_few_valued(
    RowMajor* layout, Vector[BundledFeature]* few, int64_t most_cells
) noexcept nogil:
    """Fill each byte with the largest features that still fit."""
    cdef size_t i, n_left
    cdef int64_t first, n_cells
    stable_sort(few.data(), few.data() + few.size(), has_more_codes)
    while not few.empty():
        first, n_cells, n_left = layout.members.size(), 1, 0
        for i in range(few.size()):
            if n_cells * few[0][i].n_codes <= most_cells:
                n_cells *= few[0][i].n_codes
                layout.members.push_back(few[0][i])
            else:
                few[0][n_left] = few[0][i]
                n_left += 1
        few.resize(n_left)
        i = layout.members.size()
        layout.bundles.push_back(Bundle(first, i, n_cells if <int64_t>i > first + 1 else 0))


cdef int64_t work_of(BinnedTable* table, const uint8_t* is_categorical, int64_t j) noexcept nogil:
    cdef int64_t n_bins = table.offsets[j + 1] - table.offsets[j]
    cdef int64_t n_updates = table.n_rows * min(8, bit_length(n_bins - 2)) // 8
    if table.columns[j].is_listed:
        n_updates = min(n_updates, 4 * <int64_t>table.columns[j].rows.size())
    if is_categorical[j]:
        return 3 * FEATURE_WORK + CATEGORY_WORK * n_bins + n_updates // NODE_SHARE
    return FEATURE_WORK + BIN_WORK * n_bins + n_updates // NODE_SHARE


cdef void find_bundles(
    BinnedTable* table, const uint8_t* is_categorical, RowMajor* layout, int n_threads
) noexcept nogil:
    cdef Vector[FeatureRange] runs
    cdef Vector[BundledFeature] few
    cdef BundledFeature member
    cdef size_t run = 0
    cdef int64_t j = 0, k, size, total = 0, done = 0, work
    cdef int64_t most = min(256, max(FEWEST_CELLS, table.n_rows // ROWS_PER_CELL))
    find_exclusive(table, &runs)
    layout.is_implied.assign(table.n_features, False)
    for k in range(table.n_features):
        total += work_of(table, is_categorical, k)
    cdef int64_t n_stripes = min(<int64_t>n_threads, 1 + total // STRIPE_WORK)
    layout.stripes.assign(1, StripeStart(0, 0))
    while j < table.n_features:
        size = runs[run].stop - j if run < runs.size() and runs[run].first == j else 0
        work = 0
        for k in range(j, j + max(size, 1)):
            work += work_of(table, is_categorical, k)
        if j > 0 and (2 * done + work) * n_stripes > 2 * total * <int64_t>layout.stripes.size():
            join_few_valued(layout, &few, most)
            layout.stripes.push_back(StripeStart(j, layout.bundles.size()))
        done += work
        run += size > 0
        member = BundledFeature(j, most)
        if 2 * (table.offsets[j + 1] - table.offsets[j] - 1) <= most and (
            size == 1
            or size == 0 and <int64_t>table.columns[j].rows.size() * WORTH_A_DIGIT >= table.n_rows
        ):
            member.n_codes = count_codes(table, j)
        if 2 * member.n_codes <= most:
            few.push_back(member)
        elif size == 0:
            layout.listed.push_back(j)
            layout.is_implied[j] = table.columns[j].is_listed
        else:
            layout.bundles.push_back(Bundle(layout.members.size(), layout.members.size() + size, 0))
            for k in range(j, j + size):
                layout.members.push_back(BundledFeature(k, 1))
                layout.is_implied[k] = size > 1
        j += max(size, 1)
    join_few_valued(layout, &few, most)
    layout.stripes.push_back(StripeStart(j, layout.bundles.size()))


cdef void transpose_block(void* context, int64_t block, int _worker) noexcept nogil:
    """Listed features count as zero here."""
    cdef LayoutArgs* r = <LayoutArgs*>context
    cdef int64_t i, k, group, stride, first = block * BLOCK
    cdef int64_t n = min(r.table.n_rows - first, <int64_t>BLOCK)
    cdef uint8_t[BLOCK] values
    cdef uint8_t* out
    cdef const uint8_t* codes
    cdef uint8_t unit, zero
    cdef BinnedColumn* column
    cdef Bundle bundle
    for group in range(<int64_t>r.layout.bundles.size()):
        bundle, unit = r.layout.bundles[group], 1
        for i in range(n):
            values[i] = 0
        for k in range(bundle.first, bundle.stop if bundle.n_cells else bundle.first + 1):
            column = &r.table.columns[r.layout.members[k].feature]
            if column.is_listed:
                zero = unit * column.zero_code
                for i in range(n):
                    values[i] += zero
            else:
                codes = column.bytes.data() + first
                for i in range(n):
                    values[i] += unit * codes[i]
            unit *= r.layout.members[k].n_codes
        stride = panel_stride(r.layout, group // PANEL)
        out = panel_bytes(r.layout, group // PANEL) + group % PANEL + first * stride
        for i in range(n):
            out[i * stride] = values[i]


cdef void scatter_bundle(BinnedTable* table, RowMajor* layout, int64_t group) noexcept nogil:
    cdef Bundle bundle = layout.bundles[group]
    cdef size_t i, stride = panel_stride(layout, group // PANEL)
    cdef uint8_t* out = panel_bytes(layout, group // PANEL) + group % PANEL
    cdef BinnedColumn* column
    cdef int64_t k, j, unit = 1, first_bin = table.offsets[layout.members[bundle.first].feature]
    for k in range(bundle.first, bundle.stop):
        j = layout.members[k].feature
        column = &table.columns[j]
        for i in range(column.rows.size()):
            if bundle.n_cells:
                out[column.rows[i] * stride] += unit * (<int64_t>column.words[i] - column.zero_code)
            else:
                out[column.rows[i] * stride] = table.offsets[j] - first_bin + column.words[i]
        unit *= layout.members[k].n_codes if bundle.n_cells else 1


cdef void list_rest(BinnedTable* table, RowMajor* layout) noexcept nogil:
    """A counting sort by row. ``starts[row + 1]`` is the row's cursor, and ends as its stop."""
    cdef int64_t* starts = layout.starts.room(table.n_rows + 2)
    cdef int64_t i, j, k, row, is_filling
    cdef BinnedColumn* column
    for is_filling in range(2):
        for k in range(<int64_t>layout.listed.size()):
            j = layout.listed[k]
            column = &table.columns[j]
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


cdef void lay_out_rows(
    BinnedTable* table, const uint8_t* is_categorical, RowMajor* layout, int n_threads
) noexcept nogil:
    cdef LayoutArgs args = LayoutArgs(table, layout)
    cdef int64_t j
    find_bundles(table, is_categorical, layout, n_threads)
    cdef int64_t n_full = layout.bundles.size() // PANEL
    layout.n_rows = table.n_rows
    layout.bytes.resize(table.n_rows * (n_full * PANEL + panel_stride(layout, n_full)) + PANEL)
    run_subtasks(n_threads, (table.n_rows + BLOCK - 1) // BLOCK, transpose_block, &args)
    for j in range(<int64_t>layout.bundles.size()):
        checkpoint()
        scatter_bundle(table, layout, j)
    if not layout.listed.empty():
        list_rest(table, layout)
