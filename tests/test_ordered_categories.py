"""Ordered categories, from the input to every kind of model and export."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ensemble_core as ec
from ensemble_core import compat
from ensemble_core.explain import partial_dependence, shap_values
from ensemble_core.export import to_sklearn

GRADES = [*"EDCBA"]
SEEN = [*"EEEEDCB"] * 20
Y = np.array([10.0 * GRADES.index(grade) for grade in SEEN])


def pandas_table(cells, levels=GRADES):
    return pd.DataFrame({"grade": pd.Categorical(cells, levels, ordered=True)})


def arrow_table(cells, levels=GRADES):
    table = pa.Table.from_pandas(pandas_table(cells, levels))
    return pa.concat_tables([table[:1], table[1:]])


def polars_table(cells, levels=GRADES):
    return pl.DataFrame({"grade": pl.Series(cells, dtype=pl.Enum(levels))})


def shuffled_effects(n_levels, n_rows=1500):
    rng = np.random.default_rng(n_levels)
    codes, x = rng.integers(n_levels, size=n_rows), rng.normal(size=n_rows)
    levels = [f"level {number}" for number in range(n_levels)]
    X = pandas_table(np.array(levels)[codes], levels).assign(x=x)
    return X, rng.normal(size=n_levels)[codes] + x / 2 + rng.normal(size=n_rows) / 2


@pytest.mark.parametrize("make", [pandas_table, arrow_table, polars_table])
def test_the_order_is_used_and_values_are_matched(make):
    tree = pickle.loads(pickle.dumps(ec.DecisionTreeRegressor().fit(make(SEEN), Y)))
    assert tree.is_categorical_ is None and tree.categories_[0].tolist() == GRADES
    cells = [*"ABCDE"]
    for X in (make(cells), make(cells, cells), pd.DataFrame({"grade": [*"abcde"]})):
        assert tree.predict(X).tolist() == [30, 30, 20, 10, 0]
    longer = ["F", *GRADES, "A+"]
    assert tree.predict(make(["A+", "F"], longer)).tolist() == [30, 0]
    assert tree.predict(make(["A+"], longer)).tolist() == [30]


@pytest.mark.parametrize(
    "model",
    [
        ec.RandomForestRegressor(5, monotonic_cst={"grade": 1}),
        ec.ExtraTreesRegressor(5, monotonic_cst=[1, 0]),
        ec.BaggingRegressor(ec.DecisionTreeRegressor(monotonic_cst=[1, 0]), 3),
        ec.BoostedTreesRegressor(n_estimators=10, monotonic_cst=[1, 0]),
        ec.HistGradientBoostingRegressor(max_iter=5, monotonic_cst=[1, 0]),
        compat.XGBRegressor(n_estimators=5, monotone_constraints="(1,0)"),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_constraint_holds_even_on_an_order_that_says_nothing(model):
    X, y = shuffled_effects(40, 400)
    levels = X["grade"].cat.categories
    curve = model.fit(X, y).predict(pandas_table(levels, levels).assign(x=0.0))
    assert (np.diff(curve) >= 0).all()


@pytest.mark.parametrize("n_levels", [3, 4, 8, 12, 20, 40, 150])
def test_an_order_that_says_nothing_costs_little(n_levels):
    X, y = shuffled_effects(n_levels)
    model = ec.GradientBoostingRegressor(n_estimators=30, learning_rate=0.3, random_state=0)
    ordered, unordered = (
        np.std(model.fit(table[:1000], y[:1000]).predict(table[1000:]) - y[1000:])
        for table in (X, X.assign(grade=X["grade"].cat.as_unordered()))
    )
    assert ordered < 1.1 * unordered


@pytest.mark.parametrize("effect", [np.sqrt, np.cos, lambda x: x > 5.8, np.zeros_like])
@pytest.mark.parametrize("classifies", [False, True])
def test_trends_steps_and_noise_keep_the_order(effect, classifies):
    rng = np.random.default_rng(0)
    codes = rng.integers(60, size=1000)
    X = pandas_table(codes.astype(str), np.arange(60).astype(str))
    y = effect(codes / 10) + rng.normal(size=1000) / 4
    tree = (ec.DecisionTreeClassifier if classifies else ec.DecisionTreeRegressor)(max_depth=1)
    assert tree.fit(X, np.digitize(y, [0, 0.7]) if classifies else y).is_categorical_ is None


def test_levels_that_act_only_through_a_slope():
    X, _ = shuffled_effects(30, 3000)
    slopes = np.linspace(-2, 2, 30)
    for is_shuffled in (False, True):
        own = np.random.default_rng(0).permutation(slopes) if is_shuffled else slopes
        tree = ec.DecisionTreeRegressor(max_depth=1).fit(X, own[X["grade"].cat.codes] * X["x"])
        assert (tree.is_categorical_ is not None) == is_shuffled


def test_a_listed_column_is_split_as_sets():
    X = pandas_table(SEEN)
    assert ec.DecisionTreeRegressor(categorical_features=["grade"]).fit(X, Y).is_categorical_[0]
    assert ec.DecisionTreeRegressor(categorical_features=None).fit(X, Y).score(X, Y) == 1


def test_rising_numbers_are_those_numbers():
    tree = ec.DecisionTreeRegressor().fit(pandas_table([1, 2, 10], [1, 2, 10]), [0, 1, 2])
    assert tree.predict(pd.DataFrame({"grade": [3, 9]})).tolist() == [1, 2]


def test_explanations_name_the_levels():
    X = pandas_table(SEEN)
    tree = ec.DecisionTreeRegressor().fit(X, Y)
    assert ec.export_text(tree).startswith("|--- grade <= D\n")
    assert partial_dependence(tree, X, "grade").grid_values[0].tolist() == [*"EDCB"]
    values, base = shap_values(tree, X)
    assert_allclose(values.ravel() + base, Y, atol=1e-12)


def test_exports_follow_the_order():
    levels = [5.0, 1, 4, 2, 3]
    X = pandas_table([*levels[:4], None] * 5, levels)
    forest = ec.RandomForestRegressor(4, random_state=0).fit(X, [0, 1, 2, 3, 0.5] * 5)
    rows = pd.DataFrame({"grade": [*levels, np.nan, 9]})
    assert_array_equal(to_sklearn(forest).predict(rows), forest.predict(rows))
    pytest.importorskip("onnxruntime")
    pytest.importorskip("tests.export.test_onnx").assert_agrees(forest, rows, rows.to_numpy())
