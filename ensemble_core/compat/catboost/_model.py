"""What CatBoost's four estimators share."""

import io
import json
from collections.abc import Iterator
from copy import copy, deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ... import _storage
from ..._base import fit_method
from ..._data import Features, class_weights, read_weights, warn
from ..._formats import catboost_json
from ..._formats.reading import read_bytes
from ..._tree.links import apply_link
from ..._utils.extras import require
from ..._utils.params import InvalidParameterError
from ..._utils.typing import Floats
from .._base import CompatBooster, History, copy_history, warn_of_nan
from .._booster import as_vector
from .._metrics import Truth
from .._parameters import listed, look_up
from .._rows import as_numbers, is_path, sizes_of_queries
from ._booster import CatBoostBooster, TrainingLoop, value_changes
from ._metric_names import named_metric
from ._plan import OF_CLASSES, OF_QUERIES, OF_SHARES, PoolData, loss_name
from ._pool import Pool, refuse_extras
from ._table import TABLE

_FITTED = ("best_iteration_", "best_score_", "learning_rate_", "tree_count_")
_OVERRIDES = (
    "use_best_model",
    "verbose",
    "logging_level",
    "metric_period",
    "silent",
    "early_stopping_rounds",
)


def _as_pool(given: Any) -> Pool:
    if isinstance(given, Pool):
        return given
    return Pool(given) if is_path(given) else Pool(*given)


def _pools(eval_set: Any) -> list[Pool]:
    given = [eval_set] if isinstance(eval_set, tuple) else listed(eval_set)
    if not all(isinstance(each, Pool) or is_path(each) or len(each) == 2 for each in given):
        raise ValueError("eval_set must be a Pool, a pair (X, y), or a list of those.")
    return list(map(_as_pool, given))


def _class_factors(given: dict[str, Any], rows: PoolData) -> Floats | None:
    """Return the weight of each class."""
    names = [
        n
        for n in ("class_weights", "auto_class_weights", "scale_pos_weight")
        if str(given.get(n)) not in ("None", "1", "1.0")
    ]
    if not names:
        return None
    if len(names) > 1 or rows._classes is None:
        raise InvalidParameterError(
            f"{' and '.join(names)}: only one may be given, and only with classes."
        )
    classes, value = rows._classes, given[names[0]]
    if names == ["auto_class_weights"]:
        totals = np.bincount(rows._targets()[:, 0].astype(np.intp), rows._weights(), len(classes))
        ratios = totals.max() / np.where(totals > 0, totals, totals.max())
        return ratios ** (1 if value == "Balanced" else 0.5)
    value = [1.0, value] if names == ["scale_pos_weight"] else value
    if not isinstance(value, dict) and len(value) != len(classes):
        raise ValueError(
            f"{names[0]} gives the weights of {len(value)} classes, but y has {len(classes)}."
        )
    by_class = value if isinstance(value, dict) else dict(zip(classes.tolist(), value, strict=True))
    return class_weights(by_class, np.arange(len(classes)), [classes], None)


def _weigh(rows: PoolData, factors: Floats | None) -> None:
    if factors is not None:
        own, weights = factors[rows._targets()[:, 0].astype(np.intp)], rows._weights()
        rows._changed(
            _weight=own if weights is None else own * weights,
            _class_factor=np.average(own, weights=weights),
        )


