from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._objective import Objective

class Shards:
    n_rows: int
    weight: float

class Shard(Shards):
    raw: NDArray[np.float64]
    gradients: NDArray[np.float64]
    is_sampled: NDArray[np.bool_]
    def __init__(
        self,
        objective: Objective,
        features: Any,
        y: NDArray[np.float64],
        weights: NDArray[np.float64] | None,
        raw: NDArray[np.float64],
        weight: float,
        first_row: int,
        n_threads: int,
    ) -> None: ...
    def view(self, n_threads: int) -> Shard: ...
