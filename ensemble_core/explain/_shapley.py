"""Shapley values of a sum of trees."""

import math
from functools import cache
from typing import Any

import numpy as np
from scipy.special import roots_legendre

from .._data.roles import offset_terms
from .._native._shapley import add_shapley_values
from .._tree.tree_sum import tree_sum
from .._utils.threads import thread_count
from .._utils.typing import Floats
from ._covers import covered, reported_outputs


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


def shap_values(model: Any, X: Any) -> tuple[Floats, Floats]:
    """Share each row's raw output among its features, by exact path-dependent Shapley values.

    A feature that is left out is averaged over by the training weight that took each branch.
    The work uses the model's ``n_jobs`` threads, which never change the result.

    Parameters
    ----------
    model : fitted tree, forest, bag of trees, AdaBoostClassifier or gradient booster
        The raw output is a booster's score before its link; for the others it is ``predict`` or
        ``predict_proba``. For an isolation forest it is ``-log2(-score_samples(X))``.
    X : array, table or sparse matrix of shape (rows, features)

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
    view = tree_sum(model, "shap_values", takes_offset=True)
    features, trees = view.read(X), covered(view)
    values = np.zeros((*features.shape, view.n_outputs))
    n_threads = thread_count(view.n_jobs)
    add_shapley_values(trees, view.table(features), values, view.scale, _rule_for, n_threads)
    base = (view.base + view.scale * trees.mean)[None].repeat(len(values), axis=0)
    for column, term in offset_terms(view.schema, features).items():
        values[:, column] += (term - view.mean_offsets[column])[:, None]
        base += view.mean_offsets[column]
    outputs = 0 if view.n_outputs == 1 else reported_outputs(view)
    return values[:, :, outputs], base[:, outputs]
