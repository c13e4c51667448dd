"""Why a fitted model predicts what it does."""

from ._dependence import partial_dependence
from ._shapley import shap_values

__all__ = ["partial_dependence", "shap_values"]
