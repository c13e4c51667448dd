"""How ``BoostedTreesClassifier`` and ``BoostedTreesRegressor`` turn their parameters into a fit."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, ClassVar, Self

import numpy as np

from .._base import fit_method
from .._data import CATEGORICAL_FEATURES
from .._params import (
    ARRAY_LIKE,
    BOOLEAN,
    CALLABLE,
    COUNT,
    N_JOBS,
    NONE,
    RANDOM_STATE,
    VERBOSE,
    fraction,
    instance,
    integer,
    one_of,
    real,
)
from ..tree._growing import Growth
from ..tree._settings import GROWTH_RULES, read_directions, seed_of
from ._base import BoostedModel
from ._driver import Config, Driver, Loss, Sampling, Shards
from ._interactions import INTERACTION_CST, read_interactions
from ._problem import Examples, Problem
from ._scoring import Patience, round_scorer

AUTO = one_of("auto")
_SHARE = real(0.0, 1.0, "right")
# With fewer rows, a validation score is too noisy to be worth the rows that it takes.
_ROWS_TO_STOP_EARLY = 2000
# Among many categories, ordering the rare ones by their own gradients would fit their noise.
_FEW_CATEGORIES = 32

SHARED_RULES = {
    "n_estimators": COUNT | AUTO,
    "learning_rate": real(0.0, closed="neither"),
    "max_depth": COUNT | AUTO | NONE,
    "max_leaves": integer(2) | AUTO | NONE,
    "min_child_weight": real(0.0),
    "min_samples_leaf": COUNT | AUTO,
    "reg_lambda": real(0.0),
    "reg_alpha": real(0.0),
    "leaf_penalty": real(0.0),
    "max_delta_step": real(0.0) | AUTO | NONE,
    "grow_policy": one_of("depthwise", "leafwise", "symmetric"),
    "tree_method": one_of("hist", "exact"),
    "max_bins": integer(2, 65535),
    "subsample": _SHARE | AUTO,
    "sampling_method": one_of("uniform", "goss", "mvs"),
    "top_rate": real(0.0, 1.0, "left"),
    "other_rate": _SHARE,
    "colsample_bytree": _SHARE,
    "colsample_bylevel": _SHARE,
    "colsample_bynode": _SHARE,
    "categorical_features": CATEGORICAL_FEATURES,
    "categorical_method": one_of("auto", "partition", "ordered_target"),
    "monotonic_cst": GROWTH_RULES["monotonic_cst"],
    "interaction_cst": INTERACTION_CST,
    "base_score": real() | ARRAY_LIKE | NONE,
    "early_stopping": BOOLEAN | AUTO,
    "n_iter_no_change": COUNT,
    "tol": real(0.0),
    "validation_fraction": fraction("neither") | COUNT | NONE,
    "scoring": instance(str) | CALLABLE | NONE,
    "warm_start": BOOLEAN,
    "verbose": VERBOSE,
    "random_state": RANDOM_STATE,
    "n_jobs": N_JOBS,
}


def _is(value: Any, word: str) -> bool:
    return isinstance(value, str) and value == word


def _column_counts(p: SimpleNamespace, n_features: int) -> list[int | None]:
    """Each share applies to what the one before left."""
    counts: list[int | None] = []
    for share in (p.colsample_bytree, p.colsample_bylevel, p.colsample_bynode):
        n_features = max(1, int(share * n_features + 1e-9))
        counts.append(None if share == 1 else n_features)
    return counts


def _config(p: SimpleNamespace, loss: Loss, problem: Problem) -> Config:
    directions = read_directions(p.monotonic_cst, problem.schema)
    if (
        directions is not None
        and directions.any()
        and loss.kind == "softmax"
        and loss.n_outputs > 1
    ):
        raise ValueError("Monotonic constraints are not supported for multiclass classification.")
    per_tree, per_level, per_node = _column_counts(p, problem.schema.n_features)
    growth = Growth(
        "newton",
        max_depth=p.max_depth,
        max_leaf_nodes=p.max_leaves,
        min_samples_leaf=p.min_samples_leaf,
        min_child_weight=p.min_child_weight,
        reg_lambda=p.reg_lambda,
        reg_alpha=p.reg_alpha,
        leaf_penalty=p.leaf_penalty,
        max_delta_step=p.max_delta_step,
        features_per_level=per_level,
        max_features=per_node,
        monotonic_cst=directions,
        interaction_sets=read_interactions(p.interaction_cst, problem.schema),
    )
    return Config(
        loss,
        growth,
        learning_rate=p.learning_rate,
        tree_method=p.tree_method,
        grow_policy=p.grow_policy,
        max_bins=p.max_bins,
        sampling=Sampling(p.sampling_method, p.subsample, p.top_rate, p.other_rate),
        features_per_tree=per_tree,
        categorical_method=p.categorical_method,
        base_score=p.base_score,
        seed=p.random_state,
        n_jobs=p.n_jobs,
    )


class BoostedTrees(BoostedModel):
    """The fit that the two public classes share; each adds its parameters and its losses."""

    _rules: ClassVar = SHARED_RULES
    _choices: dict[str, Any]  # what "auto" and the random state came to at the first fit

    def _loss(self, p: SimpleNamespace, problem: Problem) -> Loss:
        raise NotImplementedError

    def _choose(self, problem: Problem, has_validation: bool) -> dict[str, Any]:
        """Return a value for each parameter that can be "auto", and the seed."""
        n_rows, is_leafwise = len(problem.rows.y), self.grow_policy == "leafwise"
        can_score = not (callable(self.loss) and _is(self.scoring, "loss"))
        has_many_categories = problem.schema.n_categories.max() > _FEW_CATEGORIES
        stops = self.early_stopping
        if _is(stops, "auto"):
            is_open_ended = _is(self.n_estimators, "auto") and n_rows >= _ROWS_TO_STOP_EARLY
            stops = has_validation or (can_score and is_open_ended)
        return {
            "early_stopping": bool(stops),
            "n_estimators": 1000 if stops else 100,
            "max_depth": None if is_leafwise else 6,
            "max_leaves": 31 if is_leafwise else None,
            "min_samples_leaf": min(20, max(1, n_rows // 50)),
            # Under a log link a Newton step can overshoot by any amount.
            "max_delta_step": 1.0 if self.loss in ("poisson", "gamma", "tweedie") else None,
            "subsample": 0.8 if self.sampling_method == "mvs" else 1.0,
            "categorical_method": "ordered_target" if has_many_categories else "partition",
            "random_state": seed_of(self.random_state),
        }

    def _settings(self) -> SimpleNamespace:
        given = self.get_params(deep=False).items()
        # Arithmetic on NumPy's narrow scalars would overflow or round.
        params = {name: v.item() if isinstance(v, np.generic) else v for name, v in given}
        chosen = {name: v for name, v in self._choices.items() if _is(params[name], "auto")}
        return SimpleNamespace(**params | chosen | {"random_state": self._choices["random_state"]})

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

        ``X_val``, ``y_val`` and ``sample_weight_val`` are rows to score after each round, in place
        of a random part of ``X``.
        """
        if (X_val is None) != (y_val is None) or (X_val is None and sample_weight_val is not None):
            raise ValueError("X_val and y_val must be given together, with any sample_weight_val.")
        resumes = self.warm_start and hasattr(self, "_booster")
        problem = self._read_problem(
            X,
            y,
            sample_weight,
            resumes=resumes,
            multi_output=self._task == "regression",
            class_weight=getattr(self, "class_weight", None),
            categorical_features=self.categorical_features,
        )
        if not resumes:
            self._choices = self._choose(problem, X_val is not None)
        p = self._settings()
        if resumes and p.n_estimators < self.n_iter_:
            raise ValueError(
                f"n_estimators={p.n_estimators} must be at least n_iter_={self.n_iter_} when "
                "warm_start=True."
            )
        config = _config(p, self._loss(p, problem), problem)
        training: Examples = problem
        held = None if X_val is None else problem.read_more(X_val, y_val, sample_weight_val)
        if held is None and p.early_stopping and p.validation_fraction is not None:
            training, held = problem.hold_out(p.validation_fraction, config.seed)
        previous = self._booster if resumes else None
        driver = Driver(Shards.of(training.rows), problem.schema.n_categories, config, previous)
        scorers = self._scorers(p, problem, driver, training, held)
        self._boost(p, driver, scorers, is_relative=config.loss.link == "identity")
        return self._adopt(driver.booster().first(self.n_iter_), problem)

    def _scorers(
        self,
        p: SimpleNamespace,
        problem: Problem,
        driver: Driver,
        training: Examples,
        held: Examples | None,
    ) -> dict[str, Callable[[], float]]:
        """Return a function for each record of scores. The last decides when to stop."""
        if callable(p.loss) and _is(p.scoring, "loss"):
            if p.early_stopping or held is not None:
                raise ValueError(
                    "A loss function gives only derivatives, so it needs `scoring` to stop early "
                    "or to score X_val."
                )
            return {}
        sets = {"train_score_": (training, driver.training)}
        if held is not None:
            sets["validation_score_"] = (held, driver.watch(Shards.of(held.rows)))
        return {
            name: round_scorer(self, p.scoring, problem, driver, *rows)
            for name, rows in sets.items()
        }

    def _boost(
        self,
        p: SimpleNamespace,
        driver: Driver,
        scorers: dict[str, Callable[[], float]],
        is_relative: bool,
    ) -> None:
        """Run the rounds, and set ``n_iter_`` and the scores up to it."""
        records, comparable = {}, []
        for name, score in scorers.items():
            earlier, now = getattr(self, name).tolist() if driver.n_rounds else [], score()
            unknown = [np.nan] * driver.n_rounds
            records[name] = [*(earlier[:-1] or unknown), now]
            # A warm start on other rows, or by another score, must not be judged by the old ones.
            comparable = records[name] if earlier[-1:] == [now] else [*unknown, now]
        patience = None
        if p.early_stopping:
            deciding = list(records.values())[-1]
            first = next((score for score in comparable if not np.isnan(score)), 0.0)
            tol = p.tol * (abs(first) if is_relative else 1)
            patience = Patience(p.n_iter_no_change, tol, comparable)
        while driver.n_rounds < p.n_estimators and not (patience and patience.is_exhausted):
            driver.step()
            for name, score in scorers.items():
                records[name].append(score())
            if patience:
                patience.record(deciding[-1])
            if p.verbose:
                scores = (f", {name[:-7]} score {s[-1]:.6g}" for name, s in records.items())
                print(f"Round {driver.n_rounds}", *scores, sep="")
        self.n_iter_ = driver.n_rounds if patience is None else patience.best_round
        self.do_early_stopping_ = bool(p.early_stopping)
        for name in ("train_score_", "validation_score_"):
            setattr(self, name, np.array(records.get(name, [])[: self.n_iter_ + 1]))
