"""A set of categories pays for its freedom, so a category does no worse than its codes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.datasets import make_friedman1

import ensemble_core as ec
from ensemble_core._tree.copies import find_originals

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


def error_ratio(model, n_levels, effect, repeats=1, weights=None):
    """Return the error with a column as categories, over that with its codes as numbers."""
    rng = np.random.default_rng(n_levels)
    x, y = make_friedman1(2500, n_features=5, noise=1, random_state=0)
    codes = rng.integers(n_levels, size=2500)
    X, y = np.column_stack([x, codes]), y + effect * rng.normal(size=n_levels)[codes]
    y = np.digitize(y, [12, 17]) if is_classifier(model) else y
    errors = []
    for listed in ([5], None):
        model.set_params(categorical_features=listed, random_state=0)
        model.fit(X[:1000].repeat(repeats, axis=0), y[:1000].repeat(repeats), weights)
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


@pytest.mark.parametrize("name", ["tree", "forest", "boosting"])
def test_copies_and_survey_weights_do_not_make_noise_credible(name):
    weights = np.random.default_rng(0).integers(1, 500, 1000)
    assert error_ratio(MODELS[name], 400, 0, repeats=4) < 1.05
    assert error_ratio(MODELS[name], 400, 0, weights=weights) < 1.05


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("name", ["tree", "boosting", "second order"])
def test_a_whole_weight_is_the_row_repeated(name, container):
    rng = np.random.default_rng(0)
    codes, counts = rng.integers(40, size=300), rng.integers(1, 5, 300)
    X = np.column_stack([rng.normal(size=300), codes])
    y, rows = X[:, 0] + codes % 2 + rng.normal(size=300), np.arange(300).repeat(counts)
    model = clone(MODELS[name]).set_params(categorical_features=[1], max_depth=3, random_state=0)
    model.set_params(min_samples_leaf=1)
    weighted = model.fit(container(X), y, counts).predict(X)
    assert_allclose(model.fit(container(X[rows]), y[rows]).predict(X), weighted)


@pytest.mark.parametrize(("n_numbers", "are_copies"), [(1, False), (74, False), (75, True)])
def test_rows_of_a_coarse_table_are_equal_by_chance(n_numbers, are_copies):
    codes = np.tile(np.arange(100.0), 2)
    X = np.column_stack([codes % n_numbers, codes])
    originals = find_originals(X, np.array([0, 100]), codes[:, None] % 2)
    assert originals.tolist() == codes.tolist() if are_copies else originals is None
