"""Members with scripted answers, and small data."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_iris, make_regression
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVR

X, Y = load_iris(return_X_y=True)
NAMES = np.array(["setosa", "versicolor", "virginica"])[Y]
X_REG, Y_REG = make_regression(80, 4, noise=20, random_state=0)


class Scripted(ClassifierMixin, BaseEstimator):
    """Answers the row whose first feature is i with ``scores[i]``."""

    def __init__(self, scores):
        self.scores = scores

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return np.asarray(self.scores, dtype=float)[np.asarray(X)[:, 0].astype(int)]

    def predict(self, X):
        return self.classes_[np.argmax(np.asarray(self.scores)[np.asarray(X)[:, 0]], axis=1)]


def scripted(opinions):
    return [(f"m{index}", Scripted(scores)) for index, scores in enumerate(opinions)]


def row_numbers(count):
    return np.arange(count)[:, None]


def logistic(**params):
    return LogisticRegression(solver="newton-cholesky", **params)


def classifiers():
    return [
        ("linear", logistic(C=0.01)),
        ("bayes", GaussianNB()),
        ("near", KNeighborsClassifier(1)),
    ]


def regressors():
    return [("line", LinearRegression()), ("ridge", Ridge(50)), ("svm", SVR(C=30))]
