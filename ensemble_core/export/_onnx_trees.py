"""A sum of trees as ONNX's ``TreeEnsemble`` operator."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._native import _topology
from .._tree.arrays import LEAF, WeightedTree
from .._tree.tree_sum import TreeSum
from .._utils.typing import Floats
from ._graph import ML, Graph
from ._onnx_old_trees import old_ensemble

_AT_MOST, _MEMBER = 0, 6  # the operator's modes of a split
# onnxruntime loads a tree by recursion, at up to 1 kB a level, and some threads have only 1 MB.
_DEEPEST = 1000
_TENSORS = ("nodes_modes", "nodes_splits", "leaf_weights", "membership_values")
# onnxruntime 1.21 to 1.23 take a root for a leaf if its children have one number, though one is a
# leaf and the other a split. That split is the root's number + 1, so leaves start beyond it.
_UNUSED_LEAVES = 2


class _Places(NamedTuple):
    """Where in the table each feature is, and where the copy is that its sets read."""

    plain: NDArray[np.intp]
    from_one: NDArray[np.intp]


def _with_codes_from_one(
    graph: Graph, table: str, places: NDArray[np.intp], trees: Sequence[WeightedTree]
) -> tuple[str, _Places]:
    """Put code + 1 first in the table, because onnx's reference runtime ends a set at a 0."""
    in_sets = np.unique(np.concatenate([t.columns()[np.isnan(t.arrays.threshold)] for t in trees]))
    if in_sets.size:
        raised = graph.apply("Add", graph.columns(table, places[in_sets]), 1.0)
        table = graph.apply("Concat", raised, table, axis=1)
    return table, _Places(places + len(in_sets), np.searchsorted(in_sets, np.arange(len(places))))


def _with_a_split(tree: WeightedTree) -> WeightedTree:
    """The operator's trees start at a split, so a lone leaf is put on both sides of one."""
    if len(tree.arrays.right) > 1:
        return tree
    arrays = tree.arrays._replace(
        feature=np.zeros(3, np.int32),
        right=np.array([2, LEAF, LEAF], np.int32),
        threshold=np.zeros(3),
        missing_left=np.zeros(3, np.uint8),
    )
    return tree._replace(arrays=arrays, leaf_values=tree.leaf_values.repeat(2, axis=0))


def _true_first(true: NDArray[Any], false: NDArray[Any], is_leaf: NDArray[Any]) -> NDArray[np.intp]:
    """List the splits in preorder, with the true branch before the false one."""
    children, leaves = np.column_stack([false, true]).tolist(), is_leaf.tolist()
    order, stack = [], [0]
    while stack:
        node = stack.pop()
        if not leaves[node]:
            order.append(node)
            stack += children[node]
    return np.array(order, np.intp)


def _splits(
    tree: WeightedTree, places: _Places, first_split: int, first_leaf: int
) -> dict[str, NDArray[Any]]:
    """Describe one tree's splits. The operator numbers splits and leaves apart, over all trees."""
    arrays = tree.arrays
    is_leaf, left = arrays.right == LEAF, np.arange(1, len(arrays.right) + 1)
    is_set, missing_left = np.isnan(arrays.threshold), arrays.missing_left > 0
    # A set's members take the true branch, and it lists those that go against missing values.
    is_turned = is_set & missing_left
    true, false = np.where(is_turned, arrays.right, left), np.where(is_turned, left, arrays.right)
    # onnx's reference runtime reads the sets in the order of its walk, and the others by number.
    splits = _true_first(true, false, is_leaf) if is_turned.any() else np.flatnonzero(~is_leaf)
    number = first_leaf + is_leaf.cumsum() - 1
    number[splits] = first_split + np.arange(len(splits))
    true, false, is_set = true[splits], false[splits], is_set[splits]
    columns = tree.columns()[splits]
    sets = [np.append(arrays.listed(node) + 1.0, np.nan) for node in splits[is_set]]
    return {
        "nodes_featureids": np.where(is_set, places.from_one[columns], places.plain[columns]),
        "nodes_modes": np.where(is_set, _MEMBER, _AT_MOST).astype(np.uint8),
        "nodes_splits": np.where(is_set, 0.0, arrays.threshold[splits]),
        "nodes_missing_value_tracks_true": (missing_left[splits] & ~is_set).astype(np.int64),
        "nodes_truenodeids": number[true],
        "nodes_trueleafs": is_leaf[true].astype(np.int64),
        "nodes_falsenodeids": number[false],
        "nodes_falseleafs": is_leaf[false].astype(np.int64),
        "membership_values": np.concatenate([np.empty(0), *sets]),  # each set ends with NaN
        "tree_roots": number[:1],
    }


def _ensemble(
    graph: Graph, table: str, places: _Places, trees: Sequence[WeightedTree], n_targets: int
) -> str:
    """Sum trees that each have one value a leaf."""
    parts: list[dict[str, NDArray[Any]]] = []
    n_splits = n_leaves = 0
    for tree in trees:
        n_unused = 0 if parts else _UNUSED_LEAVES
        weights = np.pad(tree.leaf_values[:, 0], (n_unused, 0))
        leaves = {
            "leaf_weights": weights,
            "leaf_targetids": np.full(len(weights), tree.first_output),
        }
        parts.append(_splits(tree, places, n_splits, n_leaves + n_unused) | leaves)
        n_splits, n_leaves = n_splits + len(tree.leaf_values) - 1, n_leaves + len(weights)
    joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    attributes = {
        name: values if name in _TENSORS else values.tolist()
        for name, values in joined.items()
        if values.size
    }
    return graph.apply("TreeEnsemble", table, domain=ML, n_targets=n_targets, **attributes)


def _widened(tree: WeightedTree, n_outputs: int) -> Floats:
    after = n_outputs - tree.first_output - tree.leaf_values.shape[1]
    return np.pad(tree.leaf_values, [(0, 0), (tree.first_output, after)])


def sum_trees(graph: Graph, view: TreeSum, table: str, places: NDArray[np.intp]) -> str:
    """Return the sum of the model's trees, of shape (rows, outputs)."""
    depth = max(_topology.depths(tree.arrays.right).max() for tree in view.trees)
    if depth > _DEEPEST:
        raise ValueError(
            f"to_onnx cannot express this {view.owner}: it has a tree of depth {depth}, and one "
            f"deeper than {_DEEPEST} can crash onnxruntime. Fit it with a max_depth."
        )
    trees = [_with_a_split(tree) for tree in view.trees]
    if graph.is_old:
        ensemble = partial(old_ensemble, graph, table, places)
    else:
        ensemble = partial(_ensemble, graph, *_with_codes_from_one(graph, table, places, trees))
    if all(tree.leaf_values.shape[1] == 1 for tree in trees):
        return ensemble(trees, view.n_outputs)
    # The operator's leaves hold one number. In place of a copy of each tree for each output, a
    # tree gives the number of its leaf, whose row is looked up. The rows are added in the model's
    # own order, so a tied vote stays tied.
    finders = [
        tree._replace(
            leaf_values=np.arange(len(tree.leaf_values), dtype=np.float64)[:, None],
            first_output=number,
        )
        for number, tree in enumerate(trees)
    ]
    leaves = graph.cast(ensemble(finders, len(trees)), np.int64)
    total = ""
    for number, tree in enumerate(trees):
        rows = graph.apply("Gather", _widened(tree, view.n_outputs), graph.columns(leaves, number))
        total = graph.apply("Add", total, rows) if total else rows
    return total
