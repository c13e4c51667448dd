"""How ``BoostedTreesClassifier`` and ``BoostedTreesRegressor`` run the driver."""

from collections.abc import Callable
from copy import copy
from functools import partial
from types import SimpleNamespace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from .._base import fit_method
from .._ensemble.boosted_model import BoostedModel
from .._ensemble.scoring import RECORDS, Patience, round_scorers, scores_at
from .._gbdt import Driver, Loss, regression_kind
from .._gbdt.dataset import Examples, Problem
from .._gbdt.defaults import ResolvedParams, Size, choose, is_word, obstacle_to_folds
from .._gbdt.params import SHARED_RULES, WEIGHED, config_from
from .._progress import Data, Progress, Running, track
from .._tree.params import seed_of
from .._utils.params import check_params
from ._committee import Committee, Recipe, fit_committee


def _patience(p: SimpleNamespace, loss: Loss, scores: list[float]) -> Patience:
    return Patience(p.n_iter_no_change, p.tol, scores, is_relative=loss.link == "identity")


class BoostedTrees(BoostedModel):
    """The fit that the two public classes share; each adds its parameters and its losses."""

    _rules: ClassVar = SHARED_RULES
    n_iter_: int
    _choices: ResolvedParams  # what "auto" and the random state came to at the first fit
    _n_blended: int  # the recipes of the first fit's folds, which a warm start leaves as they are
    recipes_: list[ResolvedParams]

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        # What a fit chose for "auto" reaches the engine at a warm start, as a parameter would.
        chosen = dict(state.get("_choices", ()))
        chosen.pop("n_estimators", None)  # the rounds that were kept, which may be none
        check_params(type(self).__name__, self._rules, chosen)

    def apply(self, X: Any) -> NDArray[np.int64]:
        """Return the node that is each row's leaf, of shape (rows, rounds, trees in a round).

        A round's trees are in the order of recipe, fold and output. When a recipe has ended, the
        others move up, and the round is filled with 0.
        """
        features = self._read(X)
        return self._booster.apply(features, self.n_jobs)

    def _loss(self, p: SimpleNamespace, problem: Problem) -> Loss:
        raise NotImplementedError

    def _given(self) -> ResolvedParams:
        # Arithmetic on NumPy's narrow scalars would overflow or round.
        given = self.get_params(deep=False).items()
        return {name: v.item() if isinstance(v, np.generic) else v for name, v in given}

    def _choose(self, problem: Problem, has_validation: bool) -> list[ResolvedParams]:
        """Return, for each recipe, the seed and a value for each parameter that can be "auto"."""
        n_classes = 0 if problem.classes is None else len(problem.classes)
        size = Size(
            problem.n_rows,
            problem.schema.n_features,
            n_classes if n_classes > 2 else problem.n_targets,
            int(problem.schema.n_categories.max()),
            problem.evidence(regression_kind(self.loss).targets == "counts"),
            problem.is_local,
        )
        seed = {"random_state": seed_of(self.random_state)}
        return [choices | seed for choices in choose(self._given(), size, has_validation)]

    def _left_open(self, choices: ResolvedParams) -> ResolvedParams:
        given = self._given()
        given["rate_growth"] = given["learning_rate"]  # a rate that the user gives does not grow
        return {name: value for name, value in choices.items() if is_word(given[name])}

    def _settings(self, choices: ResolvedParams) -> SimpleNamespace:
        seed = {"random_state": choices["random_state"]}
        given = self._given() | {"rate_growth": 0.0}
        return SimpleNamespace(**given | self._left_open(choices) | seed)

    def _recipe(
        self, problem: Problem, choices: ResolvedParams, weight: float, n_iter: int
    ) -> ResolvedParams:
        """Return an entry of ``recipes_``: the values that were used, given or chosen."""
        settings = vars(self._settings(choices))
        used = {name: settings[name] for name in choices if name != "random_state"}
        for name in self._left_open(choices).keys() & WEIGHED:  # on the scale of the given weights
            used[name] /= problem.as_given_limit(1.0)
        return used | {"weight": weight, "n_iter": n_iter}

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
        data = X, y, sample_weight
        if not resumes:
            recipes = self._choose(problem, X_val is not None)
            self._choices, self._n_blended = recipes[0], 0
            if self._choices["n_folds"] > 1:
                return self._fit_committee(problem, data, recipes, X_val is not None)
        p = self._settings(self._choices)
        if p.n_folds > 1:
            raise ValueError(
                f"warm_start adds rounds on all the rows, so n_folds={p.n_folds} must be 1."
            )
        if resumes and p.n_estimators < self.n_iter_:
            raise ValueError(
                f"n_estimators={p.n_estimators} must be at least n_iter_={self.n_iter_} when "
                "warm_start=True."
            )
        config = config_from(p, self._loss(p, problem), problem, self._left_open(self._choices))
        training: Examples = problem
        held = None if X_val is None else problem.read_more(X_val, y_val, sample_weight_val)
        if held is None and p.early_stopping and p.validation_fraction is not None:
            training, held = problem.hold_out(p.validation_fraction, config.seed)
        previous = self._booster if resumes else None
        driver = Driver(training.shards(), problem.schema.n_categories, config, previous)
        scorers = self._scorers(p, problem, driver, training, held)
        with track(self, data, "round", p.n_estimators, done=driver.n_rounds) as progress:
            self._boost(p, problem, driver, scorers, config.loss, progress)
        return self

    def _fit_committee(
        self, problem: Problem, data: Data, recipes: list[ResolvedParams], has_validation: bool
    ) -> Self:
        settings = [self._settings(choices) for choices in recipes]
        first, loss = settings[0], self._loss(settings[0], problem)
        if obstacle := obstacle_to_folds(vars(first), first.early_stopping, has_validation):
            raise ValueError(f"n_folds={first.n_folds} cannot be combined with {obstacle}.")
        size = first.validation_fraction
        share = size / problem.n_rows if isinstance(size, int) else size
        chosen = self._left_open(recipes[0])
        plans = [
            Recipe(
                config_from(p, loss, problem, chosen), p.n_estimators, partial(_patience, p, loss)
            )
            for p in settings
        ]

        def model_of(committee: Committee) -> BoostedTrees:
            return copy(self)._adopt_committee(committee, recipes, problem)

        with track(self, data, "round", sum(plan.most_rounds for plan in plans)) as progress:
            committee = fit_committee(problem, plans, first.n_folds, share, progress, model_of)
            self._adopt_committee(committee, recipes, problem)
            progress.figures = {"validation score": self.validation_score_[-1]}
        return self

    def _adopt_committee(
        self, committee: Committee, recipes: list[ResolvedParams], problem: Problem
    ) -> Self:
        results = zip(recipes, committee.weights, committee.n_rounds, strict=True)
        self.recipes_ = [self._recipe(problem, *result) for result in results]
        self._n_blended = len(recipes)
        self.n_iter_, self.do_early_stopping_ = max(committee.n_rounds), True
        self.train_score_, self.validation_score_ = committee.scores.T.copy()
        # A warm start has no rows left to stop on: the committee has learned from them all.
        alone = {"n_folds": 1, "early_stopping": False, "n_estimators": self.n_iter_}
        self._choices = self._choices | alone | {"rate_growth": 0.0}
        return self._set_fitted(committee.booster, problem)

    def _scorers(
        self,
        p: SimpleNamespace,
        problem: Problem,
        driver: Driver,
        training: Examples,
        held: Examples | None,
    ) -> dict[str, Callable[[], float]]:
        """Return a function for each record of scores. The last decides when to stop."""
        if callable(p.loss) and is_word(p.scoring, "loss"):
            if p.early_stopping or held is not None:
                raise ValueError(
                    "A loss function gives only derivatives, so it needs `scoring` to stop early "
                    "or to score X_val."
                )
            return {}
        return round_scorers(self, p.scoring, problem, driver, training, held)

    def _boost(
        self,
        p: SimpleNamespace,
        problem: Problem,
        driver: Driver,
        scorers: dict[str, Callable[[], float]],
        loss: Loss,
        progress: Progress,
    ) -> None:
        """Run the rounds, and become the model of those that are kept."""
        records: dict[str, list[float]] = {}
        comparable: list[float] = []
        for name, score in scorers.items():
            earlier, now = getattr(self, name).tolist() if driver.n_rounds else [], score()
            unknown = [np.nan] * driver.n_rounds
            records[name] = [*(earlier[:-1] or unknown), now]
            # A warm start on other rows, or by another score, must not be judged by the old ones.
            comparable = records[name] if earlier[-1:] == [now] else [*unknown, now]
        patience = _patience(p, loss, comparable) if p.early_stopping else None
        running = Running(problem.X)
        blended = self.recipes_[: self._n_blended] if self._n_blended else []

        def settle(model: Self, n_iter: int) -> Self:
            model.n_iter_, model.do_early_stopping_ = n_iter, bool(p.early_stopping)
            for name in RECORDS:
                setattr(model, name, np.array(records.get(name, [])[: n_iter + 1]))
            n_own = n_iter - max([0, *(recipe["n_iter"] for recipe in blended)])
            model.recipes_ = [*blended, self._recipe(problem, self._choices, 1.0, n_own)]
            return model._set_fitted(driver.booster().first(n_iter), problem)

        def so_far() -> BoostedTrees:
            return settle(copy(self), driver.n_rounds)._following(running, problem.X)

        while driver.n_rounds < p.n_estimators and not (patience and patience.is_exhausted):
            progress.begin(so_far)
            driver.step()
            for name, score in scorers.items():
                records[name].append(score())
            if patience:
                patience.record(list(records.values())[-1][-1])
            if progress.end(so_far, scores_at(records, -1) if p.verbose else None):
                break
        settle(self, driver.n_rounds if patience is None else patience.best_round)
        if patience:
            progress.figures = {"kept": self.n_iter_, **scores_at(records, self.n_iter_)}
