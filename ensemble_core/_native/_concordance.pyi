import numpy as np
from numpy.typing import NDArray

def weights_below(
    ranks: NDArray[np.int64],
    weights: NDArray[np.float64],
    counts: NDArray[np.int64],
    limits: NDArray[np.int64],
) -> NDArray[np.float64]: ...
