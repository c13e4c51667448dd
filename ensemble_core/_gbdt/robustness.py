"""Keep a few rows from deciding when a fit stops: by their weights, or by their wild targets."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import linalg

from .._native import _sums
from .._utils.typing import Floats, Ints
from .dataset import Dataset

_HEAVY_ROWS = 30  # no validation row counts for more than one in so many
_WILD_ROWS = 8  # fewer than so many targets, and one in 200 more, can be wild
_WILD_SHARE = 0.8  # of the squared error, which wild targets must hold


def _largest(count: int, y: Floats | None, values: Floats | None) -> tuple[Floats, Ints]:
    """Return the largest values, and a partial sum of the others."""
    ordered = np.sort(np.zeros(0) if values is None else values)
    return ordered[-count:], _sums.partial_sum(ordered[:-count])


def _cap(parts: list[tuple[Floats, Ints]], count: int) -> float:
    """Solve Σ min(value, c) = count × c, so that no value is over one part in ``count``."""
    top, rest = _largest(count, None, np.concatenate([largest for largest, _ in parts]))
    totals = _sums.total([rest, *(others for _, others in parts)]) + np.cumsum(top)
    return float(np.min(totals / (count - np.arange(len(top))[::-1]), initial=np.inf))


def _positive_weight(y: Floats, weights: Floats | None) -> Ints:
    return _sums.partial_sum(np.zeros(0) if weights is None else weights[y.any(axis=1)])


def with_capped_weights(dataset: Dataset, link: str) -> Callable[[Dataset], Dataset]:
    """Return what caps the weights of any of these rows, for validation."""
    count = max(1, min(_HEAVY_ROWS, dataset.n_rows // 4))
    parts = dataset.on_each_part(partial(_largest, count))
    cap = _cap(parts, count)
    if link == "exp":  # all the gain is in the positive targets, which one heavy 0 could outweigh
        cap = min(cap, float(_sums.total(dataset.on_each_part(_positive_weight))) / 4 or cap)
    is_exceeded = any((largest > cap).any() for largest, _ in parts)
    return lambda rows: rows.with_weight_cap(cap) if is_exceeded else rows


def _fence(gaps: Floats) -> float:
    """Return how far from the median a target must lie to be suspect: 5 σ, or more in many rows.

    σ comes from the threshold of adaptive Huber regression, which a few values cannot swell.
    """
    count, unit = _WILD_ROWS + int(np.count_nonzero(gaps)) // 200, float(np.abs(gaps).max()) or 1.0
    threshold = unit * _cap([_largest(count, None, np.square(gaps / unit))], count) ** 0.5
    return threshold * max(1 / 3, 5 * (count / len(gaps)) ** 0.5) or np.inf


def clip_wild_targets(dataset: Dataset, predict: Callable[[Dataset], Floats]) -> Floats:
    """Return the targets, with the few clipped that hold nearly all of the squared error.

    ``predict`` gives out-of-fold predictions, so a value that the features explain is not wild.
    """
    y, medians = dataset.y, np.median(dataset.y, axis=0)
    fences = np.array([_fence(gaps) for gaps in (y - medians).T])
    fenced = np.clip(y, medians - fences, medians + fences)
    if np.array_equal(fenced, y):
        return y
    predictions, clipped = predict(replace(dataset, y=fenced)), y.copy()
    is_wild = (fenced != y) & (np.abs(fenced - predictions) > fences / 2)
    for k in np.flatnonzero(is_wild.any(axis=0)):
        errors, rows = y[:, k] - predictions[:, k], is_wild[:, k]
        ordinary = linalg.norm(errors[~rows], check_finite=False)
        if ordinary < (1 - _WILD_SHARE) ** 0.5 * linalg.norm(errors, check_finite=False):
            bound = ordinary / (_WILD_ROWS * rows.sum()) ** 0.5
            clipped[rows, k] = predictions[rows, k] + np.clip(errors[rows], -bound, bound)
    return clipped
