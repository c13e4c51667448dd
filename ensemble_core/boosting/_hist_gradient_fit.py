"""How ``HistGradientBoostingClassifier`` and ``HistGradientBoostingRegressor`` run the driver."""

import math
from collections.abc import Callable
from copy import copy
from typing import Any, ClassVar, Self

import numpy as np

from .._base import fit_method
from .._ensemble.boosted_model import BoostedModel
from .._ensemble.scoring import RECORDS, round_scorers, scores_at
from .._gbdt import Config, Driver, Loss
from .._gbdt.dataset import Examples, Problem
from .._gbdt.defaults import LEAST_HESSIAN
from .._gbdt.interactions import read_interactions
from .._gbdt.params import PLAIN_RULES
from .._progress import Progress, Running, track
from .._tree.config import TreeConfig
from .._tree.params import read_directions, seed_of
from .._utils.params import NONE, REPEATS, fraction, integer, real

SHARED_RULES = {
    **PLAIN_RULES,
    "max_iter": REPEATS,
    "max_leaf_nodes": integer(2) | NONE,
    "max_depth": integer(1) | NONE,
    "min_samples_leaf": integer(1),
    "l2_regularization": real(0.0),
    "max_features": fraction("right"),
    "max_bins": integer(2, 255),
}
_ROWS_TO_STOP_EARLY = 10_000
_CATEGORY_SUPPORT = 10


class HistGradientBoosting(BoostedModel):
    """The fit that the two public classes share; each adds its parameters and its losses."""

    _rules: ClassVar = SHARED_RULES
    _seed: int

    def _loss(self, problem: Problem) -> Loss:
        raise NotImplementedError

    @fit_method
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Boost on the rows of ``X`` and their targets ``y``.

        Early stopping watches ``X_val``, ``y_val`` and ``sample_weight_val`` if they are given.
        """
        self._check_validation_rows(X_val, y_val, sample_weight_val)
        resumes = self.warm_start and hasattr(self, "_booster")
        problem = self._read_problem(
            X,
            y,
            sample_weight,
            resumes=resumes,
            class_weight=getattr(self, "class_weight", None),
            categorical_features=self.categorical_features,
        )
        if not resumes:
            self._seed = seed_of(self.random_state)
        elif self.max_iter < self.n_iter_:
            raise ValueError(
                f"max_iter={self.max_iter} must be larger than or equal to "
                f"n_iter_={self.n_iter_} when warm_start==True"
            )
        config = self._config(problem)
        stops = self.early_stopping
        if isinstance(stops, str):
            stops = X_val is not None or problem.n_rows > _ROWS_TO_STOP_EARLY
        self.do_early_stopping_ = bool(stops)
        training: Examples = problem
        held = None if X_val is None else problem.read_more(X_val, y_val, sample_weight_val)
        if stops and held is None and self.validation_fraction is not None:
            training, held = problem.hold_out(self.validation_fraction, self._seed)
        previous = self._booster if resumes else None
        driver = Driver(training.shards(), problem.schema.n_categories, config, previous)
        scorers = (
            round_scorers(self, self.scoring, problem, driver, training, held) if stops else {}
        )
        data = X, y, sample_weight
        with track(self, data, "round", self.max_iter, done=driver.n_rounds) as progress:
            self._boost(problem, driver, scorers, progress)
        return self

    def _check_validation_rows(self, X_val: Any, y_val: Any, weights: Any) -> None:
        if X_val is None and (y_val is not None or weights is not None):
            given = "sample_weight_val" if y_val is None else "y_val"
            raise ValueError(f"{given} is provided, but X_val was not provided.")
        if X_val is not None and y_val is None:
            raise ValueError("X_val is provided, but y_val was not provided.")
        if X_val is not None and not self.early_stopping:
            raise ValueError(
                "X_val and y_val are passed to fit while at the same time early_stopping is "
                "False. Nothing would read them: turn it on, or leave them out."
            )

    def _config(self, problem: Problem) -> Config:
        loss, schema = self._loss(problem), problem.schema
        tree_config = TreeConfig(
            "newton",
            max_depth=self.max_depth,
            max_leaf_nodes=self.max_leaf_nodes,
            min_samples_leaf=self.min_samples_leaf,
            min_child_weight=LEAST_HESSIAN,
            reg_lambda=problem.as_given_limit(self.l2_regularization),
            max_features=math.ceil(self.max_features * schema.n_features),
            monotonic_cst=read_directions(self.monotonic_cst, schema),
            interaction_sets=read_interactions(self.interaction_cst, schema),
        )
        return Config(
            loss,
            tree_config,
            learning_rate=self.learning_rate,
            max_bins=self.max_bins,
            category_smoothing=_CATEGORY_SUPPORT,
            min_category_rows=_CATEGORY_SUPPORT,
            seed=self._seed,
            n_jobs=self.n_jobs,
        )

    def _should_stop(self, scores: list[float]) -> bool:
        """Tell whether none of the last scores beats the one before them."""
        if len(scores) <= self.n_iter_no_change:
            return False
        is_error = isinstance(self.scoring, str) and self.scoring.startswith(("loss", "neg_"))
        unit = abs(scores[0]) if is_error and self.loss == "squared_error" else 1.0
        before, *recent = scores[-self.n_iter_no_change - 1 :]
        return not any(score > before + self.tol * unit for score in recent)

    def _boost(
        self,
        problem: Problem,
        driver: Driver,
        scorers: dict[str, Callable[[], float]],
        progress: Progress,
    ) -> None:
        """Run the rounds. The last of the scorers, if there are any, decides when to stop."""
        records = {name: list(getattr(self, name)) if driver.n_rounds else [] for name in RECORDS}
        for name, score in scorers.items():
            records[name] = records[name] or [score()]
        running, current = Running(problem.X), {name: records[name] for name in scorers}

        def settle(model: Self) -> Self:
            model.n_iter_ = driver.n_rounds
            model.train_score_, model.validation_score_ = map(np.array, records.values())
            return model._set_fitted(driver.booster(), problem)

        def so_far() -> HistGradientBoosting:
            return settle(copy(self))._following(running, problem.X)

        while driver.n_rounds < self.max_iter:
            progress.begin(so_far)
            driver.step()
            for name, score in scorers.items():
                records[name].append(score())
            if progress.end(so_far, scores_at(current, -1) if self.verbose else None):
                break
            if scorers and self._should_stop(records[list(scorers)[-1]]):
                break
        settle(self)
