import numpy as np
from numpy.typing import ArrayLike, NDArray

FACTS: dict[str, tuple[str, str, bool, str | None]]

def evaluate(
    kind: str,
    parameters: NDArray[np.float64],
    y: NDArray[np.float64],
    raw: NDArray[np.float64],
    weights: NDArray[np.float64] | None,
    gradients: NDArray[np.float64] | None,
    n_threads: int,
) -> NDArray[np.int64]: ...
def magnitudes(gradients: NDArray[np.float64]) -> NDArray[np.int64]: ...
def class_probabilities(raw: NDArray[np.float64]) -> NDArray[np.float64]: ...
def exp(values: ArrayLike) -> NDArray[np.float64]: ...
def log(values: ArrayLike) -> NDArray[np.float64]: ...
