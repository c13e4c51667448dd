from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._bytewise import ByteModel
from ._packing import PackedModel

def predict(
    model: PackedModel,
    X: Any,
    out: NDArray[np.float64] | NDArray[np.int64],
    count_threads: Callable[[int | None], int],
    n_jobs: int | None,
    start: int,
    stop: int,
    rows: NDArray[np.int64] | None = None,
    bytewise: ByteModel | None = None,
) -> None: ...
