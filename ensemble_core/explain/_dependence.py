"""Partial dependence, by walking the trees."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.stats.mstats import mquantiles
from sklearn.utils import Bunch

from .._data import INTERVAL, Features, Schema, ends_of, take_columns, to_csr
from .._data.roles import offset_terms
from .._native._dependence import sum_on_grid
from .._tree.shapley import covered
from .._tree.tree_sum import TreeSum, tree_sum
from .._utils.params import ARRAY_LIKE, COUNT, NONE, Rule, check_params, instance, real
from .._utils.threads import thread_count
from .._utils.typing import Floats
from ._outputs import reported_outputs

_SHARE = real(0.0, 1.0)
_RULES = {
    "percentiles": Rule(
        lambda pair: (
            ARRAY_LIKE.accepts(pair)
            and len(pair) == 2
            and all(map(_SHARE.accepts, pair))
            and pair[0] < pair[1]
        ),
        "two rising numbers in the range [0, 1]",
    ),
    "grid_resolution": COUNT,
    "custom_values": instance(Mapping) | NONE,
}
_NO_AXIS = (np.empty(0, np.intp), np.empty((0, 1)))


def _position(feature: Any, schema: Schema) -> int:
    if isinstance(feature, str):
        if schema.names is None:
            raise ValueError(f"The model was fitted without names: give {feature!r} by position.")
        if feature not in schema.names:
            raise ValueError(f"The model has no feature named {feature!r}.")
        return int(np.flatnonzero(schema.names == feature)[0])
    if not isinstance(feature, Integral) or isinstance(feature, bool):
        raise TypeError(f"A feature is given by its name or its position, not by {feature!r}.")
    if not 0 <= int(feature) < schema.n_features:
        raise ValueError(f"Feature {feature} is not in the range [0, {schema.n_features - 1}].")
    return int(feature)


def _positions(features: Any, schema: Schema) -> list[int]:
    listed = list(features) if ARRAY_LIKE.accepts(features) else [features]
    if len(listed) == 1 and isinstance(listed[0], tuple):  # a pair, as scikit-learn also takes it
        listed = list(listed[0])
    positions = [_position(feature, schema) for feature in listed]
    if not 1 <= len(set(positions)) == len(positions) <= 2:
        raise ValueError(f"features must be one feature or two different ones, not {features!r}.")
    return positions


def _dense(features: Features) -> Floats:
    return np.asarray(features if isinstance(features, np.ndarray) else features.toarray(), float)


def _grid_from_rows(
    rows: Features, schema: Schema, position: int, percentiles: Any, resolution: int
) -> tuple[NDArray[Any], Floats]:
    """Return the points of an axis as the user knows them, and as the trees do."""
    values = _dense(take_columns(rows, [position]))[:, 0]
    values, categories = values[np.isfinite(values)], schema.categories[position]
    name = position if schema.names is None else schema.names[position]
    if not values.size:
        raise ValueError(f"Feature {name!r} has no finite value or known category in X.")
    points = np.unique(values)
    if categories is not None:
        is_sorted_as_text = not schema.options_of(position).is_ordered
        if schema.kinds[position] == INTERVAL and is_sorted_as_text:  # 100 comes before 20
            points = np.array(sorted(points, key=lambda code: ends_of(categories[int(code)])))
        return categories[points.astype(np.intp)], points
    if len(points) >= resolution:
        low, high = mquantiles(values, percentiles)
        if not low < high:
            raise ValueError(
                f"Both percentiles of feature {name!r} are {low}: choose percentiles that are "
                "further apart, or give custom_values."
            )
        points = np.linspace(low, high, resolution)
    return points, points


def _custom_grid(values: Any, schema: Schema, position: int) -> tuple[NDArray[Any], Floats]:
    # A list keeps its numbers and missing values, which NumPy would turn to text beside text.
    points = np.array(values)
    points = np.array(values, object) if points.dtype.kind == "U" else points
    if points.ndim != 1 or not points.size:
        raise ValueError(f"custom_values needs a flat list of values for a feature: {values!r}.")
    own = schema.take([position])
    own.checks_names = False
    return points, _dense(own.transform(points[:, None], "partial_dependence"))[:, 0]


def _axis(view: TreeSum, position: int, points: Floats) -> tuple[NDArray[np.intp], Floats]:
    """Return the columns of the trees' table that a feature sets, with their values."""
    if view.encoder is None:
        return np.array([position]), np.ascontiguousarray(points[None])
    n = len(points)
    rows = sparse.csc_array((points, (range(n), [position] * n)), (n, view.schema.n_features))
    columns = np.flatnonzero(view.sources == position)
    return columns, np.ascontiguousarray(_dense(take_columns(view.table(to_csr(rows)), columns)).T)


