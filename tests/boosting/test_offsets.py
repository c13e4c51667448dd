"""Columns that are added to the raw score."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import ensemble_core as ec
from ensemble_core import BoostedTreesClassifier, BoostedTreesRegressor


def claims(n_rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"age": rng.normal(size=n_rows), "years": rng.uniform(0.05, 4, n_rows)})
    X["town"] = [f"town {number}" for number in rng.integers(40, size=n_rows)]
    return X, rng.poisson(X["years"] * np.exp(X["age"] / 2))


def test_an_exposure_equals_a_weighted_rate():
    X, y = claims()
    X["town"] = X["town"].str[-1].astype("category")
    params = {"loss": "poisson", "n_estimators": 20, "random_state": 0, "max_bins": 2000}
    model = BoostedTreesRegressor(exposure_feature="years", **params).fit(X, y)
    rest = X.drop(columns="years")
    rates = BoostedTreesRegressor(**params).fit(rest, y / X["years"], X["years"])
    assert_allclose(model.predict(X), rates.predict(rest) * X["years"], rtol=1e-6)
    assert model.feature_importances_[1] == 0


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "quantile", "huber"])
def test_an_offset_is_taken_off_the_target(loss):
    X, y = claims(300)
    X = X.drop(columns="town").assign(years=1000 * X["years"].round())
    model = BoostedTreesRegressor(loss=loss, n_folds=2, random_state=0, offset_feature="years")
    found = model.fit(X, y + X["years"]).predict(X) - X["years"]
    assert np.abs(found - y).mean() < 0.95 * np.abs(y - np.median(y)).mean()
    assert np.nanmean(np.abs(model.oof_prediction_ - X["years"] - y)) < 1.8


@pytest.mark.parametrize("loss", ["poisson", "gamma", "tweedie", "squared_error", "log_loss"])
def test_the_base_score_has_the_least_loss(loss):
    rng = np.random.default_rng(0)
    X, y = np.column_stack([np.zeros(200), rng.normal(20, 5, 200)]), rng.gamma(2, size=200)
    cls, y = (BoostedTreesClassifier, y > 1) if loss == "log_loss" else (BoostedTreesRegressor, y)
    model = cls(loss=loss, n_estimators=1, offset_feature=1).fit(sparse.csr_array(X), y)
    start, loss_there = model._booster.start[0], -model.train_score_[0]
    for step in (-1e-3, 1e-3):
        assert -model.set_params(base_score=start + step).fit(X, y).train_score_[0] > loss_there


def test_the_defaults_keep_the_proportion_the_total_and_the_explanations(tmp_path):
    X, y = claims()
    model = BoostedTreesRegressor(loss="poisson", exposure_feature="years", random_state=0).fit(
        X, y
    )
    ec.save(model, tmp_path / "model")
    model, X = ec.load(tmp_path / "model"), X[:50]
    means = model.predict(X)
    assert_allclose(model.predict(X.assign(years=3 * X["years"])), 3 * means)
    assert_allclose(list(model.staged_predict(X))[-1], means)
    assert model.predict(claims()[0]).sum() == pytest.approx(y.sum())
    values, base = ec.explain.shap_values(model, X)
    assert_allclose(base + values.sum(axis=1), np.log(means))
    curve = ec.explain.partial_dependence(model, X, "years", custom_values={"years": [1, 2]})
    assert np.diff(curve.average[0]) == pytest.approx(np.log(2))
    onnxruntime = pytest.importorskip("onnxruntime")
    session = onnxruntime.InferenceSession(ec.export.to_onnx(model).SerializeToString())
    assert_allclose(session.run(None, {name: X[name].to_numpy() for name in X})[0], means)
    with pytest.raises(ValueError, match="offset"):
        ec.export.to_shap(model)


def test_errors_name_their_cause():
    X, y = claims(100)
    model = BoostedTreesRegressor(loss="poisson", n_estimators=2, exposure_feature="years").fit(
        X, y
    )
    for value, message in [(0, "'years' of X is the exposure.*positive"), (np.nan, "missing")]:
        for call in (model.predict, lambda rows: model.fit(rows, y)):
            with pytest.raises(ValueError, match=message):
                call(X.assign(years=X["years"].mask(X.index == 5, value)))
    for params, message in [
        ({"offset_feature": "days"}, "no such column"),
        ({"offset_feature": 3}, "has 3 feature"),
        ({"offset_feature": "town"}, "must hold numbers"),
        ({"offset_feature": 1, "exposure_feature": "years"}, "different columns"),
        ({"offset_feature": 1, "monotonic_cst": {"years": 1}}, "monotonic_cst"),
    ]:
        with pytest.raises(ValueError, match=message):
            BoostedTreesRegressor(**params).fit(X, y)
    with pytest.raises(ValueError, match="two classes"):
        BoostedTreesClassifier(offset_feature="age").fit(X, y % 3)
    with pytest.warns(UserWarning, match="poisson"):
        model.set_params(loss="squared_error").fit(X, y)


@pytest.mark.parametrize(("loss", "role"), [("poisson", "exposure"), ("squared_error", "offset")])
@pytest.mark.parametrize("row", [3, 350])  # for training, and for validation
def test_a_target_that_its_offset_explains_is_not_clipped(loss, role, row):
    X, y = claims(400)
    X.loc[row, "years"], y[row] = 1e6, 1e6
    model = BoostedTreesRegressor(loss=loss, random_state=0, **{f"{role}_feature": "years"})
    model.fit(X[:300], y[:300], X_val=X[300:], y_val=y[300:])
    assert 0.3 < model.predict(X)[row] / 1e6 < 3
    assert np.abs(np.delete(model.predict(X) - y, row)).mean() < 2
    assert loss == "poisson" or model.validation_score_[-1] > -5


def test_a_wild_count_is_clipped_but_not_one_event_in_a_short_exposure():
    X, y = claims(400)
    X.loc[5, "years"], y[5], y[3] = 1e-5, 1, 9999
    model = BoostedTreesRegressor(loss="poisson", exposure_feature="years", n_folds=2)
    with pytest.warns(UserWarning, match=r"^1 target\(s\) such as 9999"):
        assert model.set_params(random_state=0).fit(X, y).predict(X).max() < 30


@pytest.mark.parametrize("name", ["offset_feature", "exposure_feature"])
@pytest.mark.parametrize("column", [1, "years"])
def test_a_bag_that_draws_columns_refuses_an_offset(name, column):
    X, y = claims(100)
    member = BoostedTreesRegressor(loss="poisson", n_estimators=2, **{name: column})
    with pytest.raises(ValueError, match=f"{name} names a column that a draw"):
        ec.BaggingRegressor(member, 2, max_features=2).fit(X, y)
    assert ec.BaggingRegressor(member, 2).fit(X, y).predict(X).shape == (100,)


def test_an_exposure_that_came_as_text_is_never_taken_for_codes():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.normal(size=400), "days": rng.integers(1, 41, 400)})
    y = (rng.normal(size=41) ** 2)[X["days"]]
    model = BoostedTreesRegressor(loss="poisson", exposure_feature="days", n_estimators=2)
    expected = model.fit(X, y).predict(X)
    assert_allclose(model.fit(X.astype({"days": str}), y).predict(X), expected)
