"""The fit that the ``BoostedTrees*`` estimators share."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .._base import fit_method
from .._data import read_groups, warn
from .._data.splits import read_splits
from .._ensemble.boosted_model import BoostedModel
from .._ensemble.scoring import RECORDS, Scoring, add_scoring, label_of, shown_metric
from .._gbdt.calibration import raw_of, with_held_out_quantiles, with_training_total
from .._gbdt.config import Config, Stream
from .._gbdt.cv import Candidate, CVEnsemble, OutOfFold, Search
from .._gbdt.dataset import Dataset
from .._gbdt.defaults import FitPlan, Recipe, needs_grouping, needs_values, resolve
from .._gbdt.folds import Fold, folds_of, make_folds, predict_out_of_fold
from .._gbdt.model import Booster
from .._gbdt.objective import REGRESSION_LOSSES, Objective
from .._gbdt.params import SHARED_RULES, WEIGHED, config_from
from .._gbdt.recipes import NEEDS_NOISE, ResolvedParams, is_word
from .._gbdt.robustness import clip_wild_targets, with_capped_weights, within_reach
from .._gbdt.table_stats import TableStats, measure_table
from .._gbdt.train import Observer, train
from .._gbdt.trainer import Trainer, with_bins
from .._native._rounds import Rounds
from .._native._stopping import EarlyStopping
from .._progress import Data, Pace, track
from .._tree.model import as_targets
from .._tree.params import seed_of
from .._utils.params import check_params
from .._utils.typing import Floats, Ints
from ._starting import earlier_model, mean_offsets, reading_options, starting_booster

# Rounds that cost held-out blocks next to nothing still help rows that lie among the known ones.
_BLOCK_SLACK = 0.03


class Rows(NamedTuple):
    """The arguments of ``fit`` that describe the training rows, or the validation rows."""

    X: Any
    y: Any
    sample_weight: Any
    groups: Any = None

    @property
    def is_empty(self) -> bool:
        """Whether none was given."""
        return all(each is None for each in self)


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
    is_mean = is_mean and objective.loss in REGRESSION_LOSSES
    return (
        is_mean and "n_estimators" in recipe.is_open and dataset.is_local and dataset.n_rows >= 20
    )


def _described(
    dataset: Dataset, recipe: Recipe, weight: float, n_iter: int, config: Config | None = None
) -> ResolvedParams:
    """Return an entry of ``recipes_``: the values that were used, given or chosen."""
    used = {name: recipe.params[name] for name in recipe.choices if name != "random_state"}
    for name in recipe.is_open.intersection(WEIGHED):  # on the scale of the given weights
        used[name] /= dataset.as_given_limit(1.0)
    if config is not None:
        used |= {"learning_rate": config.learning_rate, "rate_growth": config.rate_growth}
    return used | {
        "name": recipe.name + " on useful columns" * recipe.screens,
        "weight": weight,
        "n_iter": n_iter,
    }


def _candidate(recipe: Recipe, config: Config, options: dict[str, Any]) -> Candidate:
    p, is_open = recipe.params, recipe.is_open
    return Candidate(
        config,
        p["n_estimators"],
        partial(_early_stopping, p, config.objective, **options),
        recipe.screens,
        NEEDS_NOISE.get(recipe.name),
        may_slow="learning_rate" in is_open and config.dropout is None,
        limit=np.inf if "n_estimators" in is_open else p["n_estimators"],
    )


def _config(recipe: Recipe, first: Recipe, objective: Objective, dataset: Dataset) -> Config:
    """The trees of all the recipes must read one table, so each has the first's encodings."""
    method = first.params["categorical_method"]
    config = config_from(
        recipe.params | {"categorical_method": method}, objective, dataset, recipe.is_open
    )
    return replace(config, prefers_sets=recipe.params["categorical_method"] != method)


