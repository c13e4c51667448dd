"""Boost one recipe on several folds of one binned data set, in step."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._data import for_prediction
from .._data.splits import draw_folds
from .._native._rounds import Rounds
from .._native._stopping import EarlyStopping
from .._tree.config import TreeConfig
from .._utils.threads import thread_count
from .._utils.typing import Floats
from . import blend
from .blend import CVResult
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
Scoring = Callable[
    [Trainer, Dataset], Any
]  # adds the scores of a trainer's training rows, and then of its held-out rows


class Fold(NamedTuple):
    """The rows that one booster learns from, and those that it is judged by."""

    training: Dataset
    held: Dataset


def validates_on_x_val(folds: list[Fold], dataset: Dataset) -> bool:
    """Tell whether ``X_val`` takes the place of folds, so that all the rows are trained on."""
    return folds[0].training is dataset


def make_folds(dataset: Dataset, n_folds: int, share: float, config: Config) -> list[Fold]:
    """Hold out ``share`` of the rows in each fold; of the groups, if there are enough of those."""
    seed, is_strict = Stream.HOLD_OUT.seed(config.seed), dataset.are_strict
    spares_classes = dataset.classes is not None and not is_strict
    for groups in [dataset.groups] if is_strict else [dataset.groups, None]:
        masks = draw_folds(dataset.y, spares_classes, groups, n_folds, share, seed)
        if all(is_held.any() and not is_held.all() for is_held in masks):
            return folds_of(dataset, [(~is_held, is_held) for is_held in masks], config)
    raise ValueError(
        f"n_folds={n_folds} leaves a fold with no rows to train on or none to validate on, "
        f"with n_samples={dataset.n_rows}. Lower it, or change validation_fraction."
    )


def folds_of(dataset: Dataset, splits: Sequence[Any], config: Config) -> list[Fold]:
    """Each split is a mask of the rows to train on, and one of those to validate on."""
    for number, sides in enumerate(splits):
        if not all(side.any() for side in sides):
            raise ValueError(f"Split {number} of cv has no row of positive weight on one side.")
        if (
            dataset.queries is not None
            and np.isin(*(dataset.queries[side] for side in sides)).any()
        ):
            raise ValueError(f"Split {number} of cv has a query on both sides. Use GroupKFold.")
    capped = with_capped_weights(dataset, config.objective.link)
    return [
        Fold(dataset.subset(kept), capped(dataset.subset(_of_known_classes(dataset, kept, held))))
        for kept, held in splits
    ]


def _of_known_classes(dataset: Dataset, kept: Any, held: Any) -> Any:
    """A class that a fold never saw would only lose with every round, and stop it too soon."""
    if dataset.classes is None:
        return held
    is_known = held & np.isin(dataset.y[:, 0], dataset.y[kept, 0])
    return is_known if is_known.any() else held


def _add_losses(trainer: Trainer, held: Dataset) -> None:
    trainer.add_loss(trainer.training)
    trainer.add_loss(trainer.add_eval_set(held), by_output=trainer.objective.n_parts > 1)


def _start(
    folds: Sequence[Fold],
    configs: Sequence[Config],
    previous: Booster | None,
    scoring: Scoring | None,
) -> tuple[list[Trainer], int]:
    """Return a trainer for each fold, with a seed of its own, and how many can run at a time."""
    n_threads = thread_count(configs[0].n_jobs)
    is_large = folds[0].training.features.size > _LARGE_TABLE
    n_together = 1 if is_large or configs[0].dropout or scoring else min(n_threads, len(folds))
    trainers = []
    # One by one: a thread of Python's that starts when memory is short can hang the process.
    for number, (training, held) in enumerate(folds):
        seed = Stream.FOLDS.seed(configs[number].seed, number)
        config = replace(configs[number], seed=seed, n_jobs=n_threads // n_together)
        trainers.append(Trainer(training, config, previous, is_fold=True))
        (scoring or _add_losses)(trainers[-1], held)
    return trainers, n_together


def cut_back(trainers: Sequence[Trainer], first: int, counts: Sequence[int]) -> list[Booster]:
    """Keep so many rounds of each output, from number ``first`` on."""
    boosters = [trainer.booster([first + count for count in counts]) for trainer in trainers]
    return [each.after(first).changed(base=each.base) for each in boosters] if first else boosters


class FoldTrainers:
    """One recipe on every fold. Its metrics are the training loss, and the held-out loss.

    With a ``scoring``, the losses are minus its scores. The boosters that it returns have only the
    rounds after any ``previous`` ones.
    """

    def __init__(
        self, folds: list[Fold], configs: list[Config], previous: Booster | None = None,
        scoring: Scoring | None = None,
    ) -> None:  # fmt: skip
        self._folds, self._configs = folds, configs
        self._first, self.sign = len(previous.rounds) if previous else 0, -1 if scoring else 1
        self._trainers, self._n_together = _start(folds, configs, previous, scoring)
        values = np.array([trainer.native.measure_now() for trainer in self._trainers])
        self._first_values = (values.T * shares_of(self._trainers)).sum(axis=1)
        self._mean: Booster | None = None

    def losses(self, rounds: Rounds) -> Floats:
        """Return both mean losses, before the first round and after each."""
        return self.sign * np.vstack([self._first_values, rounds.scores()])[:, :2]

    def mean(self, rounds: Rounds, encoder: TargetEncoder | None) -> Booster:
        """Return the mean of the folds so far. Each round is scaled only once."""
        mean, nothing = None if self._configs[0].dropout else self._mean, np.empty(0)
        parts = cut_back(self._trainers, self._first, [rounds.n_rounds - self._first])
        parts = [each.after(len(mean.rounds)) for each in parts] if mean else parts
        fresh = blend.merge([CVResult(parts, nothing, nothing)], np.ones((1, 1)), 1.0, encoder)
        self._mean = mean.extended(fresh.rounds, fresh.rates) if mean else fresh
        return self._mean

    def run(self, n_rounds: int, stopping: Stopping, observer: Observer | None = None) -> CVResult:
        """Boost until each part of the held-out loss has stopped, and cut each back to its best."""
        n_parts, n_jobs = self._configs[0].objective.n_parts, self._configs[0].n_jobs
        metrics = range(2, 2 + n_parts) if n_parts > 1 and self.sign > 0 else [1]
        rules = [stopping(metric, [self._first_values[metric]]) for metric in metrics]
        limit = self._first + n_rounds
        rounds = train(self._trainers, limit, rules, observer, self._n_together, needs_all=True)
        counts = [rule.best_round for rule in rules]
        boosters = cut_back(self._trainers, self._first, counts)
        raws = [
            booster.raw(for_prediction(fold.held.table()), n_jobs)
            for booster, fold in zip(boosters, self._folds, strict=True)
        ]
        losses, later = np.split(self.losses(rounds), [max(counts) + 1])
        return CVResult(boosters, np.concatenate(raws), losses, self._configs, counts, later)


def boost_out_of_fold(config: Config, dataset: Dataset) -> Floats:
    """Return each row's raw prediction by a quick booster that did not see it."""
    step = config.tree_config.max_delta_step
    tree_config = TreeConfig(
        "newton", max_leaf_nodes=16, min_samples_leaf=2, reg_lambda=0.1, max_delta_step=step
    )
    kept = {name: getattr(config, name) for name in ("tree_method", "seed", "n_jobs")}
    quick = Config(config.objective, tree_config, learning_rate=0.3, **kept)
    numbered = replace(dataset, places=np.arange(dataset.n_rows), are_strict=False)
    folds = make_folds(with_bins(numbered, quick), 4, 1 / 4, quick)
    trainers, raw = FoldTrainers(folds, [quick] * len(folds)), dataset.y.copy()
    result = trainers.run(100, lambda metric, first: EarlyStopping(metric, 5, 0.0, first))
    raw[np.concatenate([np.asarray(fold.held.places) for fold in folds])] = result.raw
    return raw if dataset.offset is None else raw + dataset.offset


def predict_out_of_fold(config: Config, dataset: Dataset) -> Floats:
    """The same for each row's mean, with no weights, and with any offset as one more feature."""
    objective, schema = Objective("squared_error", dataset.n_targets), dataset.schema
    plain = replace(dataset, weights=None, offset=None, schema=schema.take(slice(None)))
    return boost_out_of_fold(
        replace(config, objective=objective, tree_config=TreeConfig("newton")), plain
    )
