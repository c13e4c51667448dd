"""Hold out the very rows that a local fit would: in each class, those with the least draws."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data import Schema
from .._data.grouping import Grouping
from .._data.splits import group_draws, share_out, stratified_draws
from .._utils.typing import Floats
from ._pieces import Piece, Pieces
from ._session import tasks

_BUCKETS = 1 << 10


def _count(n_classes: int, seed: int, piece: Piece, first_row: int) -> NDArray[np.intp]:
    strata, draws = stratified_draws(piece.y, n_classes > 0, seed, first_row)
    places = strata * _BUCKETS + (draws * _BUCKETS).astype(np.intp)
    return np.bincount(places, minlength=max(1, n_classes) * _BUCKETS).reshape(-1, _BUCKETS)


def _in_buckets(n_classes: int, seed: int, buckets: Any, piece: Piece, first_row: int) -> Floats:
    strata, draws = stratified_draws(piece.y, n_classes > 0, seed, first_row)
    is_inside = (draws * _BUCKETS).astype(np.intp) == buckets[strata]
    return np.column_stack([strata[is_inside], draws[is_inside]])


def _side(
    n_classes: int, seed: int, bounds: Floats, is_held: bool, piece: Piece, first_row: int
) -> Piece:
    strata, draws = stratified_draws(piece.y, n_classes > 0, seed, first_row)
    return piece.take((draws <= bounds[strata]) == is_held)


def hold_out(pieces: Pieces, n_classes: int, n_held: int, seed: int) -> tuple[Pieces, Pieces]:
    """Return the rows to train on and those held out. ``n_classes`` is 0 in regression.

    Counts find the bucket of each class's last held draw, and only that bucket's draws travel.
    """
    counts = sum(pieces.ask(partial(_count, n_classes, seed), pieces.firsts))
    running = np.cumsum(counts, axis=1)
    quotas = share_out(n_held, running[:, -1], spares_one=True)
    buckets = (running < quotas[:, None]).sum(axis=1)
    found = pieces.ask(partial(_in_buckets, n_classes, seed, buckets), pieces.firsts)
    strata, draws = np.concatenate(found).T
    bounds = np.full(len(quotas), -1.0)
    for stratum in np.flatnonzero(quotas > 0):
        spare = running[stratum, buckets[stratum]] - quotas[stratum]
        bounds[stratum] = np.sort(draws[strata == stratum])[-1 - spare]
    side = partial(_side, n_classes, seed, bounds)
    training, held = (pieces.thinned(partial(side, each), pieces.firsts) for each in (False, True))
    return training, held


def _held_groups(
    schema: Schema,
    grouping: Grouping,
    share: float,
    seed: int,
    given: Any,
    piece: Piece,
    first: int,
) -> NDArray[np.bool_]:
    dataset = piece.dataset(given, schema)
    keys = grouping.keys(dataset.features, first) if dataset.groups is None else dataset.groups
    return group_draws(keys, seed) < share


def _strata(n_classes: int, piece: Piece) -> NDArray[np.intp]:
    return piece.y[:, 0].astype(np.intp) if n_classes else np.zeros(len(piece), np.intp)


def _count_sides(n_classes: int, piece: Piece, is_held: Any) -> NDArray[np.intp]:
    return np.bincount(2 * _strata(n_classes, piece) + is_held, minlength=2 * max(1, n_classes))


def _group_side(n_classes: int, may_hold: Any, side: bool, piece: Piece, is_held: Any) -> Piece:
    return piece.take((is_held & may_hold[_strata(n_classes, piece)]) == side)


def hold_out_groups(
    pieces: Pieces, schema: Schema, grouping: Grouping, n_classes: int, n_held: int, seed: int
) -> tuple[Pieces, Pieces] | None:
    """The same for rows in groups; None if there are too few groups to part."""
    mark = partial(_held_groups, schema, grouping, n_held / pieces.n_rows, seed)
    marks = pieces.session.start(tasks(mark, pieces.given, pieces.held, pieces.firsts))
    counts = np.sum(pieces.ask(partial(_count_sides, n_classes), marks), axis=0)
    kept, held = counts.reshape(-1, 2).T
    if not held[kept > 0].any():
        return None
    side = partial(_group_side, n_classes, kept > 0)
    return pieces.thinned(partial(side, False), marks), pieces.thinned(partial(side, True), marks)
