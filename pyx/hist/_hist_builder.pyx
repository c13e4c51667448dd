"""Decide a tree's splits from histograms alone: depthwise, leafwise or symmetric."""

from libc.math cimport INFINITY
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from ._col_sampler cimport sample_features
from ._growing_tree cimport HistNode, SplitRule
from ._hist_bin cimport bin_minus, count_of, subtract_bins
from ._hist_search cimport BestSplit, complete_split, is_better, node_histogram, search_features
from ._split_queue cimport pop_split, push_split
from ._steps cimport FeatureRange, Step
from ._support cimport keyed_bits
from ._tree cimport leaf_value
from ._worker_pool cimport checkpoint, run_subtasks

cdef enum:
    SPLITS_FOR_ONE_AHEAD = 3  # that the tree has yet to make
    CUT_DRAWS = 4  # a substream of a node's seed, after those of _col_sampler.pyx
    RUN_BINS = 256  # subtracted at a time


cdef HistBin* take_slot(HistTreeBuilder* f, int32_t node, int32_t inherited) noexcept nogil:
    """``inherited`` is the slot of its parent, or -1."""
    if f.free_slots.empty():
        f.free_slots.push_back(f.slots.size())
        f.slots.room(f.slots.size() + 1)
    f.tree.nodes[node].slot = f.free_slots.back()
    f.free_slots.pop_back()
    cdef Slot* slot = &f.slots[f.tree.nodes[node].slot]
    slot.is_splittable = f.in_tree if inherited < 0 else f.slots[inherited].is_splittable
    return slot.hist.room(f.n_bins)


cdef void free_slot(HistTreeBuilder* f, int32_t node) noexcept nogil:
    if f.tree.nodes[node].slot >= 0:
        f.free_slots.push_back(f.tree.nodes[node].slot)
        f.tree.nodes[node].slot = -1


cdef LeafRegularization regularization_of(
    HistTreeBuilder* f, const HistNode* hist_node
) noexcept nogil:
    cdef LeafRegularization o = f.regularization
    o.lower, o.upper = max(o.lower, hist_node.lower), min(o.upper, hist_node.upper)
    return o


cdef inline bint may_split(HistTreeBuilder* f, const HistNode* hist_node) noexcept nogil:
    return (
        (f.level if f.policy == SYMMETRIC else hist_node.depth) < f.max_depth
        and count_of(hist_node.total, f.config.count_bits) >= 2 * f.config.min_count
    )


cdef void init_root(HistTreeBuilder* f) noexcept nogil:
    cdef uint64_t seed = f.col_sampler.tree_seed
    cdef HistBin empty = HistBin(0, 0)
    cdef size_t slot
    f.free_slots.clear()
    for slot in range(f.slots.size()):
        f.free_slots.push_back(slot)
    f.queue.clear()
    f.queued.clear()
    f.uses.assign(1, HistogramUse(-1, 0, 1))
    f.is_read = False
    f.col_sampler.path.clear()
    f.tree.split_rules.clear()
    f.tree.sides.clear()
    f.tree.nodes.assign(
        1, HistNode(empty, empty, -1, 0, 0, -1, -1, seed, -INFINITY, INFINITY, 0, False)
    )
    f.tree.n_leaves = 1
    f.tree.steps.assign(1, Step(-1, 0, 0, 0, 1, 0))
    f.wanted.assign(1, take_slot(f, 0, -1))
    f.fresh.assign(1, 0)
    f.spaces.room(f.n_threads)
    f.first_step = f.level = 0


cdef inline int64_t n_searches(HistTreeBuilder* f) noexcept nogil:
    return min(f.fresh.size(), <size_t>1) if f.policy == SYMMETRIC else f.fresh.size()


cdef inline int64_t nodes_in_search(HistTreeBuilder* f) noexcept nogil:
    return f.fresh.size() if f.policy == SYMMETRIC else 1


cdef inline BestSplit* proposal_of(HistTreeBuilder* f, int64_t search, int worker) noexcept nogil:
    cdef BestSplit* best_split = f.spaces[worker].best_splits.room(search + 1) + search
    if best_split.number != f.first_search + search:
        best_split.number, best_split.feature, best_split.score = f.first_search + search, -1, -1
        best_split.unsplittable.clear()
    return best_split


