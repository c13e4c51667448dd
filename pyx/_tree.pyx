"""Each criterion's loops over the rows of a node: its value, its impurity and its exact sums."""

from libc.math cimport INFINITY, ceil, fabs, pow
from libc.string cimport memset

from ._criteria cimport (
    ABSOLUTE_ERROR,
    BY_DIVERGENCE,
    GINI,
    LOG_RANK,
    NEWTON,
    SQUARED_ERROR,
    Divergence,
    Scan,
)
from ._sorting cimport code_of, index_of, make_key, sort_by_value, sort_keys
from ._support cimport order_key

cdef double ROUNDER = 6755399441055744.0  # 1.5 * 2^52
cdef double COUNTABLE_WEIGHT = 67108864.0  # 2^26
cdef double RESIDUAL_ROOM = 4  # the mean size of the martingale residuals is at most 2


cdef inline double nearest_whole(double x) noexcept nogil:
    return (x + ROUNDER) - ROUNDER


cdef inline double scale_for(double total) noexcept nogil:
    """The power of two that brings ``total`` just below 2^50."""
    cdef int64_t exponent = (bits_of(total) >> 52) - 1023
    return from_bits((1023 + min(49 - exponent, <int64_t>1000)) << 52)


cdef void round_weights(NodeStats* node) noexcept nogil:
    """Start the items with their weights, and ``total`` with the sum of those."""
    cdef double* items = node.items.room(node.n * node.item_size)
    cdef const double* weights = node.weights
    cdef const uint32_t* rows = node.rows
    cdef int64_t i, size = node.item_size
    cdef double total = 0, scale
    for i in range(node.n):
        items[i * size] = weights[rows[i]]
        total += weights[rows[i]]
    node.weight = total
    node.weight_unit = 1
    node.is_counted = node.whole_weights and total < COUNTABLE_WEIGHT
    if not node.is_counted:
        scale = scale_for(total)
        node.weight_unit = 1 / scale
        total = 0
        for i in range(node.n):
            items[i * size] = max(1.0, nearest_whole(items[i * size] * scale))
            total += items[i * size]
    node.total.room(1 + node.targets.n_outputs * node.targets.n_classes)[0] = total


cdef bint summarise_two_classes(NodeStats* node, int32_t second) noexcept nogil:
    """Between two classes, Gini is twice the variance of a 0/1 target."""
    cdef double* items = node.items.data()
    cdef const int32_t* labels = node.targets.labels
    cdef const uint32_t* rows = node.rows
    cdef double total = 0
    cdef int64_t i
    for i in range(node.n):
        items[2 * i + 1] = from_bits(bits_of(items[2 * i]) & -<int64_t>(labels[rows[i]] == second))
        total += items[2 * i + 1]
    return close_two_classes(node, total)


cdef bint count_two_classes(NodeStats* node) noexcept nogil:
    """Do the work of ``round_weights`` too, in one pass, where the weights need no rounding."""
    cdef double* items = node.items.room(2 * node.n)
    cdef const double* weights = node.weights
    cdef const int32_t* labels = node.targets.labels
    cdef const uint32_t* rows = node.rows
    cdef double weight, amount, total = 0, second = 0
    cdef int64_t i
    for i in range(node.n):
        weight = weights[rows[i]]
        amount = from_bits(bits_of(weight) & -<int64_t>labels[rows[i]])
        items[2 * i], items[2 * i + 1] = weight, amount
        total += weight
        second += amount
    node.weight = node.total.room(3)[0] = total
    node.weight_unit, node.score_unit, node.is_counted = 1, 1 / node.config.criterion.unit, True
    return close_two_classes(node, second)


cdef bint close_two_classes(NodeStats* node, double total) noexcept nogil:
    node.total[1] = total
    node.sum_size = 2
    node.mean_unit = 1
    if node.config.criterion.scan == GINI:
        node.score_unit = 2 * node.weight_unit / node.total[0]
        node.perfect_score = total * (node.total[0] - total)
    return 0 < total < node.total[0]


