"""Ensemble selection: the weights are how often each member was the best one to add."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._ensemble.ballots import cumulative_ballot
from .._ensemble.counting import winners
from .._ensemble.members import locate
from .._ensemble.tallies import average
from .._utils.params import COUNT, SCORING, check_params
from .._utils.typing import Floats
from ._pool import read_columns, read_held_out
from ._scoring import Answers, HeldOutScorer

N_STEPS = 50
# From weights that sum to 1 to the blend's answers, and to its numbers or class shares.
Blend = Callable[[Floats], tuple[Answers, Floats]]


def select(n_members: int, blend: Blend, scorer: HeldOutScorer, n_steps: int = N_STEPS) -> Floats:
    """Add a member at each step, with replacement, and return the weights of the best step.

    A metric such as accuracy often ties. The lower squared error then wins.
    """

    @cache
    def merit(counts: tuple[int, ...]) -> tuple[float, float]:
        answers, mean = blend(np.divide(counts, sum(counts)))
        score = scorer(answers)
        return -math.inf if math.isnan(score) else score, -scorer.squared_error(mean)

    def merit_of(counts: NDArray[np.int64]) -> tuple[float, float]:
        return merit(tuple((counts // np.gcd.reduce(counts)).tolist()))

    steps = [np.zeros(n_members, np.int64)]
    for _ in range(n_steps):
        steps.append(max(steps[-1] + np.eye(n_members, dtype=np.int64), key=merit_of))
    best = max(steps[1:], key=merit_of)
    if merit_of(best)[0] == -math.inf:
        raise ValueError("The scoring is NaN or -inf for every blend, so it cannot choose one.")
    return best / best.sum()


def _asks_for_classes(scoring: Any, y: NDArray[Any]) -> bool:
    """Tell whether a number for each row is the probability of the second of two classes."""
    if len(np.unique(y)) != 2:
        return False
    try:
        scorer = HeldOutScorer(scoring or "r2", lambda: y[:, None], y.astype(float), None, None)
        scorer(Answers(np.full(len(y), 0.5)))
    except (AttributeError, ValueError):
        return True
    return False


def greedy_weights(
    predictions: Iterable[ArrayLike] | Mapping[str, ArrayLike],
    y: ArrayLike,
    scoring: Any = None,
    *,
    classes: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    n_steps: int = N_STEPS,
) -> Floats:
    """Find weights for the mean of some predictions that score well under any metric.

    This is ensemble selection. Each step adds, with replacement, the member that most improves
    the mean of those chosen. The weights are the counts at the best step, so on these rows the
    blend is no worse than its best member.

    Parameters
    ----------
    predictions : iterable or dict of array-like of shape (n_rows,) or (n_rows, n_classes)
        Each member's numbers or probabilities, on rows that it was not fitted on, such as a
        vote's ``oof_predictions_``. Under a metric for classes, one number is the probability of
        the second of two. Rows that are NaN for every member are left out.
    y : array-like of shape (n_rows,)
        The true values or labels.
    scoring : str or callable, default=None
        The name of one of scikit-learn's scorers, or what ``make_scorer`` makes. By default it is
        "r2" for numbers and "neg_log_loss" for probabilities.
    classes : array-like of shape (n_classes,), default=None
        The label of each column of probabilities. By default these are the sorted labels of
        ``y``, or the columns' numbers if ``y`` lacks some.
    sample_weight : array-like of shape (n_rows,), default=None
        The weight of each row.
    n_steps : int, default=50
        How many members to add. The metric is computed at most once a member in each step.

    Returns
    -------
    ndarray of shape (n_members,)
        Weights that sum to 1.

    Examples
    --------
    Each of the first two members puts a pair of rows in the wrong order, but their mean does not:

    >>> shares = [[0.1, 0.6, 0.5, 0.9], [0.6, 0.1, 0.9, 0.5], [0.9, 0.8, 0.2, 0.1]]
    >>> greedy_weights(shares, ["no", "no", "yes", "yes"], scoring="roc_auc")
    array([0.5, 0.5, 0. ])
    """
    rules = {"scoring": SCORING, "n_steps": COUNT}
    check_params("greedy_weights", rules, {"scoring": scoring, "n_steps": n_steps})
    members = predictions.values() if isinstance(predictions, Mapping) else predictions
    values, y, row_weights = read_held_out(members, y, sample_weight)
    if values.ndim == 2 and (classes is not None or _asks_for_classes(scoring, y)):
        values = np.stack([1 - values, values], axis=2)
    elif values.ndim == 3:
        values = cumulative_ballot(values)

    if values.ndim == 2:
        known, y, scoring = None, y.astype(np.float64), scoring or "r2"
    else:
        if classes is None and len(labels := np.unique(y)) == values.shape[2]:
            classes = labels
        known = read_columns(classes, values.shape[2])
        order = np.argsort(known)  # scikit-learn's metrics expect the columns in this order
        known, values = known[order], values[:, :, order]
        y, scoring = locate(y, known, "y"), scoring or "neg_log_loss"

    def blend(weights: Floats) -> tuple[Answers, Floats]:
        mean = average((values[member] for member in np.flatnonzero(weights)), weights[weights > 0])
        return Answers(mean) if known is None else Answers(winners(mean, 1), mean), mean

    scorer = HeldOutScorer(scoring, lambda: np.arange(len(y))[:, None], y, known, row_weights)
    return select(len(values), blend, scorer, n_steps)
