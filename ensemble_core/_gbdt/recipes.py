"""The ways of boosting that a default fit tries. docs/defaults.md has them as a table."""

import math
from typing import Any

import numpy as np

from .objective import regression_facts
from .table_stats import TableStats

ResolvedParams = dict[str, Any]

_TINY_ROWS, _SMALL_ROWS, _HUGE_ROWS = 3000, 8000, 500_000
_MANY_OUTPUTS = 8  # from so many, each recipe costs too much for all to be tried
_MOST_HISTOGRAMS = 64_000  # of features: a symmetric tree has those of a level in memory at once
# Recipes that are tried only if the first finds the table noisy, or only if it does not.
NEEDS_NOISE = {"shallow": True, "deep": False, "best": False}


def is_word(value: Any, word: str = "auto") -> bool:
    """Compare a parameter, which may be an array, with a word."""
    return isinstance(value, str) and value == word


def feature_share(stats: TableStats) -> float:
    """The share of the features that a tree sees: 150 of them, or a fifth if that is more."""
    return min(1.0, max(0.2, 150 / stats.width))


def _recipe(
    splitter: str, leaves: float, share: float, rows: float, penalty: float, **others: Any
) -> ResolvedParams:
    names = ("splitter", "max_leaves", "colsample_bynode", "min_samples_leaf", "reg_lambda")
    return dict(zip(names, (splitter, round(leaves), share, rows, penalty), strict=True)) | others


def _shapes(stats: TableStats) -> dict[str, ResolvedParams]:
    n_rows = stats.n_distinct
    growth, least = math.sqrt(max(1.0, n_rows / _SMALL_ROWS)), min(10, n_rows // 20 + 1)
    symmetric = min(64, max(8, _MOST_HISTOGRAMS / stats.n_features))
    shallow = 2 if n_rows < _TINY_ROWS else 6
    return {
        "random": _recipe("random", min(128, 32 * growth), 0.8, 3, 0.5),
        "symmetric": _recipe(
            "best", symmetric, 0.5, 1, 3.0, subsample=0.8, grow_policy="symmetric"
        ),
        "shallow": _recipe("random", shallow, 0.5, least, 0.5, pace=3.0 if shallow == 2 else 1.3),
        "deep": _recipe("random", min(255, 80 * growth), 1.0, 2, 1.0, subsample=0.8, pace=0.7),
        "best": _recipe(
            "best", min(127, 31 * growth), 1.0, 5, 1.0, pace=0.6, categorical_method="partition"
        ),
    }


def _in_policy(recipe: ResolvedParams, params: ResolvedParams) -> ResolvedParams:
    """Restate a recipe for the caller's way of growing and sampling."""
    if recipe.get("grow_policy") == "symmetric" and params["tree_method"] == "exact":
        recipe["grow_policy"] = "depthwise"
    if params["sampling_method"] != "uniform":
        recipe.pop("subsample", None)
    policy = recipe.get("grow_policy") if is_word(params["grow_policy"]) else params["grow_policy"]
    if policy in ("depthwise", "symmetric"):
        recipe |= {"max_depth": (recipe["max_leaves"] - 1).bit_length(), "max_leaves": None}
    return recipe


def _rates(stats: TableStats, params: ResolvedParams, blends: bool) -> ResolvedParams:
    """Folds only search, and so can afford large steps."""
    is_quick = stats.n_outputs > 2 or stats.n_rows >= _HUGE_ROWS
    if not is_word(rate := params["learning_rate"]):
        rounds, rate, growth, n_no_change = round(min(max(100 / rate, 500), 5000)), rate, 0.0, 30
    elif blends:
        rounds, rate, growth, n_no_change = 330, 0.16 if is_quick else 0.12, 0.01, 15
    elif is_quick:
        rounds, rate, growth, n_no_change = 500, 0.12, 0.005, 20
    else:
        rounds, rate, growth, n_no_change = 500, 0.06, 0.01, 30
    names = ("n_estimators", "learning_rate", "rate_growth", "n_iter_no_change")
    return dict(zip(names, (rounds, rate, growth, n_no_change), strict=True))


def list_recipes(
    stats: TableStats, params: ResolvedParams, blends: bool
) -> dict[str, ResolvedParams]:
    """Return the recipes by name, or the one to use alone. Limits grow with a row's copies."""
    share, repeats, least = feature_share(stats), stats.grouping.repeats, 1.0
    shared = _rates(stats, params, blends)
    shared |= {"colsample_bytree": share, "max_bins": max(63, round(255 * share**2))}
    if regression_facts(params["loss"]).leaves == "quantile":  # a leaf needs rows in the tail
        tail = np.min(np.minimum(params["quantile"], np.subtract(1, params["quantile"])))
        least = min(1.5 / tail, stats.n_distinct / 20)
    recipes = _shapes(stats)
    for recipe in recipes.values():
        recipe["min_samples_leaf"] = round(max(recipe["min_samples_leaf"], least) * repeats)
        recipe["reg_lambda"] *= repeats
        recipe["learning_rate"] = round(recipe.pop("pace", 1) * shared["learning_rate"], 6)
    names = ["random", "shallow", "deep"] if stats.n_outputs >= _MANY_OUTPUTS else list(recipes)
    names = names if blends else ["random"]
    return {name: shared | _in_policy(recipes[name], params) for name in names}
