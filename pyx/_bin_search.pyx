"""The best cut of one feature's histogram, for one node or for a whole level of them."""

from libc.math cimport fabs
from libc.string cimport memset

from ._cells cimport (
    FORBIDDEN,
    Cuts,
    add_cell,
    add_gains,
    best_value,
    cell_minus,
    count_of,
    free_score,
    is_free,
    leaf_score,
    score_cuts,
)
from ._sorting cimport index_of, sort_by_value
from ._support cimport below, bits_of, from_bits, keyed_bits, order_key

cdef double PRECISION = 1e-11  # scores that differ by less than this share are a tie

cdef enum:
    FEW_BINS = 8


cdef struct Bins:
    # One node's cells of one feature, in the order in which they may be cut.
    const Cell* cells
    int64_t n
    Cell missing


cdef struct Scored:
    # The cuts after the bins from ``first`` to ``stop`` leave both sides large enough.
    int64_t first
    int64_t stop
    double best


cdef inline double hessian_of(const Target* node, Cell cell) noexcept nogil:
    return <int64_t>(cell.h >> node.objective.count_bits)


cdef Target target_of(
    const SearchRules* rules, const Cell* cells, Cell total, Objective o, uint64_t seed
) noexcept nogil:
    cdef Target node = Target(cells, total, o, 0, seed)
    cdef double g = total.g, h = hessian_of(&node, total)
    node.bar = leaf_score(o, g, h, best_value(o, g, h)) + rules.leaf_penalty
    return node


cdef inline bint is_large(const SearchRules* rules, const Target* node, uint64_t h) noexcept nogil:
    """Tell from the ``h`` of its cell whether a side may be a leaf."""
    cdef int64_t count = count_of(Cell(0, h), node.objective.count_bits)
    return (h >= rules.least_h) & (count >= rules.min_count)


cdef inline int64_t n_codes(const SearchRules* rules, int32_t feature) noexcept nogil:
    """Also the code of a missing value."""
    return rules.offsets[feature + 1] - rules.offsets[feature] - 1


cdef inline bint has_missing(
    const SearchRules* rules, const Target* nodes, int64_t n, int32_t feature
) noexcept nogil:
    cdef int64_t i
    for i in range(n):
        if nodes[i].cells[rules.offsets[feature + 1] - 1].h != 0:
            return True
    return False


cdef inline uint64_t ratio_of(const SearchRules* rules, const Target* node, Cell c) noexcept nogil:
    return order_key(c.g / (hessian_of(node, c) + rules.category_smoothing))


cdef void add_centred(const Target* node, const Cell* cells, int64_t n, Cell* sums) noexcept nogil:
    cdef double mean = node.total.g / hessian_of(node, node.total)
    cdef int64_t i
    for i in range(n):
        sums[i].g += cells[i].g - <int64_t>(mean * hessian_of(node, cells[i]))
        sums[i].h += cells[i].h


cdef void order_categories(
    const SearchRules* rules, const Target* nodes, int64_t n, int32_t feature, SearchSpace* space
) noexcept nogil:
    """Order the codes in use by G / H. Rare categories count as missing.

    Over several nodes, G is what remains once each node has taken its own mean.
    """
    cdef int64_t i, code, size = 0, missing = n_codes(rules, feature)
    cdef uint64_t* ratios = space.ratios.room(missing + 1)
    cdef uint64_t* order = space.order.room(missing + 1)
    cdef Cell* sums = space.arranged.room(missing + 1)
    cdef const Cell* cells = nodes.cells + rules.offsets[feature]
    cdef int64_t least = rules.min_category_count
    cdef bint is_common
    cdef Cell pool = Cell(0, 0)
    if n > 1:
        for code in range(missing + 1):
            sums[code] = Cell(0, 0)
        for i in range(n):
            add_centred(&nodes[i], nodes[i].cells + rules.offsets[feature], missing + 1, sums)
        cells = sums
    for code in range(missing):
        is_common = count_of(cells[code], nodes.objective.count_bits) >= least
        order[size] = code
        size += is_common
        pool.g += cells[code].g * (not is_common)
        pool.h += cells[code].h * (not is_common)
    add_cell(&pool, &cells[missing])
    for i in range(size):
        ratios[order[i]] = ratio_of(rules, nodes, cells[order[i]])
    if pool.h != 0:
        order[size], ratios[missing] = missing, ratio_of(rules, nodes, pool)
        size += 1
    space.n_ordered = size
    sort_by_value(ratios, order, space.spare.room(size), size)


