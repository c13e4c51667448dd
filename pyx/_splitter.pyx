"""The criterion loops: score every cut of a node's rows, or of its histogram, along one feature.

With W the weight and S the weighted target of the left and right children, a score is

- for variance, and Gini between two classes: (S_L W_R - S_R W_L)² / (W_L W_R);
- for Gini: that, summed over the classes; or with whole weights Σ L_k² / W_L + Σ R_k² / W_R;
- for entropy, Poisson and any other divergence: the decrease of the total loss;
- for the log-rank test: its statistic, (observed - expected events on the left)² / variance;
- for the XGBoost gain: ½ [G_L² / (H_L + λ) + G_R² / (H_R + λ) - G² / (H + λ)].

The scores of rows are never negative, so their bits can be compared as integers, without a branch.
"""

from libc.math cimport INFINITY
from libc.string cimport memset

from ._criteria cimport (
    ABSOLUTE_ERROR,
    BY_DIVERGENCE,
    ENTROPY,
    GINI,
    LOG_RANK,
    NEWTON,
    Divergence,
    Scan,
)
from ._elementary cimport logarithm
from ._hist_bin cimport as_real, count_of
from ._median cimport score_median_cuts
from ._sorting cimport code_of, index_of
from ._support cimport bits_of, from_bits, use_simd
from ._tree cimport (
    FORBIDDEN,
    bounded_gain_of_pair,
    leaf_gain,
    leaf_value,
    lowest_bits,
    optimal_gain,
    optimal_gain_of_pair,
    regularization_at,
    rounded_score,
    shrunk_gradient,
)
from ._worker_pool cimport checkpoint

cdef enum:
    TABLE_LIMIT = 1 << 20
    REJECTED = -1
    CUTS_AT_A_TIME = 64


ctypedef double (*PairGain)(double, double, double, double) noexcept nogil
ctypedef double (*BinScan)(LeafRegularization, int, Cuts, double*) noexcept nogil

cdef extern from "scan.h" nogil:
    double scan_by_fours "ENSEMBLE_SCAN_BY_FOURS"(PairGain, Cuts, double, double*)
    double vectorised "ENSEMBLE_VECTORISED"(BinScan, LeafRegularization, int, Cuts, double*)


cdef inline int64_t if_cut(const uint64_t* keys, int64_t i, double score) noexcept nogil:
    return bits_of(score) | -<int64_t>(code_of(keys[i]) == code_of(keys[i + 1]))


cdef inline const double* items_of(NodeStats* node, SortedSamples* samples) noexcept nogil:
    if samples.group_sums == NULL:
        return node.items.data()
    return samples.group_sums


cdef inline int64_t score_variance(
    NodeStats* node, SortedSamples* samples, int64_t* scores
) noexcept nogil:
    cdef const double* items = items_of(node, samples)
    cdef const uint64_t* keys = samples.keys
    cdef double weight = node.total[0], total = node.total[1], w = 0, s = 0
    cdef int64_t i, item, score, best = REJECTED
    for i in range(samples.first_cut):
        item = 2 * <int64_t>index_of(keys[i])
        w += items[item]
        s += items[item + 1]
    for i in range(samples.first_cut, samples.stop_cut):
        item = 2 * <int64_t>index_of(keys[i])
        w += items[item]
        s += items[item + 1]
        scores[i] = score = if_cut(keys, i, variance_score(w, s, weight, total))
        best = max(best, score)
    return best


cdef int64_t score_gini(
    NodeStats* node, SortedSamples* samples, double* left, int64_t* scores
) noexcept nogil:
    """Moving one row changes one class, so the sums of squares are updated, not recomputed."""
    cdef const double* items = node.items.data()
    cdef const double* total = node.total.data()
    cdef const uint64_t* keys = samples.keys
    cdef double weight = total[0], w = 0, step, before, left_squares = 0, right_squares = 0
    cdef int64_t i, k, item, score, best = REJECTED
    for k in range(1, node.sum_size):
        right_squares += total[k] * total[k]
    for i in range(samples.stop_cut):
        item = 2 * <int64_t>index_of(keys[i])
        step, k = items[item], <int64_t>items[item + 1]
        before = left[k]
        left[k] = before + step
        w += step
        left_squares += step * (2 * before + step)
        right_squares -= step * (2 * (total[k] - before) - step)
        score = if_cut(keys, i, gini_score(left_squares, right_squares, w, weight - w))
        scores[i] = score = score if i >= samples.first_cut else REJECTED
        best = max(best, score)
    return best


