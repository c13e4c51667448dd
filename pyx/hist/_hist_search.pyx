"""The best cut of one feature's histogram, for one node or for a whole level of them."""

from libc.math cimport fabs, sqrt
from libc.string cimport memset

from ._hist_bin cimport add_bin, bin_minus, count_of
from ._sorting cimport index_of, sort_by_value
from ._splitter cimport Cuts, best_of_few_cuts, is_unbounded, score_cuts
from ._support cimport below, bits_of, keyed_bits, order_key
from ._tree cimport FORBIDDEN, leaf_gain, leaf_value

cdef double NO_CUT = -1  # in place of a gain: no cut leaves both sides large enough
cdef double PRECISION = 1e-11  # scores that differ by less than this share are a tie

# The best of all sets gains 2/π of ``noise_gain`` for each category of noise, and pays more.
cdef double SET_PRICE = 0.8

cdef enum:
    FREE_CATEGORIES = 6  # so few have fewer subsets than a numeric column has cuts
    FEW_BINS = 8
    TIE_BITS = 16  # the last bits of two features' scores, which do not part them


cdef struct Bins:
    # One node's bins of one feature, in the order in which they may be cut.
    const HistBin* hist
    int64_t n
    HistBin missing


cdef struct ScoredCuts:
    # The cuts after the bins from ``first`` to ``stop`` leave both sides large enough.
    int64_t first
    int64_t stop
    double best


cdef inline double hessian_of(const NodeHistogram* node, HistBin hist_bin) noexcept nogil:
    return <int64_t>(hist_bin.h >> node.count_bits)


cdef NodeHistogram node_histogram(
    const SearchConfig* config, const HistBin* hist, HistBin total, LeafRegularization o,
    uint64_t seed
) noexcept nogil:
    cdef NodeHistogram node = NodeHistogram(hist, total, o, 0, seed, config.count_bits)
    cdef double g = total.g, h = hessian_of(&node, total)
    node.min_score = leaf_gain(o, g, h, leaf_value(o, g, h)) + config.leaf_penalty
    return node


cdef inline bint is_large(
    const SearchConfig* config, const NodeHistogram* node, uint64_t h
) noexcept nogil:
    """Tell from the ``h`` of its bin whether a side may be a leaf."""
    cdef int64_t count = count_of(HistBin(0, h), node.count_bits)
    return (h >= config.least_h) & (count >= config.min_count)


cdef inline int64_t n_codes(const SearchConfig* config, int32_t feature) noexcept nogil:
    """Also the code of a missing value."""
    return config.offsets[feature + 1] - config.offsets[feature] - 1


cdef inline bint has_missing(
    const SearchConfig* config, const NodeHistogram* nodes, int64_t n, int32_t feature
) noexcept nogil:
    cdef int64_t i
    for i in range(n):
        if nodes[i].hist[config.offsets[feature + 1] - 1].h != 0:
            return True
    return False


cdef inline uint64_t ratio_of(
    const SearchConfig* config, const NodeHistogram* node, HistBin c
) noexcept nogil:
    return order_key(c.g / (hessian_of(node, c) + config.category_smoothing))


cdef void add_centred(
    const NodeHistogram* node, const HistBin* hist, int64_t n, HistBin* sums
) noexcept nogil:
    cdef double mean = node.total.g / hessian_of(node, node.total)
    cdef int64_t i
    for i in range(n):
        sums[i].g += hist[i].g - <int64_t>(mean * hessian_of(node, hist[i]))
        sums[i].h += hist[i].h


