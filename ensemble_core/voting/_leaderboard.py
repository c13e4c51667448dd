"""What a vote or a stack tells of its members: their out-of-fold predictions, scores and times."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._utils.typing import Floats
from ._training import RowIndices

REPORTS = ("oof_predictions_", "leaderboard_")


def numbers_by_row(numbers: Floats, rows: RowIndices, n_rows: int) -> Floats:
    """Put held-out numbers in their rows: the mean if a row has several, and NaN if none."""
    totals = np.zeros((n_rows, *numbers.shape[1:]))
    np.add.at(totals, rows, numbers)
    with np.errstate(invalid="ignore"):
        return (totals.T / np.bincount(rows, minlength=n_rows)).T


def labels_by_row(
    codes: Floats, rows: RowIndices, n_rows: int, classes: NDArray[Any]
) -> NDArray[Any]:
    """Put held-out labels in their rows: the last if a row has several, and NaN if none."""
    placed = np.full(n_rows, np.nan)
    placed[rows] = codes
    is_absent = np.isnan(placed)
    labels = classes[np.where(is_absent, 0, placed).astype(np.intp)]
    if is_absent.any():
        labels = labels.astype(np.float64 if classes.dtype.kind in "iuf" else object)
        labels[is_absent] = np.nan
    return labels


def leaderboard(
    names: Sequence[str], scores: ArrayLike, weights: ArrayLike, seconds: ArrayLike, total: float
) -> dict[str, Any]:
    """Make the columns. The last of ``scores`` is the blend's, and ``total`` is its time."""
    return {
        "name": [*names, "blend"],
        "score": np.array(scores, np.float64),
        "weight": np.append(weights, 1.0),
        "time": np.append(seconds, total),
    }
