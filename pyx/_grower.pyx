"""Grow one tree or many on encoded columns, each on rows of its own, without the GIL."""

from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint64_t

from ._branching cimport Builder, grow_draft
from ._candidates cimport interactions_of
from ._criteria cimport criterion_named
from ._encoding cimport Column, Columns, StoredColumns
from ._matrix cimport MatrixView
from ._node_split cimport Growth, reset_workspace
from ._nodes cimport FlatTree, FlatTreeOwner, flatten
from ._partition cimport presort
from ._row_draws cimport DrawPlan, RowDraws, count_rows
from ._support cimport Vector, scramble
from ._tree cimport Rules, Targets
from ._worker_pool cimport run_tasks


cdef cppclass Order:
    # What one call asks for.
    Rules rules
    Targets targets
    Column* columns
    const MatrixView* X
    const MatrixView* by_row
    StoredColumns* stored
    bint is_raw
    const double* weights
    const DrawPlan* draws
    bint balances_classes
    const uint64_t* seeds
    const int32_t* features  # a row for each tree; NULL for all
    int64_t n_tree_features
    bint keeps_inner
    int threads_per_tree
    Vector[Builder] builders
    Vector[FlatTree*] trees
    int32_t* leaf_of_row  # only for a single tree


cdef void balance_classes(Builder* builder, Targets* targets) noexcept nogil:
    """Give each class of each output the same total weight in this tree's rows."""
    cdef Vector[double] totals
    cdef int64_t i, k, row, n_outputs = targets.n_outputs, n_classes = targets.n_classes
    cdef int64_t n = builder.growth.sample.rows.size()
    cdef double total = 0, n_present
    totals.assign(n_outputs * n_classes, 0)
    for i in range(n):
        row = builder.growth.sample.rows[i]
        total += builder.own_weights[row]
        for k in range(n_outputs):
            totals[k * n_classes + targets.labels[row * n_outputs + k]] += builder.own_weights[row]
    for k in range(n_outputs):
        n_present = 0
        for i in range(n_classes):
            n_present += totals[k * n_classes + i] > 0
        for i in range(n):
            row = builder.growth.sample.rows[i]
            builder.own_weights[row] *= total / (
                n_present * totals[k * n_classes + targets.labels[row * n_outputs + k]]
            )


cdef void choose_rows(Order* order, Builder* builder, uint64_t seed) noexcept nogil:
    """A row that is drawn several times appears once, with that many as its weight."""
    cdef Growth* growth = &builder.growth
    cdef double* weights
    cdef int64_t i, row
    growth.sample.rows.clear()
    if order.draws == NULL:
        growth.sample.weights = order.weights
        for row in range(order.X.n_rows):
            if order.weights[row] > 0:
                growth.sample.rows.push_back(row)
    else:
        growth.sample.weights = weights = builder.own_weights.room(order.X.n_rows)
        count_rows(order.draws, seed, &builder.draws, &growth.sample.rows, weights)
        if order.balances_classes:
            balance_classes(builder, &order.targets)
    growth.weight, growth.whole_weights = 0, True
    for i in range(<int64_t>growth.sample.rows.size()):
        row = growth.sample.rows[i]
        growth.weight += growth.sample.weights[row]
        growth.whole_weights &= is_whole(growth.sample.weights[row])


cdef inline bint is_whole(double weight) noexcept nogil:
    return weight < 1e15 and weight == <int64_t>weight


cdef void prepare(Order* order, Builder* builder, int64_t tree) noexcept nogil:
    cdef Growth* growth = &builder.growth
    cdef int64_t i
    growth.rules, growth.targets = &order.rules, &order.targets
    growth.seed = scramble(order.seeds[tree])
    growth.describes_splits = order.keeps_inner or order.rules.max_leaf_nodes > 0
    growth.steps.clear()
    growth.sample.columns, growth.sample.X = order.columns, order.X
    growth.sample.by_row, growth.sample.stored = order.by_row, order.stored
    growth.sample.is_raw = order.is_raw
    growth.sample.features.resize(order.n_tree_features)
    for i in range(order.n_tree_features):
        growth.sample.features[i] = (
            order.features[tree * order.n_tree_features + i] if order.features else <int32_t>i
        )
    choose_rows(order, builder, order.seeds[tree])
    growth.spaces.room(order.threads_per_tree)
    presort(&growth.sample, &growth.spaces[0].partition, order.threads_per_tree)
    for i in range(order.threads_per_tree):
        reset_workspace(growth, &growth.spaces[i])
    builder.subtrees.clear()
    builder.draft.nodes.clear()
    builder.draft.values.clear()
    builder.draft.categories.clear()
    builder.draft.width = order.targets.n_outputs * order.targets.n_classes


