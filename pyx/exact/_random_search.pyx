"""A random split of one node on one feature, or on several side by side."""

from libc.math cimport INFINITY, NAN, isnan
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from ._encoding cimport Column, lowest_value
from ._matrix cimport MatrixView
from ._ordering cimport Entries, gather, gather_or_count, order_by_code
from ._search cimport LONG_SEARCH, improve, improve_with_missing
from ._sorting cimport code_of, index_of, make_key
from ._splitter cimport SortedSamples, scores_by_variance, variance_score
from ._support cimport keyed_bits, threshold_between, unit_interval
from ._tree cimport rounded_score
from ._worker_pool cimport checkpoint


cdef extern from "thresholds.h" namespace "ensemble" nogil:
    enum:
        LANES
    ctypedef struct Sums:
        double* weight
        double* amount
        double* count
    ctypedef struct Trials:
        const char** columns
        double* n_categories
        double* slope
        double* shift
        double* share
        bint has_categories
        double* low
        double* high
        double* threshold
        bint has_missing
        Sums below
        Sums missing
    ctypedef struct TrialRows:
        const uint32_t* rows
        int64_t n
        int64_t stride
        const double* items
        double* values
        double* by_class
    double category_value(double code, double slope, double shift)
    void run_trials(const float*, const TrialRows*, Trials*)
    void run_trials(const double*, const TrialRows*, Trials*)

cdef enum:
    # The codes of the rows under a random threshold.
    BELOW = 0
    ABOVE = 1
    MISSING = 2

    # The draws from a feature's seed.
    SHARE = 0
    SLOPE = 1
    SHIFT = 2

    TABLED_CODES = 256
    ROWS_PER_SUM = 6  # from which summing by code beats meeting the threshold row by row

ctypedef fused Real:
    float
    double


cdef struct Range:
    double low
    double high
    bint has_missing


cdef inline double draw(Feature* feature, int which) noexcept nogil:
    return unit_interval(keyed_bits(feature.seed, which))


cdef inline double value_of(
    Column* column, uint32_t code, double slope, double shift
) noexcept nogil:
    if code == column.n_codes:
        return NAN
    return category_value(code, slope, shift) if column.is_categorical else column.high[code]


cdef inline void widen(Range* span, double value) noexcept nogil:
    """A comparison with NaN is false, which skips it."""
    span.low = value if value < span.low else span.low
    span.high = value if value > span.high else span.high
    span.has_missing |= isnan(value)


cdef inline Range read_raw(
    const Real* first, int64_t stride, NodeStats* node, double* values
) noexcept nogil:
    cdef const uint32_t* rows = node.rows
    cdef Range span = Range(INFINITY, -INFINITY, False)
    cdef int64_t i
    for i in range(node.n):
        values[i] = (<const Real*>(<const char*>first + rows[i] * stride))[0]
        widen(&span, values[i])
    return span


cdef inline Entries read_values(
    NodeStats* node, Feature* feature, SearchWorkspace* space, Range* span
) noexcept nogil:
    """Fill ``space.values`` for the entries, then for the absent zeros if there are any.

    The entries of a raw column are the node's rows in order, and their keys are not filled in.
    """
    cdef double* values = space.values.room(node.n + 1)
    cdef const MatrixView* X = feature.X
    cdef const char* first = X.data + feature.index * X.column_stride
    cdef Entries entries
    cdef int64_t i
    if feature.column.code_bytes == 0:
        if X.is_float32:
            span[0] = read_raw(<const float*>first, X.row_stride, node, values)
        else:
            span[0] = read_raw(<const double*>first, X.row_stride, node, values)
        return Entries(space.order.keys.room(node.n + 1), node.n, 0, 0, 0, 0)
    cdef double slope = draw(feature, SLOPE), shift = draw(feature, SHIFT)
    entries = gather(node, feature.column, feature.places, &space.order)
    for i in range(entries.n_keys):
        values[i] = value_of(feature.column, code_of(entries.keys[i]), slope, shift)
    if entries.n_zeros > 0:
        values[entries.n_keys] = value_of(feature.column, entries.zero_code, slope, shift)
    span[0] = Range(INFINITY, -INFINITY, False)
    for i in range(entries.n_keys + (entries.n_zeros > 0)):
        widen(span, values[i])
    return entries


