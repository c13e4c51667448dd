"""Votes over models that were fitted elsewhere."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from ensemble_core import VotingClassifier, VotingRegressor, voting
from tests.voting.common import NAMES, X_REG, Y_REG, X, Y, regressors

EVEN = np.arange(150) % 2 == 0
X_NEW, Y_NEW = X[~EVEN], NAMES[~EVEN]


def sites(template=None):
    """Three sites that have each never seen one class."""
    masks = [EVEN & (absent != Y) for absent in range(3)]
    return [
        (f"site{k}", clone(template or GaussianNB()).fit(X[mask], NAMES[mask]))
        for k, mask in enumerate(masks)
    ]


def widened(models):
    return [np.insert(m.predict_proba(X_NEW), k, 0, axis=1) for k, (_, m) in enumerate(models)]


def test_sites_are_aligned_by_their_classes():
    models = sites()
    vote = VotingClassifier.from_fitted(models, voting="soft")
    assert vote.classes_.tolist() == ["setosa", "versicolor", "virginica"]
    assert vote.n_features_in_ == 4
    assert_allclose(vote.predict_proba(X_NEW), np.mean(widened(models), axis=0))


@pytest.mark.parametrize(
    ("kind", "template"),
    [("hard", SVC()), ("ranked", SVC()), ("soft", GaussianNB()), ("approval", GaussianNB())],
)
def test_the_vote_beats_every_site(kind, template):
    models = sites(template)
    assert max(model.score(X_NEW, Y_NEW) for _, model in models) < 0.67
    assert VotingClassifier.from_fitted(models, voting=kind).score(X_NEW, Y_NEW) > 0.85


def test_a_site_that_saw_one_class():
    lonely = GaussianNB().fit(X[:50], ["rose"] * 50)
    vote = VotingClassifier.from_fitted([*sites(), ("lonely", lonely)], voting="soft")
    assert vote.classes_[0] == "rose"
    assert_allclose(vote.predict_proba(X_NEW)[:, 0], 1 / 4)


@pytest.mark.parametrize("rule", ["accuracy", "exponential", "log_odds"])
def test_reported_errors_equal_measured_ones(rule):
    models = sites()
    errors = [1 - model.score(X_NEW, Y_NEW) for _, model in models]
    measured = VotingClassifier.from_fitted(models, X_NEW, Y_NEW, weights=rule)
    reported = VotingClassifier.from_fitted(models, errors=errors, weights=rule)
    assert_allclose(measured.errors_, errors)
    assert_allclose(reported.weights_, measured.weights_)
    assert np.ptp(reported.weights_) > 0


def test_pool_from_shared_rows():
    models = sites()
    vote = VotingClassifier.from_fitted(models, X_NEW, Y_NEW, weights="pool", voting="soft")
    assert_allclose(vote.weights_, voting.pool_weights(widened(models), Y[~EVEN]), atol=1e-9)


def test_models_are_never_refitted():
    models = sites()
    stored = pickle.dumps(models)
    vote = VotingClassifier.from_fitted(models, voting="soft")
    shuffled = np.random.default_rng(0).permutation(NAMES)
    for copy in (clone(vote).fit(X, shuffled), pickle.loads(pickle.dumps(vote))):
        assert_array_equal(copy.predict_proba(X), vote.predict_proba(X))
    assert cross_val_score(vote, X_NEW, Y_NEW).mean() == pytest.approx(vote.score(X_NEW, Y_NEW))
    assert pickle.dumps(models) == stored


def test_fitted_fallback():
    expert = SVC().fit(X, NAMES)
    vote = VotingClassifier.from_fitted(sites(), threshold=0.9, fallback=expert)
    assert vote.abstains(X).all()
    assert_array_equal(vote.predict(X), expert.predict(X))


def test_regressors():
    models = [(name, model.fit(X_REG, Y_REG)) for name, model in regressors()]
    vote = VotingRegressor.from_fitted(
        models, errors=[0, 1, 2], weights="exponential", eta=np.log(2)
    )
    predictions = np.array([model.predict(X_REG) for _, model in models])
    assert_allclose(vote.predict(X_REG), [4, 2, 1] @ predictions / 7)
    measured = VotingRegressor.from_fitted(models, X_REG, Y_REG)
    assert_allclose(measured.errors_, [1 - model.score(X_REG, Y_REG) for _, model in models])


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"weights": "pool", "errors": [0.1] * 3}, "errors alone are not enough"),
        ({"weights": "accuracy"}, "needs X and y, or errors"),
        ({"errors": [0.1] * 3}, "errors need a rule"),
        ({"weights": "accuracy", "errors": [0.1] * 2}, "3 members, but 2 errors"),
        ({"weights": "accuracy", "errors": [3, 10, 2]}, "not counts"),
        ({"X": X}, "both X and y"),
        ({"X": X, "y": NAMES, "errors": [0.1] * 3}, "or errors"),
        ({"X": X, "y": Y}, "'site0' are strings, but those of y are numbers"),
        ({"threshold": 0.5}, "needs a fallback"),
        ({"voting": "average"}, "unordered"),
        ({"weights": [1, 2]}, "3 estimators, but 2 weights"),
    ],
)
def test_bad_arguments(params, message):
    with pytest.raises(ValueError, match=message):
        VotingClassifier.from_fitted(sites(), **params)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (GaussianNB(), "'odd' is not fitted"),
        (GaussianNB().fit(X, Y), "'odd' are numbers"),
        (SVC().fit(X, NAMES), r"'odd' \(SVC\) has no probabilities"),
    ],
)
def test_bad_member_is_named(model, message):
    with pytest.raises(ValueError, match=message):
        VotingClassifier.from_fitted([*sites(), ("odd", model)], voting="soft")
