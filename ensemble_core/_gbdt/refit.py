"""Boost the chosen recipes on all the rows, in as many steps as a light model allows."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._utils.maths import interp
from .._utils.typing import Floats
from .blend import CVResult
from .config import Config
from .dataset import Dataset
from .folds import cut_back
from .model import Booster
from .train import train
from .trainer import Trainer

# Sizes in the units of ``count_leaves``. The learning rate is lowered until a model has the first,
# or more on a large table. Recipes are dropped until it has at most the second, about a megabyte.
_USUAL_LEAVES, _USUAL_ROWS, MOST_LEAVES = 18_000, 20_000, 38_000
_SLOWEST = 4.0
_ROUNDS_FOR_ROWS = 0.2  # the best number of rounds grows as this power of the rows
# A rate that rises ninefold does better than a steady one of the same sum, by about 1% of the loss.
_RISE = 8
_STRIDE = 25


def more_rounds(n_rows: int, n_fold_rows: float) -> float:
    """Return the factor on the best number of rounds, from the rows of a fold to all of them."""
    return round((n_rows / n_fold_rows) ** _ROUNDS_FOR_ROWS, 2)


def count_leaves(result: CVResult) -> float:
    """Return the leaves of a fold's booster, over 1 for one output and about half of many."""
    booster = result.boosters[0]
    return sum(len(tree.leaf_count) for trees in booster.rounds for tree in trees) / (
        (booster.n_outputs + 1) / 2
    )


def slowing_for(n_leaves: float, n_rows: int) -> float:
    """Return by how much to divide the learning rates of recipes that have so many leaves."""
    wanted = min(_USUAL_LEAVES * max(1.0, n_rows / _USUAL_ROWS) ** 0.25, MOST_LEAVES)
    return round(min(max(wanted / max(n_leaves, 1), 1.0), _SLOWEST), 1)


def _joint_config(result: CVResult, n_rounds: int, slowing: float) -> Config:
    """Read the columns that at least half of the folds read, and spread a rate that rises."""
    config = result.configs[0]
    if config.features is not None:
        votes = np.array([each.features for each in result.configs]).mean(axis=0)
        config = replace(config, features=(votes >= min(0.5, votes.max())).view(np.uint8))
    if config.dropout is not None:  # it divides a round's rate by the number of rounds dropped
        return config
    mean = config.learning_rate / slowing * (1 + config.rate_growth / slowing * (n_rounds - 1) / 2)
    growth = _RISE / n_rounds if config.rate_growth else 0.0
    return replace(
        config, learning_rate=mean / (1 + growth * (n_rounds - 1) / 2), rate_growth=growth
    )


def _summed_rates(config: Config, n_rounds: int) -> Floats:
    """Return the sum of the learning rates after each round, in units of the first."""
    return np.cumsum(1 + config.rate_growth * np.arange(n_rounds))


def _counts(result: CVResult, config: Config, n_rounds: int) -> list[int]:
    """End each output at the share of the summed learning rates at which it ended in the folds."""
    searched = _summed_rates(result.configs[0], max(result.counts))
    shares = searched[np.array(result.counts) - 1] / searched[-1]
    summed = _summed_rates(config, n_rounds)
    return (np.searchsorted(summed / summed[-1], shares) + 1).tolist()


def refitted(
    result: CVResult, dataset: Dataset, previous: Booster | None, factor: float, slowing: float,
    limit: float, report: Callable[[int, int], None],
) -> CVResult:  # fmt: skip
    """Boost a recipe on all the rows, for ``factor`` × ``slowing`` times its rounds.

    It has at most ``limit`` rounds, at a mean learning rate that is divided by ``slowing``. The
    folds' losses are spread over those rounds.
    """
    n_rounds = int(min(math.ceil(max(result.counts) * factor * slowing), limit))
    config = _joint_config(result, n_rounds, slowing)
    trainer = Trainer(dataset, config, previous, is_fold=True)
    first = trainer.n_rounds
    for done in range(0, n_rounds, _STRIDE):
        report(done, n_rounds)
        train([trainer], first + min(done + _STRIDE, n_rounds))
    known = np.arange(len(result.losses))
    places = np.linspace(0, known[-1], n_rounds + 1)
    losses = np.column_stack([interp(places, known, column) for column in result.losses.T])
    boosters = cut_back([trainer], first, _counts(result, config, n_rounds))
    return result._replace(boosters=boosters, losses=losses, configs=[config])
