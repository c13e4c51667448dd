"""Bounded steps, totals under a log link, calibrated quantiles, and bins for rare values."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss

import ensemble_core as ec
from ensemble_core import compat
from ensemble_core._data import to_csc
from ensemble_core._gbdt import binning
from ensemble_core._native._extremes import extreme_values
from ensemble_core.explain import shap_values
from tests.boosting.common import assert_same_booster, dataset_of, regressor

X = np.random.default_rng(0).normal(size=(2000, 2))
LOG_LINKS = {
    "default": lambda loss: ec.BoostedTreesRegressor(loss=loss, random_state=0),
    "plain": lambda loss: regressor(100, loss=loss, max_delta_step=None),
    "hist": lambda loss: ec.HistGradientBoostingRegressor(loss=loss),
    "lightgbm": lambda loss: compat.LGBMRegressor(objective=loss),
}


@pytest.mark.parametrize("make", LOG_LINKS.values(), ids=LOG_LINKS)
def test_poisson_converges_under_very_uneven_weights(make):
    y = 3.0 * (X[:, 0] > 1.2)
    model = make("poisson").fit(X, y, np.where(y > 0, 1, 1e4))
    assert model.predict([[2.2, 0]]) == pytest.approx(3, rel=0.25)


@pytest.mark.parametrize("name", ["default", "plain", "hist"])
def test_gamma_converges_over_many_magnitudes(name):
    logs = 10 * np.tanh(X[:, 0])
    y = np.exp(logs) * np.random.default_rng(1).gamma(9, 1 / 9, 2000)
    assert np.abs(np.log(LOG_LINKS[name]("gamma").fit(X, y).predict(X)) - logs).max() < 3


@pytest.mark.parametrize("name", ["default", "plain", "lightgbm"])
def test_tweedie_predictions_add_up(name):
    rng = np.random.default_rng(1)
    y, weights = (rng.random(2000) < 0.04) * rng.gamma(1, 90, 2000), rng.uniform(1, 2, 2000)
    model = LOG_LINKS[name]("tweedie").fit(X, y, weights)
    assert model.predict(X) @ weights == pytest.approx(y @ weights)


def test_a_warm_start_goes_on_from_before_the_shift():
    y = np.exp(X[:, 0])
    model = regressor(3, loss="gamma", warm_start=True).fit(X, y).set_params(n_estimators=7)
    assert_same_booster(model.fit(X, y)._booster, regressor(7, loss="gamma").fit(X, y)._booster)


def test_rare_classes_do_not_run_away():
    y = np.random.default_rng(1).choice(22, 2000, p=[0.6, 0.3] + [0.005] * 20)
    model = ec.HistGradientBoostingClassifier(max_iter=10).fit(X[:1500], y[:1500])
    prior = log_loss(y[1500:], np.tile(np.bincount(y) / 2000, (500, 1)), labels=range(22))
    assert log_loss(y[1500:], model.predict_proba(X[1500:]), labels=range(22)) < 1.4 * prior


@pytest.mark.parametrize("level", [0.02, 0.9, 0.99])
@pytest.mark.parametrize(
    "params", [{}, {"n_estimators": 100}, {"n_estimators": 100, "tree_method": "exact"}]
)
def test_an_outer_quantile_follows_a_steep_trend(level, params):
    trend = 40 * np.tanh(X[:, 0])
    model = ec.BoostedTreesRegressor(loss="quantile", quantile=level, random_state=0, **params)
    gaps = model.fit(X[:, :1], trend + X[:, 1]).predict(X[:, :1]) - trend
    assert np.quantile(np.abs(gaps), 0.95) < 4.5


@pytest.mark.parametrize("params", [{}, {"n_folds": 1, "validation_fraction": 0.4}])
def test_a_band_covers_new_rows_and_never_crosses(params):
    rng = np.random.default_rng(0)
    rows = rng.random((5000, 4))
    y = 9 * np.sin(5 * rows[:, 0] * rows[:, 1]) + 0.3 * rng.normal(size=5000)
    model = ec.BoostedTreesRegressor(loss="quantile", quantile=[0.95, 0.05, 0.5], random_state=0)
    high, low, middle = model.set_params(**params).fit(rows[:800], y[:800]).predict(rows[800:]).T
    assert ((low <= middle) & (middle <= high)).all()
    assert 0.87 < np.mean((low <= y[800:]) & (y[800:] <= high)) < 0.94


def test_exports_sort_the_quantiles_and_shapley_values_explain_the_raw_scores():
    runtime = pytest.importorskip("onnxruntime")
    from ensemble_core.export import to_onnx

    model = regressor(20, loss="quantile", quantile=[0.52, 0.48, 0.5]).fit(X, X[:, 0] * X[:, 1])
    raw = model._booster.raw(X, 1)
    assert (raw[:, 0] < raw[:, 1]).any()
    assert_array_equal(model.predict(X), np.sort(raw)[:, [2, 0, 1]])
    session = runtime.InferenceSession(to_onnx(model).SerializeToString())
    assert_allclose(session.run(None, {session.get_inputs()[0].name: X})[0], model.predict(X))
    values, base = shap_values(model, X[:50])
    assert_allclose(values.sum(axis=1) + base, raw[:50], atol=1e-9)


@pytest.mark.parametrize("convert", [np.asarray, to_csc])
@pytest.mark.parametrize("k", [1, 3, 40])
def test_extreme_values(convert, k):
    rng = np.random.default_rng(k)
    table = rng.normal(size=(3000, 11)).round(3) * (rng.random((3000, 11)) < np.arange(11) / 10)
    table[:, 1], table[5, 2], table[7, 3] = np.arange(3000), np.nan, np.inf
    parts = [extreme_values(convert(part), None, k, False, 2) for part in np.split(table, [900])]
    for offsets, values in (
        extreme_values(convert(table), None, k, False, 2),
        binning.merged_extremes(parts, k),
    ):
        for column, found in zip(table.T, np.split(values, offsets[1:-1]), strict=True):
            distinct = np.unique(column[column == column])
            expected = np.union1d(distinct[:k], distinct[-k:])
            assert_array_equal(found, np.append(expected, column[column != column]))


def edges_of(column, weights=None, max_bins=255):
    edges = dataset_of(column[:, None], column * 0, weights).find_bins(max_bins, 0, 1).edges
    assert np.isfinite(edges).sum() < max_bins
    return edges[np.isfinite(edges)]


@pytest.mark.parametrize("is_continuous", [False, True])
def test_no_rare_value_is_lost_to_the_sample(is_continuous, monkeypatch):
    monkeypatch.setattr(binning, "_SAMPLE_ROWS", 0)
    monkeypatch.setattr(binning, "_ROWS_PER_BIN", 4)
    column = np.random.default_rng(0).random(50_000) * 10
    column, rare = column if is_continuous else column.round(), [-9999, -99, 500, 4.5]
    column[:4] = rare
    codes = np.searchsorted(edges_of(column), column)
    assert [np.sum(codes == code) for code in codes[: 4 - is_continuous]] == [1] * (
        4 - is_continuous
    )


@pytest.mark.parametrize("max_bins", [16, 255])
def test_a_wide_gap_is_an_edge(max_bins):
    column = np.random.default_rng(0).random(20_000) + 1000 * (np.arange(20_000) > 7777)
    column[:3] = 500
    codes = np.searchsorted(edges_of(column, max_bins=max_bins), column)
    assert np.sum(codes == codes[0]) == 3


def test_rows_of_low_weight_still_get_bins():
    column = np.random.default_rng(0).random(5000)
    assert np.sum(edges_of(column, np.where(column > 0.9, 1, 1e6)) > 0.9) > 8


def test_a_band_from_few_rows_is_calibrated_too():
    y = X[:, 0] + np.random.default_rng(1).normal(size=2000)
    model = ec.BoostedTreesRegressor(loss="quantile", quantile=[0.05, 0.95], random_state=0)
    bands = [model.fit(X[k::44], y[k::44]).predict(X).T for k in range(5)]
    assert np.mean([(low <= y) & (y <= high) for low, high in bands]) > 0.8
