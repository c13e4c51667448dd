"""A fitted tree, with the attributes of scikit-learn's ``tree_``."""

from collections.abc import Sequence
from functools import cached_property
from operator import index
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from .._data import Features, Schema
from .._native import _topology
from .._native._criteria import divergences
from .._storage import Stored, require
from .._utils.typing import Floats
from .arrays import LEAF, TreeArrays, WeightedTree, compact, expand
from .criteria import CRITERIA
from .predictor import Predictor


def _exponent(values: Floats) -> int:
    """Return the power of two that the largest magnitude lies below."""
    return int(np.frexp(np.abs(values).max())[1])


def _frozen(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.flags.writeable = False
    return view


class _derived:
    """A read-only attribute that is computed on first use."""

    def __init__(self, compute: Any) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, tree: Any, owner: type) -> Any:
        if tree is None:
            return self
        if self not in tree._cache:
            tree._cache[self] = _frozen(self._compute(tree))
        return tree._cache[self]

    def __set__(self, tree: Any, value: Any) -> None:
        raise AttributeError("The arrays of a fitted tree are read-only.")


class Tree(Stored):
    """The nodes of one tree, in preorder. It never changes once made.

    ``n_classes`` has an entry for each output, 1 in regression. A node's row of values holds
    ``max(n_classes)`` numbers for each output. ``pooling`` names the criterion by which the inner
    nodes follow from the leaves, if ``arrays`` does not hold them.
    """

    _stored_name = "Tree"

    def __init__(
        self,
        arrays: TreeArrays,
        n_features: int,
        n_classes: Sequence[int] | None = None,
        pooling: str | None = None,
    ) -> None:
        width = arrays.leaf_value.shape[1]
        self._arrays = arrays
        self._n_classes = (1,) * width if n_classes is None else tuple(map(int, n_classes))
        self._pooling = pooling
        self._cache: dict[_derived, NDArray[Any]] = {}
        self.n_features = n_features
        self.n_outputs = len(self._n_classes)
        self.max_n_classes = max(self._n_classes)
        self.node_count = self.capacity = len(arrays.right)
        self.n_leaves = len(arrays.leaf_count)

    @cached_property
    def _predictor(self) -> Predictor:
        tree = WeightedTree(self._arrays, self._arrays.leaf_value)
        return Predictor(lambda: [tree], self.n_features, tree.leaf_values.shape[1])

    def __getstate__(self) -> dict[str, Any]:
        return {
            "n_features": self.n_features,
            "n_classes": list(self._n_classes),
            "pooling": self._pooling,
            "nodes": compact(self._arrays),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        n_features = index(state["n_features"])
        arrays = expand(state["nodes"], n_features)
        Tree.__init__(self, arrays, n_features, state["n_classes"], state["pooling"])
        width = self.n_outputs * self.max_n_classes
        require(min(self._n_classes) > 0 and width == arrays.leaf_value.shape[1], "classes")
        require(self._pooling is None or CRITERIA[self._pooling].has_divergence, "criterion")

    def __deepcopy__(self, memo: dict[int, Any]) -> "Tree":
        return self

    def _with(self, **changes: NDArray[Any]) -> "Tree":
        """Return a tree that differs in the named fields of ``TreeArrays``."""
        arrays = self._arrays._replace(**changes)
        return Tree(arrays, self.n_features, self._n_classes, self._pooling)

    @property
    def n_classes(self) -> NDArray[np.intp]:
        """The number of classes of each output."""
        return np.array(self._n_classes, np.intp)

    @property
    def max_depth(self) -> int:
        """The number of splits on the longest path."""
        return int(_topology.depths(self._arrays.right).max())

    @_derived
    def children_left(self) -> NDArray[np.intp]:
        """Each node's left child, or -1."""
        return np.where(self._arrays.right == LEAF, LEAF, np.arange(1, self.node_count + 1))

    @_derived
    def children_right(self) -> NDArray[np.intp]:
        """Each node's right child, or -1."""
        return self._arrays.right.astype(np.intp)

    @_derived
    def feature(self) -> NDArray[np.intp]:
        """The feature of each split; -2 at a leaf."""
        return self._arrays.feature.astype(np.intp)

    @_derived
    def threshold(self) -> Floats:
        """Values up to it go left. NaN at a categorical split, -2 at a leaf."""
        return self._arrays.threshold

    @_derived
    def missing_go_to_left(self) -> NDArray[np.uint8]:
        """Whether missing values, and categories that the node never saw, go left."""
        return self._arrays.missing_left

    @_derived
    def n_node_samples(self) -> NDArray[np.intp]:
        """The number of distinct training rows in each node."""
        return self._subtree_sums(self._arrays.leaf_count).astype(np.intp)

    @_derived
    def weighted_n_node_samples(self) -> Floats:
        """The weight of the training rows in each node."""
        return self._subtree_sums(self._arrays.leaf_weight)

    @_derived
    def value(self) -> Floats:
        """Each node's prediction, of shape ``(node_count, n_outputs, max_n_classes)``."""
        values = self._node_values(self._subtree_sums(self._arrays.leaf_weight))
        return values.reshape(self.node_count, self.n_outputs, self.max_n_classes)

    @_derived
    def impurity(self) -> Floats:
        """Each node's impurity."""
        return self._node_impurities(self._subtree_sums(self._arrays.leaf_weight))

    def split_categories(self, node: int) -> NDArray[np.int32]:
        """Return the codes that a split sends to the side that missing values do not take.

        A code is a position in the estimator's ``categories_`` for that feature. The result is
        empty unless the split is categorical.
        """
        if not 0 <= node < self.node_count:
            raise IndexError(f"There is no node {node} in a tree of {self.node_count}.")
        return _frozen(self._arrays.listed(node))

    def _by_node(self, at_leaves: NDArray[Any], at_splits: Floats | float = 0.0) -> Floats:
        is_leaf = self._arrays.right == LEAF
        result = np.empty((self.node_count, *at_leaves.shape[1:]))
        result[is_leaf] = at_leaves
        result[~is_leaf] = at_splits
        return result

    def _subtree_sums(self, at_leaves: NDArray[Any], at_splits: Floats | float = 0.0) -> Floats:
        sums = self._by_node(at_leaves, at_splits)
        _topology.sum_subtrees(self._arrays.right, sums.reshape(self.node_count, -1))
        return sums

    def _families(self) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.int32]]:
        splits = np.flatnonzero(self._arrays.right != LEAF)
        return splits, splits + 1, self._arrays.right[splits]

    def _node_values(self, weight: Floats) -> Floats:
        arrays = self._arrays
        if self._pooling is None:
            return self._by_node(arrays.leaf_value, arrays.inner_value)
        # Powers of two change no bit, and keep the products from overflowing or vanishing.
        heft = _exponent(weight[:1])
        lift, drop = max(-heft, 0), max(_exponent(arrays.leaf_value) + max(heft, 0) - 1020, 0)
        products = np.ldexp(arrays.leaf_value, -drop) * np.ldexp(arrays.leaf_weight, lift)[:, None]
        means = np.ldexp(self._subtree_sums(products) / np.ldexp(weight, lift)[:, None], drop)
        means[arrays.right == LEAF] = arrays.leaf_value
        return means

    def _node_impurities(self, weight: Floats) -> Floats:
        arrays = self._arrays
        if self._pooling is None:
            return self._by_node(arrays.leaf_impurity, arrays.inner_impurity)
        losses = arrays.leaf_impurity * arrays.leaf_weight
        impurity = self._subtree_sums(losses, self._gains(weight)) / weight
        impurity[arrays.right == LEAF] = arrays.leaf_impurity
        return impurity

    def _gains(self, weight: Floats, is_relative: bool = False) -> Floats:
        """Return each split's decrease of impurity, times its node's weight.

        If ``is_relative``, the unit is any in which squares neither overflow nor vanish.
        """
        splits, left, right = self._families()
        if self._pooling is None:
            with np.errstate(over="ignore", invalid="ignore"):
                loss = self._node_impurities(weight) * weight
                gains = loss[splits] - loss[left] - loss[right]
                if not is_relative or np.isfinite(gains.sum()):
                    return gains
            # The stored impurities overflowed; the squared error's gains stand in for theirs.
        # Each impurity is a mean Bregman divergence from the node's value, so a split gains the
        # divergence of its children's values from their parent's.
        value = self._node_values(weight)
        name, gains = self._pooling or "squared_error", np.zeros(splits.size)
        if is_relative and CRITERIA[name].targets != "classes":
            value = np.ldexp(value, -_exponent(value))
        for child in (left, right):
            gains += weight[child] * divergences(name, value[child], value[splits])
        return gains / (self.n_outputs * CRITERIA[name].unit)

    def compute_feature_importances(self, normalize: bool = True) -> Floats:
        """Return each feature's total decrease of impurity, for a unit of weight at the root."""
        weight = self._subtree_sums(self._arrays.leaf_weight)
        if self._pooling is None:  # a huge weight times a stored impurity could overflow
            weight = np.ldexp(weight, -_exponent(weight))
        features = self._arrays.feature[self._arrays.right != LEAF]
        gains = np.bincount(features, self._gains(weight, normalize), self.n_features) / weight[0]
        total = gains.sum()
        return gains / total if normalize and total > 0 else gains

    def compute_node_depths(self) -> NDArray[np.int64]:
        """Return the number of nodes on the path to each node: 1 at the root."""
        return _topology.depths(self._arrays.right) + 1

    def _read(self, X: ArrayLike) -> Features:
        return Schema.numeric(self.n_features).transform(X, "Tree")

    def apply(self, X: ArrayLike) -> NDArray[np.int64]:
        """Return the leaf of each row of numbers; categories are given as their codes."""
        return self._predictor.apply(self._read(X), 1)[:, 0]

    def predict(self, X: ArrayLike) -> Floats:
        """Return the ``value`` of each row's leaf, without the axis of outputs if there is one."""
        values = self._predictor.total(self._read(X), 1)
        return values if self.n_outputs == 1 else values.reshape(-1, *self.value.shape[1:])

    def decision_path(self, X: ArrayLike) -> sparse.csr_matrix:
        """Return a sparse matrix that marks the nodes which each row passes."""
        return self._paths(self.apply(X))

    def _paths(self, leaves: NDArray[np.int64]) -> sparse.csr_matrix:
        indptr, indices = _topology.paths(self._arrays.right, np.ascontiguousarray(leaves))
        marks = np.ones(indices.size, np.intp)
        return sparse.csr_matrix((marks, indices, indptr), shape=(leaves.size, self.node_count))
