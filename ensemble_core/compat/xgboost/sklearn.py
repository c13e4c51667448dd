"""XGBoost's scikit-learn classes."""

import inspect
import json
import math
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils import Tags

from ..._base import fit_method
from ..._formats.xgboost_objectives import base_score_of
from ..._tree.model import as_targets
from ..._utils.params import (
    ARRAY_LIKE,
    BOOLEAN,
    REPEATS,
    SEQUENCE,
    InvalidParameterError,
    Rule,
    instance,
    integer,
    one_of,
)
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
from .._parameters import Parameter, also_by_position, listed, whole_seed
from .._reader import category_types, is_frame
from .._rows import as_numbers, is_path, sizes_of_queries
from ._booster import Booster
from ._matrix import Categories, DMatrix, as_table
from ._table import TABLE
from ._training import boost, with_own_callbacks

_OWN = {
    "n_estimators": Parameter(
        100, REPEATS, "The number of rounds, or with early stopping the most."
    ),
    "missing": Parameter(
        None,
        Rule(lambda value: isinstance(value, int | float | np.number), "a float"),
        "A value that is read as NaN, as the absent entries of a sparse matrix are.",
    ),
    "importance_type": Parameter(
        "gain",
        one_of("gain", "weight", "cover", "total_gain", "total_cover"),
        "What ``feature_importances_`` shares out: see ``Booster.get_score``.",
    ),
    "enable_categorical": Parameter(
        None, BOOLEAN, "Whether text and category columns are split as sets, or refused."
    ),
    "feature_types": Parameter(
        None,
        ARRAY_LIKE | instance(Categories),
        'The type of each feature; "c" marks a column of codes.',
    ),
    "feature_weights": Parameter(
        None, ARRAY_LIKE, "A fit that samples columns refuses unequal ones."
    ),
    "early_stopping_rounds": Parameter(
        None,
        integer(0),
        "How many rounds in a row may fail to gain in the last metric on the last of ``eval_set``. "
        "Predictions then end with the best round.",
    ),
    "callbacks": Parameter(None, SEQUENCE, "Those of ``compat.xgboost.callback``."),
}
_documented = TABLE.documents(_OWN)


def _as_objective(function: Callable[..., Any]) -> Callable[[Floats, DMatrix], Any]:
    def objective(raw: Floats, rows: DMatrix) -> Any:
        if rows._weight is None:
            return function(rows.get_label(), raw)
        if not any(
            each.name == "sample_weight" or each.kind == each.VAR_KEYWORD
            for each in inspect.signature(function).parameters.values()
        ):
            raise ValueError("The fit has weights, so its objective must take sample_weight.")
        return function(rows.get_label(), raw, sample_weight=rows.get_weight())

    return objective


def _as_metric(functions: list[Any]) -> Callable[[Floats, DMatrix], Any]:
    """In queries, a function's value is its weighted mean over them."""

    def value(function: Any, predictions: Floats, rows: DMatrix) -> float:
        labels, weights = rows.get_label(), rows._weights()
        if rows._sizes is None:
            return function(
                labels, predictions, **({} if weights is None else {"sample_weight": weights})
            )
        ends = rows._sizes.cumsum()
        values = list(map(function, np.split(labels, ends[:-1]), np.split(predictions, ends[:-1])))
        return float(np.average(values, weights=None if weights is None else weights[ends - 1]))

    return lambda predictions, rows: [
        (getattr(each, "__name__", "custom"), value(each, predictions, rows)) for each in functions
    ]


