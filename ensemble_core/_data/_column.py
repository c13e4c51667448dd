"""One column of any container in a common form, and how numpy arrays are read into it."""

import datetime as dt
import math
import sys
from collections.abc import Callable
from decimal import Decimal
from numbers import Complex, Integral, Real
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np

from ._messages import refuse_complex
from ._time import array_seconds, date_seconds, duration_seconds, time_seconds

# What a column holds. Fitted models store these words, so they never change.
EMPTY = "empty"
NUMBER = "number"
DATE = "date"
TIME = "time"
DURATION = "duration"
TEXT = "text"
INTERVAL = "interval"
MIXED = "mixed"  # numbers and text
ORDERED = (NUMBER, DATE, TIME, DURATION)

PLAIN_NUMBERS = {float, int, bool} | {
    np.dtype(code).type
    for code in ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8")
}
EXACT_INTEGERS = 2**53  # float64 tells all smaller whole numbers apart
_PLACEHOLDERS = {
    *("", "-", "--", "---", "–", "—", ".", "..", "...", "?", "??", "???", "*", "\\n"),
    *("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "nat", "null", "nil", "none"),
    *("missing", "unknown"),
}


class Column(NamedTuple):
    """Row ``i`` holds ``values[codes[i]]``, or ``values[i]`` if there are no codes.

    The code -1 and the value NaN are missing. Values may repeat or go unused; they are numbers of
    any real dtype, or Python strings and numbers in an object array.
    """

    kind: str
    values: np.ndarray
    codes: np.ndarray | None = None
    declared: bool = False  # the container's own type says "category"
    # If that type is ordered, reads its levels: one column of them for each chunk.
    levels: "Callable[[], list[Column]] | None" = None

    def take(self, rows: np.ndarray) -> "Column":
        if self.codes is None:
            return self._replace(values=self.values[rows])
        return self._replace(codes=self.codes[rows])

    def pick(self, codes: np.ndarray) -> "Column":
        """Like ``take``, but -1 picks a missing value and the values are not copied."""
        return self._replace(codes=codes if self.codes is None else gather(self.codes, codes, -1))

    def spread(self, floats: np.ndarray) -> np.ndarray:
        """Turn one float for each value into one for each row."""
        return floats if self.codes is None else gather(floats, self.codes, np.nan)

    def used(self) -> np.ndarray | slice:
        """Select the values that some row holds."""
        if self.codes is None:
            return slice(None)
        used = np.zeros(len(self.values) + 1, dtype=bool)
        used[self.codes] = True
        return used[:-1]

    def present(self) -> np.ndarray:
        """The values that some row holds, perhaps with repeats."""
        values = self.values[self.used()]
        return values[~np.isnan(values)] if values.dtype.kind == "f" else values

    def is_empty(self) -> bool:
        head = self.take(np.zeros(1, dtype=np.intp))  # the first cell usually decides
        return not len(head.present()) and not len(self.present())


def gather(table: np.ndarray, codes: np.ndarray, missing: float) -> np.ndarray:
    """Look codes up in a table, with ``missing`` for the code -1."""
    return np.concatenate((table, (missing,))).take(codes)


def empty_column(n_rows: int) -> Column:
    return Column(EMPTY, np.full(n_rows, np.nan))


def masked(column: Column, missing: np.ndarray) -> Column:
    """Mark rows as missing without making floats of whole numbers, which may be long codes."""
    if not missing.any():
        return column
    return column.pick(np.where(missing, -1, np.arange(len(missing))))


def to_float64(values: np.ndarray, label: str) -> np.ndarray:
    """Convert numbers, and refuse a finite one that would become infinite."""
    if values.dtype.kind != "O" and values.itemsize <= 8:
        # On Windows and Apple's Arm, longdouble equals float64 but has another buffer format.
        return values.astype(np.float64, copy=False).view(np.float64)
    try:
        with np.errstate(over="raise", under="ignore"):
            return values.astype(np.float64)
    except (OverflowError, FloatingPointError):
        raise ValueError(f"{label} holds a value too large for float64.") from None


def has_long_integers(values: np.ndarray) -> bool:
    """Whether float64 may merge two of these numbers, if they are whole."""
    if values.itemsize <= 2:
        return False
    return bool(((values >= EXACT_INTEGERS) | (values <= -EXACT_INTEGERS)).any())


def unreadable(label: str, found: str) -> str:
    return (
        f"{label} holds {found}: the argument must be uniformly strings or numbers (or dates, "
        "times or durations) within each column."
    )


def read_array(values: np.ndarray, label: str) -> Column:
    """Read a 1-D array of any dtype."""
    if isinstance(values, np.ma.MaskedArray):
        shown = ~np.ma.getmaskarray(values)
        column = read_array(np.asarray(values.data)[shown], label)
        return column.pick(np.where(shown, np.cumsum(shown) - 1, -1))
    kind = values.dtype.kind
    if kind in "biu":
        return Column(NUMBER, values)
    if kind == "f":
        return Column(NUMBER, values if values.itemsize <= 8 else to_float64(values, label))
    if kind in "Mm":
        return Column(DATE if kind == "M" else DURATION, array_seconds(values))
    if kind == "S":
        return read_objects([text.decode(errors="replace") for text in values.tolist()], label)
    if kind in "OUT":
        return read_objects(values.tolist(), label)
    refuse_complex(values.dtype, label)
    raise TypeError(unreadable(label, f"values of dtype {values.dtype}"))


def read_objects(cells: list[Any], label: str) -> Column:
    """Read Python objects, with quick routes for plain numbers and for strings."""
    types = set(map(type, cells))
    if types <= PLAIN_NUMBERS | {type(None)}:
        floats = to_float64(np.array(cells, dtype=object), label)
        if types.isdisjoint((int, np.int64, np.uint64)) or not has_long_integers(floats):
            return Column(NUMBER, floats)
    if str in types:
        try:
            distinct, codes = factorize(cells)
        except TypeError:  # an unhashable cell: reading each one gives an error that names it
            return _read_cells(cells, label)
        return _read_cells(distinct, label).pick(codes)
    return _read_cells(cells, label)


def narrow_mixed(column: Column, label: str) -> Column:
    """Judge a mix of numbers and text again, by the values that some row still holds."""
    if column.kind != MIXED:
        return column
    codes = np.arange(len(column.values)) if column.codes is None else column.codes
    cells = np.full(len(column.values), None)
    used = codes[codes >= 0]
    cells[used] = column.values[used]
    narrowed = read_objects(cells.tolist(), label).pick(codes)
    return narrowed._replace(declared=column.declared, levels=column.levels)


def factorize(cells: list[Any]) -> tuple[list[Any], np.ndarray]:
    """Return the distinct cells in order of appearance, and each cell's place among them."""
    places = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
    return list(places), np.fromiter(map(places.__getitem__, cells), np.intp, len(cells))


def _read_cells(cells: list[Any], label: str) -> Column:
    read = [read_cell(cell, label) for cell in cells]
    kinds = {kind for kind, _ in read} - {EMPTY}
    if TEXT in kinds and not kinds.isdisjoint((DATE, TIME, DURATION)):
        gap = EMPTY, math.nan
        read = [gap if each[0] == TEXT and is_placeholder(each[1]) else each for each in read]
        kinds = {kind for kind, _ in read} - {EMPTY}
    if not kinds:
        return empty_column(len(cells))
    if len(kinds) > 1 and kinds != {NUMBER, TEXT}:
        raise TypeError(unreadable(label, " and ".join(sorted(kinds)) + " values"))
    values = np.array([value for _, value in read], dtype=object)
    missing = np.array([kind == EMPTY for kind, _ in read])
    return masked(Column(kinds.pop() if len(kinds) == 1 else MIXED, values), missing)


def is_missing(cell: Any) -> bool:
    """Whether an object is None, a NaN, a NaT or ``pandas.NA``."""
    if cell is None or cell is np.ma.masked:
        return True
    if isinstance(cell, Decimal):
        return cell.is_nan()
    if isinstance(cell, float | np.floating | np.datetime64 | np.timedelta64):
        return bool(cell != cell)
    pandas = sys.modules.get("pandas")
    return pandas is not None and (cell is pandas.NA or cell is pandas.NaT)


def is_placeholder(text: str) -> bool:
    """Whether a cell of text stands for a missing value, if it is among numbers or dates."""
    return text.strip().lower() in _PLACEHOLDERS


def read_cell(cell: Any, label: str) -> tuple[str, Any]:
    """Return the kind of one object, and its value as a str, an int or a float."""
    if isinstance(cell, str):
        return TEXT, str.__str__(cell)  # the text itself, also for members of a string enum
    if is_missing(cell):
        return EMPTY, math.nan
    if isinstance(cell, np.datetime64 | np.timedelta64):
        column = read_array(np.array([cell]), label)
        return column.kind, float(column.values[0])
    if isinstance(cell, Integral | np.bool_):
        return NUMBER, int(cell)
    if isinstance(cell, Real | Decimal):
        return NUMBER, _read_real(cell, label)
    if isinstance(cell, UUID):
        return TEXT, str(cell)
    if isinstance(cell, Complex):
        refuse_complex(np.dtype(complex), label)
    return _read_pandas_cell(cell, label) or _read_temporal_cell(cell, label)


def _read_real(cell: Any, label: str) -> float:
    number = float(to_float64(np.array(cell), label))
    if math.isinf(number):
        if cell != number:
            raise ValueError(f"{label} holds a value too large for float64.")
        return number
    return int(cell) if abs(number) >= EXACT_INTEGERS else number


def _read_pandas_cell(cell: Any, label: str) -> tuple[str, Any] | None:
    pandas = sys.modules.get("pandas")
    if pandas is None:
        return None
    if isinstance(cell, pandas.Period):
        cell = cell.start_time
    if isinstance(cell, pandas.Timestamp | pandas.Timedelta):
        return read_cell(cell.asm8, label)
    if isinstance(cell, pandas.Interval):
        left, right = (float(read_cell(end, label)[1]) + 0.0 for end in (cell.left, cell.right))
        opening, closing = "[" if cell.closed_left else "(", "]" if cell.closed_right else ")"
        return INTERVAL, f"{opening}{left}, {right}{closing}"
    return None


def ends_of(interval: str) -> tuple[float, float]:
    """Return the ends of a category that is an interval, which a schema holds as text."""
    left, right = interval[1:-1].split(", ")
    return float(left), float(right)


def _read_temporal_cell(cell: Any, label: str) -> tuple[str, Any]:
    if isinstance(cell, dt.date):
        return DATE, date_seconds(cell)
    if isinstance(cell, dt.timedelta):
        return DURATION, duration_seconds(cell)
    if isinstance(cell, dt.time):
        return TIME, time_seconds(cell)
    raise TypeError(unreadable(label, f"a value of type {type(cell).__name__!r}"))
