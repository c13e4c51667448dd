"""Decide a tree's splits from histograms alone: depthwise, leafwise or symmetric."""

from libc.math cimport INFINITY
from libc.stdint cimport uint64_t
from libc.string cimport memcpy
from libcpp.algorithm cimport pop_heap, push_heap

from ._bin_search cimport choose_cut, sum_left, target_of, weigh_features
from ._candidates cimport draw_candidates
from ._cells cimport Step, best_value, cell_minus, count_of, subtract_cells
from ._sapling cimport Bud, Test
from ._support cimport keyed_bits
from ._worker_pool cimport run_subtasks

cdef enum:
    SHARED_CELLS = 1 << 11  # a search of fewer is not worth a second thread
    CUT_DRAWS = 4  # a substream of a node's seed, after those of _candidates.pyx
    RUN_CELLS = 256  # subtracted at a time


cdef Cell* take_slot(Frontier* f, int32_t node) noexcept nogil:
    if f.free_slots.empty():
        f.free_slots.push_back(f.slots.size())
        f.slots.room(f.slots.size() + 1)
    f.sapling.buds[node].slot = f.free_slots.back()
    f.free_slots.pop_back()
    return f.slots[f.sapling.buds[node].slot].room(f.n_cells)


cdef void free_slot(Frontier* f, int32_t node) noexcept nogil:
    if f.sapling.buds[node].slot >= 0:
        f.free_slots.push_back(f.sapling.buds[node].slot)
        f.sapling.buds[node].slot = -1


cdef Objective objective_of(Frontier* f, const Bud* bud) noexcept nogil:
    cdef Objective o = f.objective
    o.lower, o.upper = max(o.lower, bud.lower), min(o.upper, bud.upper)
    return o


cdef inline bint may_split(Frontier* f, const Bud* bud) noexcept nogil:
    return (
        (f.level if f.policy == SYMMETRIC else bud.depth) < f.max_depth
        and count_of(bud.total, f.objective.count_bits) >= 2 * f.rules.min_count
    )


cdef inline int64_t n_leaves(Frontier* f) noexcept nogil:
    return (f.sapling.buds.size() + 1) // 2


cdef void plant(Frontier* f) noexcept nogil:
    cdef uint64_t seed = f.candidates.tree_seed
    cdef Cell empty = Cell(0, 0)
    cdef size_t slot
    f.free_slots.clear()
    for slot in range(f.slots.size()):
        f.free_slots.push_back(slot)
    f.offers.clear()
    f.readings.assign(1, Reading(NULL, 0, 1))
    f.is_read = False
    f.candidates.path.clear()
    f.sapling.tests.clear()
    f.sapling.sides.clear()
    f.sapling.buds.assign(1, Bud(empty, empty, -1, 0, 0, -1, -1, seed, -INFINITY, INFINITY))
    f.sapling.steps.assign(1, Step(-1, 0, 0, 0, 1, 0))
    f.wanted.assign(1, take_slot(f, 0))
    f.fresh.assign(1, 0)
    f.spaces.room(f.n_threads)
    f.first_step = f.level = 0


cdef inline int64_t n_searches(Frontier* f) noexcept nogil:
    return min(f.fresh.size(), <size_t>1) if f.policy == SYMMETRIC else f.fresh.size()


cdef inline int64_t nodes_in_search(Frontier* f) noexcept nogil:
    return f.fresh.size() if f.policy == SYMMETRIC else 1


cdef inline void weigh(
    Frontier* f, int64_t search, int64_t first, int64_t stop, int worker
) noexcept nogil:
    cdef int64_t place = search * f.candidates.n_features
    weigh_features(
        &f.rules, &f.targets[search], nodes_in_search(f), first, stop,
        f.in_tree.data() if f.masks.empty() else &f.masks[place], &f.spaces[worker],
        &f.gains[place],
    )


cdef void read_features(
    void* context, int64_t histogram, int64_t first, int64_t stop, int worker
) noexcept nogil:
    """Finish the sibling's histogram a run at a time, and search both while they are cached."""
    cdef Frontier* f = <Frontier*>context
    cdef Reading reading = f.readings[histogram]
    cdef const int64_t* offsets = f.rules.offsets
    cdef int64_t search, end
    while first < stop:
        end = first + 1
        while (
            end < stop and f.in_tree[end] == f.in_tree[first]
            and offsets[end + 1] - offsets[first] <= RUN_CELLS
        ):
            end += 1
        if reading.sibling != NULL and f.in_tree[first]:
            subtract_cells(
                reading.sibling + offsets[first], f.wanted[histogram] + offsets[first],
                offsets[end] - offsets[first],
            )
        for search in range(reading.first, reading.stop if f.policy != SYMMETRIC else 0):
            weigh(f, search, first, end, worker)
        first = end


