"""LightGBM's scikit-learn classes."""

import inspect
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, ClassVar, Self

import numpy as np

from .._base import fit_method
from .._data import warn
from .._ensemble.boosted_model import BoostedClassifier, BoostedRegressor
from .._gbdt.config import Config
from .._gbdt.dataset import Dataset
from .._gbdt.defaults import LEAST_HESSIAN
from .._gbdt.objective import Objective, class_objective
from .._gbdt.params import PLAIN_RULES
from .._tree.model import as_targets
from .._tree.params import seed_of
from .._utils.params import (
    BOOLEAN,
    CALLABLE,
    COUNT,
    INT32_MAX,
    REPEATS,
    SEQUENCE,
    instance,
    integer,
    one_of,
    real,
)
from .._utils.typing import Floats
from . import _evaluation as ev
from ._base import PENALTY, POSITIVE, SHARE, CompatBooster, config_of, only
from ._callbacks import Callback
from ._param_docs import LIGHTGBM, documented
from ._poisson import damped

_METRICS = {
    "l2": ev.MSE,
    "rmse": ev.RMSE,
    "l1": ev.MAE,
    "mape": ev.Metric("floored_mape"),
    "poisson": ev.POISSON,
    "gamma": ev.GAMMA,
    "binary_logloss": ev.LOG_LOSS,
    "multi_logloss": ev.LOG_LOSS,
    "binary_error": ev.ERROR,
    "multi_error": ev.ERROR,
    "auc": ev.AUC,
    "average_precision": ev.AVERAGE_PRECISION,
}
_SPELLINGS = {
    **dict.fromkeys(("regression", "regression_l2", "mse", "mean_squared_error"), "l2"),
    **dict.fromkeys(("regression_l1", "mae", "mean_absolute_error"), "l1"),
    **dict.fromkeys(("l2_root", "root_mean_squared_error"), "rmse"),
}
# Each objective's loss, and its default metric.
OBJECTIVES = {
    "l2": ("squared_error", "l2"),
    "l1": ("absolute_error", "l1"),
    **{name: (name, name) for name in ("quantile", "poisson", "gamma")},
    **{name: (name, "l2") for name in ("huber", "tweedie")},
    "rmse": ("squared_error", "rmse"),
}
OBJECTIVES |= {spelling: OBJECTIVES[name] for spelling, name in _SPELLINGS.items()}
_IS_MULTI = {"binary": False, "multiclass": True, "softmax": True}
_SAME_NAME = (
    *("learning_rate", "min_child_weight", "reg_alpha", "reg_lambda", "top_rate", "other_rate"),
    *("colsample_bytree", "colsample_bynode"),
)


def _metrics_at(level: float) -> dict[str, ev.Metric]:
    return _METRICS | {"quantile": ev.pinball(level)}


