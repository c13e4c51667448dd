"""A cluster reads a table as a local fit does, and refuses rows that do not match."""

import datetime as dt
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone

import ensemble_core as ec
from ensemble_core.dask import _members, fit, predict
from ensemble_core.dask._pieces import fingerprint
from tests.boosting.common import regressor

K = np.random.default_rng(0).integers(12, size=(7, 300))
GRADES = list("qwertyuiopas")
X = pd.DataFrame(
    {
        "flag": [[True, False, None][k % 3] for k in K[0]],
        "day": [dt.date(2024, 1, 1 + k) for k in K[1].tolist()],
        "price": [Decimal(k) / 4 for k in K[2].tolist()],
        "code": pd.Series([k or None for k in K[3].tolist()], dtype=object),
        "grade": pd.Categorical.from_codes(K[4], GRADES, ordered=True),
        "text": [str(k / 2) if k else "?" for k in K[5]],
        "town": [GRADES[k] for k in K[6]],
    }
)
Y = pd.Series(K[0] % 3 * 5 + K[1:].sum(axis=0) - K[3] + K[3] % 2 * 20)
MODELS = [regressor(4, categorical_method="partition"), ec.RandomForestRegressor(3, random_state=0)]


def test_a_fingerprint_follows_the_values_and_not_their_layout():
    numbers, y = K.T.astype(float), np.zeros(300)
    for table in (numbers, sparse.csr_array(numbers), X, X[["town"]].to_numpy()):
        backwards = getattr(table, "iloc", table)[::-1]
        assert fingerprint((table, y)) == fingerprint((table.copy(), y))
        assert fingerprint((table, y)) != fingerprint((backwards, y))
    assert fingerprint((numbers, y, K[0])) != fingerprint((numbers, y, K[1]))


def test_a_forest_refuses_a_table_that_came_back_in_another_order():
    with pytest.raises(ValueError, match="another order"):
        _members._gather([(X[::-1], None)], [fingerprint((X, None))])


@pytest.mark.parametrize("model", MODELS, ids=["booster", "forest"])
def test_columns_are_read_as_locally(client, model):
    table, new = dd.from_pandas(X, 3), X.assign(town=X.town.str.upper())
    model = fit(clone(model), table.drop(columns="code"), dd.from_pandas(Y, 3))
    local, new = clone(model).fit(X.drop(columns="code"), Y), new.drop(columns="code")
    assert_array_equal(model.is_categorical_, local.is_categorical_)
    assert_array_equal(model.predict(new), local.predict(new))
    fit(model, table, dd.from_pandas(Y, 3))  # Dask makes text of these digits, so they are codes
    assert_array_equal(model.predict(X), predict(model, table).compute())


def test_columns_that_were_shuffled_apart_are_refused(client):
    table = dd.from_pandas(X[["town"]].assign(y=Y), 2)
    one, other = (table.sample(frac=1.0, random_state=seed) for seed in (0, 1))
    with pytest.raises(ValueError, match="index of y in another order"):
        fit(regressor(), one[["town"]], other["y"])
