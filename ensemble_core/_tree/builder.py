"""The one way into the compiled grower of exact, binned and random splits."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._data import Features
from .._native._encoding import Columns
from .._native._grower import TreeGrower
from .._native._nodes import FlatTreeOwner
from .._native._row_draws import RowDraws
from .._utils.params import INT32_MAX
from .._utils.threads import thread_count
from .._utils.typing import Floats
from .arrays import TreeArrays
from .config import TreeConfig
from .copies import find_originals
from .criteria import CRITERIA
from .pruning import prune
from .structure import Tree

# Keeping every column sorted costs about a third of sorting it anew in each node.
_PRESORT_SHARE = 1 / 3
_NARROW = 256  # columns of which a node may draw several from one cache line of a row


class Grower:
    """Encodes a table once, then grows any number of trees on it, one call at a time.

    ``row_share`` is the part of the rows that a tree will see, which decides what is worth
    preparing. ``weights`` matter only to the bins, and ``y`` only to find the copies of a row.
    """

    def __init__(
        self,
        features: Features,
        n_categories: NDArray[np.int32],
        tree_config: TreeConfig,
        *,
        y: NDArray[Any] | None = None,
        n_jobs: int | None = None,
        max_bins: int | None = None,
        weights: Floats | None = None,
        row_share: float = 1.0,
        keeps_inner: bool = False,
    ) -> None:
        self._config = tree_config
        self._n_threads = thread_count(n_jobs)
        self._n_rows, self._n_features = features.shape
        is_dense = not sparse.issparse(features)
        by_row = None
        # Random splits read the values themselves: large nodes by column, and small ones by row.
        reads_values = (
            tree_config.random_splits and is_dense and max_bins is None and row_share > 0.1
        )
        if reads_values and self._n_features <= _NARROW:
            features, by_row = np.asfortranarray(features), np.ascontiguousarray(features)
        share = (
            min(tree_config.max_features or self._n_features, self._n_features) / self._n_features
        )
        columns = Columns(
            features,
            n_categories,
            max_bins=min(max_bins or 0, INT32_MAX),
            weights=weights,
            presort=not tree_config.random_splits and share >= _PRESORT_SHARE and row_share > 0.1,
            leave_raw=tree_config.random_splits,
            by_row=by_row,
            lists_stored=not is_dense and row_share > 0.1,
            n_threads=self._n_threads,
        )
        constraints = tree_config.monotonic_cst
        if constraints is not None:
            constraints = np.array(constraints, np.int8).reshape(self._n_features)
            constraints = constraints if constraints.any() else None
        is_pooled = CRITERIA[tree_config.criterion].has_divergence and constraints is None
        is_pooled = is_pooled and not keeps_inner
        self._pooling = tree_config.criterion if is_pooled else None
        masks = tree_config._interaction_masks(self._n_features)
        originals = None
        if y is not None and not tree_config.random_splits:
            originals = find_originals(features, n_categories, y.reshape(self._n_rows, -1))
        limits = tree_config._limits()
        self.native = TreeGrower(columns, limits, constraints, masks, not is_pooled, originals)

    def _run(
        self,
        y: NDArray[Any],
        n_classes: Sequence[int] | None,
        weights: Floats | None,
        seeds: Sequence[int] | NDArray[Any],
        features: NDArray[Any] | None,
        **options: Any,
    ) -> list[FlatTreeOwner]:
        weights = np.ones(self._n_rows) if weights is None else np.ascontiguousarray(weights)
        hessians = options.get("hessians")
        if any(len(rows) != self._n_rows for rows in (y, weights, hessians) if rows is not None):
            raise ValueError("Targets, weights and Hessians need one entry for each row.")
        if (self._config.criterion == "newton") != (hessians is not None and y.shape[1] == 1):
            raise ValueError("The second-order gain, and only it, takes one column of Hessians.")
        with np.errstate(over="ignore"):
            if not 0 < weights.sum() < np.inf:
                raise ValueError("The weights must have a positive, finite sum.")
        if features is not None:
            features = np.ascontiguousarray(features, np.int32).reshape(len(seeds), -1)
            if not 0 <= features.min() <= features.max() < self._n_features:
                raise ValueError("A tree's features must be columns of the table.")
        return self.native.grow(
            np.ascontiguousarray(y),
            1 if n_classes is None else max(n_classes),
            weights,
            np.asarray(seeds, np.uint64),
            self._n_threads,
            features=features,
            **options,
        )

    def _tree(self, owner: FlatTreeOwner, n_classes: Sequence[int] | None) -> Tree:
        return Tree(TreeArrays(*owner.arrays()), self._n_features, n_classes, self._pooling)

    def grow(
        self,
        y: NDArray[Any],
        weights: Floats | None,
        seed: int,
        *,
        n_classes: Sequence[int] | None = None,
        hessians: Floats | None = None,
        allowed_features: NDArray[Any] | None = None,
    ) -> tuple[Tree, NDArray[np.int32]]:
        """Grow one tree on ``y``, of shape (rows, outputs): class codes, targets or gradients.

        Also returns each row's leaf, as a row of ``TreeArrays.leaf_value``; -1 at weight 0.
        """
        leaf_of_row = np.full(self._n_rows, -1, np.int32)
        (owner,) = self._run(
            y,
            n_classes,
            weights,
            [seed],
            allowed_features,
            hessians=None if hessians is None else np.ascontiguousarray(hessians).reshape(-1),
            leaf_of_row=leaf_of_row,
        )
        tree = self._tree(owner, n_classes)
        if self._config.ccp_alpha == 0:
            return tree, leaf_of_row
        tree, new_leaf = prune(tree, self._config.ccp_alpha)
        return tree, np.append(new_leaf, -1).astype(np.int32)[leaf_of_row]

    def grow_many(
        self,
        y: NDArray[Any],
        weights: Floats | None,
        seeds: Sequence[int] | NDArray[Any],
        *,
        n_classes: Sequence[int] | None = None,
        draws: RowDraws | None = None,
        balances_classes: bool = False,
        allowed_features: NDArray[Any] | None = None,
    ) -> list[Tree]:
        """Grow a tree for each seed, on the rows that it ``draws`` or else on the weighted rows.

        ``allowed_features`` has a row of column numbers for each tree.
        """
        if draws is not None and draws.n_rows != self._n_rows:
            raise ValueError("The draws are from another table.")
        owners = self._run(
            y,
            n_classes,
            weights,
            seeds,
            allowed_features,
            draws=draws,
            balances_classes=balances_classes,
        )
        trees = (self._tree(owner, n_classes) for owner in owners)
        alpha = self._config.ccp_alpha
        return [prune(tree, alpha)[0] if alpha else tree for tree in trees]
