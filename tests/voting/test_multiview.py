"""Views, and the votes that give one to each member."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict, train_test_split
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from ensemble_core import MultiViewClassifier, MultiViewRegressor, Views
from ensemble_core.voting._views import present_rows
from tests.voting.common import NAMES, X, Y

SEPALS, PETALS = X[:, :2], X[:, 2:]
MEMBERS = [("sepals", GaussianNB()), ("petals", GaussianNB())]


def without(view, rows):
    view = view.copy()
    view[rows] = np.nan
    return view


def test_views_of_unequal_length():
    with pytest.raises(ValueError, match="view 0 has 150 rows and view 2 has 149"):
        Views(SEPALS, PETALS, NAMES[1:])


def test_every_container_is_split_alike():
    rows = np.arange(20)
    column = rows[:, None]
    X = Views(
        rows.tolist(),
        column[:, :, None],
        sparse.coo_array(column),
        pd.DataFrame(column, index=rows[::-1]),
        pl.DataFrame(column),
        pa.table({"a": rows}),
    )
    _, part, _, expected = train_test_split(X, rows, random_state=0)
    for view in part.views:
        assert_array_equal(np.ravel(view.toarray() if sparse.issparse(view) else view), expected)
    assert X[rows > 17].views[0] == X[18:].views[0] == [18, 19]


@pytest.mark.parametrize(
    "view",
    [
        np.array([[1, np.nan], [np.nan, np.nan]]),
        np.array([np.ones((2, 2)), np.full((2, 2), np.nan)]),
        ["", None],
        [[1, None], [None, np.nan]],
        [np.ones(3), pd.NA],
        pd.Series(["a", None]),
        pd.DataFrame({"a": [1, None], "b": [None, None]}),
        pl.Series(["a", None]),
        pl.DataFrame({"a": [1.0, np.nan], "b": [None, None]}),
        pa.table({"a": ["x", None]}),
        sparse.csr_array([[0, 0], [np.nan, np.nan]]),
        np.ma.masked_equal([[1, 0], [0, 0]], 0),
    ],
    ids=lambda view: type(view).__name__,
)
def test_a_view_is_missing_only_if_all_of_it_is(view):
    assert present_rows(view).tolist() == [True, False]


def test_signals_of_different_shapes():
    images, captions = X.reshape(150, 2, 2), [name[:2] * 2 for name in NAMES]
    flatten = FunctionTransformer(lambda images: images.reshape(len(images), -1))
    members = [
        ("image", make_pipeline(flatten, GaussianNB())),
        ("caption", make_pipeline(CountVectorizer(), MultinomialNB())),
    ]
    views = Views(images, captions)
    vote = MultiViewClassifier(members, voting="soft", weights=[1, 3]).fit(views, NAMES)
    image, caption = (
        clone(member).fit(view, NAMES).predict_proba(view)
        for (_, member), view in zip(members, views.views, strict=True)
    )
    assert_allclose(vote.predict_proba(views), (image + 3 * caption) / 4)


def test_cross_validation_and_search():
    views = Views(SEPALS, PETALS)
    vote = MultiViewClassifier(MEMBERS, weights=[0, 1])
    assert_array_equal(
        cross_val_predict(vote, views, Y), cross_val_predict(GaussianNB(), PETALS, Y)
    )
    search = GridSearchCV(vote, {"weights": [[1, 0], [0, 1]]}, cv=3).fit(views, NAMES)
    assert search.best_params_ == {"weights": [0, 1]}


def test_one_table_equals_views():
    expected = MultiViewClassifier(MEMBERS, voting="soft").fit(Views(SEPALS, PETALS), Y)
    named = [(*MEMBERS[0], ["a", "b"]), (*MEMBERS[1], ["c", "d"])]
    levels = pd.MultiIndex.from_product([["sepals", "petals"], ["length", "width"]])
    for members, table in (
        (named, pd.DataFrame(X, columns=list("abcd"))),
        (named, pl.DataFrame(X, schema=list("abcd"))),
        ([(*MEMBERS[0], slice(2)), (*MEMBERS[1], [False, False, True, True])], X),
        (MEMBERS, pd.DataFrame(X, columns=levels)),
    ):
        vote = MultiViewClassifier(members, voting="soft").fit(table, Y)
        assert_allclose(vote.predict_proba(table), expected.predict_proba(Views(SEPALS, PETALS)))


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame])
def test_column_named_after_its_member(container):
    table = container({"size": [1.0, 2.0, 8.0, 9.0], "text": ["aa", "aa", "bb", "bb"]})
    members = [("size", GaussianNB()), ("text", make_pipeline(CountVectorizer(), MultinomialNB()))]
    vote = MultiViewClassifier(members).fit(table, [3, 3, 7, 7])
    assert vote.predict(container({"size": [None, 1.5], "text": ["bb", None]})).tolist() == [7, 3]
    assert vote.predict(container({"size": [None], "text": ["bb"]})).tolist() == [7]
    assert vote.predict(container({"size": [None, 8], "text": ["aa", None]})).tolist() == [3, 7]


@pytest.mark.parametrize("voting", ["hard", "soft", "approval", "ranked", "average"])
def test_missing_view_does_not_vote(voting):
    gaps = np.arange(150) % 3 == 0
    views = Views(SEPALS, without(PETALS, gaps))
    vote = MultiViewClassifier(MEMBERS, voting=voting, weights=[1, 5]).fit(views, Y)
    assert vote.estimators_[1].class_count_.sum() == 100
    alone = MultiViewClassifier(MEMBERS[:1], voting=voting).fit(Views(SEPALS), Y)
    assert_allclose(vote.vote_shares(views)[gaps], alone.vote_shares(Views(SEPALS))[gaps])
    assert_allclose(vote.vote_shares(views)[~gaps], vote.vote_shares(views[~gaps]))


def test_errors_are_measured_where_the_view_is():
    gaps = np.arange(150) % 3 == 0
    cv = [(np.arange(0, 150, 2), np.arange(1, 150, 2))]
    vote = MultiViewClassifier(MEMBERS, weights="accuracy", cv=cv)
    vote.fit(Views(without(SEPALS, gaps), PETALS), Y)
    train, test = (rows[~gaps[rows]] for rows in cv[0])
    accuracy = GaussianNB().fit(SEPALS[train], Y[train]).score(SEPALS[test], Y[test])
    assert vote.errors_[0] == pytest.approx(1 - accuracy)


def test_row_with_no_view():
    views, empty = Views(SEPALS, PETALS), Views(without(SEPALS[:2], 1), without(PETALS[:2], 1))
    vote = MultiViewClassifier(MEMBERS).fit(views, NAMES)
    assert vote.abstains(empty).tolist() == [False, True]
    with pytest.raises(ValueError, match="Every view is missing in row 1"):
        vote.predict(empty)
    for fallback, answer in (("?", "?"), (DummyClassifier(), "setosa")):
        vote.set_params(fallback=fallback).fit(views, NAMES)
        assert vote.predict(empty).tolist() == ["setosa", answer]


@pytest.mark.parametrize(("aggregate", "expected"), [("mean", [4, 5]), ("median", [2, 5])])
def test_regressor_by_hand(aggregate, expected):
    members = [(name, LinearRegression()) for name in "abc"]
    line = [[0.0], [1.0]]
    model = MultiViewRegressor(members, aggregate=aggregate).fit(Views(line, line, line), [0, 1])
    assert_allclose(model.predict(Views([[1], [1]], [[2], None], [[9], [9]])), expected)
    with pytest.raises(ValueError, match="Every view is missing in row 0"):
        model.predict(Views([None], [None], [None]))


def test_from_fitted():
    models = [
        ("sepals", GaussianNB().fit(SEPALS, NAMES)),
        ("petals", GaussianNB().fit(PETALS, NAMES)),
    ]
    vote = MultiViewClassifier.from_fitted(models, errors=[0.2, 0.1], weights="accuracy")
    assert_array_equal(vote.predict(Views(SEPALS, PETALS)), models[1][1].predict(PETALS))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (Views(X), "2 members, but X has 1 views"),
        (X, "Cannot find the view of member 'sepals'"),
        (pd.DataFrame({"sepals": X[:, 0]}), "Cannot find the view of member 'petals'"),
        (Views(X, [None] * 150), "view of member 'petals' is missing in every row"),
    ],
)
def test_bad_input(data, message):
    with pytest.raises(ValueError, match=message):
        MultiViewClassifier(MEMBERS).fit(data, Y)


def test_a_view_that_is_none_says_how_to_leave_it_out():
    with pytest.raises(TypeError, match=r"View 1 is None.*\[None\] \* n_rows"):
        Views([[0.0], [1.0]], None)
