"""Restate the objects of each earlier format in the next."""

from collections.abc import Callable, Iterable
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

State = dict[str, Any]

_NAMES_OF_1 = {
    "Grove": "TreeStore",
    "MemberGrove": "MemberTreeStore",
    "Roster": "EstimatorList",
    "DerivedFeatures": "TargetEncoder",
}
_KEYS_OF_1 = {
    "_grove": "_tree_store",
    "_crew": "_member_store",
    "plants": "records",
    "derived": "encoder",
}


def joined_states(trees: Iterable[State]) -> list[State]:
    """Put the compact trees of each run of one width end to end, to be read in one call."""
    runs = [(width, list(run)) for width, run in groupby(trees, itemgetter("width"))]
    return [
        {
            "width": width,
            "n_nodes": [tree["n_nodes"] for tree in run],
            "data": b"".join(tree["data"] for tree in run),
        }
        for width, run in runs
    ]


def _from_1(kind: str, state: State) -> tuple[str, State]:
    state = {_KEYS_OF_1.get(key, key): value for key, value in state.items()}
    if kind == "ApprovalVotingClassifier" and "code_" in state:
        state["_counts_objections"] = False
    if kind == "Booster":
        rounds = state["rounds"]
        state |= {"start": state.get("base"), "ranks": None, "rounds": list(map(len, rounds))}
        state["trees"] = joined_states(chain.from_iterable(rounds))
    if kind == "Schema":
        state |= {"options": {}, "roles": {}}
    return _NAMES_OF_1.get(kind, kind), state


# By the version that they read: from a stored name and its state to those of the next version.
MIGRATIONS: dict[int, Callable[[str, State], tuple[str, State]]] = {1: _from_1}
