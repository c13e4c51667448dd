"""What the three libraries' estimators share: keyword parameters, and a booster of the library."""

import math
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from .._data import (
    Features,
    encode_labels,
    open_y,
    read_labels,
    read_targets,
    read_weights,
    warn,
)
from .._ensemble.boosted_model import BoostedClassifier, BoostedValues
from .._formats.model import LibraryModel
from .._gbdt.dataset import RemoteInput
from .._gbdt.model import Booster
from .._native._objective import LINKS
from .._progress import Data, Running, track
from .._storage import require
from .._tree.model import as_targets
from .._tree.tree_sum import TreeSum
from .._utils.params import check_params
from .._utils.typing import Floats
from ._booster import LibraryBooster, Watcher
from ._parameters import Parameter, defaults_of, listed
from ._reader import explainable
from ._rows import LibraryData, check_table, learned_levels

History = dict[str, dict[str, list[float]]]
_LIBRARY_EXPORTS = ("to_xgboost", "to_lightgbm")  # these hand the caller what a file cannot hold


@dataclass(frozen=True)
class LibraryTreeSum(TreeSum):
    """A sum of trees that reads its input as the estimator does."""

    reader: Any = None

    def read(self, X: Any) -> Features:
        return explainable(self.reader(X))


class CompatBooster(BoostedValues):
    """An estimator around a booster of the library's interface, which is its ``_native``.

    It takes any of that booster's parameters as a keyword, and ``_own`` ones beside them.
    ``_booster`` is made from the model, for the methods that all our boosters share.
    """

    _task: ClassVar[Any]
    _native_class: ClassVar[type[LibraryBooster]]
    _own: ClassVar[dict[str, Parameter]] = {}
    _transient = ("_booster", "_source")

    _keywords: dict[str, Any]
    _native: Any
    _source: LibraryModel

    def _keep_params(self, arguments: dict[str, Any]) -> None:
        named = {name: value for name, value in arguments.items() if name != "kwargs"}
        super()._keep_params(named | {"_keywords": arguments["kwargs"]})

    def __getattr__(self, name: str) -> Any:
        state = vars(self)
        if name in state.get("_keywords", ()) and not name.startswith("_"):
            return state["_keywords"][name]
        if name in ("n_features_in_", "feature_names_in_", "classes_", "evals_result_"):
            self._fitted_schema()
        return object.__getattribute__(self, name)

    def __sklearn_is_fitted__(self) -> bool:
        return "_native" in vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        stored = {name: value for name, value in state.items() if name != "_booster"}
        super().__setstate__(defaults_of(type(self), True) | stored)
        if "_native" in state:
            require(isinstance(self._native, self._native_class), "booster")
            self._set_native(self._native)
        elif "_booster" in state:  # as the first release stored it
            self._set_native(self._native_of_release_1(state))

    def _native_of_release_1(self, state: dict[str, Any]) -> Any:
        booster, schema = state["_booster"], state["_schema"]
        link = "sigmoid" if booster.link == "logistic" else booster.link
        texts = learned_levels(schema)
        objective, classes = self._native_class._objective_of_link[link], state.get("classes_")
        model = LibraryModel(
            schema, booster.changed(link=link), objective, classes=classes, levels=texts
        )
        return self._native_class._of(model)

    @classmethod
    def _get_param_names(cls) -> list[str]:
        return sorted(defaults_of(cls, False))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters, with those that were given as extra keywords."""
        return super().get_params(deep) | self._keywords

    def set_params(self, **params: Any) -> Self:
        """Set parameters. One that is not supported is refused by ``fit``."""
        named = defaults_of(type(self), False)
        self.__dict__.update({name: params.pop(name) for name in named if name in params})
        self._keywords = self._keywords | params
        return self

    def _library_params(self) -> dict[str, Any]:
        """Return the parameters of the library's booster. An alias overrides a default."""
        mains = self._native_class._table.mains
        spelt = {mains.get(name) for name, value in self._keywords.items() if value is not None}
        named = {
            name: value
            for name, default in defaults_of(type(self), True).items()
            if name not in self._own and (value := getattr(self, name)) is not None
            if mains[name] not in spelt or repr(value) != repr(default)
        }
        return named | self._keywords

    def _resolved(self) -> dict[str, Any]:
        table = self._native_class._table
        return table.resolve(self._library_params(), type(self).__name__, warns=False)

    def _check_params(self) -> None:
        own = {name: getattr(self, name) for name in self._own if getattr(self, name) is not None}
        check_params(type(self).__name__, {name: self._own[name].rule for name in own}, own)
        self._resolved()

    def _n_kept(self, native: Any) -> int:
        """Return how many rounds predict by default."""
        return native._model.n_rounds

    def _predicting(self, model: LibraryModel, n_rounds: int) -> Booster:
        """Return the booster of the first rounds, whose link gives this estimator's output."""
        booster, scale = model.booster, model.scale(n_rounds)
        if n_rounds < model.n_rounds:
            booster = model.of_rounds(range(n_rounds)).booster
        if scale != 1:
            rates = [rate * scale for rate in booster.rates]
            booster = booster.changed(base=booster.base * scale, rates=rates)
        if self._task == "classification" and booster.n_outputs == 1 and booster.link == "sigmoid":
            return booster.changed(link="logistic")
        return booster

    def _set_native(self, native: Any, keeps_all: bool = False) -> Self:
        """Become the fitted estimator of a library's booster."""
        self.__dict__.pop("_known", None)
        self._native, self._source = native, native._model
        model = self._source
        n_rounds = model.n_rounds if keeps_all else min(self._n_kept(native), model.n_rounds)
        self._booster = self._predicting(model, n_rounds)
        self._set_schema(model.schema)
        self.n_trees_per_iteration_ = model.booster.n_outputs
        if self._task == "classification":
            plain = np.arange(max(model.booster.n_outputs, 2))
            self.classes_ = plain if model.classes is None else model.classes
            self.n_classes_ = len(self.classes_)
        return self

    def _fitted_schema(self) -> Any:
        schema = super()._fitted_schema()
        if self._native._held is self._source:
            return schema
        return self._set_native(self._native)._schema  # the user has edited the booster

    def _fitted_native(self) -> Any:
        self._fitted_schema()
        return self._native

    def _missing_value(self) -> float | None:
        """Return the value that stands for NaN, if it is not the model's own."""
        return None

    def _read_as_missing(self) -> float:
        """Return the number that a prediction reads as NaN; NaN if there is none."""
        given = self._missing_value()
        return self._source.missing if given is None else given

    def _read(self, X: Any, validates: bool | None = None) -> Features:
        self._fitted_schema()
        reader = self._native._reader or self._native._reader_of_model()
        return reader.read(X, type(self).__name__, validates, self._missing_value())

    def _tree_sum(self, caller: str) -> TreeSum:
        view, model = super()._tree_sum(caller), self._source
        is_plain = not model.hashed and math.isnan(self._read_as_missing()) and view.link in LINKS
        if not is_plain and caller.startswith("to_") and caller not in _LIBRARY_EXPORTS:
            raise ValueError(
                f"{caller} cannot express this {view.owner}: it hashes its categories, reads a "
                f"number as missing, or has a link ({view.link}) that the target lacks."
            )
        if caller == "to_onnx" and view.classes and view.link == "identity":
            raise ValueError(
                f"to_onnx cannot express this {view.owner}: its objective gives raw scores, and "
                "no probabilities."
            )
        view = replace(view, predictor=self._native._explained(view.predictor))
        return LibraryTreeSum(**vars(view), reader=self._read)

    def _fill_rows(self, rows: LibraryData, X: Any, label: Any, weight: Any) -> Any:
        """Give a library's empty table the arguments of ``fit``, as our rules read them."""
        rows._changed(_data=X, _label=label, _keeps_our_rules=True, _missing=self._missing_value())
        if weight is not None:
            is_by_query = self.__sklearn_tags__().estimator_type is None and np.ndim(weight) == 1
            rows._changed(
                _weight=read_weights(weight, len(weight) if is_by_query else rows._shape[0])
            )
        return rows

    def _training_rows(
        self, rows: LibraryData, X: Any, y: Any, weight: Any, **options: Any
    ) -> tuple[Any, NDArray[Any] | None]:
        """Return the filled table, with class numbers for labels, and any classes.

        ``options`` are those of ``_read_dataset``, for rows on Dask.
        """
        owner, tags = type(self).__name__, self.__sklearn_tags__()
        if isinstance(X, RemoteInput):
            multi_output = tags.target_tags.multi_output and self._task == "regression"
            dataset = self._read_dataset(
                X, y, weight, resumes=False, multi_output=multi_output, **options
            )
            rows._changed(_remote=dataset)
            return rows, dataset.classes
        check_table(X, owner)
        if self._task == "regression":
            label = read_targets(y, owner=owner, multi_output=tags.target_tags.multi_output)
            return self._fill_rows(rows, X, as_targets(label), weight), None
        takes_several = getattr(tags.classifier_tags, "multi_label", False)
        if takes_several and open_y(y, owner, True)[0].shape[1] > 1:
            label = read_targets(y, owner=owner, multi_output=True)
            return self._fill_rows(rows, X, label, weight), None
        codes, (classes,) = read_labels(y, owner=owner)
        return self._fill_rows(rows, X, codes[:, 0].astype(np.float64), weight), classes

    def _held_rows(self, rows: LibraryData, X: Any, y: Any, weight: Any, classes: Any) -> Any:
        """Return the filled table of an evaluation set, whose labels are among any ``classes``."""
        if classes is None:
            label = read_targets(y, owner=type(self).__name__, multi_output=True)
        else:
            label = encode_labels(y, [classes]).astype(np.float64)
        check_table(X, type(self).__name__)
        return self._fill_rows(rows, X, as_targets(label), weight)

    def _run(
        self,
        native: Any,
        data: Data,
        n_rounds: int,
        classes: Any,
        run: Callable[[Watcher], Any],
        set_results: Callable[[Self], Any],
    ) -> Self:
        """Have ``run`` add the rounds, and become the estimator of the booster that it returns.

        ``set_results(model)`` sets the library's own attributes, on each snapshot too.
        """
        running = Running(data[0])

        def set_fitted(model: Self, own: Any, keeps_all: bool) -> Self:
            own._hold(replace(own._model, classes=classes))
            set_results(model._set_native(own, keeps_all))
            return model

        def snapshot() -> Any:
            model, plan = set_fitted(copy(self), native._frozen(), True), native._fit.plan
            is_additive = not plan.is_forest and plan.config.dropout is None
            return model._following(running, data[0]) if is_additive else model

        # The library's own lines are all that ``verbose`` means here.
        with track(self, data, "round", n_rounds, verbose=0) as progress:
            return set_fitted(self, run(Watcher(progress, snapshot)), False)


