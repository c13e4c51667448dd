"""XGBoost's interface, side by side with XGBoost."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import ensemble_core.compat.xgboost as xgb
from ensemble_core import InvalidParameterError

from .common import COUNTS, HOLED, SIZES, THREE, TWO, TWO_VAL, WEIGHTS, X_VAL, X, Y, logistic

real = pytest.importorskip("xgboost")
BOTH = (xgb, real)
SMALL = {"max_depth": 2, "nthread": 1}


def trained(params, data=X, y=Y, n_rounds=4, **fields):
    """Return our booster and theirs, each with its rows."""
    rows = [module.DMatrix(data, y, **fields) for module in BOTH]
    return [
        (m.train(SMALL | params, own, n_rounds), own) for m, own in zip(BOTH, rows, strict=True)
    ]


@pytest.mark.parametrize(
    ("params", "y"),
    [
        ({"objective": "reg:pseudohubererror", "huber_slope": 2}, Y),
        ({"objective": "reg:squaredlogerror"}, COUNTS),
        ({"objective": "reg:tweedie", "tweedie_variance_power": 1.3}, COUNTS),
        ({"objective": "reg:gamma"}, COUNTS + 1),
        ({"objective": "binary:logitraw", "base_score": 0.2, "eval_metric": "auc"}, TWO),
        ({"num_class": 3}, THREE),
        ({"num_parallel_tree": 3}, Y),
        ({"grow_policy": "lossguide", "max_leaves": 5, "max_depth": 0}, Y),
        ({"max_delta_step": 0.5, "alpha": 3}, Y),
        ({"booster": "dart", "rate_drop": 1.0}, Y),
        ({"booster": "dart", "rate_drop": 1.0, "normalize_type": "forest"}, Y),
        ({}, np.column_stack([Y, COUNTS])),
    ],
)
def test_a_parameter_has_xgboosts_meaning(params, y):
    (ours, rows), (theirs, their_rows) = trained(params, HOLED, y, weight=WEIGHTS)
    assert_allclose(ours.predict(rows), theirs.predict(their_rows), atol=2e-4)
    scores = [float(text.rpartition(":")[2]) for text in (ours.eval(rows), theirs.eval(their_rows))]
    assert scores[0] == pytest.approx(scores[1], rel=1e-4)


@pytest.mark.parametrize(
    "asked",
    [
        {"output_margin": True, "iteration_range": (1, 3)},
        {"pred_leaf": True},
        {"pred_leaf": True, "strict_shape": True},
        {"pred_contribs": True},
        {"pred_contribs": True, "approx_contribs": True},
        {"pred_interactions": True},
    ],
)
def test_every_kind_of_prediction_is_xgboosts(asked):
    params = {"objective": "multi:softprob", "num_class": 3}
    (ours, rows), (theirs, their_rows) = trained(params, HOLED, THREE)
    assert_allclose(ours.predict(rows, **asked), theirs.predict(their_rows, **asked), atol=1e-4)


def test_importances_and_tables_are_xgboosts():
    (ours, _), (theirs, _) = trained({"objective": "binary:logistic"}, HOLED, TWO)
    for kind in ("weight", "gain", "cover", "total_gain", "total_cover"):
        expected = theirs.get_score(importance_type=kind)
        assert ours.get_score(importance_type=kind) == pytest.approx(expected, rel=1e-4)
    table, expected = ours.trees_to_dataframe(), theirs.trees_to_dataframe()
    assert list(table) == [name for name in expected if name != "Target"]  # new in XGBoost 3.4
    for name in ("ID", "Feature", "Missing"):
        assert table[name].fillna("").tolist() == expected[name].fillna("").tolist()
    numbers = (each[["Gain", "Cover"]].astype(float) for each in (table, expected))
    assert_allclose(*numbers, rtol=1e-3, atol=1e-5)
    dumps = (json.loads(each.get_dump(dump_format="json")[0]) for each in (ours, theirs))
    assert next(dumps).keys() == next(dumps).keys()


@pytest.mark.parametrize(
    ("data", "fields"),
    [
        (sparse.csr_matrix(np.nan_to_num(HOLED - 9.5)), {}),
        (np.nan_to_num(HOLED, nan=-7), {"missing": -7}),
        (X, {"base_margin": X[:, 3] / 9}),
    ],
    ids=["absent", "missing", "margin"],
)
def test_a_matrix_is_read_as_in_xgboost(data, fields):
    (ours, rows), (theirs, their_rows) = trained({}, data, **fields)
    assert_allclose(
        *(m.predict(d, pred_contribs=True) for m, d in ((ours, rows), (theirs, their_rows))),
        atol=1e-4,
    )
    assert_allclose(ours.predict(rows), theirs.predict(their_rows), atol=1e-4)


def test_training_goes_on_from_either_librarys_file():
    (ours, rows), (theirs, their_rows) = trained({})
    expected = real.train(SMALL, their_rows, 2, xgb_model=ours.save_raw()).predict(their_rows)
    for earlier in (ours, theirs.save_raw(), pickle.loads(pickle.dumps(ours))):
        assert_allclose(
            xgb.train(SMALL, rows, 2, xgb_model=earlier).predict(rows), expected, atol=1e-4
        )
    assert ours.num_boosted_rounds() == 4


@pytest.mark.parametrize("y", [TWO, THREE])
def test_saving_changes_no_prediction(y, tmp_path):
    model, loaded = xgb.XGBClassifier(n_estimators=9).fit(HOLED, y), xgb.XGBClassifier()
    model.save_model(tmp_path / "model.json"), loaded.load_model(tmp_path / "model.json")
    assert_allclose(loaded.predict_proba(X_VAL), model.predict_proba(X_VAL), rtol=1e-12)


def test_a_users_objective_gets_the_weights_and_its_metric_the_margins():
    def mean(y, scores):
        return float(scores.mean())

    params = {"objective": logistic, "eval_metric": mean, "n_estimators": 3, "max_depth": 2}
    ours, theirs = (
        module.XGBClassifier(n_jobs=1, **params).fit(
            X, TWO, sample_weight=WEIGHTS, eval_set=[(X_VAL, TWO_VAL)], verbose=False
        )
        for module in BOTH
    )
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)
    assert_allclose(
        *(each.evals_result()["validation_0"]["mean"] for each in (ours, theirs)), atol=1e-5
    )


@pytest.mark.parametrize(("name", "best"), [("auc_mine", 5), ("pre_mine", 5), ("mine", 0)])
def test_a_metrics_name_says_whether_it_is_maximised(name, best):
    def rising(y, scores, values=iter(range(9))):  # noqa: B008
        return next(values)

    rising.__name__ = name
    model = xgb.XGBRegressor(n_estimators=6, eval_metric=rising, early_stopping_rounds=2)
    assert model.fit(X, Y, eval_set=[(X, Y)], verbose=False).best_iteration == best


def test_exact_trees_grow_before_gamma_prunes_them():
    data = X[:, :2] > 10
    (ours, rows), (theirs, their_rows) = trained(
        {"tree_method": "exact", "gamma": 5}, data, data[:, 0] ^ data[:, 1]
    )
    assert np.ptp(ours.predict(rows)) > 0.5
    assert_allclose(ours.predict(rows), theirs.predict(their_rows), atol=1e-5)


@pytest.mark.parametrize("objective", ["rank:ndcg", "rank:pairwise", "rank:map"])
def test_a_ranker_does_as_well_as_xgboosts(objective):
    ours, theirs = (
        module.XGBRanker(
            objective=objective, n_estimators=10, max_depth=2, n_jobs=1, eval_metric="ndcg@5"
        )
        .fit(X, TWO, group=SIZES, eval_set=[(X_VAL, TWO_VAL)], eval_group=[SIZES], verbose=False)
        .evals_result()["validation_0"]["ndcg@5"][-1]
        for module in BOTH
    )
    assert ours == pytest.approx(theirs, abs=0.03)


def test_cv_is_xgboosts():
    ours, theirs = (module.cv(SMALL, module.DMatrix(X, Y), 3, seed=1) for module in BOTH)
    assert list(ours) == list(theirs)
    assert_allclose(ours, theirs, atol=2e-3)


def test_callbacks_steer_the_rounds():
    ours, theirs = (
        m.train(
            SMALL, m.DMatrix(X, Y), 3, callbacks=[m.callback.LearningRateScheduler([1, 0.5, 0.1])]
        ).inplace_predict(X)
        for m in BOTH
    )
    assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize("name", ["XGBClassifier", "XGBRegressor", "XGBRFClassifier"])
def test_xgboosts_own_parameters_are_accepted(name):
    theirs = getattr(real, name)(n_estimators=2)
    assert getattr(xgb, name)(**theirs.get_params()).fit(X, TWO).score(X, TWO) > 0.2


def test_the_three_kinds_of_parameter():
    rows = xgb.DMatrix(X, Y)
    with pytest.raises(InvalidParameterError, match="nearest name is 'max_depth'"):
        xgb.train({"max_dept": 2}, rows)
    with pytest.warns(UserWarning, match="GPU") as caught:
        model = xgb.train({"device": "cuda", "verbosity": 3}, rows, 2)
    assert len(caught) == 1
    assert_array_equal(model.predict(rows), xgb.train({}, rows, 2).predict(rows))


def test_categories_are_listed_and_serve_as_feature_types():
    frame = pd.DataFrame({"x": X[:, 0], "town": pd.Categorical.from_codes(THREE, list("cab"))})
    for booster, rows in trained({}, frame, enable_categorical=True):
        for source in (booster, rows):
            found = dict(source.get_categories(export_to_arrow=True).to_arrow())
            assert (found["x"], found["town"].to_pylist()) == (None, list("cab"))
    booster = trained({}, frame, enable_categorical=True)[0][0]
    turned = frame.assign(town=frame.town.cat.reorder_categories(list("abc")))
    rows = xgb.DMatrix(turned, feature_types=booster.get_categories())
    assert_array_equal(booster.predict(rows), booster.inplace_predict(frame))


def test_a_series_is_one_feature():
    column = pd.Series(X[:, 0], name="x")
    ours, theirs = (m.XGBRegressor(n_estimators=3, **SMALL).fit(column, Y) for m in BOTH)
    assert_allclose(ours.predict(column), theirs.predict(column), atol=1e-5)
    with pytest.raises(ValueError, match="feature_names mismatch"):
        ours.predict(column.rename("z"))


def test_old_calls_by_position_work_with_a_warning():
    with pytest.warns(FutureWarning, match="Give group by name"):
        old = xgb.XGBRanker(n_estimators=2).fit(X, THREE, SIZES)
    new = xgb.XGBRanker(n_estimators=2).fit(X, THREE, group=SIZES)
    assert_array_equal(old.predict(X), new.predict(X))
    with pytest.warns(FutureWarning, match="Give weight by name"):
        assert_array_equal(xgb.DMatrix(X, Y, WEIGHTS).get_weight(), WEIGHTS)
