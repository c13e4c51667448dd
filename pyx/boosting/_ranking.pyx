"""LambdaMART: the gradients of a ranking metric, query by query. The loss is minus that metric."""

import numpy as np

from libc.math cimport floor, ldexp
from libc.stdint cimport int64_t, uint64_t

from ._elementary cimport exponential, exponentiate, logarithm
from ._objective cimport Objective, OutputSums, RowData, add_magnitudes, sum_blocks
from ._sorting cimport index_of, sort_by_value
from ._sums cimport add_terms
from ._support cimport Vector, order_key
from ._worker_pool cimport checkpoint


cdef extern from "lambdas.h" namespace "ensemble" nogil:
    enum:
        LANES
    ctypedef struct RankedRows:
        double* label
        double* score
        double* odds
        double* weight
        double* gain
        double* above
        double* below
        double* g
        double* h
        double* push
        double* curve
        int64_t n
        int64_t n_top
        bint is_pairwise
        bint divides_by_gap
    double add_pairs(RankedRows)

cdef enum:
    BLOCK_ROWS = 1 << 10
    N_ARRAYS = 11  # of RankedRows

cdef double LN2 = logarithm(2)


cdef cppclass QueryWorkspace:
    Vector[uint64_t] values, keys, spare
    Vector[double] arrays


cdef cppclass RankArgs:
    # Query q has the rows ``order[starts[q]:starts[q + 1]]``, and block b the queries from
    # ``blocks[b]`` on. A row's gain is already divided by its query's best possible sum.
    const int64_t* order
    const int64_t* starts
    const int64_t* blocks
    const double* gains  # in that order
    const double* discounts  # by position
    int64_t k, n_top
    bint is_map, is_pairwise, normalises
    double empty_score, hessian_factor
    RowData rows
    double* gradients
    bint needs_squares
    QueryWorkspace* spaces


cdef RankedRows rank_rows(RankArgs* r, int64_t query, QueryWorkspace* space) noexcept nogil:
    """Equal scores stay in ``order``, which knows nothing of the labels."""
    cdef int64_t i, place, first = r.starts[query], n = r.starts[query + 1] - first
    cdef int64_t size = n + LANES
    cdef const int64_t* rows = r.order + first
    cdef uint64_t* values = space.values.room(n)
    cdef uint64_t* keys = space.keys.room(n)
    cdef double* a = space.arrays.room(N_ARRAYS * size)
    cdef RankedRows q = RankedRows(
        a, a + size, a + 2 * size, a + 3 * size, a + 4 * size, a + 5 * size, a + 6 * size,
        a + 7 * size, a + 8 * size, a + 9 * size, a + 10 * size, n, min(n, r.n_top), r.is_pairwise,
        False,
    )
    for i in range(n):
        values[i], keys[i] = order_key(-r.rows.raw[rows[i]]), i
    sort_by_value(values, keys, space.spare.room(n), n)
    for i in range(n):
        place = index_of(keys[i])
        q.score[i], q.label[i] = r.rows.raw[rows[place]], r.rows.y[rows[place]]
        q.gain[i] = r.gains[first + place]
        q.weight[i] = 1 if r.rows.weights == NULL else r.rows.weights[rows[place]]
    return q


cdef double score_query(RankArgs* r, RankedRows q) noexcept nogil:
    """Rows of equal score share their mean gain, or their precision."""
    cdef int64_t i, first = 0, stop, n_hits = 0
    cdef double gain, discount, total = 0
    while first < min(q.n, r.k):
        stop, gain, discount = first + 1, 0, 0
        while stop < q.n and q.score[stop] == q.score[first]:
            stop += 1
        for i in range(first, stop):
            gain += q.gain[i]
            n_hits += q.gain[i] > 0
            discount += r.discounts[i] if i < r.k else 0
        total += gain * n_hits / stop if r.is_map else gain * discount / (stop - first)
        first = stop
    return total


cdef void set_swap_terms(RankArgs* r, RankedRows q) noexcept nogil:
    cdef int64_t i, n_hits = 0
    cdef double inverses = 0  # of the ranks of the relevant rows so far
    for i in range(q.n):
        q.g[i] = q.h[i] = 0
        q.odds[i] = q.score[i] - q.score[0]
        if r.is_map:
            q.below[i] = <double>(n_hits + (q.gain[i] > 0)) / (i + 1) - inverses
            inverses += <double>(q.gain[i] > 0) / (i + 1)
            q.above[i] = (n_hits + 1.0) / (i + 1) - inverses
            n_hits += q.gain[i] > 0
        else:
            q.above[i] = q.below[i] = 0 if r.is_pairwise else r.discounts[i]
    exponentiate(q.odds, q.n)


cdef void differentiate_query(
    RankArgs* r, RankedRows q, int64_t query, QueryWorkspace* space, OutputSums* sums
) noexcept nogil:
    cdef const int64_t* rows = r.order + r.starts[query]
    cdef double* pairs = q.label  # which, with the scores after it, is not read again
    cdef double* out
    cdef int64_t i
    set_swap_terms(r, q)
    q.divides_by_gap = r.normalises and q.score[0] != q.score[q.n - 1]
    cdef double size = add_pairs(q), factor = 1
    if r.normalises and size > 0:
        factor = logarithm(1 + size) / LN2 / size
    for i in range(q.n):
        out = r.gradients + 2 * rows[index_of(space.keys[i])]
        out[0] = pairs[2 * i] = factor * q.g[i]
        out[1] = pairs[2 * i + 1] = factor * q.h[i] * r.hessian_factor
    add_magnitudes(pairs, q.n, r.needs_squares, sums)