class LGBMModel(CompatBooster):
    """The parameters and the fit of both classes."""

    _rare: ClassVar = {
        **dict.fromkeys(("metric", "num_class", "early_stopping_round", "monotone_constraints")),
        "max_bin": 255,
        "colsample_bynode": 1.0,
        "top_rate": 0.2,
        "other_rate": 0.1,
        "cat_smooth": 10.0,
        "max_delta_step": 0.0,
        "scale_pos_weight": 1.0,
        "is_unbalance": False,
        "alpha": 0.9,
        "tweedie_variance_power": 1.5,
        "verbosity": 1,
        "device_type": "cpu",
        "deterministic": True,
        "data_sample_strategy": "bagging",
        "boost_from_average": True,
    }
    _aliases: ClassVar = {
        "boosting_type": "boosting",
        "n_estimators": "num_iterations num_boost_round num_trees",
        "learning_rate": "eta shrinkage_rate",
        "num_leaves": "max_leaves",
        "min_child_samples": "min_data_in_leaf min_data",
        "min_child_weight": "min_sum_hessian_in_leaf",
        "min_split_gain": "min_gain_to_split",
        "subsample": "bagging_fraction",
        "subsample_freq": "bagging_freq",
        "colsample_bytree": "feature_fraction",
        "colsample_bynode": "feature_fraction_bynode",
        "reg_alpha": "lambda_l1",
        "reg_lambda": "lambda_l2",
        "early_stopping_round": "early_stopping_rounds",
        "random_state": "seed",
        "n_jobs": "num_threads nthread",
        "verbosity": "verbose",
        "device_type": "device",
    }
    _rules: ClassVar = {
        **{name: PLAIN_RULES[name] for name in (*_SAME_NAME, "random_state", "n_jobs")},
        **dict.fromkeys(
            ("min_child_samples", "subsample_freq", "early_stopping_round"), integer(0)
        ),
        "n_estimators": REPEATS,
        "num_class": COUNT,
        **dict.fromkeys(("min_split_gain", "cat_smooth", "max_delta_step"), PENALTY),
        **dict.fromkeys(("scale_pos_weight", "alpha"), POSITIVE),
        "boosting_type": only("gbdt", "goss"),
        "num_leaves": integer(2),
        "max_depth": integer(),
        "objective": instance(str) | CALLABLE,
        "class_weight": one_of("balanced") | instance(dict),
        "subsample": SHARE,
        "importance_type": one_of("split", "gain"),
        "metric": instance(str) | SEQUENCE,
        "monotone_constraints": PLAIN_RULES["monotonic_cst"],
        "max_bin": PLAIN_RULES["max_bins"],
        "is_unbalance": BOOLEAN,
        "tweedie_variance_power": real(1.0, 2.0, "neither"),
        "verbosity": integer(high=1),
        "device_type": only("cpu"),
        "deterministic": only(True),
        "data_sample_strategy": one_of("bagging", "goss"),
        "boost_from_average": BOOLEAN,
    }

    def __init__(
        self,
        *,
        boosting_type: str = "gbdt",
        num_leaves: int = 31,
        max_depth: int = -1,
        learning_rate: float = 0.1,
        n_estimators: int = 100,
        objective: Any = None,
        class_weight: Any = None,
        min_split_gain: float = 0.0,
        min_child_weight: float | None = None,
        min_child_samples: int = 20,
        subsample: float = 1.0,
        subsample_freq: int = 0,
        colsample_bytree: float = 1.0,
        reg_alpha: float = 0.0,
        reg_lambda: float = 0.0,
        random_state: Any = None,
        n_jobs: int | None = None,
        importance_type: str = "split",
        **kwargs: Any,
    ) -> None:
        self._keep_params(locals())

    def _objective(self, p: SimpleNamespace, dataset: Dataset) -> tuple[Objective, str]:
        """Return the loss, and the name of its default metric."""
        function = p.objective if callable(p.objective) else None
        name = None if function else p.objective
        if dataset.classes is None:
            if p.class_weight is not None:
                raise ValueError("class_weight is not supported in regression.")
            loss, metric = ev.look_up(OBJECTIVES, "objective", name or "regression")
            if loss == "quantile" and p.alpha >= 1:
                raise ValueError(f"alpha={p.alpha} must be below 1 to be a quantile.")
            parameter = p.tweedie_variance_power if loss == "tweedie" else p.alpha
            return Objective(loss, 1, parameter, function), metric
        n = len(dataset.classes)
        if p.num_class not in (None, n, 1 if n == 2 else n):
            raise ValueError(f"num_class={p.num_class}, but y has {n} classes.")
        if ev.look_up(_IS_MULTI, "objective", name or "binary") or n != 2:
            return Objective("softmax", n, n / max(n - 1, 1), function), "multi_logloss"
        return class_objective(2, function), "binary_logloss"

    def _config(self, p: SimpleNamespace, objective: Objective, dataset: Dataset) -> Config:
        if p.subsample < 1 and not p.subsample_freq:
            warn("subsample_freq=0 turns subsample off, as in LightGBM. Set it to 1 to draw rows.")
        config = config_of(
            objective,
            dataset,
            {"min_child_weight": LEAST_HESSIAN},
            **{name: getattr(p, name) for name in _SAME_NAME},
            max_depth=p.max_depth if p.max_depth > 0 else None,
            max_leaves=p.num_leaves,
            max_bins=p.max_bin,
            grow_policy="leafwise",
            min_samples_leaf=max(p.min_child_samples, 1),
            leaf_penalty=p.min_split_gain / 2,
            max_delta_step=p.max_delta_step or None,
            base_score=_start(p, objective, dataset),
            subsample=p.subsample if p.subsample_freq else 1.0,
            sampling_method="goss"
            if "goss" in (p.boosting_type, p.data_sample_strategy)
            else "uniform",
            monotonic_cst=p.monotone_constraints,
            random_state=seed_of(p.random_state or 0),
            n_jobs=p.n_jobs,
        )
        return replace(
            damped(config),
            sampling=replace(config.sampling, period=min(p.subsample_freq or 1, INT32_MAX)),
            category_smoothing=p.cat_smooth,
            min_category_rows=max(1, min(int(p.cat_smooth), INT32_MAX)),
        )

    def _metrics(
        self, p: SimpleNamespace, objective: Objective, given: list[Any], dataset: Dataset
    ) -> dict[str, ev.Metric]:
        """Return the metrics that are named, and then those that are functions."""
        prefix = "multi_" if objective.loss == "softmax" else "binary_"
        short = _SPELLINGS | {key: prefix + key for key in ("logloss", "error")}
        known = _metrics_at(p.alpha)
        words = [w.strip() for each in given if not callable(each) for w in str(each).split(",")]
        names = [short.get(w, w) for w in words if w not in ("None", "na", "null", "custom")]
        metrics = {name: ev.look_up(known, "eval_metric", name) for name in names}
        return metrics | dict(self._own_metric(each, dataset) for each in given if callable(each))

    def _own_metric(self, function: Any, dataset: Dataset) -> tuple[str, ev.Metric]:
        """Wrap a function, and call it once to learn its name and its direction."""
        takes_weights = len(inspect.signature(function).parameters) > 2

        def call(y: Any, p: Any, weights: Any) -> Any:
            p = p if dataset.classes is None else ev.for_binary(p)
            answer = function(y, p, weights) if takes_weights else function(y, p)
            if not (isinstance(answer, tuple) and len(answer) == 3 and isinstance(answer[0], str)):
                raise ValueError(
                    f"An eval_metric must return (name, value, is_higher_better). Got {answer!r}."
                )
            return answer

        y: Any = dataset.y[:, 0].copy()
        perfect = y
        if dataset.classes is not None:
            y, n = y.astype(np.intp), len(dataset.classes)
            perfect = (np.eye(n)[y] + 1 / n) / 2
        name, _, is_gain = call(y, perfect, dataset.weights)
        return name, ev.Metric(lambda *scored: call(*scored)[1], bool(is_gain), self._task)

    @fit_method
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        eval_set: Any = None,
        eval_names: Any = None,
        eval_sample_weight: Any = None,
        eval_metric: Any = None,
        categorical_feature: Any = "auto",
        callbacks: Any = None,
        eval_X: Any = None,
        eval_y: Any = None,
    ) -> Self:
        """Boost, and score each ``(X, y)`` of ``eval_set``, or ``eval_X`` against ``eval_y``.

        ``callbacks`` are those of ``early_stopping`` and ``log_evaluation`` in this package.
        """
        p, callbacks = self._settings(), ev.listed(callbacks)
        if not all(isinstance(callback, Callback) for callback in callbacks):
            raise ValueError("callbacks supports only compat's early_stopping and log_evaluation.")
        is_auto = isinstance(categorical_feature, str) and categorical_feature == "auto"
        dataset = self._read_dataset(
            X,
            y,
            sample_weight,
            resumes=False,
            class_weight=p.class_weight if self._task == "classification" else None,
            categorical_features="from_dtype" if is_auto else categorical_feature,
        )
        objective, default = self._objective(p, dataset)
        given = ev.listed(eval_metric) + ev.listed(p.metric or default)
        metrics = self._metrics(p, objective, given, dataset)
        pairs, names = _pairs(eval_set, eval_X, eval_y), ev.listed(eval_names)
        sets: dict[str, Dataset | None] = {}
        for k, rows in enumerate(self._read_sets(dataset, pairs, eval_sample_weight)):
            is_training = rows.X is X and pairs[k][1] is y
            name = "training" if is_training else f"valid_{k}"
            sets[names[k] if k < len(names) else name] = None if is_training else rows
        stop = next((c for c in callbacks if c.patience), Callback(p.early_stopping_round))
        keys = list(metrics)[: 1 if stop.first_metric_only else None] if stop.patience else []
        deciding = [(name, key) for name, rows in sets.items() if rows for key in keys]
        period = max((callback.period for callback in callbacks), default=0)

        def note(model: Self, best: int) -> None:
            model.n_estimators_ = model.n_iter_ = best
            model.best_iteration_ = best if stop.patience else 0
            model.best_score_ = {
                name: {key: values[best - 1] for key, values in records.items()}
                for name, records in model.evals_result_.items()
            }

        self._boost(
            dataset,
            (X, y, sample_weight),
            self._config(p, objective, dataset),
            p.n_estimators,
            ev.Evaluation(sets, metrics, deciding, stop.patience, period, stop.min_delta),
            note,
            keeps_best=True,
            positive_weight=_positive_weight(p, dataset),
        )
        if stop.announces:
            print(f"The best iteration is {self.n_iter_}.")
        return self

    @property
    def feature_name_(self) -> list[str]:
        """The names of the columns, or made-up ones."""
        schema = self._fitted_schema()
        numbered = [f"Column_{k}" for k in range(schema.n_features)]
        return numbered if schema.names is None else schema.names.tolist()

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's number of splits or their total gain, by ``importance_type``."""
        return self._total_gains() if self.importance_type == "gain" else self._split_counts()

    def _up_to(self, num_iteration: int | None) -> Self:
        """Return the model of the first rounds; a number out of range is all of them."""
        self._fitted_schema()
        is_within = num_iteration is not None and 0 < num_iteration < self.n_iter_
        return self._first(num_iteration) if is_within else self

    def predict(self, X: Any, raw_score: bool = False, num_iteration: int | None = None) -> Any:
        """Return predictions or raw scores, from all rounds or the first ``num_iteration``."""
        model = self._up_to(num_iteration)
        return as_targets(model._raw(X)) if raw_score else super(LGBMModel, model).predict(X)


