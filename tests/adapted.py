"""The ranker and the survival models, made to take a plain y, for the tests of every estimator."""

from dataclasses import replace

import numpy as np

import ensemble_core as ec
from ensemble_core._data import read_targets


class PlainTimes:
    """Every row is an event, at a time that falls with y."""

    def _bounds(self, y):
        values = read_targets(y, owner=type(self).__name__)
        return (np.pi / 2 - np.arctan(values)).repeat(2, axis=1) + 1


class BoostedTreesSurvival(PlainTimes, ec.BoostedTreesSurvival):
    pass


class RandomSurvivalForest(PlainTimes, ec.RandomSurvivalForest):
    pass


class BoostedTreesRanker(ec.BoostedTreesRanker):
    """All the rows are one query."""

    def _read_rows(self, read, rows):
        dataset = read(rows.X, rows.y, rows.sample_weight)
        return replace(dataset, y=np.abs(dataset.y)).with_queries(np.zeros(dataset.n_given))

    def score(self, X, y, sample_weight=None):
        return super().score(X, np.abs(y), sample_weight, groups=np.zeros(len(np.asarray(y))))


ADAPTED = {
    cls.__bases__[-1]: cls
    for cls in (BoostedTreesSurvival, RandomSurvivalForest, BoostedTreesRanker)
}
