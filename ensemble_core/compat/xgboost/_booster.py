"""XGBoost's ``Booster``."""

import json
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from operator import index
from pathlib import Path
from types import SimpleNamespace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ..._data import Features
from ..._formats import xgboost_reader, xgboost_writer
from ..._formats.model import LibraryModel
from ..._formats.reading import read_bytes
from ..._formats.xgboost_objectives import base_score_of
from ..._gbdt.dataset import Dataset
from ..._utils.extras import require
from ..._utils.params import InvalidParameterError
from ..._utils.typing import Floats
from .._booster import LibraryBooster, as_vector, split_histogram
from .._data_files import with_width
from .._fit import Plan
from .._metrics import Metric
from .._parameters import also_by_position, listed, look_up
from .._rows import LibraryData, Reading, is_path, renamed
from . import _dump, _plan
from ._matrix import Categories, DMatrix
from ._metric_names import named_metrics
from ._table import TABLE

_TREE_PARAMETERS = (
    *("learning_rate", "gamma", "max_depth", "max_leaves", "min_child_weight", "max_delta_step"),
    *("reg_lambda", "reg_alpha", "subsample", "sampling_method", "grow_policy", "max_bin"),
    *("colsample_bytree", "colsample_bylevel", "colsample_bynode", "max_cat_to_onehot"),
    *("max_cat_threshold", "monotone_constraints", "interaction_constraints"),
)
_UNREAD_SECTIONS = ("learner_model_param", "lambdarank_param")


def as_dict(params: Any) -> dict[str, Any]:
    """Read a dict, or pairs in which ``eval_metric`` may come several times."""
    if params is None or isinstance(params, Mapping):
        return dict(params or {})
    pairs = list(params)
    names = [each for name, value in pairs if name == "eval_metric" for each in listed(value)]
    return dict(pairs) | ({"eval_metric": names} if names else {})


def check_matrix(value: Any, name: str) -> DMatrix:
    """Refuse anything but a ``DMatrix``."""
    if not isinstance(value, DMatrix):
        raise TypeError(f"{name} must be a DMatrix, not a {type(value).__name__}.")
    return value


