"""Members from any library, on any input and with any labels, in every kind of ensemble."""

from datetime import datetime
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import ensemble_core as ec
from ensemble_core._data.containers import take_columns, take_rows
from tests.voting.common import NAMES, X, Y, logistic

ENSEMBLES = {
    "vote": lambda m: ec.VotingClassifier([("m", m)], weights="accuracy", cv=2),
    "pool": lambda m: ec.VotingClassifier([("m", m)], voting="soft", weights="pool", cv=2),
    "stack": lambda m: ec.StackingClassifier([("m", m)], cv=2),
    "approval": lambda m: ec.ApprovalVotingClassifier(
        m, code="one_vs_one", weights="accuracy", cv=2
    ),
    "mixture": lambda m: ec.MixtureOfExpertsClassifier([("m", m)], gate=m, n_init=1),
}
each_ensemble = pytest.mark.parametrize("make", ENSEMBLES.values(), ids=ENSEMBLES)


@each_ensemble
def test_xgboost_with_string_labels(make):
    xgboost = pytest.importorskip("xgboost")
    model = make(xgboost.XGBClassifier(n_estimators=3, n_jobs=1)).fit(X, NAMES)
    assert model.score(X, NAMES) > 0.9


def test_xgboost_on_a_fold_that_lacks_a_class():
    xgboost = pytest.importorskip("xgboost")
    members = [("xgb", xgboost.XGBClassifier(n_estimators=3, n_jobs=1))]
    cv = [(np.r_[0:40, 100:140], np.r_[40:60, 140:150])]
    vote = ec.VotingClassifier(members, weights="accuracy", cv=cv).fit(X, NAMES)
    assert vote.errors_ == pytest.approx([1 / 3])


@each_ensemble
@pytest.mark.parametrize("container", [list, np.array, pd.Series, pl.Series])
def test_pipelines_on_text(make, container):
    texts = container(["good fine", "bad awful", "so so", "fine", "awful", "so"] * 3)
    labels = ["up", "down", "flat"] * 6
    model = make(make_pipeline(CountVectorizer(), MultinomialNB(alpha=0.1))).fit(texts, labels)
    assert model.predict(container(["fine", "awful"])).tolist() == ["up", "down"]


@each_ensemble
@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame])
def test_pipelines_on_tables(make, container):
    table = container({"size": X[:, 0], "kind": NAMES.tolist()})
    encoder = OneHotEncoder(handle_unknown="ignore")
    columns = make_column_transformer((encoder, ["kind"]), (StandardScaler(), ["size"]))
    model = make(make_pipeline(columns, logistic())).fit(table, Y)
    assert model.score(table, Y) == 1
    assert model.feature_names_in_.tolist() == ["size", "kind"]


@each_ensemble
def test_sparse_equals_dense(make):
    on_sparse = make(MultinomialNB()).fit(sparse.coo_array(X), Y)
    assert_array_equal(on_sparse.predict(X), make(MultinomialNB()).fit(X, Y).predict(X))


@pytest.mark.parametrize("labels", [[1, 2, 2], [3, 7, 100], [1, 2, 3], ["c", "a", "b"]], ids=str)
@pytest.mark.parametrize("voting", ["hard", "soft", "approval", "ranked"])
def test_frozen_members_keep_their_labels(labels, voting):
    y = np.array(labels)[Y]
    frozen = FrozenEstimator(GaussianNB().fit(X, y))
    fresh = [(name, GaussianNB()) for name in "ab"]
    expected = ec.VotingClassifier(fresh, voting=voting).fit(X, y).predict(X)
    assert np.mean(expected == y) > 0.9
    for other in (frozen, GaussianNB(), make_pipeline(frozen)):
        vote = ec.VotingClassifier([("a", frozen), ("b", other)], voting=voting).fit(X, y)
        assert_array_equal(vote.predict(X), expected)


