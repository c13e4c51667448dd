"""The rounds of AdaBoost: the row weights, and the two ways to fit a round's member."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data import TrainingSet, for_prediction
from .._data.containers import take_rows
from .._ensemble.member_store import (
    EstimatorList,
    Fitted,
    MemberStore,
    MemberTreeStore,
    as_voter,
    fit_clone,
    is_own_tree,
    lifted_weights,
    tree_pattern,
    with_class_weight,
)
from .._ensemble.members import predict_values
from .._ensemble.row_sampling import RowSampling
from .._ensemble.tree_store import TreeRecord
from .._native._row_draws import RowDraws
from .._tree.builder import Grower
from .._tree.config import TreeConfig
from .._tree.params import tree_config_of
from .._utils.typing import Floats

_FLOAT = np.finfo(np.float64)
_MOST_COUNTED = 2.0**24


class RowWeights:
    """Weights that keep their first total, and so cannot overflow.

    Nor can they vanish: a row keeps at least one rounding error of the total for each unit of
    weight that it came with. That treats a whole weight like the row repeated.
    """

    def __init__(self, training: TrainingSet) -> None:
        given = lifted_weights(training)
        self.values: Floats = np.ones(training.features.shape[0]) if given is None else given.copy()
        self._total = float(self.values.sum())
        least_share = _FLOAT.eps * min(self._total, _MOST_COUNTED)
        self._floor = least_share if given is None else np.maximum(given * least_share, _FLOAT.tiny)

    def mean_of(self, losses: NDArray[Any]) -> float:
        """Return the weighted mean of one number for each row."""
        return float((self.values * losses).sum()) / self._total

    def shrink(self, factors: Floats) -> None:
        """Multiply by factors from 0 to 1, at least one of them 1, and restore the total."""
        values = self.values * factors
        values /= values.sum()
        values *= self._total
        self.values = np.maximum(values, self._floor, out=values)


def _resampling(weights: Floats) -> RowDraws:
    return RowDraws(len(weights), len(weights), True, weights)


def engine_can_boost(template: Any, task: str) -> bool:
    """Tell whether the engine grows the same trees that ``template`` would fit.

    A regressor is fitted on repeated rows, which the engine counts once and weighs. It can
    bound a leaf's weight, but not that of a node to be split.
    """
    if not is_own_tree(template, task):
        return False
    template._check_params()
    leaf, split = template.min_samples_leaf, template.min_samples_split
    least_leaf = int(leaf) if isinstance(leaf, Integral) else 1
    return task == "classification" or (
        isinstance(split, Integral) and int(split) <= 2 * least_leaf
    )


def _counting_repeats(tree_config: TreeConfig, n_draws: int) -> TreeConfig:
    """Turn the least rows of a leaf into its least weight, where a weight is a count of draws."""
    if tree_config.min_samples_leaf == 1:
        return tree_config
    share = max(
        tree_config.min_weight_fraction_leaf, (tree_config.min_samples_leaf - 0.5) / n_draws
    )
    return replace(
        tree_config, min_samples_leaf=1, min_samples_split=2, min_weight_fraction_leaf=share
    )


class TreeRounds:
    """Grows each round's tree on a table that was encoded once."""

    def __init__(self, template: Any, training: TrainingSet) -> None:
        self._training = training
        self._pattern = tree_pattern(template, training)
        self._sampling = RowSampling(training, None)
        self._n_classes = training.n_classes
        tree_config = tree_config_of(vars(self._pattern), training)
        self._grower = Grower(
            training.features,
            training.schema.n_categories,
            tree_config
            if training.classes
            else _counting_repeats(tree_config, self._sampling.n_rows),
            y=training.y,
            n_jobs=template.n_jobs,
        )
        self._by_row = training.features

    def _predict(self, tree: Any) -> Floats:
        self._by_row = for_prediction(self._by_row)
        return tree._predictor.total(self._by_row, self._pattern.n_jobs)

    def weighted(self, seed: int, weights: Floats) -> tuple[TreeRecord, NDArray[np.integer]]:
        """Fit a classifier on weighted rows. Return it, and the class that it gives each row."""
        y = self._training.y
        assert y is not None
        own = with_class_weight(self._pattern, self._training, weights)
        tree, leaves = self._grower.grow(y, own, seed, n_classes=self._n_classes)
        record = TreeRecord(tree, self._pattern, seed, self._sampling)
        if own is not weights and not own.all():  # the tree did not see every row
            return record, self._predict(tree).argmax(axis=1)
        return record, tree._arrays.leaf_value.argmax(axis=1).astype(y.dtype).take(leaves)

    def resampled(self, seed: int, weights: Floats) -> tuple[TreeRecord, Floats]:
        """Fit a regressor on rows drawn by weight. Return it, and its value for each row."""
        assert self._training.y is not None
        (tree,) = self._grower.grow_many(
            self._training.y, weights, [seed], draws=_resampling(weights)
        )
        return TreeRecord(tree, self._pattern, seed, self._sampling), self._predict(tree)[:, 0]

    def store(self, records: list[Any]) -> MemberStore:
        """Gather the members that were kept."""
        return MemberTreeStore(self._training.schema, self._training.classes).extended(records)


class MemberRounds:
    """Fits a clone of any estimator in each round, with the methods of ``TreeRounds``."""

    def __init__(self, template: Any, training: TrainingSet, X: Any) -> None:
        assert training.y is not None
        self._template, self._y, self._classes = template, training.y, training.classes
        self._X = take_rows(X, training.kept)

    def weighted(self, seed: int, weights: Floats) -> tuple[Fitted, NDArray[np.integer]]:
        """Fit a classifier on weighted rows. Return it, and the class that it gives each row."""
        X = self._X
        fitted = fit_clone(self._template, seed, X, self._y, self._classes, None, weights.copy())
        return fitted, as_voter(fitted, self._classes[0], 0).predict(X)

    def resampled(self, seed: int, weights: Floats) -> tuple[Fitted, Floats]:
        """Fit a regressor on rows drawn by weight. Return it, and its value for each row."""
        X, (rows,) = self._X, _resampling(weights).rows(np.array([seed], np.uint64))
        fitted = fit_clone(self._template, seed, take_rows(X, rows), self._y[rows], [])
        return fitted, predict_values("estimator", fitted[0], X)

    def store(self, fitted: list[Any]) -> MemberStore:
        """Gather the members that were kept."""
        return EstimatorList(fitted)


Rounds = TreeRounds | MemberRounds
