"""Find each row's query: in ``groups``, or in a column of X."""

from typing import Any

import numpy as np

from .._data import Schema, group_ids, open_source
from .._data.roles import query_ids


def read_queries(X: Any, schema: Schema, groups: Any, owner: str) -> tuple[list[Any], np.ndarray]:
    """Return the ids of the queries, and the place among them of each row of X."""
    column, source = schema.roles.get("query"), open_source(X, owner, "csc")
    if (column is None) == (groups is None):
        raise ValueError(
            f"{owner} needs each row's query id in one place: as groups (groups_val for X_val), or "
            f"in the column query_feature. It was given {'neither' if column is None else 'both'}."
        )
    return group_ids(groups, source.shape[0]) if column is None else query_ids(source, column)
