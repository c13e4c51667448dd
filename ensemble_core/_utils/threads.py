"""How many threads compiled work may use."""

import os
from functools import cache

import joblib
import threadpoolctl

from .params import N_JOBS, check_params

_MIN_CEILING = 16


@cache
def _cores_within_quota() -> int:
    return int(joblib.cpu_count())  # reads the cgroup's files, so only once


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return min(_cores_within_quota(), len(os.sched_getaffinity(0)))
    return _cores_within_quota()


class _PoolController(threadpoolctl.LibController):
    """Lets threadpoolctl limit our pool as it would an OpenMP runtime."""

    user_api = "openmp"
    internal_api = "ensemble_core"
    filename_prefixes = ("_worker_pool",)
    check_symbols = ("PyInit__worker_pool",)
    limit: int | None = None

    def get_num_threads(self) -> int:
        return thread_count(None)

    def set_num_threads(self, num_threads: int) -> None:
        # threadpoolctl lifts a limit by setting the number that it read before.
        _PoolController.limit = None if num_threads == _default_threads() else num_threads

    def get_version(self) -> None:
        return None


threadpoolctl.register(_PoolController)


def _default_threads() -> int:
    requested = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if requested.isdecimal() and int(requested) > 0:
        return min(int(requested), _usable_cores())
    return _usable_cores()


def worker_count(n_jobs: int | None) -> int | None:
    """Limit the ``n_jobs`` that joblib gets, since it starts every worker that it is asked for."""
    if n_jobs is None or n_jobs <= _MIN_CEILING:
        return None if n_jobs is None else int(n_jobs)
    return min(int(n_jobs), max(_MIN_CEILING, joblib.effective_n_jobs(-1)))


def thread_count(n_jobs: int | None) -> int:
    """Resolve ``n_jobs``: None and -1 are every core that the process may use."""
    if n_jobs is not None and (type(n_jobs) is not int or n_jobs == 0):
        check_params("the estimator", {"n_jobs": N_JOBS}, {"n_jobs": n_jobs})  # if set after fit
    if n_jobs is not None and n_jobs > 0:
        return min(int(n_jobs), max(_MIN_CEILING, _cores_within_quota()))
    available = min(_PoolController.limit or _default_threads(), _usable_cores())
    return max(1, available + 1 + int(n_jobs or -1))
