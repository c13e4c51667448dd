"""The damped Poisson steps that XGBoost and LightGBM share."""

import math
from dataclasses import replace

from ..boosting._driver import Config

DAMPING = 0.7


def damped(config: Config, damping: float = DAMPING) -> Config:
    """Return the configuration that acts as if each Poisson Hessian were ``exp(damping)`` times.

    Leaves and gains shrink by that factor, so every limit on them, or on Hessians, is rescaled.
    """
    if config.loss.kind != "poisson":
        return config
    factor, growth = math.exp(min(damping, 100.0)), config.growth
    growth = replace(
        growth,
        reg_lambda=growth.reg_lambda / factor,
        min_child_weight=growth.min_child_weight / factor,
        leaf_penalty=growth.leaf_penalty * factor,
        max_delta_step=growth.max_delta_step and growth.max_delta_step * factor,
    )
    return replace(config, growth=growth, learning_rate=config.learning_rate / factor)