def _pairs(eval_set: Any, X: Any, y: Any) -> Any:
    """Return the evaluation sets as a list; ``X`` and ``y`` are one set, or tuples of several."""
    if X is None and y is None:
        return [eval_set] if isinstance(eval_set, tuple) else eval_set
    if eval_set is not None or X is None or y is None:
        raise ValueError("Give either eval_set, or both eval_X and eval_y.")
    if not isinstance(X, tuple):
        return [(X, y)]
    if not isinstance(y, tuple) or len(X) != len(y):
        raise ValueError("eval_X is a tuple of tables, so eval_y must be a tuple as long.")
    return list(zip(X, y, strict=True))


def _start(p: SimpleNamespace, objective: Objective, dataset: Dataset) -> float | None:
    """Return the first raw score. The weight of the positive class has no part in it."""
    if not p.boost_from_average:
        return 0.0
    if objective.link != "logistic" or callable(p.objective) or _positive_weight(p, dataset) == 1:
        return None
    share = np.average(dataset.y[:, 0], weights=dataset.weights)
    return float(objective.raw_from_mean(np.clip([share], 1e-15, 1 - 1e-15))[0])


def _positive_weight(p: SimpleNamespace, dataset: Dataset) -> float:
    if not p.is_unbalance:
        return p.scale_pos_weight
    if p.scale_pos_weight != 1:
        raise ValueError("Give only one of is_unbalance and scale_pos_weight.")
    positives = int(dataset.y.sum())
    return max(len(dataset.y) - positives, 1) / max(positives, 1)


