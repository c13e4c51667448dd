"""Choose the bins that all shards share, from one sample of their rows."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data import Features, stack
from .._native._encoding import Columns
from .._utils.typing import Floats
from .shard import Shard, Shards

_SAMPLE_ROWS = 100_000
_ROWS_PER_BIN = 100


class Bins(NamedTuple):
    """Feature j has the cells ``offsets[j]:offsets[j + 1]``, the last for its missing values.

    ``edges`` has the largest value of each numeric cell. Cell 0 is no feature's.
    """

    offsets: NDArray[np.int64]
    edges: Floats
    is_categorical: NDArray[np.uint8]


Sample = tuple[Features, Floats | None]


def _sample(shard: Shard, seed: int, share: float) -> Sample:
    rows = shard.rows if share >= 1 else shard.rows.take(np.flatnonzero(shard.draws(seed) < share))
    return rows.table(), rows.weights


def find_bins(
    shards: Shards,
    n_rows: int,
    n_categories: NDArray[np.int32],
    max_bins: int,
    seed: int,
    n_threads: int,
) -> Bins:
    """Cut each numeric column into at most ``max_bins`` bins of about equal weight."""
    share = max(_SAMPLE_ROWS, _ROWS_PER_BIN * int(max_bins)) / n_rows
    return shards.condense(
        partial(_sample, seed=seed, share=share), partial(_cut, n_categories, max_bins, n_threads)
    )


def _cut(
    n_categories: NDArray[np.int32], max_bins: int, n_threads: int, samples: list[Sample]
) -> Bins:
    tables, weights = zip(*samples, strict=True)
    columns = Columns(
        tables[0] if len(tables) == 1 else stack(tables, axis=0),
        n_categories,
        max_bins=max_bins,
        weights=None if weights[0] is None else np.concatenate(weights),
        n_threads=n_threads,
    )
    inner = [columns.edges(feature) for feature in range(len(n_categories))]
    sizes = np.where(n_categories > 0, n_categories, [len(cuts) + 1 for cuts in inner])
    offsets = np.cumsum(np.append(1, sizes.astype(np.int64) + 1))
    if offsets[-1] >= 2**32:
        raise ValueError(f"The features have {offsets[-1]} bins in all. Lower max_bins.")
    edges = np.full(offsets[-1], np.inf)
    for first, cuts in zip(offsets.tolist(), inner, strict=False):
        edges[first : first + len(cuts)] = cuts
    return Bins(offsets, edges, (n_categories > 0).view(np.uint8))
