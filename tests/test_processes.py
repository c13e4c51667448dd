"""Fork, threads, Ctrl-C, a cap on memory and the portable instruction path."""

import multiprocessing
import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import threadpoolctl
from numpy.testing import assert_array_equal

from ensemble_core import RandomForestRegressor
from ensemble_core._threads import thread_count

X = np.random.default_rng(0).normal(size=(2000, 5))
Y = X[:, 0] * X[:, 1]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, signals or rlimits")


def fit_and_predict(_=None):
    return RandomForestRegressor(8, n_jobs=2, random_state=0).fit(X, Y).predict(X)


def run(script, **environment):
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(script)],
        capture_output=True,
        text=True,
        timeout=200,
        cwd=Path(__file__).parents[1],
        env=os.environ | environment,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@linux_only
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_fits_after_its_parent():
    expected = fit_and_predict()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(fit_and_predict).get(120), expected)


def test_concurrent_callers_share_the_pool():
    with ThreadPoolExecutor(4) as executor:
        results = list(executor.map(fit_and_predict, range(8)))
    assert_array_equal(results, [fit_and_predict()] * 8)


def test_limits_on_threads_are_respected(monkeypatch):
    everything = thread_count(None)
    with threadpoolctl.threadpool_limits(1):
        assert (thread_count(None), thread_count(-1), thread_count(3)) == (1, 1, 3)
    assert thread_count(None) == everything
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert thread_count(None) == 1


@linux_only
def test_ctrl_c_stops_one_tree_and_leaves_the_estimator_as_it_was():
    # The chain would take hours to grow, so only the interrupt can end this fit.
    script = """
        import os, signal, threading
        import numpy as np
        from ensemble_core import DecisionTreeClassifier
        tree = DecisionTreeClassifier().fit([[0], [1]], ["a", "b"])
        rows = np.arange(1_000_000)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(1.5, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            tree.fit(rows[:, None], rows % 2)
        except KeyboardInterrupt:
            print(*tree.predict([[1]]), tree.fit([[0], [1]], [3, 4]).get_depth())
    """
    assert run(script) == "b 1"


@linux_only
def test_a_failed_allocation_raises_memory_error():
    script = """
        import resource
        import numpy as np
        from ensemble_core import RandomForestRegressor
        forest = RandomForestRegressor(2, n_jobs=2).fit(np.eye(3), range(3))
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**28, resource.RLIM_INFINITY))
        try:
            forest.fit(np.broadcast_to(np.arange(1e4)[:, None], (10**4, 10**5)), range(10**4))
        except MemoryError:
            print(len(forest.fit(np.eye(3), range(3))))
    """
    assert run(script) == "2"


def test_the_portable_path_gives_the_same_bits():
    script = """
        import hashlib
        import numpy as np
        from tests.common import TREE_BASED, awkward_table, outputs, small
        X = awkward_table(np.random.default_rng(0), 3000)
        y = (np.nan_to_num(X).sum(axis=1) // 1 % 3).astype(int)
        for cls in TREE_BASED:
            result = np.ascontiguousarray(outputs(small(cls, 5).fit(X, y), X))
            print(cls.__name__, hashlib.sha256(result).hexdigest())
    """
    portable = run(script, ENSEMBLE_CORE_SIMD="portable").splitlines()
    assert portable
    assert portable == run(script, ENSEMBLE_CORE_SIMD="").splitlines()
