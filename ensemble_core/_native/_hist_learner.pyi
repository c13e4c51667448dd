from typing import Any

from ._learner import TreeLearner
from ._shard import Shards

class HistLearner(TreeLearner):
    def __init__(self, training: Shards, bins: Any, config: Any, n_threads: int) -> None: ...
