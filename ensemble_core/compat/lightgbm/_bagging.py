"""LightGBM's samples of rows that are not uniform: by class, and by query."""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
from numpy.typing import NDArray

from ..._gbdt.config import Stream
from ..._gbdt.dataset import Dataset
from ..._native._keyed_draws import uniforms
from ..._utils.params import InvalidParameterError
from ..._utils.typing import Floats, Ints
from .._rows import LibraryData


@dataclass(frozen=True)
class Bags:
    """Each row belongs to one of the ``units``, which are drawn by their ``chances``.

    ``period`` rounds in a row share a sample.
    """

    units: Ints
    chances: Floats
    period: int
    seed: int

    @property
    def share(self) -> float:
        """The expected share of the rows in a sample."""
        return float(self.chances[self.units].mean())

    def __call__(self, round_: int) -> NDArray[np.bool_]:
        """Return the mask of a round's rows. It has at least one unit."""
        seed = Stream.GROUPING.seed(self.seed, round_ // self.period)
        ratios = uniforms(seed, 0, len(self.chances)) / self.chances
        return ((ratios < 1) | (ratios == ratios.min()))[self.units]


def bags_of(
    p: SimpleNamespace, name: str, rows: LibraryData, dataset: Dataset, seed: int
) -> Bags | None:
    """Return the samples, unless they are uniform. ``name`` is the objective's."""
    by_class = np.array([p.neg_bagging_fraction, p.pos_bagging_fraction], np.float64)
    is_by_class, is_by_query = by_class.min() < 1, p.bagging_by_query and p.bagging_fraction < 1
    if not (is_by_class or is_by_query):
        return None
    asked = "pos_bagging_fraction or neg_bagging_fraction" if is_by_class else "bagging_by_query"
    if p.boosting in ("dart", "goss") or p.data_sample_strategy == "goss" or not dataset.is_local:
        raise InvalidParameterError(f"{asked} is not supported with DART, GOSS or Dask.")
    if is_by_class and (name != "binary" or is_by_query or p.bagging_freq <= 0):
        raise InvalidParameterError(
            f"{asked} needs objective='binary', a bagging_freq above 0 and no bagging_by_query."
        )
    if is_by_class:
        chances = by_class[dataset.y[:, 0].astype(np.intp)]
        return Bags(np.arange(len(chances)), chances, p.bagging_freq, seed)
    if (queries := rows._queries()) is None:
        raise InvalidParameterError("bagging_by_query needs the sizes of the queries, as group.")
    units = np.unique(dataset.own_rows(queries), return_inverse=True)[1]
    chances = np.full(units.max() + 1, float(p.bagging_fraction))
    return Bags(units, chances, p.bagging_freq, seed) if p.bagging_freq > 0 else None
