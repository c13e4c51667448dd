"""What both kinds of fit of ``BoostedTrees*`` record."""

import numpy as np

from .._ensemble.boosted_model import BoostedModel
from .._gbdt.config import Config
from .._gbdt.cv import OutOfFold
from .._gbdt.dataset import Dataset
from .._gbdt.defaults import Recipe
from .._gbdt.objective import Objective
from .._gbdt.params import WEIGHED
from .._gbdt.recipes import ResolvedParams
from .._native._stopping import EarlyStopping
from .._tree.model import as_targets
from .._utils.typing import Floats, Ints


def stopping_rule(
    p: ResolvedParams,
    objective: Objective,
    metric: int,
    earlier: list[float],
    is_gain: bool = False,
    slack: float = 0.0,
) -> EarlyStopping:
    """Return the rule that follows the metric of that number, from its ``earlier`` values on."""
    options = {"is_gain": is_gain, "is_relative": objective.link in ("identity", "exp")}
    return EarlyStopping(metric, p["n_iter_no_change"], p["tol"], earlier, slack=slack, **options)


def describe_recipe(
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


class BoostedState(BoostedModel):
    """The fitted attributes beside the booster."""

    _unsaved = ("_out_of_fold",)
    n_iter_: int
    _out_of_fold: tuple[int, Ints, Floats]  # the rows of X, and the fields of ``OutOfFold``
    _choices: ResolvedParams  # what "auto" and the random state came to at the first fit
    _n_blended: int  # the recipes of the first fit's folds, which a warm start leaves as they are
    _later_scores: dict[str, Floats]  # by record: those of the rounds that were dropped
    recipes_: list[ResolvedParams]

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
