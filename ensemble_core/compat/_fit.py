"""One booster in training, which the libraries' interfaces advance by any number of rounds."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._data import Features, for_prediction
from .._formats.model import LibraryModel
from .._gbdt.calibration import with_training_total
from .._gbdt.config import Config, Stream
from .._gbdt.dataset import Dataset
from .._gbdt.defaults import PLAIN
from .._gbdt.model import Booster, Round
from .._gbdt.objective import Objective
from .._gbdt.params import config_from
from .._gbdt.train import train
from .._gbdt.trainer import Trainer
from .._tree.arrays import TreeArrays
from .._utils.typing import Floats
from ._losses import Derivatives, objective_of
from ._reader import Reader
from ._rows import Levels, LibraryData, Reading

_OFF = {
    **dict.fromkeys(("max_delta_step", "max_leaves", "interaction_cst", "base_score")),
    **dict.fromkeys(("reg_alpha", "leaf_penalty", "top_rate"), 0.0),
    **dict.fromkeys(("subsample", "other_rate", "colsample_bylevel"), 1.0),
    "min_samples_leaf": 1,
    "categorical_method": "partition",
    "tree_method": "hist",
    "sampling_method": "uniform",
}


def config_of(
    objective: Objective, dataset: Dataset, limits: Mapping[str, float], **params: Any
) -> Config:
    """Configure a booster by the parameters of ``BoostedTrees*``; others are turned off.

    ``limits`` are the library's own limits on sums of weights, for where ``params`` has none.
    """
    defaults = {name: value for name, value in limits.items() if params.get(name) is None}
    # The libraries apply monotonic constraints to each class's score, which ours would refuse.
    plain = replace(objective, loss="squared_error") if objective.link == "softmax" else objective
    given = PLAIN | _OFF | params | defaults
    return replace(config_from(given, plain, dataset, defaults), objective=objective)


def weighed(dataset: Dataset, factors: Floats) -> Dataset:
    """Return the rows with their weights multiplied."""
    weights = factors if dataset.weights is None else factors * dataset.weights
    return replace(dataset, weights=weights)


def for_percentage_error(dataset: Dataset) -> Dataset:
    """Weigh each row by 1 / max(|y|, 1), which turns the absolute error into MAPE."""
    factors = 1 / np.maximum(np.abs(dataset.y[:, 0]), 1)
    return weighed(dataset, factors / factors.mean())


def in_queries(dataset: Dataset, rows: LibraryData) -> Dataset:
    """Return the rows in their queries, or all in one. Equal scores stay in the rows' order."""
    if not dataset.is_local:
        raise ValueError("This ranking objective is not distributed. BoostedTreesRanker is.")
    queries = rows._queries()
    own = np.zeros(dataset.n_rows, np.int64) if queries is None else dataset.own_rows(queries)
    keys = (np.arange(len(own)) << 32).astype(np.uint64)
    return replace(dataset, queries=own, row_keys=keys)


def check_labels(dataset: Dataset, objective: str, highest: float, are_whole: bool) -> None:
    """Refuse labels outside 0 to ``highest``."""

    def fits(y: Floats, weights: Any) -> bool:
        return bool(((y >= 0) & (y <= highest) & ((y % 1 == 0) | (not are_whole))).all())

    if not all(dataset.on_each_part(fits)):
        kind = "whole numbers" if are_whole else "numbers"
        raise ValueError(f"The labels of {objective!r} must be {kind} from 0 to {highest:g}.")


@dataclass
class Plan:
    """What a library's parameters ask for.

    ``dataset`` has the targets and weights of the loss. ``objective``, ``link``, ``sigmoid`` and
    ``notes`` go to the model. Each round has ``n_parallel`` trees for each output, which share the
    learning rate. In a forest all rounds fit the first gradients, and are averaged. If it
    ``calibrates``, a model under a log link may be shifted to the training total. A starting margin
    takes the place of the base score, unless it ``adds_margin``. ``bags(round)`` is a mask of the
    rows whose gradients that round fits. ``revise`` changes each tree before it is added.
    """

    config: Config
    dataset: Dataset
    base: Floats
    objective: str
    link: str = "identity"
    sigmoid: float = 1.0
    n_parallel: int = 1
    is_forest: bool = False
    calibrates: bool = False
    adds_margin: bool = False
    bags: Callable[[int], Any] | None = None
    revise: Callable[[TreeArrays], TreeArrays] | None = None
    notes: dict[str, Any] = field(default_factory=dict)


