"""Fit the scale of the accelerated failure time model to out-of-fold predictions."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar

from .._native._keyed_draws import uniforms
from .._utils.maths import exp
from .._utils.typing import Floats
from .config import Config
from .dataset import Dataset
from .folds import boost_out_of_fold
from .objective import Objective

_LOG_SCALES = -5.0, 4.0
_ENOUGH_EVENTS = 5000
_ROWS_FOR_FOLDS = 60


def best_scale(objective: Objective, dataset: Dataset, raw: Floats | None) -> float:
    """Return the scale of the greatest likelihood, with the best constant added to ``raw``."""
    assert dataset.bounds is not None
    n_events = np.count_nonzero(np.isfinite(dataset.bounds[:, 1]))
    is_drawn = uniforms(0, 0, dataset.n_rows) * n_events < _ENOUGH_EVENTS
    rows = replace(dataset, offset=raw, codes=None).subset(is_drawn)

    def loss(log_scale: float) -> float:
        trial = replace(objective, parameter=float(exp(log_scale)))
        scores = np.zeros_like(rows.y) + trial.base_score(rows, None)
        scores += 0.0 if rows.offset is None else rows.offset
        return trial.compiled().on_rows(rows).total_losses(rows.y, scores, rows.weights)[0]

    return float(exp(minimize_scalar(loss, bounds=_LOG_SCALES, options={"xatol": 3e-3}).x))


def fit_scale(config: Config, dataset: Dataset) -> float:
    """Start from the scale without features, and improve it by a quick booster's predictions."""
    scale = best_scale(config.objective, dataset, dataset.offset)
    if dataset.n_rows < _ROWS_FOR_FOLDS:
        return scale
    objective = replace(config.objective, parameter=scale)
    raw = boost_out_of_fold(replace(config, objective=objective), dataset)
    return best_scale(objective, dataset, raw)
