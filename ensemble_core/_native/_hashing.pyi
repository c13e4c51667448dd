from typing import Any

import numpy as np
from numpy.typing import NDArray

def row_hashes(X: Any, shuffles: bool = False) -> NDArray[np.uint64]: ...
