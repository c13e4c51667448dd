"""Dicts are rows, and give what the same rows give in a table."""

import datetime as dt
import json
from collections import defaultdict
from decimal import Decimal
from types import MappingProxyType

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import ensemble_core as ec
from tests.common import PUBLIC_CLASSES
from tests.storage.common import answers, data_for, example, fitted, reloaded, table

X, Y, _ = table()
AS_JSON = json.loads(X.to_json(orient="records", date_format="iso", double_precision=15))


@pytest.mark.parametrize("cls", PUBLIC_CLASSES, ids=lambda cls: cls.__name__)
def test_every_estimator_takes_dicts(cls):
    model = fitted(example(cls))
    frame = data_for(model, 12, seed=1)[0]
    rows = [dict(reversed(row.items())) for row in frame.to_dict("records")]
    for given, part in ((rows, frame), (rows[0], frame[:1])):
        expected = answers(model, part)
        for name, found in answers(model, given).items():
            assert_array_equal(found, expected[name], err_msg=name)
    with pytest.raises(ValueError, match="unseen at fit time:\n- Size\n.*missing:\n- size"):
        answers(model, {key.replace("size", "Size"): value for key, value in rows[0].items()})


COLUMNS = {
    "number": [1.5, 2.0, 3.0, 4.0],
    "text": ["Oslo", "Lima", "Oslo", "Lima"],
    "digits": pd.Categorical(["12", "07", "12", "07"]),
    "code": pd.Categorical([10, 2**62 + 1, 10, 1]),
    "grade": pd.Categorical(["low", "top", "low", "top"], ["low", "mid", "top"], ordered=True),
    "day": pd.date_range("2024-01-30", periods=4),
    "day_as_text": ["30/01/2024", "31/01/2024", "01/02/2024", "02/02/2024"],
    "day_as_label": pd.Categorical(pd.to_datetime([0, 1, 0, 1], unit="s")),
    "band": pd.cut([1, 2, 3, 4], 2),
    "nothing": [None] * 4,
}
CELLS = [
    *(None, np.nan, pd.NA, 0, 1, True, 10, 10.0, 12, 2**62 + 1, 2**62, 10**400, 2.5, -np.inf),
    *(np.float32(0.1), np.int8(10), Decimal("2.5"), "Oslo", " oslo", np.str_("Lima"), "Bern", ""),
    *("?", "12", "1e3", "1_0", "mid", "2024-01-31", "31/01/2024", "2024-01-31T10:00+02:00", b"x"),
    *(dt.date(2024, 1, 31), pd.Timestamp(1, unit="s"), COLUMNS["band"][0], "(2.5, 4.0]", 1j),
]


@pytest.mark.parametrize("cls", [ec.DecisionTreeRegressor, ec.IsolationForest])
@pytest.mark.parametrize("name", COLUMNS)
def test_a_cell_is_read_as_in_a_table(cls, name):
    schema = example(cls).fit(pd.DataFrame({name: COLUMNS[name]}), [0, 1, 0, 1])._schema

    def read(rows):
        try:
            return repr(schema.transform(rows, "The model").tolist())
        except (TypeError, ValueError) as error:
            return str(error)

    for cell in CELLS:
        expected = read(pd.DataFrame({name: pd.Series([cell, None], dtype=object)}))
        assert read([{name: cell}, {name: None}]) == expected, cell


def test_a_few_rows_get_the_target_encodings_that_many_do():
    options = {"n_estimators": 2, "categorical_method": "ordered_target"}
    model = ec.BoostedTreesClassifier(**options).fit(X, np.digitize(Y, [0, 1]))
    encoder, features = model._booster.encoder, model._read([*AS_JSON, dict.fromkeys(X)])
    for rows in (features, np.asfortranarray(features, np.float32)):
        assert_array_equal(encoder.transform(rows), encoder.join(rows, encoder.encode(rows)))


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("method", ["partition", "ordered_target"])
def test_a_booster_answers_one_dict_with_the_bits_of_a_table(n_classes, method):
    cls = ec.BoostedTreesClassifier if n_classes else ec.BoostedTreesRegressor
    model = cls(n_estimators=3, categorical_method=method, min_samples_leaf=2)
    model.fit(X, np.digitize(Y, [0, 1][: n_classes - 1]) if n_classes else Y)
    rows = [*AS_JSON[:9], AS_JSON[0] | {"colour": "new", "shop": 7}, dict.fromkeys(X)]
    assert [model._served(row, False) is None for row in rows] == [False] * 9 + [True, False]
    for name, expected in answers(model, rows).items():
        assert_array_equal([getattr(model, name)(row)[0] for row in rows], expected)


