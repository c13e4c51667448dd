"""The model inside CatBoost's estimators, and its loop over rounds."""

import math
from collections.abc import Callable
from time import monotonic
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np

from ..._formats.model import LibraryModel
from ..._formats.nodes import Nodes, nodes_of
from ..._gbdt.dataset import Dataset
from ..._utils.typing import Floats
from .._base import History
from .._booster import LibraryBooster, Watcher, run_rounds
from .._fit import Plan
from .._metrics import Metric
from .._parameters import listed
from .._rows import LibraryData, Reading
from . import _plan
from ._metric_names import NOT_ON_TRAINING, named_metric
from ._table import TABLE

_FROM_TRAINING_LOSS: dict[str, Callable[[float], float]] = {
    "RMSE": lambda loss: math.sqrt(2 * loss),
    **dict.fromkeys(("Logloss", "CrossEntropy", "MultiClass"), float),
}


class CatBoostBooster(LibraryBooster):
    """A model, with the parameters of its fit."""

    _stored_name = "CatBoostBooster"
    _table = TABLE
    _seed_name, _threads_name = "random_seed", "thread_count"
    _objective_of_link: ClassVar = {
        "identity": "RMSE",
        "sigmoid": "Logloss",
        "softmax": "MultiClass",
    }

    def __init__(self) -> None:
        self._given = {}

    def _load(self, model: LibraryModel) -> None:
        super()._load(model)
        self._given = {"loss_function": model.objective}

    def _reading(self, p: SimpleNamespace, rows: LibraryData, is_custom: bool) -> Reading:
        return _plan.reading(p, rows, is_custom)

    def _plan(
        self, p: SimpleNamespace, rows: LibraryData, dataset: Dataset, is_custom: bool
    ) -> Plan:
        return _plan.plan(p, rows, dataset, is_custom)

    def _named_metrics(self, p: SimpleNamespace) -> dict[str, Metric]:
        """The first metric picks the best round."""
        loss = p.loss_function if isinstance(p.loss_function, str) else None
        loss = "NDCG" if _plan.OF_QUERIES.get(_plan.loss_name(loss)) == "ndcg" else loss
        if loss is None and p.eval_metric is None:
            raise ValueError("A loss_function of your own needs an eval_metric.")
        return dict(
            map(named_metric, [*listed(p.eval_metric), *listed(loss), *listed(p.custom_metric)])
        )


def _derivatives(loss: Any) -> Callable[[Floats, LibraryData], Any]:
    """CatBoost's losses are gains, so both derivatives change their signs."""

    def derivatives(raw: Floats, rows: LibraryData) -> Any:
        pairs = loss.calc_ders_range(raw, rows._targets()[:, 0].copy(), rows._weights())
        return tuple(-np.array(pairs, np.float64).T)

    return derivatives


