"""The best split of one node on one feature."""

from libc.math cimport INFINITY
from libc.string cimport memset

from ._encoding cimport lowest_value
from ._matrix cimport dense_value
from ._ordering cimport (
    Entries,
    gather,
    gather_or_count,
    groups_of,
    order_by_code,
    order_categories,
    samples_of_rows,
)
from ._set_penalty cimport credit_of
from ._sorting cimport index_of
from ._support cimport from_bits, threshold_between
from ._tree cimport rounded_score


cdef void search_sets(
    NodeStats* node, Feature* feature, Entries entries, SortedSamples by_code,
    SearchWorkspace* space, Split* best
) noexcept nogil:
    """Try the best set of categories, whose score is what is left of it after its penalty."""
    cdef SortedSamples groups = groups_of(node, entries, by_code, &space.order)
    if groups.n_keys == 2:  # they part in only one way
        return
    cdef SortedSamples samples = order_categories(
        node, feature.column, entries, groups, &space.order
    )
    cdef uint32_t missing = feature.column.n_codes
    cdef Split split = best[0]
    if not improve(node, feature, samples, space, &split):
        return
    cdef double credit = credit_of(node, groups, feature.column.n_codes)
    # Under a limit on the size of a leaf, a set may be the only split that there is.
    if credit == 0 and best.score >= 0:
        return
    cdef double excess = max(0.0, from_bits(split.score << 12) - node.score_offset)
    split.score, split.is_set = rounded_score(node.score_offset + credit * excess), True
    if entries.highest == missing:
        split.has_missing = True
        split.missing_left = space.order.category_ranks[missing] <= split.last_left
    if split.score > best.score:
        best[0] = split


cdef bint search_best(
    NodeStats* node, Feature* feature, SearchWorkspace* space, Split* best
) noexcept nogil:
    cdef Column* column = feature.column
    cdef Entries entries = Entries(NULL, 0, 0, 0, 0, 0)
    cdef SortedSamples samples
    if feature.presorted != NULL:
        if code_of(feature.presorted[0]) == code_of(feature.presorted[node.n - 1]):
            return False
        samples = samples_of_rows(feature.presorted, node.n)
    else:
        entries = gather_or_count(node, column, feature.places, &space.order)
        if entries.lowest == entries.highest:
            return False
        samples = order_by_code(node, entries, &space.order)
    improve_with_missing(node, feature, samples, column.n_codes, space, best)
    if column.is_categorical:
        search_sets(node, feature, entries, samples, space, best)
    return True


cdef inline bint code_goes_right(
    Split* split, uint32_t code, uint32_t missing, const uint32_t* ranks
) noexcept nogil:
    if ranks != NULL:
        return ranks[code] > split.last_left
    return (code > split.last_left) & ((code != missing) | (not split.missing_left))


cdef double value_at(
    NodeStats* node, Feature* feature, Entries* entries, uint32_t code, bint is_highest
) noexcept nogil:
    """Return a code's highest or lowest value. Some row of the node must have that code."""
    cdef int64_t i = 0
    if not feature.column.high.empty():
        return feature.column.high[code] if is_highest else lowest_value(feature.column, code)
    while code_of(entries.keys[i]) != code:
        i += 1
    return dense_value(feature.X, node.rows[index_of(entries.keys[i])], feature.index) + 0.0


cdef void mark_bytes(
    NodeStats* node, Column* column, Split* split, const uint32_t* ranks, uint8_t* sides
) noexcept nogil:
    cdef const uint8_t* codes = column.codes.data()
    cdef const uint32_t* rows = node.rows
    cdef int64_t i, n = node.n
    cdef uint8_t[256] table
    for i in range(column.n_codes + column.has_missing):
        table[i] = code_goes_right(split, i, column.n_codes, ranks)
    for i in range(n):
        sides[i] = table[codes[rows[i]]]


cdef void mark_sides(
    NodeStats* node, Feature* feature, SearchWorkspace* space, Split* split, uint8_t* sides
) noexcept nogil:
    cdef Column* column = feature.column
    cdef Split chosen = split[0]
    cdef Entries entries = Entries(<uint64_t*>feature.presorted, node.n, 0, 0, 0, 0)
    cdef SortedSamples groups
    cdef const uint32_t* ranks = NULL
    cdef uint32_t missing = column.n_codes
    cdef int64_t i
    if split.is_set:
        entries = gather_or_count(node, column, feature.places, &space.order)
        groups = groups_of(node, entries, order_by_code(node, entries, &space.order), &space.order)
        order_categories(node, column, entries, groups, &space.order)
        ranks = space.order.category_ranks.data()
    if (
        column.code_bytes == 1 and not column.is_sparse and missing <= node.n
        and (column.is_categorical or not column.high.empty())
    ):
        mark_bytes(node, column, split, ranks, sides)
        entries = Entries(NULL, 0, 0, 0, 0, 0)
    elif feature.presorted == NULL:
        entries = gather(node, column, feature.places, &space.order)
    if entries.n_zeros > 0:
        memset(sides, code_goes_right(&chosen, entries.zero_code, missing, ranks), node.n)
    for i in range(entries.n_keys):
        sides[index_of(entries.keys[i])] = code_goes_right(
            &chosen, code_of(entries.keys[i]), missing, ranks
        )
    split.threshold = INFINITY
    if not column.is_categorical and not split.splits_off_missing:
        split.threshold = threshold_between(
            value_at(node, feature, &entries, split.last_left, True),
            value_at(node, feature, &entries, split.first_right, False),
        )
