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


def out_of_bag_levels(forest, X, y, weights, groups):
    """Sum over the trees that left a row out: its leaf's shares below and at its target, and 1."""
    sums = np.zeros((len(y), 3))
    for member, drawn in zip(forest, forest.estimators_samples_, strict=True):
        leaves = leaves_of(member.tree_, X)
        for i in np.flatnonzero(~np.isin(groups, groups[drawn])):
            mates = weights * (leaves == leaves[i]) * (groups != groups[i])
            sums[i] += [np.average(y < y[i], 0, mates), np.average(y == y[i], 0, mates), 1]
    return sums
