"""The convex weights with the least squared error or log loss."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import nnls

from .._data import read_weights
from .._ensemble.ballots import cumulative_ballot, each_member, read_classes
from .._ensemble.members import locate
from .._utils.typing import Floats

LEAST_PROBABILITY = 1e-15
MAX_NEWTON_STEPS = 200
# Shares the weight evenly among identical members; too small to move any other answer.
RIDGE = 1e-6


def least_squares_pool(residuals: Floats, row_weights: Floats) -> Floats:
    """Minimise the weighted squares of ``w @ residuals`` (members by rows) over convex ``w``.

    Non-negative least squares with one more equation, sum(w) = 1, gives a multiple of the answer.
    Each member is measured in units of its own error, so that a wild one costs no precision.
    """
    n_members = len(residuals)
    scaled = residuals * np.sqrt(row_weights / row_weights.max())
    sizes = np.abs(scaled).max(axis=1)
    if not sizes.all():
        return (sizes == 0) / np.count_nonzero(sizes == 0)
    factor = np.linalg.qr((scaled / sizes[:, None]).T / np.sqrt(scaled.shape[1]), mode="r")
    units = sizes.min() / sizes
    rule = np.vstack([factor, RIDGE * np.eye(n_members), units])
    target = np.zeros(len(rule))
    target[-1] = 1
    weights = nnls(rule, target, maxiter=100 * n_members)[0] * units
    return weights / weights.sum()


def log_loss_pool(likelihoods: Floats, row_weights: Floats) -> Floats:
    """Minimise the weighted ``-log(w @ likelihoods)`` (members by rows) over convex ``w``.

    This is Newton's method: around w, with s = likelihoods / (w @ likelihoods), the loss of v
    is ½(v @ s − 2)² plus a constant, to second order.
    """
    likelihoods = np.maximum(likelihoods, LEAST_PROBABILITY)

    def loss(weights: Floats) -> float:
        return -float(np.average(np.log(weights @ likelihoods), weights=row_weights))

    weights = np.full(len(likelihoods), 1 / len(likelihoods))
    for _ in range(MAX_NEWTON_STEPS):
        step = least_squares_pool(likelihoods / (weights @ likelihoods) - 2, row_weights) - weights
        allowed = loss(weights) + 1e-14
        while loss(weights + step) > allowed:
            step /= 2
        weights = weights + step
        if np.abs(step).max() < 1e-10 and _is_optimal(weights, likelihoods, row_weights):
            break
    return weights / weights.sum()


def _is_optimal(weights: Floats, likelihoods: Floats, row_weights: Floats) -> bool:
    """A tiny step is not enough: a weight that fell to 0 too soon only doubles at each step."""
    slopes = np.average(likelihoods / (weights @ likelihoods), axis=1, weights=row_weights)
    return bool(slopes.max() < 1 + 1e-7)


def pool_weights(
    predictions: Iterable[ArrayLike],
    y: ArrayLike,
    classes: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> Floats:
    """Find the convex weights whose average prediction has the least loss.

    Parameters
    ----------
    predictions : iterable of array-like of shape (n_rows,) or (n_rows, n_classes)
        Each member's predictions on rows that it was not fitted on: numbers, which are judged
        by squared error, or probabilities, which are judged by log loss.
    y : array-like of shape (n_rows,)
        The true values or labels.
    classes : array-like of shape (n_classes,), default=None
        The label of each column of probabilities; by default, its number.
    sample_weight : array-like of shape (n_rows,), default=None
        The weight of each row.

    Returns
    -------
    ndarray of shape (n_members,)
        Weights that sum to 1.

    Examples
    --------
    One member is always 1 too high, and the other 3 too low:

    >>> pool_weights([[2.0, 3.0], [-2.0, -1.0]], y=[1.0, 2.0]).round(3)
    array([0.75, 0.25])
    """
    values, y, given = read_held_out(predictions, y, sample_weight)
    row_weights = np.ones(len(y)) if given is None else given
    if values.ndim == 2:
        if classes is not None:
            raise ValueError("With classes, each member must give a probability for each class.")
        return least_squares_pool(values - y.astype(np.float64), row_weights)
    codes = locate(y, read_columns(classes, values.shape[2]), "y")
    return log_loss_pool(cumulative_ballot(values)[:, np.arange(len(y)), codes], row_weights)


def read_held_out(
    predictions: Iterable[ArrayLike], y: ArrayLike, sample_weight: ArrayLike | None
) -> tuple[Floats, NDArray[Any], Floats | None]:
    """Stack the members' predictions. Leave out the rows that are NaN for all of them."""
    y = np.asarray(y)
    if y.ndim != 1 or y.size == 0:
        raise ValueError(f"y must have one entry for each row; got the shape {y.shape}.")
    weights = read_weights(sample_weight, len(y))
    members = [np.asarray(values, dtype=np.float64) for values in each_member(predictions)]
    if not members:
        raise ValueError("A vote needs at least one member.")
    for index, shape in enumerate(map(np.shape, members)):
        if shape != members[0].shape or shape[:1] != y.shape or len(shape) > 2:
            raise ValueError(
                f"Member {index} has the shape {shape}: every member must have the same "
                f"shape, with a number or a row of probabilities for each of the {len(y)} rows."
            )
    values = np.array(members)
    kept = ~np.isnan(values).reshape(len(values), len(y), -1).all(axis=(0, 2))
    if weights is not None:
        kept &= weights > 0
    values, y = values[:, kept], y[kept]
    if not (len(y) and np.isfinite(values).all() and (y.dtype.kind != "f" or np.isfinite(y).all())):
        raise ValueError("The predictions and y must be finite.")
    return values, y, None if weights is None else weights[kept]


def read_columns(classes: ArrayLike | None, n_columns: int) -> NDArray[Any]:
    """Give the label of each column of probabilities; by default, its number."""
    known = np.arange(n_columns) if classes is None else read_classes(classes)
    if len(known) != n_columns:
        raise ValueError(f"There are {len(known)} classes, but {n_columns} columns.")
    return known
