"""Sampling, votes, out-of-bag estimates and warm starts."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris
from sklearn.metrics import r2_score

from ensemble_core import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    InvalidParameterError,
    RandomForestClassifier,
    RandomForestRegressor,
)
from tests.common import assert_same_tree, awkward_table, outputs, target_for

FORESTS = [RandomForestClassifier, RandomForestRegressor, ExtraTreesClassifier, ExtraTreesRegressor]
every_forest = pytest.mark.parametrize("cls", FORESTS)


def data_for(cls, n_rows=200, **options):
    rng = np.random.default_rng(0)
    X = awkward_table(rng, n_rows)
    return X, target_for(cls().criterion, rng, X, **options)


@every_forest
@pytest.mark.parametrize(("share", "n_draws"), [(0.1, 20), (0.7, 140)])
def test_a_member_is_the_tree_of_its_rows(cls, share, n_draws):
    X, y = data_for(cls)
    forest = cls(3, bootstrap=True, max_samples=share, random_state=0).fit(X, y)
    for member, rows in zip(forest, forest.estimators_samples_, strict=True):
        assert len(rows) == n_draws
        refitted = clone(member).fit(X, y, np.bincount(rows, minlength=len(X)))
        assert_same_tree(member.tree_, refitted.tree_)


def test_rows_are_drawn_in_proportion_to_their_weights():
    weights = np.array([0, 1, 2, 5]) / 8
    forest = RandomForestRegressor(20, max_samples=1000, random_state=0)
    drawn = np.concatenate(forest.fit(np.eye(4), range(4), weights).estimators_samples_)
    assert_allclose(np.bincount(drawn) / 20_000, weights, atol=0.01)
    assert 0 not in drawn


@pytest.mark.parametrize(("weight", "n_draws"), [(1 / 200, 100), (1e-300, 100), (1, 100), (3, 300)])
def test_a_share_of_the_weight_never_starves_the_sample(weight, n_draws):
    X, y = data_for(RandomForestRegressor)
    forest = RandomForestRegressor(1, max_samples=0.5).fit(X, y, np.full(200, weight))
    assert len(forest.estimators_samples_[0]) == n_draws


@pytest.mark.parametrize("bootstrap", [True, False])
def test_balanced_subsample_balances_each_tree(bootstrap):
    X, y = np.arange(100.0)[:, None], np.arange(100) < 20
    forest = RandomForestClassifier(4, class_weight="balanced_subsample", bootstrap=bootstrap)
    for member in forest.fit(X, y):
        assert_allclose(member.tree_.value[0, 0], [0.5, 0.5])


@pytest.mark.parametrize("n_outputs", [1, 2])
def test_soft_and_hard_votes(n_outputs):
    X, y = data_for(RandomForestClassifier, n_outputs=n_outputs)
    forest = RandomForestClassifier(7, max_depth=3, random_state=0).fit(X, y)
    shares = np.array([member.predict_proba(X) for member in forest])
    assert_allclose(forest.predict_proba(X), shares.mean(axis=0))
    votes = (shares.argmax(axis=-1)[..., None] == np.arange(3)).mean(axis=0)
    forest.set_params(voting="hard")
    assert_array_equal(forest.predict_proba(X), votes)
    assert_array_equal(forest.predict(X), votes.argmax(axis=-1).T)


@every_forest
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_out_of_bag_rows_use_only_the_trees_that_left_them_out(cls, container):
    X, y = data_for(cls)
    with pytest.warns(UserWarning, match="do not have OOB scores"):
        forest = cls(3, bootstrap=True, oob_score=True, random_state=0).fit(container(X), y)
    is_out = np.array([~np.isin(range(200), rows) for rows in forest.estimators_samples_])
    each = np.array([outputs(member, X).reshape(200, -1) for member in forest])
    with np.errstate(invalid="ignore"):
        expected = (each * is_out[..., None]).sum(axis=0) / is_out.sum(axis=0)[:, None]
    scored = is_out.any(axis=0)
    assert 0 < scored.sum() < 200
    if hasattr(forest, "classes_"):
        assert_allclose(forest.oob_decision_function_, expected)
        assert forest.oob_score_ == np.mean(expected[scored].argmax(axis=1) == y[scored])
    else:
        assert_allclose(forest.oob_prediction_, expected[:, 0])
        assert forest.oob_score_ == pytest.approx(r2_score(y[scored], expected[scored]))
    assert not hasattr(forest.set_params(oob_score=False).fit(X, y), "oob_score_")


def test_out_of_bag_metric_sees_labels_and_skips_rows_of_weight_zero():
    X, y = load_iris(return_X_y=True)
    y, weights = np.array(list("abc"))[y], np.arange(150) % 3 > 0
    forest = RandomForestClassifier(30, oob_score=lambda t, p: np.sum(t == p), random_state=0)
    without = clone(forest).fit(X[weights], y[weights])
    forest.fit(X, y, weights)
    assert 85 < forest.oob_score_ == without.oob_score_ <= 100
    assert_array_equal(forest.oob_decision_function_[~weights], forest.predict_proba(X[~weights]))


@every_forest
@pytest.mark.parametrize("between", [lambda f: f, lambda f: f.estimators_ and f, pickle.dumps])
def test_warm_start_equals_one_longer_fit(cls, between):
    X, y = data_for(cls)
    forest = between(cls(3, warm_start=True, random_state=0).fit(X, y))
    forest = pickle.loads(forest) if isinstance(forest, bytes) else forest
    forest.set_params(n_estimators=7).fit(X, y)
    assert_array_equal(outputs(forest, X), outputs(cls(7, random_state=0).fit(X, y), X))
    with pytest.warns(UserWarning, match="does not fit new trees"):
        forest.fit(X, y)
    with pytest.raises(ValueError, match="must be larger or equal"):
        forest.set_params(n_estimators=2).fit(X, y)


def test_warm_start_keeps_the_first_classes():
    X = np.arange(3.0)[:, None]
    forest = ExtraTreesClassifier(1, warm_start=True).fit(X, ["a", "b", "c"])
    forest.set_params(n_estimators=2).fit(X, ["c", "c", "b"])
    assert forest.predict_proba([[0]]).tolist() == [[0.5, 0, 0.5]]
    with pytest.raises(ValueError, match="unseen labels: \\['z'\\]"):
        forest.set_params(n_estimators=3).fit(X, ["a", "b", "z"])
    assert len(forest) == 2


@pytest.mark.parametrize("cls", [RandomForestClassifier, RandomForestRegressor])
def test_many_categories_win_splits_only_if_they_carry_signal(cls):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(400, size=2000), rng.normal(size=2000)])
    forest = cls(10, max_features=None, max_depth=1, categorical_features=[0], random_state=0)
    weak = (X[:, 1] + 3 * rng.normal(size=2000) > 0).astype(int)
    assert forest.fit(X, weak).feature_importances_.tolist() == [0, 1]
    assert forest.fit(X, X[:, 0] % 2).score(X, X[:, 0] % 2) > 0.95


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_importances_do_not_depend_on_the_scale_of_the_target(scale):
    X, y = data_for(RandomForestRegressor)
    forest = RandomForestRegressor(2, max_depth=3, random_state=0)
    expected = forest.fit(X, y).feature_importances_
    assert_allclose(forest.fit(X, y * scale).feature_importances_, expected)


def test_doubtful_settings_get_a_warning():
    with pytest.warns(UserWarning, match=r"low number \(1\)"):
        RandomForestClassifier(1, max_samples=0.01).fit(np.eye(2), [0, 1])
    with pytest.warns(UserWarning, match="not recommended for warm_start"):
        RandomForestClassifier(1, class_weight="balanced", warm_start=True).fit(np.eye(2), [0, 1])


def test_huge_targets_do_not_overflow_the_mean():
    y = np.array([-1.5e308, 1.5e308])
    assert_allclose(ExtraTreesRegressor(10).fit([[0], [1]], y).predict([[0], [1]]), y)


def test_digits_accuracy_matches_the_reference():
    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    train, test = order[:1438], order[1438:]
    forests = (RandomForestClassifier(20, max_depth=5, random_state=seed) for seed in range(8))
    scores = [forest.fit(X[train], y[train]).score(X[test], y[test]) for forest in forests]
    assert np.mean(scores) == pytest.approx(0.92, abs=0.02)


@pytest.mark.parametrize(
    ("params", "error", "message"),
    [
        ({"n_estimators": 0}, InvalidParameterError, "n_estimators"),
        ({"n_estimators": 10**12}, InvalidParameterError, "n_estimators"),
        ({"max_bins": 1}, InvalidParameterError, "max_bins"),
        ({"max_samples": 0}, InvalidParameterError, "max_samples"),
        ({"max_samples": 1e30}, ValueError, "max_samples"),
        ({"voting": "ranked"}, InvalidParameterError, "voting"),
        ({"bootstrap": False, "max_samples": 3}, ValueError, "bootstrap=False"),
        ({"bootstrap": False, "oob_score": True}, ValueError, "bootstrap=True"),
        ({"monotonic_cst": [1]}, ValueError, "2 features"),
        ({"monotonic_cst": [2, 0]}, ValueError, "-1, 0 or 1"),
        ({"monotonic_cst": {"a": 1}}, ValueError, "no feature names"),
        ({"monotonic_cst": [1, 0], "categorical_features": [0]}, ValueError, "no order"),
    ],
)
def test_bad_parameters(params, error, message):
    with pytest.raises(error, match=message):
        RandomForestClassifier(**params).fit(np.eye(2), [0, 1])
