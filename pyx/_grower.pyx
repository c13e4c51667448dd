"""Grow whole trees on encoded columns: depth first or best first, one or many, without the GIL."""

from libc.math cimport INFINITY
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint64_t
from libcpp.algorithm cimport pop_heap, push_heap

from ._encoding cimport Column, Columns, StoredColumns
from ._matrix cimport MatrixView
from ._node_split cimport Growth, Pending, Workspace, examine, reset_workspace
from ._nodes cimport Draft, FlatTree, FlatTreeOwner, Node, add_node, flatten
from ._partition cimport presort
from ._row_draws cimport DrawPlan, DrawSpace, RowDraws, count_rows
from ._support cimport Vector, scramble
from ._tree cimport ABSOLUTE_ERROR, ENTROPY, GINI, NEWTON, POISSON, SQUARED_ERROR, Rules, Targets
from ._worker_pool cimport checkpoint, run_subtasks, run_tasks

CRITERIA = {
    "gini": GINI,
    "entropy": ENTROPY,
    "squared_error": SQUARED_ERROR,
    "absolute_error": ABSOLUTE_ERROR,
    "poisson": POISSON,
    "newton": NEWTON,
}

cdef enum:
    SUBTREES_PER_THREAD = 16
    SHALLOW = 6  # a tree no deeper than this has too few subtrees to share out evenly
    ROWS_BETWEEN_CHECKS = 1 << 12


cdef struct Offer:
    # A leaf that best-first growth may split next.
    int32_t rank  # lower ranks go first, whatever they gain
    double gain
    int32_t node
    Pending[2] children


cdef cppclass Builder:
    Growth growth
    Draft draft
    DrawSpace draws
    Vector[double] own_weights
    Vector[Pending] subtrees
    Vector[Draft] subdrafts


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


cdef inline void add_children(Draft* draft, int32_t parent, Pending* children) noexcept nogil:
    children[0].node = add_node(draft)
    children[1].node = add_node(draft)
    draft.nodes[parent].left, draft.nodes[parent].right = children[0].node, children[1].node


cdef void grow_depth_first(
    Builder* builder, Workspace* space, int n_threads, Draft* draft, Pending root, int64_t set_aside
) noexcept nogil:
    """Nodes of fewer than ``set_aside`` rows are left in ``subtrees``, for a thread each."""
    cdef Vector[Pending] stack
    cdef Pending[2] children
    cdef Pending pending
    cdef int64_t work = 0
    root.node = add_node(draft)
    stack.push_back(root)
    while not stack.empty():
        pending = stack.back()
        stack.pop_back()
        if pending.n < set_aside:
            builder.subtrees.push_back(pending)
            continue
        work += pending.n
        if work > ROWS_BETWEEN_CHECKS:
            work = 0
            checkpoint()
        if examine(&builder.growth, space, n_threads, draft, &pending, children) >= 0:
            add_children(draft, pending.node, children)
            stack.push_back(children[1])
            stack.push_back(children[0])


cdef void grow_subtree(void* context, int64_t i, int worker) noexcept nogil:
    cdef Builder* builder = <Builder*>context
    builder.subdrafts[i].width = builder.draft.width
    grow_depth_first(
        builder, &builder.growth.spaces[worker], 1, &builder.subdrafts[i], builder.subtrees[i], 0
    )


cdef void graft(Draft* draft, int32_t stump, Draft* branch) noexcept nogil:
    cdef int64_t i, k, place, shift = draft.nodes.size() - 1
    cdef Node node
    for i in range(<int64_t>branch.nodes.size()):
        node = branch.nodes[i]
        node.first_category += draft.categories.size()
        if node.left != 0:
            node.left += shift
            node.right += shift
        place = add_node(draft) if i else stump
        draft.nodes[place] = node
        for k in range(draft.width):
            draft.values[place * draft.width + k] = branch.values[i * draft.width + k]
    for i in range(<int64_t>branch.categories.size()):
        draft.categories.push_back(branch.categories[i])


cdef void grow_in_subtrees(Builder* builder, int n_threads, Pending root) noexcept nogil:
    """Threads share the features of each large node, and then take whole subtrees."""
    cdef const Rules* rules = builder.growth.rules
    cdef int64_t i, set_aside = 0
    # Constraints keep lists that only one thread may add to.
    if (
        n_threads > 1 and rules.max_depth > SHALLOW
        and rules.monotonic_cst == NULL and rules.n_interaction_sets == 0
    ):
        set_aside = root.n // (SUBTREES_PER_THREAD * n_threads)
    grow_depth_first(builder, &builder.growth.spaces[0], n_threads, &builder.draft, root, set_aside)
    builder.subdrafts.resize(builder.subtrees.size())
    run_subtasks(n_threads, builder.subtrees.size(), grow_subtree, builder)
    for i in range(<int64_t>builder.subtrees.size()):
        graft(&builder.draft, builder.subtrees[i].node, &builder.subdrafts[i])
    builder.subdrafts.clear()


cdef bint is_worse(const Offer& a, const Offer& b) noexcept nogil:
    if a.rank != b.rank:
        return a.rank > b.rank
    return a.gain < b.gain or a.gain == b.gain and a.node > b.node


cdef void make_offer(
    Builder* builder, int n_threads, Pending* pending, Vector[Offer]* offers
) noexcept nogil:
    cdef Growth* growth = &builder.growth
    cdef Offer offer
    offer.node = pending.node
    offer.rank = pending.depth * growth.rules.level_by_level
    offer.gain = examine(
        growth, &growth.spaces[0], n_threads, &builder.draft, pending, offer.children
    )
    if offer.gain >= 0:
        offers.push_back(offer)
        push_heap(offers.data(), offers.data() + offers.size(), is_worse)


cdef void grow_best_first(Builder* builder, int n_threads, Pending root) noexcept nogil:
    cdef const Rules* rules = builder.growth.rules
    cdef Vector[Offer] offers
    cdef Offer offer
    cdef int64_t side, n_leaves = 1
    root.node = add_node(&builder.draft)
    make_offer(builder, n_threads, &root, &offers)
    while n_leaves < rules.max_leaf_nodes and not offers.empty():
        checkpoint()
        pop_heap(offers.data(), offers.data() + offers.size(), is_worse)
        offer = offers.back()
        offers.pop_back()
        add_children(&builder.draft, offer.node, offer.children)
        n_leaves += 1
        for side in range(2):
            if n_leaves == rules.max_leaf_nodes:  # no use in searching: just describe it
                offer.children[side].depth = rules.max_depth
            make_offer(builder, n_threads, &offer.children[side], &offers)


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
    cdef Pending root = Pending(
        0, 0, builder.growth.sample.rows.size(), 0, builder.growth.seed, -INFINITY, INFINITY, -1
    )
    if order.rules.max_leaf_nodes > 0:
        grow_best_first(builder, order.threads_per_tree, root)
    else:
        grow_in_subtrees(builder, order.threads_per_tree, root)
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
        rules.criterion = CRITERIA[limits["criterion"]]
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
        if interaction_sets is not None:
            rules.interaction_sets = &interaction_sets[0, 0]
            rules.n_interaction_sets = interaction_sets.shape[0]

    cdef set_targets(self, y, int64_t n_classes, const double[::1] hessians):
        cdef const double[:, ::1] targets
        cdef const int32_t[:, ::1] labels
        self.order.targets = Targets(NULL, NULL, NULL, y.shape[1], n_classes)
        if self.order.rules.criterion in (GINI, ENTROPY):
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
