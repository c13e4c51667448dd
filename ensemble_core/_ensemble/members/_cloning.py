"""Fresh copies of a member, with its seeds and class weights set for the ensemble."""

from collections.abc import Iterable, Iterator, Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from ..._data import label_keys
from ..._utils.params import INT32_MAX

_CLASS_WEIGHTS = ("class_weight", "class_weights")  # the second is CatBoost's name
_GRIDS = ("param_grid", "param_distributions")


def is_frozen(member: Any) -> bool:
    """Tell whether fitting leaves ``member`` as it is."""
    return isinstance(member, FrozenEstimator)


def frozen_classes(members: Iterable[tuple[str, Any]]) -> list[tuple[str, Any]]:
    """List the classes of the named members that are frozen, as ``unite_classes`` takes them."""
    return [
        (f"member {name!r}", member.classes_)
        for name, member in members
        if is_frozen(member) and hasattr(member, "classes_")
    ]


def draw_seeds(stream: np.random.RandomState, count: int) -> list[int]:
    """Draw one seed for each of ``count`` members."""
    return stream.randint(INT32_MAX, size=count).tolist()


def _deep_params(member: Any) -> dict[str, Any]:
    return member.get_params(deep=True) if hasattr(member, "get_params") else {}


def _params_called(member: Any, *names: str) -> Iterator[tuple[str, Any]]:
    """Find a parameter at any depth. A frozen estimator does not show its own."""
    for path, value in sorted(_deep_params(member).items()):
        if path.rpartition("__")[2] in names:
            yield path, value


def _parts(member: Any) -> list[Any]:
    return [member, *_deep_params(member).values()]


def _hands_out_copies(part: Any) -> bool:
    """Tell whether ``get_params`` copies the values, as CatBoost's does with lists and dicts."""
    if isinstance(part, type) or not hasattr(part, "get_params"):
        return False
    first, second = part.get_params(deep=False), part.get_params(deep=False)
    return any(first[name] is not second[name] for name in first)


def _unfitted(value: Any) -> Any:
    """Clone ``value``, even if a part of it hands out copies, which ``clone`` takes for a fault."""
    if type(value) in (list, tuple):
        return type(value)(map(_unfitted, value))
    try:
        return clone(value, safe=False)
    except RuntimeError:
        if not any(map(_hands_out_copies, _parts(value))):
            raise
    params = value.get_params(deep=False)
    return type(value)(**{name: _unfitted(each) for name, each in params.items()})


def _fresh_copy(template: Any) -> Any:
    try:
        return clone(template)
    except RuntimeError:
        return _unfitted(template)


def keeps_own_labels(member: Any) -> bool:
    """Tell whether ``member`` must see the user's labels, and not 0 … K−1.

    It must if any part of it is a frozen classifier, or names a label to fall back on.
    """
    return any(
        hasattr(part, "classes_") if is_frozen(part) else getattr(part, "_names_a_label", False)
        for part in _parts(member)
    )


def searched_values(member: Any) -> Iterator[tuple[str, Any]]:
    """Yield each listed value that a search in ``member`` will try, with its parameter's name."""
    for _, grids in _params_called(member, *_GRIDS):
        for grid in grids if isinstance(grids, list | tuple) else [grids]:
            for path, tried in grid.items() if isinstance(grid, Mapping) else ():
                if isinstance(tried, list | tuple | np.ndarray):
                    yield from ((path.rpartition("__")[2], value) for value in tried)


def reads_label_order(member: Any) -> bool:
    """Tell whether some part of ``member`` does arithmetic on labels, which codes would distort."""
    parts = _parts(member)
    tried = list(searched_values(member))
    for _, value in tried:
        parts += [] if isinstance(value, type) else _parts(value)
    systems = [value for name, value in tried if name == "voting"]
    return any(
        system in part._ordered_rules
        for part in parts
        if hasattr(type(part), "_ordered_rules")
        for system in (part.voting, *systems)
    )