cdef void order_categories(
    const SearchConfig* config, const NodeHistogram* nodes, int64_t n, int32_t feature,
    HistSearchWorkspace* space
) noexcept nogil:
    """Order the codes in use by G / H. Rare categories count as missing.

    Over several nodes, G is what remains once each node has taken its own mean.
    """
    cdef int64_t i, code, size = 0, missing = n_codes(config, feature)
    cdef uint64_t* ratios = space.ratios.room(missing + 1)
    cdef uint64_t* order = space.order.room(missing + 1)
    cdef HistBin* sums = space.arranged.room(missing + 1)
    cdef const HistBin* hist = nodes.hist + config.offsets[feature]
    cdef int64_t least = config.min_category_count
    cdef bint is_common
    cdef HistBin pool = HistBin(0, 0)
    if n > 1:
        for code in range(missing + 1):
            sums[code] = HistBin(0, 0)
        for i in range(n):
            add_centred(&nodes[i], nodes[i].hist + config.offsets[feature], missing + 1, sums)
        hist = sums
    for code in range(missing):
        is_common = count_of(hist[code], nodes.count_bits) >= least
        order[size] = code
        size += is_common
        pool.g += hist[code].g * (not is_common)
        pool.h += hist[code].h * (not is_common)
    add_bin(&pool, &hist[missing])
    for i in range(size):
        ratios[order[i]] = ratio_of(config, nodes, hist[order[i]])
    if pool.h != 0:
        order[size], ratios[missing] = missing, ratio_of(config, nodes, pool)
        size += 1
    space.n_ordered = size
    sort_by_value(ratios, order, space.spare.room(size), size)


cdef inline Bins bins_of(
    const SearchConfig* config, const NodeHistogram* node, int32_t feature,
    HistSearchWorkspace* space
) noexcept nogil:
    cdef const HistBin* hist = node.hist + config.offsets[feature]
    cdef int64_t i, code, missing = n_codes(config, feature), n = space.n_ordered, pool = -1
    if not config.is_categorical[feature]:
        return Bins(hist, missing, hist[missing])
    cdef HistBin* arranged = space.arranged.room(n)
    cdef HistBin rest = node.total
    for i in range(n):
        code = index_of(space.order[i])
        if code == missing:
            pool = i
        else:
            arranged[i] = hist[code]
            rest = bin_minus(rest, arranged[i])
    if pool >= 0:
        arranged[pool] = rest
    return Bins(arranged, n, HistBin(0, 0))


cdef inline HistBin sum_of_four(const HistBin* hist) noexcept nogil:
    cdef HistBin total = hist[0]
    add_bin(&total, hist + 1)
    add_bin(&total, hist + 2)
    add_bin(&total, hist + 3)
    return total


cdef inline ScoredCuts score_bins(
    const SearchConfig* config, const NodeHistogram* node, int32_t feature, Bins bins,
    bint missing_left,
    int64_t first, bint draws, HistSearchWorkspace* space,
) noexcept nogil:
    """Score the cut after each bin from ``first`` on. No row may be in an earlier bin."""
    cdef HistBin before = bins.missing if missing_left else HistBin(0, 0)
    cdef uint64_t right = 0 if missing_left else bins.missing.h
    cdef int64_t i, g = 0, stop = bins.n
    cdef uint64_t h = 0
    cdef HistBin four
    while first + 4 <= stop:
        four = sum_of_four(bins.hist + first)
        if is_large(config, node, before.h + four.h):
            break
        add_bin(&before, &four)
        first += 4
    while first + 4 <= stop:
        four = sum_of_four(bins.hist + stop - 4)
        if is_large(config, node, right + four.h):
            break
        right += four.h
        stop -= 4
    while first < stop and not is_large(config, node, before.h + bins.hist[first].h):
        add_bin(&before, &bins.hist[first])
        first += 1
    while first < stop and not is_large(config, node, right):
        stop -= 1
        right += bins.hist[stop].h
    if first >= stop:
        return ScoredCuts(0, 0, FORBIDDEN)
    if draws:
        stop = first + 1 + below(keyed_bits(node.seed, feature), stop - first)
        for i in range(first, stop - 1):
            g, h = g + bins.hist[i].g, h + bins.hist[i].h
        first, before = stop - 1, HistBin(before.g + g, before.h + h)
    return ScoredCuts(
        first, stop,
        score_cuts(
            node.regularization, config.monotonic_cst[feature],
            Cuts(bins.hist + first, stop - first, before, node.total, node.count_bits),
            space.scores.room(bins.n) + first,
        ),
    )


