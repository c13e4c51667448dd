from typing import Any

import numpy as np
from numpy.typing import NDArray

def extreme_values(
    X: Any, rows: NDArray[np.int64] | None, k: int, stops_when_full: bool, n_threads: int
) -> tuple[NDArray[np.int64], NDArray[np.float64]]: ...
