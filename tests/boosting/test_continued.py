"""``init_model``, dropout, and a booster's single trees."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import ensemble_core as ec
from ensemble_core import BoostedTreesClassifier, BoostedTreesRegressor


def sales(towns=range(0, 80, 2), n_rows=800, shift=0, seed=0):
    rng = np.random.default_rng(seed)
    town, size = rng.choice(towns, n_rows), rng.normal(shift, size=n_rows)
    X = pd.DataFrame(
        {"town": [f"t{i}x" for i in town], "size": size, "shop": pd.Categorical(town % 5)}
    )
    return X, np.exp(np.sin(town) + np.sin(size) + rng.normal(0, 0.1, n_rows))


CASES = [
    (BoostedTreesRegressor(subsample=0.7, colsample_bynode=0.7), lambda y: y),
    (BoostedTreesRegressor(loss="poisson", categorical_method="partition"), lambda y: y),
    (BoostedTreesRegressor(dropout_rate=0.2, splitter="random"), lambda y: y),
    (BoostedTreesClassifier(), lambda y: y.astype(int) % 3),
    (ec.BoostedTreesRanker(query_feature="shop"), lambda y: y),
    (ec.BoostedTreesSurvival(), lambda y: pd.DataFrame({"event": y < 3, "time": y})),
    (ec.BoostedTreesSurvival(loss="aft"), lambda y: np.column_stack([y, y])),
]


@pytest.mark.parametrize(("model", "target"), CASES)
def test_two_halves_are_one_fit(model, target):
    X, y = sales()
    model, y = clone(model).set_params(n_estimators=10, random_state=0), target(y)
    first = clone(model).fit(X, y)
    before = pickle.dumps(first)
    second = clone(model).fit(X, y, init_model=first)
    assert second.n_iter_ == 20 and pickle.dumps(first) == before
    assert_allclose(second._raw(X), model.set_params(n_estimators=20).fit(X, y)._raw(X), atol=1e-9)


@pytest.mark.parametrize("params", [{"n_estimators": 60}, {}, {"categorical_method": "partition"}])
@pytest.mark.parametrize(
    "first",
    [
        BoostedTreesRegressor(n_estimators=20),
        ec.HistGradientBoostingRegressor(max_iter=20),
        ec.GradientBoostingRegressor(n_estimators=20),
    ],
)
def test_new_categories_and_another_range(first, params):
    first = clone(first).fit(*sales())
    X, y = sales(range(70), 2000, shift=4, seed=1)
    model = BoostedTreesRegressor(random_state=0, **params).fit(X, y, init_model=first)
    X, y = sales(range(70), shift=4, seed=2)
    assert len(model.categories_[0]) == 75 and len(model.train_score_) == model.n_iter_ + 1
    assert model.score(X, y) > 0.85 > 0.5 > first.score(X, y)
    assert_allclose(model._booster.first(20).raw(model._read(X), 1)[:, 0], first.predict(X))
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


def test_rows_that_were_seen_before_leak_through_no_encoding():
    rng = np.random.default_rng(0)
    X, y = (
        pd.DataFrame({"id": pd.Categorical(rng.integers(1500, size=3000))}),
        rng.normal(size=3000),
    )
    first = BoostedTreesRegressor(n_estimators=1, random_state=0).fit(X[:2000], y[:2000])
    model = BoostedTreesRegressor(n_estimators=50, random_state=0).fit(X, y, init_model=first)
    assert model.predict(X).std() < 0.3


def test_new_rows_may_lack_a_class_but_not_bring_one():
    X, y = sales()
    labels = np.array(list("abc"))[y.astype(int) % 3]
    model = BoostedTreesClassifier(n_estimators=3)
    first, rows = clone(model).fit(X, labels), labels != "b"
    assert model.fit(X[rows], labels[rows], init_model=first).classes_.tolist() == list("abc")
    with pytest.raises(ValueError, match="unseen labels"):
        model.fit(X, np.where(rows, labels, "d"), init_model=first)
    with pytest.raises(ValueError, match="cannot go on from"):
        BoostedTreesRegressor().fit(X, y, init_model=first)
    with pytest.raises(TypeError, match="gradient booster"):
        model.fit(X, labels, init_model=ec.RandomForestClassifier(1).fit(X, labels))
    with pytest.raises(ValueError, match="offset_feature"):
        BoostedTreesClassifier(offset_feature="size").fit(X, labels, init_model=first)


def test_dropping_every_round_follows_the_formula():
    X, y = np.array([[0.0], [1.0]]).repeat(5, axis=0), np.repeat([-1.0, 1.0], 5)
    model = BoostedTreesRegressor(n_estimators=4, learning_rate=1.0, dropout_rate=1.0, reg_lambda=0)
    model.fit(X, y)
    assert_allclose([model.get_tree(i).predict([[1]])[0] for i in range(4)], [1 / 4] * 4)


@pytest.mark.parametrize("n_folds", [1, 2])
def test_dropout_is_cut_back_to_the_model_that_was_scored(n_folds):
    X, y = sales()
    params = {"dropout_rate": 0.3, "learning_rate": 0.7, "n_iter_no_change": 3, "n_estimators": 60}
    model = BoostedTreesRegressor(n_folds=n_folds, random_state=0, **params).fit(X, y)
    loss = np.nanmean((model.oof_prediction_ - y) ** 2) / 2
    assert model.n_iter_ < 60 and loss < 0.1 * y.var()
    assert n_folds > 1 or loss == pytest.approx(-model.validation_score_[-1])


@pytest.mark.parametrize(
    "model",
    [
        BoostedTreesClassifier(n_estimators=3, n_folds=2),
        ec.GradientBoostingClassifier(n_estimators=3),
        ec.HistGradientBoostingClassifier(max_iter=3),
        ec.compat.CatBoostClassifier(iterations=3, verbose=0, cat_features=["town", "shop"]),
    ],
)
def test_the_trees_of_an_output_add_up_to_its_score(model):
    X, y = sales()
    model = clone(model).fit(X, y.astype(int) % 3)
    X = sales(range(20), 50)[0].mask(np.eye(50, 3, dtype=bool))
    n_trees = sum(map(len, model._booster.rounds)) // 3
    total = sum(model.get_tree(index, output=2).predict(X) for index in range(n_trees))
    assert np.ptp(model._raw(X)[:, 2] - total) < 1e-12 < np.ptp(total)
    assert "town" in ec.export_text(model.get_tree(0)) + ec.export_graphviz(model.get_tree(-1))
    for arguments in ((n_trees,), (0, 3)):
        with pytest.raises(IndexError, match="the model has"):
            model.get_tree(*arguments)
