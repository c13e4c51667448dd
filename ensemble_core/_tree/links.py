"""The functions from a sum of trees to means or probabilities."""

import numpy as np

from .._native import _objective
from .._utils.typing import Floats

LINKS = ("identity", "exp", "logistic", "doubled_logistic", "softmax")


def apply_link(link: str, raw: Floats) -> Floats:
    """Turn raw predictions into means, or into a column of probabilities for each class."""
    if link == "identity":
        return raw
    if link == "exp":
        return _objective.exp(raw)
    if link == "softmax" and raw.shape[1] == 1:
        return np.ones_like(raw)
    return _objective.class_probabilities(2 * raw if link == "doubled_logistic" else raw)
