"""What each "auto" of ``BoostedTrees*`` comes to. docs/accuracy.md has the evidence."""

from typing import Any, NamedTuple

Choices = dict[str, Any]

# With fewer rows, held-out scores are too noisy to stop by.
_ROWS_TO_STOP_EARLY = 60
# Among more categories, ordering the rare ones by their own gradients would fit their noise.
_FEW_CATEGORIES = 32

PLAIN: Choices = {
    "n_estimators": 100,
    "learning_rate": 0.1,
    "grow_policy": "leafwise",
    "splitter": "best",
    "reg_lambda": 1.0,
    "max_bins": 255,
    "colsample_bytree": 1.0,
    "colsample_bylevel": 1.0,
    "colsample_bynode": 1.0,
    "n_iter_no_change": 20,
    "validation_fraction": 0.1,
}


class Size(NamedTuple):
    """All that the defaults know of a table."""

    n_rows: int
    n_features: int
    n_outputs: int
    most_categories: int


def is_word(value: Any, word: str = "auto") -> bool:
    """Compare a parameter, which may be an array, with a word."""
    return isinstance(value, str) and value == word


def _stops_early(params: Choices, size: Size, has_validation: bool) -> bool:
    if not is_word(params["early_stopping"]):
        return bool(params["early_stopping"])
    if has_validation or (not is_word(params["n_folds"]) and params["n_folds"] > 1):
        return True
    can_score = not (callable(params["loss"]) and is_word(params["scoring"], "loss"))
    return can_score and is_word(params["n_estimators"]) and size.n_rows >= _ROWS_TO_STOP_EARLY


def obstacle_to_folds(params: Choices, stops: bool, has_validation: bool) -> str | None:
    """Name what rules out several folds, if anything does."""
    obstacles = {
        "early_stopping=False": not stops,
        "X_val": has_validation,
        "validation_fraction=None": params["validation_fraction"] is None,
        "a loss function": callable(params["loss"]),
        'a scoring other than "loss"': not is_word(params["scoring"], "loss"),
    }
    return next((name for name, applies in obstacles.items() if applies), None)


def _count_folds(params: Choices, size: Size, stops: bool, has_validation: bool) -> int:
    if not is_word(params["n_folds"]):
        return int(params["n_folds"])
    is_open = all(map(is_word, (params["n_estimators"], params["validation_fraction"])))
    if not is_open or params["warm_start"] or obstacle_to_folds(params, stops, has_validation):
        return 1
    if size.n_rows < _ROWS_TO_STOP_EARLY:
        return 1
    return 5


def _recipes(size: Size) -> list[Choices]:
    shared = {"n_estimators": 1500, "learning_rate": 0.08, "n_iter_no_change": 30}
    return [
        shared | {"colsample_bynode": 0.4},
        shared | {"splitter": "random"},
        shared | {"grow_policy": "symmetric", "max_depth": 6, "max_leaves": None},
    ]


def _fits(recipe: Choices, params: Choices) -> bool:
    """Whether the recipe's kind of tree is one that the user allows."""
    if recipe["grow_policy"] == "symmetric":
        return params["tree_method"] == "hist" and params["grow_policy"] in ("auto", "symmetric")
    return params["grow_policy"] != "symmetric" and params["splitter"] in (
        "auto",
        recipe["splitter"],
    )


def choose(params: Choices, size: Size, has_validation: bool) -> list[Choices]:
    """Return, for each recipe, a value for every parameter that can be "auto"."""
    stops = _stops_early(params, size, has_validation)
    n_folds = _count_folds(params, size, stops, has_validation)
    is_leafwise = params["grow_policy"] in ("auto", "leafwise")
    has_many_categories = size.most_categories > _FEW_CATEGORIES
    plain = PLAIN | {
        "early_stopping": stops,
        "n_folds": n_folds,
        "max_depth": None if is_leafwise else 6,
        "max_leaves": 31 if is_leafwise else None,
        "min_samples_leaf": min(20, max(1, size.n_rows // 50)),
        # Under a log link a Newton step can overshoot by any amount.
        "max_delta_step": 1.0 if params["loss"] in ("poisson", "gamma", "tweedie") else None,
        "subsample": 0.8 if params["sampling_method"] == "mvs" else 1.0,
        "categorical_method": "ordered_target" if has_many_categories else "partition",
    }
    if n_folds == 1 and not (stops and is_word(params["n_estimators"])):
        return [plain]
    if n_folds > 1:
        plain["validation_fraction"] = 1 / max(5, n_folds) if n_folds > 2 else 0.1
    recipes = [plain | recipe for recipe in _recipes(size)]
    return [recipe for recipe in recipes if _fits(recipe, params)][: None if n_folds > 1 else 1]