cdef inline double gini_score(
    double left_squares, double right_squares, double left_weight, double right_weight
) noexcept nogil:
    return (left_squares * right_weight + right_squares * left_weight) / (
        left_weight * right_weight
    )


cdef int64_t score_newton(NodeStats* node, SortedSamples* samples, int64_t* scores) noexcept nogil:
    cdef const double* items = items_of(node, samples)
    cdef double h_unit = node.weight_unit, g_unit = node.gradient_unit, h = 0, g = 0
    cdef double hessian = node.total[0], gradient = node.total[1]
    cdef double h_left, h_right, g_left, g_right, gain
    cdef LeafRegularization r = regularization_at(node)
    cdef double value = leaf_value(r, gradient * g_unit, hessian * h_unit)
    cdef double parent = leaf_gain(r, gradient * g_unit, hessian * h_unit, value)
    # A gain must clear γ, and the rounding error of the terms that it is the difference of.
    cdef double least = node.config.leaf_penalty + 1e-12 * max(parent, -parent)
    cdef double lightest = node.config.min_child_weight * (1 - 1e-12)
    cdef bint is_free = node.config.monotonic_cst == NULL and node.config.max_delta_step == INFINITY
    cdef int64_t i, item, score, is_valid, best = REJECTED
    for i in range(samples.stop_cut):
        item = 2 * <int64_t>index_of(samples.keys[i])
        h += items[item]
        g += items[item + 1]
        h_left, h_right = h * h_unit, (hessian - h) * h_unit
        g_left, g_right = g * g_unit, (gradient - g) * g_unit
        is_valid = (min(h_left, h_right) >= lightest) & (i >= samples.first_cut)
        if is_free:
            gain = optimal_gain(shrunk_gradient(r, g_left), h_left + r.reg_lambda)
            gain += optimal_gain(shrunk_gradient(r, g_right), h_right + r.reg_lambda)
        else:
            gain = bounded_gain_of_pair(r, samples.direction, g_left, h_left, g_right, h_right)
        gain -= parent
        is_valid &= gain > least
        scores[i] = score = if_cut(samples.keys, i, gain) | (is_valid - 1)
        best = max(best, score)
    return best


cdef int64_t score_log_rank(
    NodeStats* node, SortedSamples* samples, ScanWorkspace* space, int64_t* scores
) noexcept nogil:
    """With A and B a row's ``variances``, the variance is Σ w A - Σ Σ w w min(B, B) over the left.

    A Fenwick tree over the target ranks holds the left rows' sums of w and of w B.
    """
    cdef int64_t i, row, place, size = node.variances.size() // 2, best = REJECTED
    cdef double* tree = space.sums.room(2 * size + 2)
    cdef const double* own
    cdef double w, weight = 0, excess = 0, linear = 0, pairs = 0, earlier, earlier_terms
    memset(tree, 0, (2 * size + 2) * sizeof(double))
    for i in range(samples.stop_cut):
        row = index_of(samples.keys[i])
        w, own = node.items[2 * row], &node.variances[2 * node.target_ranks[row]]
        place, earlier, earlier_terms = node.target_ranks[row], 0, 0
        while place > 0:
            earlier, earlier_terms = earlier + tree[2 * place], earlier_terms + tree[2 * place + 1]
            place &= place - 1
        place = node.target_ranks[row] + 1
        while place <= size:
            tree[2 * place] += w
            tree[2 * place + 1] += w * own[1]
            place += place & -place
        pairs += w * (2 * earlier_terms + own[1] * (2 * (weight - earlier) + w))
        weight, excess, linear = weight + w, excess + node.items[2 * row + 1], linear + w * own[0]
        scores[i] = REJECTED
        if i >= samples.first_cut and linear - pairs > 1e-10 * linear:
            scores[i] = if_cut(samples.keys, i, excess * excess / (linear - pairs))
        best = max(best, scores[i])
    return best


