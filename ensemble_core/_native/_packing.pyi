from typing import Any

class PackedModel:
    n_features: int
    n_outputs: int
    n_trees: int
    def __init__(
        self, terms: list[Any], n_features: int, n_outputs: int, n_threads: int
    ) -> None: ...

def reads_within(feature: Any, feature_map: Any, n_features: int) -> bool: ...