class _Parameters(CompatBooster):
    _native_class = Booster
    _own: ClassVar = _OWN

    def __init__(
        self,
        *,
        n_estimators: int | None = None,
        learning_rate: float | None = None,
        max_depth: int | None = None,
        max_leaves: int | None = None,
        max_bin: int | None = None,
        grow_policy: str | None = None,
        verbosity: int | None = None,
        objective: Any = None,
        booster: str | None = None,
        tree_method: str | None = None,
        n_jobs: int | None = None,
        gamma: float | None = None,
        min_child_weight: float | None = None,
        max_delta_step: float | None = None,
        subsample: float | None = None,
        sampling_method: str | None = None,
        colsample_bytree: float | None = None,
        colsample_bylevel: float | None = None,
        colsample_bynode: float | None = None,
        reg_alpha: float | None = None,
        reg_lambda: float | None = None,
        scale_pos_weight: float | None = None,
        base_score: Any = None,
        random_state: Any = None,
        missing: float = np.nan,
        num_parallel_tree: int | None = None,
        monotone_constraints: Any = None,
        interaction_constraints: Any = None,
        importance_type: str | None = None,
        device: str | None = None,
        validate_parameters: bool | None = None,
        enable_categorical: bool = True,
        feature_types: Any = None,
        feature_weights: Any = None,
        max_cat_to_onehot: int | None = None,
        max_cat_threshold: int | None = None,
        multi_strategy: str | None = None,
        eval_metric: Any = None,
        early_stopping_rounds: int | None = None,
        callbacks: Any = None,
        **kwargs: Any,
    ) -> None:
        self._keep_params(locals())


