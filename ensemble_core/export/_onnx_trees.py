"""A sum of trees as ONNX's ``TreeEnsemble`` operator."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._native import _topology
from .._tree.arrays import LEAF, WeightedTree
from .._tree.tree_sum import TreeSum
from .._utils.typing import Floats
from ._graph import ML, Graph

_AT_MOST, _MEMBER = 0, 6  # the operator's modes of a split
# onnxruntime loads a tree by recursion, at up to 1 kB a level, and some threads have only 1 MB.
_DEEPEST = 1000
_TENSORS = ("nodes_modes", "nodes_splits", "leaf_weights", "membership_values")


def _with_a_split(term: WeightedTree) -> WeightedTree:
    """The operator's trees start at a split, so a lone leaf is put on both sides of one."""
    if len(term.arrays.right) > 1:
        return term
    arrays = term.arrays._replace(
        feature=np.zeros(3, np.int32),
        right=np.array([2, LEAF, LEAF], np.int32),
        threshold=np.zeros(3),
        missing_left=np.zeros(3, np.uint8),
    )
    return term._replace(arrays=arrays, leaf_values=term.leaf_values.repeat(2, axis=0))


def _splits(
    term: WeightedTree, places: NDArray[np.intp], first_split: int, first_leaf: int
) -> dict[str, NDArray[Any]]:
    """Describe one tree's splits. The operator numbers splits and leaves apart, over all trees."""
    arrays = term.arrays
    is_leaf = arrays.right == LEAF
    number = np.where(is_leaf, first_leaf + is_leaf.cumsum(), first_split + (~is_leaf).cumsum()) - 1
    splits = np.flatnonzero(~is_leaf)
    is_set, missing_left = np.isnan(arrays.threshold[splits]), arrays.missing_left[splits] > 0
    # A set's members take the true branch, and it lists those that go against missing values.
    is_turned = is_set & missing_left
    true = np.where(is_turned, arrays.right[splits], splits + 1)
    false = np.where(is_turned, splits + 1, arrays.right[splits])
    members = arrays.categories.astype(np.float64)
    if is_set.any():  # each set ends with NaN
        members = np.insert(members, arrays.category_offsets[splits[is_set] + 1], np.nan)
    return {
        "nodes_featureids": places[term.columns()[splits]],
        "nodes_modes": np.where(is_set, _MEMBER, _AT_MOST).astype(np.uint8),
        "nodes_splits": np.where(is_set, 0.0, arrays.threshold[splits]),
        "nodes_missing_value_tracks_true": (missing_left & ~is_set).astype(np.int64),
        "nodes_truenodeids": number[true],
        "nodes_trueleafs": is_leaf[true].astype(np.int64),
        "nodes_falsenodeids": number[false],
        "nodes_falseleafs": is_leaf[false].astype(np.int64),
        "membership_values": members,
        "tree_roots": number[:1],
    }


def _ensemble(
    graph: Graph,
    table: str,
    places: NDArray[np.intp],
    terms: Sequence[WeightedTree],
    n_targets: int,
) -> str:
    """Sum terms that each have one value a leaf."""
    trees, n_splits, n_leaves = [], 0, 0
    for term in terms:
        weights = term.leaf_values[:, 0]
        leaves = {
            "leaf_weights": weights,
            "leaf_targetids": np.full(len(weights), term.first_output),
        }
        trees.append(_splits(term, places, n_splits, n_leaves) | leaves)
        n_splits, n_leaves = n_splits + len(weights) - 1, n_leaves + len(weights)
    joined = {name: np.concatenate([tree[name] for tree in trees]) for name in trees[0]}
    attributes = {
        name: values if name in _TENSORS else values.tolist()
        for name, values in joined.items()
        if values.size
    }
    return graph.apply("TreeEnsemble", table, domain=ML, n_targets=n_targets, **attributes)


def _widened(term: WeightedTree, n_outputs: int) -> Floats:
    after = n_outputs - term.first_output - term.leaf_values.shape[1]
    return np.pad(term.leaf_values, [(0, 0), (term.first_output, after)])


def sum_trees(graph: Graph, view: TreeSum, table: str, places: NDArray[np.intp]) -> str:
    """Return the sum of the model's terms, of shape (rows, outputs)."""
    depth = max(_topology.depths(term.arrays.right).max() for term in view.terms)
    if depth > _DEEPEST:
        raise ValueError(
            f"to_onnx cannot express this {view.owner}: it has a tree of depth {depth}, and one "
            f"deeper than {_DEEPEST} can crash onnxruntime. Fit it with a max_depth."
        )
    terms = [_with_a_split(term) for term in view.terms]
    if all(term.leaf_values.shape[1] == 1 for term in terms):
        return _ensemble(graph, table, places, terms, view.n_outputs)
    # The operator's leaves hold one number. In place of a copy of each tree for each output, a
    # tree gives the number of its leaf, whose row is looked up. The rows are added in the model's
    # own order, so a tied vote stays tied.
    finders = [
        term._replace(
            leaf_values=np.arange(len(term.leaf_values), dtype=np.float64)[:, None],
            first_output=number,
        )
        for number, term in enumerate(terms)
    ]
    leaves = graph.cast(_ensemble(graph, table, places, finders, len(terms)), np.int64)
    total = ""
    for number, term in enumerate(terms):
        rows = graph.apply("Gather", _widened(term, view.n_outputs), graph.columns(leaves, number))
        total = graph.apply("Add", total, rows) if total else rows
    return total
