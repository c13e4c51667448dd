"""The isolation forest and the embedding."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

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
