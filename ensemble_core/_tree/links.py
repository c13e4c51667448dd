"""The functions from a sum of trees to means or probabilities."""

import numpy as np

from .._native import _objective
from .._utils.typing import Floats, Ints

LINKS = _objective.LINKS


def apply_link(link: str, raw: Floats, ranks: Ints | None = None) -> Floats:
    """Turn raw predictions into means, or into a column of probabilities for each class.

    Quantiles are given their ``ranks`` in each row, so that they never cross.
    """
    if link != "identity":
        return _objective.apply_link(link, np.ascontiguousarray(raw))
    return raw if ranks is None else np.sort(raw, axis=1).take(ranks, axis=1)
