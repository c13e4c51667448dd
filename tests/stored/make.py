"""Store a small model of each class in the current format: python -m tests.stored.make

The folder of a released format is never written again, since later releases must open it.
"""

import inspect
import json
import pickle
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import ensemble
from sklearn.base import BaseEstimator

import ensemble_core as ec
from ensemble_core._storage import FORMAT_VERSION, Stored
from ensemble_core._storage._writer import Writer
from ensemble_core.compat import catboost, lightgbm, xgboost
from ensemble_core.convert import from_model
from tests.common import PUBLIC_CLASSES
from tests.storage.common import (
    SAMPLES,
    answers,
    as_fitted,
    data_for,
    example,
    fitted,
    numbers_of,
    objects_in,
    table,
)

HERE = Path(__file__).parent
PUBLIC = {
    cls._stored_name: cls
    for module in (ec, ec.compat, catboost, lightgbm, xgboost)
    for name in module.__all__
    if inspect.isclass(cls := getattr(module, name)) and issubclass(cls, Stored)
}


def variants():
    """Fitted models whose state has parts that no default model has."""
    forest = ec.RandomForestRegressor(2, max_depth=2, oob_score=True, random_state=0)
    tree = ec.DecisionTreeRegressor(max_depth=1, random_state=0)
    models = {
        "listed_forest": forest,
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
    return models | {"frozen_vote": vote, "grouped_forest": grouped} | booster_variants()


def booster_variants():
    X, y, _ = table()
    held, counts = table(30, seed=2)[:2], np.round(np.exp(y))
    small = {"n_estimators": 3, "max_depth": 2, "min_samples_leaf": 2, "random_state": 0}
    stopping = {"n_estimators": 12, "learning_rate": 0.9, "max_depth": 2, "random_state": 0}
    stopping |= {"early_stopping_rounds": 2}
    earlier = ec.BoostedTreesRegressor(**small).fit(X[:30], y[:30])
    return {
        "dart_booster": fitted(ec.BoostedTreesRegressor(dropout_rate=0.5, **small)),
        "aft_booster": fitted(ec.BoostedTreesSurvival(loss="aft", **small)),
        "quantile_booster": fitted(
            ec.BoostedTreesRegressor(loss="quantile", quantile=[0.9, 0.1], **small)
        ),
        "offset_booster": ec.BoostedTreesRegressor(
            loss="poisson", offset_feature="is_new", **small
        ).fit(X, counts),
        "continued_booster": ec.BoostedTreesRegressor(**small).fit(X, y, init_model=earlier),
        "stopped_xgboost": xgboost.XGBRegressor(**stopping).fit(
            X, y, eval_set=[held], verbose=False
        ),
        "stopped_lightgbm": lightgbm.LGBMRegressor(min_child_samples=2, verbose=-1, **stopping).fit(
            X, y, eval_X=held[0], eval_y=held[1]
        ),
        "stopped_catboost": catboost.CatBoostRegressor(verbose=0, **stopping).fit(
            X, y, eval_set=held, use_best_model=False
        ),
    }


def stand_ins():
    """The classes that only the libraries' own packages have."""
    X, y, _ = table()
    grades, queries = np.digitize(y, [0, 1]), np.arange(len(y)) // 10
    small = {"n_estimators": 2, "max_depth": 2}
    leafy = {"num_leaves": 3, "min_child_samples": 2}
    rows = lightgbm.Dataset(X, y)
    models = (
        xgboost.XGBModel(**small).fit(X, y),
        xgboost.XGBRFRegressor(**small).fit(X, y),
        xgboost.XGBRFClassifier(**small).fit(X, grades),
        xgboost.XGBRanker(**small).fit(X, grades, qid=queries),
        xgboost.train({"max_depth": 2}, xgboost.DMatrix(X, y, enable_categorical=True), 2),
        lightgbm.LGBMModel(objective="huber", **small | leafy).fit(X, y),
        lightgbm.LGBMRanker(**small | leafy).fit(X, grades, group=np.bincount(queries)),
        lightgbm.train(leafy, rows, 2),
        lightgbm.cv(leafy, rows, 2, nfold=2, stratified=False, return_cvbooster=True)["cvbooster"],
        catboost.CatBoost(small | {"verbose": 0}).fit(X, grades),
        catboost.CatBoostRanker(verbose=0, **small).fit(X, grades, group_id=queries),
    )
    return {model._stored_name: model for model in models}


def converted():
    models = {f"converted_{path.stem}": from_model(path) for path in sorted(SAMPLES.iterdir())}
    small = {"max_depth": 2, "random_state": 0}
    originals = {
        "converted_forest": ensemble.RandomForestClassifier(2, **small),
        "converted_isolation": ensemble.IsolationForest(n_estimators=2, max_samples=8),
        "converted_gradient": ensemble.GradientBoostingRegressor(n_estimators=2, **small),
        "converted_histogram": ensemble.HistGradientBoostingClassifier(
            max_iter=2, categorical_features=["colour"], min_samples_leaf=2, **small
        ),
    }
    X = numbers_of(table()[0])
    return models | {
        name: from_model(model.set_params(random_state=0).fit(X, data_for(model)[1]))
        for name, model in originals.items()
    }


def every_model():
    models = {cls._stored_name: fitted(example(cls)) for cls in PUBLIC_CLASSES}
    return models | stand_ins() | variants() | converted()


def state_keys(models):
    """List, for each stored class, the keys that its state has in any of the models."""
    keys = defaultdict(set)
    for model in models.values():
        for kind, state in objects_in(json.loads(Writer().structure(model))):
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
    return as_fitted(X, model)


def write(folder):
    folder.mkdir()  # raises if it exists
    write_inputs(folder)
    models = every_model()
    (folder / "keys.json").write_text(json.dumps(state_keys(models), indent=1) + "\n")
    for name, model in models.items():
        if isinstance(model, BaseEstimator):  # the libraries' boosters can only be pickled
            ec.save(model, folder / f"{name}.ecm")
        (folder / f"{name}.pkl").write_bytes(pickle.dumps(model, protocol=5))
        np.savez_compressed(folder / f"{name}.npz", **expected_of(model, folder))


def expected_of(model, folder):
    X = read_inputs(folder, model)
    if isinstance(model, xgboost.Booster):
        return {"predict": model.inplace_predict(X)}
    found = {name: np.asarray(a) for name, a in answers(model, X).items()}
    if isinstance(model, ec.QuantileForestRegressor):
        found["quantiles"] = model.predict(X, quantiles=[0.1, 0.5, 0.9])
    return {name: a.astype(str) if a.dtype == object else a for name, a in found.items()}


if __name__ == "__main__":
    target = HERE / f"v{FORMAT_VERSION}"
    if target.exists():
        sys.exit(f"{target} exists. Remove it first, and only if its format was never released.")
    write(target)
