"""The only code that touches rows. Every answer adds up over shards to what one would give."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data import Features, for_prediction, take_rows, to_csc
from .._native import _keyed_draws, _objective, _sums
from .._native._binned_rows import BinnedRows
from .._tree.arrays import WeightedTree
from .._tree.predictor import Predictor
from .._utils.threads import thread_count
from .._utils.typing import Floats, Ints, Mask
from .objective import Loss


@dataclass(frozen=True)
class Rows:
    """Examples of positive weight.

    ``y`` is float64, ``(rows, targets)``, and holds class numbers for classification. ``offset``,
    ``(rows, outputs)``, is added to every raw prediction. If ``positions`` is given, the examples
    are those rows of ``features``, which saves a copy.
    """

    features: Features
    y: Floats
    weights: Floats | None = None
    offset: Floats | None = None
    positions: Ints | None = None

    def take(self, rows: Ints) -> "Rows":
        """Return some of the examples."""
        weights, offset = (None if a is None else a[rows] for a in (self.weights, self.offset))
        if not isinstance(self.features, np.ndarray):
            return Rows(take_rows(self.features, rows), self.y[rows], weights, offset)
        positions = rows if self.positions is None else self.positions[rows]
        return Rows(self.features, self.y[rows], weights, offset, positions.astype(np.int64))

    def table(self) -> Features:
        """Return the features of these examples alone."""
        return self.features if self.positions is None else take_rows(self.features, self.positions)


class Shard:
    """Consecutive rows, from number ``first_row`` of the whole, with their raw predictions.

    Arguments and results are plain arrays, so that a shard can live in another process.
    """

    raw: Floats
    gradients: Floats  # (outputs, rows, 2): g and h
    binned: BinnedRows

    def __init__(self, rows: Rows, first_row: int = 0) -> None:
        self.rows = rows
        self.first_row = first_row
        self.n_rows = len(rows.y)
        self.is_sampled: Mask | None = None
        self.amounts: list[Floats] = []  # what the statistics of every column sum
        self.statistics: list[Floats] = []  # of categories, until they join the features
        self.n_jobs: int | None = None
        self.n_threads = 1

    def open(self, loss: Loss, n_jobs: int | None) -> tuple[int, Ints]:
        """Check the targets, and return the number of rows and a partial sum of their weight."""
        if self.n_rows:
            loss.check_targets(self.rows.y)
        self.n_jobs, self.n_threads = n_jobs, thread_count(n_jobs)
        weights = self.rows.weights
        return self.n_rows, _sums.partial_sum(np.ones(self.n_rows) if weights is None else weights)

    def draws(self, seed: int) -> Floats:
        """Return each row's uniform draw."""
        return _keyed_draws.uniforms(seed, self.first_row, self.n_rows)

    def weighted(self, values: NDArray[Any]) -> Floats:
        """Return one number for each row, times its weight."""
        weights = self.rows.weights
        return np.array(values, np.float64) if weights is None else values * weights

    def run(self, function: Any, *arguments: Any) -> Any:
        """Return ``function(self, *arguments)``, for a stage that keeps its row work beside it."""
        return function(self, *arguments)

    # Raw predictions.

    def set_features(self, features: Features) -> None:
        """Put a table of derived features in place of the input's."""
        self.rows = replace(self.rows, features=features, positions=None)
        vars(self).pop("by_row", None)

    def start(self, base: Floats) -> None:
        """Set the raw predictions to the base score, plus any offset."""
        self.raw = np.tile(base, (self.n_rows, 1))
        if self.rows.offset is not None:
            self.raw += self.rows.offset

    @cached_property
    def by_row(self) -> Features:
        """The features in the layout that prediction reads."""
        return for_prediction(self.rows.features)

    def add_trees(self, terms: Sequence[WeightedTree]) -> None:
        """Add finished trees to the raw predictions."""
        predictor = Predictor(lambda: terms, self.rows.features.shape[1], self.raw.shape[1])
        predictor.add(self.by_row, self.raw, self.n_jobs, rows=self.rows.positions)

    def raw_predictions(self) -> Floats:
        """Return the raw predictions themselves."""
        return self.raw

    # The loss.

    def _evaluate(self, loss: Loss, weights: Floats | None, out: Floats | None) -> Ints:
        y, raw = self.rows.y, self.raw
        return _objective.evaluate(loss.kind, loss.parameters, y, raw, weights, out, self.n_threads)

    def sum_loss(self, loss: Loss) -> Ints:
        """Return a partial sum of the weighted loss."""
        return self._evaluate(loss, self.rows.weights, None)[0]

    def sum_loss_by_sample(self, loss: Loss, is_inside: bool) -> Ints:
        """Return partial sums of the loss and the weight, inside or outside the round's sample."""
        is_sampled = np.ones(self.n_rows) if self.is_sampled is None else self.is_sampled
        weights = self.weighted(is_sampled == is_inside)
        return np.array([self._evaluate(loss, weights, None)[0], _sums.partial_sum(weights)])

    def differentiate(self, loss: Loss, is_weighted: bool) -> Ints:
        """Find each row's g and h. Return partial sums: the loss, then each output's |g| and h."""
        if not hasattr(self, "gradients"):
            self.gradients = np.empty((loss.n_outputs, self.n_rows, 2))
        weights = self.rows.weights if is_weighted else None
        if loss.function is None:
            sums = self._evaluate(loss, weights, self.gradients)
            if weights is not self.rows.weights:
                sums[0] = self.sum_loss(loss)
            return sums
        if self.n_rows:
            loss.call_function(self.rows.y, self.raw, self.gradients)
        if weights is not None:
            self.gradients *= weights[:, None]
        return np.vstack([np.zeros(4, np.int64), _objective.magnitudes(self.gradients)])

    def residuals(self, output: int) -> Floats:
        """Return what one output has yet to explain."""
        return self.rows.y[:, output % self.rows.y.shape[1]] - self.raw[:, output]

    # Histogram trees: see BinnedRows.

    def bin(self, bins: Any) -> None:
        """Put the rows into the bins that all shards share."""
        rows = self.rows
        features = rows.features if isinstance(rows.features, np.ndarray) else to_csc(rows.features)
        self.binned = BinnedRows(features, rows.positions, bins, rows.weights, self.n_threads)

    def start_tree(
        self, output: int, is_allowed: Mask | None, rounding: tuple[float, float, int]
    ) -> None:
        """Begin a tree on one output's gradients."""
        self.binned.start_tree(self.gradients[output], self.is_sampled, is_allowed, rounding)

    def histograms(self, steps: Ints, sides: Mask) -> Ints:
        """Apply splits, and build the histograms of the children that they name."""
        return self.binned.histograms(steps, sides)

    def sum_leaves(self, leaves: Ints) -> Ints:
        """Return partial sums of each leaf's g, h and weight."""
        return self.binned.sum_leaves(leaves)

    def route_dropped(self, steps: Ints, sides: Mask) -> None:
        """Apply all of a finished tree's splits to the rows outside the sample."""
        self.binned.route_dropped(steps, sides)

    def follow(self, steps: Ints, sides: Mask, leaves: Ints) -> None:
        """Send the rows down a tree that they did not help to grow."""
        self.binned.follow(steps, sides, leaves)

    def add_leaves(self, output: int, values: Floats) -> None:
        """Add each leaf's value to its rows' raw predictions."""
        self.binned.add_values(values, self.raw, output)


