"""The functions from a sum of trees to means or probabilities."""

from collections.abc import Callable

import numpy as np

from .._native import _objective
from .._utils.typing import Floats, Ints


def _sigmoid(raw: Floats) -> Floats:
    shares = _objective.apply_link("logistic", np.ascontiguousarray(raw).reshape(-1, 1))
    return shares[:, 1].reshape(raw.shape)


# Those that only the other libraries' models have.
_BORROWED: dict[str, Callable[[Floats], Floats]] = {
    "sigmoid": _sigmoid,
    "softplus": lambda raw: np.logaddexp(raw, 0),
    "square": lambda raw: raw * np.abs(raw),
    "step": lambda raw: (raw > 0).astype(np.float64),
    "variance": lambda raw: np.hstack([raw[:, :1], np.exp(2 * raw[:, 1:])]),
}
LINKS = (*_objective.LINKS, *_BORROWED)


def apply_link(link: str, raw: Floats, ranks: Ints | None = None) -> Floats:
    """Turn raw predictions into means, or into a column of probabilities for each class.

    Quantiles are given their ``ranks`` in each row, so that they never cross.
    """
    if link in _BORROWED:
        return _BORROWED[link](raw)
    if link != "identity":
        return _objective.apply_link(link, np.ascontiguousarray(raw))
    return raw if ranks is None else np.sort(raw, axis=1).take(ranks, axis=1)
