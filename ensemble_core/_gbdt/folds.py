"""Boost one recipe on several folds of one binned data set, in step."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._data.splits import draw_folds
from .._native._rounds import Rounds
from .._native._stopping import EarlyStopping
from .._tree.config import TreeConfig
from .._utils.threads import thread_count
from .._utils.typing import Floats
from . import blend
from .blend import CVResult
from .calibration import raw_of
from .config import Config, Stream
from .dataset import Dataset
from .model import Booster
from .objective import Objective
from .robustness import with_capped_weights
from .target_encoding import TargetEncoder
from .train import Observer, shares_of, train
from .trainer import Trainer, with_bins

# Beyond this many values, one booster keeps all the threads busy.
_LARGE_TABLE = 5_000_000

Stopping = Callable[[int, list[float]], EarlyStopping]  # of a metric's number and its values so far


class Fold(NamedTuple):
    """The rows that one booster learns from, and those that it is judged by."""

    training: Dataset
    held: Any  # a Dataset; None only for a refit on all the rows


def make_folds(dataset: Dataset, n_folds: int, share: float, config: Config) -> list[Fold]:
    """Hold out ``share`` of the rows in each fold; of the groups, if there are enough of those."""
    has_classes, seed = dataset.classes is not None, Stream.HOLD_OUT.seed(config.seed)
    capped = with_capped_weights(dataset, config.objective.link)
    for groups in (dataset.groups, None):
        masks = draw_folds(dataset.y, has_classes, groups, n_folds, share, seed)
        if all(is_held.any() and not is_held.all() for is_held in masks):
            return [Fold(dataset.subset(~held), capped(dataset.subset(held))) for held in masks]
    raise ValueError(
        f"n_folds={n_folds} leaves a fold with no rows to train on or none to validate on, "
        f"with n_samples={dataset.n_rows}. Lower it, or change validation_fraction."
    )


def _start(folds: Sequence[Fold], configs: Sequence[Config]) -> tuple[list[Trainer], int]:
    """Return a trainer for each fold, with a seed of its own, and how many can run at a time."""
    n_threads = thread_count(configs[0].n_jobs)
    n_together = 1 if folds[0].training.features.size > _LARGE_TABLE else min(n_threads, len(folds))

    def start(number: int) -> Trainer:
        config, (training, held) = configs[number], folds[number]
        seed = Stream.FOLDS.seed(config.seed, number)
        trainer = Trainer(training, replace(config, seed=seed, n_jobs=n_threads // n_together))
        if held is not None:
            trainer.add_loss(trainer.training)
            trainer.add_loss(trainer.add_eval_set(held), by_output=config.objective.n_parts > 1)
        return trainer

    with ThreadPoolExecutor(n_together) as pool:
        return list((map if n_together == 1 else pool.map)(start, range(len(folds)))), n_together


class FoldTrainers:
    """One recipe on every fold. Its metrics are the training loss, and the held-out loss."""

    def __init__(self, folds: list[Fold], configs: list[Config]) -> None:
        self._folds, self._configs = folds, configs
        self._trainers, self._n_together = _start(folds, configs)
        losses = np.array([trainer.native.measure_now() for trainer in self._trainers])
        self._first_losses = (losses.T * shares_of(self._trainers)).sum(axis=1)
        self._mean: Booster | None = None

    def losses(self, rounds: Rounds) -> Floats:
        """Return both mean losses, before the first round and after each."""
        return np.vstack([self._first_losses, rounds.scores()])[:, :2]

    def mean(self, rounds: Rounds, encoder: TargetEncoder | None) -> Booster:
        """Return the mean of the folds so far. Each round is scaled only once."""
        mean, nothing = self._mean, np.empty(0)
        parts = [trainer.booster().first(rounds.n_rounds) for trainer in self._trainers]
        parts = [each.after(len(mean.rounds)) for each in parts] if mean else parts
        fresh = blend.merge([CVResult(parts, nothing, nothing)], np.ones((1, 1)), 1.0, encoder)
        self._mean = mean.extended(fresh.rounds, fresh.rates) if mean else fresh
        return self._mean

    def run(self, n_rounds: int, stopping: Stopping, observer: Observer | None = None) -> CVResult:
        """Boost until each part of the held-out loss has stopped, and cut each back to its best."""
        n_parts, n_jobs = self._configs[0].objective.n_parts, self._configs[0].n_jobs
        metrics = range(2, 2 + n_parts) if n_parts > 1 else [1]
        rules = [stopping(metric, [self._first_losses[metric]]) for metric in metrics]
        rounds = train(self._trainers, n_rounds, rules, observer, self._n_together, needs_all=True)
        counts = [rule.best_round for rule in rules]
        boosters = [trainer.booster().first_by_output(counts) for trainer in self._trainers]
        raws = [raw_of(b, fold.held, n_jobs) for b, fold in zip(boosters, self._folds, strict=True)]
        losses = self.losses(rounds)[: max(counts) + 1]
        return CVResult(
            boosters, np.concatenate(raws), losses, self._configs, counts, rounds.goes_on
        )


def refitted(result: CVResult, dataset: Dataset) -> CVResult:
    """Boost the same rounds again on all the rows, with two seeds."""
    trainers, n_together = _start([Fold(dataset, None)] * 2, result.configs)
    train(trainers, max(result.counts), n_together=n_together)
    return result._replace(boosters=[t.booster().first_by_output(result.counts) for t in trainers])


def predict_out_of_fold(config: Config, dataset: Dataset) -> Floats:
    """Return each row's mean as predicted by a quick booster that did not see it."""
    tree_config = TreeConfig("newton", max_leaf_nodes=16, min_samples_leaf=2, reg_lambda=0.1)
    kept = {name: getattr(config, name) for name in ("tree_method", "seed", "n_jobs")}
    quick = Config(
        Objective("squared_error", dataset.n_targets), tree_config, learning_rate=0.3, **kept
    )
    numbered = replace(dataset, places=np.arange(dataset.n_rows), weights=None)
    folds = make_folds(with_bins(numbered, quick), 4, 1 / 4, quick)
    trainers, raw = FoldTrainers(folds, [quick] * len(folds)), dataset.y.copy()
    result = trainers.run(100, lambda metric, first: EarlyStopping(metric, 5, 0.0, first))
    raw[np.concatenate([fold.held.places for fold in folds])] = result.raw
    return raw
