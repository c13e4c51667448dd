"""XGBoost's tables."""

import math
import sys
from copy import copy
from typing import Any, Self
from urllib.parse import parse_qs

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._utils.extras import require
from ..._utils.typing import Floats
from .._data_files import load_rows, save_rows
from .._parameters import also_by_position, look_up
from .._reader import category_types, is_frame
from .._rows import LibraryData, as_numbers, check_table, is_path, sizes_of_queries

_FIELDS = {"label": "_label", "weight": "_weight", "base_margin": "_margin"}
_FIELDS |= {"feature_weights": "_feature_weights"}
_BOUNDS = ("label_lower_bound", "label_upper_bound")


class Categories:
    """The categories of each feature, in the order of their codes.

    As ``feature_types`` it marks the categorical columns. A model matches them by value.

    Examples
    --------
    >>> DMatrix([[1.0]]).get_categories().empty()
    True
    """

    def __init__(self, names: list[str] | None, width: int, levels: dict[int, list[Any]]) -> None:
        self._names, self._levels = names or list(map(str, range(width))), levels

    def empty(self) -> bool:
        """Tell whether no feature has categories."""
        return not self._levels

    def to_arrow(self) -> list[tuple[str, Any]]:
        """Return each feature's name, with an array of pyarrow or with None."""
        pa = require("pyarrow", "pandas", "to_arrow")
        arrays = {column: pa.array(levels) for column, levels in self._levels.items()}
        return [(name, arrays.get(column)) for column, name in enumerate(self._names)]

    def _types(self) -> list[str]:
        return ["c" if column in self._levels else "float" for column in range(len(self._names))]


def as_table(X: Any) -> Any:
    """Read a Series of pandas as one feature."""
    return X.to_frame() if getattr(X, "ndim", 2) == 1 and hasattr(X, "iloc") else X


class DataIter:
    """The base of a source of batches, which a ``DMatrix`` joins in memory.

    ``next(input_data)`` calls its argument with ``data=``, ``label=`` and so on, and returns
    whether there was a batch. ``reset`` goes back to the first.

    Examples
    --------
    >>> class Twice(DataIter):
    ...     def reset(self):
    ...         self.left = 2
    ...     def next(self, input_data):
    ...         self.left -= 1
    ...         return self.left >= 0 and not input_data(data=[[1.0]], label=[0])
    >>> DMatrix(Twice()).num_row()
    2
    """

    def __init__(self, cache_prefix: Any = None, release_data: bool = True, **options: Any) -> None:
        self.cache_prefix = cache_prefix

    def reset(self) -> None:
        """Go back to the first batch."""
        raise NotImplementedError

    def next(self, input_data: Any) -> bool:
        """Hand over the next batch, if there is one."""
        raise NotImplementedError


def _joined(source: Any) -> dict[str, Any]:
    batches: list[dict[str, Any]] = []
    source.reset()
    while source.next(lambda **batch: batches.append({k: copy(v) for k, v in batch.items()})):
        pass
    source.reset()
    if not batches:
        raise ValueError("The iterator gave no batch.")

    def join(name: str, parts: list[Any]) -> Any:
        if parts[0] is None or name.startswith("feature_"):
            return parts[0]
        if is_frame(parts[0]):
            return sys.modules["pandas"].concat(parts, ignore_index=True)
        return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.concatenate(parts)

    return {name: join(name, [batch[name] for batch in batches]) for name in batches[0]}


