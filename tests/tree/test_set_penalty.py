"""A set of categories pays for its freedom, so a category does no worse than its codes."""

import numpy as np
import pytest
from sklearn.base import is_classifier
from sklearn.datasets import make_friedman1

import ensemble_core as ec

MODELS = {
    "tree": ec.DecisionTreeRegressor(),
    "medians": ec.DecisionTreeRegressor(criterion="absolute_error", max_depth=5),
    "forest": ec.RandomForestRegressor(5),
    "three classes": ec.RandomForestClassifier(5, max_features=None),
    "boosting": ec.GradientBoostingRegressor(n_estimators=15, learning_rate=0.4),
    "second order": ec.BoostedTreesRegressor(
        n_estimators=10,
        learning_rate=0.4,
        tree_method="exact",
        categorical_method="partition",
        early_stopping=False,
    ),
}


def error_ratio(model, n_levels, effect):
    """Return the error with a column as categories, over that with its codes as numbers."""
    rng = np.random.default_rng(n_levels)
    x, y = make_friedman1(2500, n_features=5, noise=1, random_state=0)
    codes = rng.integers(n_levels, size=2500)
    X, y = np.column_stack([x, codes]), y + effect * rng.normal(size=n_levels)[codes]
    y = np.digitize(y, [12, 17]) if is_classifier(model) else y
    errors = []
    for listed in ([5], None):
        model.set_params(categorical_features=listed, random_state=0).fit(X[:1000], y[:1000])
        errors.append(np.sqrt(np.mean((model.predict(X[1000:]) - y[1000:]) ** 2)))
    return errors[0] / errors[1]


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("n_levels", [6, 7, 30, 400])
def test_noise_does_no_more_harm_than_its_codes(name, n_levels):
    assert error_ratio(MODELS[name], n_levels, 0) < 1.05


@pytest.mark.parametrize("name", MODELS)
def test_a_telling_category_beats_its_codes(name):
    assert error_ratio(MODELS[name], 80, 6) < 0.9


def test_a_set_is_taken_if_no_cut_of_the_codes_leaves_enough_rows():
    codes = np.repeat(np.arange(9), [2, 2, 2, 2, 16, 2, 2, 2, 2])
    X, y = codes[:, None], np.tile([0, 2], 16) + (codes == 4) / 10
    tree = ec.DecisionTreeRegressor(min_samples_leaf=16, categorical_features=[0])
    assert tree.fit(X, y).get_n_leaves() == 2
