"""The arrays of ``tree_``: their values, pruning, and their stored form."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ensemble_core import DecisionTreeClassifier
from ensemble_core._storage import FORMAT_VERSION, rebuild
from tests.common import CRITERIA, NODE_ARRAYS, assert_same_tree, awkward_table, target_for
from tests.reference import splits, walk
from tests.tree.test_splits import tree_for


@pytest.fixture(params=[(c, k) for c in CRITERIA for k in (1, 2)], ids=str)
def case(request):
    criterion, n_outputs = request.param
    rng = np.random.default_rng(0)
    X = awkward_table(rng, 70)
    y = target_for(criterion, rng, X, n_outputs=n_outputs) + (criterion == "poisson")
    return tree_for(criterion, categorical_features=[3]), X, y, rng.uniform(0.5, 3, 70)


def test_the_number_of_leaves_is_that_which_the_rows_reach(case):
    estimator, X, y, w = case
    assert estimator.fit(X, y, w).get_n_leaves() == len(set(estimator.apply(X))) > 5
    assert estimator.set_params(max_leaf_nodes=5).fit(X, y, w).get_n_leaves() == 5
    assert estimator.set_params(min_samples_split=99).fit(X, y, w).get_n_leaves() == 1


def test_every_node_describes_its_rows(case):
    estimator, X, y, w = case
    tree = estimator.fit(X, y, w).tree_
    passes = walk.rows_by_node(tree, X)
    assert_array_equal(estimator.decision_path(X).toarray().T, passes)
    assert_array_equal(tree.n_node_samples, passes.sum(axis=1))
    assert_allclose(tree.weighted_n_node_samples, passes @ w)
    impurity = [splits.impurity(estimator.criterion, y[rows], w[rows]) for rows in passes]
    assert_allclose(tree.impurity, impurity, atol=1e-9)
    y = y.reshape(len(y), -1, 1)
    if estimator.criterion == "absolute_error":
        losses = np.einsum(
            "nr,nro->no", passes * w, abs(y[None, :, :, 0] - tree.value[:, None, :, 0])
        )
        assert_allclose(losses.mean(axis=1) / (passes @ w), impurity, atol=1e-9)
    else:
        targets = y == np.arange(3) if hasattr(estimator, "classes_") else y
        means = np.einsum("nr,rok->nok", passes * w / (passes @ w)[:, None], targets * 1.0)
        assert_allclose(tree.value, means, atol=1e-12)


def test_importances_are_shares_of_the_gains(case):
    estimator, X, y, w = case
    tree = estimator.fit(X, y, w).tree_
    loss, gains = tree.impurity * tree.weighted_n_node_samples, np.zeros(4)
    for node in np.flatnonzero(tree.children_left >= 0):
        gains[tree.feature[node]] += loss[node] - loss[node + 1] - loss[tree.children_right[node]]
    assert_allclose(estimator.feature_importances_, gains / gains.sum())


def least_cost(tree, alpha, node=0):
    own = tree.impurity[node] * tree.weighted_n_node_samples[node] / tree.weighted_n_node_samples[0]
    if tree.children_left[node] < 0:
        return own + alpha
    below = least_cost(tree, alpha, node + 1) + least_cost(tree, alpha, tree.children_right[node])
    return min(own + alpha, below)


def test_pruning_finds_the_subtree_of_least_cost(case):
    estimator, X, y, w = case
    full = estimator.fit(X, y, w).tree_
    path = estimator.cost_complexity_pruning_path(X, y, w)
    assert path.impurities[-1] == pytest.approx(full.impurity[0])
    for step in np.linspace(1, len(path.ccp_alphas) - 1, 6).astype(int):
        alpha = path.ccp_alphas[step] * (1 + 1e-9) + 1e-15
        tree = estimator.set_params(ccp_alpha=alpha).fit(X, y, w).tree_
        leaves = estimator.apply(X)
        risk = np.average(tree.impurity[leaves], weights=w)
        assert risk + alpha * tree.n_leaves == pytest.approx(least_cost(full, alpha))
        assert risk == pytest.approx(path.impurities[path.ccp_alphas <= alpha][-1], abs=1e-12)
    assert tree.node_count == 1


@pytest.mark.parametrize("weighted", [False, True])
def test_pickles_lose_nothing(case, weighted):
    estimator, X, y, w = case
    estimator.fit(X, y, w if weighted else None)
    for restored in (pickle.loads(pickle.dumps(estimator)), copy.deepcopy(estimator)):
        assert_same_tree(restored.tree_, estimator.tree_)
        assert_array_equal(restored.predict(X), estimator.predict(X))


@pytest.mark.parametrize("name", NODE_ARRAYS)
def test_arrays_are_read_only(name):
    tree = DecisionTreeClassifier().fit([[0], [1]], [0, 1]).tree_
    with pytest.raises(ValueError, match="read-only"):
        getattr(tree, name)[0] = 1
    with pytest.raises(AttributeError, match="read-only"):
        setattr(tree, name, None)


def test_a_newer_format_is_refused():
    with pytest.raises(ValueError, match="newer ensemble_core"):
        rebuild("DecisionTreeRegressor", FORMAT_VERSION + 1, {})


def test_a_chain_20000_deep_fits_predicts_and_pickles():
    n = 20_001
    X, y = np.arange(n)[:, None], np.arange(n) % 2
    tree = pickle.loads(pickle.dumps(DecisionTreeClassifier().fit(X, y)))
    assert tree.get_depth() == 20_000
    assert_array_equal(tree.predict(X[::7]), y[::7])
    assert tree.decision_path(X[[0, -1]]).nnz == 20_003
    assert tree.feature_importances_.tolist() == [1.0]
