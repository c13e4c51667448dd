"""Turn dicts into a table like that of the fit, for members that read only tables."""

from importlib import import_module
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from ._column import DATE, TEXT, is_missing, read_cell
from ._parsing import UnreadableCellError, parse_cells
from ._records import are_records, cells_of, read_records
from .containers import column_names

_CATEGORY = "category"
_LAYOUT = "_table_layout"


def _pandas_type(dtype: Any) -> tuple[Any, ...] | None:
    if hasattr(dtype, "categories"):
        return _CATEGORY, dtype.categories.to_numpy(), bool(dtype.ordered)
    if dtype.kind == "M":
        zone = getattr(dtype, "tz", None)
        return DATE, zone and str(zone)
    return (TEXT,) if dtype.kind in "OU" else None


def _other_type(dtype: Any) -> tuple[Any, ...] | None:
    if dtype in (nw.Date, nw.Datetime):
        return DATE, getattr(dtype, "time_zone", None)
    return (TEXT,) if dtype in (nw.String, nw.Categorical, nw.Enum) else None


def note_layout(ensemble: Any, X: Any) -> None:
    """Record the library of a table with names, and the column types that values do not tell."""
    vars(ensemble).pop(_LAYOUT, None)
    if (names := column_names(X)) is None:
        return
    if hasattr(X, "iloc"):
        library, types = "pandas", map(_pandas_type, X.dtypes)
    else:
        table = nw.from_native(X, eager_only=True)
        library, types = str(table.implementation), map(_other_type, table.schema.dtypes())
    special = {name: kind for name, kind in zip(names, types, strict=True) if kind}
    vars(ensemble)[_LAYOUT] = library, special


def _dates(cells: list[Any], name: str) -> np.ndarray:
    try:
        seconds = parse_cells([read_cell(cell, repr(name))[1] for cell in cells], DATE)
    except UnreadableCellError as error:
        raise ValueError(f"Column {name!r} of X held dates, but {error.cell!r} is none.") from None
    return np.round(seconds * 1e6).astype("M8[us]")


def _series(name: str, cells: list[Any], library: Any, kind: Any = None, *details: Any) -> Any:
    if kind == DATE:
        dates = nw.Series.from_numpy(name, _dates(cells, name), backend=library)
        (zone,) = details
        if library == "pyarrow":  # a cast needs no database of zones, which Windows may lack
            return dates.cast(nw.Datetime("us", zone))
        return dates.dt.replace_time_zone("UTC").dt.convert_time_zone(zone) if zone else dates
    if kind == TEXT and library != "pandas":
        texts = [None if is_missing(cell) else str(cell) for cell in cells]
        return nw.new_series(name, texts, nw.String, backend=library)
    values: Any = [np.nan if is_missing(cell) else cell for cell in cells]
    if kind == _CATEGORY:
        pandas, (known, is_ordered) = import_module("pandas"), details
        levels = pandas.Index(known)
        unseen = pandas.Index(values).dropna().unique().difference(levels, sort=False)
        levels = levels.append(unseen) if len(unseen) else levels
        values = pandas.Categorical(values, levels, ordered=is_ordered)
    elif kind == TEXT:
        values = import_module("pandas").Series(values, dtype=object)
    elif not any(isinstance(value, str) for value in values):
        values = np.array(values)  # an int among floats becomes one
    return nw.new_series(name, values, backend=library)


def records_as_table(ensemble: Any, X: Any) -> Any:
    """Convert dicts if the ensemble was fitted on column names. Leave any other X as it came."""
    names = vars(ensemble).get("feature_names_in_")
    if names is None or not are_records(X):
        return X
    names = names.tolist()
    rows = read_records(X, names, type(ensemble).__name__)
    library, types = vars(ensemble).get(_LAYOUT, ("pandas", {}))
    columns = {
        name: _series(name, cells_of(rows, name), library, *types.get(name, ())) for name in names
    }
    return nw.from_dict(columns).to_native()
