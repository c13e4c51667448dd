"""The categories of a column: learned from its values, and matched by value."""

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
    numbers = sorted(distinct.difference(texts))
    if not texts:
        for dtype in (np.float64, np.int64, np.uint64):
            try:
                exact = np.array(numbers, dtype=dtype)
            except OverflowError:
                continue
            if exact.tolist() == numbers:
                return exact
    return np.array(numbers + texts, dtype=object)


class CategoryEncoder:
    """Finds the codes of values. As in Python, 1, 1.0 and True are equal, and "1" is not."""

    def __init__(self, categories: np.ndarray) -> None:
        self.categories = categories
        self.codes: dict[Any, int] = {value: code for code, value in enumerate(categories.tolist())}

    def encode(self, column: Column) -> np.ndarray:
        """Return each row's code as a float, or NaN if its value is missing or unknown."""
        values, categories = column.values, self.categories
        if len(categories) and categories.dtype.kind == "f" and _fits_float64(values):
            places = np.searchsorted(categories, values)
            codes = np.where(categories.take(places, mode="clip") == values, places, np.nan)
        else:
            find = self.codes.get
            codes = np.array([find(value, np.nan) for value in values.tolist()], dtype=np.float64)
        return column.spread(codes)
