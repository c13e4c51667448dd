"""A random split of one node on one feature, or on several side by side."""

from libc.math cimport INFINITY, NAN, isnan
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from ._criteria cimport ABSOLUTE_ERROR
from ._encoding cimport Column, lowest_value
from ._matrix cimport MatrixView, dense_value
from ._ordering cimport Entries, gather, order_by_code
from ._search cimport improve, improve_with_missing
from ._sorting cimport code_of, index_of, make_key
from ._splitter cimport SortedSamples
from ._support cimport keyed_bits, threshold_between, unit_interval


cdef extern from "thresholds.h" namespace "ensemble" nogil:
    ctypedef struct Trials:
        double* low
        double* high
        double* threshold
        double* weight
        double* amount
        double* count
    void read_columns(const char**, int64_t, const uint32_t*, int64_t, float*)
    void read_columns(const char**, int64_t, const uint32_t*, int64_t, double*)
    void find_ranges(float*, int64_t, Trials*)
    void find_ranges(double*, int64_t, Trials*)
    void sum_below(float*, const double*, int64_t, Trials*)
    void sum_below(double*, const double*, int64_t, Trials*)
    void sum_classes_below(float*, const double*, int64_t, Trials*, double*)
    void sum_classes_below(double*, const double*, int64_t, Trials*, double*)

ctypedef const char* Address

cdef enum:
    # The codes of the rows under a random threshold.
    BELOW = 0
    ABOVE = 1
    MISSING = 2

    TABLED_CODES = 256

ctypedef fused Real:
    float
    double


cdef struct Range:
    double low
    double high
    bint has_missing


cdef inline float category_value(uint64_t seed, uint64_t code) noexcept nogil:
    """A random value, so that a random threshold picks a random subset."""
    return <float><int64_t>(keyed_bits(seed, code + 1) >> 40)


cdef inline double value_of(Feature* feature, uint32_t code) noexcept nogil:
    if code == feature.column.n_codes:
        return NAN
    if feature.column.is_categorical:
        return category_value(feature.seed, code)
    return feature.column.high[code]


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
    entries = gather(node, feature.column, feature.places, &space.order)
    for i in range(entries.n_keys):
        values[i] = value_of(feature, code_of(entries.keys[i]))
    if entries.n_zeros > 0:
        values[entries.n_keys] = value_of(feature, entries.zero_code)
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


cdef bint search_random(
    NodeStats* node, Feature* feature, SearchWorkspace* space, Split* best
) noexcept nogil:
    cdef Range span
    cdef Entries entries = read_values(node, feature, space, &span)
    cdef const double* values = space.values.data()
    cdef int64_t i, n_left = 0, n_values = entries.n_keys + (entries.n_zeros > 0)
    cdef uint64_t* keys = entries.keys
    cdef double drawn = INFINITY
    cdef SortedSamples samples
    if span.low < span.high:
        drawn = draw_threshold(values, n_values, span, unit_interval(keyed_bits(feature.seed, 0)))
    elif span.low > span.high or not span.has_missing:
        return False
    if span.has_missing or entries.n_zeros > 0 or node.config.criterion.scan == ABSOLUTE_ERROR:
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


cdef inline void try_threshold(
    NodeStats* node, Feature* feature, Trials* trials, int64_t k, SearchWorkspace* space,
    Split* best
) noexcept nogil:
    cdef int64_t place, size = node.sum_size
    cdef double* sums = space.sides.room(2 * size)
    cdef uint32_t[2] counts
    cdef uint64_t[2] keys
    if node.is_labelled:
        sums[0] = 0
        for place in range(1, size):
            sums[place] = space.by_class[place * SIDE_BY_SIDE + k]
            sums[0] += sums[place]
    else:
        sums[0], sums[1] = trials.weight[k], trials.amount[k]
    for place in range(size):
        sums[size + place] = node.total[place] - sums[place]
    counts[0] = <uint32_t>trials.count[k]
    counts[1] = node.n - counts[0]
    keys[0], keys[1] = make_key(BELOW, 0), make_key(ABOVE, 1)
    if improve(node, feature, SortedSamples(&keys[0], 2, 0, 1, sums, &counts[0], 0), space, best):
        best.threshold = trials.threshold[k]


cdef inline void shuffle_categories(Feature feature, int64_t n, Real* values) noexcept nogil:
    cdef double code, n_codes = feature.column.n_codes
    cdef float[TABLED_CODES] table
    cdef bint has_table = n_codes < min(n, <int64_t>TABLED_CODES)
    cdef int64_t i
    for i in range(<int64_t>n_codes if has_table else 0):
        table[i] = category_value(feature.seed, i)
    for i in range(n):
        code = values[i * SIDE_BY_SIDE]
        if not 0 <= code < n_codes:
            values[i * SIDE_BY_SIDE] = NAN
        elif has_table:
            values[i * SIDE_BY_SIDE] = table[<int64_t>code]
        else:
            values[i * SIDE_BY_SIDE] = category_value(feature.seed, <int64_t>code)


cdef void run_trials(
    NodeStats* node, Feature* features, int64_t n, Real* values, Trials* trials,
    SearchWorkspace* space
) noexcept nogil:
    cdef const MatrixView* X = features.X
    cdef Address[SIDE_BY_SIDE] columns
    cdef int64_t k
    for k in range(SIDE_BY_SIDE):
        columns[k] = X.data + features[min(k, n - 1)].index * X.column_stride
    read_columns(&columns[0], X.row_stride, node.rows, node.n, values)
    for k in range(n):
        if features[k].column.is_categorical:
            shuffle_categories(features[k], node.n, values + k)
    find_ranges(values, node.n, trials)
    for k in range(SIDE_BY_SIDE):
        trials.threshold[k] = 0 if k >= n else draw_threshold(
            NULL, 0, Range(trials.low[k], trials.high[k], False),
            unit_interval(keyed_bits(features[k].seed, 0)),
        )
    if node.is_labelled:
        space.by_class.assign(node.sum_size * SIDE_BY_SIDE, 0)
        sum_classes_below(values, node.items.data(), node.n, trials, space.by_class.data())
    else:
        sum_below(values, node.items.data(), node.n, trials)


cdef bint search_side_by_side(
    NodeStats* node, Feature* features, int64_t n, SearchWorkspace* space, Split* best
) noexcept nogil:
    cdef double* values = space.values.room(node.n * SIDE_BY_SIDE // (1 + features.X.is_float32))
    cdef bint any_varies = False
    cdef Trials trials
    cdef int64_t k
    if features.X.is_float32:
        run_trials(node, features, n, <float*>values, &trials, space)
    else:
        run_trials(node, features, n, values, &trials, space)
    for k in range(n):
        if isnan(trials.low[k]):
            any_varies |= search_random(node, &features[k], space, best)
        elif trials.low[k] < trials.high[k]:
            any_varies = True
            try_threshold(node, &features[k], &trials, k, space, best)
    return any_varies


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


cdef void mark_random_sides(
    NodeStats* node, Feature* feature, SearchWorkspace* space, Split* split, uint8_t* sides
) noexcept nogil:
    cdef Split chosen = split[0]
    cdef const uint32_t* rows = node.rows
    cdef MatrixView X = feature.X[0]
    cdef const double* values
    cdef Entries entries
    cdef Range span
    cdef int64_t i
    if feature.column.code_bytes == 0:
        for i in range(node.n):
            sides[i] = value_goes_right(&chosen, dense_value(&X, rows[i], chosen.feature))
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
