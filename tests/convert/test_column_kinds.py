"""A library's file keeps the columns that only we read: dates, durations and intervals."""

import json

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose

from ensemble_core import BoostedTreesRegressor, RandomForestRegressor, export
from ensemble_core.compat.catboost import CatBoostRegressor
from ensemble_core.compat.lightgbm import Booster, Dataset, LGBMRegressor, train
from ensemble_core.compat.xgboost import XGBRegressor
from ensemble_core.convert import from_model

rng = np.random.default_rng(0)
STEPS = rng.integers(12, size=400)
Y = np.sin(STEPS) + STEPS / 3
DAYS = pd.Series(pd.Timestamp("2020-01-15") + pd.to_timedelta(STEPS * 31, "D"))
NUMERIC = {
    "dates": DAYS,
    "dates in text": DAYS.dt.strftime("%d/%m/%Y"),
    "durations": pd.to_timedelta(STEPS, "D"),
    "times": [pd.Timestamp(2020, 1, 1, step).time() for step in STEPS],
}
CATEGORICAL = {
    "ordered intervals": pd.cut(STEPS, range(-1, 14)),
    "intervals": pd.cut(STEPS, range(-1, 14)).as_unordered(),
    "date categories": DAYS.astype("category"),
    "periods": DAYS.dt.to_period("M").astype("category"),
    "ordered dates": pd.Categorical(DAYS, ordered=True),
    "ordered periods": pd.Categorical(DAYS.dt.to_period("M"), ordered=True),
    "ordered durations": pd.Categorical(NUMERIC["durations"], ordered=True),
}
ORDERED = {
    "falling numbers": pd.Categorical(STEPS, range(12, -1, -1), ordered=True),
    "rising numbers": pd.Categorical(STEPS * 10 + 100, range(90, 230, 10), ordered=True),
    "with gaps": pd.Categorical(np.where(STEPS == 0, np.nan, STEPS * 10), ordered=True),
    "grades": pd.Categorical.from_codes(STEPS, list("lkjihgfedcba"), ordered=True),
}
COLUMNS = NUMERIC | CATEGORICAL | ORDERED


def frame(name):
    towns = pd.Categorical(np.array(["a", "b"])[np.arange(len(Y)) % 2])
    return pd.DataFrame({"x": np.arange(len(Y)) % 7, "it": COLUMNS[name], "town": towns})


def assert_same(loaded, model, X):
    assert model.score(X, Y) > 0.5
    assert_allclose(loaded.predict(X), model.predict(X), atol=1e-5)


@pytest.mark.parametrize("name", COLUMNS)
def test_a_file_of_lightgbm(name, tmp_path):
    X, path = frame(name), tmp_path / "model.txt"
    model = LGBMRegressor(n_estimators=20, min_child_samples=5).fit(X, Y)
    model.booster_.save_model(path)
    assert_same(from_model(path), model, X)
    assert_same(Booster(model_str=Booster(model_file=path).model_to_string()), model, X)
    more = LGBMRegressor(n_estimators=5).fit(X, Y, init_model=path)
    assert more.score(X, Y) > model.score(X, Y)
    assert lightgbm.Booster(model_file=path).num_trees() == 20


@pytest.mark.parametrize("name", COLUMNS)
def test_a_file_of_xgboost(name, tmp_path):
    X, path = frame(name), tmp_path / "model.json"
    model = XGBRegressor(n_estimators=20, enable_categorical=True).fit(X, Y)
    model.save_model(path)
    assert_same(from_model(path), model, X)


@pytest.mark.parametrize("name", [*NUMERIC, "ordered dates", "ordered durations"])
def test_a_file_of_catboost(name, tmp_path):
    X, path = frame(name)[["x", "it"]], tmp_path / "model.json"
    model = CatBoostRegressor(iterations=50, learning_rate=0.3, verbose=0).fit(X, Y)
    model.save_model(path, format="json")
    assert_same(from_model(path), model, X)


