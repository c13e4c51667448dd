"""Refuse, by name and before any work, the options of a booster that are not distributed."""

from collections.abc import Callable
from typing import Any

from sklearn.callback import ScoringMonitor

from .._ensemble.boosted_model import BoostedModel
from .._gbdt.objective import LOSSES
from .._gbdt.recipes import is_word
from .._progress import callbacks_of
from ..boosting import BoostedTreesRanker, BoostedTreesSurvival
from ..boosting._boosted_fit import BoostedTrees
from ..boosting._hist_gradient_fit import HistGradientBoosting
from ..compat.lightgbm import LGBMModel
from ..compat.lightgbm._plan import REFITTED
from ..compat.lightgbm._table import OBJECTIVES
from ..compat.xgboost import XGBModel

_REFITS = "its leaves are refitted on every row's residual"
_RANKS = "it ranks the gradients of all the rows"
_EXACT = "exact splits need all the rows in one place"
_DROPS = "dropped trees are walked in the client's process"
_FUNCTION = "a function is given all the rows at once"
_EVAL_SET = "a fit on Dask takes no eval_set; BoostedTrees* can stop early"
_POSITIVES = "give sample_weight in its place"

Obstacles = dict[str, Callable[[Any], str | None]]


def _among(*words: str, why: str) -> Callable[[Any], str | None]:
    def reason(value: Any) -> str | None:
        if callable(value):
            return _FUNCTION
        return why if isinstance(value, str) and value in words else None

    return reason


def _unless(*harmless: Any, why: str) -> Callable[[Any], str | None]:
    return lambda value: None if value in harmless else why


_OURS: Obstacles = {
    "loss": _among(
        *(name for name, facts in LOSSES.items() if facts.leaves != "newton"), why=_REFITS
    ),
    "scoring": lambda value: None if is_word(value, "loss") else 'only "loss" adds up over workers',
    "sampling_method": _among("goss", "mvs", why=_RANKS),
    "tree_method": _among("exact", why=_EXACT),
    "categorical_method": _among("ordered_target", why="target encodings need the raw features"),
    "cv": lambda value: None if value is None else "each fold would need its own copy of the rows",
    "dropout_rate": _unless(0, why=_DROPS),
    "n_folds": _unless("auto", 1, why="each fold would need its own copy of the rows"),
}
_XGBOOST: Obstacles = {
    "objective": _among("reg:absoluteerror", "reg:quantileerror", why=_REFITS),
    "tree_method": _among("exact", why=_EXACT),
    "booster": _among("dart", why=_DROPS),
    "sampling_method": _among("gradient_based", why=_RANKS),
    "scale_pos_weight": _unless(1, why=_POSITIVES),
    "early_stopping_rounds": _unless(None, 0, why=_EVAL_SET),
}
_REFITTED = [name for name, main in OBJECTIVES.items() if main in REFITTED]
_LIGHTGBM: Obstacles = {
    "objective": _among(*_REFITTED, why=_REFITS),
    "boosting": lambda value: {"goss": _RANKS, "dart": _DROPS}.get(value),
    "reg_sqrt": _unless(False, why="take the roots of y beforehand"),
    "data_sample_strategy": _among("goss", why=_RANKS),
    "scale_pos_weight": _unless(1, why=_POSITIVES),
    "is_unbalance": _unless(False, why='give class_weight="balanced" in its place'),
    "early_stopping_round": _unless(None, 0, why=_EVAL_SET),
}
_VALIDATION: tuple[str, ...] = ("X_val", "y_val", "sample_weight_val")


def check_booster(model: BoostedModel, fit_params: dict[str, Any]) -> None:
    """Raise a ValueError that names whatever keeps the model from a distributed fit."""
    owner = type(model).__name__
    if isinstance(model, BoostedTreesSurvival):
        raise ValueError(f"{owner} is not distributed: it puts all the rows in order of time.")
    if isinstance(model, BoostedTrees | HistGradientBoosting):
        params, obstacles, passed = model.get_params(), _OURS, _VALIDATION
        passed += ("groups", "groups_val") if isinstance(model, BoostedTreesRanker) else ()
    elif isinstance(model, XGBModel | LGBMModel):
        params = {name: getattr(model, name) for name in model._own} | model._resolved()
        passed = ("categorical_feature", "verbose")
        obstacles = _XGBOOST if isinstance(model, XGBModel) else _LIGHTGBM
    else:
        needs = "MVS and target encodings" if "CatBoost" in owner else "exact splits"
        raise ValueError(
            f"{owner} uses {needs}, which are not distributed. Use BoostedTrees* with Dask."
        )
    for name, obstacle in obstacles.items():
        if name in params and (reason := obstacle(params[name])):
            raise ValueError(f"{name}={params[name]!r} of {owner} is not distributed: {reason}.")
    if unknown := [name for name in fit_params if name not in passed]:
        raise ValueError(f"The argument {unknown[0]} of {owner}.fit is not distributed.")


def check_callbacks(model: Any) -> None:
    """A booster's rounds run on the client, which has no rows to score. Members are made afar."""
    for callback in callbacks_of(model):
        if isinstance(callback, ScoringMonitor) or not isinstance(model, BoostedModel):
            raise ValueError(
                f"The callback {type(callback).__name__} of {type(model).__name__} is not "
                "distributed. Use verbose, or a booster's train_score_ and validation_score_."
            )
