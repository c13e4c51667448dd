"""Measure ``eval_set`` after each round, and find the best round."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from .._data import warn
from .._gbdt.dataset import Dataset
from .._gbdt.trainer import EvalSet, Trainer
from .._native._rounds import Rounds
from .._native._stopping import EarlyStopping
from .._tree.links import apply_link
from .._tree.model import as_targets
from .._utils.params import InvalidParameterError

History = dict[str, dict[str, list[float]]]


class Metric(NamedTuple):
    """``measure`` is the name of a compiled metric, or a function of targets or class numbers,
    means or class probabilities, and weights. ``level`` is that of "pinball"."""

    measure: str | Callable[[Any, Any, Any], float]
    is_gain: bool = False
    task: str = "regression"
    needs_two_classes: bool = False
    level: float = 0.5


def pinball(level: float) -> Metric:
    """Return the loss of one quantile."""
    return Metric("pinball", level=level)


def for_binary(p: Any) -> Any:
    """Keep only the second of two classes' probabilities, as a user's metric expects."""
    return p[:, 1] if p.shape[1] == 2 else p


MSE, RMSE, MAE, POISSON, GAMMA = map(Metric, ("mse", "rmse", "mae", "poisson", "gamma"))
R2 = Metric("r2", True)
LOG_LOSS, ERROR = (Metric(name, False, "classification") for name in ("log_loss", "error"))
ACCURACY, AUC_OF_ANY = (Metric(name, True, "classification") for name in ("accuracy", "auc"))
AUC, AUC_PR, AVERAGE_PRECISION, F1 = (
    Metric(name, True, "classification", needs_two_classes=True)
    for name in ("auc", "auc_pr", "average_precision", "f1")
)


def listed(value: Any) -> list[Any]:
    """Read None, one thing or a list of things."""
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def look_up(table: Mapping[str, Any], parameter: str, name: Any) -> Any:
    """Return a table's entry, or say that the parameter's value is not supported."""
    if not isinstance(name, str) or name not in table:
        raise InvalidParameterError(
            f"{parameter}={name!r} is not supported here. Choose among {list(table)}."
        )
    return table[name]


def _call(function: Callable[..., float], rows: EvalSet, link: str) -> float:
    dataset, predictions = rows.dataset, apply_link(link, rows.shard.raw.copy())
    weights = None if dataset.weights is None else dataset.weights.copy()
    if dataset.classes is None:
        return float(function(as_targets(dataset.y.copy()), as_targets(predictions), weights))
    return float(function(dataset.y[:, 0].astype(np.intp), predictions, weights))


@dataclass
class Evaluation:
    """Sets of rows (None for the training rows) and metrics, and the pairs that may stop a fit.

    Every ``period`` rounds the scores are printed.
    """

    sets: dict[str, Dataset | None]
    metrics: dict[str, Metric]
    deciding: list[tuple[str, str]]
    patience: int | None
    period: int
    min_delta: float = 0.0
    _rules: list[EarlyStopping] = field(init=False)
    _n_rounds: int = field(init=False)

    def _check(self, classes: Any) -> None:
        if self.patience and not self.deciding:
            raise ValueError("Early stopping needs an eval_set and a metric.")
        for name, metric in self.metrics.items():
            if (metric.task == "regression") != (classes is None):
                raise InvalidParameterError(f"eval_metric={name!r} is for {metric.task}.")
            if metric.needs_two_classes and self.sets and len(classes) != 2:
                raise ValueError(
                    f"This eval_metric needs two classes, but there are {len(classes)}."
                )

    def attach(self, trainer: Trainer, training: Dataset, n_rounds: int) -> list[EarlyStopping]:
        """Have each metric measured on each set, and return a rule for each deciding pair."""
        self._check(training.classes)
        link, numbers = trainer.booster().link, {}
        for name, given in self.sets.items():
            # The trainer's own rows may have other weights.
            is_own = given is None and training.weights is trainer.training.dataset.weights
            rows = trainer.training if is_own else trainer.add_eval_set(given or training)
            for key, (measure, *_, level) in self.metrics.items():
                if isinstance(measure, str):
                    numbers[name, key] = trainer.add_metric(rows, measure, level)
                else:
                    numbers[name, key] = trainer.add_function(partial(_call, measure, rows, link))
        self._rules, self._n_rounds = [], n_rounds
        for name, key in self.deciding:
            is_gain = self.metrics[key].is_gain
            limits = (
                min(self.patience or n_rounds, n_rounds),
                self.min_delta,
                [-np.inf if is_gain else np.inf],
            )
            self._rules.append(EarlyStopping(numbers[name, key], *limits, is_gain=is_gain))
        return self._rules

    def best(self, rounds: Rounds) -> int:
        """Return how many rounds are best: by the first pair that has stopped, if one has."""
        deciding = [rule for rule in self._rules if rule.is_exhausted] or self._rules
        return deciding[0].best_round if deciding else rounds.n_rounds

    def history(self, rounds: Rounds) -> History:
        """Return each metric on each set, round by round."""
        columns = iter(rounds.scores().T.tolist())
        return {name: {key: next(columns) for key in self.metrics} for name in self.sets}

    def warn_of_nan(self, history: History) -> None:
        """Name each compiled metric that had no value."""
        for name, key in product(self.sets, self.metrics):
            if isinstance(self.metrics[key].measure, str) and np.isnan(history[name][key]).all():
                cause = "one class only, or values outside the metric's domain"
                warn(f"{key} is NaN on {name}, which has {cause}.")

    def show(self, rounds: Rounds) -> None:
        """Print the last round's scores, if it is its turn."""
        if (rounds.n_rounds - 1) % self.period == 0 or rounds.n_rounds == self._n_rounds:
            scores = zip(product(self.sets, self.metrics), rounds.scores(True)[0], strict=True)
            parts = (f"{name}-{key}:{value:.5f}" for (name, key), value in scores)
            print(f"[{rounds.n_rounds - 1}]", *parts, sep="\t")
