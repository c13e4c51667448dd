"""What an object from a file must not claim, beyond what its own class checks.

A file could give any object any attribute. Most such lies end in a Python exception. These are
the ones that could reach native code, or ask for memory that the file does not account for.
"""

from collections.abc import Mapping
from functools import lru_cache
from numbers import Real
from operator import index
from typing import Any

import numpy as np

from ._stored import _KINDS, require

# Native code trusts these, so only a tree or a booster may make them, and no file holds them.
_NATIVE = ("_arrays", "_predictor")
_PARTS = {"tree_": "Tree", "_booster": "Booster", "_tree_store": "TreeStore", "_schema": "Schema"}
# Each counts things that take at least a bit of the file.
_COUNTS = {
    "n_features",
    "n_inputs",
    "n_outputs_",
    "n_classes_",
    "n_estimators_",
    "_width",
    "_widths",
    "n_trees_per_iteration_",
}
_MOST_JOBS = 1024
_UNLISTED_COLUMNS = 1 << 24  # a member that reads a few columns of many stores nothing for the rest


def _is_callback(name: str) -> bool:
    """Tell whether an attribute is one that ``sklearn.callback`` keeps for a running program."""
    return name.startswith(("_skl_callback", "_parent_callback", "_callback_"))


def without_callbacks(state: dict[str, Any]) -> dict[str, Any]:
    """Return the part of a state that a file holds."""
    return {name: value for name, value in state.items() if not _is_callback(name)}


@lru_cache(maxsize=4096)
def _may_hold(cls: type, name: str) -> bool:
    if name.startswith("__") or name in _NATIVE or _is_callback(name):
        return False
    if name == "tree_":
        return issubclass(cls, (_KINDS["DecisionTreeClassifier"], _KINDS["DecisionTreeRegressor"]))
    if issubclass(cls, dict):
        return True
    # A method, or a table of rules, must not be hidden. A plain default may be.
    inherited = next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), None)
    return inherited is None or isinstance(inherited, Real)


def check_attributes(cls: type, attributes: Mapping[str, Any]) -> None:
    """Check what a file says that an instance of ``cls`` holds."""
    for name in attributes:
        if not _may_hold(cls, name):
            require(False, f"{cls.__name__}, which cannot have the attribute {name!r}")
    for name in _PARTS.keys() & attributes.keys():
        require(isinstance(attributes[name], _KINDS[_PARTS[name]]), name)
    if isinstance(n_jobs := attributes.get("n_jobs"), Real):
        require(n_jobs <= _MOST_JOBS, f"n_jobs, which is above {_MOST_JOBS}")


def most_things(file_size: int) -> int:
    """Return how many things of a bit each a file could hold."""
    return 8 * file_size


def check_counts(attributes: Mapping[str, Any], file_size: int) -> None:
    """Refuse a count of more things than a file of this size could hold."""
    most = most_things(file_size)
    for name in _COUNTS & attributes.keys():
        value = attributes[name]
        counts = value if isinstance(value, list | np.ndarray) else [value]
        require(all(0 <= index(n) <= most for n in counts), name)
    require(all(type(flag) is bool for flag in attributes.get("_in_use", ())), "_in_use")
    width = attributes.get("n_features_in_") or 0
    require(index(width) <= _UNLISTED_COLUMNS + most, "n_features_in_")
