"""Learn a schema from training data."""

from collections import Counter
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from .._utils.params import ARRAY_LIKE, NONE, one_of
from ._categories import as_categories, common_order, declared_order, learn_categories
from ._column import EMPTY, MIXED, NUMBER, ORDERED, TEXT, Column, unreadable
from ._features import Features
from ._messages import MixedColumnError, column_label
from ._orders import marked_columns, order_is_arbitrary
from ._parsing import UnreadableCellError, parse_column
from ._schema import ColumnOptions, Schema
from ._source import Source, SparseSource
from ._text import infer_text_type, warn_if_identifiers
from .roles import Roles, locate_roles

CATEGORICAL_FEATURES = one_of("from_dtype") | ARRAY_LIKE | NONE

# Returns some columns of some rows as a schema encodes them, and those rows' targets.
Sampler = Callable[[Schema, list[int]], tuple[np.ndarray, np.ndarray]]


class ColumnStats(NamedTuple):
    """What some rows hold, column by column.

    ``n_texts`` counts the cells of plain text columns, and ``orders`` has the levels of ordered
    categories. Neither has a listed column. Only ``from_dtype`` may the others become categories.
    """

    names: list[str] | None
    kinds: list[str]
    categories: list[np.ndarray | None]
    n_texts: dict[int, int]
    orders: dict[int, list[Any]]
    from_dtype: bool
    roles: Roles

    def schema(self, sample: Sampler | None, keeps_order: Any = None) -> Schema:
        """Parse text and use declared orders, except where a ``sample`` shows that sets do better.

        With no target to sample, a declared order is not used. The columns that ``keeps_order``
        marks, as ``monotonic_cst`` does, always keep theirs.
        """
        schema, doubtful = self._with_all_orders()
        if not (doubtful and self.from_dtype):
            return schema
        doubtful -= set(self.roles.values())
        columns = sorted(doubtful - marked_columns(keeps_order, self.names, len(self.kinds)))
        if sample is None or not columns:
            as_sets = [index for index in columns if index in self.orders]
        else:
            values, y = sample(schema, columns)
            pairs = zip(columns, values.T, strict=True)
            as_sets = [index for index, own in pairs if order_is_arbitrary(own, y)]
        kinds, categories, options = schema.kinds, schema.categories, schema.options
        for index in as_sets:
            kinds[index], categories[index] = self.kinds[index], self.categories[index]
            options.pop(index, None)
        return Schema(kinds, categories, self.names, options, self.roles)

    def _with_all_orders(self) -> tuple[Schema, set[int]]:
        """Also return the columns that could as well be sets of categories."""
        kinds, categories, doubtful = list(self.kinds), list(self.categories), set(self.orders)
        options = {}
        for index, n_rows in self.n_texts.items():
            distinct, label = self.categories[index], column_label(self.names, index)
            assert distinct is not None
            kinds[index], date_format, may_be_codes = infer_text_type(distinct, n_rows, label)
            if kinds[index] != TEXT:
                categories[index] = None
            elif self.from_dtype:
                warn_if_identifiers(len(distinct), n_rows, label)
            else:
                raise _unlisted_error(label)
            if date_format is not None:
                options[index] = ColumnOptions(date_format=date_format)
            if may_be_codes:
                doubtful.add(index)
        for index, order in self.orders.items():
            levels = as_categories(order)
            if kinds[index] in ORDERED and levels.dtype == float and order == sorted(order):
                categories[index] = None  # the values are their own order
                options[index] = ColumnOptions(levels=tuple(np.unique(levels).tolist()))
            else:
                categories[index], options[index] = levels, ColumnOptions(is_ordered=True)
        return Schema(kinds, categories, self.names, options, self.roles), doubtful


