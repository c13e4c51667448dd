"""Path-dependent Shapley values, by quadrature.

For a leaf of value v and a player j on its path, let z be the product of the shares of j's edges,
o be 1 if the row meets all j's conditions and else 0, and q(t) = (1 - t) z + t o. By Owen's
formula, the leaf gives player i

    ∫₀¹ v · Π_j q_j(t) · q_i'(t) / q_i(t) dt.

With d players on the path this is a polynomial of degree d - 1, which d / 2 Gauss-Legendre points
integrate exactly. One walk serves all the leaves. Going down, an edge replaces its player's q in
the *product*. Coming up, it credits its player with the *sum* of v · product over the leaves
below, times the change that it made to q' / q. Every q lies in [0, 1], and nothing is divided by
less than t or 1 - t, so depth costs no accuracy.

The interaction index of players i and j has a further factor q_j' / q_j in the integral. Both
factors are sums of changes along the path, so an edge also credits each edge above it.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t

from ._covers cimport CoveredModel, CoveredTree
from ._matrix cimport Matrix, MatrixView, dense_value
from ._packing cimport TreeView, goes_left, n_listed, source_column
from ._support cimport Vector
from ._worker_pool cimport checkpoint, run_tasks


cdef extern from "shapley.h" namespace "ensemble" nogil:
    const int MAX_POINTS

    cdef struct Points:
        int n
        double* t
        double* rest
        double* pole

    cdef struct Edge:
        const double* met
        double z
        double* inverse
        double* slope

    void weigh_edge(Edge*, const Edge*, const Points*, double)
    void part_lanes(int, const double*, double, bint, const double*, double*, double*)
    void start_product(int, int, const double*, double*)
    void descend(int, int, const Edge*, const double*, double*)
    void scale_by_change(int, int, const Edge*, const double*, double, double*)
    void ascend(int, bint, bint, int, const Edge*, const double*, double, double*, double*)


cdef enum:
    MOST_LANES = 64
    MOST_GROUPS = 16
    GROUP_NODES = 2048  # fewer are not worth a task
    SCRATCH = 1 << 22  # doubles for a worker, unless one row needs more
    NODES_UNCHECKED = 1024


cdef struct Quadrature:
    const double* points
    const double* weights
    int64_t n


cdef struct Level:
    # The node at one depth of the current path, with the edge into it.
    Edge edge
    bint is_right
    int32_t node
    int32_t player  # of the node's own split
    int32_t n_outputs  # that have a sum so far


cdef cppclass Walker:
    int n_lanes
    int64_t n_unchecked
    Points points
    Vector[double] values  # by slot and lane
    Vector[double] credits  # by player, partner, output and lane
    Vector[double] scratch
    # By depth. A sum is kept only for outputs that some leaf below holds: in a deep tree, few.
    Vector[Level] levels
    Vector[double] met, products, sums
    Vector[int32_t] outputs
    Vector[uint8_t] has_sum


cdef cppclass ShapleyArgs:
    MatrixView X
    CoveredTree* trees
    Vector[Quadrature] quadratures
    Vector[int64_t] groups
    const int32_t* slot_of_column
    const int32_t* column_of_slot
    const int32_t* player_of_slot
    const int64_t* input_of_player
    int64_t n_slots, n_players, n_inputs, n_outputs, n_groups, block_rows
    bint has_pairs  # if not, a player has one account, and no partners
    int64_t n_accounts
    double scale
    double* out
    Vector[Walker] walkers
    Vector[Vector[double]] parts  # the credits of each block and group, if those are the tasks


cdef inline int64_t rows_in(ShapleyArgs* r, int64_t block) noexcept nogil:
    return min(r.block_rows, r.X.n_rows - block * r.block_rows)


cdef inline int64_t lanes_for(int64_t n_rows) noexcept nogil:
    return 1 if n_rows == 1 else (n_rows + 3) // 4 * 4


cdef void read_block(ShapleyArgs* r, Walker* w, int64_t block) noexcept nogil:
    cdef int64_t lane, slot, entry, row
    w.n_lanes = lanes_for(rows_in(r, block))
    w.values.assign(r.n_slots * w.n_lanes, 0.0)
    for lane in range(rows_in(r, block)):
        row = block * r.block_rows + lane
        if r.X.indptr == NULL:
            for slot in range(r.n_slots):
                w.values[slot * w.n_lanes + lane] = dense_value(&r.X, row, r.column_of_slot[slot])
            continue
        for entry in range(r.X.indptr[row], r.X.indptr[row + 1]):
            slot = r.slot_of_column[r.X.indices[entry]]
            if slot >= 0:
                w.values[slot * w.n_lanes + lane] = (<const double*>r.X.data)[entry]


cdef void start_walk(Walker* w, CoveredTree* tree, Quadrature* rule, int64_t first) noexcept nogil:
    """Take the next points of the rule. The root's edge stands for a player not yet seen."""
    cdef int64_t p, width = tree.packed.width, n_levels = tree.depth + 1
    cdef Edge* root = &w.levels.room(n_levels).edge
    w.points.n = min(rule.n - first, MAX_POINTS)
    for p in range(w.points.n + w.points.n % 2):
        w.points.t[p] = rule.points[first + min(p, w.points.n - 1)]
        w.points.rest[p] = 1 - w.points.t[p]
        w.points.pole[p] = -1 / w.points.rest[p]
        root.inverse[p], root.slope[p] = 1, 0
    root.z, root.met = 1, w.met.room(2 * n_levels * w.n_lanes)
    for p in range(w.n_lanes):
        w.met[p] = 1
    w.products.room(n_levels * w.points.n * w.n_lanes)
    w.sums.room(n_levels * width * w.points.n * w.n_lanes)
    w.outputs.room(n_levels * width)
    w.has_sum.room(n_levels * width)
    start_product(w.n_lanes, w.points.n, rule.weights + first, w.products.data())


