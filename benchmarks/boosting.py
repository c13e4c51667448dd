"""Boosters against XGBoost, LightGBM, CatBoost and scikit-learn, at equivalent parameters."""

from datasets import with_filled_codes, with_named_missing
from measure import Contender, run_from_shell

SHARED = {"learning_rate": 0.1, "reg_lambda": 1.0}
# XGBoost can limit only a leaf's Hessian, so that is the one limit on a leaf everywhere.
OURS = {"min_child_weight": 1.0, "min_samples_leaf": 1, "subsample": 1.0, "early_stopping": False}
XGBOOST = {"max_bin": 255, "enable_categorical": True}
LIGHTGBM = {"min_child_weight": 1.0, "min_child_samples": 1, "verbose": -1}
CATBOOST = {"depth": 6, "border_count": 254, "bootstrap_type": "No", "random_strength": 0}
CATBOOST |= {"leaf_estimation_iterations": 1, "verbose": 0, "allow_writing_files": False}

NAMESAKES = {
    "XGB": ("xgboost", "XGBoost", {"enable_categorical": True}),
    "LGBM": ("lightgbm", "LightGBM", {"verbose": -1}),
}

MODELS = ["depthwise", "leafwise", "symmetric", *NAMESAKES, "GradientBoosting", "AdaBoost"]


def contenders(model: str, n_rounds: int) -> tuple[Contender, dict[str, Contender]]:
    """Return ours, and the peers by name."""
    rounds = {"n_estimators": n_rounds}
    if model in ("GradientBoosting", "AdaBoost"):
        peer = Contender("sklearn.ensemble", model, rounds, with_filled_codes)
        return Contender("ensemble_core", model, rounds), {"scikit-learn": peer}
    if model in NAMESAKES:
        module, name, params = NAMESAKES[model]
        ours = Contender("ensemble_core.compat", model, params)
        return ours, {name: Contender(module, model, params)}
    shared = SHARED | rounds
    depth, leaves = (None, 31) if model == "leafwise" else (6, None)
    size = {"grow_policy": model, "max_depth": depth, "max_leaves": leaves}
    ours = Contender("ensemble_core", "BoostedTrees", shared | OURS | size)
    if model == "symmetric":
        return ours, {
            "CatBoost": Contender("catboost", "CatBoost", shared | CATBOOST, with_named_missing)
        }
    xgboost = {"max_depth": depth or 0, "max_leaves": leaves or 0}
    xgboost["grow_policy"] = "lossguide" if leaves else "depthwise"
    lightgbm = {"max_depth": depth or -1, "num_leaves": leaves or 64}
    return ours, {
        "XGBoost": Contender("xgboost", "XGB", shared | XGBOOST | xgboost),
        "LightGBM": Contender("lightgbm", "LGBM", shared | LIGHTGBM | lightgbm),
    }


if __name__ == "__main__":
    run_from_shell(__doc__, contenders, MODELS, ["10k", "100k"])
