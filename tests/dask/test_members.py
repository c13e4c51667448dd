"""Forests and bags on a cluster, and predictions on Dask collections."""

import os
import tempfile

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import Ridge

import ensemble_core as ec
from ensemble_core.dask import _members, _session, fit, predict
from tests.dask.common import assert_nothing_left, count_partitions, frame, spread

X, T = frame()
NUMBERS = X[["a", "b"]].fillna(0).to_numpy()
GROUPS = pd.Series(np.arange(len(X)) // 10)
CASES = {
    "forest": (ec.RandomForestClassifier(25, oob_score=True), X, T.three, {}),
    "weighted": (ec.ExtraTreesRegressor(2), X, T.value, {"sample_weight": T.weight * (X.a > 0)}),
    "groups": (ec.RandomForestRegressor(7, sampling="groups"), X, T.value, {"groups": GROUPS}),
    "quantiles": (ec.QuantileForestRegressor(7), X, T.value, {}),
    "isolation": (ec.IsolationForest(n_estimators=7, contamination=0.1), NUMBERS, None, {}),
    "bag of trees": (ec.BaggingClassifier(max_features=0.6), X, T.two, {}),
    "bag of others": (ec.RandomSubspaceRegressor(Ridge()), NUMBERS, T.value.to_numpy(), {}),
}


@pytest.mark.parametrize("case", CASES)
def test_the_local_model_comes_back(client, case):
    model, rows, y, params = CASES[case]
    local = clone(model.set_params(random_state=0)).fit(rows, y, **params)
    fit(model, spread(rows), spread(y), **{name: spread(each) for name, each in params.items()})
    assert vars(model).keys() == vars(local).keys()
    assert getattr(model, "oob_score_", None) == getattr(local, "oob_score_", None)
    for method in ("predict", "predict_proba", "decision_function"):
        if hasattr(local, method):
            assert_array_equal(getattr(model, method)(rows), getattr(local, method)(rows))
    for ours, theirs in zip(model.estimators_samples_, local.estimators_samples_, strict=True):
        assert_array_equal(ours, theirs)
    assert_nothing_left(client)


def test_a_warm_start_adds_the_same_trees(client):
    model = fit(
        ec.RandomForestRegressor(3, warm_start=True, random_state=0), *map(spread, (X, T.value))
    )
    fit(model.set_params(n_estimators=8), spread(X), spread(T.value))
    local = ec.RandomForestRegressor(8, random_state=0).fit(X, T.value)
    assert_array_equal(model.predict(X), local.predict(X))
    with pytest.warns(UserWarning, match="does not fit new trees"):
        assert len(fit(model, spread(X), spread(T.value))) == 8


def test_unseeded_trees_differ_and_the_parameters_stay(client, capsys):
    model = fit(ec.RandomForestRegressor(6, verbose=1), spread(X), spread(T.value))
    assert (model.random_state, model.verbose) == (None, 1)
    assert len({tree.random_state for tree in model}) == 6
    assert "RandomForestRegressor" in "".join(capsys.readouterr())


def test_a_table_that_fits_no_worker_is_refused_before_a_tree_grows(client):
    rows = da.broadcast_to(1.0, (10**8, 1), chunks=(10**7, 1))
    with pytest.raises(MemoryError, match="whole table on one worker.*BoostedTrees"):
        fit(ec.RandomForestRegressor(), rows, rows[:, 0])
    assert_nothing_left(client)


def test_each_partition_is_read_once_and_dropped_when_gathered(client, tmp_path, monkeypatch):
    divide = _members._divide

    def read(part):
        os.close(tempfile.mkstemp(dir=tmp_path)[0])
        return part

    def divide_when_dropped(*arguments):
        assert_nothing_left(client, count=count_partitions)
        return divide(*arguments)

    monkeypatch.setattr(_members, "_divide", divide_when_dropped)
    table = spread(X.assign(y=T.value))
    table = table.map_partitions(read, meta=table._meta)
    fit(ec.RandomForestRegressor(4), table.drop(columns="y"), table["y"])
    assert len(list(tmp_path.iterdir())) == table.npartitions


def test_other_estimators_are_refused():
    with pytest.raises(TypeError, match="AdaBoostRegressor cannot be fitted on Dask"):
        fit(ec.AdaBoostRegressor(), spread(X), spread(T.value))


def test_a_local_cluster_is_started_and_closed_if_there_is_no_client(monkeypatch):
    started = []

    def small_cluster(**options):
        started.append(real(n_workers=1, processes=False, **options))
        return started[-1]

    real = _session.LocalCluster
    monkeypatch.setattr(_session, "LocalCluster", small_cluster)
    model = fit(ec.BoostedTreesRegressor(n_estimators=2), spread(X), spread(T.value))
    assert (model.n_iter_, started[0].status.name) == (2, "closed")


def test_predictions_keep_the_partitions_and_the_index(client):
    rows = X.set_index(X.index * 2)
    model = ec.RandomForestClassifier(5).fit(rows, T.three)
    labels = predict(model, spread(rows)).compute()
    assert labels.tolist() == model.predict(rows).tolist()
    expected = pd.DataFrame(model.predict_proba(rows), rows.index, model.classes_)
    shares = predict(model, spread(rows), "predict_proba").compute()
    pd.testing.assert_frame_equal(shares, expected, check_column_type=False)


@pytest.mark.parametrize("method", ["predict", "predict_proba"])
def test_predictions_of_an_array(client, method):
    model = ec.RandomForestClassifier(5).fit(NUMBERS, T.three.tolist())
    for rows in (spread(NUMBERS), da.from_array(NUMBERS, chunks=(400, 1))):
        assert_array_equal(predict(model, rows, method).compute(), getattr(model, method)(NUMBERS))


def test_predict_fails_at_once_on_what_the_model_cannot_do(client):
    model = ec.RandomForestRegressor(2).fit(X, T.value)
    with pytest.raises(ValueError, match="feature names"):
        predict(model, spread(X[X.columns[::-1]]))
    with pytest.raises(ValueError, match=r"method must be one of \['predict'\]"):
        predict(model, spread(X), "predict_proba")


def test_the_order_of_labels_reaches_the_members():
    codes = np.digitize(T.value, T.value.quantile([0.3, 0.7]))
    y = pd.Series(pd.Categorical.from_codes(codes, ["low", "mid", "high"], ordered=True), X.index)
    trees = [
        (str(seed), ec.ExtraTreeClassifier(max_depth=2, random_state=seed)) for seed in range(3)
    ]
    model = ec.BaggingClassifier(ec.VotingClassifier(trees, voting="average"), 2, random_state=0)
    local = clone(model).fit(X, y)
    assert_array_equal(fit(model, spread(X), spread(y)).predict(X), local.predict(X))
