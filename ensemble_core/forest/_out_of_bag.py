"""Predict each training row with only the trees that did not draw it."""

from collections.abc import Sequence

import numpy as np

from .._data import Features, warn
from ..tree._scorer import Scorer
from ..tree._structure import Floats
from ._grove import Plant


def out_of_bag_means(
    plants: Sequence[Plant], scorer: Scorer, features: Features, width: int, n_jobs: int | None
) -> Floats:
    """Return each row's mean over the trees that left it out, or NaN if none did."""
    n_rows = features.shape[0]
    sums, counts = np.zeros((n_rows, width)), np.zeros((n_rows, 1))
    for number, plant in enumerate(plants):
        if plant.sampling.n_rows_given != n_rows:
            raise ValueError(
                f"oob_score needs the same rows in each warm start: a tree was grown on "
                f"{plant.sampling.n_rows_given} rows, and X has {n_rows}."
            )
        is_out = np.ones(n_rows, bool)
        is_out[plant.sampling.rows(plant.seed)] = False
        rows = np.flatnonzero(is_out)
        sums[rows] = scorer.add(features, sums[rows], n_jobs, number, number + 1, rows)
        counts[:, 0] += is_out
    if not counts.all():
        warn(
            f"Some inputs do not have OOB scores: every tree drew {np.sum(counts == 0)} of the "
            "rows. They are NaN, and are not scored. Use more trees."
        )
    return np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)
