"""Shards on Dask workers, as a trainer sees them, and their recovery from faults."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np

from .._data import Schema
from .._gbdt.binning import Bins
from .._gbdt.model import Booster
from .._gbdt.objective import Objective
from .._gbdt.shard import ShardCalls
from .._native import _sums
from .._native._remote import ShardServer
from .._storage import aligned
from .._utils.typing import Floats, Ints, Mask
from . import _worker
from ._pieces import Piece, Pieces
from ._session import tasks
from ._worker import Answer, Call

_LASTING = ("follow", "add_leaves")  # the calls whose effect outlasts a round
_MOST_TRIES = 5


def _add(parts: list[Ints]) -> Ints:
    return reduce(lambda total, part: np.add(total, part, out=total), parts)


class ShardSpec(NamedTuple):
    """All that it takes to make a shard of a partition."""

    schema: Schema
    bins: Bins
    objective: Objective
    start: Booster
    n_jobs: int | None

    def server(self, given: Any, piece: Piece, first_row: int, n_cores: int) -> ShardServer:
        """Bin the rows. "Every core" is ``n_cores``, the threads of the worker."""
        n_jobs = self.n_jobs
        if n_jobs is None or n_jobs < 0:
            n_jobs = max(1, n_cores + 1 + (n_jobs or -1))
        dataset = piece.dataset(given, self.schema).binned(aligned(self.bins), n_jobs)
        objective = self.objective.compiled()
        return ShardServer(dataset.shards(objective, self.start, n_jobs, first_row))


class WorkerShards(ShardCalls):
    """One shard for each partition, on whichever worker read it.

    A journal lists the calls that would bring a new shard up to date. A shard that is lost is made
    anew from it, and asked the last question alone, so the trainer never learns of a fault. A call
    that has no answer travels with the next question.
    """

    def __init__(self, pieces: Pieces, spec: ShardSpec) -> None:
        self._pieces, self._spec, self._session = pieces, spec, pieces.session
        self._group = uuid4().hex
        self._homes: dict[int, str] = {}
        self._past_rounds: list[Call] = []
        self._this_round: list[Call] = []
        self._unsent: list[Call] = []

    def differentiate(self) -> Ints:
        sums = self._ask(_sums.merged, "differentiate")
        self._past_rounds += [call for call in self._this_round if call[0] in _LASTING]
        self._this_round = [("differentiate",)]
        return sums

    def sum_loss(self) -> Ints:
        return self._ask(_sums.merged, "sum_loss")

    def sample(self, seed: int, bound: float) -> None:
        self._tell("sample", seed, bound)

    def start_tree(
        self, output: int, is_allowed: Mask | None, scales: tuple[float, float, int]
    ) -> None:
        self._tell("start_tree", output, is_allowed, scales)

    def histograms(self, steps: Ints, sides: Mask) -> Ints:
        if not steps[:, 4:].any():  # the last splits need none
            self._tell("histograms", steps, sides)
            return np.empty(0, np.int64)
        histograms = self._ask(_add, "histograms", steps, sides)
        self._this_round.append(("histograms", steps, sides))
        return histograms

    def sum_leaves(self, leaves: Ints) -> Ints:
        return self._ask(_sums.merged, "sum_leaves", leaves)

    def follow(self, steps: Ints, sides: Mask, leaves: Ints) -> None:
        self._tell("follow", steps, sides, leaves)

    def add_leaves(self, output: int, values: Floats) -> None:
        self._tell("add_leaves", output, values)

    def _tell(self, *call: Any) -> None:
        self._this_round.append(call)
        self._unsent.append(call)

    def _ask(self, combine: Callable[[list[Ints]], Ints], *call: Any) -> Ints:
        unsent, self._unsent = self._unsent, []
        answers = self._send(list(self._homes), [*unsent, call], combine) if self._homes else []
        for _ in range(_MOST_TRIES):
            answered = {number for answer in answers for number in answer.parts}
            lost = [number for number in range(len(self._pieces)) if number not in answered]
            if not lost:
                first, *others = (answer.value[0] for answer in answers)
                return combine([first.copy(), *others])
            self._make(lost)
            answers += self._send(lost, [call], combine)
        raise RuntimeError(
            f"Workers died {_MOST_TRIES} times over one step of the fit. If their logs show that "
            "they ran out of memory, add workers or memory."
        )

    def _send(self, parts: list[int], calls: list[Call], combine: Callable | None) -> list[Answer]:
        homes: dict[str, list[int]] = {}
        for number in parts:
            homes.setdefault(self._homes[number], []).append(number)
        # Every live worker is asked: naming a dead one would wait for a connection to time out.
        replies = self._session.client.run(
            _worker.answer_trainer, self._session.key, self._group, homes, calls, combine,
            on_error="return",
        )  # fmt: skip
        for reply in replies.values():
            error = reply.error if isinstance(reply, Answer) else reply
            if error is not None and not (error is reply and isinstance(error, OSError)):
                raise error
        return aligned(
            [each for each in replies.values() if isinstance(each, Answer) and each.parts]
        )

    def _make(self, numbers: list[int]) -> None:
        pieces, journal = self._pieces, [*self._past_rounds, *self._this_round]
        made = self._session.start(
            tasks(
                partial(
                    _worker.install, self._session.key, self._group, self._spec.server, journal
                ),
                numbers,
                [pieces.given[number] for number in numbers],
                [pieces.held[number] for number in numbers],
                [pieces.firsts[number] for number in numbers],
            )
        )
        pieces.let_go()
        self._homes.update(zip(numbers, self._session.gather(made), strict=True))
