"""Data and comparisons that several test modules share."""

import numpy as np
from numpy.testing import assert_array_equal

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
