"""How to grow one tree, for both growers."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils.params import INT32_MAX


@dataclass(frozen=True)
class TreeConfig:
    """How to grow a tree. Sizes are counts, and None is no limit.

    ``criterion`` is a key of ``CRITERIA``. The fields from ``reg_lambda`` to ``min_child_weight``
    belong to "newton", the second-order gain.
    ``max_leaf_nodes`` makes the growth best first, within each depth if ``level_by_level``.
    ``features_per_level`` are drawn from a tree's features, and ``max_features`` from those.
    ``interaction_sets`` is a mask of features for each set; a feature in no set is never used.
    ``rarity`` makes trees that isolate: what a node did not see follows its rarest category, or
    its lighter child. Entry j says where a categorical column j has the rank of each code, that of
    missing values included, and then those codes from the rarest on.
    """

    criterion: str
    random_splits: bool = False
    max_depth: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: int | None = None
    features_per_level: int | None = None
    max_leaf_nodes: int | None = None
    level_by_level: bool = False
    rarity: NDArray[np.int64] | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    monotonic_cst: NDArray[np.int8] | None = None
    interaction_sets: NDArray[Any] | None = None
    reg_lambda: float = 0.0
    reg_alpha: float = 0.0
    leaf_penalty: float = 0.0
    max_delta_step: float | None = None
    min_child_weight: float = 0.0

    def _limits(self) -> dict[str, Any]:
        limits = dict(vars(self))
        for name in ("max_depth", "max_features", "features_per_level"):
            limits[name] = INT32_MAX if limits[name] is None else limits[name]
        for name in ("max_depth", "max_features", "min_samples_split", "min_samples_leaf"):
            limits[name] = min(limits[name], INT32_MAX)
        limits["max_leaf_nodes"] = min(self.max_leaf_nodes or 0, INT32_MAX)
        limits["max_delta_step"] = self.max_delta_step or math.inf
        return limits

    def _interaction_masks(self, n_features: int) -> NDArray[np.uint8] | None:
        if self.interaction_sets is None or len(self.interaction_sets) == 0:
            return None
        return np.ascontiguousarray(self.interaction_sets != 0, np.uint8).reshape(-1, n_features)
