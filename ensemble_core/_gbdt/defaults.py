"""What each "auto" of ``BoostedTrees*`` comes to. docs/boosting.md has the rules in words."""

from typing import Any, NamedTuple

import numpy as np

from .config import FEW_CATEGORIES
from .objective import regression_facts
from .table_stats import TableStats

ResolvedParams = dict[str, Any]

# With fewer rows, held-out scores are too noisy to stop by.
_ROWS_TO_STOP_EARLY = 60
_ROWS_TO_CALIBRATE = 15  # quantiles need held-out rows even so
_WIDE = 16  # from this many columns, so many may be useless that it pays to screen them
_TINY_ROWS, _SMALL_ROWS, _LARGE_ROWS, _HUGE_ROWS = 3000, 8000, 100_000, 500_000
_HEAVY_WORK = 5_000_000
LEAST_HESSIAN = 1e-3  # as in LightGBM and scikit-learn

PLAIN: ResolvedParams = {
    "n_estimators": 100,
    "learning_rate": 0.1,
    "rate_growth": 0.0,
    "grow_policy": "leafwise",
    "splitter": "best",
    "reg_lambda": 1.0,
    "min_child_weight": LEAST_HESSIAN,
    "max_bins": 255,
    "colsample_bytree": 1.0,
    "colsample_bynode": 1.0,
    "n_iter_no_change": 20,
    "validation_fraction": 0.1,
}


class Recipe(NamedTuple):
    """``params`` has a value for every parameter. ``choices`` are what each "auto" would come to,
    and ``is_open`` names those that were "auto"."""

    params: ResolvedParams
    choices: ResolvedParams
    is_open: frozenset[str]
    screens: bool = False  # whether it reads only the columns that earlier recipes found useful

    @classmethod
    def of(cls, given: ResolvedParams, choices: ResolvedParams) -> "Recipe":
        """Put the choices in the place of each "auto", and of the random state."""
        is_open = {name for name in choices if is_word(given.get(name))}
        if "learning_rate" in is_open:  # one that the user gives does not grow
            is_open.add("rate_growth")
        chosen = {name: choices[name] for name in (*is_open, "random_state")}
        return cls(given | {"rate_growth": 0.0} | chosen, choices, frozenset(is_open))


class FitPlan(NamedTuple):
    """The recipes to boost, each on ``n_folds`` folds. Unless it ``blends``, there is one of each.

    Folds of blocks leave gaps in what each booster knows, so then it ``refits`` on all the rows.
    """

    recipes: list[Recipe]
    n_folds: int
    refits: bool = False
    blends: bool = False  # which with the caller's ``cv`` it may do on one fold


def _feature_share(stats: TableStats) -> float:
    """The share of the features that a tree sees: 150 of them, or a fifth if that is more."""
    return min(1.0, max(0.2, 150 / stats.width))


def is_word(value: Any, word: str = "auto") -> bool:
    """Compare a parameter, which may be an array, with a word."""
    return isinstance(value, str) and value == word


def _has_evidence(params: ResolvedParams, stats: TableStats) -> bool:
    is_quantile = regression_facts(params["loss"]).leaves == "quantile"
    return stats.evidence >= (_ROWS_TO_CALIBRATE if is_quantile else _ROWS_TO_STOP_EARLY)


def _stops_early(params: ResolvedParams, stats: TableStats, has_validation: bool) -> bool:
    if not is_word(params["early_stopping"]):
        return bool(params["early_stopping"])
    if has_validation or stats.n_splits or params["n_folds"] not in ("auto", 1):
        return True
    if not is_word(params["n_iter_no_change"]) or params["validation_fraction"] not in (
        "auto",
        None,
    ):
        return True
    can_score = not (callable(params["loss"]) and is_word(params["scoring"], "loss"))
    can_score = can_score and stats.n_groups != 1
    return can_score and is_word(params["n_estimators"]) and _has_evidence(params, stats)


def _obstacle_to_folds(params: ResolvedParams, stops: bool, has_validation: bool) -> str | None:
    """Name what rules out several folds, if anything does."""
    obstacles = {
        "early_stopping=False": not stops,
        "X_val": has_validation,
        "validation_fraction=None": params["validation_fraction"] is None,
        "a loss function": callable(params["loss"]),
        'a scoring other than "loss"': not is_word(params["scoring"], "loss"),
    }
    return next((name for name, applies in obstacles.items() if applies), None)


