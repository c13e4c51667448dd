"""Add rounds of trees to a booster, one at a time."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._native import _keyed_draws, _sums
from .._tree.arrays import TreeArrays, WeightedTree
from .._utils.typing import Floats, Mask
from .config import Config, Stream
from .model import Booster, terms_of
from .objective import Loss
from .refit import base_score, huber_deltas, refit_leaves
from .sampling import sample_by_gradient, sample_uniformly
from .shard import Shards
from .statistics import encode_in_order
from .target_encoding import derive_in_place
from .trees import ExactTrees, HistogramTrees, Trees


class SampleLosses(NamedTuple):
    """The last round's mean loss on its sample, and on the other rows before and after it."""

    inside: float
    outside_before: float
    outside: float


def _open(shards: Shards, config: Config) -> tuple[int, float]:
    counts, weights = zip(*shards.ask("open", config.loss, config.n_jobs), strict=True)
    return sum(counts), float(_sums.total(list(weights)))


def _mean_loss(loss: Loss, total: float, weight: float) -> float:
    if loss.function is not None or weight == 0:
        return math.nan
    return float(total) / weight / (1 if loss.kind == "softmax" else loss.n_outputs)


class Watched:
    """Rows whose raw predictions a driver keeps up to date."""

    def __init__(self, shards: Shards, weight: float, loss: Loss) -> None:
        self.shards = shards
        self.weight = weight
        self.current_loss = loss

    def loss(self) -> float:
        """Return the mean loss; NaN for a user's loss, which has only derivatives."""
        loss = self.current_loss
        return _mean_loss(loss, float(self.shards.total("sum_loss", loss)), self.weight)

    def raw(self) -> Floats:
        """Return a copy of the raw predictions, of shape (rows, outputs)."""
        return np.concatenate(self.shards.ask("raw_predictions"))


