"""Shards on Dask workers, as the boosting driver sees them, and their recovery from faults."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any
from uuid import uuid4

import numpy as np

from .._data import Schema
from .._gbdt import Shard, Shards
from .._native import _sums
from .._storage import aligned
from .._tree.arrays import WeightedTree
from .._utils.typing import Floats, Ints
from . import _worker
from ._pieces import Piece, Pieces
from ._session import tasks
from ._worker import Answer, Call

_LASTING = ("open", "bin")  # the calls whose effect outlasts a round
_MOST_TRIES = 5


def _add(parts: list[Ints]) -> Ints:
    return reduce(lambda total, part: np.add(total, part, out=total), parts)


def _install(
    schema: Schema, key: str, group: str, journal: list[Call],
    number: int, given: Any, piece: Piece, first_row: int,
) -> str:  # fmt: skip
    return _worker.install(key, (group, number), piece.rows(given, schema), first_row, journal)


def _read(schema: Schema, read: Callable, given: Any, piece: Piece, first_row: int) -> Any:
    return read(Shard(piece.rows(given, schema), first_row))


def _combine(combine: Callable[[list[Any]], Any], parts: list[Any]) -> Any:
    return combine(aligned(parts))


class WorkerShards(Shards):
    """One shard for each partition, on whichever worker read it.

    A journal lists the calls that would bring a new shard up to date. A shard that is lost is made
    anew from it, and asked the last question alone, so the driver never learns of a fault.
    """

    def __init__(self, pieces: Pieces, schema: Schema) -> None:
        super().__init__([])
        self._pieces, self._schema, self._session = pieces, schema, pieces.session
        self._group = uuid4().hex
        self._homes: dict[int, str] = {}
        # The journal has three parts, since listing the trees so far is worth it only on a fault.
        self._lasting: list[Call] = []
        self._past_rounds: Callable[[], list[Call]] = list
        self._recent: list[Call] = []
        self._unsent: list[Call] = []

    def tell(self, method: str, *arguments: Any) -> None:
        if method == "bin":  # the features are encoded now, while the shards are made anew
            self._homes = {}
        self._recent.append((method, *arguments))
        self._unsent.append((method, *arguments))

    def settle(self, base: Floats, terms: Callable[[], Sequence[WeightedTree]]) -> None:
        self._lasting += [call for call in self._recent if call[0] in _LASTING]
        self._past_rounds = lambda: [("start", base), ("add_trees", terms())]
        self._recent = []

    def condense(self, read: Callable[[Shard], Any], combine: Callable[[list[Any]], Any]) -> Any:
        pieces = self._pieces
        parts = tasks(partial(_read, self._schema, read), pieces.given, pieces.held, pieces.firsts)
        return self._session.run(tasks(partial(_combine, combine), [parts]))[0]

    def ask(self, method: str, *arguments: Any) -> list[Any]:
        answers = self._ask((method, *arguments), None)
        by_part = {n: v for each in answers for n, v in zip(each.parts, each.value, strict=True)}
        return [by_part[number] for number in sorted(by_part)]

    def total(self, method: str, *arguments: Any) -> Floats:
        answers = self._ask((method, *arguments), _sums.merged)
        return _sums.total([answer.value[0] for answer in answers])

    def add_up(self, method: str, *arguments: Any) -> Ints:
        return reduce(np.add, [each.value[0] for each in self._ask((method, *arguments), _add)])

    def _ask(self, call: Call, combine: Callable | None) -> list[Answer]:
        unsent, self._unsent = self._unsent, []
        answers = self._send(list(self._homes), [*unsent, call], combine) if self._homes else []
        for _ in range(_MOST_TRIES):
            answered = {number for answer in answers for number in answer.parts}
            lost = [number for number in range(len(self._pieces)) if number not in answered]
            if not lost:
                self._recent.append(call)
                return answers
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
            _worker.answer_driver, self._session.key, self._group, homes, calls, combine,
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
        journal = [*self._lasting, *self._past_rounds(), *self._recent]
        pieces, needs_features = self._pieces, any(call[0] == "bin" for call in journal)
        made = self._session.start(
            tasks(
                partial(_install, self._schema, self._session.key, self._group, journal),
                numbers,
                [pieces.given[number] if needs_features else None for number in numbers],
                [pieces.held[number] for number in numbers],
                [pieces.firsts[number] for number in numbers],
            )
        )
        if needs_features:
            pieces.let_go()
        self._homes.update(zip(numbers, self._session.gather(made), strict=True))
