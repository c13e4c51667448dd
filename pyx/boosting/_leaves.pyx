"""Refit the leaves of a grown tree to quantiles of their residuals, or to Huber's minimiser."""

from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memset
from libcpp.algorithm cimport min_element, nth_element

from ._objective cimport HUBER, QUANTILE, RowData
from ._sums cimport ExactSum, add_terms, value_of_sum
from ._support cimport keyed_bits
from ._worker_pool cimport run_subtasks, run_tasks

cdef enum:
    HUBER_STEPS = 60
    SHARED_ROWS = 1 << 12
    WEIGHTS_AT_A_TIME = 256
    QUARTILE_ROWS = 1 << 10  # about how many rows give the quartiles of the residuals

cdef dict RULES = {"lower": LOWER, "midpoint": MIDPOINT, "linear": LINEAR}


cdef double weight_of(const Item* items, int64_t n) noexcept nogil:
    """The sum is exact, since the order that ``nth_element`` leaves depends on the C++ library."""
    cdef ExactSum total
    cdef double[WEIGHTS_AT_A_TIME] weights
    cdef int64_t i, size
    memset(&total, 0, sizeof(total))
    while n > 0:
        size = min(n, <int64_t>WEIGHTS_AT_A_TIME)
        for i in range(size):
            weights[i] = items[i].second
        add_terms(&total, weights, size)
        items, n = items + size, n - size
    return value_of_sum(&total)


cdef int64_t select(Item* items, int64_t n, double target, double* below) noexcept nogil:
    """Put in its sorted place the first item at which the running weight reaches ``target``."""
    cdef int64_t first = 0, stop = n, middle
    cdef double weight
    below[0] = 0
    while stop - first > 1:
        middle = (first + stop) // 2
        nth_element(items + first, items + middle, items + stop)
        weight = weight_of(items + first, middle - first)
        if below[0] + weight >= target:
            stop = middle
        else:
            first = middle
            below[0] += weight
    return first


cdef double quantile_of(Groups* r, Item* items, int64_t n) noexcept nogil:
    """Return the least value at which the running weight reaches ``level`` of the whole.

    Where it does so exactly, MIDPOINT takes the middle of the gap to the next value. LINEAR is
    NumPy's default; with weights it is MIDPOINT.
    """
    cdef double total = weight_of(items, n) if r.is_weighted else n
    cdef double below, target = r.level * total, slack = 1e-13 * total, share = 0
    cdef bint is_midpoint = r.rule == MIDPOINT or r.rule == LINEAR and r.is_weighted
    cdef int64_t place
    if r.is_weighted:
        place = select(items, n, target - slack, &below)
    else:
        if r.rule == LINEAR:
            place = <int64_t>(r.level * (n - 1))
            share = r.level * (n - 1) - place
        else:
            place = min(<int64_t>max(target - slack, 0.0), n - 1)
        nth_element(items, items + place, items + n)
        below = place
    if is_midpoint and below + items[place].second <= target + slack:
        share = 0.5
    if share == 0 or place + 1 == n:
        return items[place].first
    cdef double above = min_element(items + place + 1, items + n)[0].first
    return items[place].first * (1 - share) + share * above


cdef double huber_minimiser(Groups* r, const Item* items, int64_t n, double value) noexcept nogil:
    """Find the root of Σ clip(residual - value), by Newton steps in a bracket about the median."""
    cdef double delta = r.huber_delta, low = value - delta, high = value + delta
    cdef double weight = weight_of(items, n) if r.is_weighted else n, pull, curvature, gap
    cdef int64_t i, _
    for _ in range(HUBER_STEPS):
        pull = curvature = 0
        for i in range(n):
            gap = items[i].first - value
            pull += items[i].second * min(max(gap, -delta), delta)
            curvature += items[i].second * (fabs(gap) < delta)
        if r.is_one_step:
            return value + pull / weight
        if fabs(pull) <= 1e-12 * weight * max(delta, 1e-3 * fabs(value)):
            break
        if pull > 0:
            low = value
        else:
            high = value
        value += pull / curvature
        if not low < value < high:
            value = low / 2 + high / 2
    return value


