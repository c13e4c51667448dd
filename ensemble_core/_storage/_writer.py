"""From a model to the two sections of its file: a JSON structure, and the bytes of its arrays."""

import json
import math
from typing import Any

import numpy as np

from . import _calibration, _foreign, _functions, _helpers, _pandas, _scorers, _sklearn, _values
from ._checks import without_callbacks
from ._foreign import UnstorableError
from ._reader import MAX_DEPTH
from ._stored import Stored, is_own

_LITERALS = frozenset({type(None), bool, int, str})


def _codecs(value: Any) -> list[_values.Codec | None]:
    if isinstance(value, type):
        return [_values.NUMBER_TYPE, _sklearn.CLASS]
    if isinstance(value, np.generic):
        return [_values.SCALAR]
    if isinstance(value, np.dtype):
        return [_values.DTYPE]
    plain = _values.CODECS.get(type(value)) or _pandas.codec_for(type(value))
    return [plain, _sklearn.INSTANCE, _calibration.CODEC, *_scorers.CODECS, *_functions.CODECS]


class Writer:
    """Numbers each value as it is finished, so that a later use is a reference back to it.

    ``foreign`` collects the names that a reader must trust.
    """

    def __init__(self) -> None:
        self.data: list[bytes] = []
        self.foreign: set[str] = set()
        self._finished: dict[int, tuple[int, Any]] = {}  # the value keeps its id in use
        self._n_finished = 0
        self._open: set[int] = set()
        self._trail: list[str] = []

    def structure(self, model: Any) -> bytes:
        """Encode the model, and fill ``data``."""
        try:
            node = self._write(model)
        except UnstorableError as error:
            place = f" (found in {' > '.join(self._trail)})" if self._trail else ""
            message = f"This {type(model).__name__} cannot be saved{place}: {error}"
            raise UnstorableError(message) from error.__cause__
        document = {"trusted": sorted(self.foreign), "model": node}
        return json.dumps(document, separators=(",", ":"), allow_nan=False).encode()

    def _write(self, value: Any) -> Any:
        if type(value) in _LITERALS or (type(value) is float and math.isfinite(value)):
            return value
        key = id(value)
        if key in self._finished:
            return ["ref", self._finished[key][0]]
        if key in self._open:
            raise UnstorableError(f"a {type(value).__name__} contains itself.")
        if len(self._open) >= MAX_DEPTH:
            raise UnstorableError(f"it is nested more than {MAX_DEPTH} deep.")
        self._open.add(key)
        node = self._node(value)
        self._open.remove(key)
        self._finished[key] = self._n_finished, value
        self._n_finished += 1
        return node

    def _node(self, value: Any) -> Any:
        if type(value) is dict and all(type(key) is str for key in value):
            return self._entries(value)
        if type(value) is bytes:
            self.data.append(value)
            return ["bytes", len(value)]
        if type(value) in (np.ndarray, np.memmap):
            return self._array(value)
        if isinstance(value, Stored):
            return self._stored(value)
        if (state := _helpers.state_of(value)) is not None:
            return ["object", type(value).__name__, self._write(state)]
        for codec in _codecs(value):
            if codec is not None and (parts := codec.split(value)) is not None:
                return [codec.tag, *map(self._write, parts)]
        names, archive = _foreign.dump(value)
        self.foreign.update(names)
        return ["skops", self._write(names), self._write(archive)]

    def _entries(self, entries: dict[str, Any]) -> dict[str, Any]:
        node = {}
        for key, value in entries.items():
            self._trail.append(key)
            node[key] = self._write(value)
            self._trail.pop()
        return node

    def _stored(self, value: Stored) -> list[Any]:
        if not is_own(value):
            raise UnstorableError(
                f"{_foreign.name_of(value)} is a subclass of one of our classes, and a model file "
                "cannot hold its code. Use pickle for it."
            )
        state = without_callbacks(value.__getstate__())
        state = {key: item for key, item in state.items() if key not in value._unsaved}
        return ["object", value._stored_name, self._write(state)]

    def _array(self, array: np.ndarray) -> list[Any]:
        if array.dtype.kind in "OT":
            tag = "objects" if array.dtype.kind == "O" else "strings"
            return [tag, *map(self._write, [[*array.shape], *array.flat])]
        if not _values.is_plain_dtype(array.dtype):
            raise UnstorableError(f"it holds an array of the type {array.dtype}.")
        order: Any = "F" if array.flags.fnc else "C"
        self.data.append(array.tobytes(order))
        return ["array", array.dtype.str, order, *array.shape]
