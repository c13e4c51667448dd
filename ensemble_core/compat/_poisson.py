"""The damped Poisson steps that XGBoost and LightGBM share."""

import math
from dataclasses import replace

from .._gbdt.config import Config

DAMPING = 0.7


def damped(config: Config, damping: float = DAMPING) -> Config:
    """Return the configuration that acts as if each Poisson Hessian were ``exp(damping)`` times.

    Leaves and gains shrink by that factor, so every limit on them, or on Hessians, is rescaled.
    """
    if config.objective.loss != "poisson":
        return config
    factor, tree_config = math.exp(min(damping, 100.0)), config.tree_config
    tree_config = replace(
        tree_config,
        reg_lambda=tree_config.reg_lambda / factor,
        min_child_weight=tree_config.min_child_weight / factor,
        leaf_penalty=tree_config.leaf_penalty * factor,
        max_delta_step=tree_config.max_delta_step and tree_config.max_delta_step * factor,
    )
    return replace(config, tree_config=tree_config, learning_rate=config.learning_rate / factor)
