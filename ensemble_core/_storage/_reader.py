"""From the two sections of a file to a model, in time and memory that the file's size bounds."""

import json
import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator

from . import _calibration, _foreign, _functions, _pandas, _scorers, _sklearn, _values
from ._checks import check_attributes, check_counts, most_things
from ._stored import FORMAT_VERSION, Stored, migrated, rebuild, require, restore

MAX_DEPTH = 120
_MAX_AXES = 8
# A reference counts as all that it stands for, since ``clone`` or a nested vote would visit it all.
_VALUES_PER_BYTE, _FREE_VALUES = 100, 100_000

_JOINS = {
    codec.tag: codec.join
    for codec in (
        *_values.CODECS.values(),
        *(_values.SCALAR, _values.DTYPE, _values.NUMBER_TYPE, _sklearn.CLASS),
        *(*_pandas.CODECS, *_functions.CODECS, *_scorers.CODECS, _calibration.CODEC),
    )
}
_TREE_KEYS = ["n_features", "n_classes", "pooling", "nodes"]
_NODES_KEYS = ["n_nodes", "width", "data"]
_TREE_HEIGHT = 4  # the object, its state, the nodes and their bytes
_NOT_BRACKETS = bytes(set(range(256)) - set(b'[]{}"'))


def _parse(text: bytes) -> Any:
    """Measure the depth first: the parser recurses, on a stack that may be small."""
    marks = text.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_BRACKETS)
    codes = np.frombuffer(marks, np.uint8)
    is_quote = codes == ord('"')
    brackets = codes[~(is_quote | np.logical_xor.accumulate(is_quote))]
    steps = (brackets & 2).astype(np.int8) - 1  # the opening ones have this bit
    require(steps.cumsum().max(initial=0) <= MAX_DEPTH + 2, "nesting")
    return json.loads(text.decode("ascii"))


def _is_plain_tree(state: Any) -> bool:
    """Tell whether a tree's state is as ``save`` writes it: literals, one list and one run."""
    if type(state) is not dict or [*state] != _TREE_KEYS:
        return False
    n_features, classes, pooling, nodes = state.values()
    if type(nodes) is not dict or [*nodes] != _NODES_KEYS:
        return False
    n_nodes, width, data = nodes.values()
    return (
        type(classes) is type(data) is list
        and len(data) == 2
        and (classes[0], data[0]) == ("list", "bytes")
        and {int}.issuperset(map(type, [n_features, n_nodes, width, data[1], *classes[1:]]))
        and (pooling is None or type(pooling) is str)
    )


