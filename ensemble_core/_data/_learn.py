"""Learn a schema from training data."""

from collections import Counter
from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from .._utils.params import ARRAY_LIKE, NONE, one_of
from ._categories import learn_categories
from ._column import EMPTY, MIXED, NUMBER, ORDERED, TEXT, Column, unreadable
from ._features import Features
from ._messages import MixedColumnError, column_label
from ._mistyped import warn_if_mistyped
from ._schema import Schema
from ._source import Source, SparseSource

CATEGORICAL_FEATURES = one_of("from_dtype") | ARRAY_LIKE | NONE


class ColumnStats(NamedTuple):
    """What some rows hold, column by column. ``n_texts`` counts the cells of plain text columns."""

    names: list[str] | None
    kinds: list[str]
    categories: list[np.ndarray | None]
    n_texts: dict[int, int]

    def schema(self) -> Schema:
        """Return the schema, with a warning for each text column that seems to be mistyped."""
        for index, n_rows in self.n_texts.items():
            values = self.categories[index]
            assert values is not None
            warn_if_mistyped(values, n_rows, column_label(self.names, index))
        return Schema(self.kinds, self.categories, self.names)


def learn_schema(source: Source, categorical_features: Any) -> tuple[Schema, Features]:
    """Return the schema of a source, and its features (sparse ones as CSC)."""
    stats, coded = column_stats(source, categorical_features)
    schema = stats.schema()
    return schema, schema.encode(source, "csc", coded)


def column_stats(
    source: Source, categorical_features: Any
) -> tuple[ColumnStats, dict[int, Column]]:
    """Also return the columns that were costly to read."""
    _check_unique(source.names)
    listed = _listed_columns(categorical_features, source)
    n_features = source.shape[1]
    stats = ColumnStats(source.names, [NUMBER] * n_features, [None] * n_features, {})
    coded = {}
    for index in _columns_to_read(source, listed or set()):
        column = source.column(index)
        stats.kinds[index] = kind = EMPTY if column.is_empty() else column.kind
        if _is_categorical(column, kind, index, listed, source):
            stats.categories[index] = learn_categories(column)
            if listed is None and kind == TEXT and not column.declared:
                cells = column.values if column.codes is None else column.codes[column.codes >= 0]
                stats.n_texts[index] = len(cells)
        # Plain numbers are cheaper to read again than to hold.
        if column.codes is not None or column.values.dtype == object:
            coded[index] = column
    return stats, coded


def unite_column_stats(parts: Sequence[ColumnStats]) -> ColumnStats:
    """Return the statistics of a table from those of its partitions."""
    first = parts[0]
    if any((part.names, len(part.kinds)) != (first.names, len(first.kinds)) for part in parts):
        raise ValueError("The partitions of X must all have the same columns, in the same order.")
    whole = ColumnStats(
        first.names, [], [], sum((Counter(part.n_texts) for part in parts), Counter())
    )
    for index in range(len(first.kinds)):
        found = [(part.kinds[index], part.categories[index]) for part in parts]
        kind, categories = _unite_column(found, column_label(first.names, index))
        whole.kinds.append(kind)
        whole.categories.append(categories)
    return whole


def _unite_column(
    found: list[tuple[str, np.ndarray | None]], label: str
) -> tuple[str, np.ndarray | None]:
    types = {(kind, values is not None) for kind, values in found if kind != EMPTY}
    if len(types) > 1:
        words = sorted(f"{kind} categories" if is_set else f"{kind}s" for kind, is_set in types)
        raise MixedColumnError(
            f"{label} differs between partitions: it holds {' and '.join(words)}. Give it one type."
        )
    kind, is_categorical = types.pop() if types else (EMPTY, True)
    sets = [values.astype(object) for _, values in found if values is not None]
    if not (sets and is_categorical):
        return kind, None
    return kind, learn_categories(Column(kind, np.concatenate(sets)))


def _check_unique(names: list[str] | None) -> None:
    if names is not None and len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise ValueError(f"Expected unique column names, but X repeats {repeated}.")


def _columns_to_read(source: Source, listed: set[int]) -> list[int]:
    """Leave out the columns that are known to hold numbers, of which there may be millions."""
    if isinstance(source, SparseSource):
        return sorted(listed)
    numbers = source.numbers()
    if numbers is None:
        return list(range(source.shape[1]))
    maybe_empty = np.isnan(numbers[0]) & np.isnan(numbers[-1])
    return sorted(listed.union(np.flatnonzero(maybe_empty).tolist()))


def _is_categorical(
    column: Column, kind: str, index: int, listed: set[int] | None, source: Source
) -> bool:
    if kind == MIXED and not column.declared:
        text = next(value for value in column.present() if isinstance(value, str))
        found = f"numbers and text (such as {text!r})"
        raise MixedColumnError(unreadable(source.label(index), found))
    is_ordered = kind in (*ORDERED, EMPTY)
    if listed is None:
        return column.declared or not is_ordered
    if index not in listed and not is_ordered:
        raise ValueError(
            f"{source.label(index)} holds text or other values without an order, but is not in "
            "categorical_features. List it, convert it to numbers, or pass "
            "categorical_features='from_dtype'."
        )
    return index in listed


def _listed_columns(selection: Any, source: Source) -> set[int] | None:
    """Return the positions that ``categorical_features`` names, or None for "from_dtype"."""
    if isinstance(selection, str) and selection == "from_dtype":
        return None
    items = [] if selection is None else list(selection)
    n_features = source.shape[1]
    if not items:
        return set()
    if all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != n_features:
            raise ValueError(
                "categorical_features set as a boolean mask must have shape (n_features,), which "
                f"is ({n_features},). Got ({len(items)},)."
            )
        return set(np.flatnonzero(items).tolist())
    if all(isinstance(item, Integral) and not isinstance(item, bool) for item in items):
        if min(items) < 0 or max(items) >= n_features:
            raise ValueError(
                "categorical_features set as integer indices must be in [0, n_features - 1], "
                f"which is [0, {n_features - 1}]. Got {min(items)} to {max(items)}."
            )
        return set(map(int, items))
    if all(isinstance(item, str) for item in items):
        return _named_columns([str(item) for item in items], source.names)
    found = ", ".join(sorted({type(item).__name__ for item in items}))
    if all(isinstance(item, bytes) for item in items):
        found = np.array(items).dtype.name
    raise ValueError(
        f"categorical_features must be an array-like of bool, int or str, got: {found}."
    )


def _named_columns(wanted: list[str], names: list[str] | None) -> set[int]:
    if names is None:
        raise ValueError(
            "categorical_features should be passed as an array of integers or as a boolean mask "
            "when the model is fitted on data without feature names."
        )
    positions = {name: index for index, name in enumerate(names)}
    for name in wanted:
        if name not in positions:
            raise ValueError(
                f"categorical_features has an item value {name!r} which is not a valid feature "
                "name of the training data."
            )
    return {positions[name] for name in wanted}
