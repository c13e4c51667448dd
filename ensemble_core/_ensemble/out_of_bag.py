"""Predict each training row with only the trees that did not draw it."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data import Features, for_prediction
from .._tree.predictor import Predictor
from .._utils.typing import Floats
from .row_sampling import RowSampling

Answer = Callable[[int, NDArray[np.intp]], Floats]  # from a member's number, and row numbers


def forget_out_of_bag(ensemble: Any) -> None:
    """Drop the estimates of an earlier fit."""
    for name in ("oob_score_", "oob_prediction_", "oob_decision_function_"):
        vars(ensemble).pop(name, None)


def means_where_left_out(
    draws: Sequence[tuple[RowSampling, int]],
    answer: Answer,
    n_rows: int,
    width: int,
) -> Floats:
    """Average ``answer(number, rows)`` over the members that left a row out; NaN if none did.

    ``draws`` holds each member's sampling and seed.
    """
    sums, counts = np.zeros((n_rows, width)), np.zeros((n_rows, 1))
    for number, (sampling, seed) in enumerate(draws):
        if sampling.n_rows_given != n_rows:
            raise ValueError(
                f"oob_score needs the same rows in each warm start: a tree was grown on "
                f"{sampling.n_rows_given} rows, and X has {n_rows}."
            )
        is_out = sampling.left_out(seed)
        rows = np.flatnonzero(is_out)
        if rows.size:
            sums[rows] += answer(number, rows)
        counts[:, 0] += is_out
    return np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)


def check_same_groups(samplings: Iterable[RowSampling], groups: NDArray[Any] | None) -> None:
    """Refuse older trees that drew across today's groups: they would leak into the estimate."""
    if groups is None:
        return
    for old in {id(sampling): sampling.groups for sampling in samplings}.values():
        if old is None or not np.array_equal(old, groups):
            raise ValueError(
                "oob_score needs the same groups in each warm start, but some trees were grown "
                "with other groups, or with none."
            )


def tree_answers(predictor: Predictor, features: Features, n_jobs: int | None) -> Answer:
    """Return what asks one of the packed trees about some rows of ``features``."""
    features, width = for_prediction(features), predictor._n_outputs
    return lambda number, rows: predictor.add(
        features, np.zeros((len(rows), width)), n_jobs, number, number + 1, rows
    )