@_documented
class XGBModel(_Parameters):
    """An estimator with the parameters of ``xgboost.XGBModel``. It predicts as its objective does.

    Parameters
    ----------
    {parameters}

    Examples
    --------
    >>> from ensemble_core.compat.xgboost import XGBModel
    >>> XGBModel(objective="count:poisson").fit([[0], [1]], [2, 4]).predict([[1]]).round(1)
    array([4.])
    """

    _stored_name = "XGBModel"
    _kind: ClassVar[str] = "regressor"
    objective: Any
    evals_result_: History

    def _missing_value(self) -> float:
        return math.nan if self.missing is None else float(self.missing)

    def _read(self, X: Any, validates: bool | None = None) -> Any:
        try:
            return super()._read(X if type(X) is np.ndarray else as_table(X), validates)
        except ValueError as error:
            if not str(error).startswith("The feature names should match"):
                raise
            # Code written for XGBoost looks for these two words in the message.
            raise ValueError(f"feature_names mismatch. {error}") from None

    def _n_kept(self, native: Booster) -> int:
        best = native.attr("best_iteration")
        return native._model.n_rounds if best is None else int(best) + 1

    def _native_of_release_1(self, state: dict[str, Any]) -> Booster:
        native = super()._native_of_release_1(state)
        rounds = native._model.booster.rounds  # whose nodes keep their numbers, for ``apply``
        numbers = [[np.arange(len(arrays.right)) for arrays in trees] for trees in rounds]
        native._hold(replace(native._model, numbers=numbers))
        if (best := self.__dict__.pop("_best", None)) is not None:
            native.set_attr(best_iteration=best[0], best_score=best[1])
        return native

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A fitted booster takes new threads and metrics at once."""
        super().set_params(**params)
        threads = [params[name] for name in ("n_jobs", "nthread") if params.get(name) is not None]
        if threads and self.__sklearn_is_fitted__():
            self._native.set_param("nthread", threads[-1])
        names = [each for each in listed(params.get("eval_metric")) if isinstance(each, str)]
        if names and self.__sklearn_is_fitted__():
            self._native.set_param("eval_metric", names)
        return self

    def get_xgb_params(self) -> dict[str, Any]:
        """Return the parameters that ``train`` takes."""
        params = {name: value for name, value in self.get_params().items() if name not in _OWN}
        if params["random_state"] is not None:
            params["random_state"] = whole_seed(params["random_state"])
        return {name: value for name, value in params.items() if not callable(value)}

    def get_num_boosting_rounds(self) -> int:
        """Return the number of rounds that ``fit`` adds."""
        return self.n_estimators or 100

    def _params_for(self, rows: DMatrix, classes: Any) -> dict[str, Any]:
        """Return the booster's parameters, with the objective that these labels need."""
        return self._library_params()

    def _check_enabled(self, has_categories: bool) -> None:
        if has_categories and self.enable_categorical is False:
            raise ValueError("X has categorical columns, but `enable_categorical` is False.")

    def _matrix(self, rows: DMatrix, margin: Any, sizes: Any) -> DMatrix:
        if rows._remote is None:
            rows.set_info(base_margin=margin, group=sizes, feature_types=self.feature_types)
        return rows

    def _fit(
        self,
        training: tuple[Any, ...],
        sets: list[tuple[Any, ...]],
        verbose: Any,
        earlier: Any,
        feature_weights: Any,
    ) -> Self:
        """Each set is X, y, the weights, the starting margins and the sizes of the queries."""
        rows, classes = self._training_rows(DMatrix(None), as_table(training[0]), *training[1:3])
        self._matrix(rows, *training[3:])
        if feature_weights is not None and self.feature_weights is not None:
            raise ValueError("Give feature_weights to the estimator or to fit, not to both.")
        weights = self.feature_weights if feature_weights is None else feature_weights
        rows._feature_weights = as_numbers(weights, "feature_weights")
        evals = []
        for own in sets:
            if all(a is b for a, b in zip(own, training, strict=True)):
                evals.append(rows)
            else:
                held = self._held_rows(DMatrix(None), as_table(own[0]), own[1], own[2], classes)
                evals.append(self._matrix(held, *own[3:]))
        params = self._params_for(rows, classes)
        function = params.pop("objective") if callable(params.get("objective")) else None
        if function is not None and self._task == "classification":
            params["objective"] = "multi:softprob" if "num_class" in params else "binary:logistic"
        metrics = listed(params.pop("eval_metric", None))
        params["eval_metric"] = [each for each in metrics if not callable(each)] or None
        metrics = list(filter(callable, metrics))
        native = Booster(
            model_file=earlier.get_booster() if isinstance(earlier, XGBModel) else earlier
        )
        native._owner = type(self).__name__
        native.set_param(params)
        native.set_attr(best_iteration=None, best_score=None, scikit_learn=None)
        fit = native._fit_on(rows, function is not None)
        self._check_enabled(bool(fit.plan.dataset.schema.n_categories.any()))
        callbacks = with_own_callbacks(
            self.callbacks, evals and verbose, self.early_stopping_rounds, None
        )
        named = [(own, f"validation_{k}") for k, own in enumerate(evals)]
        n_rounds, history = self.get_num_boosting_rounds(), History()

        def run(watcher: Watcher) -> Booster:
            objective = function and _as_objective(function)
            metric = _as_metric(metrics) if metrics else None
            return boost(
                native, rows, n_rounds, named, objective, metric, callbacks, history, watcher
            )

        def set_results(model: Self) -> None:
            model.evals_result_ = copy_history(history)

        self._run(native, training[:3], n_rounds, classes, run, set_results)
        warn_of_nan(history)
        return self

    @also_by_position
    @fit_method
    def fit(
        self,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        base_margin: Any = None,
        eval_set: Any = None,
        verbose: bool | int | None = True,
        xgb_model: Any = None,
        sample_weight_eval_set: Any = None,
        base_margin_eval_set: Any = None,
        feature_weights: Any = None,
    ) -> Self:
        """Boost, and score each ``(X, y)`` of ``eval_set``; print every ``verbose`` rounds.

        ``base_margin`` takes the place of the base score. ``xgb_model`` is an estimator, a booster
        or a model file to go on from.
        """
        sets = evaluation_pairs(
            eval_set,
            sample_weight_eval_set=sample_weight_eval_set,
            base_margin_eval_set=base_margin_eval_set,
            group=None,
        )
        return self._fit(
            (X, y, sample_weight, base_margin, None), sets, verbose, xgb_model, feature_weights
        )

    def _margins(self, X: Any, validates: bool, margin: Any, iteration_range: Any) -> Floats:
        if validates and margin is None and iteration_range is None:
            return self._raw(X)
        features, rows = self._read(X, None if validates else False), DMatrix(None)
        rows._changed(_data=features, _margin=as_numbers(margin, "base_margin"))
        rounds = self._native._rounds(iteration_range or (0, len(self._booster.rounds)))
        return self._native._raw(features, rounds, rows._start(self._booster.n_outputs))

    def predict(
        self,
        X: Any,
        output_margin: bool = False,
        iteration_range: Any = None,
        *,
        validate_features: bool = True,
        base_margin: Any = None,
    ) -> NDArray[Any]:
        """Return predictions or raw scores, up to the best round or from ``iteration_range``."""
        raw = self._margins(X, validate_features, base_margin, iteration_range)
        if output_margin:
            return as_targets(raw)
        if self._task == "classification":
            return self._labels(raw)
        return (
            raw.argmax(axis=1) if self._source.objective == "multi:softmax" else self._values(raw)
        )

    def apply(self, X: Any, iteration_range: Any = None) -> NDArray[np.int64]:
        """Return the node that is each row's leaf, with a column for each tree."""
        features = self._read(X)
        self._check_enabled(bool(category_types(X)))
        rounds = self._native._rounds(iteration_range or (0, len(self._booster.rounds)))
        return self._native._leaf_numbers(features, rounds)

    def get_booster(self) -> Booster:
        """Return the booster, which has every round."""
        return self._fitted_native()

    _Booster = property(get_booster)  # private in XGBoost too, but other libraries read it

    def evals_result(self) -> History:
        """Return each metric on each evaluation set, round by round."""
        return self.evals_result_

    @property
    def best_iteration(self) -> int:
        """The best round of early stopping, counted from 0."""
        return self.get_booster().best_iteration

    @property
    def best_score(self) -> float:
        """The deciding metric at the best round."""
        return self.get_booster().best_score

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of its ``importance_type``; "gain" is the mean over its splits."""
        values = self.get_booster()._importances(self.importance_type or "gain")
        return values / (values.sum() or 1.0)

    @property
    def intercept_(self) -> NDArray[np.float32]:
        """The base score of each output, as a mean or a probability."""
        booster = self.get_booster()._model.booster
        return base_score_of(booster.link, booster.base).astype(np.float32)

    def save_model(self, fname: Any) -> None:
        """Write XGBoost's JSON if the name ends in ".json", and otherwise its UBJSON."""
        booster = copy(self.get_booster())
        booster.set_attr(scikit_learn=json.dumps({"_estimator_type": self._kind}))
        booster.save_model(fname)

    def load_model(self, fname: Any) -> None:
        """Become the estimator of a model file of XGBoost's, or of its bytes."""
        booster = Booster(model_file=fname if is_path(fname) else bytearray(fname))
        kind = json.loads(booster.attr("scikit_learn") or "{}").get("_estimator_type", self._kind)
        if kind != self._kind:
            raise TypeError(f"The file holds a {kind}, which {type(self).__name__} cannot load.")
        self._set_loaded(booster)

    def _set_loaded(self, booster: Booster) -> Self:
        booster.set_attr(scikit_learn=None)
        model = booster._model
        if not callable(self.objective):
            self.objective = model.objective
        if not math.isnan(model.missing):
            self.missing = model.missing
        self.feature_types, self.evals_result_ = model.notes.get("feature_types"), {}
        return self._set_native(booster)


