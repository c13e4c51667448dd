"""Examine one node: draw its features, choose its split and make its children."""

from libc.string cimport memset

from ._col_sampler cimport draw_front, keep_interacting
from ._criteria cimport NEWTON
from ._encoding cimport Column
from ._nodes cimport Node
from ._ordering cimport Entries, gather
from ._partition cimport split_keys, split_rows
from ._random_search cimport mark_random_sides, search_random, search_side_by_side
from ._search cimport LONG_SEARCH, Feature, mark_sides, search_best
from ._set_penalty cimport measure_spread
from ._small_nodes cimport SMALL_NODE, search_small_node
from ._sorting cimport code_of, index_of, make_key, sort_keys
from ._splitter cimport scores_by_variance
from ._support cimport bits_of, from_bits, keyed_bits, prefetch, shuffle_in
from ._tree cimport compute_stats, describe, gain_of, rounded_score
from ._worker_pool cimport checkpoint, run_subtasks

cdef enum:
    SHARED_WORK = 1 << 14  # rows times features from which a node is worth sharing
    SCATTERED = 16  # a node of under one row in this many shares no cache line of a column
    MOST_ABSENT = 256  # categories that a node lists although it has no row of them
    CONSTANT = -2  # in place of a score

    # The substreams of a node's seed, and the one of a tree's seed.
    LEFT_CHILD = 0
    RIGHT_CHILD = 1
    FEATURES = 2
    THRESHOLDS = 3
    LEVELS = 4


cdef struct SplitArgs:
    GrowingTree* growing
    Workspace* leader
    StackRecord* record


