"""Plain functions among scikit-learn's callbacks."""

import inspect
from collections.abc import Callable
from typing import Any

from sklearn.callback import FitCallback


class FunctionCallback(FitCallback):
    """Lets a function stand in scikit-learn's list. ``Progress`` calls it, and not these hooks."""

    def __init__(self, function: Callable[[int, float | None], Any]) -> None:
        self.function = function

    def setup(self, estimator: Any, context: Any) -> None:
        """Do nothing."""

    teardown = on_fit_task_begin = on_fit_task_end = setup


def wrapped(callback: Any) -> Any:
    """Wrap a function, and leave anything else for scikit-learn to judge."""
    if isinstance(callback, FitCallback | type) or not callable(callback):
        return callback
    try:
        inspect.signature(callback).bind(1, None)
    except TypeError as error:
        raise TypeError(
            f"A function that is a callback is called as function(step, score), but {callback!r} "
            f"cannot be: {error}."
        ) from None
    return FunctionCallback(callback)


def unwrapped(callback: Any) -> Any:
    """Undo ``wrapped``."""
    return callback.function if isinstance(callback, FunctionCallback) else callback
