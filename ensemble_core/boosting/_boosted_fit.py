"""The fit of ``BoostedTreesClassifier`` and ``BoostedTreesRegressor``."""

from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from .._base import fit_method
from .._ensemble.boosted_model import BoostedModel
from .._ensemble.scoring import Scoring, add_scoring, label_of
from .._gbdt.calibration import with_held_out_quantiles, with_training_total
from .._gbdt.config import Config, Stream
from .._gbdt.cv import Candidate, CVEnsemble, fit_ensemble
from .._gbdt.dataset import Dataset
from .._gbdt.defaults import (
    FitPlan,
    Recipe,
    ResolvedParams,
    is_word,
    needs_grouping,
    needs_values,
    resolve,
)
from .._gbdt.folds import predict_out_of_fold
from .._gbdt.model import Booster
from .._gbdt.objective import Objective
from .._gbdt.params import SHARED_RULES, WEIGHED, config_from
from .._gbdt.robustness import clip_wild_targets, with_capped_weights, within_reach
from .._gbdt.table_stats import measure_table
from .._gbdt.train import Observer, train
from .._gbdt.trainer import Trainer, with_bins
from .._native._rounds import Rounds
from .._native._stopping import EarlyStopping
from .._progress import Data, track
from .._tree.params import seed_of
from .._utils.params import check_params

# Rounds that cost held-out blocks next to nothing still help rows that lie among the known ones.
_BLOCK_SLACK = 0.03


def _early_stopping(
    p: ResolvedParams,
    objective: Objective,
    metric: int,
    earlier: list[float],
    is_gain: bool = False,
    slack: float = 0.0,
) -> EarlyStopping:
    options = {"is_gain": is_gain, "is_relative": objective.link in ("identity", "exp")}
    return EarlyStopping(metric, p["n_iter_no_change"], p["tol"], earlier, slack=slack, **options)


def _clips_targets(recipe: Recipe, objective: Objective, dataset: Dataset) -> bool:
    """At the defaults, under the losses of a mean, where one target can outweigh all the others."""
    is_mean = dataset.classes is None and not (objective.refits_leaves or objective.function)
    return (
        is_mean and "n_estimators" in recipe.is_open and dataset.is_local and dataset.n_rows >= 20
    )


