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
    take_columns,
    take_rows,
    to_csc,
)
from .._data.containers import rows_indexable
from .._data.containers import take_rows as take_given_rows
from .._data.grouping import Grouping, Keys
from .._data.roles import check_offset_kinds, total_offset
from .._data.splits import draw_folds, draw_rows, group_draws, spare_classes
from .._native import _objective, _sums
from .._native._bins import BinnedColumns
from .._native._extremes import extreme_values
from .._native._hashing import row_hashes
from .._native._keyed_draws import uniforms
from .._native._shard import Shard, Shards
from .._utils.threads import thread_count
from .._utils.typing import Floats, Ints
from .binning import Bins, Extremes, cut_bins, merged_extremes, sample_share
from .model import Booster
from .queries import read_queries
from .target_encoding import TargetEncoder

_BY_ROW = ("y", "weights", "offset", "groups", "queries", "row_keys", "bounds", "encodings")
_MOST_TRIES = 10  # to find groups whose classes all stay in training
_ENOUGH_QUERIES = 100
Sample = tuple[Features, Floats, Floats | None]  # a table, its targets and its weights


def _sum_weights(y: Floats, weights: Floats | None) -> Ints:
    return _sums.partial_sum(np.array([float(len(y))]) if weights is None else weights)


def _sum_query_weights(part: "Dataset") -> Ints:
    order, starts = part.query_order
    weights = np.ones(part.n_rows) if part.weights is None else part.weights[order]
    return _sums.partial_sum(np.add.reduceat(weights, starts[:-1]) / np.diff(starts))


