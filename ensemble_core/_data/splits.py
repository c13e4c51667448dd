"""Choose rows to validate on: one hold-out or several folds, evenly over the classes."""

from collections.abc import Sized
from numbers import Integral
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, check_cv

from .._native._keyed_draws import uniforms
from .._utils.typing import Floats, Ints

_GOLDEN = (5**0.5 - 1) / 2  # any run of its multiples spreads evenly over [0, 1)


def stratified_draws(
    y: Floats, has_classes: bool, seed: int, first_row: int
) -> tuple[Ints, Floats]:
    """Return each row's stratum and its draw. A stratum gives up the rows with the least draws."""
    strata = y[:, 0].astype(np.int64) if has_classes else np.zeros(len(y), np.int64)
    return strata, uniforms(seed, first_row, len(y))


def share_out(size: int, counts: Ints, *, spares_one: bool) -> Ints:
    """Return how many of about ``size`` rows each stratum gives: never all, or else never none."""
    quotas = np.diff(np.cumsum(counts) * size // counts.sum(), prepend=0)
    return np.minimum(quotas, counts - 1) if spares_one else np.clip(quotas, 1, counts)


def draw_rows(
    y: Floats, has_classes: bool, size: int, seed: int, *, spares_one: bool
) -> NDArray[np.bool_]:
    """Mark about ``size`` rows, class by class."""
    strata, draws = stratified_draws(y, has_classes, seed, 0)
    quotas = share_out(size, np.bincount(strata), spares_one=spares_one)
    is_drawn = np.zeros(len(strata), bool)
    for stratum in np.flatnonzero(quotas > 0):
        members, quota = np.flatnonzero(strata == stratum), quotas[stratum]
        is_drawn[members[np.argpartition(draws[members], quota - 1)[:quota]]] = True
    return is_drawn


def group_draws(keys: NDArray[np.uint64], seed: int) -> Floats:
    """Return one draw for each key. Those of consecutive keys spread evenly over [0, 1)."""
    bits = keys * np.uint64(int(_GOLDEN * 2**64) | 1) + np.uint64(seed)
    return (bits >> np.uint64(11)) / 2.0**53


def spare_classes(is_held: NDArray[np.bool_], y: Floats) -> NDArray[np.bool_]:
    """Give back the rows of each class that would have none left to train on."""
    return is_held & np.isin(y[:, 0], y[~is_held, 0])


def draw_folds(
    y: Floats, has_classes: bool, groups: Any, n_folds: int, share: float, seed: int
) -> list[NDArray[np.bool_]]:
    """Mark ``share`` of the rows, or of any groups, for each fold, evenly over the targets.

    Every class keeps a row to train on. Folds overlap only if they must.
    """
    targets = y[:, 0]
    members: Any = slice(None)
    if groups is not None:
        members = np.unique(groups, return_inverse=True)[1]
        targets = np.bincount(members, targets) / np.bincount(members)
    n = len(targets)
    draws, places = uniforms(seed, 0, n + 1), np.empty(n)
    places[np.lexsort((draws[:-1], targets))] = (np.arange(n) * _GOLDEN + draws[-1]) % 1
    if groups is not None:  # a few blocks must be dealt out exactly
        places = (places.argsort().argsort() + 0.5) / n
        share = min(max(share, 1 / n), 1 - 1 / n) if n_folds <= n else share
    folds = [((places - number / n_folds) % 1 < share)[members] for number in range(n_folds)]
    return [spare_classes(is_held, y) for is_held in folds] if has_classes else folds


def _mask_of(rows: Any, n_rows: int, number: int) -> NDArray[np.bool_]:
    rows = np.asarray(rows)
    if rows.dtype == bool and rows.shape == (n_rows,):
        return rows
    if rows.ndim != 1 or (
        rows.size and not (rows.dtype.kind in "iu" and 0 <= rows.min() <= rows.max() < n_rows)
    ):
        raise ValueError(
            f"Split {number} of cv must list positions of rows, from 0 to {n_rows - 1}."
        )
    counts = np.bincount(rows.astype(np.intp), minlength=n_rows)
    if counts.max() > 1:
        raise ValueError(f"Split {number} of cv lists row {counts.argmax()} twice on one side.")
    return counts > 0


def _pairs_of(cv: Any, X: Any, y: Any, groups: Any, has_classes: bool) -> Any:
    if len(getattr(groups, "shape", ())) == 2:  # a table of one column
        groups = np.asarray(groups)[:, 0]
    if isinstance(cv, Integral):
        by_group = StratifiedGroupKFold if has_classes else GroupKFold
        cv = check_cv(cv, y, classifier=has_classes) if groups is None else by_group(cv)
    if not hasattr(cv, "split"):
        return cv
    ignores_groups = type(cv).__module__.partition(".")[0] == "sklearn" and not (
        cv.get_metadata_routing().consumes("split", ["groups"])
    )
    return cv.split(X, y, None if ignores_groups else groups)


def read_splits(cv: Any, X: Any, y: Any, groups: Any, has_classes: bool) -> list[NDArray[np.bool_]]:
    """Return each split of a splitter or a list as two masks: to train on, and to validate on."""
    splits = []
    for number, sides in enumerate(_pairs_of(cv, X, y, groups, has_classes)):
        if not isinstance(sides, Sized) or len(sides) != 2:
            raise ValueError(
                f"Split {number} of cv must be a pair: (training rows, validation rows)."
            )
        masks = np.array([_mask_of(rows, len(y), number) for rows in cast(Any, sides)])
        if (shared := np.flatnonzero(masks.all(axis=0))).size:
            raise ValueError(
                f"The sides of split {number} of cv overlap: {shared.size} row(s), such as row "
                f"{shared[0]}, are both trained and validated on."
            )
        splits.append(masks)
    if not splits:
        raise ValueError("cv has no splits. A generator is used up by one fit: make a list of it.")
    return splits
