"""Try several recipes on folds of one binned data set, and blend the best on all the rows."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from .._data import for_prediction
from .._native._rounds import Rounds
from .._progress import Figures, Progress
from .._utils.typing import Floats, Ints
from . import blend, refit
from .blend import CVResult
from .calibration import needs_quantile_shift, raw_of, with_training_mean, with_training_total
from .config import Config, Stream
from .dataset import Dataset
from .folds import Fold, FoldTrainers, Scoring, Stopping, validates_on_x_val
from .model import Booster
from .ordered_encoding import continued, encode_in_order
from .target_encoding import TargetEncoder
from .train import Observer

_WORTH_A_PLACE = 0.001  # the share of the held-out loss that a recipe must save the blend
_NOISY = 6.0  # if the first recipe's learning rates add up to less, the table is noisy
_ROWS_COMPARED = 20_000
_OVER_MEDIAN = 3  # if most columns are useless, the median gain is what noise gains


class Candidate(NamedTuple):
    """How to boost one recipe.

    One that ``screens`` reads, in each fold, only the columns that earlier ones found useful. It is
    left out if those are over a third, or if one that screened before it was not the best. One that
    ``needs_noise`` is only for a noisy table, and if that is False, only for another. On all the
    rows it ``may_slow`` down, and may have ``limit`` rounds.
    """

    config: Config
    n_rounds: int
    stopping: Stopping
    screens: bool = False
    needs_noise: bool | None = None
    may_slow: bool = False
    limit: float = math.inf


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
    configs: Mapping[int, Config] = {}  # of the recipes in the blend, by their numbers


Snapshot = Callable[[CVEnsemble], Any]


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


def _figures(number: int, sign: int, rounds: Rounds) -> Figures:
    train_score, validation_score = -sign * rounds.scores(only_last=True)[0, :2]
    return {"recipe": number + 1, "train score": train_score, "validation score": validation_score}


class _HeldOut:
    """Judges the raw predictions of all held-out rows, given without offsets or earlier rounds."""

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
            np.concatenate([part.own_rows(np.arange(part.n_given)) for part in self._parts]),
            return_inverse=True,
        )
        sums = np.column_stack([np.bincount(rows, column) for column in (raw + self._fixed).T])
        return OutOfFold(places, sums / np.bincount(rows)[:, None])

    def scale_of(self, loss: float, base: Floats) -> float:
        """Return the scale of a change in loss: the loss, or ten times its fall so far if less.

        Some losses leave out a constant, so their size says nothing.
        """
        first = self.losses(np.tile(base, (len(self._y), 1))).sum()
        return min(abs(loss), 10 * abs(first - loss))

    def loss_of_blend(self, results: list[CVResult]) -> float:
        """Return the whole loss of the best blend."""
        weights = blend.weigh([result.raw for result in results], self.losses)
        return float(self.losses(blend.blended(results, weights)).sum())


def _after(previous: Booster | None, later: Booster) -> Booster:
    if previous is None:
        return later
    return later.changed(rounds=previous.rounds + later.rounds, rates=previous.rates + later.rates)


def _chosen(results: dict[int, CVResult], held: _HeldOut, factor: float) -> list[int]:
    """Drop the recipe that the blend misses least, while that is little or the model too large."""
    numbers, loss = list(results), held.loss_of_blend(list(results.values()))
    leaves = {number: factor * refit.count_leaves(result) for number, result in results.items()}
    scale = held.scale_of(loss, results[0].boosters[0].base)
    while len(numbers) > 1:
        rests = [[other for other in numbers if other != number] for number in numbers]
        losses = [held.loss_of_blend([results[k] for k in rest]) for rest in rests]
        is_light = sum(leaves[number] for number in numbers) <= refit.MOST_LEAVES
        if is_light and min(losses) > loss + _WORTH_A_PLACE * scale:
            break
        costs = losses if is_light else (np.array(losses) - loss) / [leaves[k] for k in numbers]
        numbers, loss = rests[np.argmin(costs)], losses[np.argmin(costs)]
    return numbers


class Search:
    """The candidates share their objective, seed, bins, threads and way of encoding categories.

    Each booster starts from any ``previous`` one. The folds' rounds, recipe after recipe, are the
    steps of ``progress``. After a stop, the model is the mean of the folds' own boosters. Unless
    the held-out rows were drawn at random (``is_random``), they may lie beyond the others, as under
    a trend, so the factor on the blend's trees is at most 1.
    """

    def __init__(
        self, dataset: Dataset, candidates: Sequence[Candidate], folds: list[Fold],
        previous: Booster | None, progress: Progress, is_random: bool,
    ) -> None:  # fmt: skip
        self._dataset, self._candidates, self._folds = dataset, candidates, folds
        self._previous, self._progress, self._shared = previous, progress, candidates[0].config
        self._is_random = is_random
        self._has_validation = validates_on_x_val(folds, dataset)
        self._results: dict[int, CVResult] = {}

    @cached_property
    def _encoder(self) -> TargetEncoder | None:
        """Each fold learns from encodings of its own rows. New rows get those of all the rows."""
        encoded = encode_in_order(self._dataset, self._shared, 0)
        return continued(self._previous, encoded and encoded[0])

    def _configs(self, number: int) -> list[Config] | None:
        """Return a candidate's config for each fold, or None if it is not worth a try."""
        candidate, results = self._candidates[number], self._results
        seed = Stream.RECIPES.seed(self._shared.seed, number)
        configs = [replace(candidate.config, seed=seed)] * len(self._folds)
        if candidate.needs_noise is not None:
            is_noisy = sum(results[0].boosters[0].rates) < _NOISY
            return configs if is_noisy == candidate.needs_noise else None
        if not candidate.screens:
            return configs
        best = min(results, key=lambda each: results[each].losses[-1, 1])
        if self._candidates[number - 1].screens and best != number - 1:
            return None
        return _screened(configs, list(results.values()))

    def _snapshot(self, snapshot: Snapshot, number: int, own: FoldTrainers, rounds: Rounds) -> Any:
        mean = own.mean(rounds, self._encoder)
        is_own = [other == number for other in range(len(self._candidates))]
        weights, lengths = [*map(float, is_own)], [len(mean.rounds) * each for each in is_own]
        return snapshot(
            CVEnsemble(_after(self._previous, mean), weights, lengths, own.losses(rounds))
        )

    def run(self, snapshots: Callable[[], Snapshot], scoring: Scoring | None) -> CVEnsemble:
        """Each recipe gets the models for its callbacks from a new function of ``snapshots``."""
        for number, candidate in enumerate(self._candidates):
            if self._progress.is_stopped or (configs := self._configs(number)) is None:
                continue
            own = FoldTrainers(self._folds, configs, self._previous, scoring)
            model = partial(self._snapshot, snapshots(), number, own)
            observer = Observer(self._progress, model, partial(_figures, number, own.sign))
            self._results[number] = own.run(candidate.n_rounds, candidate.stopping, observer)
            del own, model, observer  # or two recipes' rows would be in memory at once
        return self._blended()

    def _report(self, done: int, total: int) -> None:
        self._progress.note({"recipe": len(self._candidates), "refit": f"{done}/{total}"})

    def _refitted(self, numbers: list[int], factor: float) -> list[CVResult]:
        kept, first = [self._results[number] for number in numbers], self._candidates[0]
        if self._progress.is_stopped:
            return kept
        n_leaves = factor * sum(map(refit.count_leaves, kept))
        slowing = refit.slowing_for(n_leaves, self._dataset.n_rows) if first.may_slow else 1.0
        longest = max(1, *(max(result.counts) for result in kept))
        slowing = max(1.0, min(slowing, first.limit / (factor * longest)))
        options = self._dataset, self._previous, factor, slowing, first.limit, self._report
        return [refit.refitted(result, *options) for result in kept]

    def _refit_shift(
        self, booster: Booster, held: _HeldOut, shift: Floats,
        searched: tuple[list[CVResult], Floats, Floats],
    ) -> Any:  # fmt: skip
        """Return what calibrates the refit's quantiles, given the ``shift`` of the folds' blend.

        The refit's outer quantiles lie further inwards. Its extra rows justify about half of that,
        and the rest would cost coverage. Only validation rows are new to it; without those, the
        two models are compared on rows that both saw.
        """
        n_jobs, folds = self._shared.n_jobs, self._folds
        if self._has_validation:
            return held.shift(booster.raw(for_prediction(folds[0].held.table()), n_jobs))
        stride = 1 + sum(fold.training.n_rows for fold in folds) // _ROWS_COMPARED
        parts = [each.subset(np.arange(each.n_rows) % stride == 0) for each, _ in folds]
        tables = [for_prediction(part.table()) for part in parts]

        def raw_by(boosters: Sequence[Booster]) -> Floats:
            pairs = zip(boosters, tables, strict=True)
            return np.concatenate([each.raw(table, n_jobs) for each, table in pairs])

        results, weights, factors = searched
        results = [result._replace(raw=raw_by(result.boosters)) for result in results]
        gaps = blend.blended(results, weights, factors) - raw_by([booster] * len(folds))
        return shift + np.median(gaps, axis=0) / 2

    def _blended(self) -> CVEnsemble:
        held, n_recipes = _HeldOut(self._folds, self._shared, self._previous), len(self._candidates)
        n_fold_rows = float(np.mean([fold.training.n_rows for fold in self._folds]))
        factor = refit.more_rounds(self._dataset.n_rows, n_fold_rows)
        numbers = _chosen(self._results, held, factor)
        kept = [self._results[number] for number in numbers]
        weights = blend.weigh([result.raw for result in kept], held.losses)
        factors = blend.stretch(kept, weights, held.losses, np.inf if self._is_random else 1.0)
        raw = blend.blended(kept, weights, factors)
        final, shift = self._refitted(numbers, factor), held.shift(raw)
        booster = blend.merge(final, weights, factors, self._encoder)
        own_shift = shift
        if needs_quantile_shift(self._shared) and final is not kept:
            own_shift = self._refit_shift(booster, held, shift, (kept, weights, factors))
        base = booster.base + own_shift
        booster = _after(self._previous, booster.changed(base=base, start=base))
        booster = with_training_total(booster, self._dataset, self._shared)
        if self._previous is None:  # a continued model's first stages must equal the earlier one's
            booster = with_training_mean(booster, self._dataset, self._shared)
        shares, n_rounds = np.zeros(n_recipes), np.zeros(n_recipes, int)
        shares[numbers] = (weights * factors).mean(axis=1)
        n_rounds[numbers] = [len(result.losses) - 1 for result in final]
        n_later = min(len(result.later_losses) for result in kept)
        later = [each.later_losses[:n_later] for each in kept]
        return CVEnsemble(
            booster,
            shares.tolist(),
            n_rounds.tolist(),
            blend.mean_losses(final, weights.mean(axis=1)),
            None if self._has_validation else held.out_of_fold(raw + shift),
            (weights.mean(axis=1)[:, None, None] * later).sum(axis=0),  # BLAS rounds its own way
            {number: result.configs[0] for number, result in zip(numbers, final, strict=True)},
        )
