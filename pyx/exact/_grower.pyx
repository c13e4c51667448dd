"""Grow one tree or many on encoded columns, each on rows of its own, without the GIL."""

from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint64_t

from ._branching cimport TreeBuilder, build_tree
from ._col_sampler cimport interactions_of
from ._criteria cimport criterion_named
from ._encoding cimport Columns
from ._node_split cimport GrowingTree, reset_workspace
from ._nodes cimport FlatTree, FlatTreeOwner, flatten
from ._partition cimport presort
from ._row_draws cimport DrawConfig, RowDraws, count_rows
from ._support cimport Vector, scramble
from ._tree cimport Targets, TreeConfig
from ._worker_pool cimport run_tasks


cdef void balance_classes(TreeBuilder* builder, Targets* targets) noexcept nogil:
    """Give each class of each output the same total weight in this tree's rows."""
    cdef Vector[double] totals
    cdef int64_t i, k, row, n_outputs = targets.n_outputs, n_classes = targets.n_classes
    cdef int64_t n = builder.growing.sample.rows.size()
    cdef double total = 0, n_present
    totals.assign(n_outputs * n_classes, 0)
    for i in range(n):
        row = builder.growing.sample.rows[i]
        total += builder.own_weights[row]
        for k in range(n_outputs):
            totals[k * n_classes + targets.labels[row * n_outputs + k]] += builder.own_weights[row]
    for k in range(n_outputs):
        n_present = 0
        for i in range(n_classes):
            n_present += totals[k * n_classes + i] > 0
        for i in range(n):
            row = builder.growing.sample.rows[i]
            builder.own_weights[row] *= total / (
                n_present * totals[k * n_classes + targets.labels[row * n_outputs + k]]
            )


cdef void choose_rows(GrowArgs* args, TreeBuilder* builder, uint64_t seed) noexcept nogil:
    """A row that is drawn several times appears once, with that many as its weight."""
    cdef GrowingTree* growing = &builder.growing
    cdef double* weights
    cdef int64_t i, row
    growing.sample.rows.clear()
    if args.draws == NULL:
        growing.sample.weights = args.weights
        for row in range(args.X.n_rows):
            if args.weights[row] > 0:
                growing.sample.rows.push_back(row)
    else:
        growing.sample.weights = weights = builder.own_weights.room(args.X.n_rows)
        count_rows(args.draws, seed, &builder.draws, &growing.sample.rows, weights)
        if args.balances_classes:
            balance_classes(builder, &args.targets)
    growing.weight, growing.whole_weights = 0, True
    for i in range(<int64_t>growing.sample.rows.size()):
        row = growing.sample.rows[i]
        growing.weight += growing.sample.weights[row]
        growing.whole_weights &= is_whole(growing.sample.weights[row])


cdef void count_copies(GrowingTree* growing, const int32_t* originals) noexcept nogil:
    """Give each row the weight of all its copies, over its own."""
    cdef const double* weights = growing.sample.weights
    cdef Vector[double] totals
    cdef int64_t i, row, n = growing.sample.rows.size()
    totals.assign(growing.sample.X.n_rows, 0)
    growing.copies.resize(growing.sample.X.n_rows)
    for i in range(n):
        row = growing.sample.rows[i]
        totals[originals[row]] += weights[row]
    for i in range(n):
        row = growing.sample.rows[i]
        growing.copies[row] = totals[originals[row]] / weights[row]


cdef inline bint is_whole(double weight) noexcept nogil:
    return weight < 1e15 and weight == <int64_t>weight


cdef void prepare(GrowArgs* args, TreeBuilder* builder, int64_t tree) noexcept nogil:
    cdef GrowingTree* growing = &builder.growing
    cdef int64_t i
    growing.config, growing.targets = &args.config, &args.targets
    growing.seed = scramble(args.seeds[tree])
    growing.describes_splits = args.keeps_inner or args.config.max_leaf_nodes > 0
    growing.steps.clear()
    growing.sample.columns, growing.sample.X = args.columns, args.X
    growing.sample.by_row, growing.sample.stored = args.by_row, args.stored
    growing.sample.is_raw = args.is_raw
    growing.sample.features.resize(args.n_tree_features)
    for i in range(args.n_tree_features):
        growing.sample.features[i] = (
            args.features[tree * args.n_tree_features + i] if args.features else <int32_t>i
        )
    choose_rows(args, builder, args.seeds[tree])
    if args.originals != NULL:
        count_copies(growing, args.originals)
    growing.spaces.room(args.threads_per_tree)
    presort(&growing.sample, &growing.spaces[0].partition, args.threads_per_tree)
    for i in range(args.threads_per_tree):
        reset_workspace(growing, &growing.spaces[i])
    builder.subtrees.clear()
    builder.buffer.nodes.clear()
    builder.buffer.values.clear()
    builder.buffer.categories.clear()
    builder.buffer.width = args.targets.n_outputs * args.targets.n_classes


