"""One cluster for all the tests, whose killed workers come back at once."""

import multiprocessing

import dask
import pytest
from distributed import Client, LocalCluster
from distributed.utils import get_mp_context

SETTINGS = {"distributed.worker.profile.enabled": False}
if "forkserver" in multiprocessing.get_all_start_methods():
    SETTINGS["distributed.worker.multiprocessing-method"] = "forkserver"


@pytest.fixture(scope="package")
def cluster():
    options = {"threads_per_worker": 1, "memory_limit": "2GB", "dashboard_address": "127.0.0.1:0"}
    with dask.config.set(SETTINGS):
        # Workers are forked with these already imported.
        get_mp_context().set_forkserver_preload(["dask.dataframe", "ensemble_core.dask"])
        with LocalCluster(n_workers=3, host="127.0.0.1", silence_logs=50, **options) as running:
            yield running


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        connected.wait_for_workers(3)
        yield connected
