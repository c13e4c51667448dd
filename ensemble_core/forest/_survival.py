"""The random survival forest: log-rank splits, and a survival curve for each row."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._data import TrainingSet, for_prediction, take_rows
from .._data.survival import check_events, martingale_residuals
from .._ensemble.survival import SurvivalMixin, concordance, read_times
from .._tree.predictor import Predictor
from .._tree.structure import Tree
from .._utils.docstrings import with_parameters
from .._utils.params import BOOLEAN
from .._utils.typing import Floats
from ..tree import DecisionTreeRegressor
from ..tree._base import BaseTree
from ._builder import ForestBuilder
from ._leaf_hazards import CurvePredictor, SurvivalTree, with_hazards
from ._supervised import ATTRIBUTES, PARAM_DOCS, ForestValues

_PARAM_DOCS = {
    **PARAM_DOCS,
    "oob_score": ("bool", "Whether to find the concordance of the out-of-bag risks."),
}
_MOST_PAIRS = 1 << 20  # of a row and a tree or a time, that are held at once
# A forest makes a new predictor when its trees change, so these live as long as they are valid.
_CURVES: WeakKeyDictionary[Predictor, dict[bool, CurvePredictor]] = WeakKeyDictionary()


@with_parameters(_PARAM_DOCS, attributes=ATTRIBUTES)
class RandomSurvivalForest(SurvivalMixin, ForestValues):
    """A random forest for censored times to an event (Ishwaran and others, 2008).

    ``y`` is a structured array or a table of two columns: the times, and a boolean one that is True
    for an event. A split maximises the log-rank statistic, and a row's curves are the means of
    those of its leaves.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    event_times_ : ndarray
        The distinct times of the training events.
    oob_prediction_ : ndarray of shape (rows,)
        The risks, only with ``oob_score``. NaN for a row that every tree drew.
    {attributes}

    Examples
    --------
    >>> from ensemble_core import RandomSurvivalForest
    >>> X, y = [[0], [1]] * 50, [(False, 9), (True, 2)] * 50
    >>> forest = RandomSurvivalForest(random_state=0).fit(X, y)
    >>> forest.predict_survival_function([[0], [1]], [1, 5])
    array([[1., 1.],
           [1., 0.]])
    """

    _stored_name = "RandomSurvivalForest"
    _tree_class = DecisionTreeRegressor
    _rules: ClassVar = {**ForestValues._rules, "oob_score": BOOLEAN}
    warm_start = False  # other rows would have other event times, and so another scale of risk

    def __init__(
        self,
        n_estimators: int = 200,
        *,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 10,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        bootstrap: bool = True,
        oob_score: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        max_samples: float | None = None,
        categorical_features: Any = "from_dtype",
        max_bins: int | None = None,
        sampling: str = "rows",
    ) -> None:
        self._keep_params(locals())

    def _template(self, **fixed: Any) -> BaseTree:
        return super()._template(criterion="log_rank", **fixed)

    def _read_training(self, X: Any, y: Any, sample_weight: Any) -> TrainingSet:
        """A target is 1 more than the event times up to the row's; negative if it is censored."""
        bounds = self._bounds(y)
        residuals = martingale_residuals(bounds) if len(bounds) else np.empty(0)
        training = super()._read_training(X, residuals, sample_weight)
        bounds = bounds if training.kept is None else bounds[training.kept]
        check_events(bounds)
        is_event = np.isfinite(bounds[:, 1])
        self.event_times_ = np.unique(bounds[is_event, 0])
        ranks = 1.0 + self.event_times_.searchsorted(bounds[:, 0], "right")
        return replace(training, y=np.where(is_event, ranks, -ranks)[:, None])

    def _set_fitted(self, job: ForestBuilder, trees: Sequence[Tree], X: Any) -> None:
        training, sampling, grown = job.training, job.sampling, []
        assert training.y is not None
        features = for_prediction(training.features)
        own = training.weights if sampling.n_draws is None else sampling.carried
        for tree, seed in zip(trees, job.seeds.tolist(), strict=False):
            counts = np.bincount(sampling.rows(seed), minlength=training.n_rows_given)
            counts = counts if training.kept is None else counts[training.kept]
            rows = np.flatnonzero(counts)
            nodes = tree._predictor.apply(features, self.n_jobs)[rows, 0]
            vars(tree).pop("_predictor")
            weights = counts[rows] * (1.0 if own is None else own[rows])
            grown.append(
                with_hazards(tree, nodes, training.y[rows, 0], weights, len(self.event_times_))
            )
        super()._set_fitted(job, grown, X)

    def _score(self, y: NDArray[Any], means: Floats) -> float:
        ranks = np.abs(y[:, 0])
        bounds = np.column_stack([ranks, np.where(y[:, 0] > 0, ranks, np.inf)])
        return concordance(bounds, means[:, 0], None)

    def predict(self, X: Any) -> Floats:
        """Return each row's risk: the sum of its cumulative hazard over ``event_times_``."""
        return super().predict(X)

    def _sum_steps(self, X: Any, times: ArrayLike | None, of_survival: bool) -> Floats:
        features, predictor = self._read(X), self._predictor()
        times = self.event_times_ if times is None else read_times(times)
        trees = [] if predictor is None else [tree for tree, _ in self._tree_store.trees()]
        if predictor is None or not all(isinstance(tree, SurvivalTree) for tree in trees):
            raise ValueError("estimators_ holds a tree that no RandomSurvivalForest grew.")
        curves = _CURVES.setdefault(predictor, {})
        if of_survival not in curves:
            curves[of_survival] = CurvePredictor(trees, self.event_times_, of_survival)
        result = np.empty((features.shape[0], len(times)))
        step = max(1, _MOST_PAIRS // (len(trees) + len(times)))
        for first in range(0, len(result), step):
            rows = slice(first, first + step)
            nodes = predictor.apply(take_rows(features, rows), self.n_jobs)
            result[rows] = curves[of_survival].sums(nodes, times)
        return result

    def predict_cumulative_hazard_function(self, X: Any, times: ArrayLike | None = None) -> Floats:
        """Return the mean of the leaves' Nelson-Aalen estimates, of shape (rows, times)."""
        return self._sum_steps(X, times, of_survival=False)

    def predict_survival_function(self, X: Any, times: ArrayLike | None = None) -> Floats:
        """Return the chance that each row outlives each time, of shape (rows, times).

        It is the mean of the leaves' Kaplan-Meier estimates. ``times`` default to ``event_times_``.
        """
        fallen = self._sum_steps(X, times, of_survival=True)
        return np.subtract(1, fallen.clip(max=1, out=fallen), out=fallen)
