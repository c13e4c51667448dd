"""Making and keeping the members of an ensemble that clones one estimator."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data import TrainingSet, class_weights, lift_small_weights
from .._storage import Stored
from .._utils.typing import Floats
from ..tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)
from .members import (
    Params,
    Voter,
    class_codes,
    clone_member,
    fit_classifier,
    fit_member,
    ordered_classes,
)
from .tree_store import TreeStore

Codes = NDArray[np.intp]
Fitted = tuple[Any, Codes | None]  # a model and, if it classifies, the ensemble's classes it knows

_OWN_TREES = {
    "classification": (DecisionTreeClassifier, ExtraTreeClassifier),
    "regression": (DecisionTreeRegressor, ExtraTreeRegressor),
}


class Classes(list[NDArray[Any]]):
    """The ``classes`` of a training set, with the order that a categorical ``y`` gives them."""

    def __init__(self, classes: Sequence[NDArray[Any]], y: Any) -> None:
        super().__init__(classes)
        self.ordered = ordered_classes(y, classes[0]) if classes else None


def is_own_tree(template: Any, task: str) -> bool:
    """Tell whether the engine can stand in for ``template``. A subclass may fit differently."""
    return type(template) in _OWN_TREES[task]


def fit_clone(
    template: Any,
    seed: int,
    X: Any,
    y: NDArray[Any],
    classes: Sequence[NDArray[Any]],
    params: Params | None = None,
    weights: Floats | None = None,
) -> Fitted:
    """Fit a seeded copy of ``template`` on class codes or targets, of shape (rows, outputs)."""
    member = clone_member(template, seed=seed)
    if "random_state" in member.get_params(deep=False):
        member.set_params(random_state=seed)  # as a tree that the engine grows has it
    if classes:
        ordered = classes.ordered if isinstance(classes, Classes) else None
        return fit_classifier(
            member, X, y[:, 0], classes[0], params, weights=weights, ordered=ordered
        )
    return fit_member(member, X, y[:, 0] if y.shape[1] == 1 else y, params, weights=weights), None


def lifted_weights(training: TrainingSet) -> Floats | None:
    """Return the rows' weights, if they have any, on a scale that starves no member."""
    return None if training.weights is None else lift_small_weights(training.weights)


def tree_pattern(template: Any, training: TrainingSet) -> Any:
    """Copy one of our trees for members that will see class codes."""
    return clone_member(template, classes=training.classes[0] if training.classes else None)


def with_class_weight(pattern: Any, training: TrainingSet, weights: Floats) -> Floats:
    """Multiply ``weights`` by the ``class_weight`` of a ``tree_pattern``, as its fit would."""
    assert training.y is not None
    codes = [np.arange(len(labels)) for labels in training.classes]
    product = class_weights(getattr(pattern, "class_weight", None), training.y, codes, weights)
    assert product is not None
    return product


class MemberTreeStore(TreeStore):
    """Trees from the engine, whose labels are integers like those of any other member."""

    _stored_name = "MemberTreeStore"
    _code_type = np.intp


class EstimatorList(Stored):
    """Members that read X for themselves, in a list that the user may change."""

    _stored_name = "EstimatorList"

    def __init__(self, fitted: Sequence[Fitted]) -> None:
        self._members = [model for model, _ in fitted]
        self._fitted = {id(model): (model, codes) for model, codes in fitted}

    def __getstate__(self) -> dict[str, Any]:
        return {"fitted": self.fitted()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        EstimatorList.__init__(self, state["fitted"])

    def __len__(self) -> int:
        return len(self._members)

    def members(self) -> list[Any]:
        """Return the list itself."""
        return self._members

    def with_members(self, members: list[Any]) -> "EstimatorList":
        """Return a list of estimators that follows this very list."""
        estimators = EstimatorList(list(self._fitted.values()))
        estimators._members = members
        return estimators

    def fitted(self) -> list[Fitted]:
        """Pair each member with its codes, which are None if the user brought it."""
        return [self._fitted.get(id(model), (model, None)) for model in self._members]


MemberStore = TreeStore | EstimatorList


def fitted_of(store: MemberStore) -> list[Fitted]:
    """List the members as estimators, each with its codes if they were noted."""
    if isinstance(store, EstimatorList):
        return store.fitted()
    return [(model, None) for model in store.members()]


def as_voter(fitted: Fitted, classes: NDArray[Any], number: int) -> Voter:
    """Align a member with the ensemble's ``classes``."""
    (model, codes), name = fitted, f"estimators_[{number}]"
    if codes is None:
        if np.array_equal(getattr(model, "classes_", []), classes):
            codes = np.arange(len(classes))  # the user fitted it on the labels themselves
        else:
            codes = class_codes(model, classes, name)
    return Voter(name, model, codes, len(classes))
