"""AdaBoost, against its formulas, its generic path and scikit-learn."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import ensemble_core as ec
from ensemble_core._ensemble.tree_store import TreeStore
from ensemble_core._tree.builder import Grower
from tests.bagging.common import FULL, LABELS, MOODS, NEW, TEXTS, VALUES, WEIGHTS, X, twins
from tests.common import outputs


def assert_same_boosters(fast, slow):
    assert isinstance(fast._member_store, TreeStore) and not isinstance(
        slow._member_store, TreeStore
    )
    assert len(fast) == len(slow) > 1
    for name in ("estimator_weights_", "estimator_errors_", "feature_importances_"):
        assert_allclose(getattr(fast, name), getattr(slow, name), rtol=1e-9, atol=1e-12)
    assert_allclose(outputs(fast, NEW), outputs(slow, NEW), rtol=1e-9)
    assert_allclose(list(fast.staged_predict(NEW)), list(slow.staged_predict(NEW)), rtol=1e-9)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "tree",
    [
        {"max_depth": 1},
        {"max_depth": 3, "max_features": 2, "min_samples_leaf": 4, "criterion": "entropy"},
        {"max_depth": 3, "splitter": "random", "ccp_alpha": 0.01},
        {"max_depth": 3, "class_weight": {3: 2, 7: 1, 100: 0}},
        {"max_depth": 2, "class_weight": "balanced", "categorical_features": [3]},
    ],
)
def test_the_engine_gives_the_generic_classifier(tree, container, weights):
    assert_same_boosters(
        *(
            ec.AdaBoostClassifier(member, n_estimators=8, learning_rate=0.5, random_state=0).fit(
                container(X), LABELS, weights
            )
            for member in twins(True, **tree)
        )
    )


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("loss", ["linear", "square", "exponential"])
def test_the_engine_gives_the_generic_regressor(loss, container, weights):
    assert_same_boosters(
        *(
            ec.AdaBoostRegressor(member, n_estimators=8, loss=loss, random_state=0).fit(
                container(X), VALUES, weights
            )
            for member in twins(False, max_depth=3)
        )
    )


@pytest.mark.parametrize("sizes", [(9, 2), (4, 8), (0.1, 2), (2, 20), (1, 0.2), (200, 2)])
def test_a_regressors_sizes_count_repeated_rows(sizes):
    members = twins(False, min_samples_leaf=sizes[0], min_samples_split=sizes[1])
    fast, slow = (
        ec.AdaBoostRegressor(member, n_estimators=4, random_state=0).fit(X, VALUES).predict(NEW)
        for member in members
    )
    assert_allclose(fast, slow)


@pytest.mark.parametrize("cls", [ec.AdaBoostClassifier, ec.AdaBoostRegressor])
def test_the_table_is_encoded_once(cls, monkeypatch):
    made, original = [], Grower.__init__
    monkeypatch.setattr(Grower, "__init__", lambda *a, **k: made.append(original(*a, **k)))
    assert len(cls(n_estimators=5, random_state=0).fit(X, np.sign(VALUES) + 3 * (VALUES > 2))) == 5
    assert len(made) == 1


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("member", [None, GaussianNB()], ids=str)
def test_samme_equals_scikit_learns(member, n_classes):
    table, y = make_classification(300, 6, n_informative=4, n_classes=n_classes, random_state=0)
    table = table.astype(np.float32)
    ours, theirs = (
        cls(member, n_estimators=15, learning_rate=0.5).fit(table, y)
        for cls in (ec.AdaBoostClassifier, ensemble.AdaBoostClassifier)
    )
    assert_allclose(ours.estimator_weights_, theirs.estimator_weights_)
    assert_allclose(ours.estimator_errors_, theirs.estimator_errors_)
    for name in ("predict", "predict_proba", "decision_function"):
        assert_allclose(getattr(ours, name)(table), getattr(theirs, name)(table), atol=1e-12)
        stages = [list(getattr(model, f"staged_{name}")(table)) for model in (ours, theirs)]
        assert_allclose(*stages, atol=1e-12)
        assert_array_equal(stages[0][-1], getattr(ours, name)(table))


@pytest.mark.parametrize(
    ("loss", "formula"),
    [("linear", lambda e: e), ("square", np.square), ("exponential", lambda e: 1 - np.exp(-e))],
)
def test_r2_follows_its_formulas(loss, formula):
    model = ec.AdaBoostRegressor(n_estimators=9, loss=loss, learning_rate=0.7, random_state=0)
    answers = np.array([member.predict(X) for member in model.fit(X, VALUES)])
    weights = np.ones(len(X))
    for number, answer in enumerate(answers):
        losses = formula(np.abs(answer - VALUES) / np.abs(answer - VALUES).max())
        error = np.average(losses, weights=weights)
        beta = error / (1 - error)
        assert model.estimator_errors_[number] == pytest.approx(error)
        assert model.estimator_weights_[number] == pytest.approx(-0.7 * np.log(beta))
        weights *= beta ** (0.7 * (1 - losses))
    votes = np.broadcast_to(model.estimator_weights_[:, None], answers.shape)
    expected = np.quantile(answers, 0.5, axis=0, weights=votes, method="inverted_cdf")
    assert_array_equal(model.predict(X), expected)


def test_r2_draws_rows_by_weight():
    model = ec.AdaBoostRegressor(DummyRegressor(), n_estimators=1, random_state=0)
    y = np.arange(4000) % 2
    model.fit(np.zeros((4000, 1)), y, 1 + 8 * y)
    assert model.predict([[0]])[0] == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize("rate", [1.0, 2.5])
def test_thousands_of_rounds_stay_finite(rate):
    model = ec.AdaBoostClassifier(
        ec.DecisionTreeClassifier(max_depth=2), n_estimators=3000, learning_rate=rate
    ).set_params(random_state=0)
    model.fit(X, VALUES > 0)
    assert len(model) == 3000 and (model.estimator_weights_ > 0).all()
    assert np.isfinite(model.predict_log_proba(NEW)).all()


def test_thousands_of_regression_rounds_stay_finite():
    member = ec.DecisionTreeRegressor(max_depth=5)
    model = ec.AdaBoostRegressor(member, n_estimators=2000, loss="exponential", random_state=0)
    assert len(model.fit(X, VALUES)) == 2000 and model.score(X, VALUES) > 0.7


@pytest.mark.parametrize("rate", [1e4, 1e308])
def test_an_absurd_learning_rate_stays_finite(rate):
    with pytest.warns(UserWarning, match="Lower the learning_rate"):
        model = ec.AdaBoostClassifier(learning_rate=rate).fit(X, VALUES > 0)
    assert np.isfinite(model.predict_proba(X)).all()
    model = ec.AdaBoostRegressor(learning_rate=rate, random_state=0).fit(X, VALUES)
    assert np.isfinite(model.predict(X)).all() and np.isfinite(model.estimator_weights_).all()


def test_weights_are_repeats_and_zero_is_the_row_removed():
    labels = np.where(WEIGHTS == 0, 5, LABELS)
    repeats = WEIGHTS.astype(int)
    repeated = ec.AdaBoostClassifier(random_state=0).fit(
        X.repeat(repeats, 0), labels.repeat(repeats)
    )
    for scale in (1, 1e-300, 1e300):
        model = ec.AdaBoostClassifier(random_state=0).fit(X, labels, scale * WEIGHTS)
        assert model.classes_.tolist() == [3, 5, 7, 100]
        assert_allclose(model.estimator_weights_, repeated.estimator_weights_)
        assert_array_equal(model.predict(NEW), repeated.predict(NEW))


def test_the_first_member_is_the_estimator_fitted_alone():
    model = ec.AdaBoostClassifier(LogisticRegression(), n_estimators=1)
    model.fit(FULL, VALUES > 0, np.full(len(X), 1e-9))
    assert_allclose(model[0].coef_, LogisticRegression().fit(FULL, VALUES > 0).coef_)
    assert not hasattr(model, "feature_importances_")


def test_early_ends():
    perfect = ec.AdaBoostClassifier(n_estimators=3).fit([[0], [np.nan]], ["here", "missing"])
    assert perfect.estimator_weights_.tolist() == [1, 0, 0]
    assert perfect.estimator_errors_.tolist() == [0, 1, 1]
    with pytest.raises(ValueError, match="worse than random"):
        perfect.set_params(estimator=DummyClassifier()).fit([[0]] * 3, [1, 2, 3])
    assert perfect.predict([[np.nan]]).tolist() == ["missing"]
    useless = ec.AdaBoostRegressor(DummyRegressor(strategy="constant", constant=9))
    assert useless.fit(X, np.zeros(len(X))).predict(X[:1]).tolist() == [9]


def test_members_of_any_kind():
    words = make_pipeline(CountVectorizer(), MultinomialNB())
    assert ec.AdaBoostClassifier(words).fit(TEXTS, MOODS).predict(["bad"]).tolist() == ["down"]
    lengths = make_pipeline(CountVectorizer(), Ridge(0.01))
    model = ec.AdaBoostRegressor(lengths, n_estimators=3, random_state=0)
    assert model.fit(TEXTS, [1, 0] * 16).score(TEXTS, [1, 0] * 16) > 0.99
    table, labels = pd.DataFrame(FULL, columns=list("abcd")), 1 + (VALUES > 0)
    frozen = FrozenEstimator(KNeighborsClassifier().fit(table, labels))
    model = ec.AdaBoostClassifier(frozen).fit(table, labels)
    assert len(model) == 1
    assert_array_equal(model.predict(table), frozen.predict(table))
    with pytest.raises(ValueError, match="doesn't support sample_weight"):
        ec.AdaBoostClassifier(KNeighborsClassifier()).fit(table, labels)


def test_xgboost_is_not_starved_by_the_weights():
    member = pytest.importorskip("xgboost").XGBClassifier(n_estimators=2, max_depth=2, n_jobs=1)
    labels = np.where(VALUES > 0, "up", "down")
    assert ec.AdaBoostClassifier(member, n_estimators=4).fit(X, labels).score(X, labels) > 0.75


@pytest.mark.parametrize("cls", [ec.AdaBoostClassifier, ec.AdaBoostRegressor])
def test_cutting_the_list_gives_an_earlier_stage(cls):
    model = cls(n_estimators=6, random_state=0).fit(X, VALUES.round())
    stages = list(model.staged_predict(NEW))
    assert_array_equal(model.predict(NEW), stages[-1])
    del model.estimators_[3:]
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(NEW), stages[2])
    assert_array_equal(model.predict(NEW), stages[2])
