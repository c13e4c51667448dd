"""Lay trees out for prediction: 16-byte nodes over the columns that the model uses."""

cimport cython
from libc.stdint cimport INT32_MAX

from ._support cimport order_key
from ._worker_pool cimport run_subtasks, run_tasks

cdef enum:
    MAX_NODES = 1 << (32 - KIND_BITS)
    WORTH_ALL = 3  # if one column in this many is used, whole rows are quicker to read
    UNUSED = -1
    NUMERIC = -2
    CATEGORICAL = -3


cdef struct PackArgs:
    Vector[PackedTree]* trees
    Vector[int32_t]* slot_of_column
    Vector[int32_t]* column_of_slot
    Vector[uint8_t]* slot_is_categorical
    int64_t n_trees
    int64_t n_features
    int n_threads


cdef int64_t add_large_set(PackedTree* tree, const int32_t* codes, int32_t n) noexcept nogil:
    cdef int64_t start = tree.sets.size()
    cdef int32_t i, n_words = (<int64_t>codes[n - 1] + 1) // 32 + 1
    cdef uint32_t key
    if n_words > 8 * <int64_t>n:
        tree.sets.push_back(-n)
        for i in range(n):
            tree.sets.push_back(codes[i] + 1)
        return start
    tree.sets.resize(start + n_words + 2)
    tree.sets[start] = n_words
    for i in range(n):
        key = codes[i] + 1
        tree.sets[start + 1 + key // 32] |= <int32_t>(1U << key % 32)
    return start


cdef void pack_test(PackedTree* tree, int64_t i, PackedNode* node) noexcept nogil:
    cdef const TreeView* source = &tree.source
    cdef int64_t k, n = n_listed(source, i)
    cdef const int32_t* codes
    if n == 0:
        node.jump = 0 if source.missing_left[i] else MISSING_RIGHT
        node.test = order_key(source.threshold[i])
        return
    codes = source.categories + source.category_offsets[i]
    if codes[n - 1] < 62:
        node.jump, node.test = SMALL_SET, 0
        for k in range(n):
            node.test |= <uint64_t>2 << codes[k]
    else:
        node.jump, node.test = LARGE_SET, add_large_set(tree, codes, n)


cdef void find_sole_ones(PackedTree* tree) noexcept nogil:
    """Most leaves of a deep tree hold one class, and their zeros need no adding."""
    cdef int64_t leaf, k, place, n_used, n_leaves = tree.leaf_nodes.size()
    cdef const double* values
    tree.sole_ones.resize(n_leaves)
    for leaf in range(n_leaves):
        values, place, n_used = tree.values + leaf * tree.width, 0, 0
        for k in range(tree.width):
            place += k * (values[k] != 0)
            n_used += values[k] != 0
        tree.sole_ones[leaf] = place if n_used == 1 and values[place] == 1 else -1


cdef void pack_tree(void* context, int64_t t, int _worker) noexcept nogil:
    cdef PackArgs* args = <PackArgs*>context
    cdef PackedTree* tree = &args.trees[0][t]
    cdef const TreeView* source = &tree.source
    cdef Vector[uint32_t] places
    cdef uint32_t* place = places.room(source.n_nodes)
    cdef PackedNode* nodes = tree.nodes.room(source.n_nodes)
    cdef PackedNode* node
    cdef uint32_t free = 1
    cdef bint swapped
    cdef int64_t i
    tree.leaf_nodes.reserve((source.n_nodes + 1) // 2)
    for i in range(source.n_nodes):
        node = &nodes[place[i]]
        if source.right[i] < 0:
            node.test = 0xFFFFFFFF00000000ULL | tree.leaf_nodes.size()
            tree.leaf_nodes.push_back(i)
            continue
        pack_test(tree, i, node)
        swapped = node.jump >= SMALL_SET and source.missing_left[i]
        node.slot = args.slot_of_column[0][source_column(source, i)]
        node.jump |= (free - place[i]) << KIND_BITS
        place[i + 1] = free + swapped
        place[source.right[i]] = free + (not swapped)
        free += 2
    if tree.width > 2:
        find_sole_ones(tree)
    for i in range(source.n_nodes if not tree.sets.empty() else 0):
        if nodes[i].jump & LARGE_SET == LARGE_SET:
            nodes[i].test = <size_t>(tree.sets.data() + nodes[i].test)


cdef void pack_all(void* context, int64_t _index, int _worker) noexcept nogil:
    cdef PackArgs* args = <PackArgs*>context
    cdef const TreeView* tree
    cdef int64_t t, i, column, n_used = 0
    args.slot_of_column.assign(args.n_features, UNUSED)
    cdef int32_t* slots = args.slot_of_column.data()
    slots[0] = NUMERIC  # leaves read slot 0, so there must be one
    for t in range(args.n_trees):
        tree = &args.trees[0][t].source
        for i in range(tree.n_nodes):
            if tree.right[i] >= 0:
                slots[source_column(tree, i)] = CATEGORICAL if n_listed(tree, i) else NUMERIC
    for column in range(args.n_features):
        n_used += slots[column] != UNUSED
    for column in range(args.n_features):
        if slots[column] != UNUSED or args.n_features <= WORTH_ALL * n_used:
            args.slot_is_categorical.push_back(slots[column] == CATEGORICAL)
            slots[column] = args.column_of_slot.size()
            args.column_of_slot.push_back(column)
    run_subtasks(args.n_threads, args.n_trees, pack_tree, args)


cdef TreeView view_of(arrays, const int32_t[::1] feature_map) except *:
    cdef const int32_t[::1] feature = arrays.feature, right = arrays.right
    cdef const int32_t[::1] categories = arrays.categories
    cdef const double[::1] threshold = arrays.threshold
    cdef const uint8_t[::1] missing_left = arrays.missing_left
    cdef const int64_t[::1] offsets = arrays.category_offsets
    cdef TreeView view
    if feature.shape[0] >= MAX_NODES:
        raise MemoryError(f"A tree of {feature.shape[0]} nodes is too large to predict with.")
    view.n_nodes = feature.shape[0]
    view.feature = &feature[0]
    view.right = &right[0]
    view.threshold = &threshold[0]
    view.missing_left = &missing_left[0]
    view.category_offsets = &offsets[0] if offsets.shape[0] else <const int64_t*>NULL
    with cython.boundscheck(False):  # there may be none
        view.categories = &categories[0]
    view.feature_map = <const int32_t*>NULL if feature_map is None else &feature_map[0]
    return view


def reads_within(const int32_t[::1] feature, const int32_t[::1] feature_map, int64_t n_columns):
    """Tell whether a tree's features, through any map, are all columns of the table."""
    cdef int64_t i, n_features = n_columns if feature_map is None else feature_map.shape[0]
    cdef bint fits = True
    for i in range(feature.shape[0]):
        fits &= feature[i] < n_features
    for i in range(0 if feature_map is None else n_features):
        fits &= 0 <= feature_map[i] < n_columns
    return fits


cdef class PackedModel:
    """Valid trees, ready to predict.

    Each term is ``(arrays, leaf_values, first_output, feature_map)``: the tree adds a leaf's row
    of values to the outputs from ``first_output`` on. ``Predictor`` checks every index.
    """

    def __init__(self, list terms, int64_t n_features, int64_t n_outputs, int n_threads):
        cdef PackArgs args = PackArgs(
            &self.trees, &self.slot_of_column, &self.column_of_slot, &self.slot_is_categorical,
            len(terms), n_features, n_threads,
        )
        cdef const double[:, ::1] values
        cdef PackedTree* tree
        cdef int64_t t
        if not 0 < n_features <= INT32_MAX:
            raise ValueError(f"A model cannot have {n_features} features.")
        self.keep_alive = terms
        self.n_features, self.n_outputs, self.n_trees = n_features, n_outputs, len(terms)
        self.trees.resize_or_raise(self.n_trees)
        for t in range(self.n_trees):
            tree = &self.trees[t]
            arrays, values, tree.first_output, feature_map = terms[t]
            tree.source = view_of(arrays, feature_map)
            tree.values = &values[0, 0]
            tree.width = values.shape[1]
            self.has_categories |= tree.source.category_offsets != NULL
        with nogil:
            run_tasks(1, 1, pack_all, &args)
        for t in range(self.n_trees):
            self.has_large_sets |= not self.trees[t].sets.empty()
