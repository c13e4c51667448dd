"""The objects of scikit-learn that our fits make, as data that no version of it is tied to.

Each is made again by its constructor, and then given the public attributes that it had learned.
"""

from collections.abc import Callable
from typing import Any

from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeCV


def _blank_dummy() -> DummyClassifier:
    return DummyClassifier().fit([[0]], [0])  # only a fit sets its private attributes


_BLANKS: dict[str, Callable[[], Any]] = {
    "DummyClassifier": _blank_dummy,
    "LogisticRegression": LogisticRegression,
    "RidgeCV": RidgeCV,
}
_LEARNERS = {cls: vars(cls()) for cls in (DummyClassifier, LogisticRegression, RidgeCV)}
KINDS = {"FrozenEstimator", *_BLANKS}


def _is_learned(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def state_of(value: Any) -> dict[str, Any] | None:
    """Return a helper's state. A learner is one only if it is fitted, with every default."""
    if type(value) is FrozenEstimator:
        return {"estimator": value.estimator} if vars(value).keys() == {"estimator"} else None
    defaults = _LEARNERS.get(type(value))
    if defaults is None:
        return None
    learned = {name: each for name, each in vars(value).items() if _is_learned(name)}
    given = {name: each for name, each in vars(value).items() if name not in learned}
    if given.get("_strategy") == "prior":  # a dummy's note of the default that it was fitted with
        del given["_strategy"]
    is_default = given.keys() == defaults.keys() and all(
        type(given[name]) is type(default) and repr(given[name]) == repr(default)
        for name, default in defaults.items()
    )
    return learned if learned and is_default else None


def make(kind: str, state: dict[str, Any]) -> Any:
    """Undo ``state_of``."""
    if kind == "FrozenEstimator":
        return FrozenEstimator(state["estimator"])
    if not all(map(_is_learned, state)):
        raise ValueError("it has attributes that no fit learns.")
    helper = _BLANKS[kind]()
    given = {name: each for name, each in vars(helper).items() if not _is_learned(name)}
    helper.__dict__ = given | state
    return helper