def learn_schema(
    source: Source, categorical_features: Any, y: np.ndarray | None, keeps_order: Any, roles: Any
) -> tuple[Schema, Features]:
    """Return the schema of a source, and its features (sparse ones as CSC)."""
    stats, coded = column_stats(source, categorical_features, roles)

    def sample(schema: Schema, columns: list[int]) -> tuple[np.ndarray, np.ndarray]:
        assert y is not None
        return schema.encode_columns(source, columns), y

    schema = stats.schema(None if y is None else sample, keeps_order)
    return schema, schema.encode(source, "csc", coded)


def column_stats(
    source: Source, categorical_features: Any, roles: Any = None
) -> tuple[ColumnStats, dict[int, Column]]:
    """Also return the columns that were costly to read. Ids of queries are left unread."""
    _check_unique(source.names)
    listed = _listed_columns(categorical_features, source)
    from_dtype, n_features = listed is None, source.shape[1]
    places = locate_roles(roles or {}, source.names, n_features)
    stats = ColumnStats(
        source.names, [NUMBER] * n_features, [None] * n_features, {}, {}, from_dtype, places
    )
    listed, coded = listed or set(), {}
    if "query" in places:
        stats.kinds[places["query"]] = EMPTY
    for index in _columns_to_read(source, listed):
        if index == places.get("query"):
            continue
        column = source.column(index)
        if column.kind == MIXED and not column.declared:
            column = _without_text(column, index in listed, source.label(index))
        stats.kinds[index] = EMPTY if column.is_empty() else column.kind
        if index in listed or _note_unlisted(stats, column, index):
            stats.categories[index] = learn_categories(column)
        # Plain numbers are cheaper to read again than to hold.
        if column.codes is not None or column.values.dtype == object:
            coded[index] = column
    return stats, coded


def _without_text(column: Column, is_listed: bool, label: str) -> Column:
    """Parse the text in a column of numbers, unless they are listed as categories."""
    try:
        if not is_listed:
            return parse_column(column, NUMBER)
        text = next(value for value in column.present() if isinstance(value, str))
    except UnreadableCellError as error:
        text = error.cell
    raise MixedColumnError(unreadable(label, f"numbers and text (such as {text!r})"))


def _note_unlisted(stats: ColumnStats, column: Column, index: int) -> bool:
    """Record a column's cells of text or its order, and tell whether it may be categorical."""
    kind = stats.kinds[index]
    if kind in (*ORDERED, EMPTY) and not (column.declared and stats.from_dtype):
        return False
    if kind == TEXT and not column.declared:
        cells = column.values if column.codes is None else column.codes[column.codes >= 0]
        stats.n_texts[index] = len(cells)
    elif kind != EMPTY and (order := declared_order(column)) is not None:
        stats.orders[index] = order
    elif not stats.from_dtype:
        raise _unlisted_error(column_label(stats.names, index))
    return True


def _unlisted_error(label: str) -> ValueError:
    return ValueError(
        f"{label} holds text or other values without an order, but is not in "
        "categorical_features. List it, convert it to numbers, or pass "
        "categorical_features='from_dtype'."
    )


def unite_column_stats(parts: Sequence[ColumnStats]) -> ColumnStats:
    """Return the statistics of a table from those of its partitions."""
    first = parts[0]
    if any((part.names, len(part.kinds)) != (first.names, len(first.kinds)) for part in parts):
        raise ValueError("The partitions of X must all have the same columns, in the same order.")
    n_texts: Counter[int] = sum((Counter(part.n_texts) for part in parts), Counter())
    whole = ColumnStats(first.names, [], [], n_texts, {}, first.from_dtype, first.roles)
    for index in range(len(first.kinds)):
        found = [(part.kinds[index], part.categories[index]) for part in parts]
        kind, categories = _unite_column(found, column_label(first.names, index))
        whole.kinds.append(kind)
        whole.categories.append(categories)
        orders = [part.orders.get(index, []) for part in parts if part.kinds[index] != EMPTY]
        if orders and all(orders) and (order := common_order(orders)) is not None:
            whole.orders[index] = order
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
