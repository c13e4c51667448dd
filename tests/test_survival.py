"""The survival booster and forest, against the formulas written out."""

import tracemalloc
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

from ensemble_core import BoostedTreesSurvival, RandomSurvivalForest
from ensemble_core._gbdt.dataset import read_dataset
from ensemble_core._gbdt.objective import Objective
from tests.reference import survival as reference

MODELS = [
    BoostedTreesSurvival(n_estimators=30, max_leaves=4, random_state=0),
    BoostedTreesSurvival(loss="aft", n_estimators=30, max_leaves=4, random_state=0),
    RandomSurvivalForest(20, random_state=0),
]


def lives(n_rows=400, seed=0, digits=1):
    """Weibull times of scale 1/2, with ties."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    true, seen = 5 * np.exp(-X[:, 0]) * rng.weibull(2, n_rows), rng.exponential(12, n_rows)
    times = np.minimum(true, seen).round(digits) + 10.0**-digits
    return X, np.rec.fromarrays([true <= seen, times], names="event,time")


def evaluate(objective, bounds, weights, raw):
    dataset = read_dataset(raw[:, None], raw, None, owner="test", task="regression")
    native, pairs = (
        objective.compiled().on_rows(replace(dataset, bounds=bounds)),
        np.empty((1, len(raw), 2)),
    )
    return native.total_losses(dataset.y, raw[:, None], weights, pairs)[0], *pairs[0].T


def test_cox_derivatives():
    X, y = lives(60, digits=0)
    raw, weights = X[:, 1].copy(), 1 + np.arange(60.0) % 4
    bounds = np.column_stack([y.time, np.where(y.event, y.time, np.inf)])
    loss = partial(reference.cox_loss, y.time, y.event, weights)
    value, g, h = evaluate(Objective("cox"), bounds, weights, raw)
    slope, curvature = reference.derivatives(loss, raw)
    assert value == pytest.approx(loss(raw), rel=1e-12) and (h > curvature).all()
    assert_allclose([g, h], [slope, slope + weights * y.event], atol=1e-6)


@pytest.mark.parametrize("distribution", reference.ERRORS)
def test_aft_derivatives(distribution):
    bounds = np.array([[1, 1], [1, np.inf], [0, 1], [0.5, 2], [1, 1.01], [0, np.inf]] * 7)
    raw, weights = np.linspace(-4, 3, 7).repeat(6), 1 + np.arange(42.0) % 4
    objective = Objective("aft", parameter=0.8, distribution=distribution)
    loss = partial(reference.aft_loss, bounds, weights, distribution, 0.8)
    value, *derivatives = evaluate(objective, bounds, weights, raw)
    assert value == pytest.approx(loss(raw), rel=1e-12)
    assert_allclose(derivatives, reference.derivatives(loss, raw, 1e-3), rtol=1e-4, atol=1e-5)
    _, g, h = far = evaluate(objective, bounds, weights, raw * 300)
    assert (
        all(np.isfinite(each).all() for each in far) and (h > 0).all() and (g * raw >= -1e-9).all()
    )


@pytest.mark.parametrize("seed", range(6))
def test_a_split_has_the_highest_log_rank_statistic(seed):
    X, y = lives(50, seed, digits=seed % 2)
    X[:, 0] = np.random.default_rng(seed).integers(4, size=50)
    forest = RandomSurvivalForest(
        1, max_depth=1, max_features=None, min_samples_leaf=1, random_state=seed
    )
    tree = forest.fit(X, y).estimators_[0].tree_
    counts = np.bincount(forest.estimators_samples_[0], minlength=50)
    score = partial(reference.log_rank, y.time, y.event & (counts > 0), counts)
    best = max(score(column <= value) for column in X.T for value in column)
    assert score(X[:, tree.feature[0]] <= tree.threshold[0]) == pytest.approx(best, rel=1e-9)


@pytest.mark.parametrize("sampling", ["rows", "without_replacement"])
def test_the_forests_curves_are_the_means_of_its_leaves(sampling):
    X, y = lives(80)
    weights, at = np.arange(80) % 3, np.array([4.0, 0, 1.1, 1e9, 1.1])
    forest = RandomSurvivalForest(3, sampling=sampling, random_state=0).fit(X, y, weights)
    leaves, expected = forest.apply(X), np.zeros((80, 2, 5))
    for own, rows in zip(leaves.T, forest.estimators_samples_, strict=True):
        carried = np.ones(80) if sampling == "rows" else weights
        for leaf in np.unique(own):
            inside = rows[own[rows] == leaf]
            expected[own == leaf] += (
                reference.hazards(y.time[inside], y.event[inside], carried[inside], at) / 3
            )
    assert_allclose(forest.predict_cumulative_hazard_function(X, at), expected[:, 0], atol=1e-12)
    assert_allclose(forest.predict_survival_function(X, at), expected[:, 1], atol=1e-12)
    assert_allclose(forest.predict(X), forest.predict_cumulative_hazard_function(X).sum(axis=1))


def test_a_rows_curve_depends_on_no_other_row():
    X, y = lives(digits=6)
    forest = RandomSurvivalForest(5, random_state=0).fit(X, y)
    alone = [forest.predict_survival_function(row[None], [1, 4])[0] for row in X[:20]]
    assert_array_equal(alone, forest.predict_survival_function(X, [1, 4])[:20])


def test_the_steps_of_a_large_leaf_are_not_copied_for_each_of_its_rows():
    X, y = lives(3000, digits=6)
    forest = RandomSurvivalForest(2, max_depth=1, random_state=0).fit(X, y)
    tracemalloc.start()
    try:
        forest.predict_survival_function(X, [1, 4])
        assert tracemalloc.get_traced_memory()[1] < 3e6  # the copies would take over 100 MB
    finally:
        tracemalloc.stop()


def test_the_forest_scores_out_of_bag_and_splits_categories():
    X, y = lives()
    frame = pd.DataFrame(
        {"grade": pd.qcut(X[:, 0], 8, labels=list("dhbfagce")).astype(str), "x": X[:, 1]}
    )
    forest = RandomSurvivalForest(30, oob_score=True, random_state=0).fit(
        frame.mask(X[:, 1:] > 2), y
    )
    expected = reference.concordance(y.time, y.event, np.ones(400), forest.oob_prediction_)
    assert forest.oob_score_ == pytest.approx(expected) and expected > 0.75
    assert forest.feature_importances_[0] > 0.6


def test_the_baseline_hazard_is_breslows():
    X, y = lives(100)
    model = clone(MODELS[0]).fit(X, y)
    risks = np.exp(model.predict(X))
    hazard = sum(1 / risks[y.time >= t].sum() for t in y.time[y.event & (y.time <= 3)])
    assert_allclose(
        model.predict_survival_function(X, [3, 0]), np.exp(-np.outer(risks, [hazard, 0]))
    )


def test_aft_finds_the_scale_from_intervals():
    X, y = lives(2000, digits=3)
    bounds = np.column_stack([np.floor(y.time), np.where(y.event, np.floor(y.time) + 1, np.inf)])
    model = BoostedTreesSurvival(loss="aft", aft_distribution="extreme", n_folds=2, random_state=0)
    assert model.fit(X, bounds).aft_scale_ == pytest.approx(0.5, abs=0.08)
    truth = np.exp(-((4 * np.exp(X[:, 0]) / 5) ** 2))
    assert np.abs(model.predict_survival_function(X, 4)[:, 0] - truth).mean() < 0.06
    assert model.score(X, bounds) > 0.8
    assert model.set_params(aft_scale=2.0, n_estimators=2).fit(X, bounds).aft_scale_ == 2


@pytest.mark.parametrize("model", MODELS)
def test_every_form_of_y_gives_one_model_and_score(model):
    X, y = lives()
    y.time[:3] = 0
    weights, model = 1.0 + np.arange(400) % 3, clone(model).set_params(n_jobs=1)
    risks = model.fit(X, y).predict(X)
    columns = {"days": y.time.copy(), "died": y.event.copy()}
    for form in (pd.DataFrame(columns), pl.DataFrame(columns), y.tolist()):
        assert_array_equal(model.set_params(n_jobs=3).fit(X, form).predict(X), risks)
    assert_array_equal(model.fit(sparse.csr_array(X), y).predict(X), risks)
    expected = reference.concordance(y.time, y.event, weights, risks)
    assert model.score(X, y, weights) == pytest.approx(expected, abs=1e-12)
    assert cross_val_score(model, X, y, cv=2).min() > 0.72
    curves = model.predict_survival_function(X, np.linspace(0, 50, 20))
    assert curves.shape == (400, 20) and (np.diff(curves) <= 0).all() and curves.min() >= 0


@pytest.mark.parametrize("tree_method", ["hist", "exact"])
def test_a_weight_of_two_is_a_repeated_row(tree_method):
    X, y = lives(150)
    counts = 1 + np.arange(150) % 2
    model = clone(MODELS[0]).set_params(min_samples_leaf=1, n_estimators=5, tree_method=tree_method)
    repeated = clone(model).fit(X.repeat(counts, axis=0), y.repeat(counts)).predict(X)
    assert_allclose(model.fit(X, y, counts).predict(X), repeated, atol=1e-9)


@pytest.mark.parametrize("model", MODELS)
def test_errors_name_their_cause(model):
    X, y = lives(30)
    frame = pd.DataFrame(y)
    for target, message in [
        (frame.assign(event=False), "no events"),
        (frame.assign(time=frame.time - 3), "cannot be negative"),
        (frame.assign(time=frame.time.shift()), "missing time"),
        (frame.assign(event=frame.event * 1), "boolean|bool"),
        (frame.time, "two columns"),
        (frame[1:], "inconsistent numbers"),
    ]:
        with pytest.raises(ValueError, match=message):
            clone(model).fit(X, target)
    with pytest.raises(ValueError, match="wrong order" if "aft" in repr(model) else "aft"):
        clone(model).fit(X, np.column_stack([y.time + 1, y.time]))
    with pytest.raises(ValueError, match="times must be"):
        clone(model).fit(X, y).predict_survival_function(X, [1, np.nan])


@pytest.mark.parametrize("codes", [(0, 0), (0, 1), (1, 2), (0, 2)])
@pytest.mark.parametrize("order", [1, -1])
def test_a_status_column_is_not_read_as_a_bound(codes, order):
    X, y = lives(30)
    table = np.column_stack([np.take(codes, y.event * 1), y.time + 2])
    with pytest.raises(ValueError, match="make it boolean"):
        clone(MODELS[1]).fit(X, table[:, ::order])


def test_one_inspection_at_time_one_gives_bounds():
    X, y = lives()
    bounds = np.where((y.time < np.median(y.time))[:, None], [0, 1], [1, np.inf])
    assert clone(MODELS[1]).set_params(aft_scale=1.0).fit(X, bounds).score(X, y) > 0.7


def test_validation_rows_need_an_event():
    X, y = lives(30)
    with pytest.raises(ValueError, match="y_val has no events"):
        clone(MODELS[0]).fit(X, y, X_val=X, y_val=pd.DataFrame(y).assign(event=False))


def test_a_missing_bound_is_told_to_be_infinite():
    X, y = lives(30)
    bounds = pd.DataFrame({"lower": y.time, "upper": np.where(y.event, y.time, np.nan)})
    with pytest.raises(ValueError, match="open bound as 0 or inf"):
        clone(MODELS[1]).fit(X, bounds)
