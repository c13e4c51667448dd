"""The leaderboard of a stack, whose blend is a model and not a set of weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline

from .._utils.typing import Floats
from ._training import Fold, RowIndices


def halves(folds: Sequence[Fold], rows: RowIndices, n_rows: int) -> NDArray[np.bool_]:
    """Mark about half of the held-out ``rows``: every other fold, so that groups stay whole."""
    is_marked = np.zeros(n_rows, bool)
    for number, fold in enumerate(folds):
        is_marked[fold.test] = number % 2
    if is_marked[rows].all() or not is_marked[rows].any():
        is_marked = np.random.default_rng(0).random(n_rows) < 0.5
    return is_marked[rows]


def member_shares(final: Any, widths: list[int], n_columns: int) -> Floats:
    """Give each member's share of the final estimator's absolute coefficients, or importances."""
    final = final[-1] if isinstance(final, Pipeline) else final
    found = (getattr(final, name, None) for name in ("coef_", "feature_importances_"))
    sizes = next((each for each in found if isinstance(each, np.ndarray)), np.empty(0))
    if sizes.shape[-1:] != (n_columns,):
        return np.full(len(widths), np.nan)
    by_column = np.abs(sizes).reshape(-1, n_columns).sum(axis=0)[: sum(widths)]
    totals = np.bincount(np.repeat(np.arange(len(widths)), widths), by_column, len(widths))
    return totals / (totals.sum() or 1.0)