cdef void reset_workspace(GrowingTree* growing, Workspace* space) noexcept nogil:
    cdef NodeStats* node = &space.node
    cdef int64_t i
    node.config, node.targets = growing.config, growing.targets
    node.weights, node.whole_weights = growing.sample.weights, growing.whole_weights
    node.copies = <double*>NULL if growing.copies.empty() else growing.copies.data()
    node.min_weight_leaf = growing.config.min_weight_fraction_leaf * growing.weight
    space.candidates = growing.sample.features
    space.swaps.room(space.candidates.size())
    space.constant_in.assign(growing.sample.X.n_columns, Span(0, 0))
    if growing.sample.X.indptr != NULL:
        space.places.positions.room(growing.sample.X.n_rows)
        space.places.members.assign(growing.sample.X.n_rows // 64 + 1, 0)
    space.mark, space.has_marks, space.searches_sets = 255, False, False
    for i in range(0 if growing.config.random_splits else <int64_t>space.candidates.size()):
        space.searches_sets |= growing.sample.columns[space.candidates[i]].is_categorical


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


cdef void enter_sparse_node(GrowingTree* growing, Workspace* space) noexcept nogil:
    """Mark the columns that the node stores, if a look at its rows is cheaper than at them."""
    cdef Sample* sample = &growing.sample
    cdef NodeStats* node = &space.node
    cdef int64_t i, n_drawn = min(growing.config.max_features, sample.X.n_columns)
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


cdef inline void focus(GrowingTree* growing, NodeStats* node, StackRecord* record) noexcept nogil:
    node.rows, node.n = growing.sample.rows.data() + record.start, record.n
    node.lower, node.upper = record.lower, record.upper


cdef inline bint may_split(const TreeConfig* config, StackRecord* record) noexcept nogil:
    return (
        record.depth < config.max_depth
        and record.n >= max(config.min_samples_split, 2 * config.min_samples_leaf)
    )


cdef inline bint reads_keys(const TreeConfig* config, StackRecord* record) noexcept nogil:
    return record.n > SMALL_NODE and may_split(config, record)


cdef inline bint is_known_constant(
    Workspace* space, StackRecord* record, int32_t index
) noexcept nogil:
    cdef Span known = space.constant_in[index]
    return (known.start <= record.start) & (record.start + record.n <= known.stop)


cdef inline void note_constant(Workspace* space, StackRecord* record, int32_t index) noexcept nogil:
    if space.constant_in[index].stop < record.start + record.n:
        space.constant_in[index] = Span(record.start, record.start + record.n)


cdef inline Feature feature_at(
    GrowingTree* growing, Workspace* leader, StackRecord* record, int32_t index
) noexcept nogil:
    cdef Sample* sample = &growing.sample
    cdef Feature feature = Feature(
        index, &sample.columns[index], sample.X, NULL, &leader.places, 0, False
    )
    if record.n * SCATTERED < sample.X.n_rows:
        feature.X = sample.by_row
    if growing.config.random_splits:
        feature.seed = keyed_bits(keyed_bits(record.seed, THRESHOLDS), index)
    elif sample.first_key[index] >= 0 and record.n > SMALL_NODE:
        feature.presorted = sample.keys.data() + sample.first_key[index] + record.start
    return feature


cdef int64_t list_candidates(
    GrowingTree* growing, Workspace* space, StackRecord* record
) noexcept nogil:
    cdef const TreeConfig* config = growing.config
    cdef int64_t n = growing.sample.features.size()
    if config.features_per_level >= n and config.interactions.n_sets == 0:
        return n
    space.candidates = growing.sample.features
    cdef int32_t* candidates = space.candidates.data()
    cdef uint64_t seed = keyed_bits(keyed_bits(growing.seed, LEVELS), record.depth)
    cdef int64_t step = record.path
    n = draw_front(candidates, n, config.features_per_level, seed)
    space.path.clear()
    while step >= 0:
        space.path.push_back(growing.steps[step].feature)
        step = growing.steps[step].previous
    cdef uint8_t* mask = space.allowed.room(config.interactions.n_features)
    return keep_interacting(config.interactions, &space.path, candidates, n, mask)


cdef inline bint try_feature(
    SplitArgs* args, SearchWorkspace* space, int32_t index, Split* best
) noexcept nogil:
    cdef StackRecord* record = args.record
    cdef Workspace* leader = args.leader
    if leader.has_marks and leader.stored_in[index] != leader.mark:
        return False
    if is_known_constant(leader, record, index):
        return False
    cdef Feature feature = feature_at(args.growing, args.leader, record, index)
    if args.growing.config.random_splits:
        return search_random(&leader.node, &feature, space, best)
    return search_best(&leader.node, &feature, space, best)


cdef void try_shared_feature(void* context, int64_t i, int worker) noexcept nogil:
    cdef SplitArgs* args = <SplitArgs*>context
    cdef Split* split = &args.leader.splits[i]
    split.score = -1
    if not try_feature(
        args, &args.growing.spaces[worker].search, args.leader.candidates[i], split
    ):
        split.score = CONSTANT


cdef inline bint suits_batches(
    GrowingTree* growing, NodeStats* node, int64_t wanted
) noexcept nogil:
    """Two rows need only the first feature that varies."""
    if node.item_size != 2 or node.n <= 2 or wanted < 2:
        return False
    if growing.config.random_splits:
        return growing.sample.is_raw and not growing.config.criterion.scans_rows
    return node.n <= SMALL_NODE and growing.sample.X.indptr == NULL and scores_by_variance(node)


cdef bint try_in_batches(SplitArgs* args, int64_t n, Split* best) noexcept nogil:
    """Try the first ``n`` candidates, and tell whether any varies."""
    cdef Workspace* space = args.leader
    cdef Feature* features = space.features.room(n)
    cdef int64_t i, size = 0
    cdef bint any_varies = False
    for i in range(n):
        features[size].index = space.candidates[i]
        size += not is_known_constant(space, args.record, space.candidates[i])
    for i in range(size):
        features[i] = feature_at(args.growing, space, args.record, features[i].index)
    if size > 0 and args.growing.config.random_splits:
        search_side_by_side(&space.node, features, size, &space.search, best)
    elif size > 0:
        search_small_node(&space.node, features, size, &space.search, best)
    for i in range(size):
        any_varies |= features[i].varies
        if not features[i].varies:
            note_constant(space, args.record, features[i].index)
    return any_varies


cdef Split choose_split(
    GrowingTree* growing, Workspace* space, int n_threads, StackRecord* record
) noexcept nogil:
    """Take the best of ``max_features`` features, the first drawn winning a tie.

    Outside boosting, the draws go on until one feature is not constant.
    """
    cdef SplitArgs args = SplitArgs(growing, space, record)
    cdef int64_t i, n = list_candidates(growing, space, record), n_drawn = 0, n_shared = 0
    cdef int64_t wanted = min(n, growing.config.max_features), n_tried = 0
    cdef int64_t perfect = rounded_score(space.node.perfect_score)
    cdef int32_t* candidates = space.candidates.data()
    cdef uint64_t seed = keyed_bits(record.seed, FEATURES)
    cdef bint is_boosting = growing.config.criterion.scan == NEWTON, varies, any_varies = False
    cdef bint shuffles = wanted < n or not is_boosting
    cdef Split best
    best.score = -1
    cdef bint is_batched = suits_batches(growing, &space.node, wanted)
    if shuffles and (n_threads > 1 or is_batched):
        for n_drawn in range(1, wanted + 1):
            space.swaps[n_drawn - 1] = shuffle_in(candidates, n_drawn - 1, n, seed)
    if n_threads == 1 and is_batched:
        any_varies, n_tried = try_in_batches(&args, wanted, &best), wanted
    elif n_threads > 1:
        n_shared = wanted
        space.splits.room(wanted)
        run_subtasks(n_threads, wanted, try_shared_feature, &args)
    for i in range(n_tried, n):
        if best.score >= perfect or i >= wanted and (any_varies or is_boosting):
            break
        if i < n_shared:
            varies = space.splits[i].score != CONSTANT
            if space.splits[i].score > best.score:
                best = space.splits[i]
        else:
            if record.n >= LONG_SEARCH or i & 1023 == 1023:
                checkpoint()
            if shuffles:
                space.swaps[i], n_drawn = shuffle_in(candidates, i, n, seed), i + 1
            varies = try_feature(&args, &space.search, candidates[i], &best)
        any_varies |= varies
        if not varies:
            note_constant(space, record, candidates[i])
    for i in range(n_drawn - 1, -1, -1):
        candidates[i], candidates[space.swaps[i]] = candidates[space.swaps[i]], candidates[i]
    return best


cdef bint left_is_heavier(NodeStats* node, const uint8_t* sides) noexcept nogil:
    cdef double right = 0, also_right = 0
    cdef uint32_t n_right = 0
    cdef const double* items = node.items.data()
    cdef int64_t i, size = node.item_size
    if node.config.criterion.scan == NEWTON:  # its items weigh Hessians
        for i in range(node.n):
            right += sides[i] * node.weights[node.rows[i]]
        return 2 * right < node.weight
    if node.is_counted and node.weight == node.n:
        for i in range(node.n):
            n_right += sides[i]
        return 2 * <int64_t>n_right < node.n
    for i in range(0, node.n - 1, 2):
        right += from_bits(bits_of(items[i * size]) & -<int64_t>sides[i])
        also_right += from_bits(bits_of(items[(i + 1) * size]) & -<int64_t>sides[i + 1])
    if node.n % 2:
        right += sides[node.n - 1] * items[(node.n - 1) * size]
    return 2 * (right + also_right) < node.total[0]


cdef bint rarest_is_left(Workspace* space, Feature* feature, const uint8_t* sides) noexcept nogil:
    """Whether the node's category with the fewest rows in the whole table goes left."""
    cdef const int64_t* ranks = space.node.config.rarity + space.node.config.rarity[feature.index]
    cdef Entries entries = gather(&space.node, feature.column, &space.places, &space.search.order)
    cdef uint32_t code, rarest = entries.zero_code if entries.n_zeros else code_of(entries.keys[0])
    cdef int64_t i, n_right = 0, n_stored_right = 0
    for i in range(entries.n_keys):
        code = code_of(entries.keys[i])
        if ranks[code] < ranks[rarest]:
            rarest = code
    for i in range(entries.n_keys):
        if code_of(entries.keys[i]) == rarest:
            return not sides[index_of(entries.keys[i])]
        n_stored_right += sides[index_of(entries.keys[i])]
    for i in range(space.node.n):  # it is the 0 that a sparse column does not store
        n_right += sides[i]
    return n_right == n_stored_right


cdef void list_few_categories(
    Workspace* space, Column* column, NodeBuffer* buffer, Node* node
) noexcept nogil:
    cdef const uint8_t* codes = column.codes.data()
    cdef const uint8_t* sides = space.sides.data()
    cdef const uint32_t* rows = space.node.rows
    cdef int64_t i, n = space.node.n, n_listed = 0
    cdef uint8_t[256] side_of
    memset(side_of, 2, sizeof(side_of))
    for i in range(n):
        side_of[codes[rows[i]]] = sides[i]
    node.first_category = buffer.categories.size()
    cdef int32_t* listed = buffer.categories.room(node.first_category + column.n_codes + 1)
    for i in range(column.n_codes):
        listed[node.first_category + n_listed] = i
        n_listed += side_of[i] == node.missing_left
    buffer.categories.resize(node.first_category + n_listed)
    node.n_categories = n_listed


cdef void list_categories(
    Workspace* space, Column* column, NodeBuffer* buffer, Node* node
) noexcept nogil:
    """List the codes of the rows that part from the missing values."""
    if column.code_bytes == 1 and not column.is_sparse and column.n_codes <= 4 * space.node.n + 32:
        list_few_categories(space, column, buffer, node)
        return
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
    node.first_category = buffer.categories.size()
    for i in range(n):
        if i == 0 or code_of(keys[i]) != code_of(keys[i - 1]):
            buffer.categories.push_back(code_of(keys[i]))
    node.n_categories = buffer.categories.size() - node.first_category


cdef void list_absent_categories(
    Workspace* space, Feature* feature, NodeBuffer* buffer, Node* node
) noexcept nogil:
    """Add the table's rarest codes to the node's list, unless its rows have them."""
    cdef const int64_t* ranks = space.node.config.rarity + space.node.config.rarity[feature.index]
    cdef int64_t i, n, missing = feature.column.n_codes
    cdef const int64_t* by_rank = ranks + missing + 1
    cdef Entries entries = gather(&space.node, feature.column, &space.places, &space.search.order)
    cdef uint8_t[MOST_ABSENT + 1] is_present
    memset(is_present, 0, sizeof(is_present))
    for i in range(entries.n_keys):
        is_present[min(ranks[code_of(entries.keys[i])], <int64_t>MOST_ABSENT)] = True
    if entries.n_zeros > 0:
        is_present[min(ranks[entries.zero_code], <int64_t>MOST_ABSENT)] = True
    for i in range(min(missing + 1, <int64_t>MOST_ABSENT)):
        if not is_present[i]:
            buffer.categories.push_back(by_rank[i])
    n = node.n_categories = buffer.categories.size() - node.first_category
    cdef int32_t* listed = buffer.categories.data() + node.first_category
    cdef uint64_t* keys = space.search.order.keys.room(n)
    for i in range(n):
        keys[i] = make_key(listed[i], 0)
    keys = sort_keys(keys, space.search.order.spare.room(n), n, 0, missing)
    for i in range(n):
        listed[i] = code_of(keys[i])


cdef void bound_children(
    GrowingTree* growing, Workspace* space, int direction, StackRecord* children
) noexcept nogil:
    """Part the children's values halfway between them, for all their descendants too."""
    cdef int64_t width = growing.targets.n_classes, side
    cdef double* values = space.values.room(width)
    cdef double middle = 0
    cdef Node unused
    for side in range(2):
        focus(growing, &space.node, &children[side])
        describe(&space.node, &unused, values)
        middle += values[width - 1] / 2
    children[direction < 0].upper = children[direction > 0].lower = middle


cdef void apply_split(
    GrowingTree* growing, Workspace* space, int n_threads, NodeBuffer* buffer, StackRecord* record,
    Split* split,
    StackRecord* children,
) noexcept nogil:
    cdef const TreeConfig* config = growing.config
    cdef Feature feature = feature_at(growing, space, record, split.feature)
    cdef Node* node = &buffer.nodes[record.node]
    cdef uint8_t* sides = space.sides.room(record.n)
    cdef bint moves_keys = record.n > SMALL_NODE and not growing.sample.presorted_columns.empty()
    if config.random_splits:
        mark_random_sides(&space.node, &feature, &space.search, split, sides)
    else:
        mark_sides(&space.node, &feature, &space.search, split, sides)
    node.feature, node.threshold = split.feature, split.threshold
    if split.has_missing:
        node.missing_left = split.missing_left
    elif config.rarity == NULL:
        node.missing_left = left_is_heavier(&space.node, sides)
    elif feature.column.is_categorical:
        node.missing_left = rarest_is_left(space, &feature, sides)
    else:
        node.missing_left = not left_is_heavier(&space.node, sides)
    if feature.column.is_categorical:
        list_categories(space, feature.column, buffer, node)
        if config.rarity != NULL and split.has_missing:
            if rarest_is_left(space, &feature, sides) != node.missing_left:
                list_absent_categories(space, &feature, buffer, node)

    children[0] = record[0]
    children[0].depth += 1
    if config.interactions.n_sets > 0:
        children[0].path = growing.steps.size()
        growing.steps.push_back(PathFeature(split.feature, record.path))
    children[1] = children[0]
    children[0].n = split_rows(
        &growing.sample, record.start, record.n, sides, moves_keys, &space.partition
    )
    children[1].start += children[0].n
    children[1].n -= children[0].n
    children[0].seed = keyed_bits(record.seed, LEFT_CHILD)
    children[1].seed = keyed_bits(record.seed, RIGHT_CHILD)
    if moves_keys and (reads_keys(config, &children[0]) or reads_keys(config, &children[1])):
        split_keys(&growing.sample, record.start, record.n, &space.partition, n_threads)
    if config.monotonic_cst != NULL and config.monotonic_cst[split.feature] != 0:
        bound_children(growing, space, config.monotonic_cst[split.feature], children)


cdef double examine(
    GrowingTree* growing, Workspace* space, int n_threads, NodeBuffer* buffer, StackRecord* record,
    StackRecord* children,
) noexcept nogil:
    cdef const TreeConfig* config = growing.config
    cdef NodeStats* node = &space.node
    cdef double gain = -1, least_gain = config.min_impurity_decrease * growing.weight * (1 - 1e-10)
    cdef Split split
    cdef bint is_sparse = growing.sample.X.indptr != NULL
    focus(growing, node, record)
    if record.n <= SMALL_NODE or (
        record.n * min(config.max_features, <int64_t>growing.sample.features.size()) < SHARED_WORK
    ):
        n_threads = 1
    if (
        may_split(config, record) and compute_stats(node)
        and node.weight >= 2 * node.min_weight_leaf
    ):
        if is_sparse:
            enter_sparse_node(growing, space)
        node.n_distinct = 0
        if space.searches_sets and n_threads > 1:
            measure_spread(node)
        split = choose_split(growing, space, n_threads, record)
        if split.score >= 0 and gain_of(node, split.full_score) >= least_gain:
            gain = gain_of(node, split.score)
    if gain < 0 or growing.describes_splits:
        describe(node, &buffer.nodes[record.node], &buffer.values[record.node * buffer.width])
    if gain >= 0:
        apply_split(growing, space, n_threads, buffer, record, &split, children)
    if is_sparse:
        leave_sparse_node(space, growing.sample.rows.data() + record.start, record.n)
    return gain
