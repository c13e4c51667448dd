"""Rules that turn the members' held-out errors into weights."""

import math
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from .._data import warn
from .._utils.typing import Floats
from .ballots import SLACK

# Log odds treat a member that made no error as wrong once in this many rows.
LEAST_ERROR = 1e-6


def _read_numbers(values: ArrayLike, name: str, max_ndim: int = 1) -> Floats:
    try:
        numbers = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The {name} must be numbers, one for each member: {error}") from error
    if not 1 <= numbers.ndim <= max_ndim or len(numbers) == 0:
        raise ValueError(f"The {name} must be one number for each member; got {values!r}.")
    if not np.isfinite(numbers).all():
        raise ValueError(f"The {name} must be finite; got {numbers}.")
    if (numbers < 0).any():
        raise ValueError(f"The {name} must not be negative; got {numbers}.")
    return numbers


def normalize_weights(weights: ArrayLike, *, by_row: bool = True) -> Floats:
    """Check weights, and scale them to sum to 1 over the members, who run along axis 0."""
    numbers = _read_numbers(weights, "weights", max_ndim=2 if by_row else 1)
    largest = numbers.max(axis=0)
    if (largest == 0).any():
        raise ValueError("The weights must not be all zero.")
    numbers = numbers / largest  # the sum cannot overflow now
    return numbers / numbers.sum(axis=0)


def read_errors(errors: ArrayLike, *, rates: bool) -> Floats:
    """Check one error for each member; ``rates`` cannot exceed 1."""
    numbers = _read_numbers(errors, "errors")
    if rates and (numbers > 1).any():
        raise ValueError(f"The errors must be rates from 0 to 1, not counts; got {numbers}.")
    return numbers


def _normalize_or_equalize(merits: Floats) -> Floats:
    merits = np.where(merits > SLACK, merits, 0.0)
    if not merits.any():
        warn("Every member's weight came out as 0, so all get equal weights.")
        merits = np.ones_like(merits)
    return normalize_weights(merits)


def accuracy_weights(errors: ArrayLike) -> Floats:
    """Weigh each member in proportion to its accuracy, ``1 - error``.

    Parameters
    ----------
    errors : array-like of shape (n_members,)
        Error rates, on rows that the members were not fitted on.

    Returns
    -------
    ndarray of shape (n_members,)
        Weights that sum to 1; equal, with a warning, if every member is always wrong.

    Examples
    --------
    >>> accuracy_weights([0.1, 0.4, 0.5])
    array([0.45, 0.3 , 0.25])
    """
    return _normalize_or_equalize(1 - read_errors(errors, rates=True))


def exponential_weights(errors: ArrayLike, eta: float) -> Floats:
    """Weigh each member in proportion to ``exp(-eta * error)``.

    These weights minimise ``sum(w * errors) + KL(w, uniform) / eta``.

    Parameters
    ----------
    errors : array-like of shape (n_members,)
        Errors, on rows that the members were not fitted on.
    eta : float
        0 gives equal weights; a large value picks the best member.

    Returns
    -------
    ndarray of shape (n_members,)
        Weights that sum to 1.

    Examples
    --------
    >>> exponential_weights([0.1, 0.2], eta=10).round(3)
    array([0.731, 0.269])
    """
    if not (isinstance(eta, Real) and 0 <= eta < math.inf):
        raise ValueError(f"eta must be a finite number that is not negative; got {eta!r}.")
    numbers = read_errors(errors, rates=False)
    with np.errstate(over="ignore", under="ignore"):
        return normalize_weights(np.exp(-float(eta) * (numbers - numbers.min())))


def log_odds_weights(errors: ArrayLike, n_classes: int = 2) -> Floats:
    """Weigh each member by ``log((1 - error) / error) + log(n_classes - 1)``, or 0 if negative.

    This is the best weighted majority of members that err independently.

    Parameters
    ----------
    errors : array-like of shape (n_members,)
        Error rates, on rows that the members were not fitted on.
    n_classes : int, default=2
        The number of classes.

    Returns
    -------
    ndarray of shape (n_members,)
        Weights that sum to 1; equal, with a warning, if no member beats chance.

    Examples
    --------
    >>> log_odds_weights([0.1, 0.25, 0.6]).round(3)
    array([0.667, 0.333, 0.   ])
    """
    if not (isinstance(n_classes, Integral) and n_classes >= 1):
        raise ValueError(f"n_classes must be a positive int; got {n_classes!r}.")
    rates = read_errors(errors, rates=True).clip(LEAST_ERROR, 1 - LEAST_ERROR)
    return _normalize_or_equalize(np.log((1 - rates) / rates * max(n_classes - 1, 1)))
