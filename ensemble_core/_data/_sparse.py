"""Sparse matrices of any format, checked before any compiled loop trusts their structure."""

from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from .._utils.params import INT32_MAX
from ._column import to_float64
from ._messages import check_size, refuse_complex

_COMPRESSED = {"csr": sparse.csr_array, "csc": sparse.csc_array}


def read_sparse(X: Any, layout: str) -> Any:
    """Return X as "csr" or "csc", sorted and without duplicates, in its own dtype.

    The result may share arrays with X, so nothing may write to it.
    """
    refuse_complex(X.dtype, "X")
    if X.dtype.kind not in "biuf":
        raise TypeError(f"Sparse X must hold numbers, but has dtype {X.dtype}.")
    # A rebuilt matrix has forgotten the caller's "sorted" flags, which may be stale.
    matrix = _rebuild(X).asformat(layout)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def check_sparse(X: Any) -> None:
    """Raise if X is a malformed sparse matrix: SciPy's own loops would read out of bounds."""
    if sparse.issparse(X) and X.ndim == 2:
        for size, noun in zip(X.shape, ("sample", "feature"), strict=True):
            check_size(size, "X", noun, "an ensemble")
        _rebuild(X)


def _rebuild(X: Any) -> Any:
    _require(X.format in _REBUILD, f"the format {X.format!r} is unknown")
    return _REBUILD[X.format](X)


def for_engine(matrix: Any) -> Any:
    """Give a CSR or CSC array of our own the engine's dtypes, by rebinding its arrays."""
    matrix.sort_indices()
    matrix.data = np.require(to_float64(matrix.data, "X"), requirements=["C", "A"])
    # The constructor would give both index arrays the same dtype.
    matrix.indices = np.require(matrix.indices, np.int32, ["C", "A"])
    matrix.indptr = np.require(matrix.indptr, np.int64, ["C", "A"])
    return matrix


def for_scipy(matrix: Any) -> Any:
    """Undo the mixed index dtypes of ``for_engine``, which not all of SciPy expects."""
    indptr = matrix.indptr
    if indptr[-1] <= INT32_MAX:
        indptr = indptr.astype(np.int32)
    return _COMPRESSED[matrix.format]((matrix.data, matrix.indices, indptr), shape=matrix.shape)


def _require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(f"X is a malformed sparse matrix: {fault}.")


def _values(data: Any, ndim: int = 1) -> np.ndarray:
    data = np.asarray(data)
    _require(data.ndim == ndim, f"its data must have {ndim} dimension(s)")
    dtype = np.float32 if data.dtype == np.float16 else data.dtype.newbyteorder("=")
    return data.astype(dtype, copy=False)


def _integers(array: Any, name: str) -> np.ndarray:
    array = np.asarray(array)
    is_whole = array.dtype.kind in "iu" or not array.size
    _require(array.ndim == 1 and is_whole, f"its {name} must be a 1-D array of integers")
    return array if array.dtype == np.int32 else array.astype(np.int64, copy=False)


def _positions(array: Any, size: int, n_values: int) -> np.ndarray:
    array = _integers(array, "indices")
    _require(len(array) == n_values, "its indices and its data differ in length")
    inside = not n_values or (array.min() >= 0 and array.max() < size)
    _require(inside, f"its indices must lie in [0, {size})")
    return array


def _compressed_arrays(X: Any, data: np.ndarray, n_major: int, n_minor: int) -> tuple[Any, ...]:
    indptr, indices = _integers(X.indptr, "indptr"), _integers(X.indices, "indices")
    _require(len(indptr) == n_major + 1, f"its indptr must have {n_major + 1} entries")
    rising = indptr[0] == 0 and (indptr[1:] >= indptr[:-1]).all()
    _require(rising, "its indptr must start at 0 and never fall")
    _require(len(indices) == len(data), "its indices and its data differ in length")
    stored = int(indptr[-1])
    _require(stored <= len(data), "its indptr points past the end of its data")
    if stored <= INT32_MAX:
        indptr = indptr.astype(indices.dtype, copy=False)
    return data[:stored], _positions(indices[:stored], n_minor, stored), indptr


def _rebuild_compressed(X: Any) -> Any:
    n_major, n_minor = X.shape if X.format == "csr" else X.shape[::-1]
    arrays = _compressed_arrays(X, _values(X.data), n_major, n_minor)
    return _COMPRESSED[X.format](arrays, shape=X.shape)


def _rebuild_bsr(X: Any) -> Any:
    data = _values(X.data, 3)
    (n_rows, n_columns), (height, width) = X.shape, data.shape[1:]
    tiles = height and width and n_rows % height == 0 and n_columns % width == 0
    _require(tiles, "its blocks do not tile its shape")
    arrays = _compressed_arrays(X, data, n_rows // height, n_columns // width)
    return sparse.bsr_array(arrays, shape=X.shape).tocsr()


def _from_entries(data: Any, coords: Any, shape: tuple[int, int]) -> Any:
    data = _values(data)
    _require(len(coords) == 2, "each entry must have a row and a column")
    checked = [_positions(axis, size, len(data)) for axis, size in zip(coords, shape, strict=True)]
    return sparse.coo_array((data, tuple(checked)), shape=shape)


def _rebuild_lil(X: Any) -> Any:
    lengths = list(map(len, X.rows))
    matched = len(lengths) == X.shape[0] and lengths == list(map(len, X.data))
    _require(matched, "its rows and its data differ in length")
    rows = np.repeat(np.arange(len(lengths)), lengths)
    data = np.fromiter(chain.from_iterable(X.data), X.dtype, len(rows))
    return _from_entries(data, (rows, list(chain.from_iterable(X.rows))), X.shape)


def _rebuild_dok(X: Any) -> Any:
    coords = list(zip(*X.keys(), strict=True)) or [(), ()]
    return _from_entries(np.fromiter(X.values(), X.dtype), coords, X.shape)


def _rebuild_dia(X: Any) -> Any:
    data, offsets = _values(X.data, 2), _integers(X.offsets, "offsets")
    _require(len(np.unique(offsets)) == len(offsets) == len(data), "it needs one offset a diagonal")
    inside = (offsets > -X.shape[0]) & (offsets < X.shape[1])
    return sparse.dia_array((data[inside], offsets[inside]), shape=X.shape)


_REBUILD = {
    "csr": _rebuild_compressed,
    "csc": _rebuild_compressed,
    "bsr": _rebuild_bsr,
    "coo": lambda X: _from_entries(X.data, X.coords, X.shape),
    "lil": _rebuild_lil,
    "dok": _rebuild_dok,
    "dia": _rebuild_dia,
}
