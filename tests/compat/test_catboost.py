"""CatBoost's interface, side by side with CatBoost."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ensemble_core.compat.catboost as cb

from .common import COUNTS, HOLED, THREE, TWO, TWO_VAL, WEIGHTS, X_VAL, Y_VAL, X, Y

real = pytest.importorskip("catboost")
BOTH = (cb, real)
SMALL = {
    "iterations": 5,
    "depth": 2,
    "learning_rate": 0.5,
    "thread_count": 1,
    "allow_writing_files": False,
    "logging_level": "Silent",
}
PLAIN = SMALL | {"random_strength": 0, "bootstrap_type": "No"}
QUERIES = np.arange(600) // 20


@pytest.fixture(autouse=True)
def away_from_the_project(tmp_path, monkeypatch):
    """CatBoost writes logs into the working directory."""
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("nan_mode", ["Min", "Max"])
@pytest.mark.parametrize("data", [X, HOLED], ids=["whole", "holed"])
def test_nan_is_beyond_every_number(data, nan_mode):
    model = cb.CatBoostRegressor(**PLAIN | {"iterations": 20}, nan_mode=nan_mode).fit(
        data, Y + 3 * np.isnan(data[:, 3])
    )
    extreme = np.nan_to_num(HOLED, nan=-np.inf if nan_mode == "Min" else np.inf)
    assert_array_equal(model.predict(HOLED), model.predict(extreme))
    if data is HOLED:
        assert np.diff(model.predict([[9, 9, 9, 1], [9, 9, 9, 20], [9, 9, 9, np.nan]]))[1] > 2


def test_stumps_are_catboosts():
    ours, theirs = (
        m.CatBoostRegressor(**PLAIN | {"depth": 1, "iterations": 3}, l2_leaf_reg=9).fit(X, Y)
        for m in BOTH
    )
    assert_allclose(
        ours.predict(X, ntree_start=1, ntree_end=3),
        theirs.predict(X, ntree_start=1, ntree_end=3),
        atol=1e-5,
    )
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-3)
    assert_allclose(
        ours.evals_result_["learn"]["RMSE"], theirs.evals_result_["learn"]["RMSE"], atol=1e-5
    )
    values = (
        each.get_feature_importance(m.Pool(X, Y), type="ShapValues")
        for m, each in zip(BOTH, (ours, theirs), strict=True)
    )
    assert_allclose(*values, atol=1e-5)


@pytest.mark.parametrize(
    ("loss", "y", "metrics"),
    [
        ("Logloss", TWO, "Logloss AUC PRAUC Accuracy F1 Precision Recall MCC BalancedAccuracy"),
        ("MultiClass", THREE, "MultiClass TotalF1 Accuracy AUC"),
        (
            "RMSE",
            COUNTS,
            "MAE MAPE SMAPE R2 Quantile:alpha=0.3 Huber:delta=1 LogCosh Expectile:alpha=0.2",
        ),
        ("Poisson", COUNTS, "Poisson Tweedie:variance_power=1.5"),
        ("PairLogit", THREE, "NDCG:top=3 PairLogit"),
        ("QueryRMSE", Y, "QueryRMSE"),
    ],
)
def test_catboost_loads_our_json_and_measures_the_same(loss, y, metrics, tmp_path):
    fields = {"group_id": QUERIES} if loss in ("PairLogit", "QueryRMSE") else {"weight": WEIGHTS}
    pool, their_pool = (module.Pool(HOLED, y, **fields) for module in BOTH)
    ours = cb.train(pool, SMALL | {"loss_function": loss, "depth": 4, "iterations": 12})
    ours.save_model(tmp_path / "model.json", format="json")
    theirs = real.CatBoost().load_model(str(tmp_path / "model.json"), format="json")
    assert_allclose(ours.predict(HOLED), theirs.predict(HOLED), atol=1e-9)
    expected = theirs.eval_metrics(their_pool, metrics.split(), tmp_dir=str(tmp_path))
    for name, values in ours.eval_metrics(pool, metrics.split()).items():
        key = next(key for key in expected if key.startswith(name))
        assert values[-1] == pytest.approx(expected[key][-1], rel=2e-3), name


def test_class_weights_weigh_the_metrics():
    model = cb.CatBoostClassifier(**SMALL, class_weights=[1, 9], use_best_model=False).fit(
        X, TWO, eval_set=(X_VAL, TWO_VAL)
    )
    losses = -np.log(model.predict_proba(X_VAL)[np.arange(600), TWO_VAL])
    assert model.evals_result_["validation"]["Logloss"][-1] == pytest.approx(
        np.average(losses, weights=1 + 8 * TWO_VAL)
    )


@pytest.mark.parametrize(("params", "wait"), [({"od_type": "Iter"}, 20), ({"od_wait": 3}, 3)])
def test_the_overfitting_detector_waits_as_in_catboost(params, wait):
    for module in BOTH:
        model = module.CatBoostRegressor(**SMALL | {"iterations": 200} | params).fit(
            X, Y, eval_set=(X_VAL, Y_VAL)
        )
        assert len(model.evals_result_["validation"]["RMSE"]) == model.best_iteration_ + 1 + wait
        assert model.tree_count_ == model.best_iteration_ + 1


@pytest.mark.parametrize(
    "params",
    [
        {"random_strength": 9},
        {"bootstrap_type": "Bayesian"},
        {"ignored_features": [0]},
        {"grow_policy": "Lossguide"},
    ],
)
def test_a_parameter_changes_the_model(params):
    plain, changed = (
        cb.CatBoostRegressor(**PLAIN | own).fit(X, Y).predict(X) for own in ({}, params)
    )
    assert abs(plain - changed).max() > 0.01


def test_a_baseline_and_an_earlier_model_are_starts():
    first = cb.CatBoostRegressor(**PLAIN).fit(X, Y)
    longer = cb.CatBoostRegressor(**PLAIN | {"iterations": 10}).fit(X, Y).predict(X)
    assert_allclose(cb.CatBoostRegressor(**PLAIN).fit(X, Y, init_model=first).predict(X), longer)
    pool = cb.Pool(X, Y, baseline=first.predict(X))
    assert_allclose(cb.CatBoostRegressor(**PLAIN).fit(pool).predict(pool), longer)


def test_a_flat_list_is_one_row():
    model = cb.CatBoostClassifier(**SMALL).fit(X, THREE)
    assert_array_equal(model.predict_proba(X[0].tolist()), model.predict_proba(X)[0])


def test_a_users_loss_is_a_gain():
    class Squares:
        def calc_ders_range(self, approxes, targets, weights):
            return [(y - z, -1.0) for z, y in zip(approxes, targets, strict=True)]

    own = cb.CatBoostRegressor(**PLAIN, loss_function=Squares(), eval_metric="RMSE").fit(X, Y)
    assert_allclose(
        own.predict(X),
        cb.CatBoostRegressor(**PLAIN, boost_from_average=False).fit(X, Y).predict(X),
        atol=1e-6,
    )


def test_a_ranker_does_as_well_as_catboosts():
    ours, theirs = (
        m.CatBoostRanker(**SMALL | {"iterations": 30, "learning_rate": 0.2})
        .fit(X, TWO, QUERIES)
        .score(X_VAL, TWO_VAL, QUERIES)
        for m in BOTH
    )
    assert ours > theirs - 0.02


def test_cv_has_catboosts_columns():
    params = SMALL | {"loss_function": "Logloss", "eval_metric": "AUC"}
    ours, theirs = (module.cv(module.Pool(X, TWO), params) for module in BOTH)
    assert list(ours) == list(theirs)
    assert_allclose(ours.iloc[-1], theirs.iloc[-1], atol=0.05)


def test_a_saved_model_with_categories_is_loaded_again(tmp_path):
    model = cb.CatBoostClassifier(**SMALL, cat_features=[2]).fit(X, THREE.astype(str))
    with pytest.warns(UserWarning, match="format of ensemble_core"):
        model.save_model(tmp_path / "model")
    assert_array_equal(
        cb.CatBoostClassifier().load_model(tmp_path / "model").predict(X), model.predict(X)
    )
    with pytest.raises(ValueError, match="categorical"):
        model.save_model(tmp_path / "model", format="json")


def test_a_pool_reads_a_described_file(tmp_path):
    (tmp_path / "rows").write_text("a,1.5,yes\nb,,no\n")
    (tmp_path / "cd").write_text("0\tCateg\ttown\n2\tLabel\n")
    pool = cb.Pool(tmp_path / "rows", column_description=tmp_path / "cd", delimiter=",")
    assert (pool.get_feature_names(), pool.get_cat_feature_indices()) == (["town", "1"], [0])
    assert cb.CatBoostClassifier(**SMALL).fit(pool).classes_.tolist() == ["no", "yes"]


@pytest.mark.parametrize("module", BOTH)
def test_a_series_is_a_row(module):
    frame = pd.DataFrame(X, columns=list("abcd")).assign(town=np.array(list("xyz"))[THREE])
    model = module.CatBoostRegressor(**SMALL).fit(frame, Y, cat_features=["town"])
    assert model.predict(frame.iloc[7]) == model.predict(frame)[7]


def test_a_tiny_probability_of_the_first_class_keeps_its_digits():
    model = cb.CatBoostClassifier(**SMALL).fit(X, TWO)
    rows = cb.Pool(X[:5], baseline=np.full(5, 50.0))
    raw = model.predict(rows, "RawFormulaVal")
    assert_allclose(model.predict(rows, "LogProbability")[:, 0], -raw)
    assert raw.min() > 40


def test_a_single_class_is_certain():
    model = cb.CatBoostClassifier(2, verbose=0).fit(X, ["only"] * len(X))
    assert model.predict_proba(X[:2]).tolist() == [[1], [1]]


def test_the_pair_loss_of_one_long_query_is_the_mean_over_its_pairs():
    pool = cb.Pool(X, THREE, group_id=np.zeros(len(X), int))
    model = cb.train(pool, SMALL | {"loss_function": "PairLogit"})
    gaps = np.subtract.outer(*[model.predict(X)] * 2)[np.less.outer(THREE, THREE)]
    assert model.evals_result_["learn"]["PairLogit"][-1] == pytest.approx(
        np.logaddexp(0, gaps).mean(), rel=1e-12
    )