cdef inline void weigh(
    HistTreeBuilder* f, int64_t search, FeatureRange run, bint is_last, int worker
) noexcept nogil:
    cdef BestSplit* best_split = proposal_of(f, search, worker)
    cdef const uint8_t* mask = f.in_tree.data()
    cdef Slot* slot = &f.slots[f.tree.nodes[f.fresh[search]].slot]
    if not f.masks.empty():
        mask = &f.masks[search * f.col_sampler.n_features]
    search_features(
        &f.config, &f.node_hists[search], nodes_in_search(f), run.first, run.stop, mask,
        slot.is_splittable.data(), &f.spaces[worker], best_split,
    )
    if is_last:
        complete_split(
            &f.config, &f.node_hists[search], nodes_in_search(f), &f.spaces[worker], best_split
        )


cdef void read_features(
    void* context, int64_t histogram, FeatureRange run, bint is_last, int worker
) noexcept nogil:
    """Finish the sibling's histogram a little at a time, and search both while they are cached."""
    cdef HistTreeBuilder* f = <HistTreeBuilder*>context
    cdef HistogramUse use = f.uses[histogram]
    cdef const int64_t* offsets = f.config.offsets
    cdef Slot* sibling = <Slot*>NULL if use.sibling < 0 else &f.slots[use.sibling]
    cdef const uint8_t* in_use = sibling.is_splittable.data() if sibling else f.in_tree.data()
    cdef int64_t search, end, first = run.first
    while first < run.stop:
        end = first + 1
        while (
            end < run.stop and in_use[end] == in_use[first]
            and offsets[end + 1] - offsets[first] <= RUN_BINS
        ):
            end += 1
        if sibling != NULL and in_use[first]:
            subtract_bins(
                sibling.hist.data() + offsets[first], f.wanted[histogram] + offsets[first],
                offsets[end] - offsets[first],
            )
        for search in range(use.first, use.stop if f.policy != SYMMETRIC else 0):
            weigh(f, search, FeatureRange(first, end), is_last and end == run.stop, worker)
        first = end


cdef void read_stripe(void* context, int64_t stripe, int worker) noexcept nogil:
    cdef HistTreeBuilder* f = <HistTreeBuilder*>context
    cdef int64_t i, run, first = f.stripes.starts[stripe], stop = f.stripes.starts[stripe + 1]
    for i in range(<int64_t>f.wanted.size()):
        for run in range(first, stop):
            read_features(f, i, f.stripes.runs[run], run == stop - 1, worker)
        checkpoint()
    for run in range(first, stop if f.policy == SYMMETRIC else 0):
        weigh(f, 0, f.stripes.runs[run], run == stop - 1, worker)


cdef Reader early_reader(HistTreeBuilder* f) noexcept nogil:
    """The root's total is not known yet, and a symmetric search needs a whole level."""
    f.is_read = f.first_step > 0 and f.policy != SYMMETRIC
    return Reader(read_features, f, f.needed.data()) if f.is_read else Reader(NULL, NULL, NULL)


cdef void mark_features(HistTreeBuilder* f, int32_t node, uint8_t* mask) noexcept nogil:
    cdef HistNode* nodes = f.tree.nodes.data()
    cdef int32_t above = nodes[node].parent
    if f.policy == SYMMETRIC:  # its path is the features of the levels so far
        sample_features(&f.col_sampler, f.level, keyed_bits(~nodes[0].seed, f.level), mask)
        return
    f.col_sampler.path.clear()
    while above >= 0 and f.col_sampler.interactions.n_sets > 0:
        f.col_sampler.path.push_back(f.tree.split_rules[nodes[above].split_rule].feature)
        above = nodes[above].parent
    sample_features(&f.col_sampler, nodes[node].depth, nodes[node].seed, mask)


cdef void enqueue(HistTreeBuilder* f, int32_t node) noexcept nogil:
    cdef HistNode* hist_node = &f.tree.nodes[node]
    cdef int32_t rank = hist_node.depth * (f.policy == DEPTHWISE)
    if hist_node.split_rule >= 0:
        push_split(&f.queue, SplitCandidate(rank, f.queued.size(), hist_node.gain))
        f.queued.push_back(node)


cdef void push_candidates(HistTreeBuilder* f, int64_t search, BestSplit* best) noexcept nogil:
    """Queue a search's cut for each of its nodes."""
    cdef GrowingTree* tree = &f.tree
    cdef int64_t i, first_side = tree.sides.size(), size = best.sides.size()
    cdef HistNode* hist_node
    memcpy(tree.sides.room(first_side + size) + first_side, best.sides.data(), size)
    for i in range(nodes_in_search(f)):
        hist_node = &tree.nodes[f.fresh[search + i]]
        if best.left_totals[i].h != 0:
            hist_node.left_total, hist_node.gain = best.left_totals[i], best.cut.gain
            hist_node.split_rule = tree.split_rules.size()
            if hist_node.parent < 0 or tree.nodes[hist_node.parent].is_split:
                enqueue(f, f.fresh[search + i])
    tree.split_rules.push_back(SplitRule(best.feature, best.cut.last_left, first_side))
    f.col_sampler.path.push_back(best.feature)


