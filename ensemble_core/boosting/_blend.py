"""Join the boosters of several recipes and folds into one, weighted by their held-out loss."""

from collections.abc import Callable

import numpy as np

from .._gbdt import Booster, Loss, TargetEncoder
from .._native import _objective, _sums
from .._tree.arrays import TreeArrays
from .._utils.typing import Floats
from ._folds import Fold, Trial

_VOTES_EACH = 3  # a recipe starts with one vote, and this many more for each are given out
_STRETCHES = [1 + step / 50 for step in range(-10, 21)]


def held_out_loss(folds: list[Fold], loss: Loss) -> Callable[[Floats], float]:
    """Return the total loss as a function of the raw predictions of all the held rows."""
    y = np.concatenate([fold.held.y for fold in folds])
    parts = [fold.held.weights for fold in folds if fold.held.weights is not None]
    weights = np.concatenate(parts) if parts else None

    def total(raw: Floats) -> float:
        sums = _objective.evaluate(loss.kind, loss.parameters, y, raw, weights, None, 1)
        return float(_sums.total([sums[0]]))

    return total


def weigh(raws: list[Floats], loss_of: Callable[[Floats], float]) -> list[float]:
    """Give out votes one by one, each to the recipe that then lowers the loss most."""
    votes, total = [1] * len(raws), sum(raws[1:], raws[0])
    for _ in range(_VOTES_EACH * len(raws) if len(raws) > 1 else 0):
        losses = [loss_of((total + raw) / (sum(votes) + 1)) for raw in raws]
        best = losses.index(min(losses))
        votes[best] += 1
        total = total + raws[best]
    return [count / sum(votes) for count in votes]


def stretch(trials: list[Trial], weights: list[float], loss_of: Callable[[Floats], float]) -> float:
    """Return the factor on all the trees, an inverse temperature, with the least loss."""
    base = _base(trials, weights)
    trees = sum(weight * trial.raw for weight, trial in zip(weights, trials, strict=True)) - base
    nearest_first = sorted(_STRETCHES, key=lambda factor: abs(factor - 1))
    return min(nearest_first, key=lambda factor: loss_of(base + factor * trees))


def _base(trials: list[Trial], weights: list[float]) -> Floats:
    """Averaging differences keeps a base that all share exact."""
    first = trials[0].boosters[0].base
    return first + sum(
        weight / len(trial.boosters) * (booster.base - first)
        for weight, trial in zip(weights, trials, strict=True)
        for booster in trial.boosters
    )


def _scaled(arrays: TreeArrays, factor: float) -> TreeArrays:
    """The impurities are scaled too, so that a tree's importance follows its weight."""
    names = ("leaf_value", "inner_value", "leaf_impurity", "inner_impurity")
    return arrays._replace(**{name: getattr(arrays, name) * factor for name in names})


def merge(
    trials: list[Trial], weights: list[float], factor: float, encoder: TargetEncoder | None
) -> Booster:
    """Round i of the result has round i of every booster that got so far."""
    first = trials[0].boosters[0]
    n_rounds = max(len(trial.boosters[0].rounds) for trial in trials)
    rounds: list[list[TreeArrays]] = [[] for _ in range(n_rounds)]
    for weight, trial in zip(weights, trials, strict=True):
        for booster in trial.boosters:
            for joint, trees, rate in zip(rounds, booster.rounds, booster.rates, strict=False):
                share = rate * factor * weight / len(trial.boosters)
                joint += [_scaled(arrays, share) for arrays in trees]
    base = _base(trials, weights)
    return Booster(first.link, base, rounds, [1.0] * n_rounds, first.n_inputs, encoder)


def mean_scores(trials: list[Trial], weights: list[float]) -> Floats:
    """Average the recipes' scores, round by round. One that has stopped keeps its last."""
    length = max(len(trial.scores) for trial in trials)
    padded = [np.pad(t.scores, [(0, length - len(t.scores)), (0, 0)], "edge") for t in trials]
    return sum(weight * scores for weight, scores in zip(weights, padded, strict=True))  # type: ignore[return-value]
