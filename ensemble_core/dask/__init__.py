"""Fit and predict on Dask arrays and frames. The model is the one that a local fit would give."""

from .._utils.extras import require

require("distributed", "dask", "ensemble_core.dask")

from ._fit import fit  # noqa: E402
from ._predict import predict  # noqa: E402

__all__ = ["fit", "predict"]
