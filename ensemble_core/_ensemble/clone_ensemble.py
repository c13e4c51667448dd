"""The base of ensembles whose members are all clones of one estimator: bags and AdaBoost."""

from dataclasses import replace
from typing import Any, ClassVar, Literal

import numpy as np
from sklearn.base import MetaEstimatorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator, MemberSequence
from .._data import (
    Features,
    Schema,
    TrainingSet,
    check_names,
    check_shape,
    note_layout,
    read_training,
    records_as_table,
)
from .._data.containers import column_names, count_rows, note_columns, rows_indexable
from .._progress import Reporting
from .._utils.params import NONE, RANDOM_STATE, REPEATS, Rule, has_methods
from .member_store import Classes, MemberStore
from .members import copy_input_tags, draw_seeds, frozen_classes, unite_classes
from .tree_store import TreeStore

_METHODS = has_methods("fit", "predict")
CLONE_RULES = {
    "estimator": Rule(
        lambda value: _METHODS.accepts(value) and not isinstance(value, type), _METHODS.description
    )
    | NONE,
    "n_estimators": REPEATS,
    "random_state": RANDOM_STATE,
}


def for_members(X: Any) -> Any:
    """Leave X as it came, except that rows must be easy to take and nested numbers an array."""
    if isinstance(X, list | tuple) and len(X) and isinstance(X[0], list | tuple | np.ndarray):
        try:
            array = np.asarray(X)
        except ValueError:  # rows of several lengths, such as lists of words
            return X
        return array if array.dtype.kind in "biuf" else X
    return rows_indexable(X)


def count_columns(X: Any) -> int | None:
    """Count the columns of what ``for_members`` returned. A list of texts, say, has none."""
    if not isinstance(X, list | tuple):
        shape: tuple[int, ...] = getattr(X, "shape", ())
        return int(shape[1]) if len(shape) > 1 else None
    if not all(isinstance(row, list | tuple | np.ndarray) for row in X):
        return None
    widths = {len(row) for row in X}
    return widths.pop() if len(widths) == 1 else None


class CloneEnsemble(Reporting, MemberSequence, MetaEstimatorMixin, Estimator):
    """The engine grows our own trees, into a ``TreeStore``. Others go in an ``EstimatorList``."""

    _task: ClassVar[Literal["classification", "regression"]]
    _takes_many_outputs: ClassVar[bool] = False
    _member_store: MemberStore
    estimator_params: ClassVar[tuple[str, ...]] = ()  # none is handed down to the members

    def _default_member(self) -> Any:
        raise NotImplementedError

    def _template(self) -> Any:
        return self._default_member() if self.estimator is None else self.estimator

    def __sklearn_tags__(self) -> Tags:
        return copy_input_tags(super().__sklearn_tags__(), [self._template()])

    def _fitted_member_store(self) -> MemberStore:
        if "_member_store" not in self.__dict__:  # far quicker than the full check
            check_is_fitted(self, "_member_store")
        return self._member_store

    @property
    def estimators_(self) -> list[Any]:
        """The fitted members. Changing or replacing the list changes the predictions."""
        self.__dict__.pop("_known", None)
        return self._fitted_member_store().members()

    @estimators_.setter
    def estimators_(self, members: Any) -> None:
        members = members if isinstance(members, list) else list(members)
        self.__dict__.pop("_known", None)
        self._member_store = self._fitted_member_store().with_members(members)

    def __len__(self) -> int:
        return len(self._fitted_member_store())

    def _threads(self) -> int | None:
        """Return the ``n_jobs`` of the engine's work."""
        return getattr(self.estimator, "n_jobs", None)

    def _seeds(self) -> list[int]:
        return draw_seeds(check_random_state(self.random_state), self.n_estimators)

    def _read_rows(self, X: Any, y: Any, sample_weight: Any, **options: Any) -> TrainingSet:
        return read_training(
            X,
            y,
            sample_weight,
            owner=type(self).__name__,
            task=self._task,
            multi_output=self._takes_many_outputs,
            **options,
        )

    def _read_for_trees(
        self, X: Any, y: Any, sample_weight: Any, schema: Schema | None = None
    ) -> TrainingSet:
        """Read the arguments of ``fit`` as the member, one of our trees, would."""
        tree = self._template()
        tree._check_params()
        training = self._read_rows(
            X,
            y,
            sample_weight,
            categorical_features=tree.categorical_features,
            schema=schema,
            keeps_order=tree.monotonic_cst,
        )
        note_columns(self, training.schema.n_features, training.schema.names)
        return training

    def _read_for_members(self, X: Any, y: Any, sample_weight: Any) -> TrainingSet:
        """Read the target and the weights. X is for the members: a blank column stands for it."""
        training = self._read_rows(np.broadcast_to(0.0, (count_rows(X), 1)), y, sample_weight)
        n_columns = count_columns(X)
        if n_columns is not None:
            check_shape((training.n_rows_given, n_columns), type(self).__name__)
        note_columns(self, n_columns, column_names(X))
        note_layout(self, X)
        known = frozen_classes([("estimator", self._template())])
        if known and training.classes:
            training = training.relabelled(y, [unite_classes([("y", training.classes[0]), *known])])
        return replace(training, classes=Classes(training.classes, y))

    def _keep(self, store: MemberStore, training: TrainingSet) -> None:
        self.__dict__.pop("_known", None)
        self._member_store = store
        self.estimator_ = self._template()
        if training.classes:
            self.classes_, self.n_classes_ = training.classes[0], len(training.classes[0])

    def _features(self, X: Any) -> Features:
        """Read X for the packed trees."""
        assert isinstance(self._member_store, TreeStore)
        return self._member_store.schema.transform(X, type(self).__name__)

    def _checked(self, X: Any) -> Any:
        """Ready X for the members, who may not notice that its columns have moved."""
        X, owner = for_members(records_as_table(self, X)), type(self).__name__
        expected = vars(self).get("n_features_in_")
        if expected is None:
            return X
        names = vars(self).get("feature_names_in_"), column_names(X)
        fitted, given = (None if each is None else each.tolist() for each in names)
        check_names(fitted, given, owner)
        n_rows, n_columns = count_rows(X), count_columns(X)
        check_shape((n_rows,) if n_columns is None else (n_rows, n_columns), owner)
        if n_columns != expected:
            raise ValueError(
                f"X has {n_columns} features, but {owner} is expecting {expected} features as "
                "input."
            )
        return X
