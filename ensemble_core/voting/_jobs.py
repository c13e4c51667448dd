"""Run the fits of an ensemble's members, and time them."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from time import perf_counter
from typing import Any

from sklearn.utils.parallel import Parallel, delayed

from .._utils.threads import worker_count


def _timed(name: str, job: Callable[[], Any]) -> tuple[str, Any, float]:
    started = perf_counter()
    return name, job(), perf_counter() - started


class Jobs:
    """The member fits within one ``fit``. ``seconds`` adds up each member's, by its name."""

    def __init__(self, n_jobs: int | None) -> None:
        self._n_jobs, self._started = worker_count(n_jobs), perf_counter()
        self.seconds: defaultdict[str, float] = defaultdict(float)

    @property
    def elapsed(self) -> float:
        """The seconds since the fit began."""
        return perf_counter() - self._started

    def run(self, jobs: Iterable[tuple[str, Callable[[], Any]]], verbose: int = 0) -> list[Any]:
        """Return the result of each job, in order. A job comes with its member's name."""
        parallel = Parallel(n_jobs=self._n_jobs, verbose=verbose)
        results = []
        for name, result, seconds in parallel(delayed(_timed)(*job) for job in jobs):
            self.seconds[name] += seconds
            results.append(result)
        return results
