"""Bags of our own trees, which the engine grows and predicts."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import Ridge

import ensemble_core as ec
from ensemble_core._tree.builder import Grower
from tests.bagging.common import FULL, LABELS, NEW, VALUES, WEIGHTS, X, twins
from tests.common import outputs

pytestmark = pytest.mark.filterwarnings("ignore:Some inputs", "ignore:When fitting")

BAGS = [
    {"oob_score": True},
    {"max_samples": 0.4, "max_features": 3, "bootstrap": False},
    {"max_features": 1.0, "bootstrap_features": True, "oob_score": True},
    {"max_features": 0.5, "bootstrap": False},
]


def assert_same_bags(bag, members, X, y, weights=None):
    fast, slow = (clone(bag).set_params(estimator=m).fit(X, y, weights) for m in members)
    assert fast._predictor() is not None and slow._predictor() is None
    assert_allclose(outputs(fast, NEW), outputs(slow, NEW), rtol=1e-12, atol=1e-12)
    assert_array_equal(fast.estimators_samples_, slow.estimators_samples_)
    assert_array_equal(fast.estimators_features_, slow.estimators_features_)
    for name in ("oob_score_", "oob_prediction_", "oob_decision_function_"):
        assert_allclose(getattr(fast, name, 0), getattr(slow, name, 0), atol=1e-12)


@pytest.mark.parametrize("weights", [None, WEIGHTS, WEIGHTS / 1000], ids=["no", "whole", "small"])
@pytest.mark.parametrize("options", BAGS)
@pytest.mark.parametrize(
    "tree",
    [
        {},
        {"max_features": 0.5, "min_samples_leaf": 3, "ccp_alpha": 0.01},
        {"class_weight": {3: 5, 7: 1, 100: 2}, "max_depth": 4},
        {"class_weight": "balanced", "max_depth": 4},
    ],
)
def test_the_engine_gives_the_generic_classifier(tree, options, weights):
    voting = "hard" if "class_weight" in tree else "soft"
    bag = ec.BaggingClassifier(n_estimators=4, random_state=0, voting=voting, **options)
    assert_same_bags(bag, twins(True, **tree), X, LABELS, weights)


@pytest.mark.parametrize("options", BAGS)
@pytest.mark.parametrize("y", [VALUES, np.column_stack([VALUES, LABELS])], ids=["one", "two"])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_the_engine_gives_the_generic_regressor(container, y, options):
    bag = ec.BaggingRegressor(n_estimators=4, random_state=0, **options)
    assert_same_bags(bag, twins(False, max_depth=6), container(X), y, WEIGHTS)


@pytest.mark.parametrize(
    "tree",
    [{"splitter": "random"}, {"monotonic_cst": [1, -1, 0, 1]}, {"categorical_features": [1]}],
)
def test_settings_that_count_columns_give_the_same_bag_on_both_paths(tree):
    table = np.abs(FULL).round()
    fast, slow = (
        ec.RandomSubspaceRegressor(member, 4, random_state=0).fit(table, VALUES).predict(table)
        for member in twins(False, **tree)
    )
    assert_array_equal(fast, slow)


@pytest.mark.parametrize("cls", [ec.BaggingClassifier, ec.RandomSubspaceRegressor])
def test_one_encoding_and_one_native_call(cls, monkeypatch):
    calls = []
    for name in ("__init__", "_run"):
        method = getattr(Grower, name)

        def spy(*args, name=name, original=method, **kwargs):
            calls.append(name)
            return original(*args, **kwargs)

        monkeypatch.setattr(Grower, name, spy)
    cls(n_estimators=12).fit(X, LABELS)
    assert calls == ["__init__", "_run"]


def test_a_bag_of_full_trees_is_a_forest_without_feature_draws():
    forest = ec.RandomForestClassifier(7, max_features=None, random_state=3).fit(X, LABELS)
    bag = ec.BaggingClassifier(n_estimators=7, random_state=3).fit(X, LABELS)
    assert_array_equal(bag.predict_proba(NEW), forest.predict_proba(NEW))


@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_members_are_real_trees_on_their_own_columns(voting):
    table = pd.DataFrame(X, columns=list("abcd")).assign(e=np.where(LABELS == 7, "x", "y"))
    member = ec.DecisionTreeClassifier(max_depth=2)
    bag = ec.RandomSubspaceClassifier(member, voting=voting, random_state=0).fit(table, LABELS)
    packed = bag.predict_proba(table)
    ballots = []
    for tree, columns in zip(bag, bag.estimators_features_, strict=True):
        own = table.iloc[:, columns].to_numpy(object)
        ballots.append(
            tree.predict_proba(own) if voting == "soft" else np.eye(3)[tree.predict(own)]
        )
    assert_allclose(packed, np.mean(ballots, axis=0))
    assert_array_equal(pickle.loads(pickle.dumps(bag)).predict_proba(table), packed)


def test_changing_the_lists_changes_the_predictions():
    bag = ec.RandomSubspaceRegressor(n_estimators=5, random_state=0).fit(FULL, VALUES)
    first, columns = bag[0], bag.estimators_features_[0]
    bag.estimators_ = [first]
    with pytest.raises(ValueError, match="Change both lists"):
        bag.predict(FULL)
    for own in (columns, np.array([3, 0])):
        bag.estimators_features_ = [own]
        assert_array_equal(bag.predict(FULL), first.predict(FULL[:, own]))
    ridge = Ridge().fit(FULL[:, :1], VALUES)
    bag.estimators_.append(ridge)
    bag.estimators_features_.append([0])
    expected = (first.predict(FULL[:, own]) + ridge.predict(FULL[:, :1])) / 2
    assert_allclose(bag.predict(FULL), expected)


def test_a_warm_start_may_change_the_kind_of_member():
    bag = ec.BaggingRegressor(n_estimators=2, warm_start=True, random_state=0).fit(FULL, VALUES)
    bag.set_params(estimator=Ridge(), n_estimators=3).fit(FULL, VALUES)
    bag.set_params(estimator=None, n_estimators=4).fit(FULL, VALUES)
    assert [isinstance(member, Ridge) for member in bag] == [False, False, True, False]
    assert_allclose(bag.predict(FULL), np.mean([member.predict(FULL) for member in bag], axis=0))


def test_the_ensemble_errs_no_more_than_its_average_member():
    bag = ec.BaggingRegressor(n_estimators=20, random_state=0).fit(X[:100], VALUES[:100])
    answers = np.array([member.predict(X[100:]) for member in bag])
    gain = np.mean((answers - VALUES[100:]) ** 2) - np.mean(
        (bag.predict(X[100:]) - VALUES[100:]) ** 2
    )
    assert gain == pytest.approx(answers.var(axis=0).mean())


def test_huge_targets_have_a_finite_mean():
    for member in twins(False):
        bag = ec.BaggingRegressor(member, random_state=0).fit(X, np.full(len(X), 1.7e308))
        assert_allclose(bag.predict(X), 1.7e308)


def test_a_bad_parameter_of_the_tree_is_named():
    with pytest.raises(ec.InvalidParameterError, match="max_depth"):
        ec.BaggingClassifier(ec.DecisionTreeClassifier(max_depth=0)).fit(X, LABELS)
