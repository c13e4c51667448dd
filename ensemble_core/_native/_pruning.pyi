import numpy as np
from numpy.typing import NDArray

def weakest_links(
    right: NDArray[np.int32], gains: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
