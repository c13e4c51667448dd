"""Meinshausen's quantiles, with exact fractions."""

from collections import Counter
from fractions import Fraction
from itertools import accumulate

import numpy as np

from .walk import leaves_of


def forest_quantiles(fits, X, quantiles):
    """``fits`` has ``(tree_, training rows, targets, weights)`` for each tree."""
    masses = [Counter() for _ in X]
    for tree, rows, y, weights in fits:
        training_leaves = leaves_of(tree, rows)
        for mass, leaf in zip(masses, leaves_of(tree, X), strict=True):
            mates = np.flatnonzero((training_leaves == leaf) & (weights > 0))
            total = sum(Fraction(float(weights[i])) for i in mates)
            for i in mates:
                mass[y[i]] += Fraction(float(weights[i])) / total / len(fits)
    return np.array([[_quantile(mass, Fraction(str(q))) for q in quantiles] for mass in masses])


def _quantile(mass, share):
    values = sorted(mass)
    reached = accumulate(mass[value] for value in values)
    return next(value for value, total in zip(values, reached, strict=True) if total >= share)
