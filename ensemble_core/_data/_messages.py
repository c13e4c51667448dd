"""Errors and warnings that several readers share."""

import sys
import warnings
from types import FrameType
from typing import Any

import numpy as np

from .._utils.params import INT32_MAX


class MixedColumnError(TypeError, ValueError):
    """Text among numbers: a column of no one type, and a column whose type has drifted."""


class SparseTargetError(ValueError, TypeError):
    """y is sparse. scikit-learn's trees raise the one type for that, and its forests the other."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the first line outside this package, however deep the call is."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("ensemble_core."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def column_label(names: Any, index: int) -> str:
    """Say which column is meant."""
    return f"Column {index} of X" if names is None else f"Column {names[index]!r} of X"


def check_shape(shape: tuple[int, ...], owner: str) -> None:
    """Raise unless X has two dimensions, each of a size that the engine can index."""
    if len(shape) < 2:
        raise ValueError(
            f"Expected 2D array, got {'1D' if shape else 'scalar'} array instead. Reshape your "
            "data to (rows, features): reshape(-1, 1) or to_frame() makes one feature, and "
            "reshape(1, -1) makes one row."
        )
    if len(shape) > 2:
        raise ValueError(f"Found array with dim {len(shape)}, but {owner} takes (rows, features).")
    for size, noun in zip(shape, ("sample", "feature"), strict=True):
        if size == 0:
            raise ValueError(
                f"Found array with 0 {noun}(s) (shape={shape}) while a minimum of 1 is required "
                f"by {owner}."
            )
        check_size(size, "X", noun, owner)


def check_size(size: int, name: str, noun: str, owner: str) -> None:
    """Raise for more rows or features than the engine can index."""
    if size > INT32_MAX:
        raise ValueError(f"{name} has {size} {noun}s, but {owner} takes at most {INT32_MAX}.")


def refuse_complex(dtype: np.dtype, label: str) -> None:
    """Raise for a complex dtype."""
    if dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {label} has dtype {dtype}.")