@documented(LIGHTGBM, dict.fromkeys(_IS_MULTI, "log_loss"), _METRICS)
class LGBMClassifier(LGBMModel, BoostedClassifier):
    """A classifier with the parameters and defaults of ``lightgbm.LGBMClassifier``.

    None stands for a parameter's default. ``fit`` refuses a keyword that is not listed here.

    Parameters
    ----------
    {parameters}

    Examples
    --------
    >>> from ensemble_core.compat import LGBMClassifier
    >>> LGBMClassifier(min_data_in_leaf=1).fit([[0], [1]], ["a", "b"]).predict([[1]]).tolist()
    ['b']
    """

    _stored_name = "LGBMClassifier"

    def predict_proba(
        self, X: Any, raw_score: bool = False, num_iteration: int | None = None
    ) -> Floats:
        """Return the probability of each class, in the order of ``classes_``, or raw scores."""
        model = self._up_to(num_iteration)
        return as_targets(model._raw(X)) if raw_score else BoostedClassifier.predict_proba(model, X)


@documented(LIGHTGBM, {name: loss for name, (loss, _) in OBJECTIVES.items()}, _metrics_at(0.5))
class LGBMRegressor(LGBMModel, BoostedRegressor):
    """A regressor with the parameters and defaults of ``lightgbm.LGBMRegressor``.

    None stands for a parameter's default. ``fit`` refuses a keyword that is not listed here.

    Parameters
    ----------
    {parameters}

    Examples
    --------
    >>> from ensemble_core.compat import LGBMRegressor
    >>> LGBMRegressor().fit([[0], [1]] * 20, [2, 4] * 20).predict([[1]]).round(2)
    array([4.])
    """

    _stored_name = "LGBMRegressor"
