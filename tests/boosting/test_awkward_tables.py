"""The defaults on wide tables, uneven weights, wild targets, several targets and few rows."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_friedman1
from sklearn.metrics import log_loss, r2_score

from ensemble_core import BoostedTreesClassifier, BoostedTreesRegressor
from ensemble_core._data.grouping import Grouping
from ensemble_core._gbdt.defaults import resolve
from ensemble_core._gbdt.table_stats import TableStats
from tests.boosting.common import trees_of

X, Y = make_friedman1(2500, n_features=5, noise=1, random_state=0)
N = 700


def error(X, y=Y[:N], **params):
    model = BoostedTreesRegressor(random_state=0, **params).fit(X[: len(y)], y)
    return np.sqrt(np.mean((model.predict(X[1000:]) - Y[1000:]) ** 2))


@pytest.fixture(scope="module")
def clean():
    return error(X)


@pytest.mark.parametrize("params", [{}, {"n_estimators": 20, "colsample_bytree": 0.5}])
def test_constant_columns_cost_nothing(params):
    constants = np.tile([0, 7, np.nan], (2500, 100))
    assert error(np.hstack([X, constants]), **params) == error(X, **params)


@pytest.mark.parametrize("n_useless", [10, 11, 145, 146])
def test_useless_columns_cost_little_across_the_thresholds(clean, n_useless):
    noise = np.random.default_rng(0).integers(9, size=(2500, n_useless))
    assert error(np.hstack([X, noise])) < 1.12 * clean


def test_one_hot_columns_cost_little(clean):
    hot = np.eye(300)[np.random.default_rng(0).integers(300, size=2500)]
    assert error(np.hstack([X, hot])) < 1.08 * clean


@pytest.mark.parametrize(("count", "value"), [(1, 150), (1, 9999), (6, -9999), (1, 1e100)])
def test_wild_targets_leave_the_other_rows_learned(clean, count, value):
    with pytest.warns(UserWarning, match=f"{count} target.* clipped"):
        assert error(X, np.append(np.full(count, value), Y[count:N])) < 1.12 * clean


@pytest.mark.parametrize(("loss", "n_rows"), [("poisson", N), ("gamma", N), ("squared_error", 50)])
def test_a_wild_target_under_a_log_link_or_in_few_rows(loss, n_rows):
    y = Y[:n_rows].clip(1)
    with pytest.warns(UserWarning, match="clipped"):
        assert error(X, np.append(9999, y[1:]), loss=loss) < 1.25 * error(X, y, loss=loss)


def test_a_wild_validation_target_does_not_stop_the_fit():
    model, y_val = BoostedTreesRegressor(random_state=0), np.append(9999, Y[N + 1 : 1000])
    assert model.fit(X[:N], Y[:N], X_val=X[N:1000], y_val=y_val).score(X[1000:], Y[1000:]) > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_a_heavy_tail_keeps_its_mean(seed):
    rng = np.random.default_rng(seed)
    claims = (rng.random(2500) < 0.05) * rng.lognormal(5, 1.5, 2500)
    model = BoostedTreesRegressor(random_state=0).fit(X, claims)
    assert model.predict(X).sum() == pytest.approx(claims.sum())


def test_rare_large_targets_that_a_feature_explains_are_kept():
    flag = np.arange(2500) % 120 == 7
    table, y = np.column_stack([X, flag]), Y + 5000 * flag
    model = BoostedTreesRegressor(random_state=0).fit(table[:N], y[:N])
    assert model.predict(table[flag]).min() > 4500


@pytest.mark.parametrize("weight", [300, 1e7])
def test_one_heavy_row_leaves_the_other_rows_learned(weight):
    y, weights = Y > 14, np.append(weight, np.ones(N - 1))
    plain, weighted = (
        log_loss(
            y[N:], BoostedTreesClassifier(random_state=0).fit(X[:N], y[:N], w).predict_proba(X[N:])
        )
        for w in (None, weights)
    )
    assert weighted < 1.5 * plain


@pytest.mark.parametrize("params", [{}, {"n_folds": 1}])
def test_each_of_several_targets_is_learned_as_alone(params):
    noise = 1e4 * np.random.default_rng(0).normal(size=2500)
    model = BoostedTreesRegressor(random_state=0, **params)
    alone = model.fit(X[:N], Y[:N]).score(X[N:], Y[N:])
    noise_alone = model.fit(X[:N], noise[:N]).score(X[N:], noise[N:])
    first, second = model.fit(X[:N], np.column_stack([noise, Y])[:N]).predict(X[N:]).T
    assert r2_score(Y[N:], second) > alone - 0.015
    assert r2_score(noise[N:], first) == pytest.approx(noise_alone, abs=0.01)
    assert_array_equal(list(model.staged_predict(X[:5]))[-1], model.predict(X[:5]))
    assert model.feature_importances_.sum() == pytest.approx(1)


def test_no_cliff_at_the_rows_that_early_stopping_needs():
    below, above = (np.mean([error(X, Y[:n], tol=0) for n in ns]) for ns in ((58, 59), (60, 61)))
    assert 0.88 < below / above < 1.12


@pytest.mark.parametrize("policy", ["leafwise", "depthwise"])
def test_a_given_limit_lifts_the_automatic_one(policy):
    for given in ({"max_depth": 9}, {"max_leaves": 150}):
        model = BoostedTreesRegressor(
            n_estimators=1, min_samples_leaf=1, grow_policy=policy, **given
        )
        assert trees_of(model.fit(X, Y))[0].n_leaves > 100


def plan_of(n_rows, n_features):
    stats = TableStats(n_rows, np.full(n_features, 4), 1, 0, n_rows, True, Grouping())
    return resolve(BoostedTreesRegressor().get_params(), stats, False, 0)


@pytest.mark.parametrize(
    ("below", "above"),
    [((n - 1, 10), (n, 10)) for n in (3000, 8000, 100_000)]
    + [((5000, n), (5000, n + 1)) for n in (15, 150, 750, 1000)],
)
def test_sizes_change_gently_across_the_thresholds(below, above):
    first, second = (
        {recipe.params["splitter"]: recipe.params for recipe in plan_of(*size).recipes[:2]}
        for size in (below, above)
    )
    names = ("max_leaves", "min_samples_leaf", "colsample_bytree", "colsample_bynode", "max_bins")
    for splitter, params in first.items():
        for name in (*names, "max_depth", "learning_rate", "reg_lambda"):
            assert (params[name] or 0) == pytest.approx(second[splitter][name] or 0, rel=0.05), name
