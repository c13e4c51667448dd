"""One fit's use of a cluster: the tasks that it holds there, and the workers that it may use."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple
from uuid import uuid4
from weakref import WeakValueDictionary

import cloudpickle
import dask
from distributed import Client, Future, LocalCluster, get_client

from .._storage import aligned
from . import _worker

_SECONDS_BETWEEN_LOOKS = 2
_LONGEST_PAUSE = 60
_LOSSES = ("lost dependencies", "already forgotten")  # among Dask's reasons to cancel a task


class Capacity(NamedTuple):
    """A worker's threads, and its memory in bytes."""

    n_threads: int
    memory: float


class Session:
    """Every task goes through here, so that ``close`` can take them all back."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self._futures: WeakValueDictionary[Any, Future] = WeakValueDictionary()
        # Workers keep shards while the scheduler knows this task, and so not beyond the client.
        self.key = f"ensemble-core-{uuid4().hex}"
        self._lease = self._futures[self.key] = client.submit(int, key=self.key)

    def start(self, tasks: Sequence[Any], **options: Any) -> list[Future]:
        """Compute some delayed tasks in one graph, and leave their results on the workers."""
        futures = self.client.compute(list(tasks), **options)
        self._futures.update((future.key, future) for future in futures)
        return futures

    def run(self, tasks: Sequence[Any], **options: Any) -> list[Any]:
        """Return the results of some delayed tasks."""
        return self.gather(self.start(tasks, **options))

    def start_and_ask(
        self, kept: Sequence[Any], questions: Sequence[Any]
    ) -> tuple[list[Future], list[Any]]:
        """In one graph, start tasks whose results stay, and get the results of others."""
        futures = self.start([*kept, *questions])
        return futures[: len(kept)], self.gather(futures[len(kept) :])

    def gather(self, futures: list[Future]) -> list[Any]:
        """Return the results of some tasks that have been started."""
        self.wait(futures)
        return aligned(self.client.gather(futures))

    def as_finished(self, futures: list[Future]) -> Iterator[dict[Future, Any]]:
        """Yield the results of started tasks, a few at a time, in whatever order they end."""
        while futures:
            self.wait(futures[:1], or_any_of=futures)
            done = [future for future in futures if future.done()]
            results = dict(zip(done, self.gather(done), strict=True))
            futures = [future for future in futures if future not in results]
            if results:  # what had ended may be lost with its worker
                yield results

    def wait(self, futures: list[Future], or_any_of: Sequence[Future] = ()) -> None:
        """Wait for all tasks, unless one fails, or no worker has the memory to go on."""
        stalls = 0
        while True:
            with suppress(TimeoutError):
                for future in futures:
                    if not future.done() and future.exception(_SECONDS_BETWEEN_LOOKS):
                        break
            for future in futures:
                if future.status in ("error", "cancelled"):
                    future.result()
            if all(f.status == "finished" for f in futures) or any(f.done() for f in or_any_of):
                return
            states = {info["status"] for info in self._worker_info().values()}
            stalls = stalls + 1 if states == {"paused"} else 0
            if stalls * _SECONDS_BETWEEN_LOOKS >= _LONGEST_PAUSE:
                raise MemoryError(
                    f"Every worker has been paused near its memory limit for {_LONGEST_PAUSE} s. "
                    "Add workers or memory, or make the partitions smaller."
                )

    def _worker_info(self) -> dict[str, dict[str, Any]]:
        return self.client.scheduler_info(n_workers=-1)["workers"]

    def workers(self) -> dict[str, Capacity]:
        """Return the workers by address, once there is one."""
        while not (found := self._worker_info()):
            self.client.wait_for_workers(1)
        return {
            address: Capacity(info["nthreads"], info["memory_limit"] or float("inf"))
            for address, info in found.items()
        }

    def close(self) -> None:
        """Leave nothing on the workers."""
        with suppress(OSError, RuntimeError):  # a closed cluster holds nothing
            for future in list(self._futures.values()):  # a traceback may still hold them
                future.release()
            self.client.run(_worker.forget, self.key, on_error="ignore")


class _Sealed:
    """A function that travels as plain bytes, so each call has its own copy of what is bound."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._pickled = cloudpickle.dumps(function)

    def __call__(self, *arguments: Any) -> Any:
        return cloudpickle.loads(self._pickled)(*arguments)


def whole(value: Any) -> Any:
    """Wrap a value so that a graph holds it once, and does not look for tasks inside it."""
    return dask.delayed(value, name=f"argument-{uuid4().hex}", traverse=False)


def tasks(function: Callable[..., Any], *columns: Iterable[Any]) -> list[Any]:
    """Return a delayed call for each row of arguments; ``function`` may be a ``partial``."""
    name = getattr(function, "func", function).__name__.strip("_")
    # Each task has its own copy: a shared one would draw tasks, and their rows, to its worker.
    call = dask.delayed(_Sealed(function), name=name, pure=False, traverse=False)
    return [call(*row, dask_key_name=f"{name}-{uuid4().hex}") for row in zip(*columns, strict=True)]


@contextmanager
def lost_input_reported() -> Iterator[None]:
    """Say why Dask cancels the tasks of this block, if their input cannot be computed again."""
    try:
        yield
    except CancelledError as error:
        if not any(reason in str(error) for reason in _LOSSES):
            raise
        raise RuntimeError(
            "A part of the input is lost, and Dask cannot compute it again: it was scattered to a "
            "worker that has died, or it was cancelled. Scatter it again, with broadcast=True to "
            "outlive a worker, or read it from files."
        ) from error


@contextmanager
def open_session(client: Client | None) -> Iterator[Session]:
    """Use the given client, or the current one, or a local cluster for as long as it is needed."""
    with lost_input_reported(), ExitStack() as stack:
        if client is None:
            try:
                client = get_client()
            except ValueError:
                cluster = stack.enter_context(LocalCluster(dashboard_address="127.0.0.1:0"))
                client = stack.enter_context(Client(cluster, set_as_default=False))
        if not isinstance(client, Client) or client.asynchronous:
            raise TypeError(f"client must be a synchronous distributed.Client, not {client!r}.")
        session = Session(client)
        stack.callback(session.close)
        yield session
