"""A table with missing values, zeros and categories, and later rows with new ones."""

import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
X = np.round(rng.normal(size=(500, 4)), 1)
CODES = rng.integers(12, size=500)
Y = X[:, 0] * X[:, 1] + np.sin(3 * X[:, 2]) + CODES % 3 + rng.normal(size=500) / 3
TWO, THREE, COUNTS = (Y > 1) * 1, np.digitize(Y, [0.5, 1.5]), np.round(abs(Y))
X[:, :2][rng.random((500, 2)) < 0.1] = np.nan
TOWNS = np.array([f"town {code}" + "é" * (code == 4) + "x" * code**2 for code in CODES.tolist()])
FRAME = pd.DataFrame(X, columns=list("abcd")).assign(town=pd.Categorical(TOWNS))
# Multiples of 0.05 lie on the thresholds between the training values, and on those values.
LATER = np.where(rng.random(X.shape) < 0.1, np.nan, np.round(rng.normal(size=X.shape) * 20) / 20)
LATER_FRAME = pd.DataFrame(LATER, columns=list("abcd")).assign(
    town=pd.Categorical(np.where(CODES == 1, "new", TOWNS))
)


def around(thresholds):
    """Return rows whose values are each threshold, and the numbers next to it in both
    precisions."""
    exact = np.array(thresholds, np.float64)
    exact = exact[np.abs(exact) < 1e30]
    values = [
        exact,
        *(
            np.nextafter(exact.astype(t), t(s))
            for t in (np.float32, np.float64)
            for s in (-9e9, 9e9)
        ),
    ]
    return np.random.default_rng(1).choice(np.concatenate(values), (2000, 4))
