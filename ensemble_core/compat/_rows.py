"""What a DMatrix, a Dataset and a Pool share: rows with their labels, and how a fit reads them."""

import math
import os
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from .._data import (
    ColumnOptions,
    Features,
    Schema,
    open_source,
    read_floats,
    read_groups,
    read_weights,
    to_csc,
    warn,
    with_absent_missing,
)
from .._data.containers import rows_indexable, take_rows
from .._formats.lightgbm_reader import ZERO
from .._formats.model import LibraryModel, are_codes, as_levels
from .._formats.reading import in_given_order
from .._gbdt.binning import Bins
from .._gbdt.config import Stream
from .._gbdt.dataset import Dataset, read_dataset
from .._gbdt.params import PLAIN_RULES
from .._utils.typing import Floats, Ints
from ._reader import (
    Reader,
    category_types,
    dense_if_needed,
    densified,
    is_frame,
    truncated,
    with_missing,
)

Levels = dict[int, list[Any]]


class Reading(NamedTuple):
    """How a fit reads and bins its rows.

    ``categorical`` and ``keeps_order`` are options of ``read_training``. If it ``uses_orders``, a
    category column that is not listed, or that is ordered if none is, is split by its codes. NaN
    stands for ``missing``, and then ``fill`` for NaN. With no ``max_bins`` the trees are exact.
    """

    categorical: Any = "from_dtype"
    keeps_order: Any = None
    uses_orders: bool = False
    has_codes: bool = True  # whether categorical numbers are codes; a negative code is missing
    missing: float = math.nan
    absent_is_missing: bool = False
    fill: float = math.nan
    uses_weights: bool = True
    max_bins: Any = 255  # or a list, by feature
    forced_edges: dict[int, list[float]] | None = None  # by feature
    least_in_bin: int = 1
    n_sampled: int | None = None
    seed: int = 0
    n_jobs: int | None = None


def is_path(value: Any) -> bool:
    """Tell whether this names a file."""
    return isinstance(value, str | os.PathLike)


def check_table(X: Any, owner: str) -> None:
    """Refuse what does not have the shape of a table."""
    open_source(X, owner, "csc" if getattr(X, "format", None) == "csc" else "csr")


def as_numbers(values: Any, name: str) -> Floats | None:
    """Return a float64 copy of a list, an array, a column or a table, in its own shape."""
    if values is None:
        return None
    array = np.asarray(values.toarray() if sparse.issparse(values) else values)
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} must have one or two dimensions, not {array.ndim}.")
    return read_floats(array.ravel(), name).reshape(array.shape)


def sizes_of_queries(ids: Any, name: str) -> Ints:
    """Return the sizes of the runs of equal ids. Each id must have only one run."""
    codes = read_groups(ids, len(ids))
    if (np.diff(codes) < 0).any():
        raise ValueError(f"The rows of each query must lie together, so sort them by {name}.")
    return np.bincount(codes)


def learned_levels(schema: Schema, from_dtype: bool = False) -> Levels:
    """Return the categories that are not their own codes, as those of a category dtype are not."""
    return {
        column: as_levels(known)
        for column, known in enumerate(schema.categories)
        if known is not None and (from_dtype or known.dtype == object)
    }


def _with_library_columns(
    schema: Schema, X: Any, reading: Reading, listed: list[int] | None
) -> tuple[Schema, Levels]:
    """Return the schema as the library would learn it, and each column's levels.

    A category column may be split by its order, and a negative code is no category.
    """
    kinds, categories, options = list(schema.kinds), list(schema.categories), dict(schema.options)
    declared, levels = category_types(X), {}
    for column in {*declared, *np.flatnonzero([each is not None for each in categories]).tolist()}:
        known = categories[column]
        dtype: Any = declared.get(column)
        given = [] if dtype is None else dtype.categories.tolist()
        if not (given and all(isinstance(level, str | int | float) for level in given)):
            if known is not None and (dtype is not None or known.dtype == object):
                levels[column] = as_levels(known)
            elif known is not None and are_codes(known, least=-(2**53)):
                categories[column] = known[known >= 0] if reading.has_codes else known
            continue
        levels[column] = given
        wants_order = dtype.ordered if listed is None else column not in listed
        if known is None or (reading.uses_orders and wants_order):
            categories[column], options[column] = in_given_order(given), ColumnOptions(True)
    new, old = (
        [-1 if each is None else len(each) for each in own]
        for own in (categories, schema.categories)
    )
    if new == old and options == schema.options:
        return schema, levels
    return Schema(kinds, categories, schema.names, options), levels


