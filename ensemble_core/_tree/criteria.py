"""The criteria of ``pyx/_criteria.pyx``, as the estimators offer them."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from .._native._criteria import FACTS


class Criterion(NamedTuple):
    """``targets`` are "classes", "real", "counts", "times", or "gradients" for the boosters alone.

    Where the impurity is a mean divergence, in units of ``unit``, a tree's inner nodes follow from
    its leaves, and are not stored.
    """

    targets: str
    unit: float
    has_divergence: bool


CRITERIA = {name: Criterion(*facts) for name, facts in FACTS.items()}
SYNONYMS = {"log_loss": "entropy", "friedman_mse": "squared_error"}


def criteria_for(*targets: str) -> list[str]:
    """List the values of ``criterion`` for these kinds of target."""
    names = [*CRITERIA, *SYNONYMS]
    return [name for name in names if CRITERIA[SYNONYMS.get(name, name)].targets in targets]


def check_domain(criterion: str, y: NDArray[Any]) -> None:
    """Refuse targets that the criterion's formula does not take."""
    if CRITERIA[criterion].targets != "counts":
        return
    name = criterion.capitalize()
    if y.min() < 0:
        raise ValueError(
            f"Some value(s) of y are negative which is not allowed for {name} regression."
        )
    if y.max() == 0:
        raise ValueError(
            f"Sum of y is not strictly positive which is necessary for {name} regression: "
            f"where y is not positive in any row, the {name} mean is 0."
        )
