"""Fitted models in other libraries' forms. What a target cannot express is refused."""

from ._libraries import to_lightgbm, to_xgboost
from ._onnx import to_onnx
from ._shap import to_shap
from ._skl2onnx import register_onnx_converters
from ._sklearn import to_sklearn

__all__ = [
    "register_onnx_converters",
    "to_lightgbm",
    "to_onnx",
    "to_shap",
    "to_sklearn",
    "to_xgboost",
]
