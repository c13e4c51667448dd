"""The boosting core under the names of XGBoost, LightGBM and CatBoost."""

from ._callbacks import early_stopping, log_evaluation
from ._catboost import CatBoostClassifier, CatBoostRegressor, Pool
from ._lightgbm import LGBMClassifier, LGBMRegressor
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
