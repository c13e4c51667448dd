"""Breiman's importances: what each tree loses on its out-of-bag rows when a feature is shuffled."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Bunch

from .._data import Features, encode_labels, read_targets, read_weights
from .._ensemble.row_sampling import digest_of
from .._ensemble.tree_store import TreeRecord
from .._native._permuted import rises_of_loss
from .._tree.arrays import LEAF, WeightedTree
from .._tree.predictor import Predictor
from .._utils.threads import thread_count
from .._utils.typing import Floats
from ..forest._supervised import ForestClassifier, ForestRegressor, SupervisedForest

_MOST_PAIRS = 1 << 22  # of a row and a tree, whose leaves are held at once


def _not_training(reason: str) -> ValueError:
    return ValueError(
        f"oob_importances needs the X and y of the fit, in the same order, but {reason}. For "
        "other rows, use sklearn.inspection.permutation_importance."
    )


def _records_of(model: Any) -> list[TreeRecord]:
    if not isinstance(model, ForestClassifier | ForestRegressor):
        raise TypeError(
            "oob_importances takes a random forest, extra trees or a quantile forest of "
            f"ensemble_core, not {type(model).__name__}."
        )
    records = model._fitted_tree_store().records()
    if model._predictor() is None:
        raise ValueError("oob_importances needs trees that were grown on the forest's own columns.")
    return [record for record in records if record.sampling.n_draws is not None]


def _read_y(model: SupervisedForest, y: Any, n_rows: int, records: Sequence[TreeRecord]) -> Floats:
    """Return the targets or the class codes, if they are those of the fit."""
    if classes := model._tree_store.classes:
        targets = encode_labels(y, classes).astype(np.float64)
    else:
        targets = read_targets(y, owner="oob_importances", multi_output=True)
    for sampling in {id(record.sampling): record.sampling for record in records}.values():
        if not n_rows == len(targets) == sampling.n_rows_given:
            raise _not_training(
                f"a tree was given {sampling.n_rows_given} rows, X has {n_rows} and y has "
                f"{len(targets)}"
            )
        kept = targets if sampling.kept is None else targets[sampling.kept]
        if digest_of(kept) != sampling.target_digest:
            raise _not_training("y is not what the trees were grown on")
    return targets


def _out_of_bag(record: TreeRecord, node_of_row: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Mark a tree's out-of-bag rows, if the others fill its leaves as they did in the fit."""
    sampling, arrays = record.sampling, record.tree._arrays
    is_out = sampling.left_out(record.seed)
    has_weight = np.zeros(len(is_out), bool)
    has_weight[slice(None) if sampling.kept is None else sampling.kept] = True
    counts = np.bincount(node_of_row[has_weight & ~is_out], minlength=len(arrays.right))
    if not np.array_equal(counts[arrays.right == LEAF], arrays.leaf_count):
        raise _not_training("the rows of X do not reach the leaves that the training rows did")
    return is_out & has_weight


class _Loss:
    """Puts targets and leaves in the units in which a mean loss is 1 − accuracy, or 1 − R²."""

    def __init__(self, y: Floats, weights: Floats, has_labels: bool) -> None:
        self.has_labels = has_labels
        self._n_outputs = y.shape[1]
        self._exponent = np.frexp(np.abs(y).max(axis=0))[1]  # so that squares stay in range
        small = np.ldexp(y, -self._exponent)
        deviations = small - np.average(small, axis=0, weights=weights)
        variance = np.average(deviations**2, axis=0, weights=weights)
        self._spread = np.sqrt(np.where(variance > 0, variance, 1) * self._n_outputs)
        self.y = y if has_labels else self.of_leaves(y)

    def of_leaves(self, values: Floats) -> Floats:
        if self.has_labels:
            return values.reshape(len(values), self._n_outputs, -1).argmax(axis=2).astype(float)
        return np.ldexp(values, -self._exponent) / self._spread


