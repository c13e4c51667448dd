"""XGBoost's scikit-learn classes."""

import math
from types import SimpleNamespace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import MultiOutputMixin

from .._base import fit_method
from .._ensemble.boosted_model import BoostedClassifier, BoostedRegressor
from .._gbdt.config import Config
from .._gbdt.dataset import Dataset
from .._gbdt.objective import Objective, class_objective
from .._gbdt.params import PLAIN_RULES
from .._tree.model import as_targets
from .._tree.params import seed_of
from .._utils.params import (
    BOOLEAN,
    CALLABLE,
    COUNT,
    REPEATS,
    SEQUENCE,
    InvalidParameterError,
    Rule,
    instance,
    integer,
    one_of,
    real,
    spelled_list,
)
from .._utils.typing import Floats
from . import _evaluation as ev
from ._base import PENALTY, POSITIVE, SHARE, CompatBooster, config_of, only
from ._param_docs import XGBOOST, documented
from ._poisson import DAMPING, damped

_METRICS = {
    "rmse": ev.RMSE,
    "mae": ev.MAE,
    "mape": ev.Metric("mape"),
    "rmsle": ev.Metric("rmsle"),
    "poisson-nloglik": ev.Metric("poisson_nloglik"),
    "gamma-nloglik": ev.GAMMA,
    "logloss": ev.LOG_LOSS,
    "mlogloss": ev.LOG_LOSS,
    "error": ev.ERROR,
    "merror": ev.ERROR,
    "auc": ev.AUC_OF_ANY,
    "aucpr": ev.AUC_PR,
}
# Each objective's loss, and its default metric.
_OBJECTIVES = {
    **dict.fromkeys(("reg:squarederror", "reg:linear"), ("squared_error", "rmse")),
    "reg:absoluteerror": ("absolute_error", "mae"),
    "reg:quantileerror": ("quantile", "quantile"),
    "count:poisson": ("poisson", "poisson-nloglik"),
    "reg:gamma": ("gamma", "gamma-nloglik"),
    "reg:tweedie": ("tweedie", "rmse"),
}
_IS_MULTI = {"binary:logistic": False, "multi:softprob": True, "multi:softmax": True}
_SAME_NAME = (
    *("learning_rate", "min_child_weight", "reg_alpha", "reg_lambda", "subsample"),
    *("colsample_bytree", "colsample_bylevel", "colsample_bynode"),
)


def _metrics_at(level: float) -> dict[str, ev.Metric]:
    return _METRICS | {"quantile": ev.pinball(level)}


def _constraints(p: SimpleNamespace, name: str) -> Any:
    """Return constraints, which may be written as a string such as ``"(1,0,-1)"``."""
    given = getattr(p, name)
    if not isinstance(given, str):
        return given
    try:
        return spelled_list(given)
    except ValueError:
        raise InvalidParameterError(f"{name}={given!r} does not spell a list.") from None


