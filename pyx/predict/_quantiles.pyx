"""Quantiles of the training targets that share leaves with a row (Meinshausen, 2006)."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libcpp.algorithm cimport lower_bound

from ._sorting cimport code_of, make_key, sort_keys
from ._support cimport Vector, prefetch
from ._worker_pool cimport checkpoint, run_tasks

cdef enum:
    BLOCK_ROWS = 64
    LARGE_LEAF = 1 << 12

# A share that equals a quantile on paper must reach it, however its sum was rounded.
cdef double SLACK = 1 - 1e-12


cdef struct LeafSamples:
    # The training rows in one tree: those of a node are ``rows[starts[node]:starts[node + 1]]``.
    const int32_t* rows
    const int32_t* starts
    int64_t n_nodes
    const int32_t* level_of_row
    const double* weights  # NULL if equal


cdef cppclass Tally:
    Vector[double] mass  # by level; all 0 between rows
    Vector[uint64_t] found, spare
    Vector[double] cumulative


cdef cppclass QuantileArgs:
    const LeafSamples* trees
    const double* levels
    const int64_t* leaves
    const double* quantiles
    double* out
    int64_t n_trees, n_levels, n_rows, n_quantiles
    Vector[Tally] tallies


cdef inline int64_t add_leaf(
    const LeafSamples* tree, int64_t node, double* mass, uint64_t* found, int64_t n_found
) noexcept nogil:
    """Share a mass of 1 among a leaf's rows, and list the levels that had none before."""
    cdef const int32_t* rows = tree.rows + tree.starts[node]
    cdef int64_t i, level, n = tree.starts[node + 1] - tree.starts[node]
    cdef double total = 0, share = 1.0 / n
    if n > LARGE_LEAF:
        checkpoint()
    for i in range(n if tree.weights else 0):
        total += tree.weights[rows[i]]
    for i in range(n):
        if tree.weights:
            share = tree.weights[rows[i]] / total
        level = tree.level_of_row[rows[i]]
        found[n_found] = make_key(level, 0)
        n_found += (mass[level] == 0) & (share > 0)
        mass[level] += share
    return n_found


cdef void answer_row(QuantileArgs* r, Tally* tally, int64_t row) noexcept nogil:
    cdef const int64_t* leaves = r.leaves + row * r.n_trees
    cdef double* mass = tally.mass.data()
    cdef uint64_t* found = tally.found.data()
    cdef int64_t i, t, place, n = 0
    cdef double total = 0
    for t in range(r.n_trees):
        prefetch(r.trees[t].rows + r.trees[t].starts[leaves[t]])
    for t in range(r.n_trees):
        n = add_leaf(&r.trees[t], leaves[t], mass, found, n)
    found = sort_keys(found, tally.spare.room(n), n, 0, r.n_levels - 1)
    cdef double* cumulative = tally.cumulative.room(n)
    for i in range(n):
        total += mass[code_of(found[i])]
        mass[code_of(found[i])] = 0
        cumulative[i] = total
    for i in range(r.n_quantiles):
        place = n - 1
        if r.quantiles[i] < 1:
            place = lower_bound(
                cumulative, cumulative + place, r.quantiles[i] * SLACK * total
            ) - cumulative
        r.out[row * r.n_quantiles + i] = r.levels[code_of(found[place])]


cdef void answer_block(void* context, int64_t block, int worker) noexcept nogil:
    cdef QuantileArgs* r = <QuantileArgs*>context
    cdef Tally* tally = &r.tallies[worker]
    cdef int64_t row
    if tally.mass.empty():
        tally.mass.assign(r.n_levels, 0)
        tally.found.room(r.n_levels + 1)
    for row in range(block * BLOCK_ROWS, min((block + 1) * BLOCK_ROWS, r.n_rows)):
        answer_row(r, tally, row)


def rows_by_node(const int32_t[::1] node_of_row, int64_t n_nodes):
    """Return the rows in the order of their nodes, and where each node's rows start."""
    cdef int64_t i, n = node_of_row.shape[0]
    result = np.empty(n, np.int32), np.zeros(n_nodes + 1, np.int32)
    cdef int32_t[::1] rows = result[0], starts = result[1]
    for i in range(n):
        if not 0 <= node_of_row[i] < n_nodes:
            raise ValueError("A row lies outside the tree.")
        starts[node_of_row[i]] += 1
    for i in range(n_nodes):
        starts[i + 1] += starts[i]
    for i in range(n - 1, -1, -1):
        starts[node_of_row[i]] -= 1
        rows[starts[node_of_row[i]]] = i
    return result


