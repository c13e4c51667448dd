"""Out-of-band buffers, such as Dask's, can lie at any offset, which compiled code may not read."""

from operator import is_
from typing import Any

import numpy as np

_MAY_HOLD_ARRAYS = (np.ndarray, dict, list, tuple)


def aligned(value: Any) -> Any:
    """Copy each misaligned array, however deep in lists, tuples and dicts.

    What holds none is returned itself. Other objects see to their own arrays when unpickled.
    """
    return _aligned(value, {})


def _aligned(value: Any, seen: dict[int, Any]) -> Any:
    if not isinstance(value, _MAY_HOLD_ARRAYS):
        return value
    if id(value) not in seen:
        seen[id(value)] = value  # a list may hold itself
        seen[id(value)] = _mended(value, seen)
    return seen[id(value)]


def _mended(value: Any, seen: dict[int, Any]) -> Any:
    if isinstance(value, np.ndarray):
        return value if value.flags.aligned else value.copy(order="K")
    kind = type(value)
    if kind not in _MAY_HOLD_ARRAYS and not hasattr(kind, "_make"):  # which a named tuple has
        return value
    old = value.values() if kind is dict else value
    new = [_aligned(item, seen) for item in old]
    if all(map(is_, new, old)):
        return value
    return getattr(kind, "_make", kind)(zip(value, new, strict=True) if kind is dict else new)
