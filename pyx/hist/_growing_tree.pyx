"""From the nodes of a histogram tree, and the unrounded sums of its leaves, to a finished tree."""

from ._hist_bin cimport count_of
from ._hist_search cimport UNDECIDED
from ._nodes cimport Node, NodeBuffer, add_node, flatten
from ._tree cimport LeafRegularization, leaf_gain, leaf_value

cdef double FLAT = 1e-150  # below this curvature, a Newton step means nothing
cdef double LEAST_COVER = 1e-30  # of the root's, since a weight cannot be 0


cdef struct Sums:
    double g, h, weight


cdef void list_leaves(GrowingTree* growing, int64_t* leaves) noexcept nogil:
    cdef HistNode* nodes = growing.nodes.data()
    cdef int32_t node = 0
    while True:
        while nodes[node].left != 0:
            node = nodes[node].left
        leaves[0] = node
        leaves += 1
        while node != 0 and node != nodes[nodes[node].parent].left:
            node = nodes[node].parent
        if node == 0:
            return
        node += 1


cdef void sum_nodes(FinalizeArgs* h, Sums* sums) noexcept nogil:
    cdef HistNode* nodes = h.growing.nodes.data()
    cdef int64_t i, node, n = h.growing.nodes.size()
    cdef Sums a, b
    for i in range(h.growing.n_leaves):
        node = h.leaves[i]
        sums[node] = (<const Sums*>h.leaf_sums)[i]
        if sums[node].weight == 0:
            sums[node].weight = count_of(nodes[node].total, h.config.count_bits)
    for node in range(n - 1, -1, -1):
        if nodes[node].left != 0:
            a, b = sums[nodes[node].left], sums[nodes[node].left + 1]
            sums[node] = Sums(a.g + b.g, a.h + b.h, a.weight + b.weight)


cdef void follow_heavier_sides(FinalizeArgs* h, const Sums* sums) noexcept nogil:
    cdef GrowingTree* growing = h.growing
    cdef Vector[double] left_excess
    cdef int64_t i, code, left
    cdef double threshold
    cdef SplitRule split_rule
    cdef uint8_t* sides
    left_excess.assign(growing.split_rules.size(), 0)
    for i in range(<int64_t>growing.nodes.size()):
        left = growing.nodes[i].left
        if left != 0:
            left_excess[growing.nodes[i].split_rule] += sums[left].weight - sums[left + 1].weight
    for i in range(<int64_t>growing.split_rules.size()):
        split_rule = growing.split_rules[i]
        sides = &growing.sides[split_rule.first_side]
        left = left_excess[i] > 0
        if h.missing_as != NULL and not h.config.is_categorical[split_rule.feature]:
            threshold = h.edges[h.config.offsets[split_rule.feature] + split_rule.last_left]
            left = h.missing_as[split_rule.feature] <= threshold
        for code in range(
            h.config.offsets[split_rule.feature + 1] - h.config.offsets[split_rule.feature]
        ):
            sides[code] = 1 - left if sides[code] == UNDECIDED else sides[code]


cdef void write_split(
    FinalizeArgs* h, HistNode* hist_node, NodeBuffer* buffer, Node* node
) noexcept nogil:
    cdef SplitRule split_rule = h.growing.split_rules[hist_node.split_rule]
    cdef const uint8_t* sides = &h.growing.sides[split_rule.first_side]
    cdef int64_t code, first = h.config.offsets[split_rule.feature]
    cdef int64_t missing = h.config.offsets[split_rule.feature + 1] - first - 1
    node.left, node.right, node.feature = hist_node.left, hist_node.left + 1, split_rule.feature
    node.missing_left = sides[missing] == 0
    if not h.config.is_categorical[split_rule.feature]:
        node.threshold = h.edges[first + split_rule.last_left]
        return
    node.first_category = buffer.categories.size()
    for code in range(missing):
        if sides[code] != sides[missing]:
            buffer.categories.push_back(code)
    node.n_categories = buffer.categories.size() - node.first_category


cdef inline double mean_objective(LeafRegularization o, Sums sums, double value) noexcept nogil:
    """Dividing by the weight first keeps it finite under huge weights."""
    o.reg_lambda, o.reg_alpha = o.reg_lambda / sums.weight, o.reg_alpha / sums.weight
    return -leaf_gain(o, sums.g / sums.weight, sums.h / sums.weight, value) if value else 0


cdef void finalize(FinalizeArgs* h) noexcept nogil:
    """A node's impurity is its objective, for a unit of weight."""
    cdef int64_t i, n = h.growing.nodes.size()
    cdef Vector[Sums] sums
    cdef NodeBuffer buffer
    cdef Node* node
    cdef HistNode* hist_node
    cdef double value
    sum_nodes(h, sums.room(n))
    follow_heavier_sides(h, sums.data())
    buffer.width = 1
    for i in range(n):
        add_node(&buffer)
        hist_node, node, value = &h.growing.nodes[i], &buffer.nodes[i], 0
        if sums[i].h + h.regularization.reg_lambda > FLAT:
            value = leaf_value(h.regularization, sums[i].g, sums[i].h)
        value = min(max(value, hist_node.lower * h.value_unit), hist_node.upper * h.value_unit)
        buffer.values[i] = value
        if h.weighs_by_hessian:
            sums[i].weight = max(sums[i].h, LEAST_COVER * sums[0].h, FLAT)
        node.count, node.weight = count_of(hist_node.total, h.config.count_bits), sums[i].weight
        node.impurity = mean_objective(h.regularization, sums[i], value)
        if hist_node.left != 0:
            write_split(h, hist_node, &buffer, node)
    flatten(&buffer, h.tree, True)
