"""Ballots and tallies for one row at a time, in exact fractions."""

from fractions import Fraction


def exact(number):
    """Read a float as the short decimal that it prints as, so 0.1 + 0.2 is 0.3."""
    return Fraction(str(number))


def first_largest(totals):
    return totals.index(max(totals))


def ballot(kind, probabilities):
    shares = [exact(p) for p in probabilities]
    shares = [share / sum(shares) for share in shares]
    if kind == "hard":
        return [int(k == first_largest(shares)) for k in range(len(shares))]
    if kind == "approval":
        return [int(share >= Fraction(1, len(shares))) for share in shares]
    if kind == "ranked":
        return [
            sum(other < share for other in shares) + Fraction(shares.count(share) - 1, 2)
            for share in shares
        ]
    return shares


def vote_shares(kind, opinions, weights):
    """``opinions`` holds each member's scores for one row."""
    weights = [exact(weight) for weight in weights]
    ballots = [ballot(kind, opinion) for opinion in opinions]
    most = sum(weights) * (len(opinions[0]) - 1 if kind == "ranked" else 1)
    return [
        sum(weight * points for weight, points in zip(weights, column, strict=True)) / most
        for column in zip(*ballots, strict=True)
    ]


def hard_vote(labels, classes, weights):
    totals = [0] * len(classes)
    for label, weight in zip(labels, weights, strict=True):
        totals[classes.index(label)] += exact(weight)
    return classes[first_largest(totals)]


def approval_vote(scores, code, weights):
    """``weights`` holds one number for each learner, or is "margin": the least objections win."""
    sign = 1
    if isinstance(weights, str):
        sign, weights = -1, [abs(score) for score in scores]
    standings = []
    for sides in code:
        approvals = sum(
            sign * exact(weight)
            for score, side, weight in zip(scores, sides, weights, strict=True)
            if sign * side == (1 if score > 0 else -1)
        )
        summed = sum(side * exact(score) for score, side in zip(scores, sides, strict=True))
        standings.append((Fraction(approvals) / sum(side != 0 for side in sides), summed))
    return first_largest(standings)