class CatBoostModel(CompatBooster):
    """The fit, and the methods of a fitted model. A "tree" of theirs is one of our rounds."""

    _native_class = CatBoostBooster
    _prediction_type: ClassVar[str | None] = "RawFormulaVal"

    def __getattr__(self, name: str) -> Any:
        if name in _FITTED:
            self._fitted_schema()
        return super().__getattr__(name)

    @property
    def n_jobs(self) -> int | None:  # type: ignore[override]
        """``thread_count``, under the name that prediction reads."""
        return vars(self).get("thread_count") or self._native._n_jobs

    def _read(self, X: Any, validates: bool | None = None) -> Features:
        return super()._read(X.data if isinstance(X, Pool) else X, validates)

    def _offset(self, X: Any, features: Features) -> Floats | None:
        if not isinstance(X, Pool) or X.baseline is None:
            return None
        rows = PoolData()
        rows._changed(_data=features, _margin=as_numbers(X.baseline, "baseline"))
        return rows._start(self._booster.n_outputs)

    def _loss_for(self, given: Any, pool: Pool, border: Any) -> Any:
        """Return the loss; None if the number of classes decides."""
        return given or "RMSE"

    def _table_of(
        self, pool: Pool, loss: Any, border: Any, classes: Any = None, is_training: bool = False
    ) -> PoolData:
        rows, label = PoolData(), pool.label
        if border is not None and label is not None:
            label = (np.asarray(label) > border) * 1
        if loss_name(loss) in (*OF_SHARES, "MultiRMSE") and label is not None:
            self._fill_rows(rows, pool.data, as_numbers(label, "y"), pool.weight)
        elif is_training:
            classes = self._training_rows(rows, pool.data, label, pool.weight)[1]
        else:
            self._held_rows(rows, pool.data, label, pool.weight, classes)
        rows._classes, rows._categorical = classes, pool.cat_features
        rows._set_names(pool.feature_names)
        rows._changed(_margin=as_numbers(pool.baseline, "baseline"))
        if pool.group_id is not None:
            rows._set_sizes(sizes_of_queries(pool.group_id, "group_id"))
        if (by_query := read_weights(pool.group_weight, rows._shape[0])) is not None:
            rows._changed(_weight=by_query if rows._weight is None else by_query * rows._weight)
        return rows

    def _begin(
        self, pool: Pool, pools: list[Pool], overrides: dict[str, Any], earlier: Any
    ) -> tuple[CatBoostBooster, PoolData, list[Any]]:
        native = CatBoostBooster()
        given = TABLE.resolve(self._library_params(), type(self).__name__)
        given |= TABLE.resolve(overrides, "fit")
        loss, border = given.get("loss_function"), given.get("target_border")
        loss = self._loss_for(loss, pool, border)
        rows = self._table_of(pool, loss, border, is_training=True)
        classes = rows._classes
        if given.get("classes_count") not in (None, 0, classes is not None and len(classes)):
            raise ValueError(
                f"classes_count={given['classes_count']} is not the number of classes in y."
            )
        if classes is not None and len(classes) > 2 and not isinstance(loss, str | None):
            raise InvalidParameterError(
                "A loss_function of your own is supported only for two classes."
            )
        if given.setdefault("use_best_model", bool(pools)) and not pools:
            raise ValueError("use_best_model needs an eval_set.")
        sets = [self._table_of(each, loss, border, classes) for each in pools]
        factors = _class_factors(given, rows)
        for each in (rows, *sets):
            _weigh(each, factors)
        if earlier is not None:
            earlier = type(self)().load_model(earlier) if is_path(earlier) else earlier
            native._hold(earlier._fitted_native()._model)
        native._owner = type(self).__name__
        native._set(
            given | {"loss_function": loss or ("Logloss" if len(classes) == 2 else "MultiClass")}
        )
        return native, rows, sets

    def _fit(self, X: Any, y: Any, arguments: dict[str, Any]) -> Self:
        """``arguments`` are the others of ``fit``."""
        arguments = dict(arguments)
        overrides = {name: arguments.pop(name, None) for name in _OVERRIDES}
        if (period := arguments.pop("verbose_eval", None)) is not None:
            overrides["verbose"] = period
        if overrides["verbose"] is not None:
            overrides |= {"silent": False, "logging_level": "Verbose"}
        fields = {
            name: arguments.pop(name, None)
            for name in ("cat_features", "group_id", "group_weight", "baseline")
        }
        fields["weight"] = arguments.pop("sample_weight", None)
        pools = _pools(arguments.pop("eval_set", None))
        earlier = arguments.pop("init_model", None)
        callbacks = arguments.pop("callbacks", None)
        refuse_extras(f"{type(self).__name__}.fit", arguments)
        if isinstance(X, Pool) and any(each is not None for each in (y, *fields.values())):
            raise ValueError(
                "With a Pool, y, cat_features, sample_weight and the like belong in the Pool."
            )
        pool = X if isinstance(X, Pool) else Pool(X, y, **fields)
        native, rows, sets = self._begin(pool, pools, overrides, earlier)
        run = TrainingLoop(native, rows, sets, callbacks)

        def set_results(model: Self) -> None:
            model._set_results(run.history, run.best, run.learning_rate)
            model.best_score_ = {
                name: {
                    key: (max if run.metrics[key].is_gain else min)(values)
                    for key, values in own.items()
                }
                for name, own in run.history.items()
            }

        self._run(
            native,
            (pool.data, pool.label, pool.weight),
            native._settings().iterations,
            rows._classes,
            run,
            set_results,
        )
        warn_of_nan(run.history)
        return self

    @fit_method
    def fit(
        self,
        X: Any,
        y: Any = None,
        cat_features: Any = None,
        *,
        sample_weight: Any = None,
        baseline: Any = None,
        eval_set: Any = None,
        use_best_model: bool | None = None,
        early_stopping_rounds: int | None = None,
        verbose: int | None = None,
        init_model: Any = None,
        callbacks: Any = None,
        **others: Any,
    ) -> Self:
        """Boost on ``X, y`` or a ``Pool``, and score ``eval_set``: pairs ``(X, y)`` or pools.

        The last set decides the best round. Arguments override the parameters of the same name.
        ``init_model`` is a model or a file to go on from. Each of the ``callbacks`` has a method
        ``after_iteration(info)``, which ends the fit by returning False. ``others`` are further
        fields of a ``Pool``, ``silent``, ``logging_level`` and ``metric_period``.
        """
        named = {
            name: value
            for name, value in locals().items()
            if name not in ("self", "X", "y", "others")
        }
        return self._fit(X, y, named | others)

    def _set_results(self, history: History, best: int | None, learning_rate: float | None) -> Self:
        self.evals_result_ = copy_history(history)
        self.best_iteration_ = best
        self.best_score_: dict[str, Any] = {}
        self.learning_rate_ = learning_rate
        return self

    def _set_native(self, native: Any, keeps_all: bool = False) -> Self:
        self.tree_count_ = native._model.n_rounds
        return super()._set_native(native, keeps_all)

    def _set_loaded(self, native: CatBoostBooster) -> Self:
        """Become the estimator of a loaded model."""
        return self._set_native(native)._set_results({}, None, None)

    def _rounds(self, start: int, end: int) -> range:
        n_rounds = self._fitted_native()._model.n_rounds
        if not 0 <= start <= (end or n_rounds) <= n_rounds:
            raise ValueError(
                f"ntree_start={start} and ntree_end={end} are not within {n_rounds} trees."
            )
        return range(start, end or n_rounds)

    def _stages(self, data: Any, start: int, end: int, period: int) -> Iterator[Floats]:
        """Yield the raw scores after every so many rounds. The bias belongs to the first."""
        rounds, features = self._rounds(start, end), self._read(data)
        raw = self._booster.initial_raw(features.shape[0], None) * (start == 0)
        raw += 0.0 if (baseline := self._offset(data, features)) is None else baseline
        for first in range(0, max(len(rounds), 1), period):
            yield (raw := self._native._raw(features, rounds[first : first + period], raw))

    def _between(self, data: Any, start: int, end: int) -> Floats:
        return next(self._stages(data, start, end, 2**62)) if start or end else self._raw(data)

    def _shares(self, raw: Floats) -> Floats:
        link = self._source.booster.link
        if raw.shape[1] == 1 and link != "softmax":  # which a single class has
            return apply_link("logistic", raw)
        return apply_link("sigmoid" if link == "sigmoid" else "softmax", raw)

    def _classes_of(self, raw: Floats) -> NDArray[Any]:
        model = self._source
        if model.objective in OF_SHARES[1:]:
            return (raw > 0).astype(np.int64)
        classes = np.arange(max(raw.shape[1], 2)) if model.classes is None else model.classes
        if raw.shape[1] > 1 or len(classes) == 1:
            return classes.take(raw.argmax(axis=1))
        threshold = model.notes.get("threshold", 0.5)
        return classes.take(
            raw[:, 0] > 0 if threshold == 0.5 else self._shares(raw)[:, 1] > threshold
        )

    def _converted(self, raw: Floats, prediction_type: str | None) -> Any:
        kind = prediction_type or self._prediction_type
        if kind is None:
            return as_vector(self._booster.respond(raw))
        conversions = {
            "RawFormulaVal": as_vector,
            "Class": self._classes_of,
            "Probability": self._shares,
            "LogProbability": lambda raw: np.log(self._shares(raw)),
            "Exponent": lambda raw: as_vector(np.exp(raw)),
        }
        return look_up(conversions, "prediction_type", kind)(raw)

    def predict(
        self,
        X: Any,
        prediction_type: str | None = None,
        ntree_start: int = 0,
        ntree_end: int = 0,
        thread_count: int = -1,
        verbose: Any = None,
        task_type: str = "CPU",
    ) -> Any:
        """Return the "Class", "Probability", "LogProbability", "Exponent" or "RawFormulaVal".

        The trees from ``ntree_start`` to before ``ntree_end`` count; an end of 0 is the last. A
        flat list or a Series is one row, and gets one answer.
        """
        is_flat = isinstance(X, list) and X and np.isscalar(X[0])
        if is_flat or (getattr(X, "ndim", 2) == 1 and hasattr(X, "iloc")):
            row = [X] if is_flat else X.to_frame().T.infer_objects()
            return self._converted(self._between(row, ntree_start, ntree_end), prediction_type)[0]
        return self._converted(self._between(X, ntree_start, ntree_end), prediction_type)

    def staged_predict(
        self,
        X: Any,
        prediction_type: str | None = None,
        ntree_start: int = 0,
        ntree_end: int = 0,
        eval_period: int = 1,
        thread_count: int = -1,
        verbose: Any = None,
    ) -> Iterator[Any]:
        """Yield ``predict`` as it stands after every ``eval_period`` trees."""
        return (
            self._converted(raw, prediction_type)
            for raw in self._stages(X, ntree_start, ntree_end, eval_period)
        )

    def calc_leaf_indexes(
        self, data: Any, ntree_start: int = 0, ntree_end: int = 0, **steering: Any
    ) -> NDArray[np.uint32]:
        """Return the number of each row's leaf in each tree, counted from the left."""
        rounds, model = self._rounds(ntree_start, ntree_end), self._source
        leaves = self._native._leaves(self._read(data), rounds)
        trees = [(round_, arrays) for round_ in rounds for arrays in model.booster.rounds[round_]]
        for column, (round_, arrays) in enumerate(trees):
            if round_ < len(model.numbers):
                numbers = model.numbers[round_][0]
            else:
                numbers = np.cumsum(arrays.right < 0) - 1
            leaves[:, column] = numbers[leaves[:, column]]
        return leaves.astype(np.uint32)

    def _truth(self, data: Any) -> Truth:
        if not isinstance(data, Pool):
            raise TypeError(f"This needs a Pool with labels, not a {type(data).__name__}.")
        given = self._fitted_native()._given
        return Truth(
            self._table_of(
                data, given["loss_function"], given.get("target_border"), self._source.classes
            )
        )

    def eval_metrics(
        self,
        data: Pool,
        metrics: Any,
        ntree_start: int = 0,
        ntree_end: int = 0,
        eval_period: int = 1,
        **steering: Any,
    ) -> dict[str, list[float]]:
        """Return each metric on a Pool, after the first tree and then every ``eval_period``."""
        truth, named = self._truth(data), dict(map(named_metric, listed(metrics)))
        last = len(self._rounds(ntree_start, ntree_end)) - 1
        found = {name: list[float]() for name in named}
        for number, raw in enumerate(self._stages(data, ntree_start, ntree_end, 1)):
            if number % eval_period == 0 or number == last:
                for name, metric in named.items():
                    found[name].append(metric(truth, raw, self._source.respond(raw, 1)))
        return found

    def _shapley(self, data: Any) -> Floats:
        if data is None:
            raise ValueError("This type of importance needs data.")
        return self._native._contributions(self._read(data), self._rounds(0, 0), self._booster.base)

    def _loss_changes(self, data: Any) -> Floats:
        """Return by how much the metric worsens without each feature's SHAP values."""
        values, truth, raw = self._shapley(data), self._truth(data), self._raw(data)
        metric = next(iter(self._native._named_metrics(self._native._settings()).values()))
        scores = [
            metric(truth, own, self._source.respond(own, 1))
            for own in (raw, *(raw - values.T[:-1].swapaxes(1, 2)))
        ]
        return (np.array(scores[1:]) - scores[0]) * (-1 if metric.is_gain else 1)

    def get_feature_importance(
        self,
        data: Any = None,
        type: Any = "FeatureImportance",
        prettified: bool = False,
        **steering: Any,
    ) -> Any:
        """Return the features' "PredictionValuesChange", "LossFunctionChange" or "ShapValues".

        The first is in percent, and is what "FeatureImportance" means. SHAP values end with the
        mean, and several outputs have an axis before the features. ``prettified`` gives a frame.
        """
        kind = getattr(type, "name", steering.get("fstr_type") or type)
        model = self._fitted_native()._model
        if steering.get("reference_data") is not None:
            raise InvalidParameterError("reference_data is not supported.")
        kinds = {
            **dict.fromkeys(
                ("FeatureImportance", "PredictionValuesChange"), lambda _: value_changes(model)
            ),
            "LossFunctionChange": self._loss_changes,
            "ShapValues": lambda data: as_vector(self._shapley(data)),
        }
        values = look_up(kinds, "type", kind)(data)
        if not prettified:
            return values
        pd = require("pandas", "pandas", "prettified=True")
        if kind == "ShapValues":
            return pd.DataFrame(values)
        frame = pd.DataFrame({"Feature Id": self.feature_names_, "Importances": values})
        return frame.sort_values("Importances", ascending=False, ignore_index=True)

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's "PredictionValuesChange", in percent."""
        return self.get_feature_importance()

    @property
    def feature_names_(self) -> list[str]:
        """The names of the columns, or their positions."""
        schema = self._fitted_schema()
        return list(map(str, range(schema.n_features) if schema.names is None else schema.names))

    @property
    def random_seed_(self) -> int:
        """The seed of the fit."""
        return self._fitted_native()._settings().random_seed

    def get_cat_feature_indices(self) -> list[int]:
        """Return the positions of the categorical features."""
        return np.flatnonzero(self._fitted_schema().n_categories).tolist()

    def is_fitted(self) -> bool:
        """Tell whether there is a model."""
        return self.__sklearn_is_fitted__()

    def copy(self) -> Self:
        """Return an independent copy."""
        return deepcopy(self)

    def get_param(self, key: str) -> Any:
        """Return a parameter, or None."""
        return self._library_params().get(key)

    def get_all_params(self) -> dict[str, Any]:
        """Return the parameters of the fit, with their defaults and the learning rate."""
        p = vars(self._fitted_native()._settings()) | {"learning_rate": self.learning_rate_}
        p["l2_leaf_reg"] = 3.0 if p["l2_leaf_reg"] is None else p["l2_leaf_reg"]
        return {
            name: p[name]
            for name, each in TABLE.parameters.items()
            if each.meaning and p[name] is not None
        }

    def get_best_iteration(self) -> int | None:
        """Return the best round on the last evaluation set, counted from 0."""
        return self.best_iteration_

    def get_best_score(self) -> dict[str, dict[str, float]]:
        """Return the best value of each metric on each set."""
        return self.best_score_

    def get_evals_result(self) -> History:
        """Return each metric on each set, round by round."""
        return self.evals_result_

    def get_scale_and_bias(self) -> tuple[float, Any]:
        """Return 1, and the raw score before any tree."""
        base = self._fitted_native()._model.booster.base.tolist()
        return 1.0, base if len(base) > 1 else base[0]

    def _change(self, model: Any) -> None:
        native = copy(self._native)
        native._hold(model)
        self._set_native(native)

    def shrink(self, ntree_end: int, ntree_start: int = 0) -> None:
        """Keep only some trees."""
        rounds = self._rounds(ntree_start, ntree_end)
        self._change(self._source.of_rounds(rounds, ntree_start == 0))

    def _set_threshold(self, threshold: float) -> None:
        model = self._fitted_native()._model
        if not 0 <= threshold <= 1 or model.booster.n_outputs > 1:
            raise ValueError("A threshold needs two classes, and must lie from 0 to 1.")
        self._change(replace(model, notes=model.notes | {"threshold": float(threshold)}))

    def save_model(
        self, fname: Any, format: str = "cbm", export_parameters: Any = None, pool: Any = None
    ) -> None:
        """Write CatBoost's "json", which cannot hold our categorical features.

        For "cbm", write the file of ``ensemble_core.save``, which ``load_model`` reads.
        """
        model = self._fitted_native()._model
        if look_up({"cbm": False, "json": True}, "format", format):
            Path(fname).write_text(json.dumps(catboost_json.to_document(model)), "utf-8")
            return
        _storage.save(self, fname)
        warn('This file is in the format of ensemble_core. CatBoost itself reads format="json".')

    def load_model(
        self, fname: Any = None, format: str = "cbm", stream: Any = None, blob: Any = None
    ) -> Self:
        """Take the model of a file of ``save_model``, or of CatBoost's JSON."""
        if fname is not None:
            data = read_bytes(Path(fname))
        else:
            data = blob if stream is None else stream.read()
        if look_up({"cbm": False, "json": True}, "format", format):
            return self._set_loaded(CatBoostBooster._of(catboost_json.read(data)))
        if data.startswith(b"CBM1"):
            raise ValueError(
                'CatBoost\'s own "cbm" cannot be read. Have it save the model with format="json".'
            )
        found = _storage.load(io.BytesIO(data))
        if not isinstance(found, CatBoostModel):
            raise TypeError(
                f"The file holds a {type(found).__name__}, and no model of CatBoost's classes."
            )
        self._set_native(found._native)._set_results(
            found.evals_result_, found.best_iteration_, found.learning_rate_
        )
        self.best_score_ = found.best_score_
        return self


def task_of(loss: Any) -> str:
    """Name the kind of estimator that a loss needs."""
    name = loss_name(loss)
    if name in (*OF_CLASSES, *OF_SHARES):
        return "classifier"
    return "ranker" if name in OF_QUERIES else "regressor"