class _Pending:
    """Calls a user's objective once, before a round. The engine also asks after each round."""

    objective: Callable[[Floats], Derivatives] | None = None

    def __call__(self, y: Floats, raw: Floats) -> Derivatives:
        if self.objective is not None:
            objective, self.objective = self.objective, None
            self.last = objective(raw)
        return vars(self).get("last") or (np.zeros_like(raw), 1.0)


def _is_idle(trees: Round) -> bool:
    return all(len(arrays.right) == 1 and not arrays.leaf_value.any() for arrays in trees)


class Fit:
    """Adds rounds on ``rows`` to any ``previous`` model.

    A user gives the gradients if ``is_custom``.
    """

    def __init__(
        self,
        rows: LibraryData,
        reading: Reading,
        levels: Levels,
        plan: Plan,
        previous: LibraryModel | None,
        is_custom: bool,
    ) -> None:
        self.rows, self.version, self.is_custom, self.plan = rows, rows._version, is_custom, plan
        config, dataset = plan.config, plan.dataset
        self._pending, self._rate = _Pending(), config.learning_rate
        # The trainer then grows its trees at a learning rate of 0, and ``_add_apart`` adds them.
        self._is_apart = plan.is_forest or plan.n_parallel > 1 or plan.revise is not None
        if is_custom:
            config = replace(config, objective=objective_of(self._pending, len(plan.base)))
        replaces_values = not (math.isnan(reading.fill) and math.isnan(reading.missing))
        needs_rows = self._is_apart or config.objective.function or replaces_values
        if needs_rows and not dataset.is_local:
            raise ValueError(
                f"This objective or kind of {plan.objective!r} fit is not distributed."
            )
        self._model = self._start = self._first_model(reading, levels, previous)
        self.reader, start = Reader(self._start), None
        if previous is not None and not plan.is_forest:
            own = previous.booster
            start = own.changed(link=config.objective.link, start=own.base)
        if self._is_apart:
            if config.dropout is not None:
                raise ValueError("DART cannot drop trees of a forest or of num_parallel_tree.")
            seed = Stream.RECIPES.seed(config.seed, self._start.n_rounds)
            config = replace(config, learning_rate=0.0, seed=seed)
        if (offset := self._offset(rows)) is not None:
            dataset = replace(dataset, offset=dataset.own_rows(offset))
        self._trainer = Trainer(dataset, replace(config, base_score=plan.base.tolist()), start)
        self._tracked: dict[int, tuple[LibraryData, int, Features, Floats]] = {}
        self._n_rounds = self._start.n_rounds
        self._n_read = self._trainer.n_rounds

    def _first_model(
        self, reading: Reading, levels: Levels, previous: LibraryModel | None
    ) -> LibraryModel:
        plan, schema = self.plan, self.plan.dataset.schema
        if previous is None:
            base = np.zeros_like(plan.base) if plan.is_forest else plan.base
            booster = Booster(plan.link, base, [], [], schema.n_features)
            previous = LibraryModel(schema, booster, "", is_average=plan.is_forest, levels=levels)
        elif previous.booster.n_outputs != len(plan.base) or previous.is_average != plan.is_forest:
            raise ValueError(
                f"The model to continue has {previous.booster.n_outputs} outputs, and these "
                f"parameters ask for {len(plan.base)}; or only one of the two is a forest."
            )
        return replace(
            previous,
            booster=previous.booster.changed(link=plan.link),
            objective=plan.objective,
            sigmoid=plan.sigmoid,
            missing=reading.missing,
            absent_is_missing=reading.absent_is_missing,
            truncates=reading.has_codes,
            notes=previous.notes | plan.notes,
        )

    def _offset(self, rows: LibraryData) -> Floats | None:
        base = self._start.booster.base
        margin = rows._start(len(base))
        return margin if margin is None or self.plan.adds_margin else margin - base

    def set_learning_rate(self, rate: float) -> None:
        """Change the rate of the rounds to come."""
        self._rate = rate
        if not self._is_apart:
            self._trainer.native.learning_rate = rate

    def advance(
        self, n_rounds: int, objective: Callable[[Floats], Derivatives] | None = None
    ) -> None:
        """Add rounds; one, if a user's ``objective(raw scores)`` is given."""
        trainer, self._pending.objective = self._trainer, objective
        # Under dropout, the trainer asks for the gradients itself, once it has dropped its trees.
        if objective is not None and self.plan.config.dropout is None:
            trainer.native.differentiate_now()
        bags, n_parallel = self.plan.bags, self.plan.n_parallel
        if self._is_apart or bags is not None:
            for round_ in range(self._n_rounds, self._n_rounds + n_rounds):
                if bags is not None:
                    trainer.training.shard.gradients[:, ~bags(round_)] = 0
                train([trainer], trainer.n_rounds + n_parallel)
                if self._is_apart:
                    rounds = trainer.booster().rounds[-n_parallel:]
                    self._add_apart([arrays for trees in rounds for arrays in trees])
        else:
            train([trainer], trainer.n_rounds + n_rounds)
        self._n_rounds += n_rounds

    def _add_apart(self, trees: Round) -> None:
        """Add a round whose trees all grew on the same gradients."""
        plan, booster = self.plan, self._model.booster
        rate = 1.0 if plan.is_forest else self._rate / plan.n_parallel
        if plan.revise is not None:
            trees = list(map(plan.revise, trees))
        if plan.is_forest:
            trees = [
                own._replace(leaf_value=own.leaf_value + base, inner_value=own.inner_value + base)
                for own, base in zip(trees, plan.base, strict=True)
            ]
        self._model = replace(self._model, booster=booster.extended([trees], [rate]))
        added = booster.changed(rounds=[trees], rates=[rate])
        for _, _, features, raw in self._tracked.values():
            added.add_trees(features, raw, plan.config.n_jobs)
        if not plan.is_forest:
            training = self._trainer.training
            table = for_prediction(training.dataset.table())
            added.add_trees(table, training.shard.raw, plan.config.n_jobs)
            self._trainer.native.differentiate_now()

    def model(self) -> LibraryModel:
        """Return the model so far. Later rounds that found no split are left out, if they add 0."""
        if not self._is_apart and self._n_read < self._trainer.n_rounds:
            booster, self._n_read = self._trainer.booster(), self._trainer.n_rounds
            kept = list(range(len(booster.rounds)))
            if self.plan.config.zeroes_stumps:
                first = max(self._start.n_rounds, 1)
                kept = [i for i in kept if i < first or not _is_idle(booster.rounds[i])]
            rounds, rates = [booster.rounds[i] for i in kept], [booster.rates[i] for i in kept]
            booster = booster.changed(link=self.plan.link, rounds=rounds, rates=rates, ranks=None)
            self._model = replace(self._model, booster=booster)
        return self._model

    def finished(self) -> LibraryModel:
        """Return the model, shifted to the training total if it misses that under a log link."""
        model, plan = self.model(), self.plan
        is_fresh = not self._start.n_rounds and self.rows._margin is None
        may_shift = plan.calibrates and not (self.is_custom or plan.is_forest)
        if not (may_shift and is_fresh and model.n_rounds):
            return model
        shifted = with_training_total(model.booster, plan.dataset, plan.config, is_drop_in=True)
        return replace(model, booster=shifted)

    def follows(self, rows: LibraryData) -> bool:
        """Tell whether ``raw`` knows these rows already."""
        if rows is self.rows and rows._version == self.version:
            dataset = self.plan.dataset
            if dataset.places is None and not self.plan.is_forest:
                return True
        return self._tracked.get(id(rows), (None, None))[1] == rows._version

    def raw(self, rows: LibraryData, owner: str) -> Floats:
        """Return the raw scores of some rows, which are kept up to date from then on. Read only."""
        if not self.follows(rows):
            features, offset = rows._read(self.reader, owner), self._offset(rows)
            if self._is_apart:
                raw = self._model.booster.raw(features, self.plan.config.n_jobs, offset)
            else:
                raw = self._trainer.follow(features, offset)
            self._tracked[id(rows)] = rows, rows._version, features, raw
        tracked = self._tracked.get(id(rows))
        return self._trainer.training.shard.raw if tracked is None else tracked[3]

    def respond(self, raw: Floats) -> Floats:
        """Return what the library predicts from raw scores of the model so far."""
        return self._start.respond(raw, self._n_rounds)

    @property
    def training_loss(self) -> float:
        """The engine's mean loss on the training rows, after the last round."""
        return self._trainer.native.train_loss

    def derivatives_at(self, raw: Floats) -> Floats:
        """Return the weighted g and h of the training rows at other scores: (outputs, rows, 2)."""
        shard = self._trainer.training.shard
        shard.raw[:] = raw
        self._trainer.native.differentiate_now()
        return shard.gradients
