"""The isolation forest and the embedding."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from ensemble_core import IsolationForest, RandomTreesEmbedding
from tests.common import awkward_table
from tests.reference import walk


def c(n):
    return n - 1 if n <= 2 else 2 * (np.log(n - 1) + np.euler_gamma) - 2 * (n - 1) / n


@pytest.mark.parametrize("max_features", [1.0, 2])
@pytest.mark.parametrize("bootstrap", [False, True])
def test_scores_follow_the_path_lengths(max_features, bootstrap):
    X = awkward_table(np.random.default_rng(0), 150)
    params = {"max_features": max_features, "bootstrap": bootstrap, "categorical_features": [3]}
    forest = IsolationForest(n_estimators=8, max_samples=40, random_state=0, **params).fit(X)
    scores = forest.score_samples(X)
    depths = []
    for member, columns in zip(forest, forest.estimators_features_, strict=True):
        paths = [walk.path_of(member.tree_, row) for row in X[:, columns]]
        depths.append([len(path) - 1 + c(member.tree_.n_node_samples[path[-1]]) for path in paths])
        assert_array_equal(member.apply(X[:, columns]), [path[-1] for path in paths])
        assert member.get_depth() <= 6
    assert_allclose(scores, -(2 ** (-np.mean(depths, axis=0) / c(40))))
    assert_array_equal(forest.score_samples(X), scores)
    assert all(len(set(rows)) == 40 for rows in forest.estimators_samples_) != bootstrap


def test_outliers_are_found_among_numbers_and_categories():
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"size": rng.normal(size=200), "kind": rng.choice(["a", "b"], 200)})
    table.loc[0, "size"], table.loc[1, "kind"] = 12.0, "rare"
    forest = IsolationForest(contamination=0.03, random_state=0).fit(table)
    flagged = np.flatnonzero(forest.predict(table) == -1)
    assert len(flagged) == 6
    assert {0, 1} <= set(flagged)


@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("rarest", [0, 3])
def test_an_unseen_category_is_as_odd_as_the_rarest(missing, form, rarest):
    rng = np.random.default_rng(0)
    codes = np.where(rng.random(2000) < missing, np.nan, rng.integers(1, 3, 2000))
    codes[:4], codes[4:10] = rarest, 4
    X = np.column_stack([rng.normal(size=2000), codes])
    forest = IsolationForest(categorical_features=[1], random_state=0).fit(form(X))
    rows = [[0, code] for code in (9, rarest, 4, 1, 2, *[np.nan] * (missing > 0))]
    unseen, odd, rare, *common = forest.score_samples(form(np.array(rows)))
    assert unseen <= odd and max(odd, rare) < min(common) - 0.05


def test_many_rare_categories_do_not_make_most_rows_outliers():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(2000, 2)), rng.integers(1000, size=2000)])
    forest = IsolationForest(categorical_features=[2], random_state=0).fit(X)
    assert np.mean(forest.predict(X) == -1) < 0.25


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("sign", [1, -1])
def test_infinity_is_odder_than_any_number(dtype, sign):
    X = np.random.default_rng(0).normal(size=(250, 2)).astype(dtype)
    X[:2] = [[sign * np.inf, 0], [sign * 1e9, 0]]
    scores = IsolationForest(random_state=0).fit(X).score_samples(X)
    assert scores.argsort()[:2].tolist() == [0, 1]


def test_a_missing_value_is_odd_if_training_had_none():
    X = np.random.default_rng(0).normal(size=(500, 2))
    assert IsolationForest(random_state=0).fit(X).predict([[np.nan, 0], [0, 0]]).tolist() == [-1, 1]


@pytest.mark.parametrize("n_rows", [1, 100])
def test_identical_rows_are_all_inliers(n_rows):
    forest = IsolationForest().fit(np.ones((n_rows, 2)))
    assert forest.decision_function([[1, 1], [5, 0]]).tolist() == [0, 0]


def test_embedding_marks_each_trees_leaf():
    X = awkward_table(np.random.default_rng(2), 60)
    embedding = RandomTreesEmbedding(4, max_depth=3, random_state=0)
    encoded = embedding.fit_transform(X).toarray()
    leaves, names = embedding.apply(X), embedding.get_feature_names_out()
    for row, reached in zip(encoded, leaves, strict=True):
        assert names[row == 1].tolist() == [
            f"randomtreesembedding_{number}_{leaf}" for number, leaf in enumerate(reached)
        ]
    assert_array_equal(embedding.one_hot_encoder_.transform(leaves).toarray(), encoded)
    table = embedding.set_params(sparse_output=False).set_output(transform="pandas").transform(X)
    assert table.columns.tolist() == names.tolist()
