import datetime as dt
import subprocess
import sys
from decimal import Decimal
from zoneinfo import ZoneInfo

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from .common import fit, nan, predict, values

pytestmark = pytest.mark.filterwarnings("error")


def table(column):
    if isinstance(column, pl.Series):
        return pl.DataFrame({"x": column})
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return pa.table({"x": column})
    return pd.DataFrame({"x": column})


def one_row(X, row):
    return X.iloc[[row]] if isinstance(X, pd.DataFrame) else X.slice(row, 1)


def assert_reads_as(column, expected, reference, **options):
    """The column reads the same at fit, under another container's schema, and row by row."""
    X = table(column)
    data = fit(X, **options)
    assert_array_equal(values(data.features)[:, 0], expected)
    schema = fit(table(reference), **options).schema
    assert_array_equal(data.schema.n_categories, schema.n_categories)
    assert_array_equal(predict(schema, X)[:, 0], expected)
    assert_array_equal([predict(schema, one_row(X, row))[0, 0] for row in range(len(X))], expected)


def describe(column):
    return f"{type(column).__name__}-{getattr(column, 'dtype', None) or column.type}"


BITS, BOOLS = [1, None, 0], [True, None, False]
DECIMALS = [Decimal(1), None, Decimal(0)]
NUMBERS = [
    *(pd.Series(BITS, dtype=d) for d in ("f4", "f8", "O", "Int8", "UInt64", "Float32")),
    *(pd.Series(BITS, dtype=d) for d in ("int64[pyarrow]", "double[pyarrow]")),
    *(pd.Series(BOOLS, dtype=d) for d in ("O", "boolean", "bool[pyarrow]")),
    pd.Series([1, nan, 0], dtype="Sparse[float]"),
    pd.Series(DECIMALS),
    *(pl.Series(BITS, dtype=d) for d in (pl.UInt8, pl.Int64, pl.Int128, pl.Float32, pl.Object)),
    pl.Series(BOOLS),
    pl.Series(DECIMALS),
    *(pa.array(BITS, d) for d in (pa.uint8(), pa.int64(), pa.float32())),
    pa.array(np.array([1, nan, 0], "f2")),
    pa.array(BOOLS),
    pa.array(DECIMALS),
    pa.chunked_array([[1], [], [None, 0]]),
]


@pytest.mark.parametrize("column", NUMBERS, ids=describe)
@pytest.mark.parametrize("categorical", ["from_dtype", ["x"]])
def test_numbers(column, categorical):
    assert_reads_as(column, [1, nan, 0], [1.0, 0.0], categorical_features=categorical)


@pytest.mark.parametrize("make", [pd.Series, pl.Series, pa.array])
def test_decimals_round_as_their_digits_do(make):
    digits = [f"{n / 997:.12f}" for n in range(300)]
    features = fit(table(make([Decimal(text) for text in digits]))).features
    assert_array_equal(features[:, 0], [float(text) for text in digits])


WORDS = ["é", None, "B", "a", "é"]
TEXTS = [
    *(pd.Series(WORDS, dtype=d) for d in ("O", "str", "string[python]", "string[pyarrow]")),
    pd.Series(WORDS, dtype=pd.ArrowDtype(pa.string())),
    pd.Series(WORDS, dtype=pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string()))),
    pd.Categorical(WORDS),
    pd.Categorical(WORDS, categories=["unused", "é", "a", "B", 7, "z"], ordered=True),
    *(pl.Series(WORDS, dtype=d) for d in (pl.String, pl.Categorical, pl.Enum([*"zéaB"]))),
    *(pa.array(WORDS, d) for d in (pa.string(), pa.large_string(), pa.string_view())),
    pa.array(WORDS).dictionary_encode(),
    pa.array(WORDS).dictionary_encode(null_encoding="encode"),
    pa.DictionaryArray.from_arrays([0, None, 1, 2, 3], pa.array([*"éBaé"], pa.string_view())),
    pa.chunked_array([WORDS[:2], WORDS[2:]]),
    pa.chunked_array([pa.array(part).dictionary_encode() for part in (WORDS[:2], WORDS[2:])]),
]


@pytest.mark.parametrize("column", TEXTS, ids=describe)
def test_text_is_coded_by_sorted_value(column):
    assert_reads_as(column, [2, nan, 0, 1, 2], ["a", "B", "é"])
    assert fit(table(column)).schema.categories[0].tolist() == ["B", "a", "é"]


LONG = [2**62 + 1, None, 2**62]


