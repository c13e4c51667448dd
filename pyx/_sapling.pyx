"""From the nodes of a histogram tree, and the unrounded sums of its leaves, to a finished tree."""

from ._bin_search cimport UNDECIDED
from ._cells cimport Objective, best_value, count_of, leaf_score
from ._nodes cimport Draft, Node, add_node, flatten

cdef double FLAT = 1e-150  # below this curvature, a Newton step means nothing


cdef struct Sums:
    double g, h, weight


cdef void list_leaves(Sapling* sapling, int64_t* leaves) noexcept nogil:
    cdef Bud* buds = sapling.buds.data()
    cdef int32_t node = 0
    while True:
        while buds[node].left != 0:
            node = buds[node].left
        leaves[0] = node
        leaves += 1
        while node != 0 and node != buds[buds[node].parent].left:
            node = buds[node].parent
        if node == 0:
            return
        node += 1


cdef void sum_nodes(Harvest* h, Sums* sums) noexcept nogil:
    cdef Bud* buds = h.sapling.buds.data()
    cdef int64_t i, node, n = h.sapling.buds.size()
    cdef Sums a, b
    for i in range((n + 1) // 2):
        node = h.leaves[i]
        sums[node] = (<const Sums*>h.leaf_sums)[i]
        if sums[node].weight == 0:
            sums[node].weight = count_of(buds[node].total, h.objective.count_bits)
    for node in range(n - 1, -1, -1):
        if buds[node].left != 0:
            a, b = sums[buds[node].left], sums[buds[node].left + 1]
            sums[node] = Sums(a.g + b.g, a.h + b.h, a.weight + b.weight)


cdef void follow_heavier_sides(Harvest* h, const Sums* sums) noexcept nogil:
    cdef Sapling* sapling = h.sapling
    cdef Vector[double] left_excess
    cdef int64_t i, code, left
    cdef Test test
    cdef uint8_t* sides
    left_excess.assign(sapling.tests.size(), 0)
    for i in range(<int64_t>sapling.buds.size()):
        left = sapling.buds[i].left
        if left != 0:
            left_excess[sapling.buds[i].test] += sums[left].weight - sums[left + 1].weight
    for i in range(<int64_t>sapling.tests.size()):
        test = sapling.tests[i]
        sides = &sapling.sides[test.first_side]
        left = left_excess[i] > 0
        for code in range(h.rules.offsets[test.feature + 1] - h.rules.offsets[test.feature]):
            sides[code] = 1 - left if sides[code] == UNDECIDED else sides[code]


cdef void write_split(Harvest* h, Bud* bud, Draft* draft, Node* node) noexcept nogil:
    cdef Test test = h.sapling.tests[bud.test]
    cdef const uint8_t* sides = &h.sapling.sides[test.first_side]
    cdef int64_t code, first = h.rules.offsets[test.feature]
    cdef int64_t missing = h.rules.offsets[test.feature + 1] - first - 1
    node.left, node.right, node.feature = bud.left, bud.left + 1, test.feature
    node.missing_left = sides[missing] == 0
    if not h.rules.is_categorical[test.feature]:
        node.threshold = h.edges[first + test.last_left]
        return
    node.first_category = draft.categories.size()
    for code in range(missing):
        if sides[code] != sides[missing]:
            draft.categories.push_back(code)
    node.n_categories = draft.categories.size() - node.first_category


cdef inline double mean_objective(Objective o, Sums sums, double value) noexcept nogil:
    """Dividing by the weight first keeps it finite under huge weights."""
    o.reg_lambda, o.reg_alpha = o.reg_lambda / sums.weight, o.reg_alpha / sums.weight
    return -0.5 * leaf_score(o, sums.g / sums.weight, sums.h / sums.weight, value) if value else 0


cdef void harvest(void* context, int64_t _index, int _worker) noexcept nogil:
    """A node's impurity is its objective, for a unit of weight."""
    cdef Harvest* h = <Harvest*>context
    cdef int64_t i, n = h.sapling.buds.size()
    cdef Vector[Sums] sums
    cdef Draft draft
    cdef Node* node
    cdef Bud* bud
    cdef double value
    sum_nodes(h, sums.room(n))
    follow_heavier_sides(h, sums.data())
    draft.width = 1
    for i in range(n):
        add_node(&draft)
        bud, node, value = &h.sapling.buds[i], &draft.nodes[i], 0
        if sums[i].h + h.objective.reg_lambda > FLAT:
            value = best_value(h.objective, sums[i].g, sums[i].h)
        value = min(max(value, bud.lower * h.value_unit), bud.upper * h.value_unit)
        draft.values[i] = value
        node.count, node.weight = count_of(bud.total, h.objective.count_bits), sums[i].weight
        node.impurity = mean_objective(h.objective, sums[i], value)
        if bud.left != 0:
            write_split(h, bud, &draft, node)
    flatten(&draft, h.tree, True)
