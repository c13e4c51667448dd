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
from .._gbdt.config import Config
from .._gbdt.dataset import Dataset
from .._gbdt.defaults import FitPlan, Recipe, needs_grouping, needs_values, resolve
from .._gbdt.folds import Fold, predict_out_of_fold
from .._gbdt.objective import REGRESSION_LOSSES, Objective
from .._gbdt.params import SHARED_RULES, config_from
from .._gbdt.recipes import ResolvedParams, is_word
from .._gbdt.robustness import clip_wild_targets, within_reach
from .._gbdt.table_stats import TableStats, measure_table
from .._gbdt.trainer import with_bins
from .._tree.params import seed_of
from .._utils.params import check_params
from ._blend_fit import BlendFit
from ._single_fit import SingleFit
from ._starting import earlier_model, mean_offsets, reading_options, starting_booster


class FitInput(NamedTuple):
    """The arguments of ``fit`` that describe the training rows, or the validation rows."""

    X: Any
    y: Any
    sample_weight: Any
    groups: Any = None

    @property
    def is_empty(self) -> bool:
        """Whether none was given."""
        return all(each is None for each in self)


def _clips_targets(recipe: Recipe, objective: Objective, dataset: Dataset) -> bool:
    """At the defaults, under the losses of a mean, where one target can outweigh all the others."""
    is_mean = dataset.classes is None and not (objective.refits_leaves or objective.function)
    is_mean = is_mean and objective.loss in REGRESSION_LOSSES
    return (
        is_mean and "n_estimators" in recipe.is_open and dataset.is_local and dataset.n_rows >= 20
    )


def _config(recipe: Recipe, first: Recipe, objective: Objective, dataset: Dataset) -> Config:
    """The trees of all the recipes must read one table, so each has the first's encodings."""
    method = first.params["categorical_method"]
    config = config_from(
        recipe.params | {"categorical_method": method}, objective, dataset, recipe.is_open
    )
    return replace(config, prefers_sets=recipe.params["categorical_method"] != method)


class BoostedTrees(BlendFit, SingleFit):
    """The fit that the public classes share; each adds its parameters and its losses."""

    _rules: ClassVar = SHARED_RULES
    _serves_rows = True
    # The groups of an outer splitter are kept whole in our folds too.
    __metadata_request__fit: ClassVar = {"groups": True}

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

    def _objective(self, p: ResolvedParams, dataset: Dataset) -> Objective:
        raise NotImplementedError

    def _read_rows(self, read: Callable[..., Dataset], rows: FitInput) -> Dataset:
        """Complete what ``read`` makes of X, y and the weights, for training or for validation."""
        dataset = read(rows.X, rows.y, rows.sample_weight)
        if rows.groups is None:
            return dataset
        return dataset.in_groups(dataset.own_rows(read_groups(rows.groups, dataset.n_given)))

    def _splits(self, dataset: Dataset, rows: FitInput) -> list[NDArray[np.bool_]]:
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
        held = FitInput(X_val, y_val, sample_weight_val)
        return self._fit(FitInput(X, y, sample_weight, groups), held, init_model)

    def _fit(self, rows: FitInput, held_rows: FitInput, init_model: Any) -> Self:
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
        data = rows[:3] + held_rows[:3]
        if plan.blends:
            folds = (
                [Fold(dataset, held)] if held else self._folds(dataset, splits, plan, configs[0])
            )
            self._fit_folds(dataset, folds, data, plan, configs, previous)
        else:
            self._fit_alone(dataset, held, data, first, configs[0], previous, resumes)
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
        is_open = is_word(given["early_stopping"]) and is_word(given["n_estimators"])
        if stats.n_groups == 1 and is_open and not plan.recipes[0].params["early_stopping"]:
            warn(
                "All the rows are in one group or query, so none can be held out, and the fit does "
                "not stop early. Pass several groups, X_val or n_estimators."
            )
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
