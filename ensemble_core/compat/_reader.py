"""Read a table for a model as its own library would, where that differs from our rules."""

import math
import re
import sys
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .._data import (
    NUMBER,
    ColumnOptions,
    Features,
    Schema,
    check_names,
    open_source,
    with_absent_missing,
)
from .._formats.city_hash import category_hash
from .._formats.lightgbm_reader import ZERO
from .._formats.model import OWN_KINDS, LibraryModel, are_codes
from .._utils.typing import Floats


def is_frame(X: Any) -> bool:
    """Tell whether this is a frame of pandas."""
    return isinstance(X, getattr(sys.modules.get("pandas"), "DataFrame", ()))


def category_types(X: Any) -> dict[int, Any]:
    """Return the dtype of each category column of a frame of pandas, by position."""
    dtypes = X.dtypes.tolist() if is_frame(X) else []
    return {column: dtype for column, dtype in enumerate(dtypes) if dtype.name == "category"}


def densified(X: Any) -> Floats:
    """Return a sparse matrix with NaN for its absent entries."""
    entries = sparse.coo_array(X.copy())  # which gives both kinds of index one dtype
    entries.sum_duplicates()
    dense = np.full(X.shape, np.nan)
    dense[entries.coords] = entries.data
    return dense


def explainable(features: Features) -> Features:
    """Make absent entries NaN if they are missing: the explanations would read them as 0."""
    return densified(features) if hasattr(features, "absent") else features


def with_missing(features: Any, schema: Schema, missing: float, absent: bool) -> Features:
    """Put NaN for a value of the numeric columns, and for ``absent`` entries if they are sparse."""
    is_dense = isinstance(features, np.ndarray)
    if not math.isnan(missing):
        values: Any = features if is_dense else features.data
        with np.errstate(over="ignore"):  # XGBoost compares them as float32 numbers
            is_equal = values.astype(np.float32) == np.float32(missing)
        is_missing = np.abs(values) <= ZERO if missing == 0 else is_equal
        if is_dense:
            features = np.where(is_missing & _is_numeric(schema), np.nan, features)
        else:
            features = copy(features)
            features.data = np.where(is_missing, np.nan, values)
    return with_absent_missing(features) if absent and not is_dense else features


def _is_numeric(schema: Schema) -> Any:
    return np.array([known is None for known in schema.categories])


def dense_if_needed(X: Any, has_categories: bool, missing: float, absent: bool) -> Any:
    """Make sparse rows dense where an absent category must not be read as the category 0."""
    if not (has_categories and sparse.issparse(X) and (absent or not math.isnan(missing))):
        return X
    checked: Any = open_source(X, "a booster", "csr")
    return checked.matrix.toarray() if missing == 0 or not absent else densified(checked.matrix)


def truncated(X: Any, columns: list[int]) -> Any:
    """Drop the fractions in some columns, as a cast to a code does. X itself if it has none."""
    if sparse.issparse(X) and X.ndim == 2 and X.dtype.kind == "f":
        entries = X.tocoo(copy=True)
        is_cut = (
            np.isin(entries.col, columns)
            & (entries.data != np.trunc(entries.data))
            & ~np.isnan(entries.data)
        )
        entries.data[is_cut] = np.trunc(entries.data[is_cut])
        return entries.tocsr() if is_cut.any() else X
    is_array = isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind == "f"
    if not (is_array or is_frame(X)) or max(columns, default=0) >= X.shape[1]:
        return X
    result = X
    for column in columns:
        values = X[:, column] if is_array else X.iloc[:, column]
        if values.dtype.kind == "f" and (np.abs(values - (whole := np.trunc(values))) > 0).any():
            result = X.copy() if result is X else result
            (result if is_array else result.iloc)[:, column] = whole + 0.0
    return result


def _without_spaces(name: str) -> str:
    return re.sub(r"\s", "_", name)