cdef void open_searches(HistTreeBuilder* f) noexcept nogil:
    cdef ColSampler* c = &f.col_sampler
    cdef int64_t i, n = n_searches(f)
    cdef HistNode* hist_node
    f.first_search += f.node_hists.size() + 1
    f.node_hists.clear()
    for i in range(<int64_t>f.fresh.size()):
        hist_node = &f.tree.nodes[f.fresh[i]]
        f.node_hists.push_back(
            node_histogram(
                &f.config, f.slots[hist_node.slot].hist.data(), hist_node.total,
                regularization_of(f, hist_node),
                keyed_bits(hist_node.seed, CUT_DRAWS + f.level),
            )
        )
    if c.interactions.n_sets > 0 or min(c.per_level, c.per_node) < <int64_t>c.of_tree.size():
        for i in range(n):
            mark_features(f, f.fresh[i], f.masks.room(n * c.n_features) + i * c.n_features)
    else:
        f.masks.clear()


cdef void close_searches(HistTreeBuilder* f) noexcept nogil:
    cdef int64_t search, worker, n_stripes = f.stripes.starts.size() - 1
    cdef BestSplit* best
    cdef BestSplit* other
    cdef Slot* slot
    cdef size_t i
    if not f.is_read:
        run_subtasks(n_stripes, n_stripes, read_stripe, f)
    for search in range(n_searches(f)):
        best = proposal_of(f, search, 0)
        slot = &f.slots[f.tree.nodes[f.fresh[search]].slot]
        for worker in range(n_stripes):
            other = proposal_of(f, search, worker)
            best = other if is_better(other.score, other.feature, best) else best
            for i in range(other.unsplittable.size() if f.policy != SYMMETRIC else 0):
                slot.is_splittable[other.unsplittable[i]] = False
        if best.feature >= 0:
            push_candidates(f, search, best)


cdef void drop_histograms(HistTreeBuilder* f) noexcept nogil:
    """Keep those that a subtraction may need, as far as memory allows."""
    cdef int64_t i, side, node
    cdef Step* step
    for i in range(f.first_step, <int64_t>f.tree.steps.size()):
        step = &f.tree.steps[i]
        for side in range(1 + (step.node >= 0)):
            node = step.left + side
            if f.policy == SYMMETRIC:
                if not may_split(f, &f.tree.nodes[node]):
                    free_slot(f, node)
            elif (
                f.tree.nodes[node].split_rule < 0
                or <int64_t>(f.slots.size() - f.free_slots.size()) > f.max_slots
            ):
                free_slot(f, node)


cdef void add_children(HistTreeBuilder* f, int32_t node) noexcept nogil:
    """A monotonic split parts its children's values halfway, for all their descendants too."""
    cdef HistNode parent = f.tree.nodes[node]
    cdef HistNode[2] children
    cdef int direction = f.config.monotonic_cst[f.tree.split_rules[parent.split_rule].feature], side
    cdef double middle = 0
    for side in range(2):
        children[side] = HistNode(
            bin_minus(parent.total, parent.left_total) if side else parent.left_total,
            HistBin(0, 0),
            node, 0, parent.depth + 1, -1, -1, keyed_bits(parent.seed, side),
            parent.lower, parent.upper, 0, False,
        )
        middle += 0.5 * leaf_value(
            regularization_of(f, &parent), children[side].total.g,
            children[side].total.h >> f.config.count_bits,
        )
    if direction != 0:
        children[direction < 0].upper = children[direction > 0].lower = middle
    f.tree.nodes[node].left = f.tree.nodes.size()
    f.tree.nodes.push_back(children[0])
    f.tree.nodes.push_back(children[1])