cdef inline uint32_t position_of(Feature* feature, Entries* entries, int64_t i) noexcept nogil:
    return i if feature.column.code_bytes == 0 else index_of(entries.keys[i])


cdef double draw_threshold(const double* values, int64_t n, Range span, double u) noexcept nogil:
    """Draw over the finite range. If that is one point or none, split off an infinity."""
    cdef double low = span.low, high = span.high, drawn
    cdef int64_t i
    if low == -INFINITY or high == INFINITY:
        low, high = INFINITY, -INFINITY
        for i in range(n):
            if -INFINITY < values[i] < INFINITY:
                low, high = min(low, values[i]), max(high, values[i])
        if low >= high:
            return high if span.high == INFINITY else -INFINITY
    drawn = (1 - u) * low + u * high
    return drawn if low <= drawn < high else low


cdef inline uint32_t side_code(double value, double threshold) noexcept nogil:
    return (value > threshold) + MISSING * <uint32_t>isnan(value)


cdef inline bint suits_counting(NodeStats* node, Column* column) noexcept nogil:
    return (
        column.code_bytes == 1 and node.n >= ROWS_PER_SUM * (column.n_codes + 8) * node.sum_size
        and not column.is_sparse and node.item_size == 2
        and not node.config.criterion.scans_rows
    )


cdef bint search_counted(
    NodeStats* node, Feature* feature, SearchWorkspace* space, Split* best
) noexcept nogil:
    """Sum the rows by code, so that only each code meets the threshold."""
    cdef Entries entries = gather_or_count(node, feature.column, NULL, &space.order)
    cdef SortedSamples groups = order_by_code(node, entries, &space.order)
    cdef double slope = draw(feature, SLOPE), shift = draw(feature, SHIFT), drawn = INFINITY
    cdef double* values = space.values.room(groups.n_keys)
    cdef Range span = Range(INFINITY, -INFINITY, False)
    cdef int64_t i, k, group, side, size = node.sum_size
    cdef uint32_t[3] counts = [0, 0, 0]
    if groups.n_keys == 1:
        return False
    for i in range(groups.n_keys):
        values[i] = value_of(feature.column, code_of(groups.keys[i]), slope, shift)
        widen(&span, values[i])
    if span.low < span.high:
        drawn = draw_threshold(values, groups.n_keys, span, draw(feature, SHARE))
    space.sides.assign(3 * size, 0)
    for i in range(groups.n_keys):
        group, side = index_of(groups.keys[i]), side_code(values[i], drawn)
        counts[side] += groups.group_counts[group] if node.config.min_samples_leaf > 1 else 1
        for k in range(size):
            space.sides[side * size + k] += groups.group_sums[group * size + k]
    try_sides(node, feature, counts, drawn, space, best)
    return True


cdef void try_sides(
    NodeStats* node, Feature* feature, const uint32_t* counts, double threshold,
    SearchWorkspace* space, Split* best,
) noexcept nogil:
    """``space.sides`` has the sums of the rows below, above and missing."""
    cdef uint64_t[3] keys
    cdef int64_t side, n = 0
    for side in range(3):
        keys[n] = make_key(side, side)
        n += counts[side] > 0
    cdef SortedSamples samples = SortedSamples(&keys[0], n, 0, n - 1, space.sides.data(), counts, 0)
    if improve_with_missing(node, feature, samples, MISSING, space, best):
        best.threshold = threshold if counts[ABOVE] > 0 else INFINITY


cdef bint search_random(
    NodeStats* node, Feature* feature, SearchWorkspace* space, Split* best
) noexcept nogil:
    if suits_counting(node, feature.column):
        return search_counted(node, feature, space, best)
    cdef Range span
    cdef Entries entries = read_values(node, feature, space, &span)
    cdef const double* values = space.values.data()
    cdef int64_t i, n_left = 0, n_values = entries.n_keys + (entries.n_zeros > 0)
    cdef uint64_t* keys = entries.keys
    cdef double drawn = INFINITY
    cdef SortedSamples samples
    if span.low < span.high:
        drawn = draw_threshold(values, n_values, span, draw(feature, SHARE))
    elif span.low > span.high or not span.has_missing:
        return False
    if span.has_missing or entries.n_zeros > 0 or node.config.criterion.scans_rows:
        for i in range(entries.n_keys):
            keys[i] = make_key(side_code(values[i], drawn), position_of(feature, &entries, i))
        entries.lowest, entries.highest = BELOW, MISSING
        entries.zero_code = side_code(values[n_values - 1], drawn)
        samples = order_by_code(node, entries, &space.order)
        if improve_with_missing(node, feature, samples, MISSING, space, best):
            best.threshold = drawn
        return True
    # With one cut to score, the rows on its right need not be listed.
    for i in range(node.n):
        keys[n_left] = i
        n_left += values[i] <= drawn
    keys[n_left] = make_key(ABOVE, 0)
    if improve(
        node, feature, SortedSamples(keys, node.n, n_left - 1, n_left, NULL, NULL, 0), space, best
    ):
        best.threshold = drawn
    return True


