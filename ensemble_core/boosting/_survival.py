"""Gradient-boosted trees for the time to an event."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from .._data.splits import read_splits
from .._data.survival import check_events, cumulative_hazard, martingale_residuals, step_function
from .._ensemble.boosted_model import BoostedValues
from .._ensemble.survival import SurvivalMixin, read_times
from .._gbdt.aft_scale import best_scale, fit_scale
from .._gbdt.calibration import raw_of
from .._gbdt.config import Config
from .._gbdt.dataset import Dataset
from .._gbdt.objective import Objective
from .._gbdt.param_docs import OWN_ATTRIBUTES, PARAM_DOCS
from .._gbdt.params import AUTO, UNSCORED_RULES
from .._gbdt.recipes import ResolvedParams, is_word
from .._native._aft import DISTRIBUTIONS
from .._storage import require
from .._utils.docstrings import with_parameters
from .._utils.maths import exp
from .._utils.params import one_of, real
from .._utils.typing import Floats
from ._boosted_fit import BoostedTrees, FitInput

_ROWS_TO_RESCALE = 60


def _without_zero_times(bounds: Floats) -> Floats:
    """ln T cannot be -inf, so an event at time 0 came at some time before any other."""
    positive = bounds[(bounds > 0) & np.isfinite(bounds)]
    upper = np.where(bounds[:, 1] == 0, positive.min() if positive.size else 1.0, bounds[:, 1])
    return np.column_stack([bounds[:, 0], upper])


@with_parameters(PARAM_DOCS, attributes=OWN_ATTRIBUTES)
class BoostedTreesSurvival(SurvivalMixin, BoostedValues, BoostedTrees):
    """Gradient-boosted trees for censored times to an event.

    ``y`` is a structured array or a table of two columns: the times, and a boolean one that is True
    for an event. ``predict`` gives a risk, which is higher for an earlier event: under
    ``loss="cox"`` the logarithm of the relative hazard, and under "aft", the accelerated failure
    time model, minus the location of the logarithm of the time. "aft" also takes two columns of
    numbers, a lower and an upper bound on each time, of which the upper may be infinite.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    event_times_ : ndarray
        The distinct times of the training events.
    aft_scale_ : float
        Only under "aft".
    {attributes}

    Examples
    --------
    >>> from ensemble_core import BoostedTreesSurvival
    >>> X = [[0]] * 4 + [[1]] * 4
    >>> y = list(zip([True, False] * 2 + [True] * 4, [9, 8, 7, 6, 4, 3, 2, 1]))
    >>> model = BoostedTreesSurvival().fit(X, y)
    >>> model.predict_survival_function([[0], [1]], 5) > 0.5
    array([[ True],
           [False]])
    """

    _stored_name = "BoostedTreesSurvival"
    _rules: ClassVar = {
        **UNSCORED_RULES,
        "loss": one_of("cox", "aft"),
        "aft_distribution": one_of(*DISTRIBUTIONS),
        "aft_scale": real(0.0, closed="neither") | AUTO,
    }
    _family: str  # "cox", or the distribution of the fit
    _baseline: tuple[float, Floats]  # a risk, and its cumulative hazard at each event time
    _training_scale: float

    def __init__(
        self,
        *,
        loss: str = "cox",
        aft_distribution: str = "normal",
        aft_scale: float | str = "auto",
        n_estimators: int | str = "auto",
        learning_rate: float | str = "auto",
        max_depth: int | str | None = "auto",
        max_leaves: int | str | None = "auto",
        min_child_weight: float | str = "auto",
        min_samples_leaf: int | str = "auto",
        reg_lambda: float | str = "auto",
        reg_alpha: float = 0.0,
        leaf_penalty: float = 0.0,
        max_delta_step: float | str | None = "auto",
        grow_policy: str = "auto",
        splitter: str = "auto",
        tree_method: str = "hist",
        max_bins: int | str = "auto",
        subsample: float | str = "auto",
        sampling_method: str = "uniform",
        top_rate: float = 0.2,
        other_rate: float = 0.1,
        dropout_rate: float = 0.0,
        colsample_bytree: float | str = "auto",
        colsample_bylevel: float = 1.0,
        colsample_bynode: float | str = "auto",
        categorical_features: Any = "from_dtype",
        categorical_method: str = "auto",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        offset_feature: str | int | None = None,
        exposure_feature: str | int | None = None,
        base_score: Any = None,
        early_stopping: bool | str = "auto",
        n_folds: int | str = "auto",
        cv: Any = None,
        n_iter_no_change: int | str = "auto",
        tol: float = 1e-7,
        validation_fraction: float | str | None = "auto",
        warm_start: bool = False,
        verbose: int = 0,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_params(locals())

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_baseline" in state:
            require(self._baseline[1].shape == self.event_times_.shape, "baseline hazard")

    def _objective(self, p: ResolvedParams, dataset: Dataset) -> Objective:
        if p["loss"] == "cox" and (p["aft_distribution"], p["aft_scale"]) != ("normal", "auto"):
            raise ValueError('aft_distribution and aft_scale need loss="aft".')
        scale = 1.0 if is_word(p["aft_scale"]) else p["aft_scale"]
        return Objective(p["loss"], parameter=scale, distribution=p["aft_distribution"])

    def _read_rows(self, read: Callable[..., Dataset], rows: FitInput) -> Dataset:
        bounds = self._bounds(rows.y)
        bounds = _without_zero_times(bounds) if self.loss == "aft" else bounds
        residuals = martingale_residuals(bounds) if len(bounds) else np.empty(0)
        dataset = super()._read_rows(read, rows._replace(y=residuals))
        own = dataset.own_rows(bounds)
        check_events(own, "y or y_val")
        return replace(dataset, bounds=own, y=martingale_residuals(own)[:, None])

    def _splits(self, dataset: Dataset, rows: FitInput) -> list[NDArray[np.bool_]]:
        is_event = np.isfinite(self._bounds(rows.y)[:, 1])
        return read_splits(self.cv, rows.X, is_event, rows.groups, True)

    def _prepared(self, config: Config, dataset: Dataset, previous: Any) -> Objective:
        family = "cox" if self.loss == "cox" else self.aft_distribution
        if previous is not None and getattr(previous, "_family", None) != family:
            raise ValueError("The model to go on from has another loss or aft_distribution.")
        objective, self._family = config.objective, family
        for name in ("aft_scale_", "_baseline") * (previous is not self):
            self.__dict__.pop(name, None)
        if family == "cox":
            return objective
        scale = objective.parameters[0]
        if is_word(self.aft_scale):
            scale = previous._training_scale if previous else fit_scale(config, dataset)
        self.aft_scale_ = self._training_scale = float(scale)
        return replace(objective, parameter=self._training_scale)

    def _finished(self, dataset: Dataset, objective: Objective) -> Self:
        bounds = dataset.bounds
        assert bounds is not None
        self.event_times_ = np.unique(bounds[np.isfinite(bounds[:, 1]), 1])
        if self.loss == "cox":
            raw = raw_of(self._booster, dataset, self.n_jobs)
            risks = exp(raw - raw.max())[:, 0]
            self._baseline = float(raw.max()), cumulative_hazard(bounds, dataset.weights, risks)[1]
        elif is_word(self.aft_scale):
            raw = dataset.own_rows(self.oof_prediction_)[:, None]
            if np.count_nonzero(is_held := ~np.isnan(raw[:, 0])) >= _ROWS_TO_RESCALE:
                held = replace(dataset, codes=None).subset(is_held)
                self.aft_scale_ = best_scale(objective, held, raw[is_held])
        return self

    def predict(self, X: Any) -> Floats:
        """Return each row's risk, which is higher for an earlier event."""
        return super().predict(X)

    def predict_cumulative_hazard_function(self, X: Any, times: ArrayLike | None = None) -> Floats:
        """Return minus the logarithm of ``predict_survival_function``."""
        risks = self._raw(X)
        if "event_times_" not in vars(self):
            raise ValueError("A fit that is still running has risks, but no curves.")
        times = self.event_times_ if times is None else read_times(times)
        with np.errstate(divide="ignore", over="ignore"):
            if self._family == "cox":
                baseline = step_function(self.event_times_, self._baseline[1], times)
                return exp(risks - self._baseline[0]) * baseline
            z = (np.log(times) + risks) / self.aft_scale_
            if self._family == "normal":
                return 0 - special.log_ndtr(-z)
            return np.logaddexp(0, z) if self._family == "logistic" else np.exp(z)

    def predict_survival_function(self, X: Any, times: ArrayLike | None = None) -> Floats:
        """Return the chance that each row outlives each time, of shape (rows, times).

        ``times`` default to ``event_times_``. Under "cox" the baseline hazard is Breslow's.
        """
        return np.exp(-self.predict_cumulative_hazard_function(X, times))
