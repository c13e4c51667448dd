"""Boost several recipes, each on several folds of one binned data set, and blend the results."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from .._native._rounds import Rounds
from .._progress import Figures, Progress
from .._utils.typing import Floats, Ints
from . import blend
from .blend import CVResult
from .calibration import needs_quantile_shift, raw_of, with_training_total
from .config import Config, Stream
from .dataset import Dataset
from .folds import Fold, FoldTrainers, Stopping, refitted
from .model import Booster
from .ordered_encoding import continued, encode_in_order
from .target_encoding import TargetEncoder
from .train import Observer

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


class OutOfFold(NamedTuple):
    """The positions in X of the rows that were held out, and their raw predictions."""

    places: Ints
    raw: Floats


class CVEnsemble(NamedTuple):
    """The joint model, each recipe's factor and rounds in it, and the mean losses by round."""

    booster: Booster
    weights: list[float]
    n_rounds: list[int]
    losses: Floats
    out_of_fold: OutOfFold | None = None
    later_losses: Floats = np.empty((0, 2))  # if each recipe had gone on beyond its best round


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
    """Judges the raw predictions of all the held rows, given without offsets or previous rounds."""

    def __init__(self, folds: list[Fold], config: Config, previous: Booster | None) -> None:
        self._parts, self._config = [fold.held for fold in folds], config
        self._ends = np.cumsum([part.n_rows for part in self._parts])[:-1]
        self._natives = [config.objective.compiled().on_rows(part) for part in self._parts]
        self._y = np.concatenate([part.y for part in self._parts])
        weights = [part.weights for part in self._parts if part.weights is not None]
        self._weights = np.concatenate(weights) if weights else None
        self._fixed: Any = 0.0
        if previous is not None:
            trees = previous.after(0)
            self._fixed = np.concatenate(
                [raw_of(trees, part, config.n_jobs) for part in self._parts]
            )
        elif self._parts[0].offset is not None:
            self._fixed = np.concatenate([part.offset for part in self._parts])

    def shift(self, raw: Floats) -> Any:
        """Return what calibrates quantiles: the same quantiles of their residuals."""
        if not needs_quantile_shift(self._config):
            return 0.0
        return self._config.objective.quantiles_of(self._y - (raw + self._fixed), self._weights)

    def losses(self, raw: Floats) -> Floats:
        """Return each part of the loss, after the shift."""
        raws = np.split(raw + (self._fixed + self.shift(raw)), self._ends)
        each = zip(self._natives, self._parts, raws, strict=True)
        losses = sum(native.total_losses(part.y, own, part.weights) for native, part, own in each)
        return np.asarray(losses)[: self._config.objective.n_parts]

    def out_of_fold(self, raw: Floats) -> OutOfFold:
        """Complete the predictions, and average those of a row that several folds held out."""
        places, rows = np.unique(
            np.concatenate([p.places for p in self._parts]), return_inverse=True
        )
        sums = np.column_stack([np.bincount(rows, column) for column in (raw + self._fixed).T])
        return OutOfFold(places, sums / np.bincount(rows)[:, None])

    def loss_of_blend(self, results: list[CVResult]) -> float:
        """Return the whole loss of the best blend."""
        weights = blend.weigh([result.raw for result in results], self.losses)
        return float(self.losses(blend.blended(results, weights)).sum())


def _after(previous: Booster | None, later: Booster) -> Booster:
    if previous is None:
        return later
    return later.changed(rounds=previous.rounds + later.rounds, rates=previous.rates + later.rates)


def _snapshot(
    snapshot: Callable[[CVEnsemble], Any], own: FoldTrainers, is_own: list[bool],
    encoder: Callable[[], TargetEncoder | None], previous: Booster | None, rounds: Rounds,
) -> Any:  # fmt: skip
    mean = own.mean(rounds, encoder())
    weights, lengths = [*map(float, is_own)], [len(mean.rounds) * each for each in is_own]
    return snapshot(CVEnsemble(_after(previous, mean), weights, lengths, own.losses(rounds)))


def _blended(
    dataset: Dataset, folds: list[Fold], config: Config, results: list[CVResult], n_recipes: int,
    encoder: TargetEncoder | None, refits: bool, previous: Booster | None,
) -> CVEnsemble:  # fmt: skip
    held, numbers = _HeldOut(folds, config, previous), list(range(len(results)))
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
    final = [refitted(result, dataset, previous) for result in kept] if refits else kept
    booster = _after(previous, blend.merge(final, weights, factors, encoder))
    raw = blend.blended(kept, weights, factors)
    shift = held.shift(raw)
    shares, n_rounds = np.zeros(n_recipes), np.zeros(n_recipes, int)
    shares[numbers] = (weights * factors).mean(axis=1)
    n_rounds[numbers] = [len(result.losses) - 1 for result in kept]
    booster = with_training_total(booster.changed(base=booster.base + shift), dataset, config)
    losses = blend.mean_losses(kept, weights.mean(axis=1))
    n_later = min(len(result.later_losses) for result in kept)
    later = np.tensordot(weights.mean(axis=1), [each.later_losses[:n_later] for each in kept], 1)
    out_of_fold = held.out_of_fold(raw + shift)
    return CVEnsemble(booster, shares.tolist(), n_rounds.tolist(), losses, out_of_fold, later)


def fit_ensemble(
    dataset: Dataset,
    candidates: Sequence[Candidate],
    folds: list[Fold],
    refits: bool,
    previous: Booster | None,
    progress: Progress,
    snapshots: Callable[[], Callable[[CVEnsemble], Any]],
) -> CVEnsemble:
    """The candidates share their objective, seed, bins, threads and way of encoding categories.

    If it ``refits``, the folds only choose the rounds and weights of boosters on all the rows. Each
    booster starts from any ``previous`` one.

    Their rounds, one after another, are the steps of ``progress``; each gets its models from a new
    function of ``snapshots``. One that a stop leaves out has no weight and no rounds.
    """
    shared, n_folds = candidates[0].config, len(folds)
    results: list[CVResult] = []

    @cache
    def encoder() -> TargetEncoder | None:
        """Each fold learns from encodings of its own rows. New rows get those of all the rows."""
        encoded = encode_in_order(dataset, shared, 0)
        return continued(previous, encoded and encoded[0])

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
        own = FoldTrainers(folds, configs, previous)
        is_own = [other == number for other in range(len(candidates))]
        model = partial(_snapshot, snapshots(), own, is_own, encoder, previous)
        observer = Observer(progress, model, partial(_figures, number))
        results.append(own.run(candidate.n_rounds, candidate.stopping, observer))
        del own, model, observer  # or two recipes' rows would be in memory at once
    return _blended(dataset, folds, shared, results, len(candidates), encoder(), refits, previous)
