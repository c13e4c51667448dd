"""The base of ensembles whose ``estimators`` parameter is a list of named members."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import OneToOneFeatureMixin, is_classifier, is_regressor
from sklearn.pipeline import FeatureUnion
from sklearn.utils import Bunch, Tags

from .._base import Estimator
from .._data import note_layout, read_targets
from .._data.containers import column_names, note_columns
from .._ensemble.members import Voter, copy_input_tags, tags_of
from .._utils.params import instance

ESTIMATORS = instance(list) | instance(tuple)


def is_dropped(member: Any) -> bool:
    """Tell whether a member was replaced by the string "drop"."""
    return isinstance(member, str) and member == "drop"


def check_kind(member: Any, kind: str, role: str) -> None:
    """Raise unless ``member`` is of the kind "classifier" or "regressor"."""
    is_kind: Callable[[Any], bool] = is_classifier if kind == "classifier" else is_regressor
    if tags_of(member) is None or not is_kind(member):
        raise ValueError(f"{role} should be a {kind}. Got {member!r}.")


class NamedEnsemble(Estimator):
    """Members are parameters under their names, and their parameters are ``name__parameter``."""

    _entry_sizes: ClassVar[tuple[int, ...]] = (2,)

    estimators: Any
    estimators_: list[Any]
    # For each entry of ``estimators`` at the time of fit: its name, and whether it was fitted.
    _names: list[str]
    _in_use: list[bool]

    def _entries(self) -> list[Any]:
        """Give the entries of ``estimators``, or none if it is malformed: only fit may object."""
        entries = self.estimators
        well_formed = isinstance(entries, list | tuple) and all(
            isinstance(entry, list | tuple)
            and len(entry) in self._entry_sizes
            and isinstance(entry[0], str)
            for entry in entries
        )
        return list(entries) if well_formed else []

    def _members(self) -> list[tuple[str, Any]]:
        return [(name, member) for name, member, *_ in self._entries() if not is_dropped(member)]

    def _check_members(self, kind: str | None) -> list[tuple[str, Any]]:
        """Validate ``estimators``, note its names, and return the members that are not dropped."""
        entries = self._entries()
        if not entries:
            raise ValueError(
                "Invalid 'estimators' attribute, 'estimators' should be a non-empty list of "
                f"(name, estimator) pairs. Got {self.estimators!r}."
            )
        names = [entry[0] for entry in entries]
        if len(set(names)) < len(names):
            raise ValueError(f"Names provided are not unique: {names}.")
        if clashes := sorted(set(names) & set(self.get_params(deep=False))):
            raise ValueError(f"Estimator names conflict with constructor arguments: {clashes}.")
        if nested := [name for name in names if "__" in name]:
            raise ValueError(f"Estimator names must not contain __: got {nested}.")
        members = self._members()
        if not members:
            raise ValueError("All estimators are dropped. At least one is required.")
        for name, member in members:
            if isinstance(member, type) or not hasattr(member, "fit"):
                raise ValueError(f"Member {name!r} should be an estimator or 'drop': {member!r}.")
            if kind is not None:
                check_kind(member, kind, f"Member {name!r}")
        self._names = names
        self._in_use = [not is_dropped(entry[1]) for entry in entries]
        return members

    def _fitted_names(self) -> list[str]:
        return [name for name, used in zip(self._names, self._in_use, strict=True) if used]

    def _read_y(self, y: Any) -> tuple[NDArray[Any], Any]:
        """Give the targets that members are fitted on and, in a classifier, the classes."""
        return read_targets(y, owner=type(self).__name__).reshape(-1), None

    def _voters(self) -> list[Voter]:
        members = zip(self._fitted_names(), self.estimators_, self._member_codes, strict=True)
        return [Voter(name, model, codes, len(self.classes_)) for name, model, codes in members]

    @property
    def named_estimators(self) -> Bunch:
        """The members as they were given, by name."""
        return Bunch(**{name: member for name, member, *_ in self._entries()})

    @property
    def named_estimators_(self) -> Bunch:
        """The fitted members by name, with "drop" for those that were dropped."""
        fitted = iter(self.estimators_)
        pairs = zip(self._names, self._in_use, strict=True)
        return Bunch(**{name: next(fitted) if used else "drop" for name, used in pairs})

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Give the parameters; with ``deep``, also each member and its ``name__parameter``."""
        params = super().get_params(deep=deep)
        for name, member, *_ in self._entries() if deep else ():
            params[name] = member
            if hasattr(member, "get_params") and not isinstance(member, type):
                inner = member.get_params(deep=True)
                params.update({f"{name}__{key}": value for key, value in inner.items()})
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A member's name replaces it by another estimator, or by "drop"."""
        self.estimators = params.pop("estimators", self.estimators)
        entries = self._entries()
        if any(entry[0] in params for entry in entries):
            self.estimators = [
                (name, params.pop(name, member), *rest) for name, member, *rest in entries
            ]
        return super().set_params(**params)

    def __sklearn_tags__(self) -> Tags:
        return copy_input_tags(super().__sklearn_tags__(), (each for _, each in self._members()))

    def _side_by_side(self) -> FeatureUnion:
        return FeatureUnion(list(self.named_estimators.items()))

    def _sk_visual_block_(self) -> Any:
        # The classes of the notebook diagram are private, so borrow a union's layout.
        return self._side_by_side()._sk_visual_block_()


class SharedInput(NamedEnsemble):
    """Every member sees the same ``X``, and checks it."""

    @property
    def n_features_in_(self) -> int:
        """The number of columns that the members saw, if they count any."""
        if not hasattr(self, "estimators_"):
            raise AttributeError(f"{type(self).__name__} object has no attribute n_features_in_.")
        counting = (member for member in self.estimators_ if hasattr(member, "n_features_in_"))
        return next(counting, self.estimators_[0]).n_features_in_

    def _note_columns(self, X: Any) -> None:
        """Set ``feature_names_in_`` from ``X`` or, if there is none, from the members."""
        if X is None:
            found = (getattr(member, "feature_names_in_", None) for member in self.estimators_)
            names = next((each for each in found if each is not None), None)
        else:
            names = column_names(X)
        note_columns(self, None, names)  # the members know their number
        note_layout(self, X)

    def _input_names(self, input_features: Any) -> NDArray[np.object_]:
        """Check the caller's column names against those of fit, or make some up."""
        return OneToOneFeatureMixin.get_feature_names_out(self, input_features)

    def _output_names(self, widths: list[int | None], input_features: Any) -> NDArray[np.object_]:
        """Name each member's columns; a width of None stands for one column without a number."""
        if hasattr(self, "n_features_in_"):
            self._input_names(input_features)
        prefix = type(self).__name__.lower()
        names = [
            f"{prefix}_{name}{suffix}"
            for name, width in zip(self._fitted_names(), widths, strict=True)
            for suffix in ([""] if width is None else range(width))
        ]
        return np.array(names, dtype=object)
