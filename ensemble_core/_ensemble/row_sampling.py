"""Which rows each tree of an ensemble is grown on."""

import zlib
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._data import TrainingSet, lift_small_weights, warn
from .._native._row_draws import RowDraws
from .._storage import Stored

_MOST_DRAWS = 10**9


class RowSampling(Stored):
    """The draws of one fit. A tree's rows follow from its seed, so they are never stored.

    ``n_draws=None`` gives every tree all the rows, with their weights. Otherwise a row's weight
    is its chance of being drawn, unless the weights are ``carried``.

    Attributes
    ----------
    carried : ndarray or None
        A tree weighs each row by this times how often it drew the row.
    strata : ndarray or None
        A code for each row. Each stratum gets the same number of draws.
    groups : ndarray or None
        A code for each row given, those of weight 0 too. ``n_draws`` then counts groups. The rows
        of the groups that have no weight share the code after the last.
    target_digest : int or None
        Recognises the targets of the fit.
    """

    _stored_name = "RowSampling"
    _transient = ("_draws",)
    carried: NDArray[np.float64] | None = None
    strata: NDArray[np.integer] | None = None
    groups: NDArray[np.integer] | None = None
    target_digest: int | None = None

    def __init__(self, training: TrainingSet, n_draws: int | None, replace: bool = True) -> None:
        self.n_rows = training.features.shape[0]
        self.n_rows_given = training.n_rows_given
        self.kept = training.kept
        self.n_draws = n_draws
        self.replace = replace
        self.weights = None if n_draws is None else training.weights

    def carrying(self, weights: NDArray[np.float64] | None) -> Self:
        """Draw with equal chances, and leave each row its weight."""
        self.weights, self.carried = None, weights
        return self

    def _kept_groups(self) -> NDArray[np.int32] | None:
        if self.groups is None:
            return None
        return (self.groups if self.kept is None else self.groups[self.kept]).astype(np.int32)

    def _n_units(self) -> int:
        groups = self._kept_groups()
        return self.n_rows if groups is None else int(groups.max()) + 1

    def row_share(self) -> float:
        """Return about how many rows a tree draws, over how many there are."""
        return 1.0 if self.n_draws is None else self.n_draws / self._n_units()

    def draws(self) -> RowDraws | None:
        """Return the arguments with which the grower draws rows."""
        if self.n_draws is None:
            return None
        if "_draws" not in vars(self):
            self._draws = RowDraws(
                self._n_units(),
                self.n_draws,
                self.replace,
                self.weights,
                strata=None if self.strata is None else self.strata.astype(np.int32),
                groups=self._kept_groups(),
                carried=self.carried,
            )
        return self._draws

    def _drawn(self, seed: int) -> NDArray[np.int64]:
        draws = self.draws()
        return (
            np.arange(self.n_rows) if draws is None else draws.rows(np.array([seed], np.uint64))[0]
        )

    def rows(self, seed: int) -> NDArray[np.int64]:
        """Return a tree's rows, with repeats, as positions in the caller's data."""
        rows = self._drawn(seed)
        if (groups := self._kept_groups()) is not None:
            rows = np.repeat(np.arange(len(groups)), np.bincount(rows, None, len(groups))[groups])
        return rows if self.kept is None else self.kept[rows]

    def draws_among_same(self, other: "RowSampling") -> bool:
        """Whether both draw from the same targets, in the same rows and groups."""
        return self.target_digest is not None and (
            self is other
            or (
                (self.target_digest, self.n_rows_given) == (other.target_digest, other.n_rows_given)
                and np.array_equal(self.kept, other.kept)  # type: ignore[arg-type]
                and np.array_equal(self.groups, other.groups)  # type: ignore[arg-type]
            )
        )

    def left_out(self, seed: int) -> NDArray[np.bool_]:
        """Mark the caller's rows that a tree did not draw, nor any other row of their group."""
        if self.groups is not None:
            return ~np.isin(self.groups, self._drawn(seed))
        is_out = np.ones(self.n_rows_given, bool)
        is_out[self.rows(seed)] = False
        return is_out


def digest_of(y: NDArray[Any]) -> int:
    """Return a checksum of targets or class codes, the same on any machine."""
    return zlib.crc32(np.ascontiguousarray(y + 0.0, "<f8").data)


def is_few(n_draws: int, n_rows: int) -> bool:
    """Whether a sample is so small that the user may not have meant it."""
    return bool(n_draws < max(10, np.cbrt(n_rows)))


def within_reach(n_draws: int, max_samples: Any, n_rows: int) -> int:
    """Return ``n_draws``, unless drawing so many for each member would look like a hang."""
    if n_draws > max(_MOST_DRAWS, n_rows):
        raise ValueError(
            f"max_samples={max_samples} asks for more than {_MOST_DRAWS} draws for each member, "
            f"from {n_rows} rows. A float is a share of the total sample_weight: give a smaller "
            "int, or scale the weights down."
        )
    return n_draws


def count_draws(max_samples: Any, training: TrainingSet, by_weight: bool = True) -> int:
    """Resolve ``max_samples``: a count, a share of the weight or of the rows, or None for all."""
    n_rows = training.features.shape[0]
    if max_samples is None:
        return n_rows
    if isinstance(max_samples, Integral):
        return within_reach(int(max_samples), max_samples, n_rows)
    weights = training.weights if by_weight else None
    total = n_rows if weights is None else float(lift_small_weights(weights).sum())
    n_draws = within_reach(max(1, int(min(max_samples * total, 2.0**63))), max_samples, n_rows)
    if is_few(n_draws, n_rows):
        warn(
            f"Using the fractional value max_samples={max_samples} gives each member a low number "
            f"({n_draws}) of rows. Pass max_samples as an integer if that is meant."
        )
    return n_draws
