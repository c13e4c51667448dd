from typing import Any

import numpy as np
from numpy.typing import NDArray

class BinnedRows:
    def __init__(
        self,
        X: Any,
        rows: NDArray[np.int64] | None,
        bins: Any,
        weights: NDArray[np.float64] | None,
        n_threads: int,
    ) -> None: ...
    @property
    def bundles(self) -> list[tuple[int, int]]: ...
    def start_tree(
        self,
        pairs: NDArray[np.float64],
        is_sampled: NDArray[np.uint8] | None,
        is_allowed: NDArray[np.uint8] | None,
        rounding: tuple[float, float, int],
    ) -> None: ...
    def histograms(
        self, steps: NDArray[np.int64], sides: NDArray[np.uint8]
    ) -> NDArray[np.int64]: ...
    def sum_leaves(self, leaves: NDArray[np.int64]) -> NDArray[np.int64]: ...
    def route_dropped(self, steps: NDArray[np.int64], sides: NDArray[np.uint8]) -> None: ...
    def follow(
        self, steps: NDArray[np.int64], sides: NDArray[np.uint8], leaves: NDArray[np.int64]
    ) -> None: ...
    def leaf_of_row(self) -> NDArray[np.int32]: ...
    def add_values(
        self, values: NDArray[np.float64], raw: NDArray[np.float64], output: int
    ) -> None: ...