class CompatClassifier(BoostedClassifier):
    """A classifier whose library may predict with a sigmoid for each class, or with no link."""

    def _is_multilabel(self) -> bool:
        model = vars(self)["_source"]
        is_one_of_many = model.objective in ("multiclassova", "MultiClassOneVsAll")
        return self._booster.link == "sigmoid" and not is_one_of_many

    def _labels(self, raw: Floats) -> NDArray[Any]:
        return (raw > 0).astype(np.int64) if self._is_multilabel() else super()._labels(raw)

    def _by_class(self, shares: Floats) -> Floats:
        """Add the first class's column, where the library gives only that of the second."""
        is_one_of_two = shares.shape[1] == 1 and len(self.classes_) == 2
        return np.hstack([1 - shares, shares]) if is_one_of_two else shares

    def _probabilities(self, raw: Floats) -> Floats:
        return self._by_class(self._booster.respond(raw))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """Yield ``predict_proba`` as it stands after each round."""
        return map(self._probabilities, self._staged_raw(X))


def evaluation_pairs(eval_set: Any, **lists: Any) -> list[tuple[Any, ...]]:
    """Return each (X, y) with its entry of every list, which may be None or a dict by position."""
    pairs = (
        [eval_set] if isinstance(eval_set, tuple) and not _is_pairs(eval_set) else listed(eval_set)
    )
    if not _is_pairs(pairs, (tuple, list)):
        raise ValueError("eval_set must be a list of (X, y).")
    columns = []
    for name, given in lists.items():
        if given is None or isinstance(given, Mapping):
            given = [(given or {}).get(k) for k in range(len(pairs))]
        if len(given) != len(pairs):
            raise ValueError(f"{name} has {len(given)} entries, but there are {len(pairs)} sets.")
        columns.append(given)
    return [(*pair, *rest) for pair, *rest in zip(pairs, *columns, strict=True)]


def _is_pairs(items: Any, kinds: Any = tuple) -> bool:
    return all(isinstance(item, kinds) and len(item) == 2 for item in items)


def copy_history(history: History) -> History:
    """Return a history that later rounds leave as it is."""
    return {
        name: {metric: values.copy() for metric, values in records.items()}
        for name, records in history.items()
    }


def warn_of_nan(history: History) -> None:
    """Name each metric that had no value."""
    for name, records in history.items():
        for key, values in records.items():
            if np.isnan(values).all():
                cause = "one class only, or values outside the metric's domain"
                warn(f"{key} is NaN on {name}, which has {cause}.")
