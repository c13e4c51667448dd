"""What every gradient booster shares: reading its input, and all that a fitted one can do."""

import operator
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar, Literal, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin

from .._data import Features
from .._data.roles import total_offset
from .._gbdt.blend import scaled
from .._gbdt.dataset import Dataset, RemoteInput, read_dataset
from .._gbdt.model import Booster
from .._progress import Metric, Reporting, Running
from .._storage import require
from .._tree.model import TreeModel, as_log_probabilities, as_targets
from .._tree.structure import Tree
from .._tree.tree_sum import TreeSum, plain_sum
from .._utils.typing import Floats
from ..tree import DecisionTreeRegressor

State = TypeVar("State")
_LOSS_NAMES = {"squared_error": "half squared error", "quantile": "pinball loss"}


class BoostedModel(Reporting, TreeModel):
    """An estimator around one ``Booster``."""

    _task: ClassVar[Literal["classification", "regression"]]
    _serves_rows: ClassVar[bool] = False  # whether it predicts by its schema and its booster alone
    _booster: Booster
    _mean_offsets: dict[int, float] | None = None  # by column, over the training rows
    n_jobs: int | None

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_schema" in state and "_booster" in state:
            require(self._booster.n_inputs == self._schema.n_features, "booster")
            columns = {place for role, place in self._schema.roles.items() if role != "query"}
            require(set(self._mean_offsets or ()) == columns, "offsets")

    def _read_dataset(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        *,
        resumes: bool,
        multi_output: bool = False,
        class_weight: Any = None,
        categorical_features: Any = "from_dtype",
        **more: Any,
    ) -> Dataset:
        """Read the arguments of ``fit``; if it ``resumes``, by the first fit's columns.

        ``more`` are further options of ``read_training``.
        """
        options = {
            "owner": type(self).__name__,
            "task": self._task,
            "multi_output": multi_output,
            "categorical_features": categorical_features,
            "class_weight": class_weight,
            "schema": self._schema if resumes else None,
            "keeps_order": vars(self).get("monotonic_cst", vars(self).get("monotone_constraints")),
        } | more
        is_remote = isinstance(X, RemoteInput)
        dataset = X.read(**options) if is_remote else read_dataset(X, y, sample_weight, **options)
        classes = dataset.classes
        if resumes and classes is not None and not np.array_equal(classes, self.classes_):
            raise ValueError(
                f"warm_start needs the classes of the first fit, {self.classes_}, not {classes}."
            )
        return dataset

    def _set_fitted(self, booster: Booster, dataset: Dataset) -> Self:
        """Become the fitted estimator of a booster."""
        self.__dict__.pop("_known", None)
        self._set_schema(dataset.schema)
        self._booster = booster
        self.n_trees_per_iteration_ = booster.n_outputs
        if dataset.classes is not None:
            self.classes_, self.n_classes_ = dataset.classes, len(dataset.classes)
        return self

    def _stand_in(self, booster: Booster, dataset: Dataset, X: Any, raw: Floats) -> Self:
        """Return a fitted copy that answers for this very ``X`` from ``raw``, walking no tree."""
        model = copy(self)._set_fitted(booster, dataset)
        model._known = lambda asked: (None, raw) if asked is X else None
        return model

    def _snapshots(
        self, X: Any, set_fitted: Callable[[Self, State], Self]
    ) -> Callable[[State], Self]:
        """Return what makes a fitted copy of each state of a fit, in turn, for its callbacks."""
        if getattr(self, "dropout_rate", 0):  # a round then changes those before it
            return lambda state: set_fitted(copy(self), state)
        running = Running(X)
        return lambda state: set_fitted(copy(self), state)._following(running, X)

    def _following(self, running: Running, X: Any) -> Self:
        """Answer for this very ``X`` by adding the last rounds to what ``running`` has summed."""
        booster = self._booster

        def extend(first: int, known: tuple[Features, Floats] | None) -> tuple[Features, Floats]:
            if known is not None:
                return known[0], booster.after(first).raw(known[0], self.n_jobs, known[1])
            features = self._read(X)
            return features, booster.raw(features, self.n_jobs, self._offset(X, features))

        return running.lend(self, len(booster.rounds), extend)

    def _score_metric(self) -> Metric:
        """Name what the scores of the rounds measure."""
        scoring = getattr(self, "scoring", "loss")
        if scoring is None:
            return Metric("accuracy" if self._task == "classification" else "r2")
        if not isinstance(scoring, str):
            function = getattr(scoring, "_score_func", scoring)
            name = getattr(function, "__name__", "score").replace("_", " ").strip("<>")
            return Metric(name, getattr(scoring, "_sign", 1))
        if scoring != "loss":
            name = scoring.removeprefix("neg_")
            return Metric(name.replace("_", " "), 1 if name == scoring else -1)
        loss = self.loss if isinstance(self.loss, str) else "loss"
        name = _LOSS_NAMES.get(loss, loss.replace("_", " "))
        return Metric(name if name.endswith(("loss", "error")) else f"{name} loss", -1)

    def _tree_sum(self, caller: str) -> TreeSum:
        schema, booster = self._fitted_schema(), self._booster
        view = plain_sum(self, schema, booster._predictor, 1.0, self.n_jobs)
        parts = {name: getattr(booster, name) for name in ("base", "link", "encoder", "ranks")}
        return replace(view, **parts, mean_offsets=self._mean_offsets or {})

    def _offset(self, X: Any, features: Features) -> Floats | None:
        """Return what the raw predictions start from, beside the booster's base score."""
        return total_offset(self._schema, features)

    def _served(self, row: dict[str, Any], responds: bool) -> Floats | None:
        schema = self._fitted_schema()
        if not self._serves_rows or schema.roles:
            return None
        return self._booster.serve(schema, row, responds)

    def _raw(self, X: Any) -> Floats:
        if type(X) is dict and (raw := self._served(X, False)) is not None:
            return raw
        if self._known is not None and (known := self._known(X)) is not None:
            return known[1].copy()
        features = self._read(X)
        return self._booster.raw(features, self.n_jobs, self._offset(X, features))

    def _staged_raw(self, X: Any) -> Iterator[Floats]:
        features = self._read(X)
        return self._booster.staged_raw(features, self.n_jobs, self._offset(X, features))

    def apply(self, X: Any) -> NDArray[np.int64]:
        """Return the node that is each row's leaf in each tree.

        The shape is (rows, rounds, trees in a round); a regressor of one output drops the last.
        """
        features = self._read(X)
        leaves = self._booster.apply(features, self.n_jobs)
        return leaves[:, :, 0] if self._task == "regression" and leaves.shape[2] == 1 else leaves

    def get_tree(self, index: int, output: int = 0) -> DecisionTreeRegressor:
        """Return one tree, for ``plot_tree``, ``export_text`` or ``export_graphviz``.

        Its leaves hold what it adds to the raw score, and it predicts that for the booster's own
        input. A split on a target encoding is shown as the set of categories that it amounts to.

        Parameters
        ----------
        index : int
            Among the trees of the output, round by round. A round has several if the model blends
            recipes. Negative numbers count from the last.
        output : int
            The class, if there are more than two; or the target or the quantile.
        """
        schema, booster = self._fitted_schema(), self._booster
        if not 0 <= operator.index(output) < booster.n_outputs:
            raise IndexError(f"output={output}, but the model has {booster.n_outputs} output(s).")
        trees = booster.trees_of(output)
        if not -len(trees) <= operator.index(index) < len(trees):
            raise IndexError(f"index={index}, but the model has {len(trees)} trees for an output.")
        arrays, column, rate = trees[index]
        values = {
            name: getattr(arrays, name)[:, [column]] for name in ("leaf_value", "inner_value")
        }
        arrays = scaled(arrays._replace(**values), rate)
        arrays = arrays if booster.encoder is None else booster.encoder.on_inputs(arrays)
        tree = DecisionTreeRegressor()._set_fitted(Tree(arrays, schema.n_features), schema)
        tree._impurity_name = "loss"
        return tree

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the total gain of the splits."""
        self._fitted_schema()
        gains = self._booster.gains
        return gains / (gains.sum() or 1.0)


class BoostedClassifier(ClassifierMixin, BoostedModel):
    """A booster whose link gives class probabilities."""

    _task = "classification"

    def _labels(self, raw: Floats) -> NDArray[Any]:
        if len(self.classes_) == 2 and raw.shape[1] == 1:
            if len(raw) == 1:  # NumPy's operators would take as long as the trees did
                first = int(raw.item() > 0)
                return self.classes_[first : first + 1].copy()
            return self.classes_.take(raw[:, 0] > 0)
        return self.classes_.take(raw.argmax(axis=1))

    def decision_function(self, X: Any) -> Floats:
        """Return the raw scores: one for each class, or for two classes that of the second."""
        return as_targets(self._raw(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the most probable class of each row; the first wins a tie."""
        return self._labels(self._raw(X))

    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each class, in the order of ``classes_``."""
        if type(X) is dict and (shares := self._served(X, True)) is not None:
            return shares
        raw = self._raw(X)
        return self._booster.respond(raw)

    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithms of ``predict_proba``."""
        return as_log_probabilities(self.predict_proba(X))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """Yield ``decision_function`` as it stands after each round."""
        for raw in self._staged_raw(X):
            yield as_targets(raw)

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """Yield ``predict`` as it stands after each round."""
        for raw in self._staged_raw(X):
            yield self._labels(raw)

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """Yield ``predict_proba`` as it stands after each round."""
        for raw in self._staged_raw(X):
            yield self._booster.respond(raw)


class BoostedValues(BoostedModel):
    """A booster that predicts numbers."""

    _task = "regression"
    _keeps_columns = False  # whether even a single output has an axis of its own

    def _values(self, raw: Floats) -> Floats:
        values = self._booster.respond(raw)
        return values if self._keeps_columns else as_targets(values)

    def predict(self, X: Any) -> Floats:
        """Return each row's prediction, with a column for each target or quantile if several."""
        return self._values(self._raw(X))

    def staged_predict(self, X: Any) -> Iterator[Floats]:
        """Yield ``predict`` as it stands after each round."""
        for raw in self._staged_raw(X):
            yield self._values(raw)


class BoostedRegressor(RegressorMixin, BoostedValues):
    """A booster whose link gives means or quantiles."""
