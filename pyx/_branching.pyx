"""The order in which a tree's nodes are split: depth first, in shared subtrees, or best first."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libcpp.algorithm cimport pop_heap, push_heap

from ._node_split cimport Workspace, examine
from ._nodes cimport Node, add_node
from ._tree cimport Rules
from ._worker_pool cimport checkpoint, run_subtasks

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
        and rules.monotonic_cst == NULL and rules.interactions.n_sets == 0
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


cdef void grow_draft(Builder* builder, int n_threads) noexcept nogil:
    cdef Pending root = Pending(
        0, 0, builder.growth.sample.rows.size(), 0, builder.growth.seed, -INFINITY, INFINITY, -1
    )
    if builder.growth.rules.max_leaf_nodes > 0:
        grow_best_first(builder, n_threads, root)
    else:
        grow_in_subtrees(builder, n_threads, root)
