"""A member's per-column parameters, moved from the columns of the bag's X to those that it drew."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import calibration, compose, ensemble, model_selection, multiclass, multioutput
from sklearn.pipeline import Pipeline

from .._base import Estimator
from .._data import NUMBER, Schema
from .._data.roles import ROLES
from .._ensemble.members import Params, clone_member, is_frozen, searched_values
from .._tree.params import read_directions
from .._utils.params import spelled_list

Drawn = NDArray[np.int32]
Move = Callable[[Drawn], Any]  # gives a parameter's value for a member's draw

_WAY_OUT = "or draw no columns: set max_features=1.0 and bootstrap_features=False."
_VALIDATION_SETS = ("X_val", "eval_set", "eval_X")
_NEEDED = [f"{role}_feature" for role in ROLES]
# Wrappers that hand X to their parts as it came.
_TRANSPARENT = (
    Estimator,
    calibration.CalibratedClassifierCV,
    compose.TransformedTargetRegressor,
    ensemble.VotingClassifier,
    ensemble.VotingRegressor,
    model_selection.FixedThresholdClassifier,
    model_selection.GridSearchCV,
    model_selection.RandomizedSearchCV,
    model_selection.TunedThresholdClassifierCV,
    multiclass.OneVsOneClassifier,
    multiclass.OneVsRestClassifier,
    multioutput.MultiOutputRegressor,
)


def _mask(name: str, items: Any, schema: Schema) -> NDArray[np.bool_]:
    """Mark the columns that ``items`` lists by position or name, or is itself the mask of."""
    if isinstance(items, str) or not isinstance(items, Iterable):
        raise ValueError(f"{name} needs a list of columns, but has {items!r}.")
    items, count = list(items), schema.n_features
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != count:
            raise ValueError(f"{name} is a mask of {len(items)} columns, but X has {count}.")
        return np.array(items)
    mask = np.zeros(count, dtype=bool)
    for item in items:
        if (position := schema.position_of(item)) is None:
            raise ValueError(
                f"{name} has {item!r}, which is not the name or the position of one of the "
                f"{count} columns of X."
            )
        mask[position] = True
    return mask


def _move_listed(name: str, value: Any, schema: Schema) -> Move:
    mask = _mask(name, value, schema)
    return lambda drawn: np.flatnonzero(mask[drawn]).tolist()


def _move_directions(name: str, value: Any, schema: Schema) -> Move:
    directions = read_directions(value, schema)
    assert directions is not None
    return lambda drawn: directions[drawn].tolist()


def _move_sets(name: str, value: Any, schema: Schema) -> Move:
    if not isinstance(value, Iterable):
        raise ValueError(f"{name} needs a list of sets of columns, but has {value!r}.")
    moves = [_move_listed(name, each, schema) for each in value]
    return lambda drawn: [own for move in moves if (own := move(drawn))]


_MOVERS = {
    "categorical_features": _move_listed,
    "categorical_feature": _move_listed,
    "cat_features": _move_listed,
    "monotonic_cst": _move_directions,
    "monotone_constraints": _move_directions,
    "interaction_cst": _move_sets,
    "interaction_constraints": _move_sets,
}


def _by_column(name: str, value: Any) -> Any:
    """Return the value of a parameter if it speaks of particular columns, and otherwise None."""
    if name in _NEEDED and value is not None:
        raise ValueError(
            f"The member's {name} names a column that a draw may leave out. Do without it, "
            f"{_WAY_OUT}"
        )
    if name not in _MOVERS or (isinstance(value, list | tuple | dict) and not value):
        return None
    if not isinstance(value, str):
        return value
    try:
        return spelled_list(value)
    except ValueError:  # a word such as "from_dtype" holds for any columns
        return None


def _parts_of(owner: Any) -> dict[str, Any]:
    """Name the estimators directly inside ``owner``."""
    return {
        name: part
        for name, part in owner.get_params(deep=True).items()
        if "__" not in name and _is_estimator(part)
    }


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "fit") and hasattr(value, "get_params") and not isinstance(value, type)


def _bound_to_columns(model: Any, path: str = "", follows: bool = True) -> list[tuple[str, Any]]:
    """List the path and value of each per-column parameter of our estimators within ``model``.

    ``follows`` tells whether ``model`` is known to read the drawn columns, and no others.
    """
    if (is_frozen(model) and follows) or getattr(model, "_has_views", False):
        raise ValueError(
            f"The {type(model).__name__} in this member needs all the columns of X in order. "
            f"Leave it out, {_WAY_OUT}"
        )
    if is_frozen(model):
        return []
    found = []
    if isinstance(model, Estimator):
        values = ((name, _by_column(name, v)) for name, v in model.get_params(deep=False).items())
        found = [(path + name, value) for name, value in values if value is not None]
        if found:  # the members will hold only the moved values
            model._check_params()
    if found and not follows:
        raise ValueError(
            f"The member's {found[0][0]} cannot follow a draw of the columns: a transformer or a "
            f"wrapper may change them first. Transform X before it reaches the bag, {_WAY_OUT}"
        )
    for index, (name, part) in enumerate(_parts_of(model).items()):
        if name == "final_estimator" and not getattr(model, "passthrough", False):
            continue  # its columns are the answers of a stack's members
        as_it_came = index == 0 if isinstance(model, Pipeline) else isinstance(model, _TRANSPARENT)
        as_it_came = as_it_came and name != "final_estimator"
        found += _bound_to_columns(part, f"{path}{name}__", follows and as_it_came)
    return found


def _refuse_searched(template: Any, has_ours: bool) -> None:
    for name, value in searched_values(template):
        is_bound = has_ours and _by_column(name, value) is not None
        if is_bound or (_is_estimator(value) and _bound_to_columns(value)):
            raise ValueError(
                f"The values of {name} that the member's search tries refer to columns, and cannot "
                f"follow a draw of them. Search over the bag instead, {_WAY_OUT}"
            )


class ColumnParams:
    """Reads the per-column parameters of a template, and of its ``fit``, against the bag's X."""

    def __init__(
        self, template: Any, params: Params, n_features: int, names: NDArray[Any] | None
    ) -> None:
        schema = Schema([NUMBER] * n_features, [None] * n_features, names)
        parts = [template, *template.get_params(deep=True).values()]
        has_ours = any(isinstance(part, Estimator) for part in parts)
        _refuse_searched(template, has_ours)
        self._template, self._params = template, params
        bound = _bound_to_columns(template)
        routed = [
            (name, value)
            for name, value in params.items()
            if has_ours and (name in _VALIDATION_SETS or _by_column(name, value) is not None)
        ]
        for name, _ in routed:
            if name in _VALIDATION_SETS or _parts_of(template):
                raise ValueError(
                    f"{name} cannot follow a draw of the columns on its way to the member's fit. "
                    f"Leave it out, {_WAY_OUT}"
                )
        self._moves = self._read(bound, schema)
        self._fit_moves = self._read(routed, schema)

    @staticmethod
    def _read(values: list[tuple[str, Any]], schema: Schema) -> Mapping[str, Move]:
        return {path: _MOVERS[path.split("__")[-1]](path, value, schema) for path, value in values}

    def for_draw(self, drawn: Drawn | None) -> tuple[Any, Params]:
        """Give the template and the metadata of a member that reads the columns ``drawn``."""
        assert drawn is not None
        template = self._template
        if self._moves:
            own = {path: move(drawn) for path, move in self._moves.items()}
            template = clone_member(template).set_params(**own)
        return template, {**self._params, **{k: move(drawn) for k, move in self._fit_moves.items()}}
