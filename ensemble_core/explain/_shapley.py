"""Shapley values of a sum of trees."""

from typing import Any

import numpy as np

from .._data.roles import offset_terms
from .._tree.shapley import symmetrised, tree_shares
from .._tree.tree_sum import TreeSum
from .._utils.typing import Floats
from ._outputs import reported_outputs
from ._votes import WeightedSums, weighted_sums


def _of_sum(view: TreeSum, X: Any, weight: float, has_pairs: bool) -> tuple[Floats, Floats]:
    features = view.read(X)
    values, mean_output = tree_shares(view, features, has_pairs, weight)
    base = mean_output[None].repeat(len(values), axis=0)
    for column, term in offset_terms(view.schema, features).items():
        mean = view.mean_offsets[column]
        values[:, column, column if has_pairs else 0] += weight * (term - mean)[:, None]
        base += mean
    outputs = reported_outputs(view)
    return values[..., outputs], weight * base[:, outputs]


def explained(sums: WeightedSums, X: Any, has_pairs: bool = False) -> tuple[Floats, Floats]:
    """Return what ``add_shapley_values`` writes, and the base, for a weighted sum of models."""
    values: Any = None
    for view, weight, outputs in sums.parts:
        own, own_base = _of_sum(view, X, weight, has_pairs)
        if outputs is None:
            return own, own_base
        if values is None:
            values = np.zeros((*own.shape[:3], sums.n_outputs))
            base = np.zeros((len(own), sums.n_outputs))
        values[..., outputs] += own
        base[:, outputs] += own_base
    return values, base


def _without_lone_output(values: Floats) -> Floats:
    return values[..., 0] if values.shape[-1] == 1 else values


def shap_values(model: Any, X: Any) -> tuple[Floats, Floats]:
    """Share each row's raw output among its features, by exact path-dependent Shapley values.

    A feature that is left out is averaged over by the training weight that took each branch.
    The work uses the model's ``n_jobs`` threads, which never change the result.

    Parameters
    ----------
    model : fitted tree, forest, bag of trees, AdaBoostClassifier, gradient booster or vote
        The raw output is a booster's score before its link; for the others it is ``predict`` or
        ``predict_proba``. For an isolation forest it is ``-log2(-score_samples(X))``. A vote must
        be a weighted mean of raw outputs: of regressors, or a soft vote of trees and forests.
    X : array, table, dicts or sparse matrix of shape (rows, features)

    Returns
    -------
    values : ndarray of shape (rows, features), or (rows, features, outputs) if there are several
    base : ndarray of shape (rows,) or (rows, outputs)
        The raw output when no feature is known, repeated for each row as ``shap.Explanation``
        needs it. ``base + values.sum(axis=1)`` is the raw output.

    Examples
    --------
    >>> from ensemble_core import DecisionTreeRegressor
    >>> from ensemble_core.explain import shap_values
    >>> tree = DecisionTreeRegressor().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 8])
    >>> values, base = shap_values(tree, [[1, 1], [1, 0]])
    >>> values.round(6).tolist(), base.tolist()
    ([[3.0, 3.0], [1.0, -3.0]], [2.0, 2.0])
    """
    values, base = explained(weighted_sums(model, "shap_values"), X)
    return _without_lone_output(values[:, :, 0]), _without_lone_output(base)


def shap_interaction_values(model: Any, X: Any) -> tuple[Floats, Floats]:
    """Share each row's raw output among its features and their pairs, exactly.

    Entries (i, j) and (j, i) each hold half of the pair's Shapley interaction index. The diagonal
    holds what is left of each feature's ``shap_values``, so a row of the matrix adds up to that.

    Parameters
    ----------
    model, X
        As in :func:`shap_values`.

    Returns
    -------
    values : ndarray of shape (rows, features, features), with a last axis for several outputs
    base : ndarray of shape (rows,) or (rows, outputs)

    Examples
    --------
    >>> from ensemble_core import DecisionTreeRegressor
    >>> from ensemble_core.explain import shap_interaction_values
    >>> tree = DecisionTreeRegressor().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 8])
    >>> values, base = shap_interaction_values(tree, [[1, 1]])
    >>> values[0].round(6).tolist()
    [[2.0, 1.0], [1.0, 2.0]]
    """
    values, base = explained(weighted_sums(model, "shap_interaction_values"), X, has_pairs=True)
    return _without_lone_output(symmetrised(values)), _without_lone_output(base)
