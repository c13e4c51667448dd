from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._binned_rows import BinnedRows
from ._nodes import FlatTreeOwner

class HistGrower:
    def __init__(
        self,
        bins: Any,
        limits: dict[str, Any],
        monotonic_cst: NDArray[np.int8],
        interaction_sets: NDArray[np.uint8] | None,
        n_threads: int,
    ) -> None: ...
    def start(
        self, seed: int, is_allowed: NDArray[np.uint8] | None, rounding: tuple[float, float, int]
    ) -> None: ...
    def grow_on(self, rows: BinnedRows) -> None: ...
    def steps(self, from_root: bool = ...) -> tuple[NDArray[np.int64], NDArray[np.uint8]]: ...
    def receive(self, histograms: NDArray[np.int64]) -> bool: ...
    def leaves(self) -> NDArray[np.int64]: ...
    def finish(
        self, leaves: NDArray[np.int64], leaf_sums: NDArray[np.float64]
    ) -> FlatTreeOwner: ...