cdef bint summarise_classes(NodeStats* node) noexcept nogil:
    """Only the classes that are present get a place in the sums."""
    cdef const int32_t* labels = node.targets.labels
    cdef int64_t n_outputs = node.targets.n_outputs, n_classes = node.targets.n_classes
    cdef int64_t i, o, k, last = 0, size = node.item_size
    cdef double* items = node.items.data()
    cdef double* weights = node.class_weights.room(n_outputs * n_classes)
    cdef int32_t* places = node.class_places.room(n_outputs * n_classes)
    cdef double squares = 0
    node.score_unit = node.weight_unit / (n_outputs * node.config.criterion.unit)
    if n_outputs == 1 and n_classes == 2:
        return summarise_two_classes(node, 1)
    memset(weights, 0, n_outputs * n_classes * sizeof(double))
    for o in range(n_outputs):
        for i in range(node.n):
            weights[o * n_classes + labels[node.rows[i] * n_outputs + o]] += items[i * size]
    node.sum_size = 1
    for k in range(n_outputs * n_classes):
        if weights[k] > 0:
            last, places[k] = k, node.sum_size
            node.total[node.sum_size] = weights[k]
            node.sum_size += 1
            squares += weights[k] * weights[k]
    if node.sum_size == 1 + n_outputs:
        return False
    if n_outputs == 1 and node.sum_size == 3:
        return summarise_two_classes(node, last)
    node.is_labelled = True
    for o in range(n_outputs):
        for i in range(node.n):
            items[i * size + 1 + o] = places[o * n_classes + labels[node.rows[i] * n_outputs + o]]
    if node.config.criterion.scan == GINI:
        node.score_unit = node.weight_unit / (node.total[0] * n_outputs)
        if node.is_counted and n_outputs == 1:
            node.score_unit, node.score_offset = 1, squares / node.total[0]
    return True


cdef void rank_targets(NodeStats* node, int64_t output) noexcept nogil:
    """Leave the positions of the node's rows in ``keys``, by rising target."""
    cdef uint64_t* order_keys = node.order_keys.room(node.n)
    cdef uint64_t* keys = node.keys.room(node.n)
    cdef int64_t i
    for i in range(node.n):
        order_keys[i] = order_key(node.targets.y[node.rows[i] * node.targets.n_outputs + output])
        keys[i] = i
    sort_by_value(order_keys, keys, node.spare.room(node.n), node.n)


cdef void prepare_medians(NodeStats* node) noexcept nogil:
    cdef int64_t o, rank, i, n = node.n, n_outputs = node.targets.n_outputs
    cdef uint32_t* ranks = node.target_ranks.room(n * n_outputs)
    cdef double* ordered = node.sorted_targets.room(n * n_outputs)
    cdef const double* item
    for o in range(n_outputs):
        rank_targets(node, o)
        for rank in range(n):
            i = index_of(node.keys[rank])
            item = &node.items[i * node.item_size]
            ranks[o * n + i] = rank
            ordered[o * n + rank] = item[1 + o] / item[0]


cdef bint summarise_targets(NodeStats* node) noexcept nogil:
    """Map the targets to [0, 1] on one scale for all outputs. Halving them avoids overflow."""
    cdef Scan scan = node.config.criterion.scan
    cdef const double* y = node.targets.y
    cdef const uint32_t* rows = node.rows
    cdef int64_t i, o, n = node.n, n_outputs = node.targets.n_outputs, size = node.item_size
    cdef double* items = node.items.data()
    cdef double* origins = node.class_weights.room(n_outputs)
    cdef double low, high, half, amount, total, spread = 0, span = 0
    for o in range(n_outputs):
        low, high = INFINITY, -INFINITY
        for i in range(n):
            items[i * size + 1 + o] = half = y[rows[i] * n_outputs + o] / 2
            low, high = min(low, half), max(high, half)
        origins[o] = 0 if scan == BY_DIVERGENCE else low
        spread, span = max(spread, high - low), max(span, high - origins[o])
    if spread == 0:
        return False
    cdef double steps = scale_for(node.total[0]) if node.is_counted else 1
    for o in range(n_outputs):
        total, low = 0, origins[o]
        for i in range(n):
            amount = (items[i * size + 1 + o] - low) / span * steps
            if scan == BY_DIVERGENCE:  # a positive target must stay positive
                amount = ceil(amount * items[i * size])
            elif node.is_counted:  # so that a weight of 2 is exactly two rows
                amount = nearest_whole(amount) * items[i * size]
            else:
                amount = nearest_whole(amount * items[i * size])
            items[i * size + 1 + o] = amount
            total += amount
        node.total[1 + o] = total
    node.sum_size = size
    node.origin, node.mean_unit = 2 * origins[0], span / steps * 2
    node.score_unit = node.weight_unit / (n_outputs * node.config.criterion.unit)
    if scan == SQUARED_ERROR:
        node.score_unit = node.score_unit * node.mean_unit * (node.mean_unit / node.total[0])
    else:
        node.score_unit *= pow(node.mean_unit, node.config.criterion.degree)
    if scan == ABSOLUTE_ERROR:
        prepare_medians(node)
    return True


