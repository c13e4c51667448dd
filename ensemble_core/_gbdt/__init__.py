"""Gradient boosting without estimators."""

from .config import Config, Sampling, Stream
from .model import Booster
from .objective import LOSSES, REGRESSION_LOSSES, Loss, class_loss, regression_kind
from .shard import Rows, Shard, Shards
from .statistics import encode_in_order, predictive_columns
from .target_encoding import TargetEncoder
from .train import Driver, Watched

__all__ = [
    "LOSSES",
    "REGRESSION_LOSSES",
    "Booster",
    "Config",
    "Driver",
    "Loss",
    "Rows",
    "Sampling",
    "Shard",
    "Shards",
    "Stream",
    "TargetEncoder",
    "Watched",
    "class_loss",
    "encode_in_order",
    "predictive_columns",
    "regression_kind",
]
