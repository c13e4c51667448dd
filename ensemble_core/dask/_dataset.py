"""A booster's rows, when they lie on Dask workers."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, NoReturn

import numpy as np

from .._data import Schema, stack
from .._data.grouping import Grouping
from .._data.roles import check_offset_kinds
from .._gbdt.binning import Bins
from .._gbdt.dataset import Dataset, RemoteInput, Sample
from .._gbdt.model import Booster
from .._native import _objective
from .._native._remote import RemoteShards
from .._native._shard import Shards
from .._storage import aligned
from . import _reading
from ._hold_out import hold_out, hold_out_groups
from ._partitions import by_rows, partitions
from ._pieces import Piece, Pieces
from ._queries import in_queries
from ._session import Session, tasks
from ._shards import ShardSpec, WorkerShards


def _of_targets(function: Callable[..., Any], piece: Piece) -> Any:
    return function(piece.y, piece.weights)


def _of_table(function: Callable[..., Any], schema: Schema, given: Any, piece: Piece) -> Any:
    return function(piece.dataset(given, schema))


def _sample(
    schema: Schema, draw: tuple[float, int, int], given: Any, piece: Piece, first: int
) -> Sample:
    return piece.dataset(given, schema).sample(*draw, first)


def _of_samples(function: Callable[..., Any], samples: list[Sample]) -> Any:
    tables, y, weights = zip(*aligned(samples), strict=True)
    joined = None if weights[0] is None else np.concatenate(weights)
    return function(stack(tables, axis=0), np.concatenate(y), joined)


def _capped(cap: float, piece: Piece) -> Piece:
    return replace(piece, weights=np.minimum(piece.weights, cap))  # type: ignore[arg-type]


class DaskDataset(Dataset):
    """Rows that can be reached only through tasks and shards."""

    is_local: ClassVar[bool] = False
    _pieces: Pieces
    _grouping: Grouping | None = None
    _n_queries = 0
    _groups_val: Any = None

    def __init__(self, pieces: Pieces, **fields: Any) -> None:
        vars(self).update(fields, _pieces=pieces)

    def _with(self, pieces: Pieces, **changes: Any) -> "DaskDataset":
        fields = {name: v for name, v in vars(self).items() if name not in ("_pieces", "weight")}
        return DaskDataset(pieces, **fields | changes)

    def __getattr__(self, name: str) -> NoReturn:
        if name not in ("features", "y", "weights"):
            raise AttributeError(name)
        raise ValueError("These settings need all the rows in one place, so Dask cannot fit them.")

    @property
    def n_rows(self) -> int:
        return self._pieces.n_rows

    @property
    def n_targets(self) -> int:
        return self._pieces.n_targets

    @property
    def has_queries(self) -> bool:
        return self._n_queries > 0

    @property
    def n_groups(self) -> int:
        return self._n_queries

    def with_queries(self, groups: Any) -> Dataset:
        """The partitions hold the groups already."""
        pieces, n_queries = in_queries(self._pieces, self.schema)
        return self._with(pieces, _n_queries=n_queries, _grouping=Grouping())

    def on_each_part(self, function: Callable[..., Any]) -> list[Any]:
        return self._pieces.ask(partial(_of_targets, function))

    def _split(self, n_held: int, seed: int) -> tuple[Dataset, Dataset]:
        n_classes = 0 if self.classes is None else len(self.classes)
        pieces, grouping = self._pieces, self._grouping
        parts = grouping and hold_out_groups(pieces, self.schema, grouping, n_classes, n_held, seed)
        if self.has_queries and not parts:
            raise ValueError(
                f"The {self._n_queries} queries are too few to hold some out. Raise "
                "validation_fraction, pass X_val, or give n_estimators."
            )
        training, held = parts or hold_out(pieces, n_classes, n_held, seed)
        self._pieces.let_go()
        return self._with(training), self._with(held)

    def read_more(self, X: Any, y: Any, sample_weight: Any = None) -> Dataset:
        session, columns = self._pieces.session, {"y_val": y, "sample_weight_val": sample_weight}
        given = partitions(session, by_rows(X, "X_val"), **columns, groups_val=self._groups_val)
        pieces, _ = _reading.open_pieces(session, given, self.owner, True, None)
        if pieces.n_targets != self.n_targets:
            raise ValueError(f"y_val must have {self.n_targets} target(s), as y has.")
        is_weighted = sample_weight is not None
        return self._with(
            _reading.as_examples(pieces, self.classes, self.class_weight, is_weighted)
        )

    def on_each_table(self, function: Callable[[Dataset], Any]) -> list[Any]:
        pieces, run = self._pieces, partial(_of_table, function, self.schema)
        return pieces.session.run(tasks(run, pieces.given, pieces.held))

    def on_sample(self, share: float, seed: int, function: Callable[..., Any], run: int = 1) -> Any:
        """The sample goes to one worker."""
        pieces, draw = self._pieces, partial(_sample, self.schema, (share, seed, run))
        samples = tasks(draw, pieces.given, pieces.held, pieces.firsts)
        return pieces.session.run(tasks(partial(_of_samples, function), [samples]))[0]

    def grouped(self, grouping: Grouping, merges: bool) -> Dataset:
        return self._with(self._pieces, _grouping=grouping)

    def with_weight_cap(self, cap: float) -> Dataset:
        return self._with(self._pieces.changed(partial(_capped, cap)))

    def binned(self, bins: Bins, n_jobs: int | None) -> Dataset:
        """Each worker finds the codes when it makes its shards."""
        return self._with(self._pieces, bins=bins)

    def shards(
        self,
        objective: _objective.Objective,
        start: Booster,
        n_jobs: int | None,
        first_row: int = 0,
    ) -> Shards:
        assert self.bins is not None
        spec = ShardSpec(self.schema, self.bins, objective.definition, start, n_jobs)
        calls = WorkerShards(self._pieces, spec)
        return RemoteShards(calls, self.n_rows, self.weight, start.n_outputs, self.bins)


class DaskInput(RemoteInput):
    """What a booster's ``fit`` gets in place of X."""

    def __init__(
        self, session: Session, X: Any, y: Any, sample_weight: Any, fit_params: dict[str, Any]
    ) -> None:
        self._session, self.is_weighted = session, sample_weight is not None
        groups, self._groups_val = fit_params.get("groups"), fit_params.get("groups_val")
        self._given = partitions(session, X, y=y, sample_weight=sample_weight, groups=groups)

    def read(self, *, owner: str, task: str, **options: Any) -> Dataset:
        schema, class_weight = options["schema"], options["class_weight"]
        stats = _reading.stats_reader(options["categorical_features"], options.get("roles"))
        opened, all_stats = _reading.open_pieces(
            self._session, self._given, owner, options["multi_output"], None if schema else stats
        )
        classes = _reading.classes_of(opened) if task == "classification" else None
        pieces = _reading.as_examples(opened, classes, class_weight, self.is_weighted)
        if schema is None:
            if pieces.n_rows < opened.n_rows:  # a row of weight 0 brings no category
                all_stats = pieces.ask(stats, pieces.given)
            schema = _reading.schema_of(all_stats, pieces, classes, options["keeps_order"])
            check_offset_kinds(schema)
        lift = None
        if self.is_weighted or class_weight is not None:
            pieces, lift = _reading.with_lifted_weights(pieces)
        n_outputs = pieces.n_targets  # which also checks that the partitions agree
        if classes is not None and len(classes) > 2:  # two share one output
            n_outputs = len(classes)
        self._check_room(pieces.n_rows, n_outputs)
        facts = {"owner": owner, "classes": classes, "class_weight": class_weight, "lift": lift}
        return DaskDataset(pieces, schema=schema, _groups_val=self._groups_val, **facts)

    def _check_room(self, n_rows: int, n_outputs: int) -> None:
        """Count the least that rows take, which sparse ones come near, against all the memory."""
        needed = n_rows * (16 + 24 * n_outputs)
        memory = sum(worker.memory for worker in self._session.workers().values())
        if needed > memory:
            raise MemoryError(
                f"Boosting on {n_rows:,} rows needs over {needed / 1e9:.2f} GB, but the workers "
                f"have {memory / 1e9:.2f} GB in all."
            )