cdef bint summarise_gradients(NodeStats* node) noexcept nogil:
    """The Hessian takes the place of the weight."""
    cdef double* items = node.items.room(2 * node.n)
    cdef double* total = node.total.room(2)
    cdef double weight, curvature = 0, magnitude = 0, hessian = 0, gradient = 0
    cdef int64_t i
    node.weight = 0
    for i in range(node.n):
        weight = node.weights[node.rows[i]]
        node.weight += weight
        items[2 * i] = max(0.0, weight * node.targets.hessians[node.rows[i]])
        items[2 * i + 1] = weight * node.targets.y[node.rows[i]]
        curvature += items[2 * i]
        magnitude += fabs(items[2 * i + 1])
    if not (0 < magnitude < INFINITY and curvature < INFINITY):
        return False
    cdef double weight_scale = scale_for(curvature), sum_scale = scale_for(magnitude)
    for i in range(node.n):
        items[2 * i] = max(1.0, nearest_whole(items[2 * i] * weight_scale))
        items[2 * i + 1] = nearest_whole(items[2 * i + 1] * sum_scale)
        hessian += items[2 * i]
        gradient += items[2 * i + 1]
    total[0], total[1] = hessian, gradient
    node.sum_size = 2
    node.weight_unit, node.gradient_unit, node.score_unit = 1 / weight_scale, 1 / sum_scale, 1
    return True


cdef const uint64_t* order_by_time(NodeStats* node) noexcept nogil:
    cdef uint64_t* keys = node.keys.room(node.n)
    cdef uint32_t code, lowest = 0xFFFFFFFFU, highest = 0
    cdef int64_t i
    for i in range(node.n):
        code = <uint32_t>fabs(node.targets.y[node.rows[i]])
        keys[i], lowest, highest = make_key(code, i), min(lowest, code), max(highest, code)
    return sort_keys(keys, node.spare.room(node.n), node.n, lowest, highest)


cdef bint summarise_times(NodeStats* node) noexcept nogil:
    """A target is the rank of a time, from 1, and is negative if the row is censored.

    At an event time with the weights Y at risk and D failing, the cumulative hazard H rises by
    D / Y, and with c = D (Y - D) / (Y - 1), the ``variances`` by c / Y and c / Y². A row's amount
    is its martingale residual: 1 for an event, less H.
    """
    cdef const uint64_t* keys = order_by_time(node)
    cdef const double* y = node.targets.y
    cdef double* items = node.items.data()
    cdef uint32_t* ranks = node.target_ranks.room(node.n)
    cdef int64_t i, row, first = 0, stop
    cdef double at_risk = node.total[0], hazard = 0, total = 0, leaving, failing, c, a = 0, b = 0
    cdef double steps = (scale_for(at_risk) if node.is_counted else 1) / RESIDUAL_ROOM, amount
    node.variances.assign(2, 0)
    while first < node.n:
        stop, leaving, failing = first, 0, 0
        while stop < node.n and code_of(keys[stop]) == code_of(keys[first]):
            row, stop = index_of(keys[stop]), stop + 1
            leaving += items[2 * row]
            failing += items[2 * row] * (y[node.rows[row]] > 0)
        if 0 < failing < at_risk:
            c = failing * (at_risk - failing) / (at_risk - node.is_counted)
            a, b = a + c / at_risk, b + c / at_risk / at_risk
            node.variances.push_back(a)
            node.variances.push_back(b)
        hazard += failing / at_risk
        for i in range(first, stop):
            row = index_of(keys[i])
            ranks[row] = node.variances.size() // 2 - 1
            amount = ((y[node.rows[row]] > 0) - hazard) * steps
            if node.is_counted:
                items[2 * row + 1] = nearest_whole(amount) * items[2 * row]
            else:
                items[2 * row + 1] = nearest_whole(amount * items[2 * row])
            total += items[2 * row + 1]
        at_risk, first = at_risk - leaving, stop
    node.total[1], node.sum_size, node.mean_unit = total, 2, 1 / steps
    node.score_unit = node.weight_unit / steps / steps
    return a > 0


cdef bint compute_stats(NodeStats* node) noexcept nogil:
    cdef bint is_mixed
    node.item_size = 1 + node.targets.n_outputs
    node.is_labelled = False
    node.origin = node.score_offset = 0
    node.perfect_score = 0 if node.n == 2 else INFINITY  # two rows can part in only one way
    if node.config.criterion.scan == NEWTON:
        return summarise_gradients(node)
    if node.whole_weights and node.targets.n_outputs == 1 and node.targets.n_classes == 2:
        is_mixed = count_two_classes(node)
        if node.weight < COUNTABLE_WEIGHT:
            return is_mixed
        node.perfect_score = 0 if node.n == 2 else INFINITY
    round_weights(node)
    if node.targets.labels != NULL:
        return summarise_classes(node)
    if node.config.criterion.scan == LOG_RANK:
        return summarise_times(node)
    return summarise_targets(node)


