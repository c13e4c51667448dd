"""Columns of pandas, polars and pyarrow tables.

These three are read directly: that keeps a one-row prediction cheap, and reaches the category codes
and the dtypes that narwhals does not expose. narwhals brings other libraries' tables to pyarrow.
"""

import json
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from ._column import (
    DATE,
    DURATION,
    NUMBER,
    TEXT,
    TIME,
    Column,
    empty_column,
    gather,
    has_long_integers,
    masked,
    read_array,
    read_objects,
)
from ._time import array_seconds

_PANDAS_EXTENSIONS = ("pandas.period", "pandas.interval")


class TableAdapter(NamedTuple):
    """How to get at the tables of one library."""

    names: Callable[[Any], list[Any]]
    arrays: Callable[[Any], list[Any]]
    read: Callable[[Any, str], Column]
    first_row: Callable[[Any], Any]


def find_table(X: Any) -> tuple[Any, TableAdapter] | None:
    """Return the table and its library, or None if X is no table."""
    pandas, polars, pyarrow = map(sys.modules.get, ("pandas", "polars", "pyarrow"))
    if pandas is not None and isinstance(X, pandas.DataFrame):
        return X, PANDAS
    if polars is not None and isinstance(X, polars.DataFrame):
        return X, POLARS
    if pyarrow is not None and isinstance(X, pyarrow.Table | pyarrow.RecordBatch):
        return X, ARROW
    if isinstance(X, getattr(sys.modules.get("dask.dataframe"), "DataFrame", ())):
        raise TypeError(
            "X is a Dask DataFrame. Call its compute method, or use fit and predict of "
            "ensemble_core.dask."
        )
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        # Running the query here could give its rows in another order than those of y.
        raise TypeError(f"X is a lazy {type(X).__name__}. Collect it into a table first.")
    if isinstance(frame, nw.DataFrame):
        return find_table(frame.to_native() if isinstance(X, nw.DataFrame) else frame.to_arrow())
    return None


def has_nulls(values: Any) -> bool:
    """Whether a table or an Arrow array has nulls, which ``np.asarray`` may turn into values."""
    pandas, pyarrow = sys.modules.get("pandas"), sys.modules.get("pyarrow")
    if pandas is not None and isinstance(values, pandas.DataFrame):
        return bool(values.isna().any(axis=None))
    if pyarrow is not None and isinstance(values, pyarrow.Table | pyarrow.RecordBatch):
        return any(map(has_nulls, values.columns))
    is_arrow = pyarrow is not None and isinstance(values, pyarrow.Array | pyarrow.ChunkedArray)
    return is_arrow and values.null_count > 0


def pandas_block(frame: Any, joins: bool) -> np.ndarray | None:
    """Return the numbers of a frame that keeps them all in one array, or in any if it ``joins``."""
    # No public call tells this cheaply. Without the attribute, the columns are read one by one.
    if not joins and (frame.shape[1] == 1 or getattr(frame, "_is_mixed_type", True)):
        return None
    block = frame.to_numpy()
    return block if block.dtype.kind in "biuf" else None


def _pandas_arrays(frame: Any) -> list[Any]:
    if hasattr(frame, "_iter_column_arrays"):  # spares a Series for each column
        return list(frame._iter_column_arrays())
    return [series.array for _, series in frame.items()]