cdef inline SplitInfo cut_node(
    const SearchConfig* config, const NodeHistogram* node, int32_t feature, bint locates,
    HistSearchWorkspace* space
) noexcept nogil:
    """Try the missing values on the right, then on the left."""
    cdef Bins bins = bins_of(config, node, feature, space)
    cdef SplitInfo best = SplitInfo(-1, 0, False, NO_CUT)
    cdef int64_t i, missing_left, first = 0, last
    cdef ScoredCuts scored
    cdef double slack
    for missing_left in range(1 + (bins.missing.h != 0)):
        while missing_left and first < bins.n and bins.hist[first].h == 0:
            first += 1
        scored = score_bins(
            config, node, feature, bins, missing_left, first, config.random_cuts, space
        )
        slack = PRECISION * fabs(scored.best)
        if scored.stop == 0:
            continue
        best.gain = max(best.gain, 0.0)
        if not scored.best - node.min_score > best.gain + slack:
            continue
        best = SplitInfo(feature, 0, missing_left, scored.best - node.min_score)
        if locates:
            i, last = scored.first, bins.n - 1
            while space.scores[i] < scored.best - slack:
                i += 1
            while bins.hist[last].h == 0:
                last -= 1
            best.last_left = i if i < last else bins.n - 1
    return best


cdef inline void add_gains(
    double* gains, const double* scores, int64_t n, double min_score
) noexcept nogil:
    cdef int64_t i
    for i in range(n):
        gains[i] += 0.0 if scores[i] == FORBIDDEN else scores[i] - min_score


cdef void add_noise(
    double* gains, int64_t n, double min_score, double spread, uint64_t seed
) noexcept nogil:
    """A draw is the sum of four uniform ones, which is nearly normal."""
    cdef int64_t i
    cdef uint64_t bits
    cdef double root
    for i in range(n):
        if gains[i] > 0:
            bits = keyed_bits(seed, i)
            bits = (bits & 0xFFFF) + (bits >> 16 & 0xFFFF) + (bits >> 32 & 0xFFFF) + (bits >> 48)
            root = sqrt(2 * (gains[i] + min_score)) + spread * (bits / 65535.0 - 2) * sqrt(3.0)
            gains[i] = max(root * fabs(root) / 2 - min_score, PRECISION * gains[i])