def _count_folds(
    params: ResolvedParams, stats: TableStats, stops: bool, has_validation: bool
) -> int:
    obstacle = _obstacle_to_folds(params, stops, has_validation)
    if stats.n_splits:
        given = [name for name in ("n_folds", "validation_fraction") if not is_word(params[name])]
        if obstacle or given:
            raise ValueError(f"cv cannot be combined with {obstacle or given[0]}.")
        return stats.n_splits
    if stops and not has_validation and params["validation_fraction"] is not None:
        needed = 2 if is_word(params["n_folds"]) else max(2, params["n_folds"])
        if 0 < stats.n_groups < needed:
            raise ValueError(
                f"Validating needs {needed} groups or queries, but there are {stats.n_groups}. "
                "Pass X_val, or change early_stopping, n_iter_no_change, validation_fraction or "
                "n_folds."
            )
    if not is_word(params["n_folds"]):
        if params["n_folds"] > 1 and obstacle:
            raise ValueError(f"n_folds={params['n_folds']} cannot be combined with {obstacle}.")
        return int(params["n_folds"])
    is_open = all(map(is_word, (params["n_estimators"], params["validation_fraction"])))
    if not is_open or params["warm_start"] or obstacle:
        return 1
    if not _has_evidence(params, stats) or stats.n_rows >= _HUGE_ROWS or not stats.is_local:
        return 1
    work = stats.n_rows * stats.width * _feature_share(stats) * stats.n_outputs
    if stats.n_rows >= _LARGE_ROWS or work > _HEAVY_WORK:
        return 2
    return min(6 if params["loss"] == "log_loss" else 5, stats.n_groups or 6)


