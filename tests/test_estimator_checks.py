"""scikit-learn's checks, on every estimator that the package exports."""

import inspect

import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils import estimator_checks
from sklearn.utils.validation import validate_data

import ensemble_core as ec
from tests.common import CLASSES


class Centroids(ClassifierMixin, BaseEstimator):
    """The nearest weighted mean: a member that reads X as a linear model does, with no solver."""

    def __init__(self, sharpness=1.0):
        self.sharpness = sharpness

    def _read(self, X, reset):
        X = validate_data(self, X, accept_sparse="csr", reset=reset)
        return X.toarray() if sparse.issparse(X) else X

    def fit(self, X, y, sample_weight=None):
        self.classes_ = np.unique(y)
        masses = (self.classes_[:, None] == y) * (1.0 if sample_weight is None else sample_weight)
        self.means_ = masses @ self._read(X, reset=True) / masses.sum(axis=1, keepdims=True)
        return self

    def predict_proba(self, X):
        distances = np.square(self._read(X, reset=False)[:, None] - self.means_).sum(axis=2)
        return softmax(-self.sharpness * distances, axis=1)

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


LOGISTIC = LogisticRegression(solver="newton-cholesky", tol=1e-12)
CENTROIDS = [("a", Centroids()), ("b", Centroids(0.1))]
RIDGES = [(name, Ridge(alpha, tol=1e-12)) for name, alpha in (("a", 1), ("b", 0.1))]
# Every "auto" rule still applies, but the folds stop as soon as they may.
IMPATIENT = {"tol": 0.5}
QUICK = {"n_init": 1, "max_iter": 2, "random_state": 0}


def with_columns(members):
    return [
        (*member, columns) for member, columns in zip(members, (slice(2), slice(None)), strict=True)
    ]


# Classes that cannot do without arguments, and options that take another path through fit.
EXAMPLES = [
    ec.VotingClassifier([CENTROIDS[0], ("logistic", LOGISTIC)]),
    ec.VotingClassifier(CENTROIDS, voting="soft", weights="pool", cv=2),
    ec.VotingRegressor(RIDGES),
    ec.VotingRegressor(RIDGES, aggregate="median", weights="exponential", cv=2),
    ec.StackingClassifier(CENTROIDS, LOGISTIC, cv=2),
    ec.StackingRegressor(RIDGES, Ridge(), cv=2),
    ec.ApprovalVotingClassifier(Centroids(), code="one_vs_one", weights="margin"),
    ec.MixtureOfExpertsClassifier(CENTROIDS, **QUICK),
    ec.MixtureOfExpertsRegressor(RIDGES, **QUICK),
    ec.MultiViewClassifier(with_columns(CENTROIDS), voting="soft"),
    ec.MultiViewRegressor(with_columns(RIDGES), weights=[1, 9]),
    # Seeded: one check spoils the first row, and a member must draw that row to refuse it.
    ec.BaggingClassifier(KNeighborsClassifier(3), 3, random_state=0),
    ec.BaggingRegressor(RIDGES[0][1], 3),
    ec.AdaBoostClassifier(Centroids(), n_estimators=3),
    ec.AdaBoostRegressor(RIDGES[0][1], n_estimators=3),
    ec.BoostedTreesClassifier(**IMPATIENT),
    ec.BoostedTreesRegressor(**IMPATIENT),
    ec.RandomForestClassifier(5, max_bins=16, voting="hard", bootstrap=False),
    ec.QuantileForestRegressor(5, sampling="without_replacement"),
]


def small_instance(cls):
    """Return None if the class has required arguments."""
    parameters = inspect.signature(cls).parameters
    if any(p.default is p.empty and p.kind != p.VAR_KEYWORD for p in parameters.values()):
        return None
    return cls(**dict.fromkeys({"n_estimators", "iterations", "max_iter"} & parameters.keys(), 6))


ESTIMATORS = [each for each in map(small_instance, CLASSES) if each is not None] + EXAMPLES

DRAWS_ROWS = "A weight is a row's chance of being drawn, so the draws differ from those of repeats."


def why_weights_are_not_repeats(estimator):
    always_draws = ec.IsolationForest | ec.AdaBoostRegressor
    if isinstance(estimator, always_draws) or getattr(estimator, "bootstrap", False):
        return DRAWS_ROWS
    if isinstance(estimator, ec.BoostedTreesRanker):
        return "A repeated row takes a rank of its own."
    return None


def expected_failures(estimator):
    reason = why_weights_are_not_repeats(estimator)
    kinds = ("dense", "sparse") if reason else ()
    return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in kinds}


def test_every_class_is_checked():
    assert {type(estimator) for estimator in ESTIMATORS} == set(CLASSES)


def checks():
    """Yield what ``parametrize_with_checks`` does, which prints each estimator for every check."""
    for number, estimator in enumerate(ESTIMATORS):
        failures = expected_failures(estimator)
        for instance, check in estimator_checks.estimator_checks_generator(estimator):
            name = check.func.__name__
            marks = [pytest.mark.xfail(reason=failures[name])] if name in failures else []
            title = f"{type(estimator).__name__}{number}-{name}"
            yield pytest.param(instance, check, marks=marks, id=title)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("estimator", "check"), list(checks()))
def test_estimator_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda each: type(each).__name__)
def test_column_names_are_checked(estimator):
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)
