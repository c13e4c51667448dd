"""Completely random trees: extra trees that learn a target of noise, one feature at a time."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data import TrainingSet, read_training
from ..tree._base import BaseTree
from ..tree._growing import Grower
from ..tree._settings import growth_of
from ..tree._structure import Tree
from ._base import BaseForest
from ._grove import Plant
from ._sampling import RowSampling


def read_unlabelled(forest: BaseForest, X: Any, sample_weight: Any) -> TrainingSet:
    """Read X, and give it a target with no ties, so that no node stops for being pure."""
    training = read_training(
        X,
        None,
        sample_weight,
        owner=type(forest).__name__,
        task="none",
        categorical_features=forest.categorical_features,
        schema=forest._warm_schema(),
    )
    return replace(training, y=np.random.default_rng(0).random((training.features.shape[0], 1)))


def on_own_columns(tree: Tree, columns: NDArray[np.int32]) -> Tree:
    """Number a tree's features by their positions in the sorted ``columns`` that it was given."""
    feature = tree._arrays.feature
    positions = np.where(feature < 0, feature, np.searchsorted(columns, feature)).astype(np.int32)
    arrays = tree._arrays._replace(feature=positions)
    return Tree(arrays, len(columns), tree._n_classes, tree._pooling)


class NoiseGrower:
    """Turns seeds into random trees, each on ``n_columns`` features of its own if that is given."""

    def __init__(
        self,
        training: TrainingSet,
        template: BaseTree,
        sampling: RowSampling,
        n_columns: int | None = None,
    ) -> None:
        self._training, self._template, self._sampling = training, template, sampling
        self._n_columns = None if n_columns == training.schema.n_features else n_columns
        self._grower = Grower(
            training.features,
            training.schema.n_categories,
            growth_of(vars(template), training),
            n_jobs=template.n_jobs,
            row_share=(sampling.n_draws or sampling.n_rows) / sampling.n_rows,
        )

    def _columns(self, seed: int) -> NDArray[np.int32] | None:
        if self._n_columns is None:
            return None
        stream = np.random.default_rng(seed)
        drawn = stream.choice(self._training.schema.n_features, self._n_columns, replace=False)
        return np.sort(drawn).astype(np.int32)

    def __call__(self, seeds: NDArray[np.int64]) -> list[Plant]:
        assert self._training.y is not None
        columns = [self._columns(seed) for seed in seeds]
        trees = self._grower.grow_many(
            self._training.y,
            self._training.weights,
            seeds,
            draws=self._sampling.draws(),
            allowed_features=None if self._n_columns is None else np.array(columns),
        )
        plants = []
        for tree, seed, own in zip(trees, seeds.tolist(), columns, strict=True):
            tree = tree if own is None else on_own_columns(tree, own)
            plants.append(Plant(tree, self._template, seed, self._sampling, own))
        return plants
