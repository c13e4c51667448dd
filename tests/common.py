"""Data and comparisons that several test modules share."""

import inspect

import numpy as np
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator
from sklearn.callback import ScoringMonitor

import ensemble_core as ec
from tests.adapted import ADAPTED

PUBLIC_CLASSES = [
    cls
    for module in (ec, ec.compat)
    for name in module.__all__
    if inspect.isclass(cls := getattr(module, name)) and issubclass(cls, BaseEstimator)
]
CLASSES = [ADAPTED.get(cls, cls) for cls in PUBLIC_CLASSES]
# Those that read X through the input layer, themselves or in their default members.
TREE_BASED = [cls for cls in CLASSES if not cls.__module__.startswith("ensemble_core.voting")]
NODE_ARRAYS = (
    "children_left",
    "children_right",
    "feature",
    "threshold",
    "missing_go_to_left",
    "n_node_samples",
    "weighted_n_node_samples",
    "impurity",
    "value",
)
CRITERIA = ("gini", "entropy", "squared_error", "absolute_error", "poisson")


def awkward_table(rng, n_rows, n_categories=5, missing=0.15):
    """Columns: distinct numbers, few numbers, mostly zeros, and the codes of every category."""
    X = np.column_stack(
        [
            rng.normal(size=n_rows),
            rng.integers(-2, 3, n_rows),
            rng.normal(size=n_rows) * (rng.random(n_rows) < 0.3),
            rng.integers(n_categories, size=n_rows),
        ]
    )
    X[rng.random(X.shape) < missing] = np.nan
    n_listed = min(n_categories, n_rows)
    X[:n_listed, 3] = np.arange(n_listed)
    return X


def target_for(criterion, rng, X, n_classes=3, n_outputs=1):
    signal = np.nan_to_num(X[:, :2]).sum(axis=1) + np.sin(3 * np.nan_to_num(X[:, 3]))
    y = signal[:, None] + rng.normal(size=(len(X), n_outputs))
    if criterion in ("gini", "entropy"):
        y = np.floor(y).astype(int) % n_classes
    elif criterion == "poisson":
        y = np.maximum(np.rint(y + 1), 0)
    return y[:, 0] if n_outputs == 1 else y


def assert_same_tree(first, second, ignoring=()):
    for name in set(NODE_ARRAYS) - set(ignoring):
        assert_array_equal(getattr(first, name), getattr(second, name), err_msg=name)
    for node in np.flatnonzero(np.isnan(first.threshold)):
        assert_array_equal(first.split_categories(node), second.split_categories(node))


def outputs(model, X):
    """The most detailed result that a model gives."""
    for name in ("predict_proba", "score_samples", "predict", "apply"):
        if hasattr(model, name):
            return getattr(model, name)(X)
    raise TypeError(model)


def small(cls, n_estimators=10, **params):
    """A seeded instance with few members, and with those of ``params`` that it knows."""
    model = cls(**_members(cls))
    params = {"n_estimators": n_estimators, "max_iter": n_estimators, "random_state": 0} | params
    known = model.get_params()
    if "code" in known:
        del params["n_estimators"]  # a code has a size of its own
    if "iterations" in known:
        params["iterations"] = params.pop("n_estimators")
    return model.set_params(**{name: value for name, value in params.items() if name in known})


def _members(cls):
    """The arguments that ``cls`` cannot do without, made of our own trees."""
    is_regressor = cls.__name__.endswith("Regressor")
    tree = ec.DecisionTreeRegressor if is_regressor else ec.DecisionTreeClassifier
    members = [(f"tree{depth}", tree(max_depth=depth, random_state=0)) for depth in (2, 6)]
    if cls in (ec.MultiViewClassifier, ec.MultiViewRegressor):
        return {"estimators": [(*member, slice(None)) for member in members]}
    if cls is ec.ApprovalVotingClassifier:
        return {"estimator": members[1][1]}
    if cls in (ec.StackingClassifier, ec.StackingRegressor):
        return {"estimators": members, "final_estimator": tree(random_state=0), "cv": 2}
    if cls in (ec.MixtureOfExpertsClassifier, ec.MixtureOfExpertsRegressor):
        gate = ec.DecisionTreeClassifier(max_depth=2, random_state=0)
        return {"estimators": members, "gate": gate, "n_init": 1}
    return {} if ADAPTED.get(cls, cls) in TREE_BASED else {"estimators": members}


ROUTES_TO_CALLBACKS = "scoring_train" in inspect.signature(ScoringMonitor).parameters  # from 1.10


def monitor_of(scoring):
    return ScoringMonitor(**{"scoring_train" if ROUTES_TO_CALLBACKS else "scoring": scoring})


def training_scores(log):
    return log.train_scores if ROUTES_TO_CALLBACKS else log.data
