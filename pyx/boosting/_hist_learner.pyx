"""Grow trees from integer histograms, on one shard in this process or on any number elsewhere."""

import numpy as np

from libc.math cimport ceil, frexp, isfinite, ldexp, sqrt
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport llabs

from ._binned_rows cimport list_leaf_of_row
from ._col_sampler cimport interactions_of
from ._elementary cimport exponential
from ._growing_tree cimport FinalizeArgs, finalize, list_leaves
from ._hist_bin cimport GradientQuantizer, HistBin, count_of
from ._hist_builder cimport (
    DEPTHWISE,
    LEAFWISE,
    SYMMETRIC,
    HistTreeBuilder,
    advance,
    early_reader,
    init_root,
)
from ._learner cimport TreeArgs, TreeLearner
from ._nodes cimport FlatTree
from ._shard cimport Shard, Shards
from ._steps cimport Leaves, Reader, FeatureRange, Steps, Stripes
from ._sums cimport ExactSum, value_of_sum
from ._support cimport Vector, bit_length
from ._tree cimport LeafRegularization
from ._worker_pool cimport checkpoint

cdef dict POLICIES = {"depthwise": DEPTHWISE, "leafwise": LEAFWISE, "symmetric": SYMMETRIC}

cdef enum:
    PRECISE_BITS = 20
    MOST_AHEAD = 31


cdef double scale_below(double total, int bits) noexcept nogil:
    """The power of two that brings ``total`` just below 2^bits."""
    cdef int exponent
    frexp(total, &exponent)
    return ldexp(1.0, min(bits - exponent, 900))


cdef void list_features(HistTreeBuilder* f, const uint8_t* is_allowed) noexcept nogil:
    cdef int64_t j
    f.col_sampler.of_tree.clear()
    f.in_tree.resize(f.col_sampler.n_features)
    for j in range(f.col_sampler.n_features):
        f.in_tree[j] = is_allowed == NULL or is_allowed[j]
        if f.in_tree[j]:
            f.col_sampler.of_tree.push_back(j)