cdef inline bint may_improve(NodeStats* node, Trials* trials, int k, Split* best) noexcept nogil:
    """Rule out, without the splitter's set-up, what would lose even under no constraint."""
    cdef double w = trials.below.weight[k], s = trials.below.amount[k], score
    cdef double weight = node.total[0], total = node.total[1]
    score = variance_score(w, s, weight, total)
    if trials.has_missing and trials.missing.count[k] > 0:
        w, s = w + trials.missing.weight[k], s + trials.missing.amount[k]
        if w == weight:
            return True
        score = max(score, variance_score(w, s, weight, total))
        w, s = weight - trials.missing.weight[k], total - trials.missing.amount[k]
        score = max(score, variance_score(w, s, weight, total))
    return rounded_score(score) > best.score


cdef void try_threshold(
    NodeStats* node, Feature* feature, Trials* trials, int k, SearchWorkspace* space, Split* best
) noexcept nogil:
    cdef int64_t place, size = node.sum_size
    cdef double* below = space.sides.room(3 * size)
    cdef double* above = below + ABOVE * size
    cdef double* missing = below + MISSING * size
    cdef uint32_t[3] counts
    below[0], below[1] = trials.below.weight[k], trials.below.amount[k]
    missing[0] = missing[1] = 0
    counts[BELOW], counts[MISSING] = <uint32_t>trials.below.count[k], 0
    if trials.has_missing:
        missing[0], missing[1] = trials.missing.weight[k], trials.missing.amount[k]
        counts[MISSING] = <uint32_t>trials.missing.count[k]
    for place in range(1, size if node.is_labelled else 0):
        below[place] = space.by_class[2 * place * LANES + k]
        missing[place] = space.by_class[(2 * place + 1) * LANES + k]
    for place in range(size):
        above[place] = node.total[place] - below[place] - missing[place]
    counts[ABOVE] = node.n - counts[BELOW] - counts[MISSING]
    try_sides(node, feature, counts, trials.threshold[k], space, best)


cdef inline void set_lane(Trials* trials, int k, Feature* feature) noexcept nogil:
    trials.columns[k] = feature.X.data + feature.index * feature.X.column_stride
    trials.share[k] = draw(feature, SHARE)
    trials.n_categories[k] = trials.slope[k] = trials.shift[k] = 0
    if feature.column.is_categorical:
        trials.n_categories[k], trials.has_categories = feature.column.n_codes, True
        trials.slope[k], trials.shift[k] = draw(feature, SLOPE), draw(feature, SHIFT)