def test_an_offset_is_added_to_one_dict():
    model = ec.BoostedTreesRegressor(n_estimators=3, offset_feature="is_new").fit(X, Y)
    assert_array_equal([model.predict(row)[0] for row in AS_JSON], model.predict(X))


TREE = ec.DecisionTreeRegressor(random_state=0).fit(X, Y)


def test_json_and_other_mappings():
    rows = (MappingProxyType(AS_JSON[0]), defaultdict(float, AS_JSON[1]), *AS_JSON[2:])
    assert_array_equal(TREE.predict(rows), TREE.predict(X))
    assert_array_equal(
        ec.explain.shap_values(TREE, AS_JSON[0])[0], ec.explain.shap_values(TREE, X[:1])[0]
    )


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({}, "row 0 .*give None"),
        ([AS_JSON[0], AS_JSON[1] | {7: 0}], "(?s)row 1 .*unseen at fit time:\n- 7"),
        (defaultdict(float), "yet now missing"),
        ([AS_JSON[0], [1, 2, 3, 4, 5]], "Row 1 of X is a list"),
        (X.to_dict("list"), "A dict is one row"),
        (AS_JSON[0] | {"size": "tall"}, "'size' of X held numeric values at fit.*'tall'"),
    ],
)
def test_bad_dicts(rows, message):
    with pytest.raises(ValueError, match=message):
        TREE.predict(rows)


def test_dicts_need_names_from_the_fit():
    with pytest.raises(ValueError, match="fitted without column names"):
        ec.DecisionTreeRegressor().fit([[0]], [0]).predict({"a": 1})
    with pytest.raises(ValueError, match="a table, not dicts"):
        ec.DecisionTreeRegressor().fit(AS_JSON, Y)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, pa.table])
def test_members_of_other_libraries_get_a_table(container):
    days = [dt.datetime(2024, 1, day, tzinfo=dt.UTC) for day in range(1, 7)]
    sizes, towns = [1.0, None, 2.0, 5.0, 3.0, 0.0], ["a", "b", None, "a", "b", "a"]
    frame = container({"size": sizes, "town": towns, "day": days})
    rows = [
        {"day": day.isoformat(), "town": town, "size": size}
        for size, town, day in zip(sizes, towns, days, strict=True)
    ]
    line = make_pipeline(make_column_transformer((OneHotEncoder(), ["town"])), Ridge())
    members = [("line", line), ("tree", ec.DecisionTreeRegressor(random_state=0))]
    model = ec.VotingRegressor(members).fit(frame, np.arange(6))
    assert_allclose(model.predict(rows), model.predict(frame))
    assert_allclose([model.predict(row)[0] for row in rows], model.predict(frame))


def test_a_member_gets_the_categories_of_the_fit():
    lightgbm = pytest.importorskip("lightgbm")
    frame = X.drop(columns="day")
    member = lightgbm.LGBMRegressor(n_estimators=3, min_child_samples=2, verbose=-1, n_jobs=1)
    rows = [{name: row[name] for name in frame} for row in AS_JSON[:8]]
    for model in (ec.BaggingRegressor(member, 2), ec.StackingRegressor([("a", member)], cv=2)):
        expected = model.fit(frame, Y).predict(frame[:8])
        assert_allclose([model.predict(row)[0] for row in rows], expected)
        unseen, missing = (model.predict(rows[0] | {"colour": each}) for each in ("pink", None))
        assert unseen == missing


def test_an_initial_estimator_gets_a_table():
    frame = X[["is_new"]].assign(step=np.arange(len(X)))
    model = reloaded(ec.GradientBoostingRegressor(n_estimators=2, init=Ridge()).fit(frame, Y))
    assert_allclose(model.predict(frame.to_dict("records")), model.predict(frame))


def test_dicts_reach_members_that_were_fitted_on_dicts():
    rows = [{"a": 1}, {"b": 1}]
    vote = ec.VotingRegressor([("line", make_pipeline(DictVectorizer(), Ridge()))]).fit(
        rows, [0, 1]
    )
    assert vote.predict([{"c": 1}]) == pytest.approx(0.5)
