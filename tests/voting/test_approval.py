"""Many classes from a binary learner."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge, RidgeClassifier, SGDClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier, OutputCodeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC, LinearSVC

from ensemble_core import ApprovalVotingClassifier, BoostedTreesClassifier
from ensemble_core._storage import rebuild
from tests.reference import voting as reference
from tests.voting.common import NAMES, Scripted, X, Y, logistic, row_numbers

PIXELS, DIGITS = (part[:400] for part in load_digits(return_X_y=True))


def test_worked_vote():
    # The learners for "a" and "c" claim the row, with 2p − 1 of 0.2 and 0.8; that for "b", −0.6.
    vote = ApprovalVotingClassifier(Scripted([[0, 1]])).fit(row_numbers(3), ["a", "b", "c"])
    for learner, p in zip(vote.estimators_, (0.6, 0.2, 0.9), strict=True):
        learner.scores = [[1 - p, p]]
    assert_allclose(vote.approvals([[0]]), [[2 / 9, 0, 2 / 9]])
    assert vote.predict([[0]]).tolist() == ["c"]
    vote.set_params(weights="margin")
    assert_allclose(vote.approvals([[0]]), [[0.8 / 9, 0, 1.4 / 9]])
    vote.estimators_[2].scores = [[0.4, 0.6]]
    assert vote.predict([[0]]).tolist() == ["a"]


@pytest.mark.parametrize("code", ["one_vs_all", "one_vs_one", "random"])
@pytest.mark.parametrize("weights", [None, "accuracy", "margin"])
def test_vote_matches_exact_count(code, weights):
    rng = np.random.default_rng(0)
    y = np.arange(80) % 4
    points = rng.normal(size=(80, 4)) + np.eye(4)[y]
    vote = ApprovalVotingClassifier(SVC(), code=code, weights=weights, cv=2, random_state=0)
    vote.fit(points, y)
    fresh = rng.normal(size=(60, 4))
    scores = [
        SVC().fit(points[sides[y] != 0], sides[y][sides[y] != 0]).decision_function(fresh)
        for sides in vote.code_.T
    ]
    accuracies = None if vote.errors_ is None else (1 - vote.errors_).round(12)
    expected = [
        reference.approval_vote(
            row,
            vote.code_.tolist(),
            {None: [1] * len(row), "accuracy": accuracies, "margin": "margin"}[weights],
        )
        for row in np.transpose(scores)
    ]
    assert vote.predict(fresh).tolist() == expected


def test_margins_of_one_against_all_elect_the_largest_score():
    ours = ApprovalVotingClassifier(SVC(), weights="margin").fit(PIXELS[:200], DIGITS[:200])
    theirs = OneVsRestClassifier(SVC()).fit(PIXELS[:200], DIGITS[:200])
    assert_array_equal(ours.predict(PIXELS), theirs.predict(PIXELS))


@pytest.mark.parametrize("learner", [LinearSVC(C=0.01), RidgeClassifier()], ids=repr)
def test_margins_of_pairs_never_overrule_a_class_that_beats_every_other(learner):
    vote = ApprovalVotingClassifier(learner, code="one_vs_one").fit(PIXELS[:200], DIGITS[:200])
    new, digits = PIXELS[200:], DIGITS[200:]
    plain, is_unbeaten = vote.predict(new), np.isclose(vote.approvals(new).max(axis=1), 1 / 45)
    weighted = vote.set_params(weights="margin").predict(new)
    assert is_unbeaten.mean() > 0.8
    assert_array_equal(weighted[is_unbeaten], plain[is_unbeaten])
    assert np.mean(weighted == digits) >= np.mean(plain == digits) - 0.01


def circle_of_wins():
    """The class b beats a by 0.2, c beats b by 0.8, and a beats c by 0.4."""
    vote = ApprovalVotingClassifier(Scripted([[0, 1]]), code="one_vs_one", weights="margin")
    vote.fit(row_numbers(3), ["a", "b", "c"])
    for learner, p in zip(vote.estimators_, (0.6, 0.3, 0.9), strict=True):
        learner.scores = [[1 - p, p]]
    return vote


def test_the_narrowest_defeat_wins_a_circle():
    assert_allclose(circle_of_wins().approvals([[0]]), [[0.75 / 3, 0, 0.5 / 3]])


def test_a_model_of_format_1_sums_its_margins_until_it_is_fitted_again():
    state = circle_of_wins().__getstate__()
    del state["_counts_objections"]
    old = rebuild("ApprovalVotingClassifier", 1, state)
    assert_allclose(old.approvals([[0]]), [[0.4 / 6, 0.2 / 6, 0.8 / 6]])
    assert old.fit(row_numbers(3), ["a", "b", "c"]).approvals([[0]]).max() == pytest.approx(1 / 3)


def test_accuracy_is_held_out():
    vote = ApprovalVotingClassifier(GaussianNB(), weights="accuracy", cv=3).fit(X, NAMES)
    folds = list(StratifiedKFold(3).split(X, Y))
    sides = [k == Y for k in range(3)]
    errors = np.array(
        [np.mean(cross_val_predict(GaussianNB(), X, s, cv=folds) != s) for s in sides]
    )
    assert_allclose(vote.errors_, errors)
    assert_allclose(vote.weights_, (1 - errors) / (1 - errors).sum())


def test_class_weight_is_keyed_by_the_classes_and_not_the_sides():
    keyed = ApprovalVotingClassifier(logistic(class_weight={"virginica": 9})).fit(X, NAMES)
    by_row = ApprovalVotingClassifier(logistic()).fit(X, NAMES, np.where(Y == 2, 9, 1))
    for ours, expected in zip(keyed.estimators_, by_row.estimators_, strict=True):
        assert_allclose(ours.coef_, expected.coef_)


@pytest.mark.parametrize("code", ["one_vs_all", "one_vs_one"])
def test_class_of_weight_zero_is_never_elected(code):
    vote = ApprovalVotingClassifier(logistic(), code=code).fit(X, Y, sample_weight=Y > 0)
    assert vote.classes_.tolist() == [0, 1, 2]
    assert set(vote.predict(X)) == {1, 2}


@pytest.mark.parametrize("code", ["one_vs_all", "one_vs_one", "random"])
@pytest.mark.parametrize("n_classes", [1, 2])
def test_one_or_two_classes(code, n_classes):
    rows = slice(50 * n_classes)
    vote = ApprovalVotingClassifier(SVC(), code=code).fit(X[rows], NAMES[rows])
    assert vote.score(X[rows], NAMES[rows]) == 1


@pytest.mark.parametrize("code", ["one_vs_all", "one_vs_one"])
def test_precomputed_kernel(code):
    kernel = ApprovalVotingClassifier(SVC(kernel="precomputed"), code=code, weights="accuracy")
    plain = clone(kernel).set_params(estimator__kernel="linear").fit(X, Y)
    assert_array_equal(kernel.fit(X @ X.T, Y).predict(X[::3] @ X.T), plain.predict(X[::3]))


@pytest.mark.parametrize("size", [4, 12, None])
def test_random_code_separates_the_classes_with_distinct_questions(size):
    vote = ApprovalVotingClassifier(Scripted([]), code="random", n_estimators=size, random_state=0)
    code = vote.fit(PIXELS, DIGITS).code_
    assert code.shape == (10, size or 34)
    assert len(np.unique(code, axis=0)) == 10
    assert np.unique(code * code[0], axis=1).shape == code.shape


def test_random_state_seeds_the_learners():
    vote = ApprovalVotingClassifier(SGDClassifier(), weights="margin", random_state=0)
    assert_array_equal(vote.fit(X, Y).approvals(X), clone(vote).fit(X, Y).approvals(X))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"code": [[1, 1], [-1, 1], [-1, 1]]}, "classes 'versicolor' and 'virginica' apart"),
        ({"code": [[1, 1], [-1, 0], [0, -1]]}, "classes 'versicolor' and 'virginica' apart"),
        ({"code": [[1, 1, 1], [-1, 1, 1], [-1, -1, 1]]}, "Column 2 of code needs both"),
        ({"code": [[1], [-1]]}, "2 rows, but there are 3 classes"),
        ({"code": [[2], [1], [0]]}, r"matrix of \+1, -1 and 0"),
        ({"code": [[1, -1], [1], [-1, 1]]}, r"matrix of \+1, -1 and 0"),
        ({"code": "random", "n_estimators": 4}, "from 2, to tell them apart, to 3"),
        ({"n_estimators": 3}, "only for code='random'"),
        ({"estimator": Ridge()}, "should be a classifier"),
        ({"estimator": FrozenEstimator(SVC().fit(X, Y))}, "not frozen"),
        ({"estimator": OutputCodeClassifier(SVC()), "weights": "margin"}, "has no margin"),
    ],
)
def test_bad_input(params, message):
    with pytest.raises(ValueError, match=message):
        ApprovalVotingClassifier(SVC()).set_params(**params).fit(X, NAMES)


@pytest.mark.parametrize("n_classes", [2, 10])
@pytest.mark.parametrize("weights", [None, "accuracy", "margin"])
@pytest.mark.parametrize("code", ["one_vs_all", "one_vs_one"])
def test_the_predicted_class_leads_the_decision_function(code, weights, n_classes):
    vote = ApprovalVotingClassifier(GaussianNB(), code=code, weights=weights, cv=2)
    vote.fit(PIXELS[:200], DIGITS[:200] % n_classes)
    values = vote.decision_function(PIXELS)
    assert values.shape == ((400,) if n_classes == 2 else (400, 10))
    assert_array_equal(values > 0 if n_classes == 2 else values.argmax(1), vote.predict(PIXELS))


def test_worked_decision_function():
    vote = ApprovalVotingClassifier(Scripted([[0, 1]])).fit(row_numbers(3), ["a", "b", "c"])
    for learner, p in zip(vote.estimators_, (0.6, 0.2, 0.9), strict=True):
        learner.scores = [[1 - p, p]]
    # The summed scores are 0, −1.6 and 1.2, and one approval is 1/9.
    expected = [2 / 9, -1.6 / 2.6 / 27, 2 / 9 + 1.2 / 2.2 / 27]
    assert_allclose(vote.decision_function([[0]]), [expected])
    vote.weights_ = np.array([0.34, 0.33, 0.33])
    assert vote.decision_function([[0]]).argmax() == 0


def test_a_weightless_class_is_last_in_the_decision_function():
    vote = ApprovalVotingClassifier(GaussianNB()).fit(PIXELS, DIGITS, sample_weight=DIGITS != 3)
    assert (vote.decision_function(PIXELS).argmin(axis=1) == 3).all()


RISING = BoostedTreesClassifier(n_estimators=30, monotonic_cst=[1, 1], random_state=0)
POINTS = np.random.default_rng(0).normal(size=(300, 2))


def test_the_later_class_of_a_pair_is_the_positive_one():
    y = np.digitize(POINTS.sum(axis=1), [-1, 1])
    vote = ApprovalVotingClassifier(RISING, code="one_vs_one").fit(POINTS, y)
    assert vote.code_.tolist() == [[-1, -1, 0], [1, 0, -1], [0, 1, 1]]
    theirs = OneVsOneClassifier(RISING).fit(POINTS, y)
    for ours, expected in zip(vote.estimators_, theirs.estimators_, strict=True):
        assert_array_equal(ours.predict_proba(POINTS), expected.predict_proba(POINTS))
    assert vote.score(POINTS, y) > 0.9


@pytest.mark.parametrize("code", ["one_vs_all", "one_vs_one", "random"])
def test_two_classes_are_the_learner_alone(code):
    y = np.where(POINTS.sum(axis=1) > 0, "yes", "no")
    vote = ApprovalVotingClassifier(RISING, code=code).fit(POINTS, y)
    assert vote.code_.tolist() == [[-1], [1]]
    assert_array_equal(vote.predict(POINTS), clone(RISING).fit(POINTS, y).predict(POINTS))
