"""DART: take some earlier trees out of the raw predictions for a round, and then shrink them."""

from typing import Any

import numpy as np

from .._data import Features, for_prediction
from .._native._keyed_draws import uniforms
from .._tree.predictor import Predictor
from .._utils.typing import Floats, Ints
from .config import Config, Stream
from .model import Booster, weighted_trees_of


class Dropper:
    """Follows one trainer, whose ``booster`` gives each round the rate that it was grown with.

    Rounds before number ``first`` are never dropped. The first rows added are the training rows.
    """

    def __init__(self, trainer: Any, config: Config, first: int) -> None:
        assert config.dropout is not None
        self._trainer, self._config, self._options = trainer, config, config.dropout
        self._first = first
        self._rows: list[tuple[Features, Floats]] = []
        self._history: list[tuple[int, Ints, float]] = []  # a round, those it dropped, their factor
        self._factors = np.ones(0)  # on each round's rate, so far
        self._sums: list[Floats] = []  # of the dropped trees, for each set of rows

    def add_rows(self, table: Features, raw: Floats) -> None:
        """Keep these raw predictions up to date."""
        self._rows.append((for_prediction(table), raw))

    def rescaled(self, booster: Booster) -> Booster:
        """Return the first rounds with the rates that they had when they were all there was."""
        factors = np.ones(len(booster.rates))
        for round_, dropped, factor in self._history:
            if round_ < len(factors):
                factors[dropped] *= factor
        return booster.changed(rates=(factors * booster.rates).tolist())

    def _draw(self, rates: Floats) -> Ints:
        options, n = self._options, len(rates) - self._first
        draws = uniforms(Stream.DROPOUT.seed(self._config.seed, len(rates)), 0, n + 1)
        if n == 0 or draws[0] < options.skip:
            return np.zeros(0, np.int64)
        own = rates[self._first :]
        keys = draws[1:] * (own.mean() / own if options.is_weighted else 1)
        count = max(int(np.count_nonzero(keys < options.rate)), options.at_least_one)
        return self._first + np.sort(np.argsort(keys, kind="stable")[:count][: options.most])

    def drop(self, rate: float) -> float:
        """Begin a round of this learning rate, and return the factor on it."""
        booster = self._trainer.grown()
        n_rounds, n_outputs = len(booster.rates), booster.n_outputs
        self._factors = np.append(self._factors, np.ones(n_rounds - len(self._factors)))
        rates = self._factors * booster.rates
        dropped, self._sums = self._draw(rates), []
        if not dropped.size:
            return 1.0
        trees = weighted_trees_of(
            [booster.rounds[k] for k in dropped], rates[dropped].tolist(), n_outputs
        )
        predictor = Predictor(trees.copy, booster.n_features, n_outputs)
        self._sums = [predictor.total(table, self._config.n_jobs) for table, _ in self._rows]
        np.subtract(self._rows[0][1], self._sums[0], out=self._rows[0][1])
        k = 1 if self._options.scheme == "forest" else dropped.size
        total = k + (1 if self._options.scheme == "lightgbm" else rate)
        self._history.append((n_rounds, dropped, k / total))
        self._factors[dropped] *= k / total
        return 1 / total

    def restore(self) -> None:
        """End the round."""
        for number, ((_, raw), sums) in enumerate(zip(self._rows, self._sums, strict=False)):
            raw += (self._history[-1][2] - (number > 0)) * sums
