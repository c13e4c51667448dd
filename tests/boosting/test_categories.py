"""Ordered target statistics, where a plain mean of the target would mislead."""

import numpy as np
import pandas as pd
import pytest

from ensemble_core import BoostedTreesRegressor


def priced(n_categories, noise, n_rows=3000):
    """A table of one categorical column and one of noise, its true means, and noisy targets."""
    rng = np.random.default_rng(0)
    codes = rng.integers(0, n_categories, (2, n_rows))
    means = rng.normal(size=n_categories)[codes[0]]
    X = pd.DataFrame({"item": pd.Categorical(codes[0]), "other": pd.Categorical(codes[1])})
    return X, means, means + noise * rng.normal(size=n_rows)


@pytest.mark.parametrize("n_folds", [1, 2])
@pytest.mark.parametrize("loss", ["absolute_error", "huber", "quantile"])
def test_an_outlier_does_not_drag_the_statistics_of_a_robust_loss(loss, n_folds):
    X, means, y = priced(40, 1.5)
    model = BoostedTreesRegressor(loss=loss, quantile=0.5, n_folds=n_folds, random_state=0)
    clean = model.fit(X, y).score(X, means)
    y[0] = 1e6
    assert model.fit(X, y)._booster.encoder.kept.size == 0
    assert model.score(X, means) > clean - 0.05 > 0.7


@pytest.mark.parametrize("scale", [1.0, 1e100])
def test_a_column_that_explains_the_target_is_not_blurred(scale):
    X, means, y = priced(100, 0.02)
    model = BoostedTreesRegressor(n_folds=2, random_state=0).fit(X, y * scale)
    assert model._booster.encoder.kept.tolist() == [0]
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
    assert np.mean((model.predict(X) - y) ** 2) < np.mean((before - y) ** 2)


def test_a_tail_quantile_sees_how_far_each_category_reaches():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 40, 6000)
    X, y = pd.DataFrame({"item": pd.Categorical(codes)}), codes * (rng.random(6000) < 0.3) * 1.0
    y[0] = 1e9
    model = BoostedTreesRegressor(loss="quantile", quantile=0.9, n_estimators=100, random_state=0)
    assert np.corrcoef(model.fit(X, y).predict(X), codes)[0, 1] > 0.85
    assert model._booster.encoder.kept.size == 0
