"""scikit-learn's checks, on every estimator that the package exports."""

import inspect

import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils import estimator_checks

import ensemble_core as ec
from tests.common import CLASSES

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


# Classes that cannot do without arguments, and options that take another path through fit.
EXAMPLES = [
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
    # Seeded: one check spoils the first row, and a member must draw that row to refuse it.
    ec.BaggingClassifier(KNeighborsClassifier(3), 3, random_state=0),
    ec.BaggingRegressor(RIDGES[0][1], 3),
    ec.AdaBoostClassifier(LINEAR[0][1], n_estimators=3),
    ec.AdaBoostRegressor(RIDGES[0][1], n_estimators=3),
    ec.BoostedTreesClassifier(),
    ec.BoostedTreesRegressor(),
    ec.RandomForestClassifier(5, max_bins=16, voting="hard", bootstrap=False),
    ec.QuantileForestRegressor(5, sampling="without_replacement"),
]


def small_instance(cls):
    """Return None if the class has required arguments."""
    parameters = inspect.signature(cls).parameters
    if any(p.default is p.empty and p.kind != p.VAR_KEYWORD for p in parameters.values()):
        return None
    return cls(**{name: 5 for name in ["n_estimators", "iterations"] if name in parameters})


ESTIMATORS = [each for each in map(small_instance, CLASSES) if each is not None] + EXAMPLES

DRAWS_ROWS = "A weight is a row's chance of being drawn, so the draws differ from those of repeats."


def why_weights_are_not_repeats(estimator):
    always_draws = ec.IsolationForest | ec.AdaBoostRegressor
    if isinstance(estimator, always_draws) or getattr(estimator, "bootstrap", False):
        return DRAWS_ROWS
    return None


def expected_failures(estimator):
    reason = why_weights_are_not_repeats(estimator)
    kinds = ("dense", "sparse") if reason else ()
    return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in kinds}


def test_every_class_is_checked():
    assert {type(estimator) for estimator in ESTIMATORS} == set(CLASSES)


@pytest.mark.filterwarnings("ignore")
@estimator_checks.parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_estimator_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda each: type(each).__name__)
def test_column_names_are_checked(estimator):
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)
