"""What the readers share. They trust no size, index or type that a file gives."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data import MIXED, NUMBER, TEXT, ColumnOptions, Schema, as_categories
from .._utils.typing import Ints
from .model import OWN_KINDS, NotExactError
from .nodes import Nodes

MOST_BYTES = 1 << 31
MOST_FEATURES = 1 << 24
MOST_OUTPUTS = 1 << 16
_FAULTS = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)
# An array of nulls or booleans with a large count, which takes no room in the file.
_BOTTOMLESS = re.compile(rb"\[\$[ZTFN]#[IlL]")
# A key whose list has a count of 0, after which the decoder would read one byte too many.
_EMPTY_LIST = re.compile(rb"(L\0{7}.[a-z_]{3,32})\[#L\0{8}", re.DOTALL)


@contextmanager
def damage_reported(subject: str) -> Iterator[None]:
    """Turn whatever a malformed model raises in this block into one ValueError."""
    try:
        with np.errstate(all="ignore"):
            yield
    except NotExactError:
        raise
    except _FAULTS as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise ValueError(f"This is not {subject}, or it is damaged: {cause[:200]}.") from error


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """Return the contents of a model file, unless there are too many."""
    size = Path(path).stat().st_size
    if size > MOST_BYTES:
        raise ValueError(f"{path} has {size:,} bytes, but a model may have at most {MOST_BYTES:,}.")
    with open(path, "rb") as file:
        return file.read(size)


def parse_document(data: bytes) -> Any:
    """Parse JSON, or XGBoost's UBJSON, in which the first key's length follows the brace."""
    if not data.startswith(b"{L"):
        return json.loads(data)
    from ubjson import decoder  # in Python: the compiled one allocates whatever a count claims

    if _BOTTOMLESS.search(data):
        raise ValueError("it has an array of no values, which XGBoost never writes")
    try:
        return decoder.loadb(_EMPTY_LIST.sub(rb"\1[]", data), no_bytes=True)
    except MemoryError:
        raise ValueError("it claims more than the memory holds") from None


def read_count(value: Any, name: str, most: int) -> int:
    """Read a size of 1 or more."""
    if not 1 <= int(value) <= most:
        raise ValueError(f"{name} is {int(value):,}, but must be from 1 to {most:,}")
    return int(value)


def read_vector(values: Any, dtype: Any) -> NDArray[Any]:
    """Read a flat list of numbers."""
    array = np.array(values, dtype)
    if array.ndim != 1:
        raise ValueError("a list of numbers has another shape")
    return array


def read_names(names: Sequence[Any], n_features: int) -> list[str] | None:
    """Check the features' names. An empty list is None."""
    is_text = all(isinstance(name, str) for name in names)
    if names and not (is_text and len(names) == n_features):
        raise ValueError(f"it has {n_features} features, but no name for each")
    return list(names) or None


def codes_in_sets(trees: Sequence[Nodes], n_features: int) -> dict[int, Ints]:
    """Return the codes that the splits list, for each column that is split as sets."""
    found: dict[int, list[Ints]] = {}
    is_numeric = np.zeros(n_features, bool)
    for nodes in trees:
        has_threshold = nodes.is_split
        has_threshold[list(nodes.sets)] = False
        features = nodes.feature[has_threshold]
        is_numeric[features[(features >= 0) & (features < n_features)]] = True
        for node, codes in nodes.sets.items():
            found.setdefault(int(nodes.feature[node]), []).append(codes)
    if not all(0 <= column < n_features for column in found):
        raise ValueError(f"a split tests a feature beyond the model's {n_features}")
    if mixed := [column for column in found if is_numeric[column]]:
        raise NotExactError(f"Feature {mixed[0]} is split both as a number and as categories.")
    return {column: np.unique(np.concatenate(sets)) for column, sets in found.items()}


def positions_among(known: Ints, codes: Ints) -> Ints:
    """Return the rising positions of some codes among the sorted ``known``; others are dropped."""
    return np.unique(known.searchsorted(codes[np.isin(codes, known)]))


def by_column(entries: Mapping[Any, Any], n_features: int) -> dict[int, list[Any]]:
    """Read lists that are keyed by the positions of features."""
    lists = {int(column): list(values) for column, values in entries.items()}
    if not all(0 <= column < n_features for column in lists):
        raise ValueError("it describes a feature that it lacks")
    return lists


def schema_of(
    n_features: int,
    names: list[str] | None,
    categories: Mapping[int, Sequence[Any]],
    options: dict[int, ColumnOptions],
    own: Mapping[str, Any],
) -> Schema:
    """Return the schema of a loaded model, whose reader compares the columns' names itself.

    ``own`` is the file's ``OWN_ATTRIBUTE``.
    """
    kinds, known = [NUMBER] * n_features, list[Any]([None] * n_features)
    for column, values in categories.items():
        is_text = {isinstance(value, str) for value in values}
        is_plain = all(isinstance(value, str | int | float) for value in values)
        if not is_plain or len(set(values)) < len(values):
            raise ValueError(f"the categories of feature {column} are not distinct plain values")
        if True in is_text:
            kinds[column] = MIXED if False in is_text else TEXT
        known[column] = in_given_order(values)
    for column, (kind, date_format) in by_column(own.get("columns", {}), n_features).items():
        kinds[column] = kind
        if date_format is not None:
            options = options | {column: ColumnOptions(date_format=date_format)}
        if kind not in OWN_KINDS or (
            column in options and not options[column].suits(known[column])
        ):
            raise ValueError(f"feature {column} cannot be of the kind {kind!r}")
    schema = Schema(kinds, known, names, options)
    schema.checks_names = False
    return schema


def in_given_order(values: Sequence[Any]) -> NDArray[Any]:
    """Return categories as a schema holds them. It would search an array of floats as if sorted."""
    known = as_categories(list(values))
    is_sorted = known.dtype != np.float64 or (np.diff(known) > 0).all()
    return known if is_sorted else known.astype(object)
