"""Forests: many trees, grown apart from one another."""

from ._embedding import RandomTreesEmbedding
from ._extra_trees import ExtraTreesClassifier, ExtraTreesRegressor
from ._isolation import IsolationForest
from ._quantile import QuantileForestRegressor
from ._random_forest import RandomForestClassifier, RandomForestRegressor
from ._survival import RandomSurvivalForest

__all__ = [
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "IsolationForest",
    "QuantileForestRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "RandomSurvivalForest",
    "RandomTreesEmbedding",
]
