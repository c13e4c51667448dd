"""Find the copies of a row, which the penalty on sets of categories counts as one heavy row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._data import Features

# Rows are equal by chance unless the numeric columns alone tell this share of them apart.
_TOLD_APART = 0.75
_FACTORS = np.array([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9], np.uint64)  # any large odd numbers


def _mixed(values: NDArray[Any], columns: Any) -> NDArray[np.uint64]:
    """Hash each value with its column. A zero gives 0, whether it is stored or not."""
    bits = np.where(np.isnan(values), np.nan, values + 0.0).astype(np.float64).view(np.uint64)
    for factor in (np.uint64(2 * columns) + _FACTORS[0], _FACTORS[1]):
        bits = (bits ^ (bits >> np.uint64(32))) * factor
    return bits


def _row_hashes(table: Any, columns: NDArray[np.intp], first: int = 0) -> NDArray[np.uint64]:
    hashes = np.zeros(table.shape[0], np.uint64)
    if sparse.issparse(table):
        cells = table[:, columns].tocoo()
        np.add.at(hashes, cells.row, _mixed(cells.data, first + columns[cells.col]))
    else:
        for column in columns.tolist():
            hashes += _mixed(table[:, column], first + column)
    return hashes


def find_originals(
    features: Features, n_categories: NDArray[np.int32], y: NDArray[Any]
) -> NDArray[np.int32] | None:
    """Return for each row the first with its features and targets; None if there are no copies."""
    if not n_categories.any():
        return None
    numbers = _row_hashes(features, np.flatnonzero(n_categories == 0))
    hashes = numbers + _row_hashes(features, np.flatnonzero(n_categories))
    hashes += _row_hashes(y, np.arange(y.shape[1]), len(n_categories))
    _, firsts, places = np.unique(hashes, return_index=True, return_inverse=True)
    if len(firsts) == len(y) or len(np.unique(numbers)) < _TOLD_APART * len(firsts):
        return None
    return firsts[places].astype(np.int32)