def _extremes(k: int, stops_when_full: bool, n_jobs: int | None, part: "Dataset") -> Extremes:
    return extreme_values(*part._columns(), k, stops_when_full, thread_count(n_jobs))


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
    offset : ndarray of shape (rows, outputs) or (rows, 1), or None
        Added to every raw prediction.
    groups : ndarray or None
        Rows of one group are held out together, and do not see each other's targets. Those
        that the caller gave ``are_strict``: no lack of groups or of classes ever parts one.
    queries, row_keys : ndarray or None
        For ranking, each row's query as a number, and a hash of the row that breaks ties of score.
    bounds : ndarray of shape (rows, 2), or None
        On each row's time to an event. Then ``y`` holds martingale residuals.
    X : any
        As the caller gave it, with ``n_given`` rows. These are at ``places``, if that is given.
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
    groups: Keys | None = None
    are_strict: bool = False
    queries: Ints | None = None
    row_keys: Keys | None = None
    bounds: Floats | None = None
    X: Any = None
    n_given: int = 0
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
        """The total weight: of the rows, or of the queries, each with the mean of its rows'."""
        if self.has_queries:
            return float(_sums.total(self.on_each_table(_sum_query_weights)))
        return float(_sums.total(self.on_each_part(_sum_weights)))

    @property
    def has_offset(self) -> bool:
        """Whether the rows have offsets, wherever they lie."""
        return self.offset is not None or bool({"offset", "exposure"} & self.schema.roles.keys())

    @property
    def has_queries(self) -> bool:
        """Whether the rows are in queries, wherever they lie."""
        return self.queries is not None

    @property
    def n_groups(self) -> int:
        """How many strict groups there are; 0 if the caller gave none."""
        return len(np.unique(self.groups)) if self.are_strict else 0  # type: ignore[arg-type]

    @cached_property
    def query_order(self) -> tuple[Ints, Ints]:
        """The rows query by query, whatever order they came in; and where each query starts."""
        assert self.queries is not None and self.row_keys is not None
        order = np.argsort(
            self.queries.astype(np.uint64) << 32 | self.row_keys >> 32, kind="stable"
        )
        return order, np.flatnonzero(np.diff(self.queries[order], prepend=-1, append=-1))

    def own_rows(self, values: NDArray[Any]) -> NDArray[Any]:
        """Select these rows from an array that has an entry for each row of ``X``."""
        return values if self.places is None else values[self.places]

    def in_groups(self, codes: Ints, are_queries: bool = False) -> "Dataset":
        """Return the same rows in strict groups, which ``codes`` numbers from 0.

        A group's key follows from its rows, so neither its name nor the order of the rows counts.
        """
        table, query = self.by_column(), self.schema.roles.get("query")
        if query is not None:
            table = take_columns(table, np.arange(table.shape[1]) != query)
        with_labels = row_hashes(table) ^ row_hashes(self.y)
        row_keys = row_hashes(np.column_stack([with_labels >> 32, with_labels & 0xFFFFFFFF]) * 1.0)
        keys = np.zeros(codes.max() + 1, np.uint64)
        np.add.at(keys, codes, row_keys)
        ranked: dict[str, Any] = {"queries": codes, "row_keys": row_keys} if are_queries else {}
        return replace(self, groups=keys[codes], are_strict=True, **ranked)

    def with_queries(self, groups: Any) -> "Dataset":
        """Return the same rows in the queries of ``groups``, or of the schema's query column."""
        codes = read_queries(self.X, self.schema, groups, self.owner)[1]
        return self.in_groups(self.own_rows(codes).astype(np.int64), are_queries=True)

    def on_each_part(self, function: Callable[[Floats, Floats | None], Any]) -> list[Any]:
        """Return ``function(y, weights)`` for each of the places where rows lie."""
        return [function(self.y, self.weights)]

    def on_each_table(self, function: Callable[["Dataset"], Any]) -> list[Any]:
        """The same for a function that needs the features too."""
        return [function(self)]

    def grouped(self, grouping: Grouping, merges: bool) -> "Dataset":
        """Return the same rows in their groups. If it ``merges``, copies join across blocks."""
        return replace(
            self, groups=(grouping.groups if merges else grouping.keys)(self.by_column())
        )

    def with_weight_cap(self, cap: float) -> "Dataset":
        """Return the same rows, with no weight above the cap."""
        return replace(self, weights=np.minimum(self.weights, cap))  # type: ignore[arg-type]

    def by_column(self) -> Features:
        """Return ``table`` in a layout that is quick to read by column."""
        table = self.table()
        return table if isinstance(table, np.ndarray) else to_csc(table)

    def _columns(self) -> tuple[Features, Ints | None]:
        """The same, but dense rows are given by their positions, and not copied."""
        is_dense = isinstance(self.features, np.ndarray)
        return (self.features, self.positions) if is_dense else (self.by_column(), None)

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
            **{name: _take(getattr(self, name), rows) for name in _BY_ROW},
            positions=rows if self.positions is None else self.positions[rows],
            places=rows if self.places is None else self.places[rows],
            codes=None if self.codes is None else self.codes.take(rows),
        )

    def thinned(self, share: float, seed: int) -> "Dataset":
        """Return about a share of the rows, or of the queries."""
        if share >= 1:
            return self
        is_kept = uniforms(seed, 0, self.n_rows) < share
        if self.queries is not None and self.groups is not None:
            is_kept = group_draws(self.groups, seed) < share
            if len(np.unique(self.groups[is_kept])) < _ENOUGH_QUERIES:
                return self
        return self.subset(is_kept)

    def hold_out(self, size: float, seed: int) -> tuple["Dataset", "Dataset"]:
        """Split off a share of the rows, or a count if ``size`` is an int, class by class.

        Every class keeps at least one row to train on.
        """
        n_rows = self.n_rows
        n_held = int(size) if isinstance(size, int | np.integer) else math.ceil(size * n_rows)
        parts = self._split(n_held, seed) if n_held < n_rows else None
        if self.groups is not None and parts and not all(part.n_rows for part in parts):
            if not self.are_strict:  # too few groups for the share
                return replace(self, groups=None).hold_out(size, seed)
            n_tries = min(self.n_groups, _MOST_TRIES)
            tries = map(
                self._sides, draw_folds(self.y, False, self.groups, n_tries, n_held / n_rows, seed)
            )
            parts = next((sides for sides in tries if sides[1].n_rows), None)
        if parts is None or not (parts[0].n_rows and parts[1].n_rows):
            raise ValueError(
                f"validation_fraction={size} leaves no rows to train on or none to validate on, "
                f"with n_samples={n_rows}. Change it, pass X_val, or turn early stopping off."
            )
        return parts

    def _split(self, n_held: int, seed: int) -> tuple["Dataset", "Dataset"]:
        if self.groups is None:
            is_held = draw_rows(self.y, self.classes is not None, n_held, seed, spares_one=True)
        else:
            is_held = group_draws(self.groups, seed) < n_held / self.n_rows
        return self._sides(is_held)

    def _sides(self, is_held: NDArray[np.bool_]) -> tuple["Dataset", "Dataset"]:
        if self.classes is not None and self.groups is not None:
            spared = is_held & ~spare_classes(is_held, self.y)
            is_held = is_held & ~(
                np.isin(self.groups, self.groups[spared]) if self.are_strict else spared
            )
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
        given = {"X": X, "n_given": len(targets), "owner": self.owner, "classes": self.classes}
        offset = total_offset(self.schema, features)
        more = Dataset(features, targets, weights, self.schema, offset=offset, **given)
        return more if weights is None or weights.all() else more.subset(weights > 0)

    def sample(self, share: float, seed: int, run: int, first_row: int = 0) -> Sample:
        """Return about a share of the rows, in runs, by draws that are keyed by their numbers."""
        drawn = self
        if share < 1:
            draws = uniforms(seed, first_row // run, self.n_rows // run + 2).repeat(run)
            drawn = self.subset(draws[first_row % run :][: self.n_rows] < share)
        return drawn.by_column(), drawn.y, drawn.weights

    def on_sample(self, share: float, seed: int, function: Callable[..., Any], run: int = 1) -> Any:
        """Return ``function(table, y, weights)`` of a sample of all the rows."""
        return function(*self.sample(share, seed, run))

    def extremes(self, k: int, n_jobs: int | None, stops_when_full: bool = False) -> Extremes:
        """Return the ``k`` lowest and highest values of each column, as ``extreme_values`` does."""
        find = partial(_extremes, k, stops_when_full, n_jobs)
        return merged_extremes(self.on_each_table(find), k)

    def find_bins(
        self,
        max_bins: int,
        seed: int,
        n_jobs: int | None,
        least_rows: int = 1,
        n_sampled: int | None = None,
    ) -> Bins:
        """Cut bins from a sample of the rows, and from the rare values that it may miss."""
        share = sample_share(self.n_rows, max_bins, n_sampled)
        extremes = self.extremes(max_bins // 2 + 1, n_jobs) if share < 1 else None
        cut = partial(cut_bins, self.n_categories, max_bins, thread_count(n_jobs), extremes)
        return self.on_sample(share, seed, partial(cut, least_rows=least_rows))

    def binned(self, bins: Bins, n_jobs: int | None) -> "Dataset":
        """Return the same rows, with their codes under ``bins``."""
        codes = BinnedColumns(*self._columns(), bins, thread_count(n_jobs))
        return replace(self, bins=bins, codes=codes)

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
        objective = objective.on_rows(self)
        return Shard(
            objective, features, self.y, self.weights, raw, self.weight, first_row, n_threads
        )


def read_dataset(X: Any, y: Any, sample_weight: Any, **options: Any) -> Dataset:
    """Read the arguments of ``fit``, with the options of ``read_training``."""
    training = read_training(X, y, sample_weight, **options)
    check_offset_kinds(training.schema)
    weights = training.weights
    lift = None if weights is None else find_lift(lambda function: [function(weights)])
    return Dataset(
        training.features,
        np.asarray(training.y, np.float64),
        weights if lift is None else lift(weights),
        training.schema,
        offset=total_offset(training.schema, training.features),
        X=X,
        n_given=training.n_rows_given,
        places=training.kept,
        owner=options["owner"],
        classes=training.classes[0] if training.classes else None,
        class_weight=options.get("class_weight"),
        lift=lift,
    )


class RemoteInput(ABC):
    """Stands for X, y and the weights in a ``fit`` whose rows lie in other processes."""

    is_weighted: bool

    @abstractmethod
    def read(self, *, owner: str, task: str, **options: Any) -> Dataset:
        """Do what ``read_training`` does, with its options, and leave the rows where they are."""
