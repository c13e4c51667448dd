"""The compat classes: their parameters, their evaluation sets, and the libraries' models."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import log_loss, mean_absolute_error, roc_auc_score

from ensemble_core import InvalidParameterError, compat

rng = np.random.default_rng(0)
X, X_VAL = rng.integers(20, size=(2, 600, 4)).astype(float)
Y, Y_VAL = (a[:, 0] * a[:, 1] / 99 + np.sin(a[:, 2]) + rng.normal(size=600) for a in (X, X_VAL))
THREE, WEIGHTS = np.digitize(Y, [0, 2]), rng.uniform(1, 2, 600)
COUNTS = np.round(abs(Y))
LABELS = [(X_VAL, Y_VAL > 1)]


@pytest.mark.parametrize(
    ("name", "y", "params"),
    [
        ("XGBRegressor", Y, {"gamma": 9, "reg_alpha": 2, "max_depth": 3}),
        ("XGBClassifier", Y > 1, {"scale_pos_weight": 2, "base_score": 0.3, "max_depth": 3}),
        ("XGBClassifier", THREE, {"max_depth": 2, "importance_type": "total_gain"}),
        ("LGBMRegressor", Y, {"num_leaves": 8, "importance_type": "gain", "min_data": 1}),
        ("LGBMRegressor", Y, {"min_split_gain": 400, "max_depth": 1, "min_data": 1}),
        ("LGBMClassifier", THREE, {"num_leaves": 4, "reg_lambda": 2, "min_data": 1}),
        ("XGBRegressor", COUNTS, {"objective": "count:poisson", "max_depth": 3}),
        (
            "XGBRegressor",
            COUNTS,
            {
                "objective": "count:poisson",
                "max_depth": 3,
                "gamma": 9,
                "max_delta_step": 0.2,
                "min_child_weight": 200,
            },
        ),
        ("XGBRegressor", Y, {"monotone_constraints": "(1,-1,0,0)", "max_depth": 2}),
        ("XGBRegressor", Y, {"interaction_constraints": "[[0, 2], [1, 3]]", "max_depth": 3}),
        ("LGBMRegressor", COUNTS, {"objective": "poisson", "num_leaves": 4, "min_data": 1}),
        ("LGBMRegressor", Y, {"boost_from_average": False, "num_leaves": 4, "min_data": 1}),
        ("LGBMClassifier", Y > 1, {"scale_pos_weight": 4, "num_leaves": 4, "min_data": 1}),
        ("LGBMClassifier", Y > 2, {"is_unbalance": True, "num_leaves": 4, "min_data": 1}),
    ],
)
def test_the_model_is_the_librarys(name, y, params):
    library = pytest.importorskip("xgboost" if "XGB" in name else "lightgbm")
    ours, theirs = (
        getattr(module, name)(n_estimators=5, n_jobs=1, **params).fit(X, y, sample_weight=WEIGHTS)
        for module in (compat, library)
    )
    method = "predict" if "Regressor" in name else "predict_proba"
    assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-4)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, rtol=1e-3)


@pytest.mark.parametrize(
    ("name", "y", "params"),
    [
        ("XGBRegressor", Y, {"reg_lambda": 1.0, "min_child_weight": 1.0, "gamma": 1}),
        ("LGBMClassifier", Y > 1, {"scale_pos_weight": 0.2, "reg_lambda": 10, "min_data": 1}),
    ],
)
def test_given_penalties_meet_small_weights_as_in_the_library(name, y, params):
    library = pytest.importorskip("xgboost" if "XGB" in name else "lightgbm")
    ours, theirs = (
        getattr(module, name)(n_estimators=5, max_depth=1, n_jobs=1, **params).fit(
            X, y, sample_weight=WEIGHTS / 10
        )
        for module in (compat, library)
    )
    method = "predict" if "Regressor" in name else "predict_proba"
    assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-4)


def test_xgboosts_default_limits_do_not_starve_small_weights():
    plain, small = (
        compat.XGBRegressor(n_estimators=3).fit(X, Y, sample_weight=w) for w in (None, 1e-9)
    )
    assert_allclose(small.predict(X), plain.predict(X))


@pytest.mark.parametrize("has_eval_set", [False, True])
@pytest.mark.parametrize("y", [Y, (Y > 1) * 1, THREE], ids=["numbers", "two", "three"])
def test_the_default_rate_is_catboosts(y, has_eval_set):
    library = pytest.importorskip("catboost")
    name = "CatBoostRegressor" if y is Y else "CatBoostClassifier"
    ours, theirs = (
        getattr(module, name)(60, depth=1, verbose=0, thread_count=1, allow_writing_files=False)
        .fit(X, y, eval_set=(X, y) if has_eval_set else None)
        .learning_rate_
        for module in (compat, library)
    )
    assert ours == pytest.approx(theirs, abs=2e-6)


@pytest.mark.parametrize(
    ("cls", "name", "value"),
    [
        (compat.XGBRegressor, "booster", "gblinear"),
        (compat.XGBRegressor, "objective", "reg:unheard"),
        (compat.XGBRegressor, "eval_metric", "area"),
        (compat.XGBRegressor, "multi_strategy", "multi_output_tree"),
        (compat.LGBMRegressor, "cegb_penalty_split", 1.0),
        (compat.LGBMRegressor, "linear_tree", True),
        (compat.LGBMRegressor, "lambda_l2", -1),
        (compat.CatBoostRegressor, "boosting_type", "Ordered"),
        (compat.CatBoostRegressor, "loss_function", "Lq:q=3"),
    ],
)
def test_what_is_not_supported_is_named(cls, name, value):
    with pytest.raises(InvalidParameterError, match=name):
        clone(cls(**{name: value})).fit(X, Y)


def test_an_alias_is_its_parameter():
    expected = compat.XGBRegressor(learning_rate=0.1, n_estimators=3).fit(X, Y).predict(X)
    model = clone(compat.XGBRegressor(n_estimators=3, max_depth=None).set_params(eta=0.1))
    assert_array_equal(model.fit(X, Y).predict(X), expected)
    with pytest.raises(InvalidParameterError, match="'learning_rate' and 'eta'"):
        model.set_params(learning_rate=0.2).fit(X, Y)


def test_xgboost_stops_on_the_last_metric():
    model = compat.XGBClassifier(eval_metric=["logloss", "auc"], early_stopping_rounds=4)
    scores = model.fit(X, Y > 1, eval_set=LABELS, verbose=False).evals_result()["validation_0"]
    assert model.best_iteration == np.argmax(scores["auc"]) == len(scores["auc"]) - 5
    shares = model.predict_proba(X_VAL)[:, 1]
    assert model.best_score == pytest.approx(roc_auc_score(Y_VAL > 1, shares))
    first = model.predict_proba(X_VAL, iteration_range=(0, 1))
    assert scores["logloss"][0] == pytest.approx(log_loss(Y_VAL > 1, first))


def test_lightgbm_stops_on_validation_rows_only():
    stop = compat.early_stopping(4, first_metric_only=True, verbose=False)
    sets = [(X, Y), (X_VAL, Y_VAL)]
    model = compat.LGBMRegressor().fit(X, Y, eval_set=sets, eval_metric="mae", callbacks=[stop])
    errors = model.evals_result_["valid_1"]["l1"]
    assert list(model.evals_result_) == ["training", "valid_1"]
    assert model.best_iteration_ == np.argmin(errors) + 1 == len(errors) - 4
    assert min(errors) == pytest.approx(mean_absolute_error(Y_VAL, model.predict(X_VAL)))


def test_rounds_share_a_sample_for_subsample_freq():
    # One round fits the means of its sample, which leaves nothing for the next on the same rows.
    model = compat.LGBMRegressor(n_estimators=4, learning_rate=1, subsample=0.5, subsample_freq=2)
    first = model.fit(X[:, :1] > 9, Y).predict([[1]], num_iteration=1)
    assert model.set_params(n_estimators=2).fit(X[:, :1] > 9, Y).predict([[1]]) == pytest.approx(
        first
    )
    assert model.set_params(n_estimators=3).fit(X[:, :1] > 9, Y).predict([[1]]) != pytest.approx(
        first
    )
    with pytest.warns(UserWarning, match="subsample_freq"):
        model.set_params(subsample_freq=0).fit(X, Y)


def test_catboosts_best_score_is_each_metrics_best_round():
    model = compat.CatBoostClassifier(40, learning_rate=0.8, eval_metric="AUC", silent=True)
    history = model.fit(X, Y > 1, eval_set=LABELS[0]).get_evals_result()
    losses, areas = history["validation"]["Logloss"], history["validation"]["AUC"]
    assert min(losses) < losses[-1] and max(areas) > areas[-1]
    best = model.get_best_score()
    assert best["validation"] == {"Logloss": min(losses), "AUC": max(areas)}
    assert best["learn"]["Logloss"] == min(history["learn"]["Logloss"])


@pytest.mark.parametrize("rows", [X, pd.DataFrame(X, columns=list("dcba"))], ids=["array", "frame"])
def test_the_feature_names_are_lightgbms(rows):
    ours, theirs = (
        module.LGBMRegressor(n_estimators=1, n_jobs=1, verbose=-1).fit(rows, Y).feature_name_
        for module in (compat, pytest.importorskip("lightgbm"))
    )
    assert ours == theirs


def test_catboost_keeps_the_best_model():
    model = compat.CatBoostClassifier(n_estimators=60, learning_rate=0.5, silent=True)
    model.fit(compat.Pool(X, Y > 1, cat_features=[3]), eval_set=compat.Pool(*LABELS[0]))
    losses = model.get_evals_result()["validation"]["Logloss"]
    assert model.tree_count_ == model.get_best_iteration() + 1 == np.argmin(losses) + 1 < 60
    assert min(losses) == pytest.approx(log_loss(Y_VAL > 1, model.predict_proba(X_VAL)))
    assert model.is_categorical_.tolist() == [False, False, False, True]
    assert model.get_feature_importance().sum() == pytest.approx(100)


@pytest.mark.parametrize(
    ("y", "metric"),
    [(COUNTS + 1, "mape"), (COUNTS, "rmsle"), (THREE, "auc"), ((Y > 1) * 1, "aucpr")],
)
def test_metrics_are_xgboosts(y, metric):
    name = "XGBClassifier" if "auc" in metric else "XGBRegressor"
    ours, theirs = (
        getattr(module, name)(n_estimators=3, max_depth=2, n_jobs=1, eval_metric=metric)
        .fit(X, y, eval_set=[(X, y)], sample_weight_eval_set=[WEIGHTS], verbose=False)
        .evals_result()["validation_0"][metric]
        for module in (compat, pytest.importorskip("xgboost"))
    )
    assert_allclose(ours, theirs, rtol=1e-5)


def test_xgboost_starts_a_users_objective_at_a_half():
    model = compat.XGBRegressor(n_estimators=1, objective=lambda y, p: (0 * p, 1 + 0 * p))
    assert_allclose(model.fit(X, Y).predict(X), 0.5)


def test_xgboost_gives_a_column_of_leaves_for_each_tree():
    model = compat.XGBClassifier(n_estimators=4).fit(X, THREE)
    assert model.apply(X).shape == (600, 12)
    assert_array_equal(model.apply(X, iteration_range=(0, 2)), model.apply(X)[:, :6])


def test_lightgbm_stops_on_a_users_metric():
    def area(y, p):
        return "area", roc_auc_score(y, p), True

    model = compat.LGBMClassifier(metric="None", early_stopping_round=3)
    model.fit(X, Y > 1, eval_X=X_VAL, eval_y=Y_VAL > 1, eval_metric=area)
    (areas,) = model.evals_result_["valid_0"].values()
    assert model.best_iteration_ == np.argmax(areas) + 1 == len(areas) - 3
    assert max(areas) == pytest.approx(roc_auc_score(Y_VAL > 1, model.predict_proba(X_VAL)[:, 1]))
    with pytest.raises(ValueError, match="is_higher_better"):
        model.fit(X, Y > 1, eval_set=LABELS, eval_metric=lambda y, p: 0.0)


def test_lightgbm_reads_lists_of_sets_and_metrics():
    model = compat.LGBMRegressor(n_estimators=2, metric="mean_absolute_error, mape")
    model.fit(X, Y, eval_X=(X_VAL, X_VAL), eval_y=(Y_VAL, Y), eval_names=["first"])
    assert list(model.best_score_) == ["first", "valid_1"]
    errors = abs(model.predict(X_VAL) - Y_VAL)
    expected = {"l1": errors.mean(), "mape": (errors / np.maximum(abs(Y_VAL), 1)).mean()}
    assert model.best_score_["first"] == pytest.approx(expected)


@pytest.mark.parametrize("num_iteration", [-1, 0, 99])
def test_lightgbm_takes_all_rounds_for_a_number_out_of_range(num_iteration):
    model = compat.LGBMClassifier(n_estimators=3).fit(X, Y > 1)
    raw = model.predict_proba(X, raw_score=True, num_iteration=num_iteration)
    assert_array_equal(raw, model.decision_function(X))
