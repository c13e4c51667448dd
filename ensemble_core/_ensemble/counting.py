"""The plurality count. No ballot is ever built: a label is one addition to one total."""

from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._native._tally import add_votes, first_best
from .._utils.threads import thread_count
from .._utils.typing import Floats
from .ballots import SLACK
from .members import locate

# Members are counted a few at a time, so that the totals cross the memory bus less often.
BATCH_SIZE = 8
MAX_TABLE_SIZE = 2**16


class Vote(NamedTuple):
    """A member's predicted ``labels``, where the label ``known[k]`` means class ``codes[k]``."""

    source: str
    labels: NDArray[Any]
    known: NDArray[Any]
    codes: NDArray[np.intp]
    weight: float


def whole_weights(weights: Floats) -> Floats:
    """Scale weights to small whole numbers if they are multiples of the least positive one."""
    least = weights[weights > 0].min()
    if weights.sum() > least * np.iinfo(np.uint16).max:
        return weights
    ratios = weights / least
    whole = np.rint(ratios)
    return whole if np.allclose(ratios, whole, rtol=SLACK / 100, atol=0) else weights


def _with_table(vote: Vote) -> tuple[NDArray[np.int64], int, NDArray[np.int32], float]:
    """Let the kernel look up integers that lie close together; search for other labels here."""
    if np.can_cast(vote.labels.dtype, np.int64) and np.can_cast(vote.known.dtype, np.int64):
        known = vote.known.astype(np.int64)
        lowest = int(known.min())
        size = int(known.max()) - lowest + 1
        if size <= MAX_TABLE_SIZE:
            table = np.full(size, -1, dtype=np.int32)
            table[known - lowest] = vote.codes
            return np.require(vote.labels, np.int64, ["C", "A"]), lowest, table, vote.weight
    positions = locate(vote.labels, vote.known, vote.source).astype(np.int64, copy=False)
    return positions, 0, vote.codes.astype(np.int32), vote.weight


def _cell_type(weights: list[float]) -> type:
    """Choose the narrowest type that holds any sum of ``weights``."""
    if all(weight.is_integer() for weight in weights):
        for kind in (np.uint8, np.uint16):
            if sum(weights) <= np.iinfo(kind).max:
                return kind
    return np.float64


def count_votes(votes: Iterable[Vote], n_classes: int, n_jobs: int | None = None) -> NDArray[Any]:
    """Sum the weight behind each class in each row, holding only a few members at a time."""
    stream = iter(votes)
    totals: Any = None
    weights: list[float] = []
    while batch := list(islice(stream, BATCH_SIZE)):
        weights += [float(vote.weight) for vote in batch]
        if totals is None:
            totals = np.zeros((batch[0].labels.size, n_classes), dtype=_cell_type(weights))
        for vote in batch:
            if vote.labels.shape != totals.shape[:1]:
                raise ValueError(
                    f"{vote.source} must give one label for each of {len(totals)} rows; it gave "
                    f"the shape {vote.labels.shape}."
                )
        totals = totals.astype(_cell_type(weights), copy=False)
        culprit = add_votes(totals, [_with_table(vote) for vote in batch], thread_count(n_jobs))
        if culprit >= 0:
            vote = batch[culprit]
            locate(vote.labels, vote.known, vote.source)  # raises, and names the label
        del batch
    if totals is None:
        raise ValueError("A vote needs at least one member.")
    return totals


def winners(totals: NDArray[Any], n_jobs: int | None = None) -> NDArray[np.intp]:
    """Find the first class with the largest total in each row, up to rounding error."""
    found = np.empty(len(totals), dtype=np.intp)
    first_best(np.require(totals, requirements=["C", "A"]), SLACK, found, thread_count(n_jobs))
    return found
