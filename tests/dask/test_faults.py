"""Workers that die or join, and fits that are cancelled."""

import os
import signal
import subprocess
import sys

import dask.array as da
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from sklearn.base import clone

import ensemble_core as ec
from ensemble_core.dask import _dataset, _members, _session, _shards, _worker, fit, predict
from tests.boosting.common import assert_same_booster, classifier, regressor
from tests.dask.common import (
    assert_fits_as_locally,
    assert_nothing_left,
    count_held,
    count_partitions,
    frame,
    spread,
)

X, T = frame()
MODELS = {
    "booster": regressor(2, categorical_method="partition"),
    "forest": ec.RandomForestRegressor(4, random_state=0),
    "bag": ec.BaggingRegressor(n_estimators=4, random_state=0),
}


def kill(client, address):
    os.kill(client.run(os.getpid, workers=[address])[address], signal.SIGKILL)


def before_each_tree(monkeypatch, action):
    """Call ``action(shards, number of the tree)``, and return the list of the trees' shards."""
    trees, start = [], _shards.WorkerShards.start_tree

    def start_after_the_action(shards, *arguments):
        action(shards, len(trees))
        trees.append(shards)
        start(shards, *arguments)

    monkeypatch.setattr(_shards.WorkerShards, "start_tree", start_after_the_action)
    return trees


def test_a_killed_worker_costs_no_round_and_changes_no_bit(client, monkeypatch):
    """One dies inside a tree of the third round, and one as the fifth is being validated."""
    trees, victims = before_each_tree(monkeypatch, lambda *_: None), []
    send = _shards.WorkerShards._send

    def send_after_a_death(shards, parts, calls, combine):
        moment = (len(trees), calls[-1][0], len(victims))
        is_deep = calls[-1][0] == "histograms" and calls[-1][1][0, 0] > 0
        if (moment == (8, "histograms", 0) and is_deep) or moment == (15, "sum_loss", 1):
            victims.append(shards._homes[parts[-1]])
            kill(client, victims[-1])
        return send(shards, parts, calls, combine)

    monkeypatch.setattr(_shards.WorkerShards, "_send", send_after_a_death)
    options = {"early_stopping": True, "subsample": 0.7, "categorical_method": "partition"}
    assert_fits_as_locally(classifier(6, max_leaves=5, **options), X, T.three, T.weight)
    assert (len(victims), len(trees)) == (2, 6 * 3)
    assert_nothing_left(client)


@pytest.mark.parametrize("loses_targets", [False, True])
def test_a_partition_that_comes_back_changed_is_refused(client, monkeypatch, loses_targets):
    def lose_a_shard(shards, number):
        assert_nothing_left(client, count=count_partitions)
        if loses_targets:
            kill(client, shards._homes[0])
        else:
            client.run(_worker.forget, shards._session.key)

    before_each_tree(monkeypatch, lose_a_shard)
    table = spread(X.assign(y=T.value), [0])
    shuffled = table.map_partitions(lambda part: part.sample(frac=1), meta=table._meta)
    with pytest.raises(ValueError, match="another order, when it was computed again"):
        fit(regressor(), shuffled.drop(columns="y"), shuffled["y"])


def test_a_worker_killed_before_the_rows_are_binned_changes_no_bit(client, monkeypatch):
    on_sample, victims = _dataset.DaskDataset.on_sample, []

    def sample_after_a_death(dataset, *arguments):
        if not victims:
            first = dataset._pieces.held[0]
            victims.extend(client.who_has([first])[first.key][:1])
            kill(client, victims[0])
        return on_sample(dataset, *arguments)

    monkeypatch.setattr(_dataset.DaskDataset, "on_sample", sample_after_a_death)
    assert_fits_as_locally(regressor(1, max_leaves=4), X[["a", "b"]], T.value, T.weight)
    assert len(victims) == 1
    assert_nothing_left(client)


def test_a_forest_survives_a_killed_worker(client, monkeypatch):
    wait, victims = _session.Session.wait, []

    def wait_then_kill(session, futures, **options):
        wait(session, futures, **options)
        if futures[0].key.startswith("make_share") and not victims:
            victims.extend(client.who_has(futures)[futures[0].key])
            kill(client, victims[0])

    monkeypatch.setattr(_session.Session, "wait", wait_then_kill)
    model = fit(ec.RandomForestRegressor(12, random_state=0), spread(X), spread(T.value))
    local = ec.RandomForestRegressor(12, random_state=0).fit(X, T.value)
    assert victims
    assert_array_equal(model.predict(X), local.predict(X))


@pytest.mark.parametrize("kind", MODELS)
def test_a_worker_killed_during_the_first_read_changes_no_bit(client, tmp_path, kind):
    model, death = clone(MODELS[kind]), tmp_path / "death"

    def read(part):
        if 1000 in part.index and not death.exists():
            death.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return part

    table = spread(X.assign(y=T.value))
    table = table.map_partitions(read, meta=table._meta)
    fit(model, table.drop(columns="y"), table["y"])
    assert death.exists()
    assert_array_equal(model.predict(X), clone(model).fit(X, T.value).predict(X))
    assert_nothing_left(client)