cdef SplitInfo cut_level(
    const SearchConfig* config, const NodeHistogram* nodes, int64_t n, int32_t feature,
    HistSearchWorkspace* space
) noexcept nogil:
    """A cut that a node may not take gains nothing there."""
    cdef int64_t i, side, n_sides = 1, size = n_codes(config, feature)
    cdef SplitInfo best = SplitInfo(-1, 0, False, 0)
    cdef double slack = 0
    cdef ScoredCuts scored
    cdef Bins bins
    if config.is_categorical[feature]:
        size = space.n_ordered
    elif has_missing(config, nodes, n, feature):
        n_sides = 2
    space.gains.assign(n_sides * size, 0)
    for i in range(n):
        bins = bins_of(config, &nodes[i], feature, space)
        for side in range(n_sides):
            if side == 0 or bins.missing.h != 0:
                scored = score_bins(config, &nodes[i], feature, bins, side, 0, False, space)
                slack += PRECISION * max(scored.best, 0.0)
            add_gains(
                space.gains.data() + side * size + scored.first,
                space.scores.data() + scored.first, scored.stop - scored.first, nodes[i].min_score,
            )
    cdef double min_score = 0
    if config.score_noise > 0:
        for i in range(n):
            min_score += fabs(nodes[i].min_score)
        add_noise(
            space.gains.data(), n_sides * size, min_score, config.score_noise,
            keyed_bits(nodes.seed, feature),
        )
    cdef int64_t drawn = below(keyed_bits(nodes.seed, feature), max(1, size - 1))
    for i in range(n_sides * size):
        if space.gains[i] > best.gain + slack and (not config.random_cuts or i % size == drawn):
            best = SplitInfo(feature, i % size, i // size, space.gains[i])
    return best


cdef inline SplitInfo cut_feature(
    const SearchConfig* config, const NodeHistogram* nodes, int64_t n, int32_t feature,
    bint locates,
    HistSearchWorkspace* space,
) noexcept nogil:
    if config.is_categorical[feature]:
        order_categories(config, nodes, n, feature, space)
    cdef SplitInfo cut
    if n == 1 and config.score_noise == 0:
        cut = cut_node(config, nodes, feature, locates, space)
    else:
        cut = cut_level(config, nodes, n, feature, space)
    cdef double free = <double>FREE_CATEGORIES / n_codes(config, feature)
    if config.is_categorical[feature] and free < 1 and space.n_ordered > 2:
        cut.gain -= SET_PRICE * (1 - free * free) * (space.n_ordered - 2) * config.noise_gain
    return cut


cdef inline double gain_of_few_bins(
    const SearchConfig* config, const NodeHistogram* node, const HistBin* hist, int64_t n
) noexcept nogil:
    """What ``cut_node`` would gain, without the set-up that would outweigh so few cuts."""
    cdef Cuts cuts = Cuts(hist, n - 1, HistBin(0, 0), node.total, node.count_bits)
    cdef double best = best_of_few_cuts(
        node.regularization.reg_lambda, cuts, config.min_count, config.least_h
    )
    if best == FORBIDDEN:
        return NO_CUT
    return best - node.min_score if best - node.min_score > PRECISION * best else 0


cdef void search_features(
    const SearchConfig* config, const NodeHistogram* nodes, int64_t n, int64_t first, int64_t stop,
    const uint8_t* mask, const uint8_t* is_splittable, HistSearchWorkspace* space,
    BestSplit* best_split,
) noexcept nogil:
    cdef int64_t j, size, score
    cdef double gain, min_score = 0
    cdef bint may_be_quick = n == 1 and is_unbounded(
        nodes.regularization
    ) and not config.random_cuts and config.score_noise == 0
    cdef const HistBin* hist
    for j in range(n):
        min_score += fabs(nodes[j].min_score)
    for j in range(first, stop):
        hist, size = nodes.hist + config.offsets[j], n_codes(config, j)
        if not (mask[j] and is_splittable[j]):
            continue
        if (
            size <= FEW_BINS and may_be_quick and hist[size].h == 0
            and not (config.is_categorical[j] or config.monotonic_cst[j])
        ):
            gain = gain_of_few_bins(config, nodes, hist, size)
        else:
            gain = cut_feature(config, nodes, n, j, False, space).gain
        if gain == NO_CUT and not config.is_categorical[j]:
            best_split.unsplittable.push_back(j)
        score = (bits_of(gain + min_score) + (1 << TIE_BITS - 1)) >> TIE_BITS
        if gain > 0 and is_better(score, j, best_split):
            best_split.feature, best_split.score = j, score


cdef void write_sides(
    const SearchConfig* config, const NodeHistogram* nodes, int64_t n, SplitInfo cut,
    HistSearchWorkspace* space,
    uint8_t* sides,
) noexcept nogil:
    """``space`` still has the order of the cut's categories."""
    cdef int64_t i, missing = n_codes(config, cut.feature)
    if config.is_categorical[cut.feature]:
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
    if has_missing(config, nodes, n, cut.feature):
        sides[missing] = not cut.missing_left


cdef bint sum_left(
    const SearchConfig* config, const NodeHistogram* node, int32_t feature, const uint8_t* sides,
    HistBin* left
) noexcept nogil:
    """Tell whether the rules allow the node this split."""
    cdef const HistBin* hist = node.hist + config.offsets[feature]
    cdef HistBin total = HistBin(0, 0)
    cdef int64_t code
    cdef double score
    for code in range(n_codes(config, feature) + 1):
        if sides[code] == 0:
            add_bin(&total, hist + code)
    left[0] = total
    return (
        is_large(config, node, total.h)
        and is_large(config, node, node.total.h - total.h)
        and FORBIDDEN != score_cuts(
            node.regularization, config.monotonic_cst[feature],
            Cuts(left, 1, HistBin(0, 0), node.total, node.count_bits), &score,
        )
    )


cdef void complete_split(
    const SearchConfig* config, const NodeHistogram* nodes, int64_t n, HistSearchWorkspace* space,
    BestSplit* best_split,
) noexcept nogil:
    cdef int32_t feature = best_split.feature
    cdef HistBin* left_totals = best_split.left_totals.room(n)
    cdef int64_t i
    if feature < 0:
        return
    best_split.cut = cut_feature(config, nodes, n, feature, True, space)
    best_split.sides.resize(n_codes(config, feature) + 1)
    write_sides(config, nodes, n, best_split.cut, space, best_split.sides.data())
    for i in range(n):
        if not sum_left(config, nodes + i, feature, best_split.sides.data(), left_totals + i):
            left_totals[i] = HistBin(0, 0)
