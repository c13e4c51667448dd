"""Fit a committee: several recipes, each on several folds, joined into one booster."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from .._threads import thread_count
from ..tree._structure import Floats
from . import _blend
from ._driver import Booster, Config, Shards
from ._driver._config import Stream
from ._driver._derived import encode_in_order
from ._folds import Trial, boost_folds, draw_folds, side_by_side
from ._problem import Problem
from ._scoring import Patience

# Beyond this many values, one booster keeps all the threads busy, and needs less memory.
_LARGE_TABLE = 5_000_000


class Recipe(NamedTuple):
    """How to boost, and when to stop. ``patience_for`` takes the scores so far."""

    config: Config
    most_rounds: int
    patience_for: Callable[[list[float]], Patience]


class Committee(NamedTuple):
    """The joint model, each recipe's factor and rounds in it, and the mean scores by round."""

    booster: Booster
    weights: list[float]
    n_rounds: list[int]
    scores: Floats


def fit_committee(
    problem: Problem, recipes: list[Recipe], n_folds: int, share: float, verbose: bool
) -> Committee:
    """The recipes share their loss, seed, threads and way of encoding categories."""
    shared, rows, n_categories = recipes[0].config, problem.rows, problem.schema.n_categories
    folds = draw_folds(problem, n_folds, share, shared.seed)
    n_threads = thread_count(shared.n_jobs)
    n_together = 1 if rows.features.size > _LARGE_TABLE else min(n_threads, n_folds)
    trials: list[Trial] = []
    with side_by_side(n_together) as apply:
        for number, (config, most_rounds, patience_for) in enumerate(recipes):
            seed = Stream.RECIPES.seed(shared.seed, number)
            own = replace(config, seed=seed, n_jobs=n_threads // n_together)
            trials.append(boost_folds(folds, n_categories, own, most_rounds, patience_for, apply))
            if verbose:
                scores = trials[-1].scores
                print(
                    f"Recipe {number + 1} of {len(recipes)}: {len(scores) - 1} rounds on {n_folds} "
                    f"folds, train score {scores[-1, 0]:.6g}, validation score {scores[-1, 1]:.6g}"
                )
    loss_of = _blend.held_out_loss(folds, shared.loss)
    weights = _blend.weigh([trial.raw for trial in trials], loss_of)
    factor = _blend.stretch(trials, weights, loss_of)
    derived = None
    if shared.categorical_method == "ordered_target":
        # Each fold learned from statistics of its own rows. New rows get those of all the rows.
        derived = encode_in_order(Shards.of(rows), len(rows.y), n_categories, shared.loss, 0)
    return Committee(
        _blend.merge(trials, weights, factor, derived),
        [weight * factor for weight in weights],
        [len(trial.scores) - 1 for trial in trials],
        _blend.mean_scores(trials, weights),
    )
