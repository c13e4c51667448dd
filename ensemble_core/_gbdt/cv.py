"""Boost several recipes, each on several folds of one binned data set, and blend the results."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from .._data import for_prediction
from .._data.splits import draw_folds
from .._native import _objective
from .._native._rounds import Rounds
from .._native._stopping import EarlyStopping
from .._progress import Figures, Progress
from .._utils.threads import thread_count
from .._utils.typing import Floats
from . import blend
from .blend import CVResult
from .config import Config, Stream
from .dataset import Dataset
from .model import Booster
from .ordered_encoding import encode_in_order
from .target_encoding import TargetEncoder
from .train import Observer, shares_of, train
from .trainer import Trainer, with_bins

# Beyond this many values, one booster keeps all the threads busy.
_LARGE_TABLE = 5_000_000


class Fold(NamedTuple):
    """The rows that one booster learns from, and those that it is judged by."""

    training: Dataset
    held: Dataset


class Candidate(NamedTuple):
    """How to boost one recipe. ``stopping`` takes a metric's number and its values so far."""

    config: Config
    n_rounds: int
    stopping: Callable[[int, list[float]], EarlyStopping]


class CVEnsemble(NamedTuple):
    """The joint model, each recipe's factor and rounds in it, and the mean losses by round."""

    booster: Booster
    weights: list[float]
    n_rounds: list[int]
    losses: Floats


def make_folds(dataset: Dataset, n_folds: int, share: float, seed: int) -> list[Fold]:
    """Hold out ``share`` of the rows in each fold."""
    has_classes = dataset.classes is not None
    masks = draw_folds(dataset.y, has_classes, n_folds, share, Stream.HOLD_OUT.seed(seed))
    if any(is_held.all() or not is_held.any() for is_held in masks):
        raise ValueError(
            f"n_folds={n_folds} leaves a fold with no rows to train on or none to validate on, "
            f"with n_samples={dataset.n_rows}. Lower it, or change validation_fraction."
        )
    return [Fold(dataset.subset(~is_held), dataset.subset(is_held)) for is_held in masks]


class _FoldTrainers:
    """One recipe on every fold, each with a seed of its own."""

    def __init__(self, folds: list[Fold], config: Config, encoder: Callable[[], Any]) -> None:
        self._folds, self._n_jobs, self._encoder = folds, config.n_jobs, encoder
        self.trainers = []
        for number, fold in enumerate(folds):
            own = replace(config, seed=Stream.FOLDS.seed(config.seed, number))
            trainer = Trainer(fold.training, own)
            trainer.add_loss(trainer.training)
            trainer.add_loss(trainer.add_eval_set(fold.held))
            self.trainers.append(trainer)
        losses = np.array([trainer.native.measure_now() for trainer in self.trainers])
        self.first_losses = (losses.T * shares_of(self.trainers)).sum(axis=1)
        self._mean: Booster | None = None

    def _boosters(self, n_rounds: int) -> list[Booster]:
        return [trainer.booster().first(n_rounds) for trainer in self.trainers]

    def _losses(self, rounds: Rounds) -> Floats:
        return np.vstack([self.first_losses, rounds.scores()])

    def so_far(self, is_own: list[bool], rounds: Rounds) -> CVEnsemble:
        """Return the mean of the folds. Each round is scaled only once."""
        n_known, losses = len(self._mean.rounds) if self._mean else 0, self._losses(rounds)
        parts = self._boosters(rounds.n_rounds)
        parts = [each.after(n_known) for each in parts] if self._mean else parts
        fresh = blend.merge([CVResult(parts, np.empty(0), losses)], [1.0], 1.0, self._encoder())
        self._mean = self._mean.extended(fresh.rounds, fresh.rates) if self._mean else fresh
        lengths = [rounds.n_rounds * own for own in is_own]
        return CVEnsemble(self._mean, [*map(float, is_own)], lengths, losses)

    def result(self, rounds: Rounds, n_kept: int) -> CVResult:
        """Return the boosters of the first rounds, with their held-out predictions."""
        boosters = self._boosters(n_kept)
        raw = [
            booster.raw(for_prediction(fold.held.table()), self._n_jobs)
            for booster, fold in zip(boosters, self._folds, strict=True)
        ]
        losses = self._losses(rounds)[: n_kept + 1]
        return CVResult(boosters, np.concatenate(raw), losses, was_cut=rounds.goes_on)


