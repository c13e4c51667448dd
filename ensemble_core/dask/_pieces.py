"""The targets and weights of each partition, which stay on the workers for a whole fit."""

import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._data import Schema, Source, open_source
from .._data.roles import total_offset
from .._gbdt.dataset import Dataset
from .._storage import aligned
from .._utils.typing import Floats
from ._partitions import Given, count_rows
from ._session import Session, tasks


def _checksum(part: Any) -> int:
    """Depends on the values and their order, and not on how they lie in memory."""
    if hasattr(part, "iloc"):
        from pandas.util import hash_pandas_object

        with suppress(ValueError):  # odd cells, which the reader refuses by name
            part = hash_pandas_object(part, index=False, categorize=False) if part.size else ()
    elif sparse.issparse(part):
        rows = part.tocsr()
        return hash(tuple(map(_checksum, (rows.data, rows.indices, rows.indptr))))
    values = np.asarray(part)
    is_text = values.dtype.kind in "OT"
    return zlib.crc32(repr(values.tolist()).encode() if is_text else values.tobytes())


def fingerprint(given: Given) -> tuple[int, int]:
    """Tell two readings of a partition apart, by its length and all its values."""
    return count_rows(given[0]), hash(tuple(map(_checksum, given)))


def check_origin(found: tuple[int, int], expected: tuple[int, int]) -> None:
    """Refuse a partition whose fingerprint has changed."""
    if found != expected:
        raise ValueError(
            "A partition had other rows, or another order, when it was computed again. "
            "Shuffles and unseeded samples do that: write the table to Parquet first."
        )


@dataclass(frozen=True)
class Piece:
    """Some rows of a partition, without their features. ``kept`` says which, unless it is all."""

    owner: str
    origin: tuple[int, int]
    y: NDArray[Any]
    weights: Floats | None
    kept: NDArray[np.intp] | None = None
    is_ranked: bool = False  # the queries are a column of X, or else the fourth part of a Given

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(aligned(state))

    def __sizeof__(self) -> int:
        return sum(part.nbytes for part in (self.y, self.weights, self.kept) if part is not None)

    def __len__(self) -> int:
        return len(self.y)

    def take(self, is_kept: NDArray[np.bool_]) -> "Piece":
        """Keep some of the rows."""
        if is_kept.all():
            return self
        weights = None if self.weights is None else self.weights[is_kept]
        kept = np.flatnonzero(is_kept) if self.kept is None else self.kept[is_kept]
        return replace(self, y=self.y[is_kept], weights=weights, kept=kept)

    def source(self, given: Given, schema: Schema | None = None) -> Source:
        """Open the features of these rows, from their partition, which may have been read anew."""
        check_origin(fingerprint(given), self.origin)
        source = open_source(given[0], self.owner, "csc")
        if schema is not None:
            schema.check(source, self.owner)
        if self.kept is not None:
            source.keep(self.kept)
        return source

    def dataset(self, given: Given, schema: Schema) -> Dataset:
        """Return these rows with their features."""
        features = schema.encode(self.source(given, schema), "csc")
        dataset = Dataset(
            features, self.y, self.weights, schema, offset=total_offset(schema, features)
        )
        if not self.is_ranked:
            return dataset
        dataset = replace(dataset, X=given[0], places=self.kept, owner=self.owner)
        return dataset.with_queries(given[3])


class PartitionInfo(NamedTuple):
    """What the client knows of a piece."""

    n_rows: int
    n_targets: int
    origin: tuple[int, int]


def partition_info(piece: Piece) -> PartitionInfo:
    """Describe a piece without its values."""
    return PartitionInfo(len(piece), piece.y.shape[1], piece.origin)


def _change(
    function: Callable[..., Piece], known: PartitionInfo, piece: Piece, *others: Any
) -> Piece:
    # A piece that died with its worker is made from a new reading, and agrees with that one.
    check_origin(piece.origin, known.origin)
    return function(piece, *others)


class Pieces:
    """The pieces that have rows, in order, and the partitions that they came from.

    Workers hold the pieces and, in memory or spilled, the partitions that are ``given``. After
    ``let_go`` those are the delayed ``readings``, which would read them anew.
    """

    def __init__(
        self, session: Session, readings: list[Any], given: list[Any], held: list[Any],
        infos: list[PartitionInfo],
    ) -> None:  # fmt: skip
        counts = [each.n_rows for each in infos]
        self.session = session
        self.readings = list(compress(readings, counts))
        self.given = list(compress(given, counts))
        self.held = list(compress(held, counts))
        self.infos = list(compress(infos, counts))
        *self.firsts, self.n_rows = accumulate(filter(None, counts), initial=0)

    def __len__(self) -> int:
        return len(self.held)

    @property
    def n_targets(self) -> int:
        """How many columns y has."""
        first, *others = sorted({each.n_targets for each in self.infos})
        if others:
            raise ValueError(
                f"y has {first} column(s) in one partition, but {others[0]} in another."
            )
        return first

    def let_go(self) -> None:
        """Let the workers drop each partition once the tasks that were started have used it."""
        self.given = self.readings

    def ask(self, function: Callable[..., Any], *columns: Iterable[Any]) -> list[Any]:
        """Return what ``function`` makes of each piece, and of one item of each column."""
        return self.session.run(tasks(function, self.held, *columns))

    def changed(self, function: Callable[[Piece], Piece]) -> "Pieces":
        """Give each piece other values for the same rows. Nothing waits for that."""
        held = self.session.start(tasks(partial(_change, function), self.infos, self.held))
        return Pieces(self.session, self.readings, self.given, held, self.infos)

    def thinned(self, function: Callable[..., Piece], *columns: Iterable[Any]) -> "Pieces":
        """Put what ``function`` keeps of each piece in its place."""
        held = tasks(partial(_change, function), self.infos, self.held, *columns)
        held, infos = self.session.start_and_ask(held, tasks(partition_info, held))
        return Pieces(self.session, self.readings, self.given, held, infos)
