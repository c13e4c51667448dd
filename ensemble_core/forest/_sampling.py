"""Which rows each tree of an ensemble is grown on."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data import TrainingSet, lift_small_weights, warn
from .._native._row_draws import RowDraws
from .._storage import Stored


class RowSampling(Stored):
    """The draws of one fit. A tree's rows follow from its seed, so they are never stored.

    ``n_draws=None`` gives every tree all the rows, with their weights. Otherwise a row's weight
    is its chance of being drawn.
    """

    _transient = ("_draws",)

    def __init__(self, training: TrainingSet, n_draws: int | None, replace: bool = True) -> None:
        self.n_rows = training.features.shape[0]
        self.n_rows_given = training.n_rows_given
        self.kept = training.kept
        self.n_draws = n_draws
        self.replace = replace
        self.weights = None if n_draws is None else training.weights

    def draws(self) -> RowDraws | None:
        """Return the plan that the grower follows."""
        if self.n_draws is None:
            return None
        if "_draws" not in vars(self):
            self._draws = RowDraws(self.n_rows, self.n_draws, self.replace, self.weights)
        return self._draws

    def rows(self, seed: int) -> NDArray[np.int64]:
        """Return a tree's rows, with repeats, as positions in the caller's data."""
        draws = self.draws()
        rows = (
            np.arange(self.n_rows) if draws is None else draws.rows(np.array([seed], np.uint64))[0]
        )
        return rows if self.kept is None else self.kept[rows]


def count_draws(max_samples: Any, training: TrainingSet) -> int:
    """Resolve ``max_samples``: a count, a share of the total weight, or None for the rows."""
    n_rows = training.features.shape[0]
    if max_samples is None:
        return n_rows
    if isinstance(max_samples, Integral):
        return int(max_samples)
    weights = training.weights
    total = n_rows if weights is None else float(lift_small_weights(weights).sum())
    n_draws = max(1, int(min(max_samples * total, 2.0**63)))
    if n_draws < max(10, np.cbrt(n_rows)):
        warn(
            f"Using the fractional value max_samples={max_samples} gives each member a low number "
            f"({n_draws}) of rows. Pass max_samples as an integer if that is meant."
        )
    return n_draws
