"""The derivatives, in the raw score z, of the libraries' losses that the engine lacks."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._gbdt.dataset import Dataset
from .._gbdt.objective import Objective
from .._native._keyed_draws import uniforms
from .._tree.links import apply_link
from .._utils.maths import exp, log
from .._utils.typing import Floats, Ints

Derivatives = tuple[Floats, Any]
Loss = Callable[[Floats, Floats], Derivatives]


def objective_of(loss: Loss, n_outputs: int = 1) -> Objective:
    """Return the engine's objective for one of these losses, or for a user's."""
    return Objective("squared_error", n_outputs, function=loss)


def logistic(slope: float, y: Floats, z: Floats) -> Derivatives:
    """The log loss of sigmoid(slope × z)."""
    p = apply_link("sigmoid", slope * z)
    return slope * (p - y), np.maximum(slope * slope * p * (1 - p), 1e-16)


def hinge(y: Floats, z: Floats) -> Derivatives:
    """max(0, 1 − z) for the second class, and max(0, 1 + z) for the first."""
    sign = 2 * y - 1
    is_short = z * sign < 1
    return np.where(is_short, -sign, 0.0), np.where(is_short, 1.0, 1e-38)


def squared_log(y: Floats, z: Floats) -> Derivatives:
    """(ln(1 + z) − ln(1 + y))² / 2."""
    z = np.maximum(z, -1 + 1e-6)
    error = log(1 + z) - log(1 + y)
    return error / (z + 1), np.maximum((1 - error) / (z + 1) ** 2, 1e-6)


def pseudo_huber(delta: float, y: Floats, z: Floats) -> Derivatives:
    """δ² (√(1 + ((z − y) / δ)²) − 1)."""
    ratio = np.clip((z - y) / delta, -1e100, 1e100)
    square = 1 + ratio * ratio
    return delta * ratio / np.sqrt(square), 1 / (square * np.sqrt(square))


def fair(c: float, y: Floats, z: Floats) -> Derivatives:
    """c |e| − c² ln(1 + |e| / c), of the error e."""
    share = c / (np.abs(z - y) + c)
    return (z - y) * share, share * share


def log_cosh(y: Floats, z: Floats) -> Derivatives:
    """ln cosh(z − y), with plain gradient steps."""
    error = z - y
    return np.where(np.abs(error) < 1e-5, error, 1 - 2 / (1 + exp(2 * error))), 1.0  # tanh


def expectile(level: float, y: Floats, z: Floats) -> Derivatives:
    """The squared error, times ``level`` below the label and 1 − ``level`` above it."""
    factors = np.where(y > z, 2 * level, 2 - 2 * level)
    return factors * (z - y), factors


def query_squares(queries: Ints, y: Floats, z: Floats) -> Derivatives:
    """The squared error that remains when each query's mean error is taken off."""
    errors = z - y
    return errors - (np.bincount(queries, errors) / np.bincount(queries).clip(1))[queries], 1.0


class ListwiseEntropy:
    """XE-NDCG: in each query, the cross entropy of softmax(z) and the shares of 2^y − a uniform.

    The gradient is multiplied by three terms of the series for the inverse of the full Hessian.
    """

    def __init__(self, queries: Ints, seed: int) -> None:
        self._queries, self._seed, self._n_drawn = queries, seed, 0
        self._starts = np.flatnonzero(np.diff(queries, prepend=-1))
        self._sizes = np.diff(self._starts, append=len(queries))

    def _totals(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self._starts).repeat(self._sizes)

    def __call__(self, y: Floats, z: Floats) -> Derivatives:
        odds = exp(z - np.maximum.reduceat(z, self._starts).repeat(self._sizes))
        p = odds / self._totals(odds)
        gains = np.exp2(y) - uniforms(self._seed, self._n_drawn, len(y))
        self._n_drawn += len(y)
        term = gradient = p - gains / self._totals(gains)
        for _ in range(2):
            ratios = term / np.maximum(1 - p, 1e-15)
            term = p * (self._totals(ratios) - ratios)
            gradient = gradient + term
        return gradient, p * (1 - p)


class PositionBias:
    """A ranking loss of z + a bias for the position at which each row was shown.

    The biases take one Newton step each round, times ``rate``, under an L2 ``penalty`` for each
    row. They are no part of the model, whose scores are thus free of them.
    """

    def __init__(
        self, objective: Objective, dataset: Dataset, positions: Ints, rate: float, penalty: float
    ) -> None:
        self._function, self._positions, self._rate = objective.function, positions, rate
        self._compiled = objective.compiled().on_rows(dataset)
        self._weights = 1.0 if dataset.weights is None else dataset.weights
        self._penalties = dataset.as_given_limit(penalty) * np.bincount(positions)
        self._biases = np.zeros(len(self._penalties))

    def _derivatives(self, y: Floats, z: Floats) -> Derivatives:
        if self._function is not None:
            return self._function(y, z)
        pairs = np.empty((1, len(y), 2))
        self._compiled.total_losses(y.reshape(-1, 1), z.reshape(-1, 1), None, pairs)
        return pairs[0, :, 0], pairs[0, :, 1]

    def __call__(self, y: Floats, z: Floats) -> Derivatives:
        pair = self._derivatives(y, z + self._biases[self._positions])
        g, h = (np.bincount(self._positions, each * self._weights) for each in pair)
        slopes, curvatures = g + self._penalties * self._biases, h + self._penalties
        self._biases -= self._rate * slopes / (curvatures + 1e-3)
        return pair
