"""Shapley values of a sum of trees."""

import math
from functools import cache
from typing import Any

import numpy as np
from scipy.special import roots_legendre

from .._data.roles import offset_terms
from .._native._shapley import add_shapley_values
from .._tree.tree_sum import TreeSum
from .._utils.threads import thread_count
from .._utils.typing import Floats
from ._covers import covered, reported_outputs
from ._votes import WeightedSums, weighted_sums


@cache
def _gauss_legendre(n_points: int) -> Floats:
    points, weights = roots_legendre(n_points)
    return np.array([(points + 1) / 2, weights / 2])


def _rule_for(n_players: int) -> Floats:
    """Return points and weights on [0, 1] for paths that test this many columns.

    With d columns, d / 2 points are exact. Each factor of the integrand is at most cosh(s) on the
    Bernstein ellipse of radius exp(s), so n points err by about exp(−2 n² / d): beyond d = 96,
    fewer than d / 2 leave an error of exp(−48), far below that of rounding.
    """
    return _gauss_legendre(math.ceil(min(n_players / 2, math.sqrt(24 * n_players))))


def _of_sum(view: TreeSum, X: Any, weight: float, has_pairs: bool) -> tuple[Floats, Floats]:
    features, trees = view.read(X), covered(view)
    n_rows, n_features = features.shape
    values = np.zeros((n_rows, n_features, n_features if has_pairs else 1, view.n_outputs))
    table, n_threads = view.table(features), thread_count(view.n_jobs)
    add_shapley_values(trees, table, values, weight * view.scale, _rule_for, n_threads)
    base = (view.base + view.scale * trees.mean)[None].repeat(n_rows, axis=0)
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
    diagonal = np.arange(values.shape[1])
    for matrix in values:  # a row at a time, as the whole may fill much of the memory
        own = matrix[diagonal, diagonal]
        matrix[diagonal, diagonal] = 0
        matrix[:] = (matrix + matrix.swapaxes(0, 1)) / 2
        matrix[diagonal, diagonal] = own - matrix.sum(axis=1)
    return _without_lone_output(values), _without_lone_output(base)
