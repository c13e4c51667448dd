"""The plain values that a model file holds, each as a tag and some simpler parts."""

import datetime as dt
import re
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from itertools import chain
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from sklearn.utils import Bunch

from ._checks import check_attributes
from ._stored import require

# No structures, no long doubles (which differ between platforms), and no unit of 0 ticks.
_DTYPE = re.compile(
    r"\|(b1|[iu]1|O|S[1-9]\d{0,8})"
    r"|[<>]([iuf][248]|c8|c16|U[1-9]\d{0,7}|[Mm]8(\[([1-9]\d{0,3})?([YMWDhms]|[munpfa]s)\])?)"
)
_LONGEST_RANGE = 1 << 24
_LARGEST_EXPONENT = 10_000
_TWISTER_WORDS = 624
_NUMBERS: list[type] = [float, int, *(np.dtype(code).type for code in "?bhiqBHIQlLefd")]
NUMBER_TYPES = {cls.__name__: cls for cls in _NUMBERS}


class Codec(NamedTuple):
    """``split`` gives the parts of a value, or None if it cannot; ``join`` takes the parts."""

    tag: str
    split: Callable[[Any], Iterable[Any] | None]
    join: Callable[..., Any]


def is_plain_dtype(dtype: np.dtype[Any]) -> bool:
    """Tell whether ``read_dtype`` makes this type from its ``str``."""
    return _DTYPE.fullmatch(dtype.str) is not None


def read_dtype(text: str) -> np.dtype[Any]:
    """Return the type that the text names."""
    require(_DTYPE.fullmatch(text), "array types")
    return np.dtype(text)


def _keys(keys: Sequence[Any]) -> Sequence[Any]:
    """Keys that were chosen to collide would take quadratic time."""
    require(len(keys) <= 64 + 8 * len(set(map(hash, keys))), "keys")
    return keys


def _flat_items(mapping: Any) -> Iterable[Any]:
    return chain.from_iterable(mapping.items())


def _dict(*parts: Any) -> dict[Any, Any]:
    return dict(zip(_keys(parts[::2]), parts[1::2], strict=True))


def _bunch(*parts: Any) -> Bunch:
    entries = _dict(*parts)
    check_attributes(Bunch, entries)
    return Bunch(**entries)


def _range(*parts: int) -> range:
    result = range(*parts)
    require(len(result) <= _LONGEST_RANGE, "ranges")
    return result


def _decimal(text: str) -> Decimal:
    number = Decimal(text)
    require(abs(number.adjusted()) <= _LARGEST_EXPONENT, "decimals")
    return number


def _split_random_state(source: np.random.RandomState) -> Iterable[Any] | None:
    state: Any = source.get_state(legacy=False)
    if state["bit_generator"] != "MT19937":
        return None
    return state["state"]["key"], state["state"]["pos"], state["has_gauss"], state["gauss"]


def _random_state(key: Any, position: int, has_gauss: int, gauss: float) -> np.random.RandomState:
    # NumPy follows the position unchecked, and some draws from all zeros never end.
    is_sound = key.dtype == np.uint32 and key.shape == (_TWISTER_WORDS,) and key[1:].any()
    require(is_sound and 0 <= position <= _TWISTER_WORDS, "random state")
    source = np.random.RandomState(0)
    source.set_state(("MT19937", key, position, has_gauss, gauss))
    return source


def _split_masked(array: Any) -> tuple[Any, Any]:
    mask = np.ma.getmaskarray(array)
    values = array.data.copy()
    values[mask] = 0  # a search leaves these entries uninitialised
    return values, mask


def _masked(values: Any, mask: Any) -> Any:
    are_arrays = type(values) is type(mask) is np.ndarray
    require(are_arrays and mask.dtype == bool and mask.shape == values.shape, "masks")
    return np.ma.MaskedArray(values, mask)


def _fields(*names: str) -> Callable[[Any], list[Any]]:
    return lambda value: [getattr(value, name) for name in names]


def _with_fold(cls: type) -> Callable[..., Any]:
    return lambda *parts: cls(*parts[:-1], fold=parts[-1])


_DAY = ("year", "month", "day")
_CLOCK = ("hour", "minute", "second", "microsecond", "tzinfo", "fold")

CODECS: dict[type, Codec] = {
    list: Codec("list", iter, lambda *items: list(items)),
    tuple: Codec("tuple", iter, lambda *items: items),
    set: Codec("set", iter, lambda *items: set(_keys(items))),
    frozenset: Codec("frozenset", iter, lambda *items: frozenset(_keys(items))),
    dict: Codec("dict", _flat_items, _dict),
    OrderedDict: Codec("ordered_dict", _flat_items, lambda *parts: OrderedDict(_dict(*parts))),
    Bunch: Codec("bunch", _flat_items, _bunch),
    float: Codec("float", lambda number: [repr(number)], float),  # those that JSON lacks
    slice: Codec("slice", _fields("start", "stop", "step"), slice),
    range: Codec("range", _fields("start", "stop", "step"), _range),
    Decimal: Codec("decimal", lambda number: [str(number)], _decimal),
    dt.date: Codec("date", _fields(*_DAY), dt.date),
    dt.time: Codec("time", _fields(*_CLOCK), _with_fold(dt.time)),
    dt.datetime: Codec("datetime", _fields(*_DAY, *_CLOCK), _with_fold(dt.datetime)),
    dt.timedelta: Codec("timedelta", _fields("days", "seconds", "microseconds"), dt.timedelta),
    dt.timezone: Codec("offset", lambda zone: [zone.utcoffset(None)], dt.timezone),
    ZoneInfo: Codec("zone", lambda zone: zone.key and [zone.key], ZoneInfo),
    np.ma.MaskedArray: Codec("masked", _split_masked, _masked),
    np.random.RandomState: Codec("random_state", _split_random_state, _random_state),
}
SCALAR = Codec("scalar", lambda scalar: [np.array([scalar])], lambda array: array.flat[0])
DTYPE = Codec("dtype", lambda dtype: [dtype.str] if is_plain_dtype(dtype) else None, read_dtype)
NUMBER_TYPE = Codec(
    "number_type",
    lambda cls: [cls.__name__] if cls in _NUMBERS else None,
    NUMBER_TYPES.__getitem__,
)
