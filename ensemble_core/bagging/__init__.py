"""Bagging over rows, and over features."""

from ._bagging import BaggingClassifier, BaggingRegressor
from ._subspace import RandomSubspaceClassifier, RandomSubspaceRegressor

__all__ = [
    "BaggingClassifier",
    "BaggingRegressor",
    "RandomSubspaceClassifier",
    "RandomSubspaceRegressor",
]
