from typing import Any

import numpy as np
from numpy.typing import NDArray

def rows_by_node(
    node_of_row: NDArray[np.int32], n_nodes: int
) -> tuple[NDArray[np.int32], NDArray[np.int32]]: ...
def add_levels(
    rows: NDArray[np.int32],
    starts: NDArray[np.int32],
    y: NDArray[np.float64],
    weights: NDArray[np.float64],
    units: NDArray[np.int32],
    is_out: NDArray[np.uint8],
    sums: NDArray[np.float64],
) -> None: ...

class QuantileModel:
    def __init__(self, trees: list[tuple[Any, ...]], levels: NDArray[np.float64]) -> None: ...
    def quantiles(
        self, leaves: NDArray[np.int64], quantiles: NDArray[np.float64], n_threads: int
    ) -> NDArray[np.float64]: ...
