"""The arguments of a booster's ``fit``, as rows for the driver."""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from .._data import (
    Schema,
    class_weights,
    encode_labels,
    find_lift,
    read_targets,
    read_training,
    read_weights,
)
from .._data.containers import rows_indexable, take_rows
from .._native._keyed_draws import uniforms
from .._utils.typing import Floats
from . import Rows, Shards, Stream


def stratified_draws(
    y: Floats, has_classes: bool, seed: int, first_row: int
) -> tuple[NDArray[np.intp], Floats]:
    """Return each row's stratum and its draw. A stratum gives up the rows with the least draws."""
    strata = y[:, 0].astype(np.intp) if has_classes else np.zeros(len(y), np.intp)
    return strata, uniforms(Stream.HOLD_OUT.seed(seed), first_row, len(y))


def share_out(size: int, counts: NDArray[np.intp], *, spares_one: bool) -> NDArray[np.intp]:
    """Return how many of about ``size`` rows each stratum gives."""
    quotas = np.diff(np.cumsum(counts) * size // counts.sum(), prepend=0)
    return np.minimum(quotas, counts - 1) if spares_one else np.clip(quotas, 1, counts)


def _tally(n_classes: int, y: Floats, weights: Floats | None) -> tuple[Any, ...]:
    """The largest weight; Σw and Σw² in its unit; the rows in each class, or that are not 0."""
    counts = np.count_nonzero(y, axis=0)
    if n_classes:
        counts = np.bincount(y[:, 0].astype(np.intp), minlength=n_classes)
    if weights is None:
        return 1.0, len(y), len(y), counts
    shares = weights / weights.max()
    return weights.max(), shares.sum(), np.square(shares).sum(), counts


@dataclass(frozen=True)
class Examples:
    """Rows for the driver, and where they lie in the ``X`` that the caller gave (None for all)."""

    rows: Rows
    X: Any
    places: NDArray[np.intp] | None

    @property
    def n_rows(self) -> int:
        """How many examples there are."""
        return len(self.rows.y)

    def shards(self) -> Shards:
        """Return the rows, ready for one driver."""
        return Shards.of(self.rows)

    def on_each_part(self, function: Callable[[Floats, Floats | None], Any]) -> list[Any]:
        """Return ``function(y, weights)`` for each of the places where rows lie."""
        return [function(self.rows.y, self.rows.weights)]

    def take(self, rows: NDArray[np.int64]) -> "Examples":
        """Return some of the examples."""
        places = rows if self.places is None else self.places[rows]
        return Examples(self.rows.take(rows), self.X, places)

    def as_given(self) -> Any:
        """Return these rows in the caller's own container."""
        return take_rows(rows_indexable(self.X), self.places)


@dataclass(frozen=True)
class Problem(Examples):
    """The training examples, with what was learned about their columns and labels."""

    owner: str
    schema: Schema
    classes: NDArray[Any] | None
    class_weight: Any
    lift: Callable[[Any], Any] | None = None  # what small weights went through

    is_local: ClassVar[bool] = True  # or else ``rows`` lie in other processes

    @property
    def n_targets(self) -> int:
        """How many columns y has."""
        return self.rows.y.shape[1]

    def as_given_limit(self, value: float) -> float:
        """Restate a penalty or limit on sums of weights, so that it meets them as they came."""
        if self.lift is None:
            return value
        with np.errstate(over="ignore"):
            return float(min(self.lift(np.float64(value)), sys.float_info.max))

    def evidence(self, has_counts: bool) -> float:
        """About how many rows of equal weight would tell as much about a loss.

        Uneven weights, or a target that hardly ever differs, leave little to validate on.
        """
        n_classes = 0 if self.classes is None else max(2, len(self.classes))
        tallies = self.on_each_part(partial(_tally, n_classes))
        peaks, sums, squares, counts = map(np.array, zip(*tallies, strict=True))
        scales, counts = peaks / peaks.max(), counts.sum(axis=0)
        rows = float((sums @ scales) ** 2 / (squares @ scales**2))
        if n_classes:
            return min(rows, 10 * np.sort(counts)[-2])
        return min(rows, 10 * counts.min()) if has_counts else rows

    def draw(self, rows: Rows, size: int, seed: int, *, spares_one: bool) -> NDArray[np.bool_]:
        """Mark about ``size`` rows, class by class: never all of a class, or else never none."""
        strata, draws = stratified_draws(rows.y, self.classes is not None, seed, 0)
        quotas = share_out(size, np.bincount(strata), spares_one=spares_one)
        is_drawn = np.zeros(len(strata), bool)
        for stratum in np.flatnonzero(quotas > 0):
            members, quota = np.flatnonzero(strata == stratum), quotas[stratum]
            is_drawn[members[np.argpartition(draws[members], quota - 1)[:quota]]] = True
        return is_drawn

    def hold_out(self, size: float, seed: int) -> tuple[Examples, Examples]:
        """Split off a share of the rows, or a count if ``size`` is an int, class by class.

        Every class keeps at least one row to train on.
        """
        n_rows = self.n_rows
        n_held = int(size) if isinstance(size, int | np.integer) else math.ceil(size * n_rows)
        parts = self._part(n_held, seed) if n_held < n_rows else None
        if parts is None or not parts[1].n_rows:
            raise ValueError(
                f"validation_fraction={size} leaves no rows to train on or none to validate on, "
                f"with n_samples={n_rows}. Change it, pass X_val, or turn early stopping off."
            )
        return parts

    def _part(self, n_held: int, seed: int) -> tuple[Examples, Examples]:
        is_held = self.draw(self.rows, n_held, seed, spares_one=True)
        return self.take(np.flatnonzero(~is_held)), self.take(np.flatnonzero(is_held))

    def read_more(self, X: Any, y: Any, sample_weight: Any = None) -> Examples:
        """Read validation rows as the training rows were read, class weights included."""
        features = self.schema.transform(X, self.owner)
        if self.classes is None:
            targets = read_targets(y, owner=self.owner, multi_output=True)
        else:
            targets = encode_labels(y, [self.classes])
        if targets.shape != (features.shape[0], self.rows.y.shape[1]):
            raise ValueError(
                f"The validation targets have shape {targets.shape}, but there are "
                f"{features.shape[0]} validation rows and {self.rows.y.shape[1]} target(s)."
            )
        weights = read_weights(sample_weight, len(targets))
        if self.classes is not None:
            weights = class_weights(self.class_weight, targets, [self.classes], weights)
        examples = Examples(Rows(features, targets.astype(np.float64), weights), X, None)
        if weights is None or weights.all():
            return examples
        return examples.take(np.flatnonzero(weights))

    def targets_as_given(self, rows: Rows) -> Floats | NDArray[Any]:
        """Return the labels or the targets of some rows, as a scorer expects them."""
        if self.classes is not None:
            return self.classes[rows.y[:, 0].astype(np.intp)]
        return rows.y[:, 0] if rows.y.shape[1] == 1 else rows.y


def read_problem(X: Any, y: Any, sample_weight: Any, **options: Any) -> Problem:
    """Read the arguments of ``fit``, with the options of ``read_training``."""
    training = read_training(X, y, sample_weight, **options)
    classes = training.classes[0] if training.classes else None
    weights = training.weights
    lift = None if weights is None else find_lift(lambda function: [function(weights)])
    y = np.asarray(training.y, np.float64)
    rows = Rows(training.features, y, weights if lift is None else lift(weights))
    owner, class_weight = options["owner"], options["class_weight"]
    return Problem(rows, X, training.kept, owner, training.schema, classes, class_weight, lift)


class RemoteInput(ABC):
    """Stands for X, y and the weights in a ``fit`` whose rows lie in other processes."""

    @abstractmethod
    def read(self, *, owner: str, task: str, **options: Any) -> Problem:
        """Do what ``read_training`` does, with its options, and leave the rows where they are."""
