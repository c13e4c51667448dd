"""The rows that a booster learns from or is scored on. They never change, and are binned once."""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from .._data import (
    Features,
    Schema,
    class_weights,
    encode_labels,
    find_lift,
    for_prediction,
    read_targets,
    read_training,
    read_weights,
    take_rows,
    to_csc,
)
from .._data.containers import rows_indexable
from .._data.containers import take_rows as take_given_rows
from .._data.splits import draw_rows
from .._native import _objective, _sums
from .._native._bins import BinnedColumns
from .._native._keyed_draws import uniforms
from .._native._shard import Shard, Shards
from .._utils.threads import thread_count
from .._utils.typing import Floats, Ints
from .binning import Bins, Sample, cut_bins, sample_share
from .model import Booster
from .target_encoding import TargetEncoder


def _sum_weights(y: Floats, weights: Floats | None) -> Ints:
    return _sums.partial_sum(np.array([float(len(y))]) if weights is None else weights)


def _take(values: Any, rows: Ints) -> Any:
    return None if values is None else values[rows]


@dataclass(frozen=True)
class Dataset:
    """Rows of positive weight.

    Attributes
    ----------
    features : Features
        The rows are those at ``positions``, if that is given, which saves a copy.
    y : float64 ndarray of shape (rows, targets)
        Under classification, positions in ``classes``.
    offset : ndarray of shape (rows, outputs), or None
        Added to every raw prediction.
    X : any
        As the caller gave it. The rows are those at ``places``, if that is given.
    lift : callable or None
        What small weights went through.
    encoder, encodings : TargetEncoder and ndarray, or None
        The rows' target encodings, and how they join the features.
    bins, codes : Bins and BinnedColumns, or None
        Of the features that trees read, once the rows are binned.
    """

    features: Features
    y: Floats
    weights: Floats | None
    schema: Schema
    positions: Ints | None = None
    offset: Floats | None = None
    X: Any = None
    places: Ints | None = None
    owner: str = ""
    classes: NDArray[Any] | None = None
    class_weight: Any = None
    lift: Callable[[Any], Any] | None = None
    encoder: TargetEncoder | None = None
    encodings: Floats | None = None
    bins: Bins | None = None
    codes: BinnedColumns | None = None

    is_local: ClassVar[bool] = True  # or else the rows lie in other processes

    @property
    def n_rows(self) -> int:
        """How many rows there are."""
        return len(self.y)

    @property
    def n_targets(self) -> int:
        """How many columns y has."""
        return self.y.shape[1]

    @property
    def n_categories(self) -> NDArray[np.int32]:
        """The categories of each feature that trees read; 0 for a number."""
        counts = self.schema.n_categories
        return counts if self.encoder is None else self.encoder.n_categories(counts)

    @cached_property
    def weight(self) -> float:
        """The total weight."""
        return float(_sums.total(self.on_each_part(_sum_weights)))

    def on_each_part(self, function: Callable[[Floats, Floats | None], Any]) -> list[Any]:
        """Return ``function(y, weights)`` for each of the places where rows lie."""
        return [function(self.y, self.weights)]

    def table(self) -> Features:
        """Return the features that trees read, of these rows alone."""
        own = self.features if self.positions is None else take_rows(self.features, self.positions)
        return own if self.encoder is None else self.encoder.join(own, [self.encodings])

    def as_given(self) -> Any:
        """Return these rows in the caller's own container."""
        return take_given_rows(rows_indexable(self.X), self.places)

    def targets_as_given(self) -> Floats | NDArray[Any]:
        """Return the labels or the targets, as a scorer expects them."""
        if self.classes is not None:
            return self.classes[self.y[:, 0].astype(np.intp)]
        return self.y[:, 0] if self.n_targets == 1 else self.y

    def as_given_limit(self, value: float) -> float:
        """Restate a penalty or limit on sums of weights, so that it meets them as they came."""
        if self.lift is None:
            return value
        with np.errstate(over="ignore"):
            return float(min(self.lift(np.float64(value)), sys.float_info.max))

    def subset(self, is_kept: NDArray[np.bool_]) -> "Dataset":
        """Return some of the rows. They keep their bins, and their codes are not found again."""
        rows = np.flatnonzero(is_kept)
        return replace(
            self,
            **{name: _take(getattr(self, name), rows) for name in ("y", "weights", "offset")},
            positions=rows if self.positions is None else self.positions[rows],
            places=rows if self.places is None else self.places[rows],
            encodings=_take(self.encodings, rows),
            codes=None if self.codes is None else self.codes.take(rows),
        )

    def hold_out(self, size: float, seed: int) -> tuple["Dataset", "Dataset"]:
        """Split off a share of the rows, or a count if ``size`` is an int, class by class.

        Every class keeps at least one row to train on.
        """
        n_rows = self.n_rows
        n_held = int(size) if isinstance(size, int | np.integer) else math.ceil(size * n_rows)
        parts = self._split(n_held, seed) if n_held < n_rows else None
        if parts is None or not parts[1].n_rows:
            raise ValueError(
                f"validation_fraction={size} leaves no rows to train on or none to validate on, "
                f"with n_samples={n_rows}. Change it, pass X_val, or turn early stopping off."
            )
        return parts

    def _split(self, n_held: int, seed: int) -> tuple["Dataset", "Dataset"]:
        is_held = draw_rows(self.y, self.classes is not None, n_held, seed, spares_one=True)
        return self.subset(~is_held), self.subset(is_held)

    def read_more(self, X: Any, y: Any, sample_weight: Any = None) -> "Dataset":
        """Read validation rows as these were read, class weights included."""
        features = self.schema.transform(X, self.owner)
        if self.classes is None:
            targets = read_targets(y, owner=self.owner, multi_output=True)
        else:
            targets = encode_labels(y, [self.classes])
        if targets.shape != (features.shape[0], self.n_targets):
            raise ValueError(
                f"The validation targets have shape {targets.shape}, but there are "
                f"{features.shape[0]} validation rows and {self.n_targets} target(s)."
            )
        weights = read_weights(sample_weight, len(targets))
        if self.classes is not None:
            weights = class_weights(self.class_weight, targets, [self.classes], weights)
        targets = targets.astype(np.float64)
        more = Dataset(features, targets, weights, self.schema, X=X, classes=self.classes)
        return more if weights is None or weights.all() else more.subset(weights > 0)

    def sample(self, share: float, seed: int, first_row: int = 0) -> Sample:
        """Return about a share of the rows, by draws that are keyed by their numbers."""
        drawn = self if share >= 1 else self.subset(uniforms(seed, first_row, self.n_rows) < share)
        table = drawn.table()
        return table if isinstance(table, np.ndarray) else to_csc(table), drawn.weights

    def on_sample(self, share: float, seed: int, function: Callable[[list[Sample]], Any]) -> Any:
        """Return what ``function`` makes of the samples of all the places where rows lie."""
        return function([self.sample(share, seed)])

    def find_bins(self, max_bins: int, seed: int, n_jobs: int | None) -> Bins:
        """Cut bins from a sample of the rows."""
        cut = partial(cut_bins, self.n_categories, max_bins, thread_count(n_jobs))
        return self.on_sample(sample_share(self.n_rows, max_bins), seed, cut)

    def binned(self, bins: Bins, n_jobs: int | None) -> "Dataset":
        """Return the same rows, with their codes under ``bins``."""
        is_dense = isinstance(self.features, np.ndarray)
        source = (self.features, self.positions) if is_dense else (to_csc(self.table()), None)
        return replace(self, bins=bins, codes=BinnedColumns(*source, bins, thread_count(n_jobs)))

    def shards(
        self,
        objective: _objective.Objective,
        start: Booster,
        n_jobs: int | None,
        first_row: int = 0,
    ) -> Shards:
        """Return the rows for one trainer, with the raw predictions of ``start``."""
        raw = start.initial_raw(self.n_rows, self.offset)
        table = for_prediction(self.table()) if start.rounds or self.codes is None else None
        if table is not None and start.rounds:
            start.add_trees(table, raw, n_jobs)
        features, n_threads = self.codes or table, thread_count(n_jobs)
        return Shard(
            objective, features, self.y, self.weights, raw, self.weight, first_row, n_threads
        )


def read_dataset(X: Any, y: Any, sample_weight: Any, **options: Any) -> Dataset:
    """Read the arguments of ``fit``, with the options of ``read_training``."""
    training = read_training(X, y, sample_weight, **options)
    weights = training.weights
    lift = None if weights is None else find_lift(lambda function: [function(weights)])
    return Dataset(
        training.features,
        np.asarray(training.y, np.float64),
        weights if lift is None else lift(weights),
        training.schema,
        X=X,
        places=training.kept,
        owner=options["owner"],
        classes=training.classes[0] if training.classes else None,
        class_weight=options.get("class_weight"),
        lift=lift,
    )


class RemoteInput(ABC):
    """Stands for X, y and the weights in a ``fit`` whose rows lie in other processes."""

    @abstractmethod
    def read(self, *, owner: str, task: str, **options: Any) -> Dataset:
        """Do what ``read_training`` does, with its options, and leave the rows where they are."""
