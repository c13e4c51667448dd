"""A booster's training rows, when they lie on Dask workers."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, NoReturn

from .._data import Schema
from .._gbdt import Shards
from .._gbdt.dataset import Examples, Problem, RemoteInput
from . import _reading
from ._hold_out import hold_out
from ._partitions import by_rows, partitions
from ._pieces import Piece, Pieces
from ._session import Session
from ._shards import WorkerShards


def _of_targets(function: Callable[..., Any], piece: Piece) -> Any:
    return function(piece.y, piece.weights)


class DaskExamples(Examples):
    """Examples that can be reached only through their shards."""

    _pieces: Pieces
    schema: Schema

    def __init__(self, pieces: Pieces, schema: Schema, **facts: Any) -> None:
        vars(self).update(facts, _pieces=pieces, schema=schema, X=None, places=None)

    @property
    def rows(self) -> NoReturn:
        raise ValueError("These settings need all the rows in one place, so Dask cannot fit them.")

    @property
    def n_rows(self) -> int:
        return self._pieces.n_rows

    def shards(self) -> Shards:
        return WorkerShards(self._pieces, self.schema)

    def on_each_part(self, function: Callable[..., Any]) -> list[Any]:
        return self._pieces.ask(partial(_of_targets, function))


class DaskProblem(DaskExamples, Problem):
    """The training examples."""

    is_local: ClassVar[bool] = False

    @property
    def n_targets(self) -> int:
        return self._pieces.n_targets

    def _part(self, n_held: int, seed: int) -> tuple[Examples, Examples]:
        n_classes = 0 if self.classes is None else len(self.classes)
        training, held = hold_out(self._pieces, n_classes, n_held, seed)
        self._pieces.let_go()
        return DaskExamples(training, self.schema), DaskExamples(held, self.schema)

    def read_more(self, X: Any, y: Any, sample_weight: Any = None) -> Examples:
        session = self._pieces.session
        given = partitions(session, by_rows(X, "X_val"), y_val=y, sample_weight_val=sample_weight)
        pieces, _ = _reading.open_pieces(session, given, self.owner, True, None)
        if pieces.n_targets != self.n_targets:
            raise ValueError(f"y_val must have {self.n_targets} target(s), as y has.")
        pieces = _reading.as_examples(
            pieces, self.classes, self.class_weight, sample_weight is not None
        )
        return DaskExamples(pieces, self.schema)


class DaskInput(RemoteInput):
    """What a booster's ``fit`` gets in place of X."""

    def __init__(self, session: Session, X: Any, y: Any, sample_weight: Any) -> None:
        self._session, self._is_weighted = session, sample_weight is not None
        self._given = partitions(session, X, y=y, sample_weight=sample_weight)

    def read(self, *, owner: str, task: str, **options: Any) -> Problem:
        schema, class_weight = options["schema"], options["class_weight"]
        stats = _reading.stats_reader(options["categorical_features"])
        opened, all_stats = _reading.open_pieces(
            self._session, self._given, owner, options["multi_output"], None if schema else stats
        )
        classes = _reading.classes_of(opened) if task == "classification" else None
        pieces = _reading.as_examples(opened, classes, class_weight, self._is_weighted)
        if schema is None:
            if pieces.n_rows < opened.n_rows:  # a row of weight 0 brings no category
                all_stats = pieces.ask(stats, pieces.given)
            schema = _reading.schema_of(all_stats)
        lift = None
        if self._is_weighted or class_weight is not None:
            pieces, lift = _reading.with_lifted_weights(pieces)
        n_outputs = pieces.n_targets  # which also checks that the partitions agree
        if classes is not None and len(classes) > 2:  # two share one output
            n_outputs = len(classes)
        self._check_room(pieces.n_rows, n_outputs)
        facts = {"owner": owner, "classes": classes, "class_weight": class_weight, "lift": lift}
        return DaskProblem(pieces, schema, **facts)

    def _check_room(self, n_rows: int, n_outputs: int) -> None:
        """Count the least that rows take, which sparse ones come near, against all the memory."""
        needed = n_rows * (16 + 24 * n_outputs)
        memory = sum(worker.memory for worker in self._session.workers().values())
        if needed > memory:
            raise MemoryError(
                f"Boosting on {n_rows:,} rows needs over {needed / 1e9:.2f} GB, but the workers "
                f"have {memory / 1e9:.2f} GB in all."
            )