cdef void evaluate_queries(
    void* context, int64_t block, int worker, OutputSums* sums
) noexcept nogil:
    cdef RankArgs* r = <RankArgs*>context
    cdef int64_t i, query
    cdef double loss, weight, gain
    cdef RankedRows q
    for query in range(r.blocks[block], r.blocks[block + 1]):
        q, weight, gain = rank_rows(r, query, &r.spaces[worker]), 0, 0
        for i in range(q.n):
            gain += q.gain[i]
            weight += 1 if r.rows.weights == NULL else r.rows.weights[r.order[r.starts[query] + i]]
        loss = -(score_query(r, q) if gain > 0 else r.empty_score) * (weight / q.n)
        add_terms(&sums.loss, &loss, 1)
        if r.gradients != NULL:
            differentiate_query(r, q, query, &r.spaces[worker], sums)
    checkpoint()


cdef inline double power_of_two(double x) noexcept nogil:
    """Exact for a whole x."""
    x = max(x, -1100.0)
    return ldexp(exponential((x - floor(x)) * LN2), <int>floor(x))


cdef object exponential_gains(const double[::1] labels, const double[::1] highest):
    """2^y - 1 in units of 2^highest, which cannot overflow."""
    result = np.empty(labels.shape[0])
    cdef double[::1] gains = result
    cdef int64_t i
    for i in range(labels.shape[0]):
        gains[i] = power_of_two(labels[i] - highest[i]) - power_of_two(-highest[i])
    return result


cdef object list_discounts(int64_t n, int64_t cutoff):
    result = np.zeros(n)
    cdef double[::1] discounts = result
    cdef int64_t i
    for i in range(min(n, cutoff)):
        discounts[i] = LN2 / logarithm(i + 2)
    return result


cdef class RankObjective(Objective):
    """The losses "ndcg", "pairwise" and "map", with the options of a ``Ranking``."""

    cdef RankArgs args
    cdef Vector[QueryWorkspace] spaces
    cdef int64_t n_blocks
    cdef object keep_alive

    def on_rows(self, dataset):
        cdef RankObjective bound = RankObjective(self.definition)
        if dataset.n_rows:
            bound.bind(dataset.y[:, 0], *dataset.query_order)
        bound.n_bound = dataset.n_rows
        return bound

    def bind(self, labels, const int64_t[::1] order, const int64_t[::1] starts):
        cdef RankArgs* r = &self.args
        options, loss, sizes = self.definition.ranking, self.definition.loss, np.diff(starts)
        longest = sizes.max()
        r.is_map, r.is_pairwise = loss == "map", loss == "pairwise"
        r.k, r.n_top = min(options.k or longest, longest), min(options.top or longest, longest)
        r.normalises, r.empty_score = options.normalises, options.empty_score
        r.hessian_factor = self.parameters[0]
        cdef const double[::1] discounts = list_discounts(
            longest, longest if options.is_smooth else r.k
        )
        cdef const double[::1] gains = self.scaled_gains(labels[order], np.asarray(starts), sizes)
        cuts = np.searchsorted(starts, np.arange(0, len(labels), BLOCK_ROWS))
        cdef const int64_t[::1] blocks = np.unique(np.append(cuts, len(sizes))).astype(np.int64)
        self.keep_alive, self.n_blocks = (order, starts, blocks, gains, discounts), len(blocks) - 1
        r.order, r.starts, r.blocks = &order[0], &starts[0], &blocks[0]
        r.gains, r.discounts = &gains[0], &discounts[0]

    cdef object scaled_gains(self, labels, starts, sizes):
        firsts, given = starts[:len(sizes)], self.definition.ranking.gains
        if self.args.is_map:
            gains = (labels > 0).astype(np.float64)
            best = np.minimum(np.add.reduceat(gains, firsts), self.args.k)
        else:
            if given is None:
                gains = exponential_gains(labels, np.maximum.reduceat(labels, firsts).repeat(sizes))
            else:
                gains = labels if given == "linear" else np.take(given, labels.astype(np.intp))
            levels, grades = np.unique(gains, return_inverse=True)
            lowest = np.arange(len(sizes)).repeat(sizes) * len(levels)
            keys = np.sort(lowest + (len(levels) - 1 - grades))
            falling = levels[len(levels) - 1 - keys % len(levels)]
            positions = np.arange(len(labels)) - firsts.repeat(sizes)
            discounts = list_discounts(sizes.max(), self.args.k)[positions]
            best = np.add.reduceat(falling * discounts, firsts)
        return gains / np.where(best > 0, best, 1).repeat(sizes)

    cdef void evaluate(
        self, RowData rows, double* gradients, bint needs_squares, OutputSums* sums, int n_threads
    ) noexcept nogil:
        cdef RankArgs* r = &self.args
        r.rows, r.gradients, r.needs_squares = rows, gradients, needs_squares
        r.spaces = self.spaces.room(n_threads)
        sum_blocks(n_threads, self.n_blocks, evaluate_queries, r, sums)
