import numpy as np
from numpy.typing import NDArray

FACTS: dict[str, tuple[str, float, bool]]

def divergences(
    name: str, values: NDArray[np.float64], centres: NDArray[np.float64]
) -> NDArray[np.float64]: ...
