"""The boosting core under the names of XGBoost, LightGBM and CatBoost."""

from .catboost import CatBoostClassifier, CatBoostRegressor, Pool
from .lightgbm import LGBMClassifier, LGBMRegressor, early_stopping, log_evaluation
from .xgboost import XGBClassifier, XGBRegressor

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
