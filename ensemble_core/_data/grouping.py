"""Find rows that are not independent, so that validation keeps them together."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._native._hashing import row_hashes
from .._utils.typing import Floats, Ints
from ._features import Features, take_columns

Keys = NDArray[np.uint64]

_LAGS, _COLUMNS_COMPARED = 16, 50
_SIGNIFICANT = 4.0  # standard errors
_ROWS_PER_BLOCK, _FEWEST_BLOCKS, _MOST_BLOCKS = 40, 10, 30
_STRAY_COPIES = 0.003  # a share of the rows that chance can leave, and that leaks next to nothing
_FEW_COPIES = 10  # more equal rows than this are taken for copies only if they have one target


class Grouping(NamedTuple):
    """Which rows belong together.

    Attributes
    ----------
    starts : ndarray or None
        The first row of each block, if rows resemble their neighbours.
    coincidences : ndarray or None
        If equal rows are copies of each other: the hashes of those that are not.
    repeats : float
        The rows for each one that is no copy.
    typical_weight : float
        The median weight of a row together with its copies.
    columns : ndarray or None
        Those in which copies are equal, if some others number the rows.
    """

    starts: Ints | None = None
    coincidences: Keys | None = None
    repeats: float = 1.0
    typical_weight: float = 1.0
    columns: Ints | None = None

    @property
    def has_groups(self) -> bool:
        """Whether any rows belong together."""
        return self.starts is not None or self.coincidences is not None

    def keys(self, features: Features, first_row: int = 0) -> Keys:
        """Return the group of each of some consecutive rows: its block, or its hash."""
        rows = np.arange(first_row, first_row + features.shape[0])
        if self.starts is not None:
            return self.starts.searchsorted(rows, "right").astype(np.uint64)
        return _copy_keys(row_hashes(_compared(features, self.columns)), self.coincidences, rows)

    def groups(self, features: Features) -> Keys:
        """Return the ``keys`` of a whole table. Every copy joins the block of the first."""
        keys = self.keys(features)
        if self.starts is None or self.coincidences is None:
            return keys
        copies = self._replace(starts=None).keys(features)
        _, firsts, inverse = np.unique(copies, return_index=True, return_inverse=True)
        return keys[firsts[inverse]]


def _compared(features: Features, columns: Ints | None) -> Features:
    return features if columns is None else take_columns(features, columns)


def _dense(features: Features) -> Floats:
    return features if isinstance(features, np.ndarray) else features.toarray()


def _columns_to_compare(features: Features) -> Ints | None:
    """Leave out identifiers: columns of whole numbers that never repeat."""
    n_rows, n_columns = features.shape
    if isinstance(features, np.ndarray):
        columns = np.flatnonzero((features[:8] == np.floor(features[:8])).all(axis=0))
        first = np.sort(features[:64, columns], axis=0)
        columns = columns[(first[1:] != first[:-1]).all(axis=0)]
    else:
        columns = np.flatnonzero(np.diff(features.indptr) >= n_rows - 1)
    values = np.sort(_dense(take_columns(features, columns)), axis=0)
    ids = columns[
        (values == np.floor(values)).all(axis=0) & (values[1:] != values[:-1]).all(axis=0)
    ]
    return np.setdiff1d(np.arange(n_columns), ids) if 0 < len(ids) < n_columns else None


def _copy_keys(hashes: Keys, coincidences: Any, rows: Ints) -> Keys:
    return np.where(np.isin(hashes, coincidences), rows.astype(np.uint64), hashes)


def _coincidences(features: Features, hashes: Keys, y: Floats) -> Keys | None:
    """Rows are equal by chance if they also turn up once the columns are shuffled apart."""
    in_order = np.sort(hashes)
    if (in_order[1:] != in_order[:-1]).all():
        return None
    distinct, firsts, inverse, sizes = np.unique(hashes, True, True, True)
    is_mixed = np.bincount(inverse, (y != y[firsts[inverse]]).any(axis=1)) > 0
    by_chance = np.isin(distinct, row_hashes(features, shuffles=True))
    by_chance |= (sizes > _FEW_COPIES) & is_mixed
    n_copies = np.sum(sizes[~by_chance] - 1)
    return distinct[by_chance] if n_copies > _STRAY_COPIES * len(y) else None


def _resembles_neighbours(labels: Ints) -> bool:
    """Test whether labels agree more than by chance with the next one, or with the next few."""
    shares = np.bincount(labels) / len(labels)
    excess = shares[labels] - shares @ shares / 2
    total = squares = 0.0
    for lag in range(1, _LAGS + 1):
        terms = (labels[lag:] == labels[:-lag]) - excess[lag:] - excess[:-lag]
        total, squares = total + terms.sum(), squares + terms @ terms
        if total > _SIGNIFICANT * squares**0.5:
            return True
    return False


def _features_resemble(X: Floats) -> bool:
    """Test whether the next row is nearer, in most columns, than one a little later."""
    lag = _LAGS // 2
    with np.errstate(invalid="ignore", over="ignore"):
        near, far = np.abs(X[1 : 1 - lag] - X[:-lag]), np.abs(X[lag:] - X[:-lag])
    votes = (near < far).sum(axis=1) - (near > far).sum(axis=1)
    return bool(votes.sum() > _SIGNIFICANT * (votes @ votes) ** 0.5)


def _is_sorted_by_a_feature(X: Floats) -> bool:
    """Tell a curve along a measured column, which blocks would hide, from a table in time order.

    No other column resembles its neighbours, and the sorted one is no count, unless it is alone.
    """
    rises, falls = (X[1:] >= X[:-1]).all(axis=0), (X[1:] <= X[:-1]).all(axis=0)
    keys, others = X[:, rises != falls], X[:, ~(rises | falls)]
    is_measured = not others.size or bool((keys != np.floor(keys)).any())
    return keys.size > 0 and is_measured and not _features_resemble(others)


def _block_starts(
    features: Features, y: Floats, n_rows: int, class_counts: Ints | None
) -> Ints | None:
    """In a table that is sorted by its target, only the features can show what else it follows."""
    steps, X = np.diff(y[:, 0]), _dense(take_columns(features, slice(_COLUMNS_COMPARED)))
    if _is_sorted_by_a_feature(X):
        return None
    if class_counts is None:
        if (steps >= 0).all() or (steps <= 0).all():
            return None
        columns = [(column > np.median(column)).astype(np.int64) for column in y.T]
    else:
        columns = [y[:, 0].astype(np.int64)]
        runs = columns[0][np.append(True, steps != 0)]
        if len(runs) == len(np.unique(runs)):  # each class is cut into blocks of its own
            sizes = class_counts[runs, None]
            cuts = (
                sizes.cumsum(axis=0) - sizes + sizes * np.arange(_FEWEST_BLOCKS) // _FEWEST_BLOCKS
            )
            return np.unique(cuts) if _features_resemble(X) else None
    if not any(map(_resembles_neighbours, columns)):
        return None
    n_blocks = np.clip(n_rows // _ROWS_PER_BLOCK // 10 * 10, _FEWEST_BLOCKS, _MOST_BLOCKS)
    return n_rows * np.arange(n_blocks) // n_blocks


def find_grouping(
    features: Features, y: Floats, weights: Floats | None, n_rows: int, class_counts: Ints | None
) -> Grouping:
    """Judge a table of ``n_rows`` by a sample of runs of its rows, in their order."""
    starts = _block_starts(features, y, n_rows, class_counts)
    columns = _columns_to_compare(features)
    compared = _compared(features, columns)
    hashes = row_hashes(compared)
    coincidences = _coincidences(compared, hashes, y)
    if coincidences is None:
        return Grouping(
            starts, typical_weight=1.0 if weights is None else float(np.median(weights))
        )
    keys = _copy_keys(hashes, coincidences, np.arange(len(y)))
    totals = np.bincount(np.unique(keys, return_inverse=True)[1], weights)
    return Grouping(starts, coincidences, len(y) / len(totals), float(np.median(totals)), columns)
