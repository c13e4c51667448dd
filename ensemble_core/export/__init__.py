"""Fitted models in other libraries' forms. What a target cannot express is refused."""

from ._onnx import to_onnx
from ._shap import to_shap
from ._sklearn import to_sklearn

__all__ = ["to_onnx", "to_shap", "to_sklearn"]
