"""The criterion loops: score every cut of a node's rows, taken in the order of one feature.

With W the weight and S the weighted target of the left and right children, a score is

- for variance, and Gini between two classes: (S_L W_R - S_R W_L)² / (W_L W_R);
- for Gini: that, summed over the classes; or with whole weights Σ L_k² / W_L + Σ R_k² / W_R;
- for entropy, Poisson and any other divergence: the decrease of the total loss;
- for the XGBoost gain: ½ [G_L² / (H_L + λ) + G_R² / (H_R + λ) - G² / (H + λ)].

Scores are never negative, so their bits can be compared as integers, without a branch.
"""

from libc.math cimport INFINITY
from libc.string cimport memset

from ._criteria cimport (
    ABSOLUTE_ERROR,
    BY_DIVERGENCE,
    ENTROPY,
    GINI,
    NEWTON,
    SQUARED_ERROR,
    Divergence,
    Scan,
)
from ._elementary cimport logarithm
from ._median cimport score_median_cuts
from ._sorting cimport code_of, index_of
from ._support cimport bits_of, from_bits
from ._tree cimport lowest_bits, newton_gain, newton_value, rounded_score, shrunk_gradient
from ._worker_pool cimport checkpoint

cdef enum:
    TABLE_LIMIT = 1 << 20
    REJECTED = -1


cdef inline int64_t if_cut(const uint64_t* keys, int64_t i, double score) noexcept nogil:
    return bits_of(score) | -<int64_t>(code_of(keys[i]) == code_of(keys[i + 1]))


cdef inline const double* items_of(Summary* node, Run* run) noexcept nogil:
    if run.group_sums == NULL:
        return node.items.data()
    return run.group_sums


cdef inline int64_t score_variance(Summary* node, Run* run, int64_t* scores) noexcept nogil:
    cdef const double* items = items_of(node, run)
    cdef const uint64_t* keys = run.keys
    cdef double weight = node.total[0], total = node.total[1], w = 0, s = 0, gap
    cdef int64_t i, item, score, best = REJECTED
    for i in range(run.first_cut):
        item = 2 * <int64_t>index_of(keys[i])
        w += items[item]
        s += items[item + 1]
    for i in range(run.first_cut, run.stop_cut):
        item = 2 * <int64_t>index_of(keys[i])
        w += items[item]
        s += items[item + 1]
        gap = s * (weight - w) - (total - s) * w
        scores[i] = score = if_cut(keys, i, gap * gap / (w * (weight - w)))
        best = max(best, score)
    return best


cdef int64_t score_gini(Summary* node, Run* run, double* left, int64_t* scores) noexcept nogil:
    """Moving one row changes one class, so the sums of squares are updated, not recomputed."""
    cdef const double* items = node.items.data()
    cdef const double* total = node.total.data()
    cdef const uint64_t* keys = run.keys
    cdef double weight = total[0], w = 0, step, before, left_squares = 0, right_squares = 0
    cdef int64_t i, k, item, score, best = REJECTED
    for k in range(1, node.sum_size):
        right_squares += total[k] * total[k]
    for i in range(run.stop_cut):
        item = 2 * <int64_t>index_of(keys[i])
        step, k = items[item], <int64_t>items[item + 1]
        before = left[k]
        left[k] = before + step
        w += step
        left_squares += step * (2 * before + step)
        right_squares -= step * (2 * (total[k] - before) - step)
        score = if_cut(keys, i, gini_score(left_squares, right_squares, w, weight - w))
        scores[i] = score = score if i >= run.first_cut else REJECTED
        best = max(best, score)
    return best


cdef inline double gini_score(
    double left_squares, double right_squares, double left_weight, double right_weight
) noexcept nogil:
    return (left_squares * right_weight + right_squares * left_weight) / (
        left_weight * right_weight
    )


