from typing import Any

from ._learner import TreeLearner
from ._metrics import Metric
from ._objective import Objective
from ._shard import Shards

class Trainer:
    n_rounds: int
    train_loss: float
    first_sample_loss: float
    has_gradient: bool
    dropout: Any
    learning_rate: float
    def __init__(
        self,
        objective: Objective,
        training: Shards,
        learners: list[TreeLearner],
        config: Any,
        features_per_tree: int,
        n_rounds: int,
    ) -> None: ...
    def differentiate_now(self) -> None: ...
    def add_eval_set(self, rows: Shards) -> None: ...
    def add_metric(self, metric: Metric | None) -> int: ...
    def measure_first_sample(self, metric: Metric) -> None: ...
    def measure_now(self) -> list[float]: ...
    def take_trees(self) -> tuple[list[tuple[Any, ...]], list[float]]: ...