cdef void report_leaves(Order* order, Builder* builder, FlatTree* tree) noexcept nogil:
    """In preorder, the leaves own consecutive ranges of the rows."""
    cdef int64_t leaf, i, start = 0
    for leaf in range(<int64_t>tree.leaf_count.size()):
        for i in range(start, start + tree.leaf_count[leaf]):
            order.leaf_of_row[builder.growth.sample.rows[i]] = leaf
        start += tree.leaf_count[leaf]


cdef void grow_tree(void* context, int64_t tree, int worker) noexcept nogil:
    cdef Order* order = <Order*>context
    cdef Builder* builder = &order.builders[worker]
    prepare(order, builder, tree)
    grow_draft(builder, order.threads_per_tree)
    flatten(&builder.draft, order.trees[tree], order.keeps_inner)
    if order.leaf_of_row != NULL:
        report_leaves(order, builder, order.trees[tree])


cdef class TreeGrower:
    """Grows trees by one set of rules on one encoded table, and keeps its memory between calls.

    ``ensemble_core.tree._growing.Grower`` is its only caller, and checks every shape.
    """

    cdef Order order
    cdef object keep_alive

    def __init__(
        self, Columns columns, dict limits, const int8_t[::1] monotonic_cst,
        const uint8_t[:, ::1] interaction_sets, bint keeps_inner,
    ):
        cdef Rules* rules = &self.order.rules
        self.keep_alive = columns, monotonic_cst, interaction_sets
        self.order.columns = columns.columns.data()
        self.order.X, self.order.by_row = &columns.matrix.view, &columns.by_row.view
        self.order.stored = &columns.stored
        self.order.is_raw = columns.leaves_raw
        self.order.keeps_inner = keeps_inner
        rules.criterion = criterion_named(limits["criterion"])
        rules.random_splits = limits["random_splits"]
        rules.max_depth = limits["max_depth"]
        rules.min_samples_split = limits["min_samples_split"]
        rules.min_samples_leaf = limits["min_samples_leaf"]
        rules.max_features = limits["max_features"]
        rules.features_per_level = limits["features_per_level"]
        rules.max_leaf_nodes = limits["max_leaf_nodes"]
        rules.doubts_categories = limits["doubts_categories"]
        rules.level_by_level = limits["level_by_level"]
        rules.min_weight_fraction_leaf = limits["min_weight_fraction_leaf"]
        rules.min_impurity_decrease = limits["min_impurity_decrease"]
        rules.reg_lambda = limits["reg_lambda"]
        rules.reg_alpha = limits["reg_alpha"]
        rules.leaf_penalty = limits["leaf_penalty"]
        rules.max_delta_step = limits["max_delta_step"]
        rules.min_child_weight = limits["min_child_weight"]
        if monotonic_cst is not None:
            rules.monotonic_cst = &monotonic_cst[0]
        rules.interactions = interactions_of(interaction_sets)

    cdef set_targets(self, y, int64_t n_classes, const double[::1] hessians):
        cdef const double[:, ::1] targets
        cdef const int32_t[:, ::1] labels
        self.order.targets = Targets(NULL, NULL, NULL, y.shape[1], n_classes)
        if self.order.rules.criterion.has_labels:
            labels = y
            self.order.targets.labels = &labels[0, 0]
        else:
            targets = y
            self.order.targets.y = &targets[0, 0]
        if hessians is not None:
            self.order.targets.hessians = &hessians[0]

    def grow(
        self, y, int64_t n_classes, const double[::1] weights, const uint64_t[::1] seeds,
        int n_threads, *, RowDraws draws=None, bint balances_classes=False,
        const int32_t[:, ::1] features=None, const double[::1] hessians=None,
        int32_t[::1] leaf_of_row=None,
    ):
        """Return the owner of one tree for each seed."""
        cdef Order* order = &self.order
        cdef int64_t i, n_trees = seeds.shape[0]
        cdef FlatTreeOwner owner
        self.set_targets(y, n_classes, hessians)
        order.weights = &weights[0]
        order.seeds = &seeds[0]
        order.balances_classes = balances_classes
        order.draws = <DrawPlan*>NULL if draws is None else &draws.plan
        order.features = <const int32_t*>NULL if features is None else &features[0, 0]
        order.n_tree_features = order.X.n_columns if features is None else features.shape[1]
        order.leaf_of_row = <int32_t*>NULL if leaf_of_row is None else &leaf_of_row[0]
        order.threads_per_tree = n_threads if n_trees < n_threads else 1
        n_threads //= order.threads_per_tree
        order.builders.resize_or_raise(n_threads)
        order.trees.resize_or_raise(n_trees)
        owners = []
        for i in range(n_trees):
            owner = FlatTreeOwner()
            order.trees[i] = &owner.tree
            owners.append(owner)
        try:
            with nogil:
                run_tasks(n_threads, n_trees, grow_tree, order)
        except BaseException:
            order.builders.clear()  # a half-done draw leaves its permutation shuffled
            raise
        return owners