cdef void minimise_group(void* context, int64_t group, int _worker) noexcept nogil:
    cdef Groups* r = <Groups*>context
    cdef Item* items = r.items.data() + r.starts[group]
    cdef int64_t i, n = r.starts[group + 1] - r.starts[group]
    cdef Vector[Item] in_order  # a selection leaves an order that depends on the C++ library
    for i in range(n if r.huber_delta > 0 else 0):
        in_order.push_back(items[i])
    r.results[group] = quantile_of(r, items, n) if n > 0 else 0
    if not in_order.empty():
        r.results[group] = huber_minimiser(r, in_order.data(), n, r.results[group])


cdef void group_residuals(
    Groups* r, Shard shard, int64_t output, const int32_t* group_of_row, int64_t n_groups,
    bint only_sampled,
) noexcept nogil:
    """A counting sort. ``starts[group + 1]`` is the group's cursor, and ends as its stop."""
    cdef RowData rows = shard.rows
    cdef const double* y = rows.y + output % rows.n_targets
    cdef int64_t i, group, width = shard.objective.n_outputs
    cdef bint takes_all = not (only_sampled and shard.has_sample)
    r.starts.assign(n_groups + 2, 0)
    r.is_weighted = rows.weights != NULL
    cdef int64_t* starts = r.starts.data()
    cdef Item* items = r.items.room(rows.n_rows)
    for i in range(rows.n_rows):
        starts[2 + (group_of_row[i] if group_of_row else 0)] += takes_all | shard.mask[i]
    for group in range(n_groups):
        starts[group + 2] += starts[group + 1]
    for i in range(rows.n_rows):
        if takes_all or shard.mask[i]:
            group = group_of_row[i] if group_of_row else 0
            items[starts[group + 1]] = Item(
                y[i * rows.n_targets] - rows.raw[i * width + output],
                rows.weights[i] if rows.weights else 1.0,
            )
            starts[group + 1] += 1