cdef void report_leaves(GrowArgs* args, TreeBuilder* builder, FlatTree* tree) noexcept nogil:
    """In preorder, the leaves own consecutive ranges of the rows."""
    cdef int64_t leaf, i, start = 0
    for leaf in range(<int64_t>tree.leaf_count.size()):
        for i in range(start, start + tree.leaf_count[leaf]):
            args.leaf_of_row[builder.growing.sample.rows[i]] = leaf
        start += tree.leaf_count[leaf]


cdef void grow_tree(void* context, int64_t tree, int worker) noexcept nogil:
    cdef GrowArgs* args = <GrowArgs*>context
    cdef TreeBuilder* builder = &args.builders[worker]
    prepare(args, builder, tree)
    build_tree(builder, args.threads_per_tree)
    flatten(&builder.buffer, args.trees[tree], args.keeps_inner)
    if args.leaf_of_row != NULL:
        report_leaves(args, builder, args.trees[tree])


cdef class TreeGrower:
    """Grows trees by one set of rules on one encoded table, and keeps its memory between calls.

    ``ensemble_core._tree.builder.Grower`` makes it, and checks every shape.
    """

    def __init__(
        self, Columns columns, dict limits, const int8_t[::1] monotonic_cst,
        const uint8_t[:, ::1] interaction_sets, bint keeps_inner, const int32_t[::1] originals,
    ):
        cdef TreeConfig* config = &self.args.config
        cdef const int64_t[::1] rarity = limits["rarity"]
        self.keep_alive = columns, monotonic_cst, interaction_sets, rarity, originals
        self.args.originals = <const int32_t*>NULL if originals is None else &originals[0]
        self.args.columns = columns.columns.data()
        self.args.X, self.args.by_row = &columns.matrix.view, &columns.by_row.view
        self.args.stored = &columns.stored
        self.args.is_raw = columns.leaves_raw
        self.args.keeps_inner = keeps_inner
        config.criterion = criterion_named(limits["criterion"])
        config.random_splits = limits["random_splits"]
        config.max_depth = limits["max_depth"]
        config.min_samples_split = limits["min_samples_split"]
        config.min_samples_leaf = limits["min_samples_leaf"]
        config.max_features = limits["max_features"]
        config.features_per_level = limits["features_per_level"]
        config.max_leaf_nodes = limits["max_leaf_nodes"]
        config.level_by_level = limits["level_by_level"]
        config.min_weight_fraction_leaf = limits["min_weight_fraction_leaf"]
        config.min_impurity_decrease = limits["min_impurity_decrease"]
        config.reg_lambda = limits["reg_lambda"]
        config.reg_alpha = limits["reg_alpha"]
        config.leaf_penalty = limits["leaf_penalty"]
        config.max_delta_step = limits["max_delta_step"]
        config.min_child_weight = limits["min_child_weight"]
        if monotonic_cst is not None:
            config.monotonic_cst = &monotonic_cst[0]
        if rarity is not None:
            config.rarity = &rarity[0]
        config.interactions = interactions_of(interaction_sets)

    cdef set_targets(self, y, int64_t n_classes, const double[::1] hessians):
        cdef const double[:, ::1] targets
        cdef const int32_t[:, ::1] labels
        self.args.targets = Targets(NULL, NULL, NULL, y.shape[1], n_classes)
        if self.args.config.criterion.has_labels:
            labels = y
            self.args.targets.labels = &labels[0, 0]
        else:
            targets = y
            self.args.targets.y = &targets[0, 0]
        if hessians is not None:
            self.args.targets.hessians = &hessians[0]

    def grow(
        self, y, int64_t n_classes, const double[::1] weights, const uint64_t[::1] seeds,
        int n_threads, *, RowDraws draws=None, bint balances_classes=False,
        const int32_t[:, ::1] features=None, const double[::1] hessians=None,
        int32_t[::1] leaf_of_row=None,
    ):
        """Return the owner of one tree for each seed."""
        cdef GrowArgs* args = &self.args
        cdef int64_t i, n_trees = seeds.shape[0]
        cdef FlatTreeOwner owner
        self.set_targets(y, n_classes, hessians)
        args.weights = &weights[0]
        args.seeds = &seeds[0]
        args.balances_classes = balances_classes
        args.draws = <DrawConfig*>NULL if draws is None else &draws.config
        args.features = <const int32_t*>NULL if features is None else &features[0, 0]
        args.n_tree_features = args.X.n_columns if features is None else features.shape[1]
        args.leaf_of_row = <int32_t*>NULL if leaf_of_row is None else &leaf_of_row[0]
        args.threads_per_tree = n_threads if n_trees < n_threads else 1
        n_threads //= args.threads_per_tree
        args.builders.resize_or_raise(n_threads)
        args.trees.resize_or_raise(n_trees)
        owners = []
        for i in range(n_trees):
            owner = FlatTreeOwner()
            args.trees[i] = &owner.tree
            owners.append(owner)
        try:
            with nogil:
                run_tasks(n_threads, n_trees, grow_tree, args)
        except BaseException:
            args.builders.clear()  # a half-done draw leaves its permutation shuffled
            raise
        return owners
