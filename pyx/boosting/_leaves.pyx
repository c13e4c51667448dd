"""Refit the leaves of a grown tree: quantiles of their rows, kept within monotonic bounds."""

import numpy as np

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int8_t, int32_t, int64_t
from libcpp.algorithm cimport min_element, nth_element
from libcpp.utility cimport pair

from ._support cimport Vector
from ._worker_pool cimport run_subtasks, run_tasks

ctypedef pair[double, double] Item  # a value and its weight

cdef enum Rule:
    LOWER
    MIDPOINT
    LINEAR

RULES = {"lower": LOWER, "midpoint": MIDPOINT, "linear": LINEAR}


cdef cppclass QuantileArgs:
    const int32_t* groups
    const double* values
    const double* weights
    int64_t n, n_groups
    double level
    Rule rule
    int n_threads
    double* quantiles
    Vector[Item] items
    Vector[int64_t] starts


cdef inline double weight_of(const Item* items, int64_t n) noexcept nogil:
    cdef double total = 0
    cdef int64_t i
    for i in range(n):
        total += items[i].second
    return total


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


cdef void find_quantile(void* context, int64_t group, int _worker) noexcept nogil:
    cdef QuantileArgs* r = <QuantileArgs*>context
    cdef Item* items = r.items.data() + r.starts[group]
    cdef int64_t place, n = r.starts[group + 1] - r.starts[group]
    if n == 0:
        return
    cdef double below, total = weight_of(items, n), slack = 1e-13 * total, share = 0
    cdef double target = r.level * total
    if r.weights == NULL:
        if r.rule == LINEAR:
            place = <int64_t>(r.level * (n - 1))
            share = r.level * (n - 1) - place
        else:
            place = min(<int64_t>max(target - slack, 0.0), n - 1)
        nth_element(items, items + place, items + n)
        below = place
    else:
        place = select(items, n, target - slack, &below)
    if r.rule == MIDPOINT and below + items[place].second <= target + slack:
        share = 0.5
    r.quantiles[group] = items[place].first
    if share > 0 and place + 1 < n:
        r.quantiles[group] *= 1 - share
        r.quantiles[group] += share * min_element(items + place + 1, items + n)[0].first


cdef void find_quantiles(void* context, int64_t _index, int _worker) noexcept nogil:
    cdef QuantileArgs* r = <QuantileArgs*>context
    cdef int64_t* starts = r.starts.room(r.n_groups + 2)
    cdef Item* items = r.items.room(r.n)
    cdef int64_t i
    for i in range(r.n):
        starts[r.groups[i] + 2] += 1
    for i in range(r.n_groups):
        starts[i + 2] += starts[i + 1]
    for i in range(r.n):
        items[starts[r.groups[i] + 1]] = Item(r.values[i], r.weights[i] if r.weights else 1.0)
        starts[r.groups[i] + 1] += 1
    run_subtasks(r.n_threads, r.n_groups, find_quantile, r)


def group_quantiles(
    const int32_t[::1] groups, int64_t n_groups, const double[::1] values,
    const double[::1] weights, double level, rule, int n_threads,
):
    """Return the weighted quantile of the values in each group, or 0 for an empty one.

    That is the least value at which the running weight reaches ``level`` of the whole. Where it
    does so exactly, "midpoint" takes the middle of the gap to the next value. "linear" is NumPy's
    default; with weights it is "midpoint".
    """
    cdef QuantileArgs r
    r.n, r.n_groups, r.level, r.n_threads = groups.shape[0], n_groups, level, n_threads
    if values.shape[0] != r.n or weights is not None and weights.shape[0] != r.n:
        raise ValueError("Each row needs a group, a value and a weight.")
    if r.n > 0 and not 0 <= np.min(groups) <= np.max(groups) < n_groups:
        raise ValueError("A group is out of range.")
    result = np.zeros(n_groups)
    cdef double[::1] quantiles = result
    r.rule = MIDPOINT if rule == "linear" and weights is not None else RULES[rule]
    with cython.boundscheck(False):  # there may be no rows
        r.groups, r.values, r.quantiles = &groups[0], &values[0], &quantiles[0]
        r.weights = <const double*>NULL if weights is None else &weights[0]
    with nogil:
        run_tasks(1, 1, find_quantiles, &r)
    return result


def enforce_monotonic(
    const int32_t[::1] feature, const int32_t[::1] right, const int8_t[::1] monotonic_cst,
    double[::1] values,
):
    """Clip the value of each node of a tree in preorder, so that the constraints hold.

    A constrained split parts all that lies below it halfway between its children's values.
    """
    cdef double[:, ::1] bounds = np.empty((values.shape[0], 2))
    cdef int64_t node, low, high
    cdef double middle, lower, upper
    bounds[0, 0], bounds[0, 1] = -INFINITY, INFINITY
    for node in range(values.shape[0]):
        lower, upper = bounds[node, 0], bounds[node, 1]
        values[node] = min(max(values[node], lower), upper)
        if right[node] < 0:
            continue
        low, high = node + 1, right[node]
        bounds[low, 0] = bounds[high, 0] = lower
        bounds[low, 1] = bounds[high, 1] = upper
        if monotonic_cst[feature[node]] != 0:
            middle = min(max(values[low] / 2 + values[high] / 2, lower), upper)
            if monotonic_cst[feature[node]] < 0:
                low, high = high, low
            bounds[low, 1] = bounds[high, 0] = middle
