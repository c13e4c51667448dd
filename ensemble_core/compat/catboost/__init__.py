"""Stands in for CatBoost: ``import ensemble_core.compat.catboost as cb``."""

from ._estimators import CatBoost, CatBoostClassifier, CatBoostRanker, CatBoostRegressor
from ._pool import Pool
from ._training import cv, train

CatBoostError = ValueError
__version__ = "1.2.10"  # the release whose interface this is
__all__ = [
    "CatBoost",
    "CatBoostClassifier",
    "CatBoostRanker",
    "CatBoostRegressor",
    "Pool",
    "cv",
    "train",
]
