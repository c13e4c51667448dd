"""GradientBoosting* against scikit-learn's, and where they part."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor

import ensemble_core as ec

rng = np.random.default_rng(0)
X, FRESH = rng.normal(size=(2, 400, 4)).astype(np.float32)
Y = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + rng.normal(size=400) / 3
WEIGHTS = rng.uniform(1, 3, 400)
TWO, THREE = np.digitize(Y, [0.1]), np.digitize(Y, [-0.5, 0.5])
CLASSIFIER, REGRESSOR = "GradientBoostingClassifier", "GradientBoostingRegressor"


def both(name, y, weights=None, **params):
    params = {"n_estimators": 12, "min_samples_leaf": 15, "random_state": 0} | params
    return [getattr(module, name)(**params).fit(X, y, weights) for module in (ec, ensemble)]


@pytest.mark.parametrize("stem", ["", "Hist"])
@pytest.mark.parametrize("name", [CLASSIFIER, REGRESSOR])
def test_the_signature_extends_scikit_learns(stem, name):
    ours, theirs = (
        [(p.name, p.default, p.kind) for p in inspect.signature(cls).parameters.values()]
        for cls in (getattr(ec, stem + name), getattr(ensemble, stem + name))
    )
    assert ours[: len(theirs)] == theirs


@pytest.mark.parametrize(
    ("name", "y", "weights", "params"),
    [
        (REGRESSOR, Y, None, {}),
        (REGRESSOR, Y, WEIGHTS, {"max_leaf_nodes": 6, "max_depth": None}),
        (REGRESSOR, Y, None, {"min_samples_leaf": 0.1, "ccp_alpha": 0.01, "init": "zero"}),
        (REGRESSOR, Y, WEIGHTS, {"init": Ridge(solver="svd"), "min_impurity_decrease": 0.01}),
        (REGRESSOR, Y, None, {"loss": "huber", "alpha": 0.8}),
        (REGRESSOR, Y, None, {"loss": "absolute_error", "max_depth": 1}),
        (REGRESSOR, Y, None, {"loss": "quantile", "alpha": 0.7, "max_depth": 1}),
        (CLASSIFIER, TWO, WEIGHTS, {}),
        (CLASSIFIER, TWO, WEIGHTS, {"loss": "exponential"}),
        (CLASSIFIER, THREE, WEIGHTS, {}),
        (CLASSIFIER, THREE, None, {"init": LogisticRegression()}),
    ],
)
def test_the_model_is_scikit_learns(name, y, weights, params):
    ours, theirs = both(name, y, weights, **params)
    close = {"atol": 1e-5 if "init" in params else 1e-10}  # an init sees float32 there
    method = "predict" if name == REGRESSOR else "predict_proba"
    assert_allclose(getattr(ours, method)(FRESH), getattr(theirs, method)(FRESH), **close)
    staged = "staged_predict" if name == REGRESSOR else "staged_decision_function"
    assert_allclose(*(list(getattr(model, staged)(FRESH)) for model in (ours, theirs)), **close)
    assert_allclose(ours.train_score_, theirs.train_score_, **close)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, **close)
    assert ours.apply(X).shape == theirs.apply(X).shape
    assert_allclose(ours[-1, -1].predict(FRESH), theirs[-1, -1].predict(FRESH), **close)
    if params.get("init") != "zero":
        assert type(ours.init_) is type(theirs.init_)
        assert_allclose(*(getattr(model.init_, method)(X) for model in (ours, theirs)), **close)


@pytest.mark.parametrize("loss", ["absolute_error", "quantile", "huber"])
def test_a_whole_weight_is_the_row_repeated(loss):
    repeats = WEIGHTS.astype(int)
    model = ec.GradientBoostingRegressor(loss=loss, n_estimators=3, max_depth=1)
    expected = model.fit(X.repeat(repeats, axis=0), Y.repeat(repeats)).predict(FRESH)
    assert_allclose(model.fit(X, Y, repeats).predict(FRESH), expected)


def test_the_monitor_sees_each_sample_and_its_scores():
    inside, outside = [], []

    def monitor(i, model, state):
        assert_allclose(model.predict(state["X"]), state["raw_predictions"][:, 0])
        assert len(model.estimators_) == i + 1
        errors, mask = (model.predict(X) - Y) ** 2, state["sample_mask"]
        assert mask.sum() == 200
        inside.append(errors[mask].mean())
        outside.append(errors[~mask].mean())
        return i == 4

    model = ec.GradientBoostingRegressor(subsample=0.5).fit(X, Y, monitor=monitor)
    assert model.n_estimators_ == 5
    assert_allclose(model.train_score_, inside)
    assert_allclose(model.oob_scores_, outside)
    assert_allclose(model.oob_improvement_[1:], -np.diff(outside))
    assert model.oob_score_ == pytest.approx(outside[-1])
    assert not hasattr(model.set_params(subsample=1.0).fit(X, Y), "oob_score_")


def test_a_warm_start_is_one_longer_fit():
    params = {"subsample": 0.7, "max_features": 2, "init": Ridge(), "random_state": 1}
    whole = ec.GradientBoostingRegressor(n_estimators=9, **params).fit(X, Y)
    parts = ec.GradientBoostingRegressor(n_estimators=4, warm_start=True, **params).fit(X, Y)
    assert len(parts.estimators_) == 4
    parts = pickle.loads(pickle.dumps(parts)).set_params(n_estimators=9).fit(X, Y)
    assert len(parts.estimators_) == 9
    assert_array_equal(parts.predict(FRESH), whole.predict(FRESH))
    assert_array_equal(parts.oob_improvement_, whole.oob_improvement_)
    parts.set_params(n_estimators=10, max_depth=1).fit(X, Y)
    assert [tree.max_depth for tree in parts.estimators_[:, 0]] == [3] * 9 + [1]


def test_early_stopping_does_not_depend_on_the_targets_scale():
    model = ec.GradientBoostingRegressor(n_estimators=500, n_iter_no_change=3, random_state=0)
    n_rounds = model.fit(X, Y).n_estimators_
    assert 10 < n_rounds < 500
    assert model.fit(X, Y * 2.0**-30).n_estimators_ == n_rounds


def test_an_init_gets_the_callers_table_and_may_be_frozen():
    table, labels = pd.DataFrame(X, columns=list("abcd")), np.array(["z", "y", "x"])[THREE]
    first = LogisticRegression().fit(table, labels)
    model = ec.GradientBoostingClassifier(init=FrozenEstimator(first), learning_rate=0.0)
    model.set_params(n_estimators=1).fit(table, labels)
    assert_allclose(model.predict_proba(table), first.predict_proba(table), atol=1e-6)
    with pytest.raises(ValueError, match="KNeighborsRegressor does not support sample weights"):
        ec.GradientBoostingRegressor(init=KNeighborsRegressor()).fit(X, Y, WEIGHTS)


def test_an_init_that_averages_labels_gets_their_order():
    labels = pd.Series(pd.Categorical.from_codes(THREE, ["low", "mid", "high"], ordered=True))
    vote = ec.VotingClassifier([("tree", ec.DecisionTreeClassifier(max_depth=2))], voting="average")
    init = ec.BaggingClassifier(vote, n_estimators=1, bootstrap=False)
    model = ec.GradientBoostingClassifier(init=init, n_estimators=1, learning_rate=0.0)
    assert_array_equal(model.fit(X, labels).predict(X), vote.fit(X, labels).predict(X))