cdef double describe_classes(NodeStats* node, double weight, double* shares) noexcept nogil:
    cdef int64_t n_outputs = node.targets.n_outputs, n_classes = node.targets.n_classes
    cdef int64_t i, k, row
    cdef Divergence divergence = node.config.criterion.divergence
    cdef double p, impurity = 0
    memset(shares, 0, n_outputs * n_classes * sizeof(double))
    for i in range(node.n):
        row = node.rows[i]
        for k in range(n_outputs):
            shares[k * n_classes + node.targets.labels[row * n_outputs + k]] += node.weights[row]
    for k in range(n_outputs * n_classes):
        if shares[k] > 0:
            shares[k] = p = shares[k] / weight
            if p < 1:
                impurity += p * divergence(1, p) + (1 - p) * divergence(0, p)
    if node.config.monotonic_cst != NULL and n_classes == 2:
        if not node.lower < shares[1] < node.upper:
            shares[1] = min(max(shares[1], node.lower), node.upper)
        shares[0] = 1 - shares[1]
    return impurity


cdef double mean_target(NodeStats* node, int64_t output, double weight) noexcept nogil:
    cdef const double* y = node.targets.y + output
    cdef int64_t i, stride = node.targets.n_outputs
    cdef double value, low = INFINITY, high = -INFINITY, total = 0, share = scale_for(weight)
    share /= 2251799813685248.0  # 2^51: the weights now sum to less than 1, so nothing overflows
    for i in range(node.n):
        value = y[node.rows[i] * stride]
        total += node.weights[node.rows[i]] * share * value
        low, high = min(low, value), max(high, value)
    return min(max(total / (weight * share), low), high)


cdef double median_target(NodeStats* node, int64_t output, double weight) noexcept nogil:
    """Where exactly half the weight lies on each side of a gap, the middle of the gap."""
    cdef const double* y = node.targets.y + output
    cdef int64_t rank, row = 0, following, stride = node.targets.n_outputs
    cdef double below = 0, slack = 1e-13 * weight
    rank_targets(node, output)
    for rank in range(node.n):
        row = node.rows[index_of(node.keys[rank])]
        below += node.weights[row]
        if below > weight / 2 + slack:
            break
        if below >= weight / 2 - slack and rank + 1 < node.n:
            following = node.rows[index_of(node.keys[rank + 1])]
            return y[row * stride] / 2 + y[following * stride] / 2
    return y[row * stride]


cdef double describe_targets(NodeStats* node, double weight, double* values) noexcept nogil:
    cdef Scan scan = node.config.criterion.scan
    cdef int64_t i, o, n_outputs = node.targets.n_outputs
    cdef Divergence divergence = node.config.criterion.divergence
    cdef double y, value, loss, total = 0
    for o in range(n_outputs):
        if node.n == 1:
            value = node.targets.y[node.rows[0] * n_outputs + o]
        elif scan == ABSOLUTE_ERROR:
            value = median_target(node, o, weight)
        else:
            value = mean_target(node, o, weight)
        for i in range(node.n):
            y = node.targets.y[node.rows[i] * n_outputs + o]
            loss = fabs(y - value) if scan == ABSOLUTE_ERROR else divergence(y, value)
            total += node.weights[node.rows[i]] * loss
        values[o] = min(max(value, node.lower), node.upper)
    return total / weight


cdef double describe_gradients(NodeStats* node, double weight, double* values) noexcept nogil:
    """The impurity is the objective, for a unit of weight."""
    cdef double gradient = 0, hessian = 0
    cdef int64_t i, row
    for i in range(node.n):
        row = node.rows[i]
        gradient += node.weights[row] * node.targets.y[row]
        hessian += node.weights[row] * max(0.0, node.targets.hessians[row])
    values[0] = leaf_value(regularization_at(node), gradient, hessian)
    return -leaf_gain(regularization_at(node), gradient, hessian, values[0]) / weight


cdef void describe(NodeStats* node, Node* out, double* values) noexcept nogil:
    cdef double weight = 0, unit = node.targets.n_outputs * node.config.criterion.unit
    cdef int64_t i
    for i in range(node.n):
        weight += node.weights[node.rows[i]]
    out.count, out.weight = node.n, weight
    if node.config.criterion.scan == NEWTON:
        out.impurity = describe_gradients(node, weight, values)
    elif node.targets.labels != NULL:
        out.impurity = describe_classes(node, weight, values) / unit
    else:
        out.impurity = describe_targets(node, weight, values) / unit
