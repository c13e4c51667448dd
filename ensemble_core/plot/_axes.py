"""Where a plot is drawn."""

from typing import Any

from .._utils.extras import require
from .._utils.params import NONE, Rule

AXES = Rule(lambda value: hasattr(value, "get_xlim"), "one matplotlib Axes") | NONE


def axes_for(ax: Any, caller: str, height: float = 4.0) -> Any:
    """Return ``ax``, or the axes of a new pyplot figure that is ``height`` inches tall."""
    if ax is not None:
        return ax
    pyplot = require("matplotlib.pyplot", "plot", f"plot.{caller}")
    return pyplot.figure(figsize=(7.0, height), layout="constrained").subplots()


def count_on(axis: Any) -> None:
    """Put an axis's ticks at whole numbers."""
    axis.get_major_locator().set_params(integer=True)
