"""scikit-learn's own classes, filled with our trees, give our answers."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.tree import export_text

import ensemble_core as ec
from ensemble_core._formats.float32 import moved
from ensemble_core.export import to_sklearn
from tests.common import NODE_ARRAYS, small
from tests.export.common import GRIDS, numbers, on_a_grid, probes

SUPERVISED = [
    getattr(ec, family + task)
    for family in ("DecisionTree", "ExtraTree", "RandomForest", "ExtraTrees")
    for task in ("Classifier", "Regressor")
]


def edges_of(model, X):
    return probes(X, [each.tree_ for each in getattr(model, "estimators_", [model])], np.float32)


def exported(model):
    data = pickle.dumps(to_sklearn(model))
    assert b"ensemble_core" not in data
    return pickle.loads(data)


def assert_agrees(model, X):
    theirs = exported(model)
    assert_array_equal(theirs.predict(X), model.predict(X), strict=True)
    if is_classifier(model):
        for mine, other in zip(model.predict_proba(X), theirs.predict_proba(X), strict=True):
            assert_array_equal(other, mine)
    assert_allclose(theirs.feature_importances_, model.feature_importances_, atol=1e-12)
    return theirs


@pytest.mark.parametrize("cls", SUPERVISED)
@pytest.mark.parametrize("n_outputs", [1, 2])
@pytest.mark.parametrize("options", [{}, {"categorical_features": [3], "max_depth": 4}])
def test_answers_are_the_same_bits(cls, n_outputs, options):
    model = small(cls, 3, **options)
    X, y = numbers("gini" if is_classifier(model) else "squared_error", n_outputs=n_outputs)
    model.fit(X, y, sample_weight=np.linspace(1, 2, len(X)))
    theirs = assert_agrees(model, edges_of(model, X))
    assert type(theirs).__name__ == cls.__name__
    assert clone(theirs).fit(X, y).n_features_in_ == 4


@pytest.mark.parametrize(
    "model",
    [
        ec.RandomForestClassifier(4, voting="hard", max_depth=3),
        ec.RandomForestRegressor(3, criterion="absolute_error", max_bins=8),
        ec.RandomForestRegressor(3, monotonic_cst=[1, 0, 0, 0]),
        ec.ExtraTreeClassifier(splitter="best", class_weight={0: 2}),
        ec.DecisionTreeRegressor(min_samples_split=1000),
    ],
)
def test_other_settings(model):
    X, y = numbers("gini")
    assert_agrees(model.fit(X, y), edges_of(model, X))


@pytest.mark.parametrize("grid", GRIDS)
def test_values_that_lie_on_a_threshold_keep_their_side(grid):
    X, y, new = on_a_grid(grid)
    assert_agrees(ec.RandomForestRegressor(5, random_state=0).fit(X, y), new)


def test_nodes_are_kept_as_they_are():
    X, y = numbers("gini")
    model = ec.DecisionTreeClassifier().fit(X, y)
    theirs = exported(model)
    for name in (*NODE_ARRAYS, "max_depth"):
        assert_array_equal(getattr(theirs.tree_, name), getattr(model.tree_, name), err_msg=name)
    assert export_text(theirs).startswith("|--- feature_")


def test_names_labels_and_out_of_bag_scores():
    X = pd.DataFrame({"a": np.arange(40.0), "b": np.arange(40.0) % 2})
    y = np.column_stack([np.where(X["a"] < 20, "x", "y"), np.where(X["b"], "longer", "longest")])
    assert_agrees(ec.DecisionTreeClassifier().fit(X, y), X)
    model = ec.RandomForestRegressor(30, oob_score=True, monotonic_cst={"a": 1}, random_state=0)
    theirs = assert_agrees(model.fit(X, X["a"]), X)
    assert theirs.oob_score_ == model.oob_score_
    with pytest.raises(ValueError, match="feature names"):
        theirs.predict(X[["b", "a"]])


def test_a_changed_list_of_members_is_followed():
    X, y = numbers()
    model = ec.RandomForestRegressor(4).fit(X, y)
    del model.estimators_[1:3]
    assert assert_agrees(model, edges_of(model, X)).n_estimators == 2


@pytest.mark.parametrize("max_features", [1.0, 2])
def test_isolation_forests(max_features):
    X = numbers()[0].astype(np.float32)
    model = ec.IsolationForest(n_estimators=5, max_features=max_features, contamination=0.1).fit(X)
    assert_allclose(exported(model).decision_function(X), model.decision_function(X), atol=1e-14)


def test_embeddings():
    X = numbers()[0].astype(np.float32)
    model = ec.RandomTreesEmbedding(3).fit(X)
    theirs = exported(model)
    assert_array_equal(theirs.transform(X).toarray(), model.transform(X).toarray())
    assert_array_equal(theirs.get_feature_names_out(), model.get_feature_names_out())


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["a", "b"], "column 'x' of X holds text"),
        (pd.to_datetime([0, 1]), "column 'x' of X holds date"),
        (pd.Categorical([0.1, 1]), "not finite float32"),
        (pd.Categorical([2**24 + 1, 1]), "not finite float32"),
    ],
)
def test_columns_that_cannot_be_read_are_named(values, message):
    with pytest.raises(ValueError, match=message):
        to_sklearn(ec.DecisionTreeRegressor().fit(pd.DataFrame({"x": values}), [0, 1]))


def test_sets_that_cannot_be_expressed_are_named():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"zip": pd.Categorical(rng.integers(300, size=900))})
    with pytest.raises(ValueError, match=r"column 'zip'.*1,000,000 nodes"):
        to_sklearn(ec.DecisionTreeRegressor().fit(X, rng.normal(size=900)))
    with pytest.raises(ValueError, match=r"column 'zip'.*change its paths"):
        to_sklearn(ec.IsolationForest(n_estimators=1).fit(X))


def test_other_models_are_refused():
    with pytest.raises(NotFittedError):
        to_sklearn(ec.RandomForestRegressor())
    for cls in (ec.GradientBoostingRegressor, ec.QuantileForestRegressor):
        with pytest.raises(TypeError, match=cls.__name__):
            to_sklearn(cls(n_estimators=1).fit([[0], [1]], [0, 1]))


@pytest.mark.parametrize("denominator", [10, 255])
def test_the_plain_midpoints_of_older_models_keep_their_values(denominator):
    grid = np.arange(60) / denominator
    values, midpoints = grid[1:-1], grid[:-2] / 2 + grid[2:] / 2
    theirs = values.astype(np.float32) <= moved(midpoints, rounds_input=True)
    assert_array_equal(theirs, values <= midpoints)