cdef void read_group(void* context, int64_t group, int worker) noexcept nogil:
    cdef Frontier* f = <Frontier*>context
    cdef int64_t i, first = f.group_starts[group], stop = f.group_starts[group + 1]
    for i in range(<int64_t>f.wanted.size()):
        read_features(f, i, first, stop, worker)
    if f.policy == SYMMETRIC:
        weigh(f, 0, first, stop, worker)


cdef Reader early_reader(Frontier* f) noexcept nogil:
    """The root's total is not known yet, and a symmetric search needs a whole level."""
    f.is_read = f.first_step > 0 and f.policy != SYMMETRIC
    return Reader(read_features, f) if f.is_read else Reader(NULL, NULL)


cdef void mark_features(Frontier* f, int32_t node, uint8_t* mask) noexcept nogil:
    cdef Bud* buds = f.sapling.buds.data()
    cdef int32_t above = buds[node].parent
    if f.policy == SYMMETRIC:  # its path is the features of the levels so far
        draw_candidates(&f.candidates, f.level, keyed_bits(~buds[0].seed, f.level), mask)
        return
    f.candidates.path.clear()
    while above >= 0 and f.candidates.interactions.n_sets > 0:
        f.candidates.path.push_back(f.sapling.tests[buds[above].test].feature)
        above = buds[above].parent
    draw_candidates(&f.candidates, buds[node].depth, buds[node].seed, mask)


cdef bint is_later(const Offer& a, const Offer& b) noexcept nogil:
    if a.rank != b.rank:
        return a.rank > b.rank
    return a.gain < b.gain or a.gain == b.gain and a.node > b.node


cdef void make_offers(Frontier* f, int64_t search) noexcept nogil:
    """Offer a search's cut to its nodes."""
    cdef Sapling* sapling = &f.sapling
    cdef Cut cut = f.cuts[search]
    cdef int64_t i, first_side = sapling.sides.size(), size = f.sides[search].size()
    cdef uint8_t* sides = sapling.sides.room(first_side + size) + first_side
    cdef Bud* bud
    memcpy(sides, f.sides[search].data(), size)
    for i in range(search, search + nodes_in_search(f)):
        bud = &sapling.buds[f.fresh[i]]
        if sum_left(&f.rules, &f.targets[i], cut.feature, sides, &bud.left_total):
            bud.test = sapling.tests.size()
            f.offers.push_back(Offer(bud.depth * (f.policy == DEPTHWISE), f.fresh[i], cut.gain))
            push_heap(f.offers.data(), f.offers.data() + f.offers.size(), is_later)
    sapling.tests.push_back(Test(cut.feature, cut.last_left, first_side))
    f.candidates.path.push_back(cut.feature)


cdef void open_searches(Frontier* f) noexcept nogil:
    cdef Candidates* c = &f.candidates
    cdef int64_t i, n = n_searches(f)
    cdef Bud* bud
    f.targets.clear()
    for i in range(<int64_t>f.fresh.size()):
        bud = &f.sapling.buds[f.fresh[i]]
        f.targets.push_back(
            target_of(
                &f.rules, f.slots[bud.slot].data(), bud.total, objective_of(f, bud),
                keyed_bits(bud.seed, CUT_DRAWS + f.level),
            )
        )
    f.gains.room(n * c.n_features)
    if c.interactions.n_sets > 0 or min(c.per_level, c.per_node) < <int64_t>c.of_tree.size():
        for i in range(n):
            mark_features(f, f.fresh[i], f.masks.room(n * c.n_features) + i * c.n_features)
    else:
        f.masks.clear()


cdef void choose(void* context, int64_t search, int worker) noexcept nogil:
    cdef Frontier* f = <Frontier*>context
    cdef int64_t n_features = f.candidates.n_features
    f.cuts[search] = choose_cut(
        &f.rules, &f.targets[search], nodes_in_search(f), &f.gains[search * n_features],
        n_features, &f.spaces[worker], &f.sides[search],
    )


cdef void close_searches(Frontier* f) noexcept nogil:
    cdef int64_t i, n = n_searches(f), n_groups = f.group_starts.size() - 1
    cdef bint is_large = f.fresh.size() * f.n_cells > SHARED_CELLS
    if not f.is_read:
        run_subtasks(f.n_threads if is_large else 1, n_groups, read_group, f)
    f.cuts.room(n)
    f.sides.room(n)
    is_large = n * (f.candidates.n_features + f.largest_feature) > 2 * SHARED_CELLS
    run_subtasks(f.n_threads if is_large else 1, n, choose, f)
    for i in range(n):
        if f.cuts[i].feature >= 0:
            make_offers(f, i)


