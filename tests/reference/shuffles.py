"""Out-of-bag permutation importances, by shuffling a copy of the table and predicting again."""

import numpy as np

MASK = 2**64 - 1


def scramble(z):
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & MASK
    z = (z ^ z >> 27) * 0x94D049BB133111EB & MASK
    return z ^ z >> 31


def shuffles(seed, n_rows, n_features):
    """The engine's random order of the rows for each feature."""
    stream = scramble(seed + 0x5851F42D4C957F2D)

    def below(counter, bound):
        return scramble(stream + (counter + 1) * 0x9E3779B97F4A7C15 & MASK) * bound >> 64

    order = np.arange(n_rows)
    for i in range(n_rows):
        j = below(i, i + 1)
        order[[i, j]] = order[[j, i]]
    return [np.roll(order, -below(n_rows + k, n_rows)) for k in range(n_features)]


def falls_of_score(forest, X, y, weights):
    """Return an array of features by trees. Labels must be 0, 1, 2..."""
    y = y.reshape(len(y), -1)
    variance = np.average((y - np.average(y, 0, weights)) ** 2, 0, weights)

    def score(member, table, rows):
        errors = member.predict(table).reshape(len(rows), -1) - y[rows]
        if hasattr(member, "classes_"):
            return np.average(~errors.any(axis=1), weights=weights[rows])
        return 1 - np.mean(np.average(errors**2, 0, weights[rows]) / variance)

    falls = np.empty((X.shape[1], len(forest)))
    for number, (member, drawn) in enumerate(zip(forest, forest.estimators_samples_, strict=True)):
        rows = np.setdiff1d(np.arange(len(X)), drawn)
        for feature, order in enumerate(shuffles(member.random_state, len(rows), X.shape[1])):
            table = X[rows]
            table[:, feature] = table[order, feature]
            falls[feature, number] = score(member, X[rows], rows) - score(member, table, rows)
    return falls
