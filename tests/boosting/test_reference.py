"""Every tree against the slow reference, leaf for leaf."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble

from ensemble_core._gbdt.config import Config
from ensemble_core._gbdt.objective import Objective, class_objective
from ensemble_core._native._encoding import Columns
from ensemble_core._tree.config import TreeConfig
from tests.boosting.common import (
    classes_of,
    classifier,
    dataset_of,
    regressor,
    table,
    trained,
    trees_of,
)
from tests.reference.boosting import boost

PLAIN = {
    "max_depth": 3,
    "max_leaves": None,
    "min_samples_leaf": 1,
    "min_child_weight": 0.0,
    "reg_lambda": 0.5,
    "max_delta_step": None,
    "categorical_features": [3],
}
RULES = [
    {},
    {"reg_lambda": 0.0, "min_samples_leaf": 4},
    {"reg_alpha": 0.8, "reg_lambda": 3.0},
    {"leaf_penalty": 0.7, "max_depth": 4},
    {"min_child_weight": 12.0},
    {"max_delta_step": 0.6},
    {"monotonic_cst": [1, -1, 0, 0]},
    {"interaction_cst": [[0, 1], [1, 2], [3]]},
    {"max_leaves": 6, "max_depth": 5},
]
GROWERS = [("exact", "depthwise"), ("exact", "leafwise")] + [
    ("hist", policy) for policy in ("depthwise", "leafwise", "symmetric")
]


def assert_follows_reference(model, X, y, weights, seen_as=None, parameter=None, **rules):
    model.set_params(learning_rate=0.5, **rules).fit(X, y, weights)
    seen_as = X if seen_as is None else seen_as
    base, n_rounds = model._booster.start, model.n_estimators
    expected = boost(seen_as, y, weights, base, n_rounds, 0.5, model.loss, parameter, **rules)
    all_nodes = model.apply(X).reshape(len(X), -1).T
    for tree, nodes, leaves in zip(trees_of(model), all_nodes, expected, strict=True):
        assert tree.n_leaves == len(leaves) > 1
        for rows, value in leaves:
            node = nodes[rows[0]]
            assert_array_equal(np.flatnonzero(nodes == node), rows)
            assert tree.value[node, 0, 0] == pytest.approx(value, rel=1e-9, abs=1e-11)
            assert tree.n_node_samples[node] == len(rows)
            assert tree.weighted_n_node_samples[node] == pytest.approx(weights[rows].sum())


@pytest.mark.parametrize(("method", "policy"), GROWERS)
@pytest.mark.parametrize("case", range(len(RULES)), ids=lambda case: "-".join(RULES[case]))
def test_each_rule(method, policy, case):
    rules = PLAIN | RULES[case] | {"grow_policy": policy}
    if policy == "symmetric" and rules["max_leaves"]:
        rules |= {"max_leaves": 4, "max_depth": 2}
    assert_follows_reference(regressor(2, tree_method=method), *table(50, case), **rules)


@pytest.mark.parametrize("method", ["exact", "hist"])
@pytest.mark.parametrize(
    ("loss", "name", "parameter"),
    [
        ("absolute_error", None, None),
        ("huber", "huber_delta", 0.9),
        ("quantile", "quantile", 0.8),
        ("poisson", None, None),
        ("gamma", None, None),
        ("tweedie", "tweedie_power", 1.3),
    ],
)
def test_each_regression_loss(method, loss, name, parameter):
    model = regressor(2, tree_method=method, loss=loss, **({name: parameter} if name else {}))
    rules = PLAIN | {"grow_policy": "depthwise", "categorical_features": [], "max_depth": 2}
    assert_follows_reference(model, *table(70), parameter=parameter, **rules)


@pytest.mark.parametrize("method", ["exact", "hist"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_log_loss(method, n_classes):
    X, y, weights = table(60)
    rules = PLAIN | {"grow_policy": "depthwise", "categorical_features": [], "max_depth": 2}
    model = classifier(3, tree_method=method)
    assert_follows_reference(model, X, classes_of(y, n_classes), weights, **rules)


@pytest.mark.parametrize("policy", ["depthwise", "leafwise", "symmetric"])
def test_few_bins(policy):
    X, y, weights = table(300)
    columns = Columns(X, np.zeros(4, np.int32), max_bins=8, weights=weights)
    codes = np.column_stack([np.searchsorted(columns.edges(j), X[:, j]) for j in range(4)])
    rules = PLAIN | {"grow_policy": policy, "categorical_features": []}
    seen_as = np.where(np.isnan(X), np.nan, codes)
    assert_follows_reference(regressor(3, max_bins=8), X, y, weights, seen_as, **rules)


def test_the_worked_example():
    # G = (-3, -30) and H = (2, 2) from a base of 0; with λ = 1 the leaves are 1 and 10.
    model = regressor(1, base_score=0, learning_rate=1, reg_lambda=1, max_depth=1)
    X, y = [[1], [2], [3], [4]], [1, 2, 14, 16]
    gain = (3**2 / 3 + 30**2 / 3 - 33**2 / 5) / 2
    for method in ("hist", "exact"):
        model.set_params(tree_method=method, leaf_penalty=gain - 1e-6).fit(X, y)
        assert_allclose(model.predict([[2.5], [2.51]]), [1, 10])
        assert model._booster.gains[0] == pytest.approx(gain / 4)
        assert_allclose(model.set_params(leaf_penalty=gain + 1e-6).fit(X, y).predict(X), 33 / 5)


@pytest.mark.parametrize(
    ("loss", "peer"),
    [
        (Objective("squared_error"), {}),
        (Objective("huber", huber_alpha=0.9, quantile_rule="lower"), {"loss": "huber"}),
        (class_objective(2), {"loss": "log_loss"}),
        (class_objective(3), {"loss": "log_loss"}),
        (Objective("exponential"), {"loss": "exponential"}),
    ],
)
def test_splits_on_variance_give_classical_gradient_boosting(loss, peer):
    X, y, weights = table(201)
    X = np.nan_to_num(X).astype(np.float32)
    if loss.link == "identity":
        theirs = ensemble.GradientBoostingRegressor(n_estimators=4, min_samples_leaf=9, **peer)
        expected = theirs.fit(X, y, weights).predict(X)
    else:
        y = classes_of(y + np.sin(np.arange(201)), max(2, loss.n_outputs))
        theirs = ensemble.GradientBoostingClassifier(n_estimators=4, min_samples_leaf=9, **peer)
        expected = theirs.fit(X, y, weights).predict_proba(X)
    tree_config = TreeConfig("squared_error", max_depth=3, min_samples_leaf=9)
    config = Config(loss, tree_config, tree_method="exact")
    booster = trained(dataset_of(X, y, weights), config, 4).booster()
    assert_allclose(booster.respond(booster.raw(X, 1)).squeeze(), expected, rtol=1e-9)
