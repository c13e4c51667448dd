"""The names of ``lightgbm.basic``."""

from ._booster import Booster as Booster
from ._dataset import Dataset as Dataset
from .callback import EvalResult as EvalResult

LightGBMError = ValueError