cdef void split(HistTreeBuilder* f, int32_t node) noexcept nogil:
    """Build the smaller child's histogram, and get the larger one's by subtraction."""
    add_children(f, node)
    cdef HistNode* nodes = f.tree.nodes.data()
    cdef SplitRule split_rule = f.tree.split_rules[nodes[node].split_rule]
    cdef int32_t left = nodes[node].left, side, bits = f.config.count_bits
    cdef int32_t first_fresh = f.fresh.size()
    cdef bint[2] builds
    cdef int32_t larger = count_of(nodes[left + 1].total, bits) > count_of(nodes[left].total, bits)
    for side in range(2):
        builds[side] = f.tree.n_leaves < f.max_leaves and may_split(f, &nodes[left + side])
        if builds[side]:
            f.fresh.push_back(left + side)
    cdef int32_t inherited = nodes[node].slot
    cdef bint subtracts = builds[larger] and inherited >= 0
    if subtracts:
        builds[larger], builds[1 - larger] = False, True
        nodes[left + larger].slot, nodes[node].slot = inherited, -1
    for side in range(2):
        if builds[side]:
            f.wanted.push_back(take_slot(f, left + side, inherited))
            f.needed.push_back(f.slots[nodes[left + side].slot].is_splittable.data())
            f.uses.push_back(HistogramUse(-1, first_fresh, first_fresh + 1))
            first_fresh += 1
    free_slot(f, node)
    if subtracts:
        f.uses[f.uses.size() - 1] = HistogramUse(inherited, first_fresh - 1, f.fresh.size())
    f.tree.steps.push_back(
        Step(node, left, split_rule.feature, split_rule.first_side, builds[0], builds[1])
    )


cdef void keep_unsplit(HistTreeBuilder* f) noexcept nogil:
    """A node that could not take one level's split may take the next."""
    cdef size_t i, n = 0
    f.level += 1
    for i in range(f.fresh.size()):
        f.fresh[n] = f.fresh[i]
        n += f.tree.nodes[f.fresh[i]].split_rule < 0 and f.level < f.max_depth
    f.fresh.resize(n)


cdef void split_ahead(HistTreeBuilder* f) noexcept nogil:
    """Split the leaves that are likely to be next, so that rows elsewhere need fewer round trips.

    The queue still decides which splits stay, so the tree is the same.
    """
    cdef size_t i, n = min(f.most_ahead, (f.max_leaves - f.tree.n_leaves) // SPLITS_FOR_ONE_AHEAD)
    f.ahead.clear()
    while f.ahead.size() < n and not f.queue.empty():
        f.ahead.push_back(pop_split(&f.queue))
    for i in range(f.ahead.size()):
        push_split(&f.queue, f.ahead[i])
        if f.tree.nodes[f.queued[f.ahead[i].node]].left == 0:
            split(f, f.queued[f.ahead[i].node])


cdef void undo_unused_splits(GrowingTree* tree) noexcept nogil:
    cdef size_t i, n = 1
    for i in range(1, tree.steps.size()):
        if tree.nodes[tree.steps[i].node].is_split:
            tree.steps[n] = tree.steps[i]
            n += 1
        else:
            tree.nodes[tree.steps[i].node].left = 0
    tree.steps.resize(n)


cdef bint advance(HistTreeBuilder* f) noexcept nogil:
    cdef SplitCandidate candidate
    cdef HistNode* hist_node
    cdef int64_t n_taken = 0, most = 1 if f.policy == LEAFWISE else f.max_slots
    if f.first_step == 0:
        f.tree.nodes[0].total = f.wanted[0][0]
        f.fresh.resize(may_split(f, &f.tree.nodes[0]) and f.max_leaves > 1)
        open_searches(f)
    if not f.fresh.empty() and f.tree.n_leaves < f.max_leaves:
        close_searches(f)
    drop_histograms(f)
    if f.policy == SYMMETRIC:
        keep_unsplit(f)
        most = f.queue.size()
    else:
        f.fresh.clear()
    f.first_step = f.tree.steps.size()
    f.wanted.clear()
    f.needed.clear()
    f.uses.clear()
    f.is_read = False
    while n_taken < most and not f.queue.empty() and f.tree.n_leaves < f.max_leaves:
        if n_taken > 0 and f.queue[0].rank != candidate.rank:
            break
        candidate = pop_split(&f.queue)
        hist_node = &f.tree.nodes[f.queued[candidate.node]]
        hist_node.is_split = True
        f.tree.n_leaves += 1
        if hist_node.left == 0:
            split(f, f.queued[candidate.node])
            n_taken += 1
        else:
            enqueue(f, hist_node.left)
            enqueue(f, hist_node.left + 1)
    if n_taken == 0:
        undo_unused_splits(&f.tree)
        return False
    if f.policy == LEAFWISE:
        split_ahead(f)
    open_searches(f)
    return True
