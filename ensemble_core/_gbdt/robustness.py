"""Keep a few rows from deciding when a fit stops: by their weights, or by their wild targets."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._data import warn
from .._native import _sums
from .._utils.maths import exp
from .._utils.typing import Floats, Ints
from .dataset import Dataset

_HEAVY_ROWS = 30  # no validation row counts for more than one in so many
_WILD_ROWS = 8  # so many targets, and one in 200 more, can be wild
_WIDE_GAP = 5  # times the distance of the next target from the median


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
    """Return a bound that lies in a wide gap after the ordinary distances; or else infinity."""
    count = min(_WILD_ROWS + int(np.count_nonzero(gaps)) // 200, len(gaps) // 10)
    top = np.sort(np.abs(gaps))[-count - 1 :]
    edges = top[:-1][(top[1:] / _WIDE_GAP > top[:-1]) & (top[:-1] > 0)]
    return 3 * float(edges.min(initial=np.inf))


def _offset_effect(rows: Dataset, training: Dataset, link: str) -> tuple[Any, Any]:
    """Return what the offsets add to the targets, and their factor on them.

    A small exposure counts as the median one, since a single event would make its rate wild.
    """
    if rows.offset is None or training.offset is None:
        return 0.0, 1.0
    if link != "exp":
        return rows.offset, 1.0
    return 0.0, exp(np.maximum(rows.offset - np.median(training.offset), 0))


def _without_offsets(rows: Dataset, training: Dataset, link: str) -> Floats:
    shift, factor = _offset_effect(rows, training, link)
    return (rows.y - shift) / factor


def _with_offsets(y: Floats, is_new: Any, rows: Dataset, training: Dataset, link: str) -> Floats:
    shift, factor = _offset_effect(rows, training, link)
    return np.where(is_new, shift + factor * y, rows.y)


def clip_wild_targets(dataset: Dataset, link: str, predict: Callable[[Dataset], Floats]) -> Floats:
    """Return the targets, with the few clipped that lie beyond a wide gap from all the others.

    ``predict`` gives out-of-fold predictions, so a value that the features explain is not wild.
    Nor is one that its offset explains.
    """
    y = _without_offsets(dataset, dataset, link)
    medians = np.median(y, axis=0)
    fences = np.array([_fence(gaps) for gaps in (y - medians).T])
    fenced = np.clip(y, medians - fences, medians + fences)
    if np.array_equal(fenced, y):
        return dataset.y
    predictions, clipped = predict(replace(dataset, y=fenced)), y.copy()
    is_wild = (fenced != y) & (np.abs(fenced - predictions) > fences / 2)
    for k in np.flatnonzero(is_wild.any(axis=0)):
        rows = is_wild[:, k]
        clipped[rows, k] = np.clip(y[rows, k], y[~rows, k].min(), y[~rows, k].max())
        warn(
            f"{rows.sum()} target(s) such as {dataset.y[rows, k][0]:g} lie far beyond all the "
            "others, and no feature explains them, so they were clipped. Give n_estimators to fit "
            "them as they are."
        )
    return _with_offsets(clipped, is_wild, dataset, dataset, link)


def within_reach(held: Dataset, training: Dataset, link: str) -> Floats:
    """Clip the validation targets that lie beyond a wide gap from all the training targets."""
    y, known = (_without_offsets(rows, training, link) for rows in (held, training))
    low, high = known.min(axis=0), known.max(axis=0)
    is_wild = np.maximum(low - y, y - high) / _WIDE_GAP > high - low
    is_wild &= is_wild.mean(axis=0) <= 0.1
    return _with_offsets(np.clip(y, low, high), is_wild, held, training, link)
