"""The losses, their links, order-free sums and the quantiles of groups."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from sklearn import metrics

from ensemble_core._gbdt.objective import Objective
from ensemble_core._native import _leaves, _objective, _sums
from ensemble_core._native._remote import ShardServer
from ensemble_core._native._shard import Shard
from ensemble_core._tree.links import apply_link
from tests.boosting.common import (
    REGRESSION_LOSSES,
    classes_of,
    classifier,
    dataset_of,
    regressor,
    table,
)
from tests.reference.boosting import quantile

SMOOTH = [
    Objective("squared_error", 2),
    Objective("poisson"),
    Objective("gamma"),
    Objective("tweedie", 2, (1.2, 1.8)),
    Objective("logistic"),
    Objective("exponential"),
    Objective("softmax", 4),
]
KINKED = [
    Objective("absolute_error"),
    Objective("huber", parameter=0.7),
    Objective("quantile", 2, (0.1, 0.6)),
]


def evaluate(loss, y, raw, weights=None):
    """Return the total loss and each output's Σ|g| and Σh; then each row's g, and its h."""
    dataset = dataset_of(np.zeros((len(y), 1)), y[:, 0], weights)
    dataset = dataset.binned(dataset.find_bins(2, 0, 1), 1)
    shard = Shard(_objective.Objective(loss), dataset.codes, y, weights, raw, 1.0, 0, 2)
    by_output = _sums.total([ShardServer(shard).differentiate()])
    sums = np.append(by_output[:, 0].sum(), by_output[:, 1:3])
    return sums, shard.gradients[..., 0].T, shard.gradients[..., 1].T


def example(loss, n_rows, rng):
    y = rng.exponential(size=(n_rows, 1))
    if loss.link not in ("identity", "exp"):
        y = rng.integers(max(2, loss.n_outputs), size=(n_rows, 1)).astype(float)
    return y, rng.normal(scale=2, size=(n_rows, loss.n_outputs)), rng.uniform(0.5, 2, n_rows)


@pytest.mark.parametrize("loss", SMOOTH + KINKED, ids=lambda loss: loss.loss)
def test_derivatives_agree_with_finite_differences(loss):
    y, raw, weights = example(loss, 12, np.random.default_rng(0))
    _, g, h = evaluate(loss, y, raw, weights)
    for place in np.ndindex(raw.shape):
        step = np.zeros_like(raw)
        step[place] = 1e-5
        up, down = (evaluate(loss, y, raw + sign * step, weights) for sign in (1, -1))
        assert g[place] == pytest.approx((up[0][0] - down[0][0]) / 2e-5, abs=1e-7)
        curvature = (up[1] - down[1])[place] / 2e-5 if loss in SMOOTH else weights[place[0]]
        assert h[place] == pytest.approx(curvature, abs=1e-7)


@pytest.mark.parametrize("loss", SMOOTH + KINKED, ids=lambda loss: loss.loss)
def test_extreme_predictions_stay_finite_and_the_magnitudes_add_up(loss):
    y, raw, weights = example(loss, 5000, np.random.default_rng(1))
    for scale in (1, 1e6):
        sums, g, h = evaluate(loss, y, raw * scale, weights)
        assert np.isfinite(sums).all()
        assert np.isfinite(apply_link(loss.link, raw * scale)).all()
        assert_allclose(sums[1::2], np.abs(g).sum(axis=0))
        assert_allclose(sums[2::2], h.sum(axis=0))


def test_a_softmax_hessian_can_be_doubled():
    y, raw, _ = example(Objective("softmax", 3), 9, np.random.default_rng(0))
    plain, doubled = (evaluate(Objective("softmax", 3, factor), y, raw)[2] for factor in (1.0, 2.0))
    assert_array_equal(doubled, 2 * plain)


def test_links():
    raw = np.random.default_rng(0).normal(scale=20, size=(300, 3))
    column = raw[:, :1].copy()
    assert_allclose(apply_link("softmax", raw), special.softmax(raw, axis=1), rtol=1e-13)
    assert_allclose(apply_link("logistic", column), special.expit(column * [-1, 1]), rtol=1e-13)
    assert_allclose(apply_link("exp", raw), np.exp(raw), rtol=1e-14)


def test_scores_are_the_usual_losses():
    X, y, w = table(200)
    for loss, metric in [
        ("squared_error", lambda *a, **k: metrics.mean_squared_error(*a, **k) / 2),
        ("absolute_error", metrics.mean_absolute_error),
        ("quantile", lambda *a, **k: metrics.mean_pinball_loss(*a, alpha=0.8, **k)),
    ]:
        model = regressor(loss=loss, quantile=0.8).fit(X, y, w)
        expected = [metric(y, stage, sample_weight=w) for stage in model.staged_predict(X)]
        assert_allclose(-model.train_score_[1:], expected)
    for labels in (classes_of(y, 2), classes_of(y, 3)):
        model = classifier().fit(X, labels, w)
        expected = metrics.log_loss(labels, model.predict_proba(X), sample_weight=w)
        assert -model.train_score_[-1] == pytest.approx(expected)


@pytest.mark.parametrize("loss", sorted(set(REGRESSION_LOSSES) - {"huber"}))
def test_the_base_score_is_the_best_constant(loss):
    X, y, weights = table(101)
    model = regressor(1, loss=loss, quantile=0.3).fit(X, y, weights)
    best, base = model.train_score_[0], model._booster.base[0]
    for shift in (-0.02, 0.02):
        assert model.set_params(base_score=base + shift).fit(X, y, weights).train_score_[0] < best


@pytest.mark.parametrize("scale", [1e-250, 1, 1e290])
def test_sums_do_not_depend_on_order_or_grouping(scale):
    rng = np.random.default_rng(0)
    terms = scale * rng.normal(size=3000) * 10.0 ** rng.integers(-30, 10, 3000)
    whole = _sums.total([_sums.partial_sum(terms)])
    assert whole == pytest.approx(math.fsum(terms), rel=1e-14, abs=0)
    for order in (rng.permutation(3000), np.argsort(np.abs(terms))):
        parts = np.split(terms[order], [0, 1, 700, 2990])
        assert _sums.total([_sums.partial_sum(part) for part in parts]) == whole
    assert np.isnan(_sums.total([_sums.partial_sum(np.array([1, np.inf]))]))


@pytest.mark.parametrize("level", [0.1, 0.25, 0.5, 0.99])
@pytest.mark.parametrize("size", [1, 2, 4, 7, 20, 400])
def test_quantile_rules(level, size):
    rng = np.random.default_rng(size)
    values, weights = rng.normal(size=size).round(2), rng.integers(1, 4, size) * 1.0
    methods = {"lower": "inverted_cdf", "midpoint": "averaged_inverted_cdf", "linear": "linear"}
    for rule, method in methods.items():
        expected = np.quantile(values, level, method=method)
        assert _leaves.weighted_quantile(values, None, level, rule) == pytest.approx(expected)
    expected = quantile(values, weights, level)
    assert _leaves.weighted_quantile(values, weights, level, "midpoint") == pytest.approx(expected)