def _offsets(view: TreeSum, positions: list[int], grids: list[Floats]) -> Floats:
    """Return what an offset and an exposure add: their values on the grid, or else their means."""
    total = np.zeros((1, 1))
    for role, column in view.schema.roles.items():
        if column in positions and column in view.mean_offsets:
            own = view.schema.take([column])
            own.roles = {role: 0}
            term = offset_terms(own, grids[positions.index(column)][:, None])[0]
            total = total + (term if column == positions[-1] else term[:, None])
        else:
            total = total + view.mean_offsets.get(column, 0.0)
    return total


def partial_dependence(
    model: Any,
    X: Any,
    features: Any,
    *,
    percentiles: tuple[float, float] = (0.05, 0.95),
    grid_resolution: int = 100,
    custom_values: Mapping[Any, Any] | None = None,
) -> Bunch:
    """Return the mean raw output at each point of a grid over one or two features.

    The other features are averaged over by the training weight that took each branch, as in
    scikit-learn's ``method="recursion"``. The base score is included.

    Parameters
    ----------
    model : fitted estimator
        Any that :func:`shap_values` takes, with the same raw output.
    X : array, table or sparse matrix of shape (rows, features)
        Gives the grid, and nothing else.
    features : int, str, or a list of one or two
        Positions or names.
    percentiles : tuple of float
        Where the grid of a numeric feature starts and ends.
    grid_resolution : int
        Its number of points. A feature with fewer distinct values has those as its grid, and a
        categorical one has the categories in X that the model knows.
    custom_values : dict or None
        For some of ``features``, the values to take instead. They may be missing values.

    Returns
    -------
    Bunch
        ``grid_values`` is a list with each feature's points. ``average`` has the shape (outputs,
        points) or (outputs, points, points). Two classes have one output: that of the second.

    Examples
    --------
    >>> from ensemble_core import DecisionTreeRegressor
    >>> from ensemble_core.explain import partial_dependence
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> result = partial_dependence(DecisionTreeRegressor().fit(X, [0, 2, 4, 10]), X, 0)
    >>> result.grid_values, result.average
    ([array([0., 1.])], array([[1., 7.]]))
    """
    check_params("partial_dependence", _RULES, locals())
    view = tree_sum(model, "partial_dependence", takes_offset=True)
    schema, rows = view.schema, view.read(X)
    positions = _positions(features, schema)
    custom = {_position(key, schema): values for key, values in (custom_values or {}).items()}
    if not set(custom) <= set(positions):
        raise ValueError(f"custom_values has a feature that is not among {features!r}.")
    grids = [
        _custom_grid(custom[position], schema, position)
        if position in custom
        else _grid_from_rows(rows, schema, position, percentiles, grid_resolution)
        for position in positions
    ]
    axes = [_axis(view, place, points) for place, (_, points) in zip(positions, grids, strict=True)]
    sums = sum_on_grid(covered(view), [_NO_AXIS, *axes][-2:], thread_count(view.n_jobs))
    base = view.base[:, None, None] + _offsets(view, positions, [points for _, points in grids])
    average = (base + view.scale * sums)[reported_outputs(view)]
    if [len(labels) for labels in view.classes] == [2]:
        average = average[-1:]
    return Bunch(
        average=average if len(axes) == 2 else average[:, 0],
        grid_values=[shown for shown, _ in grids],
    )
