"""A rounded average inside another ensemble reads the user's labels, and not their codes."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import ensemble_core as ec
from ensemble_core.diagnostics import error_decomposition

X = np.random.default_rng(0).normal(size=(200, 3))
RANKS = np.digitize(X.sum(axis=1), [-1, 1])
LEVELS = ["low", "mid", "high"]
WORDS = np.array(LEVELS)[RANKS]
ORDERED = pd.Categorical.from_codes(RANKS, LEVELS, ordered=True)
TARGETS = {
    "series": pd.Series(ORDERED, index=np.arange(200)[::-1]),
    "categorical": ORDERED,
    "polars": pl.Series(WORDS, dtype=pl.Enum(LEVELS)),
    "arrow": pa.chunked_array([pa.array(ORDERED)]),
    "numbers": np.array([1, 2, 10])[RANKS],
}
TREES = [(f"m{j}", ec.ExtraTreeClassifier(max_depth=2, random_state=j)) for j in range(5)]
AVERAGE = ec.VotingClassifier(TREES, voting="average")
WHOLE = {"bootstrap": False, "random_state": 0}
ENSEMBLES = {
    "vote": ec.VotingClassifier([("v", AVERAGE)], weights="accuracy", cv=2),
    "deep": ec.VotingClassifier([("v", ec.VotingClassifier([("w", make_pipeline(AVERAGE))]))]),
    "views": ec.MultiViewClassifier([("v", AVERAGE, [0, 1, 2])]),
    "stack": ec.StackingClassifier([("v", AVERAGE)], cv=2),
    "bag": ec.BaggingClassifier(AVERAGE, 1, **WHOLE),
    "boost": ec.AdaBoostClassifier(AVERAGE, n_estimators=1, random_state=0),
    "mixture": ec.MixtureOfExpertsClassifier(
        [("v", ec.BaggingClassifier(AVERAGE, 1))], n_init=1, random_state=0
    ),
    "search": ec.VotingClassifier(
        [("v", GridSearchCV(ec.VotingClassifier(TREES), {"voting": ["average"]}, cv=2))]
    ),
}


@pytest.mark.parametrize("ensemble", ENSEMBLES.values(), ids=ENSEMBLES)
@pytest.mark.parametrize("target", ["series", "numbers"])
def test_a_member_predicts_as_it_does_alone(ensemble, target):
    y = TARGETS[target]
    (member,) = clone(ensemble).fit(X, y).estimators_
    assert_array_equal(member.predict(X), clone(member).fit(X, y).predict(X))


@pytest.mark.parametrize("y", TARGETS.values(), ids=TARGETS)
def test_the_ensemble_answers_with_the_members_labels(y):
    alone = clone(AVERAGE).fit(X, y).predict(X)
    assert_array_equal(clone(ENSEMBLES["deep"]).fit(X, y).predict(X), alone)


@pytest.mark.parametrize("ensemble", ENSEMBLES.values(), ids=ENSEMBLES)
def test_unordered_labels_are_refused(ensemble):
    with pytest.raises(ValueError, match="needs ordered classes"):
        clone(ensemble).fit(X, WORDS)


def test_a_warm_start_keeps_the_order():
    bag = ec.BaggingClassifier(AVERAGE, 1, warm_start=True, **WHOLE).fit(X, ORDERED)
    member = bag.set_params(n_estimators=2).fit(X, ORDERED).estimators_[1]
    assert_array_equal(member.predict(X), clone(member).fit(X, ORDERED).predict(X))


def test_a_frozen_neighbour_may_know_more_classes():
    other = FrozenEstimator(ec.DecisionTreeClassifier().fit(X[:2], ["absent", "low"]))
    vote = ec.VotingClassifier([("v", AVERAGE), ("o", other)], weights=[1, 0]).fit(X, ORDERED)
    assert_array_equal(vote.predict(X), clone(AVERAGE).fit(X, ORDERED).predict(X))


@pytest.mark.parametrize("voting", ["average", "hard"])
def test_members_that_missed_a_class_stay_aligned(voting):
    tree = ec.DecisionTreeClassifier(class_weight={"low": 2, "high": 3})
    member = ec.VotingClassifier([("t", tree)], voting=voting)
    x = RANKS[:, None]
    bag = ec.BaggingClassifier(member, 12, max_samples=3, random_state=0).fit(x, ORDERED)
    drawn = [np.isin(RANKS, RANKS[rows]) for rows in bag.estimators_samples_]
    assert not np.all(drawn)
    # A member is right on just the classes that it drew.
    shares = bag.predict_proba(x)[np.arange(200), np.searchsorted(bag.classes_, WORDS)]
    assert shares == pytest.approx(np.mean(drawn, axis=0))
    brier = error_decomposition(bag, x, WORDS).average_error
    assert brier == pytest.approx(2 * (1 - np.mean(drawn)))


def test_two_sides_have_an_order_whatever_the_labels():
    vote = ec.ApprovalVotingClassifier(AVERAGE).fit(X, WORDS)
    hard = clone(vote).set_params(estimator__voting="hard").fit(X, WORDS)
    assert_array_equal(vote.predict(X), hard.predict(X))
