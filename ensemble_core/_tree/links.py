"""The functions from a sum of trees to means or probabilities."""

import numpy as np

from .._native import _objective
from .._utils.typing import Floats

LINKS = _objective.LINKS


def apply_link(link: str, raw: Floats) -> Floats:
    """Turn raw predictions into means, or into a column of probabilities for each class."""
    return raw if link == "identity" else _objective.apply_link(link, np.ascontiguousarray(raw))
