"""Minimal cost-complexity pruning of a grown tree."""

import numpy as np
from numpy.typing import NDArray

from .._native import _topology
from .._native._pruning import weakest_links
from .._utils.typing import Floats
from .arrays import LEAF, UNDEFINED, TreeArrays
from .structure import Tree


def _links(tree: Tree) -> tuple[Floats, Floats]:
    weight = tree._subtree_sums(tree._arrays.leaf_weight)
    gains = np.maximum(tree._gains(weight), 0) / weight[0]
    return weakest_links(tree._arrays.right, tree._by_node(np.zeros(tree.n_leaves), gains))


def pruning_path(tree: Tree) -> tuple[Floats, Floats]:
    """Return the alphas at which the tree shrinks, and its leaves' total impurity after each."""
    alphas, costs = _links(tree)
    steps = np.flatnonzero(~np.isnan(costs))
    steps = steps[np.argsort(alphas[steps], kind="stable")]
    arrays = tree._arrays
    unpruned = np.average(arrays.leaf_impurity, weights=arrays.leaf_weight)
    return np.append(0.0, alphas[steps]), np.cumsum(np.append(unpruned, costs[steps]))


def prune(tree: Tree, alpha: float) -> tuple[Tree, NDArray[np.intp]]:
    """Collapse each subtree that gains at most ``alpha`` for each leaf that it adds.

    Also returns the new leaf that each old leaf has become part of.
    """
    return _collapsed(tree, np.flatnonzero(_links(tree)[0] <= alpha))


def prune_weak_splits(tree: Tree, least_gain: float) -> Tree:
    """Collapse each subtree in which every split gains less than so much."""
    is_strong = tree._gains(tree._subtree_sums(tree._arrays.leaf_weight)) >= least_gain
    n_strong = tree._subtree_sums(np.zeros(tree.n_leaves), is_strong * 1.0)  # type: ignore[arg-type]
    return _collapsed(tree, np.flatnonzero((n_strong == 0) & (tree._arrays.right != LEAF)))[0]


def _collapsed(tree: Tree, collapses: NDArray[np.intp]) -> tuple[Tree, NDArray[np.intp]]:
    old = tree._arrays
    # In preorder, a node's descendants are the range that follows it.
    n_leaves_under = tree._subtree_sums(np.ones(tree.n_leaves)).astype(np.intp)
    ends = collapses + 2 * n_leaves_under[collapses] - 1
    size = tree.node_count + 1
    cover = np.bincount(collapses + 1, minlength=size) - np.bincount(ends, minlength=size)
    kept = np.cumsum(cover[:-1]) == 0
    is_split = kept & (old.right != LEAF)
    is_split[collapses] = False
    is_leaf = kept & ~is_split
    is_inner = is_split if tree._pooling is None else np.zeros_like(is_split)

    offsets, categories = old.category_offsets, old.categories
    if offsets.size:
        n_listed = np.diff(offsets)
        categories = categories[np.repeat(is_split, n_listed)]
        offsets = np.append(0, np.cumsum((n_listed * is_split)[kept]))
    value = tree.value.reshape(tree.node_count, -1)
    arrays = TreeArrays(
        feature=np.where(is_split, old.feature, UNDEFINED)[kept],
        right=_topology.link(is_split[kept].view(np.uint8)),
        threshold=np.where(is_split, old.threshold, UNDEFINED)[kept],
        missing_left=(old.missing_left * is_split)[kept],
        category_offsets=offsets if categories.size else offsets[:0],
        categories=categories,
        leaf_count=tree.n_node_samples[is_leaf].astype(np.int32),
        leaf_weight=tree.weighted_n_node_samples[is_leaf],
        leaf_impurity=tree.impurity[is_leaf],
        leaf_value=value[is_leaf],
        inner_impurity=tree.impurity[is_inner],
        inner_value=value[is_inner],
    )
    new_leaf = (np.cumsum(is_leaf) - 1)[old.right == LEAF]
    return Tree(arrays, tree.n_features, tree._n_classes, tree._pooling), new_leaf
