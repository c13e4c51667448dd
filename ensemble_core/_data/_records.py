"""Rows that came as dicts: one dict of values, or a list of them."""

from collections.abc import Collection, Mapping
from typing import Any

from scipy import sparse

from ._column import Column, read_objects
from ._names import name_faults
from ._source import Source


def are_records(X: Any) -> bool:
    """Tell whether X is a dict, or a list or a tuple that starts with one."""
    first = X[0] if isinstance(X, list | tuple) and X else X
    return isinstance(first, Mapping) and not sparse.issparse(first)  # the DOK format is a dict


def read_records(X: Any, names: list[str] | None, owner: str) -> list[dict[str, Any]]:
    """Return a plain dict for each row. Raise unless each has exactly the keys ``names``."""
    if names is None:
        raise ValueError(
            f"{owner} was fitted without column names, so it takes a table, not dicts. Fit it on "
            "a DataFrame, or give it an array of shape (rows, features)."
        )
    rows, wanted = [X] if isinstance(X, Mapping) else X, set(names)
    for number, row in enumerate(rows):
        if not isinstance(row, Mapping):
            raise ValueError(f"Row {number} of X is a {type(row).__name__}, but row 0 is a dict.")
        if row.keys() != wanted:
            faults = name_faults(names, [key if isinstance(key, str) else repr(key) for key in row])
            raise ValueError(
                f"The keys of row {number} should be the column names that {owner} was fitted on. "
                f"For a missing value, give None.\n{faults}"
            )
    return [row if type(row) is dict else dict(row) for row in rows]


def cells_of(rows: list[dict[str, Any]], name: str) -> list[Any]:
    """Return one column's values."""
    cells = [row[name] for row in rows]
    first = cells[0]
    if isinstance(first, Collection) and not isinstance(first, str | bytes):
        raise ValueError(
            f"A dict is one row, but its {name!r} is a {type(first).__name__}. For several rows, "
            "give a list of dicts or a table."
        )
    return cells


class RecordSource(Source):
    """Dicts whose keys have been checked."""

    names: list[str]

    def __init__(self, rows: list[dict[str, Any]], names: list[str]) -> None:
        self.rows, self.names, self.shape = rows, names, (len(rows), len(names))

    def column(self, index: int) -> Column:
        return read_objects(cells_of(self.rows, self.names[index]), self.label(index))