class XGBModel(CompatBooster):
    """The parameters and the fit of both classes."""

    _rare: ClassVar = {
        "booster": "gbtree",
        "device": "cpu",
        "sampling_method": "uniform",
        "num_parallel_tree": 1,
        "verbosity": 1,
        "missing": math.nan,
        "use_label_encoder": False,
        "num_class": None,
        "quantile_alpha": 0.5,
        "tweedie_variance_power": 1.5,
    }
    _aliases: ClassVar = {
        "learning_rate": "eta",
        "gamma": "min_split_loss",
        "reg_lambda": "lambda",
        "reg_alpha": "alpha",
        "random_state": "seed",
        "n_jobs": "nthread",
    }
    _rules: ClassVar = {
        **{name: PLAIN_RULES[name] for name in (*_SAME_NAME, "random_state", "n_jobs")},
        **dict.fromkeys(("max_depth", "max_leaves", "early_stopping_rounds"), integer(0)),
        "n_estimators": REPEATS,
        "num_class": COUNT,
        **dict.fromkeys(("gamma", "max_delta_step"), PENALTY),
        "subsample": SHARE,
        "objective": instance(str) | CALLABLE,
        "eval_metric": instance(str) | SEQUENCE | CALLABLE,
        "max_bin": PLAIN_RULES["max_bins"],
        "grow_policy": one_of("depthwise", "lossguide"),
        "tree_method": one_of("auto", "hist", "exact"),
        "scale_pos_weight": POSITIVE,
        "base_score": real(),
        "monotone_constraints": PLAIN_RULES["monotonic_cst"] | instance(str),
        "interaction_constraints": SEQUENCE | instance(str),
        "importance_type": one_of("gain", "total_gain", "weight"),
        "enable_categorical": BOOLEAN,
        "booster": only("gbtree"),
        "device": only("cpu"),
        "sampling_method": only("uniform"),
        "num_parallel_tree": only(1),
        "verbosity": only(0, 1),
        "missing": Rule(lambda value: isinstance(value, float) and math.isnan(value), "NaN"),
        "use_label_encoder": only(False),
        "quantile_alpha": real(0.0, 1.0, "neither"),
        "tweedie_variance_power": real(1.0, 2.0, "neither"),
    }

    def __init__(
        self,
        *,
        n_estimators: int = 100,
        learning_rate: float = 0.3,
        max_depth: int = 6,
        max_leaves: int = 0,
        max_bin: int = 256,
        grow_policy: str = "depthwise",
        objective: Any = None,
        tree_method: str = "auto",
        gamma: float = 0.0,
        min_child_weight: float | None = None,
        max_delta_step: float | None = None,
        subsample: float = 1.0,
        colsample_bytree: float = 1.0,
        colsample_bylevel: float = 1.0,
        colsample_bynode: float = 1.0,
        reg_alpha: float = 0.0,
        reg_lambda: float | None = None,
        scale_pos_weight: float = 1.0,
        base_score: float | None = None,
        monotone_constraints: Any = None,
        interaction_constraints: Any = None,
        importance_type: str = "gain",
        enable_categorical: bool = True,
        eval_metric: Any = None,
        early_stopping_rounds: int | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        **kwargs: Any,
    ) -> None:
        self._keep_params(locals())

    def _objective(self, p: SimpleNamespace, dataset: Dataset) -> tuple[Objective, str]:
        """Return the loss, and the name of its default metric."""
        function, width = p.objective if callable(p.objective) else None, dataset.n_targets
        name = None if function else p.objective
        if dataset.classes is None:
            loss, metric = ev.look_up(_OBJECTIVES, "objective", name or "reg:squarederror")
            parameter = p.quantile_alpha if loss == "quantile" else p.tweedie_variance_power
            return Objective(loss, width, parameter, function), metric
        n_classes = len(dataset.classes)
        if p.num_class not in (None, n_classes):
            raise ValueError(f"num_class={p.num_class}, but y has {n_classes} classes.")
        if ev.look_up(_IS_MULTI, "objective", name or "binary:logistic") or n_classes != 2:
            return Objective("softmax", n_classes, 2.0, function), "mlogloss"
        return class_objective(2, function), "logloss"

    def _config(self, p: SimpleNamespace, objective: Objective, dataset: Dataset) -> Config:
        base, step = p.base_score, p.max_delta_step
        if step is None and objective.loss == "poisson":
            step = DAMPING
        if base is None and callable(p.objective) and dataset.classes is None:
            base = 0.5
        if base is not None:
            highest = 1 if objective.link == "logistic" else math.inf
            if objective.link in ("logistic", "exp") and not 0 < base < highest:
                raise ValueError(f"base_score={base} is not a mean that this objective predicts.")
            base = objective.raw_from_mean(np.full(objective.n_outputs, float(base)))
        config = config_of(
            objective,
            dataset,
            {"min_child_weight": 1.0, "reg_lambda": 1.0},
            **{name: getattr(p, name) for name in _SAME_NAME},
            max_depth=p.max_depth or None,
            max_leaves=p.max_leaves or None,
            max_bins=p.max_bin,
            grow_policy="leafwise" if p.grow_policy == "lossguide" else "depthwise",
            tree_method="exact" if p.tree_method == "exact" else "hist",
            leaf_penalty=p.gamma / 2,
            max_delta_step=step,
            base_score=base,
            monotonic_cst=_constraints(p, "monotone_constraints"),
            interaction_cst=_constraints(p, "interaction_constraints"),
            random_state=seed_of(p.random_state or 0),
            n_jobs=p.n_jobs,
        )
        return damped(config, step or 0.0)

    @fit_method
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        eval_set: Any = None,
        sample_weight_eval_set: Any = None,
        verbose: int = True,
    ) -> Self:
        """Boost, and score each ``(X, y)`` of ``eval_set``; print every ``verbose`` rounds.

        The last metric on the last set decides when to stop early.
        """
        p = self._settings()
        dataset = self._read_dataset(
            X, y, sample_weight, resumes=False, multi_output=self._task == "regression"
        )
        if dataset.schema.n_categories.any() and not p.enable_categorical:
            raise ValueError("X has categorical columns, but enable_categorical is False.")
        objective, default = self._objective(p, dataset)
        known = _metrics_at(p.quantile_alpha)
        metrics = dict(self._metric(each, known) for each in ev.listed(p.eval_metric or default))
        held = self._read_sets(dataset, eval_set, sample_weight_eval_set)
        sets: dict[str, Any] = {f"validation_{k}": rows for k, rows in enumerate(held)}
        stops = bool(p.early_stopping_rounds)
        deciding = [(list(sets)[-1], list(metrics)[-1])] if stops and sets else []
        evaluation = ev.Evaluation(
            sets, metrics, deciding, p.early_stopping_rounds, int(verbose or 0)
        )

        def note(model: Self, best: int) -> None:
            model._best = None
            for name, metric in deciding:
                model._best = (best - 1, model.evals_result_[name][metric][best - 1])

        self._boost(
            dataset,
            (X, y, sample_weight),
            self._config(p, objective, dataset),
            p.n_estimators,
            evaluation,
            note,
            keeps_best=True,
            positive_weight=p.scale_pos_weight,
        )
        return self

    def _metric(self, given: Any, known: dict[str, ev.Metric]) -> tuple[str, ev.Metric]:
        if not callable(given):
            return given, ev.look_up(known, "eval_metric", given)

        def measure(y: Any, p: Any, weights: Any) -> float:
            p = ev.for_binary(p) if self._task == "classification" else p
            return given(y, p) if weights is None else given(y, p, sample_weight=weights)

        return getattr(given, "__name__", "custom"), ev.Metric(measure, False, self._task)

    def _stopped_at(self) -> tuple[int, float]:
        self._fitted_schema()
        if self._best is None:
            raise AttributeError("best_iteration and best_score need early_stopping_rounds.")
        return self._best

    @property
    def best_iteration(self) -> int:
        """The best round, counted from 0. The model ends with it."""
        return self._stopped_at()[0]

    @property
    def best_score(self) -> float:
        """The deciding metric at the best round."""
        return self._stopped_at()[1]

    def evals_result(self) -> ev.History:
        """Return each metric on each evaluation set, round by round."""
        self._fitted_schema()
        return self.evals_result_

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of its ``importance_type``; "gain" is the mean over its splits."""
        counts, gains = self._split_counts(), self._total_gains()
        kinds = {"weight": counts, "total_gain": gains, "gain": gains / np.maximum(counts, 1)}
        values = ev.look_up(kinds, "importance_type", self.importance_type or "gain")
        return values / (values.sum() or 1.0)

    def _within(self, iteration_range: tuple[int, int] | None) -> Any:
        start, stop = iteration_range or (0, 0)
        if start:
            raise ValueError("An iteration_range that does not start at 0 is not supported.")
        return super(XGBModel, self._first(stop))

    def apply(self, X: Any, iteration_range: Any = None) -> Any:
        """Return the node that is each row's leaf, with a column for each tree."""
        leaves = self._within(iteration_range).apply(X)
        return leaves.reshape(len(leaves), -1)

    def predict(self, X: Any, output_margin: bool = False, iteration_range: Any = None) -> Any:
        """Return predictions or raw scores, from all rounds or those in ``(0, stop)``."""
        model = self._within(iteration_range)
        return as_targets(model._raw(X)) if output_margin else model.predict(X)


