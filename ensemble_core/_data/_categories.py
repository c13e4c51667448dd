"""The categories of a column: learned from its values, and matched by value."""

import unicodedata
from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from ._column import Column, has_long_integers


def _fits_float64(values: np.ndarray) -> bool:
    kind = values.dtype.kind
    return kind in "bf" or (kind in "iu" and not has_long_integers(values))


def learn_categories(column: Column) -> np.ndarray:
    """Return the distinct values in order, in a dtype that depends on the values alone."""
    values = column.present()
    if _fits_float64(values):
        return np.unique(values).astype(np.float64) + 0.0  # adding 0 turns -0.0 into 0.0
    distinct = set(values.tolist())
    texts = sorted(value for value in distinct if isinstance(value, str))
    return as_categories(sorted(distinct.difference(texts)) + texts)


def as_categories(values: list[Any]) -> np.ndarray:
    """Keep numbers in the first dtype that holds them exactly, and all else as objects."""
    if not any(isinstance(value, str) for value in values):
        for dtype in (np.float64, np.int64, np.uint64):
            try:
                exact = np.array(values, dtype=dtype)
            except OverflowError:
                continue
            if exact.tolist() == values:
                return exact
    return np.array(values, dtype=object)


def declared_order(column: Column) -> list[Any] | None:
    """Return the levels of an ordered category type, used or not; None for any other column."""
    if column.levels is None:
        return None
    chunks = (
        levels.values if levels.codes is None else levels.values[levels.codes[levels.codes >= 0]]
        for levels in column.levels()
    )
    return common_order(
        [value for value in dict.fromkeys(values.tolist()) if value == value] for values in chunks
    )


def common_order(orders: Iterable[list[Any]]) -> list[Any] | None:
    """Return the longest of some orders, if it holds each of the others."""
    longest, *others = sorted(orders, key=len, reverse=True)
    for order in others:
        rest = iter(longest)
        if not all(value in rest for value in order):
            return None
    return longest or None


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip().casefold())


def _narrowed(number: float, dtype: Any) -> float:
    with np.errstate(over="ignore", under="ignore"):
        return float(np.float64(number).astype(dtype))


def _unique_codes(pairs: Iterable[tuple[Hashable, int]]) -> dict[Hashable, float]:
    """Map each key to its code, or to NaN if several codes share it."""
    codes: dict[Hashable, float] = {}
    for key, code in pairs:
        codes[key] = np.nan if key in codes else code
    return codes


class CategoryEncoder:
    """Finds the codes of values. As in Python, 1, 1.0 and True are equal, and "1" is not.

    An unknown value takes the code of the one category that it equals but for case, outer spaces
    or float width. If ``is_ordered``, the categories are in their declared order.
    """

    def __init__(self, categories: np.ndarray, is_ordered: bool = False) -> None:
        self.categories, self.is_ordered = categories, is_ordered
        self.codes: dict[Any, int] = {value: code for code, value in enumerate(categories.tolist())}
        self._by_width: dict[Any, dict[Hashable, float]] = {}

    def encode(self, column: Column) -> np.ndarray:
        """Return each row's code as a float, or NaN if its value is missing or unknown."""
        values, categories = column.values, self.categories
        is_sorted = len(categories) and categories.dtype.kind == "f" and not self.is_ordered
        if is_sorted and _fits_float64(values):
            places = np.searchsorted(categories, values)
            codes = np.where(categories.take(places, mode="clip") == values, places, np.nan)
        else:
            find = self.codes.get
            codes = np.array([find(value, np.nan) for value in values.tolist()], dtype=np.float64)
        unknown = np.flatnonzero(np.isnan(codes) & (values == values))
        if len(unknown) and column.codes is not None:
            unknown = unknown[column.used()[unknown]]  # type: ignore[index]
        if len(unknown) and values.dtype.kind in "fO":
            cells = values[unknown].tolist()
            found = {cell: self._find_other_form(cell, values.dtype) for cell in set(cells)}
            codes[unknown] = [found[cell] for cell in cells]
        unknown = unknown[np.isnan(codes[unknown])]
        if len(unknown) and self.is_ordered:
            placed = self._place_new_levels(declared_order(column) or [])
            codes[unknown] = [placed.get(cell, np.nan) for cell in values[unknown].tolist()]
        return column.spread(codes)

    @cached_property
    def _by_folded_text(self) -> dict[Hashable, float]:
        return _unique_codes(
            (_folded(value), code) for value, code in self.codes.items() if isinstance(value, str)
        )

    def _by_narrowed_number(self, dtype: Any) -> dict[Hashable, float]:
        """Whole numbers are left out: they are codes, and their neighbours are other codes."""
        if dtype not in self._by_width:
            self._by_width[dtype] = _unique_codes(
                (_narrowed(value, dtype), code)
                for value, code in self.codes.items()
                if isinstance(value, float) and not value.is_integer()
            )
        return self._by_width[dtype]

    def find_text(self, text: str) -> float:
        """Return the code of a string that is no category as it is written, or NaN."""
        return self._by_folded_text.get(_folded(text), np.nan)

    def _find_other_form(self, value: Any, dtype: np.dtype) -> float:
        if isinstance(value, str):
            return self.find_text(value)
        if not isinstance(value, float) or value.is_integer():
            return np.nan
        width = np.float16 if dtype == np.float16 else np.float32
        narrow = _narrowed(value, width)
        # One of the two must be the other, rounded. A short decimal, such as 2.5, was not rounded.
        is_rounded = narrow in self.codes and float(str(np.float32(narrow))) != narrow
        if narrow != value and not is_rounded:
            return np.nan
        return self._by_narrowed_number(width).get(narrow, np.nan)

    def _place_new_levels(self, order: list[Any]) -> dict[Any, float]:
        """Give each level of another ordered type the code of the known level next below it."""
        known = [self.codes[level] for level in order if level in self.codes]
        if not known or known != sorted(known):
            return {}
        placed: dict[Any, float] = {}
        code = known[0]
        for level in order:
            placed[level] = code = self.codes.get(level, code)
        return placed
