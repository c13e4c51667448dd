import pickle
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from ensemble_core._data import Schema, take_columns, take_rows

from .common import fit, inf, nan, predict, values

pytestmark = pytest.mark.filterwarnings("error")
BASE = np.arange(12.0).reshape(4, 3)


class OnlyArray:
    def __array__(self, dtype=None, copy=None):
        return BASE


def misaligned():
    array = np.zeros(BASE.nbytes + 1, np.uint8)[1:].view(np.float64).reshape(BASE.shape)
    array[:] = BASE
    return array


@pytest.mark.parametrize(
    "X",
    [
        *(BASE.astype(dtype) for dtype in ("i1", "u8", "f2", "f4", "g", ">f8", ">i4", "O")),
        BASE.tolist(),
        tuple(map(tuple, BASE)),
        list(BASE),
        BASE.view(np.matrix),
        np.ma.array(BASE),
        OnlyArray(),
        misaligned(),
        [[Decimal(cell) for cell in row] for row in BASE],
        [[Fraction(cell) for cell in row] for row in BASE],
    ],
)
def test_the_same_values_give_the_same_features(X):
    data = fit(X)
    assert_array_equal(values(data.features), BASE)
    assert_array_equal(predict(data.schema, X), BASE)
    assert not data.schema.n_categories.any()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_float_arrays_are_not_copied(dtype, tmp_path):
    base = BASE.astype(dtype)
    np.save(tmp_path / "X.npy", base)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    for X in (base, np.asfortranarray(base), base[::-1, ::2], mapped):
        data = fit(X)
        assert np.shares_memory(data.features, X)
        assert np.shares_memory(data.schema.transform(X, "Model"), X)


def test_encoding_leaves_the_callers_array_alone():
    X = BASE + 10
    data = fit(X, categorical_features=[1])
    data.schema.transform(X, "Model")
    assert_array_equal(X, BASE + 10)
    assert_array_equal(data.features[:, 1], [0, 1, 2, 3])


def test_missing_and_infinite():
    cells = [None, nan, pd.NA, pd.NaT, Decimal("NaN"), np.float32("nan"), inf, Decimal("-inf"), 1]
    assert_array_equal(fit([[cell] for cell in cells]).features[:, 0], [nan] * 6 + [inf, -inf, 1])


@pytest.mark.parametrize("dtype", [int, float, object])
def test_masked_entries_are_missing(dtype):
    X = np.ma.array(BASE.astype(dtype), mask=BASE % 3 + BASE // 9 == 0)
    assert_array_equal(values(fit(X).features), np.where(X.mask, nan, BASE))
    assert_array_equal(predict(Schema.numeric(3), X), np.where(X.mask, nan, BASE))


def test_numbers_keep_float64_precision():
    X = 1_700_000_000 + np.arange(200)[:, None]
    assert_array_equal(fit(X).features, X)
    assert_array_equal(fit([[10**30], [1]]).features, [[1e30], [1]])


@pytest.mark.parametrize("huge", [10**400, Decimal("1e400"), Fraction(10**400)])
def test_a_finite_value_never_becomes_infinite(huge):
    with pytest.raises(ValueError, match="too large for float64"):
        fit([[huge], [1]])


@pytest.mark.skipif(np.finfo(np.longdouble).maxexp <= 1024, reason="longdouble is float64")
def test_longdouble_overflow():
    with pytest.raises(ValueError, match="too large for float64"):
        fit(np.array([[np.longdouble("1e400")]]))


def test_a_list_keeps_numbers_beside_strings():
    data = fit([[1.5, "b"], [2, "a"], [nan, nan], [None, None]])
    assert_array_equal(data.features, [[1.5, 1], [2, 0], [nan, nan], [nan, nan]])
    assert_array_equal(data.schema.n_categories, [0, 2])


@pytest.mark.parametrize("dtype", ["U", "S", "T", "O"])
def test_string_arrays(dtype):
    data = fit(np.array([["b"], ["a"], ["b"]], dtype=dtype))
    assert_array_equal(data.features, [[1], [0], [1]])
    assert_array_equal(predict(data.schema, [["a"], ["c"]]), [[0], [nan]])
    with pytest.raises(ValueError, match="Column 0 of X held text at fit"):
        predict(data.schema, np.zeros((1, 1)))


@pytest.mark.parametrize("odd", [{"a": 1}, [1], (1,), b"a", object(), pd.Timestamp(0)])
@pytest.mark.parametrize("usual", [1.5, "a"])
def test_other_objects_raise_type_error(usual, odd):
    X = np.full((2, 2), usual, dtype=object)
    X[1, 1] = odd
    with pytest.raises(TypeError, match="Column 1 .* argument must be .* string.* number"):
        fit(X)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (None, "Expected 2D array, got scalar"),
        ([1, 2], "Reshape your data"),
        (pd.Series([1, 2]), "Reshape your data"),
        (pl.Series(["a"]), "Reshape your data"),
        (np.zeros((2, 2, 2)), "dim 3"),
        (np.zeros((0, 3)), r"0 sample\(s\)"),
        (pd.DataFrame(index=[0]), r"0 feature\(s\)"),
        ([[1, 2], [3]], "rectangular"),
        (BASE * 1j, "Complex data not supported"),
        ([[None, 1, 1j]], "Complex data not supported"),
        (pd.DataFrame(BASE * 1j), "Complex data not supported"),
        (np.broadcast_to(0.0, (2**31, 3)), "at most 2147483647"),
        (np.broadcast_to(np.int8(0), (1, 2**31)), "at most 2147483647"),
    ],
)
def test_bad_shapes_and_types(X, message):
    with pytest.raises(ValueError, match=message):
        fit(X)
    with pytest.raises(ValueError, match=message):
        predict(Schema.numeric(3), X)


@pytest.mark.parametrize("order", "CF")
def test_take(order):
    X = np.array(BASE, order=order)
    for picks in ([2, 0, 2], np.array([-1]), slice(1, None), []):
        assert_array_equal(values(take_rows(X, picks)), BASE[picks])
        assert_array_equal(values(take_columns(X, picks)), BASE[:, picks])
    assert_array_equal(take_rows(X, BASE[:, 0] > 3), BASE[2:])
    assert take_rows(X, [0, 1]).flags[f"{order}_CONTIGUOUS"]


def test_a_schema_stores_no_caches():
    schema = fit([["a", 1], ["b", 2]]).schema
    predict(schema, [["a", 1]])
    restored = pickle.loads(pickle.dumps(schema))
    assert not [name for name in vars(restored) if name.startswith("_")]
    assert_array_equal(predict(restored, [["b", 5]]), [[1, 5]])