def _read_pandas(array: Any, label: str) -> Column:
    if isinstance(array, np.ndarray):
        return read_array(array, label)
    pandas, dtype = sys.modules["pandas"], array.dtype
    if isinstance(dtype, pandas.CategoricalDtype):
        levels = dtype.categories.array
        return _read_dictionary(levels, array.codes, dtype.ordered, _read_pandas, label)
    if isinstance(array, pandas.arrays.ArrowExtensionArray):
        return _read_arrow(array.__arrow_array__(), label)
    if isinstance(dtype, pandas.PeriodDtype):
        return _read_pandas(array.to_timestamp(), label)
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return read_array(np.asarray(array.tz_convert(None)), label)
    nullable = pandas.arrays.IntegerArray | pandas.arrays.FloatingArray | pandas.arrays.BooleanArray
    if isinstance(array, nullable):
        filled = array.to_numpy(dtype=dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return masked(read_array(filled, label), array.isna())
    return read_array(np.asarray(array), label)


def _read_dictionary(
    levels: Any, codes: np.ndarray, is_ordered: bool, read: Callable[[Any, str], Column], label: str
) -> Column:
    """Read a category column through its levels, or through its rows if those are fewer."""
    values = levels
    if len(codes) < len(levels):
        shown = codes >= 0
        values, codes = levels.take(codes[shown]), np.where(shown, np.cumsum(shown) - 1, -1)
    column = read(values, label).pick(codes) if len(values) else empty_column(len(codes))
    return _declared(column, [levels] if is_ordered else [], read, label)


def _declared(
    column: Column, ordered_levels: list[Any], read: Callable[[Any, str], Column], label: str
) -> Column:
    """Mark a column of a category type. The levels of an ordered one are read only on demand."""

    def levels() -> list[Column]:
        return [read(chunk, label) for chunk in ordered_levels]

    return column._replace(declared=True, levels=levels if ordered_levels else None)


def _read_pandas_extension(name: str, metadata: str | bytes, storage: Any, label: str) -> Column:
    """Read periods or intervals from the numbers in which Arrow and polars store them."""
    try:
        pandas = import_module("pandas")
    except ModuleNotFoundError:
        raise ValueError(
            f"{label} has the type {name}, which only pandas can read. Install pandas, or convert "
            "the column to dates or numbers."
        ) from None
    facts, storage = json.loads(metadata), _one_chunk(storage)
    if name == "pandas.period":
        ordinals = storage.fill_null(pandas.NaT.value).to_numpy()
        periods = pandas.PeriodIndex.from_ordinals(ordinals, freq=facts["freq"])
        return _read_pandas(periods.array, label)
    left, right = (ends.to_pandas() for ends in storage.flatten())
    intervals = pandas.arrays.IntervalArray.from_arrays(left, right, facts["closed"])
    return _read_pandas(intervals, label)


class _StoredExtension(NamedTuple):
    """A column whose extension type Arrow did not know, and left in the field's metadata."""

    name: str
    metadata: bytes
    storage: Any


def _arrow_arrays(table: Any) -> list[Any]:
    arrays = table.columns
    for index, field in enumerate(table.schema):
        tags = field.metadata or {}
        name = tags.get(b"ARROW:extension:name", b"").decode(errors="replace")
        if name in _PANDAS_EXTENSIONS and not hasattr(field.type, "extension_name"):
            arrays[index] = _StoredExtension(name, tags[b"ARROW:extension:metadata"], arrays[index])
    return arrays


def _read_arrow(array: Any, label: str) -> Column:
    if isinstance(array, _StoredExtension):
        return _read_pandas_extension(*array, label)
    pyarrow = sys.modules["pyarrow"]
    types, dtype = pyarrow.types, array.type
    if getattr(dtype, "extension_name", None) in _PANDAS_EXTENSIONS:
        metadata, storage = dtype.__arrow_ext_serialize__(), _one_chunk(array).storage
        return _read_pandas_extension(dtype.extension_name, metadata, storage, label)
    if types.is_string(dtype) or types.is_large_string(dtype) or dtype == "string_view":
        # One chunk of 32-bit offsets cannot hold more than 2 GB of text.
        encoded = _one_chunk(array.cast(pyarrow.large_string()).dictionary_encode())
        levels = encoded.dictionary.to_numpy(zero_copy_only=False)
        return Column(TEXT, levels, _arrow_codes(encoded))
    if types.is_dictionary(dtype):
        return _read_arrow_dictionary(array, label)
    array = _one_chunk(array)
    if types.is_integer(dtype) or types.is_boolean(dtype):
        if not array.null_count:
            return Column(NUMBER, array.to_numpy(zero_copy_only=False))
        filled = array.fill_null(False if types.is_boolean(dtype) else 0)
        missing = array.is_null().to_numpy(zero_copy_only=False)
        return masked(_read_arrow(filled, label), missing)
    if types.is_time(dtype):
        ticks = array.cast(pyarrow.time64("ns")).view(pyarrow.duration("ns"))
        return Column(TIME, array_seconds(ticks.to_numpy(zero_copy_only=False)))
    if types.is_decimal(dtype):
        # Parsing the digits rounds as float(Decimal) does; the direct cast may not.
        floats = array.cast(pyarrow.string()).cast(pyarrow.float64()).to_numpy(zero_copy_only=False)
        if not has_long_integers(floats):
            return Column(NUMBER, floats)
    elif types.is_primitive(dtype) and not types.is_interval(dtype):
        return read_array(array.to_numpy(zero_copy_only=False), label)
    return read_objects(array.to_pylist(), label)


def _read_arrow_dictionary(array: Any, label: str) -> Column:
    pyarrow = sys.modules["pyarrow"]
    if getattr(array, "num_chunks", 1) > 1 or array.type.value_type == "string_view":
        # Each chunk has a dictionary of its own, and pyarrow cannot merge or index them all.
        chunks = getattr(array, "chunks", [array])
        levels = [chunk.dictionary for chunk in chunks]
        starts = np.cumsum([0, *map(len, levels)])
        local = map(_arrow_codes, chunks)
        codes = [np.where(c < 0, -1, c + start) for c, start in zip(local, starts, strict=False)]
        column = _read_arrow(pyarrow.chunked_array(levels), label).pick(np.concatenate(codes))
        return _declared(column, levels if array.type.ordered else [], _read_arrow, label)
    array = _one_chunk(array)
    is_ordered = array.type.ordered
    return _read_dictionary(array.dictionary, _arrow_codes(array), is_ordered, _read_arrow, label)


def _one_chunk(array: Any) -> Any:
    if not hasattr(array, "chunks"):
        return array
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def _arrow_codes(array: Any) -> np.ndarray:
    return array.indices.cast("int64").fill_null(-1).to_numpy()


def _read_polars(series: Any, label: str) -> Column:
    polars, dtype = sys.modules["polars"], series.dtype
    if dtype == polars.String:
        levels = series.drop_nulls().unique()
        return Column(TEXT, levels.to_numpy(), _polars_codes(series.cast(polars.Enum(levels))))
    if dtype in (polars.Categorical, polars.Enum):
        levels = series.drop_nulls().unique()
        ids = _polars_codes(levels)  # these may be shared with other columns, and have gaps
        places = np.full(ids.max(initial=-1) + 1, -1)
        places[ids] = np.arange(len(ids))
        codes = gather(places, _polars_codes(series), -1)
        column = Column(TEXT, levels.cast(polars.String).to_numpy(), codes)
        order = [dtype.categories] if dtype == polars.Enum else []
        return _declared(column, order, _read_polars, label)
    if hasattr(dtype, "ext_name") and dtype.ext_name() in _PANDAS_EXTENSIONS:
        storage = series.ext.storage().to_arrow()
        return _read_pandas_extension(dtype.ext_name(), dtype.ext_metadata(), storage, label)
    if dtype.is_temporal():
        kind = TIME if dtype == polars.Time else DURATION if dtype == polars.Duration else DATE
        ticks = series.cast(polars.Duration("ns")) if kind == TIME else series
        return Column(kind, array_seconds(ticks.to_numpy()))
    if dtype.is_decimal() or str(dtype) in ("Int128", "UInt128"):
        floats = series.cast(polars.String).cast(polars.Float64).to_numpy()
        if not has_long_integers(floats):
            return Column(NUMBER, floats)
    elif dtype.is_float():
        return read_array(series.to_numpy(), label)
    elif dtype.is_integer() or dtype == polars.Boolean:
        if not series.null_count():
            return Column(NUMBER, series.to_numpy())
        filled = series.fill_null(strategy="zero").to_numpy()
        return masked(Column(NUMBER, filled), series.is_null().to_numpy())
    return read_objects(series.to_list(), label)


def _polars_codes(series: Any) -> np.ndarray:
    return series.to_physical().cast(sys.modules["polars"].Int64).fill_null(-1).to_numpy()


PANDAS = TableAdapter(
    names=lambda frame: np.asarray(frame.columns).tolist(),
    arrays=_pandas_arrays,
    read=_read_pandas,
    first_row=lambda frame: [array[0] for array in _pandas_arrays(frame)],
)
POLARS = TableAdapter(
    names=lambda frame: frame.columns,
    arrays=lambda frame: frame.get_columns(),
    read=_read_polars,
    first_row=lambda frame: frame.row(0),
)
ARROW = TableAdapter(
    names=lambda table: table.schema.names,
    arrays=_arrow_arrays,
    read=_read_arrow,
    first_row=lambda table: None,  # its scalars are no cheaper than its arrays
)
