"""Prediction with any sum of trees."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data import Features
from .._native._bytewise import ByteModel
from .._native._packing import PackedModel, reads_within
from .._native._predict import predict
from .._utils.threads import thread_count
from .arrays import TreeArrays, WeightedTree
from .quantized import QuantizedTrees, lay_out

_FEW_ROWS, _MANY_ROWS = 64, 4096
_FEW_TREES = 4
_WALK_CYCLES = 24  # for one row in one small tree


def _check(tree: WeightedTree, n_features: int, n_outputs: int) -> None:
    n_leaves, width = tree.leaf_values.shape
    fits = (
        type(tree.arrays) is TreeArrays  # which no stored state can imitate
        and n_leaves == len(tree.arrays.leaf_count)
        and 0 <= tree.first_output <= n_outputs - width
        and reads_within(tree.arrays.feature, tree.feature_map, n_features)
    )
    if not fits:
        raise ValueError(
            f"A tree does not fit a model of {n_features} features and {n_outputs} outputs."
        )


class Predictor:
    """Packs the trees on first use, and predicts with them. Never stored: it is a cache."""

    def __init__(
        self, make_trees: Callable[[], Sequence[WeightedTree]], n_features: int, n_outputs: int
    ) -> None:
        self._make_trees = make_trees
        self._n_features = n_features
        self._n_outputs = n_outputs
        self._model: PackedModel | None = None
        self._rows_seen = 0

    @cached_property
    def _weighted_trees(self) -> list[WeightedTree]:
        trees = list(self._make_trees())
        for tree in trees:
            _check(tree, self._n_features, self._n_outputs)
        return trees

    @cached_property
    def _bytewise(self) -> tuple[QuantizedTrees, ByteModel] | None:
        layout = lay_out(self._weighted_trees)
        return None if layout is None else (layout, ByteModel(layout))

    def _packed(self, n_jobs: int | None) -> PackedModel:
        trees, n_threads = self._weighted_trees, thread_count(n_jobs)
        self._model = PackedModel(trees, self._n_features, self._n_outputs, n_threads)
        return self._model

    def _bytes_if_quicker(
        self, X: Features, n_rows: int, start: int, stop: int
    ) -> ByteModel | None:
        # Laying the bytes out costs as much as walking a few thousand rows, but only once.
        self._rows_seen += n_rows
        if self._rows_seen < _MANY_ROWS or not isinstance(X, np.ndarray):
            return None
        if stop - start < _FEW_TREES or self._bytewise is None:
            return None
        layout, model = self._bytewise
        is_quicker = layout.cost(start, stop) < _WALK_CYCLES * (stop - start) + 3 * len(
            layout.sources
        )
        return model if is_quicker else None

    def _run(
        self,
        X: Features,
        out: NDArray[Any],
        n_jobs: int | None,
        start: int = 0,
        stop: int | None = None,
        rows: NDArray[np.int64] | None = None,
    ) -> None:
        model = self._model or self._packed(n_jobs)
        stop = model.n_trees if stop is None else stop
        bytewise = (
            None if len(out) < _FEW_ROWS else self._bytes_if_quicker(X, len(out), start, stop)
        )
        predict(model, X, out, thread_count, n_jobs, start, stop, rows, bytewise)

    def add(
        self,
        X: Features,
        out: NDArray[np.float64],
        n_jobs: int | None,
        start: int = 0,
        stop: int | None = None,
        rows: NDArray[np.int64] | None = None,
    ) -> NDArray[np.float64]:
        """Add trees ``start:stop``, in order, to ``out``: one row for each of ``X[rows]``."""
        self._run(X, out, n_jobs, start, stop, rows)
        return out

    def total(self, X: Features, n_jobs: int | None) -> NDArray[np.float64]:
        """Return the sum of all the trees."""
        return self.add(X, np.zeros((X.shape[0], self._n_outputs)), n_jobs)

    def apply(self, X: Features, n_jobs: int | None) -> NDArray[np.int64]:
        """Return the leaf node that each row reaches in each tree."""
        leaves = np.empty((X.shape[0], len(self._weighted_trees)), np.int64)
        self._run(X, leaves, n_jobs)
        return leaves
