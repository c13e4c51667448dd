"""Agree on the classes, the weights and the columns of all partitions, as a local fit would."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data import (
    ColumnStats,
    Schema,
    class_factors,
    class_totals,
    column_stats,
    distinct_labels,
    encode_labels,
    find_lift,
    no_weight_error,
    open_y,
    read_some_weights,
    target_values,
    times_factors,
    unite_column_stats,
)
from ._partitions import Given, count_rows
from ._pieces import PartitionInfo, Piece, Pieces, fingerprint, partition_info
from ._session import Session, tasks

StatsReader = Callable[[Piece, Given], ColumnStats | None]

_SAMPLED_ROWS = 1_000_000  # that the client gets, to judge the order of a column's levels


def _open(owner: str, multi_output: bool, given: Given) -> Piece:
    X, y, weights = given[:3]
    if not count_rows(X):
        return Piece(owner, fingerprint(given), np.empty((0, 1)), None)
    return Piece(
        owner,
        fingerprint(given),
        open_y(y, owner, multi_output)[0].copy(),  # a view could keep X in memory
        read_some_weights(weights, count_rows(X)),
    )


def _column_stats(listed: Any, roles: Any, piece: Piece, given: Given) -> ColumnStats | None:
    return column_stats(piece.source(given), listed, roles)[0] if len(piece) else None


def _describe(
    stats: StatsReader | None, piece: Piece, given: Given
) -> tuple[PartitionInfo, ColumnStats | None]:
    return partition_info(piece), None if stats is None else stats(piece, given)


def _distinct(piece: Piece) -> NDArray[Any]:
    return distinct_labels(piece.y[:, 0])[0]


def _as_numbers(classes: NDArray[Any] | None, piece: Piece) -> Piece:
    if classes is None:
        return replace(piece, y=target_values(piece.y))
    return replace(piece, y=encode_labels(piece.y, [classes]).astype(np.float64))


def _class_totals(n_classes: int, piece: Piece) -> NDArray[np.int64]:
    return class_totals(piece.y[:, 0].astype(np.intp), n_classes, piece.weights)


def _weighted(factors: NDArray[np.float64] | None, piece: Piece) -> Piece:
    weights = piece.weights
    if factors is not None:
        weights = times_factors(weights, factors[piece.y[:, 0].astype(np.intp)])
    return piece if weights is None else replace(piece, weights=weights).take(weights > 0)


def _of_weights(function: Any, piece: Piece) -> Any:
    return function(piece.weights)


def _lifted(lift: Any, piece: Piece) -> Piece:
    return replace(piece, weights=lift(piece.weights))


def open_pieces(
    session: Session, readings: list[Any], owner: str, multi_output: bool, stats: StatsReader | None
) -> tuple[Pieces, list[ColumnStats | None]]:
    """Read every partition once, for its targets, its weights and any statistics of its columns."""
    given = session.start(readings)
    opened = tasks(partial(_open, owner, multi_output), given)
    held, answers = session.start_and_ask(opened, tasks(partial(_describe, stats), opened, given))
    infos, all_stats = map(list, zip(*answers, strict=True))
    pieces = Pieces(session, readings, given, held, infos)
    if not pieces.n_rows:
        raise ValueError(f"X has no rows, but {owner} needs at least one.")
    return pieces, all_stats


def stats_reader(categorical_features: Any, roles: Any = None) -> StatsReader:
    """Return the function that measures a piece's columns."""
    return partial(_column_stats, categorical_features, roles)


def _sample(
    schema: Schema, columns: list[int], share: float, piece: Piece, given: Given
) -> tuple[NDArray[Any], NDArray[Any]]:
    is_drawn = np.random.default_rng(0).random(len(piece)) < share
    return schema.encode_columns(piece.source(given), columns)[is_drawn], piece.y[is_drawn]


def schema_of(
    all_stats: list[ColumnStats | None],
    pieces: Pieces,
    classes: NDArray[Any] | None,
    keeps_order: Any,
) -> Schema:
    """Return the schema that all partitions share."""

    def sample(schema: Schema, columns: list[int]) -> tuple[NDArray[Any], NDArray[Any]]:
        draw = partial(_sample, schema, columns, _SAMPLED_ROWS / pieces.n_rows)
        values, y = map(np.concatenate, zip(*pieces.ask(draw, pieces.given), strict=True))
        return values, y if classes is None else y.astype(np.intp)

    stats = unite_column_stats([stats for stats in all_stats if stats is not None])
    return stats.schema(sample, keeps_order)


def classes_of(pieces: Pieces) -> NDArray[Any]:
    """Return the sorted labels of all partitions."""
    return distinct_labels(np.concatenate(pieces.ask(_distinct)))[0]


def as_examples(
    pieces: Pieces, classes: NDArray[Any] | None, class_weight: Any, is_weighted: bool
) -> Pieces:
    """Turn the targets into numbers, apply the class weights, and drop the rows of weight 0."""
    pieces, factors = pieces.changed(partial(_as_numbers, classes)), None
    if classes is not None and class_weight is not None:
        totals = pieces.ask(partial(_class_totals, len(classes)))
        factors = class_factors(class_weight, classes, totals)
    if is_weighted or factors is not None:
        pieces = pieces.thinned(partial(_weighted, factors))
    if not pieces.n_rows:
        raise no_weight_error("sample_weight" if factors is None else "class_weight")
    return pieces


def with_lifted_weights(pieces: Pieces) -> tuple[Pieces, Any]:
    """Scale up weights whose mean is below 1. Also return the function that did, or None."""
    lift = find_lift(lambda function: pieces.ask(partial(_of_weights, function)))
    return pieces if lift is None else pieces.changed(partial(_lifted, lift)), lift
