"""Parse numbers, dates and times that came as text, alike in every container."""

import datetime as dt
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np

from ._column import DATE, NUMBER, TEXT, TIME, Column, has_long_integers, is_placeholder
from ._time import date_seconds, time_seconds

PARSED_KINDS = (NUMBER, DATE, TIME)

_BOOLEANS = {"false": 0.0, "true": 1.0}
# A year of two digits has no one reading, so no format has one.
_DAYS = [
    *(gap.join(order.split()) for order in ("%Y %m %d", "%d %m %Y", "%m %d %Y") for gap in "-/."),
    *(gap.join(("%d", month, "%Y")) for month in ("%b", "%B", "%b.") for gap in (" ", "-", "")),
    *(f"{month} %d{comma} %Y" for month in ("%b", "%B", "%b.") for comma in (",", "")),
    "%Y-%m",
]
_WEEKDAYS = ("", "%a, ", "%A, ")
_CLOCKS = [
    clock.format(seconds) + zone
    for clock in ("%H:%M{}", "%I:%M{} %p", "%I:%M{}%p")
    for seconds in ("", ":%S", ":%S.%f")
    for zone in ("", "%z", " %z", " UTC", " GMT")
]
_BEFORE_CLOCK = re.compile(r"(,? |T)(?=\d\d?:)")


class UnreadableCellError(ValueError):
    """A cell of text is no value of the kind that was asked for."""

    def __init__(self, cell: str) -> None:
        super().__init__(cell)
        self.cell = cell


def parse_text(kind: str, date_format: str | None, text: str) -> float:
    """Parse one string, or raise ValueError."""
    text = text.strip()
    if kind == NUMBER:
        if "_" in text:  # Python would skip it
            raise ValueError(text)
        return float(_BOOLEANS.get(text.lower(), text.replace("−", "-")))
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
                parse_text(kind, date_format, cell) if isinstance(cell, str) else float(cell)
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


def spelled_as(column: Column, categories: np.ndarray | None) -> Column | None:
    """Give numbers or dates the text of their category, if each category spells another one."""
    if categories is None or column.kind not in PARSED_KINDS:
        return None
    texts = [text for text in categories.tolist() if not is_placeholder(text)]
    try:
        parsed = parse_cells(texts, column.kind)
    except UnreadableCellError:
        return None
    spellings = dict(zip(parsed.tolist(), texts, strict=True))
    if not texts or len(spellings) < len(texts) or has_long_integers(parsed):
        return None
    values = [spellings.get(value, value) for value in column.values.tolist()]
    return Column(TEXT, np.array(values, dtype=object), column.codes)


def _formats_of(text: str, formats: Iterable[str]) -> Iterator[str]:
    for each in formats:
        with suppress(ValueError):
            dt.datetime.strptime(text, each)
            yield each


def guess_date_formats(texts: list[str]) -> list[str]:
    """Return every known format that reads one of some dates."""
    found: set[str] = set()
    for text in texts:
        day, gap, clock, *_ = *_BEFORE_CLOCK.split(text, maxsplit=1), "", ""
        clocks = list(_formats_of(clock, _CLOCKS)) if clock else [""]
        for day_format in _formats_of(day, map("".join, product(_WEEKDAYS, _DAYS))):
            found.update(day_format + gap + clock_format for clock_format in clocks)
    return sorted(found)