class Driver:
    """Boosts on ``shards``, whose columns have ``n_categories``, after any ``previous`` rounds.

    Attributes
    ----------
    n_rounds : int
        Previous ones included.
    train_loss : float
        The mean loss of all the training rows, as of the last round.
    training : Watched
    sample_losses : SampleLosses
        After each round, if the config asks for them.
    """

    sample_losses: SampleLosses

    def __init__(
        self,
        shards: Shards,
        n_categories: NDArray[np.int32],
        config: Config,
        previous: Booster | None = None,
    ) -> None:
        self._shards, self._n_inputs = shards, len(n_categories)
        self._n_rows, weight = _open(shards, config)
        self._encoder = None
        if config.categorical_method == "ordered_target":
            seed = Stream.CATEGORY_ORDER.seed(config.seed)
            earlier = previous and previous.encoder
            predictive = earlier.kept.tolist() if earlier else config.predictive_columns
            self._encoder = encode_in_order(
                shards, self._n_rows, n_categories, config.loss, seed, predictive
            )
        if self._encoder is not None:
            n_categories = self._encoder.n_categories(n_categories)
            config = replace(
                config,
                tree_config=self._encoder.translate(config.tree_config),
                features_per_tree=self._encoder.rescale(config.features_per_tree),
            )
        self._config, self._n_features = config, len(n_categories)
        self._rounds = [] if previous is None else list(previous.rounds)
        self._rates = [] if previous is None else list(previous.rates)
        if previous is None:
            self._base = base_score(shards, weight, config)
        else:
            self._resume(previous)
        self._trees: Trees = (
            ExactTrees(shards, n_categories, config)
            if config.tree_method == "exact"
            else HistogramTrees(shards, self._n_rows, n_categories, config)
        )
        self._catch_up(shards)
        self.training = Watched(shards, weight, config.loss)
        self._watched: list[Watched] = []
        if config.loss.huber_alpha is not None:
            self._follow_residuals()
        self._differentiate()

    @property
    def n_rounds(self) -> int:
        return len(self._rounds)

    def booster(self) -> Booster:
        """Return the model so far."""
        link = self._config.loss.link
        return Booster(link, self._base, self._rounds, self._rates, self._n_inputs, self._encoder)

    def watch(self, shards: Shards) -> Watched:
        """Keep the predictions of some validation rows up to date from now on."""
        if not self._rounds and self.train_loss == 0 and self._magnitudes[:, 0].any():
            raise ValueError("The loss is too small for float64 to score. Scale up the targets.")
        watched = Watched(shards, _open(shards, self._config)[1], self._config.loss)
        if self._encoder is not None:
            shards.ask("run", derive_in_place, self._encoder)
        self._catch_up(shards)
        self._trees.prepare(shards)
        self._watched.append(watched)
        return watched

    def step(self) -> None:
        """Add one round: a tree for each output, all on the same gradients and rows."""
        self._draw_rows()
        if self._config.loss.huber_alpha is not None:
            self._follow_residuals()
            self._differentiate()
        config = self._config
        before = self._sample_loss(is_inside=False) if config.scores_sample else math.nan
        rate = float(config.learning_rate) * (1 + self.n_rounds * config.rate_growth)
        trees = [self._grow(output, rate) for output in range(config.loss.n_outputs)]
        self._rounds.append(trees)
        self._rates.append(rate)
        for watched in (self.training, *self._watched):
            watched.shards.settle(self._base, partial(self._terms, self.n_rounds))
        self._differentiate()
        if config.scores_sample:
            inside, outside = self._sample_loss(is_inside=True), self._sample_loss(is_inside=False)
            self.sample_losses = SampleLosses(inside, before, outside)

    def _resume(self, previous: Booster) -> None:
        loss = self._config.loss
        if (previous.link, previous.n_outputs) != (loss.link, loss.n_outputs):
            raise ValueError(
                "warm_start cannot change the link or the number of outputs: the model has "
                f"{previous.n_outputs} ({previous.link}), and this fit {loss.n_outputs} "
                f"({loss.link})."
            )
        if (previous.encoder is None) != (self._encoder is None):
            raise ValueError("warm_start cannot change how categories are encoded.")
        self._base, self._encoder = previous.base, previous.encoder

    def _terms(self, n_rounds: int) -> list[WeightedTree]:
        return terms_of(self._rounds[:n_rounds], self._rates[:n_rounds], len(self._base))

    def _catch_up(self, shards: Shards) -> None:
        shards.tell("start", self._base)
        if self._rounds:
            shards.tell("add_trees", self._terms(self.n_rounds))

    def _follow_residuals(self) -> None:
        loss = replace(self._config.loss, parameter=huber_deltas(self._shards, self._config))
        self._config = replace(self._config, loss=loss)
        for watched in [self.training, *self._watched]:
            watched.current_loss = loss

    def _differentiate(self) -> None:
        loss = self._config.loss
        sums = self._shards.total("differentiate", loss, self._trees.needs_weighted_gradients)
        if not np.isfinite(sums).all():
            raise ValueError(
                f"The loss or its gradient overflowed after {self.n_rounds} rounds. Scale down "
                "the targets or the weights, or lower learning_rate."
            )
        self.train_loss = _mean_loss(loss, sums[0], self.training.weight)
        self._magnitudes = sums[1:].reshape(-1, 2)

    def _sample_loss(self, is_inside: bool) -> float:
        loss = self._config.loss
        return _mean_loss(loss, *self._shards.total("sum_loss_by_sample", loss, is_inside).tolist())

    def _draw_rows(self) -> None:
        sampling, seed = self._config.sampling, self._config.seed
        shards, n_rows = self._shards, self._n_rows
        if not sampling.drops_rows:
            return
        if sampling.method != "uniform":
            self._magnitudes = sample_by_gradient(
                shards, n_rows, sampling, self._magnitudes, seed, self.n_rounds
            )
            if self._magnitudes.any():
                return
            self._differentiate()  # the sample of a tiny table came out empty
        draw = self.n_rounds // sampling.period
        sample_uniformly(shards, n_rows, sampling.share, Stream.ROWS.seed(seed, draw))

    def _draw_features(self, output: int) -> Mask | None:
        wanted, n_features = self._config.features_per_tree, self._n_features
        if wanted is None or wanted >= n_features:
            return None
        seed = Stream.COLUMNS.seed(self._config.seed, self.n_rounds, output)
        draws = _keyed_draws.uniforms(seed, 0, n_features)
        return (draws < np.partition(draws, wanted)[wanted]).view(np.uint8)

    def _grow(self, output: int, rate: float) -> TreeArrays:
        config, trees = self._config, self._trees
        seed = Stream.TREES.seed(config.seed, self.n_rounds, output)
        arrays = trees.grow(output, seed, self._draw_features(output), self._magnitudes[output])
        if config.loss.refits_leaves:
            arrays = refit_leaves(arrays, self._shards, trees.leaf_of_row, output, config)
        trees.add(output, arrays.leaf_value[:, 0] * rate, [each.shards for each in self._watched])
        return arrays
