"""Ordered target statistics: each category as the mean target of its earlier rows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils.typing import Floats, Ints
from .objective import Loss
from .shard import Rows, Shard, Shards
from .target_encoding import TargetEncoder, codes_in

Targets = Callable[[Floats], list[Any]]

# The random order has this many steps. A row's statistic uses only the steps before its own.
_N_STEPS = 32
_PRIOR_WEIGHT = 1.0
_N_RUNGS = 4096
_LEAST_CENTRAL, _CLIPPED = 0.25, 0.01  # shares of the rows in one tail
# Two categories can be parted in only one way, so a statistic could only add noise.
_LEAST_CATEGORIES = 3
# A statistic blurs categories of like means. Up to this many, the column itself stays beside it:
# so few can be split as sets without much overfitting.
_MOST_CATEGORIES_KEPT = 32
# So does a column of more, if it has this many rows for each and explains half the variance.
_MIN_ROWS_PER_CATEGORY = 4


def _marks(n_classes: int, y: Floats) -> list[Any]:
    return [y[:, 0] == k for k in range(n_classes)]


def _columns(y: Floats) -> list[Any]:
    return list(y.T)


def _ranks(ladders: Floats, y: Floats) -> list[Any]:
    """How far up its ladder of quantiles each target is, from 0 to 1. Ties take their middle."""
    return [
        (rungs.searchsorted(values) + rungs.searchsorted(values, "right")) / (2 * len(rungs))
        for rungs, values in zip(ladders.T, y.T, strict=True)
    ]


def _clipped(bounds: Floats, y: Floats) -> list[Any]:
    return list(np.clip(y, bounds[0], bounds[1]).T)


def _tail_of(loss: Loss) -> float:
    """The share of the rows beyond the loss's most extreme quantile; a half for other losses."""
    return min(min(level, 1 - level) for level in map(loss.level, range(loss.n_outputs)))


