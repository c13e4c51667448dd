"""Rows that are made of several signals, and the rows where a signal is missing."""

from numbers import Integral
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._data import check_sparse
from .._data.containers import count_rows, take_rows


class Views:
    """Several signals for the same rows, such as an image and its caption.

    Indexing selects rows from every view at once, so ``train_test_split``, ``cross_validate``
    and ``GridSearchCV`` can split it.

    Parameters
    ----------
    *views : array-like, sparse matrix or table
        One container for each view, all with the same number of rows. A view is missing for a
        row whose entry is None, or whose values are all NaN, null or masked.

    Attributes
    ----------
    views : tuple
        The containers, as they were given.
    shape : tuple of int
        The number of rows, and of views.

    Examples
    --------
    >>> X = Views([[0.0, 1.0], [2.0, 3.0], [4.0, 5.0]], ["a cat", None, "a dog"])
    >>> X
    Views(3 rows: list, list)
    >>> X[[2, 1]].views
    ([[4.0, 5.0], [2.0, 3.0]], ['a dog', None])
    """

    def __init__(self, *views: Any) -> None:
        if not views:
            raise ValueError("Views needs at least one view.")
        for index, view in enumerate(views):
            if view is None:
                raise TypeError(
                    f"View {index} is None. A view that is missing in every row still needs an "
                    "entry for each: pass [None] * n_rows."
                )
        lengths = [count_rows(view) for view in views]
        if len(set(lengths)) > 1:
            odd = next(index for index, length in enumerate(lengths) if length != lengths[0])
            raise ValueError(
                f"All views must have the same length, but view 0 has {lengths[0]} rows and view "
                f"{odd} has {lengths[odd]}. Mark a missing entry with None or NaN."
            )
        self.views = views
        self.shape = (lengths[0], len(views))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Any:
        """Select rows by a slice, a mask or positions. One position gives ``Views`` of one row."""
        if isinstance(key, tuple):
            if len(key) != 2 or not (key[1] is Ellipsis or key[1] == slice(None)):
                raise IndexError("Views are indexed by row only; `.views` holds each view.")
            key = key[0]
        if not isinstance(key, slice):
            key = np.asarray([key] if isinstance(key, Integral) else key)
            key = key if key.size else key.astype(np.intp)
        rows = np.arange(len(self))[key]
        return Views(*(take_rows(view, rows) for view in self.views))

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        raise TypeError(
            "Views are not one array. Give them to MultiViewClassifier or MultiViewRegressor, or "
            "take one from `.views`."
        )

    def __repr__(self) -> str:
        return f"Views({len(self)} rows: {', '.join(type(view).__name__ for view in self.views)})"


def _is_missing(entry: Any) -> bool:
    """Tell whether one row's entry is None, NaN or the like, or holds nothing else."""
    if entry is None:
        return True
    if isinstance(entry, np.ndarray) and entry.dtype.kind != "O":
        return bool(_missing_rows(entry[None])[0])
    if isinstance(entry, list | tuple | np.ndarray):
        return len(entry) > 0 and all(map(_is_missing, entry))
    if getattr(entry, "ndim", 0) > 0:
        return False
    try:
        return bool(entry != entry)
    except TypeError:  # pandas.NA refuses to be true or false
        return True


def _missing_rows(view: Any) -> Any:
    if sparse.issparse(view):
        check_sparse(view)
        if not view.nnz:
            return np.zeros(view.shape[0], dtype=bool)
        cells = sparse.coo_array(view.reshape(view.shape[0], -1), copy=True)
        cells.sum_duplicates()
        gaps = np.bincount(cells.row[np.isnan(cells.data)], minlength=cells.shape[0])
        return gaps == cells.shape[1]
    if np.ma.is_masked(view):
        return _missing_rows(view.astype(object).filled(np.nan))
    if isinstance(view, np.ndarray) and view.dtype.kind != "O":
        if view.dtype.kind not in "fcmM" or view.size == 0:
            return np.zeros(len(view), dtype=bool)
        return np.isnan(view).all(axis=tuple(range(1, view.ndim)))
    if hasattr(view, "isna"):
        return np.asarray(view.isna()).reshape(len(view), -1).all(axis=1)
    table = nw.from_native(view, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(table, nw.DataFrame):
        return np.all([_missing_cells(column) for column in table.iter_columns()], axis=0)
    if isinstance(table, nw.Series):
        return _missing_cells(table)
    if not isinstance(view, list | tuple | np.ndarray) and hasattr(view, "__array__"):
        return _missing_rows(np.asarray(view))
    return np.fromiter(map(_is_missing, view), dtype=bool, count=len(view))


def _missing_cells(column: Any) -> NDArray[np.bool_]:
    missing = column.is_null()
    if column.dtype.is_float():
        missing = missing | column.is_nan().fill_null(True)
    return missing.to_numpy()


def present_rows(view: Any) -> NDArray[np.bool_] | None:
    """Mark the rows that have this view; None if all do."""
    missing = _missing_rows(view)
    return ~missing if missing.any() else None
