"""The constant with the least loss: for all the rows, and for each leaf of a robust loss."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._native import _leaves, _sums
from .._tree.arrays import LEAF, TreeArrays
from .._tree.structure import Tree
from .._utils.threads import thread_count
from .._utils.typing import Floats, Ints
from .config import Config
from .objective import Loss
from .shard import Shard, Shards

LeafOfRow = Callable[[Shard], NDArray[np.int32]]

_HUBER_STEPS = 60


class Residuals(NamedTuple):
    """Rows by group. Quantiles do not add up over shards, so these are gathered in one place."""

    groups: NDArray[np.int32]
    values: Floats
    weights: Floats | None

    def quantiles(self, n_groups: int, level: float, loss: Loss, n_jobs: int | None) -> Floats:
        return _leaves.group_quantiles(
            self.groups,
            n_groups,
            self.values,
            self.weights,
            level,
            loss.quantile_rule,
            thread_count(n_jobs),
        )

    def sums(self, values: NDArray[Any], n_groups: int) -> Floats:
        weighted = values if self.weights is None else self.weights * values
        return np.bincount(self.groups, weighted, n_groups).astype(np.float64)


def _residuals(
    shard: Shard, output: int, leaf_of_row: LeafOfRow | None, only_sampled: bool
) -> Residuals:
    groups = np.zeros(shard.n_rows, np.int32) if leaf_of_row is None else leaf_of_row(shard)
    values, weights = shard.residuals(output), shard.rows.weights
    if not only_sampled or shard.is_sampled is None:
        return Residuals(groups, values, weights)
    rows = np.flatnonzero(shard.is_sampled)
    return Residuals(groups[rows], values[rows], None if weights is None else weights[rows])


def _huber_minimisers(rows: Residuals, medians: Floats, delta: float, is_one_step: bool) -> Floats:
    """Find each group's root of Σ clip(residual - value), by Newton steps inside a bracket."""
    n_groups = len(medians)
    values, low, high = medians, medians - delta, medians + delta
    weight = rows.sums(np.ones(len(rows.values)), n_groups)
    for _ in range(_HUBER_STEPS):
        gaps = rows.values - values[rows.groups]
        pull = rows.sums(np.clip(gaps, -delta, delta), n_groups)
        if is_one_step:
            return values + pull / weight
        is_done = np.abs(pull) <= 1e-12 * weight * np.maximum(delta, 1e-3 * np.abs(values))
        if is_done.all():
            break
        low, high = np.where(pull > 0, values, low), np.where(pull < 0, values, high)
        with np.errstate(divide="ignore", invalid="ignore"):
            steps = values + pull / rows.sums(np.abs(gaps) < delta, n_groups)
        steps = np.where((low < steps) & (steps < high), steps, low / 2 + high / 2)
        values = np.where(is_done, values, steps)
    return values


def _minimisers(rows: Residuals, n_groups: int, output: int, config: Config) -> Floats:
    loss = config.loss
    values = rows.quantiles(n_groups, loss.level(output), loss, config.n_jobs)
    if loss.kind != "huber":
        return values
    return _huber_minimisers(rows, values, loss.parameters[output], loss.huber_alpha is not None)


def refit_leaves(
    arrays: TreeArrays, shards: Shards, leaf_of_row: LeafOfRow, output: int, config: Config
) -> TreeArrays:
    """Give each leaf the loss's own minimiser, within the largest step and monotonic bounds."""
    tree_config = config.tree_config
    # A sample drawn by gradient is no fair picture of a leaf's residuals.
    only_sampled = config.sampling.method == "uniform"
    rows = Residuals(*shards.gather(_residuals, output, leaf_of_row, only_sampled))
    values = _minimisers(rows, len(arrays.leaf_count), output, config)
    if tree_config.max_delta_step:
        values = np.clip(values, -tree_config.max_delta_step, tree_config.max_delta_step)
    if tree_config.criterion != "newton":
        return arrays._replace(leaf_value=values[:, None])
    tree, is_leaf = Tree(arrays, 0), arrays.right == LEAF
    by_node = tree._subtree_sums(values * arrays.leaf_weight) / tree.weighted_n_node_samples
    by_node[is_leaf] = values
    if tree_config.monotonic_cst is not None:
        _leaves.enforce_monotonic(arrays.feature, arrays.right, tree_config.monotonic_cst, by_node)
    return arrays._replace(leaf_value=by_node[is_leaf, None], inner_value=by_node[~is_leaf, None])


def huber_deltas(shards: Shards, config: Config) -> tuple[float, ...]:
    """Return, for each output, the ``huber_alpha`` quantile of the sample's absolute residuals."""
    loss, deltas = config.loss, []
    assert loss.huber_alpha is not None
    for output in range(loss.n_outputs):
        rows = Residuals(*shards.gather(_residuals, output, None, True))
        sizes = rows._replace(values=np.abs(rows.values))
        deltas.append(float(sizes.quantiles(1, loss.huber_alpha, loss, config.n_jobs)[0]))
    return tuple(deltas)


def _sum_targets(shard: Shard, loss: Loss) -> Ints:
    y, outputs = shard.rows.y, range(loss.n_outputs)
    columns = (y[:, 0] == k if loss.kind == "softmax" else y[:, k] for k in outputs)
    return np.array([_sums.partial_sum(shard.weighted(column)) for column in columns])


def base_score(shards: Shards, weight: float, config: Config) -> Floats:
    """Return the raw prediction before any tree: the given one, or else the best constant."""
    loss = config.loss
    if config.base_score is not None:
        given = np.array(config.base_score, np.float64)
        if given.shape not in ((), (loss.n_outputs,)) or not np.isfinite(given).all():
            raise ValueError(
                f"base_score must be one finite number, or one for each of the {loss.n_outputs} "
                f"raw outputs. Got {config.base_score!r}."
            )
        return np.full(loss.n_outputs, given)
    base = np.zeros(loss.n_outputs)
    if loss.function is not None:
        return base
    if not loss.refits_leaves:
        return loss.raw_from_mean(shards.total("run", _sum_targets, loss) / weight)
    shards.ask("start", base)
    for output in range(loss.n_outputs):
        rows = Residuals(*shards.gather(_residuals, output, None, False))
        base[output] = rows.quantiles(1, loss.level(output), loss, config.n_jobs)[0]
    return base
