"""What "auto" chooses, and the blend of folds and recipes."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_friedman1
from sklearn.metrics import log_loss

from ensemble_core import BoostedTreesClassifier, BoostedTreesRegressor
from ensemble_core._gbdt import blend, folds, refit
from ensemble_core._gbdt import dataset as datasets
from ensemble_core._gbdt.config import Config
from ensemble_core._gbdt.objective import class_objective
from ensemble_core._tree.config import TreeConfig
from tests.boosting.common import (
    REGRESSION_LOSSES,
    assert_same_booster,
    classes_of,
    table,
    trees_of,
)

X, Y, W = table(300, n_categories=40)


def regressor(**params):
    return BoostedTreesRegressor(**{"random_state": 0, "learning_rate": 0.3} | params)


def test_the_defaults_beat_one_plain_booster():
    X, y = make_friedman1(3000, noise=1.0, random_state=0)
    errors = [
        np.mean((model.fit(X[:1000], y[:1000]).predict(X[1000:]) - y[1000:]) ** 2)
        for model in (
            BoostedTreesRegressor(random_state=0),
            BoostedTreesRegressor(n_estimators=100),
        )
    ]
    assert errors[0] < 0.8 * errors[1]


def test_the_model_is_the_weighted_mean_of_its_boosters(monkeypatch):
    merged, merge = [], blend.merge
    monkeypatch.setattr(blend, "merge", lambda *given: merged.append(given) or merge(*given))
    model = BoostedTreesClassifier(random_state=0).fit(X, classes_of(Y, 3))
    ((results, weights, factor, _),) = merged
    expected, kept = 0, [recipe for recipe in model.recipes_ if recipe["weight"]]
    for result, weight, recipe in zip(results, weights, kept, strict=True):
        (booster,) = result.boosters
        assert (recipe["weight"], recipe["n_iter"]) == (weight * factor, len(booster.rounds))
        assert booster.rounds[0][0].leaf_count.sum() in (300, 240)  # all the rows, or a sample
        expected += weight * (booster.base + factor * (booster.raw(X, 1) - booster.base))
    assert len(results) > 1
    assert sum(weights) == pytest.approx(1)
    assert_allclose(model.decision_function(X), expected, atol=1e-6)


def test_only_a_rate_left_open_grows():
    for given, expected in [({}, [0.06, 0.0606, 0.0612]), ({"learning_rate": 0.1}, [0.1] * 3)]:
        model = BoostedTreesRegressor(n_folds=1, random_state=0, **given).fit(X, Y)
        assert_allclose(model._booster.rates[:3], expected)


def test_one_huge_outlier_does_not_end_a_robust_fit():
    def error(outlier):
        model = BoostedTreesRegressor(loss="absolute_error", random_state=0)
        model.fit(X, np.append(Y[:-1], outlier))
        return np.abs(model.predict(X) - Y)[:-1].mean()

    assert error(1e9) < 1.1 * error(Y.max())


def test_a_warm_start_after_folds_adds_to_the_recipes():
    model = BoostedTreesRegressor(random_state=0).fit(X, Y)
    before, n_iter = model.recipes_, model.n_iter_
    for more in (2, 5):
        model.set_params(warm_start=True, n_estimators=n_iter + more).fit(X, Y)
        assert model.recipes_[:5] == before
        assert [(each["n_folds"], each["n_iter"]) for each in model.recipes_[5:]] == [(1, more)]


def test_votes_and_the_stretch_follow_the_held_out_loss():
    rng = np.random.default_rng(0)
    y, first, second = rng.normal(size=(3, 5000, 1))

    def losses_of(raw):
        return np.sum((raw - y) ** 2, axis=0)

    assert blend.weigh([y + first, y + second], losses_of).tolist() == [[0.5], [0.5]]
    both = [np.hstack([y + first, y]), np.hstack([y, y + first])]
    assert blend.weigh(both, losses_of).tolist() == [[1 / 8, 7 / 8], [7 / 8, 1 / 8]]
    booster = regressor(n_estimators=1, base_score=0).fit(X, Y)._booster
    result = blend.CVResult([booster], y / 1.2, None)
    assert blend.stretch([result], np.ones((1, 1)), losses_of) == pytest.approx([1.2])


def test_threads_layouts_and_pickles_change_no_bit(monkeypatch):
    first = regressor(n_jobs=1, categorical_features=[3]).fit(X, Y, W)
    for n_jobs, layout in [(2, np.asarray), (7, sparse.csr_array)]:
        other = regressor(n_jobs=n_jobs, categorical_features=[3]).fit(layout(X), Y, W)
        assert_same_booster(first._booster, other._booster)
    monkeypatch.setattr(folds, "_LARGE_TABLE", 0)
    assert_same_booster(first._booster, other.fit(X, Y, W)._booster)
    assert_array_equal(pickle.loads(pickle.dumps(first)).predict(X), first.predict(X))


def test_stages_leaves_scores_and_importances():
    model = regressor().fit(np.column_stack([X, np.ones(300)]), Y)
    rows = np.column_stack([X, np.ones(300)])[:20]
    stages = list(model.staged_predict(rows))
    assert len(stages) == model.n_iter_ == len(model.validation_score_) - 1
    assert_array_equal(stages[-1], model.predict(rows))
    assert model.train_score_[-1] > model.validation_score_[-1] > model.validation_score_[0]
    leaves, booster = model.apply(rows), model._booster
    total = booster.base + sum(
        booster.tree(r, k).value[leaves[:, r, k], 0, 0]
        for r, trees in enumerate(booster.rounds)
        for k in range(len(trees))
    )
    assert_allclose(total, stages[-1])
    importances = model.feature_importances_
    assert (importances.argmax(), importances[-1], importances.sum()) == (0, 0, pytest.approx(1))


@pytest.mark.parametrize("loss", REGRESSION_LOSSES)
def test_constraints_hold_in_the_blend(loss):
    model = regressor(loss=loss, monotonic_cst=[1, 0, 1, 0], interaction_cst=[[0, 2], [1, 3]])
    model.fit(X, Y)
    for column in (0, 2):
        rows = np.repeat(X[:10], 30, axis=0)
        rows[:, column] = np.tile(np.linspace(-3, 3, 30), 10)
        assert np.diff(model.predict(rows).reshape(10, 30)).min() >= 0
    for tree in trees_of(model):
        assert len(set(tree.feature[tree.feature >= 0] % 2)) <= 1


@pytest.mark.parametrize(
    "given",
    [{"max_depth": 2}, {"max_leaves": 4}, {"grow_policy": "symmetric", "max_depth": 2}]
    + [{"max_depth": 2, **other} for other in ({"tree_method": "exact"}, {"splitter": "random"})]
    + [{"max_depth": 2, "grow_policy": "depthwise", "n_folds": 3, "n_estimators": 4}],
)
def test_a_given_value_binds_every_recipe(given):
    model = regressor(**given).fit(X, Y)
    assert max(tree.n_leaves for tree in trees_of(model)) == 4
    assert model.n_iter_ <= given.get("n_estimators", np.inf)
    for recipe in json.loads(json.dumps(model.recipes_)):
        assert all(recipe[name] == given[name] for name in given.keys() - {"tree_method"})
    assert model.apply(X).ndim == 3


@pytest.mark.parametrize(
    "given",
    [
        {"n_estimators": 7},
        {"early_stopping": False},
        {"n_folds": 1},
    ],
)
def test_these_ask_for_one_booster(given):
    model = regressor(**given).fit(X, Y)
    assert [recipe["n_folds"] for recipe in model.recipes_] == [1]
    assert len(trees_of(model)) == model.n_iter_


@pytest.mark.parametrize(
    "given", [{"validation_fraction": 0.3}, {"warm_start": True}, {"scoring": "r2"}]
)
def test_an_argument_changes_only_what_it_names(given):
    plain, model = regressor().fit(X, Y), regressor(**given).fit(X, Y)
    for name in ("name", "n_folds", "max_leaves", "splitter"):
        assert [each[name] for each in model.recipes_] == [each[name] for each in plain.recipes_]
    assert model.score(X, Y) == pytest.approx(plain.score(X, Y), abs=0.05)


def test_the_scoring_picks_the_rounds_of_the_blend():
    def lengths(scoring):
        model = regressor(scoring=scoring).fit(X, Y)
        return model.n_iter_, model.validation_score_[-1]

    assert lengths(lambda model, X, y: -np.std(model.predict(X)))[0] <= 4 < lengths("r2")[0]
    assert 0.5 < lengths("r2")[1] < 1


def test_the_model_stays_light_on_a_table_without_noise():
    X, y = make_friedman1(3000, n_features=5, noise=0, random_state=0)
    model = BoostedTreesRegressor(random_state=0).fit(X, y)
    assert sum(tree.n_leaves for tree in trees_of(model)) < 1.3 * refit.MOST_LEAVES
    assert model.score(*make_friedman1(1000, n_features=5, noise=0, random_state=1)) > 0.995
    assert {each["name"] for each in model.recipes_ if each["weight"]} <= {
        "random",
        "symmetric",
        "deep",
        "best",
    }


def test_a_target_that_ends_early_is_refitted_as_far_as_the_folds_fitted_it():
    X, y = make_friedman1(500, noise=1.0, random_state=0)
    noisy = 4 * X[:, 3] + np.random.default_rng(0).normal(scale=2, size=500)
    model = BoostedTreesRegressor(random_state=0).fit(X, np.column_stack([y, noisy]))
    new = make_friedman1(2000, random_state=1)[0]
    assert_allclose(model.predict(new).std(axis=0), model.oof_prediction_.std(axis=0), rtol=0.12)


def test_several_quantiles_keep_their_coverage_through_the_refit():
    X, y = make_friedman1(4800, noise=1.0, random_state=0)
    levels = [0.05, 0.5, 0.95]
    model = BoostedTreesRegressor(loss="quantile", quantile=levels, random_state=0)
    is_below = y[800:, None] <= model.fit(X[:800], y[:800]).predict(X[800:])
    assert_allclose(is_below.mean(axis=0), levels, atol=0.025)


def test_refitted_quantiles_are_calibrated_on_the_validation_rows():
    X, y = make_friedman1(700, noise=1.0, random_state=0)
    model = BoostedTreesRegressor(loss="quantile", quantile=[0.1, 0.9], random_state=0)
    model.fit(X[:300], y[:300], X_val=X[300:], y_val=y[300:])
    assert_allclose((y[300:, None] <= model.predict(X[300:])).mean(axis=0), [0.1, 0.9], atol=0.005)


def test_dropout_is_refitted_at_the_rates_of_the_search():
    rng = np.random.default_rng(0)
    rows = rng.random((2300, 4))
    y = 4 * rows[:300, 0] + rng.normal(scale=2, size=300)
    model = BoostedTreesRegressor(dropout_rate=0.1, random_state=0).fit(rows[:300], y)
    assert model.predict(rows[300:]).std() == pytest.approx(model.oof_prediction_.std(), rel=0.12)


@pytest.mark.parametrize("tree_method", ["hist", "exact"])
def test_no_limit_on_depth_leaves_every_recipe_its_size(tree_method):
    model = regressor(max_depth=None, tree_method=tree_method).fit(X, Y)
    assert all(each["max_leaves"] for each in model.recipes_)
    if tree_method == "hist":
        assert_same_booster(model._booster, regressor().fit(X, Y)._booster)


def test_folds_share_out_every_class_and_spare_a_lone_row():
    labels = np.repeat([0, 1, 2], [250, 49, 1])
    model = BoostedTreesClassifier(random_state=0)
    config = Config(class_objective(3), TreeConfig("newton"))
    made = folds.make_folds(model._read_dataset(X, labels, None, resumes=False), 5, 0.2, config)
    held = np.concatenate([fold.held.positions for fold in made])
    assert sorted(held) == list(range(299))
    for training, held in made:
        assert sorted([*training.positions, *held.positions]) == list(range(300))
        assert_allclose(np.bincount(labels[held.positions]), [50, 10], atol=2)
    assert np.isfinite(model.fit(X, labels).predict_log_proba(X)).all()


def test_an_identifier_leaks_no_label():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"id": rng.integers(500, size=2000)}, dtype="category")
    y = rng.integers(2, size=2000)
    model = BoostedTreesClassifier(random_state=0).fit(frame, y)
    assert np.abs(model.predict_proba(frame) - 0.5).mean() < 0.05


@pytest.mark.parametrize("loss", REGRESSION_LOSSES)
def test_a_warm_start_adds_rounds_to_a_blend(loss):
    model = regressor(loss=loss).fit(X, Y)
    before, n_rounds = model.predict(X), model.n_iter_
    assert_array_equal(model.set_params(warm_start=True).fit(X, Y).predict(X), before)
    stages = list(model.set_params(n_estimators=n_rounds + 3).fit(X, Y).staged_predict(X))
    assert len(stages) == n_rounds + 3
    if model._booster.link != "exp":  # under which the total is restored after the new rounds
        assert_array_equal(stages[n_rounds - 1], before)


@pytest.mark.parametrize(
    ("given", "fit", "message"),
    [
        ({"early_stopping": False}, {}, "early_stopping=False"),
        ({}, {"X_val": X, "y_val": Y}, "X_val"),
        ({"validation_fraction": None}, {}, "validation_fraction=None"),
        ({"n_folds": 1000}, {}, "n_samples=300"),
    ],
)
def test_what_rules_out_folds_is_named(given, fit, message):
    with pytest.raises(ValueError, match=message):
        regressor(**{"n_folds": 3} | given).fit(X, Y, **fit)


@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_too_little_to_validate_on_gives_one_plain_booster():
    first = np.arange(300) == 0
    models = [
        BoostedTreesClassifier().fit(np.tile(X[:40], (5, 1)), np.tile(Y[:40] > 1, 5)),
        BoostedTreesClassifier().fit(X, first),
        BoostedTreesClassifier(max_leaves=2).fit(X[:60], np.arange(60) % 57),
        BoostedTreesRegressor(loss="poisson").fit(X, 3.0 * first),
    ]
    assert [(model.n_iter_, model.do_early_stopping_) for model in models] == [(100, False)] * 4


def test_a_distant_base_score_does_not_end_the_fit_early():
    assert regressor(base_score=1e5).fit(X, Y).score(X, Y) > 0.5


@pytest.mark.parametrize(("n_rows", "n_positive"), [(59, 30), (100, 5), (1000, 5)])
def test_scant_noisy_labels_cost_about_no_more_than_the_prior(n_rows, n_positive):
    ratios = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        rows = rng.normal(size=(n_rows + 4000, 5))
        signal = rows[:, 0] + 1.5 * rng.normal(size=len(rows))
        y = signal > np.sort(signal[:n_rows])[-n_positive - 1]
        model = BoostedTreesClassifier(random_state=0).fit(rows[:n_rows], y[:n_rows])
        shares = model.predict_proba(rows[n_rows:]), np.full(4000, n_positive / n_rows)
        ours, prior = (log_loss(y[n_rows:], each) for each in shares)
        ratios.append(ours / prior)
    assert np.mean(ratios) < 1.02


def test_a_default_fit_bins_the_table_once(monkeypatch):
    binned, make = [], datasets.BinnedColumns
    monkeypatch.setattr(datasets, "BinnedColumns", lambda X, *a: binned.append(X) or make(X, *a))
    model = regressor(categorical_features=[3]).fit(X, Y)
    assert (len(model.recipes_), [table.shape for table in binned]) == (5, [X.shape])
