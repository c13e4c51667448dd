"""A fit and a prediction along each path through the package, on a table of any size.

The leak check, the check of growth and the test of a cap on memory all run these.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import ensemble
from sklearn.model_selection import GroupKFold

import ensemble_core as ec
from ensemble_core.compat import catboost, lightgbm, xgboost
from ensemble_core.convert import from_model


@dataclass(frozen=True)
class Size:
    """``query`` is the number of rows in each, and ``times`` the most that are distinct."""

    rows: int = 200
    trees: int = 3
    query: int = 10
    times: int = 10**9
    classes: int = 3
    categories: int = 8


class Table:
    """Five columns of numbers and one of categories, with a target of each kind."""

    def __init__(self, size: Size, n_jobs: int = 1) -> None:
        rng, n = np.random.default_rng(0), size.rows
        self.numbers = rng.normal(size=(n, 5))
        codes = rng.permutation(n) % size.categories
        self.X = pd.DataFrame(self.numbers, columns=list("abcde"))
        self.X["kind"] = pd.Categorical(codes).rename_categories("kind {}".format)
        self.y = self.numbers[:, 0] + self.numbers[:, 1] ** 2 + codes % 2 + rng.normal(size=n)
        ranks = self.y.argsort().argsort()
        self.labels, self.grades = ranks * size.classes // n, ranks * 4 // n
        self.queries = np.arange(n) // size.query
        times = 1.0 + ranks * min(size.times, n) // n
        self.events = np.rec.fromarrays([rng.random(n) < 0.7, times])
        self.size, self.n_trees = size, size.trees
        self.common = {"n_estimators": size.trees, "n_jobs": n_jobs, "random_state": 0}


class Job(NamedTuple):
    """``predict`` takes what ``fit`` returns."""

    fit: Callable[[], Any]
    predict: Callable[[Any], Any]


def fitting(model: Any, X: Any, y: Any, **keywords: Any) -> Job:
    """Return the job of an estimator that predicts its training rows."""
    return Job(partial(model.fit, X, y, **keywords), lambda fitted: fitted.predict(X))


def _ranker(t: Table, **params: Any) -> Job:
    ranker = ec.BoostedTreesRanker(**t.common, **params)
    fit = partial(ranker.fit, t.X, t.grades, groups=t.queries)
    return Job(fit, lambda fitted: fitted.score(t.X, t.grades, groups=t.queries))


def _survival(t: Table, cls: type, **params: Any) -> Job:
    def predict(model: Any) -> Any:
        times = np.quantile(model.event_times_, [0.1, 0.5, 0.9])
        return model.predict_survival_function(t.X, times) * model.score(t.X, t.events)

    return Job(partial(cls(**t.common, **params).fit, t.X, t.events), predict)


def _booster(t: Table, **params: Any) -> Job:
    return fitting(ec.BoostedTreesRegressor(**t.common, **params), t.X, np.abs(t.y))


def _continued(t: Table) -> Job:
    earlier = _booster(t).fit()
    return fitting(ec.BoostedTreesRegressor(**t.common), t.X, t.y, init_model=earlier)


def _folds(t: Table) -> Job:
    model = ec.BoostedTreesClassifier(**t.common, cv=GroupKFold(3), early_stopping=True)
    return fitting(model, t.X, t.labels, groups=t.queries)


def _xgboost(t: Table, folds: int = 0, **params: Any) -> Job:
    params = {"objective": "multi:softprob", "num_class": t.size.classes} | params
    params |= {"nthread": t.common["n_jobs"]}

    def fit() -> Any:
        rows = xgboost.DMatrix(t.X, t.labels, enable_categorical=True)
        callbacks = [
            xgboost.callback.EarlyStopping(t.n_trees),
            xgboost.callback.LearningRateScheduler(lambda round_: 0.1 + 0.1 / (1 + round_)),
        ]
        if folds:
            return xgboost.cv(params, rows, t.n_trees, folds, callbacks=callbacks)
        options = {"evals": [(rows, "train")], "verbose_eval": False, "callbacks": callbacks}
        return xgboost.train(params, rows, t.n_trees, **options)

    return Job(fit, np.asarray if folds else lambda booster: booster.inplace_predict(t.X))


def _lightgbm(t: Table, folds: int = 0, **params: Any) -> Job:
    params = {"objective": "multiclass", "num_class": t.size.classes, "verbose": -1} | params
    params |= {"num_threads": t.common["n_jobs"]}

    def fit() -> Any:
        rows = lightgbm.Dataset(t.X, t.labels)
        callbacks = [lightgbm.record_evaluation({})]
        if folds:
            callbacks.append(lightgbm.early_stopping(t.n_trees, verbose=False))
            options = {"nfold": folds, "callbacks": callbacks, "return_cvbooster": True}
            return lightgbm.cv(params, rows, t.n_trees, **options)["cvbooster"]
        return lightgbm.train(params, rows, t.n_trees, [rows], callbacks=callbacks)

    return Job(fit, lambda booster: booster.predict(t.X))


def _catboost(t: Table, folds: int = 0) -> Job:
    params = {"loss_function": "MultiClass", "iterations": t.n_trees, "verbose": 0}
    params |= {"thread_count": t.common["n_jobs"], "early_stopping_rounds": t.n_trees}

    def fit() -> Any:
        rows = catboost.Pool(t.X, t.labels, cat_features=["kind"])
        if folds:
            return catboost.cv(rows, params, fold_count=folds)
        return catboost.train(rows, params, eval_set=rows)

    return Job(fit, np.asarray if folds else lambda model: model.predict(t.X))


def _xgboost_ranker(t: Table) -> Job:
    options = {"qid": t.queries, "eval_set": [(t.X, t.grades)], "eval_qid": [t.queries]}
    return fitting(xgboost.XGBRanker(**t.common), t.X, t.grades, verbose=False, **options)


def _lightgbm_ranker(t: Table) -> Job:
    sizes = np.bincount(t.queries)
    options = {"group": sizes, "eval_X": t.X, "eval_y": t.grades, "eval_group": [sizes]}
    return fitting(lightgbm.LGBMRanker(**t.common), t.X, t.grades, **options)


def _catboost_model(t: Table, cls: type, **params: Any) -> Any:
    return cls(iterations=t.n_trees, thread_count=t.common["n_jobs"], verbose=0, **params)


def _catboost_ranker(t: Table, **params: Any) -> Job:
    ranker = _catboost_model(t, catboost.CatBoostRanker, **params)
    return fitting(ranker, t.numbers, t.grades, group_id=t.queries)


def _from_file(t: Table, library: str) -> Job:
    folder, X = TemporaryDirectory(), t.X
    path = Path(folder.name, "model.json")
    if library == "catboost":  # its file cannot hold our categories
        model, X = _catboost_model(t, catboost.CatBoostClassifier), t.numbers
        model.fit(X, t.labels).save_model(path, "json")
    else:
        (_xgboost if library == "xgboost" else _lightgbm)(t).fit().save_model(path)
    # The job holds the folder, which goes with it.
    return Job(lambda: from_model(Path(folder.name, path.name)), lambda model: model.predict(X))


def _from_sklearn(t: Table) -> Job:
    forest = ensemble.RandomForestClassifier(**t.common).fit(t.numbers, t.labels)
    return Job(partial(from_model, forest), lambda model: model.predict(t.numbers))


WORKLOADS: dict[str, Callable[[Table], Job]] = {
    "ranker, ndcg": _ranker,
    "ranker, pairwise": partial(_ranker, loss="pairwise"),
    "ranker, map": partial(_ranker, loss="map"),
    "survival, cox": partial(_survival, cls=ec.BoostedTreesSurvival),
    "survival, aft": partial(_survival, cls=ec.BoostedTreesSurvival, loss="aft"),
    "survival forest": partial(_survival, cls=ec.RandomSurvivalForest),
    "dart": partial(_booster, dropout_rate=0.3),
    "offset": partial(_booster, loss="poisson", offset_feature="e"),
    "init_model": _continued,
    "cv": _folds,
    "xgboost.train": _xgboost,
    "xgboost.train, dart": partial(_xgboost, booster="dart", rate_drop=0.3),
    "xgboost.train, forest": partial(_xgboost, num_parallel_tree=2, subsample=0.8),
    "xgboost.cv": partial(_xgboost, folds=2),
    "XGBRanker": _xgboost_ranker,
    "lightgbm.train": _lightgbm,
    "lightgbm.train, dart": partial(_lightgbm, boosting="dart"),
    "lightgbm.cv": partial(_lightgbm, folds=2),
    "LGBMRanker": _lightgbm_ranker,
    "catboost.train": _catboost,
    "catboost.cv": partial(_catboost, folds=2),
    "CatBoostRanker": _catboost_ranker,
    "CatBoostRanker, PairLogit": partial(_catboost_ranker, loss_function="PairLogit"),
    "from XGBoost": partial(_from_file, library="xgboost"),
    "from LightGBM": partial(_from_file, library="lightgbm"),
    "from CatBoost": partial(_from_file, library="catboost"),
    "from scikit-learn": _from_sklearn,
}
