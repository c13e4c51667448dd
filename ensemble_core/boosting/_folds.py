"""Boost one recipe on several folds in step, and stop when their held-out rows stop gaining."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data import for_prediction
from .._ensemble.scoring import Patience
from .._gbdt import Booster, Config, Driver, Rows, Shards, Stream
from .._gbdt.dataset import Problem
from .._native._keyed_draws import uniforms
from .._progress import Progress
from .._utils.typing import Floats

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]

_GOLDEN = (5**0.5 - 1) / 2  # any run of its multiples spreads evenly over [0, 1)
_ROUNDS_AT_A_TIME = 10


class Fold(NamedTuple):
    """The rows that one booster learns from, and those that it is judged by."""

    training: Rows
    held: Rows


class Trial(NamedTuple):
    """One recipe's boosters, cut back to their best round.

    ``raw`` has their predictions for the held rows, fold after fold. ``scores`` has the mean over
    the folds of the training and the validation score, before the first round and after each.
    """

    boosters: list[Booster]
    raw: Floats
    scores: Floats
    was_cut: bool = False  # whether a callback stopped it before its time


def draw_folds(problem: Problem, n_folds: int, share: float, seed: int) -> list[Fold]:
    """Hold out ``share`` of the rows in each fold, evenly over the classes or the targets.

    Every class keeps a row to train on. Folds overlap only if they must.
    """
    rows = problem.rows
    n_rows, y = len(rows.y), rows.y[:, 0]
    places = np.empty(n_rows)
    order = np.lexsort((uniforms(Stream.HOLD_OUT.seed(seed), 0, n_rows), y))
    places[order] = (np.arange(n_rows) * _GOLDEN + uniforms(seed, 0, 1)) % 1
    folds = []
    for number in range(n_folds):
        is_held = (places - number / n_folds) % 1 < share
        if problem.classes is not None:
            is_held &= np.isin(y, y[~is_held])
        if is_held.all() or not is_held.any():
            raise ValueError(
                f"n_folds={n_folds} leaves a fold with no rows to train on or none to validate on, "
                f"with n_samples={n_rows}. Lower it, or change validation_fraction."
            )
        folds.append(Fold(rows.take(np.flatnonzero(~is_held)), rows.take(np.flatnonzero(is_held))))
    return folds


@contextmanager
def side_by_side(n_threads: int) -> Iterator[Mapper]:
    """Provide a ``map`` over some threads. Work that has not begun is dropped on an error."""
    if n_threads == 1:
        yield map
        return
    pool = ThreadPoolExecutor(n_threads)
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)


class _Member:
    def __init__(self, fold: Fold, n_categories: NDArray[np.int32], config: Config) -> None:
        self.driver = Driver(Shards.of(fold.training), n_categories, config)
        self.watched = self.driver.watch(Shards.of(fold.held))
        self.scores = [self._score()]

    def _score(self) -> tuple[float, float]:
        return -self.driver.train_loss, -self.watched.loss()

    def advance(self, n_rounds: int) -> None:
        while self.driver.n_rounds < n_rounds:
            self.driver.step()
            self.scores.append(self._score())


def boost_folds(
    folds: list[Fold],
    n_categories: NDArray[np.int32],
    config: Config,
    most_rounds: int,
    patience_for: Callable[[list[float]], Patience],
    apply: Mapper,
    progress: Progress,
    model_of: Callable[[list[Booster], Floats], Any],
    label: dict[str, int],
) -> Trial:
    """Each fold draws from a seed of its own. ``patience_for`` takes the scores so far.

    Each round is a step of ``progress``, shown under ``label``. ``model_of`` takes the boosters
    and the scores up to a round.
    """

    def start(number: int) -> _Member:
        own = replace(config, seed=Stream.FOLDS.seed(config.seed, number))
        return _Member(folds[number], n_categories, own)

    members: list[_Member] = list(apply(start, range(len(folds))))
    shares = [member.watched.weight for member in members]

    def pooled(round_: int) -> list[float]:
        by_kind = zip(*(member.scores[round_] for member in members), strict=True)
        return [sum(map(float.__mul__, scores, shares)) / sum(shares) for scores in by_kind]

    scores = [pooled(0)]
    patience = patience_for([scores[0][1]])

    def first(n_rounds: int) -> list[Booster]:
        return [member.driver.booster().first(n_rounds) for member in members]

    def so_far() -> Any:
        return model_of(first(len(scores) - 1), np.array(scores))

    def goes_on() -> bool:
        return len(scores) <= most_rounds and not patience.is_exhausted

    while goes_on():
        progress.begin(so_far if len(scores) > 1 else None)
        if len(scores) > members[0].driver.n_rounds:
            goal = min(most_rounds, len(scores) - 1 + _ROUNDS_AT_A_TIME)
            list(apply(lambda member, goal=goal: member.advance(goal), members))  # type: ignore[misc]
        scores.append(pooled(len(scores)))
        train, validation = scores[-1]
        patience.record(validation)
        if progress.end(so_far, {**label, "train score": train, "validation score": validation}):
            break
    boosters = first(patience.best_round)
    raw = [
        booster.raw(for_prediction(fold.held.table()), config.n_jobs)
        for booster, fold in zip(boosters, folds, strict=True)
    ]
    kept = np.array(scores[: patience.best_round + 1])
    return Trial(boosters, np.concatenate(raw), kept, was_cut=goes_on())
