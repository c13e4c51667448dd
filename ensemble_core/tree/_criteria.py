"""What Python knows about each criterion. The formulas that grow a tree are in ``pyx/``."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import kl_div


class Criterion(NamedTuple):
    """``task`` says which estimators offer it; None is for the boosters alone.

    Where an impurity is the mean Bregman ``divergence`` from a node's mean, in units of ``unit``,
    the inner nodes follow from the leaves, and are not stored. Rescaling the values may change it
    only by a factor.
    """

    task: Literal["classification", "regression"] | None
    divergence: Callable[[Any, Any], Any] | None = None
    unit: float = 1.0
    check_targets: Callable[[NDArray[Any]], None] | None = None


def _squared_gap(value: Any, centre: Any) -> Any:
    return (value - centre) ** 2


def _relative_entropy(value: Any, centre: Any) -> Any:
    # A parent's share is 0 beside a child's positive one only by underflow.
    least = np.maximum(value * 2.0**-1000, np.minimum(value, 5e-324))
    return kl_div(value, np.maximum(centre, least))


def _check_counts(y: NDArray[Any]) -> None:
    if y.min() < 0:
        raise ValueError(
            "Some value(s) of y are negative which is not allowed for Poisson regression."
        )
    if y.max() == 0:
        raise ValueError(
            "Sum of y is not strictly positive which is necessary for Poisson regression: "
            "where y is not positive in any row, the Poisson mean is 0."
        )


CRITERIA = {
    "gini": Criterion("classification", _squared_gap),
    "entropy": Criterion("classification", _relative_entropy, unit=np.log(2)),
    "squared_error": Criterion("regression", _squared_gap),
    "absolute_error": Criterion("regression"),
    "poisson": Criterion("regression", _relative_entropy, check_targets=_check_counts),
    "newton": Criterion(None),
}
SYNONYMS = {"log_loss": "entropy", "friedman_mse": "squared_error"}


def criteria_for(task: str) -> list[str]:
    """List the values of ``criterion`` that the estimators of a task take."""
    names = [*CRITERIA, *SYNONYMS]
    return [name for name in names if CRITERIA[SYNONYMS.get(name, name)].task == task]
