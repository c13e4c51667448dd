"""Mixtures of experts."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.stats import norm
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVC

import ensemble_core as ec
from ensemble_core.voting._gate import PENALTY, LinearGate, Standardised, column_moments
from tests.voting.common import logistic

RNG = np.random.default_rng(0)
X, X_NEW = RNG.normal(size=(2, 300, 2))
Y = abs(X[:, 0]) + RNG.normal(0, 0.05, 300)
LINES = [("a", LinearRegression()), ("b", LinearRegression())]


def mixture(experts=LINES, **params):
    return ec.MixtureOfExpertsRegressor(experts, random_state=0, **params)


@pytest.mark.parametrize("gate", [None, logistic(C=100)])
def test_two_lines_learn_a_bend_that_their_average_cannot(gate):
    model, truth = mixture(gate=gate).fit(X, Y), abs(X_NEW[:, 0])
    assert ec.VotingRegressor(LINES).fit(X, Y).score(X_NEW, truth) < 0.1
    assert model.score(X_NEW, truth) > 0.99
    assert_allclose(sorted(expert.coef_[0] for expert in model.estimators_), [-1, 1], atol=0.03)
    assert_allclose(model.variances_, 0.05**2, rtol=0.3)


def test_classifier_learns_quadrants_that_a_soft_vote_cannot():
    y, truth = (np.where(rows.prod(axis=1) > 0, "same", "other") for rows in (X, X_NEW))
    experts = [(name, logistic(C=100)) for name in "ab"]
    model = ec.MixtureOfExpertsClassifier(experts, random_state=0).fit(X, y)
    assert ec.VotingClassifier(experts, voting="soft").fit(X, y).score(X_NEW, truth) < 0.7
    assert model.score(X_NEW, truth) > 0.92
    shares = [expert.predict_proba(X_NEW) for expert in model.estimators_]
    expected = np.einsum("nm,mnk->nk", model.gate_weights(X_NEW), shares)
    assert_allclose(model.predict_proba(X_NEW), expected)


def test_prediction_and_likelihood_follow_their_formulas():
    model = mixture().fit(X, Y)
    gate = model.gate_weights(X)
    means = np.column_stack([expert.predict(X) for expert in model.estimators_])
    assert_allclose(model.predict(X), (gate * means).sum(axis=1))
    densities = (gate * norm.pdf(Y[:, None], means, np.sqrt(model.variances_))).sum(axis=1)
    assert model.log_likelihood_ == pytest.approx(np.log(densities).mean())


def test_more_rounds_raise_the_likelihood():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        found = [mixture(max_iter=n, n_init=1).fit(X, Y).log_likelihood_ for n in (1, 2, 3, 4)]
    assert (np.diff(found) > 0).all()


def test_frozen_experts_train_only_the_gate():
    left = X[:, 0] < 0
    experts = [
        (name, FrozenEstimator(LinearRegression().fit(X[rows], Y[rows])))
        for name, rows in (("left", left), ("right", ~left))
    ]
    model = mixture(experts).fit(X, Y)
    assert_allclose(model.gate_weights([[-1, 0], [1, 0]]), np.eye(2), atol=0.01)


def test_units_do_not_matter():
    expected = mixture().fit(X, Y).predict(X_NEW)
    scaled = mixture().fit(X * 1e-6 + 1, Y * 1e-9).predict(X_NEW * 1e-6 + 1)
    assert_allclose(scaled * 1e9, expected, atol=1e-3)


def test_whole_weights_repeat_rows():
    weights = np.random.default_rng(1).integers(3, size=300)
    repeated = mixture().fit(X.repeat(weights, axis=0), Y.repeat(weights))
    assert_allclose(mixture().fit(X, Y, weights).predict(X_NEW), repeated.predict(X_NEW), atol=1e-4)


def test_seeded_fit_repeats_and_pickles():
    model = mixture().fit(X, Y)
    assert_array_equal(
        pickle.loads(pickle.dumps(model)).predict(X), clone(model).fit(X, Y).predict(X)
    )


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_default_gate_is_logistic_regression_on_standardised_features(container):
    rng = np.random.default_rng(2)
    values = rng.normal(3, 2, (90, 3)) * (rng.random((90, 3)) < 0.6)
    values[::9, 0] = np.nan
    masses = rng.dirichlet(np.ones(3), 90)
    centre, scale = column_moments(container(values), np.ones(90))
    design = Standardised(container(values), centre, scale)
    gate = LinearGate(centre, scale, np.zeros((4, 3)))._refit(design, masses)
    plain = np.nan_to_num((values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0))
    expected = logistic(C=1 / PENALTY, tol=1e-10)
    expected.fit(plain.repeat(3, axis=0), np.tile(range(3), 90), masses.ravel())
    assert_allclose(gate.predict_proba(container(values)), expected.predict_proba(plain), atol=1e-6)


def test_bad_input():
    with pytest.raises(TypeError, match="does not support sample weights.*'near'"):
        mixture([*LINES, ("near", KNeighborsRegressor())]).fit(X, Y)
    with pytest.raises(ValueError, match=r"'svm' \(SVC\) has no probabilities"):
        ec.MixtureOfExpertsClassifier([("svm", SVC())]).fit(X, Y > 1)
    with pytest.raises(ValueError, match="default gate needs a table of numbers"):
        mixture().fit(["some", "text"], [1, 2])


@pytest.mark.parametrize("scale", [1e160, 1e-170])
def test_a_mixture_follows_the_scale_of_the_target(scale):
    x = np.linspace(-1, 1, 60)[:, None]
    steps = ec.MixtureOfExpertsRegressor([(n, DummyRegressor()) for n in "ab"], random_state=0)
    expected = steps.fit(x, x[:, 0] ** 3).predict(x)
    assert_allclose(steps.fit(x, x[:, 0] ** 3 * scale).predict(x) / scale, expected, atol=1e-5)


def test_an_expert_that_memorises_gets_only_the_rows_that_it_predicts_better():
    def truth(rows):
        return np.where(rows[:, 0] < 0, 3 * rows[:, 1], 6 * np.sign(np.sin(2 * rows[:, 1])))

    y = truth(X) + np.random.default_rng(0).normal(0, 0.5, 300)
    experts = [LINES[0], ("tree", ec.DecisionTreeRegressor())]
    model = mixture(experts).fit(X, y)
    assert_allclose(model.gate_weights([[-1.5, 0], [1.5, 0]]), np.eye(2), atol=0.1)
    assert model.variances_.min() > 0.1


@pytest.mark.parametrize("repeats", [1, 3])
def test_a_deep_tree_does_not_take_over_a_linear_problem(repeats):
    y = X.sum(axis=1) + np.random.default_rng(0).logistic(size=300) > 0
    experts = [("line", logistic()), ("tree", ec.DecisionTreeClassifier())]
    model = ec.MixtureOfExpertsClassifier(experts, n_init=1, random_state=0)
    model.fit(X.repeat(repeats, axis=0), y.repeat(repeats))
    assert model.gate_weights(X_NEW)[:, 0].mean() > 0.7
