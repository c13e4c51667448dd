"""Condorcet's theorem, diversity and the decomposition of the squared error."""

from datetime import datetime, timedelta
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn import ensemble as peer
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

import ensemble_core as ec
from ensemble_core.diagnostics import diversity, error_decomposition, jury_accuracy
from tests.voting.common import (
    NAMES,
    X_REG,
    Y_REG,
    X,
    Y,
    classifiers,
    regressors,
    row_numbers,
    scripted,
)


def test_jury_by_hand():
    assert jury_accuracy(0.6, 3) == pytest.approx(0.6**3 + 3 * 0.6**2 * 0.4)
    assert jury_accuracy(0.6, 2) == pytest.approx(0.6**2 + 2 * 0.6 * 0.4 / 2)
    assert_allclose(jury_accuracy([0, 0.49, 0.5, 0.51, 1], 10**6), [0, 0, 0.5, 1, 1], atol=1e-9)


@pytest.mark.parametrize("p", [0.4, 0.55, 0.7])
@pytest.mark.parametrize("n_voters", [1, 4, 15, 50])
def test_simulated_juries(p, n_voters):
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=20_000)
    votes = np.where(rng.random((n_voters, len(truth))) < p, truth, 1 - truth)
    expected = jury_accuracy(p, n_voters)
    noise = np.sqrt(expected * (1 - expected) / len(truth))
    assert abs(np.mean(ec.voting.hard_vote(votes) == truth) - expected) < 4 * noise


@pytest.mark.parametrize(("p", "n_voters"), [(1.1, 3), (np.nan, 3), (0.5, 0), (0.5, 2.5)])
def test_bad_jury(p, n_voters):
    with pytest.raises(ValueError, match="must be a"):
        jury_accuracy(p, n_voters)


def test_diversity_by_hand():
    labels = np.array([[0, 0, 1, 1], [0, 1, 0, 1], [0, 0, 1, 1], [0, 0, 0, 0]])
    vote = ec.VotingClassifier(scripted(np.eye(2)[labels])).fit(row_numbers(2), ["no", "yes"])
    found = diversity(vote, row_numbers(4), ["no"] * 4)
    assert found.member_errors.tolist() == [0.5, 0.5, 0.5, 0]
    assert found.pairwise_disagreement[0].tolist() == [0, 0.5, 0, 0.5]
    assert found.disagreement == pytest.approx(2.5 / 6)
    assert_allclose(found.pairwise_error_correlation[0], [1, 0, 1, np.nan], atol=1e-12)
    assert found.error_correlation == pytest.approx(1 / 3)


def test_diversity_of_regressors():
    vote = ec.VotingRegressor(regressors()).fit(X_REG, Y_REG)
    predictions, found = vote.transform(X_REG).T, diversity(vote, X_REG, Y_REG)
    assert_allclose(found.pairwise_error_correlation, np.corrcoef(predictions - Y_REG))
    gaps = [np.mean((a - b) ** 2) for a, b in combinations(predictions, 2)]
    assert found.disagreement == pytest.approx(np.mean(gaps))


@pytest.mark.parametrize("seed", range(5))
def test_averaging_gains_the_spread(seed):
    weights = np.random.default_rng(seed).dirichlet(np.ones(3))
    vote = ec.VotingRegressor(regressors(), weights=weights).fit(X_REG[:40], Y_REG[:40])
    rows, y = X_REG[40:], Y_REG[40:]
    members, pooled = vote.transform(rows).T, vote.predict(rows)
    e_ens, e_ave = np.mean((pooled - y) ** 2), weights @ np.mean((members - y) ** 2, axis=1)
    assert e_ens < e_ave
    found = error_decomposition(vote, rows, y)
    spread = weights @ np.mean((members - pooled) ** 2, axis=1)
    assert_allclose(
        [found.ensemble_error, found.average_error, found.spread], [e_ens, e_ave, spread]
    )


def test_uncorrelated_errors_shrink_by_the_number_of_members():
    rows, errors = row_numbers(4), [[1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]]
    models = [(str(e), KNeighborsRegressor(1).fit(rows, e)) for e in errors]
    found = error_decomposition(ec.VotingRegressor.from_fitted(models), rows, np.zeros(4))
    assert (found.average_error, found.ensemble_error) == pytest.approx((1, 1 / 3))


@pytest.mark.parametrize(
    "model",
    [
        ec.VotingClassifier(classifiers(), voting="soft", weights=[1, 2, 3]),
        ec.VotingClassifier(classifiers()),
        ec.MixtureOfExpertsClassifier(classifiers()[:2], n_init=1, random_state=0),
        ec.MultiViewClassifier([("a", GaussianNB(), ["a"]), ("d", GaussianNB())], voting="soft"),
        ec.BaggingClassifier(n_estimators=3, max_samples=6, random_state=0),
        ec.BaggingClassifier(GaussianNB(), 3, max_samples=0.3, max_features=2, random_state=0),
        ec.RandomSubspaceClassifier(GaussianNB(), n_estimators=3, random_state=0),
        peer.RandomForestClassifier(3, random_state=0),
        peer.BaggingClassifier(GaussianNB(), 3, max_features=2, random_state=0),
    ],
    ids=lambda model: f"{type(model).__module__.partition('.')[0]}.{type(model).__name__}",
)
def test_classifiers_decompose_the_brier_score(model):
    table = pd.DataFrame(X, columns=list("abcd"))
    model.fit(table[::2], NAMES[::2])
    shares = getattr(model, "predict_proba", None) or model.vote_shares
    brier = ((shares(table) - np.eye(3)[Y]) ** 2).sum(axis=1).mean()
    found = error_decomposition(model, table, NAMES)
    assert found.ensemble_error == pytest.approx(brier)
    assert found.spread > 0
    assert 0 < diversity(model, table, NAMES).disagreement < 1