cdef inline void open_split(
    ShapleyArgs* r, Walker* w, CoveredTree* tree, int64_t node, int64_t depth
) noexcept nogil:
    """Note which rows meet the conditions of each of the two edges below."""
    cdef const TreeView* nodes = &tree.packed.source
    cdef int64_t lane, slot = r.slot_of_column[source_column(nodes, node)]
    cdef const double* values = &w.values[slot * w.n_lanes]
    cdef const double* alive = w.levels[tree.earlier[node]].edge.met
    cdef double* left = &w.met[2 * (depth + 1) * w.n_lanes]
    cdef double* right = left + w.n_lanes
    cdef Level* level = &w.levels[depth]
    level.node, level.player, level.n_outputs = node, r.player_of_slot[slot], 0
    if n_listed(nodes, node) == 0:
        part_lanes(
            w.n_lanes, values, nodes.threshold[node], nodes.missing_left[node], alive, left, right
        )
        return
    for lane in range(w.n_lanes):
        left[lane] = alive[lane] * goes_left(nodes, node, values[lane])
        right[lane] = alive[lane] - left[lane]


cdef inline double* account(
    ShapleyArgs* r, Walker* w, int64_t player, int64_t partner, int64_t output
) noexcept nogil:
    cdef int64_t number = player * r.n_players + partner if r.has_pairs else player
    return &w.credits[(number * r.n_outputs + output) * w.n_lanes]


cdef void credit_pairs(
    ShapleyArgs* r, Walker* w, int64_t depth, int64_t output, const double* below,
    const double* value,
) noexcept nogil:
    """Pair the edge into ``depth`` with those above. A leaf has a ``value``, as in ``ascend``."""
    cdef int64_t k, size = w.points.n * w.n_lanes, player = w.levels[depth - 1].player
    cdef const Edge* edge = &w.levels[depth].edge
    cdef double* scaled = w.scratch.room(2 * size)
    if value:
        descend(w.n_lanes, w.points.n, edge, below, scaled)
        below = scaled
    scale_by_change(w.n_lanes, w.points.n, edge, below, value[0] if value else 1.0, scaled)
    for k in range(1, depth):
        if w.levels[k - 1].player != player:
            ascend(
                w.n_lanes, False, True, w.points.n, &w.levels[k].edge, scaled, 0.0, scaled + size,
                account(r, w, player, w.levels[k - 1].player, output),
            )


