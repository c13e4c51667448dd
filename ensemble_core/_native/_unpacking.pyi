from typing import Any

from ._nodes import FlatTreeOwner

def unpack(data: bytes, n_nodes: int, width: int, n_features: int) -> FlatTreeOwner: ...
def unpack_many(
    data: bytes, sizes: list[int], width: int, n_features: int
) -> list[tuple[Any, ...]]: ...
