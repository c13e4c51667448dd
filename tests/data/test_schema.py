import datetime as dt
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from ensemble_core._data import CATEGORICAL_FEATURES

from .common import fit, inf, nan, predict

pytestmark = pytest.mark.filterwarnings("error")
FRAME = pd.DataFrame({"a [m]": [1.5, 2.5, 0.5], "ü,\n": ["y", "x", "y"], "": [30, 10, 20]})


def column(cells, dtype=None):
    return pd.DataFrame({"price": pd.Series(cells, dtype=dtype)})


def test_annotate():
    model = SimpleNamespace()
    fit(FRAME).schema.annotate(model)
    assert model.n_features_in_ == 3 and model.feature_names_in_.tolist() == list(FRAME)
    assert model.is_categorical_.tolist() == [False, True, False]
    fit(np.ones((2, 2))).schema.annotate(model)
    assert vars(model) == {"n_features_in_": 2, "is_categorical_": None}


def test_names():
    schema = fit(FRAME).schema
    with pytest.raises(ValueError, match="same order"):
        predict(schema, FRAME.iloc[:1, ::-1])
    with pytest.raises(ValueError, match="unseen at fit time:\n- b\n.*now missing:\n- \n"):
        predict(schema, FRAME.rename(columns={"": "b"}))
    with pytest.warns(UserWarning, match="X does not have valid feature names, but Model") as seen:
        assert_array_equal(predict(schema, FRAME.to_numpy()), predict(schema, FRAME))
    assert seen[0].filename.endswith("common.py")
    with pytest.warns(UserWarning, match="Model was fitted without feature names"):
        predict(fit(FRAME.to_numpy()).schema, FRAME)


def test_odd_names():
    assert fit(FRAME.set_axis([0, 0, 1], axis=1)).schema.names is None
    assert fit(FRAME.set_axis([("a", 1), ("a", 2), ("b", 1)], axis=1)).schema.names is None
    with pytest.raises(TypeError, match="all input features have string names"):
        fit(FRAME.set_axis(["a", 0, 1], axis=1))
    for X in (FRAME.set_axis([*"aba"], axis=1), pa.table([[1], [2]], names=["a", "a"])):
        with pytest.raises(ValueError, match=r"repeats \['a'\]"):
            fit(X)


def test_take_and_without_names():
    data = fit(FRAME)
    predict(data.schema, FRAME)
    picks = [1, 2, 1]
    named = data.schema.take(picks)
    assert_array_equal(named.n_categories, [2, 0, 2])
    assert_array_equal(predict(named, FRAME.iloc[:, picks]), data.features[:, picks])
    for member in (named.without_names(), data.schema.without_names().take(picks)):
        for X in (FRAME.iloc[:, picks], FRAME.iloc[:, picks].to_numpy()):
            assert_array_equal(predict(member, X), data.features[:, picks])
        with pytest.raises(ValueError, match="X has 2 features, but Model is expecting 3"):
            predict(member, FRAME.iloc[:, :2])
    assert named.names is not None


@pytest.mark.parametrize(
    "listed", [[1, 2], np.array([2, 1, 1]), [False, True, True], FRAME.dtypes != "f8", ["", "ü,\n"]]
)
def test_listed_categories(listed):
    assert CATEGORICAL_FEATURES.accepts(listed)
    data = fit(FRAME, categorical_features=listed)
    assert_array_equal(data.features, [[1.5, 1, 2], [2.5, 0, 0], [0.5, 1, 1]])
    assert_array_equal(data.schema.n_categories, np.array([0, 2, 3], np.int32), strict=True)


@pytest.mark.parametrize(
    ("listed", "message"),
    [
        (None, "is not in categorical_features"),
        ([0], "is not in categorical_features"),
        ([True], "boolean mask must have shape"),
        ([1, 3], "integer indices must be in"),
        ([-2], "integer indices must be in"),
        (["b"], "item value 'b'"),
        ([1.0], "bool, int or str, got: float"),
        ([1, "b"], "got: int, str"),
    ],
)
def test_bad_lists(listed, message):
    with pytest.raises(ValueError, match=message):
        fit(FRAME, categorical_features=listed)


def test_an_unlisted_category_of_numbers_is_its_values():
    data = fit(column([30, 10], "category"), categorical_features=None)
    assert_array_equal(data.features, [[30], [10]])
    padded = pd.CategoricalDtype(["unused", 10, 30])
    X = column([30, 10] * 2, padded)
    data = fit(X, categorical_features=None)
    assert_array_equal(data.features, [[30], [10]] * 2)
    assert_array_equal(predict(data.schema, X), data.features)


