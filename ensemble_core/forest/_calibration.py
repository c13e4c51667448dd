"""Which level of a quantile forest's distributions has a given share of new targets below it.

Out of bag, each training row is as good as new. Its target falls at some level of the distribution
that the forest gives it, and those levels would be uniform if the distributions were right.
"""

from collections.abc import Sequence

import numpy as np

from .._data import TrainingSet
from .._ensemble.row_sampling import RowSampling
from .._ensemble.tree_store import TreeRecord
from .._native._quantiles import add_levels
from .._utils.maths import interp
from .._utils.typing import Floats
from ._leaf_rows import QuantileTree, target_order

_MOST_KNOTS = 1001
_GOLDEN = 0.6180339887498949  # its multiples spread evenly over the unit interval


def calibration_curve(
    records: Sequence[TreeRecord], training: TrainingSet, sampling: RowSampling
) -> Floats | None:
    """Return the levels for evenly spaced shares from 0 to 1, or None if no row is out of bag.

    Only trees that drew from these very rows take part.
    """
    order = target_order(training)
    given = order if training.kept is None else training.kept[order]
    units = np.arange(len(order)) if sampling.groups is None else sampling.groups[given]
    units = units.astype(np.int32)
    weights = np.ones(len(order)) if training.weights is None else training.weights[order]
    sums = np.zeros((len(order), 3))
    for record in records:
        tree = record.tree
        if isinstance(tree, QuantileTree) and record.sampling.draws_among_same(sampling):
            is_out = record.sampling.left_out(record.seed)[given].view(np.uint8)
            add_levels(tree._rows, tree._starts, tree._targets.values, weights, units, is_out, sums)
    is_scored = sums[:, 2] > 0
    if not is_scored.any():
        return None
    below, tied, n_trees = sums[is_scored].T
    n = len(n_trees)
    # A target that ties with others could stand anywhere among them.
    levels = np.clip((below + tied * (np.arange(1, n + 1) * _GOLDEN % 1)) / n_trees, 0, 1)
    rising = np.argsort(levels, kind="stable")
    weights = weights[is_scored][rising] / weights[is_scored].sum()
    shares = (n * (np.cumsum(weights) - weights / 2) + 0.5) / (n + 1)  # i / (n + 1), if unweighted
    knots = np.linspace(0, 1, min(n + 2, _MOST_KNOTS))
    return np.maximum.accumulate(interp(knots, np.r_[0, shares, 1], np.r_[0, levels[rising], 1]))


def calibrated(shares: Floats, curve: Floats) -> Floats:
    """Return the level for each share. Not even by rounding does a larger one get a lower level."""
    knots = np.linspace(0, 1, len(curve))
    return np.minimum(interp(shares, knots, curve), curve[np.searchsorted(knots, shares)])
