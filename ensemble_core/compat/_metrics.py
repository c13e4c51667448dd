"""The libraries' metrics, by what they measure. Each library's table gives them its own names."""

from collections.abc import Callable
from functools import cached_property
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from .._native._metrics import score_of
from .._utils.typing import Floats, Ints
from ._rows import LibraryData


class Truth:
    """The labels, weights and queries of some rows, read once for all rounds."""

    def __init__(self, rows: LibraryData) -> None:
        self.rows, self.y, self.weights = rows, rows._targets(), rows._weights()

    @cached_property
    def queries(self) -> Ints:
        """The number of each row's query. Rows that have none are one query."""
        queries = self.rows._queries()
        return np.zeros(len(self.y), np.int64) if queries is None else queries

    @cached_property
    def ranks(self) -> Ints:
        """Each row's place in its query, from 0."""
        return np.arange(len(self.y)) - np.searchsorted(self.queries, self.queries)

    def by_query(self, values: Floats) -> list[Floats]:
        """Split values of the rows into those of each query."""
        return np.split(values, np.flatnonzero(self.ranks == 0)[1:])

    def mean(self, values: Floats) -> float:
        """Return the weighted mean over the rows, and over any columns."""
        return float(np.average(values.reshape(len(values), -1).mean(axis=1), weights=self.weights))

    def mean_of_queries(self, values: Floats) -> float:
        """Return the mean over the queries, each of which has the mean weight of its rows."""
        if self.weights is None:
            return float(values.mean())
        weights = np.bincount(self.queries, self.weights) / np.bincount(self.queries)
        return float(np.average(values, weights=weights))

    def ranked(self, scores: Floats) -> Floats:
        """Return the labels, by falling score within each query. Ties keep their order."""
        return self.y[np.lexsort((-scores[:, 0], self.queries)), 0]


class Metric(NamedTuple):
    """``measure(truth, predictions)`` takes what the library predicts, or ``uses_raw`` scores."""

    measure: Callable[[Truth, Floats], float]
    is_gain: bool = False
    uses_raw: bool = False

    def __call__(self, truth: Truth, raw: Floats, predictions: Floats) -> float:
        with np.errstate(all="ignore"):
            return self.measure(truth, raw if self.uses_raw else predictions)


def _same_shape(truth: Truth, p: Floats) -> Floats:
    if truth.y.shape[1] not in (1, p.shape[1]):
        raise ValueError(f"The labels have {truth.y.shape[1]} columns, but the model {p.shape[1]}.")
    return np.broadcast_to(truth.y, p.shape)


def compiled(name: str, level: float = 0.5, is_gain: bool = False) -> Metric:
    """Return one of the engine's metrics of numbers."""

    def measure(truth: Truth, p: Floats) -> float:
        return score_of(name, np.array(_same_shape(truth, p), order="C"), p, truth.weights, level)

    return Metric(measure, is_gain)


def of_classes(name: str, is_gain: bool = False) -> Metric:
    """Return one of the engine's metrics of class probabilities."""

    def measure(truth: Truth, p: Floats) -> float:
        if p.shape[1] < 2 or truth.y.shape[1] > 1:
            raise ValueError("This eval_metric needs a model with an output for each class.")
        return score_of(name, truth.y, p, truth.weights)

    return Metric(measure, is_gain)


def area(name: str, takes_classes: bool = False) -> Metric:
    """Return an area under a curve: the mean over any labels, or over classes if it takes them."""

    def measure(truth: Truth, p: Floats) -> float:
        if p.shape[1] > truth.y.shape[1] and takes_classes:
            return score_of(name, truth.y, p, truth.weights)
        if p.shape[1] > max(2, truth.y.shape[1]):
            raise ValueError(f"This eval_metric needs two classes, but there are {p.shape[1]}.")
        pairs = zip(truth.y.T, p.T[-truth.y.shape[1] :], strict=True)
        areas = [
            score_of(name, 1.0 * (y[:, None] > 0), np.column_stack([own, own]), truth.weights)
            for y, own in pairs
        ]
        return float(np.minimum(np.mean(areas), 1.0))

    return Metric(measure, True)


def by_query(metric: Metric) -> Metric:
    """Return an area that, for rows in queries, is the mean over those with rows of both kinds."""

    def measure(truth: Truth, p: Floats) -> float:
        if truth.rows._sizes is None:
            return metric.measure(truth, p)
        areas = [
            metric.measure(SimpleNamespace(y=y, weights=None), own)  # type: ignore[arg-type]
            for y, own in zip(truth.by_query(truth.y), truth.by_query(p), strict=True)
            if y.min() <= 0 < y.max()
        ]
        return float(np.mean(areas)) if areas else np.nan

    return Metric(measure, True)


