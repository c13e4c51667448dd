"""The boosting family."""

from ._adaboost import AdaBoostClassifier, AdaBoostRegressor
from ._boosted_trees import BoostedTreesClassifier, BoostedTreesRegressor
from ._gradient import GradientBoostingClassifier, GradientBoostingRegressor
from ._hist_gradient import HistGradientBoostingClassifier, HistGradientBoostingRegressor

__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "BoostedTreesClassifier",
    "BoostedTreesRegressor",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "HistGradientBoostingClassifier",
    "HistGradientBoostingRegressor",
]
