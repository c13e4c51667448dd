"""Score the training and the validation rows after each round, by the loss or by any scorer."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import check_scoring

from .._data.splits import draw_rows
from .._gbdt.config import Stream
from .._gbdt.dataset import Dataset
from .._gbdt.objective import Objective
from .._gbdt.recipes import is_word
from .._gbdt.trainer import EvalSet, Trainer
from .._native._rounds import Rounds
from .._progress import Figures, Metric
from .._utils.typing import Floats
from .boosted_model import BoostedModel

# A scorer can cost far more than a round, so it sees no more of the training rows than this.
_TRAINING_ROWS_SCORED = 10_000
_DEVIANCES = ("poisson", "gamma", "tweedie")
RECORDS = ("train_score_", "validation_score_")


class Scoring(NamedTuple):
    """The attributes that record a trainer's metrics, in their order, and the sign of a score."""

    names: tuple[str, ...] = ()
    sign: float = 1.0

    def records(self, earlier: dict[str, list[float]], rounds: Rounds) -> dict[str, Floats]:
        """Return every record: its ``earlier`` scores, and then any of these rounds."""
        columns = dict(zip(self.names, self.sign * rounds.scores().T, strict=False))
        return {name: np.append(earlier.get(name, ()), columns.get(name, ())) for name in RECORDS}

    def figures(self, rounds: Rounds) -> Figures:
        """Return the last round's scores, for display."""
        scores = self.sign * rounds.scores(only_last=True)[0]
        return dict(zip(map(label_of, self.names), scores, strict=False))


def label_of(record: str) -> str:
    """Name a score after the attribute that records it."""
    return record.replace("_", " ").strip()


def _least_loss(objective: Objective, rows: Dataset) -> float:
    """Return the mean loss of perfect predictions under a log link."""
    raw = np.log(np.maximum(rows.y, np.finfo(np.float64).tiny))
    return float(objective.compiled().total_losses(rows.y, raw, rows.weights).mean() / rows.weight)


def shown_metric(
    model: BoostedModel, objective: Objective, splits: Sequence[tuple[Dataset, Dataset | None]]
) -> Metric:
    """Return how to show the mean scores of some pairs of training and validation rows.

    The losses of a log link omit their terms in y alone, and so can be negative. A display adds
    those terms.
    """
    metric, (training, held) = model._score_metric(), splits[0]
    is_deviance = objective.loss in _DEVIANCES and is_word(model.scoring, "loss")
    if not (is_deviance and training.is_local and (held is None or held.is_local)):
        return metric
    sets = [[rows for rows in split if rows is not None] for split in splits]
    least = [[_least_loss(objective, rows) for rows in split] for split in sets]
    means = np.average(least, axis=0, weights=[split[-1].weight for split in sets])
    floors = dict(zip(("train", "validation"), means, strict=False))
    return Metric(f"half {objective.loss} deviance", metric.sign, floors)


def _scorer(
    model: BoostedModel, scoring: Any, trainer: Trainer, rows: EvalSet
) -> Callable[[], float]:
    scorer, dataset, shard = check_scoring(model, scoring), rows.dataset, rows.shard
    scored: Any = slice(None)
    if rows is trainer.training and dataset.n_rows > _TRAINING_ROWS_SCORED:
        has_classes, seed = dataset.classes is not None, Stream.HOLD_OUT.seed(0)
        scored = draw_rows(dataset.y, has_classes, _TRAINING_ROWS_SCORED, seed, spares_one=False)
        dataset = dataset.subset(scored)
    X, y = dataset.as_given(), dataset.targets_as_given()
    trainer = weakref.proxy(trainer)  # which owns this function: a cycle would keep its rows alive

    def score() -> float:
        stand_in = model._stand_in(trainer.booster(), dataset, X, shard.raw[scored])
        options = {} if dataset.weights is None else {"sample_weight": dataset.weights.copy()}
        return float(scorer(stand_in, X, y.copy(), **options))

    return score


def add_scoring(
    model: BoostedModel,
    scoring: Any,
    trainer: Trainer,
    held: Dataset | None,
    by_output: bool = False,
) -> Scoring:
    """``scoring`` is "loss", for the negative of the mean loss, or what scikit-learn takes.

    If ``by_output``, the last loss is followed by that of each output.
    """
    sets = [trainer.training] + ([] if held is None else [trainer.add_eval_set(held)])
    is_loss = is_word(scoring, "loss")
    for rows in sets:
        if is_loss:
            trainer.add_loss(rows, by_output and rows is sets[-1])
        else:
            trainer.add_function(_scorer(model, scoring, trainer, rows))
    return Scoring(RECORDS[: len(sets)], -1.0 if is_loss else 1.0)
