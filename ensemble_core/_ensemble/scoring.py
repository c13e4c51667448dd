"""Score rows after each round, and decide when more rounds have stopped helping."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.metrics import check_scoring

from .._gbdt import Driver, Watched
from .._gbdt.dataset import Examples, Problem
from .._gbdt.defaults import is_word
from .boosted_model import BoostedModel

# A scorer can cost far more than a round, so it sees no more of the training rows than this.
_TRAINING_ROWS_SCORED = 10_000
RECORDS = ("train_score_", "validation_score_")


def _round_scorer(
    model: BoostedModel,
    scoring: Any,
    problem: Problem,
    driver: Driver,
    examples: Examples,
    watched: Watched,
) -> Callable[[], float]:
    """Return a function that scores ``examples`` as of the last round; higher is better.

    ``scoring`` is "loss", for the negative of the mean loss, or anything that scikit-learn takes.
    """
    if is_word(scoring, "loss"):
        return lambda: -(driver.train_loss if watched is driver.training else watched.loss())
    scorer = check_scoring(model, scoring)
    scored: Any = slice(None)
    if watched is driver.training and len(examples.rows.y) > _TRAINING_ROWS_SCORED:
        is_drawn = problem.draw(examples.rows, _TRAINING_ROWS_SCORED, 0, spares_one=False)
        scored = np.flatnonzero(is_drawn)
        examples = examples.take(scored)
    X, y, weights = (
        examples.as_given(),
        problem.targets_as_given(examples.rows),
        examples.rows.weights,
    )
    options = {} if weights is None else {"sample_weight": weights}

    def score() -> float:
        stand_in = model._stand_in(driver.booster(), problem, X, watched.raw()[scored])
        return float(scorer(stand_in, X, y, **options))

    return score


def round_scorers(
    model: BoostedModel,
    scoring: Any,
    problem: Problem,
    driver: Driver,
    training: Examples,
    held: Examples | None,
) -> dict[str, Callable[[], float]]:
    """Return a scorer for the training rows and one for any held out, by their ``RECORDS``."""
    sets = [(training, driver.training)]
    if held is not None:
        sets.append((held, driver.watch(held.shards())))
    scorers = (_round_scorer(model, scoring, problem, driver, *rows) for rows in sets)
    return dict(zip(RECORDS, scorers, strict=False))


def scores_at(records: dict[str, list[float]], round_: int) -> dict[str, float]:
    """Return one round's scores, named for display after the attributes that record them."""
    return {
        name.replace("_", " ").strip(): scores[round_] for name, scores in records.items() if scores
    }


class Patience:
    """Follows scores, the first from before any round, until ``n_rounds`` in a row gain nothing."""

    def __init__(
        self, n_rounds: int, tol: float, scores: Sequence[float], *, is_relative: bool = False
    ) -> None:
        self._n_rounds, self._tol, self._is_relative = n_rounds, tol, is_relative
        self.scores: list[float] = []
        self.best_round = 0
        for score in scores:
            self.record(score)

    def record(self, score: float) -> None:
        """Note the next round's score. The first round is always kept, and NaN never gains."""
        self.scores.append(score)
        best = self.scores[self.best_round]
        tol = self._tol
        if self._is_relative and np.isfinite(best):
            # One huge outlier swells a robust loss, but not what the rounds have gained.
            tol *= min(abs(best), abs(best - self.scores[0]))
        if len(self.scores) == 2 or score > best + tol or best != best:
            self.best_round = len(self.scores) - 1

    @property
    def is_exhausted(self) -> bool:
        """Whether to stop."""
        return len(self.scores) - 1 - self.best_round >= self._n_rounds
