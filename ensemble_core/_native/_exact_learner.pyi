from typing import Any

from ._grower import TreeGrower
from ._learner import TreeLearner
from ._shard import Shard

class ExactLearner(TreeLearner):
    def __init__(
        self,
        training: Shard,
        grower: TreeGrower,
        is_second_order: bool,
        prune: Any,
        weighs_by_hessian: bool = False,
    ) -> None: ...
