"""Every array may be of longdouble, which on Windows and Apple's Arm equals float64."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import ensemble_core as ec
from ensemble_core.compat import catboost, lightgbm, xgboost
from tests.common import CLASSES, outputs, small

rng = np.random.default_rng(0)
X, WEIGHTS = rng.normal(size=(80, 3)), rng.uniform(1, 2, 80)
Y = (X[:, 0] > 0) + 1.0


def assert_same_as_float64(result):
    assert_array_equal(
        *(result(lambda a, t=t: np.asarray(a).astype(t)) for t in (np.longdouble, float))
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("cls", CLASSES)
@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, sparse.csr_array])
def test_features_targets_and_weights(cls, container):
    def result(cast):
        rows, model = container(cast(X)), small(cls, 2, early_stopping=False)
        model.fit(rows, cast(Y), sample_weight=cast(WEIGHTS))
        return np.append(outputs(model, rows), outputs(model, rows[:1]))

    assert_same_as_float64(result)


def own_loss(cast):
    def loss(y, raw):
        return cast(raw - y), cast(np.ones_like(raw))

    return xgboost.XGBRegressor(n_estimators=2, objective=loss).fit(X, Y).predict(X)


def xgboost_margins(cast):
    model = xgboost.XGBRegressor(n_estimators=2, base_score=cast([0.5]))
    return model.fit(X, Y, base_margin=cast(WEIGHTS)).predict(X, base_margin=cast(WEIGHTS))


def lightgbm_rows(cast):
    rows = lightgbm.Dataset(cast(X), cast(Y), weight=cast(WEIGHTS), init_score=cast(WEIGHTS))
    return lightgbm.train({}, rows, 2, [rows]).predict(cast(X))


def catboost_rows(cast):
    rows = catboost.Pool(cast(X), cast(Y), weight=cast(WEIGHTS), baseline=cast(WEIGHTS))
    return catboost.CatBoostRegressor(iterations=2, verbose=0).fit(rows).predict(rows)


def validated(cast):
    held = {"X_val": cast(X), "y_val": cast(Y), "sample_weight_val": cast(WEIGHTS)}
    model = ec.BoostedTreesRegressor(n_estimators=2, offset_feature=1, base_score=cast([1.0]))
    return model.fit(cast(X), cast(Y), **held).predict(cast(X))


def ranked(cast):
    model = ec.BoostedTreesRanker(n_estimators=2)
    return model.fit(X, cast(Y), groups=cast(np.arange(80) // 8)).predict(X)


def survived(cast):
    y = pd.DataFrame({"event": Y > 1, "time": cast(WEIGHTS)})
    models = ec.RandomSurvivalForest(2, random_state=0), ec.BoostedTreesSurvival(n_estimators=2)
    return [model.fit(X, y).predict(X) for model in models]


def quantiles(cast):
    forest = ec.QuantileForestRegressor(2, random_state=0).fit(X, cast(WEIGHTS))
    return forest.predict(X, quantiles=cast([0.2, 0.8]))


def explained(cast):
    forest = ec.RandomForestRegressor(2, random_state=0).fit(X, Y)
    return ec.explain.shap_values(forest, cast(X))[0]


def voted(cast):
    members = [(name, ec.DecisionTreeClassifier(max_depth=1)) for name in "ab"]
    return ec.VotingClassifier(members, weights=cast([0.3, 1.1])).fit(X, Y).predict(X)


@pytest.mark.parametrize(
    "result",
    [
        *(own_loss, xgboost_margins, lightgbm_rows, catboost_rows, validated),
        *(ranked, survived, quantiles, explained, voted),
    ],
)
def test_the_other_arrays(result):
    assert_same_as_float64(result)