def _filled(features: Any, schema: Schema, fill: float) -> Features:
    if not isinstance(features, np.ndarray):
        features = copy(features)
        is_numeric = np.repeat(schema.n_categories == 0, np.diff(features.indptr))
        features.data = np.where(np.isnan(features.data) & is_numeric, fill, features.data)
        return features
    is_missing = np.isnan(features) & (schema.n_categories == 0)
    return np.where(is_missing, fill, features) if is_missing.any() else features


def _edges_around(values: Floats, forced: list[float], limit: int) -> Floats:
    """Return the edges of at most ``limit`` bins: around 0, the ``forced`` ones, and then more.

    The intervals between the first two kinds share the other edges by their numbers of rows.
    """
    values = np.sort(values[np.isfinite(values)])
    beside_zero = [side * ZERO for side in (-1, 1) if (side * values > ZERO).any()]
    given = [edge for edge in dict.fromkeys(forced) if ZERO < abs(edge) < math.inf]
    fixed = np.sort([*beside_zero, *given][: limit - 1])
    ends = np.searchsorted(values, [*fixed, np.inf], "right")
    n_free = np.rint(ends / max(len(values), 1) * (limit - 1 - len(fixed))).astype(int)
    edges = [fixed]
    for own, n in zip(np.split(values, ends[:-1]), np.diff(n_free, prepend=0), strict=True):
        distinct = np.unique(own)
        tops = (
            distinct
            if len(distinct) <= n + 1
            else own[np.arange(1, n + 1) * len(own) // (n + 1) - 1]
        )
        above = np.searchsorted(distinct, np.unique(tops), "right")
        above = above[above < len(distinct)]
        edges.append(distinct[above - 1] / 2 + distinct[above] / 2)
    return np.unique(np.concatenate(edges))


def _joined_bins(edges: list[Floats], is_categorical: Any) -> Bins:
    """Return the bins that have these edges, feature by feature."""
    offsets = np.cumsum([1, *map(len, edges)])
    return Bins(offsets, np.concatenate([[np.inf], *edges]), is_categorical)


def _with_forced_edges(bins: Bins, dataset: Dataset, reading: Reading) -> Bins:
    if not reading.forced_edges:
        return bins
    if not dataset.is_local:
        raise ValueError("Forced bins are not distributed.")
    table, edges = dataset.table(), np.split(bins.edges, bins.offsets[:-1])[1:]
    limits = np.broadcast_to(reading.max_bins, len(edges))
    for column, forced in reading.forced_edges.items():
        if not 0 <= column < len(edges) or bins.is_categorical[column]:
            raise ValueError(f"Forced bins need a numeric feature, and {column} is not one.")
        values: Any = table[:, [column]]
        values = (values.toarray() if sparse.issparse(values) else values).ravel()
        inner = _edges_around(values, forced, limits[column])
        edges[column] = np.append(inner, [np.inf, np.inf])  # the last bin, and that of NaN
    return _joined_bins(edges, bins.is_categorical)


def _bins(dataset: Dataset, reading: Reading) -> Bins:
    """Cut the bins, under one limit or under one for each feature."""
    options = (
        Stream.BINS.seed(reading.seed),
        reading.n_jobs,
        reading.least_in_bin,
        reading.n_sampled,
    )
    limits, n_features = reading.max_bins, dataset.schema.n_features
    if not isinstance(limits, list):
        return dataset.find_bins(limits, *options)
    if len(limits) != n_features or not all(map(PLAIN_RULES["max_bins"].accepts, limits)):
        raise ValueError(f"max_bin_by_feature must have {n_features} limits of 2 or more.")
    found = {limit: dataset.find_bins(limit, *options) for limit in set(limits)}
    own = [found[limit] for limit in limits]
    edges = [bins.edges[bins.offsets[j] : bins.offsets[j + 1]] for j, bins in enumerate(own)]
    return _joined_bins(edges, own[0].is_categorical)


class LibraryData:
    """A table, and what is known of its rows. ``_changed`` must follow any change.

    ``_margin`` holds the raw scores to start from, and ``_sizes`` the rows of each query.
    ``_bounds`` are the lower and upper ones of censored labels.
    """

    _data: Any = None
    _label: Floats | None = None
    _weight: Floats | None = None
    _margin: Floats | None = None
    _sizes: Ints | None = None
    _bounds: tuple[Any, Any] = (None, None)
    _names: list[str] | None = None  # in place of the table's own
    _missing: float | None = None
    _keeps_our_rules = False  # True for an estimator's input, whose column names are checked
    _remote: Dataset | None = None  # an estimator's rows on Dask
    _parent: "tuple[LibraryData, Ints] | None" = None
    _cache: tuple[str, bool, Dataset, Levels] | None = None
    _version = 0

    def __getstate__(self) -> dict[str, Any]:
        return {name: v for name, v in vars(self).items() if name not in ("_cache", "_parent")}

    def _changed(self, **changes: Any) -> None:
        vars(self).update(changes, _cache=None, _parent=None, _version=self._version + 1)

    @property
    def _shape(self) -> tuple[int, int]:
        if self._remote is not None:
            return self._remote.n_rows, self._remote.schema.n_features
        data = self._data
        return data.shape if hasattr(data, "shape") else open_source(data, "a booster", "csr").shape

    def _column_names(self) -> list[str] | None:
        if self._names is not None or isinstance(self._data, np.ndarray | list):
            return self._names
        return None if sparse.issparse(self._data) else open_source(self._data, "X", "csr").names

    def _set_names(self, names: Any) -> None:
        given = None if names is None else [str(name) for name in names]
        if given is not None and not len(set(given)) == len(given) == self._shape[1]:
            raise ValueError(f"There must be {self._shape[1]} distinct feature names. Got {given}.")
        self._changed(_names=given)

    def _set_sizes(self, sizes: Any) -> None:
        given = as_numbers(sizes, "group")
        if given is not None and ((given < 0) | (given % 1 != 0)).any():
            raise ValueError("group must hold the number of rows of each query.")
        self._changed(_sizes=None if given is None else given[given > 0].astype(np.int64))

    def _queries(self) -> Ints | None:
        """Return the number of each row's query."""
        if self._sizes is None:
            return None
        if self._sizes.sum() != self._shape[0]:
            raise ValueError(f"The groups have {self._sizes.sum()} rows, but X {self._shape[0]}.")
        return np.arange(len(self._sizes)).repeat(self._sizes)

    def _targets(self) -> Floats:
        """Return the labels, with a column for each target."""
        label = self._bounds[0] if self._label is None else self._label
        if label is None:
            raise ValueError(f"This {type(self).__name__} has no labels, which are needed here.")
        if len(label) != self._shape[0]:
            raise ValueError(
                "Found input variables with inconsistent numbers of samples: "
                f"{[self._shape[0], len(label)]} in X and y."
            )
        return label[:, None] if label.ndim == 1 else label

    def _weights(self) -> Floats | None:
        """Return each row's weight, which may have been given for its query."""
        weight, sizes = self._weight, self._sizes
        if weight is not None and sizes is not None and len(weight) == len(sizes):
            weight = weight.repeat(sizes)
        return read_weights(weight, self._shape[0])

    def _start(self, n_outputs: int, order: Any = "C") -> Floats | None:
        """Return the raw scores to start from.

        ``order`` is that of a flat list for many outputs.
        """
        margin, shape = self._margin, (self._shape[0], n_outputs)
        if margin is None:
            return None
        if margin.shape not in (shape, (shape[0] * n_outputs,)) or not np.isfinite(margin).all():
            raise ValueError(
                f"The starting scores must be finite, and of shape {shape}. Got {margin.shape}."
            )
        return margin.reshape(shape, order=order)

    def _take(self, rows: Any) -> Self:
        """Return some rows. If they rise, they share these rows' bins."""
        rows, n_rows = np.asarray(rows, np.int64), self._shape[0]
        if rows.ndim != 1 or not rows.size or rows.min() < 0 or rows.max() >= n_rows:
            raise ValueError(f"The rows to take must be a list of positions below {n_rows}.")
        part, queries = copy(self), self._queries()
        margin = self._margin
        part._changed(
            _data=take_rows(rows_indexable(self._data), rows),
            _label=None if self._label is None else self._label[rows],
            _weight=None if (weights := self._weights()) is None else weights[rows],
            _margin=None if margin is None else self._start(margin.size // n_rows)[rows],  # type: ignore[index]
            _sizes=None if queries is None else sizes_of_queries(queries[rows], "query"),
            _bounds=tuple(None if each is None else each[rows] for each in self._bounds),
        )
        part._parent = (self, rows) if (np.diff(rows) > 0).all() else None
        return part

    def _read(self, reader: Reader, owner: str, validates: bool | None = None) -> Features:
        """Return the features that a model reads."""
        if self._names is not None:
            reader.check_names(self._names, owner, validates)
            validates = False
        return reader.read(self._data, owner, validates, self._missing)

    def _learn(
        self, reading: Reading, weights: Floats | None, owner: str
    ) -> tuple[Dataset, Levels]:
        listed = (
            None if isinstance(reading.categorical, str) else self._positions(reading.categorical)
        )
        X = dense_if_needed(self._data, bool(listed), reading.missing, reading.absent_is_missing)
        if listed and reading.has_codes and (whole := truncated(X, listed)) is not X:
            warn("A categorical feature has fractions, which are dropped, as in the library.")
            X = whole
        declared = category_types(X) if reading.uses_orders else {}
        dataset = read_dataset(
            X,
            self._targets(),
            weights,
            owner=owner,
            task="regression",
            multi_output=True,
            categorical_features="from_dtype" if listed is None else sorted({*listed, *declared}),
            keeps_order=False if declared else reading.keeps_order,
        )
        schema, levels = _with_library_columns(dataset.schema, X, reading, listed)
        features = dataset.features
        if schema is not dataset.schema:
            source = open_source(X, owner, "csc")
            if dataset.places is not None:
                source.keep(dataset.places)
            features = schema.encode(source, "csc")
        if self._names is not None or not self._keeps_our_rules:
            schema = renamed(schema, schema.names if self._names is None else self._names)
        features = with_missing(features, schema, reading.missing, reading.absent_is_missing)
        return replace(dataset, features=features, schema=schema), levels

    def _positions(self, columns: Any) -> list[int]:
        """Return the positions of some columns, which are given by name, position or a mask."""
        given, n_columns = [] if columns is None else list(columns), self._shape[1]
        if given and all(isinstance(each, bool | np.bool_) for each in given):
            given = np.flatnonzero(given).tolist()
        own = list(self._data.columns) if is_frame(self._data) else []
        places = {
            name: j for names in (own, self._column_names() or []) for j, name in enumerate(names)
        }
        found = [places.get(each, -1) if isinstance(each, str) else each for each in given]
        for each, position in zip(given, found, strict=True):
            if not (isinstance(position, int | np.integer) and 0 <= position < n_columns):
                raise ValueError(f"The feature {each!r} is none of the {n_columns} columns of X.")
        return sorted(set(map(int, found)))

    def _continue(self, previous: LibraryModel, weights: Floats | None, owner: str) -> Dataset:
        features = self._read(Reader(previous), owner)
        options = {"task": "regression", "multi_output": True, "categorical_features": None}
        dataset = read_dataset(features, self._targets(), weights, owner=owner, **options)
        own = dataset.features
        if not isinstance(features, np.ndarray) and previous.absent_is_missing:
            own = with_absent_missing(to_csc(own))
        return replace(dataset, features=own, schema=previous.schema)

    def _from_parent(self, reading: Reading, owner: str) -> tuple[Dataset, Levels] | None:
        if self._parent is None:
            return None
        parent, rows = self._parent
        whole, levels, _ = parent._dataset(reading, None, owner)
        if whole.n_rows < parent._shape[0]:
            return None
        is_kept = np.zeros(whole.n_rows, bool)
        is_kept[rows] = True
        return replace(whole.subset(is_kept), places=None), levels

    def _prepare(
        self, reading: Reading, previous: LibraryModel | None, owner: str
    ) -> tuple[Dataset, Levels]:
        if self._remote is not None:
            dataset = self._remote
            levels = learned_levels(dataset.schema, isinstance(reading.categorical, str))
        else:
            if previous is None and (found := self._from_parent(reading, owner)):
                return found
            weights = self._weights() if reading.uses_weights else None
            if previous is None:
                dataset, levels = self._learn(reading, weights, owner)
            else:
                dataset, levels = self._continue(previous, weights, owner), previous.levels
            features: Any = dataset.features
            if reading.max_bins is None and getattr(features, "absent", 0) != 0:
                dataset = replace(dataset, features=densified(features))
            if not math.isnan(reading.fill):
                dataset = replace(dataset, features=_filled(features, dataset.schema, reading.fill))
        if reading.max_bins is None:
            return dataset, levels
        bins = _with_forced_edges(_bins(dataset, reading), dataset, reading)
        return dataset.binned(bins, reading.n_jobs), levels

    def _dataset(
        self, reading: Reading, previous: LibraryModel | None, owner: str
    ) -> tuple[Dataset, Levels, LibraryModel | None]:
        """Return the binned rows, and any ``previous`` model with their new categories.

        The last rows are kept for the next call.
        """
        with np.printoptions(threshold=2**62):
            key = repr(reading)
        if self._cache is not None and self._cache[0] == key:
            _, is_fresh, dataset, levels = self._cache
            if is_fresh if previous is None else dataset.schema is previous.schema:
                return dataset, levels, previous
        previous = previous and widened(previous, self._data, owner)
        dataset, levels = self._prepare(reading, previous, owner)
        self._cache = key, previous is None, dataset, levels
        return dataset, levels, previous


def widened(model: LibraryModel, X: Any, owner: str) -> LibraryModel:
    """Return the model whose schema also has the categories that are new in ``X``."""
    schema, declared = model.schema, category_types(X)
    if model.hashed or not schema.n_categories.any():
        return model
    source = open_source(X, owner, "csc")
    is_by_value = declared.keys() <= model.levels.keys() and (source.names or not model.levels)
    if source.shape[1] != schema.n_features or not is_by_value:
        return model
    categories, levels = list(schema.widened(source).categories), dict(model.levels)
    for column, (old, new) in enumerate(zip(schema.categories, categories, strict=True)):
        if new is not old and new is not None and column in levels:
            known = set(levels[column])
            levels[column] = levels[column] + [each for each in as_levels(new) if each not in known]
        elif new is not old and new is not None and are_codes(new, least=-(2**53)):
            categories[column] = new[(new >= 0) | np.isin(new, old)]  # type: ignore[arg-type]
    wider = Schema(schema.kinds, categories, schema.names, schema.options)
    wider.checks_names = schema.checks_names
    if not (codes := schema.codes_in(wider)):
        return model
    notes = {
        name: note
        for name, note in model.notes.items()
        if name != "pandas_categorical" or not levels
    }
    booster = model.booster.recoded(codes, wider.n_categories)
    return replace(model, schema=wider, booster=booster, levels=levels, notes=notes)


def renamed(schema: Schema, names: Any) -> Schema:
    """Return the schema under other names, or none, which its ``Reader`` compares itself."""
    changed = Schema(schema.kinds, schema.categories, names, schema.options)
    changed.checks_names = False
    return changed
