import numpy as np
from numpy.typing import NDArray

from ._covers import CoveredModel

def sum_on_grid(
    model: CoveredModel, axes: list[tuple[NDArray[np.intp], NDArray[np.float64]]], n_threads: int
) -> NDArray[np.float64]: ...
