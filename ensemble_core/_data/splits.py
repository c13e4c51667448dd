"""Choose rows to validate on: one hold-out or several folds, evenly over the classes."""

import numpy as np
from numpy.typing import NDArray

from .._native._keyed_draws import uniforms
from .._utils.typing import Floats, Ints

_GOLDEN = (5**0.5 - 1) / 2  # any run of its multiples spreads evenly over [0, 1)


def stratified_draws(
    y: Floats, has_classes: bool, seed: int, first_row: int
) -> tuple[Ints, Floats]:
    """Return each row's stratum and its draw. A stratum gives up the rows with the least draws."""
    strata = y[:, 0].astype(np.int64) if has_classes else np.zeros(len(y), np.int64)
    return strata, uniforms(seed, first_row, len(y))


def share_out(size: int, counts: Ints, *, spares_one: bool) -> Ints:
    """Return how many of about ``size`` rows each stratum gives: never all, or else never none."""
    quotas = np.diff(np.cumsum(counts) * size // counts.sum(), prepend=0)
    return np.minimum(quotas, counts - 1) if spares_one else np.clip(quotas, 1, counts)


def draw_rows(
    y: Floats, has_classes: bool, size: int, seed: int, *, spares_one: bool
) -> NDArray[np.bool_]:
    """Mark about ``size`` rows, class by class."""
    strata, draws = stratified_draws(y, has_classes, seed, 0)
    quotas = share_out(size, np.bincount(strata), spares_one=spares_one)
    is_drawn = np.zeros(len(strata), bool)
    for stratum in np.flatnonzero(quotas > 0):
        members, quota = np.flatnonzero(strata == stratum), quotas[stratum]
        is_drawn[members[np.argpartition(draws[members], quota - 1)[:quota]]] = True
    return is_drawn


def draw_folds(
    y: Floats, has_classes: bool, n_folds: int, share: float, seed: int
) -> list[NDArray[np.bool_]]:
    """Mark ``share`` of the rows for each fold, evenly over the classes or the targets.

    Every class keeps a row to train on. Folds overlap only if they must.
    """
    n_rows, first = len(y), y[:, 0]
    draws, places = uniforms(seed, 0, n_rows + 1), np.empty(n_rows)
    places[np.lexsort((draws[:-1], first))] = (np.arange(n_rows) * _GOLDEN + draws[-1]) % 1
    folds = [(places - number / n_folds) % 1 < share for number in range(n_folds)]
    return [held & np.isin(first, first[~held]) for held in folds] if has_classes else folds
