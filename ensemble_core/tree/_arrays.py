"""The plain arrays that describe a fitted tree, and their compact stored form."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._native import _topology

LEAF = -1
UNDEFINED = -2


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


def _narrow(values: NDArray[Any]) -> NDArray[Any]:
    """Return the same numbers in the smallest type that holds them all exactly."""
    if values.size == 0:
        return values.astype(np.uint8)
    largest = values.max()
    with np.errstate(invalid="ignore", over="ignore"):
        if values.min() >= 0 and largest < 2**32:
            whole = values.astype(np.min_scalar_type(int(largest)))
            if np.array_equal(whole, values):
                return whole
        single = values.astype(np.float32)
    return single if values.dtype.kind == "f" and np.array_equal(single, values) else values


def _pack_numbers(values: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """Narrow an array, and leave its zeros out where a mask costs less than they do."""
    flat = _narrow(values.ravel())
    nonzero = flat != 0
    if (flat.size - np.count_nonzero(nonzero)) * flat.itemsize * 8 > flat.size + 512:
        return {"mask": np.packbits(nonzero), "values": flat[nonzero]}
    return {"values": flat}


def _require(condition: Any, problem: str) -> None:
    if not condition:
        raise ValueError(f"The stored tree is damaged: {problem}.")


def _unpack_bits(bits: NDArray[np.uint8], size: int) -> NDArray[np.bool_]:
    _require(bits.dtype == np.uint8 and bits.shape == (-(-size // 8),), "a mask has a bad size")
    return np.unpackbits(bits, count=size).view(bool)


def _unpack_numbers(packed: dict[str, NDArray[Any]], size: int, dtype: type) -> NDArray[Any]:
    values = packed["values"]
    if "mask" not in packed:
        _require(values.shape == (size,), "an array has the wrong length")
        return values.astype(dtype)
    nonzero = _unpack_bits(packed["mask"], size)
    _require(values.shape == (np.count_nonzero(nonzero),), "an array has the wrong length")
    result: NDArray[Any] = np.zeros(size, dtype)
    result[nonzero] = values
    return result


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
    numbers: dict[str, NDArray[Any]] = {
        "feature": tree.feature[is_split],
        "threshold": threshold[~np.isnan(threshold)],
        "n_listed": n_listed[is_split] if n_listed.size else np.zeros(threshold.size),
        "categories": tree.categories,
        "leaf_count": tree.leaf_count,
        "leaf_weight": tree.leaf_weight,
        "leaf_impurity": tree.leaf_impurity,
        "leaf_value": totals if as_totals else tree.leaf_value,
        "inner_impurity": tree.inner_impurity,
        "inner_value": tree.inner_value,
    }
    return {
        "n_nodes": is_split.size,
        "width": tree.leaf_value.shape[1],
        "values_are_totals": as_totals,
        "has_inner": tree.inner_impurity.size > 0,
        "is_split": np.packbits(is_split),
        "missing_left": np.packbits(tree.missing_left[is_split]),
        **{name: _pack_numbers(values) for name, values in numbers.items()},
    }


def _expand_categories(
    state: dict[str, Any], n_listed: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    _require(n_listed.min() >= 0 and n_listed.max() < 2**31, "a category list has a bad length")
    offsets = np.concatenate([[0], np.cumsum(n_listed)])
    codes = _unpack_numbers(state["categories"], int(offsets[-1]), np.int32)
    if codes.size == 0:
        return offsets[:0].copy(), codes
    falls = np.flatnonzero(np.diff(codes) <= 0) + 1
    _require(codes.min() >= 0 and codes.max() < 2**31 - 1, "a category is out of range")
    _require(np.isin(falls, offsets).all(), "a category list is out of order")
    return offsets, codes


def expand(state: dict[str, Any], n_features: int) -> TreeArrays:
    """Rebuild a tree's arrays, checking every index that native code will follow."""
    n_nodes, width = int(state["n_nodes"]), int(state["width"])
    _require(n_nodes > 0 and width > 0, "it is empty")
    is_split = _unpack_bits(state["is_split"], n_nodes)
    right = _topology.link(is_split.view(np.uint8))
    splits = np.flatnonzero(is_split)
    n_leaves = n_nodes - splits.size
    n_inner = splits.size if state["has_inner"] else 0

    def at_splits(values: NDArray[Any], elsewhere: float, dtype: type) -> NDArray[Any]:
        result: NDArray[Any] = np.full(n_nodes, elsewhere, dtype)
        result[splits] = values
        return result

    def read(name: str, size: int, dtype: type = np.float64) -> NDArray[Any]:
        return _unpack_numbers(state[name], size, dtype)

    feature = read("feature", splits.size, np.int32)
    _require(((feature >= 0) & (feature < n_features)).all(), "a feature is out of range")
    n_listed = read("n_listed", splits.size, np.int64)
    offsets, categories = _expand_categories(state, at_splits(n_listed, 0, np.int64))
    numeric = splits[n_listed == 0]
    threshold = at_splits(np.full(1, np.nan), UNDEFINED, np.float64)
    threshold[numeric] = read("threshold", numeric.size)
    _require(not np.isnan(threshold[numeric]).any(), "a threshold is not a number")
    leaf_weight = read("leaf_weight", n_leaves)
    leaf_value = read("leaf_value", n_leaves * width).reshape(n_leaves, width)
    if state["values_are_totals"]:
        leaf_value /= leaf_weight[:, None]
    return TreeArrays(
        feature=at_splits(feature, UNDEFINED, np.int32),
        right=right,
        threshold=threshold,
        missing_left=at_splits(_unpack_bits(state["missing_left"], splits.size), 0, np.uint8),
        category_offsets=offsets,
        categories=categories,
        leaf_count=read("leaf_count", n_leaves, np.int32),
        leaf_weight=leaf_weight,
        leaf_impurity=read("leaf_impurity", n_leaves),
        leaf_value=leaf_value,
        inner_impurity=read("inner_impurity", n_inner),
        inner_value=read("inner_value", n_inner * width).reshape(n_inner, width),
    )
