"""The two ways to grow one tree on the current gradients: from histograms, or on exact splits."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from .._native._hist_grower import HistGrower
from .._tree.arrays import LEAF, TreeArrays, WeightedTree
from .._tree.builder import Grower
from .._tree.structure import Tree
from .._utils.threads import thread_count
from .._utils.typing import Floats, Ints, Mask
from .binning import find_bins
from .config import Config, Stream
from .shard import Shard, Shards

_FLAT = 1e-150  # below this curvature, a Newton step means nothing


class Trees(Protocol):
    """Grows trees, and remembers which leaf of the last one each row is in."""

    needs_weighted_gradients: bool

    def grow(
        self, output: int, seed: int, is_allowed: Mask | None, magnitudes: Floats
    ) -> TreeArrays:
        """Grow a tree with Newton leaves. ``magnitudes`` bound the output's Σ|g| and Σh."""

    def leaf_of_row(self, shard: Shard) -> NDArray[np.int32]:
        """Return the leaf of each of a shard's rows, sampled or not."""

    def prepare(self, shards: Shards) -> None:
        """Ready some rows to be watched."""

    def add(self, output: int, values: Floats, watched: Sequence[Shards]) -> None:
        """Add each leaf's value to the raw predictions of its training and watched rows."""


def _scale(total: float, bits: int) -> float:
    """The power of two that brings ``total`` just below 2^bits."""
    return math.ldexp(1.0, min(bits - math.frexp(total)[1], 900))


class HistogramTrees:
    """Trees from integer histograms, on any number of shards."""

    needs_weighted_gradients = True

    def __init__(
        self, shards: Shards, n_rows: int, n_categories: NDArray[np.int32], config: Config
    ) -> None:
        tree_config, n_threads = config.tree_config, thread_count(config.n_jobs)
        seed = Stream.BINS.seed(config.seed)
        bins = find_bins(shards, n_rows, n_categories, config.max_bins, seed, n_threads)
        shards.tell("bin", bins)
        limits: dict[str, Any] = {**vars(config), **tree_config._limits()}
        limits["max_leaves"] = limits["max_leaf_nodes"] or n_rows
        if config.grow_policy == "symmetric" and limits["max_leaf_nodes"]:
            limits["max_depth"] = min(limits["max_depth"], int(math.log2(limits["max_leaves"])))
        directions = tree_config.monotonic_cst
        if directions is None:
            directions = np.zeros(len(n_categories), np.int8)
        masks = tree_config._interaction_masks(len(n_categories))
        self._grower = HistGrower(bins, limits, directions, masks, n_threads)
        self._shards, self._bins = shards, bins
        self._count_bits = n_rows.bit_length()
        self._least_curvature = max(1e-6 * tree_config.reg_lambda, 1e-6 * config.category_smoothing)
        self._drops_rows = config.sampling.drops_rows

    def grow(
        self, output: int, seed: int, is_allowed: Mask | None, magnitudes: Floats
    ) -> TreeArrays:
        grower, shards = self._grower, self._shards
        g, h = magnitudes.tolist()
        h_scale = _scale(max(h, self._least_curvature), min(50, 63 - self._count_bits))
        rounding = (_scale(g, 50), h_scale, self._count_bits)
        shards.tell("start_tree", output, is_allowed, rounding)
        grower.start(seed, is_allowed, rounding)
        if shards.local is not None:
            grower.grow_on(shards.local.binned)
        else:
            while grower.receive(self._histograms(*grower.steps())):
                pass
        self._leaves = leaves = grower.leaves()
        owner = grower.finish(leaves, shards.total("sum_leaves", leaves))
        if self._drops_rows:
            shards.tell("route_dropped", *grower.steps(from_root=True))
        return TreeArrays(**owner.arrays())

    def _histograms(self, steps: Ints, sides: Mask) -> Ints:
        if steps[:, 4:].any():
            return self._shards.add_up("histograms", steps, sides)
        self._shards.tell("histograms", steps, sides)  # the last splits need none
        return np.empty((0, self._bins.offsets[-1], 2), np.int64)

    @staticmethod
    def leaf_of_row(shard: Shard) -> NDArray[np.int32]:
        return shard.binned.leaf_of_row()

    def prepare(self, shards: Shards) -> None:
        shards.tell("bin", self._bins)

    def add(self, output: int, values: Floats, watched: Sequence[Shards]) -> None:
        self._shards.tell("add_leaves", output, values)
        for shards in watched:
            shards.tell("follow", *self._grower.steps(from_root=True), self._leaves)
            shards.tell("add_leaves", output, values)


class ExactTrees:
    """Trees that weigh every distinct value, which needs all the rows in one place."""

    needs_weighted_gradients = False

    def __init__(self, shards: Shards, n_categories: NDArray[np.int32], config: Config) -> None:
        if shards.local is None:
            raise ValueError('Rows in several shards need tree_method="hist", not "exact".')
        self._shard = shard = shards.local
        self._loss = config.loss
        self._is_second_order = config.tree_config.criterion == "newton"
        shard.set_features(shard.rows.table())
        self._grower = Grower(
            shard.rows.features,
            n_categories,
            replace(config.tree_config, level_by_level=config.grow_policy == "depthwise"),
            n_jobs=config.n_jobs,
            row_share=config.sampling.share,
        )

    def grow(
        self, output: int, seed: int, is_allowed: Mask | None, magnitudes: Floats
    ) -> TreeArrays:
        shard, is_sampled = self._shard, self._shard.is_sampled
        g, h = shard.gradients[output].T
        weights = shard.rows.weights if is_sampled is None else shard.weighted(is_sampled)
        tree, self._leaves = self._grower.grow(
            (g if self._is_second_order else -g)[:, None],
            weights,
            seed,
            hessians=h if self._is_second_order else None,
            allowed_features=None if is_allowed is None else np.flatnonzero(is_allowed),
        )
        self._arrays = tree._arrays
        if is_sampled is not None:
            nodes = tree._predictor.apply(shard.by_row, shard.n_jobs)[:, 0]
            self._leaves = (np.cumsum(tree._arrays.right == LEAF, dtype=np.int32) - 1)[nodes]
        return tree._arrays if self._is_second_order else self._with_newton_leaves(tree, h, weights)

    def _with_newton_leaves(self, tree: Tree, h: Floats, weights: Floats | None) -> TreeArrays:
        """The tree was fitted to the negative gradient, so its leaves hold the mean of that."""
        arrays, loss = tree._arrays, self._loss
        totals = np.bincount(self._leaves, h if weights is None else h * weights, tree.n_leaves)
        curvature = totals / arrays.leaf_weight
        steps = arrays.leaf_value[:, 0] / np.where(curvature > _FLAT, curvature, np.inf)
        if loss.kind == "softmax":
            steps *= (loss.n_outputs - 1) / loss.n_outputs
        is_split = arrays.right != LEAF
        return arrays._replace(
            leaf_value=steps[:, None],
            inner_value=tree.value[is_split, 0],
            inner_impurity=tree.impurity[is_split],
        )

    def leaf_of_row(self, shard: Shard) -> NDArray[np.int32]:
        return self._leaves

    def prepare(self, shards: Shards) -> None:
        """Finished trees read the features as they are."""

    def add(self, output: int, values: Floats, watched: Sequence[Shards]) -> None:
        self._shard.raw[:, output] += values.take(self._leaves)
        for shards in watched:
            shards.tell("add_trees", [WeightedTree(self._arrays, values[:, None], output)])
