"""UBJSON as XGBoost reads it, with every length in 64 bits. py-ubjson would write fewer."""

import struct
from typing import Any

import numpy as np

_MARKERS = {"f4": b"d", "i1": b"i", "u1": b"U", "i4": b"l", "i8": b"L"}


def _integer(value: int) -> bytes:
    return b"L" + struct.pack(">q", value)


def _text(value: str) -> bytes:
    data = value.encode()
    return _integer(len(data)) + data


def encode(value: Any) -> bytes:
    """Encode dicts, lists, arrays, strings and ints."""
    if isinstance(value, dict):
        return b"{" + b"".join(_text(key) + encode(item) for key, item in value.items()) + b"}"
    if isinstance(value, list):
        return b"[#" + _integer(len(value)) + b"".join(map(encode, value))
    if isinstance(value, np.ndarray):
        header = b"[$" + _MARKERS[value.dtype.str[1:]] + b"#" + _integer(len(value))
        return header + value.astype(value.dtype.newbyteorder(">")).tobytes()
    return b"S" + _text(value) if isinstance(value, str) else _integer(value)
