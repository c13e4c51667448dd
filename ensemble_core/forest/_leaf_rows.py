"""Trees that remember the training rows in each leaf, and the quantiles that follow from them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data import Features, TrainingSet, for_prediction, take_rows
from .._native._quantiles import QuantileModel, rows_by_node
from .._storage import Stored, require
from .._tree.arrays import LEAF, WeightedTree
from .._tree.predictor import Predictor
from .._tree.structure import Tree
from .._utils.threads import thread_count
from .._utils.typing import Floats

_MOST_PAIRS = 1 << 21  # of a row and a tree, whose leaves are held at once


class TrainingTargets(Stored):
    """The targets of one fit in rising order, with their weights. Its trees share them."""

    _stored_name = "TrainingTargets"

    def __init__(self, values: Floats, weights: Floats | None) -> None:
        self.values = values
        self.weights = None if weights is None or np.ptp(weights) == 0 else weights

    def __setstate__(self, state: dict[str, Any]) -> None:
        values, weights = np.ascontiguousarray(state["values"], np.float64), state["weights"]
        require(values.ndim == 1 and values.size and np.isfinite(values).all(), "targets")
        if weights is not None:
            weights = np.ascontiguousarray(weights, np.float64)
            require(weights.shape == values.shape, "weights")
            with np.errstate(over="ignore"):
                require(weights.min() > 0 and weights.sum() < np.inf, "weights")
        TrainingTargets.__init__(self, values, weights)

    def __deepcopy__(self, memo: dict[int, Any]) -> "TrainingTargets":
        return self


class QuantileTree(Tree):
    """A tree with all the training rows in its leaves, whether it drew them or not.

    In memory the rows are listed leaf by leaf. Stored, each row has the number of its leaf among
    the leaves, which takes one or two bytes in all but huge trees.
    """

    _stored_name = "QuantileTree"

    def __init__(self, tree: Tree, targets: TrainingTargets, node_of_row: NDArray[Any]) -> None:
        super().__init__(tree._arrays, tree.n_features, tree._n_classes, tree._pooling)
        self._lodge(targets, node_of_row)

    def _lodge(self, targets: TrainingTargets, node_of_row: NDArray[Any]) -> None:
        self._targets = targets
        self._rows, self._starts = rows_by_node(node_of_row.astype(np.int32), self.node_count)
        is_leaf = self._arrays.right == LEAF
        require(
            np.array_equal(np.diff(self._starts) > 0, is_leaf), "rows, which leave a leaf empty"
        )

    def __getstate__(self) -> dict[str, Any]:
        sizes = np.diff(self._starts)
        leaf_of_row = np.empty(len(self._rows), np.min_scalar_type(self.n_leaves - 1))
        leaf_of_row[self._rows] = np.repeat(np.arange(self.n_leaves), sizes[sizes > 0])
        return {**super().__getstate__(), "targets": self._targets, "leaf_of_row": leaf_of_row}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        targets, leaf_of_row = state["targets"], np.asarray(state["leaf_of_row"])
        require(isinstance(targets, TrainingTargets), "targets")
        require(leaf_of_row.shape == targets.values.shape, "rows")
        is_in_range = leaf_of_row.dtype.kind == "u" and leaf_of_row.max() < self.n_leaves
        require(is_in_range, "rows, whose leaves are out of range")
        self._lodge(targets, np.flatnonzero(self._arrays.right == LEAF)[leaf_of_row])


def target_order(training: TrainingSet) -> NDArray[np.intp]:
    """Return the order in which quantile trees number the training rows."""
    assert training.y is not None
    return np.argsort(training.y[:, 0], kind="stable")


def with_rows(trees: Sequence[Tree], training: TrainingSet, n_jobs: int | None) -> list[Tree]:
    """Send every training row down each tree."""
    assert training.y is not None
    order, weights = target_order(training), training.weights
    targets = TrainingTargets(training.y[order, 0], None if weights is None else weights[order])
    features = for_prediction(training.features)
    step = max(1, _MOST_PAIRS // features.shape[0])
    result: list[Tree] = []
    for first in range(0, len(trees), step):
        batch = trees[first : first + step]
        weighted_trees = [WeightedTree(tree._arrays, tree._arrays.leaf_value) for tree in batch]
        nodes = Predictor(weighted_trees.copy, features.shape[1], 1).apply(features, n_jobs)
        result += [QuantileTree(tree, targets, nodes[order, k]) for k, tree in enumerate(batch)]
    return result


class QuantilePredictor:
    """Predicts quantiles with trees of one fit or of several. Never stored: it is a cache."""

    def __init__(self, trees: Sequence[QuantileTree]) -> None:
        self._n_trees = len(trees)
        fits = {id(tree._targets): tree._targets.values for tree in trees}
        levels = np.unique(np.concatenate(list(fits.values())))
        places = {key: np.searchsorted(levels, y).astype(np.int32) for key, y in fits.items()}
        leaf_samples = [
            (tree._rows, tree._starts, places[id(tree._targets)], tree._targets.weights)
            for tree in trees
        ]
        self._model = QuantileModel(leaf_samples, levels)

    def predict(
        self, predictor: Predictor, features: Features, quantiles: Floats, n_jobs: int | None
    ) -> Floats:
        """Return an array of shape (rows, quantiles). ``predictor`` walks the same trees."""
        n_rows, step = features.shape[0], max(1, _MOST_PAIRS // self._n_trees)
        result = np.empty((n_rows, len(quantiles)))
        for first in range(0, n_rows, step):
            rows = slice(first, first + step)
            part = features[rows] if isinstance(features, np.ndarray) else take_rows(features, rows)
            leaves = predictor.apply(part, n_jobs)
            result[rows] = self._model.quantiles(leaves, quantiles, thread_count(n_jobs))
        return result
