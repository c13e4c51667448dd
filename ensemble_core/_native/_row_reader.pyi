from collections.abc import Callable, Iterable
from typing import Any

class RowReader:
    def __init__(
        self,
        columns: Iterable[tuple[str, bool, dict[Any, int] | None, Callable[[str], float] | None]],
    ) -> None: ...
    def read(self, rows: list[Any]) -> tuple[Any, set[int]]: ...
