from typing import Any

import numpy as np
from numpy.typing import NDArray

def add_votes(
    totals: NDArray[Any],
    batch: list[tuple[NDArray[np.int64], int, NDArray[np.int32], float]],
    n_threads: int,
) -> int: ...
def first_best(
    totals: NDArray[Any], slack: float, winners: NDArray[np.intp], n_threads: int
) -> None: ...
