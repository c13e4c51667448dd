from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._lookup import Lookup
from ._packing import PackedModel
from ._row_reader import RowReader

class RowServer:
    def __init__(
        self,
        reader: RowReader,
        lookup: Lookup | None,
        model: PackedModel,
        base: NDArray[np.float64],
        link: str,
    ) -> None: ...
    def answer(self, row: Any, responds: bool) -> NDArray[np.float64] | None: ...
