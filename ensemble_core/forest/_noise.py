"""Completely random trees: extra trees that learn a target of noise, one feature at a time."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data import TrainingSet, read_training
from ..tree._structure import Tree


def read_unlabelled(forest: Any, X: Any, sample_weight: Any) -> TrainingSet:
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
