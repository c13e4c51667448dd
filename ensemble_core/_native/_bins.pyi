from typing import Any

import numpy as np
from numpy.typing import NDArray

class BinnedColumns:
    bins: Any
    def __init__(
        self, X: Any, rows: NDArray[np.int64] | None, bins: Any, n_threads: int
    ) -> None: ...
    def take(self, rows: NDArray[np.int64]) -> BinnedColumns: ...
    def join(self, kept: NDArray[np.int64], more: BinnedColumns) -> BinnedColumns: ...
