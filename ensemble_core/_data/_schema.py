"""What a fit learned about its columns, and how later input is read to match."""

from functools import cached_property, partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .._native._row_reader import RowReader
from .._storage import Stored, require
from .._utils.params import INT32_MAX
from ._categories import CategoryEncoder, learn_categories
from ._column import (
    EMPTY,
    MIXED,
    NUMBER,
    PLAIN_NUMBERS,
    TEXT,
    Column,
    empty_column,
    is_missing,
    to_float64,
    unreadable,
)
from ._features import FLOAT32, FLOAT64, Features, as_positions, dense_features
from ._messages import MixedColumnError, column_label
from ._names import check_names
from ._parsing import PARSED_KINDS, UnreadableCellError, parse_column, parse_text, spelled_as
from ._records import RecordSource, are_records, read_records
from ._source import Source, SparseSource, TableSource, open_source
from ._sparse import for_engine
from .roles import ROLES, Roles

_CELL_KINDS = {str: TEXT, **dict.fromkeys(PLAIN_NUMBERS, NUMBER)}
_NOUNS = {NUMBER: "numeric values", TEXT: "text", MIXED: "both text and numeric values"}


class ColumnOptions(NamedTuple):
    """How a column is read, beyond its kind and its categories.

    If it ``is_ordered``, its categories are in their declared order, and trees split their codes as
    numbers. An unseen category gets the ``unseen_code``, if there is one, in place of NaN.
    ``date_format`` reads dates in text that are not ISO 8601. An ordered category whose ``levels``
    are rising numbers or dates is read as those values, and has no categories.
    """

    is_ordered: bool = False
    unseen_code: int | None = None
    date_format: str | None = None
    levels: tuple[float, ...] = ()

    def suits(self, categories: np.ndarray | None) -> bool:
        """Whether a column with these categories can have these options."""
        if categories is None and self.levels:
            rising = tuple(sorted({float(level) for level in self.levels}))
            return self == ColumnOptions(levels=rising)
        if categories is None:
            return self == ColumnOptions(date_format=str(self.date_format))
        is_code = type(self.unseen_code) is int and 0 <= self.unseen_code < len(categories)
        return self == ColumnOptions(is_ordered=True) or (
            is_code and self == ColumnOptions(unseen_code=self.unseen_code)
        )


_NO_OPTIONS = ColumnOptions()


