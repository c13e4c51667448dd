"""Choose each feature's bins from a sample of the rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data import Features, stack
from .._native._encoding import Columns
from .._utils.typing import Floats, Ints

_SAMPLE_ROWS = 100_000
_ROWS_PER_BIN = 100

Sample = tuple[Features, Floats | None]  # with its weights


class Bins(NamedTuple):
    """Feature j has the bins ``offsets[j]:offsets[j + 1]``, the last for its missing values.

    ``edges`` has the largest value of each numeric bin. Bin 0 is no feature's.
    """

    offsets: Ints
    edges: Floats
    is_categorical: NDArray[np.uint8]

    def join(self, kept: Sequence[int], more: "Bins") -> "Bins":
        """Return the bins of the ``kept`` features, and then ``more``."""
        sizes = np.diff(self.offsets)
        is_kept = np.isin(np.arange(len(sizes)), kept)
        return Bins(
            _offsets(np.append(sizes[is_kept], np.diff(more.offsets))),
            np.append(self.edges[np.append(True, is_kept.repeat(sizes))], more.edges[1:]),
            np.append(self.is_categorical[is_kept], more.is_categorical),
        )


def _offsets(sizes: Ints) -> Ints:
    offsets = np.cumsum(np.append(1, sizes))
    if offsets[-1] >= 2**32:
        raise ValueError(f"The features have {offsets[-1]} bins in all. Lower max_bins.")
    return offsets


def sample_share(n_rows: int, max_bins: int) -> float:
    """Return the share of the rows from which bins are cut; 1 or more is all."""
    return max(_SAMPLE_ROWS, _ROWS_PER_BIN * int(max_bins)) / n_rows


def cut_bins(
    n_categories: NDArray[np.int32], max_bins: int, n_threads: int, samples: Sequence[Sample]
) -> Bins:
    """Cut each numeric column into at most ``max_bins`` bins of about equal weight."""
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
    offsets = _offsets(sizes.astype(np.int64) + 1)
    edges = np.full(offsets[-1], np.inf)
    for first, cuts in zip(offsets.tolist(), inner, strict=False):
        edges[first : first + len(cuts)] = cuts
    return Bins(offsets, edges, (n_categories > 0).view(np.uint8))
