"""VotingClassifier and VotingRegressor."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble as peer
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from ensemble_core import InvalidParameterError, VotingClassifier, VotingRegressor
from tests.reference import voting as reference
from tests.voting.common import (
    NAMES,
    X_REG,
    Y_REG,
    Scripted,
    X,
    Y,
    classifiers,
    regressors,
    row_numbers,
    scripted,
)

BALLOTS = ["hard", "soft", "approval", "ranked"]
# One row, three classes, three members.
WORKED = [[[0.40, 0.35, 0.25]], [[0.45, 0.40, 0.15]], [[0.00, 0.10, 0.90]]]


def vote_on(opinions, classes, **params):
    return VotingClassifier(scripted(opinions), **params).fit(row_numbers(len(classes)), classes)


@pytest.mark.parametrize(
    ("voting", "shares", "winner"),
    [
        ("hard", [2 / 3, 0, 1 / 3], 1),
        ("soft", [0.85 / 3, 0.85 / 3, 1.3 / 3], 5),
        ("approval", [2 / 3, 2 / 3, 1 / 3], 1),
        ("ranked", [4 / 6, 3 / 6, 2 / 6], 1),
        ("average", [2 / 3, 0, 1 / 3], 2),  # (1 + 1 + 5) / 3 is nearest to 2
    ],
)
def test_worked_vote(voting, shares, winner):
    vote = vote_on(WORKED, [1, 2, 5], voting=voting)
    assert_allclose(vote.vote_shares([[0]]), [shares])
    assert vote.predict([[0]]).tolist() == [winner]
    assert hasattr(vote, "predict_proba") == (voting == "soft")


@pytest.mark.parametrize("voting", BALLOTS)
@pytest.mark.parametrize("weights", [[1, 1, 1, 1], [0.1, 0.2, 0.3, 0], [0.7, 0.3, 0.4, 0.6]])
def test_vote_matches_exact_fractions(voting, weights):
    opinions = np.random.default_rng(0).multinomial(10, [0.25] * 4, size=(4, 120)) / 10
    rows = opinions.swapaxes(0, 1).tolist()
    shares = [reference.vote_shares(voting, row, weights) for row in rows]
    vote = vote_on(opinions, range(4), voting=voting, weights=weights)
    assert_allclose(vote.vote_shares(row_numbers(120)), np.array(shares, dtype=float), atol=1e-14)
    assert vote.predict(row_numbers(120)).tolist() == list(map(reference.first_largest, shares))
    vote.set_params(threshold=0.5, fallback=-1)
    assert vote.abstains(row_numbers(120)).tolist() == [2 * max(row) <= 1 for row in shares]


@pytest.mark.parametrize("voting", [*BALLOTS, "average"])
def test_order_of_members_and_equal_weights_do_not_matter(voting):
    rng = np.random.default_rng(1)
    opinions = rng.multinomial(5, [1 / 3] * 3, size=(6, 300)) / 5
    weights, rows = rng.integers(1, 4, size=6) / 10, row_numbers(300)

    def elect(order, weights):
        return vote_on(opinions[order], [1, 2, 3], voting=voting, weights=weights).predict(rows)

    for order in (rng.permutation(6) for _ in range(4)):
        assert_array_equal(elect(order, weights[order]), elect(np.arange(6), weights))
        assert_array_equal(elect(order, [0.7] * 6), elect(np.arange(6), None))


@pytest.mark.parametrize("voting", [*BALLOTS, "average"])
def test_one_tenth_and_two_tenths_tie_with_three(voting):
    for pair, single in (([[0, 1]], [[1, 0]]), ([[1, 0]], [[0, 1]])):
        vote = vote_on([pair, pair, single], [4, 9], voting=voting, weights=[0.1, 0.2, 0.3])
        assert vote.predict([[0]]).tolist() == [4]


@pytest.mark.parametrize("voting", ["hard", "soft"])
def test_classifier_agrees_with_scikit_learn(voting):
    params = {"estimators": classifiers(), "voting": voting, "weights": [2, 1, 1]}
    ours = VotingClassifier(**params).fit(X[::2], NAMES[::2])
    theirs = peer.VotingClassifier(**params).fit(X[::2], NAMES[::2])
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_allclose(ours.transform(X), theirs.transform(X))
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


def test_mean_and_median_by_hand():
    members = [(f"c{c}", DummyRegressor(strategy="constant", constant=c)) for c in (1, 2, 9)]

    def combined(**params):
        return VotingRegressor(members, **params).fit([[0]], [0]).predict([[0]])[0]

    assert combined() == pytest.approx(4)
    assert combined(weights=[1, 1, 2]) == pytest.approx(5.25)
    assert combined(aggregate="median") == 2
    assert combined(aggregate="median", weights=[1, 1, 3]) == 9
    assert combined(aggregate="median", weights=[0.1, 0.2, 0.3]) == 5.5


def test_fallback_label_keeps_its_type():
    opinions = [[[1, 0], [1, 0]], [[1, 0], [1, 0]], [[1, 0], [0, 1]]]
    for classes, label in (([3, 7], -1), ([3, 7], "unsure"), (["a", "b"], "unsure")):
        vote = vote_on(opinions, classes, threshold=2 / 3, fallback=label)
        assert vote.abstains([[0], [1]]).tolist() == [False, True]
        assert vote.predict([[0], [1]]).tolist() == [classes[0], label]


def test_fallback_estimator_answers_only_where_the_vote_abstains():
    table = pd.DataFrame(X, columns=list("abcd"), index=np.arange(150)[::-1])
    vote = VotingClassifier(classifiers(), threshold=0.9, fallback=SVC(C=0.1)).fit(table, NAMES)
    abstains = vote.abstains(table)
    plain = VotingClassifier(classifiers()).fit(X, NAMES).predict(X)
    expected = np.where(abstains, SVC(C=0.1).fit(X, NAMES).predict(X), plain)
    assert 0 < abstains.sum() < 150
    assert (expected != plain).any()
    assert_array_equal(vote.predict(table), expected)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_rounded_average_follows_an_ordered_categorical(library):
    order = ["low", "mid", "high"]
    y = pd.Series(pd.Categorical(order, order, ordered=True))
    y = y if library == "pandas" else pl.Series(order, dtype=pl.Enum(order))
    vote = vote_on([[[1, 0, 0]], [[0, 1, 0]]], y, voting="average")  # "high" and "low"
    assert vote.predict([[0]]).tolist() == ["mid"]


def test_ranked_vote_takes_a_decision_function():
    vote = VotingClassifier([("svm", SVC())], voting="ranked").fit(X, Y)
    ranks = SVC().fit(X, Y).decision_function(X).argsort(axis=1).argsort(axis=1)
    assert_allclose(vote.vote_shares(X), ranks / 2)


def test_dropped_member_takes_its_weight_with_it():
    vote = VotingClassifier(classifiers(), weights=[1, 5, 3]).set_params(bayes="drop").fit(X, Y)
    assert_allclose(vote.weights_, [0.25, 0.75])
    assert vote.named_estimators_.bayes == "drop"


@pytest.mark.parametrize("voting", [*BALLOTS, "average"])
def test_one_class(voting):
    vote = VotingClassifier(classifiers(), voting=voting).fit(X, np.full(150, 7))
    assert vote.predict(X[:2]).tolist() == [7, 7]
    assert vote.vote_shares(X[:1]).tolist() == [[1]]


def test_pickle_keeps_learned_weights_and_fallback():
    vote = VotingClassifier(classifiers(), weights="log_odds", threshold=0.9, fallback=SVC())
    copy = pickle.loads(pickle.dumps(vote.fit(X, NAMES)))
    assert_array_equal(copy.weights_, vote.weights_)
    assert_array_equal(copy.predict(X), vote.predict(X))


def test_failed_fit_leaves_the_vote_as_it_was():
    vote = VotingClassifier(classifiers(), weights="accuracy").fit(X, NAMES)
    before = vote.predict(X)
    with pytest.raises(ValueError, match="n_splits"):
        vote.set_params(cv=200).fit(X, Y)
    assert_array_equal(vote.predict(X), before)


@pytest.mark.parametrize(
    ("vote", "data"),
    [(VotingClassifier(classifiers()), (X, Y)), (VotingRegressor(regressors()), (X_REG, Y_REG))],
)
@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 1], "3 estimators, but 2 weights"),
        ([1, -1, 1], "not negative; member '(bayes|ridge)' has -1"),
        ([1, np.nan, 1], "member '(bayes|ridge)' has nan"),
        ([0, 0, 0], "all zero"),
        ("best", "'weights' parameter"),
    ],
)
def test_bad_weights(vote, data, weights, message):
    with pytest.raises(ValueError, match=message):
        clone(vote).set_params(weights=weights).fit(*data)


@pytest.mark.parametrize(
    ("params", "y", "message"),
    [
        ({"voting": "soft"}, Y, r"Member 'svm' \(SVC\) has no probabilities"),
        ({"voting": "approval"}, Y, r"Member 'svm' \(SVC\) has no probabilities"),
        ({"weights": "pool"}, Y, r"Member 'svm' \(SVC\) has no probabilities"),
        ({"threshold": 0.6}, Y, "threshold=0.6 needs a fallback"),
        ({"threshold": 0.6, "fallback": DummyRegressor()}, Y, "fallback estimator should be a cl"),
        ({"voting": "average"}, NAMES, "'setosa' are unordered"),
        ({"voting": "average"}, pd.Series(NAMES, dtype="category"), "unordered"),
        ({"voting": "average"}, pl.Series(NAMES, dtype=pl.Categorical), "unordered"),
        ({"svm": DummyRegressor()}, Y, "Member 'svm' should be a classifier"),
        ({}, Y[1:], "inconsistent numbers of samples"),
    ],
)
def test_bad_input_at_fit(params, y, message):
    vote = VotingClassifier([("bayes", GaussianNB()), ("svm", SVC())]).set_params(**params)
    with pytest.raises(ValueError, match=message):
        vote.fit(X, y)


@pytest.mark.parametrize("params", [{"threshold": 1}, {"eta": -1}, {"voting": "x"}, {"cv": 1}])
def test_bad_parameter(params):
    with pytest.raises(InvalidParameterError, match=next(iter(params))):
        VotingClassifier([("a", DummyClassifier())], **params).fit(X, Y)


@pytest.mark.parametrize("answer", [[np.nan, 1], [-1, 2], [0, 0], [np.inf, 1], [0.2, 0.3, 0.5]])
def test_bad_probabilities_name_their_member(answer):
    vote = vote_on([[[0.5, 0.5]], [answer]], [0, 1], voting="soft")
    with pytest.raises(ValueError, match="ember 'm1'"):
        vote.predict([[0]])


@pytest.mark.parametrize("wrap", [clone, make_pipeline, lambda svm: GridSearchCV(svm, {}, cv=2)])
def test_scores_for_pairs_are_not_taken_for_scores_of_classes(wrap):
    vote = VotingClassifier([("svm", wrap(SVC(decision_function_shape="ovo")))], voting="ranked")
    with pytest.raises(ValueError, match="member 'svm' must give one column for each"):
        vote.fit(X, Y).predict(X)


@pytest.mark.parametrize(
    ("labels", "fallback", "right"),
    [(["a", "b"], -1, 1), ([1, 2], "unsure", 1), ([1, 2], np.nan, 1), (["a", "b"], "b", 4)],
)
def test_score_takes_a_fallback_of_any_type(labels, fallback, right):
    members = [("p", Scripted([[1, 0], [1, 0]])), ("q", Scripted([[1, 0], [0, 1]]))]
    vote = VotingClassifier(members, threshold=0.5, fallback=fallback).fit(row_numbers(2), labels)
    assert vote.score(row_numbers(2), labels, sample_weight=[1, 3]) == right / 4
