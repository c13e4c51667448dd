"""HistGradientBoosting* against scikit-learn's, on columns that fit in the bins."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble

import ensemble_core as ec

rng = np.random.default_rng(0)
X = rng.integers(30, size=(900, 4)).astype(float)
Y = np.exp(X[:, 0] * X[:, 1] / 500 + np.sin(X[:, 2]) / 2 + rng.normal(size=900) / 3)
WEIGHTS = rng.uniform(1, 2, 900)
VALIDATION = {"X_val": X[600:], "y_val": Y[600:]}


@pytest.mark.parametrize(
    ("task", "y", "params"),
    [
        ("Regressor", Y, {"l2_regularization": 3.0}),
        ("Regressor", Y, {"loss": "poisson", "interaction_cst": [[0, 1]]}),
        ("Regressor", Y, {"loss": "gamma", "max_depth": 2}),
        ("Classifier", Y > 1.5, {"class_weight": {False: 1, True: 3}}),
        ("Classifier", np.digitize(Y, [1, 2]), {}),
    ],
)
def test_the_model_and_its_scores_are_scikit_learns(task, y, params):
    params = params | {"max_iter": 8, "max_leaf_nodes": 6, "early_stopping": True}
    ours, theirs = (
        getattr(module, "HistGradientBoosting" + task)(validation_fraction=None, **params)
        for module in (ec, ensemble)
    )
    method = "predict" if task == "Regressor" else "predict_proba"
    results = [getattr(model.fit(X, y, WEIGHTS), method)(X) for model in (ours, theirs)]
    assert_allclose(*results, rtol=1e-5)
    assert_allclose(ours.train_score_, theirs.train_score_, rtol=1e-5)


@pytest.mark.parametrize("scoring", ["loss", "r2"])
def test_it_stops_where_scikit_learn_does(scoring):
    params = {"early_stopping": True, "scoring": scoring, "max_depth": 2, "learning_rate": 0.5}
    ours, theirs = (
        module.HistGradientBoostingRegressor(**params).fit(X[:600], Y[:600], **VALIDATION)
        for module in (ec, ensemble)
    )
    assert ours.n_iter_ == theirs.n_iter_ < 100
    assert_allclose(ours.validation_score_, theirs.validation_score_, atol=1e-5)
    for model in (ours, theirs):
        model.set_params(warm_start=True).fit(X[:600], Y[:600], **VALIDATION)
    assert ours.n_iter_ == theirs.n_iter_


def test_a_warm_start_is_one_longer_fit():
    params = {"max_features": 0.5, "early_stopping": True, "random_state": 0}
    whole = ec.HistGradientBoostingRegressor(max_iter=9, **params).fit(X, Y)
    parts = ec.HistGradientBoostingRegressor(max_iter=4, warm_start=True, **params).fit(X, Y)
    assert_array_equal(parts.set_params(max_iter=9).fit(X, Y).predict(X), whole.predict(X))
    assert_array_equal(parts.validation_score_, whole.validation_score_)


def test_the_penalty_meets_small_weights_as_they_came():
    model = ec.HistGradientBoostingRegressor(
        max_iter=1, learning_rate=1, l2_regularization=1, min_samples_leaf=1
    )
    model.fit([[0], [1]], [-10, 10], sample_weight=[0.25, 0.25])
    assert model.predict([[1]])[0] == pytest.approx(2.5 / 1.25)