@documented(XGBOOST, dict.fromkeys(_IS_MULTI, "log_loss"), _METRICS)
class XGBClassifier(XGBModel, BoostedClassifier):
    """A classifier with the parameters and defaults of ``xgboost.XGBClassifier``.

    None stands for a parameter's default. ``fit`` refuses a keyword that is not listed here.

    Parameters
    ----------
    {parameters}

    Examples
    --------
    >>> from ensemble_core.compat import XGBClassifier
    >>> XGBClassifier(eta=0.1).fit([[0], [1]] * 10, [0, 1] * 10).predict([[1]]).tolist()
    [1]
    """

    _stored_name = "XGBClassifier"

    def predict_proba(self, X: Any, iteration_range: Any = None) -> Floats:
        """Return the probability of each class, in the order of ``classes_``."""
        return self._within(iteration_range).predict_proba(X)


@documented(XGBOOST, {name: loss for name, (loss, _) in _OBJECTIVES.items()}, _metrics_at(0.5))
class XGBRegressor(MultiOutputMixin, XGBModel, BoostedRegressor):
    """A regressor with the parameters and defaults of ``xgboost.XGBRegressor``.

    None stands for a parameter's default. ``fit`` refuses a keyword that is not listed here.

    Parameters
    ----------
    {parameters}

    Examples
    --------
    >>> from ensemble_core.compat import XGBRegressor
    >>> XGBRegressor().fit([[0], [1]], [2, 4]).predict([[1]]).round(2)
    array([4.])
    """

    _stored_name = "XGBRegressor"
