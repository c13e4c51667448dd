"""Measure ``eval_set`` after each round, and find the best round."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from sklearn import metrics as sk

from .._ensemble.scoring import Patience
from .._gbdt import Driver, Rows
from .._gbdt.dataset import Examples
from .._progress import Progress
from .._tree.links import apply_link
from .._tree.model import as_targets
from .._utils.params import InvalidParameterError

History = dict[str, dict[str, list[float]]]


class Metric(NamedTuple):
    """A function of targets or class numbers, means or class probabilities, and weights."""

    measure: Callable[[Any, Any, Any], float]
    is_gain: bool = False
    task: str = "regression"


def mean_of(error: Callable[[Any, Any], Any], power: float = 1.0) -> Callable[..., float]:
    """Return the measure that is a power of the weighted mean of each row's error."""
    return lambda y, p, w: np.average(error(y, p), axis=0, weights=w).mean() ** power


def pinball(level: float) -> Metric:
    """Return the loss of one quantile."""
    return Metric(mean_of(lambda y, p: np.maximum(level * (y - p), (level - 1) * (y - p))))


def _of_two_classes(score: Callable[..., float]) -> Metric:
    def measure(y: Any, p: Any, w: Any) -> float:
        if p.shape[1] != 2:
            raise ValueError(f"This eval_metric needs two classes, but there are {p.shape[1]}.")
        return score(y, p[:, 1], sample_weight=w)

    return Metric(measure, True, "classification")


def _area_against_the_rest(y: Any, p: Any, w: Any) -> float:
    """Average each class's area under the ROC curve, by the classes' weights."""
    if p.shape[1] == 2:
        return AUC.measure(y, p, w)
    totals = np.bincount(y, w)
    present = np.flatnonzero(totals)
    areas = [sk.roc_auc_score(y == k, p[:, k], sample_weight=w) for k in present]
    return float(np.average(areas, weights=totals[present]))


def _area_of_precision(y: Any, p: Any, sample_weight: Any) -> float:
    """Integrate precision over recall, with counts that grow linearly between thresholds."""
    weights = np.ones(len(y)) if sample_weight is None else sample_weight
    ranks = np.unique(-p, return_inverse=True)[1]
    hits, rows = np.bincount(ranks, weights * y), np.bincount(ranks, weights)
    hits_before, rows_before = np.cumsum(hits) - hits, np.cumsum(rows) - rows
    slope = hits / rows
    growth = np.log1p(np.divide(rows, rows_before, np.zeros(len(rows)), where=rows_before > 0))
    return float(slope @ (hits + (hits_before - slope * rows_before) * growth) / (hits.sum() or 1))


def for_binary(p: Any) -> Any:
    """Keep only the second of two classes' probabilities, as a user's metric expects."""
    return p[:, 1] if p.shape[1] == 2 else p


def _log_loss(y: Any, p: Any) -> Any:
    return -np.log(np.maximum(p[np.arange(len(y)), y], 1e-16))


MSE = Metric(mean_of(lambda y, p: (y - p) ** 2))
RMSE = Metric(mean_of(lambda y, p: (y - p) ** 2, 0.5))
MAE = Metric(mean_of(lambda y, p: abs(y - p)))
R2 = Metric(lambda y, p, w: sk.r2_score(y, p, sample_weight=w), True)
POISSON = Metric(mean_of(lambda y, p: p - y * np.log(p)))
GAMMA = Metric(mean_of(lambda y, p: y / p + np.log(p)))
LOG_LOSS = Metric(mean_of(_log_loss), False, "classification")
ERROR = Metric(mean_of(lambda y, p: p.argmax(axis=1) != y), False, "classification")
ACCURACY = Metric(mean_of(lambda y, p: p.argmax(axis=1) == y), True, "classification")
AUC = _of_two_classes(sk.roc_auc_score)
AUC_OF_ANY = Metric(_area_against_the_rest, True, "classification")
AUC_PR = _of_two_classes(_area_of_precision)
AVERAGE_PRECISION = _of_two_classes(sk.average_precision_score)
F1 = _of_two_classes(lambda y, p, **w: sk.f1_score(y, p > 0.5, zero_division=0, **w))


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


@dataclass
class Evaluation:
    """Sets of rows (None for the training rows) and metrics, and the pairs that may stop a fit.

    Every ``period`` rounds the scores are printed.
    """

    sets: dict[str, Examples | None]
    metrics: dict[str, Metric]
    deciding: list[tuple[str, str]]
    patience: int | None
    period: int
    min_delta: float = 0.0
    history: History = field(init=False)
    best: int = field(init=False)  # how many rounds so far are best; all, if no pair decides

    def run(
        self,
        driver: Driver,
        training: Examples,
        task: str,
        progress: Progress,
        so_far: Callable[[], Any],
    ) -> None:
        """Boost for the steps of ``progress``, or until a pair or a callback stops the fit."""
        n_rounds = progress.total
        if self.patience and not self.deciding:
            raise ValueError("Early stopping needs an eval_set and a metric.")
        for name, metric in self.metrics.items():
            if metric.task != task:
                raise InvalidParameterError(f"eval_metric={name!r} is for {metric.task}.")
        watched = {
            name: (training.rows, driver.training)
            if held is None
            else (held.rows, driver.watch(held.shards()))
            for name, held in self.sets.items()
        }
        self.history = {name: {metric: [] for metric in self.metrics} for name in watched}
        wait = self.patience or n_rounds
        followers = {pair: Patience(wait, self.min_delta, [-np.inf]) for pair in self.deciding}
        for round_ in range(n_rounds):
            progress.begin(so_far)
            driver.step()
            for name, (rows, state) in watched.items():
                self._measure(name, rows, apply_link(state.current_loss.link, state.raw()), task)
            if self.period and watched and (round_ % self.period == 0 or round_ == n_rounds - 1):
                self._show(round_)
            is_exhausted = self._judge(followers, round_ + 1)
            if progress.end(so_far) or is_exhausted:
                return

    def _judge(self, followers: dict[tuple[str, str], Patience], n_rounds: int) -> bool:
        """Set ``best``, by the first pair that has run out of patience if one has."""
        for (name, key), follower in followers.items():
            sign = 1 if self.metrics[key].is_gain else -1
            follower.record(sign * self.history[name][key][-1])
            if follower.is_exhausted:
                self.best = follower.best_round
                return True
        self.best = next((follower.best_round for follower in followers.values()), n_rounds)
        return False

    def _measure(self, name: str, rows: Rows, predictions: Any, task: str) -> None:
        y: Any
        if task == "classification":
            y = rows.y[:, 0].astype(np.intp)
        else:
            y, predictions = as_targets(rows.y), as_targets(predictions)
        for key, metric in self.metrics.items():
            self.history[name][key].append(float(metric.measure(y, predictions, rows.weights)))

    def _show(self, round_: int) -> None:
        scores = (
            f"{name}-{key}:{values[-1]:.5f}"
            for name, records in self.history.items()
            for key, values in records.items()
        )
        print(f"[{round_}]", *scores, sep="\t")
