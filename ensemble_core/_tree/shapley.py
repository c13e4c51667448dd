"""Shapley values of a sum of trees, by the training weight that took each branch."""

import math
from functools import cache
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import roots_legendre

from .._data import Features
from .._native._covers import CoveredModel
from .._native._shapley import add_shapley_values
from .._utils.threads import thread_count
from .._utils.typing import Floats
from .predictor import Predictor
from .tree_sum import TreeSum

_COVERED: WeakKeyDictionary[Predictor, CoveredModel] = WeakKeyDictionary()


def covered(view: TreeSum) -> CoveredModel:
    """Return the trees with each branch's share of the weight; kept for as long as they are."""
    predictor = view.predictor
    if predictor not in _COVERED:
        packed = predictor._model or predictor._packed(view.n_jobs)
        _COVERED[predictor] = CoveredModel(packed, view.sources, thread_count(view.n_jobs))
    return _COVERED[predictor]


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


def tree_shares(
    view: TreeSum, features: Features, has_pairs: bool, weight: float = 1.0
) -> tuple[Floats, Floats]:
    """Return the trees' values, of shape (rows, features, 1 or features, outputs), and the mean.

    ``weight`` multiplies the values. Pairs are not yet ``symmetrised``.
    """
    trees, (n_rows, n_features) = covered(view), features.shape
    values = np.zeros((n_rows, n_features, n_features if has_pairs else 1, view.n_outputs))
    table, n_threads = view.table(features), thread_count(view.n_jobs)
    add_shapley_values(trees, table, values, weight * view.scale, _rule_for, n_threads)
    return values, view.base + view.scale * trees.mean


def symmetrised(values: Floats) -> Floats:
    """Halve each pair's value in place, and leave on the diagonal the rest of each feature's."""
    diagonal = np.arange(values.shape[1])
    for matrix in values:  # a row at a time, as the whole may fill much of the memory
        own = matrix[diagonal, diagonal]
        matrix[diagonal, diagonal] = 0
        matrix[:] = (matrix + matrix.swapaxes(0, 1)) / 2
        matrix[diagonal, diagonal] = own - matrix.sum(axis=1)
    return values
