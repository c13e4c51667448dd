"""Fit and predict under caps on the address space, in a process that a test starts.

Many more caps: MALLOC_MMAP_THRESHOLD_=16384 MALLOC_ARENA_MAX=1 python -m tests.capped 40
"""

import resource
import sys
from contextlib import contextmanager
from functools import partial
from multiprocessing import get_context

import numpy as np
from numpy.testing import assert_array_equal

import ensemble_core as ec
from benchmarks.workloads import WORKLOADS, Job, Size, Table
from tests.common import outputs, small

FAMILIES = (
    *(ec.DecisionTreeClassifier, ec.RandomForestClassifier, ec.ExtraTreesRegressor),
    *(ec.QuantileForestRegressor, ec.RandomTreesEmbedding, ec.BaggingClassifier),
    *(ec.AdaBoostClassifier, ec.GradientBoostingRegressor, ec.HistGradientBoostingRegressor),
    *(ec.BoostedTreesClassifier, ec.compat.CatBoostRegressor),
    *(ec.VotingRegressor, ec.StackingRegressor),
)


@contextmanager
def capped(room):
    """Let the process grow by so many bytes."""
    limits = resource.getrlimit(resource.RLIMIT_AS)
    with open("/proc/self/statm") as status:
        used = int(status.read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + room, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)


def family_job(cls, t):
    n_jobs = None if "voting" in cls.__module__ else 2
    model = small(cls, 2, max_depth=6, n_jobs=n_jobs, early_stopping=False, verbose=0)
    return Job(partial(model.fit, t.numbers, t.labels), partial(outputs, X=t.numbers))


def sweep(workload, table, rooms, n_starved):
    """Each room makes another allocation the first to fail. No failure may change a result."""
    job = workload(table)
    model = job.fit()
    expected, n_failures = job.predict(model), 0
    for room in rooms:
        try:
            with capped(room):
                found = job.predict(job.fit())
        except MemoryError:
            n_failures += 1
            found = job.predict(model)  # an estimator is fitted in place
        assert_array_equal(found, expected)
    assert_array_equal(job.predict(job.fit()), expected)
    n_starved.value += n_failures > 0


def main(n_caps=5):
    np.setbufsize(256)  # NumPy itself crashes if it cannot allocate the buffer of a cast
    table = Table(Size(rows=20_000, trees=2, times=500), n_jobs=2)
    rooms = np.geomspace(2**17, 2**24, n_caps).astype(int).tolist()
    workloads = {cls.__name__: partial(family_job, cls) for cls in FAMILIES} | WORKLOADS
    n_starved = get_context("fork").Value("i")
    for name, workload in workloads.items():
        # In a process of its own, a sweep cannot live on the gaps that others left in the heap.
        child = get_context("fork").Process(target=sweep, args=(workload, table, rooms, n_starved))
        child.start()
        child.join()
        assert child.exitcode == 0, f"{name} ended with {child.exitcode}"
    assert n_starved.value > 0.9 * len(workloads)  # a small one may fit in what is already mapped
    forest = ec.RandomForestRegressor(2, n_jobs=2).fit(np.eye(3), range(3))
    with capped(2**28):
        try:
            forest.fit(np.broadcast_to(np.arange(1e4)[:, None], (10**4, 10**5)), range(10**4))
        except MemoryError:  # one huge allocation fails, and the next fit works under the same cap
            print(len(forest.fit(np.eye(3), range(3))))


if __name__ == "__main__":
    main(int(sys.argv[1]))
