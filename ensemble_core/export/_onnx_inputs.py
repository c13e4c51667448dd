"""An ONNX graph's inputs, and the table of float64 features that its trees read."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data import EMPTY, INTERVAL, NUMBER, Schema, ends_of
from .._tree.tree_sum import TreeSum
from .._utils.typing import Ints
from ._columns import label_of
from ._graph import ML, Graph

# By the dtype of an input, the values that stand for a missing category and not an unseen one.
_MISSING_KEYS: dict[str, list[Any]] = {"f": [np.nan], "O": ["", "nan", "None", "<NA>"]}
_NOUNS = {"f": "floats", "i": "64-bit integers", "O": "text"}


def _input_type(view: TreeSum, column: int) -> np.dtype[Any]:
    known = view.schema.categories[column]
    if known is None or not len(known):
        return np.dtype(np.float64)
    if known.dtype in (np.float64, np.int64) or all(isinstance(each, str) for each in known):
        return known.dtype
    raise ValueError(
        f"to_onnx cannot express this {view.owner}: the categories of {label_of(view, column)} "
        "are not all text, all float64 or all int64, and an ONNX input has one type."
    )


def _with_whole_ends(intervals: NDArray[Any]) -> dict[str, int]:
    """Map each way to print an interval to its code: pandas writes (0, 10] for (0.0, 10.0]."""
    codes = {}
    for code, text in enumerate(intervals):
        codes[text] = code
        left, right = ends_of(text)
        if left.is_integer() and right.is_integer():
            codes[f"{text[0]}{int(left)}, {int(right)}{text[-1]}"] = code
    return codes


def _codes(
    graph: Graph, values: str, known: NDArray[Any], kind: str, unseen_code: int | None
) -> str:
    """Look categories up by value. Missing and unseen ones get the code after the last.

    Unseen ones get the ``unseen_code`` instead, if there is one.
    """
    keys, codes = known, np.arange(len(known), dtype=np.int64)
    if kind == INTERVAL:
        spellings = _with_whole_ends(known)
        keys, codes = np.array([*spellings], object), np.array([*spellings.values()], np.int64)
    if unseen_code is not None:
        gaps = [gap for gap in _MISSING_KEYS.get(keys.dtype.kind, ()) if gap not in keys]
        keys = np.append(keys, np.array(gaps, keys.dtype))
        codes = np.append(codes, np.full(len(gaps), len(known), np.int64))
    return _look_up(graph, values, keys, codes, len(known) if unseen_code is None else unseen_code)


def _look_up(graph: Graph, values: str, keys: NDArray[Any], codes: Ints, default: int) -> str:
    if not graph.is_old:
        tables = {"keys_tensor": keys, "values_tensor": codes}
        default_tensor = np.array([default], np.int64)
        return graph.apply(
            "LabelEncoder", values, domain=ML, default_tensor=default_tensor, **tables
        )
    if keys.dtype.kind != "f":
        lists = {"keys_int64s" if keys.dtype.kind == "i" else "keys_strings": keys.tolist()}
        lists["values_int64s"] = codes.tolist()
        return graph.apply("LabelEncoder", values, domain=ML, default_int64=default, **lists)
    # The old operator has no float64 keys.
    column = graph.as_column(values)
    is_key = graph.apply("Equal", column, keys)
    is_gap = graph.apply("And", graph.apply("IsNaN", column), np.isnan(keys))
    marks = graph.cast(graph.apply("Or", is_key, is_gap), np.float64)
    found = graph.apply("MatMul", marks, (codes - default).astype(np.float64)[:, None])
    return graph.cast(graph.apply("Add", graph.columns(found, 0), float(default)), np.int64)


def _column_names(graph: Graph, schema: Schema) -> list[str]:
    if schema.names is None:
        return [graph.reserve(f"x{column}") for column in range(schema.n_features)]
    return [graph.reserve(name) for name in schema.names]


class Inputs:
    """What all the trees of a graph read: one float64 ``matrix``, or a vector for each column.

    Unless they are given, the first model to read them declares them.
    """

    def __init__(
        self, graph: Graph, matrix: str = "", columns: Sequence[str] = (), types: Sequence[Any] = ()
    ) -> None:
        self._graph, self.matrix, self.columns, self._types = graph, matrix, columns, list(types)

    def open_for(self, view: TreeSum) -> None:
        """Declare the inputs, or check that they suit one more model."""
        graph, schema = self._graph, view.schema
        types = [_input_type(view, column) for column in range(schema.n_features)]
        if not self._types:
            self._types = types
            if set(schema.kinds) <= {NUMBER, EMPTY} and all(each == np.float64 for each in types):
                self.matrix = graph.input(graph.reserve("X"), np.float64, [schema.n_features])
            else:
                self.columns = list(map(graph.input, _column_names(graph, schema), types))
        if len(types) != len(self._types):
            raise ValueError(
                f"to_onnx cannot express this {view.owner}: it reads {len(types)} columns, but the "
                f"graph has {len(self._types)}."
            )
        for column, (own, shared) in enumerate(zip(types, self._types, strict=True)):
            if own != shared:
                raise ValueError(
                    f"to_onnx cannot express this {view.owner}: it reads {label_of(view, column)} "
                    f"as {_NOUNS[own.kind]}, but the graph has {_NOUNS[shared.kind]} there."
                )


def read_table(
    graph: Graph, given: Inputs, view: TreeSum
) -> tuple[str, NDArray[np.intp], list[str]]:
    """Return the table, where in it each of the trees' features is, and any offsets' terms."""
    schema, encoder = view.schema, view.encoder
    given.open_for(view)
    coded = {
        i: known for i, known in enumerate(schema.categories) if known is not None and len(known)
    }
    if given.matrix:
        parts = [given.matrix]
        values = {column: graph.columns(parts[0], column) for column in coded}
        order = [*range(schema.n_features), *coded]
    else:
        values = dict(enumerate(given.columns))
        numeric = [column for column in values if column not in coded]
        parts = [graph.as_column(values[column]) for column in numeric]
        order = [*numeric, *coded]
    codes = {
        column: _codes(
            graph,
            values[column],
            known,
            schema.kinds[column],
            schema.options_of(column).unseen_code,
        )
        for column, known in coded.items()
    }
    for column, each in codes.items():
        if schema.options_of(column).is_ordered:  # thresholds need NaN for a missing value
            floats = graph.apply("Gather", np.append(np.arange(len(coded[column])), np.nan), each)
        else:
            floats = graph.cast(each, np.float64)
        parts.append(graph.as_column(floats))
    last_place = {column: place for place, column in enumerate(order)}
    places = np.array([last_place[column] for column in range(schema.n_features)], np.intp)
    inputs = places
    if encoder is not None:
        for column, table in zip(encoder.encoded, encoder.tables, strict=True):
            parts.append(graph.apply("Gather", table, codes[column]))
        n_encodings = len(encoder.sources) - len(encoder.kept)
        places = np.append(places[encoder.kept], len(order) + np.arange(n_encodings))
    whole = parts[0] if len(parts) == 1 else graph.apply("Concat", *parts, axis=1)
    offsets = []
    for role, column in schema.roles.items():
        if role != "query":
            own = graph.columns(whole, inputs[[column]])
            offsets.append(graph.apply("Log", own) if role == "exposure" else own)
    return whole, places, offsets