class Booster(LibraryBooster):
    """A model with XGBoost's methods. ``train`` returns one.

    Parameters
    ----------
    params : dict or list of pairs, default=None
        Those of :class:`XGBModel`, without its own.
    cache : list of DMatrix, default=None
        The first gives an untrained booster its features.
    model_file : path, bytearray or Booster, default=None
        A model in XGBoost's JSON or UBJSON.

    Examples
    --------
    >>> import ensemble_core.compat.xgboost as xgb
    >>> rows = xgb.DMatrix([[0], [1]], [2, 4])
    >>> trained = xgb.train({"eta": 1, "lambda": 0}, rows, 1)
    >>> xgb.Booster(model_file=trained.save_raw()).predict(rows).tolist()
    [2.0, 4.0]
    """

    _stored_name = "XGBoostBooster"
    _table = TABLE
    _seed_name, _threads_name = "seed", "nthread"
    _adds_margin = False
    _objective_of_link: ClassVar = {
        "identity": "reg:squarederror",
        "exp": "count:poisson",
        "sigmoid": "binary:logistic",
        "softmax": "multi:softprob",
    }

    def __init__(
        self, params: Any = None, cache: Sequence[DMatrix] | None = None, model_file: Any = None
    ) -> None:
        self._given, self._attributes = {}, dict[str, str]()
        if isinstance(model_file, Booster):
            self.__setstate__(model_file.__getstate__())
        elif model_file is not None:
            self.load_model(model_file)
        self.set_param(params or {})
        if cache and self._held is None:
            self._fit_on(check_matrix(cache[0], "cache[0]"), True)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._attributes = dict(self._attributes)

    def _load(self, model: LibraryModel) -> None:
        super()._load(model)
        self._attributes, self._metrics = dict(model.notes.get("attributes", {})), None
        in_file = {} if model.objective.startswith("rank:") else model.notes.get("objective", {})
        stated = {name: value for name, value in in_file.items() if name in TABLE.mains}
        if model.booster.link == "softmax":
            stated["num_class"] = model.booster.n_outputs
        self._given = (
            self._given | TABLE.resolve(stated, "Booster") | {"objective": model.objective}
        )

    def _finish(self) -> None:
        if self._fit is not None:
            self._hold(xgboost_writer.as_stored(self._fit.finished()))

    def _frozen(self) -> Self:
        frozen = copy(self)
        frozen._hold(xgboost_writer.as_stored(self._model))
        return frozen

    def _reading(self, p: SimpleNamespace, rows: LibraryData, is_custom: bool) -> Reading:
        return _plan.reading(p, rows, is_custom)

    def _plan(
        self, p: SimpleNamespace, rows: LibraryData, dataset: Dataset, is_custom: bool
    ) -> Plan:
        return _plan.plan(p, rows, dataset, is_custom)

    def _named_metrics(self, p: SimpleNamespace) -> dict[str, Metric]:
        return named_metrics(p)

    def set_param(self, params: Any, value: Any = None) -> None:
        """Set parameters: a dict, a list of pairs, or one name and its value."""
        given = as_dict({params: value} if isinstance(params, str) else params)
        if callable(given.get("objective")) or any(map(callable, listed(given.get("eval_metric")))):
            raise InvalidParameterError("A function goes to obj or custom_metric, not into params.")
        self._set(given)
        if "objective" not in self._given and self._given.get("num_class", 0) > 1:
            self._set({"objective": "multi:softmax"})

    def update(self, dtrain: DMatrix, iteration: int, fobj: Any = None) -> None:
        """Add one round, under any ``fobj(raw scores, dtrain) -> (gradient, hessian)``."""
        self._advance(check_matrix(dtrain, "dtrain"), 1, fobj)

    def boost(self, dtrain: DMatrix, iteration: int, grad: Any, hess: Any) -> None:
        """Add one round on the given derivatives."""
        self.update(dtrain, iteration, lambda raw, rows: (grad, hess))

    def _evaluate(self, rows: DMatrix, feval: Any, output_margin: bool) -> list[tuple[str, float]]:
        scores = self._scores(check_matrix(rows, "An evaluation set"))
        found = [(name, value) for name, value, _ in self._measure(rows, scores)]
        if feval is not None:
            answer = feval(as_vector(scores[0] if output_margin else self._final(scores[1])), rows)
            found += [
                (name, float(value))
                for name, value in (answer if isinstance(answer, list) else [answer])
            ]
        return found

    def eval_set(
        self,
        evals: Sequence[tuple[DMatrix, str]],
        iteration: int = 0,
        feval: Any = None,
        output_margin: bool = True,
    ) -> str:
        """Return a line with each metric on each ``(rows, name)``."""
        parts = [
            f"{name}-{metric}:{value:.17f}"
            for rows, name in evals
            for metric, value in self._evaluate(rows, feval, output_margin)
        ]
        return "\t".join([f"[{iteration}]", *parts])

    def eval(self, data: DMatrix, name: str = "eval", iteration: int = 0) -> str:
        """Return ``eval_set`` of one set."""
        return self.eval_set([(data, name)], iteration)

    def _rounds(self, iteration_range: Any) -> range:
        n_rounds = self._model.n_rounds
        start, stop = map(index, (0, 0) if iteration_range is None else iteration_range)
        if not 0 <= start <= (stop or n_rounds) <= n_rounds:
            raise ValueError(f"iteration_range={iteration_range} is not within {n_rounds} rounds.")
        return range(start, stop or n_rounds)

    def _final(self, predictions: Floats) -> Floats:
        is_argmax = self._given.get("objective") == "multi:softmax"
        return predictions.argmax(axis=1, keepdims=True) * 1.0 if is_argmax else predictions

    def _leaf_numbers(self, features: Features, rounds: range) -> NDArray[np.int64]:
        model, leaves = self._model, self._leaves(features, rounds)
        columns = []
        for round_ in rounds:
            own, leaves = np.hsplit(leaves, [len(model.booster.rounds[round_])])
            outputs = np.arange(own.shape[1]) % model.booster.n_outputs
            trees = xgboost_writer.round_trees(model, round_)
            for place, (_, nodes) in zip(np.argsort(outputs, kind="stable"), trees, strict=False):
                columns.append(nodes.number[own[:, place]])
        return np.column_stack(columns) if columns else leaves

    def _path_contributions(self, features: Features, rounds: range, start: Floats) -> Floats:
        """Give each split's feature the change of the mean value along a row's path."""
        model, leaves, place = self._model, self._leaves(features, rounds), -1
        n_rows, n_features = features.shape
        values = np.zeros((n_rows, model.booster.n_outputs, n_features + 1))
        values[:, :, -1] = start
        for round_ in rounds:
            is_wide = model.booster.rounds[round_][0].leaf_value.shape[1] > 1
            for output, nodes, _ in model.trees(round_):
                place += not (is_wide and output)
                means, parents = nodes.mean_values()[:, 0], nodes.parents()
                values[:, output, -1] += means[0]
                rows, node = np.arange(n_rows), leaves[:, place]
                while (rows := rows[node > 0]).size:
                    node = node[node > 0]
                    above = parents[node]
                    values[rows, output, nodes.feature[above]] += means[node] - means[above]
                    node = above
        return values

    def _pair_contributions(self, features: Features, rounds: range, start: Floats) -> Floats:
        """Return SHAP interaction values, with the mean in a last row and column."""
        values = self._contributions(features, rounds, start)
        pairs = np.zeros((*values.shape, values.shape[2]))
        pairs[:, :, :-1, :-1] = self._interactions(features, rounds)
        pairs[:, :, -1, -1] = values[:, :, -1]
        return pairs

    @also_by_position
    def predict(
        self,
        data: DMatrix,
        *,
        output_margin: bool = False,
        pred_leaf: bool = False,
        pred_contribs: bool = False,
        approx_contribs: bool = False,
        pred_interactions: bool = False,
        validate_features: bool = True,
        training: bool = False,
        iteration_range: Any = (0, 0),
        strict_shape: bool = False,
    ) -> NDArray[np.float32]:
        """Return predictions, raw scores, leaves, SHAP values or their interactions, as float32.

        ``iteration_range`` selects rounds. With ``strict_shape``, one output has its own axis too.
        """
        rows, rounds, model = check_matrix(data, "data"), self._rounds(iteration_range), self._model
        if pred_interactions and approx_contribs:
            raise ValueError("approx_contribs is not supported with pred_interactions.")
        n_outputs = model.booster.n_outputs
        start = rows._start(n_outputs)
        is_plain = not (pred_leaf or pred_contribs or pred_interactions)
        if is_plain and self._fit and self._fit.follows(rows) and len(rounds) == model.n_rounds:
            result = self._fit.raw(rows, self._owner)
        else:
            wide = copy(rows)
            wide._data = with_width(rows._data, model.schema.n_features)
            features = wide._read(self._reader_of_model(), self._owner, validate_features)
            if pred_leaf:
                result = self._leaf_numbers(features, rounds)  # type: ignore[assignment]
                if strict_shape:
                    n_groups = min(n_outputs, result.shape[1] // max(len(rounds), 1))
                    result = result.reshape(len(result), len(rounds), n_groups, -1)
            elif is_plain:
                result = self._raw(features, rounds, start)
            else:
                explain = self._path_contributions if approx_contribs else self._contributions
                explain = self._pair_contributions if pred_interactions else explain
                result = explain(features, rounds, model.booster.base if start is None else start)
        if is_plain and not output_margin:
            result = self._final(model.respond(result, len(rounds)))
        return (result if strict_shape or result.shape[1] != 1 else result[:, 0]).astype(np.float32)

    @also_by_position
    def inplace_predict(
        self,
        data: Any,
        *,
        iteration_range: Any = (0, 0),
        predict_type: str = "value",
        missing: float = np.nan,
        validate_features: bool = True,
        base_margin: Any = None,
        strict_shape: bool = False,
    ) -> NDArray[np.float32]:
        """Return each row's "value" or "margin", for an array, a table or a sparse matrix."""
        rows = DMatrix(None, missing=missing)
        rows._data = data
        rows.set_base_margin(base_margin)
        return self.predict(
            rows,
            output_margin=look_up({"value": False, "margin": True}, "predict_type", predict_type),
            validate_features=validate_features,
            iteration_range=iteration_range,
            strict_shape=strict_shape,
        )

    def _saved(self) -> LibraryModel:
        return replace(self._model, notes=self._model.notes | {"attributes": self._attributes})

    def save_model(self, fname: Any) -> None:
        """Write XGBoost's JSON if the name ends in ".json", and otherwise its UBJSON."""
        xgboost_writer.write(self._saved(), fname)

    def save_raw(self, raw_format: str = "ubj") -> bytearray:
        """Return the bytes of a model file, in "json" or "ubj"."""
        is_json = look_up({"json": True, "ubj": False}, "raw_format", raw_format)
        return bytearray(xgboost_writer.to_bytes(self._saved(), is_json))

    def load_model(self, fname: Any) -> None:
        """Read a model of XGBoost's, from a path or from bytes."""
        if not (is_path(fname) or isinstance(fname, bytes | bytearray)):
            raise TypeError(
                f"A model is read from a path or from bytes, not a {type(fname).__name__}."
            )
        data = read_bytes(Path(fname).expanduser()) if is_path(fname) else bytes(fname)
        self._load(xgboost_reader.read(data))

    def save_config(self) -> str:
        """Return the parameters, in the sections of XGBoost's JSON configuration."""
        p, model = self._settings(), self._model

        def section(*names: str) -> dict[str, str]:
            values = {name: getattr(p, name) for name in names}
            values = {
                name: v.tolist() if isinstance(v, np.ndarray) else v for name, v in values.items()
            }
            return {
                name: str(int(v) if isinstance(v, bool) else v)
                for name, v in values.items()
                if v is not None
            }

        trees = {"min_child_weight": "1", "reg_lambda": "1"} | section(*_TREE_PARAMETERS)
        trees |= {
            TABLE.parameters[n].aliases: trees[n]
            for n in list(trees)
            if TABLE.parameters[n].aliases
        }
        scores = base_score_of(model.booster.link, model.booster.base).tolist()
        n_trees = str(sum(map(len, model.booster.rounds)))
        learner = {
            "generic_param": {"device": "cpu", "nthread": "0"} | section("seed", "nthread"),
            "gradient_booster": {
                "name": p.booster,
                "gbtree_model_param": section("num_parallel_tree") | {"num_trees": n_trees},
                "gbtree_train_param": section("tree_method"),
                "dart_train_param": section(
                    "rate_drop", "skip_drop", "one_drop", "sample_type", "normalize_type"
                ),
                "tree_train_param": trees,
            },
            "learner_model_param": xgboost_writer.sizes_section(model, json.dumps(scores)),
            "learner_train_param": section("booster", "objective", "disable_default_eval_metric"),
            "metrics": [{"name": name} for name in named_metrics(p)],
            "objective": xgboost_writer.objective_section(model),
        }
        return json.dumps({"learner": learner, "version": xgboost_writer.VERSION})

    def load_config(self, config: str) -> None:
        """Take the parameters from what ``save_config`` returns, here or in XGBoost."""
        learner = json.loads(config)["learner"]
        sections, params = [learner], {"eval_metric": [each["name"] for each in learner["metrics"]]}
        for section in sections:
            for name, value in section.items():
                if isinstance(value, dict) and name not in _UNREAD_SECTIONS:
                    sections.append(value)
                elif name in TABLE.parameters and name != "updater" and isinstance(value, str):
                    params[name] = value  # type: ignore[assignment]
        self.set_param(params)

    def attr(self, key: str) -> str | None:
        """Return an attribute, or None."""
        return self._attributes.get(key)

    def attributes(self) -> dict[str, str]:
        """Return the attributes, which a model file keeps."""
        return dict(self._attributes)

    def set_attr(self, **attributes: Any) -> None:
        """Set attributes, as strings. None deletes one."""
        merged = self._attributes | attributes
        self._attributes = {key: str(value) for key, value in merged.items() if value is not None}

    def _stopped(self, name: str) -> str:
        if name not in self._attributes:
            raise AttributeError(f"{name} is only set by early stopping.")
        return self._attributes[name]

    @property
    def best_iteration(self) -> int:
        """The best round of early stopping, counted from 0."""
        return int(self._stopped("best_iteration"))

    @best_iteration.setter
    def best_iteration(self, iteration: int) -> None:
        self.set_attr(best_iteration=iteration)

    @property
    def best_score(self) -> float:
        """The deciding metric at the best round."""
        return float(self._stopped("best_score"))

    @best_score.setter
    def best_score(self, score: float) -> None:
        self.set_attr(best_score=score)

    @property
    def feature_names(self) -> list[str] | None:
        """The name of each feature."""
        names = self._model.schema.names
        return None if names is None else names.tolist()

    @feature_names.setter
    def feature_names(self, names: Any) -> None:
        if names is not None and len(names) != self.num_features():
            raise ValueError(f"There must be {self.num_features()} names, not {len(names)}.")
        schema = renamed(self._model.schema, None if names is None else list(map(str, names)))
        self._hold(replace(self._model, schema=schema))

    @property
    def feature_types(self) -> list[str] | None:
        """The type of each feature: "c" if it is categorical."""
        return xgboost_writer.feature_types(self._model)

    @feature_types.setter
    def feature_types(self, types: Any) -> None:
        if types is not None and len(types) != self.num_features():
            raise ValueError(f"There must be {self.num_features()} types, not {len(types)}.")
        notes = self._model.notes | {"feature_types": types and list(map(str, types))}
        self._hold(replace(self._model, notes=notes))

    def get_categories(self, export_to_arrow: bool = False) -> Categories:
        """Return the categories by which the model reads a frame."""
        return Categories(self.feature_names, self.num_features(), self._model.levels)

    def num_boosted_rounds(self) -> int:
        """Return the number of rounds."""
        return 0 if self._fit is None and self._held is None else self._model.n_rounds

    def num_features(self) -> int:
        """Return the number of features."""
        return self._model.schema.n_features

    def copy(self) -> Self:
        """Return an independent booster, with the model as it stands."""
        return copy(self)

    def reset(self) -> Self:
        """Let go of the training rows."""
        self._finish()
        return self

    def __getitem__(self, rounds: Any) -> Self:
        """Return the booster of one round, or of a slice of them."""
        n_rounds = self._model.n_rounds
        if rounds is Ellipsis:
            rounds = slice(None)
        elif not isinstance(rounds, slice):
            rounds = slice(index(rounds), index(rounds) + 1)
        kept = range(rounds.start or 0, rounds.stop or n_rounds, rounds.step or 1)
        if not kept or min(kept) < 0 or kept.stop > n_rounds:
            raise IndexError(f"The model has the rounds 0 to {n_rounds - 1}, and not {kept}.")
        part = copy(self)
        part._hold(self._model.of_rounds(kept))
        part.set_attr(best_iteration=None, best_score=None)
        return part

    def __iter__(self) -> Iterator[Self]:
        return (self[round_] for round_ in range(self.num_boosted_rounds()))

    def _names(self, fmap: Any = "") -> list[str]:
        """A feature map has a line for each feature: its number, its name and its type."""
        names = self.feature_names or [f"f{column}" for column in range(self.num_features())]
        lines = Path(fmap).expanduser().read_text("utf-8").splitlines() if fmap else []
        mapped = {
            int(line.split()[0]): " ".join(line.split()[1:-1]) for line in lines if line.strip()
        }
        return [mapped.get(column, name) for column, name in enumerate(names)]

    def get_dump(
        self, fmap: Any = "", with_stats: bool = False, dump_format: str = "text"
    ) -> list[str]:
        """Return each tree in "text", "json" or "dot"."""
        formats = {"text": _dump.as_text, "json": _dump.as_json, "dot": _dump.as_dot}
        write = look_up(formats, "dump_format", dump_format)
        return list(map(write, _dump.tree_records(self._model, self._names(fmap), with_stats)))

    def dump_model(
        self, fout: Any, fmap: Any = "", with_stats: bool = False, dump_format: str = "text"
    ) -> None:
        """Write ``get_dump`` to a path or an open file. It cannot be loaded again."""
        trees = self.get_dump(fmap, with_stats, dump_format)
        text = "".join(f"booster[{number}]:\n{tree}" for number, tree in enumerate(trees))
        if dump_format == "json":
            text = "[\n" + ",\n".join(trees) + "\n]"
        if is_path(fout):
            Path(fout).expanduser().write_text(text, "utf-8")
        else:
            fout.write(text)

    def trees_to_dataframe(self, fmap: Any = "") -> Any:
        """Return a frame of pandas, with a row for each node."""
        pd = require("pandas", "pandas", "trees_to_dataframe")
        return pd.DataFrame(
            _dump.table_rows(_dump.tree_records(self._model, self._names(fmap), True))
        )

    def _importances(self, importance_type: str) -> Floats:
        counts, gains, covers = self._model.split_totals
        splits = np.maximum(counts, 1)
        kinds = {"weight": counts, "gain": gains / splits, "cover": covers / splits}
        return look_up(
            kinds | {"total_gain": gains, "total_cover": covers}, "importance_type", importance_type
        )

    def get_score(self, fmap: Any = "", importance_type: str = "weight") -> dict[str, float]:
        """Return the importance of each feature that is split on.

        "weight" counts the splits. "gain" and "cover", the sum of the Hessians, are means over
        them, and "total_gain" and "total_cover" sums.
        """
        values, names = self._importances(importance_type), self._names(fmap)
        return {names[j]: float(values[j]) for j in np.flatnonzero(self._model.split_totals[0])}

    def get_fscore(self, fmap: Any = "") -> dict[str, float]:
        """Return how many splits each feature has."""
        return self.get_score(fmap)

    def get_split_value_histogram(
        self, feature: str, fmap: Any = "", bins: int | None = None, as_pandas: bool = True
    ) -> Any:
        """Return the upper end and the count of each bin that holds thresholds of a feature."""
        trees = _dump.tree_records(self._model, self._names(fmap), False)
        values = [
            r["split_condition"] for own in trees for _, r in own if r.get("split") == feature
        ]
        if any(isinstance(value, list) for value in values):
            raise ValueError(f"The feature {feature!r} is categorical, and has no thresholds.")
        return split_histogram(values, bins, as_pandas)