def test_frozen_member_inside_a_calibrator():
    member = CalibratedClassifierCV(FrozenEstimator(GaussianNB().fit(X, Y + 1)))
    vote = ec.VotingClassifier([("m", member)], voting="soft").fit(X, Y + 1)
    assert_allclose(vote.predict_proba(X), clone(member).fit(X, Y + 1).predict_proba(X))


@pytest.mark.parametrize("labels", [[1, 2, 3], [3, 7, 100], ["c", "a", "b"]], ids=str)
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_class_weight_is_keyed_by_the_users_labels(labels, in_pipeline):
    y, class_weight = np.array(labels)[Y], {labels[1]: 20.0}
    member = logistic(class_weight=class_weight)
    member = make_pipeline(StandardScaler(), member) if in_pipeline else member
    expected = clone(member).fit(X, y).predict_proba(X)
    vote = ec.VotingClassifier([("m", member)], voting="soft")
    assert_allclose(vote.fit(X, y).predict_proba(X), expected, atol=1e-8)
    assert_allclose(
        ec.StackingClassifier([("m", member)]).fit(X, y).transform(X), expected, atol=1e-8
    )
    nested = ec.VotingClassifier([("inner", vote)], voting="soft")
    assert_allclose(nested.fit(X, y).predict_proba(X), expected, atol=1e-8)
    assert class_weight == {labels[1]: 20.0}


@pytest.mark.parametrize(
    "member",
    [
        GridSearchCV(
            make_pipeline(logistic()), {"logisticregression__class_weight": [{2: 20}]}, cv=2
        ),
        RandomizedSearchCV(logistic(), [{"class_weight": [{2: 20}]}], n_iter=1, cv=2),
        ec.DecisionTreeClassifier(max_depth=1, class_weight=[{2: 20}], random_state=0),
    ],
    ids=["grid", "random", "list"],
)
def test_class_weight_in_a_search_or_a_list(member):
    vote = ec.VotingClassifier([("m", member)], voting="soft").fit(X, Y + 1)
    assert_allclose(vote.predict_proba(X), clone(member).fit(X, Y + 1).predict_proba(X), atol=1e-8)


@pytest.fixture(params=["catboost", "ensemble_core.compat"])
def catboost(request):
    library = pytest.importorskip(request.param)
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    return partial(library.CatBoostClassifier, iterations=3, random_seed=0, **quiet)


CLASS_WEIGHTS = [{"setosa": 1, "versicolor": 2, "virginica": 50}, [1, 2, 50]]
each_form = pytest.mark.parametrize("class_weights", CLASS_WEIGHTS, ids=["dict", "list"])


@each_form
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_catboost_class_weights(catboost, class_weights, in_pipeline):
    def member():
        model = catboost(class_weights=class_weights)
        return make_pipeline(StandardScaler(), model) if in_pipeline else model

    expected = member().fit(X, NAMES).predict_proba(X)
    vote = ec.VotingClassifier([("m", member())], voting="soft")
    nested = ec.VotingClassifier([("inner", vote)], voting="soft")
    assert_allclose(nested.fit(X, NAMES).predict_proba(X), expected, atol=1e-8)


@each_form
def test_catboost_class_weights_become_row_weights_of_binary_learners(catboost, class_weights):
    by_class = ec.ApprovalVotingClassifier(catboost(class_weights=class_weights)).fit(X, NAMES)
    by_row = ec.ApprovalVotingClassifier(catboost()).fit(X, NAMES, np.array([1, 2, 50])[Y])
    assert_allclose(by_class.decision_function(X), by_row.decision_function(X), atol=1e-6)


@each_form
@pytest.mark.parametrize("first", [50, 100], ids=["two", "one"])
def test_catboost_on_a_fold_that_lacks_classes(catboost, class_weights, first):
    members = [("weighted", catboost(class_weights=class_weights)), ("plain", catboost())]
    cv = [(np.r_[first:140], np.r_[0:10, 140:145])]
    vote = ec.VotingClassifier(members, weights="accuracy", cv=cv).fit(X, NAMES)
    assert_allclose(vote.errors_, [2 / 3, 2 / 3])


