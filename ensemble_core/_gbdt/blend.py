"""Join the boosters of several recipes and folds into one, weighted by their held-out loss."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._tree.arrays import TreeArrays
from .._utils.typing import Floats
from .model import Booster
from .target_encoding import TargetEncoder

_VOTES_EACH = 3  # a recipe starts with one vote, and this many more for each are given out
_STRETCHES = [1 + step / 50 for step in range(-10, 21)]


class CVResult(NamedTuple):
    """One recipe's boosters, one for each fold, cut back to their best round.

    ``raw`` has their predictions for the held rows, fold after fold. ``losses`` has the mean over
    the folds of the training and the validation loss, before the first round and after each.
    """

    boosters: list[Booster]
    raw: Floats
    losses: Floats
    was_cut: bool = False  # whether a callback stopped it before its time


def weigh(raws: list[Floats], loss_of: Callable[[Floats], float]) -> list[float]:
    """Give out votes one by one, each to the recipe that then lowers the loss most."""
    votes, total = [1] * len(raws), sum(raws[1:], raws[0])
    for _ in range(_VOTES_EACH * len(raws) if len(raws) > 1 else 0):
        losses = [loss_of((total + raw) / (sum(votes) + 1)) for raw in raws]
        best = losses.index(min(losses))
        votes[best] += 1
        total = total + raws[best]
    return [count / sum(votes) for count in votes]


def stretch(
    results: list[CVResult], weights: list[float], loss_of: Callable[[Floats], float]
) -> float:
    """Return the factor on all the trees, an inverse temperature, with the least loss."""
    base = _base(results, weights)
    trees = sum(weight * result.raw for weight, result in zip(weights, results, strict=True)) - base
    nearest_first = sorted(_STRETCHES, key=lambda factor: abs(factor - 1))
    return min(nearest_first, key=lambda factor: loss_of(base + factor * trees))


def _base(results: list[CVResult], weights: list[float]) -> Floats:
    """Averaging differences keeps a base that all share exact."""
    first = results[0].boosters[0].base
    return first + sum(
        weight / len(result.boosters) * (booster.base - first)
        for weight, result in zip(weights, results, strict=True)
        for booster in result.boosters
    )


def _scaled(arrays: TreeArrays, factor: float) -> TreeArrays:
    """The impurities are scaled too, so that a tree's importance follows its weight."""
    names = ("leaf_value", "inner_value", "leaf_impurity", "inner_impurity")
    return arrays._replace(**{name: getattr(arrays, name) * factor for name in names})


def merge(
    results: list[CVResult], weights: list[float], factor: float, encoder: TargetEncoder | None
) -> Booster:
    """Round i of the result has round i of every booster that got so far."""
    first = results[0].boosters[0]
    n_rounds = max(len(result.boosters[0].rounds) for result in results)
    rounds: list[list[TreeArrays]] = [[] for _ in range(n_rounds)]
    for weight, result in zip(weights, results, strict=True):
        for booster in result.boosters:
            for joint, trees, rate in zip(rounds, booster.rounds, booster.rates, strict=False):
                share = rate * factor * weight / len(result.boosters)
                joint += [_scaled(arrays, share) for arrays in trees]
    base = _base(results, weights)
    return Booster(first.link, base, rounds, [1.0] * n_rounds, first.n_inputs, encoder)


def mean_losses(results: list[CVResult], weights: list[float]) -> Floats:
    """Average the recipes' losses, round by round. One that has stopped keeps its last."""
    length = max(len(result.losses) for result in results)
    padded = [
        np.pad(each.losses, [(0, length - len(each.losses)), (0, 0)], "edge") for each in results
    ]
    return sum(weight * losses for weight, losses in zip(weights, padded, strict=True))  # type: ignore[return-value]
