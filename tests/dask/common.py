"""Tables, and ways to cut them into partitions."""

import time

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from sklearn.base import clone

from ensemble_core.dask import _worker, fit
from tests.boosting.common import assert_same_booster, table

CUTS = [0, 0, 3, 410, 410, 411, 1000]  # with empty partitions, and one of a single row


def frame(n_rows=1500):
    """The first partitions lack most towns, the rare class and every value of ``late``."""
    X, y, weights = table(n_rows, n_categories=40)
    place = np.arange(n_rows)
    columns = {
        **dict(zip("abc", X.T, strict=False)),
        "town": pd.Series(X[:, 3] + place // 600).map("town {:.0f}".format, na_action="ignore"),
        "size": pd.Categorical(np.array(["S", "M", "L"])[place % 3]),
        "late": np.where(place > 500, y.round(), np.nan),
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(place % 17, "D"),
    }
    labels = np.where(y > 1.1, "high", "low").astype(object)
    three = np.where((place > 1000) & (X[:, 0] > 0), "rare", labels)
    targets = {"value": y, "two": labels, "three": three, "weight": weights}
    return pd.DataFrame(columns), pd.DataFrame(targets)


def spread(whole, cuts=CUTS):
    """Return a Dask collection with partitions that begin at ``cuts``."""
    if whole is None:
        return None
    bounds = [*cuts, whole.shape[0]]
    if isinstance(whole, pd.DataFrame | pd.Series):
        parts = [dask.delayed(whole.iloc[a:b]) for a, b in zip(cuts, bounds[1:], strict=True)]
        return dd.from_delayed(parts, meta=whole.iloc[:0])
    return da.from_array(whole, chunks=(tuple(np.diff(bounds)), *whole.shape[1:]), asarray=False)


def assert_fits_as_locally(model, X, y, weights=None, cuts=CUTS):
    local = clone(model).fit(X, y, sample_weight=weights)
    assert fit(model, *(spread(each, cuts) for each in (X, y, weights))) is model
    assert_same_booster(model._booster, local._booster)
    for name in ("n_iter_", "classes_", "feature_names_in_", "train_score_", "validation_score_"):
        np.testing.assert_array_equal(getattr(model, name, None), getattr(local, name, None))
    np.testing.assert_array_equal(model.predict(X), local.predict(X))
    return model


def _held(dask_worker):
    return len(dask_worker.data) + len(_worker._SHARDS)


def count_held(client):
    return sum(client.run(_held).values())


def count_partitions(client):
    return sum("together" in str(key) for keys in client.has_what().values() for key in keys)


def assert_nothing_left(client, count=count_held):
    deadline = time.monotonic() + 20
    while count(client) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert count(client) == 0
