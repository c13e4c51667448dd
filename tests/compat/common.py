"""Small tables whose few distinct values every library bins alike."""

import numpy as np

rng = np.random.default_rng(0)
X, X_VAL = rng.integers(1, 21, size=(2, 600, 4)).astype(float)
Y, Y_VAL = (a[:, 0] * a[:, 1] / 99 + np.sin(a[:, 2]) + rng.normal(size=600) for a in (X, X_VAL))
TWO, TWO_VAL = (Y > 1) * 1, (Y_VAL > 1) * 1
THREE, WEIGHTS = np.digitize(Y, [0, 2]), rng.uniform(1, 2, 600)
COUNTS, SIZES = np.round(abs(Y)), [20] * 30
HOLED = np.where(rng.random(X.shape) < 0.15, np.nan, X)


def logistic(y, raw, sample_weight=1.0):
    p = 1 / (1 + np.exp(-raw))
    return (p - y) * sample_weight, p * (1 - p) * sample_weight