cdef inline double x_log_x(ScanWorkspace* space, double x) noexcept nogil:
    if x < <double>space.x_log_x.size():
        return space.x_log_x[<int64_t>x]
    return x * logarithm(x)


cdef inline double total_entropy(
    ScanWorkspace* space, NodeStats* node, const double* sums, const double* less, double factor
) noexcept nogil:
    """The entropy, times the weight, of the classes in ``sums - factor * less``."""
    cdef double weight = sums[0] - factor * less[0], part = 0, rest
    cdef int64_t k
    for k in range(1, node.sum_size):
        part += x_log_x(space, sums[k] - factor * less[k])
    if not node.is_labelled:
        rest = weight - (sums[1] - factor * less[1])
        part += x_log_x(space, rest)
    return node.targets.n_outputs * x_log_x(space, weight) - part


cdef inline double divergence_gain(
    NodeStats* node, double w, double s, double total
) noexcept nogil:
    """What one target gains, if the left child has the weight w and the sum s of its total."""
    cdef Divergence divergence = node.config.criterion.divergence
    cdef double mean = total / node.total[0], rest = node.total[0] - w
    return w * divergence(s / w, mean) + rest * divergence((total - s) / rest, mean)


cdef inline double divergence_score(NodeStats* node, const double* left) noexcept nogil:
    """Counts that are all zero in a child would predict a mean that rules out any other."""
    cdef const double* total = node.total.data()
    cdef bint has_labels = node.config.criterion.has_labels
    cdef double score = 0
    cdef int64_t k
    for k in range(1, node.sum_size):
        if not has_labels and total[k] > 0 and not 0 < left[k] < total[k]:
            return REJECTED
        score += divergence_gain(node, left[0], left[k], total[k])
    if has_labels and not node.is_labelled:  # the first of two classes has no sum
        score += divergence_gain(node, left[0], left[0] - left[1], total[0] - total[1])
    return max(score, 0.0)


cdef inline double score_sums(
    NodeStats* node, const double* left, ScanWorkspace* space, double parent
) noexcept nogil:
    cdef const double* total = node.total.data()
    cdef double right_weight = total[0] - left[0], gap, squares = 0, right_squares = 0
    cdef int64_t k
    cdef Scan scan = node.config.criterion.scan
    if scan == BY_DIVERGENCE or scan == ENTROPY and not node.is_counted:
        return divergence_score(node, left)
    if scan == ENTROPY:  # whole counts have their logarithms in a table
        gap = total_entropy(space, node, left, left, 0) + total_entropy(space, node, total, left, 1)
        return max(parent - gap, 0.0)
    if node.score_offset > 0:
        for k in range(1, node.sum_size):
            squares += left[k] * left[k]
            right_squares += (total[k] - left[k]) * (total[k] - left[k])
        return gini_score(squares, right_squares, left[0], right_weight)
    for k in range(1, node.sum_size):
        gap = left[k] * right_weight - (total[k] - left[k]) * left[0]
        squares += gap * gap
    return squares / (left[0] * right_weight)


cdef int64_t score_weighted_gini(
    NodeStats* node, SortedSamples* samples, double* left, ScanWorkspace* space, int64_t* scores
) noexcept nogil:
    """Running sums of squares round, so they only shortlist the cuts to be scored exactly."""
    cdef const double* items = node.items.data()
    cdef const uint64_t* keys = samples.keys
    cdef double* rough = space.losses.room(node.n)
    cdef int64_t i, k, item, score, best = REJECTED
    cdef double step, squares = 0, w = 0
    for i in range(node.n - 1, samples.first_cut, -1):
        item = 2 * <int64_t>index_of(keys[i])
        step, k = items[item], <int64_t>items[item + 1]
        squares += step * (2 * left[k] + step)
        left[k] += step
        w += step
        rough[i - 1] = squares / w
    memset(left, 0, node.sum_size * sizeof(double))
    squares = w = 0
    for i in range(samples.stop_cut):
        item = 2 * <int64_t>index_of(keys[i])
        step, k = items[item], <int64_t>items[item + 1]
        squares += step * (2 * left[k] + step)
        left[k] += step
        w += step
        scores[i] = score = if_cut(
            keys, i, rough[i] + squares / w
        ) | -<int64_t>(i < samples.first_cut)
        best = max(best, score)
    if best < 0:
        return REJECTED
    cdef int64_t shortlisted = bits_of(from_bits(best) * (1 - 1e-11 - 1e-15 * node.n))
    # Take the rows off again, down to the first cut on the list.
    left[0], best, k = w, REJECTED, samples.stop_cut - 1
    for i in range(samples.stop_cut - 1, samples.first_cut - 1, -1):
        if scores[i] < shortlisted:
            continue
        while k > i:
            item = 2 * <int64_t>index_of(keys[k])
            left[0] -= items[item]
            left[<int64_t>items[item + 1]] -= items[item]
            k -= 1
        rough[i] = score_sums(node, left, space, 0)
        best = max(best, bits_of(rough[i]))
    for i in range(samples.first_cut, samples.stop_cut):
        scores[i] = bits_of(rough[i]) if scores[i] >= shortlisted else REJECTED
    return best


