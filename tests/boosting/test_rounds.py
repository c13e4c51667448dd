"""The native loop: its metrics, its stopping rules, and how little Python it runs."""

import gc
import sys
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special
from sklearn import metrics as sk

import ensemble_core as ec
from ensemble_core._gbdt.config import Config
from ensemble_core._gbdt.objective import Objective, class_objective
from ensemble_core._gbdt.train import train
from ensemble_core._gbdt.trainer import Trainer
from ensemble_core._native import _metrics
from ensemble_core._native._stopping import EarlyStopping, NoGainOnRecent, NoRecentGain
from ensemble_core._tree.config import TreeConfig
from tests.boosting.common import classes_of, dataset_of, regressor, table

X, Y, W = table(300)
STUMPS = TreeConfig("newton", max_depth=2)  # so that many predictions tie


def mean_of(error):
    return lambda y, p, sample_weight: np.average(error(y, p), weights=sample_weight)


def interpolated_precision(y, p, sample_weight):
    """Take each set of tied rows in a thousand small parts."""
    ranks = np.unique(-p, return_inverse=True)[1]
    hits, rows = (np.bincount(ranks, w).repeat(1000) for w in (sample_weight * y, sample_weight))
    return np.average((hits.cumsum() - hits / 2) / (rows.cumsum() - rows / 2), weights=hits)


REGRESSION = {
    "mse": sk.mean_squared_error,
    "rmse": sk.root_mean_squared_error,
    "mae": sk.mean_absolute_error,
    "mape": sk.mean_absolute_percentage_error,
    "floored_mape": mean_of(lambda y, p: abs(y - p) / np.maximum(y, 1)),
    "rmsle": sk.root_mean_squared_log_error,
    "pinball": lambda *a, **k: sk.mean_pinball_loss(*a, alpha=0.3, **k),
    "poisson": mean_of(lambda y, p: p - y * np.log(p)),
    "poisson_nloglik": mean_of(lambda y, p: p - y * np.log(p) + special.gammaln(y + 1)),
    "gamma": mean_of(lambda y, p: y / p + np.log(p)),
    "r2": sk.r2_score,
}
ANY_CLASSES = {
    "log_loss": sk.log_loss,
    "error": lambda y, p, **k: sk.zero_one_loss(y, p.argmax(axis=1), **k),
    "accuracy": lambda y, p, **k: sk.accuracy_score(y, p.argmax(axis=1), **k),
    "auc": lambda y, p, **k: sk.roc_auc_score(np.eye(len(p.T))[y], p, average="weighted", **k),
}
TWO_CLASSES = {
    "f1": lambda y, p, **k: sk.f1_score(y, p[:, 1] > 0.5, **k),
    "average_precision": lambda y, p, **k: sk.average_precision_score(y, p[:, 1], **k),
    "auc_pr": lambda y, p, **k: interpolated_precision(y, p[:, 1], **k),
}


def test_every_metric_has_a_reference():
    assert set(_metrics.NAMES) == {*REGRESSION, *ANY_CLASSES, *TWO_CLASSES}


@pytest.mark.parametrize("weights", [None, W], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    ("objective", "y", "references"),
    [
        (Objective("poisson"), Y, REGRESSION),
        (class_objective(2), classes_of(Y, 2), ANY_CLASSES | TWO_CLASSES),
        (class_objective(3), classes_of(Y, 3), ANY_CLASSES),
    ],
    ids=["numbers", "two classes", "three classes"],
)
def test_metrics_agree_with_their_references(objective, y, references, weights):
    trainer = Trainer(dataset_of(X, y, weights), Config(objective, STUMPS))
    for name in references:
        trainer.add_metric(trainer.training, name, 0.3)
    scores, booster = train([trainer], 2).scores(), trainer.booster()
    p, w = booster.respond(booster.raw(X, 1)).squeeze(), np.ones(300) if weights is None else W
    expected = [reference(y, p, sample_weight=w) for reference in references.values()]
    assert_allclose(scores[-1], expected, rtol=1e-6)


def after_the_best(scores, n, tol):
    best = 1
    for i in range(2, len(scores)):
        best = i if scores[i] > scores[best] + tol else best
    return len(scores) - 1 - best >= n


RULES = {
    EarlyStopping: after_the_best,
    NoRecentGain: lambda s, n, tol: len(s) > n and max(s[-n:]) <= s[-n - 1] + tol,
    NoGainOnRecent: lambda s, n, tol: len(s) > n and s[-1] - tol <= min(s[-n - 1 : -1]),
}


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.__name__)
@pytest.mark.parametrize("seed", range(6))
def test_each_rule_stops_where_its_definition_does(rule, seed):
    rng = np.random.default_rng(seed)
    scores = (np.sin(np.arange(80) / 15) + 0.03 * rng.normal(size=80)).tolist()
    patience, tol, sign = 1 + seed, 0.01 * (seed % 3), 1 if seed % 2 else -1
    trainer = Trainer(dataset_of(X, Y), Config(Objective("squared_error"), STUMPS))
    trainer.add_function(lambda: sign * scores[trainer.n_rounds])
    stopping = rule(0, patience, tol, [sign * scores[0]], is_gain=sign > 0)
    expected = next(n for n in range(1, 80) if RULES[rule](scores[: n + 1], patience, tol))
    assert train([trainer], 79, [stopping]).n_rounds == trainer.n_rounds == expected


def python_calls(fit):
    events = []
    sys.setprofile(lambda frame, event, argument: events.append(event))
    try:
        fit()
    finally:
        sys.setprofile(None)
    return len(events)


@pytest.mark.parametrize(
    "fit",
    [
        lambda n: regressor(n, n_iter_no_change=500, subsample=0.8).fit(X, Y, X_val=X, y_val=Y),
        lambda n: regressor(n, loss="huber", sampling_method="goss").fit(X, Y),
        lambda n: ec.HistGradientBoostingRegressor(
            max_iter=n, early_stopping=True, n_iter_no_change=500
        ).fit(X, Y),
        lambda n: ec.GradientBoostingRegressor(
            n_estimators=n, subsample=0.5, n_iter_no_change=500
        ).fit(X, Y),
    ],
    ids=["stopping", "huber", "hist", "exact"],
)
def test_more_rounds_run_no_more_python(fit):
    fit(1)
    assert python_calls(lambda: fit(205)) < python_calls(lambda: fit(5)) + 100


def test_a_scorer_keeps_no_trainer_alive(monkeypatch):
    trainers, make = [], Trainer.__init__
    monkeypatch.setattr(
        Trainer, "__init__", lambda *a: trainers.append(weakref.ref(a[0])) or make(*a)
    )
    gc.disable()
    try:
        regressor(2, scoring="r2", early_stopping=True).fit(X, Y)
        assert [trainer() for trainer in trainers] == [None]
    finally:
        gc.enable()
