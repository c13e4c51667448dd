"""The boosting family."""

from ._adaboost import AdaBoostClassifier, AdaBoostRegressor
from ._boosted_trees import BoostedTreesClassifier, BoostedTreesRegressor
from ._gradient import GradientBoostingClassifier, GradientBoostingRegressor
from ._hist_gradient import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from ._ranker import BoostedTreesRanker
from ._survival import BoostedTreesSurvival

__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "BoostedTreesClassifier",
    "BoostedTreesRanker",
    "BoostedTreesRegressor",
    "BoostedTreesSurvival",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "HistGradientBoostingClassifier",
    "HistGradientBoostingRegressor",
]
