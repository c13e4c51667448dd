"""``estimators_`` is the forest: whatever is done to the list shows in the predictions."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

from ensemble_core import DecisionTreeClassifier, RandomForestClassifier, RandomForestRegressor

X, Y = load_iris(return_X_y=True)


@pytest.fixture
def forest():
    forest = RandomForestClassifier(6, max_depth=2, random_state=0).fit(X, Y)
    forest.predict(X)
    return forest


CHANGES = {
    "assign": lambda f: setattr(f, "estimators_", f.estimators_[:2]),
    "pop": lambda f: f.estimators_.pop(0),
    "repeat": lambda f: f.estimators_.append(f.estimators_[0]),
    "refit": lambda f: f.estimators_[1].fit(X, Y[::-1]),
    "own tree": lambda f: f.estimators_.insert(0, DecisionTreeClassifier().fit(X, Y)),
    "other model": lambda f: f.estimators_.append(LogisticRegression(max_iter=500).fit(X, Y)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_changing_the_list_changes_the_predictions(forest, change):
    before = forest.predict_proba(X)
    CHANGES[change](forest)
    expected = np.mean([member.predict_proba(X) for member in forest.estimators_], axis=0)
    assert not np.allclose(before, expected)
    assert_allclose(forest.predict_proba(X), expected)
    assert_allclose(pickle.loads(pickle.dumps(forest)).predict_proba(X), expected)


def test_forests_with_different_categories_can_be_merged():
    def fitted(towns, y):
        return RandomForestRegressor(1, bootstrap=False).fit(pd.DataFrame({"town": towns}), y)

    first, second = fitted(["b", "c", "c"], [1, 3, 3]), fitted(["a", "b", "b"], [10, 30, 30])
    first.estimators_ += second.estimators_
    assert first.predict(pd.DataFrame({"town": ["a", "b", "c"]})).tolist() == [6.5, 15.5, 16.5]


def test_members_of_other_classes_are_refused(forest):
    forest.estimators_ += RandomForestClassifier(1).fit(X, Y + 1).estimators_
    with pytest.raises(ValueError, match=r"estimators_\[6\] was fitted on the classes"):
        forest.predict(X)
    forest.estimators_.clear()
    with pytest.raises(ValueError, match="empty"):
        forest.predict(X)


def test_members_of_other_outputs_or_columns_are_refused():
    table = pd.DataFrame(X, columns=list("abcd"))
    forest = RandomForestRegressor(1).fit(table, X[:, :2])
    forest.estimators_ = RandomForestRegressor(1).fit(table, Y).estimators_
    with pytest.raises(ValueError, match="number of outputs"):
        forest.predict(table)
    forest.estimators_ = RandomForestRegressor(1).fit(table[list("dcba")], X[:, :2]).estimators_
    with pytest.raises(ValueError, match="fitted on the columns"):
        forest.predict(table)


def test_paths_and_importances_come_from_the_members(forest):
    paths, starts = forest.decision_path(X)
    for number, member in enumerate(forest):
        own = paths[:, starts[number] : starts[number + 1]]
        assert_array_equal(own.toarray(), member.decision_path(X).toarray())
    mean = np.mean([member.feature_importances_ for member in forest], axis=0)
    assert_allclose(forest.feature_importances_, mean)
