"""The quantile forest."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from ensemble_core import QuantileForestRegressor, RandomForestRegressor
from ensemble_core.forest import _calibration, _leaf_rows
from tests.common import awkward_table, target_for
from tests.reference.quantiles import forest_quantiles, out_of_bag_levels

N = 120
RNG = np.random.default_rng(0)
X, NEW = awkward_table(RNG, N), awkward_table(RNG, 20)
Y = target_for("squared_error", RNG, X).round(1)
ONES, WEIGHTS = np.ones(N), RNG.integers(4, size=N) * 0.5
SHARES = [0.5, 0, 0.05, 0.1, 0.25, 0.6, 0.95, 1]


def fitted(n_estimators=4, rows=slice(None), **params):
    return QuantileForestRegressor(n_estimators, random_state=0, **params).fit(X[rows], Y[rows])


@pytest.mark.parametrize("weights", [ONES, WEIGHTS])
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"min_samples_leaf": 1, "bootstrap": False, "max_features": 1},
        {"categorical_features": [3], "sampling": "without_replacement", "max_bins": 8},
        {"ccp_alpha": 0.1, "criterion": "absolute_error"},
        {"min_samples_split": N + 1},
    ],
)
def test_equal_to_the_definition(params, weights):
    forest = QuantileForestRegressor(4, random_state=0, calibrate=False, **params).fit(
        X, Y, weights
    )
    expected = forest_quantiles([(m.tree_, X, Y, weights) for m in forest], NEW, SHARES)
    assert_array_equal(forest.predict(NEW, quantiles=SHARES), expected)


def test_a_share_that_is_met_exactly_takes_the_lower_value():
    forest = QuantileForestRegressor(7, calibrate=False).fit(np.zeros((10, 1)), range(10))
    assert forest.predict([[0]], np.arange(11) / 10).tolist() == [[0, *range(10)]]


def test_weights_of_any_spread():
    forest = QuantileForestRegressor(3, calibrate=False)
    forest.fit(np.zeros((3, 1)), [1, 2, 3], [1e-100, 1e100, 1e-100])
    assert forest.predict([[0]], [0, 0.01, 0.99, 1]).tolist() == [[1, 2, 2, 3]]


def test_shapes_and_the_mean():
    forest = fitted(min_samples_leaf=4, max_features=2)
    plain = RandomForestRegressor(4, random_state=0, min_samples_leaf=4, max_features=2)
    assert_array_equal(forest.predict(NEW), plain.fit(X, Y).predict(NEW))
    assert forest.predict(NEW, [0.3]).shape == (20, 1)
    assert_array_equal(forest.predict(NEW, 0.3), forest.predict(NEW, [0.3])[:, 0], strict=True)
    with pytest.raises(ValueError, match="1d array"):
        forest.fit(X, np.column_stack([Y, Y]))


def test_intervals_follow_the_noise_and_never_cross():
    rng = np.random.default_rng(0)
    table = rng.random((4000, 3))
    y = 3 * table[:, 0] + (0.2 + table[:, 1]) * rng.normal(size=4000)
    forest = QuantileForestRegressor(50, random_state=0).fit(table[::2], y[::2])
    table, y = table[1::2], y[1::2]
    quantiles = forest.predict(table, np.arange(21) / 20)
    assert (np.diff(quantiles) >= 0).all()
    low, high, is_noisy = quantiles[:, 1], quantiles[:, 19], table[:, 1] > 0.5
    for rows in (is_noisy, ~is_noisy):
        assert np.mean((low <= y)[rows] & (y <= high)[rows]) == pytest.approx(0.9, abs=0.05)
    assert np.mean((high - low)[is_noisy]) > 1.5 * np.mean((high - low)[~is_noisy])


@pytest.mark.parametrize("weights", [ONES, WEIGHTS])
@pytest.mark.parametrize("groups", [None, np.arange(N) // 4])
def test_out_of_bag_levels_leave_out_the_row_and_its_group(weights, groups, monkeypatch):
    seen, add_levels = [], _calibration.add_levels
    monkeypatch.setattr(_calibration, "add_levels", lambda *a: seen.append(a[-1]) or add_levels(*a))
    forest = QuantileForestRegressor(5, sampling="rows" if groups is None else "groups")
    forest.fit(X, Y, weights, groups=groups)
    expected = out_of_bag_levels(forest, X, Y, weights, np.arange(N) if groups is None else groups)
    kept = weights > 0
    assert_allclose(seen[-1], expected[kept][np.argsort(Y[kept], kind="stable")], atol=1e-12)


@pytest.mark.parametrize(("noise", "leaf"), [(0.01, 30), (10, 2)])
def test_calibration_mends_intervals_that_are_too_wide_or_too_narrow(noise, leaf):
    rng = np.random.default_rng(0)
    table = rng.random((4000, 2))
    y = table.sum(axis=1) + noise * rng.normal(size=4000)

    def coverage(calibrate):
        forest = QuantileForestRegressor(min_samples_leaf=leaf, calibrate=calibrate, random_state=0)
        low, high = forest.fit(table[::2], y[::2]).predict(table[1::2], [0.1, 0.9]).T
        return np.mean((low <= y[1::2]) & (y[1::2] <= high))

    assert abs(coverage(False) - 0.8) > 0.07
    assert coverage(True) == pytest.approx(0.8, abs=0.035)


def test_many_ties_do_not_narrow_the_intervals_of_other_rows():
    rng = np.random.default_rng(0)
    is_noisy = rng.random(3000) < 0.1
    forest = QuantileForestRegressor(20, random_state=0)
    forest.fit(is_noisy[:, None], is_noisy * rng.random(3000))
    assert_allclose(forest.predict([[0], [1]], [0.05, 0.95]), [[0, 0], [0.05, 0.95]], atol=0.04)


def test_calibration_needs_rows_out_of_bag():
    with pytest.raises(ValueError, match="calibrate=True needs out-of-bag rows"):
        fitted(bootstrap=False, calibrate=True)
    plain = fitted(bootstrap=False, calibrate=False).predict(NEW, SHARES)
    assert_array_equal(fitted(bootstrap=False).predict(NEW, SHARES), plain)


def test_a_warm_start_on_other_rows_calibrates_with_the_new_trees():
    forest = fitted(2, slice(50), warm_start=True).set_params(n_estimators=5).fit(X, Y)
    other = fitted(2, slice(70), warm_start=True).set_params(n_estimators=5).fit(X, Y)
    assert len(forest._curve) > N / 2
    assert_array_equal(forest._curve, other._curve)


def test_threads_chunks_containers_and_pickles_change_no_bit(monkeypatch):
    expected = fitted(n_jobs=1).predict(X, SHARES)
    forest = pickle.loads(pickle.dumps(fitted(n_jobs=3)))
    assert_array_equal(forest.predict(X, SHARES), expected)
    monkeypatch.setattr(_leaf_rows, "_MOST_PAIRS", 100)
    forest.fit(sparse.csr_array(X), Y)
    for table in (np.asfortranarray(X), sparse.csc_array(X)):
        assert_array_equal(forest.predict(table, SHARES), expected)


def test_each_tree_keeps_the_rows_of_its_own_fit():
    early, late = slice(50), slice(50, None)
    forest = fitted(2, early, warm_start=True, calibrate=False)
    forest.predict(NEW, SHARES)
    forest.set_params(n_estimators=5).fit(X[late], Y[late], WEIGHTS[late])
    data = [(X[early], Y[early], ONES[early])] * 2 + [(X[late], Y[late], WEIGHTS[late])] * 3
    fits = [(member.tree_, *own) for member, own in zip(forest, data, strict=True)]
    assert_array_equal(forest.predict(NEW, SHARES), forest_quantiles(fits, NEW, SHARES))
    del forest.estimators_[0]
    for model in (forest, pickle.loads(pickle.dumps(forest))):
        assert_array_equal(model.predict(NEW, SHARES), forest_quantiles(fits[1:], NEW, SHARES))
    forest.estimators_[0].fit(X, Y)
    with pytest.raises(ValueError, match="targets in its leaves are unknown"):
        forest.predict(NEW, SHARES)


def test_the_stored_rows_take_a_byte_each_in_small_trees():
    table, y = np.tile(X, (20, 1)), np.tile(Y, 20)
    plain, ours = (
        len(pickle.dumps(cls(20, max_depth=4).fit(table, y)))
        for cls in (RandomForestRegressor, QuantileForestRegressor)
    )
    assert ours - plain < len(y) * (20 + 8) + 12_000


@pytest.mark.parametrize(
    "change",
    [
        {"leaf_of_row": np.full(N, 200, np.uint8)},
        {"leaf_of_row": np.full(N, -1)},
        {"leaf_of_row": np.zeros(N, np.uint8)},
        {"leaf_of_row": np.zeros(N + 1, np.uint8)},
        {"targets": _leaf_rows.TrainingTargets(Y[1:], None)},
        {"targets": Y},
    ],
)
def test_damaged_rows_are_refused(change):
    rebuild, (kind, version, state) = fitted(1)[0].tree_.__reduce_ex__(5)
    with pytest.raises(ValueError, match="damaged"):
        rebuild(kind, version, state | change)


@pytest.mark.parametrize(
    ("values", "weights"),
    [(Y * np.nan, None), (Y[:0], None), (Y, WEIGHTS), (Y, ONES[1:]), (Y, ONES * 1e308)],
)
def test_damaged_targets_are_refused(values, weights):
    rebuild, (kind, version, _) = _leaf_rows.TrainingTargets(Y, None).__reduce_ex__(5)
    with pytest.raises(ValueError, match="damaged"):
        rebuild(kind, version, {"values": values, "weights": weights})


@pytest.mark.parametrize("bad", [[], [5, 95], -0.1, np.nan, "0.5", [[0.5]], [0.1, [0.5]], True])
def test_bad_quantiles(bad):
    with pytest.raises(ValueError, match="from 0 to 1"):
        fitted(1).predict(NEW, quantiles=bad)
