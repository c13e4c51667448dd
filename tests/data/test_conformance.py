"""scikit-learn's estimator checks, on the smallest estimators that use the whole layer."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)
from sklearn.utils.validation import check_is_fitted

from ensemble_core._data import read_training, set_input_tags


def dense(features):
    array = features.toarray() if sparse.issparse(features) else features
    return np.nan_to_num(array.astype(float), nan=0, posinf=1e9, neginf=-1e9)


class Smoother(BaseEstimator):
    def _fit(self, X, y, sample_weight, **options):
        owner = type(self).__name__
        data = read_training(X, y, sample_weight, owner=owner, multi_output=False, **options)
        data.schema.annotate(self)
        self.schema_, self.rows_, self.y_ = data.schema, dense(data.features), data.y[:, 0]
        self.weights_ = np.ones(len(data.y)) if data.weights is None else data.weights
        return data

    def _shares(self, X):
        check_is_fitted(self)
        rows = dense(self.schema_.transform(X, type(self).__name__))
        shares = self.weights_ / (1e-3 + ((rows[:, None] - self.rows_) ** 2).sum(axis=2)) ** 2
        return shares / shares.sum(axis=1, keepdims=True)

    def __sklearn_tags__(self):
        return set_input_tags(super().__sklearn_tags__())


class SmoothClassifier(ClassifierMixin, Smoother):
    def __init__(self, class_weight=None):
        self.class_weight = class_weight

    def fit(self, X, y, sample_weight=None):
        data = self._fit(X, y, sample_weight, task="classification", class_weight=self.class_weight)
        self.classes_ = data.classes[0]
        return self

    def predict(self, X):
        votes = self._shares(X) @ np.eye(len(self.classes_))[self.y_]
        return self.classes_[votes.argmax(axis=1)]


class SmoothRegressor(RegressorMixin, Smoother):
    def fit(self, X, y, sample_weight=None):
        self._fit(X, y, sample_weight, task="regression")
        return self

    def predict(self, X):
        return self._shares(X) @ self.y_


@parametrize_with_checks([SmoothClassifier(), SmoothRegressor()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", [SmoothClassifier(), SmoothRegressor()])
def test_column_names(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)