class TrainingLoop:
    """The rounds of one fit, with their metrics.

    The last of the ``sets`` decides the ``best`` round.
    """

    def __init__(
        self, trees: CatBoostBooster, rows: LibraryData, sets: list[LibraryData], callbacks: Any
    ) -> None:
        self._trees, self._rows, self._callbacks = trees, rows, listed(callbacks)
        p = self._p = trees._settings()
        self._objective = (
            None if isinstance(p.loss_function, str) else _derivatives(p.loss_function)
        )
        self._fit = trees._fit_on(rows, self._objective is not None)
        self.learning_rate = self._fit.plan.config.learning_rate
        self._n_earlier = self._fit.model().n_rounds
        self.metrics = trees._named_metrics(p)
        self._deciding = next(iter(self.metrics))
        self._sets = {"validation" + f"_{k}" * (len(sets) > 1): own for k, own in enumerate(sets)}
        stops = p.od_type == "Iter" or (p.od_type is None and "od_wait" in p.given)
        self._patience = p.early_stopping_rounds or (p.od_wait if stops else math.inf)
        period = 0 if p.silent or p.logging_level == "Silent" else int(p.verbose)
        self._period, self._started = period and max(period, p.metric_period), monotonic()
        self.history: History = {}
        self.best: int | None = None
        self._best_value = math.nan

    def _on_training(self) -> dict[str, float]:
        values, scores = {}, None
        for name, metric in self.metrics.items():
            if name == self._p.loss_function and name in _FROM_TRAINING_LOSS:
                values[name] = _FROM_TRAINING_LOSS[name](self._fit.training_loss)
            elif name.partition(":")[0] not in NOT_ON_TRAINING or "skip_train~false" in name:
                scores = scores or self._trees._scores(self._rows)
                values[name] = metric(self._trees._truth(self._rows), *scores)
        return values

    def _on(self, rows: LibraryData) -> dict[str, float]:
        return {
            name: value for name, value, _ in self._trees._measure(rows, self._trees._scores(rows))
        }

    def _print(self, number: int, found: dict[str, dict[str, float]]) -> None:
        labels = ["learn", "test", *(f"test{k}" for k in range(1, len(found)))]
        parts = [
            f"{label}: {own[self._deciding]:.7f}"
            for label, own in zip(labels, found.values(), strict=False)
            if self._deciding in own
        ]
        best = [] if self.best is None else [f"best: {self._best_value:.7f} ({self.best})"]
        print(
            "\t".join([f"{number}:", *parts, *best, f"total: {monotonic() - self._started:.3g}s"])
        )

    def _after(self, number: int) -> bool:
        p, is_last = self._p, number == self._p.iterations - 1
        is_due = is_last or number % p.metric_period == 0
        if not is_due and self._patience == math.inf:
            return False
        found = {"learn": self._on_training() if is_due else {}} | {
            name: self._on(rows) for name, rows in self._sets.items()
        }
        for name, values in found.items() if is_due else ():
            for key, value in values.items():
                self.history.setdefault(name, {}).setdefault(key, []).append(value)
        if self._sets:
            value = found[list(found)[-1]][self._deciding]
            sign = 1 if self.metrics[self._deciding].is_gain else -1
            improves = self.best is None or sign * value > sign * self._best_value
            if improves or number < p.best_model_min_trees:
                self.best, self._best_value = number, value
        if self._period and (is_last or number % self._period == 0):
            self._print(number, found)
        info = SimpleNamespace(iteration=number + 1, metrics=self.history)
        answers = [callback.after_iteration(info) for callback in self._callbacks]
        return not all(answers) or (self.best is not None and number - self.best >= self._patience)

    def __call__(self, watcher: Watcher) -> CatBoostBooster:
        trees = self._trees
        run_rounds(
            range(self._p.iterations),
            lambda n: trees._advance(self._rows, n, self._objective),
            None,
            self._after,
            watcher,
        )
        trees._finish()
        if self._p.use_best_model and self.best is not None:
            trees._hold(trees._model.of_rounds(range(self._n_earlier + self.best + 1)))
        return trees


def _changes_by_level(nodes: Nodes) -> tuple[Any, Floats] | None:
    """Return each level's feature and change, or None unless the tree is full and symmetric.

    A level is measured on the pairs of leaves whose paths differ only there.
    """
    depth, leaves = (len(nodes.left) + 1).bit_length() - 2, ~nodes.is_split
    level, features = np.zeros(1, int), []
    for _ in range(depth):
        if leaves[level].any() or np.ptp(nodes.feature[level]):
            return None
        features.append(nodes.feature[level[0]])
        level = np.append(nodes.left[level], nodes.right[level])
    if not depth or not leaves[level].all():
        return None
    cube = np.flatnonzero(leaves).reshape((2,) * depth)
    pairs = np.array([np.moveaxis(cube, axis, 0).reshape(2, -1) for axis in range(depth)])
    return features, _changes(nodes.value, nodes.weight, pairs[:, 0], pairs[:, 1]).sum(axis=1)


def _changes(values: Floats, weights: Floats, left: Any, right: Any) -> Floats:
    shares = weights[left] * weights[right] / (weights[left] + weights[right])
    return shares * np.square(values[left] - values[right]).sum(axis=-1)


def value_changes(model: LibraryModel) -> Floats:
    """Return PredictionValuesChange, in percent.

    A feature's total is the weighted squared difference between the two sides of its splits.
    """
    booster = model.booster
    totals: Any = np.zeros(booster.n_features)
    for trees, rate in zip(booster.rounds, booster.rates, strict=True):
        for nodes in (nodes_of(arrays, rate) for arrays in trees):
            splits = nodes.is_split
            found = _changes_by_level(nodes) or (
                nodes.feature[splits],
                _changes(
                    nodes.mean_values(), nodes.weight, nodes.left[splits], nodes.right[splits]
                ),
            )
            np.add.at(totals, *found)
    if booster.encoder is not None:
        totals = np.bincount(booster.encoder.sources, totals, booster.n_inputs)
    return 100 * totals / (totals.sum() or 1.0)
