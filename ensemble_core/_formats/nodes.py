"""Trees as the other libraries list them: a table of nodes, in any order, with both children."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._native import _topology
from .._tree.arrays import LEAF, UNDEFINED, TreeArrays
from .._utils.params import INT32_MAX
from .._utils.typing import Floats, Ints

# The share of a tree's weight that an empty leaf gets, since gains and SHAP values divide by it.
_LEAST_SHARE = 1e-30


class Nodes(NamedTuple):
    """One tree, whose root is row 0. ``left`` is -1 at a leaf.

    ``x <= threshold`` goes left. ``sets`` has, for each categorical split, the rising codes that go
    to the side that missing values do not take. ``value`` has a column for each output, ``gain``
    is twice that of our formula, and ``number`` is what the library calls the node.
    """

    left: Ints
    right: Ints
    feature: Ints
    threshold: Floats
    missing_left: NDArray[np.bool_]
    value: Floats
    weight: Floats
    n_rows: Ints
    gain: Floats
    number: Ints
    sets: dict[int, Ints]

    @property
    def is_split(self) -> NDArray[np.bool_]:
        """A mask of the nodes that have children."""
        return self.left != LEAF

    def mirrored(self, nodes: list[int]) -> "Nodes":
        """Return the same tree, with the children of some categorical splits exchanged."""
        left, right, missing_left = self.left.copy(), self.right.copy(), self.missing_left.copy()
        left[nodes], right[nodes] = self.right[nodes], self.left[nodes]
        missing_left[nodes] = ~missing_left[nodes]
        return self._replace(left=left, right=right, missing_left=missing_left)

    def mean_values(self) -> Floats:
        """Return the weighted mean of each node's leaves, for a tree in preorder."""
        totals = np.where(self.is_split[:, None], 0, self.value) * self.weight[:, None]
        return _summed(self.right.astype(np.int32), totals) / self.weight[:, None]

    def parents(self) -> Ints:
        """Return each node's parent; -1 at the root."""
        parents, splits = np.full(len(self.left), -1), np.flatnonzero(self.is_split)
        parents[self.left[splits]] = parents[self.right[splits]] = splits
        return parents


def _summed(right: NDArray[np.int32], values: Floats) -> Floats:
    """Add to each node's values those of all its descendants."""
    sums = np.array(values, np.float64, order="C")
    _topology.sum_subtrees(right, sums.reshape(len(right), -1))
    return sums


def _without_idle_splits(nodes: Nodes) -> Nodes:
    """Put in the place of each split that lists no category the child that all rows take."""
    idle = [node for node, codes in nodes.sets.items() if not len(codes)]
    if not idle:
        return nodes
    source = np.arange(len(nodes.left))
    source[idle] = np.where(nodes.missing_left, nodes.left, nodes.right)[idle]
    for _ in range(len(idle).bit_length()):
        source = source[source]
    sets = {node: nodes.sets[old] for node, old in enumerate(source.tolist()) if old in nodes.sets}
    return Nodes._make([*(field[source] for field in nodes[:-1]), sets])


def _listed(nodes: Nodes, order: Ints, is_split: NDArray[np.bool_]) -> tuple[Ints, Any]:
    """Return ``category_offsets`` and ``categories``."""
    places: Any = np.flatnonzero(is_split & np.isin(order, list(nodes.sets))) if nodes.sets else []
    if not len(places):
        return np.zeros(0, np.int64), np.zeros(0, np.int32)
    sets, sizes = [nodes.sets[node] for node in order[places].tolist()], np.zeros_like(order)
    sizes[places] = list(map(len, sets))
    return np.append(0, sizes.cumsum()), np.concatenate(sets).astype(np.int32)


