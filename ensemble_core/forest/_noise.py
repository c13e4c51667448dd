"""Completely random trees: extra trees that learn a target of noise, one feature at a time."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._data import TrainingSet, read_training


def read_unlabelled(forest: Any, X: Any, sample_weight: Any, keeps_order: bool) -> TrainingSet:
    """Read X, and give it a target with no ties, so that no node stops for being pure."""
    training = read_training(
        X,
        None,
        sample_weight,
        owner=type(forest).__name__,
        task="none",
        categorical_features=forest.categorical_features,
        schema=forest._warm_schema(),
        keeps_order=keeps_order or None,
    )
    return replace(training, y=np.random.default_rng(0).random((training.features.shape[0], 1)))
