"""LightGBM's ``Booster``."""

import json
from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any, ClassVar, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._data import Features, warn
from ..._formats import lightgbm_reader, lightgbm_writer
from ..._formats.model import LibraryModel
from ..._formats.reading import read_bytes
from ..._gbdt.dataset import Dataset as Binned
from ..._tree.predictor import Predictor
from ..._utils.extras import require
from ..._utils.params import InvalidParameterError, check_params
from ..._utils.typing import Floats
from .._booster import LibraryBooster, as_vector, split_histogram
from .._data_files import load_rows, with_width
from .._fit import Plan
from .._metrics import Metric
from .._parameters import CHANCE, listed, look_up
from .._rows import LibraryData, Reading, is_path
from . import _dump, _editing, _plan
from ._dataset import Dataset, check_dataset
from ._metric_names import metric_names, named_metrics
from ._table import OBJECTIVES, TABLE
from .callback import EvalResult

_OF_THE_LOSS = (
    *("objective", "num_class", "is_unbalance", "scale_pos_weight", "sigmoid", "reg_sqrt", "alpha"),
    *("fair_c", "poisson_max_delta_step", "tweedie_variance_power"),
    *("lambdarank_norm", "label_gain"),
    *("lambdarank_truncation_level", "zero_as_missing", "num_threads"),
)
_BY_GAIN = {"split": False, "gain": True}
_BY_COUNTS: WeakKeyDictionary[Predictor, Predictor] = WeakKeyDictionary()


def _by_counts(predictor: Predictor) -> Predictor:
    """Return the same trees, whose leaves weigh as much as they have rows."""
    if predictor not in _BY_COUNTS:
        trees = [
            tree._replace(
                arrays=tree.arrays._replace(leaf_weight=np.maximum(tree.arrays.leaf_count, 1e-30))
            )
            for tree in predictor._weighted_trees
        ]
        _BY_COUNTS[predictor] = Predictor(
            lambda: trees, predictor._n_features, predictor._n_outputs
        )
    return _BY_COUNTS[predictor]


def _of_width(data: Any, width: int) -> Any:
    if sparse.issparse(data):
        return with_width(data.tocsr()[:, :width], width)
    values = np.asarray(data)[:, :width]
    return np.pad(values, ((0, 0), (0, width - values.shape[1])))


