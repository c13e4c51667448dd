"""Parse numbers, dates and times that came as text, alike in every container."""

import datetime as dt
import math
import warnings
from collections.abc import Iterable
from importlib.util import find_spec
from typing import Any

import numpy as np

from ._column import DATE, NUMBER, TIME, Column, is_placeholder
from ._time import date_seconds, time_seconds

PARSED_KINDS = (NUMBER, DATE, TIME)


class UnreadableCellError(ValueError):
    """A cell of text is no value of the kind that was asked for."""

    def __init__(self, cell: str) -> None:
        super().__init__(cell)
        self.cell = cell


def _parse(text: str, kind: str, date_format: str | None) -> float:
    if kind == NUMBER:
        if "_" in text:  # Python would skip it
            raise ValueError(text)
        return float(text.replace("−", "-"))
    if kind == TIME:
        return time_seconds(dt.time.fromisoformat(text))
    try:
        return date_seconds(dt.datetime.fromisoformat(text))
    except ValueError:
        if date_format is None:
            raise
    return date_seconds(dt.datetime.strptime(text, date_format))


def parse_cells(cells: Iterable[Any], kind: str, date_format: str | None = None) -> np.ndarray:
    """Return a float for each cell: NaN for a placeholder, and a number as it is."""
    floats = []
    for cell in cells:
        try:
            floats.append(
                _parse(cell.strip(), kind, date_format) if isinstance(cell, str) else float(cell)
            )
        except (ValueError, OverflowError):
            if not (isinstance(cell, str) and is_placeholder(cell)):
                raise UnreadableCellError(str(cell)) from None
            floats.append(math.nan)
    return np.array(floats, dtype=np.float64)


def parse_column(column: Column, kind: str, date_format: str | None = None) -> Column:
    """Parse the values that some row holds."""
    used = column.used()
    floats = np.full(len(column.values), np.nan)
    floats[used] = parse_cells(column.values[used].tolist(), kind, date_format)
    return Column(kind, floats, column.codes)


def guess_date_formats(texts: list[str]) -> list[str]:
    """Return the formats that pandas, if it is installed, sees in some dates, either way round."""
    if find_spec("pandas") is None:
        return []
    from pandas.tseries.api import guess_datetime_format

    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about dayfirst
        formats = {guess_datetime_format(text) for text in texts} - {None}
    swapped = {
        each.replace("%d", "\0").replace("%m", "%d").replace("\0", "%m")
        for each in formats
        if "%d" in each and "%m" in each and not each.startswith("%Y")
    }
    return sorted(formats | swapped)
