"""The rules that learn weights, and the rows that they learn from."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import xlogy
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    PredefinedSplit,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC

from ensemble_core import VotingClassifier, VotingRegressor, voting
from tests.voting.common import NAMES, X_REG, Y_REG, X, Y, classifiers, regressors, row_numbers


def test_rules_by_hand():
    assert_allclose(voting.accuracy_weights([0.2, 0.6, 1]), [2 / 3, 1 / 3, 0])
    assert_allclose(voting.exponential_weights([0, 1, 2], np.log(2)), np.array([4, 2, 1]) / 7)
    # With three classes the odds 4, 1 and 1/4 are doubled: log 8, log 2, and below 0.
    assert_allclose(voting.log_odds_weights([0.2, 0.5, 0.8], 3), [3 / 4, 1 / 4, 0])


@pytest.mark.filterwarnings("error")
def test_extreme_errors_stay_finite():
    assert voting.exponential_weights([0.1, 0.9], 0).tolist() == [0.5, 0.5]
    assert voting.exponential_weights([50, 20, 1e300], 1e308).tolist() == [0, 1, 0]
    perfect, good, hopeless = voting.log_odds_weights([0, 0.1, 1])
    assert 1 > perfect > good > hopeless == 0


@pytest.mark.parametrize(
    ("rule", "args"),
    [(voting.accuracy_weights, ([1, 1],)), (voting.log_odds_weights, ([2 / 3, 0.9], 3))],
)
def test_useless_members_get_equal_weights(rule, args):
    with pytest.warns(UserWarning, match="equal weights"):
        assert rule(*args).tolist() == [0.5, 0.5]


@pytest.mark.parametrize("eta", [0.1, 3, 40])
def test_exponential_weights_minimise_their_objective(eta):
    rng = np.random.default_rng(0)
    errors = rng.random(5)

    def objective(w):
        return w @ errors + xlogy(w, 5 * w).sum(axis=-1) / eta

    best, others = voting.exponential_weights(errors, eta), rng.dirichlet(np.ones(5), 500)
    for step in (1, 1e-3):
        assert (objective(best + step * (others - best)) > objective(best)).all()


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("task", ["numbers", "classes"])
def test_pool_is_optimal(task, seed):
    """The loss is convex, so it is enough that no move towards one member lowers it."""
    rng = np.random.default_rng(seed)
    n_members, n_rows = rng.integers(2, 9), rng.choice([3, 60])
    rows = rng.random(n_rows)
    rows /= rows.sum()
    if task == "numbers":
        y = rng.normal(size=n_rows)
        answers = y + rng.normal(size=(n_members, n_rows)) * rng.lognormal(size=(n_members, 1))
        weights = voting.pool_weights(answers, y, sample_weight=rows)
        slopes = (answers - y) @ (rows * (weights @ answers - y))
    else:
        y = rng.integers(3, size=n_rows)
        answers = rng.dirichlet(np.full(3, 0.3), (n_members, n_rows))
        weights = voting.pool_weights(answers, y, sample_weight=rows)
        chances = answers[:, np.arange(n_rows), y]
        slopes = -chances @ (rows / (weights @ chances))
    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1)
    assert slopes.min() > weights @ slopes - 1e-6


def test_pool_treats_twins_alike_and_ignores_a_wild_member():
    found = voting.pool_weights([[1, 1], [1, 1], [-1, -1], [1e12, -1e12]], [0, 0])
    assert_allclose(found, [0.25, 0.25, 0.5, 0], atol=1e-4)


@pytest.mark.parametrize("rule", ["accuracy", "exponential", "log_odds", "pool"])
def test_classifier_weights_come_from_held_out_rows(rule):
    members = classifiers()
    vote = VotingClassifier(members, voting="soft", weights=rule, eta=4, cv=3).fit(X, NAMES)
    shares = [cross_val_predict(m, X, Y, cv=3, method="predict_proba") for _, m in members]
    errors = [np.mean(each.argmax(axis=1) != Y) for each in shares]
    expected = {
        "accuracy": voting.accuracy_weights(errors),
        "exponential": voting.exponential_weights(errors, 4),
        "log_odds": voting.log_odds_weights(errors, 3),
        "pool": voting.pool_weights(shares, Y),
    }[rule]
    assert_allclose(vote.errors_, errors)
    assert_allclose(vote.weights_, expected, atol=1e-8)
    whole = [clone(m).fit(X, Y).predict_proba(X) for _, m in members]
    assert_allclose(vote.predict_proba(X), np.average(whole, axis=0, weights=expected), atol=1e-8)


@pytest.mark.parametrize("rule", ["exponential", "pool"])
def test_regressor_errors_are_relative_to_the_variance(rule):
    vote = VotingRegressor(regressors(), weights=rule, eta=2).fit(X_REG, Y_REG)
    held_out = np.array([cross_val_predict(m, X_REG, Y_REG) for _, m in regressors()])
    errors = ((held_out - Y_REG) ** 2).mean(axis=1) / Y_REG.var()
    assert_allclose(vote.errors_, errors)
    pooled = voting.pool_weights(held_out, Y_REG)
    assert_allclose(
        vote.weights_, pooled if rule == "pool" else voting.exponential_weights(errors, 2)
    )
    linear = VotingRegressor(regressors()[:2], weights=rule)
    tiny = clone(linear).fit(X_REG, Y_REG * 1e-9)
    assert_allclose(tiny.weights_, linear.fit(X_REG, Y_REG).weights_, atol=1e-7)


def test_memorising_earns_nothing():
    rng = np.random.default_rng(0)
    noise, labels = rng.normal(size=(300, 3)), rng.integers(2, size=300)
    vote = VotingClassifier([("near", KNeighborsClassifier(1))], weights="accuracy")
    assert vote.fit(noise, labels).score(noise, labels) == 1
    assert 0.4 < vote.errors_[0] < 0.6


@pytest.mark.parametrize(
    ("cv", "routing"), [(4, False), (GroupKFold(4), False), (GroupKFold(4), True)]
)
def test_groups_are_held_out_together(cv, routing):
    rng = np.random.default_rng(0)
    groups = np.tile(np.arange(100), 3)
    copies, labels = rng.normal(size=(100, 3))[groups], rng.integers(2, size=100)[groups]
    vote = VotingClassifier([("near", KNeighborsClassifier(1))], weights="accuracy", cv=4)
    assert vote.fit(copies, labels).errors_[0] == 0
    with config_context(enable_metadata_routing=routing):
        assert vote.set_params(cv=cv).fit(copies, labels, groups=groups).errors_[0] > 0.3


def test_a_number_of_folds_takes_groups_with_routing_on():
    vote = VotingClassifier(classifiers(), weights="accuracy", cv=3)
    groups = np.arange(150) % 7
    expected = clone(vote).fit(X, Y, groups=groups).errors_
    with config_context(enable_metadata_routing=True):
        assert_array_equal(vote.fit(X, Y, groups=groups).errors_, expected)


class KnowsOnlyTheFuture(ClassifierMixin, BaseEstimator):
    """Right about exactly the rows that come after all of its training rows."""

    def fit(self, X, y):
        self.classes_, self.last_ = np.unique(y), X.max()
        return self

    def predict(self, X):
        return (X[:, 0] + (X[:, 0] <= self.last_)) % 2


def test_time_order_is_kept():
    times = row_numbers(60)
    vote = VotingClassifier([("seer", KnowsOnlyTheFuture())], weights="accuracy")
    assert vote.set_params(cv=TimeSeriesSplit(3)).fit(times, times[:, 0] % 2).errors_ == [0]
    assert vote.set_params(cv=KFold(3)).fit(times, times[:, 0] % 2).errors_ == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    "cv",
    [
        ShuffleSplit(3, test_size=0.5, random_state=0),
        PredefinedSplit(np.arange(150) % 3 - 1),
        KFold(3),  # each fold of the sorted rows lacks a class
    ],
)
@pytest.mark.parametrize("as_generator", [False, True])
def test_any_splitter(cv, as_generator):
    wrong = [GaussianNB().fit(X[a], Y[a]).predict(X[b]) != Y[b] for a, b in cv.split(X)]
    members = [("a", GaussianNB()), ("b", GaussianNB())]
    vote = VotingClassifier(members, weights="exponential", cv=cv.split(X) if as_generator else cv)
    assert_allclose(vote.fit(X, NAMES).errors_, np.concatenate(wrong).mean())


def test_row_weights_count_in_the_errors_and_zero_removes_a_row():
    weights = np.random.default_rng(0).integers(3, size=150)
    kept = weights > 0
    vote = VotingClassifier([("bayes", GaussianNB())], weights="accuracy")
    params = {"sample_weight": weights[kept]}
    wrong = cross_val_predict(GaussianNB(), X[kept], Y[kept], params=params) != Y[kept]
    assert_allclose(vote.fit(X, Y, weights).errors_, np.average(wrong, weights=weights[kept]))


def test_kernel_members_are_split_by_row_and_column():
    kernel = VotingClassifier([("svm", SVC(kernel="precomputed"))], weights="accuracy")
    plain = VotingClassifier([("svm", SVC(kernel="linear"))], weights="accuracy")
    assert_allclose(kernel.fit(X @ X.T, Y).errors_, plain.fit(X, Y).errors_)


def test_a_split_that_leaks_is_refused():
    vote = VotingClassifier(classifiers(), weights="accuracy", cv=[(np.arange(150), [0, 1])])
    with pytest.raises(ValueError, match="test rows are among its training rows"):
        vote.fit(X, Y)


@pytest.mark.parametrize("scale", [1e160, 1e-170])
@pytest.mark.parametrize("rule", ["exponential", "pool"])
def test_learned_weights_ignore_the_scale_of_the_target(rule, scale):
    members = [("near", KNeighborsRegressor(2)), ("far", KNeighborsRegressor(9))]
    plain, scaled = (
        VotingRegressor(members, weights=rule).fit(X_REG, Y_REG * factor) for factor in (1, scale)
    )
    assert_allclose(scaled.errors_, plain.errors_)
    assert_allclose(scaled.weights_, plain.weights_, atol=1e-9)
