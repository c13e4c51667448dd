"""What each "auto" of ``BoostedTrees*`` comes to. docs/defaults.md has the rules in words."""

from typing import NamedTuple

from .config import FEW_CATEGORIES
from .objective import regression_facts
from .recipes import NEEDS_NOISE, ResolvedParams, feature_share, is_word, list_recipes
from .table_stats import TableStats

# With fewer rows, held-out scores are too noisy to stop by.
_ROWS_TO_STOP_EARLY = 60
_ROWS_TO_CALIBRATE = 15  # the lower limit for quantiles, which held-out rows calibrate
_WIDE = 16  # from this many columns, so many may be useless that it pays to screen them
_ROWS_TO_HALVE = 10_000  # from so many, half of the rows choose about as well as all
_HEAVY_WORK = 5_000_000
_ENOUGH_TO_VALIDATE, _ENOUGH_TO_SEARCH = 50_000, 300_000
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
    """One set of parameters to boost with.

    ``params`` has a value for every parameter. ``choices`` are what each "auto" would come to, and
    ``is_open`` names those that were "auto".
    """

    params: ResolvedParams
    choices: ResolvedParams
    is_open: frozenset[str]
    name: str = "plain"
    screens: bool = False  # whether it reads only the columns that earlier recipes found useful

    @classmethod
    def of(cls, given: ResolvedParams, choices: ResolvedParams, name: str = "plain") -> "Recipe":
        """Put the choices in the place of each "auto", and of the random state."""
        is_open = {key for key in choices if is_word(given.get(key))}
        if "learning_rate" in is_open:  # one that the user gives does not grow
            is_open.add("rate_growth")
        chosen = {key: choices[key] for key in (*is_open, "random_state")}
        return cls(given | {"rate_growth": 0.0} | chosen, choices, frozenset(is_open), name)


class FitPlan(NamedTuple):
    """If it ``blends``, ``n_folds`` folds choose among the recipes. Otherwise there is one.

    Folds that ``hold_blocks`` of rows out stop late, for the sake of the rows among the known ones.
    """

    recipes: list[Recipe]
    n_folds: int
    hold_blocks: bool = False
    blends: bool = False
    search_share: float = 1.0  # the share of the rows that the folds divide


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
    if obstacle or not _may_blend(params, stats):
        return 1
    work = stats.n_rows * stats.width * feature_share(stats) * stats.n_outputs
    is_ample = stats.evidence >= _ROWS_TO_HALVE or work > _HEAVY_WORK
    return min(2 if is_ample and not stats.n_groups else 4, stats.n_groups or 4)


def _may_blend(params: ResolvedParams, stats: TableStats) -> bool:
    is_open = all(map(is_word, (params["n_estimators"], params["n_folds"])))
    is_suited = _has_evidence(params, stats) and stats.is_local
    return is_open and is_suited and not callable(params["loss"])


def _cautious(params: ResolvedParams, stats: TableStats) -> ResolvedParams:
    """With too little to stop by, full trees of the best cuts would be sure of their noise."""
    is_leafwise = params["grow_policy"] in ("auto", "leafwise")
    choices: ResolvedParams = {"max_leaves": 4} if is_leafwise else {"max_depth": 2}
    choices |= {"splitter": "random", "min_samples_leaf": min(20, max(1, stats.n_distinct // 50))}
    if params["loss"] == "log_loss":
        choices |= {"learning_rate": 0.05, "reg_lambda": 3.0 * stats.grouping.typical_weight}
    elif stats.n_features == 1:  # one feature hardly overfits, and random cuts would blur a step
        choices["splitter"] = "best"
    return choices


def _choose(
    params: ResolvedParams, stats: TableStats, has_validation: bool
) -> tuple[dict[str, ResolvedParams], bool]:
    """Return each recipe's value for every parameter that can be "auto", and whether they blend."""
    stops = _stops_early(params, stats, has_validation)
    n_folds = _count_folds(params, stats, stops, has_validation)
    is_leafwise = params["grow_policy"] in ("auto", "leafwise")
    has_many_categories = stats.most_categories > FEW_CATEGORIES and stats.is_local
    facts, blends = regression_facts(params["loss"]), n_folds > 1 or stats.n_splits > 0
    blends = blends or (has_validation and stops and _may_blend(params, stats))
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
        return {"cautious": plain | _cautious(params, stats)}, blends
    if not blends and not (stops and is_word(params["n_estimators"])):
        return {"plain": plain}, False
    alone = min(0.1, _ENOUGH_TO_VALIDATE / stats.n_rows)
    plain["validation_fraction"] = 1 / n_folds if n_folds > 1 else alone
    return {name: plain | own for name, own in list_recipes(stats, params, blends).items()}, blends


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
    choices, blends = _choose(params, stats, has_validation)
    if params["max_depth"] is None and is_word(params["grow_policy"]):
        for each in choices.values():  # or a recipe that limits only the depth would have no limit
            each["max_leaves"] = each["max_leaves"] or 2 ** each["max_depth"]
    recipes = [Recipe.of(params, each | shared, name) for name, each in choices.items()]
    if len(recipes) > 1 and stats.n_features >= _WIDE and is_word(params["colsample_bytree"]):
        steady = [recipe for recipe in recipes if recipe.name not in NEEDS_NOISE]
        recipes += [recipe._replace(screens=True) for recipe in steady[::-1]]
    has_blocks = stats.grouping.starts is not None and not (stats.n_groups or stats.n_splits)
    is_open = is_word(params["n_folds"]) and is_word(params["validation_fraction"])
    share = min(1.0, _ENOUGH_TO_SEARCH / stats.evidence) if is_open and stats.evidence else 1.0
    return FitPlan(recipes, recipes[0].params["n_folds"], has_blocks, blends, share)
