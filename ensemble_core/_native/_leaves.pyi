import numpy as np
from numpy.typing import NDArray

def group_quantiles(
    groups: NDArray[np.int32],
    n_groups: int,
    values: NDArray[np.float64],
    weights: NDArray[np.float64] | None,
    level: float,
    rule: str,
    n_threads: int,
) -> NDArray[np.float64]: ...
def enforce_monotonic(
    feature: NDArray[np.int32],
    right: NDArray[np.int32],
    monotonic_cst: NDArray[np.int8],
    values: NDArray[np.float64],
) -> None: ...