class Schema(Stored):
    """The names, kinds and categories of the training columns. It never changes once made.

    Attributes
    ----------
    n_features : int
    names : object ndarray of str, or None
    kinds : list of str
        What each column held: numbers, dates, text and so on.
    categories : list of ndarray or None
        The sorted values of each categorical column. A value's position is its code.
    options : dict of ColumnOptions
        By position, for the columns that have any.
    roles : dict
        The position of any "offset", "exposure" and "query" column.
    n_categories : int32 ndarray
        The number of codes, at least 1, of a column that is split as sets; 0 for any other.
    checks_names : bool
        Whether input with other names, or with none, is remarked on.
    """

    _stored_name = "Schema"
    _transient = (
        *("_encoders", "_special", "_name_list", "_plain_width", "_has_plain_cells"),
        "_row_reader",
    )

    def __init__(
        self,
        kinds: list[str],
        categories: list[np.ndarray | None],
        names: ArrayLike | None = None,
        options: dict[int, ColumnOptions] | None = None,
        roles: Roles | None = None,
    ) -> None:
        self.n_features = len(kinds)
        self.names = None if names is None else np.array(names, dtype=object)
        self.kinds = kinds
        self.categories = categories
        self.n_categories = np.array(
            [0 if values is None else max(1, len(values)) for values in categories], dtype=np.int32
        )
        self.options, self.roles = options or {}, roles or {}
        self.n_categories[[index for index, own in self.options.items() if own.is_ordered]] = 0
        self.checks_names = True

    def __getstate__(self) -> dict[str, Any]:
        # A byte for each column: sparse tables have millions.
        numbers = {kind: number for number, kind in enumerate(dict.fromkeys(self.kinds))}
        categorical = [index for index, values in enumerate(self.categories) if values is not None]
        return {
            "kinds": list(numbers),
            "kind_of_column": bytes(map(numbers.__getitem__, self.kinds)),
            "categories": {index: self.categories[index] for index in categorical},
            "options": {index: tuple(own) for index, own in self.options.items()},
            "roles": self.roles,
            "names": self.names,
            "checks_names": self.checks_names,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        words, numbers, names = state["kinds"], state["kind_of_column"], state["names"]
        require(isinstance(numbers, bytes) and all(isinstance(w, str) for w in words), "kinds")
        require(names is None or names.shape == (len(numbers),), "names")
        categories: list[np.ndarray | None] = [None] * len(numbers)
        for index, values in state["categories"].items():
            require(isinstance(values, np.ndarray) and values.ndim == 1, "categories")
            categories[index] = values
        options = {index: ColumnOptions(*own) for index, own in state["options"].items()}
        for index, own in options.items():
            require(0 <= index < len(numbers) and own.suits(categories[index]), "options")
        roles = dict(state["roles"])
        are_columns = all(
            type(place) is int and 0 <= place < len(numbers) for place in roles.values()
        )
        require(are_columns and set(roles) <= set(ROLES), "roles")
        kinds = [words[number] for number in numbers]
        Schema.__init__(self, kinds, categories, names, options, roles)
        self.checks_names = bool(state["checks_names"])

    @classmethod
    def numeric(cls, n_features: int) -> "Schema":
        """The schema of an array of numbers."""
        return cls([NUMBER] * n_features, [None] * n_features)

    def take(self, columns: ArrayLike | slice) -> "Schema":
        """The schema of some columns, in any order and with repeats."""
        positions = as_positions(columns, self.n_features)
        schema = Schema(
            [self.kinds[index] for index in positions],
            [self.categories[index] for index in positions],
            None if self.names is None else self.names[positions],
            {new: self.options[old] for new, old in enumerate(positions) if old in self.options},
        )
        schema.checks_names = self.checks_names
        return schema

    def options_of(self, index: int) -> ColumnOptions:
        """Return a column's options, which for most are the defaults."""
        return self.options.get(index, _NO_OPTIONS)

    def with_options(self, changed: dict[int, ColumnOptions]) -> "Schema":
        """The schema in which some columns have other options."""
        return Schema(self.kinds, self.categories, self.names, self.options | changed, self.roles)

    def widened(self, source: Source) -> "Schema":
        """The schema whose sets also have the categories that are new in a checked source."""
        categories = list(self.categories)
        for index, encoder in self._encoders.items():
            if index in self.options:
                continue
            column = source.column(index)
            if column.kind == self.kinds[index] or self.kinds[index] == MIXED:
                new = column.take(
                    np.flatnonzero(np.isnan(self._encode_column(column, index, source)))
                )
                if len(values := new.present()):
                    both = np.concatenate(
                        [encoder.categories.astype(object), values.astype(object)]
                    )
                    categories[index] = learn_categories(Column(self.kinds[index], both))
        wider = Schema(self.kinds, categories, self.names, self.options, self.roles)
        wider.checks_names = self.checks_names
        return wider

    def codes_in(self, wider: "Schema") -> dict[int, np.ndarray]:
        """Return, for each column that has gained categories, the new code of each old one."""
        return {
            index: np.array([wider._encoders[index].codes[value] for value in own.codes], np.int32)
            for index, own in self._encoders.items()
            if wider.categories[index] is not own.categories
        }

    def without_names(self) -> "Schema":
        """The schema of an ensemble's member, which reads tables and arrays by position."""
        schema = object.__new__(Schema)
        # Shares the lists, and leaves the caches behind; another thread may be adding one.
        Stored.__setstate__(schema, vars(self).copy())
        schema.names, schema.checks_names = None, False
        return schema

    def annotate(self, estimator: Any) -> None:
        """Set the fitted attributes that describe the input."""
        estimator.n_features_in_ = self.n_features
        estimator.is_categorical_ = self.n_categories > 0 if self.n_categories.any() else None
        if self.names is None:
            vars(estimator).pop("feature_names_in_", None)
        else:
            estimator.feature_names_in_ = self.names.copy()

    def position_of(self, column: Any) -> int | None:
        """Find a column by its name or its position. None if there is no such column."""
        if isinstance(column, str) and self.names is not None and column in self.names:
            return self.names.tolist().index(column)
        return (
            int(column)
            if isinstance(column, Integral) and 0 <= int(column) < self.n_features
            else None
        )

    def transform(self, X: Any, owner: str) -> Features:
        """Read X for prediction; sparse input comes back as CSR."""
        if (
            type(X) is np.ndarray
            and (X.dtype is FLOAT64 or X.dtype is FLOAT32)
            and X.ndim == 2
            and X.shape[1] == self._plain_width
            and 0 < len(X) <= INT32_MAX
            and X.flags.aligned
        ):
            return X
        if type(X) is dict or are_records(X):
            return self._encode_records(X, owner)
        source = open_source(X, owner, "csr")
        self.check(source, owner)
        if source.shape[0] == 1 and isinstance(source, TableSource):
            row = self._encode_row(source)
            if row is not None:
                return row
        return self.encode(source, "csr")

    def check(self, source: Source, owner: str) -> None:
        """Compare the names and the number of columns with those at fit."""
        if self.checks_names:
            check_names(self._name_list, source.names, owner)
        if source.shape[1] != self.n_features:
            raise ValueError(
                f"X has {source.shape[1]} features, but {owner} is expecting {self.n_features} "
                "features as input."
            )

    def encode(
        self, source: Source, layout: str, columns: dict[int, Column] | None = None
    ) -> Features:
        """Convert a checked source. ``columns`` are those that were read already."""
        if isinstance(source, SparseSource):
            return for_engine(self._encode_sparse(source).asformat(layout))
        numbers, todo = source.numbers(), self._special
        if numbers is not None and not todo:
            return dense_features(numbers)
        features = np.empty(source.shape, order="F")
        if numbers is not None:
            features[:] = dense_features(numbers)
        for index in range(self.n_features) if numbers is None else todo:
            column = columns.pop(index) if columns and index in columns else source.column(index)
            features[:, index] = self._encode_column(column, index, source)
        return features

    def encode_columns(self, source: Source, columns: list[int]) -> np.ndarray:
        """Convert only some columns of a dense source."""
        return np.column_stack([self._encode_column(source.column(i), i, source) for i in columns])

    @cached_property
    def _encoders(self) -> dict[int, CategoryEncoder]:
        return {
            index: CategoryEncoder(values, self.options_of(index).is_ordered)
            for index, values in enumerate(self.categories)
            if values is not None
        }

    @cached_property
    def _special(self) -> list[int]:
        """The columns in which a number cannot simply be passed on."""
        return [
            index
            for index, kind in enumerate(self.kinds)
            if kind not in (NUMBER, EMPTY) or self.categories[index] is not None
        ]

    @cached_property
    def _name_list(self) -> list[str] | None:
        return None if self.names is None else self.names.tolist()

    @cached_property
    def _plain_width(self) -> int:
        """The width of a float array that needs no work, or -1 if every array needs some."""
        return self.n_features if self.names is None and not self._special else -1

    @cached_property
    def _has_plain_cells(self) -> bool:
        return set(self.kinds) <= {NUMBER, TEXT, EMPTY}

    @cached_property
    def _row_reader(self) -> RowReader | None:
        names = self._name_list
        if names is None:
            return None
        return RowReader((name, *self._cell_rules(index)) for index, name in enumerate(names))

    def _cell_rules(self, index: int) -> tuple[bool, Any, Any]:
        """Tell ``RowReader`` the cases of ``_encode_column`` that need only the one cell."""
        kind, options = self.kinds[index], self.options_of(index)
        if (encoder := self._encoders.get(index)) is None:
            parse = partial(parse_text, kind, options.date_format)
            return kind == NUMBER, None, parse if kind in PARSED_KINDS else None
        codes = encoder.codes if kind in (NUMBER, TEXT, MIXED) else None
        is_plain_text = kind == TEXT and options.unseen_code is None
        return False, codes, encoder.find_text if is_plain_text else None

    def _encode_records(self, X: Any, owner: str) -> np.ndarray:
        reader, rows = self._row_reader, X if type(X) is list else [X]
        features, unread = (None, set()) if reader is None else reader.read(rows)
        if features is None:
            return self._encode_records(read_records(X, self._name_list, owner), owner)
        for index in unread:
            source = RecordSource(rows, self._name_list or [])
            features[:, index] = self._encode_column(source.column(index), index, source)
        return features

    def _encode_column(self, column: Column, index: int, source: Source) -> Any:
        fitted, options = self.kinds[index], self.options_of(index)
        if column.kind != fitted and not (fitted == MIXED and column.kind in (NUMBER, TEXT)):
            if fitted != EMPTY and not column.is_empty():
                column = self._parsed(column, index, source)
            elif column.kind != NUMBER:
                column = empty_column(len(column.values if column.codes is None else column.codes))
        if index not in self._encoders:
            return column.spread(to_float64(column.values, source.label(index)))
        codes = self._encoders[index].encode(column)
        if options.unseen_code is not None:
            marks = column.spread(np.where(column.values == column.values, 0, np.nan))
            codes[np.isnan(codes) & ~np.isnan(marks)] = options.unseen_code
        return codes

    def _parsed(self, column: Column, index: int, source: Source) -> Column:
        """Read text as the fit's numbers or dates, or the reverse. Refuse any other change."""
        fitted, cell = self.kinds[index], ""
        if fitted == TEXT and (texts := spelled_as(column, self.categories[index])) is not None:
            return texts
        is_text = column.kind == TEXT or (column.kind == MIXED and fitted == NUMBER)
        if is_text and fitted in PARSED_KINDS and index not in self._encoders:
            try:
                return parse_column(column, fitted, self.options_of(index).date_format)
            except UnreadableCellError as error:
                cell = f", such as {error.cell!r}"
        label = column_label(source.names or self._name_list, index)
        then, now = (_NOUNS.get(kind, f"{kind}s") for kind in (fitted, column.kind))
        message = f"{label} held {then} at fit, but holds {now} now{cell}. Give it the type it had."
        if column.kind == MIXED:
            raise MixedColumnError(f"{message} {unreadable('It', now)}")
        raise ValueError(message)

    def _encode_row(self, source: TableSource) -> np.ndarray | None:
        """Read one row of plain numbers and strings cell by cell, or give up with None."""
        if not self._special and (numbers := source.numbers(joins=True)) is not None:
            return numbers
        cells = source.library.first_row(source.table) if self._has_plain_cells else None
        if cells is None:
            return None
        row, encoders = list(cells), self._encoders
        for index, (cell, kind) in enumerate(zip(cells, self.kinds, strict=True)):
            if _CELL_KINDS.get(type(cell)) != kind:
                if not is_missing(cell):
                    return None
                row[index] = np.nan
            elif index in encoders:
                key = cell.item() if isinstance(cell, np.generic) else cell
                if key not in encoders[index].codes:
                    return None
                row[index] = encoders[index].codes[key]
        try:
            return np.array([row], dtype=np.float64)
        except OverflowError:
            return None

    def _encode_sparse(self, source: SparseSource) -> Any:
        if not self._special:
            return source.matrix
        source.matrix = matrix = source.matrix.tocsc()
        data = to_float64(matrix.data, "X").copy()
        added = []
        for index in self._special:
            span = source.span(index)
            codes = self._encode_column(source.column(index), index, source)
            stored = span.stop - span.start
            data[span] = codes[:stored]
            # An absent entry means the value 0. Unless its code is 0 too, it has to be stored.
            if len(codes) > stored and codes[-1] != 0:
                rows = np.delete(np.arange(source.shape[0]), matrix.indices[span])
                added.append((np.full(len(rows), codes[-1]), rows, np.full(len(rows), index)))
        encoded = sparse.csc_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)
        if not added:
            return encoded
        values, rows, columns = map(np.concatenate, zip(*added, strict=True))
        return encoded + sparse.csc_array((values, (rows, columns)), shape=matrix.shape)