def pointwise(loss: Callable[[Floats, Floats], Any], uses_raw: bool = False) -> Metric:
    """Return the mean of ``loss(y, p)``."""
    return Metric(lambda truth, p: truth.mean(loss(_same_shape(truth, p), p)), False, uses_raw)


def cross_entropy(y: Any, p: Floats) -> Floats:
    """Return the log loss of each probability, for labels from 0 to 1."""
    return -y * np.log(np.maximum(p, 1e-15)) - (1 - y) * np.log(np.maximum(1 - p, 1e-15))


def binary(loss: Callable[[Floats, Floats], Any]) -> Metric:
    """Return the mean of a loss of the probability of one class, or of each of several labels."""

    def measure(truth: Truth, p: Floats) -> float:
        if p.shape != truth.y.shape:
            raise ValueError(f"This eval_metric needs one probability a label, not {p.shape[1]}.")
        return truth.mean(loss(truth.y, p))

    return Metric(measure)


def huber(delta: float) -> Metric:
    """Return Huber's loss."""

    def loss(y: Floats, p: Floats) -> Floats:
        near = np.minimum(np.abs(p - y), delta)
        return near * (np.abs(p - y) - near / 2)

    return pointwise(loss)


def tweedie(power: float) -> Metric:
    """Return the negative log likelihood, without its terms in y alone."""
    return pointwise(
        lambda y, p: p ** (2 - power) / (2 - power) - y * p ** (1 - power) / (1 - power)
    )


def pinball(levels: Any) -> Metric:
    """Return the mean loss of one quantile or of several."""
    return pointwise(lambda y, p: np.maximum(levels * (y - p), (levels - 1) * (y - p)))


def top_error(k: int) -> Metric:
    """Return the share of rows in which more than k classes score at least as much as the label."""

    def measure(truth: Truth, p: Floats) -> float:
        MULTI_LOG_LOSS.measure(truth, p)  # which checks the labels
        own = np.take_along_axis(p, truth.y.astype(np.intp), axis=1)
        return truth.mean((p >= own).sum(axis=1) > k)

    return Metric(measure)


def pairwise_area(costs: Floats) -> Metric:
    """Return AUC-μ: the mean area over the pairs of classes, each parted by its rows of costs."""

    def measure(truth: Truth, raw: Floats) -> float:
        y, areas = truth.y[:, 0], []
        for i, j in zip(*np.triu_indices(len(costs), 1), strict=True):
            rows, direction = (y == i) | (y == j), costs[i] - costs[j]
            scores = raw[rows] @ direction * (direction[i] - direction[j])
            weights = None if truth.weights is None else truth.weights[rows]
            labels = 1.0 * (y[rows, None] == i)
            areas.append(score_of("auc", labels, np.column_stack([scores, scores]), weights))
        return float(np.mean(areas))

    return Metric(measure, True, True)


def ndcg(k: float, gains: Callable[[Floats], Floats], if_empty: float = 1.0) -> Metric:
    """Return NDCG at k. A query with no relevant row scores ``if_empty``."""

    def measure(truth: Truth, scores: Floats) -> float:
        discounts = (truth.ranks < k) / np.log2(truth.ranks + 2)
        found, best = (
            np.bincount(truth.queries, gains(truth.ranked(own)) * discounts)
            for own in (scores, truth.y)
        )
        return truth.mean_of_queries(np.where(best > 0, found / best, if_empty))

    return Metric(measure, True)


def average_precision(k: float, if_empty: float = 1.0) -> Metric:
    """Return the mean average precision at k, where any label above a half is relevant."""

    def measure(truth: Truth, scores: Floats) -> float:
        hits, ranks = truth.ranked(scores) > 0.5, truth.ranks
        running = hits.cumsum()
        so_far = running - (running - hits)[np.arange(len(hits)) - ranks]
        sums = np.bincount(truth.queries, (hits & (ranks < k)) * so_far / (ranks + 1))
        most = np.minimum(np.bincount(truth.queries, hits), k)
        return truth.mean_of_queries(np.where(most > 0, sums / most, if_empty))

    return Metric(measure, True)


def precision(k: float) -> Metric:
    """Return the share of relevant rows among each query's first k."""

    def measure(truth: Truth, scores: Floats) -> float:
        is_top = truth.ranks < k
        hits = np.bincount(truth.queries, (truth.ranked(scores) > 0.5) & is_top)
        return truth.mean_of_queries(hits / np.bincount(truth.queries, is_top))

    return Metric(measure, True)


def exponential_gains(labels: Floats) -> Floats:
    """Return 2^label − 1."""
    return np.exp2(labels) - 1


MSE, RMSE, MAE, GAMMA = map(compiled, ("mse", "rmse", "mae", "gamma"))
R2 = compiled("r2", is_gain=True)
LOG_LOSS, MULTI_LOG_LOSS = binary(cross_entropy), of_classes("log_loss")
