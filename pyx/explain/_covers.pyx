"""Trees with the share of the training weight that took each branch.

An explanation averages over a feature that it does not know by those shares. A *player* is an
input column: all the columns that were derived from it are known or unknown together.
"""

import numpy as np

from ._packing cimport TreeView, source_column
from ._worker_pool cimport run_tasks


cdef struct CoverArgs:
    CoveredTree* trees
    const double** leaf_weights
    const int32_t* slot_of_column
    const int32_t* player_of_slot
    int64_t n_players


cdef void find_shares(CoveredTree* tree, const double* leaf_weights) noexcept nogil:
    cdef const TreeView* nodes = &tree.packed.source
    cdef int64_t i, k, right, width = tree.packed.width, leaf = (nodes.n_nodes + 1) // 2
    cdef double* shares = tree.shares.room(nodes.n_nodes)  # a weight, until the parent is reached
    cdef int32_t* leaf_numbers = tree.leaf_numbers.room(nodes.n_nodes)
    cdef double* mean = tree.mean.room(width)
    for i in range(nodes.n_nodes - 1, -1, -1):
        right = nodes.right[i]
        if right < 0:
            leaf -= 1
            shares[i] = leaf_weights[leaf]
        else:
            shares[i] = shares[i + 1] + shares[right]
            shares[i + 1] = shares[i + 1] / shares[i] if shares[i] else 0.5
            shares[right] = shares[right] / shares[i] if shares[i] else 0.5
        leaf_numbers[i] = leaf
    cdef Vector[double] reach
    reach.assign(nodes.n_nodes, 1.0)
    for i in range(nodes.n_nodes):
        right = nodes.right[i]
        if right >= 0:
            reach[i + 1], reach[right] = reach[i] * shares[i + 1], reach[i] * shares[right]
            continue
        for k in range(width):
            mean[k] += reach[i] * tree.packed.values[leaf_numbers[i] * width + k]


cdef void find_repeats(CoveredTree* tree, CoverArgs* args) noexcept nogil:
    cdef const TreeView* nodes = &tree.packed.source
    cdef int32_t* earlier = tree.earlier.room(nodes.n_nodes)
    cdef Vector[int32_t] latest, path, players
    cdef int64_t i, n_players = 0
    cdef int32_t player
    latest.resize(args.n_players)
    tree.depth = tree.n_players = 0
    for i in range(nodes.n_nodes):
        if nodes.right[i] >= 0:
            player = args.player_of_slot[args.slot_of_column[source_column(nodes, i)]]
            path.push_back(i)
            players.push_back(player)
            earlier[i], latest[player] = latest[player], path.size()
            n_players += earlier[i] == 0
            continue
        tree.depth = max(tree.depth, <int64_t>path.size())
        tree.n_players = max(tree.n_players, n_players)
        while not path.empty() and nodes.right[path.back()] <= i:
            latest[players.back()] = earlier[path.back()]
            n_players -= earlier[path.back()] == 0
            path.pop_back()
            players.pop_back()


cdef void cover_tree(void* context, int64_t t, int _worker) noexcept nogil:
    cdef CoverArgs* args = <CoverArgs*>context
    find_shares(&args.trees[t], args.leaf_weights[t])
    find_repeats(&args.trees[t], args)


cdef class CoveredModel:
    """``sources`` gives the input column behind each column of the packed model.

    ``mean`` is the sum of the trees when no feature is known.
    """

    def __init__(self, PackedModel packed not None, sources, int n_threads):
        cdef Vector[const double*] leaf_weights
        cdef const double[::1] weights
        cdef int64_t t, k, n_slots = packed.column_of_slot.size()
        self.packed = packed
        columns = np.asarray(<int32_t[:n_slots]>packed.column_of_slot.data())
        inputs, players = np.unique(sources[columns], return_inverse=True)
        self.player_of_slot.resize_or_raise(n_slots)
        self.input_of_player.resize_or_raise(len(inputs))
        np.asarray(<int32_t[:n_slots]>self.player_of_slot.data())[:] = players
        np.asarray(<int64_t[:len(inputs)]>self.input_of_player.data())[:] = inputs
        self.trees.resize_or_raise(packed.n_trees)
        leaf_weights.resize_or_raise(packed.n_trees)
        for t in range(packed.n_trees):
            weights = packed.keep_alive[t].arrays.leaf_weight
            self.trees[t].packed, leaf_weights[t] = &packed.trees[t], &weights[0]
        cdef CoverArgs args = CoverArgs(
            self.trees.data(), leaf_weights.data(), packed.slot_of_column.data(),
            self.player_of_slot.data(), len(inputs),
        )
        with nogil:
            run_tasks(n_threads, packed.n_trees, cover_tree, &args)
        self.mean = np.zeros(packed.n_outputs)
        cdef double[::1] mean = self.mean
        for t in range(packed.n_trees):
            for k in range(packed.trees[t].width):
                mean[packed.trees[t].first_output + k] += self.trees[t].mean[k]

    cdef int group(self, int64_t least_nodes, int64_t most_groups, Vector[int64_t]* out) except -1:
        """Write the bounds of runs of trees that are summed apart, whatever the threads."""
        cdef Vector[int64_t] bounds
        cdef int64_t t, n_nodes = 0, n_groups = 0, n_trees = self.trees.size()
        for t in range(n_trees):
            n_nodes += self.trees[t].shares.size()
        least_nodes, n_nodes = max(least_nodes, n_nodes // most_groups + 1), 0
        bounds.resize_or_raise(most_groups + 1)
        for t in range(n_trees):
            n_nodes += self.trees[t].shares.size()
            if n_nodes >= least_nodes or t == n_trees - 1:
                n_groups, n_nodes = n_groups + 1, 0
                bounds[n_groups] = t + 1
        bounds.resize(n_groups + 1)
        out.swap(bounds)  # a copy could fail to allocate, with no task to catch that
        return 0
