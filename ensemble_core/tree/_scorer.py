"""Prediction with any sum of trees."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data import Features
from .._native._packing import PackedModel
from .._native._predict import predict
from .._threads import thread_count
from ._arrays import TreeArrays


class Term(NamedTuple):
    """One tree of a sum: it adds a row of ``leaf_values`` to the outputs from ``first_output`` on.

    ``feature_map`` gives the column of ``X`` for each of the tree's features, if they differ.
    """

    arrays: TreeArrays
    leaf_values: NDArray[np.float64]
    first_output: int = 0
    feature_map: NDArray[np.int32] | None = None


def _check(term: Term, n_features: int, n_outputs: int) -> None:
    n_leaves, width = term.leaf_values.shape
    columns = term.arrays.feature if term.feature_map is None else term.feature_map
    fits = (
        n_leaves == len(term.arrays.leaf_count)
        and 0 <= term.first_output <= n_outputs - width
        and columns.max() < n_features
        and (
            term.feature_map is None
            or (columns.min() >= 0 and term.arrays.feature.max() < len(columns))
        )
    )
    if not fits:
        raise ValueError(
            f"A tree does not fit a model of {n_features} features and {n_outputs} outputs."
        )


class Scorer:
    """Packs the terms on first use, and predicts with them. Never stored: it is a cache."""

    def __init__(
        self, make_terms: Callable[[], Sequence[Term]], n_features: int, n_outputs: int
    ) -> None:
        self._make_terms = make_terms
        self._n_features = n_features
        self._n_outputs = n_outputs

    @cached_property
    def _model(self) -> PackedModel:
        terms = list(self._make_terms())
        for term in terms:
            _check(term, self._n_features, self._n_outputs)
        return PackedModel(terms, self._n_features, self._n_outputs, 1)

    def add(
        self,
        X: Features,
        out: NDArray[np.float64],
        n_jobs: int | None,
        start: int = 0,
        stop: int | None = None,
        rows: NDArray[np.int64] | None = None,
    ) -> NDArray[np.float64]:
        """Add terms ``start:stop``, in order, to ``out``: one row for each of ``X[rows]``."""
        model = self._model
        stop = model.n_trees if stop is None else stop
        predict(model, X, out, partial(thread_count, n_jobs), start, stop, rows)
        return out

    def total(self, X: Features, n_jobs: int | None) -> NDArray[np.float64]:
        """Return the sum of all the terms."""
        return self.add(X, np.zeros((X.shape[0], self._n_outputs)), n_jobs)

    def apply(self, X: Features, n_jobs: int | None) -> NDArray[np.int64]:
        """Return the leaf node that each row reaches in each tree."""
        model = self._model
        leaves = np.empty((X.shape[0], model.n_trees), np.int64)
        predict(model, X, leaves, partial(thread_count, n_jobs), 0, model.n_trees)
        return leaves