def _targets_under(loss: Loss, shards: Shards) -> Targets:
    """Return what turns y into the values to average. A robust loss needs a robust statistic."""
    if loss.kind == "softmax":
        return partial(_marks, loss.n_outputs)
    if not loss.refits_leaves:
        return _columns
    (y,) = shards.gather(lambda shard: [shard.rows.y])
    if _tail_of(loss) >= _LEAST_CENTRAL:
        return partial(_ranks, np.sort(y, axis=0)[:: 1 + len(y) // _N_RUNGS])
    share = min(_CLIPPED, _tail_of(loss) / 2)  # ranks would flatten the tail that it asks about
    return partial(_clipped, np.quantile(y, [share, 1 - share], axis=0, method="nearest"))


def _find_amounts(shard: Shard, targets: Targets) -> list[float]:
    """Keep each row's weight, then its weighted targets. Return the largest size of each."""
    y = shard.rows.y
    shard.amounts = [shard.weighted(values) for values in [np.ones(len(y)), *targets(y)]]
    return [np.abs(values).max(initial=0) for values in shard.amounts]


def _codes_of(shard: Shard, column: int, size: int) -> Ints:
    codes, positions = codes_in(shard.rows.features, [column], [size])[:, 0], shard.rows.positions
    return codes if positions is None else codes[positions]


def _places(shard: Shard, column: int, size: int, seed: int) -> tuple[Ints, Ints]:
    return (shard.draws(seed) * _N_STEPS).astype(np.int64), _codes_of(shard, column, size)


def _sum_by_step(shard: Shard, column: int, size: int, seed: int, shifts: Ints) -> Ints:
    """Sum whole numbers, which no order can change, by amount, step and category."""
    steps, codes = _places(shard, column, size, seed)
    sums = np.zeros((len(shifts), _N_STEPS * (size + 1)), np.int64)
    for out, values, shift in zip(sums, shard.amounts, shifts, strict=True):
        np.add.at(
            out, steps * (size + 1) + codes, np.rint(np.ldexp(values, shift)).astype(np.int64)
        )
    return sums.reshape(len(shifts), _N_STEPS, size + 1)


def _encode_rows(shard: Shard, column: int, seed: int, history: Floats) -> None:
    steps, codes = _places(shard, column, history.shape[1] - 1, seed)
    shard.statistics.append(history[steps, codes])


def _install(shard: Shard, encoder: TargetEncoder) -> None:
    shard.set_features(encoder.join(shard.rows.table(), shard.statistics))
    shard.amounts, shard.statistics = [], []


def _running_means(sums: Ints, shifts: Ints) -> Floats:
    """Return the statistics before each step and after the last: (steps + 1, codes, targets).

    A category's mean is drawn towards the mean of all earlier rows. With no earlier row it is NaN.
    """
    running = np.pad(sums.cumsum(axis=1), [(0, 0), (1, 0), (0, 0)])
    amounts = np.ldexp(running, -shifts[:, None, None])
    overall = np.ldexp(running.sum(axis=2, keepdims=True), -shifts[:, None, None])
    with np.errstate(invalid="ignore", divide="ignore"):
        prior = overall[1:] / overall[0]
    means = (amounts[1:] + _PRIOR_WEIGHT * prior) / (amounts[0] + _PRIOR_WEIGHT)
    return np.ascontiguousarray(np.moveaxis(means, 0, -1))


def _is_predictive(codes: Ints, weights: Floats, centred: Floats) -> bool:
    """Compare the variance within the categories, by its degrees of freedom, with the whole."""
    masses = np.bincount(codes, weights)
    n_rows, n_used = len(codes), int(np.count_nonzero(masses))
    sums = np.array([np.bincount(codes, weights * values) for values in centred])[:, masses > 0]
    total = (weights * centred**2).sum()
    within = total - (sums**2 / masses[masses > 0]).sum()
    is_strong = bool(2 * within * n_rows < total * (n_rows - n_used))
    return is_strong and n_rows >= _MIN_ROWS_PER_CATEGORY * n_used


def predictive_columns(rows: Rows, n_categories: NDArray[np.int32], loss: Loss) -> tuple[int, ...]:
    """List the columns of many categories that say too much of the target to be blurred."""
    columns = np.flatnonzero(n_categories > _MOST_CATEGORIES_KEPT).tolist()
    if not columns or _tail_of(loss) < _LEAST_CENTRAL:  # too few gradients differ to order sets by
        return ()
    shard = Shard(rows)
    weights = shard.weighted(np.ones(shard.n_rows))
    weights /= weights.max()
    targets = np.array(_targets_under(loss, Shards([shard]))(rows.y), np.float64)
    targets /= np.abs(targets).max() or 1
    centred = targets - np.average(targets, axis=1, weights=weights, keepdims=True)
    return tuple(
        column
        for column in columns
        if _is_predictive(_codes_of(shard, column, int(n_categories[column])), weights, centred)
    )


def encode_in_order(
    shards: Shards,
    n_rows: int,
    n_categories: NDArray[np.int32],
    loss: Loss,
    seed: int,
    predictive: Sequence[int] = (),
) -> TargetEncoder | None:
    """Give the shards' categories ordered target statistics, which leak no row's own label.

    Returns the statistics of all the rows, for prediction; None if no column needs any. The
    ``telling`` columns stay beside their statistics.
    """
    columns = np.flatnonzero(n_categories >= _LEAST_CATEGORIES).tolist()
    if not columns:
        return None
    largest = np.max(shards.ask("run", _find_amounts, _targets_under(loss, shards)), axis=0)
    shifts = 62 - n_rows.bit_length() - np.frexp(largest)[1]
    tables = []
    for column in columns:
        size = int(n_categories[column])
        sums = shards.add_up("run", _sum_by_step, column, size, seed, shifts)
        history = _running_means(sums, shifts)
        shards.ask("run", _encode_rows, column, seed, history)
        tables.append(history[-1].copy())
    kept = np.union1d(np.flatnonzero(n_categories <= _MOST_CATEGORIES_KEPT), predictive).astype(
        np.intp
    )
    encoder = TargetEncoder(len(n_categories), kept, columns, tables)
    shards.ask("run", _install, encoder)
    return encoder