cdef void add_trend(Groups* r, Shard shard, int64_t output, double size) noexcept nogil:
    """Add ``size`` for each interquartile range from the median residual, up to two."""
    cdef RowData rows = shard.rows
    cdef const double* y = rows.y + output % rows.n_targets
    cdef const double* raw = rows.raw + output
    cdef int64_t i = 0, width = shard.objective.n_outputs
    cdef double[3] quartiles
    cdef double gap
    r.items.clear()
    while i < rows.n_rows:
        gap = raw[i * width] - y[i * rows.n_targets]
        r.items.push_back(Item(gap, rows.weights[i] if rows.weights else 1.0))
        i += 1 + keyed_bits(0, i) % (1 + 2 * (rows.n_rows // QUARTILE_ROWS))
    r.is_weighted = True
    for i in range(3):
        r.level = (i + 1) / 4.0
        quartiles[i] = quantile_of(r, r.items.data(), r.items.size())
    cdef double spread = max(quartiles[2] - quartiles[0], 1e-300)
    cdef double* pairs = shard.pairs + 2 * output * rows.n_rows
    for i in range(rows.n_rows):
        gap = (raw[i * width] - y[i * rows.n_targets] - quartiles[1]) / spread
        pairs[2 * i] += size * min(max(gap, -2.0), 2.0) * pairs[2 * i + 1]


cdef void enforce_monotonic(
    FlatTree* tree, const int8_t* directions, double* values
) noexcept nogil:
    """A constrained split parts all that lies below it halfway between its children's values."""
    cdef Vector[Item] bounds
    cdef int64_t node, low, high
    cdef double middle, lower, upper
    bounds.assign(tree.right.size(), Item(-INFINITY, INFINITY))
    for node in range(<int64_t>tree.right.size()):
        lower, upper = bounds[node].first, bounds[node].second
        values[node] = min(max(values[node], lower), upper)
        if tree.right[node] < 0:
            continue
        low, high = node + 1, tree.right[node]
        bounds[low] = bounds[high] = bounds[node]
        if directions[tree.feature[node]] != 0:
            middle = min(max(values[low] / 2 + values[high] / 2, lower), upper)
            if directions[tree.feature[node]] < 0:
                low, high = high, low
            bounds[low].second = bounds[high].first = middle


cdef void set_inner_values(FlatTree* tree, const int8_t* directions) noexcept nogil:
    """A split's value is the weighted mean of its leaves."""
    cdef int64_t node, n = tree.right.size(), leaf = tree.leaf_value.size(), inner = 0
    cdef Vector[double] totals, weights, values
    totals.resize(n)
    weights.resize(n)
    values.resize(n)
    for node in range(n - 1, -1, -1):
        if tree.right[node] < 0:
            leaf -= 1
            values[node], weights[node] = tree.leaf_value[leaf], tree.leaf_weight[leaf]
            totals[node] = values[node] * weights[node]
        else:
            totals[node] = totals[node + 1] + totals[tree.right[node]]
            weights[node] = weights[node + 1] + weights[tree.right[node]]
            values[node] = totals[node] / weights[node]
    if directions != NULL:
        enforce_monotonic(tree, directions, values.data())
    for node in range(n):
        if tree.right[node] < 0:
            tree.leaf_value[node - inner] = values[node]
        else:
            tree.inner_value[inner] = values[node]
            inner += 1


cdef class LeafRefit:
    """Quantiles do not add up over shards, so it needs all the rows in one."""

    def __init__(self, Shard shard, config):
        self.shard = shard
        self.groups.rule = RULES[config.objective.quantile_rule]
        self.huber_alpha = config.objective.huber_alpha or 0
        self.groups.is_one_step = self.huber_alpha > 0
        self.max_delta_step = config.tree_config.max_delta_step or INFINITY
        # A sample drawn by gradient is no fair picture of a leaf's residuals.
        self.only_sampled = config.sampling.method == "uniform"
        self.has_inner_values = config.tree_config.criterion == "newton"
        self.monotonic_cst = config.tree_config.monotonic_cst
        if self.monotonic_cst is not None:
            self.directions = &self.monotonic_cst[0]

    cdef void refit(self, FlatTree* tree, const int32_t* leaves, int64_t output) noexcept nogil:
        cdef Groups* r = &self.groups
        cdef int64_t leaf, n_leaves = tree.leaf_value.size()
        cdef double parameter = self.shard.objective.parameters[output], most = self.max_delta_step
        r.level = parameter if self.shard.objective.leaves == QUANTILE else 0.5
        r.huber_delta = parameter if self.shard.objective.leaves == HUBER else 0
        r.results = tree.leaf_value.data()
        group_residuals(r, self.shard, output, leaves, n_leaves, self.only_sampled)
        run_subtasks(
            self.shard.n_threads if self.shard.n_rows > SHARED_ROWS else 1, n_leaves,
            minimise_group, r,
        )
        for leaf in range(n_leaves):
            r.results[leaf] = min(max(r.results[leaf], -most), most)
        if self.has_inner_values:
            set_inner_values(tree, self.directions)

    cdef void update_huber_deltas(self) noexcept nogil:
        cdef Groups* r = &self.groups
        cdef int64_t i, output
        r.level = self.huber_alpha
        for output in range(self.shard.objective.n_outputs):
            group_residuals(r, self.shard, output, NULL, 1, True)
            for i in range(r.starts[1]):
                r.items[i].first = fabs(r.items[i].first)
            self.shard.objective.parameters[output] = quantile_of(r, r.items.data(), r.starts[1])

    cdef bint add_trends(self) noexcept nogil:
        """Nearly all rows lie on one side of an outer quantile and have one gradient, however far
        off they are, so no split could part them. The leaves still take the exact quantile.
        """
        cdef int64_t output
        cdef double level, tail
        cdef bint has_added = False
        if self.shard.objective.leaves != QUANTILE or not self.has_inner_values:
            return False
        for output in range(self.shard.objective.n_outputs):
            level = self.shard.objective.parameters[output]
            tail = min(level, 1 - level)
            if tail < 0.2:
                has_added = True
                add_trend(&self.groups, self.shard, output, (1 - tail / 0.2) * sqrt(tail))
        return has_added


def weighted_quantile(const double[:] values, const double[:] weights, double level, str rule):
    """Return one quantile by the rule that leaves follow: "lower", "midpoint" or "linear"."""
    cdef Groups r
    cdef int64_t i, n = values.shape[0]
    cdef double result
    if weights is not None and weights.shape[0] != n:
        raise ValueError("Each value needs a weight.")
    r.items.resize_or_raise(n)
    for i in range(n):
        r.items[i] = Item(values[i], 1.0 if weights is None else weights[i])
    r.starts.resize_or_raise(2)
    r.starts[1], r.is_weighted, r.level, r.rule = n, weights is not None, level, RULES[rule]
    r.huber_delta, r.results = 0, &result
    with nogil:
        run_tasks(1, 1, minimise_group, &r)
    return result
