from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._packing import PackedModel

def rises_of_loss(
    model: PackedModel,
    X: Any,
    y: NDArray[np.float64],
    weights: NDArray[np.float64],
    is_out: NDArray[np.uint8],
    seeds: NDArray[np.uint64],
    has_labels: bool,
    n_threads: int,
) -> NDArray[np.float64]: ...
