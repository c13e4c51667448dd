"""Grow trees that weigh every distinct value, which needs all the rows in one shard."""

from libc.math cimport isnan
from libc.stdint cimport int32_t, int64_t
from libcpp.algorithm cimport binary_search, lower_bound

from ._grower cimport GrowArgs, TreeGrower, grow_tree
from ._learner cimport TreeArgs, TreeLearner
from ._matrix cimport MatrixView, dense_value
from ._nodes cimport FlatTree, FlatTreeOwner
from ._objective cimport SOFTMAX_LINK
from ._shard cimport Shard, Shards
from ._support cimport Vector
from ._tree cimport Targets
from ._worker_pool cimport run_subtasks

cdef extern from "<utility>" namespace "std" nogil:
    void swap[T](T&, T&)

cdef enum:
    TASK_ROWS = 1 << 12

cdef double FLAT = 1e-150  # below this curvature, a Newton step means nothing


cdef cppclass WalkArgs:
    FlatTree* tree
    Vector[int32_t] leaf_of_node
    const MatrixView* X
    int32_t* leaves


cdef inline double value_at(const MatrixView* X, int64_t row, int32_t column) noexcept nogil:
    if X.indptr == NULL:
        return dense_value(X, row, column)
    cdef int32_t* stop = <int32_t*>X.indices + X.indptr[row + 1]
    cdef int32_t* entry = lower_bound(<int32_t*>X.indices + X.indptr[row], stop, column)
    if entry == stop or entry[0] != column:
        return X.absent
    return (<const double*>X.data)[entry - X.indices]


cdef inline bint goes_left(FlatTree* tree, int32_t node, double value) noexcept nogil:
    if isnan(value):
        return tree.missing_left[node]
    if not isnan(tree.threshold[node]):
        return value <= tree.threshold[node]
    cdef int32_t* listed = tree.categories.data()
    return tree.missing_left[node] != binary_search(
        listed + tree.category_offsets[node], listed + tree.category_offsets[node + 1],
        <int32_t>value,
    )


cdef void walk_rows(void* context, int64_t task, int _worker) noexcept nogil:
    cdef WalkArgs* r = <WalkArgs*>context
    cdef FlatTree* tree = r.tree
    cdef int64_t row
    cdef int32_t node
    for row in range(task * TASK_ROWS, min((task + 1) * TASK_ROWS, r.X.n_rows)):
        node = 0
        while tree.right[node] >= 0:
            if goes_left(tree, node, value_at(r.X, row, tree.feature[node])):
                node += 1
            else:
                node = tree.right[node]
        r.leaves[row] = r.leaf_of_node[node]


