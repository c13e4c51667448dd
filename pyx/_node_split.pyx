"""Examine one node: draw its features, choose its split and make its children."""

from ._candidates cimport draw_front, keep_interacting
from ._criteria cimport ABSOLUTE_ERROR, NEWTON
from ._encoding cimport Column
from ._nodes cimport Node
from ._ordering cimport Entries, gather
from ._partition cimport split_keys, split_rows
from ._random_search cimport SIDE_BY_SIDE, mark_random_sides, search_random, search_side_by_side
from ._search cimport Feature, mark_sides, search_best
from ._sorting cimport code_of, index_of, sort_keys
from ._support cimport bits_of, from_bits, keyed_bits, prefetch, shuffle_in
from ._tree cimport describe, gain_of, rounded_score, summarise
from ._worker_pool cimport checkpoint, run_subtasks

cdef enum:
    SHARED_WORK = 1 << 14  # rows times features from which a node is worth sharing
    LONG_SEARCH = 1 << 12  # rows from which a search of one feature looks for Ctrl-C
    SCATTERED = 16  # a node of under one row in this many shares no cache line of a column
    CONSTANT = -2  # in place of a score

    # The substreams of a node's seed, and the one of a tree's seed.
    LEFT_CHILD = 0
    RIGHT_CHILD = 1
    FEATURES = 2
    THRESHOLDS = 3
    LEVELS = 4


cdef struct Request:
    Growth* growth
    Workspace* leader
    Pending* pending


