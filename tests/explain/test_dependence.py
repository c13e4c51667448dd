"""Partial dependence against a walk for each point, and against scikit-learn's."""

import copy
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.stats.mstats import mquantiles
from sklearn import ensemble, inspection

import ensemble_core as ec
from ensemble_core._tree.tree_sum import tree_sum
from ensemble_core.explain import partial_dependence
from ensemble_core.explain._outputs import reported_outputs

from ..reference.shapley import expectations
from .common import MODELS, chain, fitted, table


def assert_matches_reference(model, X, names, result, n_points=4):
    view, grids = tree_sum(model, "test"), result.grid_values
    assert result.average.shape[1:] == tuple(map(len, grids))
    points = list(product(*(range(len(grid)) for grid in grids)))
    for choice in np.random.default_rng(0).permutation(len(points))[:n_points]:
        point = points[choice]
        row = X[:1].assign(**{n: [g[i]] for n, g, i in zip(names, grids, point, strict=True)})
        known = X.columns.get_indexer(names)
        expected = expectations(view, view.table(view.read(row))[0], [known])[0]
        expected = expected[reported_outputs(view)][-len(result.average) :]
        assert_allclose(result.average[:, *point], expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("names", [["a"], ["many"], ["few", "b"], ["c", "a"]])
@pytest.mark.parametrize("name", MODELS)
def test_each_point_equals_the_reference(name, names):
    model, X = fitted(name), table()[0]
    result = partial_dependence(model, X, names, grid_resolution=9)
    assert_matches_reference(model, X, names, result, 1 if name == "folds" else 3)


@pytest.mark.parametrize("name", ["forest", "target encoding"])
def test_custom_values_may_be_unordered_missing_or_unseen(name):
    model, X = fitted(name), table()[0]
    custom = {"a": [1.0, np.nan, -np.inf, 0.2], 1: ["z", None, "unseen", "w"]}
    result = partial_dependence(model, X, ["a", "few"], custom_values=custom)
    assert result.grid_values[1].tolist() == custom[1]
    assert_matches_reference(model, X, ["a", "few"], result, 16)


@pytest.mark.parametrize("features", [[0], [2], [(1, 0)], [2, 1]])
def test_it_is_scikit_learn_s_with_the_base_score(features):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(300, 2)), rng.integers(4, size=300)]).astype(np.float32)
    X, y = X.astype(float), X[:, 0] * X[:, 2] + X[:, 1] + 10
    params = {"n_estimators": 5, "max_depth": 2, "min_samples_leaf": 20}
    options = {"grid_resolution": 17, "percentiles": (0.1, 0.8)}
    peer = ensemble.GradientBoostingRegressor(**params).fit(X, y)
    grids = {j: np.linspace(*mquantiles(X[:, j], [0.1, 0.8]), 17) for j in (0, 1)}
    expected = inspection.partial_dependence(
        peer,
        X,
        np.ravel(features).tolist(),
        method="recursion",
        custom_values=grids | {2: np.arange(4.0)},
    )
    model = ec.GradientBoostingRegressor(**params).fit(X, y)
    for form in (X, sparse.csr_array(X)):
        result = partial_dependence(model, form, features, **options)
        assert_allclose(result["average"], expected["average"] + y.mean(), atol=1e-5)
        for ours, theirs in zip(result["grid_values"], expected["grid_values"], strict=True):
            assert_allclose(ours, theirs)


@pytest.mark.parametrize(
    ("name", "n_outputs"),
    [("hard forest", 1), ("gradient", 1), ("forest", 3), ("tree of labels", 5)],
)
def test_outputs_and_category_names(name, n_outputs):
    result = partial_dependence(fitted(name), table()[0], "few")
    assert result.average.shape == (n_outputs, 5)
    assert result.grid_values[0].tolist() == list("vwxyz")


def test_threads_do_not_change_the_bits():
    X, y = table(2000)
    model = ec.RandomForestRegressor(12, n_jobs=1, random_state=0).fit(X, y)
    threaded = copy.copy(model).set_params(n_jobs=3)
    assert_array_equal(*(partial_dependence(m, X, [0, 3]).average for m in (model, threaded)))


def test_dates_are_in_seconds_and_can_be_given():
    X = pd.DataFrame({"day": pd.date_range("1970-01-01", periods=4)})
    tree = ec.DecisionTreeRegressor().fit(X, [1, 2, 3, 4])
    assert partial_dependence(tree, X, "day").grid_values[0][1] == 86_400
    result = partial_dependence(tree, X, "day", custom_values={"day": X["day"][2:]})
    assert result.average.tolist() == [[3, 4]]


def test_a_chain_20000_deep():
    X = np.arange(0, 20_001, 999)[:, None]
    result = partial_dependence(chain(np.zeros(20_000), np.arange(20_000)), X, 0)
    assert_array_equal(result.average, np.sin(X.T))


@pytest.mark.parametrize(
    ("features", "options", "error", "message"),
    [
        ("nope", {}, ValueError, "no feature named 'nope'"),
        (5, {}, ValueError, r"not in the range \[0, 4\]"),
        (-1, {}, ValueError, r"not in the range \[0, 4\]"),
        (0.5, {}, TypeError, "name or its position"),
        ([True, False], {}, TypeError, "name or its position"),
        ([], {}, ValueError, "one feature or two"),
        ([0, "a"], {}, ValueError, "two different"),
        ([0, 1, 2], {}, ValueError, "one feature or two"),
        (0, {"grid_resolution": 0}, ValueError, "'grid_resolution' parameter"),
        (0, {"percentiles": (0.9, 0.1)}, ValueError, "two rising numbers"),
        (0, {"percentiles": (0, 1e-9)}, ValueError, "Both percentiles of feature 'a'"),
        (0, {"custom_values": {1: [0]}}, ValueError, "not among"),
        (0, {"custom_values": {0: []}}, ValueError, "flat list"),
        (0, {"custom_values": {0: ["x"]}}, ValueError, "'a' of X held numeric values"),
        ("c", {}, ValueError, "'c' has no finite value"),
    ],
)
def test_bad_arguments_are_named(features, options, error, message):
    with pytest.raises(error, match=message):
        partial_dependence(fitted("tree"), table()[0].assign(c=np.nan), features, **options)


def test_intervals_rise():
    X = pd.DataFrame({"band": pd.cut([-5, 10, 50, 500], [-np.inf, 5, 20, 100, np.inf])})
    result = partial_dependence(ec.DecisionTreeRegressor().fit(X, [1, 2, 3, 4]), X, "band")
    assert result.grid_values[0].tolist() == [str(band) for band in X["band"]]
    assert result.average.tolist() == [[1, 2, 3, 4]]