cdef set_even_stripes(Stripes* stripes, int64_t n_features, int64_t n):
    cdef int64_t i
    stripes.runs.resize_or_raise(n)
    stripes.starts.resize_or_raise(n + 1)
    for i in range(n):
        stripes.runs[i] = FeatureRange(n_features * i // n, n_features * (i + 1) // n)
        stripes.starts[i + 1] = i + 1


cdef class HistLearner(TreeLearner):
    cdef HistTreeBuilder builder
    cdef LeafRegularization regularization  # in real units
    cdef double leaf_penalty, min_child_weight, category_smoothing
    cdef bint is_local
    cdef Stripes stripes  # if the rows are elsewhere
    cdef Vector[int64_t] leaf_nodes
    cdef const double[::1] edges, missing_as
    cdef double score_noise
    cdef bint weighs_by_hessian
    cdef object keep_alive

    def __init__(self, Shards training, bins, config, int n_threads):
        cdef HistTreeBuilder* f = &self.builder
        cdef const int64_t[::1] offsets = bins.offsets
        cdef const uint8_t[::1] is_categorical = bins.is_categorical
        self.training, self.is_local = training, isinstance(training, Shard)
        self.n_features, self.edges = is_categorical.shape[0], bins.edges
        limits = config.tree_config._limits()
        cdef const int8_t[::1] monotonic_cst = limits["monotonic_cst"]
        if monotonic_cst is None:
            monotonic_cst = np.zeros(self.n_features, np.int8)
        interaction_sets = config.tree_config._interaction_masks(self.n_features)
        self.keep_alive = offsets, is_categorical, monotonic_cst, interaction_sets
        cdef double step = limits["max_delta_step"]
        self.regularization = LeafRegularization(
            limits["reg_lambda"], limits["reg_alpha"], -step, step
        )
        self.leaf_penalty = limits["leaf_penalty"]
        self.min_child_weight = limits["min_child_weight"]
        self.category_smoothing = config.category_smoothing
        self.missing_as, self.weighs_by_hessian = config.missing_as, config.weighs_by_hessian
        self.score_noise = config.score_noise
        if self.score_noise and self.is_local:
            (<Shard>training).use_squares()
        f.policy = POLICIES[config.grow_policy]
        f.max_depth, f.max_leaves = limits["max_depth"], limits["max_leaf_nodes"] or training.n_rows
        if f.policy == SYMMETRIC and limits["max_leaf_nodes"]:
            f.max_depth = min(f.max_depth, bit_length(f.max_leaves) - 1)
        f.n_bins, f.n_threads = offsets[self.n_features], n_threads
        if self.is_local:
            f.stripes = &(<Shard>training).binned.builder.stripes
        else:
            f.stripes = &self.stripes
            set_even_stripes(f.stripes, self.n_features, min(n_threads, self.n_features))
        f.max_slots = max(2, config.histogram_bytes // (f.n_bins * sizeof(HistBin)))
        f.most_ahead = 0 if self.is_local else min(MOST_AHEAD, f.max_slots // 2)
        f.config.offsets, f.config.is_categorical = &offsets[0], &is_categorical[0]
        f.config.monotonic_cst = &monotonic_cst[0]
        f.config.count_bits = bit_length(training.n_rows)
        f.config.min_count = limits["min_samples_leaf"]
        f.config.min_category_count = config.min_category_rows
        f.config.random_cuts = limits["random_splits"]
        f.col_sampler.n_features = self.n_features
        f.col_sampler.per_level = limits["features_per_level"]
        f.col_sampler.per_node = limits["max_features"]
        f.col_sampler.interactions = interactions_of(interaction_sets)

    cdef GradientQuantizer set_units(self, double g, double h) noexcept nogil:
        """Choose the tree's integer units from Σ|g| and Σh, and restate the limits in them."""
        cdef HistTreeBuilder* f = &self.builder
        cdef LeafRegularization real = self.regularization
        cdef int bits = f.config.count_bits
        h = max(h, 1e-6 * real.reg_lambda, 1e-6 * self.category_smoothing)
        cdef double g_scale = scale_below(g, 50), h_scale = scale_below(h, min(50, 63 - bits))
        cdef double value_unit = h_scale / g_scale
        f.regularization = LeafRegularization(
            real.reg_lambda * h_scale, min(real.reg_alpha * g_scale, 1e30),
            real.lower / value_unit, real.upper / value_unit,
        )
        f.config.leaf_penalty = self.leaf_penalty * g_scale / value_unit
        cdef double least = ceil(self.min_child_weight * h_scale * (1 - 1e-10))
        f.config.least_h = <uint64_t>min(least, ldexp(1.5, 63 - bits)) << bits
        f.config.category_smoothing = self.category_smoothing * h_scale
        return GradientQuantizer(g_scale, h_scale, bits)

    cdef Steps steps_from(self, int64_t first) noexcept nogil:
        cdef HistTreeBuilder* f = &self.builder
        return Steps(
            f.tree.steps.data() + first, f.tree.steps.size() - first, f.tree.sides.data(),
            f.tree.sides.size(),
        )

    cdef int follow(self, Shards rows) except -1 nogil:
        cdef Leaves leaves = Leaves(self.leaf_nodes.data(), self.leaf_nodes.size())
        return rows.follow(self.steps_from(0), leaves)

    cdef int grow(self, TreeArgs args, FlatTree* tree) except -1 nogil:
        cdef HistTreeBuilder* f = &self.builder
        cdef GradientQuantizer quantizer = self.set_units(args.g, args.h)
        cdef Reader reader = Reader(NULL, NULL, NULL)
        cdef double noise = args.squares * quantizer.g_scale * quantizer.g_scale
        noise /= 2 * args.h * quantizer.h_scale
        f.config.noise_gain = noise if isfinite(noise) else 0
        cdef double remaining = self.training.n_rows * exponential(-min(args.progress, 700.0))
        if remaining < 0.05:  # too little noise to be worth the slower search
            remaining = 0
        f.config.score_noise = (
            self.score_noise * sqrt(2 * f.config.noise_gain) * remaining / (1 + remaining)
        )
        self.training.start_tree(args.output, args.is_allowed, quantizer)
        list_features(f, args.is_allowed)
        f.col_sampler.tree_seed = args.seed
        init_root(f)
        while True:
            if self.is_local:
                reader = early_reader(f)
            self.training.histograms(self.steps_from(f.first_step), f.wanted.data(), reader)
            checkpoint()
            if not advance(f):
                return self.finish(tree, quantizer)

    cdef int sum_leaves(self, GradientQuantizer quantizer, Vector[double]* sums) except -1 nogil:
        """Write each leaf's G, H and weight. The first two come from its bin, unless its rows have
        too few bits there, as rows of very low weight do."""
        cdef HistTreeBuilder* f = &self.builder
        cdef Leaves leaves = Leaves(self.leaf_nodes.data(), self.leaf_nodes.size())
        cdef Vector[ExactSum] exact
        cdef bint is_precise = True
        cdef int64_t i, h
        cdef HistBin total
        for i in range(leaves.n):
            total = f.tree.nodes[leaves.nodes[i]].total
            h = total.h >> quantizer.count_bits
            is_precise &= h >> PRECISE_BITS >= count_of(total, quantizer.count_bits)
            is_precise &= llabs(total.g) >> PRECISE_BITS > 0
            sums.push_back(total.g / quantizer.g_scale)
            sums.push_back(h / quantizer.h_scale)
            sums.push_back(0)
        if self.training.has_weights or not is_precise:
            self.training.sum_leaves(leaves, exact.room(3 * leaves.n))
            for i in range(3 * leaves.n):
                if i % 3 == 2 or not is_precise:
                    sums[0][i] = value_of_sum(&exact[i])
        return 0

    cdef int finish(self, FlatTree* tree, GradientQuantizer quantizer) except -1 nogil:
        cdef HistTreeBuilder* f = &self.builder
        cdef double value_unit = quantizer.h_scale / quantizer.g_scale
        cdef Vector[double] sums
        self.leaf_nodes.resize(f.tree.n_leaves)
        list_leaves(&f.tree, self.leaf_nodes.data())
        self.sum_leaves(quantizer, &sums)
        cdef FinalizeArgs args = FinalizeArgs(
            &f.tree, &f.config, &self.edges[0], self.leaf_nodes.data(), sums.data(),
            self.regularization, value_unit, tree, NULL, self.weighs_by_hessian,
        )
        if self.missing_as is not None:
            args.missing_as = &self.missing_as[0]
        finalize(&args)
        return self.follow(self.training)

    cdef const int32_t* leaf_of_row(self) noexcept nogil:
        list_leaf_of_row(&(<Shard>self.training).binned, self.leaves.room(self.training.n_rows))
        return self.leaves.data()

    cdef int add(self, Shards rows, int64_t output, const double* values) except -1 nogil:
        if rows is not self.training:
            self.follow(rows)
        return rows.add_leaves(output, values)