@pytest.mark.parametrize(
    "column",
    [
        pd.Series(LONG, dtype="Int64"),
        pd.Series(LONG, dtype=object),
        pd.Categorical(pd.array(LONG)),
        pl.Series(LONG),
        pl.Series(LONG, dtype=pl.Int128),
        pa.array(LONG),
        pa.array(LONG, pa.decimal128(30)),
    ],
    ids=describe,
)
def test_long_codes_stay_apart(column):
    assert_reads_as(column, [1, nan, 0], [2**62, 2**62 + 1], categorical_features=[0])


MOMENTS = [dt.datetime(2024, 3, 1, 12, 0, 0, 123000), None, dt.datetime(1969, 12, 31, 23, 59, 58)]
ZONED = [m and m.replace(tzinfo=dt.UTC).astimezone(ZoneInfo("Asia/Tokyo")) for m in MOMENTS]
DAYS = [dt.date(2024, 3, 1), None, dt.date(1, 1, 1)]
SPANS = [dt.timedelta(days=2, milliseconds=1), None, dt.timedelta(milliseconds=-1)]
CLOCKS = [dt.time(1, 0, 0, 500000), None, dt.time(0)]


def temporal_columns(cells, arrow_types, polars_types):
    yield pd.Series(cells, dtype=object)
    for dtype in arrow_types:
        yield pa.array(cells, dtype)
        yield pd.Series(pa.array(cells, dtype), dtype=pd.ArrowDtype(dtype))
        yield pa.array(cells, dtype).to_pandas()
    yield from (pl.Series(cells, dtype=dtype) for dtype in polars_types)


UNITS = ("ms", "us", "ns")
TEMPORAL = [
    (MOMENTS, [1709294400.123, nan, -2], map(pa.timestamp, UNITS), map(pl.Datetime, UNITS)),
    (
        ZONED,
        [1709294400.123, nan, -2],
        [pa.timestamp("ns", "America/Lima")],
        [pl.Datetime("ms", "Asia/Tokyo")],
    ),
    (DAYS, [1709251200, nan, -62135596800], [pa.date32(), pa.date64()], [pl.Date]),
    (SPANS, [172800.001, nan, -0.001], map(pa.duration, UNITS), map(pl.Duration, UNITS)),
    (CLOCKS, [3600.5, nan, 0], [pa.time32("ms"), pa.time64("us")], [pl.Time]),
]


@pytest.mark.parametrize(
    ("column", "expected", "cells"),
    [
        pytest.param(column, expected, cells, id=describe(column))
        for cells, expected, *types in TEMPORAL
        for column in temporal_columns(cells, *types)
    ],
)
def test_times_are_seconds(column, expected, cells):
    assert_reads_as(column, expected, pd.Series(cells, dtype=object))


def test_one_instant_gives_the_same_bits_in_every_unit():
    moments = np.random.default_rng(0).integers(-(4 * 10**12), 4 * 10**12, (500, 1)).view("M8[ms]")
    expected = fit(moments).features
    for X in (
        moments.astype("M8[us]"),
        moments.astype(">M8[ns]"),
        moments.tolist(),
        list(moments.astype("M8[ns]")),
    ):
        assert_array_equal(fit(X).features, expected)
    assert_array_equal(fit([[pd.Timestamp(m)] for m in moments[:, 0]]).features, expected)
    assert_array_equal(fit(np.array([["1970-02"]], "M8[M]")).features, [[31 * 86400]])


def test_the_repeated_hour_of_a_clock_change():
    first = dt.datetime(2023, 10, 29, 2, 30, tzinfo=ZoneInfo("Europe/Paris"))
    assert np.diff(fit([[first], [first.replace(fold=1)]]).features[:, 0]) == 3600


def test_periods_and_intervals():
    months = pd.PeriodIndex(["1970-02", None, "1970-01"], freq="M")
    assert_reads_as(months, [31 * 86400, nan, 0], [dt.date(2000, 1, 1)])
    assert_reads_as(pd.Categorical(months), [1, nan, 0], pd.Categorical(months[::-1]))
    assert_reads_as(pd.cut([1.5, 9, 0.5], [0, 1, 2]), [1, nan, 0], pd.cut([1, 2], [0.0, 1.0, 2.0]))


EMPTY = [
    *(pd.Series([None] * 2, dtype=d) for d in ("f8", "O", "str", "Int64", "category", "M8[s]")),
    pd.Categorical([None] * 2, categories=["a"]),
    *(pl.Series([None] * 2, dtype=d) for d in (pl.Null, pl.String, pl.Categorical, pl.Int8)),
    *(pa.nulls(2, d) for d in (pa.null(), pa.string(), pa.date32(), pa.list_(pa.int8()))),
    pa.nulls(2, pa.string()).dictionary_encode(),
]
FULL = [[1.5, 2.5], ["a", "b"], pd.Categorical([1, 2]), [dt.date(2000, 1, 1)] * 2]


