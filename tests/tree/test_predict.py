"""The packed predictor against a walk over the public arrays."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from ensemble_core import (
    ExtraTreeRegressor,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from ensemble_core._native import _topology
from ensemble_core._tree.arrays import TreeArrays, WeightedTree
from ensemble_core._tree.predictor import Predictor
from ensemble_core._tree.structure import Tree
from tests.common import awkward_table, outputs, target_for
from tests.reference import walk


def edge_rows(rng, trees, X, n_rows):
    """Rows whose values sit on thresholds, just beside them, or at the extremes."""
    rows = X[rng.integers(len(X), size=n_rows)]
    for j in range(3):
        cuts = np.concatenate([tree.threshold[tree.feature == j] for tree in trees])
        near = [cuts, np.nextafter(cuts, np.inf), np.nextafter(cuts, -np.inf)]
        pool = np.concatenate([*near, np.repeat([np.inf, -np.inf, -0.0], 1 + len(cuts) // 20)])
        chosen = rng.random(n_rows) < 0.5
        rows[chosen, j] = rng.choice(pool, chosen.sum())
    return rows


@pytest.mark.parametrize(
    "cls", [RandomForestClassifier, RandomForestRegressor, ExtraTreesRegressor]
)
@pytest.mark.parametrize("max_depth", [1, 4, 8, None])
@pytest.mark.parametrize(
    ("n_categories", "missing"), [(0, 0), (0, 0.1), (5, 0), (5, 0.1), (62, 0), (64, 0), (400, 0.1)]
)
def test_rows_go_where_the_arrays_say(cls, max_depth, n_categories, missing):
    rng = np.random.default_rng(n_categories)
    X = awkward_table(rng, 600, n_categories or 5, missing)
    y = target_for(cls().criterion, rng, X)
    params = {"max_depth": max_depth, "categorical_features": [3] if n_categories else None}
    forest = cls(6, random_state=0, **params).fit(X, y)
    trees = [member.tree_ for member in forest.estimators_]
    rows = edge_rows(rng, trees, X, 300)
    leaves = np.column_stack([walk.leaves_of(tree, rows) for tree in trees])
    expected = sum(tree.value[leaf, 0] for tree, leaf in zip(trees, leaves.T, strict=True)) / 6
    expected = expected.squeeze()

    assert_array_equal(forest.apply(rows), leaves)
    for layout in (rows, np.asfortranarray(rows), sparse.csr_array(rows)):
        assert_array_equal(outputs(forest, layout), expected)
    assert_array_equal([outputs(forest, row[None])[0] for row in rows[:20]], expected[:20])
    many = outputs(forest.set_params(n_jobs=3), np.tile(rows, (30, 1)))
    assert_array_equal(many, np.concatenate([expected] * 30))
    with np.errstate(over="ignore"):
        single = rows.astype(np.float32)
    assert_array_equal(outputs(forest, single), outputs(forest, single.astype(float)))


@pytest.mark.parametrize("cls", [RandomForestClassifier, ExtraTreesRegressor])
def test_deep_trees_on_wide_sparse_rows(cls):
    rng = np.random.default_rng(0)
    X = sparse.random_array((1500, 600), density=0.02, random_state=rng).toarray()
    X[:, :100] *= -1
    X[:, 100] = rng.integers(4, size=1500)
    X[rng.random(X.shape) < 0.001] = np.nan
    y = rng.integers(4, size=1500)
    forest = cls(3, max_features=20, categorical_features=[100], random_state=0)
    trees = [member.tree_ for member in forest.fit(sparse.csr_array(X), y).estimators_]
    assert trees[0].node_count > 512
    leaves = np.column_stack([walk.leaves_of(tree, X[:60]) for tree in trees])
    assert_array_equal(forest.apply(sparse.csr_array(X))[:60], leaves)
    expected = outputs(forest, sparse.csr_array(X))
    assert_array_equal(outputs(forest, X), expected)
    assert_array_equal(outputs(forest.fit(X, y), X), expected)


def symmetric_tree(rng, depth, width):
    """Each level has one test: of a number, or of the categories in the last column."""
    tests = [(int(rng.integers(4)), rng.normal(), rng.integers(2)) for _ in range(depth)]
    sets = [np.flatnonzero(np.append(rng.random(4) < 0.5, True)) for _ in range(depth)]
    levels = [depth]
    for level in reversed(range(depth)):
        levels = [level, *levels, *levels]
    feature, threshold, missing_left = np.array([*tests, (-2, -2, 0)])[levels].T
    listed = [sets[level] if f == 3 else [] for level, f in zip(levels, feature, strict=True)]
    ones = np.ones(2**depth)
    return TreeArrays(
        feature.astype(np.int32),
        _topology.link((feature >= 0).view(np.uint8)),
        np.where(feature == 3, np.nan, threshold),
        missing_left.astype(np.uint8),
        np.cumsum([0, *map(len, listed)]),
        np.concatenate(listed).astype(np.int32),
        *(ones.astype(np.int32), ones, ones, rng.normal(size=(2**depth, width))),
        *(np.zeros(0), np.zeros((0, width))),
    )


def grown_tree(rng, n_leaves, width):
    X = awkward_table(rng, 600, 300)
    tree = ExtraTreeRegressor(max_leaf_nodes=n_leaves, categorical_features=[3], max_features=2)
    tree.set_params(random_state=int(rng.integers(1000)))
    return tree.fit(X, rng.normal(size=(600, width))).tree_._arrays


@pytest.mark.parametrize(
    ("make", "size", "n_steps"),
    [(symmetric_tree, depth, depth) for depth in (1, 3, 8)]
    + [(grown_tree, n_leaves, n_leaves - 1) for n_leaves in (2, 64, 256)],
)
@pytest.mark.parametrize("width", [1, 3])
def test_comparing_bytes_equals_walking(make, size, n_steps, width, monkeypatch):
    monkeypatch.setattr("ensemble_core._tree.predictor._MANY_ROWS", 0)
    monkeypatch.setattr("ensemble_core._tree.predictor._WALK_CYCLES", np.inf)
    rng = np.random.default_rng(size)
    trees = [Tree(make(rng, size, width), 4) for _ in range(12)]
    terms = [WeightedTree(t._arrays, t._arrays.leaf_value, k % 2) for k, t in enumerate(trees)]
    predictor = Predictor(lambda: terms, 4, width + 1)
    X = edge_rows(rng, trees, awkward_table(rng, 600, 8 if make is symmetric_tree else 310), 300)
    leaves = np.column_stack([walk.leaves_of(tree, X) for tree in trees])
    assert_array_equal(predictor.apply(X, 2), leaves)
    assert len(predictor._bytewise[0].steps) == 12 * n_steps

    rows, expected = np.arange(299, 0, -2), np.zeros((150, width + 1))
    for k in range(3, 11):
        expected[:, k % 2 : k % 2 + width] += terms[k].leaf_values[
            np.cumsum(trees[k].children_left < 0)[leaves[rows, k]] - 1
        ]
    assert_array_equal(predictor.add(X, np.zeros_like(expected), 1, 3, 11, rows), expected)


@pytest.mark.parametrize("n_outputs", [1, 3])
@pytest.mark.parametrize(("start", "stop"), [(0, 27), (3, 26), (1, 27)])
def test_rounds_added_in_batches_keep_their_order(n_outputs, start, stop, monkeypatch):
    monkeypatch.setattr("ensemble_core._tree.predictor._MANY_ROWS", 0)
    monkeypatch.setattr("ensemble_core._tree.predictor._WALK_CYCLES", np.inf)
    rng = np.random.default_rng(0)
    trees = [Tree(grown_tree(rng, 9, 1), 4) for _ in range(27)]
    terms = [
        WeightedTree(t._arrays, t._arrays.leaf_value, k % n_outputs) for k, t in enumerate(trees)
    ]
    X, expected = awkward_table(rng, 300, 300), np.zeros((300, n_outputs))
    for k in range(start, stop):
        leaves = np.cumsum(trees[k].children_left < 0)[walk.leaves_of(trees[k], X)] - 1
        expected[:, k % n_outputs] += terms[k].leaf_values[leaves, 0]
    predictor = Predictor(lambda: terms, 4, n_outputs)
    assert_array_equal(predictor.add(X, np.zeros_like(expected), 2, start, stop), expected)
