"""The boosting family."""

from ._adaboost import AdaBoostClassifier, AdaBoostRegressor
from ._boosted_trees import BoostedTreesClassifier, BoostedTreesRegressor

__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "BoostedTreesClassifier",
    "BoostedTreesRegressor",
]
