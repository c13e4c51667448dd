"""scikit-learn's estimator checks, on every class and on each kind of option."""

import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

import ensemble_core as ec

LINEAR = [
    (name, LogisticRegression(C=C, solver="newton-cholesky", tol=1e-12))
    for name, C in (("a", 1), ("b", 0.1))
]
RIDGES = [(name, Ridge(alpha, tol=1e-12)) for name, alpha in (("a", 1), ("b", 0.1))]
QUICK = {"n_init": 1, "max_iter": 2, "random_state": 0}


def with_columns(members):
    return [
        (*member, columns) for member, columns in zip(members, (slice(2), slice(None)), strict=True)
    ]


ESTIMATORS = [
    ec.VotingClassifier(LINEAR),
    ec.VotingClassifier(LINEAR, voting="soft", weights="pool", cv=2),
    ec.VotingRegressor(RIDGES),
    ec.VotingRegressor(RIDGES, aggregate="median", weights="exponential", cv=2),
    ec.StackingClassifier(LINEAR, LINEAR[0][1], cv=2),
    ec.StackingRegressor(RIDGES, Ridge(), cv=2),
    ec.ApprovalVotingClassifier(LINEAR[0][1], code="one_vs_one", weights="margin"),
    ec.MixtureOfExpertsClassifier(LINEAR, **QUICK),
    ec.MixtureOfExpertsRegressor(RIDGES, **QUICK),
    ec.MultiViewClassifier(with_columns(LINEAR), voting="soft"),
    ec.MultiViewRegressor(with_columns(RIDGES), weights=[1, 9]),
]


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(ESTIMATORS)
def test_estimator_checks(estimator, check):
    check(estimator)
