"""Out-of-bag permutation importances."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError

import ensemble_core as ec
from ensemble_core.explain import _permutation, oob_importances
from tests.common import awkward_table, target_for
from tests.reference.shuffles import falls_of_score

N = 120
RNG = np.random.default_rng(0)
X = awkward_table(RNG, N)
Y = target_for("squared_error", RNG, X)
FOREST = ec.RandomForestRegressor(6, random_state=0).fit(X, Y)


@pytest.mark.parametrize("n_outputs", [1, 2])
@pytest.mark.parametrize("container", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("cls", [ec.RandomForestClassifier, ec.ExtraTreesRegressor])
def test_equal_to_shuffling_each_column_and_scoring_again(cls, container, n_outputs):
    rng = np.random.default_rng(1)
    y, weights = target_for(cls().criterion, rng, X, n_outputs=n_outputs), rng.random(N)
    forest = cls(4, bootstrap=True, categorical_features=[3], random_state=0).fit(X, y)
    result = oob_importances(forest, container(X), y, sample_weight=weights)
    expected = falls_of_score(forest, X, y, weights)
    assert_allclose(result.importances, expected, atol=1e-12)
    assert_allclose(result.importances_mean, expected.mean(axis=1), atol=1e-12)
    assert_allclose(result.importances_std, expected.std(axis=1), atol=1e-12)


def test_noise_of_many_values_is_not_favoured():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"signal": rng.integers(2, size=2000), "number": rng.random(2000)})
    table["category"] = pd.Categorical(rng.integers(200, size=2000))
    y = np.where(table["signal"] ^ (rng.random(2000) < 0.25), "yes", "no")
    forest = ec.RandomForestClassifier(30, random_state=0).fit(table, y)
    assert forest.feature_importances_.argmin() == 0
    signal, *noise = oob_importances(forest, table, y).importances_mean
    assert signal > 0.08
    assert_allclose(noise, 0, atol=0.015)


def test_the_name_of_a_group_matters_only_if_the_draws_ignore_groups():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(150), 6)
    table, y = np.column_stack([groups, rng.random(900)]), rng.normal(size=150)[groups]
    forest = ec.QuantileForestRegressor(20, random_state=0)
    assert oob_importances(forest.fit(table, y), table, y).importances_mean[0] > 0.7
    forest.set_params(sampling="groups").fit(table, y, groups=groups)
    assert oob_importances(forest, table, y).importances_mean[0] < 0.25


def test_threads_batches_and_pickles_change_no_bit(monkeypatch):
    expected = oob_importances(FOREST, X, Y).importances
    monkeypatch.setattr(_permutation, "_MOST_PAIRS", 1)
    for n_jobs in (1, 4):
        forest = pickle.loads(pickle.dumps(FOREST)).set_params(n_jobs=n_jobs)
        assert_array_equal(oob_importances(forest, X, Y).importances, expected)
    forest.estimators_ = forest.estimators_[2:]
    assert_array_equal(oob_importances(forest, X, Y).importances, expected[:, 2:])


def test_rows_of_weight_zero_play_no_part():
    kept = np.arange(N) % 3 > 0
    y = np.where(kept, Y, 1e300)
    forest = ec.RandomForestRegressor(4, random_state=0)
    expected = oob_importances(forest.fit(X[kept], y[kept]), X[kept], y[kept]).importances
    assert_allclose(oob_importances(forest.fit(X, y, kept), X, y).importances, expected)


@pytest.mark.parametrize("scale", [2.0**-700, 2.0**700, 0])
def test_any_scale_of_the_target(scale):
    forest = ec.RandomForestRegressor(6, random_state=0).fit(X, Y * scale)
    expected = oob_importances(FOREST, X, Y).importances * bool(scale)
    assert_allclose(oob_importances(forest, X, Y * scale).importances, expected)


@pytest.mark.parametrize(
    ("table", "y"),
    [(X[1:], Y[1:]), (X, Y[1:]), (X[::-1], Y[::-1]), (X[::-1], Y), (X + 1, Y), (X, Y + 1e-9)],
)
def test_other_rows_are_refused(table, y):
    with pytest.raises(ValueError, match="X and y of the fit"):
        oob_importances(FOREST, table, y)


@pytest.mark.parametrize(
    "params", [{"bootstrap": False}, {"sampling": "without_replacement", "max_samples": 1.0}]
)
def test_a_forest_with_no_rows_out_of_bag_is_refused(params):
    with pytest.raises(ValueError, match="no out-of-bag rows"):
        oob_importances(ec.RandomForestRegressor(2, **params).fit(X, Y), X, Y)


def test_other_models_are_refused():
    with pytest.raises(TypeError, match="not DecisionTreeRegressor"):
        oob_importances(ec.DecisionTreeRegressor().fit(X, Y), X, Y)
    with pytest.raises(NotFittedError):
        oob_importances(ec.RandomForestRegressor(), X, Y)
