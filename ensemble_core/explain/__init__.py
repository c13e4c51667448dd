"""Why a fitted model predicts what it does."""

from ._dependence import partial_dependence
from ._explanation import explanation
from ._permutation import oob_importances
from ._shapley import shap_interaction_values, shap_values

__all__ = [
    "explanation",
    "oob_importances",
    "partial_dependence",
    "shap_interaction_values",
    "shap_values",
]
