"""The boosting driver under the names of XGBoost, LightGBM and CatBoost."""

from ._catboost import CatBoostClassifier, CatBoostRegressor, Pool
from ._lightgbm import LGBMClassifier, LGBMRegressor, early_stopping, log_evaluation
from ._xgboost import XGBClassifier, XGBRegressor

__all__ = [
    "CatBoostClassifier",
    "CatBoostRegressor",
    "LGBMClassifier",
    "LGBMRegressor",
    "Pool",
    "XGBClassifier",
    "XGBRegressor",
    "early_stopping",
    "log_evaluation",
]
