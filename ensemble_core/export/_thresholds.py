"""A model's trees for targets that read only numbers, and split only at thresholds.

A set of m numeric categories cuts the line into 2m + 1 segments: the listed values, and the gaps
around them, which go where missing values do. The set's split becomes a search among those
segments, with a copy of the proper branch under each. The copies share their branch's weight, so
expectations, importances and Shapley values stay what they were.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data import EMPTY, NUMBER
from .._formats.float32 import moved
from .._native import _topology
from .._tree.arrays import LEAF, UNDEFINED, WeightedTree
from .._tree.tree_sum import TreeSum
from .._utils.typing import Floats
from ._columns import label_of

_MOST_ADDED_NODES = 1_000_000


class PlainTree(NamedTuple):
    """A tree in preorder whose splits all compare an input column with a threshold.

    Each node comes from the node ``origin`` of the model's tree. At a leaf, ``share`` is its part
    of that leaf's rows.
    """

    right: NDArray[np.int32]
    feature: NDArray[Any]
    threshold: Floats
    missing_left: NDArray[Any]
    origin: NDArray[Any]
    share: Floats

    @property
    def left(self) -> NDArray[np.intp]:
        """Each node's left child, or -1."""
        return np.where(self.right == LEAF, LEAF, np.arange(1, len(self.right) + 1))

    def totals(self, amounts: NDArray[Any]) -> Floats:
        """Share out the amounts at the model's leaves, given by node, and sum them upwards."""
        sums = np.where(self.right == LEAF, amounts[self.origin] * self.share, 0.0)
        _topology.sum_subtrees(self.right, sums[:, None])
        return sums


