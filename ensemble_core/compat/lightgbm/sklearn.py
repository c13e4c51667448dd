"""LightGBM's scikit-learn classes."""

import inspect
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin

from ..._base import fit_method
from ..._data import class_weights, warn
from ..._gbdt.dataset import RemoteInput
from ..._gbdt.defaults import LEAST_HESSIAN
from ..._utils.params import InvalidParameterError, instance, one_of
from ..._utils.threads import thread_count
from ..._utils.typing import Floats
from .._base import (
    CompatBooster,
    CompatClassifier,
    History,
    copy_history,
    evaluation_pairs,
    warn_of_nan,
)
from .._booster import Watcher
from .._parameters import Parameter, listed, whole_seed
from ._booster import Booster, kind_of, prediction_settings
from ._dataset import Dataset
from ._metric_names import metric_names
from ._plan import MULTICLASS, RANKING
from ._table import OBJECTIVES, TABLE
from ._training import boost, earlier_model, finished, prepared
from .callback import record_evaluation

_OWN = {
    "class_weight": Parameter(
        None,
        one_of("balanced") | instance(dict),
        'A factor for each class. "balanced" evens out the counts of rows, before any '
        "``sample_weight``.",
    ),
    "importance_type": Parameter(
        "split",
        one_of("split", "gain"),
        "Whether ``feature_importances_`` counts splits, or sums their gains.",
    ),
}
_FITTED = ("best_iteration_", "best_score_", "n_estimators_", "n_iter_", "n_classes_")
_documented = TABLE.documents(_OWN)


def _on_dataset(function: Callable[..., Any]) -> Callable[[Floats, Dataset], Any]:
    """Call a function with as many as it takes of the labels, scores, weights and groups."""
    parameters = inspect.signature(function).parameters.values()
    n = sum(each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD) for each in parameters)
    return lambda scores, rows: function(
        *[rows.get_label(), scores, rows.get_weight(), rows.get_group()][: max(n, 2)]
    )


def _pairs(eval_set: Any, X: Any, y: Any) -> Any:
    """Return the evaluation sets; ``X`` and ``y`` are one set, or tuples of several."""
    if X is None and y is None:
        return eval_set
    if eval_set is not None or X is None or y is None:
        raise ValueError("Give either eval_set, or both eval_X and eval_y.")
    if not isinstance(X, tuple) and not isinstance(y, tuple):
        return [(X, y)]
    if not (isinstance(X, tuple) and isinstance(y, tuple) and len(X) == len(y)):
        raise ValueError("For several sets, eval_X and eval_y must be tuples of the same length.")
    return list(zip(X, y, strict=True))


