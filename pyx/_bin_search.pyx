"""The best cut of one feature's histogram, for one node or for a whole level of them."""

from libc.string cimport memset
from libcpp.algorithm cimport sort

from ._cells cimport (
    FORBIDDEN,
    add_cell,
    best_value,
    cell_minus,
    count_of,
    leaf_score,
    running_sums,
    score_cuts,
)

cdef double PRECISION = 1e-11  # scores that differ by less than this share are a tie


cdef struct Bins:
    # One node's cells of one feature, in the order in which they may be cut.
    const Cell* cells
    int64_t n
    Cell missing


cdef struct Scored:
    # The running sums from ``first`` to ``stop`` are cuts that leave both sides large enough.
    int64_t first
    int64_t stop
    double best


cdef inline double hessian_of(const Target* node, Cell cell) noexcept nogil:
    return <int64_t>(cell.h >> node.objective.count_bits)


cdef Target target_of(const SearchRules* rules, const Cell* cells, Objective o) noexcept nogil:
    cdef Target node = Target(cells, o, 0)
    cdef double g = cells[0].g, h = hessian_of(&node, cells[0])
    node.bar = leaf_score(o, g, h, best_value(o, g, h)) + rules.leaf_penalty
    return node


cdef inline bint is_large(const SearchRules* rules, const Target* node, Cell side) noexcept nogil:
    return (
        count_of(side, node.objective.count_bits) >= rules.min_count
        and hessian_of(node, side) >= rules.min_hessian
    )


cdef inline int64_t n_codes(const SearchRules* rules, int32_t feature) noexcept nogil:
    """Also the code of a missing value."""
    return rules.offsets[feature + 1] - rules.offsets[feature] - 1


cdef void order_categories(
    const SearchRules* rules, const Target* nodes, int64_t n, int32_t feature, SearchSpace* space
) noexcept nogil:
    """Order the codes in use by G / H. Rare categories count as missing.

    Over several nodes, G is what remains once each node has taken its own mean.
    """
    cdef int64_t i, code, count, missing = n_codes(rules, feature), pooled_count = 0
    cdef double g, h, pooled_g = 0, pooled_h = 0
    cdef Cell cell
    space.order.clear()
    for code in range(missing + 1):
        g, h, count = 0, 0, 0
        for i in range(n):
            cell = nodes[i].cells[rules.offsets[feature] + code]
            count += count_of(cell, nodes[i].objective.count_bits)
            h += hessian_of(&nodes[i], cell)
            g += cell.g
            if n > 1:
                g -= hessian_of(&nodes[i], cell) * (
                    nodes[i].cells[0].g / hessian_of(&nodes[i], nodes[i].cells[0])
                )
        if code < missing and count >= rules.min_category_count:
            space.order.push_back(pair[double, int32_t](g / (h + rules.category_smoothing), code))
        else:
            pooled_g, pooled_h, pooled_count = pooled_g + g, pooled_h + h, pooled_count + count
    if pooled_count > 0:
        pooled_g /= pooled_h + rules.category_smoothing
        space.order.push_back(pair[double, int32_t](pooled_g, missing))
    sort(space.order.data(), space.order.data() + space.order.size())


cdef Bins bins_of(
    const SearchRules* rules, const Target* node, int32_t feature, SearchSpace* space
) noexcept nogil:
    cdef const Cell* cells = node.cells + rules.offsets[feature]
    cdef int64_t i, missing = n_codes(rules, feature), n = space.order.size(), pool = -1
    if not rules.is_categorical[feature]:
        return Bins(cells, missing, cells[missing])
    cdef Cell* arranged = space.arranged.room(n)
    cdef Cell rest = node.cells[0]
    for i in range(n):
        if space.order[i].second == missing:
            pool = i
        else:
            arranged[i] = cells[space.order[i].second]
            rest = cell_minus(rest, arranged[i])
    if pool >= 0:
        arranged[pool] = rest
    return Bins(arranged, n, Cell(0, 0))


cdef Scored score_sums(
    const SearchRules* rules, const Target* node, int32_t feature, int64_t first, int64_t stop,
    Cell extra, SearchSpace* space,
) noexcept nogil:
    """``extra`` joins the left side of every cut."""
    cdef const Cell* sums = space.sums.data()
    cdef Cell total = node.cells[0], rest = cell_minus(total, extra)
    while first < stop and not is_large(rules, node, Cell(0, sums[first].h + extra.h)):
        first += 1
    while first < stop and not is_large(rules, node, cell_minus(rest, sums[stop - 1])):
        stop -= 1
    if first >= stop:
        return Scored(0, 0, FORBIDDEN)
    return Scored(
        first, stop,
        score_cuts(
            node.objective, <int>rules.monotonic_cst[feature], sums + first, stop - first, extra,
            total, space.scores.data() + first,
        ),
    )


cdef inline int64_t sum_bins(Bins bins, SearchSpace* space) noexcept nogil:
    space.scores.room(bins.n + 1)
    space.codes.room(bins.n + 2)
    return running_sums(bins.cells, bins.n, space.sums.room(bins.n + 2), space.codes.data())


