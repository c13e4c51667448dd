"""Bags of any estimator."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import pairwise_distances, r2_score
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR

import ensemble_core as ec
from tests.bagging.common import FULL, LABELS, MOODS, TEXTS, VALUES, WEIGHTS

REGRESSORS = pytest.mark.parametrize("member", [None, SVR(), KNeighborsRegressor()], ids=str)


class Recorder(RegressorMixin, BaseEstimator):
    def fit(self, X, y, tag=None):
        self.X_, self.tag_ = X, tag
        return self

    def predict(self, X, shift=0.0):
        return np.full(X.shape[0], shift)


def test_a_pipeline_reads_text():
    member = make_pipeline(CountVectorizer(), MultinomialNB())
    for texts in (TEXTS, np.array(TEXTS), pd.Series(TEXTS)):
        bag = ec.BaggingClassifier(member, 20, oob_score=True, random_state=0).fit(texts, MOODS)
        assert bag.predict(["so good", "so bad"]).tolist() == ["up", "down"]
        assert bag.oob_score_ == 1 and not hasattr(bag, "n_features_in_")
    with pytest.raises(ValueError, match="only from a 2D X"):
        ec.RandomSubspaceClassifier(member).fit(TEXTS, MOODS)


def test_a_pipeline_picks_columns_by_name():
    table = pd.DataFrame({"noise": VALUES, "word": LABELS.astype(str)})
    member = make_pipeline(make_column_transformer((OneHotEncoder(), ["word"])), SVC())
    bag = ec.BaggingClassifier(member, 3, random_state=0).fit(table, LABELS)
    assert_array_equal(bag.predict(table), LABELS)
    with pytest.raises(ValueError, match="same order"):
        bag.predict(table[["word", "noise"]])


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_table_stays_one(make):
    table = make(dict(zip("abcd", FULL.T, strict=True)))
    bag = ec.RandomSubspaceRegressor(Recorder(), 5, max_features=4, bootstrap=True, random_state=0)
    bag.fit(table, VALUES).predict(table)
    drawn = zip(bag, bag.estimators_samples_, bag.estimators_features_, strict=True)
    for member, rows, columns in drawn:
        assert type(member.X_) is type(table)
        assert_array_equal(np.asarray(member.X_), FULL[rows][:, columns])


def test_transformers_see_only_the_rows_drawn():
    bag = ec.BaggingRegressor(make_pipeline(StandardScaler(), Ridge()), 2).fit(FULL, VALUES)
    assert_allclose(bag[0][0].mean_, FULL[bag.estimators_samples_[0]].mean(axis=0))


def test_a_vote_with_a_member_that_takes_no_weights_can_be_bagged():
    vote = ec.VotingRegressor([("near", KNeighborsRegressor()), ("line", Ridge())])
    bag = ec.BaggingRegressor(vote, 1).fit(FULL, VALUES)
    (rows,) = bag.estimators_samples_
    assert_allclose(bag.predict(FULL), vote.fit(FULL[rows], VALUES[rows]).predict(FULL))


def test_hard_and_soft_votes_by_hand():
    bag = ec.BaggingClassifier(GaussianNB(), 5, max_samples=20, random_state=0).fit(FULL, LABELS)
    shares = np.array([member.predict_proba(FULL) for member in bag])
    assert_allclose(bag.predict_proba(FULL), shares.mean(axis=0))
    assert_allclose(np.exp(bag.predict_log_proba(FULL)), shares.mean(axis=0))
    counts = np.eye(3)[shares.argmax(axis=2)].sum(axis=0)
    assert_allclose(bag.set_params(voting="hard").predict_proba(FULL), counts / 5)
    assert_array_equal(bag.predict(FULL), bag.classes_[counts.argmax(axis=1)])
    with pytest.raises(ec.InvalidParameterError, match="voting"):
        bag.set_params(voting="loud").predict(FULL)


def test_tiny_probabilities_keep_their_logarithms():
    bag = ec.BaggingClassifier(GaussianNB(), 3, random_state=0).fit(FULL, LABELS)
    logs = bag.predict_log_proba(FULL * 1e3)
    assert np.isfinite(logs).all() and logs.min() < -1000


@pytest.mark.parametrize("n_classes", [2, 3])
def test_members_that_missed_a_class_are_aligned(n_classes):
    y = np.arange(60) % n_classes
    table, labels = 9.0 * np.eye(n_classes)[y], np.array(["a", "m", "z"])[y]
    member = make_pipeline(LogisticRegression())
    bag = ec.BaggingClassifier(member, 30, max_samples=3, random_state=0).fit(table, labels)
    assert {len(each.classes_) for each in bag} >= {1, 2}
    for model in (bag, pickle.loads(pickle.dumps(bag)), copy.deepcopy(bag)):
        assert_array_equal(model.predict(table), labels)
    scores = bag.decision_function(table)
    assert_array_equal(scores > 0 if n_classes == 2 else scores.argmax(axis=1), y)
    assert_allclose(np.exp(bag.predict_log_proba(table)), bag.predict_proba(table))
    bag.estimators_.reverse()
    assert_array_equal(bag.predict(table), labels)


def test_a_weighted_member_never_meets_a_class_of_no_weight():
    y = np.repeat([0, 1, 2], [1, 20, 20])
    table = 9.0 * np.eye(3)[y]
    bag = ec.BaggingClassifier(SVC(), 8, random_state=0).fit(table, y)
    assert any(0 not in rows for rows in bag.estimators_samples_)
    assert_array_equal(bag.predict_proba(table)[1:], np.eye(3)[y[1:]])


def test_members_of_one_class_get_their_metadata():
    asked = []

    class Stubborn(GaussianNB):
        def predict(self, X, note=None):
            asked.append(note)
            return np.full(len(X), 5)

    with config_context(enable_metadata_routing=True):
        member = Stubborn().set_predict_request(note=True)
        bag = ec.BaggingClassifier(member, 3, max_samples=1, voting="hard", random_state=0)
        shares = bag.fit(FULL, LABELS).predict_proba(FULL[:1], note="n")
    drawn = LABELS[np.ravel(bag.estimators_samples_)]
    assert_allclose(shares[0], [np.mean(drawn == label) for label in bag.classes_])
    assert asked == ["n"] * 3


def test_xgboost_with_text_labels_and_a_rare_class():
    xgboost = pytest.importorskip("xgboost")
    labels = np.where(FULL[:, 0] > 0, "yes", "no")
    labels[0] = "odd"
    member = xgboost.XGBClassifier(n_estimators=3, n_jobs=1)
    for each in (member, make_pipeline(member)):
        assert ec.BaggingClassifier(each, 4, random_state=0).fit(FULL, labels).score(
            FULL, labels
        ) == pytest.approx(1, abs=0.03)


def test_a_frozen_member_keeps_its_labels():
    labels = 1 + (VALUES > 0) + (VALUES > 2)
    model = LogisticRegression().fit(FULL, labels)
    bag = ec.BaggingClassifier(FrozenEstimator(model), 2).fit(FULL[labels < 3], labels[labels < 3])
    assert_array_equal(bag.predict(FULL), model.predict(FULL))
    with pytest.raises(ValueError, match="frozen member"):
        ec.RandomSubspaceClassifier(FrozenEstimator(model), max_features=4).fit(FULL, labels)


def test_class_weight_is_keyed_by_the_users_labels():
    member = RidgeClassifier(class_weight={3: 1, 7: 1000, 100: 1})
    assert set(ec.BaggingClassifier(member, 3).fit(FULL, LABELS).predict(FULL)) == {7}


def test_a_distance_matrix_gives_the_same_bag():
    points = FULL + np.random.default_rng(0).normal(size=FULL.shape)
    plain, by_matrix = (
        ec.BaggingClassifier(KNeighborsClassifier(metric=metric), 5, random_state=0)
        .fit(table, LABELS)
        .predict_proba(table)
        for metric, table in (("euclidean", points), ("precomputed", pairwise_distances(points)))
    )
    assert_allclose(plain, by_matrix)


@REGRESSORS
def test_weight_zero_is_the_row_removed(member):
    bag, kept = ec.BaggingRegressor(member, 3, random_state=0), WEIGHTS > 0
    spoiled = np.where(kept[:, None], FULL, np.nan)
    with_zeros = clone(bag).fit(spoiled, VALUES, WEIGHTS)
    bag.fit(FULL[kept], VALUES[kept], WEIGHTS[kept])
    assert_array_equal(with_zeros.predict(FULL), bag.predict(FULL))
    assert_array_equal(
        with_zeros.estimators_samples_, np.flatnonzero(kept)[bag.estimators_samples_]
    )


def test_weights_are_chances_and_small_ones_starve_nothing():
    weights = np.where(np.arange(150) < 75, 3.0, 1.0)
    bag = ec.BaggingRegressor(Recorder(), 40, max_samples=1.0, random_state=0)
    rows = np.array(bag.fit(FULL, VALUES, weights / 1e6).estimators_samples_)
    assert rows.shape == (40, 150)
    assert np.mean(rows < 75) == pytest.approx(0.75, abs=0.02)
    assert len(bag.fit(FULL, VALUES, weights).estimators_samples_[0]) == 300


def test_subspaces_pass_the_weights_on():
    bag = ec.RandomSubspaceRegressor(Ridge(), 3, random_state=0)
    repeats = WEIGHTS.astype(int)
    expected = bag.fit(FULL.repeat(repeats, axis=0), VALUES.repeat(repeats)).predict(FULL)
    assert_allclose(bag.fit(FULL, VALUES, WEIGHTS).predict(FULL), expected)
    with pytest.raises(ValueError, match="doesn't support sample_weight"):
        bag.set_params(estimator=KNeighborsRegressor()).fit(FULL, VALUES, WEIGHTS)


@pytest.mark.filterwarnings("ignore:.*recommended to use bootstrap")
def test_weights_that_nothing_would_use_are_refused():
    with pytest.raises(ValueError, match="doesn't support sample_weight"):
        ec.BaggingRegressor(KNeighborsRegressor(), bootstrap=False).fit(FULL, VALUES, WEIGHTS)


@REGRESSORS
def test_out_of_bag_by_hand(member):
    bag = ec.BaggingRegressor(member, 3, max_features=3, oob_score=True, random_state=0)
    with pytest.warns(UserWarning, match="do not have OOB scores"):
        bag.fit(FULL, VALUES, WEIGHTS)
    drawn = zip(bag, bag.estimators_features_, strict=True)
    answers = np.ma.array([each.predict(FULL[:, columns]) for each, columns in drawn])
    for number, rows in enumerate(bag.estimators_samples_):
        answers[number, rows] = np.ma.masked
    expected = answers.mean(axis=0).filled(np.nan)
    assert_allclose(bag.oob_prediction_, expected)
    scored = ~np.isnan(expected) & (WEIGHTS > 0)
    assert np.isnan(expected).any()
    assert bag.oob_score_ == pytest.approx(r2_score(VALUES[scored], expected[scored]))
    assert not hasattr(bag.set_params(oob_score=False).fit(FULL, VALUES), "oob_prediction_")


@REGRESSORS
def test_workers_and_warm_starts_give_the_same_bits(member):
    bag = ec.BaggingRegressor(member, 7, max_features=3, n_jobs=1, random_state=0)
    expected = bag.fit(FULL, VALUES).predict(FULL)
    with parallel_config(backend="threading"):
        assert_array_equal(
            clone(bag).set_params(n_jobs=3).fit(FULL, VALUES).predict(FULL), expected
        )
    warm = clone(bag).set_params(n_estimators=3, warm_start=True).fit(FULL, VALUES)
    assert_array_equal(warm.set_params(n_estimators=7).fit(FULL, VALUES).predict(FULL), expected)
    assert_array_equal(warm.estimators_samples_, bag.estimators_samples_)


@pytest.mark.parametrize("member", [None, GaussianNB()], ids=str)
def test_a_warm_start_keeps_its_classes_and_survives_bad_input(member):
    bag = ec.BaggingClassifier(member, 2, warm_start=True, random_state=0).fit(FULL, LABELS)
    before = bag.set_params(n_estimators=4).predict_proba(FULL)
    for table, y, cause in ((FULL, LABELS + 1, "unseen"), (FULL[:, :2], LABELS, "2 features")):
        with pytest.raises(ValueError, match=cause):
            bag.fit(table, y)
        assert_array_equal(bag.predict_proba(FULL), before)
    bag.fit(FULL[LABELS > 3], LABELS[LABELS > 3])
    assert_allclose(bag.predict_proba(FULL)[:, 0], before[:, 0] / 2)


def test_metadata_follows_the_rows_drawn():
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        ec.BaggingRegressor(Recorder()).fit(FULL, VALUES, tag=1)
    with config_context(enable_metadata_routing=True):
        member = Recorder().set_fit_request(tag="ids").set_predict_request(shift=True)
        bag = ec.BaggingRegressor(member, 3).fit(FULL, VALUES, WEIGHTS, ids=np.arange(150))
        assert_array_equal([each.tag_ for each in bag], bag.estimators_samples_)
        assert_array_equal(bag.predict(FULL, shift=2.0), 2.0)
        with pytest.raises(TypeError, match="ids"):
            ec.BaggingRegressor().fit(FULL, VALUES, ids=np.arange(150))


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"max_features": 5}, "max_features must be <="),
        ({"max_samples": 151, "bootstrap": False}, "without replacement"),
        ({"max_samples": 1.5}, "max_samples"),
        ({"oob_score": True, "bootstrap": False}, "bootstrap=True"),
        ({"oob_score": True, "warm_start": True}, "warm_start=False"),
        ({"estimator": Ridge}, "'estimator' parameter"),
    ],
)
def test_bad_parameters(params, cause):
    bag = ec.BaggingRegressor(**params)
    with pytest.raises(ValueError, match=cause):
        bag.fit(FULL, VALUES)
    assert not hasattr(bag, "n_features_in_")


def test_routed_groups_need_a_label_for_each_row():
    with config_context(enable_metadata_routing=True):
        bag = ec.BaggingRegressor(ec.RandomForestRegressor(2, sampling="groups"), max_samples=2)
        with pytest.raises(ValueError, match="one label for each of the 150 rows"):
            bag.fit(FULL, VALUES, groups=[1, 2])
