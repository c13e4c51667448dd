"""Functions with the same bits on every system, for all that decides a tree model.

NumPy's ``exp`` and ``log`` depend on the processor and the C library, and on Arm its ``interp``
fuses a multiplication with an addition.
"""

import numpy as np
from numpy.typing import ArrayLike

from .._native._objective import apply_link
from .._native._objective import log as log
from .typing import Floats


def exp(values: ArrayLike) -> Floats:
    """Return e to each power, which is held to [−708, 709]."""
    powers = np.asarray(values, np.float64)
    return apply_link("exp", powers.reshape(-1, 1).copy()).reshape(powers.shape)


def interp(x: ArrayLike, known: ArrayLike, values: ArrayLike) -> Floats:
    """Interpolate linearly between the ``values`` at the rising points ``known``."""
    points, heights = np.asarray(known, np.float64), np.asarray(values, np.float64)
    inside = np.clip(x, points[0], points[-1])
    low = points.searchsorted(inside, "right") - 1
    high = np.minimum(low + 1, len(points) - 1)
    with np.errstate(invalid="ignore", divide="ignore"):  # at the last point
        slopes = (heights[high] - heights[low]) / (points[high] - points[low])
        between = slopes * (inside - points[low]) + heights[low]
    return np.where(inside == points[low], heights[low], between)
