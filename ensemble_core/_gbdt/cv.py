"""Boost several recipes, each on several folds of one binned data set, and blend the results."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from .._native import _objective
from .._native._rounds import Rounds
from .._progress import Figures, Progress
from .._utils.typing import Floats
from . import blend
from .blend import CVResult
from .calibration import needs_quantile_shift, with_training_total
from .config import Config, Stream
from .dataset import Dataset
from .folds import Fold, FoldTrainers, Stopping, make_folds, refitted
from .model import Booster
from .ordered_encoding import encode_in_order
from .target_encoding import TargetEncoder
from .train import Observer
from .trainer import with_bins

_CLEAR_GAIN = 0.01  # the share of the held-out loss for which a recipe is left out
_OVER_MEDIAN = 3  # if most columns are useless, the median gain is what noise gains


class Candidate(NamedTuple):
    """How to boost one recipe.

    One that ``screens`` reads, in each fold, only the columns that earlier ones found useful. It is
    left out if those are over a third, or if one that screened before it was not the best.
    """

    config: Config
    n_rounds: int
    stopping: Stopping
    screens: bool = False


class CVEnsemble(NamedTuple):
    """The joint model, each recipe's factor and rounds in it, and the mean losses by round."""

    booster: Booster
    weights: list[float]
    n_rounds: list[int]
    losses: Floats


def _screened(configs: list[Config], earlier: list[CVResult]) -> list[Config] | None:
    """Keep, in each fold, the columns whose gain stands out. None if that drops too few."""
    usable = slice(None) if configs[0].features is None else configs[0].features > 0
    screened, kept_share = [], 0.0
    for config, *boosters in zip(configs, *(each.boosters for each in earlier), strict=True):
        gains = np.sum([booster.gains / (booster.gains.sum() or 1) for booster in boosters], axis=0)
        is_useful = gains > min(_OVER_MEDIAN * np.median(gains[usable]), gains[usable].mean())
        share = is_useful[usable].mean() or 1.0
        colsample = (min(1.0, config.colsample[0] / share), *config.colsample[1:])
        screened.append(replace(config, features=is_useful.view(np.uint8), colsample=colsample))
        kept_share = max(kept_share, share)
    return screened if kept_share <= 1 / 3 else None


def _figures(number: int, rounds: Rounds) -> Figures:
    train_score, validation_score = -rounds.scores(only_last=True)[0, :2]
    return {"recipe": number + 1, "train score": train_score, "validation score": validation_score}


class _HeldOut:
    """Judges the raw predictions of all the held rows."""

    def __init__(self, folds: list[Fold], config: Config) -> None:
        self._y = np.concatenate([fold.held.y for fold in folds])
        parts = [fold.held.weights for fold in folds if fold.held.weights is not None]
        self._weights = np.concatenate(parts) if parts else None
        self._config, self._native = config, _objective.Objective(config.objective)

    def shift(self, raw: Floats) -> Any:
        """Return what calibrates quantiles: the same quantiles of their residuals."""
        if not needs_quantile_shift(self._config):
            return 0.0
        return self._config.objective.quantiles_of(self._y - raw, self._weights)

    def losses(self, raw: Floats) -> Floats:
        """Return each part of the loss, after the shift."""
        losses = self._native.total_losses(self._y, raw + self.shift(raw), self._weights)
        return losses[: self._config.objective.n_parts]

    def loss_of_blend(self, results: list[CVResult]) -> float:
        """Return the whole loss of the best blend."""
        weights = blend.weigh([result.raw for result in results], self.losses)
        return float(self.losses(blend.blended(results, weights)).sum())


def _snapshot(
    snapshot: Callable[[CVEnsemble], Any], own: FoldTrainers, is_own: list[bool],
    encoder: Callable[[], TargetEncoder | None], rounds: Rounds,
) -> Any:  # fmt: skip
    weights, lengths = [*map(float, is_own)], [rounds.n_rounds * each for each in is_own]
    return snapshot(CVEnsemble(own.mean(rounds, encoder()), weights, lengths, own.losses(rounds)))


def _blended(
    dataset: Dataset, folds: list[Fold], config: Config, results: list[CVResult], n_recipes: int,
    encoder: TargetEncoder | None, refits: bool,
) -> CVEnsemble:  # fmt: skip
    held, numbers = _HeldOut(folds, config), list(range(len(results)))
    # Every recipe in a blend gets some weight. One that was cut short, or is far behind, may not
    # deserve it.
    for number in sorted(numbers, key=lambda number: -results[number].losses[-1, 1])[:-1]:
        others = [other for other in numbers if other != number]
        loss, without = (held.loss_of_blend([results[k] for k in ks]) for ks in (numbers, others))
        if without < loss - _CLEAR_GAIN * abs(loss) * (not results[number].was_cut):
            numbers = others
    kept = [results[number] for number in numbers]
    weights = blend.weigh([result.raw for result in kept], held.losses)
    factors = blend.stretch(kept, weights, held.losses)
    final = [refitted(result, dataset) for result in kept] if refits else kept
    booster = blend.merge(final, weights, factors, encoder)
    base = booster.base + held.shift(blend.blended(kept, weights, factors))
    shares, n_rounds = np.zeros(n_recipes), np.zeros(n_recipes, int)
    shares[numbers] = (weights * factors).mean(axis=1)
    n_rounds[numbers] = [len(result.losses) - 1 for result in kept]
    booster = with_training_total(booster.changed(base=base), dataset, config)
    losses = blend.mean_losses(kept, weights.mean(axis=1))
    return CVEnsemble(booster, shares.tolist(), n_rounds.tolist(), losses)


def fit_ensemble(
    dataset: Dataset,
    candidates: Sequence[Candidate],
    n_folds: int,
    share: float,
    refits: bool,
    progress: Progress,
    snapshots: Callable[[], Callable[[CVEnsemble], Any]],
) -> CVEnsemble:
    """The candidates share their objective, seed, bins, threads and way of encoding categories.

    If it ``refits``, the folds only choose the rounds and weights of boosters on all the rows.

    Their rounds, one after another, are the steps of ``progress``; each gets its models from a new
    function of ``snapshots``. One that a stop leaves out has no weight and no rounds.
    """
    shared = candidates[0].config
    shared.objective.check_targets(dataset)
    dataset = with_bins(dataset, shared)
    folds = make_folds(dataset, n_folds, share, shared)
    results: list[CVResult] = []

    @cache
    def encoder() -> TargetEncoder | None:
        """Each fold learns from encodings of its own rows. New rows get those of all the rows."""
        if shared.categorical_method != "ordered_target":
            return None
        encoded = encode_in_order(dataset, shared, 0)
        return encoded and encoded[0]

    for number, candidate in enumerate(candidates):
        config = replace(candidate.config, seed=Stream.RECIPES.seed(shared.seed, number))
        configs: list[Config] | None = [config] * n_folds
        if candidate.screens:
            best = np.argmin([result.losses[-1, 1] for result in results])
            if candidates[number - 1].screens and best != number - 1:
                break
            configs = _screened([config] * n_folds, results)
        if configs is None or progress.is_stopped:
            break
        own = FoldTrainers(folds, configs)
        progress.total = progress.done + sum(later.n_rounds for later in candidates[number:])
        is_own = [other == number for other in range(len(candidates))]
        model = partial(_snapshot, snapshots(), own, is_own, encoder)
        observer = Observer(progress, model, partial(_figures, number))
        results.append(own.run(candidate.n_rounds, candidate.stopping, observer))
        del own, model, observer  # or two recipes' rows would be in memory at once
    return _blended(dataset, folds, shared, results, len(candidates), encoder(), refits)
