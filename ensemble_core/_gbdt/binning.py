"""Choose each feature's bins from a sample of the rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data import Features
from .._native._encoding import Columns
from .._utils.typing import Floats, Ints

_SAMPLE_ROWS = 100_000
_ROWS_PER_BIN = 100

Extremes = tuple[Ints, Floats]  # offsets by column, and values: see ``extreme_values``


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


def sample_share(n_rows: int, max_bins: int, n_sampled: int | None = None) -> float:
    """Return the share of the rows from which bins are cut; 1 or more is all."""
    return (n_sampled or max(_SAMPLE_ROWS, _ROWS_PER_BIN * int(max_bins))) / n_rows


def merged_extremes(parts: Sequence[Extremes], k: int) -> Extremes:
    """Return the extremes of a whole table from those of its parts."""
    if len(parts) == 1:
        return parts[0]
    columns = []
    for found in zip(*(np.split(values, offsets[1:-1]) for offsets, values in parts), strict=True):
        values = np.unique(np.concatenate(found))
        n_numbers = np.count_nonzero(values == values)
        columns.append(np.delete(values, slice(k, max(k, n_numbers - k))))
    return np.cumsum([0, *map(len, columns)]), np.concatenate(columns)


def cut_bins(
    n_categories: NDArray[np.int32],
    max_bins: int,
    n_threads: int,
    extremes: Extremes | None,
    table: Features,
    y: Floats | None,
    weights: Floats | None,
    least_rows: int = 1,
) -> Bins:
    """Cut each numeric column of a sample into at most ``max_bins`` bins of about equal weight.

    The ``extremes`` of all the rows bring the rare values that the sample missed. With
    ``least_rows`` above 1, values with fewer rows share a bin with the next of the same sign.
    """
    options: dict[str, Any] = {"max_bins": max_bins, "least_rows": least_rows, "extra": extremes}
    columns = Columns(table, n_categories, weights=weights, n_threads=n_threads, **options)
    inner = [columns.edges(feature) for feature in range(len(n_categories))]
    sizes = np.where(n_categories > 0, n_categories, [len(cuts) + 1 for cuts in inner])
    offsets = _offsets(sizes.astype(np.int64) + 1)
    edges = np.full(offsets[-1], np.inf)
    for first, cuts in zip(offsets.tolist(), inner, strict=False):
        edges[first : first + len(cuts)] = cuts
    return Bins(offsets, edges, (n_categories > 0).view(np.uint8))
