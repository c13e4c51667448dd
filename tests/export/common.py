"""Numeric tables, and rows that probe every edge of a model."""

import numpy as np

from tests.common import awkward_table, target_for

# Column 3 holds these categories. Their values are not their codes.
CATEGORIES = np.array([-7, 0, 1, 2.5, 300])


def numbers(kind="squared_error", n_rows=150, **options):
    """Return a table with missing values that matter, and a target of a criterion's kind."""
    rng = np.random.default_rng(0)
    X = awkward_table(rng, n_rows)
    y = target_for(kind, rng, X, **options)
    y[np.isnan(X[:, 0])] = y.max()
    is_present = ~np.isnan(X[:, 3])
    X[is_present, 3] = CATEGORIES[X[is_present, 3].astype(int)]
    return X, y


def probes(X, trees, dtype, n_rows=400):
    """Mix the table's values with missing, extreme and unseen ones, and those at thresholds."""
    rng = np.random.default_rng(1)
    largest = np.inf if dtype is np.float64 else 1e30
    columns = []
    for column in range(X.shape[1]):
        cuts = np.concatenate([tree.threshold[tree.feature == column] for tree in trees])
        cuts = (CATEGORIES if column == 3 else cuts[np.isfinite(cuts)]).astype(dtype)
        near = [np.nextafter(cuts, dtype(side)) for side in (-np.inf, np.inf)]
        odd = rng.choice([np.nan, np.nan, -0.0, largest, -largest, 4], n_rows // 8)
        edges = rng.choice(np.concatenate([cuts, *near, [0]]), n_rows // 4)
        columns.append(rng.choice(np.concatenate([X[:, column], odd, edges]), n_rows))
    return np.column_stack(columns).astype(dtype)


# Whole numbers as the values of a grid, on which a midpoint of two values is often a third.
GRIDS = {
    "tenths": lambda k: k / 10,
    "signed cents": lambda k: (7 * k - 200) / 100,
    "seven digits": lambda k: (1_234_500 + k) / 1000,
    "tiny": lambda k: np.char.add(k.astype(str), "e-25").astype(float),
    "pixels": lambda k: k / 255,
    "standardised": lambda k: (58 + k / 10 - 61.0123456789) / np.sqrt(3),
    "float32": lambda k: (k / 10).astype(np.float32),
}


def on_a_grid(name):
    """Return training rows, their targets, and new rows, many of which lie on a threshold."""
    rng = np.random.default_rng(0)
    whole = rng.integers(60, size=(600, 3))
    X, y = GRIDS[name](whole), whole.sum(axis=1) + 10 * rng.normal(size=600)
    return X[:100], y[:100], X[100:]
