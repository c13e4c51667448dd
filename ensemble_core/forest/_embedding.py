"""Rows as the leaves that they reach in random trees."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.preprocessing import OneHotEncoder

from .._base import fit_method
from .._ensemble.row_sampling import RowSampling
from .._tree.model import as_configured_sparse
from .._tree.structure import Tree
from .._utils.docstrings import with_parameters
from .._utils.params import BOOLEAN
from ..tree import ExtraTreeRegressor
from ._base import FOREST_RULES, PARAM_DOCS
from ._builder import ForestBuilder
from ._inspection import InspectableForest
from ._noise import read_unlabelled

_PARAM_DOCS = {
    **PARAM_DOCS,
    "sparse_output": ("bool", "Whether ``transform`` returns CSR or an array."),
}


@with_parameters(_PARAM_DOCS)
class RandomTreesEmbedding(TransformerMixin, InspectableForest):
    """Encodes each row with one 1 for each random tree, in the column of its leaf.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    estimators_ : list of ExtraTreeRegressor
    estimator_, estimators_samples_, feature_importances_, n_outputs_
        As for any forest.
    one_hot_encoder_ : OneHotEncoder
        Maps the result of ``apply`` to that of ``transform``.
    n_features_in_, feature_names_in_, is_categorical_, categories_
        As for a single tree.

    Examples
    --------
    >>> from ensemble_core import RandomTreesEmbedding
    >>> embedding = RandomTreesEmbedding(3, max_depth=1, sparse_output=False, random_state=0)
    >>> embedding.fit_transform([[0.0], [1.0]])
    array([[1., 0., 1., 0., 1., 0.],
           [0., 1., 0., 1., 0., 1.]])
    """

    _stored_name = "RandomTreesEmbedding"
    _tree_class = ExtraTreeRegressor
    _rules: ClassVar = {**FOREST_RULES, "sparse_output": BOOLEAN}

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_depth: int | None = 5,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        sparse_output: bool = True,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        categorical_features: Any = "from_dtype",
    ) -> None:
        self._keep_params(locals())

    @fit_method
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Grow the trees on the rows of ``X``. ``y`` is there only for pipelines to pass."""
        return self._fit(X, y, sample_weight)

    def _plan(self, X: Any, y: Any, sample_weight: Any) -> ForestBuilder:
        training = read_unlabelled(self, X, sample_weight, keeps_order=True)
        return self._job(training, self._template(max_features=1), RowSampling(training, None))

    def _set_fitted(self, job: ForestBuilder, trees: Sequence[Tree], X: Any) -> None:
        super()._set_fitted(job, trees, X)
        self.n_outputs_ = 1

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and return the encoding of the same rows."""
        return self.fit(X, y, sample_weight).transform(X)

    def _leaf_nodes(self) -> list[NDArray[np.intp]]:
        trees = self._fitted_tree_store().trees()
        return [np.flatnonzero(tree.children_right < 0) for tree, _ in trees]

    def transform(self, X: Any) -> Any:
        """Return a matrix with a column for each leaf of each tree."""
        columns = self.apply(X)
        n_rows, n_trees = columns.shape
        width = 0
        for number, (tree, _) in enumerate(self._tree_store.trees()):
            leaves_so_far = np.cumsum(tree.children_right < 0)
            columns[:, number] = (leaves_so_far + (width - 1))[columns[:, number]]
            width += leaves_so_far[-1]
        starts = np.arange(n_rows + 1) * n_trees
        matrix = sparse.csr_matrix(
            (np.ones(columns.size), columns.ravel(), starts), (n_rows, width)
        )
        return as_configured_sparse(matrix) if self.sparse_output else matrix.toarray()

    @property
    def one_hot_encoder_(self) -> OneHotEncoder:
        """An encoder that maps the result of ``apply`` to that of ``transform``."""
        leaves = self._leaf_nodes()
        encoder = OneHotEncoder(categories=leaves, sparse_output=self.sparse_output)
        return encoder.fit([[nodes[0] for nodes in leaves]])

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return ``randomtreesembedding_{tree}_{node}`` for each column of the encoding.

        ``input_features``, if given, must agree with the columns at fit.
        """
        schema = self._fitted_schema()
        if input_features is not None:
            if schema.names is not None and list(input_features) != schema.names.tolist():
                raise ValueError("input_features is not equal to feature_names_in_.")
            if len(input_features) != schema.n_features:
                raise ValueError(
                    "input_features should have length equal to number of features "
                    f"({schema.n_features}), got {len(input_features)}."
                )
        names = [
            f"randomtreesembedding_{number}_{node}"
            for number, nodes in enumerate(self._leaf_nodes())
            for node in nodes
        ]
        return np.array(names, dtype=object)
