"""Queries on Dask, each of which must lie in one partition."""

from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from .._data import Schema
from .._gbdt.queries import read_queries
from ._partitions import Given
from ._pieces import Piece, Pieces


def _ids(schema: Schema, piece: Piece, given: Given) -> list[Any]:
    return read_queries(given[0], schema, given[3], piece.owner)[0]


def _ranked(piece: Piece) -> Piece:
    return replace(piece, is_ranked=True)


def in_queries(pieces: Pieces, schema: Schema) -> tuple[Pieces, int]:
    """Return the same rows in their queries, and how many of those there are."""
    counts = Counter(chain.from_iterable(pieces.ask(partial(_ids, schema), pieces.given)))
    query, n_partitions = counts.most_common(1)[0]
    if n_partitions > 1:
        raise ValueError(
            f"The query {query!r} lies in {n_partitions} partitions, but ranking on Dask needs "
            "each query in one. Shuffle the frame on the query id, and persist it."
        )
    return pieces.changed(_ranked), len(counts)