cdef int64_t score_newton(Summary* node, Run* run, int64_t* scores) noexcept nogil:
    cdef const double* items = items_of(node, run)
    cdef double h_unit = node.weight_unit, g_unit = node.gradient_unit, h = 0, g = 0
    cdef double hessian = node.total[0], gradient = node.total[1], penalty = node.rules.reg_lambda
    cdef double h_left, h_right, g_left, g_right, v_left, v_right, gain
    cdef double value = newton_value(node, gradient * g_unit, hessian * h_unit)
    cdef double parent = newton_gain(node.rules, gradient * g_unit, hessian * h_unit, value)
    # A gain must clear γ, and the rounding error of the terms that it is the difference of.
    cdef double least = node.rules.leaf_penalty + 1e-12 * max(parent, -parent)
    cdef double lightest = node.rules.min_child_weight * (1 - 1e-12)
    cdef bint is_free = node.rules.monotonic_cst == NULL and node.rules.max_delta_step == INFINITY
    cdef int64_t i, item, score, is_valid, best = REJECTED
    for i in range(run.stop_cut):
        item = 2 * <int64_t>index_of(run.keys[i])
        h += items[item]
        g += items[item + 1]
        h_left, h_right = h * h_unit, (hessian - h) * h_unit
        g_left, g_right = g * g_unit, (gradient - g) * g_unit
        is_valid = (min(h_left, h_right) >= lightest) & (i >= run.first_cut)
        if is_free:
            g_left = shrunk_gradient(node.rules, g_left)
            g_right = shrunk_gradient(node.rules, g_right)
            gain = 0.5 * (
                g_left * (g_left / (h_left + penalty)) + g_right * (g_right / (h_right + penalty))
            )
        else:
            v_left = newton_value(node, g_left, h_left)
            v_right = newton_value(node, g_right, h_right)
            is_valid &= run.direction * (v_right - v_left) >= 0
            gain = (
                newton_gain(node.rules, g_left, h_left, v_left)
                + newton_gain(node.rules, g_right, h_right, v_right)
            )
        gain -= parent
        is_valid &= gain > least
        scores[i] = score = if_cut(run.keys, i, gain) | (is_valid - 1)
        best = max(best, score)
    return best


cdef inline double x_log_x(ScanSpace* space, double x) noexcept nogil:
    if x < <double>space.x_log_x.size():
        return space.x_log_x[<int64_t>x]
    return x * logarithm(x)


cdef inline double total_entropy(
    ScanSpace* space, Summary* node, const double* sums, const double* less, double factor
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


cdef inline double divergence_gain(Summary* node, double w, double s, double total) noexcept nogil:
    """What one target gains, if the left child has the weight w and the sum s of its total."""
    cdef Divergence divergence = node.rules.criterion.divergence
    cdef double mean = total / node.total[0], rest = node.total[0] - w
    return w * divergence(s / w, mean) + rest * divergence((total - s) / rest, mean)


cdef inline double divergence_score(Summary* node, const double* left) noexcept nogil:
    """Counts that are all zero in a child would predict a mean that rules out any other."""
    cdef const double* total = node.total.data()
    cdef bint has_labels = node.rules.criterion.has_labels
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
    Summary* node, const double* left, ScanSpace* space, double parent
) noexcept nogil:
    cdef const double* total = node.total.data()
    cdef double right_weight = total[0] - left[0], gap, squares = 0, right_squares = 0
    cdef int64_t k
    cdef Scan scan = node.rules.criterion.scan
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
    Summary* node, Run* run, double* left, ScanSpace* space, int64_t* scores
) noexcept nogil:
    """Running sums of squares round, so they only shortlist the cuts to be scored exactly."""
    cdef const double* items = node.items.data()
    cdef const uint64_t* keys = run.keys
    cdef double* rough = space.losses.room(node.n)
    cdef int64_t i, k, item, score, best = REJECTED
    cdef double step, squares = 0, w = 0
    for i in range(node.n - 1, run.first_cut, -1):
        item = 2 * <int64_t>index_of(keys[i])
        step, k = items[item], <int64_t>items[item + 1]
        squares += step * (2 * left[k] + step)
        left[k] += step
        w += step
        rough[i - 1] = squares / w
    memset(left, 0, node.sum_size * sizeof(double))
    squares = w = 0
    for i in range(run.stop_cut):
        item = 2 * <int64_t>index_of(keys[i])
        step, k = items[item], <int64_t>items[item + 1]
        squares += step * (2 * left[k] + step)
        left[k] += step
        w += step
        scores[i] = score = if_cut(keys, i, rough[i] + squares / w) | -<int64_t>(i < run.first_cut)
        best = max(best, score)
    if best < 0:
        return REJECTED
    cdef int64_t shortlisted = bits_of(from_bits(best) * (1 - 1e-11 - 1e-15 * node.n))
    # Take the rows off again, down to the first cut on the list.
    left[0], best, k = w, REJECTED, run.stop_cut - 1
    for i in range(run.stop_cut - 1, run.first_cut - 1, -1):
        if scores[i] < shortlisted:
            continue
        while k > i:
            item = 2 * <int64_t>index_of(keys[k])
            left[0] -= items[item]
            left[<int64_t>items[item + 1]] -= items[item]
            k -= 1
        rough[i] = score_sums(node, left, space, 0)
        best = max(best, bits_of(rough[i]))
    for i in range(run.first_cut, run.stop_cut):
        scores[i] = bits_of(rough[i]) if scores[i] >= shortlisted else REJECTED
    return best


