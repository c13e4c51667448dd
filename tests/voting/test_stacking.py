"""Stacks: equal to scikit-learn's where it works, and right where it does not."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble as peer
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_sample_weight_equivalence_on_sparse_data

import ensemble_core as ec
from ensemble_core import StackingClassifier, StackingRegressor
from tests.voting.common import NAMES, X_REG, Y_REG, X, Y, logistic, regressors


@pytest.mark.parametrize("y", [NAMES, Y == 1], ids=["three", "two"])
@pytest.mark.parametrize(
    "params", [{}, {"passthrough": True}, {"stack_method": "predict"}], ids=str
)
def test_classifier_agrees_with_scikit_learn(y, params):
    members = [("bayes", GaussianNB()), ("svm", SVC()), ("ridge", Ridge())]
    weights = np.linspace(1, 2, 150)
    ours, theirs = (
        kind(members, logistic(), cv=3, **params).fit(X, y, sample_weight=weights)
        for kind in (StackingClassifier, peer.StackingClassifier)
    )
    for method in ("transform", "predict_proba", "decision_function"):
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-7)
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


def test_many_labels_agree_with_scikit_learn():
    labels = np.column_stack([Y == 1, X[:, 1] > 3]).astype(int)
    ours, theirs = (
        kind([("near", KNeighborsClassifier())], KNeighborsClassifier(7)).fit(X, labels)
        for kind in (StackingClassifier, peer.StackingClassifier)
    )
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_allclose(ours.transform(X), theirs.transform(X))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_regressor_agrees_with_scikit_learn(container):
    ours, theirs = (
        kind(regressors(), Ridge(), passthrough=True).fit(container(X_REG), Y_REG)
        for kind in (StackingRegressor, peer.StackingRegressor)
    )
    assert_allclose(ours.predict(X_REG), theirs.predict(X_REG), rtol=1e-5)


def test_final_estimator_learns_from_the_future_of_each_fold():
    cv = TimeSeriesSplit(3)
    stack = StackingRegressor([("ridge", Ridge(9))], LinearRegression(), cv=cv).fit(X_REG, Y_REG)
    answers = [Ridge(9).fit(X_REG[a], Y_REG[a]).predict(X_REG[b]) for a, b in cv.split(X_REG)]
    expected = LinearRegression().fit(np.concatenate(answers)[:, None], Y_REG[20:])
    assert_allclose(stack.final_estimator_.coef_, expected.coef_)


def test_groups():
    groups = np.arange(80) % 7
    stack = StackingRegressor([("ridge", Ridge(9))], LinearRegression(), cv=3)
    answers = cross_val_predict(Ridge(9), X_REG, Y_REG, groups=groups, cv=GroupKFold(3))
    expected = LinearRegression().fit(answers[:, None], Y_REG)
    assert_allclose(stack.fit(X_REG, Y_REG, groups=groups).final_estimator_.coef_, expected.coef_)


@pytest.mark.parametrize("method", ["auto", "predict"])
def test_fitted_members_keep_their_labels(method):
    y = Y + 1
    model = GaussianNB().fit(X, y)
    fresh = StackingClassifier([("m", GaussianNB())], stack_method=method).fit(X, y)
    for params in ({"m": FrozenEstimator(model)}, {"m": model, "cv": "prefit"}):
        stack = clone(fresh).set_params(**params).fit(X, y)
        assert_allclose(stack.transform(X), fresh.transform(X))
        assert stack.score(X, y) > 0.9


def test_folds_that_lack_a_class():
    rows = np.r_[0:100, 100:101]
    stack = StackingClassifier([("bayes", GaussianNB()), ("svm", SVC())], cv=KFold(5))
    assert stack.fit(X[rows], NAMES[rows]).score(X[:100], NAMES[:100]) == 1
    assert stack.predict_proba(X).shape == (150, 3)


def test_table_output_names_the_members():
    table = pd.DataFrame(X_REG, columns=list("abcd"))
    stack = StackingRegressor(regressors()[:1], passthrough=True).set_output(transform="pandas")
    assert list(stack.fit_transform(table, Y_REG)) == ["stackingregressor_line", *"abcd"]


def test_missing_method_names_the_member():
    with pytest.raises(ValueError, match="'svm' does not implement the method predict_proba"):
        StackingClassifier([("svm", SVC())], stack_method="predict_proba").fit(X, Y)


RIDGE_AND_TREE = [("ridge", Ridge()), ("tree", ec.DecisionTreeRegressor(random_state=0))]


@pytest.mark.parametrize(
    "model",
    [
        StackingRegressor(RIDGE_AND_TREE),
        StackingClassifier([("ridge", RidgeClassifier())], RidgeClassifier()),
        ec.VotingRegressor(RIDGE_AND_TREE, weights="exponential"),
    ],
    ids=lambda model: type(model).__name__,
)
def test_weights_are_repeats_for_a_ridge_on_sparse_rows(model):
    check_sample_weight_equivalence_on_sparse_data(type(model).__name__, model)


def test_a_ridge_on_sparse_rows_never_sees_a_row_of_weight_zero():
    weights = np.arange(len(X_REG)) % 5
    spoiled = np.where(weights[:, None] > 0, X_REG, np.nan)
    clean, found = (
        StackingRegressor(RIDGE_AND_TREE, cv=2).fit(sparse.csr_array(rows), Y_REG, weights)
        for rows in (X_REG, spoiled)
    )
    assert_array_equal(found.predict(X_REG), clean.predict(X_REG))