class Shards:
    """All the rows. A subclass that sends its calls to other processes is a distributed fit."""

    def __init__(self, shards: Sequence[Shard]) -> None:
        self._shards = list(shards)

    @classmethod
    def of(cls, *parts: Rows) -> "Shards":
        """Make a shard in this process of each part, in order."""
        firsts = np.cumsum([0] + [len(part.y) for part in parts]).tolist()
        return cls([Shard(part, first) for part, first in zip(parts, firsts, strict=False)])

    @property
    def local(self) -> Shard | None:
        """The shard, if there is just one and it is in this process."""
        return self._shards[0] if len(self._shards) == 1 else None

    def ask(self, method: str, *arguments: Any) -> list[Any]:
        """Call a method of every shard, and return the answers in the order of the rows."""
        return [getattr(shard, method)(*arguments) for shard in self._shards]

    def tell(self, method: str, *arguments: Any) -> None:
        """Make a call that has no answer, and so may wait to travel with the next question."""
        self.ask(method, *arguments)

    def condense(self, read: Callable[[Shard], Any], combine: Callable[[list[Any]], Any]) -> Any:
        """Combine what ``read`` takes from each shard's features, somewhere that may hold it."""
        return combine(self.ask("run", read))

    def settle(self, base: Floats, terms: Callable[[], Sequence[WeightedTree]]) -> None:
        """Note that no tree is under way: a lost shard could be made anew from these alone."""

    def total(self, method: str, *arguments: Any) -> Floats:
        """Add up answers that are partial sums."""
        return _sums.total(self.ask(method, *arguments))

    def add_up(self, method: str, *arguments: Any) -> Ints:
        """Add up answers that are arrays of whole numbers."""
        return reduce(np.add, self.ask(method, *arguments))

    def gather(self, function: Any, *arguments: Any) -> list[Any]:
        """Join, end to end, each of the arrays (or Nones) that a function gives on every shard."""
        answers = self.ask("run", function, *arguments)
        return [
            parts[0] if len(parts) == 1 or parts[0] is None else np.concatenate(parts)
            for parts in zip(*answers, strict=True)
        ]
