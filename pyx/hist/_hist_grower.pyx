"""Grow histogram trees, on one shard in this process or on any number through Python."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, ceil, ldexp
from libc.stdint cimport int8_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from ._binned_rows cimport BinnedRows, RowState, take_steps
from ._col_sampler cimport interactions_of
from ._growing_tree cimport FinalizeArgs, finalize, list_leaves
from ._hist_bin cimport HistBin
from ._hist_builder cimport (
    DEPTHWISE,
    LEAFWISE,
    SYMMETRIC,
    HistTreeBuilder,
    advance,
    early_reader,
    init_root,
)
from ._nodes cimport FlatTreeOwner
from ._steps cimport Step
from ._tree cimport LeafRegularization
from ._worker_pool cimport checkpoint, run_tasks

POLICIES = {"depthwise": DEPTHWISE, "leafwise": LEAFWISE, "symmetric": SYMMETRIC}

cdef enum:
    GROUP_BINS = 1000  # one task's share of a search


cdef struct Session:
    HistTreeBuilder* builder
    RowState* rows
    bint goes_on


cdef void init_root_task(void* context, int64_t _index, int _worker) noexcept nogil:
    init_root(<HistTreeBuilder*>context)


cdef void advance_task(void* context, int64_t _index, int _worker) noexcept nogil:
    cdef Session* session = <Session*>context
    session.goes_on = advance(session.builder)


cdef void grow_task(void* context, int64_t _index, int _worker) noexcept nogil:
    cdef HistTreeBuilder* f = (<Session*>context).builder
    while True:
        take_steps(
            (<Session*>context).rows, &f.tree.steps[f.first_step],
            f.tree.steps.size() - f.first_step, f.tree.sides.data(), f.wanted.data(),
            early_reader(f),
        )
        checkpoint()
        if not advance(f):
            return


cdef class HistGrower:
    """Grows one tree at a time. ``ensemble_core._gbdt`` is its only caller.

    After ``start``, either call ``grow_on``, or answer each of ``steps`` with ``receive`` until
    that returns False. Then pass the sums of the ``leaves`` to ``finish``.
    """

    cdef HistTreeBuilder builder
    cdef LeafRegularization regularization  # in real units
    cdef double leaf_penalty, min_child_weight, category_smoothing, value_unit
    cdef const double[::1] edges
    cdef object keep_alive

    def __init__(
        self, bins, dict limits, const int8_t[::1] monotonic_cst,
        const uint8_t[:, ::1] interaction_sets, int n_threads,
    ):
        cdef HistTreeBuilder* f = &self.builder
        cdef const int64_t[::1] offsets = bins.offsets
        cdef const uint8_t[::1] is_categorical = bins.is_categorical
        cdef double step = limits["max_delta_step"] or INFINITY
        self.keep_alive = offsets, is_categorical, monotonic_cst, interaction_sets
        self.edges = bins.edges
        self.regularization = LeafRegularization(
            limits["reg_lambda"], limits["reg_alpha"], -step, step
        )
        self.leaf_penalty = limits["leaf_penalty"]
        self.min_child_weight = limits["min_child_weight"]
        self.category_smoothing = limits["category_smoothing"]
        f.policy = POLICIES[limits["grow_policy"]]
        f.max_depth, f.max_leaves = limits["max_depth"], limits["max_leaves"]
        f.n_bins, f.n_threads = offsets[is_categorical.shape[0]], n_threads
        f.largest_feature = np.diff(bins.offsets).max()
        f.max_slots = max(2, limits["histogram_bytes"] // (f.n_bins * sizeof(HistBin)))
        f.config.offsets, f.config.is_categorical = &offsets[0], &is_categorical[0]
        f.config.monotonic_cst = &monotonic_cst[0]
        f.config.min_count = limits["min_samples_leaf"]
        f.config.min_category_count = limits["min_category_rows"]
        f.config.random_cuts = limits["random_splits"]
        f.col_sampler.n_features = is_categorical.shape[0]
        f.col_sampler.per_level = limits["features_per_level"]
        f.col_sampler.per_node = limits["max_features"]
        f.col_sampler.interactions = interactions_of(interaction_sets)

    cdef list_features(self, const uint8_t[::1] is_allowed):
        cdef HistTreeBuilder* f = &self.builder
        cdef int64_t j, n = 0, n_groups = 0, n_bins = GROUP_BINS
        f.col_sampler.of_tree.resize_or_raise(f.col_sampler.n_features)
        f.in_tree.resize_or_raise(f.col_sampler.n_features)
        f.group_starts.resize_or_raise(f.col_sampler.n_features + 2)
        for j in range(f.col_sampler.n_features):
            f.in_tree[j] = is_allowed is None or is_allowed[j]
            if n_bins >= GROUP_BINS:
                f.group_starts[n_groups], n_groups, n_bins = j, n_groups + 1, 0
            if f.in_tree[j]:
                n_bins += f.config.offsets[j + 1] - f.config.offsets[j]
                f.col_sampler.of_tree[n], n = j, n + 1
        f.group_starts[n_groups] = f.col_sampler.n_features
        f.group_starts.resize(n_groups + 1)
        f.col_sampler.of_tree.resize(n)

    def start(self, uint64_t seed, is_allowed, tuple quantizer):
        """Begin a tree on a mask of features (None for all), in the units of ``quantizer``."""
        cdef HistTreeBuilder* f = &self.builder
        cdef double g_scale = quantizer[0], h_scale = quantizer[1]
        self.list_features(is_allowed)
        f.config.count_bits = quantizer[2]
        self.value_unit = h_scale / g_scale
        f.regularization = LeafRegularization(
            self.regularization.reg_lambda * h_scale,
            min(self.regularization.reg_alpha * g_scale, 1e30),
            self.regularization.lower / self.value_unit,
            self.regularization.upper / self.value_unit,
        )
        f.config.leaf_penalty = self.leaf_penalty * g_scale / self.value_unit
        cdef double least = ceil(self.min_child_weight * h_scale * (1 - 1e-10))
        cdef int bits = f.config.count_bits
        f.config.least_h = <uint64_t>min(least, ldexp(1.5, 63 - bits)) << bits
        f.config.category_smoothing = self.category_smoothing * h_scale
        f.col_sampler.tree_seed = seed
        run_tasks(1, 1, init_root_task, f)

    def grow_on(self, BinnedRows rows):
        """Take every step on the one shard, without the GIL."""
        cdef Session session = Session(&self.builder, &rows.state, True)
        with nogil:
            run_tasks(1, 1, grow_task, &session)

    def steps(self, bint from_root=False):
        """Return the steps that wait for an answer, or all so far, and their table of sides."""
        cdef HistTreeBuilder* f = &self.builder
        cdef int64_t first = 0 if from_root else f.first_step, n = f.tree.steps.size() - first
        steps, sides = np.empty((n, 6), np.int64), np.empty(f.tree.sides.size(), np.uint8)
        cdef int64_t[:, ::1] words = steps
        cdef uint8_t[::1] table = sides
        if n > 0:
            memcpy(&words[0, 0], f.tree.steps.data() + first, n * sizeof(Step))
        if table.shape[0] > 0:
            memcpy(&table[0], f.tree.sides.data(), table.shape[0])
        return steps, sides

    def receive(self, const int64_t[:, :, ::1] histograms):
        """Take the sum of the shards' histograms, and tell whether there are more steps."""
        cdef HistTreeBuilder* f = &self.builder
        cdef Session session = Session(f, NULL, False)
        cdef int64_t i, n = f.wanted.size()
        if (histograms.shape[0], histograms.shape[1], histograms.shape[2]) != (n, f.n_bins, 2):
            raise ValueError("These are not the histograms that were asked for.")
        for i in range(n):
            memcpy(f.wanted[i], &histograms[i, 0, 0], f.n_bins * sizeof(HistBin))
        with nogil:
            run_tasks(1, 1, advance_task, &session)
        return session.goes_on

    def leaves(self):
        """Return the node of each leaf, in preorder."""
        result = np.empty((self.builder.tree.nodes.size() + 1) // 2, np.int64)
        cdef int64_t[::1] leaves = result
        list_leaves(&self.builder.tree, &leaves[0])
        return result

    def finish(self, const int64_t[::1] leaves, const double[:, ::1] leaf_sums):
        """Return the owner of the tree's arrays."""
        cdef FlatTreeOwner owner = FlatTreeOwner()
        cdef FinalizeArgs request
        with cython.boundscheck(False):  # there may be no edges
            request = FinalizeArgs(
                &self.builder.tree, &self.builder.config, &self.edges[0], &leaves[0],
                &leaf_sums[0, 0], self.regularization, self.value_unit, &owner.tree,
            )
        run_tasks(1, 1, finalize, &request)
        return owner
