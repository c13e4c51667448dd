"""Rows and columns of whatever a member takes as ``X``, in the container that it came in."""

from numbers import Integral, Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ._sparse import check_sparse


def _as_narwhals(X: Any) -> Any:
    """Wrap a table or a series; give None for anything else."""
    if isinstance(X, np.ndarray | list | tuple):
        return None
    wrapped = nw.from_native(X, eager_only=True, allow_series=True, pass_through=True)
    return wrapped if isinstance(wrapped, nw.DataFrame | nw.Series) else None


def _columns(X: Any) -> list[Any] | None:
    if hasattr(X, "iloc"):  # narwhals refuses the repeated names that a draw can give
        return list(X.columns) if X.ndim == 2 else None
    table = _as_narwhals(X)
    return table.columns if isinstance(table, nw.DataFrame) else None


def column_names(X: Any) -> NDArray[np.object_] | None:
    """List a table's column names, if it has names and all are strings."""
    names = _columns(X)
    if not names or not all(isinstance(name, str) for name in names):
        return None
    return np.array(names, dtype=object)


def note_columns(ensemble: Any, n_columns: int | None, names: NDArray[Any] | None) -> None:
    """Set ``n_features_in_`` and ``feature_names_in_``. None removes that of an earlier fit."""
    copied = None if names is None else np.array(names, dtype=object)
    for name, value in (("n_features_in_", n_columns), ("feature_names_in_", copied)):
        vars(ensemble).pop(name, None)
        if value is not None:
            setattr(ensemble, name, value)


def rows_indexable(X: Any) -> Any:
    """Convert ``X``, if need be, so that its rows can be taken many times at little cost."""
    if sparse.issparse(X):
        check_sparse(X)
        return X if X.format in ("csr", "csc") else X.tocsr()
    if hasattr(X, "__array__") and not hasattr(X, "__getitem__"):
        return np.asarray(X)
    return X


def count_rows(X: Any) -> int:
    """Count the rows of any container."""
    if not sparse.issparse(X):
        X = rows_indexable(X)
    shape = getattr(X, "shape", None)
    if shape:
        return int(shape[0])
    if shape is None and hasattr(X, "__len__") and not isinstance(X, str | bytes | dict):
        return len(X)
    raise TypeError(f"Expected an array-like with one entry for each row, got {type(X).__name__}.")


def take_rows(X: Any, rows: NDArray[np.integer] | None) -> Any:
    """Select rows by position, with repeats if asked. None stands for all of them."""
    if rows is None:
        return X
    if isinstance(X, list | tuple):
        return [X[row] for row in rows.tolist()]
    if hasattr(X, "iloc"):
        return X.take(rows)
    table = _as_narwhals(X)
    return rows_indexable(X)[rows] if table is None else table[rows].to_native()


def is_feature(column: Any) -> bool:
    """Tell a column of numbers, times or categories from one of documents, lists or objects."""
    series = _as_narwhals(column)
    dtype = series.dtype
    if dtype == nw.Object:
        return all(isinstance(value, Real) for value in series.drop_nulls().head(1).to_list())
    return (
        dtype.is_numeric() or dtype.is_temporal() or dtype in (nw.Boolean, nw.Categorical, nw.Enum)
    )


def _positions(columns: Any, names: list[Any] | None, n_columns: int) -> NDArray[np.intp]:
    if isinstance(columns, slice):
        return np.arange(n_columns)[columns]
    wanted = np.atleast_1d(np.asarray(columns))
    if wanted.dtype.kind in "biu":
        try:
            return np.arange(n_columns)[wanted]
        except IndexError:
            raise ValueError(
                f"Cannot take the columns {wanted.tolist()}: X has {n_columns} feature(s)."
            ) from None
    slots = {name: slot for slot, name in enumerate(names or ())}
    absent = [name for name in wanted.tolist() if name not in slots]
    if absent:
        raise ValueError(f"X has no column named {absent[0]!r}.")
    return np.array([slots[name] for name in wanted.tolist()], dtype=np.intp)


def _take_table_columns(X: Any, names: list[Any], positions: list[int]) -> Any:
    """Give each further copy of a column a name of its own: most libraries refuse repeats."""
    taken, labels, used = set(names), [], set()
    for position in positions:
        label, copy = names[position], 0
        while label in used or (copy and label in taken):
            copy += 1
            label = f"{names[position]}_{copy}" if isinstance(label, str) else len(names) + copy
        used.add(label)
        labels.append(label)
    if hasattr(X, "iloc"):
        table = X.take(positions, axis=1)
        return table.set_axis(labels, axis=1) if len(set(positions)) < len(positions) else table
    pairs = zip(positions, labels, strict=True)
    return _as_narwhals(X).select(nw.nth(slot).alias(label) for slot, label in pairs).to_native()


def take_columns(X: Any, columns: Any) -> Any:
    """Select columns by positions, names, a mask or a slice. None stands for all of them.

    One name or position, not in a list, gives a one-dimensional column, as text models need.
    """
    if columns is None:
        return X
    single = isinstance(columns, str | Integral)
    names = _columns(X)
    if names is not None:
        positions = _positions(columns, names, len(names)).tolist()
        if not single:
            return _take_table_columns(X, names, positions)
        if hasattr(X, "iloc"):
            return X.iloc[:, positions[0]]
        return _as_narwhals(X)[names[positions[0]]].to_native()
    X = rows_indexable(X) if sparse.issparse(X) else as_array(X)
    if X.ndim < 2:
        raise ValueError(
            f"Expected a 2D array to take columns from, got {X.ndim}D. Reshape your data."
        )
    slots = _positions(columns, None, X.shape[1])
    return X[:, slots[0]] if single and not sparse.issparse(X) else X[:, slots]


def as_array(X: Any) -> NDArray[Any]:
    """Make an array in which the numbers, text and dates of mixed columns stay what they are."""
    table = None if hasattr(X, "iloc") else _as_narwhals(X)
    if isinstance(table, nw.DataFrame) and any(t.is_temporal() for t in table.schema.dtypes()):
        return np.array(table.rows(), dtype=object).reshape(table.shape)
    array = np.asarray(X)
    if array.dtype.kind in "US" and isinstance(X, list | tuple):
        return np.array(X, dtype=object)
    return array