cdef int64_t score_any(
    NodeStats* node, SortedSamples* samples, double* left, ScanWorkspace* space, int64_t* scores
) noexcept nogil:
    """Any criterion that follows from the children's sums, with or without a constraint."""
    cdef const double* total = node.total.data()
    cdef int64_t i, k, index, best = REJECTED
    cdef double parent = 0
    if node.config.criterion.scan == ENTROPY and node.is_counted:
        for k in range(space.x_log_x.size(), min(<int64_t>total[0] + 1, <int64_t>TABLE_LIMIT)):
            space.x_log_x.push_back(k * logarithm(k))
        parent = total_entropy(space, node, total, total, 0)
    for i in range(samples.stop_cut):
        index = index_of(samples.keys[i])
        if samples.group_sums == NULL:
            add_item(node, left, &node.items[index * node.item_size])
        else:
            for k in range(node.sum_size):
                left[k] += samples.group_sums[index * node.sum_size + k]
        scores[i] = REJECTED
        if i < samples.first_cut or code_of(samples.keys[i]) == code_of(samples.keys[i + 1]):
            continue
        if i & 4095 == 4095:
            checkpoint()
        if samples.direction == 0 or respects_direction(
            node, samples.direction, left[1] / left[0], (total[1] - left[1]) / (total[0] - left[0])
        ):
            scores[i] = bits_of(score_sums(node, left, space, parent))
            best = max(best, scores[i])
    return best


cdef void keep_leaves_large(NodeStats* node, SortedSamples* samples) noexcept nogil:
    """Narrow the cuts to those that leave enough rows, and enough weight, on both sides."""
    cdef int64_t i, index, least = node.config.min_samples_leaf, count = 0
    cdef int64_t size = node.item_size if samples.group_sums == NULL else node.sum_size
    cdef double weight = 0, lightest = node.min_weight_leaf / node.weight_unit
    if samples.group_sums == NULL:
        samples.first_cut = max(samples.first_cut, least - 1)
        samples.stop_cut = min(samples.stop_cut, node.n - least)
        if lightest == 0:
            return
    for i in range(samples.stop_cut):
        index = index_of(samples.keys[i])
        count += 1 if samples.group_sums == NULL else samples.group_counts[index]
        weight += items_of(node, samples)[index * size]
        if least > 1 and count < least or weight < lightest:
            samples.first_cut = max(samples.first_cut, i + 1)
        if least > 1 and node.n - count < least or node.total[0] - weight < lightest:
            samples.stop_cut = i
            return


