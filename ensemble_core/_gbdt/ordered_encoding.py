"""Ordered target encodings: each category as the mean target of its earlier rows."""

from dataclasses import replace

import numpy as np

from .._data.splits import group_draws
from .._native._bins import BinnedColumns
from .._native._keyed_draws import uniforms
from .._utils.maths import exp
from .._utils.threads import thread_count
from .._utils.typing import Floats, Ints
from .binning import Bins, cut_bins, sample_share
from .config import FEW_CATEGORIES, Config, Stream
from .dataset import Dataset
from .model import Booster
from .objective import LOSSES, Objective
from .target_encoding import TargetEncoder, codes_in

# The random order has this many steps. A row's encoding uses only the steps before its own.
_N_STEPS = 32
_PRIOR_WEIGHT = 1.0
_N_QUANTILES = 4096
_LEAST_CENTRAL, _CLIPPED = 0.25, 0.01  # shares of the rows in one tail
# An encoding blurs categories of like means, and knows no interactions. So the column stays beside
# it, unless it is nearly an identifier: many categories, with under so many rows each.
_ROWS_PER_CATEGORY = 4


def _ranks(values: Floats) -> Floats:
    """From 0 to 1. Ties take their middle."""
    quantiles = np.sort(values)[:: 1 + len(values) // _N_QUANTILES]
    places = quantiles.searchsorted(values) + quantiles.searchsorted(values, "right")
    return places / (2 * len(quantiles))


def _tail_of(objective: Objective) -> float:
    """The share of the rows beyond the loss's most extreme quantile; a half for other losses."""
    return min(min(level, 1 - level) for level in map(objective.level, range(objective.n_outputs)))


def _targets(objective: Objective, y: Floats) -> Floats:
    """Return the values to average, a row for each encoding. A robust loss needs robust ones."""
    if not objective.refits_leaves:
        return np.array(objective.target_columns(y), np.float64)
    if _tail_of(objective) >= _LEAST_CENTRAL:
        return np.array([_ranks(column) for column in y.T])
    # Ranks would flatten the tail of an outer quantile.
    share = min(_CLIPPED, _tail_of(objective) / 2)
    return np.clip(y, *np.quantile(y, [share, 1 - share], axis=0, method="nearest")).T


def _amounts(objective: Objective, dataset: Dataset) -> Floats:
    """Return each row's size, and then its ``_targets``, with any offset taken out."""
    y, sizes = dataset.y, np.ones(dataset.n_rows)
    if dataset.offset is not None and objective.link == "exp":
        sizes = exp(dataset.offset[:, 0])
    elif dataset.offset is not None and LOSSES[objective.loss].targets == "real":
        y = y - dataset.offset
    return np.vstack([sizes, _targets(objective, y)])


def _codes_of(dataset: Dataset, column: int) -> Ints:
    codes = codes_in(dataset.features, [column], [dataset.schema.n_categories[column]])[:, 0]
    return codes if dataset.positions is None else codes[dataset.positions]


def _running_means(steps: Ints, codes: Ints, n_codes: int, amounts: Floats) -> Floats:
    """Return the encodings before each step and after the last: (steps + 1, codes, targets).

    ``amounts`` are the weights, then the weighted targets. A category's mean is drawn towards the
    mean of all earlier rows. With no earlier row it is NaN.
    """
    places, size = (steps + 1) * n_codes + codes, (_N_STEPS + 1) * n_codes
    sums = np.array([np.bincount(places, values, size) for values in amounts])
    running = sums.reshape(len(amounts), -1, n_codes).cumsum(axis=1)
    overall = running.sum(axis=2, keepdims=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        prior = overall[1:] / overall[0]
    means = (running[1:] + _PRIOR_WEIGHT * prior) / (running[0] + _PRIOR_WEIGHT)
    return np.ascontiguousarray(np.moveaxis(means, 0, -1))


def encode_in_order(
    dataset: Dataset, config: Config, seed: int
) -> tuple[TargetEncoder, list[Floats]] | None:
    """Return the encoder of new rows, and encodings of these that leak no row's own label.

    None if no column needs any. Rows of one group do not see each other's labels either.
    """
    n_categories = dataset.schema.n_categories
    columns = np.flatnonzero(n_categories >= config.least_encoded).tolist()
    if not columns or config.categorical_method != "ordered_target":
        return None
    amounts = _amounts(config.objective, dataset)
    if dataset.weights is not None:
        amounts *= dataset.weights
    groups = dataset.groups
    draws = uniforms(seed, 0, dataset.n_rows) if groups is None else group_draws(groups, seed)
    steps = (draws * _N_STEPS).astype(np.int64)
    tables, encodings = [], []
    for column in columns:
        codes = _codes_of(dataset, column)
        history = _running_means(steps, codes, int(n_categories[column]) + 1, amounts)
        encodings.append(history[steps, codes])
        tables.append(history[-1].copy())
    # By the whole table, so that all its folds agree.
    most = max(FEW_CATEGORIES, dataset.features.shape[0] // _ROWS_PER_CATEGORY)
    kept = np.flatnonzero(n_categories <= most)
    return TargetEncoder(len(n_categories), kept, columns, tables), encodings


def continued(previous: Booster | None, fresh: TargetEncoder | None) -> TargetEncoder | None:
    """Return the encoder that keeps the features of ``previous``, and adds ``fresh`` encodings."""
    if previous is None or fresh is None:
        return fresh if previous is None else previous.encoder
    n_inputs = previous.n_inputs
    earlier = previous.encoder or TargetEncoder(n_inputs, np.arange(n_inputs), [], [])
    return earlier.followed_by(fresh)


def with_encodings(
    dataset: Dataset, encoder: TargetEncoder, encodings: list[Floats], config: Config,
    bins: Bins | None = None,
) -> tuple[Dataset, Bins | None]:  # fmt: skip
    """Add the encodings to the rows. If those are binned, bin only the encodings, by any ``bins``.

    Also returns the bins of the encodings.
    """
    values = np.hstack(encodings)
    encoded = replace(dataset, encoder=encoder, encodings=values)
    if dataset.codes is None:
        return encoded, None
    if bins is None:
        share = sample_share(dataset.n_rows, config.max_bins)
        is_drawn = uniforms(Stream.BINS.seed(config.seed), 0, dataset.n_rows) < share
        weights = None if dataset.weights is None else dataset.weights[is_drawn]
        numeric, n_threads = np.zeros(values.shape[1], np.int32), thread_count(config.n_jobs)
        bins = cut_bins(numeric, config.max_bins, n_threads, None, values[is_drawn], None, weights)
    more = BinnedColumns(values, None, bins, thread_count(config.n_jobs))
    codes = dataset.codes.join(encoder.kept.astype(np.int64), more)
    return replace(encoded, bins=codes.bins, codes=codes), bins
