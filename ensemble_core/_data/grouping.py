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
    """

    starts: Ints | None = None
    coincidences: Keys | None = None
    repeats: float = 1.0
    typical_weight: float = 1.0

    @property
    def has_groups(self) -> bool:
        """Whether any rows belong together."""
        return self.starts is not None or self.coincidences is not None

    def keys(self, features: Features, first_row: int = 0) -> Keys:
        """Return the group of each of some consecutive rows: its block, or its hash."""
        rows = np.arange(first_row, first_row + features.shape[0])
        if self.starts is not None:
            return self.starts.searchsorted(rows, "right").astype(np.uint64)
        return _copy_keys(row_hashes(features), self.coincidences, rows)

    def groups(self, features: Features) -> Keys:
        """Return the ``keys`` of a whole table. Every copy joins the block of the first."""
        keys = self.keys(features)
        if self.starts is None or self.coincidences is None:
            return keys
        copies = self._replace(starts=None).keys(features)
        _, firsts, inverse = np.unique(copies, return_index=True, return_inverse=True)
        return keys[firsts[inverse]]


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
    return distinct[by_chance] if (sizes[~by_chance] > 1).any() else None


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


def _features_resemble(features: Features) -> bool:
    """Test whether the next row is nearer, in most columns, than one a little later."""
    first = take_columns(features, slice(_COLUMNS_COMPARED))
    X, lag = first if isinstance(first, np.ndarray) else first.toarray(), _LAGS // 2
    with np.errstate(invalid="ignore", over="ignore"):
        near, far = np.abs(X[1 : 1 - lag] - X[:-lag]), np.abs(X[lag:] - X[:-lag])
    votes = (near < far).sum(axis=1) - (near > far).sum(axis=1)
    return bool(votes.sum() > _SIGNIFICANT * (votes @ votes) ** 0.5)


def _block_starts(
    features: Features, y: Floats, n_rows: int, class_counts: Ints | None
) -> Ints | None:
    """In a table that is sorted by its target, only the features can show what else it follows."""
    steps = np.diff(y[:, 0])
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
            return np.unique(cuts) if _features_resemble(features) else None
    if not any(map(_resembles_neighbours, columns)):
        return None
    n_blocks = np.clip(n_rows // _ROWS_PER_BLOCK // 10 * 10, _FEWEST_BLOCKS, _MOST_BLOCKS)
    return n_rows * np.arange(n_blocks) // n_blocks


def find_grouping(
    features: Features, y: Floats, weights: Floats | None, n_rows: int, class_counts: Ints | None
) -> Grouping:
    """Judge a table of ``n_rows`` by a sample of runs of its rows, in their order."""
    hashes, starts = row_hashes(features), _block_starts(features, y, n_rows, class_counts)
    coincidences = _coincidences(features, hashes, y)
    if coincidences is None:
        return Grouping(
            starts, typical_weight=1.0 if weights is None else float(np.median(weights))
        )
    keys = _copy_keys(hashes, coincidences, np.arange(len(y)))
    totals = np.bincount(np.unique(keys, return_inverse=True)[1], weights)
    return Grouping(starts, coincidences, len(y) / len(totals), float(np.median(totals)))
