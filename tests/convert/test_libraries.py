"""The models of XGBoost, LightGBM and CatBoost predict the same here."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import ensemble_core as ec
from ensemble_core.convert import from_model

from .common import CODES, COUNTS, FRAME, LATER, LATER_FRAME, THREE, TWO, X, Y, around

xgb, lgb, cb = map(pytest.importorskip, ("xgboost", "lightgbm", "catboost"))
SMALL = {"n_estimators": 8, "max_depth": 4, "n_jobs": 1}
CATBOOST = {
    "iterations": 8,
    "depth": 3,
    "thread_count": 1,
    "verbose": 0,
    "allow_writing_files": False,
}
CODED = np.column_stack([X, CODES])
LATER_CODED = np.column_stack([LATER, np.resize([*range(-1, 15), 2.7, np.nan], 500)])
SPARSE = sparse.csr_matrix(np.where(LATER < 0, 0, LATER))


def answers(model, data):
    return model.predict_proba(data) if hasattr(model, "predict_proba") else model.predict(data)


def assert_same(theirs, tables, tolerance, ours=None):
    ours = from_model(theirs) if ours is None else ours
    for model in (ours, pickle.loads(pickle.dumps(ours))):
        for data in tables:
            assert_allclose(answers(model, data), answers(theirs, data), tolerance, tolerance)
    return ours


@pytest.mark.parametrize(
    ("name", "y", "params"),
    [
        ("XGBRegressor", Y, {"tree_method": "exact", "gamma": 1}),
        ("XGBRegressor", COUNTS, {"objective": "count:poisson", "missing": 0.5}),
        ("XGBRegressor", Y, {"booster": "dart", "rate_drop": 0.5}),
        ("XGBRegressor", np.column_stack([Y, TWO]), {"multi_strategy": "multi_output_tree"}),
        ("XGBClassifier", TWO, {}),
        ("XGBRFClassifier", THREE, {}),
    ],
)
def test_xgboost(name, y, params, tmp_path):
    theirs = getattr(xgb, name)(**SMALL, **params).fit(X, y)
    trees = json.loads(theirs.get_booster().save_raw("json"))["learner"]["gradient_booster"]
    tables = (
        LATER,
        SPARSE,
        around(trees.get("gbtree", trees)["model"]["trees"][0]["split_conditions"]),
    )
    assert type(assert_same(theirs, tables, 1e-5)).__name__ == name
    for file in (tmp_path / "model.json", tmp_path / "model.ubj") * ("missing" not in params):
        theirs.save_model(file)
        assert_same(theirs, tables, 1e-5, from_model(file))


@pytest.mark.parametrize("one_hot", [1, 99])
def test_xgboosts_categories(one_hot):
    params = SMALL | {"enable_categorical": True, "max_cat_to_onehot": one_hot}
    assert_same(xgb.XGBRegressor(**params).fit(FRAME, Y), [FRAME], 1e-5)
    plain = FRAME.assign(town=pd.Categorical(CODES.astype(str)))  # XGBoost recodes only ASCII
    fewer = plain[CODES > 3].assign(town=lambda rows: rows.town.cat.remove_unused_categories())
    assert_same(xgb.XGBRegressor(**params).fit(plain, Y), [fewer], 1e-5)
    assert_same(
        xgb.XGBRegressor(**params, feature_types=[*"qqqqc"]).fit(CODED, Y), [LATER_CODED], 1e-5
    )


def test_only_an_estimator_of_xgboost_stops_at_its_best_round():
    theirs = xgb.XGBRegressor(**SMALL, early_stopping_rounds=3).fit(
        X, Y, eval_set=[(X, -Y)], verbose=False
    )
    assert_same(theirs, [LATER], 1e-5)
    assert_allclose(
        from_model(theirs.get_booster()).predict(LATER),
        theirs.get_booster().inplace_predict(LATER),
        atol=1e-5,
    )


@pytest.mark.parametrize(
    ("name", "y", "params"),
    [
        ("LGBMRegressor", Y, {"zero_as_missing": True}),
        ("LGBMRegressor", Y, {"use_missing": False, "reg_sqrt": True}),
        ("LGBMRegressor", COUNTS, {"objective": "tweedie", "boosting_type": "dart"}),
        ("LGBMClassifier", np.where(TWO, "yes", "no"), {"sigmoid": 2}),
        ("LGBMClassifier", THREE, {"boosting_type": "rf", "subsample": 0.5, "subsample_freq": 1}),
        ("LGBMClassifier", THREE + 5, {"objective": "multiclassova"}),
    ],
)
def test_lightgbm(name, y, params, tmp_path):
    theirs = getattr(lgb, name)(**SMALL, **params, verbose=-1).fit(X, y)
    tables = LATER, SPARSE, around(theirs.booster_.trees_to_dataframe().threshold.dropna())
    ours = assert_same(theirs, tables, 1e-12)
    assert_allclose(
        ours.predict(LATER, raw_score=True), theirs.predict(LATER, raw_score=True), 0, 1e-12
    )
    assert_allclose(
        ours.predict(LATER, pred_contrib=True), theirs.predict(LATER, pred_contrib=True), 0, 1e-9
    )
    assert_array_equal(getattr(ours, "classes_", []), getattr(theirs, "classes_", []))
    theirs.booster_.save_model(tmp_path / "model")
    assert_same(theirs, tables, 1e-12, from_model(tmp_path / "model"))


def test_lightgbms_categories():
    model = lgb.LGBMRegressor(**SMALL, verbose=-1, min_data_per_group=5)
    assert_same(model.fit(FRAME, Y), [LATER_FRAME], 1e-12)
    assert_same(model.fit(CODED, Y, categorical_feature=[4]), [LATER_CODED], 1e-12)
    ordered = [
        frame.assign(d=frame.d.round().astype("category").cat.as_ordered())
        for frame in (FRAME, LATER_FRAME)
    ]
    assert_same(model.fit(ordered[0], Y + FRAME.d), ordered, 1e-12)


@pytest.mark.parametrize(
    ("name", "y", "params"),
    [
        ("CatBoostRegressor", Y, {"nan_mode": "Max"}),
        ("CatBoostRegressor", COUNTS, {"loss_function": "Poisson", "grow_policy": "Lossguide"}),
        ("CatBoostClassifier", np.where(TWO, "yes", "no"), {}),
        ("CatBoostClassifier", THREE + 5, {"grow_policy": "Depthwise"}),
    ],
)
def test_catboost(name, y, params, tmp_path):
    theirs = getattr(cb, name)(**CATBOOST, **params).fit(X, y)
    tables = LATER, SPARSE, around(np.concatenate(list(theirs.get_borders().values())))
    ours = assert_same(theirs, tables, 1e-12 if y is not COUNTS else 1e-6)
    assert_allclose(
        ours.predict(LATER, "RawFormulaVal"), theirs.predict(LATER, "RawFormulaVal"), 0, 1e-12
    )
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-6)
    theirs.save_model(str(tmp_path / "model"), format="json")
    assert_array_equal(from_model(tmp_path / "model").predict(LATER), ours.predict(LATER))


@pytest.mark.parametrize("as_numbers", [False, True])
def test_catboosts_one_hot_categories(as_numbers):
    tables = (
        [FRAME.assign(town=CODES), LATER_FRAME.assign(town=CODES + 1)]
        if as_numbers
        else [FRAME, LATER_FRAME]
    )
    theirs = cb.CatBoostRegressor(
        **CATBOOST | {"iterations": 40}, cat_features=["town"], one_hot_max_size=99
    )
    assert_same(theirs.fit(tables[0], Y + CODES), tables, 1e-12)


def test_a_converted_model_is_stored_and_explained(tmp_path):
    theirs = lgb.LGBMRegressor(**SMALL, verbose=-1).fit(FRAME, Y)
    ec.save(from_model(theirs), tmp_path / "model")
    values, base = ec.explain.shap_values(ec.load(tmp_path / "model"), LATER_FRAME)
    assert_allclose(
        np.column_stack([values, base]), theirs.predict(LATER_FRAME, pred_contrib=True), atol=1e-9
    )


def test_what_cannot_be_exact_is_named():
    models = {
        "gblinear": xgb.XGBRegressor(booster="gblinear", n_estimators=1, n_jobs=1).fit(X, Y),
        "linear_tree": lgb.LGBMRegressor(**SMALL, linear_tree=True, verbose=-1).fit(X, Y),
        "category counters": cb.CatBoostRegressor(**CATBOOST, cat_features=["town"]).fit(FRAME, Y),
    }
    for name, model in models.items():
        with pytest.raises(ValueError, match=name):
            from_model(model)
    with pytest.raises(TypeError, match="not DMatrix|not a DMatrix"):
        from_model(xgb.DMatrix(X))
