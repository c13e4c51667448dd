"""How the tests are shared among xdist's workers."""

import gc
import os

import pytest

# The workers already fill the cores. This must come before NumPy is imported. An explicit n_jobs
# still gets its threads.
if "PYTEST_XDIST_WORKER" in os.environ:
    for library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
        os.environ[f"{library}_NUM_THREADS"] = "1"

# These groups start first, so that no worker is left alone with one at the end.
LONGEST = ("tests/dask", "tests/test_estimator_checks.py", "tests/test_processes.py")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Modules and collected tests live to the end, so the garbage collector need not visit them."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def _group(item):
    """A file's tests share its fitted models, and all of Dask's share one cluster."""
    path = item.nodeid.partition("::")[0]
    return "tests/dask" if path.startswith("tests/dask/") else path


@pytest.hookimpl(tryfirst=True)  # xdist reads the groups in its own hook of this name
def pytest_collection_modifyitems(config, items):
    if hasattr(config, "workerinput"):
        items.sort(key=lambda item: _group(item) not in LONGEST)
        for item in items:
            item.add_marker(pytest.mark.xdist_group(_group(item)))