cdef void reset_workspace(Growth* growth, Workspace* space) noexcept nogil:
    cdef Summary* node = &space.node
    node.rules, node.targets = growth.rules, growth.targets
    node.weights, node.whole_weights = growth.sample.weights, growth.whole_weights
    node.min_weight_leaf = growth.rules.min_weight_fraction_leaf * growth.weight
    space.candidates = growth.sample.features
    space.swaps.room(space.candidates.size())
    space.constant_in.assign(growth.sample.X.n_columns, Span(0, 0))
    if growth.sample.X.indptr != NULL:
        space.places.positions.room(growth.sample.X.n_rows)
        space.places.members.assign(growth.sample.X.n_rows // 64 + 1, 0)
    space.mark, space.has_marks = 255, False


cdef void mark_stored(Sample* sample, Workspace* space) noexcept nogil:
    cdef const int64_t* starts = sample.stored.starts.data()
    cdef const int32_t* columns = sample.stored.columns.data()
    cdef const uint32_t* rows = space.node.rows
    cdef int64_t i, entry, n = space.node.n
    if space.mark == 255:
        space.stored_in.assign(sample.X.n_columns, 0)
        space.mark = 0
    space.mark += 1
    cdef uint8_t mark = space.mark
    cdef uint8_t* marks = space.stored_in.data()
    for i in range(n):
        prefetch(columns + starts[rows[min(i + 4, n - 1)]])
        for entry in range(starts[rows[i]], starts[rows[i] + 1]):
            marks[columns[entry]] = mark


cdef void enter_sparse_node(Growth* growth, Workspace* space) noexcept nogil:
    """Mark the columns that the node stores, if a look at its rows is cheaper than at them."""
    cdef Sample* sample = &growth.sample
    cdef Summary* node = &space.node
    cdef int64_t i, n_drawn = min(growth.rules.max_features, sample.X.n_columns)
    cdef double per_column = <double>sample.X.indptr[sample.X.n_columns] / sample.X.n_columns
    for i in range(node.n):
        space.places.positions[node.rows[i]] = i
        space.places.members[node.rows[i] // 64] |= <uint64_t>1 << node.rows[i] % 64
    space.has_marks = not sample.stored.starts.empty() and (
        node.n <= 2 * n_drawn * sample.X.n_rows // sample.X.n_columns // 3 + 8
        and node.n * per_column < 2.0 * sample.X.n_rows
    )
    if space.has_marks:
        mark_stored(sample, space)


cdef void leave_sparse_node(Workspace* space, const uint32_t* rows, int64_t n) noexcept nogil:
    cdef int64_t i
    for i in range(n):
        space.places.members[rows[i] // 64] = 0


cdef inline void focus(Growth* growth, Summary* node, Pending* pending) noexcept nogil:
    node.rows, node.n = growth.sample.rows.data() + pending.start, pending.n
    node.lower, node.upper = pending.lower, pending.upper


cdef inline bint may_split(const Rules* rules, Pending* pending) noexcept nogil:
    return (
        pending.depth < rules.max_depth
        and pending.n >= max(rules.min_samples_split, 2 * rules.min_samples_leaf)
    )


cdef inline Feature feature_at(
    Growth* growth, Workspace* leader, Pending* pending, int32_t index
) noexcept nogil:
    cdef Sample* sample = &growth.sample
    cdef Feature feature = Feature(
        index, &sample.columns[index], sample.X, NULL, &leader.places, 0
    )
    if pending.n * SCATTERED < sample.X.n_rows:
        feature.X = sample.by_row
    if growth.rules.random_splits:
        feature.seed = keyed_bits(keyed_bits(pending.seed, THRESHOLDS), index)
    elif sample.first_key[index] >= 0:
        feature.presorted = sample.keys.data() + sample.first_key[index] + pending.start
    return feature


cdef int64_t list_candidates(Growth* growth, Workspace* space, Pending* pending) noexcept nogil:
    cdef const Rules* rules = growth.rules
    cdef int64_t n = growth.sample.features.size()
    if rules.features_per_level >= n and rules.interactions.n_sets == 0:
        return n
    space.candidates = growth.sample.features
    cdef int32_t* candidates = space.candidates.data()
    cdef uint64_t seed = keyed_bits(keyed_bits(growth.seed, LEVELS), pending.depth)
    cdef int64_t step = pending.path
    n = draw_front(candidates, n, rules.features_per_level, seed)
    space.path.clear()
    while step >= 0:
        space.path.push_back(growth.steps[step].feature)
        step = growth.steps[step].previous
    cdef uint8_t* mask = space.allowed.room(rules.interactions.n_features)
    return keep_interacting(rules.interactions, &space.path, candidates, n, mask)


cdef inline bint try_feature(
    Request* request, SearchSpace* space, int32_t index, Split* best
) noexcept nogil:
    cdef Pending* pending = request.pending
    cdef Workspace* leader = request.leader
    if leader.has_marks and leader.stored_in[index] != leader.mark:
        return False
    cdef Span known = leader.constant_in[index]
    if known.start <= pending.start and pending.start + pending.n <= known.stop:
        return False
    cdef Feature feature = feature_at(request.growth, request.leader, pending, index)
    if request.growth.rules.random_splits:
        return search_random(&leader.node, &feature, space, best)
    return search_best(&leader.node, &feature, space, best)


cdef void try_shared_feature(void* context, int64_t i, int worker) noexcept nogil:
    cdef Request* request = <Request*>context
    cdef Split* split = &request.leader.splits[i]
    split.score = -1
    if not try_feature(
        request, &request.growth.spaces[worker].search, request.leader.candidates[i], split
    ):
        split.score = CONSTANT


cdef inline bint suits_batches(Growth* growth, Summary* node, int64_t wanted) noexcept nogil:
    """Two rows need only the first feature that varies."""
    return (
        growth.sample.is_raw and node.item_size == 2 and node.n > 2 and wanted > 2
        and growth.rules.criterion.scan != ABSOLUTE_ERROR
    )


cdef bint try_in_batches(Request* request, int64_t n, Split* best) noexcept nogil:
    """Try the first ``n`` candidates, and tell whether any varies."""
    cdef Workspace* space = request.leader
    cdef Feature[SIDE_BY_SIDE] features
    cdef int64_t i, size = 0
    cdef bint any_varies = False
    for i in range(n):
        features[size] = feature_at(request.growth, space, request.pending, space.candidates[i])
        size += 1
        if size == SIDE_BY_SIDE or i == n - 1:
            if request.pending.n >= LONG_SEARCH:
                checkpoint()
            any_varies |= search_side_by_side(&space.node, features, size, &space.search, best)
            size = 0
    return any_varies


cdef Split choose_split(
    Growth* growth, Workspace* space, int n_threads, Pending* pending
) noexcept nogil:
    """Take the best of ``max_features`` features, the first drawn winning a tie.

    Outside boosting, the draws go on until one feature is not constant.
    """
    cdef Request request = Request(growth, space, pending)
    cdef int64_t i, n = list_candidates(growth, space, pending), n_drawn = 0, n_shared = 0
    cdef int64_t wanted = min(n, growth.rules.max_features), n_tried = 0
    cdef int64_t perfect = rounded_score(space.node.perfect_score)
    cdef int32_t* candidates = space.candidates.data()
    cdef uint64_t seed = keyed_bits(pending.seed, FEATURES)
    cdef bint is_boosting = growth.rules.criterion.scan == NEWTON, varies, any_varies = False
    cdef bint shuffles = wanted < n or not is_boosting
    cdef Split best
    best.score = -1
    cdef bint is_batched = suits_batches(growth, &space.node, wanted)
    if shuffles and (n_threads > 1 or is_batched):
        for n_drawn in range(1, wanted + 1):
            space.swaps[n_drawn - 1] = shuffle_in(candidates, n_drawn - 1, n, seed)
    if n_threads == 1 and is_batched:
        any_varies, n_tried = try_in_batches(&request, wanted, &best), wanted
    elif n_threads > 1:
        n_shared = wanted
        space.splits.room(wanted)
        run_subtasks(n_threads, wanted, try_shared_feature, &request)
    for i in range(n_tried, n):
        if best.score >= perfect or i >= wanted and (any_varies or is_boosting):
            break
        if i < n_shared:
            varies = space.splits[i].score != CONSTANT
            if space.splits[i].score > best.score:
                best = space.splits[i]
        else:
            if pending.n >= LONG_SEARCH or i & 1023 == 1023:
                checkpoint()
            if shuffles:
                space.swaps[i], n_drawn = shuffle_in(candidates, i, n, seed), i + 1
            varies = try_feature(&request, &space.search, candidates[i], &best)
        any_varies |= varies
        if not varies and space.constant_in[candidates[i]].stop < pending.start + pending.n:
            space.constant_in[candidates[i]] = Span(pending.start, pending.start + pending.n)
    for i in range(n_drawn - 1, -1, -1):
        candidates[i], candidates[space.swaps[i]] = candidates[space.swaps[i]], candidates[i]
    return best


cdef bint left_is_heavier(Summary* node, const uint8_t* sides) noexcept nogil:
    cdef double right = 0, also_right = 0
    cdef const double* items = node.items.data()
    cdef int64_t i, size = node.item_size
    if node.rules.criterion.scan == NEWTON:  # its items weigh Hessians
        for i in range(node.n):
            right += sides[i] * node.weights[node.rows[i]]
        return 2 * right < node.weight
    for i in range(0, node.n - 1, 2):
        right += from_bits(bits_of(items[i * size]) & -<int64_t>sides[i])
        also_right += from_bits(bits_of(items[(i + 1) * size]) & -<int64_t>sides[i + 1])
    if node.n % 2:
        right += sides[node.n - 1] * items[(node.n - 1) * size]
    return 2 * (right + also_right) < node.total[0]


cdef void list_categories(
    Workspace* space, Column* column, Draft* draft, Node* node
) noexcept nogil:
    """List the codes of the rows that part from the missing values."""
    cdef Entries entries = gather(&space.node, column, &space.places, &space.search.order)
    cdef uint64_t* keys = entries.keys
    cdef const uint8_t* sides = space.sides.data()
    cdef int64_t i, n = 0, n_unlisted = 0
    for i in range(entries.n_keys):
        keys[n] = keys[i]
        n += sides[index_of(keys[i])] == node.missing_left
    if entries.n_zeros > 0:
        for i in range(space.node.n):
            n_unlisted += sides[i] == node.missing_left
        keys[n] = <uint64_t>entries.zero_code << 32
        n += n_unlisted > n
    keys = sort_keys(keys, space.search.order.spare.room(n), n, entries.lowest, entries.highest)
    node.first_category = draft.categories.size()
    for i in range(n):
        if i == 0 or code_of(keys[i]) != code_of(keys[i - 1]):
            draft.categories.push_back(code_of(keys[i]))
    node.n_categories = draft.categories.size() - node.first_category


cdef void bound_children(
    Growth* growth, Workspace* space, int direction, Pending* children
) noexcept nogil:
    """Part the children's values halfway between them, for all their descendants too."""
    cdef int64_t width = growth.targets.n_classes, side
    cdef double* values = space.values.room(width)
    cdef double middle = 0
    cdef Node unused
    for side in range(2):
        focus(growth, &space.node, &children[side])
        describe(&space.node, &unused, values)
        middle += values[width - 1] / 2
    children[direction < 0].upper = children[direction > 0].lower = middle


cdef void apply_split(
    Growth* growth, Workspace* space, int n_threads, Draft* draft, Pending* pending, Split* split,
    Pending* children,
) noexcept nogil:
    cdef const Rules* rules = growth.rules
    cdef Feature feature = feature_at(growth, space, pending, split.feature)
    cdef Node* node = &draft.nodes[pending.node]
    cdef uint8_t* sides = space.sides.room(pending.n)
    if rules.random_splits:
        mark_random_sides(&space.node, &feature, &space.search, split, sides)
    else:
        mark_sides(&space.node, &feature, &space.search, split, sides)
    node.feature, node.threshold = split.feature, split.threshold
    if split.has_missing:
        node.missing_left = split.missing_left
    else:
        node.missing_left = left_is_heavier(&space.node, sides)
    if feature.column.is_categorical:
        list_categories(space, feature.column, draft, node)

    children[0] = pending[0]
    children[0].depth += 1
    if rules.interactions.n_sets > 0:
        children[0].path = growth.steps.size()
        growth.steps.push_back(Step(split.feature, pending.path))
    children[1] = children[0]
    children[0].n = split_rows(&growth.sample, pending.start, pending.n, sides, &space.partition)
    children[1].start += children[0].n
    children[1].n -= children[0].n
    children[0].seed = keyed_bits(pending.seed, LEFT_CHILD)
    children[1].seed = keyed_bits(pending.seed, RIGHT_CHILD)
    if not growth.sample.presorted_columns.empty() and (
        may_split(rules, &children[0]) or may_split(rules, &children[1])
    ):
        split_keys(&growth.sample, pending.start, pending.n, &space.partition, n_threads)
    if rules.monotonic_cst != NULL and rules.monotonic_cst[split.feature] != 0:
        bound_children(growth, space, rules.monotonic_cst[split.feature], children)


cdef double examine(
    Growth* growth, Workspace* space, int n_threads, Draft* draft, Pending* pending,
    Pending* children,
) noexcept nogil:
    cdef const Rules* rules = growth.rules
    cdef Summary* node = &space.node
    cdef double gain = -1
    cdef Split split
    cdef bint is_sparse = growth.sample.X.indptr != NULL
    focus(growth, node, pending)
    if pending.n * min(rules.max_features, <int64_t>growth.sample.features.size()) < SHARED_WORK:
        n_threads = 1
    if may_split(rules, pending) and summarise(node) and node.weight >= 2 * node.min_weight_leaf:
        if is_sparse:
            enter_sparse_node(growth, space)
        split = choose_split(growth, space, n_threads, pending)
        if split.score >= 0:
            gain = gain_of(node, split.full_score)
        if gain < rules.min_impurity_decrease * growth.weight * (1 - 1e-10):
            gain = -1
    if gain < 0 or growth.describes_splits:
        describe(node, &draft.nodes[pending.node], &draft.values[pending.node * draft.width])
    if gain >= 0:
        apply_split(growth, space, n_threads, draft, pending, &split, children)
    if is_sparse:
        leave_sparse_node(space, growth.sample.rows.data() + pending.start, pending.n)
    return gain
