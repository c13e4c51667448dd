import numpy as np
from numpy.typing import NDArray

class RowDraws:
    n_rows: int
    def __init__(
        self,
        n_rows: int,
        n_draws: int,
        replace: bool,
        weights: NDArray[np.float64] | None = None,
        *,
        strata: NDArray[np.int32] | None = None,
        groups: NDArray[np.int32] | None = None,
        carried: NDArray[np.float64] | None = None,
    ) -> None: ...
    def rows(self, seeds: NDArray[np.uint64]) -> NDArray[np.int64]: ...
