"""The names of ``xgboost.core``, and the global settings, none of which changes a result here."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .._parameters import look_up
from ._booster import Booster as Booster
from ._matrix import DataIter as DataIter
from ._matrix import DMatrix as DMatrix
from ._matrix import QuantileDMatrix as QuantileDMatrix

XGBoostError = ValueError
_CONFIG: dict[str, Any] = {"verbosity": 1, "use_rmm": False, "use_cuda_async_pool": False}


def get_config() -> dict[str, Any]:
    """Return the global settings.

    Examples
    --------
    >>> get_config()["use_rmm"]
    False
    """
    return dict(_CONFIG)


def set_config(**settings: Any) -> None:
    """Change global settings. They steer only XGBoost's logging and its GPU memory.

    Examples
    --------
    >>> set_config(verbosity=1)
    """
    for name in settings:
        look_up(_CONFIG, "setting", name)
    _CONFIG.update(settings)


@contextmanager
def config_context(**settings: Any) -> Iterator[None]:
    """Change global settings within a block.

    Examples
    --------
    >>> with config_context(verbosity=0):
    ...     get_config()["verbosity"]
    0
    """
    before = get_config()
    set_config(**settings)
    try:
        yield
    finally:
        set_config(**before)