cdef void search_side_by_side(
    NodeStats* node, Feature* features, int64_t n, SearchWorkspace* space, Split* best
) noexcept nogil:
    cdef TrialRows rows = TrialRows(
        node.rows, node.n, features.X.row_stride, node.items.data(), NULL, NULL
    )
    cdef int64_t* waiting = space.bounds.room(n)
    cdef int64_t i, before, n_waiting = 0, winner = -1
    cdef bint has_bounds = scores_by_variance(node), wins_ties
    cdef Feature* feature
    cdef Trials trials
    cdef int k
    for i in range(n):
        if suits_counting(node, features[i].column):
            before = best.score
            features[i].varies = search_counted(node, features + i, space, best)
            winner = i if best.score > before else winner
        else:
            waiting[n_waiting] = i
            n_waiting += 1
    while n_waiting > 0:
        trials.has_categories, rows.values = False, space.values.room(node.n * LANES)
        for k in range(LANES):
            set_lane(&trials, k, features + waiting[min(k, n_waiting - 1)])
        if node.is_labelled:
            space.by_class.assign(2 * node.sum_size * LANES, 0)
            rows.by_class = space.by_class.data()
        if features.X.is_float32:
            run_trials(<const float*>NULL, &rows, &trials)
        else:
            run_trials(<const double*>NULL, &rows, &trials)
        for k in range(min(<int64_t>LANES, n_waiting)):
            feature, wins_ties = features + waiting[k], waiting[k] < winner
            before = best.score = best.score - wins_ties
            feature.varies = 0 < trials.below.count[k] < node.n
            if not trials.high[k] - trials.low[k] < INFINITY:
                feature.varies = search_random(node, feature, space, best)
            elif feature.varies and (not has_bounds or may_improve(node, &trials, k, best)):
                try_threshold(node, feature, &trials, k, space, best)
            if best.score > before:
                winner = waiting[k]
            else:
                best.score += wins_ties
        waiting, n_waiting = waiting + LANES, n_waiting - LANES
        if node.n >= LONG_SEARCH:
            checkpoint()


cdef inline bint value_goes_right(Split* split, double value) noexcept nogil:
    cdef bint is_above = (value > split.threshold) & (not split.splits_off_missing)
    return is_above | (isnan(value) & (not split.missing_left))


cdef double edge_at(Column* column, double threshold) noexcept nogil:
    """Move to the edge between two bins that parts the same rows."""
    cdef uint32_t low = 0, high = column.n_codes - 1, middle
    while high - low > 1:
        middle = low + (high - low) // 2
        low, high = (middle, high) if column.high[middle] <= threshold else (low, middle)
    return threshold_between(column.high[low], lowest_value(column, high))


cdef inline void mark_raw(
    const Real* first, int64_t stride, NodeStats* node, Split split, uint8_t* sides
) noexcept nogil:
    cdef const uint32_t* rows = node.rows
    cdef double value, threshold = INFINITY if split.splits_off_missing else split.threshold
    cdef int64_t i, n = node.n
    for i in range(n):
        value = (<const Real*>(<const char*>first + rows[i] * stride))[0]
        sides[i] = value > threshold if split.missing_left else not value <= threshold


cdef void mark_by_table(
    NodeStats* node, Feature* feature, Split* split, uint8_t* sides
) noexcept nogil:
    cdef double slope = draw(feature, SLOPE), shift = draw(feature, SHIFT)
    cdef const uint8_t* codes = feature.column.codes.data()
    cdef const uint32_t* rows = node.rows
    cdef uint8_t[TABLED_CODES] table
    cdef int64_t i, n = node.n
    for i in range(feature.column.n_codes + feature.column.has_missing):
        table[i] = value_goes_right(split, value_of(feature.column, i, slope, shift))
    for i in range(n):
        sides[i] = table[codes[rows[i]]]


cdef void mark_random_sides(
    NodeStats* node, Feature* feature, SearchWorkspace* space, Split* split, uint8_t* sides
) noexcept nogil:
    cdef Split chosen = split[0]
    cdef Column* column = feature.column
    cdef const char* first = feature.X.data + feature.index * feature.X.column_stride
    cdef const double* values
    cdef Entries entries
    cdef Range span
    cdef int64_t i
    cdef bint is_raw = not (column.is_sparse or column.is_categorical) and column.low.empty()
    if column.code_bytes == 1 and not column.is_sparse and 2 * column.n_codes <= node.n:
        mark_by_table(node, feature, split, sides)
    elif is_raw and feature.X.is_float32:
        mark_raw(<const float*>first, feature.X.row_stride, node, chosen, sides)
    elif is_raw:
        mark_raw(<const double*>first, feature.X.row_stride, node, chosen, sides)
    else:
        entries = read_values(node, feature, space, &span)
        values = space.values.data()
        if entries.n_zeros > 0:
            memset(sides, value_goes_right(&chosen, values[entries.n_keys]), node.n)
        for i in range(entries.n_keys):
            sides[index_of(entries.keys[i])] = value_goes_right(&chosen, values[i])
    if split.splits_off_missing or feature.column.is_categorical:
        split.threshold = INFINITY
    elif not feature.column.low.empty():
        split.threshold = edge_at(feature.column, split.threshold)