def test_catboost_with_listed_categories(catboost):
    table = pd.DataFrame({"width": X[:, 3], "kind": NAMES})
    bag = ec.BaggingClassifier(catboost(cat_features=["kind"]), 2, random_state=0)
    assert bag.fit(table, NAMES).score(table, NAMES) > 0.9


def test_a_member_that_changes_its_parameters_is_refused():
    class Doubling(GaussianNB):
        def __init__(self, var_smoothing=1e-9):
            super().__init__(var_smoothing=2 * var_smoothing)

    with pytest.raises(RuntimeError, match="var_smoothing"):
        ec.VotingClassifier([("m", make_pipeline(Doubling()))]).fit(X, Y)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("others", [{}, {"flag": [None, True, False] * 50}], ids=["alone", "mixed"])
def test_dates_reach_a_view_and_a_final_estimator(container, others):
    table = container({"day": [datetime(2020, 1, 1 + int(k)) for k in Y], **others})
    tree = ec.DecisionTreeClassifier()
    views = ec.MultiViewClassifier([(name, tree) for name in ["day", *others]], voting="soft")
    stack = ec.StackingClassifier([("none", DummyClassifier())], tree, passthrough=True)
    assert views.fit(table, Y).score(table, Y) == stack.fit(table, Y).score(table, Y) == 1


def test_class_weight_by_code_still_works_and_a_typo_is_named():
    def fitted(class_weight):
        members = [("m", logistic(class_weight=class_weight))]
        return ec.VotingClassifier(members, voting="soft").fit(X, NAMES)

    assert_allclose(fitted({1: 9}).predict_proba(X), fitted({"versicolor": 9}).predict_proba(X))
    with pytest.raises(ValueError, match="'versicolour'"):
        fitted({"versicolour": 9})


def test_row_weights_reach_the_last_step_of_a_pipeline():
    weights = np.linspace(0.1, 5, 150)
    member = make_pipeline(StandardScaler(), logistic())
    vote = ec.VotingClassifier([("m", member)], voting="soft").fit(X, Y, weights)
    member.fit(X, Y, logisticregression__sample_weight=weights)
    assert_allclose(vote.predict_proba(X), member.predict_proba(X))


def test_nested_vote_keeps_its_fallback_label():
    inner = ec.VotingClassifier([("m", GaussianNB())], voting="soft", threshold=0.99, fallback=3)
    outer = ec.VotingClassifier([("inner", inner)]).fit(X, Y + 1)
    assert_array_equal(outer.predict(X), inner.fit(X, Y + 1).predict(X))


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, pa.table])
def test_tables_stay_tables(container):
    table = container({"a": [1, 2, 3], "a_1": ["x", "y", "z"]})
    taken = take_columns(take_rows(table, np.array([2, 2, 0])), [0, 1, 0])
    assert type(taken) is type(table)
    assert pa.table(taken).select(["a", "a_1", "a_2"]).to_pydict() == {
        "a": [3, 3, 1],
        "a_1": ["z", "z", "x"],
        "a_2": [3, 3, 1],
    }


@pytest.mark.parametrize(
    "model",
    [
        ec.VotingRegressor([("m", ec.DecisionTreeRegressor())]),
        ec.VotingClassifier([("m", GaussianNB())]),
        ec.MultiViewClassifier([("m", GaussianNB(), [0])]),
        ec.StackingClassifier([("m", GaussianNB().fit(X, Y))], cv="prefit"),
        ec.ApprovalVotingClassifier(GaussianNB()),
    ],
    ids=lambda model: type(model).__name__,
)
def test_groups_are_checked_even_if_no_row_is_held_out(model):
    with pytest.raises(ValueError, match="groups needs one label for each of the 150 rows"):
        model.fit(X, Y, groups=[1, 2])
