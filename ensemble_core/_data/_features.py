"""The form in which the engine reads features, and the operations that keep that form."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ._column import to_float64
from ._sparse import for_engine, for_scipy

# Dense: 2-D, aligned, native float32 or float64, with any strides. Sparse: float64 data, int32
# indices (sorted, in range, no duplicates) and int64 indptr. Either may share memory with the
# caller's data, and is never written to. NaN is missing; categories are codes 0..K-1.
Features: TypeAlias = np.ndarray | sparse.csr_array | sparse.csc_array

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


def dense_features(array: np.ndarray) -> np.ndarray:
    """Return a 2-D array of numbers as features, with no copy if it is in that form already."""
    if array.itemsize <= 2:  # float32 holds all of these exactly
        return array.astype(np.float32)
    if array.dtype != FLOAT32:
        array = to_float64(array, "X")
    return array if array.flags.aligned else array.copy(order="K")


class _MissingByRow(sparse.csr_array):
    absent = np.nan


class _MissingByColumn(sparse.csc_array):
    absent = np.nan


def with_absent_missing(features: Any) -> Features:
    """Return sparse features whose absent entries the boosters read as NaN, and not as 0."""
    kind = _MissingByRow if features.format == "csr" else _MissingByColumn
    plain = for_scipy(features)
    return for_engine(kind((plain.data, plain.indices, plain.indptr), shape=plain.shape))


def _like(features: Any, made: Any) -> Any:
    return with_absent_missing(made) if hasattr(features, "absent") else made


def _compressed(features: Any, layout: str) -> Any:
    if isinstance(features, np.ndarray):
        return for_engine(sparse.coo_array(features).asformat(layout))
    if features.format == layout:
        return features
    return _like(features, for_engine(for_scipy(features).asformat(layout)))


def to_csr(features: Features) -> sparse.csr_array:
    """Return the features stored by row; dense ones are made sparse."""
    return _compressed(features, "csr")


def for_prediction(features: Features) -> Features:
    """Return the layout that prediction reads: dense features as they are, sparse ones by row."""
    return features if isinstance(features, np.ndarray) else to_csr(features)


def to_csc(features: Features) -> sparse.csc_array:
    """Return the features stored by column; dense ones are made sparse."""
    return _compressed(features, "csc")


def as_positions(selection: ArrayLike | slice, size: int) -> np.ndarray:
    """Turn positions, a boolean mask or a slice into positions."""
    if isinstance(selection, slice):
        return np.arange(*selection.indices(size))
    array = np.asarray(selection)
    if array.dtype == bool:
        return np.arange(size)[array]
    return array if array.size else array.astype(np.intp)


def _take(features: Any, selection: ArrayLike | slice, axis: int) -> Features:
    positions = as_positions(selection, features.shape[axis])
    if not isinstance(features, np.ndarray):
        matrix = for_scipy(features)
        return _like(features, for_engine(matrix[:, positions] if axis else matrix[positions]))
    if features.flags.f_contiguous:
        return features.T.take(positions, axis=1 - axis).T
    return features.take(positions, axis=axis)


def take_rows(features: Features, rows: ArrayLike | slice) -> Features:
    """Copy rows, in any order and with repeats, into features of the same layout."""
    return _take(features, rows, 0)


def take_columns(features: Features, columns: ArrayLike | slice) -> Features:
    """Copy columns, in any order and with repeats, into features of the same layout."""
    return _take(features, columns, 1)


def stack(parts: Sequence[Features], axis: int) -> Features:
    """Join features end to end (axis 0) or side by side, in the layout of the first."""
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts, axis)
    blocks = [for_scipy(_compressed(part, parts[0].format)) for part in parts]
    return for_engine((sparse.hstack if axis else sparse.vstack)(blocks, parts[0].format))