@pytest.fixture
def growing(monkeypatch):
    """The client of a cluster that gets its first worker when a fit waits for one."""
    options = {"processes": False, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, silence_logs=50, **options) as cluster, Client(cluster) as own:
        wait = _session.Session.wait

        def wait_for_the_first(session, futures, **options):
            if not cluster.worker_spec:
                cluster.scale(1)
            wait(session, futures, **options)

        monkeypatch.setattr(_session.Session, "wait", wait_for_the_first)
        yield own


def add_second_worker(client):
    client.cluster.scale(2)
    client.wait_for_workers(2)


def close_first_worker(client):
    client.cluster.sync(client.cluster.workers[0].close)


def test_workers_that_join_late_take_over_a_booster(growing, monkeypatch):
    """The fit begins with none. The second idles for a round, and then the first leaves."""
    model, homes = regressor(4, categorical_method="partition"), []
    local = clone(model).fit(X, T.value)

    def change_workers(shards, number):
        homes.append(set(shards._homes.values()))  # as the last round left them
        if number == 1:
            add_second_worker(growing)
        elif number == 2:
            close_first_worker(growing)

    before_each_tree(monkeypatch, change_workers)
    fit(model, spread(X), spread(T.value), client=growing)
    first, second = ({growing.cluster.workers[number].address} for number in (0, 1))
    assert homes == [first, first, first, second]
    assert_same_booster(model._booster, local._booster)
    assert_nothing_left(growing)


@pytest.mark.parametrize("kind", ["forest", "bag"])
def test_workers_that_join_late_take_over_the_members(growing, monkeypatch, kind):
    """The shares are meant for the first worker, which leaves once the second has come."""
    model, divide = clone(MODELS[kind]), _members._divide

    def divide_and_change_workers(*arguments):
        add_second_worker(growing)
        close_first_worker(growing)
        return divide(*arguments)

    monkeypatch.setattr(_members, "_divide", divide_and_change_workers)
    fit(model, spread(X), spread(T.value), client=growing)
    assert list(growing.nthreads()) == [growing.cluster.workers[1].address]
    assert_array_equal(model.predict(X), clone(model).fit(X, T.value).predict(X))
    assert_nothing_left(growing)


@pytest.mark.parametrize(
    ("kind", "owner", "step"),
    [
        ("booster", _dataset.DaskInput, "read"),
        ("booster", _shards.WorkerShards, "start_tree"),
        ("forest", _members, "_start_table"),
        ("bag", _members, "_divide"),
    ],
    ids=["booster, at once", "booster, in a round", "forest, at once", "bag, once it is read"],
)
def test_scattered_input_that_is_lost_ends_in_an_error(growing, monkeypatch, kind, owner, step):
    model, take_step = clone(MODELS[kind]), getattr(owner, step)
    values = X[["a", "b"]].to_numpy()
    growing.cluster.scale(1)
    growing.wait_for_workers(1)
    table = da.from_delayed(growing.scatter(values), values.shape, values.dtype)

    def lose_the_input(*arguments, **options):
        close_first_worker(growing)
        growing.cluster.scale(2)
        return take_step(*arguments, **options)

    monkeypatch.setattr(owner, step, lose_the_input)
    with pytest.raises(RuntimeError, match="input is lost.*scattered"):
        fit(model, table, spread(T.value.to_numpy(), [0]), client=growing)
    assert not hasattr(model, "n_features_in_")
    assert_nothing_left(growing)
    with pytest.raises(RuntimeError, match="input is lost.*scattered"):
        predict(model.fit(values, T.value), table)


def test_shards_that_keep_vanishing_end_in_an_error(client, monkeypatch):
    make = _shards.WorkerShards._make

    def make_in_vain(shards, numbers):
        make(shards, numbers)
        client.run(_worker.forget, shards._session.key)

    monkeypatch.setattr(_shards.WorkerShards, "_make", make_in_vain)
    with pytest.raises(RuntimeError, match="Workers died 5 times"):
        fit(regressor(), spread(X), spread(T.value))


def test_an_interrupted_fit_leaves_nothing(client, monkeypatch):
    def interrupt(shards, number):
        if number == 1:
            assert count_held(client) > 0
            raise KeyboardInterrupt

    model = regressor()
    before_each_tree(monkeypatch, interrupt)
    with pytest.raises(KeyboardInterrupt):
        fit(model, spread(X), spread(T.value))
    assert not hasattr(model, "n_iter_")
    assert_nothing_left(client)


DIES = """
import os, sys
import dask.array as da
from distributed import Client
from ensemble_core import BoostedTreesRegressor
from ensemble_core.dask import _shards, fit

_shards.WorkerShards.start_tree = lambda *arguments: os._exit(7)
X = da.arange(100, chunks=20)[:, None]
fit(BoostedTreesRegressor(), X, X[:, 0], client=Client(sys.argv[1]))
"""


def test_a_client_that_dies_leaves_nothing(client):
    died = subprocess.run([sys.executable, "-c", DIES, client.scheduler.address], check=False)
    assert died.returncode == 7
    assert_nothing_left(client)
