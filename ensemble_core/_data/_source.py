"""The caller's X, opened: its shape, its names and its columns, whatever the container."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ._column import Column, has_long_integers, narrow_mixed, read_array
from ._features import dense_features
from ._messages import check_shape, column_label, refuse_complex
from ._sparse import read_sparse
from ._tables import PANDAS, TableAdapter, find_table, pandas_block


class Source:
    """What all containers share."""

    shape: tuple[int, int]
    names: list[str] | None = None

    def label(self, index: int) -> str:
        return column_label(self.names, index)

    def keep(self, rows: np.ndarray) -> None:
        """Forget all other rows."""
        raise NotImplementedError

    def column(self, index: int) -> Column:
        raise NotImplementedError

    def numbers(self) -> np.ndarray | None:
        """All values in one numeric array, if the container holds them so."""
        return None


class ArraySource(Source):
    def __init__(self, array: np.ndarray) -> None:
        self.array, self.shape = array, array.shape

    def keep(self, rows: np.ndarray) -> None:
        self.array = self.array[rows]
        self.shape = self.array.shape

    def column(self, index: int) -> Column:
        return read_array(self.array[:, index], self.label(index))

    def numbers(self) -> np.ndarray | None:
        is_plain = type(self.array) is np.ndarray and self.array.dtype.kind in "biuf"
        return self.array if is_plain else None


class SparseSource(Source):
    def __init__(self, matrix: Any) -> None:
        self.matrix, self.shape = matrix, matrix.shape

    def keep(self, rows: np.ndarray) -> None:
        self.matrix = self.matrix[rows]
        self.matrix.sort_indices()
        self.shape = self.matrix.shape

    def span(self, index: int) -> slice:
        """Where a column's entries are stored. The matrix is CSC from here on."""
        self.matrix = self.matrix.tocsc()
        return slice(*self.matrix.indptr[index : index + 2])

    def column(self, index: int) -> Column:
        """The stored entries, followed by one 0 that stands for all absent ones."""
        span = self.span(index)
        values = self.matrix.data[span]
        if len(values) < self.shape[0]:
            values = np.append(values, values.dtype.type(0))
        return read_array(values, self.label(index))


class TableSource(Source):
    def __init__(self, table: Any, library: TableAdapter) -> None:
        self.table, self.library, self.shape = table, library, table.shape
        self.names = _feature_names(library.names(table))
        self._rows: np.ndarray | None = None

    @cached_property
    def _arrays(self) -> list[Any]:
        return self.library.arrays(self.table)

    def keep(self, rows: np.ndarray) -> None:
        self._rows, self.shape = rows, (len(rows), self.shape[1])

    def column(self, index: int) -> Column:
        column = self.library.read(self._arrays[index], self.label(index))
        if self._rows is not None:
            column = column.take(self._rows)
        return narrow_mixed(column, self.label(index))

    def numbers(self, joins: bool = False) -> np.ndarray | None:
        if self.library is not PANDAS or self._rows is not None:
            return None
        block = pandas_block(self.table, joins)
        return None if block is None else dense_features(block)


def _feature_names(names: list[Any]) -> list[str] | None:
    types = set(map(type, names))
    if types == {str}:
        return names
    are_text = {issubclass(kind, str) for kind in types}
    if are_text == {True}:
        return [str.__str__(name) for name in names]
    if True in are_text:
        raise TypeError(
            "Feature names are only supported if all input features have string names, but the "
            f"names in X have the types {sorted(kind.__name__ for kind in types)}. "
            "X.columns = X.columns.astype(str) makes them all strings."
        )
    return None


def as_array(values: Any, name: str) -> np.ndarray:
    """Make an array without numpy's habit of turning what stands beside a string into text."""
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        return values
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} cannot be read as a rectangular array: {error}") from None
    if hasattr(values, "__array__"):
        return array
    if array.dtype.kind in "mM" and array.ndim == 2 and isinstance(values[0], np.ndarray):
        return array  # as objects, the cells of such rows could turn into bare integers
    may_have_lost = array.dtype.kind in "USmM" or (
        array.dtype.kind == "f" and has_long_integers(array)
    )
    return np.array(values, dtype=object) if may_have_lost else array


def open_source(X: Any, owner: str, layout: str) -> Source:
    """Check X's shape and structure. Sparse input is brought into ``layout``."""
    if not isinstance(X, np.ndarray | list):
        if sparse.issparse(X):
            check_shape(X.shape, owner)
            return SparseSource(read_sparse(X, layout))
        if (found := find_table(X)) is not None:
            check_shape(found[0].shape, owner)
            return TableSource(*found)
    array = as_array(X, "X")
    if array.dtype == object and array.ndim < 2 and isinstance(next(array.flat, None), Mapping):
        raise ValueError(
            f"{owner} is fitted on a table, not dicts. Make one with pandas.DataFrame([row, ...])."
        )
    refuse_complex(array.dtype, "X")
    check_shape(array.shape, owner)
    return ArraySource(array)
