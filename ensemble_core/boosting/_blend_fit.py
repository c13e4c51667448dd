"""The fit of ``BoostedTrees*`` that searches recipes on folds, and blends them."""

from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._ensemble.scoring import RECORDS, add_scoring, shown_metric
from .._gbdt.config import Config, Stream
from .._gbdt.cv import Candidate, CVEnsemble, Search
from .._gbdt.dataset import Dataset
from .._gbdt.defaults import FitPlan, Recipe
from .._gbdt.folds import Fold, folds_of, make_folds, validates_on_x_val
from .._gbdt.model import Booster
from .._gbdt.recipes import NEEDS_NOISE, is_word
from .._progress import Data, track
from ._boosted_state import BoostedState, describe_recipe, stopping_rule

# With blocks held out, folds go on while their loss is within this share of the best. Those rounds
# still help new rows that lie among the training rows.
_BLOCK_SLACK = 0.03


def _candidate(recipe: Recipe, config: Config, options: dict[str, Any]) -> Candidate:
    p, is_open = recipe.params, recipe.is_open
    return Candidate(
        config,
        p["n_estimators"],
        partial(stopping_rule, p, config.objective, **options),
        recipe.screens,
        NEEDS_NOISE.get(recipe.name),
        may_slow="learning_rate" in is_open and config.dropout is None,
        limit=np.inf if "n_estimators" in is_open else p["n_estimators"],
    )


class BlendFit(BoostedState):
    """Makes the folds, and records what their search found."""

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
                describe_recipe(dataset, *each, ensemble.configs.get(k))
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

        has_validation = validates_on_x_val(folds, dataset)
        is_random = not (has_validation or plan.hold_blocks or p["cv"] is not None)
        snapshots = partial(self._snapshots, dataset.X, set_fitted)
        metric = shown_metric(self, configs[0].objective, [fold[:2] for fold in folds])
        limit, n_recipes = sum(each.n_rounds for each in candidates), len(candidates)
        with track(
            self, data, "round", limit, pace="may_stop", n_recipes=n_recipes, metric=metric
        ) as progress:
            search = Search(dataset, candidates, folds, previous, progress, is_random)
            ensemble = search.run(snapshots, scoring)
            set_fitted(self, ensemble)._keep_out_of_fold(dataset, ensemble.out_of_fold)
            progress.figures = {"validation score": self.validation_score_[-1]}