def _mean_rises(
    records: Sequence[TreeRecord],
    features: Features,
    loss: _Loss,
    weights: Floats,
    n_jobs: int | None,
) -> Floats:
    """Return a row for each of the trees that has out-of-bag rows."""
    arrays = [record.tree._arrays for record in records]
    trees = [WeightedTree(tree, loss.of_leaves(tree.leaf_value)) for tree in arrays]
    predictor = Predictor(trees.copy, features.shape[1], loss.y.shape[1])
    packed = predictor._packed(n_jobs)
    is_out = np.array(list(map(_out_of_bag, records, predictor.apply(features, n_jobs).T)))
    is_out &= weights > 0
    seeds = np.array([record.seed for record in records], np.uint64)
    marks, n_threads = is_out.view(np.uint8), thread_count(n_jobs)
    rises = rises_of_loss(
        packed, features, loss.y, weights, marks, seeds, loss.has_labels, n_threads
    )
    totals = np.array([weights[rows].sum() for rows in is_out])
    return rises[totals > 0] / totals[totals > 0, None]


def oob_importances(model: Any, X: Any, y: Any, *, sample_weight: Any = None) -> Bunch:
    """Return how much each tree's score falls on its out-of-bag rows when a feature is shuffled.

    The score is accuracy or R². A column that a tree only overfits, such as noise with many
    values, does not help on the rows that it never saw, so its importance is about 0. The shuffles
    follow from the trees' seeds, and the model's ``n_jobs`` sets the threads.

    Parameters
    ----------
    model : fitted random forest, extra trees or quantile forest
        It needs ``bootstrap=True``, but not ``oob_score``.
    X, y
        Those of the fit, in the same order. Rows that had weight 0 there are left out.
    sample_weight : array-like of shape (rows,), optional
        Weights of the rows in the score. As in ``oob_score_``, those of the fit play no part.

    Returns
    -------
    Bunch
        As from ``sklearn.inspection.permutation_importance``, with the trees as the repeats:
        ``importances`` has a row for each feature and a column for each tree that has out-of-bag
        rows, and ``importances_mean`` and ``importances_std`` sum up its rows.
        ``feature_names`` are the names of the fit's columns, or None.

    Examples
    --------
    >>> import numpy as np
    >>> from ensemble_core import RandomForestRegressor
    >>> from ensemble_core.explain import oob_importances
    >>> X = np.random.default_rng(0).random((500, 3))
    >>> y = X[:, 2] + 3 * X[:, 0]
    >>> forest = RandomForestRegressor(random_state=0).fit(X, y)
    >>> oob_importances(forest, X, y).importances_mean.argsort()[::-1].tolist()
    [0, 2, 1]
    """
    records = _records_of(model)
    features = model._read(X)
    n_rows, n_features = features.shape
    rises = [np.empty((0, n_features))]
    if records:
        targets = _read_y(model, y, n_rows, records)
        given = read_weights(sample_weight, n_rows)
        weights = np.ones(n_rows) if given is None else given / given.max()
        if (kept := records[0].sampling.kept) is not None:
            weights = weights * np.isin(np.arange(n_rows), kept)
        if not weights.any():
            raise ValueError("sample_weight is 0 for every row that the forest was grown on.")
        targets = np.where(weights[:, None] > 0, targets, 0.0)
        loss = _Loss(targets, weights, bool(model._tree_store.classes))
        step = max(thread_count(model.n_jobs), _MOST_PAIRS // n_rows)
        for first in range(0, len(records), step):
            batch = records[first : first + step]
            rises.append(_mean_rises(batch, features, loss, weights, model.n_jobs))
    importances = np.ascontiguousarray(np.concatenate(rises).T)
    if not importances.size:
        raise ValueError(
            "The forest has no out-of-bag rows: every tree drew them all. Fit it with "
            "bootstrap=True, and with a max_samples that leaves some out."
        )
    names = model._fitted_schema().names
    return Bunch(
        importances_mean=importances.mean(axis=1),
        importances_std=importances.std(axis=1),
        importances=importances,
        feature_names=None if names is None else names.copy(),
    )
