"""A member's per-column parameters refer to the columns of the bag's X."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import BaggingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ensemble_core as ec
from ensemble_core import compat

RNG = np.random.default_rng(0)
X = np.column_stack([RNG.integers(4, size=120), RNG.normal(size=(120, 2))])
Y = X.sum(axis=1) + RNG.normal(size=120)
TABLE = pd.DataFrame(X, columns=["a", "b", "c"])
Tree = ec.DecisionTreeRegressor
BOUND = Tree(monotonic_cst=[1, -1, 0])


def bag_of(member, **params):
    return ec.BaggingRegressor(member, 8, bootstrap_features=True, random_state=0, **params)


@pytest.mark.parametrize("listed", [[0], ["a"], [True, False, False], np.array([0])], ids=str)
@pytest.mark.parametrize("repeats", [False, True])
def test_listed_categories_equal_those_of_the_dtype(listed, repeats):
    draws = {"max_features": 2, "bootstrap_features": repeats}
    ours = bag_of(Tree(categorical_features=listed)).set_params(**draws).fit(TABLE, Y)
    typed = TABLE.astype({"a": "category"})
    expected = bag_of(Tree()).set_params(**draws).fit(typed, Y)
    moved = {"b": TABLE.b + 0.01, "c": TABLE.c + 0.01}
    assert_array_equal(ours.predict(TABLE.assign(**moved)), expected.predict(typed.assign(**moved)))
    assert ours.estimator.categorical_features is listed


@pytest.mark.parametrize(
    "member",
    [
        BOUND,
        Tree(monotonic_cst={"a": 1, "b": -1}),
        ec.RandomForestRegressor(2, monotonic_cst=[1, -1, 0]),
        ec.BoostedTreesRegressor(n_estimators=5, monotonic_cst={"a": 1, "b": -1}),
        compat.XGBRegressor(n_estimators=5, monotone_constraints="(1,-1,0)"),
        compat.LGBMRegressor(n_estimators=5, monotone_constraints=[1, -1, 0]),
        compat.CatBoostRegressor(iterations=5, monotone_constraints=[1, -1, 0], verbose=0),
        ec.VotingRegressor([("tree", BOUND)]),
        ec.RandomSubspaceRegressor(BOUND, 3),
        make_pipeline(BOUND),
        TransformedTargetRegressor(BOUND),
        GridSearchCV(BOUND, {"max_depth": [3]}, cv=2),
    ],
    ids=lambda member: type(member).__name__,
)
def test_monotonic_constraints_hold(member):
    bag = bag_of(member, n_jobs=1).fit(TABLE, Y)
    rise = bag.predict(TABLE.assign(a=TABLE.a + 1)) - bag.predict(TABLE)
    assert rise.min() >= 0 < rise.max()
    assert (bag.predict(TABLE.assign(b=TABLE.b + 1)) <= bag.predict(TABLE)).all()


@pytest.mark.parametrize(
    ("kind", "name", "sets"),
    [
        (ec.BoostedTreesRegressor, "interaction_cst", [["a", 2], {1}]),
        (compat.XGBRegressor, "interaction_constraints", "[[0, 2], [1]]"),
    ],
)
def test_interaction_sets_follow_the_draw(kind, name, sets):
    bag = bag_of(kind(n_estimators=2, **{name: sets})).fit(TABLE, Y)
    for member, drawn in zip(bag.estimators_, bag.estimators_features_, strict=True):
        expected = [np.flatnonzero(side).tolist() for side in (drawn != 1, drawn == 1)]
        assert getattr(member, name) == [each for each in expected if each]


def test_categories_that_are_routed_to_fit_follow_the_draw():
    with config_context(enable_metadata_routing=True):
        member = compat.LGBMRegressor(n_estimators=3, min_child_samples=5)
        member.set_fit_request(categorical_feature=True, sample_weight=True, eval_set=True)
        ours = bag_of(member).fit(TABLE, Y, categorical_feature=["a"])
        typed = TABLE.astype({"a": "category"})
        assert_array_equal(ours.predict(TABLE), bag_of(member).fit(typed, Y).predict(typed))
        with pytest.raises(ValueError, match="eval_set cannot follow"):
            bag_of(member).fit(X, Y, eval_set=[(X, Y)])


def test_a_final_estimator_keeps_its_own_columns():
    stack = ec.StackingRegressor([("tree", BOUND)], Tree(monotonic_cst=[1]), cv=2)
    assert all(each.final_estimator_.monotonic_cst == [1] for each in bag_of(stack).fit(X, Y))


@pytest.mark.parametrize(
    ("member", "message"),
    [
        (Tree(monotonic_cst=[1, 1]), "has shape 2 but the input data X has 3"),
        (Tree(monotonic_cst={"z": 1}), "unexpected feature names"),
        (Tree(categorical_features=[3]), "has 3, which is not the name or the position"),
        (Tree(categorical_features=["a_1"]), "has 'a_1', which is not the name"),
        (Tree(categorical_features=[True]), "mask of 1 columns, but X has 3"),
        (ec.BoostedTreesRegressor(interaction_cst=[0, 1]), "needs a list of columns"),
        (make_pipeline(StandardScaler(), BOUND), "regressor__monotonic_cst cannot follow"),
        (BaggingRegressor(BOUND), "estimator__monotonic_cst cannot follow"),
        (ec.StackingRegressor([("r", Ridge())], BOUND, passthrough=True), "cannot follow"),
        (GridSearchCV(Tree(), {"monotonic_cst": [[1, 0, 0]]}), "search tries"),
        (GridSearchCV(make_pipeline(Ridge()), {"ridge": [BOUND]}), "search tries"),
        (ec.MultiViewRegressor([("r", Ridge(), [0])]), "needs all the columns"),
        (ec.VotingRegressor([("r", FrozenEstimator(Ridge().fit(X, Y)))]), "needs all the columns"),
    ],
)
def test_what_cannot_follow_the_draw_is_refused(member, message):
    with pytest.raises(ValueError, match=message):
        bag_of(member).fit(TABLE, Y)


def test_an_empty_list_of_columns_needs_no_moving():
    X = np.random.default_rng(0).normal(size=(50, 3))
    member = make_pipeline(StandardScaler(), ec.DecisionTreeRegressor(categorical_features=[]))
    assert len(ec.BaggingRegressor(member, 2, max_features=2).fit(X, X[:, 0]).estimators_) == 2


def test_a_members_own_rule_applies_before_its_parameter_moves():
    X = np.random.default_rng(0).normal(size=(50, 3))
    member = ec.DecisionTreeRegressor(monotonic_cst="(1,0,0)")
    with pytest.raises(ec.InvalidParameterError, match="monotonic_cst"):
        ec.BaggingRegressor(member, 2, max_features=2).fit(X, X[:, 0])