class _SetSplit(NamedTuple):
    """The rising ``values`` of a column go to the child ``listed``, and all else to ``rest``."""

    values: Floats
    listed: int
    rest: int
    lists_missing: bool = False  # missing values go to ``listed`` too

    def cut(self, segment: int) -> float:
        """Return the upper end of a segment. Even ones are gaps, and odd ones listed values.

        A gap ends a float32 step below its value: against background rows, shap rounds thresholds
        to float32, and a nearer cut would fall on the value itself.
        """
        value = np.float32(self.values[segment // 2])
        return float(value if segment % 2 else np.nextafter(value, np.float32(-np.inf)))


def by_node(tree: WeightedTree, at_leaves: NDArray[Any]) -> Floats:
    """Put each leaf's row at its node, and zeros at the splits."""
    result = np.zeros((len(tree.arrays.right), *at_leaves.shape[1:]))
    result[tree.arrays.right == LEAF] = at_leaves
    return result


def _check_columns(view: TreeSum, caller: str, advice: str) -> None:
    for column, kind in enumerate(view.schema.kinds):
        known = view.schema.categories[column]
        if kind not in (NUMBER, EMPTY):
            problem = f"holds {kind} values, and the target reads only numbers"
        elif known is not None and not _is_single(known):
            problem = "has categories that are not finite float32 numbers, as the target needs"
        else:
            continue
        raise ValueError(
            f"{caller} cannot express this {view.owner}: {label_of(view, column)} {problem}. "
            + advice
        )


def _is_single(values: NDArray[Any]) -> bool:
    if values.dtype == object:
        return False
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)
    return bool(np.isfinite(single).all()) and single.tolist() == values.tolist()


def _target_encodings(view: TreeSum) -> dict[int, Floats]:
    """Return the value for each category of those features that are target encodings."""
    if view.encoder is None:
        return {}
    columns = (column for table in view.encoder.tables for column in table.T)
    return dict(enumerate(columns, len(view.encoder.kept)))


def _set_splits(
    view: TreeSum, tree: WeightedTree, encodings: dict[int, Floats]
) -> dict[int, _SetSplit]:
    """Find the splits that part categories: as sets, or by a threshold on their target encoding."""
    arrays, columns, sources = tree.arrays, tree.columns(), view.sources
    ordered = [column for column, own in view.schema.options.items() if own.is_ordered]
    is_set = np.isnan(arrays.threshold) | np.isin(columns, list(encodings))
    is_set |= np.isin(sources[np.maximum(columns, 0)], ordered)
    splits = {}
    for node in np.flatnonzero(is_set & (arrays.right != LEAF)).tolist():
        codes: NDArray[Any] = arrays.listed(node)
        rest_is_left = arrays.missing_left[node]
        if (encoding := encodings.get(columns[node])) is not None:
            is_left = encoding <= arrays.threshold[node]
            codes, rest_is_left = np.flatnonzero(is_left[:-1] != is_left[-1]), is_left[-1]
        known = view.schema.categories[sources[columns[node]]]
        if encoding is None and sources[columns[node]] in ordered:
            codes = np.flatnonzero(
                (np.arange(len(known)) <= arrays.threshold[node]) != rest_is_left
            )
        lists_missing = view.schema.options_of(sources[columns[node]]).unseen_code in codes.tolist()
        if lists_missing:  # the gaps go where unseen values do
            codes, rest_is_left = np.setdiff1d(np.arange(len(known)), codes), not rest_is_left
        children = node + 1, int(arrays.right[node])
        listed, rest = children[::-1] if rest_is_left else children
        splits[node] = _SetSplit(np.sort(known[codes]), listed, rest, lists_missing)
    return splits


def _added_nodes(tree: WeightedTree, splits: dict[int, _SetSplit]) -> int:
    if not splits:
        return 0
    right = tree.arrays.right.tolist()
    sizes = [1] * len(right)
    for node in reversed(range(len(right))):
        if (split := splits.get(node)) is not None:
            n_values = max(1, len(split.values))
            sizes[node] = n_values * (2 + sizes[split.listed]) + (n_values + 1) * sizes[split.rest]
        elif right[node] != LEAF:
            sizes[node] += sizes[node + 1] + sizes[right[node]]
    return sizes[0] - len(right)


def _unrolled(tree: PlainTree, splits: dict[int, _SetSplit]) -> PlainTree:
    """Replace each set split by a binary search among its segments."""
    rows = []  # the origin, share, threshold and side of missing values of each new node
    stack: list[tuple[int, float, range | None]] = [(0, 1.0, None)]
    while stack:
        node, share, segments = stack.pop()
        split = splits.get(node)
        if split is None:
            rows.append((node, share, tree.threshold[node], tree.missing_left[node]))
            if tree.right[node] != LEAF:
                stack += [(int(tree.right[node]), share, None), (node + 1, share, None)]
            continue
        n_values = len(split.values)
        segments = segments or range(2 * n_values + 1)
        if not n_values:  # no row takes the other side, which still counts in expectations
            rows.append((node, share, np.inf, not split.lists_missing))
            stack += [(split.listed, share, None), (split.rest, share, None)]
        elif len(segments) > 1:
            half = len(segments) // 2
            # Missing values go to segment 0, a gap, or to segment 1, a listed value.
            goes_left = segments[half] > split.lists_missing
            rows.append((node, share, split.cut(segments[half - 1]), goes_left))
            stack += [(node, share, segments[half:]), (node, share, segments[:half])]
        elif segments[0] % 2:
            stack.append((split.listed, share / n_values, None))
        else:
            stack.append((split.rest, share / (n_values + 1), None))
    origin, shares, threshold, missing_left = map(np.array, zip(*rows, strict=True))
    right = _topology.link((tree.right[origin] != LEAF).view(np.uint8))
    return PlainTree(right, tree.feature[origin], threshold, missing_left, origin, shares)


def plain_trees(
    view: TreeSum, caller: str, advice: str, *, rounds_input: bool, may_copy: bool = True
) -> list[PlainTree]:
    """Restate each tree with thresholds on the input's columns, or say why it cannot be done.

    The target rounds its input to float32 if ``rounds_input``, and otherwise its thresholds.
    """
    _check_columns(view, caller, advice)
    encodings, sources = _target_encodings(view), view.sources
    trees, splits = [], [_set_splits(view, weighted, encodings) for weighted in view.trees]
    joined = np.concatenate([weighted.arrays.threshold for weighted in view.trees])
    distinct, places = np.unique(joined, return_inverse=True)
    ends = np.cumsum([len(weighted.arrays.right) for weighted in view.trees])
    thresholds = np.split(moved(distinct, rounds_input=rounds_input)[places], ends[:-1])
    for weighted, threshold in zip(view.trees, thresholds, strict=True):
        arrays, count = weighted.arrays, len(weighted.arrays.right)
        feature = np.where(
            arrays.right == LEAF, UNDEFINED, sources[np.maximum(weighted.columns(), 0)]
        )
        whole = np.arange(count), np.ones(count)
        trees.append(PlainTree(arrays.right, feature, threshold, arrays.missing_left, *whole))
    pairs = list(zip(trees, splits, strict=True))
    if sum(map(_added_nodes, view.trees, splits)) > _MOST_ADDED_NODES * may_copy:
        columns = sorted({tree.feature[node] for tree, own in pairs for node in own})
        cost = f"add over {_MOST_ADDED_NODES:,} nodes" if may_copy else "change its paths"
        raise ValueError(
            f"{caller} cannot express this {view.owner}: it splits sets of categories "
            f"({'; '.join(label_of(view, column) for column in columns)}), and the target has only "
            f"thresholds, which would {cost}. {advice}"
        )
    return [_unrolled(tree, own) if own else tree for tree, own in pairs]