def add_levels(
    const int32_t[::1] rows, const int32_t[::1] starts, const double[::1] y,
    const double[::1] weights, const int32_t[::1] units, const uint8_t[::1] is_out,
    double[:, ::1] sums,
):
    """Add to each row that ``is_out`` the shares of its leaf below and at its target, and a 1.

    ``rows`` and ``starts`` are from ``rows_by_node``, and ``y`` rises. Rows of the same unit, the
    row itself among them, do not count: a new row has none in the leaf.
    """
    cdef int64_t i, row, node, run, run_end, n = rows.shape[0]
    cdef double total, passed, tied, rest
    if not n == len(y) == len(weights) == len(units) == len(is_out) == len(sums):
        raise ValueError("A tree holds other rows than those that are scored.")
    if sums.shape[1] != 3 or not 0 <= np.min(units) <= np.max(units) < n:
        raise ValueError("A unit is out of range, or there are not three sums for each row.")
    # For each unit in the leaf: its weight, the part of that before this run of ties, and in it.
    cdef double[:, ::1] own = np.zeros((n, 3))
    with nogil:
        for node in range(starts.shape[0] - 1):
            total = passed = 0
            for i in range(starts[node], starts[node + 1]):
                own[units[rows[i]], 0] = own[units[rows[i]], 1] = 0
            for i in range(starts[node], starts[node + 1]):
                total += weights[rows[i]]
                own[units[rows[i]], 0] += weights[rows[i]]
            run = starts[node]
            while run < starts[node + 1]:
                run_end, tied = run, 0
                while run_end < starts[node + 1] and not y[rows[run_end]] > y[rows[run]]:
                    tied += weights[rows[run_end]]
                    own[units[rows[run_end]], 2] += weights[rows[run_end]]
                    run_end += 1
                for i in range(run, run_end):
                    row = rows[i]
                    rest = total - own[units[row], 0]
                    if is_out[row] and rest > 0:
                        sums[row, 0] += (passed - own[units[row], 1]) / rest
                        sums[row, 1] += (tied - own[units[row], 2]) / rest
                        sums[row, 2] += 1
                for i in range(run, run_end):
                    own[units[rows[i]], 1] += weights[rows[i]]
                    own[units[rows[i]], 2] = 0
                passed, run = passed + tied, run_end


cdef class QuantileModel:
    """The training rows in the leaves of a forest.

    ``levels`` are the distinct targets in rising order. Each tree is the result of
    ``rows_by_node``, then each row's position in ``levels``, then the rows' weights (positive, with
    a finite sum) or None.
    """

    cdef Vector[LeafSamples] trees
    cdef const double[::1] levels
    cdef list keep_alive

    def __init__(self, list trees, const double[::1] levels):
        cdef const int32_t[::1] rows, starts, level_of_row
        cdef const double[::1] weights
        cdef int64_t t, n_trees = len(trees)
        if n_trees == 0:
            raise ValueError("Quantiles need at least one tree.")
        self.keep_alive, self.levels = trees, levels
        self.trees.resize_or_raise(n_trees)
        for t in range(n_trees):
            rows, starts, level_of_row, weights = trees[t]
            if len(level_of_row) != len(rows) or weights is not None and len(weights) != len(rows):
                raise ValueError("Each row of a tree needs one target and one weight.")
            self.trees[t] = LeafSamples(
                &rows[0], &starts[0], starts.shape[0] - 1, &level_of_row[0], NULL
            )
            if weights is not None:
                self.trees[t].weights = &weights[0]

    def quantiles(self, const int64_t[:, ::1] leaves, const double[::1] quantiles, int n_threads):
        """Return the quantiles for rows that reach the nodes ``leaves``, one in each tree."""
        cdef QuantileArgs r
        cdef int64_t row, t, node
        cdef const LeafSamples* tree
        r.n_rows, r.n_trees, r.n_quantiles = leaves.shape[0], self.trees.size(), quantiles.shape[0]
        if leaves.shape[1] != r.n_trees:
            raise ValueError("Each row needs one leaf in each tree.")
        for row in range(r.n_rows):
            for t in range(r.n_trees):
                tree, node = &self.trees[t], leaves[row, t]
                if not 0 <= node < tree.n_nodes or tree.starts[node] == tree.starts[node + 1]:
                    raise ValueError("A row has reached a node that holds no training rows.")
        result = np.empty((r.n_rows, r.n_quantiles))
        cdef double[:, ::1] out = result
        r.trees, r.levels, r.n_levels = self.trees.data(), &self.levels[0], self.levels.shape[0]
        r.leaves, r.quantiles, r.out = &leaves[0, 0], &quantiles[0], &out[0, 0]
        r.tallies.resize_or_raise(n_threads)
        with nogil:
            run_tasks(n_threads, (r.n_rows + BLOCK_ROWS - 1) // BLOCK_ROWS, answer_block, &r)
        return result
