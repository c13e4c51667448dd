from typing import Any

import numpy as np
from numpy.typing import NDArray

class Columns:
    n_rows: int
    n_features: int
    def __init__(
        self,
        X: Any,
        n_categories: NDArray[np.int32],
        *,
        max_bins: int = 0,
        least_rows: int = 1,
        weights: NDArray[np.float64] | None = None,
        presort: bool = False,
        leave_raw: bool = False,
        by_row: Any = None,
        lists_stored: bool = False,
        extra: tuple[NDArray[np.int64], NDArray[np.float64]] | None = None,
        n_threads: int = 1,
    ) -> None: ...
    def edges(self, feature: int) -> NDArray[np.float64]: ...
