"""Leaves, paths and importances, for forests whose trees all see every feature."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._tree.model import as_configured_sparse
from .._utils.typing import Floats
from ._base import BaseForest


class InspectableForest(BaseForest):
    """A forest that can say where rows go, and which features send them there."""

    def apply(self, X: Any) -> NDArray[np.int64]:
        """Return the leaf that each row reaches in each tree, of shape (rows, trees)."""
        return self._leaves(X, self._read(X))

    def decision_path(self, X: Any) -> tuple[Any, NDArray[np.int64]]:
        """Return the trees' matrices of visited nodes side by side, and where each one starts."""
        features = self._read(X)
        if self._predictor() is None:
            paths = [member.decision_path(X) for member in self.estimators_]
        else:
            pairs = zip(self._tree_store.trees(), self._leaves(X, features).T, strict=True)
            paths = [tree._paths(leaves) for (tree, _), leaves in pairs]
        starts = np.cumsum([0] + [path.shape[1] for path in paths])
        return as_configured_sparse(sparse.hstack(paths, format="csr")), starts

    @property
    def feature_importances_(self) -> Floats:
        """The mean of the trees' importances, scaled to sum to 1; all 0 if no tree has a split."""
        total = np.zeros(self._fitted_schema().n_features)
        for tree, _ in self._tree_store.trees():
            total += tree.compute_feature_importances()
        return total / total.sum() if total.any() else total