def _figures(number: int, rounds: Rounds) -> Figures:
    train_score, validation_score = -rounds.scores(only_last=True)[0]
    return {"recipe": number + 1, "train score": train_score, "validation score": validation_score}


def _held_out_loss(folds: list[Fold], config: Config) -> Callable[[Floats], float]:
    """Return the total loss as a function of the raw predictions of all the held rows."""
    y = np.concatenate([fold.held.y for fold in folds])
    parts = [fold.held.weights for fold in folds if fold.held.weights is not None]
    objective, weights = _objective.Objective(config.objective), None
    if parts:
        weights = np.concatenate(parts)
    return lambda raw: objective.total_loss(y, raw, weights)


def _blended_loss(results: list[CVResult], loss_of: Callable[[Floats], float]) -> float:
    raws = [result.raw for result in results]
    return loss_of(np.average(raws, axis=0, weights=blend.weigh(raws, loss_of)))


def fit_ensemble(
    dataset: Dataset,
    candidates: Sequence[Candidate],
    n_folds: int,
    share: float,
    progress: Progress,
    snapshots: Callable[[], Callable[[CVEnsemble], Any]],
) -> CVEnsemble:
    """The candidates share their objective, seed, bins, threads and way of encoding categories.

    Their rounds, one after another, are the steps of ``progress``; each gets its models from a new
    function of ``snapshots``. One that a stop leaves out has no weight and no rounds.
    """
    shared = candidates[0].config
    shared.objective.check_targets(dataset)
    folds = make_folds(with_bins(dataset, shared), n_folds, share, shared.seed)
    n_threads = thread_count(shared.n_jobs)
    n_together = 1 if dataset.features.size > _LARGE_TABLE else min(n_threads, n_folds)

    @cache
    def encoder() -> TargetEncoder | None:
        """Each fold learns from encodings of its own rows. New rows get those of all the rows."""
        if shared.categorical_method != "ordered_target":
            return None
        encoded = encode_in_order(dataset, shared.objective, 0, shared.predictive_columns)
        return encoded and encoded[0]

    def cross_validate(number: int) -> CVResult:
        config, n_rounds, stopping = candidates[number]
        seed = Stream.RECIPES.seed(shared.seed, number)
        own = _FoldTrainers(
            folds, replace(config, seed=seed, n_jobs=n_threads // n_together), encoder
        )
        progress.total = progress.done + sum(later.n_rounds for later in candidates[number:])
        is_own, snapshot = [other == number for other in range(len(candidates))], snapshots()
        observer = Observer(
            progress, lambda rounds: snapshot(own.so_far(is_own, rounds)), partial(_figures, number)
        )
        rule = stopping(1, [own.first_losses[1]])
        return own.result(
            train(own.trainers, n_rounds, [rule], observer, n_together), rule.best_round
        )

    results: list[CVResult] = []
    while len(results) < len(candidates) and not progress.is_stopped:
        results.append(cross_validate(len(results)))
    loss_of = _held_out_loss(folds, shared)
    # Every recipe in a blend gets some weight, which one that was cut short may not deserve.
    was_cut = results[-1].was_cut and len(results) > 1
    if was_cut and _blended_loss(results[:-1], loss_of) < _blended_loss(results, loss_of):
        results.pop()
    weights = blend.weigh([result.raw for result in results], loss_of)
    factor, n_absent = blend.stretch(results, weights, loss_of), len(candidates) - len(results)
    return CVEnsemble(
        blend.merge(results, weights, factor, encoder()),
        [weight * factor for weight in weights] + [0.0] * n_absent,
        [len(result.losses) - 1 for result in results] + [0] * n_absent,
        blend.mean_losses(results, weights),
    )