cdef inline void hand_up(
    ShapleyArgs* r, Walker* w, CoveredTree* tree, int64_t depth, int64_t output, const double* leaf
) noexcept nogil:
    """Finish one output of the edge into ``depth``. ``leaf`` is NULL if a split is there."""
    cdef int64_t width = tree.packed.width, size = w.points.n * w.n_lanes
    cdef int64_t place = (depth - 1) * width + output
    cdef Level* parent = &w.levels[depth - 1]
    cdef bint is_fresh = not w.has_sum[place]
    cdef int64_t column = tree.packed.first_output + output
    cdef const double* below = (
        &w.products[(depth - 1) * size] if leaf else &w.sums[(place + width) * size]
    )
    if is_fresh:
        w.has_sum[place] = True
        w.outputs[(depth - 1) * width + parent.n_outputs] = output
        parent.n_outputs += 1
    ascend(
        w.n_lanes, leaf != NULL, is_fresh, w.points.n, &w.levels[depth].edge, below,
        leaf[output] if leaf else 0.0, &w.sums[place * size],
        account(r, w, parent.player, parent.player, column),
    )
    if r.has_pairs:
        credit_pairs(r, w, depth, column, below, leaf + output if leaf else NULL)


cdef inline void close_split(
    ShapleyArgs* r, Walker* w, CoveredTree* tree, int64_t depth
) noexcept nogil:
    cdef int64_t i, first = depth * tree.packed.width
    for i in range(first, first + w.levels[depth].n_outputs):
        w.has_sum[first + w.outputs[i]] = False
        if depth:
            hand_up(r, w, tree, depth, w.outputs[i], NULL)


cdef void walk(ShapleyArgs* r, Walker* w, CoveredTree* tree) noexcept nogil:
    cdef const TreeView* nodes = &tree.packed.source
    cdef int64_t node, parent, output, depth = 0, size = w.points.n * w.n_lanes
    cdef Level* levels = w.levels.data()
    cdef Level* level
    cdef const double* leaf
    open_split(r, w, tree, 0, 0)
    for node in range(1, nodes.n_nodes):
        parent, level = levels[depth].node, &levels[depth + 1]
        depth += 1
        level.is_right = node != parent + 1
        level.edge.met = &w.met[(2 * depth + level.is_right) * w.n_lanes]
        weigh_edge(&level.edge, &levels[tree.earlier[parent]].edge, &w.points, tree.shares[node])
        if nodes.right[node] >= 0:
            descend(
                w.n_lanes, w.points.n, &level.edge, &w.products[(depth - 1) * size],
                &w.products[depth * size],
            )
            open_split(r, w, tree, node, depth)
            continue
        leaf = tree.packed.values + tree.leaf_numbers[node] * tree.packed.width
        for output in range(tree.packed.width):
            if leaf[output] != 0:
                hand_up(r, w, tree, depth, output, leaf)
        while depth and levels[depth].is_right:
            depth -= 1
            close_split(r, w, tree, depth)
        depth -= 1
        w.n_unchecked += 1
        if w.n_unchecked % NODES_UNCHECKED == 0:
            checkpoint()


cdef void credit_group(ShapleyArgs* r, Walker* w, int64_t group) noexcept nogil:
    cdef int64_t t, first
    w.credits.assign(r.n_accounts * r.n_outputs * w.n_lanes, 0.0)
    for t in range(r.groups[group], r.groups[group + 1]):
        first = 0
        while first < r.quadratures[t].n:
            start_walk(w, &r.trees[t], &r.quadratures[t], first)
            walk(r, w, &r.trees[t])
            first += w.points.n


cdef void pay_out(ShapleyArgs* r, int64_t block, const double* credits) noexcept nogil:
    cdef int64_t lane, player, partner, place, k, n_lanes = lanes_for(rows_in(r, block))
    cdef const double* credit
    cdef double* out
    for lane in range(rows_in(r, block)):
        credit = credits + lane
        for player in range(r.n_players):
            place = (block * r.block_rows + lane) * r.n_inputs + r.input_of_player[player]
            for partner in range(r.n_players if r.has_pairs else 1):
                out = r.out + r.n_outputs * (
                    place * r.n_inputs + r.input_of_player[partner] if r.has_pairs else place
                )
                for k in range(r.n_outputs):
                    out[k] += r.scale * credit[k * n_lanes]
                credit += r.n_outputs * n_lanes


cdef void explain_block(void* context, int64_t block, int worker) noexcept nogil:
    cdef ShapleyArgs* r = <ShapleyArgs*>context
    cdef Walker* w = &r.walkers[worker]
    cdef int64_t group
    read_block(r, w, block)
    for group in range(r.n_groups):
        credit_group(r, w, group)
        pay_out(r, block, w.credits.data())


