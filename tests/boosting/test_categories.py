"""Target encodings and sets, where a plain mean of the target would mislead."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_friedman1

from ensemble_core import BoostedTreesClassifier, BoostedTreesRegressor


def priced(n_categories, noise, n_rows=3000):
    """A table of one categorical column and one of noise, its true means, and noisy targets."""
    rng = np.random.default_rng(0)
    codes = rng.integers(0, n_categories, (2, n_rows))
    means = rng.normal(size=n_categories)[codes[0]]
    X = pd.DataFrame({"item": pd.Categorical(codes[0]), "other": pd.Categorical(codes[1])})
    return X, means, means + noise * rng.normal(size=n_rows)


@pytest.mark.parametrize("n_folds", [1, 2])
@pytest.mark.parametrize("loss", ["absolute_error", "huber", "quantile"])
def test_an_outlier_does_not_drag_the_encodings_of_a_robust_loss(loss, n_folds):
    X, means, y = priced(40, 1.5)
    model = BoostedTreesRegressor(loss=loss, quantile=0.5, n_folds=n_folds, random_state=0)
    clean = model.fit(X, y).score(X, means)
    y[0] = 1e6
    assert model.fit(X, y).score(X, means) > clean - 0.05 > 0.7


@pytest.mark.parametrize("scale", [1.0, 1e100])
def test_a_column_that_explains_the_target_is_not_blurred(scale):
    X, means, y = priced(100, 0.02)
    model = BoostedTreesRegressor(n_folds=2, random_state=0).fit(X, y * scale)
    assert np.abs(model.predict(X) / scale - means).mean() < 0.02


def test_identifiers_are_never_split_as_sets():
    X, _, y = priced(2000, 0.02)
    model = BoostedTreesRegressor(n_estimators=1).fit(X, y)
    assert model._booster.encoder.kept.size == 0


@pytest.mark.parametrize("noises", [(0.02, 5), (5, 0.02)])
def test_a_warm_start_keeps_the_first_fits_columns(noises):
    X, _, y = priced(50, noises[0])
    model = BoostedTreesRegressor(n_estimators=3, warm_start=True, random_state=0).fit(X, y)
    before = model.predict(X)
    model.set_params(n_estimators=20).fit(X, y := priced(50, noises[1])[2])
    assert np.array_equal(list(model.staged_predict(X))[2], before)
    assert model.train_score_[-1] > model.train_score_[3]


def test_a_tail_quantile_sees_how_far_each_category_reaches():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 40, 6000)
    X, y = pd.DataFrame({"item": pd.Categorical(codes)}), codes * (rng.random(6000) < 0.3) * 1.0
    y[0] = 1e9
    model = BoostedTreesRegressor(loss="quantile", quantile=0.9, n_estimators=100, random_state=0)
    assert np.corrcoef(model.fit(X, y).predict(X), codes)[0, 1] > 0.85


def test_each_category_learns_its_own_slope_on_both_sides_of_the_threshold():
    errors = []
    for n_categories in (32, 33):
        rng = np.random.default_rng(0)
        codes, x = rng.integers(0, n_categories, 4000), rng.normal(size=4000)
        y = np.linspace(-2, 2, n_categories)[7 * codes % n_categories] * x
        X = pd.DataFrame({"x": x, "shop": pd.Categorical(codes)})
        model = BoostedTreesRegressor(n_folds=2, learning_rate=0.2, random_state=0)
        errors.append(1 - model.fit(X[:2500], y[:2500]).score(X[2500:], y[2500:]))
    assert max(errors) < 0.03


@pytest.mark.parametrize("n_categories", [6, 7, 30, 200])
def test_a_category_of_noise_does_no_more_harm_than_its_codes(n_categories):
    x, y = make_friedman1(3000, n_features=5, noise=2, random_state=0)
    X = pd.DataFrame(x).assign(c=np.random.default_rng(0).integers(n_categories, size=3000))
    X.columns = list("abdefc")
    model = BoostedTreesRegressor(n_estimators=60, categorical_method="partition")
    as_codes, as_sets = (
        1 - model.fit(table[:1500], y[:1500]).score(table[1500:], y[1500:])
        for table in (X, X.astype({"c": "category"}))
    )
    assert as_sets < 1.05 * as_codes


def test_a_tree_reads_only_the_encodings_of_its_own_class():
    X, _, y = priced(1000, 1.0)
    labels = np.digitize(y, [-1, -0.3, 0.3, 1])
    booster = BoostedTreesClassifier(n_estimators=3, random_state=0).fit(X, labels)._booster
    for trees in booster.rounds:
        for label, tree in enumerate(trees):
            assert set(tree.feature[tree.feature >= 0] % 5) == {label}