cdef void drop_histograms(Frontier* f) noexcept nogil:
    """Keep those that a subtraction may need, as far as memory allows."""
    cdef int64_t i, side, node
    cdef Step* step
    for i in range(f.first_step, <int64_t>f.sapling.steps.size()):
        step = &f.sapling.steps[i]
        for side in range(1 + (step.node >= 0)):
            node = step.left + side
            if f.policy == SYMMETRIC:
                if not may_split(f, &f.sapling.buds[node]):
                    free_slot(f, node)
            elif (
                f.sapling.buds[node].test < 0
                or <int64_t>(f.slots.size() - f.free_slots.size()) > f.max_slots
            ):
                free_slot(f, node)


cdef void add_children(Frontier* f, int32_t node) noexcept nogil:
    """A monotonic split parts its children's values halfway, for all their descendants too."""
    cdef Bud parent = f.sapling.buds[node]
    cdef Bud[2] children
    cdef int direction = f.rules.monotonic_cst[f.sapling.tests[parent.test].feature], side
    cdef double middle = 0
    for side in range(2):
        children[side] = Bud(
            cell_minus(parent.total, parent.left_total) if side else parent.left_total, Cell(0, 0),
            node, 0, parent.depth + 1, -1, -1, keyed_bits(parent.seed, side),
            parent.lower, parent.upper,
        )
        middle += 0.5 * best_value(
            objective_of(f, &parent), children[side].total.g,
            children[side].total.h >> f.objective.count_bits,
        )
    if direction != 0:
        children[direction < 0].upper = children[direction > 0].lower = middle
    f.sapling.buds[node].left = f.sapling.buds.size()
    f.sapling.buds.push_back(children[0])
    f.sapling.buds.push_back(children[1])


cdef void split(Frontier* f, int32_t node) noexcept nogil:
    """Build the smaller child's histogram, and get the larger one's by subtraction."""
    add_children(f, node)
    cdef Bud* buds = f.sapling.buds.data()
    cdef Test test = f.sapling.tests[buds[node].test]
    cdef int32_t left = buds[node].left, side, bits = f.objective.count_bits
    cdef int32_t first_fresh = f.fresh.size()
    cdef bint[2] builds
    cdef int32_t larger = count_of(buds[left + 1].total, bits) > count_of(buds[left].total, bits)
    for side in range(2):
        builds[side] = n_leaves(f) < f.max_leaves and may_split(f, &buds[left + side])
        if builds[side]:
            f.fresh.push_back(left + side)
    cdef bint subtracts = builds[larger] and buds[node].slot >= 0
    if subtracts:
        builds[larger], builds[1 - larger] = False, True
        buds[left + larger].slot, buds[node].slot = buds[node].slot, -1
    free_slot(f, node)
    for side in range(2):
        if builds[side]:
            f.wanted.push_back(take_slot(f, left + side))
            f.readings.push_back(Reading(NULL, first_fresh, first_fresh + 1))
            first_fresh += 1
    if subtracts:
        f.readings[f.readings.size() - 1] = Reading(
            f.slots[buds[left + larger].slot].data(), first_fresh - 1, f.fresh.size()
        )
    f.sapling.steps.push_back(Step(node, left, test.feature, test.first_side, builds[0], builds[1]))


cdef void keep_unsplit(Frontier* f) noexcept nogil:
    """A node that could not take one level's split may take the next."""
    cdef size_t i, n = 0
    f.level += 1
    for i in range(f.fresh.size()):
        f.fresh[n] = f.fresh[i]
        n += f.sapling.buds[f.fresh[i]].test < 0 and f.level < f.max_depth
    f.fresh.resize(n)


cdef bint advance(Frontier* f) noexcept nogil:
    cdef Offer offer
    cdef int64_t n_taken = 0, most = 1 if f.policy == LEAFWISE else f.max_slots
    if f.first_step == 0:
        f.sapling.buds[0].total = f.wanted[0][0]
        f.fresh.resize(may_split(f, &f.sapling.buds[0]) and f.max_leaves > 1)
        open_searches(f)
    if not f.fresh.empty() and n_leaves(f) < f.max_leaves:
        close_searches(f)
    drop_histograms(f)
    if f.policy == SYMMETRIC:
        keep_unsplit(f)
        most = f.offers.size()
    else:
        f.fresh.clear()
    f.first_step = f.sapling.steps.size()
    f.wanted.clear()
    f.readings.clear()
    f.is_read = False
    while n_taken < most and not f.offers.empty() and n_leaves(f) < f.max_leaves:
        if n_taken > 0 and f.offers[0].rank != offer.rank:
            break
        offer = f.offers[0]
        pop_heap(f.offers.data(), f.offers.data() + f.offers.size(), is_later)
        f.offers.pop_back()
        split(f, offer.node)
        n_taken += 1
    if n_taken > 0:
        open_searches(f)
    return n_taken > 0