@_documented
class XGBClassifier(CompatClassifier, XGBModel):  # type: ignore[misc]
    """A classifier with the parameters and defaults of ``xgboost.XGBClassifier``.

    A ``y`` of several columns of 0 and 1 gives each row several labels.

    Parameters
    ----------
    {parameters}

    Examples
    --------
    >>> from ensemble_core.compat.xgboost import XGBClassifier
    >>> XGBClassifier(eta=0.1).fit([[0], [1]] * 10, [0, 1] * 10).predict([[1]]).tolist()
    [1]
    """

    _stored_name = "XGBClassifier"
    _kind = "classifier"
    predict = XGBModel.predict

    @also_by_position
    def __init__(self, *, objective: Any = "binary:logistic", **kwargs: Any) -> None:
        super().__init__(objective=objective, **kwargs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _params_for(self, rows: DMatrix, classes: Any) -> dict[str, Any]:
        params = {"objective": "binary:logistic"} | self._library_params()
        objective, given = params["objective"], params.pop("num_class", None)
        if isinstance(objective, str) and not objective.startswith(
            ("binary:", "multi:", "reg:logistic")
        ):
            raise InvalidParameterError(f"objective={objective!r} is not for a classifier.")
        if classes is None:
            return params
        is_multiclass = str(objective).startswith("multi:")
        if given not in (None, 0, len(classes), 1 if len(classes) == 2 else None):
            raise ValueError(f"num_class={given}, but y has {len(classes)} classes.")
        if len(classes) == 2 and not is_multiclass:
            return params
        own = objective if is_multiclass or callable(objective) else "multi:softprob"
        return params | {"objective": own, "num_class": len(classes)}

    def predict_proba(
        self,
        X: Any,
        iteration_range: Any = None,
        *,
        validate_features: bool = True,
        base_margin: Any = None,
    ) -> Floats:
        """Return the probability of each class, in the order of ``classes_``, or of each label."""
        return self._probabilities(
            self._margins(X, validate_features, base_margin, iteration_range)
        )


@_documented
class XGBRegressor(MultiOutputMixin, RegressorMixin, XGBModel):
    """A regressor with the parameters and defaults of ``xgboost.XGBRegressor``.

    Parameters
    ----------
    {parameters}

    Examples
    --------
    >>> from ensemble_core.compat.xgboost import XGBRegressor
    >>> XGBRegressor().fit([[0], [1]], [2, 4]).predict([[1]]).round(2)
    array([4.])
    """

    _stored_name = "XGBRegressor"

    @also_by_position
    def __init__(self, *, objective: Any = "reg:squarederror", **kwargs: Any) -> None:
        super().__init__(objective=objective, **kwargs)


class _Forest(XGBModel):
    """One round of ``n_estimators`` trees."""

    @also_by_position
    def __init__(
        self,
        *,
        learning_rate: float = 1.0,
        subsample: float = 0.8,
        colsample_bynode: float = 0.8,
        reg_lambda: float = 1e-5,
        **kwargs: Any,
    ) -> None:
        own: dict[str, Any] = {
            "learning_rate": learning_rate,
            "subsample": subsample,
            "reg_lambda": reg_lambda,
        }
        super().__init__(colsample_bynode=colsample_bynode, **own, **kwargs)

    def _library_params(self) -> dict[str, Any]:
        if self.early_stopping_rounds is not None or self.callbacks is not None:
            raise NotImplementedError(
                "A forest is one round: it has no early stopping or callbacks."
            )
        return super()._library_params() | {"num_parallel_tree": self.n_estimators or 100}

    def get_xgb_params(self) -> dict[str, Any]:
        """Return the parameters that ``train`` takes."""
        return super().get_xgb_params() | {"num_parallel_tree": self.n_estimators or 100}

    def get_num_boosting_rounds(self) -> int:
        """Return 1."""
        return 1


@_documented
class XGBRFClassifier(_Forest, XGBClassifier):  # type: ignore[misc]
    """A random forest of ``n_estimators`` trees, as ``xgboost.XGBRFClassifier`` grows it.

    Parameters
    ----------
    {parameters}

    Examples
    --------
    >>> from ensemble_core.compat.xgboost import XGBRFClassifier
    >>> XGBRFClassifier().fit([[0], [1]] * 10, ["a", "b"] * 10).predict([[1]]).tolist()
    ['b']
    """

    _stored_name = "XGBRFClassifier"


@_documented
class XGBRFRegressor(_Forest, XGBRegressor):
    """A random forest of ``n_estimators`` trees, as ``xgboost.XGBRFRegressor`` grows it.

    Parameters
    ----------
    {parameters}

    Examples
    --------
    >>> from ensemble_core.compat.xgboost import XGBRFRegressor
    >>> XGBRFRegressor().fit([[0], [1]] * 10, [2, 4] * 10).predict([[1]]).round(2)
    array([4.])
    """

    _stored_name = "XGBRFRegressor"


def _without_qid(X: Any, group: Any = None, qid: Any = None) -> tuple[Any, Any]:
    """Return the features, and the sizes of the queries, which a frame may hold as "qid"."""
    if is_frame(X) and "qid" in X.columns:
        if qid is not None:
            raise ValueError("Give qid as an argument or as a column of X, not both.")
        X, qid = X.drop(columns="qid"), X["qid"]
    if group is None and qid is None:
        raise ValueError(
            "A ranker needs each set's queries: as group, as qid, or in a column 'qid'."
        )
    return X, group if qid is None else sizes_of_queries(qid, "qid")


@_documented
class XGBRanker(XGBModel):
    """A ranker with the parameters and defaults of ``xgboost.XGBRanker``.

    Parameters
    ----------
    {parameters}

    Examples
    --------
    >>> from ensemble_core.compat.xgboost import XGBRanker
    >>> model = XGBRanker().fit([[0], [1]] * 20, [0, 1] * 20, group=[4] * 10)
    >>> model.predict([[0], [1]]).argmax().item()
    1
    """

    _stored_name = "XGBRanker"
    _kind = "ranker"

    @also_by_position
    def __init__(self, *, objective: Any = "rank:ndcg", **kwargs: Any) -> None:
        super().__init__(objective=objective, **kwargs)

    def _params_for(self, rows: DMatrix, classes: Any) -> dict[str, Any]:
        params = {"objective": "rank:ndcg"} | self._library_params()
        if not str(params["objective"]).startswith("rank:"):
            raise InvalidParameterError(f"objective={params['objective']!r} is not for a ranker.")
        return params

    def _read(self, X: Any, validates: bool | None = None) -> Any:
        has_qid = is_frame(X) and "qid" in X.columns
        return super()._read(X.drop(columns="qid") if has_qid else X, validates)

    @also_by_position
    @fit_method
    def fit(
        self,
        X: Any,
        y: Any,
        *,
        group: Any = None,
        qid: Any = None,
        sample_weight: Any = None,
        base_margin: Any = None,
        eval_set: Any = None,
        eval_group: Any = None,
        eval_qid: Any = None,
        verbose: bool | int | None = False,
        xgb_model: Any = None,
        sample_weight_eval_set: Any = None,
        base_margin_eval_set: Any = None,
        feature_weights: Any = None,
    ) -> Self:
        """Boost on queries: ``group`` has their sizes, or ``qid`` that of each row.

        A frame may have ``qid`` as a column. ``sample_weight`` has an entry for each query.
        """
        X, sizes = _without_qid(X, group, qid)
        sets = []
        for own, labels, weights, margin, *queries in evaluation_pairs(
            eval_set,
            sample_weight_eval_set=sample_weight_eval_set,
            base_margin_eval_set=base_margin_eval_set,
            eval_group=eval_group,
            eval_qid=eval_qid,
        ):
            own, own_sizes = _without_qid(own, *queries)
            sets.append((own, labels, weights, margin, own_sizes))
        return self._fit(
            (X, y, sample_weight, base_margin, sizes), sets, verbose, xgb_model, feature_weights
        )

    def score(self, X: Any, y: Any) -> float:
        """Return the last metric on a frame, whose column "qid" has the queries."""
        features, sizes = _without_qid(X)
        rows = DMatrix(None)
        self._fill_rows(rows, features, as_numbers(y, "y"), None).set_group(sizes)
        functions = list(filter(callable, listed(self.eval_metric)))
        booster = self.get_booster()[: len(self._booster.rounds)]
        return booster._evaluate(rows, _as_metric(functions) if functions else None, False)[-1][1]
