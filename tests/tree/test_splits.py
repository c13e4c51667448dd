"""Every split of a grown tree against the brute-force oracle, and the paths against each other."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from ensemble_core import DecisionTreeClassifier, DecisionTreeRegressor, RandomForestRegressor
from ensemble_core._tree.builder import Grower
from ensemble_core._tree.config import TreeConfig
from tests.common import CRITERIA, assert_same_tree, awkward_table, target_for
from tests.reference import splits, walk


def tree_for(criterion, **params):
    cls = DecisionTreeClassifier if criterion in ("gini", "entropy") else DecisionTreeRegressor
    return cls(criterion=criterion, **{"random_state": 0} | params)


def weights_of(kind, rng, n):
    return {
        "none": np.ones(n),
        "whole": rng.integers(1, 5, n) * 1.0,
        "real": rng.lognormal(size=n),
    }[kind]


def assert_best_everywhere(tree, X, loss, **oracle):
    passes = walk.rows_by_node(tree, X)
    assert tree.node_count > 1
    for node in np.flatnonzero(tree.children_left >= 0):
        rows = np.flatnonzero(passes[node])
        left, right = passes[node + 1], passes[tree.children_right[node]]
        best = splits.best_gain(lambda chosen, rows=rows: loss(rows[chosen]), X[rows], **oracle)
        assert loss(rows) - loss(left) - loss(right) == pytest.approx(best, rel=1e-9, abs=1e-9)


def total_impurity(criterion, y, w):
    return lambda rows: w[rows].sum() * splits.impurity(criterion, y[rows], w[rows])


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("weights", ["none", "whole", "real"])
@pytest.mark.parametrize(("n_outputs", "min_samples_leaf"), [(1, 1), (1, 4), (2, 2)])
def test_numeric_splits_are_the_best(criterion, weights, n_outputs, min_samples_leaf):
    rng = np.random.default_rng([len(criterion), len(weights), n_outputs, min_samples_leaf])
    X = awkward_table(rng, 40)
    y, w = target_for(criterion, rng, X, n_outputs=n_outputs), weights_of(weights, rng, 40)
    if criterion == "poisson" and n_outputs > 1:
        y += 1
    tree = tree_for(criterion, max_depth=3, min_samples_leaf=min_samples_leaf).fit(X, y, w).tree_
    loss = total_impurity(criterion, y, w)
    assert_best_everywhere(tree, X, loss, min_samples_leaf=min_samples_leaf)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
@pytest.mark.parametrize("weights", ["none", "whole", "real"])
def test_categorical_splits_are_the_best_where_ordering_is_optimal(criterion, weights):
    rng = np.random.default_rng([len(criterion), len(weights)])
    X = awkward_table(rng, 80, n_categories=6)
    y, w = target_for(criterion, rng, X, n_classes=2), weights_of(weights, rng, 80)
    X, y = X[:, [3, 1]], y + (criterion == "poisson")
    tree = tree_for(criterion, max_depth=4, categorical_features=[0]).fit(X, y, w).tree_
    assert np.isnan(tree.threshold).any()
    assert_best_everywhere(tree, X, total_impurity(criterion, y, w), categorical=[0])


@pytest.mark.parametrize(("reg_lambda", "reg_alpha"), [(0, 0), (2.0, 0), (1.0, 0.5)])
def test_second_order_splits_are_the_best(reg_lambda, reg_alpha):
    rng = np.random.default_rng(0)
    X = awkward_table(rng, 60)
    g, h, w = target_for("squared_error", rng, X), rng.uniform(0.1, 1, 60), rng.uniform(1, 2, 60)
    tree_config = TreeConfig("newton", max_depth=3, reg_lambda=reg_lambda, reg_alpha=reg_alpha)
    tree, leaf_of_row = Grower(X, np.zeros(4, np.int32), tree_config).grow(
        g[:, None], w, 0, hessians=h
    )

    def objective(rows):
        return -(max(abs(w[rows] @ g[rows]) - reg_alpha, 0) ** 2) / (w[rows] @ h[rows] + reg_lambda)

    assert_best_everywhere(tree, X, objective)
    leaf_nodes = np.flatnonzero(tree.children_left < 0)
    assert_array_equal(leaf_nodes[leaf_of_row], walk.leaves_of(tree, X))


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("weights", ["none", "real"])
@pytest.mark.parametrize("missing", [0, 0.15])
def test_every_path_builds_the_same_tree(criterion, splitter, weights, missing, monkeypatch):
    """Presorted, counted, radix-sorted, side by side, sparse and threaded."""
    rng = np.random.default_rng(1)
    X = awkward_table(rng, 6000, n_categories=70, missing=missing)
    y, w = target_for(criterion, rng, X), weights_of(weights, rng, len(X))

    def grow(features, n_jobs):
        params = {"splitter": splitter, "categorical_features": [3], "n_jobs": n_jobs}
        return tree_for(criterion, **params).fit(features, y, w).tree_

    expected = grow(X, 1)
    assert_same_tree(grow(X, 3), expected)
    assert_same_tree(grow(sparse.csc_array(X), 2), expected)
    monkeypatch.setattr("ensemble_core._tree.builder._PRESORT_SHARE", 2)
    assert_same_tree(grow(X, 2), expected)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_whole_weight_is_the_row_repeated(criterion):
    rng = np.random.default_rng(2)
    X = awkward_table(rng, 300)
    y, counts = target_for(criterion, rng, X), rng.integers(0, 4, 300)
    weighted = tree_for(criterion).fit(X, y, counts).tree_
    repeated = tree_for(criterion).fit(X.repeat(counts, axis=0), y.repeat(counts)).tree_
    assert_same_tree(weighted, repeated, ignoring=["n_node_samples", "impurity", "value"])
    assert_allclose(weighted.value, repeated.value, atol=1e-12)


def test_gini_and_variance_split_two_classes_alike():
    rng = np.random.default_rng(3)
    X = awkward_table(rng, 500)
    y = target_for("gini", rng, X, n_classes=2)
    gini, variance = (tree_for(name).fit(X, y).tree_ for name in ("gini", "squared_error"))
    assert_same_tree(gini, variance, ignoring=["impurity", "value"])
    assert_allclose(gini.impurity, 2 * variance.impurity, atol=1e-12)


@pytest.mark.parametrize(
    ("low", "high", "threshold"),
    [
        (1.0, 2.0, 1.5),
        (0.1, 0.2, float(np.float32(0.15))),
        (1.7e9, 1.7e9 + 86401, 1.7e9 + 43200.5),
        (1.0, np.nextafter(1.0, 2), 1.0),
        (1e308, 1.7e308, 1.35e308),
        (3.0, np.inf, 3.0),
        (-np.inf, 3.0, -np.inf),
        (0.0, 5e-324, 0.0),
    ],
)
def test_threshold_between_two_values(low, high, threshold):
    tree = tree_for("gini").fit([[low], [high]], [0, 1])
    assert tree.tree_.threshold[0] == threshold
    assert tree.predict([[low], [high]]).tolist() == [0, 1]


@pytest.mark.parametrize("offset", [0, -3, 1e3, 1e5, 1.7e9])
def test_a_value_on_the_midpoint_goes_left_and_the_threshold_hardly_moves(offset):
    for low, middle, high in sliding_window_view((offset + np.arange(60) / 10) / 1.3, 3):
        threshold = tree_for("gini").fit([[low], [high]], [0, 1]).tree_.threshold[0]
        assert middle <= threshold < middle + (high - low) / 250


def test_random_thresholds_are_uniform_over_the_finite_range():
    X, y = [[-np.inf], [0.0], [1.0], [10.0], [np.inf]], range(5)
    trees = (tree_for("squared_error", splitter="random", random_state=s) for s in range(300))
    drawn = np.sort([tree.fit(X, y).tree_.threshold[0] for tree in trees])
    assert_allclose(drawn, np.linspace(0, 10, 300), atol=1)


def test_bins_limit_the_thresholds_and_hold_equal_weight():
    x = np.random.default_rng(4).permutation(800).astype(float)
    forest = RandomForestRegressor(1, max_bins=8, bootstrap=False).fit(x[:, None], x)
    tree = forest.estimators_[0].tree_
    assert sorted(tree.threshold[tree.feature == 0]) == [99.5 + 100 * k for k in range(7)]


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("max_leaf_nodes", [None, 30])
def test_monotonic_constraints_hold(criterion, splitter, max_leaf_nodes):
    rng = np.random.default_rng(5)
    X = awkward_table(rng, 400)
    y = target_for(criterion, rng, X, n_classes=2)
    params = {"splitter": splitter, "max_leaf_nodes": max_leaf_nodes}
    tree = tree_for(criterion, monotonic_cst=[1, 0, -1, 0], **params).fit(X, y)
    predict = getattr(tree, "predict_proba", tree.predict)
    for feature, direction in ((0, 1), (2, -1)):
        curves = []
        for value in np.linspace(-3, 3, 25):
            moved = X.copy()
            moved[:, feature] = value
            curves.append(predict(moved).reshape(len(X), -1)[:, -1])
        assert (direction * np.diff(curves, axis=0) >= 0).all()
    assert np.ptp(predict(X)) > 0


def test_best_first_growth_takes_the_largest_gains():
    X, y = np.arange(8.0)[:, None], [0, 1, 2, 3, 100, 100, 150, 150]
    tree = tree_for("squared_error", max_leaf_nodes=3).fit(X, y)
    assert tree.predict(X).tolist() == [1.5] * 4 + [100, 100, 150, 150]


def test_size_limits():
    rng = np.random.default_rng(6)
    X = awkward_table(rng, 500)
    y, w = target_for("gini", rng, X), rng.lognormal(size=500)

    def grown(**params):
        tree = tree_for("gini", **params).fit(X, y, w).tree_
        return tree, tree.children_left >= 0

    tree, _ = grown(min_weight_fraction_leaf=0.02)
    assert 0.02 <= tree.weighted_n_node_samples.min() / w.sum() < 0.03
    tree, is_split = grown(min_samples_split=0.1)
    assert 50 <= tree.n_node_samples[is_split].min() < 70
    tree, is_split = grown(min_impurity_decrease=0.004)
    loss = tree.impurity * tree.weighted_n_node_samples / w.sum()
    gains = loss - loss[tree.children_left] - loss[tree.children_right]
    assert 0.004 <= gains[is_split].min() < 0.006
