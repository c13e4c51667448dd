"""The two of LightGBM's callbacks that its classes take here."""

from typing import NamedTuple

from .._utils.params import COUNT, check_params
from ._base import PENALTY


class Callback(NamedTuple):
    """When to stop, or how often to print."""

    patience: int | None = None
    min_delta: float = 0.0
    first_metric_only: bool = False
    announces: bool = False
    period: int = 0


def early_stopping(
    stopping_rounds: int,
    first_metric_only: bool = False,
    verbose: bool = True,
    min_delta: float = 0.0,
) -> Callback:
    """Return the callback that stops when any metric has not gained for ``stopping_rounds``.

    Parameters
    ----------
    stopping_rounds : int
        How many rounds in a row may fail to beat the best score on an evaluation set.
    first_metric_only : bool, default=False
        Whether the first metric alone decides.
    verbose : bool, default=True
        Whether to print the best round at the end.
    min_delta : float, default=0.0
        By how much a score must beat the best.

    Examples
    --------
    >>> from ensemble_core.compat import LGBMRegressor, early_stopping
    >>> X, y = [[0], [1]] * 20, [0, 1] * 20
    >>> model = LGBMRegressor().fit(X, y, eval_set=[(X, y[::-1])], callbacks=[early_stopping(3)])
    The best iteration is 1.
    """
    check_params("early_stopping", {"stopping_rounds": COUNT, "min_delta": PENALTY}, locals())
    return Callback(stopping_rounds, min_delta, first_metric_only, verbose)


def log_evaluation(period: int = 1) -> Callback:
    """Return the callback that prints the metrics every ``period`` rounds.

    Parameters
    ----------
    period : int, default=1
        0 or less prints nothing.

    Examples
    --------
    >>> from ensemble_core.compat import LGBMRegressor, log_evaluation
    >>> rows = [[0], [1]], [0, 2]
    >>> _ = LGBMRegressor(n_estimators=1).fit(*rows, eval_set=[rows], callbacks=[log_evaluation()])
    [0] training-l2:1.00000
    """
    return Callback(period=max(period, 0))
