"""The best split of a node, found by trying every one."""

from itertools import combinations

import numpy as np
from scipy.special import xlogy


def _one_output(criterion, y, w):
    if criterion in ("gini", "entropy"):
        shares = np.array([w[y == label].sum() for label in np.unique(y)]) / w.sum()
        return 1 - (shares**2).sum() if criterion == "gini" else -(shares * np.log2(shares)).sum()
    mean = np.average(y, weights=w)
    if criterion == "squared_error":
        return np.average((y - mean) ** 2, weights=w)
    if criterion == "poisson":
        return np.average(xlogy(y, y / mean), weights=w) if mean > 0 else np.inf
    return min(np.average(abs(y - centre), weights=w) for centre in y)


def impurity(criterion, y, w):
    return np.mean([_one_output(criterion, column, w) for column in y.reshape(len(y), -1).T])


def left_sides(column, is_categorical):
    """Yield the rows that go left, for every split that the column allows."""
    missing = np.isnan(column)
    values = np.unique(column[~missing])
    if is_categorical:
        sets = (s for size in range(1, len(values) + 1) for s in combinations(values, size))
        present = [np.isin(column, chosen) for chosen in sets]
    else:
        present = [column <= value for value in values]
    for left in present:
        yield left
        if missing.any():
            yield left | missing


def best_gain(loss, X, categorical=(), min_samples_leaf=1):
    """Return the most that a split takes off ``loss(rows)``, or None if there is no split."""
    parent = loss(np.ones(len(X), bool))
    gains = [
        parent - loss(left) - loss(~left)
        for j, column in enumerate(X.T)
        for left in left_sides(column, j in categorical)
        if min(left.sum(), (~left).sum()) >= min_samples_leaf
    ]
    return max((gain for gain in gains if np.isfinite(gain)), default=None)
