from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

LINKS: tuple[str, ...]
FACTS: dict[str, tuple[str, str, str, str | None]]

class Objective:
    definition: Any
    def __init__(self, objective: Any) -> None: ...
    def on_rows(self, dataset: Any) -> Objective: ...
    def total_losses(
        self,
        y: NDArray[np.float64],
        raw: NDArray[np.float64],
        weights: NDArray[np.float64] | None,
        gradients: NDArray[np.float64] | None = None,
    ) -> NDArray[np.float64]: ...

def apply_link(name: str, raw: NDArray[np.float64]) -> NDArray[np.float64]: ...
def log(values: ArrayLike) -> NDArray[np.float64]: ...
