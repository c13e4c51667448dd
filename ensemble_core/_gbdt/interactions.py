"""Read ``interaction_cst``: the sets of features that may share a path from root to leaf."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data import Schema
from .._utils.params import NONE, instance, one_of

INTERACTION_CST = one_of("pairwise", "no_interactions") | instance(list) | instance(tuple) | NONE


def _position(member: Any, schema: Schema) -> int:
    if (position := schema.position_of(member)) is not None:
        return position
    raise ValueError(
        "Interaction constraints must consist of integer indices in [0, n_features - 1] = "
        f"[0, {schema.n_features - 1}], specifying the position of features, or of the names of "
        f"columns. Got {member!r}."
    )


def read_interactions(interaction_cst: Any, schema: Schema) -> NDArray[np.uint8] | None:
    """Return a mask of features for each set. The features in none form one more."""
    n_features = schema.n_features
    if interaction_cst is None:
        return None
    if isinstance(interaction_cst, str):
        singles = np.eye(n_features, dtype=np.uint8)
        if interaction_cst == "no_interactions" or n_features == 1:
            return singles
        first, second = np.triu_indices(n_features, 1)
        return singles[first] | singles[second]
    masks = np.zeros((len(interaction_cst) + 1, n_features), np.uint8)
    for mask, members in zip(masks, interaction_cst, strict=False):
        if isinstance(members, str) or not isinstance(members, Iterable):
            raise ValueError(
                "Interaction constraints must be a sequence of tuples or lists, got: "
                f"{interaction_cst!r}."
            )
        mask[[_position(member, schema) for member in members]] = 1
    masks[-1] = ~masks.any(axis=0)
    return masks[masks.any(axis=1)]
