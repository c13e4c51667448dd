"""Trees of up to 256 leaves, rewritten as comparisons of bytes that many rows make at once.

A row holds the number of the leftmost leaf that it may still reach, at first 0. Each split, in
preorder, moves the rows that hold its own leftmost leaf and go right to its right child's.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .arrays import WeightedTree

MAX_LEAVES = 256
_EDGES_PER_COLUMN = 255
_MAX_TABLE_BYTES = 1 << 24

# A row goes right if its byte in ``column`` exceeds ``test`` or, for _TESTS_BIT, has that bit. A
# step that _IS_LEVEL stands for a whole level of a symmetric tree, and applies to every row.
STEP = np.dtype(
    [("column", "u4"), ("test", "u1"), ("first_leaf", "u1"), ("jump", "u1"), ("kind", "u1")]
)
_TESTS_BIT, _IS_LEVEL = 1, 2

Integers = NDArray[np.int64]


class QuantizedTrees(NamedTuple):
    """How to make a row's bytes, and what to do with them.

    Each row of ``sources`` is a feature, whether it is categorical, where its ``edges`` start,
    its size and the number of its ``columns``. The size of a numeric feature is the depth of the
    search among its edges, which NaN pads; that of a categorical one is the length of its tables.

    A numeric column holds a value's rank among the edges, from its first entry on and clamped to
    a byte, or its second entry for a missing value. A categorical column is looked up in
    ``tables`` from its first entry on, and holds one bit for each of eight splits.
    """

    sources: Integers
    columns: Integers
    edges: NDArray[np.float64]
    tables: NDArray[np.uint8]
    steps: NDArray[Any]
    first_step: Integers

    def cost(self, start: int, stop: int) -> float:
        """Estimate the cycles that a row takes in these trees."""
        is_categorical, size, n_columns = self.sources[:, [1, 3, 4]].T
        encoding = np.where(is_categorical, 4 + 1.5 * n_columns, 5 + size + 0.3 * n_columns).sum()
        return encoding + 0.07 * (self.first_step[stop] - self.first_step[start])


class _Builder:
    """Collects the columns, feature by feature, and points each split's step to its own."""

    def __init__(self, steps: NDArray[Any]) -> None:
        self.steps = steps
        self.sources: list[tuple[int, ...]] = []
        self.columns: list[tuple[int, int]] = []
        self.edges = [np.zeros(0)]
        self.tables = [np.zeros(0, np.uint8)]
        self.n_edges = self.n_table_bytes = 0

    def add_numeric(
        self, feature: int, splits: Integers, thresholds: NDArray[Any], missing_left: NDArray[Any]
    ) -> None:
        edges, ranks = np.unique(thresholds, return_inverse=True)
        parts, self.steps["test"][splits] = np.divmod(ranks, _EDGES_PER_COLUMN)
        variants, numbers = np.unique(2 * parts + missing_left, return_inverse=True)
        self.steps["column"][splits] = len(self.columns) + numbers
        self.columns += [(v // 2 * _EDGES_PER_COLUMN, 0 if v % 2 else 255) for v in variants]
        levels = len(edges).bit_length()
        self.sources.append((feature, False, self.n_edges, levels, len(variants)))
        self.edges += [edges, np.full(2**levels - len(edges), np.nan)]
        self.n_edges += 2**levels

    def add_categorical(
        self, feature: int, splits: Integers, sets: list[NDArray[Any]], missing_left: NDArray[Any]
    ) -> bool:
        """Return False if the tables would be too large."""
        known: dict[tuple[bytes, int], int] = {}
        tests = zip((codes.tobytes() for codes in sets), missing_left.tolist(), strict=True)
        numbers = np.array([known.setdefault(test, len(known)) for test in tests])
        size, n_columns = 2 + max(int(codes[-1]) for codes in sets), -(-len(known) // 8)
        if self.n_table_bytes + size * n_columns > _MAX_TABLE_BYTES:
            return False
        goes_right = np.zeros((len(known), size), bool)
        for number, (codes, is_left) in enumerate(known):
            goes_right[number] = not is_left
            goes_right[number, 1 + np.frombuffer(codes, np.int32)] = is_left
        self.steps["column"][splits] = len(self.columns) + numbers // 8
        self.steps["test"][splits] = 1 << numbers % 8
        self.steps["kind"][splits] = _TESTS_BIT
        self.columns += [(self.n_table_bytes + size * k, 0) for k in range(n_columns)]
        self.sources.append((feature, True, 0, size, n_columns))
        self.tables.append(np.packbits(goes_right, axis=0, bitorder="little").ravel())
        self.n_table_bytes += size * n_columns
        return True


def _as_levels(steps: NDArray[Any]) -> NDArray[Any]:
    """Return one step for each level if the tree is symmetric, and else the steps as they are."""
    depth = len(steps).bit_length()
    if len(steps) != 2**depth - 1 or depth < 2:
        return steps
    levels = steps[:depth].copy()  # in preorder, the leftmost path comes first
    jumps = 1 << np.arange(depth)[::-1]
    level_of_step = np.minimum(np.searchsorted(-jumps, -steps["jump"].astype(int)), depth - 1)
    expected = levels[level_of_step]
    expected["first_leaf"] = steps["first_leaf"]
    is_full = np.array_equal(np.bincount(level_of_step), jumps[::-1])
    if not (is_full and np.array_equal(levels["jump"], jumps) and np.array_equal(expected, steps)):
        return steps
    levels["kind"] |= _IS_LEVEL
    return levels


def lay_out(weighted_trees: Sequence[WeightedTree]) -> QuantizedTrees | None:
    """Return None if a tree is too large, or if none has a split."""
    trees = [weighted.arrays for weighted in weighted_trees]
    n_leaves = np.array([len(tree.leaf_count) for tree in trees])
    if not 1 < n_leaves.max() <= MAX_LEAVES:
        return None
    right = np.concatenate([tree.right for tree in trees])
    nodes = np.flatnonzero(right >= 0)
    tree_of = np.repeat(np.arange(len(trees)), n_leaves - 1)
    roots = np.append(0, np.cumsum(2 * n_leaves - 1))[tree_of]
    leaves_before = np.append(0, np.cumsum(right < 0))
    steps = np.zeros(len(nodes), STEP)
    steps["first_leaf"] = leaves_before[nodes] - leaves_before[roots]
    steps["jump"] = leaves_before[roots + right[nodes]] - leaves_before[nodes]

    features = np.concatenate([weighted.columns() for weighted in weighted_trees])[nodes]
    thresholds = np.concatenate([tree.threshold for tree in trees])[nodes]
    missing_left = np.concatenate([tree.missing_left for tree in trees])[nodes]
    builder, order = _Builder(steps), np.argsort(features, kind="stable")
    for splits in np.split(order, np.flatnonzero(np.diff(features[order])) + 1):
        feature, sides = int(features[splits[0]]), missing_left[splits]
        if not np.isnan(thresholds[splits[0]]):
            builder.add_numeric(feature, splits, thresholds[splits], sides)
            continue
        places = zip(tree_of[splits].tolist(), (nodes - roots)[splits].tolist(), strict=True)
        sets = [trees[number].listed(node) for number, node in places]
        if not builder.add_categorical(feature, splits, sets, sides):
            return None
    by_tree = [_as_levels(own) for own in np.split(steps, np.cumsum(n_leaves - 1)[:-1])]
    return QuantizedTrees(
        sources=np.array(builder.sources, np.int64),
        columns=np.array(builder.columns, np.int64),
        edges=np.concatenate(builder.edges),
        tables=np.concatenate(builder.tables),
        steps=np.concatenate([own.view(np.uint64) for own in by_tree]).view(STEP),
        first_step=np.cumsum([0] + [len(own) for own in by_tree], dtype=np.int64),
    )
