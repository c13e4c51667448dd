"""Compare the test loss of boosting on integer histograms with that on float64 sums.

    python benchmarks/integer_sums.py [--rows 500000] [--many-rows 10000000] [--rounds 30]

The other side is the same algorithm in NumPy, with ``bincount`` for its histograms. Features have
few enough values that both see the same bins, so rounding is the only difference. Nothing is timed.
"""

import argparse

import numpy as np
from scipy.special import expit

from ensemble_core import BoostedTreesClassifier, BoostedTreesRegressor

N_FEATURES, N_VALUES = 5, 64
DEPTH, RATE, LAMBDA, MIN_ROWS = 4, 0.2, 1.0, 20


def features(rng, n_rows):
    X = rng.integers(N_VALUES, size=(n_rows, N_FEATURES), dtype=np.uint8)
    a, b, c = (X[:, j] / (N_VALUES / 2) - 1 for j in range(3))
    return X, np.sin(3 * a) + b * c + 0.5 * b


def heavy_tail(rng, n_rows):
    X, signal = features(rng, n_rows)
    return X, np.exp(3 * signal + 3 * rng.normal(size=n_rows)), np.ones(n_rows)


def rare_class(rng, n_rows):
    X, signal = features(rng, n_rows)
    odds = np.exp(4 * signal)
    return X, rng.random(n_rows) < 1e-4 * odds / odds.mean(), np.ones(n_rows)


def wide_weights(rng, n_rows):
    X, signal = features(rng, n_rows)
    return X, rng.random(n_rows) < expit(3 * signal), 10 ** rng.uniform(0, 12, n_rows)


def plain(rng, n_rows):
    X, signal = features(rng, n_rows)
    return X, rng.random(n_rows) < expit(3 * signal), np.ones(n_rows)


CASES = {
    "heavy-tailed target": heavy_tail,
    "one class in 10,000": rare_class,
    "weights from 1 to 1e12": wide_weights,
    "many rows": plain,
}


def best_cuts(X, nodes, n_nodes, g, h):
    """Return each node's feature and last left value; a node with no gain sends all rows left."""
    gains = np.zeros((n_nodes, N_FEATURES, N_VALUES))
    for j in range(N_FEATURES):
        cells = nodes * N_VALUES + X[:, j]
        G, H, N = (
            np.bincount(cells, amounts, n_nodes * N_VALUES).reshape(n_nodes, -1).cumsum(axis=1)
            for amounts in (g, h, None)
        )
        score = G**2 / (H + LAMBDA) + (G[:, -1:] - G) ** 2 / (H[:, -1:] - H + LAMBDA)
        is_valid = np.minimum(N, N[:, -1:] - N) >= MIN_ROWS
        gains[:, j] = np.where(is_valid, score - score[:, -1:], 0)
    gains = gains.reshape(n_nodes, -1)
    feature, last_left = np.divmod(gains.argmax(axis=1), N_VALUES)
    return feature, np.where(gains.max(axis=1) > 0, last_left, N_VALUES)


def descend(X, nodes, feature, last_left):
    return 2 * nodes + (X[np.arange(len(X)), feature[nodes]] > last_left[nodes])


def boost_with_floats(X, y, weights, X_test, n_rounds):
    """Return the raw predictions for ``X_test``."""
    mean = np.average(y, weights=weights)
    base = np.log(mean / (1 - mean)) if y.dtype == bool else mean
    raw, raw_test = np.full(len(X), base), np.full(len(X_test), base)
    for _ in range(n_rounds):
        p = expit(raw) if y.dtype == bool else raw
        g, h = weights * (p - y), weights * (p * (1 - p) if y.dtype == bool else 1)
        nodes, nodes_test = np.zeros(len(X), np.intp), np.zeros(len(X_test), np.intp)
        for depth in range(DEPTH):
            cuts = best_cuts(X, nodes, 2**depth, g, h)
            nodes, nodes_test = descend(X, nodes, *cuts), descend(X_test, nodes_test, *cuts)
        values = -np.bincount(nodes, g, 2**DEPTH) / (np.bincount(nodes, h, 2**DEPTH) + LAMBDA)
        raw += RATE * values[nodes]
        raw_test += RATE * values[nodes_test]
    return raw_test


def boost_with_integers(X, y, weights, X_test, n_rounds):
    model = (BoostedTreesClassifier if y.dtype == bool else BoostedTreesRegressor)(
        n_estimators=n_rounds,
        learning_rate=RATE,
        grow_policy="depthwise",
        max_depth=DEPTH,
        reg_lambda=LAMBDA,
        min_samples_leaf=MIN_ROWS,
        min_child_weight=0,
        random_state=0,
    ).fit(X.astype(np.float32), y, weights)
    return model.decision_function(X_test) if y.dtype == bool else model.predict(X_test)


def compare(make, n_rows, n_rounds, n_test_rows):
    """Return the test loss with integers, and with floats."""
    rng = np.random.default_rng(0)
    training, (X, y, weights) = make(rng, n_rows), make(rng, n_test_rows)
    losses = []
    for boost in (boost_with_integers, boost_with_floats):
        raw = boost(*training, X, n_rounds)
        by_row = np.logaddexp(0, raw) - y * raw if y.dtype == bool else (raw - y) ** 2
        losses.append(np.average(by_row, weights=weights))
    return losses


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=500_000)
    parser.add_argument("--many-rows", type=int, default=10_000_000)
    parser.add_argument("--rounds", type=int, default=30)
    options = parser.parse_args()
    print("| Case | Rows | Test loss, integers | Test loss, floats | Relative difference |")
    print("|---|---|---|---|---|")
    runs = [(name, options.rows) for name in list(CASES)[:3]]
    runs += [(name, options.many_rows) for name in ("many rows", "one class in 10,000")]
    for name, n_rows in runs:
        ours, floats = compare(CASES[name], n_rows, options.rounds, 1_000_000)
        row = f"| {name} | {n_rows:,} | {ours:.9g} | {floats:.9g} | {ours / floats - 1:+.0e} |"
        print(row, flush=True)


if __name__ == "__main__":
    main()