cdef inline Bins bins_of(
    const SearchRules* rules, const Target* node, int32_t feature, SearchSpace* space
) noexcept nogil:
    cdef const Cell* cells = node.cells + rules.offsets[feature]
    cdef int64_t i, code, missing = n_codes(rules, feature), n = space.n_ordered, pool = -1
    if not rules.is_categorical[feature]:
        return Bins(cells, missing, cells[missing])
    cdef Cell* arranged = space.arranged.room(n)
    cdef Cell rest = node.total
    for i in range(n):
        code = index_of(space.order[i])
        if code == missing:
            pool = i
        else:
            arranged[i] = cells[code]
            rest = cell_minus(rest, arranged[i])
    if pool >= 0:
        arranged[pool] = rest
    return Bins(arranged, n, Cell(0, 0))


cdef inline Cell sum_of_four(const Cell* cells) noexcept nogil:
    return Cell(
        cells[0].g + cells[1].g + cells[2].g + cells[3].g,
        cells[0].h + cells[1].h + cells[2].h + cells[3].h,
    )


cdef inline Scored score_bins(
    const SearchRules* rules, const Target* node, int32_t feature, Bins bins, bint missing_left,
    int64_t first, bint draws, SearchSpace* space,
) noexcept nogil:
    """Score the cut after each bin from ``first`` on. No row may be in an earlier bin."""
    cdef Cell before = bins.missing if missing_left else Cell(0, 0)
    cdef uint64_t right = 0 if missing_left else bins.missing.h
    cdef int64_t i, g = 0, stop = bins.n
    cdef uint64_t h = 0
    cdef Cell four
    while first + 4 <= stop:
        four = sum_of_four(bins.cells + first)
        if is_large(rules, node, before.h + four.h):
            break
        add_cell(&before, &four)
        first += 4
    while first + 4 <= stop:
        four = sum_of_four(bins.cells + stop - 4)
        if is_large(rules, node, right + four.h):
            break
        right += four.h
        stop -= 4
    while first < stop and not is_large(rules, node, before.h + bins.cells[first].h):
        add_cell(&before, &bins.cells[first])
        first += 1
    while first < stop and not is_large(rules, node, right):
        stop -= 1
        right += bins.cells[stop].h
    if first >= stop:
        return Scored(0, 0, FORBIDDEN)
    if draws:
        stop = first + 1 + below(keyed_bits(node.seed, feature), stop - first)
        for i in range(first, stop - 1):
            g, h = g + bins.cells[i].g, h + bins.cells[i].h
        first, before = stop - 1, Cell(before.g + g, before.h + h)
    return Scored(
        first, stop,
        score_cuts(
            node.objective, rules.monotonic_cst[feature],
            Cuts(bins.cells + first, stop - first, before, node.total),
            space.scores.room(bins.n) + first,
        ),
    )


cdef inline Cut cut_node(
    const SearchRules* rules, const Target* node, int32_t feature, bint locates, SearchSpace* space
) noexcept nogil:
    """Try the missing values on the right, then on the left."""
    cdef Bins bins = bins_of(rules, node, feature, space)
    cdef Cut best = Cut(-1, 0, False, 0)
    cdef int64_t i, missing_left, first = 0, last
    cdef Scored scored
    cdef double slack
    for missing_left in range(1 + (bins.missing.h != 0)):
        while missing_left and first < bins.n and bins.cells[first].h == 0:
            first += 1
        scored = score_bins(
            rules, node, feature, bins, missing_left, first, rules.random_cuts, space
        )
        slack = PRECISION * fabs(scored.best)
        if scored.stop == 0 or not scored.best - node.bar > best.gain + slack:
            continue
        best = Cut(feature, 0, missing_left, scored.best - node.bar)
        if locates:
            i, last = scored.first, bins.n - 1
            while space.scores[i] < scored.best - slack:
                i += 1
            while bins.cells[last].h == 0:
                last -= 1
            best.last_left = i if i < last else bins.n - 1
    return best


