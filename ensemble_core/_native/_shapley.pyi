from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._covers import CoveredModel

def add_shapley_values(
    model: CoveredModel,
    X: Any,
    out: NDArray[np.float64],
    scale: float,
    rule_for: Callable[[int], NDArray[np.float64]],
    n_threads: int,
) -> None: ...
