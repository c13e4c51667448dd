from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._encoding import Columns
from ._nodes import FlatTreeOwner
from ._row_draws import RowDraws

class TreeGrower:
    def __init__(
        self,
        columns: Columns,
        limits: dict[str, Any],
        monotonic_cst: NDArray[np.int8] | None,
        interaction_sets: NDArray[np.uint8] | None,
        keeps_inner: bool,
        originals: NDArray[np.int32] | None,
    ) -> None: ...
    def grow(
        self,
        y: NDArray[Any],
        n_classes: int,
        weights: NDArray[np.float64],
        seeds: NDArray[np.uint64],
        n_threads: int,
        *,
        draws: RowDraws | None = None,
        balances_classes: bool = False,
        features: NDArray[np.int32] | None = None,
        hessians: NDArray[np.float64] | None = None,
        leaf_of_row: NDArray[np.int32] | None = None,
    ) -> list[FlatTreeOwner]: ...