@pytest.mark.parametrize("name", CATEGORICAL)
def test_lightgbm_refuses_the_categories_that_it_cannot_match(name, tmp_path):
    X, path = frame(name), tmp_path / "model.txt"
    model = BoostedTreesRegressor(n_estimators=20).fit(X, Y)
    export.to_lightgbm(model, path)
    with pytest.raises(ValueError, match="do not match"):
        lightgbm.Booster(model_file=path).predict(X)
    assert_same(from_model(path), model, X)


@pytest.mark.parametrize("columns", [["it"], ["x", "it", "town"]])
@pytest.mark.parametrize("name", ORDERED)
@pytest.mark.parametrize("cls", [BoostedTreesRegressor, RandomForestRegressor])
def test_the_libraries_read_an_ordered_category(cls, name, columns, tmp_path):
    X, text, document = frame(name)[columns], tmp_path / "model.txt", tmp_path / "model.json"
    model = cls(n_estimators=20).fit(X, Y)
    steps = export.to_lightgbm(model, text)
    assert steps == export.to_xgboost(model, document)
    assert steps["categories"]["it"] == X["it"].cat.categories.tolist()
    assert_same(lightgbm.Booster(model_file=text), model, X)
    assert_same(from_model(text), model, X)
    assert_same(from_model(document), model, X)
    if name != "with gaps":  # XGBoost takes no categories of a float dtype
        served = xgboost.Booster(model_file=document).inplace_predict(X)
        assert_allclose(served, model.predict(X), atol=1e-5)
    more = LGBMRegressor(n_estimators=5).fit(X, Y, init_model=text)
    assert more.score(X, Y) > model.score(X, Y) - 1e-4


def test_an_ordered_category_of_a_frame_without_names_is_given_as_codes(tmp_path):
    X, path = pd.DataFrame({0: ORDERED["rising numbers"]}), tmp_path / "model.txt"
    model = BoostedTreesRegressor(n_estimators=20).fit(X, Y)
    levels = export.to_lightgbm(model, path)["categories"][0]
    codes = np.array([[levels.index(value)] for value in X[0]], float)
    assert_allclose(lightgbm.Booster(model_file=path).predict(codes), model.predict(X))
    assert LGBMRegressor(n_estimators=5).fit(codes, Y, init_model=path).score(codes, Y) > 0.9


def test_lightgbm_refuses_a_category_in_place_of_numbers(tmp_path):
    X, path = pd.DataFrame({"it": STEPS * 10}), tmp_path / "model.txt"
    export.to_lightgbm(BoostedTreesRegressor(n_estimators=2).fit(X, Y), path)
    with pytest.raises(ValueError, match="do not match"):
        lightgbm.Booster(model_file=path).predict(X.astype("category"))


@pytest.mark.parametrize("name", ["ordered dates", "ordered periods"])
def test_a_trained_booster_reads_ordered_dates(name, tmp_path):
    X, path = frame(name), tmp_path / "model.txt"
    booster = train({"min_data_in_leaf": 5}, Dataset(X, Y), 50)
    assert_allclose(booster.predict(X), Y, atol=0.1)
    booster.save_model(path)
    assert_allclose(Booster(model_file=path).predict(X), booster.predict(X))
    with pytest.raises(ValueError, match="do not match"):
        lightgbm.Booster(model_file=path).predict(X)


@pytest.mark.parametrize(
    "columns", [{9: ["date", None]}, {0: ["colour", None]}, {0: ["date", 3]}, {2: ["date", "%Y"]}]
)
def test_damaged_kinds_are_refused(columns):
    text = LGBMRegressor(n_estimators=2).fit(frame("dates"), Y).booster_.model_to_string()
    with pytest.raises(ValueError, match="damaged"):
        Booster(model_str=f"{text}ensemble_core:{json.dumps({'columns': columns})}\n")


@pytest.mark.parametrize("model", [XGBRegressor(), CatBoostRegressor(iterations=20, verbose=0)])
def test_seconds_that_float32_cannot_part_are_named(model, tmp_path):
    model.fit(pd.DataFrame({"when": pd.to_datetime(1_700_000_000 + STEPS, unit="s")}), Y)
    options = {"format": "json"} if isinstance(model, CatBoostRegressor) else {}
    with pytest.warns(UserWarning, match=r"float32.*\['when'\]"):
        model.save_model(tmp_path / "model.json", **options)