def _described(dataset: Dataset, recipe: Recipe, weight: float, n_iter: int) -> ResolvedParams:
    """Return an entry of ``recipes_``: the values that were used, given or chosen."""
    used = {name: recipe.params[name] for name in recipe.choices if name != "random_state"}
    for name in recipe.is_open.intersection(WEIGHED):  # on the scale of the given weights
        used[name] /= dataset.as_given_limit(1.0)
    return used | {"weight": weight, "n_iter": n_iter}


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

    def _objective(self, p: ResolvedParams, dataset: Dataset) -> Objective:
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

        ``X_val``, ``y_val`` and ``sample_weight_val`` are rows to score after each round, in place
        of a random part of ``X``.
        """
        if (X_val is None) != (y_val is None) or (X_val is None and sample_weight_val is not None):
            raise ValueError("X_val and y_val must be given together, with any sample_weight_val.")
        resumes = self.warm_start and hasattr(self, "_booster")
        dataset = self._read_dataset(
            X,
            y,
            sample_weight,
            resumes=resumes,
            multi_output=self._task == "regression",
            class_weight=getattr(self, "class_weight", None),
            categorical_features=self.categorical_features,
        )
        # Arithmetic on NumPy's narrow scalars would overflow or round.
        given = {name: getattr(self, name) for name in self._rules}
        given = {k: v.item() if isinstance(v, np.generic) else v for k, v in given.items()}
        has_validation = X_val is not None
        needs = needs_grouping(given, has_validation), needs_values(given)
        stats = measure_table(dataset, self.loss, *needs, self.n_jobs)
        if not resumes:
            plan = resolve(given, stats, has_validation, seed_of(self.random_state))
            self._choices, self._n_blended = plan.recipes[0].choices, 0
        else:
            plan = FitPlan([Recipe.of(given, self._choices)], 1)
            self._check_resumed(plan.recipes[0].params)
        first = plan.recipes[0]
        objective = self._objective(first.params, dataset)
        configs = [
            replace(config_from(p, objective, dataset, is_open), features=stats.features)
            for p, _, is_open, _ in plan.recipes
        ]
        if first.params["early_stopping"] and stats.grouping.has_groups:
            dataset = dataset.grouped(stats.grouping, merges=plan.n_folds > 1)
        if plan.n_folds > 1:
            dataset = with_bins(dataset, configs[0])
        held = dataset.read_more(X_val, y_val, sample_weight_val) if has_validation else None
        if _clips_targets(first, objective, dataset):
            objective.check_targets(dataset)
            predict = partial(predict_out_of_fold, configs[0])
            dataset = replace(dataset, y=clip_wild_targets(dataset, predict))
            held = held and replace(held, y=within_reach(held.y, dataset.y))
        data = X, y, sample_weight
        if plan.n_folds > 1:
            return self._fit_folds(dataset, data, plan, configs)
        return self._fit_alone(dataset, held, data, first, configs[0], resumes)

    def _check_resumed(self, p: ResolvedParams) -> None:
        if p["n_folds"] > 1:
            raise ValueError(
                f"warm_start adds rounds on all the rows, so n_folds={p['n_folds']} must be 1."
            )
        if p["n_estimators"] < self.n_iter_:
            raise ValueError(
                f"n_estimators={p['n_estimators']} must be at least n_iter_={self.n_iter_} when "
                "warm_start=True."
            )

    def _fit_folds(
        self, dataset: Dataset, data: Data, plan: FitPlan, configs: list[Config]
    ) -> Self:
        size = plan.recipes[0].params["validation_fraction"]
        share = size / dataset.n_rows if isinstance(size, int) else size
        slack = _BLOCK_SLACK if plan.refits else 0.0
        candidates = [
            Candidate(
                config,
                p["n_estimators"],
                partial(_early_stopping, p, config.objective, slack=slack),
                screens,
            )
            for (p, _, _, screens), config in zip(plan.recipes, configs, strict=True)
        ]

        def set_fitted(model: Self, ensemble: CVEnsemble) -> Self:
            results = zip(plan.recipes, ensemble.weights, ensemble.n_rounds, strict=True)
            model.recipes_ = [_described(dataset, *result) for result in results]
            model._n_blended = len(plan.recipes)
            model.n_iter_, model.do_early_stopping_ = max(ensemble.n_rounds), True
            model.train_score_, model.validation_score_ = np.ascontiguousarray(-ensemble.losses.T)
            # A warm start has no rows left to stop on: the folds have learned from them all.
            alone = {"n_folds": 1, "early_stopping": False, "n_estimators": model.n_iter_}
            model._choices = model._choices | alone | {"rate_growth": 0.0}
            return model._set_fitted(ensemble.booster, dataset)

        snapshots = partial(self._snapshots, dataset.X, set_fitted)
        with track(self, data, "round", sum(each.n_rounds for each in candidates)) as progress:
            ensemble = fit_ensemble(
                dataset, candidates, plan.n_folds, share, plan.refits, progress, snapshots
            )
            set_fitted(self, ensemble)
            progress.figures = {"validation score": self.validation_score_[-1]}
        return self

    def _scoring(
        self, p: ResolvedParams, trainer: Trainer, held: Dataset | None, by_output: bool
    ) -> Scoring:
        if not (callable(p["loss"]) and is_word(p["scoring"], "loss")):
            return add_scoring(self, p["scoring"], trainer, held, by_output)
        if p["early_stopping"] or held is not None:
            raise ValueError(
                "A loss function gives only derivatives, so it needs `scoring` to stop early or to "
                "score X_val."
            )
        return Scoring()

    def _earlier_scores(
        self, trainer: Trainer, scoring: Scoring, values: list[float]
    ) -> tuple[dict[str, list[float]], list[float]]:
        """Return each record up to now, and the scores that the last one's rounds must beat."""
        records: dict[str, list[float]] = {}
        comparable: list[float] = []
        unknown = [np.nan] * trainer.n_rounds
        for name, value in zip(scoring.names, values, strict=False):
            earlier = getattr(self, name).tolist() if trainer.n_rounds else []
            now = scoring.sign * value
            records[name] = [*(earlier[:-1] or unknown), now]
            # A warm start on other rows, or by another score, must not be judged by the old ones.
            comparable = records[name] if earlier[-1:] == [now] else [*unknown, now]
        return records, comparable

    def _fit_alone(
        self, dataset: Dataset, held: Dataset | None, data: Data, recipe: Recipe, config: Config,
        resumes: bool,
    ) -> Self:  # fmt: skip
        p, training, objective = recipe.params, dataset, config.objective
        if held is None and p["early_stopping"] and p["validation_fraction"] is not None:
            seed = Stream.HOLD_OUT.seed(config.seed)
            training, held = dataset.hold_out(p["validation_fraction"], seed)
            held = with_capped_weights(held, objective.link)(held)
        trainer = Trainer(training, config, self._booster if resumes else None)
        by_output = objective.n_parts > 1 and is_word(p["scoring"], "loss") and p["early_stopping"]
        scoring = self._scoring(p, trainer, held, by_output)
        values, last = trainer.native.measure_now(), len(scoring.names) - 1
        earlier, comparable = self._earlier_scores(trainer, scoring, values)
        followed = {last: [scoring.sign * score for score in comparable]}
        if by_output:  # each stops as it would alone
            unknown = [np.nan] * trainer.n_rounds
            followed = {k: [*unknown, values[k]] for k in range(last + 1, len(values))}
        stopping = [
            _early_stopping(p, objective, metric, so_far, scoring.sign > 0)
            for metric, so_far in followed.items()
            if p["early_stopping"]
        ]
        blended = self.recipes_[: self._n_blended] if self._n_blended else []

        def set_fitted(model: Self, rounds: Rounds, booster: Booster | None = None) -> Self:
            booster = booster or trainer.booster()
            model.n_iter_, model.do_early_stopping_ = len(booster.rounds), bool(stopping)
            for name, scores in scoring.records(earlier, rounds).items():
                setattr(model, name, scores[: model.n_iter_ + 1])
            n_own = model.n_iter_ - max([0, *(each["n_iter"] for each in blended)])
            model.recipes_ = [*blended, _described(dataset, recipe, 1.0, n_own)]
            return model._set_fitted(booster, dataset)

        with track(self, data, "round", p["n_estimators"], done=trainer.n_rounds) as progress:
            observer = Observer(progress, self._snapshots(dataset.X, set_fitted), scoring.figures)
            rounds = train([trainer], p["n_estimators"], stopping, observer, needs_all=True)
            counts = [rule.best_round for rule in stopping] or [rounds.n_rounds]
            booster = with_held_out_quantiles(
                trainer.booster().first_by_output(counts), held, config
            )
            set_fitted(self, rounds, with_training_total(booster, dataset, config))
            if stopping:
                scores = {label_of(name): getattr(self, name)[-1] for name in scoring.names}
                progress.figures = {"kept": self.n_iter_, **scores}
        return self
