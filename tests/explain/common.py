"""Small data with every kind of column, and a model of every additive kind."""

from functools import cache

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor

import ensemble_core as ec
from ensemble_core import compat
from ensemble_core._data import Schema
from ensemble_core._tree.arrays import LEAF, UNDEFINED, TreeArrays
from ensemble_core._tree.structure import Tree


def table(n_rows=240, seed=0):
    """Return a frame with missing values and categories, and a number that depends on it."""
    rng = np.random.default_rng(seed)
    a, b, c = rng.normal(size=(3, n_rows))
    few, many = rng.integers(5, size=n_rows), rng.integers(70, size=n_rows)
    y = a * b + np.sin(2 * c) + (few % 2) * (1 + a) + many % 3 + rng.normal(size=n_rows) / 4
    X = pd.DataFrame({"a": a, "few": few, "b": b, "many": many, "c": c})
    X["few"] = pd.Categorical(np.array(list("vwxyz"))[few])
    X["many"] = X["many"].astype("category")
    return X.mask(rng.random(X.shape) < [0.1, 0.1, 0, 0.05, 0]), y


def _ranks(y, n_classes):
    return y.argsort().argsort() * n_classes // len(y)


TARGETS = {
    "number": lambda y: y,
    "count": lambda y: _ranks(y, 6),
    "numbers": lambda y: np.column_stack([y, np.abs(y)]),
    "two": lambda y: _ranks(y, 2),
    "three": lambda y: _ranks(y, 3),
    "labels": lambda y: np.column_stack([_ranks(y, 2), _ranks(np.abs(y), 3)]),
}
_FEW = {"n_estimators": 4}
_STUMP = ec.DecisionTreeClassifier(max_depth=2)
MODELS = {
    "tree": (ec.DecisionTreeRegressor(), "number"),
    "tree of labels": (ec.ExtraTreeClassifier(), "labels"),
    "forest": (ec.RandomForestClassifier(**_FEW), "three"),
    "hard forest": (ec.RandomForestClassifier(**_FEW, voting="hard", max_depth=4), "two"),
    "forest of numbers": (ec.ExtraTreesRegressor(**_FEW), "numbers"),
    "quantile forest": (ec.QuantileForestRegressor(**_FEW), "number"),
    "isolation": (ec.IsolationForest(**_FEW, max_features=3), "number"),
    "bag": (ec.BaggingClassifier(**_FEW, max_features=3), "three"),
    "subspace": (ec.RandomSubspaceRegressor(**_FEW, max_features=1.0), "number"),
    "adaboost": (ec.AdaBoostClassifier(_STUMP, **_FEW), "two"),
    "samme": (ec.AdaBoostClassifier(_STUMP, **_FEW), "three"),
    "gradient": (ec.GradientBoostingClassifier(**_FEW, loss="exponential"), "two"),
    "from a median": (
        ec.GradientBoostingRegressor(**_FEW, init=DummyRegressor(strategy="median")),
        "number",
    ),
    "from a prior": (ec.GradientBoostingClassifier(**_FEW, init=DummyClassifier()), "three"),
    "poisson": (ec.HistGradientBoostingRegressor(max_iter=4, loss="poisson"), "count"),
    "folds": (ec.BoostedTreesRegressor(), "number"),
    "boosted numbers": (ec.BoostedTreesRegressor(**_FEW), "numbers"),
    "target encoding": (
        ec.BoostedTreesClassifier(**_FEW, categorical_method="ordered_target"),
        "three",
    ),
    "xgboost": (compat.XGBClassifier(**_FEW, enable_categorical=True), "three"),
    "lightgbm": (compat.LGBMRegressor(**_FEW), "number"),
    "catboost": (compat.CatBoostRegressor(iterations=4, cat_features=["few", "many"]), "number"),
}


@cache
def fitted(name):
    """Return a model of ``MODELS``, fitted on ``table()``. Do not change it."""
    (model, target), (X, y) = MODELS[name], table()
    return model.set_params(random_state=0).fit(X, TARGETS[target](y))


def chain(features, thresholds=0.5):
    """Make the tree whose split i has a leaf of value sin(i) on its left; growing it takes long."""
    depth = len(features)

    def by_node(at_splits, at_leaves, dtype):
        values = np.full(2 * depth + 1, at_leaves, dtype)
        values[:-1:2] = at_splits
        return values

    ones = np.ones(depth + 1)
    arrays = TreeArrays(
        feature=by_node(features, UNDEFINED, np.int32),
        right=by_node(2 * np.arange(depth) + 2, LEAF, np.int32),
        threshold=by_node(thresholds, UNDEFINED, float),
        missing_left=by_node(0, 0, np.uint8),
        category_offsets=np.empty(0, np.int64),
        categories=np.empty(0, np.int32),
        leaf_count=ones.astype(np.int32),
        leaf_weight=ones,
        leaf_impurity=0 * ones,
        leaf_value=np.sin(np.arange(depth + 1))[:, None],
        inner_impurity=np.empty(0),
        inner_value=np.empty((0, 1)),
    )
    schema = Schema.numeric(int(max(features)) + 1)
    tree = Tree(arrays, schema.n_features, pooling="squared_error")
    return ec.DecisionTreeRegressor()._set_fitted(tree, schema)


def response(model, X):
    """Return the output after the link, from the model's public methods."""
    if isinstance(model, ec.IsolationForest):
        return model.score_samples(X)[:, None]
    if not is_classifier(model):
        return model.predict(X).reshape(X.shape[0], -1)
    shares = model.predict_proba(X)
    if not isinstance(shares, list):
        return shares
    width = max(part.shape[1] for part in shares)
    return np.hstack([np.pad(part, [(0, 0), (0, width - part.shape[1])]) for part in shares])
