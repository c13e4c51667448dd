import numpy as np
from numpy.typing import NDArray

from ._stopping import StoppingRule
from ._trainer import Trainer

class Rounds:
    n_rounds: int
    goes_on: bool
    def __init__(
        self,
        trainers: list[Trainer],
        shares: list[float],
        rules: list[StoppingRule],
        needs_all: bool,
        limit: int,
        n_together: int,
    ) -> None: ...
    def scores(self, only_last: bool = False) -> NDArray[np.float64]: ...
    def advance(self, n_rounds: int) -> None: ...
