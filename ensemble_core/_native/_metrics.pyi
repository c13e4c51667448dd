from collections.abc import Callable
from typing import Any

from ._objective import Objective
from ._shard import Shard, Shards

class Metric:
    def __init__(self, rows: Shards, objective: Objective, by_output: bool = False) -> None: ...

class SampleLoss(Metric):
    def __init__(self, shard: Shard, is_inside: bool) -> None: ...

class FunctionMetric(Metric):
    def __init__(self, function: Callable[[], float]) -> None: ...

class NamedMetric(Metric):
    def __init__(self, shard: Shard, name: str, level: float) -> None: ...

def score_of(name: str, y: Any, p: Any, weights: Any, level: float = 0.5) -> float: ...
