"""The order in which a tree's nodes are split: depth first, in shared subtrees, or best first."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from ._node_split cimport Workspace, examine
from ._nodes cimport Node, add_node
from ._split_queue cimport SplitCandidate, pop_split, push_split
from ._tree cimport TreeConfig
from ._worker_pool cimport checkpoint, run_subtasks

cdef enum:
    SUBTREES_PER_THREAD = 16
    SHALLOW = 6  # a tree no deeper than this has too few subtrees to share out evenly
    ROWS_BETWEEN_CHECKS = 1 << 12


cdef inline void add_children(
    NodeBuffer* buffer, int32_t parent, StackRecord* children
) noexcept nogil:
    children[0].node = add_node(buffer)
    children[1].node = add_node(buffer)
    buffer.nodes[parent].left, buffer.nodes[parent].right = children[0].node, children[1].node


cdef void grow_depth_first(
    TreeBuilder* builder, Workspace* space, int n_threads, NodeBuffer* buffer, StackRecord root,
    int64_t set_aside
) noexcept nogil:
    """Nodes of fewer than ``set_aside`` rows are left in ``subtrees``, for a thread each."""
    cdef Vector[StackRecord] stack
    cdef StackRecord[2] children
    cdef StackRecord record
    cdef int64_t work = 0
    root.node = add_node(buffer)
    stack.push_back(root)
    while not stack.empty():
        record = stack.back()
        stack.pop_back()
        if record.n < set_aside:
            builder.subtrees.push_back(record)
            continue
        work += record.n
        if work > ROWS_BETWEEN_CHECKS:
            work = 0
            checkpoint()
        if examine(&builder.growing, space, n_threads, buffer, &record, children) >= 0:
            add_children(buffer, record.node, children)
            stack.push_back(children[1])
            stack.push_back(children[0])


cdef void grow_subtree(void* context, int64_t i, int worker) noexcept nogil:
    cdef TreeBuilder* builder = <TreeBuilder*>context
    builder.subtree_buffers[i].width = builder.buffer.width
    grow_depth_first(
        builder, &builder.growing.spaces[worker], 1, &builder.subtree_buffers[i],
        builder.subtrees[i], 0
    )


cdef void graft(NodeBuffer* buffer, int32_t stump, NodeBuffer* branch) noexcept nogil:
    cdef int64_t i, k, place, shift = buffer.nodes.size() - 1
    cdef Node node
    for i in range(<int64_t>branch.nodes.size()):
        node = branch.nodes[i]
        node.first_category += buffer.categories.size()
        if node.left != 0:
            node.left += shift
            node.right += shift
        place = add_node(buffer) if i else stump
        buffer.nodes[place] = node
        for k in range(buffer.width):
            buffer.values[place * buffer.width + k] = branch.values[i * buffer.width + k]
    for i in range(<int64_t>branch.categories.size()):
        buffer.categories.push_back(branch.categories[i])


cdef void grow_in_subtrees(TreeBuilder* builder, int n_threads, StackRecord root) noexcept nogil:
    """Threads share the features of each large node, and then take whole subtrees."""
    cdef const TreeConfig* config = builder.growing.config
    cdef int64_t i, set_aside = 0
    # Constraints keep lists that only one thread may add to.
    if (
        n_threads > 1 and config.max_depth > SHALLOW
        and config.monotonic_cst == NULL and config.interactions.n_sets == 0
    ):
        set_aside = root.n // (SUBTREES_PER_THREAD * n_threads)
    grow_depth_first(
        builder, &builder.growing.spaces[0], n_threads, &builder.buffer, root, set_aside
    )
    builder.subtree_buffers.resize(builder.subtrees.size())
    run_subtasks(n_threads, builder.subtrees.size(), grow_subtree, builder)
    for i in range(<int64_t>builder.subtrees.size()):
        graft(&builder.buffer, builder.subtrees[i].node, &builder.subtree_buffers[i])
    builder.subtree_buffers.clear()


cdef void push_candidate(
    TreeBuilder* builder, int n_threads, StackRecord record, Vector[SplitCandidate]* queue,
    Vector[StackRecord]* children,
) noexcept nogil:
    """The children that node i would have are kept at 2i and 2i + 1."""
    cdef GrowingTree* growing = &builder.growing
    cdef int32_t rank = record.depth * growing.config.level_by_level
    cdef double gain = examine(
        growing, &growing.spaces[0], n_threads, &builder.buffer, &record,
        children.room(2 * <size_t>record.node + 2) + 2 * <size_t>record.node,
    )
    if gain >= 0:
        push_split(queue, SplitCandidate(rank, record.node, gain))


cdef void grow_best_first(TreeBuilder* builder, int n_threads, StackRecord root) noexcept nogil:
    cdef const TreeConfig* config = builder.growing.config
    cdef Vector[SplitCandidate] queue
    cdef Vector[StackRecord] children
    cdef int64_t node, child, n_leaves = 1
    root.node = add_node(&builder.buffer)
    push_candidate(builder, n_threads, root, &queue, &children)
    while n_leaves < config.max_leaf_nodes and not queue.empty():
        checkpoint()
        node = pop_split(&queue).node
        add_children(&builder.buffer, node, &children[2 * node])
        n_leaves += 1
        for child in range(2 * node, 2 * node + 2):
            if n_leaves == config.max_leaf_nodes:  # no use in searching: just describe it
                children[child].depth = config.max_depth
            push_candidate(builder, n_threads, children[child], &queue, &children)


cdef void build_tree(TreeBuilder* builder, int n_threads) noexcept nogil:
    cdef StackRecord root = StackRecord(
        0, 0, builder.growing.sample.rows.size(), 0, builder.growing.seed, -INFINITY, INFINITY, -1
    )
    if builder.growing.config.max_leaf_nodes > 0:
        grow_best_first(builder, n_threads, root)
    else:
        grow_in_subtrees(builder, n_threads, root)
