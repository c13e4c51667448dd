import numpy as np
from numpy.typing import NDArray

from ._packing import PackedModel

class CoveredModel:
    mean: NDArray[np.float64]
    def __init__(self, packed: PackedModel, sources: NDArray[np.intp], n_threads: int) -> None: ...
