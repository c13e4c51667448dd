"""The plain arrays that describe a fitted tree, and their compact stored form."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._native._unpacking import unpack, unpack_many
from .._storage import require

LEAF = -1
UNDEFINED = -2

# The codes that pyx/_unpacking.pyx reads.
_VALUES_ARE_TOTALS, _HAS_INNER = 1, 2
_NUMBER_TYPES = tuple(map(np.dtype, ("u1", "<u2", "<u4", "<f4", "<f8")))
_IS_MASKED = 8


class TreeArrays(NamedTuple):
    """One tree in preorder: node 0 is the root, and a split's left child is the next node.

    A numeric split sends ``x <= threshold`` left. A categorical split has a NaN threshold, and
    lists in ``categories[category_offsets[i]:category_offsets[i + 1]]`` the codes that go to the
    side that missing values do not take; both arrays are empty if no split is categorical.

    ``leaf_*`` have a row for each leaf and ``inner_*`` for each split, in the same order as the
    nodes. The latter are empty when they follow from the former.
    """

    feature: NDArray[np.int32]
    right: NDArray[np.int32]
    threshold: NDArray[np.float64]
    missing_left: NDArray[np.uint8]
    category_offsets: NDArray[np.int64]
    categories: NDArray[np.int32]
    leaf_count: NDArray[np.int32]
    leaf_weight: NDArray[np.float64]
    leaf_impurity: NDArray[np.float64]
    leaf_value: NDArray[np.float64]
    inner_impurity: NDArray[np.float64]
    inner_value: NDArray[np.float64]

    def listed(self, node: int) -> NDArray[np.int32]:
        """Return the codes that a node lists, if any."""
        offsets = self.category_offsets
        return (
            self.categories[offsets[node] : offsets[node + 1]] if offsets.size else self.categories
        )


as_arrays = partial(tuple.__new__, TreeArrays)  # ``_make`` would run Python for each tree


class WeightedTree(NamedTuple):
    """One tree of a sum: it adds a row of ``leaf_values`` to the outputs from ``first_output`` on.

    ``feature_map`` gives the column of ``X`` for each of the tree's features, if they differ.
    """

    arrays: TreeArrays
    leaf_values: NDArray[np.float64]
    first_output: int = 0
    feature_map: NDArray[np.int32] | None = None

    def columns(self) -> NDArray[np.int32]:
        """Return the column of ``X`` that each node tests; at a leaf it means nothing."""
        feature = self.arrays.feature
        return feature if self.feature_map is None else self.feature_map[np.maximum(feature, 0)]


def _narrow(values: NDArray[Any]) -> NDArray[Any]:
    """Return the same numbers in the smallest of the stored types that holds them all exactly."""
    if values.size == 0:
        return values.astype(np.uint8)
    largest = values.max()
    with np.errstate(invalid="ignore", over="ignore"):
        if values.min() >= 0 and largest < 2**32:
            whole = values.astype(np.min_scalar_type(int(largest)).newbyteorder("<"))
            if np.array_equal(whole, values):
                return whole
        single = values.astype("<f4")
    return single if np.array_equal(single, values) else values.astype("<f8", copy=False)


def _pack_numbers(values: NDArray[Any]) -> bytes:
    """Narrow an array, and leave its zeros out where a mask costs less than they do."""
    flat = _narrow(values.ravel())
    code, nonzero = _NUMBER_TYPES.index(flat.dtype), flat != 0
    if (flat.size - np.count_nonzero(nonzero)) * flat.itemsize * 8 > flat.size + 8:
        return bytes([code | _IS_MASKED]) + np.packbits(nonzero).tobytes() + flat[nonzero].tobytes()
    return bytes([code]) + flat.tobytes()


def compact(tree: TreeArrays) -> dict[str, Any]:
    """Return the state from which :func:`expand` gives back the same numbers."""
    is_split = tree.right >= 0
    threshold = tree.threshold[is_split]
    n_listed = np.diff(tree.category_offsets)
    # Class shares are ratios of small whole numbers, which take far less room than the shares.
    weight = tree.leaf_weight[:, None]
    with np.errstate(all="ignore"):
        totals = np.rint(tree.leaf_value * weight)
        as_totals = np.array_equal(totals / weight, tree.leaf_value)
    numbers = (
        tree.feature[is_split],
        n_listed[is_split] if n_listed.size else np.zeros(threshold.size),
        tree.categories,
        threshold[~np.isnan(threshold)],
        tree.leaf_count,
        tree.leaf_weight,
        tree.leaf_impurity,
        totals if as_totals else tree.leaf_value,
        tree.inner_impurity,
        tree.inner_value,
    )
    parts = (
        bytes([_VALUES_ARE_TOTALS * as_totals | _HAS_INNER * (tree.inner_impurity.size > 0)]),
        np.packbits(is_split).tobytes(),
        np.packbits(tree.missing_left[is_split]).tobytes(),
        *map(_pack_numbers, numbers),
    )
    return {"n_nodes": is_split.size, "width": tree.leaf_value.shape[1], "data": b"".join(parts)}


def expand(state: dict[str, Any], n_features: int) -> TreeArrays:
    """Rebuild a tree's arrays, checking every index that native code will follow."""
    require(state.keys() == {"n_nodes", "width", "data"}, "tree, which has other parts")
    owner = unpack(state["data"], state["n_nodes"], state["width"], n_features)
    return TreeArrays(*owner.arrays())


def expand_many(runs: list[dict[str, Any]], n_features: int) -> list[TreeArrays]:
    """The same for the result of ``joined_states``."""
    return [
        tree
        for run in runs
        for tree in map(
            as_arrays, unpack_many(run["data"], run["n_nodes"], run["width"], n_features)
        )
    ]
