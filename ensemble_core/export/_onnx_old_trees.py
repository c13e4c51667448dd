"""A sum of trees as ``TreeEnsembleRegressor``, the newest operator that skl2onnx allows.

It compares in float64, rounds its sums to float32, and has no sets.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .._tree.arrays import LEAF, WeightedTree
from ._graph import ML, Graph

Set = tuple[int, bool, tuple[int, ...]]  # a place in the table, the side of missing values, codes


def _set_at(tree: WeightedTree, node: int, place: int) -> Set:
    return place, bool(tree.arrays.missing_left[node]), tuple(tree.arrays.listed(node).tolist())


def _goes_right(graph: Graph, table: str, place: int, sets: list[Set]) -> str:
    """Return a column for each set on one feature, with 1 for the rows that take the right side."""
    unlisted = max(codes[-1] for _, _, codes in sets) + 1
    sides = np.empty((unlisted + 1, len(sets)), bool)
    for column, (_, missing_left, codes) in enumerate(sets):
        sides[:, column] = not missing_left
        sides[codes, column] = missing_left
    rows = graph.cast(graph.apply("Min", graph.columns(table, place), float(unlisted)), np.int64)
    return graph.cast(graph.apply("Gather", sides, rows), np.float64)


def old_ensemble(
    graph: Graph,
    table: str,
    places: NDArray[np.intp],
    trees: Sequence[WeightedTree],
    n_targets: int,
) -> str:
    """Sum trees that each have one value a leaf. Each set becomes a first column of the table."""
    node_places = np.concatenate([places[np.maximum(tree.columns(), 0)] for tree in trees])
    sizes = [len(tree.arrays.right) for tree in trees]
    tree_ids = np.repeat(range(len(trees)), sizes)
    nodes = np.concatenate([*map(np.arange, sizes)])
    right, threshold, missing_left = (
        np.concatenate([getattr(tree.arrays, name) for tree in trees])
        for name in ("right", "threshold", "missing_left")
    )
    is_leaf, is_set = right == LEAF, np.isnan(threshold)
    sets = [_set_at(trees[tree_ids[k]], nodes[k], node_places[k]) for k in np.flatnonzero(is_set)]
    numbers = {each: number for number, each in enumerate(sorted(set(sets)))}
    if numbers:
        parts = [
            _goes_right(graph, table, place, [each for each in numbers if each[0] == place])
            for place in sorted({each[0] for each in numbers})
        ]
        table = graph.apply("Concat", *parts, table, axis=1)
    features = node_places + len(numbers)
    features[is_set] = [numbers[each] for each in sets]
    lists = {
        "nodes_treeids": tree_ids,
        "nodes_nodeids": nodes,
        "nodes_featureids": features,
        "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LEQ"),
        "nodes_truenodeids": np.where(is_leaf, 0, nodes + 1),
        "nodes_falsenodeids": np.where(is_leaf, 0, right),
        "nodes_missing_value_tracks_true": missing_left,
        "target_treeids": tree_ids[is_leaf],
        "target_nodeids": nodes[is_leaf],
        "target_ids": np.array([tree.first_output for tree in trees])[tree_ids[is_leaf]],
    }
    total = graph.apply(
        "TreeEnsembleRegressor",
        table,
        domain=ML,
        n_targets=n_targets,
        nodes_values_as_tensor=np.where(is_set, 0.5, threshold),
        target_weights_as_tensor=np.concatenate([tree.leaf_values[:, 0] for tree in trees]),
        **{name: values.tolist() for name, values in lists.items()},
    )
    return graph.cast(total, np.float64)