class DMatrix(LibraryData):
    """Rows with their labels, weights, queries and starting margins.

    Parameters
    ----------
    data : array, sparse matrix, table, DataIter or path
        A sparse matrix's absent entries are missing. A path is that of a LIBSVM or CSV file, with
        XGBoost's ``?format=`` and ``label_column=``.
    label, weight, base_margin : array-like, default=None
        With queries, a weight may be given for each query.
    missing : float, default=None
        A value that is read as NaN.
    feature_names, feature_types : list of str, default=None
        The type "c" makes a column of codes categorical.
    group, qid : array-like, default=None
        The size of each query, or each row's query.
    label_lower_bound, label_upper_bound : array-like, default=None
        For "survival:aft".
    feature_weights : array-like, default=None
        A fit that samples columns refuses unequal ones.
    silent, nthread, enable_categorical, data_split_mode
        They change nothing: text and category columns are always categorical.

    Examples
    --------
    >>> from ensemble_core.compat.xgboost import DMatrix
    >>> rows = DMatrix([[1, 2], [3, 4], [5, 6]], label=[0, 1, 1])
    >>> rows.num_row(), rows.slice([0, 2]).get_label().tolist()
    (3, [0.0, 1.0])
    """

    _types: list[str] | None = None
    _feature_weights: Floats | None = None

    @also_by_position
    def __init__(
        self,
        data: Any,
        label: Any = None,
        *,
        weight: Any = None,
        base_margin: Any = None,
        missing: float | None = None,
        silent: bool = False,
        feature_names: Any = None,
        feature_types: Any = None,
        nthread: int | None = None,
        group: Any = None,
        qid: Any = None,
        label_lower_bound: Any = None,
        label_upper_bound: Any = None,
        feature_weights: Any = None,
        enable_categorical: bool = False,
        data_split_mode: Any = 0,
    ) -> None:
        info = {
            name: value for name, value in locals().items() if name in _INFO and value is not None
        }
        self._missing = math.nan if missing is None else float(missing)
        if data is None:
            return
        if hasattr(data, "next") and hasattr(data, "reset"):
            info = _joined(data) | info
            data = info.pop("data")
        if is_path(data):
            path, _, query = str(data).partition("#")[0].partition("?")
            column = parse_qs(query).get("label_column")
            self._changed(**load_rows(path, int(column[0]) if column else None))
        else:
            data = as_table(data)
            self._data = data.copy() if hasattr(data, "copy") else data
            if getattr(data, "ndim", 2) == 1:
                self._data = self._data.reshape(-1, 1)
            check_table(self._data, "DMatrix")
            if is_frame(data) and not all(isinstance(name, str) for name in data.columns):
                self._set_names([" ".join(map(str, np.atleast_1d(name))) for name in data.columns])
        self.set_info(**info)

    def _has_own_categories(self) -> bool:
        return bool(category_types(self._data))

    def set_info(self, **info: Any) -> None:
        """Set any of the constructor's arguments that describe the rows or the features."""
        for name, value in info.items():
            look_up(dict.fromkeys(_INFO), "field", name)
            if value is None:
                continue
            if name in ("feature_names", "feature_types"):
                setattr(self, name, value)
            elif name in ("group", "qid"):
                self._set_sizes(value if name == "group" else sizes_of_queries(value, "qid"))
            else:
                self.set_float_info(name, value)

    def set_float_info(self, field: str, data: Any) -> None:
        """Set the labels, their bounds, the weights, the margins or the features' weights."""
        values = as_numbers(data, field)
        if field in _BOUNDS:
            pairs = zip(_BOUNDS, self._bounds, strict=True)
            self._changed(_bounds=tuple(values if name == field else old for name, old in pairs))
            return
        if values is not None and field in ("label", "weight") and values.shape[1:] == (1,):
            values = values[:, 0]
        is_empty = values is None or not values.size
        self._changed(**{look_up(_FIELDS, "field", field): None if is_empty else values})

    def get_float_info(self, field: str) -> Floats:
        """Return a flat copy of what ``set_float_info`` sets, or an empty array if it is unset."""
        if field in _BOUNDS:
            values = self._bounds[_BOUNDS.index(field)]
        else:
            values = getattr(self, look_up(_FIELDS, "field", field))
        return np.zeros(0) if values is None else values.flatten()

    def get_uint_info(self, field: str) -> NDArray[np.uint32]:
        """Return "group_ptr", which is where each query starts and the last ends."""
        look_up({"group_ptr": None}, "field", field)
        return np.cumsum([] if self._sizes is None else [0, *self._sizes], dtype=np.uint32)

    def set_label(self, label: Any) -> None:
        """Set the labels."""
        self.set_float_info("label", label)

    def set_weight(self, weight: Any) -> None:
        """Set the weights."""
        self.set_float_info("weight", weight)

    def set_base_margin(self, margin: Any) -> None:
        """Set the raw scores that take the place of the base score."""
        self.set_float_info("base_margin", margin)

    def set_group(self, group: Any) -> None:
        """Set the size of each query."""
        self._set_sizes(group)

    def get_label(self) -> Floats:
        """Return the labels."""
        return np.zeros(0) if self._label is None else self._label.copy()

    def get_weight(self) -> Floats:
        """Return the weights."""
        return self.get_float_info("weight")

    def get_base_margin(self) -> Floats:
        """Return the starting margins."""
        return self.get_float_info("base_margin")

    def get_group(self) -> NDArray[np.uint32]:
        """Return the size of each query."""
        return np.diff(self.get_uint_info("group_ptr"))

    def get_data(self) -> sparse.csr_matrix:
        """Return the values that are not missing, with a frame's categories as their codes."""
        if sparse.issparse(self._data):
            entries = sparse.coo_array(self._data)
            values, places = entries.data, entries.coords
        else:
            table = self._data
            if categorical := category_types(table):
                table = table.copy(deep=False)
                for column in categorical:
                    table.isetitem(column, table.iloc[:, column].cat.codes.replace(-1, np.nan))
            dense = np.asarray(table, np.float64)
            values, places = dense.ravel(), np.indices(dense.shape).reshape(2, -1)
        kept = ~np.isnan(values) & (values != self._missing)
        return sparse.csr_matrix((values[kept], (places[0][kept], places[1][kept])), self._shape)

    def get_categories(self, export_to_arrow: bool = False) -> Categories:
        """Return the categories of a frame's category columns."""
        found = category_types(self._data)
        levels = {column: dtype.categories.tolist() for column, dtype in found.items()}
        return Categories(self.feature_names, self.num_col(), levels)

    def num_row(self) -> int:
        """Return the number of rows."""
        return self._shape[0]

    def num_col(self) -> int:
        """Return the number of features."""
        return self._shape[1]

    def num_nonmissing(self) -> int:
        """Return the number of values that are not missing."""
        return self.get_data().nnz

    def slice(self, rindex: Any, allow_groups: bool = False) -> Self:
        """Return some rows, with their queries."""
        return self._take(rindex)

    def save_binary(self, fname: Any, silent: bool = True) -> None:
        """Write a file that this class reads. XGBoost does not."""
        save_rows(self, fname)

    @property
    def feature_names(self) -> list[str] | None:
        """The name of each feature."""
        return self._column_names()

    @feature_names.setter
    def feature_names(self, names: Any) -> None:
        self._set_names(names)

    @property
    def feature_types(self) -> list[str] | None:
        """The type of each feature: "c" if it is categorical."""
        if self._types is not None or not is_frame(self._data):
            return self._types
        kinds = {"f": "float", "i": "int", "u": "int", "b": "i"}
        return [kinds.get(dtype.kind, "c") for dtype in self._data.dtypes]

    @feature_types.setter
    def feature_types(self, types: Any) -> None:
        types = types._types() if isinstance(types, Categories) else types
        types = [types] * self._shape[1] if isinstance(types, str) else types
        if types is not None and len(types) != self._shape[1]:
            raise ValueError(f"feature_types must have {self._shape[1]} entries, not {len(types)}.")
        self._changed(_types=None if types is None else list(map(str, types)))


_INFO = (*_FIELDS, *_BOUNDS, "group", "qid", "feature_names", "feature_types")


class QuantileDMatrix(DMatrix):
    """The same as a ``DMatrix``, whose bins are also kept from one fit to the next.

    ``max_bin`` is that of the fit's parameters, and evaluation sets always use the training bins,
    so the arguments ``max_bin``, ``ref`` and ``max_quantile_batches`` change nothing.

    Examples
    --------
    >>> QuantileDMatrix([[1], [2]], [0, 1], max_bin=16).num_col()
    1
    """

    def __init__(
        self,
        data: Any,
        label: Any = None,
        *,
        max_bin: int | None = None,
        ref: DMatrix | None = None,
        max_quantile_batches: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__(data, label, **options)


class ExtMemQuantileDMatrix(QuantileDMatrix):
    """The same as a ``QuantileDMatrix``: the batches are joined in memory.

    Examples
    --------
    >>> issubclass(ExtMemQuantileDMatrix, DMatrix)
    True
    """