cdef void search_node(
    const SearchRules* rules, const Target* node, int32_t feature, SearchSpace* space, Cut* best
) noexcept nogil:
    """Try the missing values on the right, then on the left."""
    cdef Bins bins = bins_of(rules, node, feature, space)
    cdef int64_t i, missing_left, size = sum_bins(bins, space)
    cdef Scored scored
    cdef double slack
    for missing_left in range(1 + (bins.missing.h != 0)):
        scored = score_sums(
            rules, node, feature, 1, size, bins.missing if missing_left else Cell(0, 0), space
        )
        slack = PRECISION * max(scored.best, -scored.best)
        if scored.stop == 0 or not scored.best - node.bar > best.gain + slack:
            continue
        i = scored.first
        while space.scores[i] < scored.best - slack:
            i += 1
        best[0] = Cut(
            feature, space.codes[i] if i < size - 1 else bins.n - 1, missing_left,
            scored.best - node.bar, slack,
        )


cdef double add_gains(
    const SearchRules* rules, const Target* node, int32_t feature, Bins bins, SearchSpace* space
) noexcept nogil:
    """Add to ``space.gains``, for each bin with missing values right and then left, the change
    from the bin before. A cut that the node may not take gains nothing. Returns the top score.
    """
    cdef int64_t i, missing_left, size = sum_bins(bins, space)
    cdef double* changes
    cdef double gain, previous, top = 0
    cdef Scored scored
    space.codes[size] = bins.n
    for missing_left in range(2):
        if missing_left == 0 or bins.missing.h != 0:
            scored = score_sums(
                rules, node, feature, 0, size, bins.missing if missing_left else Cell(0, 0), space
            )
            top = max(top, scored.best)
        changes, previous = space.gains.data() + missing_left * (bins.n + 1), 0
        for i in range(scored.first, scored.stop):
            gain = 0 if space.scores[i] == FORBIDDEN else space.scores[i] - node.bar
            changes[space.codes[i]] += gain - previous
            previous = gain
        changes[space.codes[scored.stop]] -= previous
    return top


cdef void search_level(
    const SearchRules* rules, const Target* nodes, int64_t n, int32_t feature, SearchSpace* space,
    Cut* best,
) noexcept nogil:
    cdef int64_t i, missing_left, size = n_codes(rules, feature)
    cdef double gain, slack = 0
    if rules.is_categorical[feature]:
        size = space.order.size()
    space.gains.assign(2 * (size + 1), 0)
    for i in range(n):
        slack += PRECISION * add_gains(
            rules, &nodes[i], feature, bins_of(rules, &nodes[i], feature, space), space
        )
    for missing_left in range(2):
        gain = 0
        for i in range(size):
            gain += space.gains[missing_left * (size + 1) + i]
            keep_better(best, Cut(feature, i, missing_left, gain, slack))


cdef void search_feature(
    const SearchRules* rules, const Target* nodes, int64_t n, int32_t feature, SearchSpace* space,
    Cut* best,
) noexcept nogil:
    if rules.is_categorical[feature]:
        order_categories(rules, nodes, n, feature, space)
    if n == 1:
        search_node(rules, nodes, feature, space, best)
    else:
        search_level(rules, nodes, n, feature, space, best)


cdef void write_sides(
    const SearchRules* rules, const Target* nodes, int64_t n, Cut cut, SearchSpace* space,
    uint8_t* sides,
) noexcept nogil:
    cdef int64_t i, missing = n_codes(rules, cut.feature)
    if rules.is_categorical[cut.feature]:
        order_categories(rules, nodes, n, cut.feature, space)
        memset(sides, UNDECIDED, missing + 1)
        for i in range(<int64_t>space.order.size()):
            sides[space.order[i].second] = i > cut.last_left
        for i in range(missing):
            if sides[i] == UNDECIDED:
                sides[i] = sides[missing]
        return
    for i in range(missing):
        sides[i] = i > cut.last_left
    sides[missing] = UNDECIDED
    for i in range(n):
        if nodes[i].cells[rules.offsets[cut.feature] + missing].h != 0:
            sides[missing] = not cut.missing_left


cdef bint sum_left(
    const SearchRules* rules, const Target* node, int32_t feature, const uint8_t* sides, Cell* left
) noexcept nogil:
    cdef const Cell* cells = node.cells + rules.offsets[feature]
    cdef int64_t code
    cdef double score
    left[0] = Cell(0, 0)
    for code in range(n_codes(rules, feature) + 1):
        if sides[code] == 0:
            add_cell(left, &cells[code])
    return (
        is_large(rules, node, left[0])
        and is_large(rules, node, cell_minus(node.cells[0], left[0]))
        and FORBIDDEN != score_cuts(
            node.objective, <int>rules.monotonic_cst[feature], left, <int64_t>1, Cell(0, 0),
            node.cells[0], &score,
        )
    )
