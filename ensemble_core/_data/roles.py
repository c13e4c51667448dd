"""Columns of X that no tree splits on: an offset, an exposure, and the ids of queries."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._utils.maths import log
from .._utils.typing import Floats
from ._column import EMPTY, NUMBER, factorize
from ._features import Features, take_columns
from ._messages import column_label
from ._source import Source, SparseSource

ROLES = ("offset", "exposure", "query")
Roles = dict[str, int]  # the position of each role's column


def locate_roles(given: Mapping[str, Any], names: list[str] | None, n_features: int) -> Roles:
    """Find the columns that the parameters ``offset_feature`` and so on name."""
    roles: Roles = {}
    for role, column in given.items():
        if isinstance(column, str) and column in (names or ()):
            roles[role] = (names or []).index(column)
        elif isinstance(column, str):
            why = "X has no such column" if names else "X has no column names"
            raise ValueError(f"{role}_feature={column!r}, but {why}.")
        elif column is not None:
            if column >= n_features:
                raise ValueError(f"{role}_feature={column}, but X has {n_features} feature(s).")
            roles[role] = int(column)
    if len(set(roles.values())) < len(roles):
        raise ValueError(
            f"{' and '.join(f'{r}_feature' for r in roles)} must be different columns."
        )
    return roles


def check_offset_kinds(schema: Any) -> None:
    """Refuse an offset or an exposure that does not hold numbers."""
    for role, column in schema.roles.items():
        is_set = schema.categories[column] is not None
        if role != "query" and (is_set or schema.kinds[column] not in (NUMBER, EMPTY)):
            found = "categories" if is_set else f"{schema.kinds[column]}s"
            label = column_label(schema._name_list, column)
            raise ValueError(f"{label} is the {role}, so it must hold numbers, not {found}.")


def offset_terms(schema: Any, features: Features) -> dict[int, Floats]:
    """Return, by column, what the offset and the exposure add to each row's raw score."""
    terms = {}
    for role, column in schema.roles.items():
        if role == "query":
            continue
        own = take_columns(features, [column])
        values = np.asarray(own if isinstance(own, np.ndarray) else own.toarray(), np.float64)[:, 0]
        is_valid = np.isfinite(values) & (values > 0 if role == "exposure" else True)
        if not is_valid.all():
            first = values[~is_valid][0]
            raise ValueError(
                f"{column_label(schema._name_list, column)} is the {role}, so it must be "
                f"{'positive and ' * (role == 'exposure')}finite, but {np.sum(~is_valid)} row(s) "
                f"are not: the first is {'missing' if np.isnan(first) else first}."
            )
        terms[column] = log(values) if role == "exposure" else values
    return terms


def total_offset(schema: Any, features: Features) -> Floats | None:
    """Return the sum of the ``offset_terms``, of shape (rows, 1), or None if there are none."""
    terms = list(offset_terms(schema, features).values()) if schema.roles else []
    return sum(terms[1:], terms[0])[:, None] if terms else None


def query_ids(source: Source, column: int) -> tuple[list[Any], np.ndarray]:
    """Return the distinct values of a column, and each row's place among them."""
    read = source.column(column)
    if isinstance(source, SparseSource):
        read = read._replace(values=source.matrix[:, [column]].toarray()[:, 0])
    distinct, places = factorize(read.values.tolist())
    rows = np.arange(len(places)) if read.codes is None else read.codes
    if np.append(read.values != read.values, True)[rows].any():
        raise ValueError(f"{source.label(column)} holds the query ids, but one of them is missing.")
    used, places = np.unique(places[rows], return_inverse=True)
    return [distinct[place] for place in used], places
