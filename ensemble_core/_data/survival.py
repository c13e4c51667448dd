"""Times to an event, as a lower and an upper bound on each row's time.

An event has equal bounds, and a row that is censored on the right has the upper bound infinity.
"""

from typing import Any

import numpy as np

from .._utils.typing import Floats
from ._labels import read_floats
from ._source import as_array
from ._tables import find_table, has_nulls

_STATUS_CODES = (0, 1, 2)
_MISSING = "y has a missing time or event. Give an open bound as 0 or inf, or else drop those rows."
_FORMS = (
    "a structured array or a table of two columns: a boolean one, which is True for an event and "
    "False for a censored row, and the times"
)


def _columns_of(y: Any, owner: str) -> list[np.ndarray]:
    if y is None:
        raise ValueError(f"{owner} requires y to be passed, but the target y is None.")
    if has_nulls(y):
        raise ValueError(_MISSING)
    if (found := find_table(y)) is not None:
        columns = list(map(np.asarray, found[1].arrays(found[0])))
    elif (array := as_array(y, "y")).dtype.names and array.ndim == 1:
        columns = [array[name] for name in array.dtype.names]
    else:
        # NumPy would make numbers of the booleans in a list of pairs.
        array = array if hasattr(y, "__array__") else np.array(y, dtype=object)
        columns = list(array.T) if array.ndim == 2 else [array]
    if len(columns) != 2:
        raise ValueError(f"y of {owner} must be {_FORMS}. It has {len(columns)} column(s).")
    return columns


def _is_boolean(column: np.ndarray) -> bool:
    if column.dtype == object:
        return set(map(type, column)) <= {bool, np.bool_}
    return column.dtype == bool


def _read_times(column: np.ndarray, may_be_open: bool = False) -> Floats:
    if column.dtype.kind == "m":
        raise ValueError("The times in y are durations. Divide them by a unit, such as one day.")
    times = read_floats(column, "Each time in y")
    if np.isnan(times).any():
        raise ValueError(_MISSING)
    if (times < 0).any():
        raise ValueError(f"Times cannot be negative, but y has the time {times.min():g}.")
    if not may_be_open and np.isinf(times).any():
        raise ValueError("y has an infinite time. A censored row has the time it was last seen.")
    return times + 0.0


def _marks_events(column: Floats, other: Floats) -> bool:
    """Tell whether a column of numbers looks like a status: 0 and 1, or the 1 and 2 of R."""
    if len(np.unique(other)) > len(_STATUS_CODES):
        return bool(np.isin(column, _STATUS_CODES).all())
    return set(np.unique(column)) == {0, 1} and bool(np.isfinite(other).all())


def _read_intervals(columns: list[np.ndarray], owner: str) -> Floats:
    lower, upper = _read_times(columns[0]), _read_times(columns[1], may_be_open=True)
    if _marks_events(lower, upper) or _marks_events(upper, lower):
        raise ValueError(
            "One column of y holds only 0, 1 or 2. If it marks the events, make it boolean: "
            f"{owner} reads two columns of numbers as lower and upper bounds."
        )
    if (wrong := np.flatnonzero(lower > upper)).size:
        raise ValueError(
            f"The bounds in y are in the wrong order: row {wrong[0]} has the lower bound "
            f"{lower[wrong[0]]:g} and the upper bound {upper[wrong[0]]:g}."
        )
    return np.column_stack([lower, upper])


def read_bounds(y: Any, owner: str, takes_intervals: bool) -> Floats:
    """Return the bounds, of shape (rows, 2)."""
    columns = _columns_of(y, owner)
    flags = [_is_boolean(column) for column in columns]
    if takes_intervals and not any(flags):
        return _read_intervals(columns, owner)
    if flags.count(True) != 1:
        raise ValueError(
            f"y of {owner} must be {_FORMS}. It has {flags.count(True)} boolean columns. Mark "
            'the events by a comparison such as status == 1. Two bounds need loss="aft".'
        )
    is_event, times = columns[flags.index(True)], _read_times(columns[flags.index(False)])
    return np.column_stack([times, np.where(is_event.astype(bool), times, np.inf)])


def check_events(bounds: Floats, name: str = "y") -> None:
    """Refuse rows that say nothing of when an event comes."""
    if np.isinf(bounds[:, 1]).all():
        raise ValueError(f"{name} has no events: every row is censored, or has weight 0.")


def cumulative_hazard(
    bounds: Floats, weights: Floats | None, risks: Floats | float = 1.0
) -> tuple[Floats, Floats]:
    """Return the distinct event times, and Breslow's estimate at each.

    For equal ``risks`` that is Nelson and Aalen's. An event in an interval counts at its middle.
    """
    is_event = np.isfinite(bounds[:, 1])
    weights = np.ones(len(bounds)) if weights is None else weights
    times, places = np.unique(_last_seen(bounds), return_inverse=True)
    failing = np.bincount(places, weights * is_event)
    at_risk = np.bincount(places, weights * risks)[::-1].cumsum()[::-1]
    return times[failing > 0], np.cumsum(failing / at_risk)[failing > 0]


def _last_seen(bounds: Floats) -> Floats:
    lower, upper = bounds.T
    return np.where(np.isinf(upper), lower, lower + (upper - lower) / 2)


def step_function(steps: Floats, values: Floats, times: Floats) -> Floats:
    """Return the value of the last step at or before each time; 0 before the first."""
    return np.append(0.0, values)[steps.searchsorted(times, "right")]


def martingale_residuals(bounds: Floats) -> Floats:
    """Return one number for each row that is higher for an earlier event, censored or not."""
    expected = step_function(*cumulative_hazard(bounds, None), _last_seen(bounds))
    return np.isfinite(bounds[:, 1]) - expected
