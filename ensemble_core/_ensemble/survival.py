"""What the models of a time to an event share: their score, and the times of their curves."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import check_consistent_length

from .._data import read_weights
from .._data.survival import read_bounds
from .._native._concordance import weights_below
from .._utils.typing import Floats

_TIED = 1e-8  # risks that differ by no more, as in scikit-survival


def concordance(bounds: Floats, risks: Floats, weights: Floats | None) -> float:
    """Return the share of the pairs of known order in which the earlier row has the higher risk.

    A tie of risks counts a half, and a pair weighs the product of its rows' weights.
    """
    weights = np.ones(len(risks)) if weights is None else weights / weights.max()
    lower, upper = bounds.T
    # A row outlives an event at its lower bound, unless its own event is at that time too.
    starts = np.where(lower == upper, lower, np.nextafter(lower, np.inf))
    later, earlier = np.argsort(-starts, kind="stable"), np.argsort(-upper, kind="stable")
    counts = (-starts[later]).searchsorted(-upper[earlier])
    rising = np.sort(risks)
    ranks, own = rising.searchsorted(risks[later]), risks[earlier]
    limits = rising.searchsorted(own - _TIED), rising.searchsorted(own + _TIED, "right")
    wins = sum(weights_below(ranks, weights[later], counts, each) for each in limits) / 2
    n_pairs = np.sum(weights[earlier] * np.append(0.0, weights[later].cumsum())[counts])
    if n_pairs == 0:
        raise ValueError("No row of y is known to outlive another's event, so there is no score.")
    return float(np.sum(weights[earlier] * wins) / n_pairs)


def read_times(times: ArrayLike) -> Floats:
    """Return the points of a curve as a flat array."""
    values = np.atleast_1d(np.asarray(times))
    if values.ndim != 1 or values.dtype.kind not in "iuf" or not (values >= 0).all():
        raise ValueError(f"times must be a number or a list of numbers, from 0 up. Got {times!r}.")
    return values.astype(np.float64)


class SurvivalMixin:
    """A model whose ``predict`` gives a risk that is higher for an earlier event."""

    predict: Any

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.target_tags.required, tags.target_tags.multi_output = True, False
        return tags

    def _bounds(self, y: Any) -> Floats:
        return read_bounds(y, type(self).__name__, getattr(self, "loss", None) == "aft")

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return Harrell's concordance: 1 if every pair of rows is in order, and 0.5 by chance."""
        risks, bounds = self.predict(X), self._bounds(y)
        check_consistent_length(risks, bounds)
        return concordance(bounds, risks, read_weights(sample_weight, len(risks)))
