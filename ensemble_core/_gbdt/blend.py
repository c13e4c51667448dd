"""Join the boosters of several recipes and folds into one, weighted by their held-out loss."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._tree.arrays import TreeArrays
from .._utils.typing import Floats
from .config import Config
from .model import Booster
from .target_encoding import TargetEncoder

_VOTES_EACH = 3  # a recipe starts with one vote, and this many more for each are given out
_STRETCHES = 1 + np.array(sorted(range(-10, 21), key=abs)) / 50  # a tie goes to the nearest

Losses = Callable[[Floats], Floats]  # of raw predictions: one for each output, or one for all


class CVResult(NamedTuple):
    """One recipe's boosters, one for each fold, cut back to their best round.

    ``raw`` has their predictions for held-out rows, fold after fold, without offsets. ``losses``
    has the mean over the folds of the training and the validation loss, before the first round and
    after each.
    """

    boosters: list[Booster]
    raw: Floats
    losses: Floats
    configs: Sequence[Config] = ()  # of each booster
    counts: Sequence[int] = ()  # the rounds of each output, or of all
    later_losses: Floats = np.empty((0, 2))  # of the rounds that were dropped


def weigh(raws: list[Floats], losses_of: Losses) -> Floats:
    """Give out votes one by one, each to the recipe that then lowers the loss most.

    Returns a row for each recipe, and a column for each part of the loss.
    """
    total, n_votes = sum(raws[1:], raws[0]), len(raws)
    votes = np.ones((len(raws), len(losses_of(raws[0]))))
    for _ in range(_VOTES_EACH * len(raws) if len(raws) > 1 else 0):
        n_votes += 1
        best = np.argmin([losses_of((total + raw) / n_votes) for raw in raws], axis=0)
        votes[best, np.arange(len(best))] += 1
        total = total + sum(raw * (best == number) for number, raw in enumerate(raws))
    return votes / n_votes


def blended(results: list[CVResult], weights: Floats, factors: Any = 1.0) -> Floats:
    """Return the held-out predictions of a blend."""
    base = _base(results, weights)
    trees = sum(weight * result.raw for weight, result in zip(weights, results, strict=True)) - base
    return base + factors * trees


def stretch(
    results: list[CVResult], weights: Floats, losses_of: Losses, most: float = np.inf
) -> Floats:
    """Return the factors on all the trees, inverse temperatures, with the least loss."""
    base = _base(results, weights)
    trees = blended(results, weights) - base
    factors = _STRETCHES[most >= _STRETCHES]
    return factors[np.argmin([losses_of(base + each * trees) for each in factors], axis=0)]


def _base(results: list[CVResult], weights: Floats) -> Floats:
    """Averaging differences keeps a base that all share exact."""
    first = results[0].boosters[0].base
    return first + sum(
        weight / len(result.boosters) * (booster.base - first)
        for weight, result in zip(weights, results, strict=True)
        for booster in result.boosters
    )


def scaled(arrays: TreeArrays, factor: float, finish: Any = np.asarray) -> TreeArrays:
    """The impurities are scaled too, so that a tree's importance follows its weight."""
    return TreeArrays(*arrays[:8], *(finish(values * factor) for values in arrays[8:]))


def _rounded(values: Floats) -> Floats:
    """Keep float32's digits, but not its range, so that a file needs half the room."""
    return ((values.view(np.int64) + (1 << 28)) & -(1 << 29)).view(np.float64)


def merge(
    results: list[CVResult], weights: Floats, factors: Any, encoder: TargetEncoder | None
) -> Booster:
    """Round i of the result has round i of every booster that got so far."""
    first = results[0].boosters[0]
    n_rounds = max(len(result.boosters[0].rounds) for result in results)
    rounds: list[list[TreeArrays]] = [[] for _ in range(n_rounds)]
    for weight, result in zip(weights, results, strict=True):
        shares = np.broadcast_to(factors * weight / len(result.boosters), first.n_outputs).tolist()
        for booster in result.boosters:
            for joint, trees, rate in zip(rounds, booster.rounds, booster.rates, strict=False):
                joint += [
                    scaled(tree, rate * share, _rounded)
                    for tree, share in zip(trees, shares, strict=True)
                ]
    base = _base(results, weights)
    return first.changed(
        base=base, start=base, rounds=rounds, rates=[1.0] * n_rounds, encoder=encoder
    )


def mean_losses(results: list[CVResult], weights: Floats) -> Floats:
    """Average the recipes' losses, round by round. One that has stopped keeps its last."""
    length = max(len(result.losses) for result in results)
    padded = [
        np.pad(each.losses, [(0, length - len(each.losses)), (0, 0)], "edge") for each in results
    ]
    return sum(weight * losses for weight, losses in zip(weights, padded, strict=True))  # type: ignore[return-value]
