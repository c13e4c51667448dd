"""Store a small model of each family in the current format: python -m tests.stored.make

The folder of a released format is never written again, since later releases must open it.
"""

import json
import pickle
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

import ensemble_core as ec
from ensemble_core._storage import FORMAT_VERSION
from ensemble_core._storage._files import encode
from ensemble_core.compat import catboost, lightgbm, xgboost
from tests.common import PUBLIC_CLASSES
from tests.storage.common import answers, example, fitted, numbers_of, objects_in, opened, table

HERE = Path(__file__).parent
FAMILIES = {
    "DecisionTreeClassifier",
    "RandomForestClassifier",
    "ExtraTreesRegressor",
    "IsolationForest",
    "RandomTreesEmbedding",
    "QuantileForestRegressor",
    "BaggingClassifier",
    "AdaBoostRegressor",
    "GradientBoostingRegressor",
    "HistGradientBoostingClassifier",
    "BoostedTreesRegressor",
    "BoostedTreesRanker",
    "BoostedTreesSurvival",
    "RandomSurvivalForest",
    "VotingClassifier",
    "StackingClassifier",
    "StackingRegressor",
    "ApprovalVotingClassifier",
    "MixtureOfExpertsRegressor",
    "MultiViewClassifier",
    "XGBClassifier",
    "LGBMRegressor",
    "CatBoostClassifier",
}


def variants():
    """Fitted models whose state has parts that no default model has."""
    forest = ec.RandomForestRegressor(2, max_depth=2, oob_score=True, random_state=0)
    tree = ec.DecisionTreeRegressor(max_depth=1, random_state=0)
    models = {
        "listed_forest": forest,
        "xgboost_forest": xgboost.XGBRFRegressor(n_estimators=2, max_depth=2),
        "xgboost_forest_of_classes": xgboost.XGBRFClassifier(n_estimators=2, max_depth=2),
        "balanced_forest": ec.ExtraTreesClassifier(
            2, max_depth=2, bootstrap=True, sampling="balanced", oob_score=True, random_state=0
        ),
        "bag_of_boosters": ec.BaggingClassifier(
            example(ec.HistGradientBoostingClassifier), 2, max_features=3, random_state=0
        ),
        "started_booster": example(ec.GradientBoostingRegressor).set_params(
            init=tree, subsample=0.5
        ),
        "ordered_booster": example(ec.BoostedTreesClassifier).set_params(
            categorical_method="ordered_target", early_stopping=True, n_folds=2, max_depth=2
        ),
    }
    models = {name: fitted(model) for name, model in models.items()}
    assert forest.estimators_  # from now on it holds estimators, and not bare trees
    members = [(name, fitted(example(ec.DecisionTreeClassifier))) for name in "ab"]
    vote = ec.VotingClassifier.from_fitted(members, errors=[0.1, 0.2], weights="accuracy")
    X, y, _ = table()
    grouped = ec.RandomForestRegressor(2, max_depth=2, sampling="groups", random_state=0)
    grouped.fit(X, y, sample_weight=np.arange(len(y)) % 3, groups=X["shop"])
    return models | {"frozen_vote": vote, "grouped_forest": grouped} | fitted_on_grades()


def fitted_on_grades():
    X, y, _ = table()
    grades, queries = np.digitize(y, [0, 1]), np.arange(len(y)) // 10
    fits = {
        "xgboost_ranker": (xgboost.XGBRanker(n_estimators=2), {"qid": queries}),
        "lightgbm_ranker": (lightgbm.LGBMRanker(n_estimators=2), {"group": np.bincount(queries)}),
        "catboost_model": (catboost.CatBoost({"iterations": 2, "verbose": 0}), {}),
        "catboost_ranker": (
            catboost.CatBoostRanker(iterations=2, verbose=0),
            {"group_id": queries},
        ),
    }
    return {name: model.fit(X, grades, **given) for name, (model, given) in fits.items()}


def every_model():
    return {cls.__name__: fitted(example(cls)) for cls in PUBLIC_CLASSES} | variants()


def state_keys(models):
    """List, for each stored class, the keys that its state has in any of the models."""
    keys = defaultdict(set)
    for model in models.values():
        for kind, state in objects_in(opened(encode(model))[0]["model"]):
            keys[kind].update(state)
    return {kind: " ".join(sorted(keys[kind])) for kind in sorted(keys)}


def write_inputs(folder):
    X = table(12, seed=1)[0].round({"size": 3})
    X.assign(day=X["day"].dt.strftime("%Y-%m-%d")).to_csv(folder / "inputs.csv", index=False)


def read_inputs(folder, model):
    """Return the stored rows, in the form that the model was fitted on."""
    X = pd.read_csv(folder / "inputs.csv")
    colours = pd.Categorical(X["colour"], ["red", "green", "blue", "grün"])
    X = X.assign(colour=colours, day=pd.to_datetime(X["day"], utc=True))
    return X if model.n_features_in_ == X.shape[1] else numbers_of(X)


def write(folder):
    folder.mkdir()  # raises if it exists
    write_inputs(folder)
    models = every_model()
    (folder / "keys.json").write_text(json.dumps(state_keys(models), indent=1) + "\n")
    for name in models.keys() - ({cls.__name__ for cls in PUBLIC_CLASSES} - FAMILIES):
        model = models[name]
        ec.save(model, folder / f"{name}.ecm")
        (folder / f"{name}.pkl").write_bytes(pickle.dumps(model, protocol=5))
        np.savez_compressed(folder / f"{name}.npz", **expected_of(model, folder))


def expected_of(model, folder):
    X = read_inputs(folder, model)
    found = answers(model, X)
    if isinstance(model, ec.QuantileForestRegressor):
        found["quantiles"] = model.predict(X, quantiles=[0.1, 0.5, 0.9])
    return {name: a.astype(str) if a.dtype == object else a for name, a in found.items()}


if __name__ == "__main__":
    target = HERE / f"v{FORMAT_VERSION}"
    if target.exists():
        sys.exit(f"{target} exists. Remove it first, and only if its format was never released.")
    write(target)