class _Parameters(CompatBooster):
    _native_class = Booster
    _own: ClassVar = _OWN

    def __init__(
        self,
        *,
        boosting_type: str = "gbdt",
        num_leaves: int = 31,
        max_depth: int = -1,
        learning_rate: float = 0.1,
        n_estimators: int = 100,
        subsample_for_bin: int = 200000,
        objective: Any = None,
        class_weight: Any = None,
        min_split_gain: float = 0.0,
        min_child_weight: float = LEAST_HESSIAN,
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


@_documented
class LGBMModel(_Parameters):
    """An estimator with the parameters of ``lightgbm.LGBMModel``.

    It predicts as its objective does.

    Parameters
    ----------
    {parameters}

    Examples
    --------
    >>> from ensemble_core.compat.lightgbm import LGBMModel
    >>> LGBMModel(objective="poisson").fit([[0], [1]] * 20, [2, 4] * 20).predict([[1]]).round(1)
    array([4.])
    """

    _stored_name = "LGBMModel"
    _objective: ClassVar[str] = "regression"

    def __getattr__(self, name: str) -> Any:
        if name in _FITTED or name in ("booster_", "objective_", "feature_name_", "n_features_"):
            self._fitted_schema()
        return super().__getattr__(name)

    def _library_params(self) -> dict[str, Any]:
        params = super()._library_params()
        # Left out, the default is set against weights of mean 1, so small weights still split.
        if params.get("min_child_weight") == LEAST_HESSIAN:
            del params["min_child_weight"]
        return params

    def _n_kept(self, native: Booster) -> int:
        return len(native._rounds(0, None))

    def _params_for(self, given: dict[str, Any], classes: Any) -> tuple[dict[str, Any], str]:
        """Return the parameters that these labels need, and the default objective."""
        if self.class_weight is not None:
            raise InvalidParameterError("class_weight needs a classifier.")
        return {}, self._objective

    def _metrics_for(self, names: list[str], is_multiclass: bool) -> list[str]:
        return names

    def _booster_params(
        self, classes: Any, eval_metric: Any, more: dict[str, Any]
    ) -> dict[str, Any]:
        """Return the booster's parameters, in which ``eval_metric`` comes before ``metric``."""
        given = self._resolved()
        own, default = self._params_for(given, classes)
        objective = own.get("objective", given.get("objective", default))
        names = metric_names([each for each in listed(eval_metric) if not callable(each)])
        others = metric_names(given.get("metric")) or metric_names(
            default if callable(objective) else objective
        )
        names = self._metrics_for(names, own.get("num_class", 1) > 1 or default == "multiclass")
        own |= {
            "objective": objective,
            "metric": [name for name in names if name not in others] + others,
            "num_threads": thread_count(given.get("num_threads") or None),
        }
        own |= {"seed": whole_seed(given["seed"])} if "seed" in given else {}
        own |= {name: value for name, value in more.items() if name not in given}
        return {n: v for n, v in self._library_params().items() if TABLE.mains[n] not in own} | own

    def _filled(
        self, rows: Dataset, classes: Any, class_weight: Any, init_score: Any, group: Any
    ) -> Dataset:
        rows._n_classes = None if classes is None else len(classes)
        if rows._remote is not None:
            return rows
        if class_weight is not None and classes is not None:
            factors: Any = class_weights(
                class_weight, rows._targets().astype(np.int32), [classes], None
            )
            rows.set_weight(factors if rows._weight is None else factors * rows._weight)
        return rows.set_init_score(init_score).set_group(group)

    def _remote_options(self, X: Any, categorical: Any) -> dict[str, Any]:
        """Dask balances weighted totals, so "balanced" must not meet weights there."""
        if not isinstance(X, RemoteInput):
            return {}
        if isinstance(self.class_weight, str) and X.is_weighted:
            raise ValueError(
                'class_weight="balanced" with sample_weight is not distributed. Give a dict.'
            )
        return {
            "class_weight": self.class_weight,
            "categorical_features": "from_dtype" if isinstance(categorical, str) else categorical,
        }

    def _fit(self, arguments: dict[str, Any], **more: Any) -> Self:
        """``arguments`` are those of ``fit``, and ``more`` are defaults for parameters."""
        a = arguments.get
        X = a("X")
        y = a("y")
        weight = a("sample_weight")
        categorical = arguments["categorical_feature"]
        lists = ("eval_sample_weight", "eval_class_weight", "eval_init_score", "eval_group")
        entries = evaluation_pairs(
            _pairs(a("eval_set"), a("eval_X"), a("eval_y")), **{name: a(name) for name in lists}
        )
        rows, classes = self._training_rows(
            Dataset(None), X, y, weight, **self._remote_options(X, categorical)
        )
        self._filled(rows, classes, self.class_weight, a("init_score"), a("group"))
        rows.set_feature_name(a("feature_name")).set_categorical_feature(categorical)
        sets = []
        for own_X, own_y, own_weight, *fields in entries:
            if own_X is X and own_y is y:
                sets.append(rows)
            else:
                held = self._held_rows(Dataset(None), own_X, own_y, own_weight, classes)
                sets.append(self._filled(held, classes, *fields))
        if a("group") is not None and any(each._sizes is None for each in sets):
            raise ValueError("Each evaluation set needs the sizes of its queries, in eval_group.")
        params, function = prepared(
            self._booster_params(classes, a("eval_metric"), more), 100, type(self).__name__
        )
        native = Booster._started(params, rows, earlier_model(a("init_model")), type(self).__name__)
        feval = [_on_dataset(each) for each in listed(a("eval_metric")) if callable(each)]
        history = History()
        callbacks = listed(a("callbacks")) + ([record_evaluation(history)] if sets else [])

        def run(watcher: Watcher) -> Booster:
            fobj = function and _on_dataset(function)
            names = listed(a("eval_names"))
            return finished(boost(native, params, fobj, sets, names, feval, callbacks, watcher))

        self._run(
            native,
            (X, y, weight),
            params["num_iterations"],
            classes,
            run,
            lambda model: model._set_results(history),
        )
        warn_of_nan(history)
        return self

    def _set_results(self, history: History) -> Self:
        native = self._native
        self.evals_result_ = copy_history(history)
        self.best_iteration_, self.best_score_ = max(native.best_iteration, 0), native.best_score
        self.n_estimators_ = self.n_iter_ = native.current_iteration()
        return self

    def _set_loaded(self, booster: Booster) -> Self:
        """Become the estimator of a loaded booster."""
        if booster._model.objective != "custom":
            self.objective = booster._model.objective
        return self._set_native(booster)._set_results({})

    @fit_method
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        init_score: Any = None,
        group: Any = None,
        eval_set: Any = None,
        eval_names: Any = None,
        eval_sample_weight: Any = None,
        eval_class_weight: Any = None,
        eval_init_score: Any = None,
        eval_group: Any = None,
        eval_metric: Any = None,
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        callbacks: Any = None,
        init_model: Any = None,
        *,
        eval_X: Any = None,
        eval_y: Any = None,
    ) -> Self:
        """Boost, and score each ``(X, y)`` of ``eval_set``, or ``eval_X`` against ``eval_y``.

        ``eval_metric`` has names, and functions of the labels, the predictions and perhaps the
        weights and the groups, which return ``(name, value, is_higher_better)``. The others are as
        in :class:`Dataset` and :func:`train`.
        """
        return self._fit(locals())

    def _answer(
        self,
        X: Any,
        kind: str,
        start: int,
        count: int | None,
        validates: bool | None,
        keywords: dict[str, Any],
    ) -> Any:
        own = {
            name: value for name, value in self._keywords.items() if name.startswith("pred_early")
        }
        features = self._read(X, validates)
        p = prediction_settings(own | keywords, type(self).__name__)
        return self._native._answer(X, features, self._native._rounds(start, count), kind, p)

    def _is_plain(
        self, kind: str, start: int, count: int | None, validates: bool | None, keywords: Any
    ) -> bool:
        is_whole = kind == "predictions" and not start and count is None and validates is None
        return is_whole and not keywords and "pred_early_stop" not in self._keywords

    def predict(
        self,
        X: Any,
        raw_score: bool = False,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        pred_leaf: bool = False,
        pred_contrib: bool = False,
        validate_features: bool | None = None,
        **kwargs: Any,
    ) -> Any:
        """Return what ``Booster.predict`` does.

        ``validate_features=False`` ignores the names of X.
        """
        request = (
            kind_of(raw_score, pred_leaf, pred_contrib),
            start_iteration,
            num_iteration,
            validate_features,
            kwargs,
        )
        return self._values(self._raw(X)) if self._is_plain(*request) else self._answer(X, *request)

    @property
    def booster_(self) -> Booster:
        """The booster."""
        return self._fitted_native()

    _Booster = booster_  # private in LightGBM too, but other libraries read it

    @property
    def _evals_result(self) -> History:
        return self.evals_result_

    @property
    def objective_(self) -> Any:
        """The objective of the fit: its name, or a function."""
        name = self.booster_._given["objective"]
        return self._resolved().get("objective", name) if OBJECTIVES[name] == "custom" else name

    @property
    def feature_name_(self) -> list[str]:
        """The names of the columns, or made-up ones."""
        return self.booster_.feature_name()

    @property
    def n_features_(self) -> int:
        """The number of features."""
        return self.booster_.num_feature()

    @property
    def feature_importances_(self) -> NDArray[Any]:
        """Each feature's number of splits or their total gain, by ``importance_type``."""
        return self.booster_.feature_importance(self.importance_type or "split")


