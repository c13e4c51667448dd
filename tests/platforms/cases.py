"""Fits that must give the same model on every system: each tree model, by each of its paths."""

import warnings
from itertools import product

import numpy as np
import pandas as pd

import ensemble_core as ec
from ensemble_core.compat import catboost, lightgbm, xgboost
from tests.adapted import ADAPTED
from tests.boosting.common import REGRESSION_LOSSES
from tests.boosting.test_random_settings import random_case
from tests.common import CRITERIA, PUBLIC_CLASSES, TREE_BASED
from tests.robustness.draws import draw_case
from tests.storage.common import data_for, example, table


def _of_each_class(n_rows, weights):
    for cls in PUBLIC_CLASSES:
        if ADAPTED.get(cls, cls) in TREE_BASED:
            model = example(cls)
            yield model, *data_for(model, n_rows), {}
            yield example(cls), *data_for(model, n_rows), {"sample_weight": weights}


def _of_each_loss(n_rows, weights):
    X, y, labels = table(n_rows)
    amounts, weighted = np.abs(y) + 0.1, {"sample_weight": weights}
    few = {"n_estimators": 5, "random_state": 0}
    plain = few | {"early_stopping": False, "verbose": 0}
    for criterion in CRITERIA:
        has_classes = criterion in ("gini", "entropy")
        forests = (
            (ec.RandomForestClassifier, ec.ExtraTreesClassifier)
            if has_classes
            else (ec.RandomForestRegressor, ec.ExtraTreesRegressor)
        )
        for cls, given in product(forests, ({}, weighted)):
            model = cls(2, criterion=criterion, random_state=0)
            yield model, X, labels if has_classes else amounts, given
    for loss, given in product(REGRESSION_LOSSES, ({}, weighted)):
        yield ec.BoostedTreesRegressor(loss=loss, **plain), X, amounts, given
    yield ec.BoostedTreesRegressor(loss="quantile", quantile=0.95, **plain), X, y, weighted
    for loss in ("absolute_error", "huber", "quantile"):
        yield ec.GradientBoostingRegressor(loss=loss, **few), X, y, weighted
    yield ec.AdaBoostRegressor(loss="exponential", **few), X, y, {}
    for objective in ("reg:squaredlogerror", "reg:pseudohubererror", "count:poisson"):
        yield xgboost.XGBRegressor(objective=objective, **few), X, amounts, {}
    yield xgboost.XGBClassifier(**few), X, y > 0.3, {}
    yield xgboost.XGBRegressor(booster="dart", rate_drop=0.5, **few), X, y, {}
    for objective in ("fair", "poisson", "regression_l1"):
        yield lightgbm.LGBMRegressor(objective=objective, **few), X, amounts, weighted
    for classes in (labels, y > 0.3):
        yield lightgbm.LGBMClassifier(**few), X, classes, {}
        yield catboost.CatBoostClassifier(verbose=0, **few), X, classes, {}
        yield ec.GradientBoostingClassifier(**few), X, classes, {}
    yield catboost.CatBoostRegressor(loss_function="LogCosh", verbose=0, **few), X, y, {}
    grades, sizes = np.digitize(y, [0, 1]), {"group": [10] * (n_rows // 10)}
    for objective in ("lambdarank", "rank_xendcg"):
        yield lightgbm.LGBMRanker(objective=objective, **few), X, grades, sizes
    for loss in ("cox", "aft"):
        model = ec.BoostedTreesSurvival(loss=loss, **plain)
        yield model, *data_for(model, n_rows), weighted


def _with_a_search(n_rows):
    """The boosters' defaults choose among recipes by their losses on folds."""
    for cls in (ec.BoostedTreesRegressor, ec.BoostedTreesClassifier):
        model = cls(random_state=0, verbose=0)
        yield model, *data_for(model, n_rows), {}
    model = ec.BoostedTreesClassifier(random_state=0, verbose=0, scoring="neg_log_loss")
    X, y, _ = table(n_rows)
    yield model, X, y > 0, {}


def _can_move(X):
    """``long double`` has another layout on each system."""
    return isinstance(X, pd.DataFrame) or getattr(X, "dtype", np.longdouble) != np.longdouble


def _extreme(n_seeds):
    for seed in range(10 * n_seeds):
        model, X, y, weights = random_case(np.random.default_rng(seed))
        yield model, X, y, {"sample_weight": weights}
    for cls, seed in product(PUBLIC_CLASSES, range(n_seeds)):
        if cls in TREE_BASED and _can_move((case := draw_case(cls, seed))[1]):
            yield case


def cases(n_rows, n_seeds):
    """Yield a model, X, y and the keywords of ``fit``. Some extreme ones are refused."""
    weights = np.random.default_rng(0).integers(1, 30, n_rows) / 10
    yield from _of_each_class(n_rows, weights)
    yield from _of_each_loss(n_rows, weights)
    yield from _with_a_search(n_rows // 5)
    yield from _extreme(n_seeds)


def fit(model, X, y, keywords):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return model.fit(X, y, **keywords)
