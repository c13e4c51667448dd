"""Our estimators inside scikit-learn's pipelines, searches and inspections."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import SelectFromModel
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

from ensemble_core import (
    DecisionTreeClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomTreesEmbedding,
)

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {"size": RNG.normal(size=400), "town": RNG.choice(list("abcd"), 400), "noise": RNG.random(400)}
)
Y = (TABLE["size"] > 0) ^ (TABLE["town"] < "c")


def test_grid_search_in_worker_processes():
    forest = RandomForestClassifier(10, max_features=None, random_state=0)
    search = GridSearchCV(forest, {"max_depth": [1, 6]}, cv=3, n_jobs=2).fit(TABLE, Y)
    assert search.best_params_ == {"max_depth": 6}
    assert search.best_score_ == cross_val_score(search.best_estimator_, TABLE, Y, cv=3).mean()


def test_embedding_in_a_pipeline():
    pipeline = make_pipeline(RandomTreesEmbedding(30, random_state=0), LogisticRegression())
    assert cross_val_score(pipeline, TABLE, Y, cv=3).mean() > 0.9


def test_partial_dependence_on_numbers_and_categories():
    y = TABLE["size"] + 5 * (TABLE["town"] == "b")
    forest = ExtraTreesRegressor(20, random_state=0).fit(TABLE, y)
    curve = partial_dependence(forest, TABLE, ["size"], grid_resolution=5)
    assert_allclose(np.diff(curve.average[0]), np.diff(curve.grid_values[0]), atol=0.1)
    levels = partial_dependence(forest, TABLE, ["town"], categorical_features=["town"]).average[0]
    assert_allclose(levels - levels[0], [0, 5, 0, 0], atol=0.1)


def test_feature_selection():
    selector = SelectFromModel(RandomForestClassifier(30, random_state=0), threshold=0.1)
    y = (TABLE["size"] > 0) & (TABLE["town"] < "c")
    assert selector.fit(TABLE, y).get_feature_names_out().tolist() == ["size", "town"]


def test_calibration():
    model = CalibratedClassifierCV(RandomForestClassifier(20, random_state=0), cv=3).fit(TABLE, Y)
    assert model.predict_proba(TABLE)[Y, 1].mean() == pytest.approx(1, abs=0.1)


def test_weights_are_routed():
    weights = np.where(Y, 50.0, 1.0)
    with sklearn.config_context(enable_metadata_routing=True):
        tree = DecisionTreeClassifier(max_depth=1).set_fit_request(sample_weight=True)
        pipeline = make_pipeline(tree).fit(TABLE, Y, sample_weight=weights)
    assert pipeline[-1].tree_.weighted_n_node_samples[0] == weights.sum()