def _recipes(stats: TableStats, params: ResolvedParams) -> list[ResolvedParams]:
    """The first is the one to use alone. Sizes count distinct rows, and limits grow with copies."""
    n_rows, repeats = stats.n_distinct, stats.grouping.repeats
    growth = max(1.0, n_rows / _SMALL_ROWS) ** 0.5
    is_quick = stats.n_outputs > 2 or stats.n_rows >= _HUGE_ROWS
    rate = params["learning_rate"]
    shared = {
        "n_estimators": 500 if is_word(rate) else round(min(max(100 / rate, 500), 5000)),
        "learning_rate": 0.12 if is_quick else 0.06,
        "rate_growth": 0.005 if is_quick else 0.01,
        "n_iter_no_change": 20 if is_quick else 30,
        "colsample_bytree": _feature_share(stats),
        "max_bins": max(63, round(255 * _feature_share(stats) ** 2)),
    }
    drawn: ResolvedParams = shared | {
        "splitter": "random",
        "max_leaves": min(128, round(32 * growth)),
        "min_samples_leaf": round(3 * repeats),
        "reg_lambda": 0.5 * repeats,
        "colsample_bynode": 0.8,
    }
    best: ResolvedParams = shared | {
        "max_leaves": min(128, round(6 * growth**2)),
        "min_samples_leaf": round(min(10, n_rows // 20 + 1) * repeats),
        "reg_lambda": 2.0 * repeats,
        "colsample_bynode": min(0.6, max(0.3, 0.6 * n_rows / _LARGE_ROWS)),
    }
    additive: ResolvedParams = drawn | {
        "learning_rate": 0.2,
        "max_leaves": 2,
        "min_samples_leaf": best["min_samples_leaf"],
        "colsample_bynode": 0.5,
    }
    if regression_facts(params["loss"]).leaves == "quantile":  # a leaf needs rows in the tail
        tail = np.min(np.minimum(params["quantile"], np.subtract(1, params["quantile"])))
        least = round(min(1.5 / tail, n_rows / 20) * repeats)
        for recipe in (drawn, best, additive):
            recipe["min_samples_leaf"] = max(recipe["min_samples_leaf"], least)
    recipes = [drawn, best] if n_rows < _LARGE_ROWS else [best, drawn]
    if n_rows < _TINY_ROWS and all(map(is_word, (params["max_leaves"], params["max_depth"]))):
        recipes.append(additive)
    if params["grow_policy"] in ("depthwise", "symmetric"):
        for recipe in recipes:
            depth = 1 if recipe is additive else recipe["max_leaves"].bit_length()
            recipe |= {"max_depth": depth, "max_leaves": None}
    return recipes


def _cautious(params: ResolvedParams, stats: TableStats) -> ResolvedParams:
    """With too little to stop by, full trees of the best cuts would be sure of their noise."""
    is_leafwise = params["grow_policy"] in ("auto", "leafwise")
    choices: ResolvedParams = {"max_leaves": 4} if is_leafwise else {"max_depth": 2}
    choices |= {"splitter": "random", "min_samples_leaf": min(20, max(1, stats.n_distinct // 50))}
    if params["loss"] == "log_loss":
        choices |= {"learning_rate": 0.05, "reg_lambda": 3.0 * stats.grouping.typical_weight}
    elif stats.n_features == 1:  # it has no rivals to overfit by, and random cuts blur a step
        choices["splitter"] = "best"
    return choices


def _choose(
    params: ResolvedParams, stats: TableStats, has_validation: bool
) -> list[ResolvedParams]:
    """Return, for each recipe, a value for every parameter that can be "auto"."""
    stops = _stops_early(params, stats, has_validation)
    n_folds = _count_folds(params, stats, stops, has_validation)
    is_leafwise = params["grow_policy"] in ("auto", "leafwise")
    has_many_categories = stats.most_categories > FEW_CATEGORIES and stats.is_local
    facts, blends = regression_facts(params["loss"]), n_folds > 1 or stats.n_splits > 0
    plain = PLAIN | {
        "early_stopping": bool(stops),
        "n_folds": n_folds,
        "max_depth": None if is_leafwise else 6,
        "max_leaves": 31 if is_leafwise else None,
        "min_samples_leaf": min(20, max(1, stats.n_rows // 50)),
        # Under a log link a Newton step can overshoot by any amount.
        "max_delta_step": 1.0 if facts.link == "exp" or facts.targets == "times" else None,
        "subsample": 0.8 if params["sampling_method"] == "mvs" else 1.0,
        "categorical_method": "ordered_target" if has_many_categories else "partition",
    }
    is_open = all(map(is_word, (params["n_estimators"], params["early_stopping"])))
    is_open = stats.n_splits > 0 or (is_open and not stops and not callable(params["loss"]))
    if is_open and not _has_evidence(params, stats):
        return [plain | _cautious(params, stats)]
    if not blends and not (stops and is_word(params["n_estimators"])):
        return [plain]
    if blends:
        plain["validation_fraction"] = 1 / max(5, n_folds) if n_folds > 2 else 0.1
    return [plain | recipe for recipe in _recipes(stats, params)][: None if blends else 1]


def needs_grouping(params: ResolvedParams, has_validation: bool) -> bool:
    """Tell whether the fit may choose its own validation rows, or judge that there are too few."""
    asks = [params[name] for name in ("n_iter_no_change", "validation_fraction", "n_folds")]
    is_plain = not is_word(params["n_estimators"]) and all(map(is_word, asks))
    is_plain = is_plain and params["cv"] is None
    stops = not is_plain if is_word(params["early_stopping"]) else params["early_stopping"]
    return bool(stops) and not has_validation


def needs_values(params: ResolvedParams) -> bool:
    """Tell whether the fit may sample columns, or choose by how many there are."""
    shares = (params[f"colsample_by{unit}"] for unit in ("tree", "level", "node"))
    samples = any(share not in ("auto", 1) for share in shares)
    has_folds = params["n_folds"] not in ("auto", 1) or params["cv"] is not None
    return samples or has_folds or is_word(params["n_estimators"])


def resolve(params: ResolvedParams, stats: TableStats, has_validation: bool, seed: int) -> FitPlan:
    """Turn the parameters of ``BoostedTrees*`` into a plan. It depends on its arguments alone."""
    shared: ResolvedParams = {"random_state": seed}
    if "huber_delta" in params:
        shared["huber_delta"] = stats.spread or 1.0
    for given, other in (("max_depth", "max_leaves"), ("max_leaves", "max_depth")):
        if isinstance(params[given], int):  # which lifts the automatic limit on the other
            shared[other] = None
    recipes = [Recipe.of(params, each | shared) for each in _choose(params, stats, has_validation)]
    if len(recipes) > 1 and stats.n_features >= _WIDE and is_word(params["colsample_bytree"]):
        recipes += [recipe._replace(screens=True) for recipe in recipes[1::-1]]
    n_folds, is_given = recipes[0].params["n_folds"], stats.n_groups or stats.n_splits
    refits = stats.grouping.starts is not None and not is_given
    return FitPlan(recipes, n_folds, refits, n_folds > 1 or stats.n_splits > 0)
