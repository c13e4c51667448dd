"""An ONNX graph that is written one operator at a time."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._utils.extras import require

ML = "ai.onnx.ml"
_OPSETS = {"": 21, ML: 5}
_IR_VERSION = 10  # the oldest that has these opsets, so that most runtimes load the file
_ROWS = "rows"


class Graph:
    """Values are known by their names. An operator takes names, and arrays as constants.

    A graph that ``is_old`` keeps to opset 3 of ``ai.onnx.ml``. The other operators are used only in
    ways that mean the same from opset 13 on.
    """

    def __init__(self, is_old: bool = False) -> None:
        self.is_old = is_old
        self._onnx = require("onnx", "onnx", "to_onnx")
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []
        self._names = {""}  # to ONNX, this one means an input that is left out

    def reserve(self, name: str) -> str:
        """Take a name, with underscores added until it is new."""
        while name in self._names:
            name += "_"
        self._names.add(name)
        return name

    def _fresh(self, stem: str) -> str:
        return self.reserve(f"{stem}/{len(self._names)}")

    def _code(self, dtype: DTypeLike) -> int:
        return self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))

    def _declared(self, name: str, dtype: DTypeLike, row_shape: Sequence[int]) -> Any:
        return self._onnx.helper.make_tensor_value_info(
            name, self._code(dtype), [_ROWS, *row_shape]
        )

    def input(self, name: str, dtype: DTypeLike, row_shape: Sequence[int] = ()) -> str:
        """Declare an input under a reserved name. The dtype of strings is ``object``."""
        self._inputs.append(self._declared(name, dtype, row_shape))
        return name

    def output(
        self, name: str, value: str, dtype: DTypeLike, row_shape: Sequence[int] = ()
    ) -> None:
        """Declare a value to be the output of a reserved name."""
        self._nodes.append(self._onnx.helper.make_node("Identity", [value], [name]))
        self._outputs.append(self._declared(name, dtype, row_shape))

    def _value(self, given: Any) -> str:
        if isinstance(given, str):
            return given
        name = self._fresh("constant")
        self._constants.append(self._onnx.numpy_helper.from_array(np.asarray(given), name))
        return name

    def _attribute(self, given: Any) -> Any:
        return self._onnx.numpy_helper.from_array(given) if isinstance(given, np.ndarray) else given

    def apply(self, operator: str, *inputs: Any, domain: str = "", **attributes: Any) -> str:
        """Add an operator, and return its first output. An array attribute becomes a tensor."""
        values, name = [self._value(each) for each in inputs], self._fresh(operator)
        attributes = {key: self._attribute(each) for key, each in attributes.items()}
        names = [name, self._fresh("indices")] if operator == "TopK" else [name]
        node = self._onnx.helper.make_node(operator, values, names, domain=domain, **attributes)
        self._nodes.append(node)
        return name

    def cast(self, value: str, dtype: DTypeLike) -> str:
        """Convert a value to another type."""
        return self.apply("Cast", value, to=self._code(dtype))

    def columns(self, value: str, which: int | NDArray[Any]) -> str:
        """Return ``value[:, which]``."""
        return self.apply("Gather", value, np.asarray(which, np.int64), axis=1)

    def as_column(self, value: str) -> str:
        """Return ``value[:, None]``."""
        return self.apply("Reshape", value, np.array([-1, 1], np.int64))

    def largest(self, value: str) -> str:
        """Return each row's largest entry, as a column."""
        return self.apply("TopK", value, np.array([1], np.int64))

    def row_sums(self, value: str) -> str:
        """Sum over the second axis, and keep it."""
        return self.apply("ReduceSum", value, np.array([1], np.int64))

    def first_true(self, marks: str) -> str:
        """Return the first place in each row where a boolean value holds."""
        return self.apply("ArgMax", self.cast(marks, np.int32), axis=1, keepdims=0)

    def parts_for(self, values: Iterable[str]) -> tuple[list[Any], list[Any]]:
        """Return the nodes, in order, and the constants that some values depend on."""
        needed, nodes = set(values), []
        for node in reversed(self._nodes):
            if not needed.isdisjoint(node.output):
                needed.update(node.input)
                nodes.append(node)
        return nodes[::-1], [each for each in self._constants if each.name in needed]

    def model(self, title: str, version: str) -> Any:
        """Return the finished ``ModelProto``."""
        helper = self._onnx.helper
        nodes, constants = self.parts_for(each.name for each in self._outputs)
        graph = helper.make_graph(nodes, title, self._inputs, self._outputs, constants)
        return helper.make_model(
            graph,
            opset_imports=[helper.make_opsetid(*each) for each in _OPSETS.items()],
            ir_version=_IR_VERSION,
            producer_name="ensemble_core",
            producer_version=version,
        )
