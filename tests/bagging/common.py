"""Subclasses take the path of any other estimator, so they are the engine's slow reference."""

import numpy as np

import ensemble_core as ec
from tests.common import awkward_table, target_for


class PlainClassifier(ec.DecisionTreeClassifier):
    pass


class PlainRegressor(ec.DecisionTreeRegressor):
    pass


def twins(is_classifier, **params):
    """The same tree for the engine, and for the generic path."""
    if is_classifier:
        return ec.DecisionTreeClassifier(**params), PlainClassifier(**params)
    return ec.DecisionTreeRegressor(**params), PlainRegressor(**params)


RNG = np.random.default_rng(0)
X = awkward_table(RNG, 150)
NEW = awkward_table(RNG, 60)
FULL = np.nan_to_num(X)
LABELS = np.array([3, 7, 100])[target_for("gini", RNG, X)]
VALUES = target_for("squared_error", RNG, X)
WEIGHTS = RNG.integers(4, size=len(X)).astype(float)
TEXTS = ["good fine day", "bad awful day", "fine and good", "awful and bad"] * 8
MOODS = ["up", "down"] * 16
