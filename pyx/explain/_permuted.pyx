"""What a tree's loss on its out-of-bag rows gains when each feature in turn is shuffled.

Only the features on a row's path can move it, and only from the first split that the borrowed
value fails. So a row costs one walk, and a part of one for each feature that does move it.
"""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libcpp.algorithm cimport lower_bound

from ._matrix cimport Matrix, MatrixView, dense_value
from ._packing cimport PackedModel, PackedTree, TreeView, goes_left
from ._support cimport Vector, below, keyed_bits, scramble
from ._worker_pool cimport checkpoint, run_tasks

cdef enum:
    ROWS_BETWEEN_CHECKS = 1 << 8


cdef cppclass PermutationWorkspace:
    Vector[int32_t] leaf_of_node, rows, lenders, shifts, moved_row, path


cdef cppclass PermutationArgs:
    const MatrixView* X
    PackedTree* trees
    const double* y
    const double* weights
    const uint8_t* is_out  # a row for each tree, like the next two
    const uint64_t* seeds
    double* rises
    bint has_labels
    Vector[PermutationWorkspace] spaces


cdef inline double value_at(const MatrixView* X, int64_t row, int32_t column) noexcept nogil:
    if X.indptr == NULL:
        return dense_value(X, row, column)
    cdef int32_t* end = <int32_t*>X.indices + X.indptr[row + 1]
    cdef int32_t* entry = lower_bound(<int32_t*>X.indices + X.indptr[row], end, column)
    if entry == end or entry[0] != column:
        return 0
    return (<const double*>X.data)[entry - <int32_t*>X.indices]


cdef inline int32_t child_for(const TreeView* tree, int32_t node, double value) noexcept nogil:
    return node + 1 if goes_left(tree, node, value) else tree.right[node]


cdef inline int32_t descend(
    const TreeView* tree, const MatrixView* X, int32_t node, int64_t row,
    int32_t shuffled, double borrowed,
) noexcept nogil:
    cdef int32_t feature
    while tree.right[node] >= 0:
        feature = tree.feature[node]
        node = child_for(tree, node, borrowed if feature == shuffled else value_at(X, row, feature))
    return node


cdef inline double loss_of(
    PermutationArgs* r, PackedTree* tree, int64_t leaf, int64_t row
) noexcept nogil:
    """The squared error, or for labels whether any is wrong."""
    cdef int64_t k
    cdef double error, total = 0
    for k in range(tree.width):
        error = tree.values[leaf * tree.width + k] - r.y[row * tree.width + k]
        total += error * error
    return <double>(total > 0) if r.has_labels else total


cdef void shuffle(PermutationArgs* r, PermutationWorkspace* space, int64_t t) noexcept nogil:
    """Shuffle the rows once; each feature reads that order from a random start of its own."""
    cdef uint64_t seed = scramble(r.seeds[t] + 0x5851F42D4C957F2DULL)  # not a stream of the fit
    cdef int64_t i, j, n
    space.rows.clear()
    for i in range(r.X.n_rows):
        if r.is_out[t * r.X.n_rows + i]:
            space.rows.push_back(i)
    n = space.rows.size()
    cdef int32_t* lenders = space.lenders.room(n)
    for i in range(n):
        j = below(keyed_bits(seed, i), i + 1)
        lenders[i] = lenders[j]
        lenders[j] = space.rows[i]
    space.shifts.resize(r.X.n_columns)
    for i in range(r.X.n_columns):
        space.shifts[i] = below(keyed_bits(seed, n + i), <uint32_t>n)


cdef void measure_row(
    PermutationArgs* r, PermutationWorkspace* space, int64_t t, int64_t i
) noexcept nogil:
    cdef PackedTree* tree = &r.trees[t]
    cdef const TreeView* source = &tree.source
    cdef int64_t step, place, row = space.rows[i], n = space.rows.size()
    cdef int32_t feature, node = 0
    cdef double borrowed
    space.path.clear()
    space.path.push_back(0)
    while source.right[node] >= 0:
        node = child_for(source, node, value_at(r.X, row, source.feature[node]))
        space.path.push_back(node)
    cdef double loss = loss_of(r, tree, space.leaf_of_node[node], row)
    for step in range(<int64_t>space.path.size() - 1):
        feature = source.feature[space.path[step]]
        if space.moved_row[feature] == row:
            continue
        place = i + space.shifts[feature]
        borrowed = value_at(r.X, space.lenders[place - n * (place >= n)], feature)
        node = child_for(source, space.path[step], borrowed)
        if node != space.path[step + 1]:
            space.moved_row[feature] = row
            node = descend(source, r.X, node, row, feature, borrowed)
            r.rises[t * r.X.n_columns + feature] += r.weights[row] * (
                loss_of(r, tree, space.leaf_of_node[node], row) - loss
            )


cdef void measure_tree(void* context, int64_t t, int worker) noexcept nogil:
    cdef PermutationArgs* r = <PermutationArgs*>context
    cdef PermutationWorkspace* space = &r.spaces[worker]
    cdef PackedTree* tree = &r.trees[t]
    cdef int64_t i
    space.leaf_of_node.resize(tree.source.n_nodes)
    for i in range(<int64_t>tree.leaf_nodes.size()):
        space.leaf_of_node[tree.leaf_nodes[i]] = i
    space.moved_row.assign(r.X.n_columns, -1)
    shuffle(r, space, t)
    for i in range(<int64_t>space.rows.size()):
        if i % ROWS_BETWEEN_CHECKS == 0:
            checkpoint()
        measure_row(r, space, t, i)


def rises_of_loss(
    PackedModel model, X, const double[:, ::1] y, const double[::1] weights,
    const uint8_t[:, ::1] is_out, const uint64_t[::1] seeds, bint has_labels, int n_threads,
):
    """Return, trees by features, the weighted sum of the rises over the rows marked ``is_out``.

    ``X`` is dense or CSR. The model's leaves hold what the trees predict for the columns of ``y``.
    """
    cdef Matrix matrix = Matrix(X, "csr")
    cdef PermutationArgs r
    cdef int64_t t, n_rows = matrix.view.n_rows
    cdef bint fits = (
        matrix.view.n_columns == model.n_features
        and n_rows == y.shape[0] == weights.shape[0] == is_out.shape[1]
        and model.n_trees == seeds.shape[0] == is_out.shape[0]
    )
    for t in range(model.n_trees):
        fits &= model.trees[t].width == y.shape[1] and model.trees[t].source.feature_map == NULL
    if not fits:
        raise ValueError("The rows, the targets and the trees do not fit one another.")
    result = np.zeros((model.n_trees, model.n_features))
    cdef double[:, ::1] rises = result
    r.X, r.trees, r.y, r.weights = &matrix.view, model.trees.data(), &y[0, 0], &weights[0]
    r.is_out, r.seeds, r.rises, r.has_labels = &is_out[0, 0], &seeds[0], &rises[0, 0], has_labels
    r.spaces.resize_or_raise(n_threads)
    with nogil:
        run_tasks(n_threads, model.n_trees, measure_tree, &r)
    return result
