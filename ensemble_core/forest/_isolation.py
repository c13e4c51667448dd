"""The isolation forest: an outlier is a row that few random splits set apart."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OutlierMixin

from .._base import fit_method
from .._data import Features, for_prediction, warn
from .._data.containers import take_columns
from .._ensemble.row_sampling import RowSampling
from .._ensemble.tree_store import columns_of
from .._tree.params import count_features
from .._tree.predictor import Predictor
from .._tree.structure import Tree
from .._tree.tree_sum import TreeSum
from .._utils.docstrings import with_parameters
from .._utils.params import fraction, integer, one_of, real
from .._utils.typing import Floats
from ..tree import ExtraTreeRegressor
from ._base import FOREST_RULES, PARAM_DOCS, BaseForest
from ._builder import ForestBuilder
from ._isolation_input import (
    clip_infinities,
    count_categories,
    rank_by_rarity,
    with_unseen_as_rarest,
)
from ._noise import read_unlabelled

_AUTO_SAMPLES = 256
_PARAM_DOCS = {
    **PARAM_DOCS,
    "max_samples": (
        '"auto", int or float',
        'How many rows each tree draws: a count, a share, or for "auto" up to 256. A row\'s '
        "weight is its chance of being drawn.",
    ),
    "contamination": (
        '"auto" or float',
        'The share of the training rows to call outliers, up to 0.5. With "auto", an outlier is '
        "a row whose paths are shorter than those of an unsuccessful search in a random tree.",
    ),
    "max_features": ("int or float", "How many features each tree may use: a count or a share."),
    "bootstrap": ("bool", "Whether rows are drawn with replacement."),
}


def expected_depth(n_rows: ArrayLike) -> Floats:
    """c(n) = 2 H(n − 1) − 2 (n − 1) / n: the mean depth at which n rows are isolated."""
    n = np.asarray(n_rows, np.float64)
    harmonic = np.log(np.maximum(n - 1, 1)) + np.euler_gamma
    return np.where(n > 2, 2 * harmonic - 2 * (n - 1) / n, n - 1)


@with_parameters(_PARAM_DOCS)
class IsolationForest(OutlierMixin, BaseForest):
    """Finds outliers by how soon random splits isolate them.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    estimators_ : list of ExtraTreeRegressor
    estimator_ : ExtraTreeRegressor
        The unfitted pattern of the members.
    estimators_features_, estimators_samples_ : list of ndarray
        The columns and the rows that each tree drew.
    max_samples_ : int
    offset_ : float
        ``decision_function`` is ``score_samples`` less this.
    n_features_in_, feature_names_in_, is_categorical_, categories_
        As for a single tree.

    Examples
    --------
    >>> from ensemble_core import IsolationForest
    >>> X = [[0.1], [0.2], [0.3], [0.2], [0.1], [90.0]]
    >>> IsolationForest(random_state=0).fit(X).predict([[0.2], [80.0]])
    array([ 1, -1])
    """

    _stored_name = "IsolationForest"
    _tree_class = ExtraTreeRegressor
    _rules: ClassVar = {
        **FOREST_RULES,
        "max_samples": one_of("auto") | integer(1) | fraction(),
        "contamination": one_of("auto") | real(0.0, 0.5, "right"),
        "max_features": integer(1) | fraction(),
    }

    def __init__(
        self,
        *,
        n_estimators: int = 100,
        max_samples: float | str = "auto",
        contamination: float | str = "auto",
        max_features: float = 1.0,
        bootstrap: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        categorical_features: Any = "from_dtype",
    ) -> None:
        self._keep_params(locals())

    def _count_draws(self, n_rows: int) -> int:
        if isinstance(self.max_samples, str):
            return min(_AUTO_SAMPLES, n_rows)
        if not isinstance(self.max_samples, Integral):
            return max(1, int(self.max_samples * n_rows))
        if int(self.max_samples) > n_rows:
            warn(
                f"X has only {n_rows} rows, not {self.max_samples}, so max_samples will be set to "
                "n_samples for estimation."
            )
        return min(int(self.max_samples), n_rows)

    @fit_method
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Grow the trees on the rows of ``X``. ``y`` is there only for pipelines to pass."""
        return self._fit(X, y, sample_weight)

    def _plan(self, X: Any, y: Any, sample_weight: Any) -> ForestBuilder:
        # As a set, a level that training lacks is odd wherever it stands in a declared order.
        training = read_unlabelled(self, X, sample_weight, keeps_order=False)
        counts = count_categories(training)
        if self._warm_schema() is None:
            training = replace(training, schema=with_unseen_as_rarest(training.schema, counts))
        n_rows, n_features = training.features.shape
        n_columns = count_features(self.max_features, n_features)
        if n_columns > n_features:
            raise ValueError(f"max_features must be <= n_features, which is {n_features}.")
        n_draws = self._count_draws(n_rows)
        job = self._job(
            replace(training, features=clip_infinities(training.features)),
            self._template(max_features=1, max_depth=max(1, (n_draws - 1).bit_length())),
            RowSampling(training, n_draws, self.bootstrap),
            n_columns=None if n_columns == n_features else n_columns,
        )
        rarity = rank_by_rarity(counts, n_features)
        return replace(job, tree_config=replace(job.tree_config, rarity=rarity))

    def _set_fitted(self, job: ForestBuilder, trees: Sequence[Tree], X: Any) -> None:
        assert job.sampling.n_draws is not None
        super()._set_fitted(job, trees, X)
        self.max_samples_ = job.sampling.n_draws
        self.offset_ = -0.5
        if self.contamination != "auto":
            features = job.training.features
            scores = self._scores(X, for_prediction(features))
            self.offset_ = float(np.percentile(scores, 100 * self.contamination))

    @property
    def estimators_features_(self) -> list[NDArray[np.intp]]:
        """The columns of X that each member reads."""
        every = np.arange(self._fitted_schema().n_features)
        return [every.copy() if own is None else every[own] for _, own in self._tree_store.trees()]

    def _excess_depths(self, depths: NDArray[Any], n_rows: NDArray[Any]) -> Floats:
        """Path lengths over their expectation, less 1: exactly 0 where no split is possible."""
        expected = expected_depth(self.max_samples_)
        if expected == 0:
            return np.zeros(len(depths))
        return (depths + expected_depth(n_rows)) / expected - 1

    def _leaf_values(self, tree: Any) -> Floats:
        depths = tree.compute_node_depths()[tree._arrays.right < 0] - 1
        return self._excess_depths(depths, tree._arrays.leaf_count)[:, None]

    def _predictor(self) -> Predictor | None:
        return self._tree_store.predictor(self.max_samples_, self._leaf_values, 1)

    def _tree_sum(self, caller: str) -> TreeSum:
        """The raw output is the mean path length over its expectation."""
        view = self._sum_of_trees(caller)
        return replace(view, scale=1 / len(self), base=np.ones(1), link="isolation")

    def _member_values(self, member: Any, X: Any) -> Floats:
        columns, tree = columns_of(member), member.tree_
        leaves = member.apply(X if columns is None else take_columns(X, columns))
        return self._excess_depths(tree.compute_node_depths() - 1, tree.n_node_samples)[leaves]

    def _scores(self, X: Any, features: Features) -> Floats:
        predictor = self._predictor()
        if predictor is None:
            total = sum(self._member_values(member, X) for member in self.estimators_)
        else:
            total = predictor.total(features, self.n_jobs)[:, 0]
        return -0.5 * np.exp2(-total / len(self._tree_store))

    def score_samples(self, X: Any) -> Floats:
        """Return −2^(−mean depth / expected depth): the lower, the more abnormal."""
        return self._scores(X, self._read(X))

    def decision_function(self, X: Any) -> Floats:
        """Return the scores less ``offset_``: negative for outliers."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> NDArray[np.int64]:
        """Return −1 for each outlier and 1 for each inlier."""
        return np.where(self.decision_function(X) < 0, -1, 1)