class Reader:
    """Reads tables for one model.

    If its schema ``checks_names``, an estimator learned that, and our rules hold. Otherwise the
    numbers in an array are the library's codes, and names are compared only on request.
    """

    def __init__(self, model: LibraryModel) -> None:
        self.schema, self._model = model.schema, model
        known = enumerate(self.schema.categories if model.truncates else ())
        self._codes = [
            j
            for j, own in known
            if own is not None and j not in model.levels and are_codes(own, -1)
        ]
        self._has_categories = any(known is not None for known in self.schema.categories)

    @cached_property
    def _nameless(self) -> Schema:
        return self.schema.without_names()

    @cached_property
    def _of_codes(self) -> tuple[Schema, dict[int, Floats]]:
        """The schema in which categories are the library's codes, and our code for each of its."""
        schema, levels = self.schema, self._model.levels
        if not levels:
            return self._nameless, {}
        kinds, categories, options = list(schema.kinds), list(schema.categories), {**schema.options}
        positions = {}
        for column in levels:
            codes, own = self._model.codes(column), options.pop(column, ColumnOptions())
            kinds[column], order = NUMBER, np.argsort(codes)
            categories[column] = None if own.is_ordered else codes[order].astype(np.float64)
            if own.unseen_code is not None:
                options[column] = ColumnOptions(unseen_code=order.tolist().index(own.unseen_code))
            if (np.diff(order) < 0).any():
                positions[column] = np.append(order, np.nan)
        return Schema(kinds, categories, None, options).without_names(), positions

    def _read_codes(self, X: Any, owner: str) -> Features:
        schema, positions = self._of_codes
        features = schema.transform(X.toarray() if positions and sparse.issparse(X) else X, owner)
        for column, own in positions.items():
            features[:, column] = own[np.nan_to_num(features[:, column], nan=-1).astype(np.intp)]
        return features

    def _as_codes(self, X: Any) -> Any:
        """Return a frame's codes, if its category columns cannot be matched by value. Else None."""
        model, schema = self._model, self.schema
        found = [
            column
            for column in category_types(X)
            if column in model.levels
            or not (schema.kinds[column] in OWN_KINDS or schema.options_of(column).levels)
        ]
        stored = model.notes.get("pandas_categorical")
        if stored and len(stored) == len(found):
            if sorted(model.levels) == found:
                return None
            levels = dict(zip(found, stored, strict=True))
        else:
            unknown = [column for column in found if column not in model.levels]
            by_code = [
                column
                for column in model.levels
                if schema.kinds[column] != NUMBER and X.dtypes.iloc[column].kind in "iuf"
            ]
            if not unknown and not (by_code and X.iloc[:, by_code].notna().any(axis=None)):
                return None
            if stored is not None and unknown:
                raise ValueError(f"X has {len(found)} category columns, but the fit {len(stored)}.")
            levels = {column: model.levels.get(column) for column in found}
        X = X.copy(deep=False)
        for column, known in levels.items():
            values = X.iloc[:, column].cat
            codes = values.codes if known is None else values.set_categories(known).cat.codes
            X.isetitem(column, codes.where(codes >= 0))
        return X

    def _read_hashed(self, X: Any, owner: str) -> Floats:
        schema, hashed = self._nameless, self._model.hashed
        source = open_source(X.toarray() if sparse.issparse(X) else X, owner, "csr")
        schema.check(source, owner)
        features = np.empty(source.shape, order="F")
        if numeric := [column for column in range(schema.n_features) if column not in hashed]:
            features[:, numeric] = schema.encode_columns(source, numeric)
        for column in hashed:
            cells, known = source.column(column), list[float](schema.categories[column])  # type: ignore[arg-type]
            places = {value: place for place, value in enumerate(known)}
            values = cells.values.tolist()
            texts = {v: v if isinstance(v, str) or v % 1 else int(v) for v in set(values) if v == v}
            codes = {v: places.get(category_hash(str(text)), np.nan) for v, text in texts.items()}
            features[:, column] = cells.spread(np.array([codes.get(v, np.nan) for v in values]))
        return features

    def check_names(self, given: list[str] | None, owner: str, validates: bool | None) -> None:
        """Refuse other names if ``validates`` is True; if it is None, only another order."""
        if self.schema.names is None or given is None or given == self.schema._name_list:
            return
        fitted, given = (list(map(_without_spaces, names)) for names in (self.schema.names, given))
        if validates or (validates is None and sorted(fitted) == sorted(given)):
            check_names(fitted, given, owner)

    def _read_table(self, X: Any, owner: str, validates: bool | None) -> Features:
        names = getattr(X, "column_names", getattr(X, "columns", None))
        if names is None:
            return self.schema.transform(X, owner)
        if all(isinstance(name, str) for name in names):
            self.check_names(list(names), owner, validates)
        if self._model.hashed:
            return self._read_hashed(X, owner)
        is_whole = is_frame(X) and X.shape[1] == self.schema.n_features
        if is_whole and (codes := self._as_codes(X)) is not None:
            return self._read_codes(codes, owner)
        return self._nameless.transform(X, owner)

    def _read(self, X: Any, owner: str, validates: bool | None) -> Features:
        if self.schema.checks_names:
            return (self._nameless if validates is False else self.schema).transform(X, owner)
        if isinstance(X, list) and X and isinstance(X[0], list | tuple | np.ndarray):
            X = numbers if (numbers := np.array(X)).dtype.kind in "biuf" else np.array(X, object)
        if not isinstance(X, np.ndarray) and not sparse.issparse(X):
            return self._read_table(X, owner, validates)
        if self._model.hashed:
            return self._read_hashed(X, owner)
        if self._model.levels and X.dtype.kind in "biuf":
            return self._read_codes(X, owner)
        return self._nameless.transform(X, owner)

    def read(
        self, X: Any, owner: str, validates: bool | None = None, missing: float | None = None
    ) -> Features:
        """Return the features of ``X``, in which ``missing``, or else the model's value, is NaN."""
        missing = self._model.missing if missing is None else missing
        X = truncated(X, self._codes) if self._codes else X
        if type(X) is np.ndarray and missing != missing:
            return self._read(X, owner, validates)
        absent = self._model.absent_is_missing
        X = dense_if_needed(X, self._has_categories, missing, absent)
        return with_missing(self._read(X, owner, validates), self.schema, missing, absent)