cdef void find_leaves(FlatTree* tree, Shard shard, Vector[int32_t]* leaves) noexcept nogil:
    cdef WalkArgs r
    cdef int32_t node, n_leaves = 0
    r.tree, r.X, r.leaves = tree, &shard.table.view, leaves.room(shard.n_rows)
    for node in range(<int32_t>tree.right.size()):
        r.leaf_of_node.push_back(n_leaves)
        n_leaves += tree.right[node] < 0
    run_subtasks(shard.n_threads, (shard.n_rows + TASK_ROWS - 1) // TASK_ROWS, walk_rows, &r)


cdef class ExactLearner(TreeLearner):
    """``prune`` is None, or takes and returns the owner of a tree."""

    cdef Shard shard
    cdef TreeGrower grower
    cdef object prune
    cdef bint is_second_order, weighs_by_hessian
    cdef FlatTree* tree  # the last
    cdef Vector[double] targets, hessians, weights
    cdef Vector[int32_t] features, other_leaves

    def __init__(
        self, Shard training, TreeGrower grower, bint is_second_order, prune,
        bint weighs_by_hessian=False,
    ):
        self.weighs_by_hessian = weighs_by_hessian
        self.training = self.shard = training
        self.grower, self.is_second_order, self.prune = grower, is_second_order, prune
        self.n_features = grower.args.X.n_columns

    cdef int grow(self, TreeArgs args, FlatTree* tree) except -1 nogil:
        cdef GrowArgs* r = &self.grower.args
        cdef int64_t i, n = self.shard.n_rows
        cdef const double* pairs = self.shard.pairs + 2 * args.output * n
        cdef double* targets = self.targets.room(n)
        cdef double* hessians = self.hessians.room(n)
        cdef double sign = 1 if self.is_second_order else -1
        for i in range(n):
            targets[i], hessians[i] = sign * pairs[2 * i], pairs[2 * i + 1]
        self.shard.weigh_sample(True, self.weights.room(n))
        self.features.clear()
        for i in range(self.n_features):
            if args.is_allowed == NULL or args.is_allowed[i]:
                self.features.push_back(i)
        r.targets = Targets(NULL, NULL, NULL, 1, 1)
        r.targets.y, r.targets.hessians = targets, hessians if self.is_second_order else NULL
        r.weights, r.seeds, r.leaf_of_row = self.weights.data(), &args.seed, self.leaves.room(n)
        r.features, r.n_tree_features = self.features.data(), self.features.size()
        r.threads_per_tree = self.shard.n_threads
        r.builders.room(1)
        r.trees.assign(1, tree)
        grow_tree(r, 0, 0)
        self.tree = tree
        if self.prune is not None:
            self.prune_tree()
        if self.prune is not None or self.shard.has_sample:
            find_leaves(tree, self.shard, &self.leaves)
        if not self.is_second_order:
            self.take_newton_steps()
        elif self.weighs_by_hessian:
            self.reweigh()
        return 0

    cdef int prune_tree(self) except -1 with gil:
        cdef FlatTreeOwner grown = FlatTreeOwner()
        swap[FlatTree](grown.tree, self.tree[0])
        cdef FlatTreeOwner pruned = self.prune(grown)
        swap[FlatTree](pruned.tree, self.tree[0])
        return 0

    cdef void reweigh(self) noexcept nogil:
        """Make each node's weight the sum of its Hessians. Weight × impurity stays as it is."""
        cdef FlatTree* tree = self.tree
        cdef int64_t i, node, n = tree.right.size(), leaf = tree.leaf_value.size()
        cdef Vector[double] covers, old, new
        covers.assign(leaf, FLAT)
        old.resize(n)
        new.resize(n)
        for i in range(self.shard.n_rows):
            covers[self.leaves[i]] += self.hessians[i] * self.weights[i]
        for node in range(n - 1, -1, -1):
            if tree.right[node] < 0:
                leaf -= 1
                old[node], new[node] = tree.leaf_weight[leaf], covers[leaf]
                tree.leaf_weight[leaf] = new[node]
                tree.leaf_impurity[leaf] *= old[node] / new[node]
            else:
                old[node] = old[node + 1] + old[tree.right[node]]
                new[node] = new[node + 1] + new[tree.right[node]]
                tree.inner_impurity[node - leaf] *= old[node] / new[node]

    cdef void take_newton_steps(self) noexcept nogil:
        """The tree was fitted to the negative gradient, so its leaves hold the mean of that."""
        cdef FlatTree* tree = self.tree
        cdef int64_t i, width = self.shard.objective.n_outputs
        cdef double curvature, factor = 1
        cdef Vector[double] totals
        if self.shard.objective.link == SOFTMAX_LINK:
            factor = (width - 1.0) / width
        totals.resize(tree.leaf_value.size())
        for i in range(self.shard.n_rows):
            totals[self.leaves[i]] += self.hessians[i] * self.weights[i]
        for i in range(<int64_t>totals.size()):
            curvature = totals[i] / tree.leaf_weight[i]
            tree.leaf_value[i] = tree.leaf_value[i] / curvature * factor if curvature > FLAT else 0

    cdef int add(self, Shards rows, int64_t output, const double* values) except -1 nogil:
        cdef Vector[int32_t]* leaves = &self.leaves
        cdef double* raw = (<Shard>rows).rows.raw + output
        cdef int64_t i, width = self.shard.objective.n_outputs
        if rows is not self.training:
            leaves = &self.other_leaves
            find_leaves(self.tree, <Shard>rows, leaves)
        for i in range(rows.n_rows):
            raw[i * width] += values[leaves[0][i]]
        return 0
