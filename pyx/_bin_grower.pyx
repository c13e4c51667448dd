"""Grow histogram trees, on one shard in this process or on any number through Python."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, ceil, ldexp
from libc.stdint cimport int8_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from ._binned_rows cimport BinnedRows, RowState, take_steps
from ._candidates cimport interactions_of
from ._cells cimport Cell, Objective, Step
from ._frontier cimport DEPTHWISE, LEAFWISE, SYMMETRIC, Frontier, advance, early_reader, plant
from ._nodes cimport FlatTreeOwner
from ._sapling cimport Harvest, harvest, list_leaves
from ._worker_pool cimport checkpoint, run_tasks

POLICIES = {"depthwise": DEPTHWISE, "leafwise": LEAFWISE, "symmetric": SYMMETRIC}

cdef enum:
    GROUP_CELLS = 1000  # one task's share of a search


cdef struct Session:
    Frontier* frontier
    RowState* rows
    bint goes_on


cdef void plant_task(void* context, int64_t _index, int _worker) noexcept nogil:
    plant(<Frontier*>context)


cdef void advance_task(void* context, int64_t _index, int _worker) noexcept nogil:
    cdef Session* session = <Session*>context
    session.goes_on = advance(session.frontier)


cdef void grow_task(void* context, int64_t _index, int _worker) noexcept nogil:
    cdef Frontier* f = (<Session*>context).frontier
    while True:
        take_steps(
            (<Session*>context).rows, &f.sapling.steps[f.first_step],
            f.sapling.steps.size() - f.first_step, f.sapling.sides.data(), f.wanted.data(),
            early_reader(f),
        )
        checkpoint()
        if not advance(f):
            return


cdef class BinGrower:
    """Grows one tree at a time. ``ensemble_core.boosting._driver`` is its only caller.

    After ``start``, either call ``grow_on``, or answer each of ``steps`` with ``receive`` until
    that returns False. Then pass the sums of the ``leaves`` to ``finish``.
    """

    cdef Frontier frontier
    cdef Objective objective  # in real units
    cdef double leaf_penalty, min_child_weight, category_smoothing, value_unit
    cdef const double[::1] edges
    cdef object keep_alive

    def __init__(
        self, bins, dict limits, const int8_t[::1] monotonic_cst,
        const uint8_t[:, ::1] interaction_sets, int n_threads,
    ):
        cdef Frontier* f = &self.frontier
        cdef const int64_t[::1] offsets = bins.offsets
        cdef const uint8_t[::1] is_categorical = bins.is_categorical
        cdef double step = limits["max_delta_step"] or INFINITY
        self.keep_alive = offsets, is_categorical, monotonic_cst, interaction_sets
        self.edges = bins.edges
        self.objective = Objective(limits["reg_lambda"], limits["reg_alpha"], -step, step, 0)
        self.leaf_penalty = limits["leaf_penalty"]
        self.min_child_weight = limits["min_child_weight"]
        self.category_smoothing = limits["category_smoothing"]
        f.policy = POLICIES[limits["grow_policy"]]
        f.max_depth, f.max_leaves = limits["max_depth"], limits["max_leaves"]
        f.n_cells, f.n_threads = offsets[is_categorical.shape[0]], n_threads
        f.largest_feature = np.diff(bins.offsets).max()
        f.max_slots = max(2, limits["histogram_bytes"] // (f.n_cells * sizeof(Cell)))
        f.rules.offsets, f.rules.is_categorical = &offsets[0], &is_categorical[0]
        f.rules.monotonic_cst = &monotonic_cst[0]
        f.rules.min_count = limits["min_samples_leaf"]
        f.rules.min_category_count = limits["min_category_rows"]
        f.rules.random_cuts = limits["random_splits"]
        f.candidates.n_features = is_categorical.shape[0]
        f.candidates.per_level = limits["features_per_level"]
        f.candidates.per_node = limits["max_features"]
        f.candidates.interactions = interactions_of(interaction_sets)

    cdef list_features(self, const uint8_t[::1] is_allowed):
        cdef Frontier* f = &self.frontier
        cdef int64_t j, n = 0, n_groups = 0, n_cells = GROUP_CELLS
        f.candidates.of_tree.resize_or_raise(f.candidates.n_features)
        f.in_tree.resize_or_raise(f.candidates.n_features)
        f.group_starts.resize_or_raise(f.candidates.n_features + 2)
        for j in range(f.candidates.n_features):
            f.in_tree[j] = is_allowed is None or is_allowed[j]
            if n_cells >= GROUP_CELLS:
                f.group_starts[n_groups], n_groups, n_cells = j, n_groups + 1, 0
            if f.in_tree[j]:
                n_cells += f.rules.offsets[j + 1] - f.rules.offsets[j]
                f.candidates.of_tree[n], n = j, n + 1
        f.group_starts[n_groups] = f.candidates.n_features
        f.group_starts.resize(n_groups + 1)
        f.candidates.of_tree.resize(n)

    def start(self, uint64_t seed, is_allowed, tuple rounding):
        """Begin a tree on a mask of features (None for all), in the units of ``rounding``."""
        cdef Frontier* f = &self.frontier
        cdef double g_scale = rounding[0], h_scale = rounding[1]
        self.list_features(is_allowed)
        self.objective.count_bits = rounding[2]
        self.value_unit = h_scale / g_scale
        f.objective = Objective(
            self.objective.reg_lambda * h_scale, min(self.objective.reg_alpha * g_scale, 1e30),
            self.objective.lower / self.value_unit, self.objective.upper / self.value_unit,
            rounding[2],
        )
        f.rules.leaf_penalty = 2 * self.leaf_penalty * g_scale / self.value_unit
        cdef double least = ceil(self.min_child_weight * h_scale * (1 - 1e-10))
        cdef int bits = self.objective.count_bits
        f.rules.least_h = <uint64_t>min(least, ldexp(1.5, 63 - bits)) << bits
        f.rules.category_smoothing = self.category_smoothing * h_scale
        f.candidates.tree_seed = seed
        run_tasks(1, 1, plant_task, f)

    def grow_on(self, BinnedRows rows):
        """Take every step on the one shard, without the GIL."""
        cdef Session session = Session(&self.frontier, &rows.state, True)
        with nogil:
            run_tasks(1, 1, grow_task, &session)

    def steps(self, bint from_root=False):
        """Return the steps that wait for an answer, or all so far, and their table of sides."""
        cdef Frontier* f = &self.frontier
        cdef int64_t first = 0 if from_root else f.first_step, n = f.sapling.steps.size() - first
        steps, sides = np.empty((n, 6), np.int64), np.empty(f.sapling.sides.size(), np.uint8)
        cdef int64_t[:, ::1] words = steps
        cdef uint8_t[::1] table = sides
        if n > 0:
            memcpy(&words[0, 0], f.sapling.steps.data() + first, n * sizeof(Step))
        if table.shape[0] > 0:
            memcpy(&table[0], f.sapling.sides.data(), table.shape[0])
        return steps, sides

    def receive(self, const int64_t[:, :, ::1] histograms):
        """Take the sum of the shards' histograms, and tell whether there are more steps."""
        cdef Frontier* f = &self.frontier
        cdef Session session = Session(f, NULL, False)
        cdef int64_t i, n = f.wanted.size()
        if (histograms.shape[0], histograms.shape[1], histograms.shape[2]) != (n, f.n_cells, 2):
            raise ValueError("These are not the histograms that were asked for.")
        for i in range(n):
            memcpy(f.wanted[i], &histograms[i, 0, 0], f.n_cells * sizeof(Cell))
        with nogil:
            run_tasks(1, 1, advance_task, &session)
        return session.goes_on

    def leaves(self):
        """Return the node of each leaf, in preorder."""
        result = np.empty((self.frontier.sapling.buds.size() + 1) // 2, np.int64)
        cdef int64_t[::1] leaves = result
        list_leaves(&self.frontier.sapling, &leaves[0])
        return result

    def finish(self, const int64_t[::1] leaves, const double[:, ::1] leaf_sums):
        """Return the owner of the tree's arrays."""
        cdef FlatTreeOwner owner = FlatTreeOwner()
        cdef Harvest request
        with cython.boundscheck(False):  # there may be no edges
            request = Harvest(
                &self.frontier.sapling, &self.frontier.rules, &self.edges[0], &leaves[0],
                &leaf_sums[0, 0], self.objective, self.value_unit, &owner.tree,
            )
        run_tasks(1, 1, harvest, &request)
        return owner