@_documented
class LGBMRegressor(RegressorMixin, LGBMModel):
    """A regressor with the parameters and defaults of ``lightgbm.LGBMRegressor``.

    Parameters
    ----------
    {parameters}

    Examples
    --------
    >>> from ensemble_core.compat.lightgbm import LGBMRegressor
    >>> LGBMRegressor().fit([[0], [1]] * 20, [2, 4] * 20).predict([[1]]).round(2)
    array([4.])
    """

    _stored_name = "LGBMRegressor"

    @fit_method
    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        init_score: Any = None,
        eval_set: Any = None,
        eval_names: Any = None,
        eval_sample_weight: Any = None,
        eval_init_score: Any = None,
        eval_metric: Any = None,
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        callbacks: Any = None,
        init_model: Any = None,
        *,
        eval_X: Any = None,
        eval_y: Any = None,
    ) -> Self:
        """Boost, as ``LGBMModel.fit`` does."""
        return self._fit(locals())


@_documented
class LGBMClassifier(CompatClassifier, LGBMModel):  # type: ignore[misc]
    """A classifier with the parameters and defaults of ``lightgbm.LGBMClassifier``.

    With an objective function it predicts raw scores, as LightGBM does.

    Parameters
    ----------
    {parameters}

    Examples
    --------
    >>> from ensemble_core.compat.lightgbm import LGBMClassifier
    >>> LGBMClassifier().fit([[0], [1]] * 20, ["a", "b"] * 20).predict([[1]]).tolist()
    ['b']
    """

    _stored_name = "LGBMClassifier"

    def _params_for(self, given: dict[str, Any], classes: Any) -> tuple[dict[str, Any], str]:
        objective, n, stated = given.get("objective"), len(classes), given.get("num_class")
        name = OBJECTIVES.get(objective) if isinstance(objective, str) else None
        if name not in (None, "binary", "cross_entropy", *MULTICLASS):
            raise InvalidParameterError(f"objective={objective!r} is not for a classifier.")
        if stated not in (None, n, 1 if n == 2 else n):
            raise ValueError(f"num_class={stated}, but y has {n} classes.")
        if n == 2 and name not in MULTICLASS and not (callable(objective) and stated == 2):
            return {"num_class": 1}, "binary"
        own = objective if name in MULTICLASS or callable(objective) else "multiclass"
        return {"objective": own, "num_class": n}, "multiclass"

    def _metrics_for(self, names: list[str], is_multiclass: bool) -> list[str]:
        prefix = "multi_" if is_multiclass else "binary_"
        short = [name.removeprefix("multi_").removeprefix("binary_") for name in names]
        return [
            prefix + own if own in ("logloss", "error") else name
            for name, own in zip(names, short, strict=True)
        ]

    @fit_method
    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        init_score: Any = None,
        eval_set: Any = None,
        eval_names: Any = None,
        eval_sample_weight: Any = None,
        eval_class_weight: Any = None,
        eval_init_score: Any = None,
        eval_metric: Any = None,
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        callbacks: Any = None,
        init_model: Any = None,
        *,
        eval_X: Any = None,
        eval_y: Any = None,
    ) -> Self:
        """Boost, as ``LGBMModel.fit`` does."""
        return self._fit(locals())

    def _has_link(self) -> bool:
        return self._fitted_native()._held.objective != "custom"

    def predict(
        self,
        X: Any,
        raw_score: bool = False,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        pred_leaf: bool = False,
        pred_contrib: bool = False,
        validate_features: bool | None = None,
        **kwargs: Any,
    ) -> Any:
        """Return the most probable class of each row, or what else the flags ask for."""
        kind = kind_of(raw_score, pred_leaf, pred_contrib)
        request = start_iteration, num_iteration, validate_features, kwargs
        if kind != "predictions" or not self._has_link():
            return self._proba_or_other(X, kind, *request)
        if self._is_plain(kind, *request):
            return self._labels(self._raw(X))
        return self.classes_.take(self._proba_or_other(X, kind, *request).argmax(axis=1))

    def _proba_or_other(self, X: Any, kind: str, *request: Any) -> Any:
        if kind == "predictions" and not self._has_link():
            warn("An objective function has no link, so these are raw scores, as in LightGBM.")
            kind = "raw"
        if self._is_plain(kind, *request):
            return self._probabilities(self._raw(X))
        values = self._answer(X, kind, *request)
        return self._by_class(values.reshape(len(values), -1)) if kind == "predictions" else values

    def predict_proba(
        self,
        X: Any,
        raw_score: bool = False,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        pred_leaf: bool = False,
        pred_contrib: bool = False,
        validate_features: bool | None = None,
        **kwargs: Any,
    ) -> Any:
        """Return the probability of each of ``classes_``, or what else the flags ask for."""
        kind = kind_of(raw_score, pred_leaf, pred_contrib)
        return self._proba_or_other(
            X, kind, start_iteration, num_iteration, validate_features, kwargs
        )

    def decision_function(
        self,
        X: Any,
        *,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        validate_features: bool | None = None,
        **kwargs: Any,
    ) -> Floats:
        """Return the raw scores: one for each class, or for two classes that of the second."""
        return self._answer(X, "raw", start_iteration, num_iteration, validate_features, kwargs)


@_documented
class LGBMRanker(LGBMModel):
    """A ranker with the parameters and defaults of ``lightgbm.LGBMRanker``.

    Parameters
    ----------
    {parameters}

    Examples
    --------
    >>> from ensemble_core.compat.lightgbm import LGBMRanker
    >>> model = LGBMRanker().fit([[0], [1]] * 20, [0, 1] * 20, group=[4] * 10)
    >>> model.predict([[0], [1]]).argmax().item()
    1
    """

    _stored_name = "LGBMRanker"
    _objective = RANKING[0]

    @fit_method
    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        init_score: Any = None,
        group: Any = None,
        eval_set: Any = None,
        eval_names: Any = None,
        eval_sample_weight: Any = None,
        eval_init_score: Any = None,
        eval_group: Any = None,
        eval_metric: Any = None,
        eval_at: Any = (1, 2, 3, 4, 5),
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        callbacks: Any = None,
        init_model: Any = None,
        *,
        eval_X: Any = None,
        eval_y: Any = None,
    ) -> Self:
        """Boost on queries of the sizes in ``group``, and measure NDCG at each ``eval_at``."""
        if group is None:
            raise ValueError("A ranker needs the sizes of its queries, as group.")
        return self._fit(locals(), eval_at=eval_at)
