"""Choose the rows of each round: uniformly, by one-side sampling or with minimal variance."""

from typing import NamedTuple

import numpy as np

from .._native import _keyed_draws, _objective
from .._utils.typing import Floats, Ints
from .config import Sampling, Stream
from .shard import Shard, Shards

# Up to this many rows a uniform sample has an exact size. Beyond it each row decides alone,
# and the size is within about 1% of that.
_EXACT_ROWS = 1 << 16
# Thresholds on the size of the gradients come from a survey of about this many rows.
_SURVEY_ROWS = 1 << 14
# Under MVS, the Hessian counts as if a leaf's value were this share of a row's own Newton step.
_TYPICAL_STEP = 0.3


class _Chances(NamedTuple):
    """A row's chance, by the size of its gradient against a threshold."""

    threshold: float
    above: float
    level: float
    below: float | None  # None: in proportion to the size

    def of(self, sizes: Floats) -> Floats:
        if self.below is None:
            return np.minimum(sizes / self.threshold, 1.0)
        side = (sizes >= self.threshold).view(np.uint8) + (sizes > self.threshold)
        return np.array([self.below, self.level, self.above]).take(side)


def _keep_below(shard: Shard, seed: int, bound: float) -> None:
    shard.is_sampled = (shard.draws(seed) < bound).view(np.uint8)


def sample_uniformly(shards: Shards, n_rows: int, share: float, seed: int) -> None:
    """Keep a share of the rows, and at least one, with their gradients as they are."""
    bound = max(share, 50 / n_rows)
    if n_rows <= _EXACT_ROWS:
        last = max(1, int(share * n_rows)) - 1
        bound = np.nextafter(np.partition(_keyed_draws.uniforms(seed, 0, n_rows), last)[last], 1)
    shards.tell("run", _keep_below, seed, bound)


def _survey(shard: Shard, seed: int, share: float, units: tuple[float, float]) -> tuple[Floats]:
    gradients = shard.gradients
    if share < 1:
        gradients = gradients.take(np.flatnonzero(shard.draws(seed) < share), axis=1)
    return (_keyed_draws.gradient_sizes(gradients, *units),)


def _keep_by_size(shard: Shard, seed: int, chances: _Chances, units: tuple[float, float]) -> Ints:
    sizes = _keyed_draws.gradient_sizes(shard.gradients, *units)
    shard.is_sampled = _keyed_draws.sample_rows(
        seed, shard.first_row, chances.of(sizes), shard.gradients
    )
    return _objective.magnitudes(shard.gradients)


def _one_side_chances(sizes: Floats, sampling: Sampling) -> _Chances:
    """Keep the largest gradients and a share of the rest. Rows that tie share the places left."""
    n_top = sampling.top_rate * len(sizes)
    rest = min(1.0, sampling.other_rate / (1 - sampling.top_rate))
    threshold = sizes[len(sizes) - 1 - int(n_top)]
    tied = (n_top - np.count_nonzero(sizes > threshold)) / np.count_nonzero(sizes == threshold)
    chances = sampling.share * np.array([1.0, tied + (1 - tied) * rest, rest])
    return _Chances(threshold, *chances)


def _minimal_variance_chances(sizes: Floats, share: float) -> _Chances:
    """Solve Σ min(1, size / μ) = share × rows for μ."""
    # With the i smallest in proportion, the others take one place each.
    places = share * len(sizes) - np.arange(len(sizes) - 1, -1, -1)
    running = np.cumsum(sizes)
    fits = np.flatnonzero((places > 0) & (sizes * places <= running) & (running > 0))
    if fits.size == 0:
        return _Chances(0.0, 1.0, share, share)
    return _Chances(running[fits[-1]] / places[fits[-1]], 1.0, 1.0, None)


def sample_by_gradient(
    shards: Shards, n_rows: int, sampling: Sampling, magnitudes: Floats, seed: int, round_: int
) -> Floats:
    """Keep rows by the size of their gradients, reweighted so that every sum is unbiased.

    Takes, and returns as they now are, each output's Σ|g| and Σh.
    """
    g, h = magnitudes.sum(axis=0).tolist()
    factor = _TYPICAL_STEP * g / h if sampling.method == "mvs" and h > 1e-150 * g else 0.0
    units = (1 / max(g, 1e-300), factor)
    survey_seed = Stream.SURVEY.seed(seed, round_)
    (sizes,) = shards.gather(_survey, survey_seed, _SURVEY_ROWS / n_rows, units)
    sizes.sort()
    if sampling.method == "goss":
        chances = _one_side_chances(sizes, sampling)
    else:
        chances = _minimal_variance_chances(sizes, sampling.share)
    row_seed = Stream.ROWS.seed(seed, round_)
    return shards.total("run", _keep_by_size, row_seed, chances, units).reshape(-1, 2)
