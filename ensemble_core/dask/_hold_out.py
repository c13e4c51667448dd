"""Hold out the very rows that a local fit would: in each class, those with the least draws."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.splits import share_out, stratified_draws
from .._utils.typing import Floats
from ._pieces import Piece, Pieces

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
