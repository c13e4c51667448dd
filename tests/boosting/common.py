"""Data and comparisons that the tests of the gradient boosters share."""

import numpy as np
from numpy.testing import assert_array_equal

from ensemble_core import BoostedTreesClassifier, BoostedTreesRegressor
from ensemble_core._gbdt.dataset import read_dataset
from ensemble_core._gbdt.train import train
from ensemble_core._gbdt.trainer import Trainer
from tests.common import awkward_table

GROWERS = {
    "leafwise": {"grow_policy": "leafwise"},
    "depthwise": {"grow_policy": "depthwise"},
    "symmetric": {"grow_policy": "symmetric"},
    "exact": {"tree_method": "exact"},
}
REGRESSION_LOSSES = ["squared_error", "absolute_error", "huber", "quantile"]
REGRESSION_LOSSES += ["poisson", "gamma", "tweedie"]


def regressor(n_estimators=8, **params):
    return BoostedTreesRegressor(**{"n_estimators": n_estimators, "random_state": 0} | params)


def classifier(n_estimators=8, **params):
    return BoostedTreesClassifier(**{"n_estimators": n_estimators, "random_state": 0} | params)


def table(n_rows, seed=0, n_categories=5):
    """Return an awkward table whose column 3 is categorical, a positive target, and weights."""
    rng = np.random.default_rng(seed)
    X = awkward_table(rng, n_rows, n_categories)
    a, b, c, d = np.nan_to_num(X, nan=0.7).T
    signal = a + 0.5 * b * (a > 0) - c + np.sin(3 * d)
    y = np.exp(0.4 * signal + 0.2 * rng.normal(size=n_rows))
    return X, y, rng.uniform(1, 3, n_rows)


def dataset_of(X, y, weights=None, categorical=()):
    options = {"task": "regression", "categorical_features": list(categorical) or None}
    return read_dataset(X, y, weights, owner="test", **options)


def trained(dataset, config, n_rounds=1):
    trainer = Trainer(dataset, config)
    train([trainer], n_rounds)
    return trainer


def classes_of(y, n_classes):
    return np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes))


def trees_of(model):
    booster = model._booster
    return [booster.tree(r, k) for r, trees in enumerate(booster.rounds) for k in range(len(trees))]


def assert_same_booster(first, second):
    assert_array_equal(first.base, second.base)
    assert first.rates == second.rates
    for ours, theirs in zip(first.rounds, second.rounds, strict=True):
        for a, b in zip(ours, theirs, strict=True):
            for name in a._fields:
                assert_array_equal(getattr(a, name), getattr(b, name), err_msg=name)
