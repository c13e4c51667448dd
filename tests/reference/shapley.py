"""Expectations and Shapley values of a sum of trees, straight from their definitions."""

from fractions import Fraction
from itertools import combinations
from math import comb

import numpy as np

from ensemble_core._tree.structure import Tree

from .walk import goes_left


def _trees(view):
    """Yield each tree with the table's column at each node, and each leaf's whole output."""
    for term in view.trees:
        tree = Tree(term.arrays, len(view.sources), pooling="squared_error")
        outputs = np.zeros((tree.node_count, view.n_outputs))
        places = slice(term.first_output, term.first_output + term.leaf_values.shape[1])
        outputs[tree.children_left < 0, places] = view.scale * term.leaf_values
        yield tree, term.columns(), outputs


def expectations(view, row, coalitions):
    """Return the raw output for each set of known inputs. ``row`` is one of ``view.table``."""
    total = np.tile(view.base, (len(coalitions), 1))
    knows = np.array([np.isin(view.sources, list(known)) for known in coalitions])
    for tree, columns, outputs in _trees(view):
        weight, pending = tree.weighted_n_node_samples, [(0, np.ones(len(coalitions)))]
        while pending:
            node, reach = pending.pop()
            left, right = tree.children_left[node], tree.children_right[node]
            if left < 0:
                total += reach[:, None] * outputs[node]
                continue
            taken = left if goes_left(tree, node, row[columns[node]]) else right
            for child in (left, right):
                share = weight[child] / weight[node]
                pending.append(
                    (child, reach * np.where(knows[:, columns[node]], child == taken, share))
                )
    return total


def _worths(view, row):
    n = view.schema.n_features
    subsets = [frozenset(known) for size in range(n + 1) for known in combinations(range(n), size)]
    return dict(zip(subsets, expectations(view, row, subsets), strict=True))


def interactions_by_all_subsets(view, row):
    """Return half of each pair's interaction index, of shape (inputs, inputs, outputs)."""
    n, worth = view.schema.n_features, _worths(view, row)
    values = np.zeros((n, n, view.n_outputs))
    for i, j in combinations(range(n), 2):
        for known in (known for known in worth if not known & {i, j}):
            change = worth[known | {i, j}] - worth[known | {i}] - worth[known | {j}] + worth[known]
            values[[i, j], [j, i]] += change / (2 * (n - 1) * comb(n - 2, len(known)))
    return values


def by_all_subsets(view, row):
    """Return the values, of shape (inputs, outputs), and the base."""
    n, worth = view.schema.n_features, _worths(view, row)
    values = [
        sum(
            (worth[known | {player}] - worth[known]) / (n * comb(n - 1, len(known)))
            for known in worth
            if player not in known
        )
        for player in range(n)
    ]
    return np.array(values), worth[frozenset()]


def _of_one_leaf(conditions):
    """Yield each player's value in the game Π (met if known, else share)."""
    n, by_size = len(conditions), [Fraction(1)]  # the sum of the worths of each size of subset
    for share, met in conditions.values():
        by_size = [a * share + b * met for a, b in zip([*by_size, 0], [0, *by_size], strict=True)]
    for player, (share, met) in conditions.items():
        others = []
        for size in range(n):
            others.append((by_size[size] - (others[-1] * met if size else 0)) / share)
        total = sum(worth / (n * comb(n - 1, size)) for size, worth in enumerate(others))
        yield player, (met - share) * total


def in_fractions(view, row):
    """Return the values leaf by leaf in exact arithmetic, where subsets would be too many."""
    values = np.zeros((view.schema.n_features, view.n_outputs))
    for tree, columns, outputs in _trees(view):
        weight, pending = [*map(Fraction, tree.weighted_n_node_samples)], [(0, {})]
        while pending:
            node, conditions = pending.pop()
            left, right = tree.children_left[node], tree.children_right[node]
            if left < 0:
                for player, value in _of_one_leaf(conditions) if outputs[node].any() else ():
                    values[player] += float(value) * outputs[node]
                continue
            taken = left if goes_left(tree, node, row[columns[node]]) else right
            player = view.sources[columns[node]]
            share, met = conditions.get(player, (1, 1))
            for child in (left, right):
                pair = share * weight[child] / weight[node], met * int(child == taken)
                pending.append((child, conditions | {player: pair}))
    return values