class Reader:
    """Reads one file. Arrays take their bytes from ``data`` in turn, so none is used twice."""

    def __init__(
        self, version: int, structure: bytes, data: memoryview, trusted: frozenset[str]
    ) -> None:
        self._version, self._structure, self._data = version, structure, data
        self._trusted = trusted
        self._size = len(structure) + len(data)
        self._position = 0
        # Each value, its weight, its height, and whether it is or holds an estimator.
        self._finished: list[tuple[Any, int, int, bool]] = []
        self._weight = self._height = self._n_estimators = 0
        self._most_weight = _FREE_VALUES + _VALUES_PER_BYTE * self._size

    def model(self) -> Any:
        """Return the model; a fault raises an exception of any type."""
        document = _parse(self._structure)
        if unknown := sorted(set(document["trusted"]) - self._trusted):
            raise _foreign.UntrustedError(
                "The file holds objects that cannot be checked. If you trust its author, and have "
                f"read these names, pass trusted={unknown}."
            )
        model = self._read(document["model"])
        require(self._position == len(self._data) and isinstance(model, BaseEstimator), "contents")
        return model

    def _read(self, node: Any) -> Any:
        weight, height, n_estimators = self._weight, self._height, self._n_estimators
        self._weight, self._height = weight + len(node), 0
        is_entries = type(node) is dict
        for key, part in node.items() if is_entries else enumerate(node):
            if type(part) is list:
                if part[0] == "ref":
                    node[key] = self._follow(part[1])
                elif part[0] == "object" and part[1] == "Tree" and _is_plain_tree(*part[2:]):
                    node[key] = self._plain_tree(part[2])
                else:
                    node[key] = self._read(part)
            elif type(part) is dict:
                node[key] = self._read(part)
        own_height = self._height + 1
        if own_height > MAX_DEPTH or self._weight > self._most_weight:
            require(False, "nesting, which is too deep or repeats too much")
        if is_entries:
            value = node
        elif node[0] in _JOINS:
            value = _JOINS[node[0]](*node[1:])
        else:
            value = self._MAKERS[node[0]](self, *node[1:])
        has_estimator = self._n_estimators > n_estimators
        if not has_estimator and isinstance(value, Stored):
            self._weight = weight + 1  # nothing walks into a tree or a schema
        self._finished.append((value, self._weight - weight, own_height, has_estimator))
        self._height = height if height > own_height else own_height
        return value

    def _plain_tree(self, state: dict[str, Any]) -> Any:
        """Do for a tree's five values at once what ``_read`` does; most of a file is trees."""
        weight, nodes = self._weight, state["nodes"]
        classes = state["n_classes"] = state["n_classes"][1:]
        data = nodes["data"] = bytes(self._take(nodes["data"][1]))
        require(0 <= state["n_features"] <= most_things(self._size), "n_features")
        tree = restore("Tree", self._version, state)
        of_classes, of_data = len(classes) + 1, len(data) // 8 + 2
        self._finished += (
            (classes, of_classes, 1, False),
            (data, of_data, 1, False),
            (nodes, of_data + len(nodes), 2, False),
            (state, of_classes + of_data + len(nodes) + len(state), 3, False),
            (tree, 1, _TREE_HEIGHT, False),
        )
        self._weight = weight + 1
        if self._height < _TREE_HEIGHT:
            self._height = _TREE_HEIGHT
        return tree

    def _follow(self, number: int) -> Any:
        if number < 0:
            require(False, "references")
        value, weight, height, has_estimator = self._finished[number]
        self._weight += weight
        if self._height < height:
            self._height = height
        self._n_estimators += has_estimator
        return value

    def _take(self, n_bytes: int) -> memoryview:
        start, self._position = self._position, self._position + n_bytes
        require(start <= self._position <= len(self._data), "arrays' sizes")
        self._weight += n_bytes // 8
        return self._data[start : self._position]

    def _count(self, shape: Sequence[int]) -> int:
        """An array with no entries must not have more rows than the file has bytes, either."""
        require(len(shape) <= _MAX_AXES and all(type(n) is int and n >= 0 for n in shape), "shapes")
        require(math.prod(filter(None, shape)) <= self._size, "shapes")
        return math.prod(shape)

    def _array(self, type_name: str, order: Any, *shape: int) -> np.ndarray:
        dtype = _values.read_dtype(type_name)
        require(dtype.itemsize <= self._size and order in ("C", "F"), "array types")
        flat = np.frombuffer(self._take(self._count(shape) * dtype.itemsize), dtype).copy()
        if dtype.kind in "bU":
            unit, most = ("u1", 1) if dtype.kind == "b" else (f"{type_name[0]}u4", 0x10FFFF)
            require(flat.view(unit).max(initial=0) <= most, "arrays' values")
        return flat.reshape(shape, order=order)

    def _objects(self, shape: list[int], *items: Any, of: type = object) -> np.ndarray:
        require(self._count(shape) == len(items), "shapes")
        require(of is object or all(isinstance(item, of) for item in items), "strings")
        return np.fromiter(items, object, len(items)).reshape(shape)

    def _object(self, kind: str, state: dict[str, Any]) -> Any:
        kind, state = migrated(kind, self._version, state)
        check_counts(state, self._size)
        value = rebuild(kind, FORMAT_VERSION, state)
        held = vars(value)
        check_attributes(type(value), {name: held[name] for name in state if name in held})
        self._n_estimators += isinstance(value, BaseEstimator)
        return value

    def _library_object(self, path: str, state: dict[str, Any]) -> Any:
        check_counts(state, self._size)
        self._n_estimators += 1
        return _sklearn.INSTANCE.join(path, state)

    _MAKERS: ClassVar[dict[str, Callable[..., Any]]] = {
        "bytes": lambda self, size: bytes(self._take(size)),
        "array": _array,
        "objects": _objects,
        "strings": lambda self, *parts: self._objects(*parts, of=str).astype("T"),
        "object": _object,
        "sklearn": _library_object,
        "skops": lambda self, names, archive: _foreign.load(names, archive, self._trusted),
    }
