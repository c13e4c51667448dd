"""The view of a model as a sum of trees."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression

import ensemble_core as ec
from ensemble_core._tree.tree_sum import tree_sum

from .common import MODELS, fitted, response, table


@pytest.mark.parametrize("name", MODELS)
def test_the_view_predicts_as_the_model_does(name):
    model, X = fitted(name), table(50, seed=1)[0]
    view = tree_sum(model, "test")
    raw = view.raw(view.read(X))
    assert_allclose(view.respond(raw), response(model, X), atol=1e-12)
    if hasattr(model, "decision_function") and name != "isolation":
        assert_allclose(raw.squeeze(), model.decision_function(X), atol=1e-12)


@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_a_bag_of_trees_that_were_fitted_one_by_one(voting):
    X, y = table(40)
    X, labels = X.drop(columns=["few", "many"]).assign(word=["p", "q"] * 20), y.round()
    member = ec.ExtraTreeClassifier(max_depth=3)
    bag = ec.BaggingClassifier(member, 5, max_features=2, voting=voting, random_state=0)
    view = tree_sum(bag.fit(X, labels), "test")
    assert bag._predictor() is None
    assert_allclose(view.raw(view.read(X)), bag.predict_proba(X), atol=1e-12)


def test_a_bag_whose_trees_know_different_categories_is_refused():
    bag = ec.BaggingRegressor(ec.ExtraTreeRegressor(), max_features=4, random_state=0)
    with pytest.raises(ValueError, match="differ in their categories"):
        tree_sum(bag.fit(*table()), "test")


@pytest.mark.parametrize(
    ("model", "error", "message"),
    [
        (ec.AdaBoostRegressor(n_estimators=2), TypeError, "AdaBoostRegressor predicts a weighted"),
        (ec.RandomTreesEmbedding(2), TypeError, "not RandomTreesEmbedding"),
        (RandomForestRegressor(2), TypeError, r"not RandomForestRegressor \(from sklearn\)"),
        (ec.BaggingRegressor(LinearRegression(), 2), ValueError, r"members \(LinearRegression\)"),
        (
            ec.GradientBoostingRegressor(n_estimators=2, init=LinearRegression()),
            ValueError,
            "init=LinearRegression",
        ),
    ],
)
def test_other_models_are_refused_by_name(model, error, message):
    X = np.random.default_rng(0).normal(size=(30, 2))
    with pytest.raises(error, match=f"^caller .*{message}"):
        tree_sum(model.fit(X, X[:, 0]), "caller")


@pytest.mark.parametrize("name", ["tree", "forest", "isolation", "bag", "samme", "folds"])
def test_an_unfitted_model_is_refused(name):
    with pytest.raises(NotFittedError):
        tree_sum(type(MODELS[name][0])(), "test")
