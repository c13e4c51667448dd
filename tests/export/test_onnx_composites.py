"""Calibrators, thresholds, votes and skl2onnx's pipelines, run in onnxruntime."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import ensemble_core as ec
from ensemble_core.export import register_onnx_converters, to_onnx
from tests.explain.common import MODELS, TARGETS, fitted, response, table
from tests.export.test_onnx import onnx, run, runtime

(X, Y), FRESH = table(), table(150, seed=1)[0]
TWO = np.array(["no", "yes"])[TARGETS["two"](Y)]
THREE = np.array([1, 2, 5])[TARGETS["three"](Y)]
BOOSTER = ec.BoostedTreesClassifier(n_estimators=4, max_leaves=4, random_state=0)
FOREST = ec.RandomForestClassifier(3, max_depth=3, random_state=0)
TREE = ec.ExtraTreeClassifier(max_depth=3, random_state=0)


def assert_agrees(model):
    found = run(model, FRESH)
    if not is_classifier(model):
        assert_allclose(found["prediction"], model.predict(FRESH), atol=1e-12)
        return
    assert_array_equal(found.pop("label"), model.predict(FRESH))
    ((name, shares),) = found.items()
    method = {"probabilities": "predict_proba"}.get(name, name)
    assert_allclose(shares, getattr(model, method)(FRESH), atol=1e-10)


@pytest.mark.parametrize("method", ["sigmoid", "isotonic", "temperature"])
@pytest.mark.parametrize("inner", [BOOSTER, FOREST], ids=["scores", "shares"])
@pytest.mark.parametrize("y", [TWO, THREE], ids=["two", "three"])
def test_a_calibrated_model(method, inner, y):
    assert_agrees(CalibratedClassifierCV(inner, method=method, cv=2).fit(X, y))


@pytest.mark.parametrize("positive", ["no", "yes"])
def test_thresholds(positive):
    calibrated = CalibratedClassifierCV(FrozenEstimator(clone(BOOSTER).fit(X, TWO)), cv=2)
    scorer = make_scorer(f1_score, pos_label=positive)
    for model in (
        TunedThresholdClassifierCV(calibrated, scoring=scorer, cv=2, thresholds=9),
        FixedThresholdClassifier(FOREST, threshold=0.4, pos_label=positive),
        FixedThresholdClassifier(
            BOOSTER, threshold=0.1, pos_label=positive, response_method="decision_function"
        ),
        GridSearchCV(FixedThresholdClassifier(TREE), {"pos_label": [positive]}, cv=2),
    ):
        assert set(model.fit(X, TWO).predict(FRESH)) == {"no", "yes"}
        assert_agrees(model)


@pytest.mark.parametrize("voting", ["hard", "soft", "approval", "ranked", "average"])
@pytest.mark.parametrize("fallback", [None, -1, 2, TREE], ids=str)
def test_a_vote_of_classifiers(voting, fallback):
    partial = clone(TREE).fit(X[THREE > 1], THREE[THREE > 1])
    members = [("a", BOOSTER), ("b", FOREST), ("c", FrozenEstimator(partial))]
    threshold = None if fallback is None else {"soft": 0.4}.get(voting, 0.75)
    options = {"voting": voting, "threshold": threshold, "fallback": fallback}
    vote = ec.VotingClassifier(members, weights=[2, 1, 1], **options).fit(X, THREE)
    assert 0 < vote.abstains(FRESH).mean() < 1 or fallback is None
    assert_agrees(vote)


@pytest.mark.parametrize("aggregate", ["mean", "median"])
def test_a_vote_of_regressors(aggregate):
    members = [(name, fitted(name)) for name in ("tree", "poisson", "catboost", "subspace")]
    inner = ec.VotingRegressor.from_fitted(members[:2])
    members += [("inner", inner), ("unheard", Ridge().fit(X[["b"]], Y))]
    weights = [2, 1, 1, 3, 1, 0]
    assert_agrees(ec.VotingRegressor.from_fitted(members, weights=weights, aggregate=aggregate))


def test_what_cannot_be_exported_is_named():
    numbers = X[["b", "c"]]
    with pytest.raises(TypeError, match="not Ridge .* member 'line' of a VotingRegressor"):
        to_onnx(ec.VotingRegressor([("line", Ridge())]).fit(numbers, Y))
    with pytest.raises(TypeError, match="register_onnx_converters"):
        to_onnx(make_pipeline(StandardScaler(), TREE).fit(numbers, TWO))
    words, digits = (clone(TREE).fit([[a], [b]], [0, 1]) for a, b in ("xy", (0, 1)))
    with pytest.raises(ValueError, match="as floats, but the graph has text"):
        to_onnx(ec.VotingClassifier.from_fitted([("words", words), ("digits", digits)]))


def through_skl2onnx(model, rows, **options):
    """``rows`` is a matrix, or a frame with an input for each column."""
    skl2onnx = pytest.importorskip("skl2onnx")
    register_onnx_converters()
    settings = {"zipmap": False} if is_classifier(model) else None
    exported = skl2onnx.to_onnx(model, rows[:1], **{"options": settings} | options)
    onnx.checker.check_model(exported, full_check=True)
    session = runtime.InferenceSession(exported.SerializeToString())
    if isinstance(rows, np.ndarray):
        return session.run(None, {"X": rows})
    return session.run(None, {name: rows[[name]].to_numpy() for name in rows})


PLAIN = FRESH.astype({"few": object, "many": float}).fillna({"few": "unseen"})


@pytest.mark.parametrize(
    "name", [name for name in MODELS if "labels" not in name and name != "folds"]
)
def test_skl2onnx_converts_every_sum_of_trees(name):
    model = fitted(name)
    *labels, values = through_skl2onnx(model, PLAIN)
    expected = response(model, PLAIN) - getattr(model, "offset_", 0)
    assert_allclose(values, expected, atol=2e-6)
    for found in labels:
        assert_array_equal(found, model.predict(PLAIN))


@pytest.mark.parametrize("opset", [13, None])
def test_skl2onnx_converts_a_pipeline(opset):
    rows = X[["a", "b", "c"]].to_numpy(np.float32)
    calibrated = CalibratedClassifierCV(BOOSTER, method="isotonic", cv=2)
    vote = ec.VotingClassifier([("a", BOOSTER), ("b", FOREST)], voting="soft")
    theirs = CalibratedClassifierCV(LogisticRegression(), cv=2)
    for last in (BOOSTER, FixedThresholdClassifier(calibrated, threshold=0.3), vote, theirs):
        model = make_pipeline(SimpleImputer(), StandardScaler(), clone(last)).fit(rows, TWO)
        labels, shares = through_skl2onnx(model, rows, target_opset=opset)
        assert_array_equal(labels, model.predict(rows))
        assert_allclose(shares, model.predict_proba(rows), atol=1e-4)


def test_skl2onnx_encodes_text_before_our_model():
    rows = PLAIN[["few", "b"]]
    columns = make_column_transformer((OneHotEncoder(), ["few"]), remainder="passthrough")
    model = make_pipeline(columns, clone(FOREST)).fit(rows, TWO[:150])
    labels, shares = through_skl2onnx(model, rows, options=None)
    assert_array_equal(labels, model.predict(rows))
    assert_allclose([row["yes"] for row in shares], model.predict_proba(rows)[:, 1], atol=1e-6)
