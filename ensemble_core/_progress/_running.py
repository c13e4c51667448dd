"""Keep a growing model's answer for the training rows, so that scoring each step is linear."""

import weakref
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Model = TypeVar("Model")
Extend = Callable[[int, Any], Any]


class Running:
    """A sum over the steps of one fit for one ``X``, which is brought up to date when asked for.

    Models hold it weakly: those that outlive their step, or the fit, predict in the usual way.
    """

    def __init__(self, X: Any) -> None:
        self._X = X
        self._n_added, self._sum = 0, None
        self._latest: tuple[int, Hashable, Extend] | None = None

    def lend(self, model: Model, n_steps: int, extend: Extend, key: Hashable = None) -> Model:
        """Let ``model._known(X, key)`` return the sum of ``n_steps``, or None for other arguments.

        ``extend(first, sum)`` returns a new sum with the steps from ``first`` on; at first the sum
        is None. ``key`` is whatever else the sum depends on, and a callback might change.
        """
        self._latest = n_steps, key, extend
        own = weakref.ref(self)

        def known(X: Any, key: Hashable = None) -> Any:
            running = own()
            return None if running is None else running._answer(X, n_steps, key)

        vars(model)["_known"] = known
        return model

    def _answer(self, X: Any, n_steps: int, key: Hashable) -> Any:
        if self._latest is None or X is not self._X or self._latest[:2] != (n_steps, key):
            return None
        if self._n_added < n_steps:
            self._n_added, self._sum = n_steps, self._latest[2](self._n_added, self._sum)
        return self._sum