def arrays_of(
    nodes: Nodes, n_features: int, *, has_means: bool = True, has_gains: bool = True
) -> tuple[TreeArrays, Ints]:
    """Check a tree, and return it in preorder with its nodes' numbers.

    Unless it ``has_means``, a split's value is the weighted mean of its leaves. Unless it
    ``has_gains``, a split gains the weighted squared distance of its children from that value.
    """
    if len({len(field) for field in nodes[:-1]}) != 1:
        raise ValueError("the lists of a tree differ in length")
    nodes = _without_idle_splits(nodes)
    order = _topology.preorder(np.ascontiguousarray(nodes.left), np.ascontiguousarray(nodes.right))
    is_split = nodes.is_split[order]
    is_leaf, right = ~is_split, _topology.link(is_split.view(np.uint8))
    feature = np.where(is_split, nodes.feature[order], UNDEFINED)
    if ((feature[is_split] < 0) | (feature[is_split] >= n_features)).any():
        raise ValueError(f"a split tests a feature beyond the model's {n_features}")
    offsets, categories = _listed(nodes, order, is_split)
    is_set = np.diff(offsets) > 0 if offsets.size else np.zeros_like(is_split)
    threshold = np.where(is_split & ~is_set, nodes.threshold[order], UNDEFINED)
    value, weight, gain = nodes.value[order], nodes.weight[order] * is_leaf, nodes.gain[order]
    if np.isnan(threshold).any() or not np.isfinite([value[is_leaf].sum(), weight.sum()]).all():
        raise ValueError("a threshold, a leaf or its weight is not a finite number")
    threshold[is_set] = np.nan
    least = _LEAST_SHARE * weight.max() if weight.max() > _LEAST_SHARE else 1.0
    weight = _summed(right, np.maximum(weight, least) * is_leaf)
    if not has_means:
        totals = _summed(right, np.where(is_leaf[:, None], value, 0) * weight[:, None])
        value = np.where(is_leaf[:, None], value, totals / weight[:, None])
    if not has_gains:
        gain, splits = np.zeros(len(order)), np.flatnonzero(is_split)
        for children in (splits + 1, right[splits]):
            gain[splits] += weight[children] * np.square(value[children] - value[splits]).sum(1)
    impurity = _summed(right, np.where(is_split & np.isfinite(gain), gain / 2, 0)) / weight
    arrays = TreeArrays(
        feature.astype(np.int32),
        right,
        threshold,
        (nodes.missing_left[order] & is_split).view(np.uint8),
        offsets,
        categories,
        nodes.n_rows[order][is_leaf].clip(0, INT32_MAX).astype(np.int32),
        weight[is_leaf],
        impurity[is_leaf],
        value[is_leaf],
        impurity[is_split],
        value[is_split],
    )
    return arrays, nodes.number[order]


def nodes_of(arrays: TreeArrays, rate: float = 1.0) -> Nodes:
    """Return a tree's nodes in preorder, with its values times ``rate``.

    The values and gains of the splits are 0 if the arrays do not hold them.
    """
    right, size = arrays.right, len(arrays.right)
    is_split = right != LEAF

    def by_node(at_leaves: NDArray[Any], at_splits: Any = 0.0) -> Floats:
        result = np.zeros((size, *at_leaves.shape[1:]))
        result[~is_split] = at_leaves
        if np.size(at_splits):
            result[is_split] = at_splits
        return result

    weight = _summed(right, by_node(arrays.leaf_weight))
    gain, splits = np.zeros(size), np.flatnonzero(is_split)
    if arrays.inner_impurity.size:
        loss = by_node(arrays.leaf_impurity, arrays.inner_impurity) * weight
        gain[splits] = 2 * (loss[splits] - loss[splits + 1] - loss[right[splits]])
    listing = np.flatnonzero(np.diff(arrays.category_offsets)).tolist()
    return Nodes(
        np.where(is_split, np.arange(1, size + 1), LEAF),
        right.astype(np.int64),
        arrays.feature.astype(np.int64),
        arrays.threshold,
        arrays.missing_left.astype(bool),
        by_node(arrays.leaf_value, arrays.inner_value) * rate,
        weight,
        _summed(right, by_node(arrays.leaf_count)).astype(np.int64),
        gain,
        np.arange(size),
        {node: arrays.listed(node).astype(np.int64) for node in listing},
    )


def constant_tree(value: Floats) -> TreeArrays:
    """Return the tree of one leaf, with a value for each output."""
    none, one = np.full(1, LEAF), np.ones(1)
    nodes = Nodes(none, none, none, one, one < 0, value[None], one, none, one, none, {})
    return arrays_of(nodes, 1)[0]