cdef int64_t best_cut(
    NodeStats* node, SortedSamples samples, ScanWorkspace* space, int64_t* min_score
) noexcept nogil:
    cdef Scan scan = node.config.criterion.scan
    cdef int64_t* scores = space.scores.room(samples.n_keys)
    cdef int64_t best, cut
    cdef double* left
    if node.config.min_samples_leaf > 1 or node.min_weight_leaf > 0:
        keep_leaves_large(node, &samples)
    if samples.first_cut >= samples.stop_cut:
        return -1
    if scan == NEWTON:
        best = score_newton(node, &samples, scores)
    elif scan == LOG_RANK:
        best = score_log_rank(node, &samples, space, scores)
    elif scan == ABSOLUTE_ERROR:
        best = score_median_cuts(node, &samples, space)
    elif scores_by_variance(node) and not samples.direction:
        best = score_variance(node, &samples, scores)
    else:
        left = space.sums.room(node.sum_size)
        memset(left, 0, node.sum_size * sizeof(double))
        if (
            scan != GINI or not node.is_labelled or node.targets.n_outputs > 1
            or samples.group_sums != NULL or samples.stop_cut - samples.first_cut == 1
        ):
            best = score_any(node, &samples, left, space, scores)
        elif node.is_counted:
            best = score_gini(node, &samples, left, scores)
        else:
            best = score_weighted_gini(node, &samples, left, space, scores)
    if best < 0 or rounded_score(from_bits(best)) <= min_score[0]:
        return -1
    min_score[0] = rounded_score(from_bits(best))
    best = max(<int64_t>0, lowest_bits(min_score[0]))
    cut = samples.first_cut
    while scores[cut] < best:
        cut += 1
    return cut


cdef inline double scan_bins(
    LeafRegularization r, int direction, Cuts cuts, double* scores
) noexcept nogil:
    """The running sums come first, so that the loop over the gains can be vectorised."""
    cdef double g = as_real(cuts.total.g), h = as_real(cuts.total.h >> cuts.count_bits)
    cdef int64_t[CUTS_AT_A_TIME] g_sums, h_sums
    cdef int64_t i, n, first = 0, best = 0
    cdef HistBin total = cuts.before
    cdef double g_left, h_left, highest = FORBIDDEN
    cdef bint is_free = is_unbounded(r) and direction == 0
    while first < cuts.n:
        n = min(<int64_t>CUTS_AT_A_TIME, cuts.n - first)
        for i in range(n):
            total.g += cuts.hist[first + i].g
            total.h += cuts.hist[first + i].h
            g_sums[i], h_sums[i] = total.g, total.h >> cuts.count_bits
        for i in range(n):
            g_left, h_left = as_real(g_sums[i]), as_real(h_sums[i])
            if is_free:
                scores[first + i] = optimal_gain_of_pair(
                    g_left, h_left + r.reg_lambda, g - g_left, (h - h_left) + r.reg_lambda
                )
            else:
                scores[first + i] = bounded_gain_of_pair(
                    r, direction, g_left, h_left, g - g_left, h - h_left
                )
        for i in range(n):
            best = max(best, bits_of(scores[first + i]))
        first += n
    if best > 0:
        return from_bits(best)
    # Bits are in the order of the numbers only from 0 up, and bounds can push scores below it.
    for i in range(cuts.n):
        highest = max(highest, scores[i])
    return highest


cdef double score_cuts(
    LeafRegularization r, int direction, Cuts cuts, double* scores
) noexcept nogil:
    if use_simd and cuts.n >= 4 and direction == 0 and is_unbounded(r):
        return scan_by_fours(optimal_gain_of_pair, cuts, r.reg_lambda, scores)
    return vectorised(scan_bins, r, direction, cuts, scores)


cdef double best_of_few_cuts(
    double reg_lambda, Cuts cuts, int64_t min_count, uint64_t least_h
) noexcept nogil:
    cdef double g = cuts.total.g, h = <int64_t>(cuts.total.h >> cuts.count_bits)
    cdef double score, h_left, best = 0
    cdef HistBin left = cuts.before, right
    cdef int64_t i, is_allowed, any_allowed = False
    for i in range(cuts.n):
        left.g += cuts.hist[i].g
        left.h += cuts.hist[i].h
        right, h_left = HistBin(0, cuts.total.h - left.h), <int64_t>(left.h >> cuts.count_bits)
        score = optimal_gain_of_pair(
            left.g, h_left + reg_lambda, g - left.g, (h - h_left) + reg_lambda
        )
        is_allowed = (min(left.h, right.h) >= least_h) & (
            min(count_of(left, cuts.count_bits), count_of(right, cuts.count_bits)) >= min_count
        )
        best = max(best, from_bits(bits_of(score) & -is_allowed))
        any_allowed |= is_allowed
    return best if any_allowed else FORBIDDEN