class BoostedTrees(BoostedModel):
    """The fit that the public classes share; each adds its parameters and its losses."""

    _rules: ClassVar = SHARED_RULES
    _serves_rows = True
    _unsaved = ("_out_of_fold",)
    __metadata_request__fit: ClassVar = {"groups": True}  # an outer splitter's bind our folds too
    n_iter_: int
    _out_of_fold: tuple[int, Ints, Floats]  # the rows of X, and the fields of ``OutOfFold``
    _choices: ResolvedParams  # what "auto" and the random state came to at the first fit
    _n_blended: int  # the recipes of the first fit's folds, which a warm start leaves as they are
    _later_scores: dict[str, Floats]  # by record: those of the rounds that were dropped
    recipes_: list[ResolvedParams]

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        # What a fit chose for "auto" reaches the engine at a warm start, as a parameter would.
        chosen = dict(state.get("_choices", ()))
        chosen.pop("n_estimators", None)  # the rounds that were kept, which may be none
        check_params(type(self).__name__, self._rules, chosen)

    def apply(self, X: Any) -> NDArray[np.int64]:
        """Return the node that is each row's leaf, of shape (rows, rounds, trees in a round).

        A round's trees are in the order of recipe and output. When a recipe has ended, the
        others move up, and the round is filled with 0.
        """
        features = self._read(X)
        return self._booster.apply(features, self.n_jobs)

    @property
    def oof_prediction_(self) -> Floats:
        """Each training row's prediction by the folds that did not see it; NaN if there were none.

        A classifier gives probabilities.
        """
        self._fitted_schema()
        if "_out_of_fold" not in vars(self):
            raise AttributeError("oof_prediction_ is not kept by save, nor made by a fit on Dask.")
        n_rows, places, raw = self._out_of_fold
        values = self._booster.respond(np.ascontiguousarray(raw))
        filled = np.full((n_rows, values.shape[1]), np.nan)
        filled[places] = values
        return filled if getattr(self, "_keeps_columns", True) else as_targets(filled)

    def _keep_out_of_fold(self, dataset: Dataset, found: OutOfFold | None) -> None:
        self.__dict__.pop("_out_of_fold", None)
        if dataset.is_local:
            nothing = np.empty(0, np.int64), np.empty((0, self._booster.n_outputs))
            self._out_of_fold = dataset.n_given, *(found or OutOfFold(*nothing))

    def _objective(self, p: ResolvedParams, dataset: Dataset) -> Objective:
        raise NotImplementedError

    def _read_rows(self, read: Callable[..., Dataset], rows: Rows) -> Dataset:
        """Complete what ``read`` makes of X, y and the weights, for training or for validation."""
        dataset = read(rows.X, rows.y, rows.sample_weight)
        if rows.groups is None:
            return dataset
        return dataset.in_groups(dataset.own_rows(read_groups(rows.groups, dataset.n_given)))

    def _splits(self, dataset: Dataset, rows: Rows) -> list[NDArray[np.bool_]]:
        """Return the splits of ``cv``, over all the rows of X."""
        y = rows.y if hasattr(rows.y, "__len__") else np.asarray(rows.y)
        return read_splits(self.cv, rows.X, y, rows.groups, dataset.classes is not None)

    def _prepared(self, config: Config, dataset: Dataset, previous: Any) -> Objective:
        """Return the objective, with any parameter that is fitted before the trees are."""
        return config.objective

    @fit_method
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        init_model: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Boost on the rows of ``X`` and their targets ``y``.

        Parameters
        ----------
        X, y, sample_weight
        groups : array-like of shape (rows,), optional
            Rows of one group are never on both sides of a split, and do not see each other's
            targets in an encoding. With ``cv``, the splitter is given them.
        init_model : fitted gradient booster, optional
            The model to add ``n_estimators`` rounds to. It stays as it is.
        X_val, y_val, sample_weight_val : optional
            Rows to score after each round, in place of a part of ``X``.
        """
        held = Rows(X_val, y_val, sample_weight_val)
        return self._fit(Rows(X, y, sample_weight, groups), held, init_model)

    def _fit(self, rows: Rows, held_rows: Rows, init_model: Any) -> Self:
        has_validation = held_rows.X is not None
        if has_validation != (held_rows.y is not None) or not (
            has_validation or held_rows.is_empty
        ):
            raise ValueError("X_val and y_val must be given together, with any sample_weight_val.")
        resumes = self.warm_start and hasattr(self, "_booster")
        earlier = earlier_model(self, init_model, resumes)
        read = partial(
            self._read_dataset,
            resumes=resumes,
            multi_output=self.__sklearn_tags__().target_tags.multi_output,
            class_weight=getattr(self, "class_weight", None),
            categorical_features=self.categorical_features,
            **reading_options(self, earlier, resumes),
        )
        dataset = self._read_rows(read, rows)
        splits = [] if self.cv is None else self._splits(dataset, rows)
        previous = earlier and starting_booster(earlier, dataset.schema)
        plan, stats = self._plan(dataset, len(splits), has_validation, resumes, init_model)
        first = plan.recipes[0]
        objective = self._objective(first.params, dataset)
        objective.check_targets(dataset)
        configs = [
            replace(_config(recipe, first, objective, dataset), features=stats.features)
            for recipe in plan.recipes
        ]
        if first.params["early_stopping"] and stats.grouping.has_groups and not stats.n_groups:
            dataset = dataset.grouped(stats.grouping, merges=plan.blends)
        if plan.blends:
            dataset = with_bins(dataset, configs[0])
        held = self._read_rows(dataset.read_more, held_rows) if has_validation else None
        if _clips_targets(first, objective, dataset):
            predict = partial(predict_out_of_fold, configs[0])
            dataset = replace(dataset, y=clip_wild_targets(dataset, objective.link, predict))
            held = held and replace(held, y=within_reach(held, dataset, objective.link))
        objective = self._prepared(configs[0], dataset, earlier)
        configs = [replace(config, objective=objective) for config in configs]
        self._note_offsets(dataset, objective)
        if plan.blends:
            folds = (
                [Fold(dataset, held)] if held else self._folds(dataset, splits, plan, configs[0])
            )
            self._fit_folds(dataset, folds, rows[:3], plan, configs, previous)
        else:
            self._fit_alone(dataset, held, rows[:3], first, configs[0], previous, resumes)
        return self._finished(dataset, objective)

    def _finished(self, dataset: Dataset, objective: Objective) -> Self:
        """Fit whatever follows from the finished trees."""
        return self

    def _note_offsets(self, dataset: Dataset, objective: Objective) -> None:
        self.__dict__.pop("_mean_offsets", None)
        if dataset.has_offset:
            self._mean_offsets = mean_offsets(dataset)
        is_plain = objective.loss in REGRESSION_LOSSES and objective.function is None
        if "exposure" in dataset.schema.roles and objective.link == "identity" and is_plain:
            warn(
                f"Under loss={objective.loss!r} the logarithm of the exposure is added to the "
                'prediction itself. For predictions in proportion to it, use loss="poisson".'
            )

    def _plan(
        self, dataset: Dataset, n_splits: int, has_validation: bool, resumes: bool, init_model: Any
    ) -> tuple[FitPlan, TableStats]:
        # Arithmetic on NumPy's narrow scalars would overflow or round.
        given = {"scoring": "loss"} | {name: getattr(self, name) for name in self._rules}
        given = {k: v.item() if isinstance(v, np.generic) else v for k, v in given.items()}
        needs = needs_grouping(given, has_validation), needs_values(given)
        stats = measure_table(dataset, self.loss, *needs, self.n_jobs)._replace(n_splits=n_splits)
        if resumes:
            plan = FitPlan([Recipe.of(given, self._choices)], 1)
            self._check_resumed(plan.recipes[0].params)
            return plan, stats
        plan = resolve(given, stats, has_validation, seed_of(self.random_state))
        if init_model is not None:  # a rate that grew with the earlier rounds would start too high
            for recipe in plan.recipes:
                recipe.params["rate_growth"] = recipe.choices["rate_growth"] = 0.0
        self._choices, self._n_blended = plan.recipes[0].choices, 0
        return plan, stats

    def _check_resumed(self, p: ResolvedParams) -> None:
        if p["n_folds"] > 1 or p["cv"] is not None:
            raise ValueError(
                f"warm_start adds rounds on all the rows, so n_folds={p['n_folds']} must be 1, and "
                "cv None."
            )
        if p["n_estimators"] < self.n_iter_:
            raise ValueError(
                f"n_estimators={p['n_estimators']} must be at least n_iter_={self.n_iter_} when "
                "warm_start=True."
            )

    def _folds(
        self, dataset: Dataset, splits: list[NDArray[np.bool_]], plan: FitPlan, config: Config
    ) -> list[Fold]:
        if splits:
            return folds_of(dataset, [dataset.own_rows(sides.T).T for sides in splits], config)
        size = plan.recipes[0].params["validation_fraction"]
        share = size / dataset.n_rows if isinstance(size, int) else size
        dataset = dataset.thinned(plan.search_share, Stream.GROUPING.seed(config.seed))
        return make_folds(dataset, plan.n_folds, share, config)

    def _fit_folds(
        self, dataset: Dataset, folds: list[Fold], data: Data, plan: FitPlan, configs: list[Config],
        previous: Booster | None,
    ) -> None:  # fmt: skip
        n_earlier, p = len(previous.rounds) if previous else 0, plan.recipes[0].params
        scoring = (
            None if is_word(p["scoring"], "loss") else partial(add_scoring, self, p["scoring"])
        )
        options = {"is_gain": scoring is not None, "slack": _BLOCK_SLACK * plan.hold_blocks}
        candidates = [
            _candidate(*pair, options) for pair in zip(plan.recipes, configs, strict=True)
        ]

        def set_fitted(model: Self, ensemble: CVEnsemble) -> Self:
            results = zip(plan.recipes, ensemble.weights, ensemble.n_rounds, strict=True)
            model.recipes_ = [
                _described(dataset, *each, ensemble.configs.get(k))
                for k, each in enumerate(results)
            ]
            model._n_blended = len(plan.recipes)
            model.n_iter_, model.do_early_stopping_ = n_earlier + max(ensemble.n_rounds), True
            scores = np.pad(-ensemble.losses.T, [(0, 0), (n_earlier, 0)], constant_values=np.nan)
            model.train_score_, model.validation_score_ = np.ascontiguousarray(scores)
            model._later_scores = dict(zip(RECORDS, -ensemble.later_losses.T, strict=True))
            # A warm start has no rows left to stop on: the folds have learned from them all.
            alone = {"n_folds": 1, "early_stopping": False, "n_estimators": model.n_iter_}
            model._choices = model._choices | alone | {"rate_growth": 0.0}
            return model._set_fitted(ensemble.booster, dataset)

        has_validation = folds[0].training is dataset
        is_random = not (has_validation or plan.hold_blocks or p["cv"] is not None)
        snapshots = partial(self._snapshots, dataset.X, set_fitted)
        metric = shown_metric(self, configs[0].objective, [fold[:2] for fold in folds])
        limit, n_recipes = sum(each.n_rounds for each in candidates), len(candidates)
        with track(
            self, data, "round", limit, pace="may_stop", n_recipes=n_recipes, metric=metric
        ) as progress:
            ensemble = Search(dataset, candidates, folds, previous, progress, is_random).run(
                snapshots, scoring
            )
            found = None if has_validation else ensemble.out_of_fold
            set_fitted(self, ensemble)._keep_out_of_fold(dataset, found)
            progress.figures = {"validation score": self.validation_score_[-1]}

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
        self, trainer: Trainer, scoring: Scoring, values: list[float], resumes: bool
    ) -> tuple[dict[str, list[float]], list[float]]:
        """Return each record up to now, and the scores that the last one's rounds must beat."""
        records: dict[str, list[float]] = {}
        comparable: list[float] = []
        unknown = [np.nan] * trainer.n_rounds
        for name, value in zip(scoring.names, values, strict=False):
            earlier = getattr(self, name).tolist() if resumes else []
            now = scoring.sign * value
            records[name] = [*(earlier[:-1] or unknown), now]
            # A warm start on other rows, or by another score, must not be judged by the old ones.
            comparable = records[name] if earlier[-1:] == [now] else [*unknown, now]
        return records, comparable

    def _fit_alone(
        self, dataset: Dataset, held: Dataset | None, data: Data, recipe: Recipe, config: Config,
        previous: Booster | None, resumes: bool,
    ) -> None:  # fmt: skip
        p, training, objective = recipe.params, dataset, config.objective
        holds_out = held is None and p["early_stopping"] and p["validation_fraction"] is not None
        if holds_out:
            seed = Stream.HOLD_OUT.seed(config.seed)
            training, held = dataset.hold_out(p["validation_fraction"], seed)
            held = with_capped_weights(held, objective.link)(held)
        trainer = Trainer(training, config, previous)
        limit = p["n_estimators"] + (0 if resumes else trainer.n_rounds)
        by_output = objective.n_parts > 1 and is_word(p["scoring"], "loss") and p["early_stopping"]
        scoring = self._scoring(p, trainer, held, by_output)
        values, last = trainer.native.measure_now(), len(scoring.names) - 1
        earlier, comparable = self._earlier_scores(trainer, scoring, values, resumes)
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
            model._later_scores = {}
            for name, scores in scoring.records(earlier, rounds).items():
                kept, model._later_scores[name] = np.split(scores, [model.n_iter_ + 1])
                setattr(model, name, kept)
            n_own = model.n_iter_ - max([0, *(each["n_iter"] for each in blended)])
            model.recipes_ = [*blended, _described(dataset, recipe, 1.0, n_own)]
            return model._set_fitted(booster, dataset)

        pace: Pace = "may_stop" if stopping else "steady"
        metric = shown_metric(self, objective, [(training, held)])
        with track(
            self, data, "round", limit, done=trainer.n_rounds, pace=pace, metric=metric
        ) as progress:
            observer = Observer(progress, self._snapshots(dataset.X, set_fitted), scoring.figures)
            rounds = train([trainer], limit, stopping, observer, needs_all=True)
            counts = [rule.best_round for rule in stopping] or [rounds.n_rounds]
            booster = with_held_out_quantiles(trainer.booster(counts), held, config)
            set_fitted(self, rounds, with_training_total(booster, dataset, config))
            found = None
            if holds_out and held is not None and held.is_local:
                found = OutOfFold(np.asarray(held.places), raw_of(self._booster, held, self.n_jobs))
            self._keep_out_of_fold(dataset, found)
            if stopping:
                scores = {label_of(name): getattr(self, name)[-1] for name in scoring.names}
                progress.figures = {"kept": self.n_iter_, **scores}
