from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

class Lookup:
    def __init__(
        self,
        n_inputs: int,
        kept: NDArray[np.intp],
        encoded: Sequence[int],
        tables: Sequence[NDArray[np.float64]],
    ) -> None: ...
    def transform(self, X: NDArray[Any]) -> NDArray[np.float64]: ...
