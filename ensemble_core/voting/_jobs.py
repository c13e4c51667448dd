"""Run the fits of an ensemble's members, time them, and count them on a bar."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any

from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed

from .._progress import Progress, track
from .._utils.threads import worker_count


def _timed(name: str, job: Callable[[], Any]) -> tuple[str, Any, float]:
    started = perf_counter()
    return name, job(), perf_counter() - started


class Jobs:
    """The member fits within one ``fit``. ``seconds`` adds up each member's, by its name."""

    def __init__(self, n_jobs: int | None, progress: Progress) -> None:
        self._progress = progress
        self._n_jobs, self._started = worker_count(n_jobs), perf_counter()
        self.seconds: defaultdict[str, float] = defaultdict(float)

    @property
    def elapsed(self) -> float:
        """The seconds since the fit began."""
        return perf_counter() - self._started

    def run(self, jobs: Iterable[tuple[str, Callable[[], Any]]], verbose: int = 0) -> list[Any]:
        """Return the result of each job, in order. A job comes with its member's name."""
        streams = self._progress.is_watched and get_active_backend()[0].supports_return_generator
        parallel = Parallel(
            self._n_jobs, return_as="generator" if streams else "list", verbose=verbose
        )
        results = []
        for name, result, seconds in parallel(delayed(_timed)(*job) for job in jobs):
            self.seconds[name] += seconds
            results.append(result)
            self._progress.end(None)
        return results


@contextmanager
def member_fits(ensemble: Any, n_fits: int) -> Iterator[Jobs]:
    """Provide the ``Jobs`` of one fit. ``verbose`` prints lines of its own, in place of a bar."""
    is_quiet, no_data = not getattr(ensemble, "verbose", 0), (None, None, None)
    with track(
        ensemble, no_data, "fit", n_fits, verbose=0, may_appear=is_quiet, pace="uneven"
    ) as progress:
        yield Jobs(ensemble.n_jobs, progress)
