"""Why a fitted model predicts what it does."""

from ._dependence import partial_dependence
from ._permutation import oob_importances
from ._shapley import shap_values

__all__ = ["oob_importances", "partial_dependence", "shap_values"]