def _weights_by_code(weights: Mapping[Any, float], classes: NDArray[Any]) -> dict[int, float]:
    codes = {label: code for code, label in enumerate(label_keys(classes))}
    known = {codes[label]: weight for label, weight in weights.items() if label in codes}
    if len(known) in (len(weights), len(codes)):
        return known
    # scikit-learn's ensembles need the keys 0 … K−1, so code written for them has those.
    if all(key in range(len(codes)) for key in weights):
        return {int(key): weight for key, weight in weights.items()}
    strangers = [key for key in weights if key not in codes]
    raise ValueError(f"The classes {strangers} are in a member's class_weight, but not in y.")


def _is_by_position(value: Any, classes: NDArray[Any]) -> bool:
    """Tell whether ``value`` lists one number for each class, as ``class_weights`` may."""
    return (
        isinstance(value, list | tuple | np.ndarray)
        and len(value) == len(classes)
        and all(isinstance(each, Real) for each in value)
    )


def _rekeyed(value: Any, classes: NDArray[Any], codes: Mapping[int, Any]) -> Any:
    """Key a ``class_weight`` dict, or each one in a list, by the label that ``codes`` gives."""
    if _is_by_position(value, classes):
        return [value[code] for code in codes]
    if isinstance(value, list | tuple):
        return [_rekeyed(each, classes, codes) for each in value]
    if not isinstance(value, Mapping):
        return value
    weights = _weights_by_code(value, classes)
    return {key: weights[code] for code, key in codes.items() if code in weights}


def _rekeyed_grid(grid: Any, classes: NDArray[Any], codes: Mapping[int, Any]) -> Any:
    """Re-key the class weights that a search will try."""
    if isinstance(grid, list | tuple):
        return [_rekeyed_grid(each, classes, codes) for each in grid]
    if not isinstance(grid, Mapping):
        return grid
    return {
        key: _rekeyed(tried, classes, codes) if key.split("__")[-1] in _CLASS_WEIGHTS else tried
        for key, tried in grid.items()
    }


def clone_member(
    template: Any,
    *,
    seed: int | None = None,
    keep_seeds: bool = False,
    classes: NDArray[Any] | None = None,
    seen: NDArray[np.intp] | None = None,
    by_label: bool = False,
) -> Any:
    """Make an unfitted copy of ``template``. A frozen member is its own copy.

    ``seed`` gives each ``random_state`` inside the copy a number of its own; with
    ``keep_seeds``, only those that are None. ``classes`` re-keys each ``class_weight`` dict from
    these labels to 0 … K−1, or to positions in ``seen`` if the copy will meet only those codes.
    With ``by_label``, the keys become the labels of those classes themselves.
    """
    member = _fresh_copy(template)
    changes: dict[str, Any] = {}
    if seed is not None:
        stream = np.random.default_rng(seed)
        for path, value in _params_called(member, "random_state"):
            if value is None or not keep_seeds:
                changes[path] = int(stream.integers(INT32_MAX))
    if classes is not None:
        met = np.arange(len(classes)) if seen is None else seen
        keys = label_keys(classes[met]) if by_label else range(len(met))
        codes = dict(zip(met.tolist(), keys, strict=True))
        for path, value in _params_called(member, *_CLASS_WEIGHTS):
            if isinstance(value, Mapping | list) or _is_by_position(value, classes):
                changes[path] = _rekeyed(value, classes, codes)
        for path, value in _params_called(member, *_GRIDS):
            changes[path] = _rekeyed_grid(value, classes, codes)
    if changes:
        member.set_params(**changes)
    return member


def lift_class_weight(template: Any, classes: NDArray[Any]) -> tuple[Any, NDArray[Any] | None]:
    """Take the ``class_weight`` dicts out of a member that will be fitted on two sides, 0 and 1.

    Return a copy without them, and the weight of each class (None if there was no dict).
    """
    member = _fresh_copy(template)
    factors = None
    for path, value in list(_params_called(member, *_CLASS_WEIGHTS)):
        if _is_by_position(value, classes):
            value = dict(zip(label_keys(classes), value, strict=True))
        elif isinstance(value, list) and len(value) == 1:  # one dict for each output
            (value,) = value
        if isinstance(value, Mapping):
            factors = np.ones(len(classes)) if factors is None else factors
            for code, weight in _weights_by_code(value, classes).items():
                factors[code] *= weight
            # CatBoost cannot be cloned once a parameter is set to None.
            member.set_params(**{path: [1.0, 1.0] if path.endswith("class_weights") else None})
    return member, factors
