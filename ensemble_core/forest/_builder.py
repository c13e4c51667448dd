"""The growing of a forest's trees, apart from the estimator that will hold them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .._data import TrainingSet
from .._ensemble.row_sampling import RowSampling
from .._ensemble.tree_store import TreeRecord, on_own_columns
from .._tree.builder import Grower
from .._tree.config import TreeConfig
from .._tree.structure import Tree
from ..tree._base import BaseTree


@dataclass(frozen=True, eq=False)
class ForestBuilder:
    """All that decides a forest's trees.

    ``seeds`` has an entry for each tree of the forest, and ``first`` of those exist already, from
    a warm start. With ``n_columns``, each tree has that many features of its own.
    """

    training: TrainingSet
    template: BaseTree
    tree_config: TreeConfig
    sampling: RowSampling
    seeds: NDArray[np.int64]
    first: int
    n_jobs: int | None
    max_bins: int | None = None
    balances_classes: bool = False
    n_columns: int | None = None

    @cached_property
    def _grower(self) -> Grower:
        return Grower(
            self.training.features,
            self.training.schema.n_categories,
            self.tree_config,
            y=self.training.y,
            n_jobs=self.n_jobs,
            max_bins=self.max_bins,
            weights=self.training.weights,
            row_share=self.sampling.row_share(),
        )

    def release(self) -> None:
        """Free the encoded table, and the memory in which trees grow."""
        vars(self).pop("_grower", None)

    def _columns(self, seed: int) -> NDArray[np.int32] | None:
        if self.n_columns is None:
            return None
        stream = np.random.default_rng(seed)
        drawn = stream.choice(self.training.schema.n_features, self.n_columns, replace=False)
        return np.sort(drawn).astype(np.int32)

    def grow(self, start: int, stop: int) -> list[Tree]:
        """Grow trees number ``start`` to ``stop``. The first call encodes the table.

        The grower's memory is reused, so one job serves one thread at a time.
        """
        training, seeds = self.training, self.seeds[start:stop]
        assert training.y is not None
        if not len(seeds):
            return []
        columns = None if self.n_columns is None else np.array(list(map(self._columns, seeds)))
        trees = self._grower.grow_many(
            training.y,
            training.weights,
            seeds,
            n_classes=training.n_classes,
            draws=self.sampling.draws(),
            balances_classes=self.balances_classes,
            allowed_features=columns,
        )
        return trees if columns is None else list(map(on_own_columns, trees, columns))

    def records(self, trees: Sequence[Tree]) -> list[TreeRecord]:
        """Give their origins to the trees from number ``first`` on."""
        seeds = self.seeds[self.first : self.first + len(trees)].tolist()
        return [
            TreeRecord(tree, self.template, seed, self.sampling, self._columns(seed))
            for tree, seed in zip(trees, seeds, strict=True)
        ]
