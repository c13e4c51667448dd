from typing import Any

class PackedModel:
    n_features: int
    n_outputs: int
    n_trees: int
    def __init__(
        self, terms: list[Any], n_features: int, n_outputs: int, n_threads: int
    ) -> None: ...
