"""Fit a committee: several recipes, each on several folds, joined into one booster."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from .._ensemble.boosted_model import BoostedModel
from .._ensemble.scoring import Patience
from .._gbdt import Booster, Config, Shards, Stream, TargetEncoder, encode_in_order
from .._gbdt.dataset import Problem
from .._progress import Progress, Running
from .._tree.arrays import TreeArrays
from .._utils.threads import thread_count
from .._utils.typing import Floats
from . import _blend
from ._folds import Trial, boost_folds, draw_folds, side_by_side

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


class _Interim:
    """Makes a model of the recipe under way: the mean of its folds, each round scaled once."""

    def __init__(
        self,
        X: object,
        is_own: list[bool],
        encoder: Callable[[], TargetEncoder | None],
        model_of: Callable[[Committee], BoostedModel],
    ) -> None:
        self._X, self._is_own, self._encoder, self._model_of = X, is_own, encoder, model_of
        self._running = Running(X)
        self._rounds: list[Sequence[TreeArrays]] = []

    def __call__(self, boosters: list[Booster], scores: Floats) -> BoostedModel:
        def mean(parts: list[Booster]) -> Booster:
            return _blend.merge([Trial(parts, np.empty(0), scores)], [1.0], 1.0, self._encoder())

        self._rounds += mean([each.after(len(self._rounds)) for each in boosters]).rounds
        start, n_rounds = mean([each.first(0) for each in boosters]), len(self._rounds)
        joint = Booster(
            start.link, start.base, self._rounds, [1.0] * n_rounds, start.n_inputs, start.encoder
        )
        weights, lengths = [*map(float, self._is_own)], [n_rounds * own for own in self._is_own]
        model = self._model_of(Committee(joint, weights, lengths, scores))
        return model._following(self._running, self._X)


def _blended_loss(trials: list[Trial], loss_of: Callable[[Floats], float]) -> float:
    raws = [trial.raw for trial in trials]
    return loss_of(np.average(raws, axis=0, weights=_blend.weigh(raws, loss_of)))


def fit_committee(
    problem: Problem,
    recipes: list[Recipe],
    n_folds: int,
    share: float,
    progress: Progress,
    model_of: Callable[[Committee], BoostedModel],
) -> Committee:
    """The recipes share their loss, seed, threads and way of encoding categories.

    Their rounds, one recipe after another, are the steps of ``progress``. A recipe that a stop
    leaves out has no weight and no rounds.
    """
    shared, rows, n_categories = recipes[0].config, problem.rows, problem.schema.n_categories
    folds = draw_folds(problem, n_folds, share, shared.seed)
    n_threads = thread_count(shared.n_jobs)
    n_together = 1 if rows.features.size > _LARGE_TABLE else min(n_threads, n_folds)

    @cache
    def encoder() -> TargetEncoder | None:
        """Each fold learns from statistics of its own rows. New rows get those of all the rows."""
        if shared.categorical_method != "ordered_target":
            return None
        predictive = shared.predictive_columns
        return encode_in_order(
            Shards.of(rows), len(rows.y), n_categories, shared.loss, 0, predictive
        )

    trials: list[Trial] = []
    with side_by_side(n_together) as apply:
        for number, (config, most_rounds, patience_for) in enumerate(recipes):
            seed = Stream.RECIPES.seed(shared.seed, number)
            own = replace(config, seed=seed, n_jobs=n_threads // n_together)
            progress.total = progress.done + sum(later.most_rounds for later in recipes[number:])
            is_own = [other == number for other in range(len(recipes))]
            report = (
                progress,
                _Interim(problem.X, is_own, encoder, model_of),
                {"recipe": number + 1},
            )
            trials.append(
                boost_folds(folds, n_categories, own, most_rounds, patience_for, apply, *report)
            )
            if progress.is_stopped:
                break
    loss_of = _blend.held_out_loss(folds, shared.loss)
    # Every recipe in a blend gets some weight, which one that was cut short may not deserve.
    was_cut = trials[-1].was_cut and len(trials) > 1
    if was_cut and _blended_loss(trials[:-1], loss_of) < _blended_loss(trials, loss_of):
        trials.pop()
    weights = _blend.weigh([trial.raw for trial in trials], loss_of)
    factor, n_absent = _blend.stretch(trials, weights, loss_of), len(recipes) - len(trials)
    return Committee(
        _blend.merge(trials, weights, factor, encoder()),
        [weight * factor for weight in weights] + [0.0] * n_absent,
        [len(trial.scores) - 1 for trial in trials] + [0] * n_absent,
        _blend.mean_scores(trials, weights),
    )