cdef void explain_part(void* context, int64_t part, int worker) noexcept nogil:
    cdef ShapleyArgs* r = <ShapleyArgs*>context
    cdef Walker* w = &r.walkers[worker]
    read_block(r, w, part // r.n_groups)
    credit_group(r, w, part % r.n_groups)
    r.parts[part].swap(w.credits)


cdef void join_parts(void* context, int64_t block, int _worker) noexcept nogil:
    cdef ShapleyArgs* r = <ShapleyArgs*>context
    cdef int64_t part
    for part in range(block * r.n_groups, (block + 1) * r.n_groups):
        pay_out(r, block, r.parts[part].data())


cdef dict choose_rules(ShapleyArgs* r, int64_t n_trees, rule_for):
    """Give each tree its rule, and return the arrays that they point into."""
    cdef dict arrays = {}
    cdef Vector[Quadrature] known  # by number of players
    cdef const double[:, ::1] rule
    cdef int64_t t, n
    known.resize_or_raise(r.n_players + 1)
    r.quadratures.resize_or_raise(n_trees)
    for t in range(n_trees):
        n = r.trees[t].n_players
        if n and not known[n].n:
            rule = arrays[n] = rule_for(n)
            known[n] = Quadrature(&rule[0, 0], &rule[1, 0], rule.shape[1])
        r.quadratures[t] = known[n]
    return arrays


cdef int64_t choose_block_rows(ShapleyArgs* r) noexcept:
    cdef int64_t t, n_points, for_path = 0
    for t in range(<int64_t>r.quadratures.size()):
        n_points = min(r.quadratures[t].n, MAX_POINTS)
        for_path = max(for_path, r.trees[t].depth * (2 + n_points * (1 + r.trees[t].packed.width)))
    cdef int64_t n_lanes = SCRATCH // (for_path + r.n_slots + r.n_accounts * r.n_outputs)
    return min(n_lanes // 4 * 4, <int64_t>MOST_LANES) or 1


def add_shapley_values(
    CoveredModel model not None, X, double[:, :, :, ::1] out, double scale, rule_for, int n_threads
):
    """Add ``scale`` times the values to ``out``, of shape (rows, input columns, 1, outputs).

    If the third axis is as long as the second, the values go on the diagonal, and entries (i, j)
    and (j, i) add up to the interaction index of the two columns.
    ``rule_for(d)`` gives the points and weights, as two rows, for paths of up to d players.
    """
    cdef Matrix matrix = Matrix(X, "csr")
    cdef ShapleyArgs r
    r.X, r.trees, r.scale, r.out = matrix.view, model.trees.data(), scale, &out[0, 0, 0, 0]
    r.slot_of_column = model.packed.slot_of_column.data()
    r.column_of_slot = model.packed.column_of_slot.data()
    r.player_of_slot, r.n_slots = model.player_of_slot.data(), model.player_of_slot.size()
    r.input_of_player, r.n_players = model.input_of_player.data(), model.input_of_player.size()
    r.n_inputs, r.n_outputs = out.shape[1], model.packed.n_outputs
    r.has_pairs = out.shape[2] > 1
    r.n_accounts = r.n_players * (r.n_players if r.has_pairs else 1)
    if (
        (r.X.n_rows, r.X.n_columns) != (out.shape[0], model.packed.n_features)
        or out.shape[2] not in (1, r.n_inputs)
        or out.shape[3] != r.n_outputs
        or model.input_of_player.back() >= r.n_inputs
    ):
        raise ValueError("X, the model and the output differ in shape.")
    _keep_alive = choose_rules(&r, model.trees.size(), rule_for)
    model.group(GROUP_NODES + 4 * r.n_accounts * r.n_outputs, MOST_GROUPS, &r.groups)
    r.n_groups, r.block_rows = r.groups.size() - 1, choose_block_rows(&r)
    r.walkers.resize_or_raise(n_threads)
    cdef int64_t n_blocks = (r.X.n_rows + r.block_rows - 1) // r.block_rows
    cdef int64_t held = r.n_groups * r.X.n_rows * r.n_accounts * r.n_outputs
    if n_threads == 1 or n_blocks >= 4 * n_threads or held > <int64_t>SCRATCH * n_threads:
        with nogil:
            run_tasks(n_threads, n_blocks, explain_block, &r)
        return
    r.parts.resize_or_raise(n_blocks * r.n_groups)
    with nogil:
        run_tasks(n_threads, n_blocks * r.n_groups, explain_part, &r)
        run_tasks(n_threads, n_blocks, join_parts, &r)