class Booster(LibraryBooster):
    """A model with LightGBM's methods. ``train`` returns one.

    Parameters
    ----------
    params : dict, default=None
        Those of :class:`LGBMModel`, without its own.
    train_set : Dataset, default=None
        The rows that ``update`` fits.
    model_file : path, default=None
    model_str : str, default=None
        A model in LightGBM's text. It brings its own parameters.

    Attributes
    ----------
    best_iteration : int
        The rounds that predict and are saved by default, if it is above 0.
    best_score : dict
        Each metric on each set, at that round or at the last.

    Examples
    --------
    >>> import ensemble_core.compat.lightgbm as lgb
    >>> trained = lgb.train({"eta": 1}, lgb.Dataset([[0], [1]] * 20, [2, 4] * 20), 1)
    >>> lgb.Booster(model_str=trained.model_to_string()).predict([[0], [1]]).tolist()
    [2.0, 4.0]
    """

    _stored_name = "LightGBMBooster"
    _table = TABLE
    _seed_name, _threads_name = "seed", "num_threads"
    _transient = (
        *LibraryBooster._transient,
        "train_set",
        "valid_sets",
        "name_valid_sets",
        "_train_data_name",
    )
    _objective_of_link: ClassVar = {
        "identity": "regression",
        "exp": "poisson",
        "sigmoid": "binary",
        "softmax": "multiclass",
    }
    _train_data_name = "training"

    def __init__(
        self,
        params: dict[str, Any] | None = None,
        train_set: Dataset | None = None,
        model_file: Any = None,
        model_str: str | None = None,
    ) -> None:
        self._blank()
        if train_set is not None:
            self._begin(params or {}, train_set, None)
            return
        if model_file is None and model_str is None:
            raise TypeError("A Booster needs a train_set, a model_file or a model_str.")
        if params:
            warn("A stored model has its own parameters, so params is not used.")
        self._load(
            lightgbm_reader.read(
                model_str if model_file is None else read_bytes(Path(model_file).expanduser())  # type: ignore[arg-type]
            )
        )

    def _blank(self, owner: str = "Booster") -> Self:
        self._given, self._owner, self.params = {}, owner, dict[str, Any]()
        self.best_iteration, self.best_score = -1, dict[str, dict[str, float]]()
        return self

    @classmethod
    def _of(cls, model: LibraryModel) -> Self:
        booster = cls.__new__(cls)._blank()
        booster._load(model)
        return booster

    @classmethod
    def _started(
        cls,
        params: Mapping[str, Any],
        rows: Dataset,
        previous: LibraryModel | None,
        owner: str = "Booster",
    ) -> Self:
        """Return a booster that is ready to add rounds to any ``previous`` model."""
        return cls.__new__(cls)._blank(owner)._begin(params, rows, previous)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.params = dict(self.params)

    def _begin(
        self, params: Mapping[str, Any], rows: Dataset, previous: LibraryModel | None
    ) -> Self:
        """Get ready to add rounds on some rows."""
        self.train_set = check_dataset(rows, "train_set")
        self.valid_sets, self.name_valid_sets = list[Dataset](), list[str]()
        spelt = {TABLE.mains.get(name) for name in params}
        self._hold(previous)
        self.reset_parameter(
            {n: v for n, v in rows.params.items() if TABLE.mains.get(n, "") not in spelt}
            | dict(params)
        )
        rows._read_file(self._given)
        self._named_metrics(self._settings())
        self._fit_on(rows, OBJECTIVES[self._settings().objective] == "custom")
        return self

    def _load(self, model: LibraryModel) -> None:
        super()._load(model)
        self.params = _dump.parsed_parameters(model.notes.get("parameters") or {})
        self._given = {}
        self._metrics = None
        for name, value in self.params.items():
            with suppress(InvalidParameterError):  # a refused parameter cannot change grown trees
                self._given |= TABLE.resolve({name: value}, self._owner, warns=False)
        self._given.pop("num_threads", None)
        self._given |= {
            "objective": model.objective,
            "num_class": model.booster.n_outputs,
            "sigmoid": model.sigmoid,
        }

    def _reading(self, p: SimpleNamespace, rows: LibraryData, is_custom: bool) -> Reading:
        return _plan.reading(p, rows, is_custom)

    def _plan(
        self, p: SimpleNamespace, rows: LibraryData, dataset: Binned, is_custom: bool
    ) -> Plan:
        return _plan.plan(p, rows, dataset, is_custom)

    def _named_metrics(self, p: SimpleNamespace) -> dict[str, Metric]:
        return named_metrics(p)

    def _explained(self, predictor: Predictor) -> Predictor:
        return _by_counts(predictor)

    def _training_set(self) -> Dataset:
        if not hasattr(self, "train_set"):
            raise ValueError(
                "This Booster has no training set. Pass keep_training_booster=True to "
                "train, or init_model."
            )
        return self.train_set

    def reset_parameter(self, params: dict[str, Any]) -> Self:
        """Change parameters for the rounds to come."""
        if any(map(callable, params.values())):
            raise InvalidParameterError("A Booster takes its objective function as fobj of update.")
        self._set(params)
        self.params = self.params | params
        return self

    def add_valid(self, data: Dataset, name: str) -> Self:
        """Add a set that ``eval_valid`` measures."""
        self._training_set()
        self.valid_sets.append(self._suited(data))
        self.name_valid_sets.append(name)
        return self

    def _suited(self, rows: Dataset) -> Dataset:
        check_dataset(rows, "An evaluation set")._read_file(rows.params | self._given)
        rows._fit_width(self._reader_of_model().schema.n_features)
        return rows

    def set_train_data_name(self, name: str) -> Self:
        """Name the training set in the results of ``eval_train``."""
        self._train_data_name = name
        return self

    def free_dataset(self) -> Self:
        """Let go of the training and evaluation sets."""
        self._finish()
        for name in ("train_set", "valid_sets", "name_valid_sets"):
            vars(self).pop(name, None)
        return self

    def free_network(self) -> Self:
        """Do nothing, as there is no network."""
        return self

    def _add_rounds(self, n_rounds: int, fobj: Any) -> None:
        p = self._settings()
        if fobj is not None and OBJECTIVES[p.objective] != "custom":
            self._set({"metric": metric_names(p.metric) or metric_names(p.objective)})
            self.reset_parameter({"objective": "none"})
        self._advance(self._training_set(), n_rounds, fobj, "F")

    def update(self, train_set: Dataset | None = None, fobj: Any = None) -> bool:
        """Add one round, under any ``fobj(raw scores, train_set)``.

        Tell whether it found no split.
        """
        before, own = self.current_iteration(), self._training_set()
        self.train_set = own if train_set is None else check_dataset(train_set, "train_set")
        self._add_rounds(1, fobj)
        return all(
            len(arrays.right) == 1
            for trees in self._model.booster.rounds[before:]
            for arrays in trees
        )

    def rollback_one_iter(self) -> Self:
        """Take back the last round."""
        self._hold(_editing.part(self._model, range(max(self.current_iteration() - 1, 0))))
        return self

    def eval(self, data: Dataset, name: str, feval: Any = None) -> list[EvalResult]:
        """Return each metric on a set, and what each ``feval(predictions, data)`` returns."""
        return self._evaluate(self._suited(data), name, feval)

    def _evaluate(self, rows: Dataset, name: str, feval: Any) -> list[EvalResult]:
        scores = self._scores(rows)
        found = self._measure(rows, scores)
        for function in listed(feval):
            answer = function(as_vector(scores[1]), rows)
            for each in answer if isinstance(answer, list) else [answer]:
                if not (isinstance(each, tuple) and len(each) == 3):
                    raise ValueError(
                        "A metric function must return (name, value, is_higher_better). "
                        f"Got {each!r}."
                    )
                found.append(each)
        return [EvalResult(name, *each) for each in found]

    def eval_train(self, feval: Any = None) -> list[EvalResult]:
        """Return ``eval`` of the training set."""
        return self._evaluate(self._training_set(), self._train_data_name, feval)

    def eval_valid(self, feval: Any = None) -> list[EvalResult]:
        """Return ``eval`` of each set that ``add_valid`` has added."""
        sets = zip(
            vars(self).get("valid_sets", ()), vars(self).get("name_valid_sets", ()), strict=True
        )
        return [result for rows, name in sets for result in self._evaluate(rows, name, feval)]

    def _rounds(self, start: int, count: int | None) -> range:
        n_rounds = self._model.n_rounds
        if count is None:
            count = self.best_iteration if start <= 0 else -1
        start = min(max(start, 0), n_rounds)
        return range(start, min(start + count, n_rounds) if count > 0 else n_rounds)

    def _raw_scores(self, features: Features, rounds: range, p: SimpleNamespace | None) -> Floats:
        """Sum some rounds. With ``pred_early_stop``, a row takes no more once its class leads."""
        model = self._model
        raw = model.booster.initial_raw(features.shape[0], None) * (rounds.start == 0)
        if (
            p is None
            or not p.pred_early_stop
            or model.objective not in ("binary", *_plan.MULTICLASS, *_plan.RANKING)
        ):
            return self._raw(features, rounds, raw)
        is_open = np.ones(len(raw), bool)
        for first in range(0, len(rounds), p.pred_early_stop_freq):
            later = self._raw(features, rounds[first : first + p.pred_early_stop_freq], raw)
            raw[is_open] = later[is_open]
            ranked = np.sort(raw if raw.shape[1] > 1 else np.hstack([raw, -raw]))
            is_open &= ranked[:, -1] - ranked[:, -2] <= p.pred_early_stop_margin
        return raw

    def _leaf_numbers(self, features: Features, rounds: range) -> NDArray[np.int32]:
        leaves = self._leaves(features, rounds)
        trees = (
            nodes for round_ in rounds for nodes in lightgbm_writer.round_trees(self._model, round_)
        )
        for column, nodes in enumerate(trees):
            leaves[:, column] = nodes.number[leaves[:, column]]
        return leaves.astype(np.int32)

    def _answer(
        self, data: Any, features: Features, rounds: range, kind: str, p: SimpleNamespace | None
    ) -> Any:
        """Return the "leaves", "shapley" values, "raw" scores or "predictions" of the rows."""
        if kind == "leaves":
            return self._leaf_numbers(features, rounds)
        if kind != "shapley":
            raw = self._raw_scores(features, rounds, p)
            return as_vector(raw if kind == "raw" else self._model.respond(raw, len(rounds)))
        values = self._contributions(
            features, rounds, self._model.booster.base * (rounds.start == 0)
        )
        if not sparse.issparse(data):
            return values.reshape(len(values), -1)
        form = sparse.csc_matrix if data.format == "csc" else sparse.csr_matrix
        matrices = [form(values[:, output]) for output in range(values.shape[1])]
        return matrices if len(matrices) > 1 else matrices[0]

    def predict(
        self,
        data: Any,
        start_iteration: int = 0,
        num_iteration: int | None = None,
        raw_score: bool = False,
        pred_leaf: bool = False,
        pred_contrib: bool = False,
        data_has_header: bool = False,
        validate_features: bool = False,
        **kwargs: Any,
    ) -> Any:
        """Return predictions, raw scores, leaves or SHAP values, for a table or a file.

        ``num_iteration`` rounds count, from ``start_iteration``: by default those up to the best,
        and with 0 or less all. SHAP values have each class's features and then its mean, side by
        side; for a sparse matrix they are sparse, in a list if there are several classes.
        ``kwargs`` are parameters, such as ``pred_early_stop``.
        """
        if isinstance(data, Dataset):
            raise TypeError("predict takes the features themselves, not a Dataset.")
        p, width = prediction_settings(kwargs, self._owner), self.num_feature()
        if is_path(data):
            found = load_rows(data, None, data_has_header)["_data"]
            is_labelled = not sparse.issparse(found) and found.shape[1] == width + 1
            data = found[:, 1:] if is_labelled else with_width(found, width)
        if p is not None and p.predict_disable_shape_check and np.shape(data)[1:] != (width,):
            data = _of_width(data, width)
        features = self._reader_of_model().read(data, self._owner, validate_features or None)
        return self._answer(
            data,
            features,
            self._rounds(start_iteration, num_iteration),
            kind_of(raw_score, pred_leaf, pred_contrib),
            p,
        )

    def refit(
        self,
        data: Any,
        label: Any,
        decay_rate: float = 0.9,
        reference: Dataset | None = None,
        weight: Any = None,
        group: Any = None,
        init_score: Any = None,
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        dataset_params: dict[str, Any] | None = None,
        free_raw_data: bool = True,
        validate_features: bool = False,
        **kwargs: Any,
    ) -> "Booster":
        """Return a booster of the same splits, whose leaves keep ``decay_rate`` of their values.

        The rest of each value is fitted to the new rows.
        """
        check_params("refit", {"decay_rate": CHANCE}, locals())
        model, p = self._model, self._settings()
        if model.objective == "custom" or model.is_average:
            raise ValueError("A forest, or a model of a custom objective, cannot be refitted.")
        if self.params.get("path_smooth"):
            raise InvalidParameterError("A model with path_smooth cannot be refitted.")
        prediction_settings(kwargs, "refit")
        features = self._reader_of_model().read(data, self._owner, validate_features or None)
        rows = Dataset(
            data,
            label,
            reference,
            weight,
            group,
            init_score,
            feature_name,
            categorical_feature,
            dataset_params,
        )
        losses = {name: p.given[name] for name in p.given if name in _OF_THE_LOSS}
        fresh = Booster._started(losses, rows, _editing.part(model, range(1)))
        leaves = self._leaves(features, range(model.n_rounds))
        fresh._hold(_editing.refitted(model, fresh._fit, leaves, p, decay_rate))  # type: ignore[arg-type]
        fresh._given, fresh.params = dict(self._given), dict(self.params)
        return fresh

    def _saved(self, count: int | None, start: int) -> LibraryModel:
        model = _editing.part(
            self._model, self._rounds(start, self.best_iteration if count is None else count)
        )
        lines = model.notes.get("parameters") or _dump.parameter_lines(self._settings(), model)
        return replace(model, notes=model.notes | {"parameters": lines})

    def model_to_string(
        self,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
    ) -> str:
        """Return LightGBM's text of some rounds; by default, of those up to the best."""
        by_gain = look_up(_BY_GAIN, "importance_type", importance_type)
        return lightgbm_writer.to_text(self._saved(num_iteration, start_iteration), by_gain)

    def save_model(
        self,
        filename: Any,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
    ) -> Self:
        """Write ``model_to_string`` to a file."""
        Path(filename).expanduser().write_bytes(
            self.model_to_string(num_iteration, start_iteration, importance_type).encode()
        )
        return self

    def model_from_string(self, model_str: str) -> Self:
        """Take the model of LightGBM's text."""
        model = lightgbm_reader.read(model_str)
        self.free_dataset()._load(model)
        return self

    def dump_model(
        self,
        num_iteration: int | None = None,
        start_iteration: int = 0,
        importance_type: str = "split",
        object_hook: Any = None,
    ) -> dict[str, Any]:
        """Return the model as nested dicts, each of which goes through any ``object_hook``."""
        by_gain = look_up(_BY_GAIN, "importance_type", importance_type)
        dump = _dump.as_dict(self._saved(num_iteration, start_iteration), by_gain)
        return (
            dump if object_hook is None else json.loads(json.dumps(dump), object_hook=object_hook)
        )

    def trees_to_dataframe(self) -> Any:
        """Return a frame of pandas, with a row for each node."""
        pd = require("pandas", "pandas", "trees_to_dataframe")
        return pd.DataFrame(_dump.table_rows(self.dump_model()))

    def shuffle_models(self, start_iteration: int = 0, end_iteration: int = -1) -> Self:
        """Put some rounds in a random order."""
        order = np.arange(self.current_iteration())
        np.random.default_rng(0).shuffle(
            order[start_iteration : end_iteration if end_iteration > 0 else None]
        )
        self._hold(_editing.part(_editing.folded(self._model), order.tolist()))
        return self

    def _leaf(self, tree_id: int, leaf_id: int) -> tuple[int, int, int, float]:
        """Return a leaf's round, output, node and value."""
        if not 0 <= tree_id < self.num_trees():
            raise IndexError(f"There is no tree {tree_id} among {self.num_trees()}.")
        round_, output = divmod(tree_id, self.num_model_per_iteration())
        nodes = lightgbm_writer.round_trees(self._model, round_)[output]
        found = np.flatnonzero(~nodes.is_split & (nodes.number == leaf_id))
        if not found.size:
            raise IndexError(f"Tree {tree_id} has no leaf {leaf_id}.")
        return round_, output, int(found[0]), float(nodes.value[found[0], 0])

    def get_leaf_output(self, tree_id: int, leaf_id: int) -> float:
        """Return what a leaf adds to the raw score."""
        return self._leaf(tree_id, leaf_id)[3]

    def set_leaf_output(self, tree_id: int, leaf_id: int, value: float) -> Self:
        """Set what a leaf adds to the raw score."""
        self._hold(_editing.with_leaf(self._model, *self._leaf(tree_id, leaf_id)[:3], value))
        return self

    def _bound(self, extreme: Any) -> float:
        rounds = _editing.folded(self._model).booster.rounds
        return float(sum(extreme(arrays.leaf_value) for trees in rounds for arrays in trees))

    def upper_bound(self) -> float:
        """Return the sum of the trees' highest leaves."""
        return self._bound(np.max)

    def lower_bound(self) -> float:
        """Return the sum of the trees' lowest leaves."""
        return self._bound(np.min)

    def current_iteration(self) -> int:
        """Return the number of rounds."""
        return self._model.n_rounds

    def num_model_per_iteration(self) -> int:
        """Return the number of trees in a round."""
        return self._model.booster.n_outputs

    def num_trees(self) -> int:
        """Return the number of trees."""
        return self.current_iteration() * self.num_model_per_iteration()

    def num_feature(self) -> int:
        """Return the number of features."""
        return self._model.schema.n_features

    def feature_name(self) -> list[str]:
        """Return the name of each feature, with "_" for any space."""
        return lightgbm_writer.feature_names(self._model)

    @property
    def pandas_categorical(self) -> Any:
        """The categories of each category column of the training frame."""
        return copy(lightgbm_writer.frame_levels(self._model))

    def feature_importance(
        self, importance_type: str = "split", iteration: int | None = None
    ) -> NDArray[Any]:
        """Return each feature's number of splits or their total "gain", in the first rounds."""
        totals = _editing.part(self._model, self._rounds(0, iteration)).split_totals
        by_gain = look_up(_BY_GAIN, "importance_type", importance_type)
        return totals[1].copy() if by_gain else totals[0].astype(np.int32)

    def get_split_value_histogram(
        self, feature: int | str, bins: Any = None, xgboost_style: bool = False
    ) -> Any:
        """Return ``numpy.histogram`` of a feature's thresholds, or a frame in XGBoost's style."""
        dump = self.dump_model()
        values = [
            record["threshold"]
            for tree in dump["tree_info"]
            for record, _, _ in _dump.walk(tree["tree_structure"])
            if "threshold" in record
            and feature in (record["split_feature"], dump["feature_names"][record["split_feature"]])
        ]
        if any(isinstance(value, str) for value in values):
            raise ValueError(f"The feature {feature!r} is categorical, and has no thresholds.")
        if xgboost_style:
            return split_histogram(values, bins, True)
        return np.histogram(values, max(len(set(values)), 1) if bins is None else bins)


def kind_of(raw_score: bool, pred_leaf: bool, pred_contrib: bool) -> str:
    """Name what the flags of ``predict`` ask for."""
    if pred_contrib:
        return "shapley"
    if pred_leaf:
        return "leaves"
    return "raw" if raw_score else "predictions"


def prediction_settings(params: dict[str, Any], owner: str) -> SimpleNamespace | None:
    """Read the keywords of ``predict``, if there are any."""
    return TABLE.settings(TABLE.resolve(params, owner, warns=False)) if params else None