cdef int64_t score_any(
    Summary* node, Run* run, double* left, ScanSpace* space, int64_t* scores
) noexcept nogil:
    """Any criterion that follows from the children's sums, with or without a constraint."""
    cdef const double* total = node.total.data()
    cdef int64_t i, k, index, best = REJECTED
    cdef double parent = 0
    if node.rules.criterion.scan == ENTROPY and node.is_counted:
        for k in range(space.x_log_x.size(), min(<int64_t>total[0] + 1, <int64_t>TABLE_LIMIT)):
            space.x_log_x.push_back(k * logarithm(k))
        parent = total_entropy(space, node, total, total, 0)
    for i in range(run.stop_cut):
        index = index_of(run.keys[i])
        if run.group_sums == NULL:
            add_item(node, left, &node.items[index * node.item_size])
        else:
            for k in range(node.sum_size):
                left[k] += run.group_sums[index * node.sum_size + k]
        scores[i] = REJECTED
        if i < run.first_cut or code_of(run.keys[i]) == code_of(run.keys[i + 1]):
            continue
        if i & 4095 == 4095:
            checkpoint()
        if run.direction == 0 or respects_direction(
            node, run.direction, left[1] / left[0], (total[1] - left[1]) / (total[0] - left[0])
        ):
            scores[i] = bits_of(score_sums(node, left, space, parent))
            best = max(best, scores[i])
    return best


cdef void keep_leaves_large(Summary* node, Run* run) noexcept nogil:
    """Narrow the cuts to those that leave enough rows, and enough weight, on both sides."""
    cdef int64_t i, index, least = node.rules.min_samples_leaf, count = 0
    cdef int64_t size = node.item_size if run.group_sums == NULL else node.sum_size
    cdef double weight = 0, lightest = node.min_weight_leaf / node.weight_unit
    if run.group_sums == NULL:
        run.first_cut = max(run.first_cut, least - 1)
        run.stop_cut = min(run.stop_cut, node.n - least)
        if lightest == 0:
            return
    for i in range(run.stop_cut):
        index = index_of(run.keys[i])
        count += 1 if run.group_sums == NULL else run.group_counts[index]
        weight += items_of(node, run)[index * size]
        if count < least or weight < lightest:
            run.first_cut = max(run.first_cut, i + 1)
        if node.n - count < least or node.total[0] - weight < lightest:
            run.stop_cut = i
            return


cdef int64_t best_cut(Summary* node, Run run, ScanSpace* space, int64_t* bar) noexcept nogil:
    cdef Scan scan = node.rules.criterion.scan
    cdef int64_t* scores = space.scores.room(run.n_keys)
    cdef int64_t best, cut
    cdef double* left
    if node.rules.min_samples_leaf > 1 or node.min_weight_leaf > 0:
        keep_leaves_large(node, &run)
    if run.first_cut >= run.stop_cut:
        return -1
    if scan == NEWTON:
        best = score_newton(node, &run, scores)
    elif scan == ABSOLUTE_ERROR:
        best = score_median_cuts(node, &run, space)
    elif scan in (GINI, SQUARED_ERROR) and node.sum_size == 2 and not run.direction:
        best = score_variance(node, &run, scores)
    else:
        left = space.sums.room(node.sum_size)
        memset(left, 0, node.sum_size * sizeof(double))
        if (
            scan != GINI or not node.is_labelled or node.targets.n_outputs > 1
            or run.group_sums != NULL or run.stop_cut - run.first_cut == 1
        ):
            best = score_any(node, &run, left, space, scores)
        elif node.is_counted:
            best = score_gini(node, &run, left, scores)
        else:
            best = score_weighted_gini(node, &run, left, space, scores)
    if best < 0 or rounded_score(from_bits(best)) <= bar[0]:
        return -1
    bar[0] = rounded_score(from_bits(best))
    best = max(<int64_t>0, lowest_bits(bar[0]))
    cut = run.first_cut
    while scores[cut] < best:
        cut += 1
    return cut
