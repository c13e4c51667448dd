"""Ranking metrics and LambdaMART's pairs, by trying every swap."""

import numpy as np


def metric(loss, labels, k):
    """Of one query whose labels are in ranked order."""
    if loss == "map":
        hits = labels > 0
        return (hits * hits.cumsum() / np.arange(1, len(hits) + 1)).sum() / max(1, hits.sum())
    discounts = (np.arange(len(labels)) < k) / np.log2(np.arange(len(labels)) + 2)
    gains = 2.0**labels - 1
    return gains @ discounts / (np.sort(gains)[::-1] @ discounts or 1)


def weighted_pairs(loss, y, raw, queries, weights, k):
    """List the better row, the worse row and the weight of every pair that counts."""
    pairs = []
    for query in np.unique(queries):
        rows = np.flatnonzero(queries == query)
        rows = rows[np.argsort(-raw[rows])]
        for i in range(min(k, len(rows))):
            for j in range(i + 1, len(rows)):
                swapped = y[rows]
                swapped[[i, j]] = swapped[[j, i]]
                change = abs(metric(loss, swapped, k) - metric(loss, y[rows], k))
                worse, better = sorted(rows[[i, j]], key=y.__getitem__)
                if y[worse] != y[better]:
                    weight = (weights[worse] + weights[better]) / 2
                    pairs.append((better, worse, weight * (1 if loss == "pairwise" else change)))
    return pairs


def pair_loss(pairs, raw):
    return sum(
        weight * np.logaddexp(0, raw[worse] - raw[better]) for better, worse, weight in pairs
    )