@pytest.mark.parametrize("empty", EMPTY, ids=describe)
def test_an_empty_column_is_missing_whatever_its_type(empty):
    data = fit(table(empty))
    assert np.isnan(data.features).all()
    assert np.isnan(predict(data.schema, table(["a", "b"]))).all()
    for full in FULL:
        schema = fit(table(full)).schema
        assert np.isnan(predict(schema, table(empty))).all()
        assert np.isnan(predict(schema, one_row(table(empty), 0))).all()
        assert predict(data.schema, table(full)).shape == (2, 1)


@pytest.mark.parametrize("column", [pl.Series([[1], [2]]), pa.array([{"a": 1}]), pa.array([b"a"])])
def test_nested_columns_are_refused(column):
    with pytest.raises(TypeError, match="Column 'x' .* argument must be"):
        fit(table(column))


def test_other_table_objects():
    frame = pl.DataFrame({"a": [1, 2], "b": ["y", "x"]})
    for X in (nw.from_native(frame), frame.to_arrow().to_batches()[0]):
        assert_array_equal(fit(X).features, [[1, 1], [2, 0]])
    with pytest.raises(TypeError, match="Collect it"):
        fit(frame.lazy())


@pytest.mark.parametrize("dtype", ["f4", "f8", "i8", "?", "M8[s]", "O"])
def test_a_frame_of_one_block(dtype):
    array = np.array([[0, 1], [1, 0], [1, 1]])
    X = pd.DataFrame(array.astype(dtype), columns=["a", "b"])
    data = fit(X)
    assert data.features.dtype == (np.float32 if dtype in ("f4", "?") else np.float64)
    assert_array_equal(data.features, array)
    assert_array_equal(predict(data.schema, X[1:2]), array[1:2])
    assert_array_equal(fit(X, [1, 0, 1]).features, array[::2])


def test_long_codes_in_a_frame_of_one_block():
    X = pd.DataFrame(np.array([[2**62, 0], [2**62 + 1, 0]]))
    data = fit(X, categorical_features=[0])
    assert_array_equal(data.features[:, 0], [0, 1])
    assert_array_equal(predict(data.schema, X)[:, 0], [0, 1])


def test_pandas_without_its_shortcuts(monkeypatch):
    X = pd.DataFrame({"a": [1, 2], "b": pd.Categorical(["y", "x"]), "c": pd.to_datetime([0, 0])})
    expected = fit(X).features
    for name in ("_iter_column_arrays", "_is_mixed_type"):
        monkeypatch.delattr(next(k for k in pd.DataFrame.__mro__ if name in vars(k)), name)
    data = fit(X)
    assert_array_equal(data.features, expected)
    assert_array_equal(predict(data.schema, X[:1]), expected[:1])


def test_no_table_library_is_needed():
    script = (
        "import sys; sys.modules.update(pandas=None, polars=None, pyarrow=None)\n"
        "from ensemble_core._data import read_training\n"
        "data = read_training(((1, 'a'), (None, 'b')), ['u', 'v'], None, owner='M',"
        " task='classification')\n"
        "assert data.schema.n_categories.tolist() == [0, 2]"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


PERIODS = pd.PeriodIndex(["2020-01", None, "2021-07"], freq="M")
INTERVALS = pd.arrays.IntervalArray.from_tuples([(0, 1), None, (1, 2.5)], closed="left")


@pytest.mark.parametrize("column", [PERIODS, INTERVALS, pd.Categorical(PERIODS)], ids=describe)
def test_periods_and_intervals_in_arrow(column):
    X, expected = table(column), fit(table(column))
    arrow = pa.Table.from_pandas(X)
    forms = [arrow, pa.concat_tables([arrow[:1], arrow[1:]])]
    if isinstance(dtype := arrow["x"].type, pa.ExtensionType):
        tags = {"name": dtype.extension_name, "metadata": dtype.__arrow_ext_serialize__()}
        tags = {f"ARROW:extension:{key}": value for key, value in tags.items()}
        unregistered = pa.schema([pa.field("x", dtype.storage_type, metadata=tags)])
        forms.append(pa.table([arrow["x"].chunk(0).storage], schema=unregistered))
        forms += [pl.from_arrow(arrow), arrow.to_pandas(types_mapper=pd.ArrowDtype)]
    for form in forms:
        assert fit(form).schema.kinds == expected.schema.kinds
        assert_array_equal(predict(expected.schema, form), expected.features)


def test_periods_in_arrow_are_refused_without_pandas(monkeypatch):
    arrow = pa.Table.from_pandas(table(pd.period_range("2024-01", periods=2, freq="M")))
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ValueError, match="pandas.period, which only pandas can read"):
        fit(arrow)
