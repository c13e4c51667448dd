"""Shift a finished booster's base score: to the training total, or to held-out quantiles."""

from functools import partial

import numpy as np

from .._data import for_prediction
from .._native import _sums
from .._utils.maths import interp, log
from .._utils.typing import Floats, Ints
from .config import Config
from .dataset import Dataset
from .model import Booster
from .objective import LOSSES

_NOTICEABLE = (0.08, 0.12)  # log misses of the total at which a drop-in's shift starts, and is full


def raw_of(booster: Booster, dataset: Dataset, n_jobs: int | None) -> Floats:
    """Return the raw predictions of rows that have no target encodings of their own."""
    return booster.raw(for_prediction(dataset.table()), n_jobs, dataset.offset)


def _totals(booster: Booster, config: Config, part: Dataset) -> Ints:
    means = booster.respond(raw_of(booster, part, config.n_jobs))
    return np.array([config.objective.sum_targets(each, part.weights) for each in (part.y, means)])


def with_training_total(
    booster: Booster, dataset: Dataset, config: Config, is_drop_in: bool = False
) -> Booster:
    """Under a log link, make the weighted predictions add up to the weighted targets.

    A drop-in keeps the other library's model, unless that misses the total by about a tenth.
    """
    if booster.link != "exp" or config.base_score is not None:
        return booster
    observed, predicted = _sums.total(dataset.on_each_table(partial(_totals, booster, config)))
    if not (observed.all() and predicted.all() and np.isfinite([observed, predicted]).all()):
        return booster
    shift = log(observed / predicted)
    if is_drop_in:
        shift *= interp(np.abs(shift), _NOTICEABLE, (0, 1))
    return booster.changed(base=booster.base + shift)


def with_training_mean(booster: Booster, dataset: Dataset, config: Config) -> Booster:
    """Under the squared error, make the weighted mean prediction equal that of the targets.

    Sampled rows and a factor on the trees move it away.
    """
    objective = config.objective
    if objective.loss != "squared_error" or objective.function or config.base_score is not None:
        return booster
    observed, predicted = _sums.total([_totals(booster, config, dataset)])
    shift = (observed - predicted) / dataset.weight
    return booster.changed(base=booster.base + shift, start=booster.start + shift)


def needs_quantile_shift(config: Config) -> bool:
    """Tell whether the outputs are quantiles, whose base the user has left open."""
    return LOSSES[config.objective.loss].leaves == "quantile" and config.base_score is None


def with_held_out_quantiles(booster: Booster, held: Dataset | None, config: Config) -> Booster:
    """Shift each quantile by the same quantile of its held-out residuals."""
    if held is None or not needs_quantile_shift(config):
        return booster
    residuals = held.y - raw_of(booster, held, config.n_jobs)
    return booster.changed(
        base=booster.base + config.objective.quantiles_of(residuals, held.weights)
    )
