"""A way to vote is one row of a table."""

import pytest
from numpy.testing import assert_allclose
from sklearn.dummy import DummyClassifier, DummyRegressor

import ensemble_core as ec
from ensemble_core.voting import ranked_ballot
from ensemble_core.voting._voting_rules import PROBABILITIES, VOTING_RULES, VotingRule

X = [[0]] * 6


def test_one_row_is_all_that_a_new_system_needs(monkeypatch):
    veto = VotingRule(
        lambda voter, X: (ranked_ballot(voter.predict_proba(X)) > 0).astype(float), PROBABILITIES
    )
    monkeypatch.setitem(VOTING_RULES, "veto", veto)
    members = [(y, DummyClassifier().fit(X, list(y))) for y in ("aaabbc", "cccbba")]
    vote = ec.VotingClassifier.from_fitted(members).set_params(voting="veto")
    assert vote.predict(X[:1]).tolist() == ["b"]
    assert_allclose(vote.vote_shares(X[:1]), [[0.5, 1, 0.5]])
    assert_allclose(vote.transform(X[:1]), [[1, 1, 0, 0, 1, 1]])


@pytest.mark.parametrize(
    ("vote", "name"),
    [
        (ec.VotingClassifier([("a", DummyClassifier())]), "voting"),
        (ec.VotingRegressor([("a", DummyRegressor())]), "aggregate"),
    ],
)
def test_an_unknown_system_that_is_set_after_the_fit_is_refused(vote, name):
    vote.fit(X, [0, 1] * 3).set_params(**{name: "sofft"})
    with pytest.raises(ec.InvalidParameterError, match=name):
        vote.predict(X)