@pytest.mark.parametrize("voting", ["hard", "soft"])
def test_weights_of_a_scikit_learn_vote_count(voting):
    ours, theirs = (
        kind([("gone", "drop"), *classifiers()], voting=voting, weights=[9, 1, 2, 5]).fit(X, NAMES)
        for kind in (ec.VotingClassifier, peer.VotingClassifier)
    )
    expected = error_decomposition(ours, X, NAMES).ensemble_error
    assert error_decomposition(theirs, X, NAMES).ensemble_error == pytest.approx(expected)


def test_members_that_keep_the_users_labels():
    model = peer.AdaBoostClassifier(n_estimators=3, random_state=0).fit(X, Y + 1)
    errors = [1 - member.score(X, Y + 1) for member in model.estimators_]
    assert_allclose(diversity(model, X, Y + 1).member_errors, errors)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("kind", [ec.RandomForestClassifier, ec.RandomForestRegressor])
def test_forests_on_tables_with_categories_dates_and_gaps(container, kind):
    table = container(
        {
            "size": [None if row % 7 == 0 else X[row, 0] for row in range(150)],
            "name": [None if row % 5 == 0 else str(NAMES[row]) for row in range(150)],
            "day": [datetime(2020, 1, 1) + timedelta(int(10 * width)) for width in X[:, 3]],
        }
    )
    forest = kind(5, max_features=1, max_depth=2, random_state=0).fit(table, Y + 1)
    if hasattr(forest, "predict_proba"):
        squares = ((forest.predict_proba(table) - np.eye(3)[Y]) ** 2).sum(axis=1)
    else:
        squares = (forest.predict(table) - (Y + 1)) ** 2
    assert error_decomposition(forest, table, Y + 1).ensemble_error == pytest.approx(squares.mean())


def test_columns_in_another_order_are_refused():
    table = pd.DataFrame(X, columns=list("abcd"))
    forest = ec.RandomForestClassifier(3).fit(table, Y)
    with pytest.raises(ValueError, match="feature names"):
        diversity(forest, table[list("dcba")], Y)


def test_missing_views_are_left_out():
    line = [[0.0], [1.0]]
    members = [(name, LinearRegression()) for name in "ab"]
    model = ec.MultiViewRegressor(members).fit(ec.Views(line, line), [0, 1])
    views = ec.Views([[1], [3]], [[-1], None])
    found = error_decomposition(model, views, [0, 0])
    assert_allclose([found.ensemble_error, found.average_error], [4.5, 5])
    assert_allclose(found.member_errors, [5, 1])
    assert diversity(model, views, [0, 0]).disagreement == pytest.approx(4)


@pytest.mark.parametrize(
    "model",
    [ec.VotingRegressor(regressors(), aggregate="median"), ec.StackingRegressor(regressors())],
)
def test_only_an_average_has_a_decomposition(model):
    with pytest.raises(ValueError, match="does not average its members"):
        error_decomposition(model.fit(X_REG, Y_REG), X_REG, Y_REG)


@pytest.mark.parametrize("function", [diversity, error_decomposition])
def test_bad_input(function):
    vote = ec.VotingClassifier(classifiers())
    with pytest.raises(NotFittedError):
        function(vote, X, Y)
    with pytest.raises(ValueError, match="y has the label 'setosa'"):
        function(vote.fit(X, Y), X, NAMES)
    with pytest.raises(ValueError, match="150 rows, but y has 149"):
        function(vote, X, Y[1:])
    for other in (GaussianNB(), ec.ApprovalVotingClassifier(GaussianNB())):
        with pytest.raises(TypeError, match="is not one"):
            function(other.fit(X, Y), X, Y)


@pytest.mark.filterwarnings("ignore:overflow")  # the squared errors themselves are too large
@pytest.mark.parametrize("scale", [1e160, 1e-170])
def test_error_correlation_ignores_the_scale_of_the_target(scale):
    x, y = np.random.default_rng(0).normal(size=(2, 30, 1))
    vote = ec.VotingRegressor([(str(k), KNeighborsRegressor(k)) for k in (2, 5)])
    plain, scaled = (diversity(vote.fit(x, t), x, t) for t in (y[:, 0], y[:, 0] * scale))
    assert scaled.error_correlation == pytest.approx(plain.error_correlation)


@pytest.mark.parametrize("container", [list, np.array, pd.Series])
def test_a_bag_of_text_pipelines(container):
    member = make_pipeline(CountVectorizer(), MultinomialNB())
    bag = ec.BaggingClassifier(member, 3, random_state=0).fit(["good", "bad"] * 10, [1, 0] * 10)
    texts, y = container(["good", "bad", "bad", "good"]), [1, 0, 0, 0]
    assert_allclose(diversity(bag, texts, y).member_errors, [0.25] * 3)
    brier = 2 * np.mean((bag.predict_proba(texts)[:, 1] - y) ** 2)
    assert error_decomposition(bag, texts, y).ensemble_error == pytest.approx(brier)
