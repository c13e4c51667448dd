"""Stands in for XGBoost: ``import ensemble_core.compat.xgboost as xgb``."""

from . import callback, core, sklearn
from ._booster import Booster
from ._matrix import DataIter, DMatrix, ExtMemQuantileDMatrix, QuantileDMatrix
from ._plotting import plot_importance, plot_tree, to_graphviz
from ._training import cv, train
from .core import config_context, get_config, set_config
from .sklearn import (
    XGBClassifier,
    XGBModel,
    XGBRanker,
    XGBRegressor,
    XGBRFClassifier,
    XGBRFRegressor,
)

__version__ = "3.2.0"  # the release whose interface this is
__all__ = [
    "Booster",
    "DMatrix",
    "DataIter",
    "ExtMemQuantileDMatrix",
    "QuantileDMatrix",
    "XGBClassifier",
    "XGBModel",
    "XGBRFClassifier",
    "XGBRFRegressor",
    "XGBRanker",
    "XGBRegressor",
    "callback",
    "config_context",
    "core",
    "cv",
    "get_config",
    "plot_importance",
    "plot_tree",
    "set_config",
    "sklearn",
    "to_graphviz",
    "train",
]
