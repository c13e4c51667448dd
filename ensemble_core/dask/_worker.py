"""The shards that live on a worker, and its answers to the trainer."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from distributed import get_worker

from .._native._remote import ShardServer
from .._storage import aligned

Call = tuple[Any, ...]  # the name of a shard's method, and its arguments
Name = tuple[str, int]  # of a set of shards, and of a partition

_SECONDS_BETWEEN_LOOKS = 1.0
# By worker, since several may share a process, and by fit.
_SHARDS: dict[tuple[str, str], dict[Name, ShardServer]] = {}


class Answer(NamedTuple):
    """What a worker made of a question: a value for the ``parts`` that it holds, or an error."""

    parts: list[int]
    value: Any = None
    error: Exception | None = None


def _is_news(record: logging.LogRecord) -> bool:
    return record.args != (answer_trainer.__name__,)  # Dask would log every round trip


def install(
    key: str, group: str, make: Callable[..., ShardServer], journal: Sequence[Call],
    number: int, *partition: Any,
) -> str:  # fmt: skip
    """Make a shard, bring it up to date, and keep it on this worker, whose address is returned."""
    worker = get_worker()
    shard = make(*partition, worker.state.nthreads)
    if journal:
        _answer([shard], journal, None)
    fresh: dict[Name, ShardServer] = {}
    shards = _SHARDS.setdefault((worker.address, key), fresh)
    shards[group, number] = shard
    if shards is fresh:
        logging.getLogger("distributed.worker").addFilter(_is_news)
        worker.loop.add_callback(_outlive_no_client, worker, key, shards)
    return worker.address


async def _outlive_no_client(worker: Any, key: str, shards: dict[Name, ShardServer]) -> None:
    """A mistake here costs only time: the trainer makes anew whatever it finds missing."""
    misses = 0
    while misses < 3 and _SHARDS.get((worker.address, key)) is shards:
        await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
        try:
            holders = await worker.scheduler.who_has(keys=[key])
        except (OSError, RuntimeError):
            holders = {}
        misses = 0 if holders.get(key) else misses + 1
    if _SHARDS.get((worker.address, key)) is shards:
        forget(key, worker)


def forget(key: str, dask_worker: Any) -> None:
    """Drop the shards of a fit."""
    _SHARDS.pop((dask_worker.address, key), {}).clear()


def _answer(shards: list[ShardServer], calls: Sequence[Call], combine: Callable | None) -> Any:
    answers: list[Any] = []
    for shard in shards:
        for method, *arguments in calls:
            last = getattr(shard, method)(*aligned(arguments))
        answers.append(last)
        if combine is not None:
            answers = [combine(answers)]
    return answers


async def answer_trainer(
    key: str,
    group: str,
    homes: dict[str, list[int]],
    calls: Sequence[Call],
    combine: Callable | None,
    dask_worker: Any,
) -> Answer:
    """Make the calls on this worker's shards. Their last answers are listed, or else combined."""
    held = dict(_SHARDS.get((dask_worker.address, key), {}))
    parts = [part for part in homes.get(dask_worker.address, []) if (group, part) in held]
    try:
        shards = [held[group, part] for part in parts]
        return Answer(parts, await asyncio.to_thread(_answer, shards, calls, combine))
    except Exception as error:  # whatever else reaches the trainer is a fault of the worker's
        return Answer(parts, error=error)