def test_a_removed_row_does_not_decide_the_type():
    X = column([30, "n/a", 10])
    for given in (X, X.to_numpy()):
        assert_array_equal(fit(given, [1, 0, 1]).features, [[30], [10]])


def test_a_number_is_one_category_in_any_type():
    schema = fit(column([1, 0, -3, 1], "category")).schema
    for X in (column([1.0, -0.0]), column([True, False]), column([1.0, 0.0], "category")):
        assert_array_equal(predict(schema, X), [[2], [1]])
    assert_array_equal(predict(schema, column([0.5, inf, -inf, 9])), [[nan]] * 4)


def test_categories_of_numbers_and_text():
    data = fit(column([1, "1", "other", 0], "category"))
    assert_array_equal(data.features[:, 0], [1, 2, 3, 0])
    assert_array_equal(predict(data.schema, column(["1", "0"]))[:, 0], [2, nan])
    assert_array_equal(predict(data.schema, column([1.0, 0.0]))[:, 0], [1, 0])


def test_many_categories_in_any_order():
    rng = np.random.default_rng(0)
    levels = np.array([f"c{number:04}" for number in range(1000)])
    codes = rng.permutation(np.tile(np.arange(1000), 2))
    for dtype in (None, object, pd.CategoricalDtype(rng.permutation(levels))):
        data = fit(column(levels[codes], dtype))
        assert_array_equal(data.features[:, 0], codes)
        assert_array_equal(predict(data.schema, column(levels[codes[:3]], dtype))[:, 0], codes[:3])


DRIFTS = [[1.5, 2], ["a", "b"], [dt.date(2020, 1, 1)] * 2, [dt.timedelta(1)] * 2]


@pytest.mark.parametrize("n_rows", [1, 2])
@pytest.mark.parametrize("dtype", [None, "category"])
@pytest.mark.parametrize(("then", "now"), [(a, b) for a in DRIFTS for b in DRIFTS if a is not b])
def test_a_changed_type_names_the_column(then, now, dtype, n_rows):
    with pytest.raises(ValueError, match="Column 'price' of X held .* at fit"):
        predict(fit(column(then, dtype)).schema, column(now[:n_rows], dtype))


def test_dates_at_fit_and_floats_at_predict():
    with pytest.raises(ValueError, match="held dates at fit"):
        predict(fit(np.zeros((2, 1), "M8[s]")).schema, np.zeros((1, 1)))


@pytest.mark.parametrize("error", [TypeError, ValueError])
def test_text_among_numbers(error):
    with pytest.raises(error, match="'price'.*'ask'.*argument must be"):
        fit(column([1.5, "n/a", "ask"]))
    with pytest.raises(error, match="'price'.*'ask'"):
        predict(fit(column([1.5])).schema, column([1.5, "ask"]))


def test_a_category_in_another_case_or_with_outer_spaces():
    cells = ["oslo", "Lima ", "ÅRE", "RIO", "Bern", None]
    schema = fit(column(["Lima", "Oslo", "Rio", "rio", "Åre"])).schema
    expected = [1, 0, 4, nan, nan, nan]  # two categories could be "RIO"
    forms = column(cells), column(cells, "category"), pl.DataFrame({"price": cells})
    for X in (*forms, pa.table({"price": cells})):
        assert_array_equal(predict(schema, X)[:, 0], expected)
    assert_array_equal([predict(schema, column([cell]))[0, 0] for cell in cells], expected)


@pytest.mark.parametrize(("then", "now"), [("f8", "f4"), ("f4", "f8"), ("f8", "f2")])
def test_a_category_in_another_float_width(then, now):
    schema = fit(np.array([[1 / 3], [1.2], [2]], then), categorical_features=[0]).schema
    X = np.array([[1.2], [1 / 3], [2], [1.21], [nan]], now)
    for given in (X, X[:1], *([X.tolist()] if now != "f2" else [])):
        assert_array_equal(predict(schema, given)[:, 0], [1, 0, 2, nan, nan][: len(given)])


def test_the_neighbour_of_a_category_is_unseen():
    known = np.array([[1.2], [2.5], [3], [2e7]])
    schema = fit(known, categorical_features=[0]).schema
    assert np.isnan(predict(schema, [*(known + 1e-8), [2e7 + 1]])).all()


def test_a_warm_start_keeps_its_schema():
    schema = fit(FRAME[:1]).schema
    data = fit(FRAME, [1, 1, 0], schema=schema)
    assert data.schema is schema
    assert_array_equal(data.features[:, 1], [0, nan])
    with pytest.raises(ValueError, match="feature names should match"):
        fit(FRAME.iloc[:, :2], schema=schema)