cdef Cut cut_level(
    const SearchRules* rules, const Target* nodes, int64_t n, int32_t feature, SearchSpace* space
) noexcept nogil:
    """A cut that a node may not take gains nothing there."""
    cdef int64_t i, side, n_sides = 1, size = n_codes(rules, feature)
    cdef Cut best = Cut(-1, 0, False, 0)
    cdef double slack = 0
    cdef Scored scored
    cdef Bins bins
    if rules.is_categorical[feature]:
        size = space.n_ordered
    elif has_missing(rules, nodes, n, feature):
        n_sides = 2
    space.gains.assign(n_sides * size, 0)
    for i in range(n):
        bins = bins_of(rules, &nodes[i], feature, space)
        for side in range(n_sides):
            if side == 0 or bins.missing.h != 0:
                scored = score_bins(rules, &nodes[i], feature, bins, side, 0, False, space)
                slack += PRECISION * max(scored.best, 0.0)
            add_gains(
                space.gains.data() + side * size + scored.first,
                space.scores.data() + scored.first, scored.stop - scored.first, nodes[i].bar,
            )
    cdef int64_t drawn = below(keyed_bits(nodes.seed, feature), max(1, size - 1))
    for i in range(n_sides * size):
        if space.gains[i] > best.gain + slack and (not rules.random_cuts or i % size == drawn):
            best = Cut(feature, i % size, i // size, space.gains[i])
    return best


cdef inline Cut cut_feature(
    const SearchRules* rules, const Target* nodes, int64_t n, int32_t feature, bint locates,
    SearchSpace* space,
) noexcept nogil:
    if rules.is_categorical[feature]:
        order_categories(rules, nodes, n, feature, space)
    if n == 1:
        return cut_node(rules, nodes, feature, locates, space)
    return cut_level(rules, nodes, n, feature, space)


cdef inline double weigh_few_bins(
    const SearchRules* rules, const Target* node, const Cell* cells, int64_t n
) noexcept nogil:
    """What ``cut_node`` would gain, without the set-up that would outweigh so few cuts."""
    cdef double score, best = 0, g = node.total.g, h = hessian_of(node, node.total)
    cdef int64_t i, g_left = 0
    cdef uint64_t h_left = 0
    for i in range(n - 1):
        g_left += cells[i].g
        h_left += cells[i].h
        score = free_score(node.objective, g, h, g_left, hessian_of(node, Cell(0, h_left)))
        best = max(best, from_bits(bits_of(score) & -<int64_t>(
            is_large(rules, node, h_left) & is_large(rules, node, node.total.h - h_left)
        )))
    return best - node.bar if best - node.bar > PRECISION * best else 0


cdef void weigh_features(
    const SearchRules* rules, const Target* nodes, int64_t n, int64_t first, int64_t stop,
    const uint8_t* mask, SearchSpace* space, double* gains,
) noexcept nogil:
    cdef int64_t j, size
    cdef bint may_be_quick = n == 1 and is_free(nodes.objective) and not rules.random_cuts
    cdef const Cell* cells
    for j in range(first, stop):
        cells, size = nodes.cells + rules.offsets[j], n_codes(rules, j)
        if not mask[j]:
            gains[j] = 0
        elif (
            size <= FEW_BINS and may_be_quick and cells[size].h == 0
            and not (rules.is_categorical[j] or rules.monotonic_cst[j])
        ):
            gains[j] = weigh_few_bins(rules, nodes, cells, size)
        else:
            gains[j] = cut_feature(rules, nodes, n, j, False, space).gain


cdef void write_sides(
    const SearchRules* rules, const Target* nodes, int64_t n, Cut cut, SearchSpace* space,
    uint8_t* sides,
) noexcept nogil:
    """``space`` still has the order of the cut's categories."""
    cdef int64_t i, missing = n_codes(rules, cut.feature)
    if rules.is_categorical[cut.feature]:
        memset(sides, UNDECIDED, missing + 1)
        for i in range(space.n_ordered):
            sides[index_of(space.order[i])] = i > cut.last_left
        for i in range(missing):
            if sides[i] == UNDECIDED:
                sides[i] = sides[missing]
        return
    memset(sides, 1, missing)
    memset(sides, 0, cut.last_left + 1)
    sides[missing] = UNDECIDED
    if has_missing(rules, nodes, n, cut.feature):
        sides[missing] = not cut.missing_left


cdef Cut choose_cut(
    const SearchRules* rules, const Target* nodes, int64_t n, const double* gains,
    int64_t n_features, SearchSpace* space, Vector[uint8_t]* sides,
) noexcept nogil:
    cdef Cut cut = Cut(-1, 0, False, 0)
    cdef double bar = 0
    cdef int64_t i
    for i in range(n):
        bar += nodes[i].bar
    for i in range(n_features):
        if gains[i] > cut.gain and (
            gains[i] > cut.gain + PRECISION * fabs(gains[i] + bar) or cut.feature < 0
        ):
            cut = Cut(i, 0, False, gains[i])
    if cut.feature >= 0:
        cut = cut_feature(rules, nodes, n, cut.feature, True, space)
        sides.resize(n_codes(rules, cut.feature) + 1)
        write_sides(rules, nodes, n, cut, space, sides.data())
    return cut


cdef bint sum_left(
    const SearchRules* rules, const Target* node, int32_t feature, const uint8_t* sides, Cell* left
) noexcept nogil:
    cdef const Cell* cells = node.cells + rules.offsets[feature]
    cdef Cell total = Cell(0, 0)
    cdef int64_t code
    cdef double score
    for code in range(n_codes(rules, feature) + 1):
        total.g += cells[code].g * (sides[code] == 0)
        total.h += cells[code].h * (sides[code] == 0)
    left[0] = total
    return (
        is_large(rules, node, total.h)
        and is_large(rules, node, node.total.h - total.h)
        and FORBIDDEN != score_cuts(
            node.objective, rules.monotonic_cst[feature], Cuts(left, 1, Cell(0, 0), node.total),
            &score,
        )
    )
