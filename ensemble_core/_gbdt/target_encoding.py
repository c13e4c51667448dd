"""The table of features that a booster's trees read, and the target encodings in it."""

from dataclasses import replace
from functools import cached_property
from operator import index
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data import Features, stack, take_columns
from .._native._lookup import Lookup
from .._storage import Stored, require
from .._tree.arrays import TreeArrays
from .._tree.config import TreeConfig
from .._utils.typing import Floats, Ints

_FEW_ROWS = 256


def codes_in(features: Features, columns: list[int], sizes: list[int]) -> Ints:
    """Read categorical columns; a missing or unseen value gets the code after the last."""
    values = take_columns(features, columns)
    values = values if isinstance(values, np.ndarray) else values.toarray()
    return np.where(np.isnan(values), sizes, values).astype(np.int64)


class TargetEncoder(Stored):
    """The input's ``kept`` columns, then the target encodings of each ``encoded`` one.

    ``tables[i]`` has a row for each category of column ``encoded[i]``, then one for missing and
    unseen values, and a column for each encoding. ``sources`` is each feature's input column.
    """

    _stored_name = "TargetEncoder"

    def __init__(
        self, n_inputs: int, kept: NDArray[np.intp], encoded: list[int], tables: list[Floats]
    ) -> None:
        self.n_inputs = n_inputs
        self.encoded = encoded
        self.tables = tables
        self.kept = kept
        widths = [table.shape[1] for table in tables]
        self.sources = np.append(self.kept, np.repeat(np.array(encoded, np.intp), widths))

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("n_inputs", "kept", "encoded", "tables")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        n_inputs, encoded = index(state["n_inputs"]), list(map(index, state["encoded"]))
        kept = np.array(list(map(index, state["kept"])), np.intp)
        tables = [np.asarray(table, np.float64) for table in state["tables"]]
        require(all(0 <= column < n_inputs for column in [*kept, *encoded]), "columns")
        require(all(table.ndim == 2 and table.size for table in tables), "tables")
        require(len(tables) == len(encoded), "tables")
        TargetEncoder.__init__(self, n_inputs, kept, encoded, tables)

    def join(self, features: Features, encodings: list[Any]) -> Features:
        """Put the encodings after the kept columns; sparse features keep their layout."""
        return stack([take_columns(features, self.kept), *encodings], axis=1)

    def encode(self, features: Features) -> list[Floats]:
        """Return each column's encodings, for rows that took no part in them."""
        codes = codes_in(features, self.encoded, [len(table) - 1 for table in self.tables])
        return [table[codes[:, i]] for i, table in enumerate(self.tables)]

    def transform(self, features: Features) -> Features:
        """Return the table that the trees read."""
        if type(features) is np.ndarray and len(features) <= _FEW_ROWS and self.tables:
            return self._lookup.transform(features)
        return self.join(features, self.encode(features))

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self.n_inputs, self.kept, self.encoded, self.tables)

    def n_categories(self, of_inputs: NDArray[np.int32]) -> NDArray[np.int32]:
        """Return each derived feature's number of categories."""
        counts = of_inputs[self.sources]
        counts[len(self.kept) :] = 0
        return counts

    def translate(self, tree_config: TreeConfig) -> TreeConfig:
        """Restate constraints on input columns in terms of the features that the trees read."""
        masks = tree_config._interaction_masks(self.n_inputs)
        directions = tree_config.monotonic_cst
        return replace(
            tree_config,
            monotonic_cst=None if directions is None else directions[self.sources],
            interaction_sets=None if masks is None else masks[:, self.sources],
        )

    def features_by_output(self, fresh: "TargetEncoder | None") -> NDArray[np.bool_]:
        """Return a mask for each encoded target: a tree reads only the encodings of its own.

        Of the encodings it reads only the last, the ``fresh`` ones: earlier ones may have seen its
        rows' targets.
        """
        n_targets = 1 if fresh is None else fresh.tables[0].shape[1]
        masks = np.zeros((n_targets, len(self.sources)), bool)
        masks[:, : len(self.kept)] = fresh is None or np.isin(self.kept, fresh.kept)
        if fresh is not None:
            own = np.tile(np.eye(n_targets, dtype=bool), len(fresh.tables))
            masks[:, -own.shape[1] :] = own
        return masks

    def ends_with(self, fresh: "TargetEncoder") -> bool:
        """Tell whether its last encodings come from the same rows as those of ``fresh``."""
        n = len(fresh.tables)
        return self.encoded[-n:] == fresh.encoded and all(
            a.shape == b.shape and np.allclose(a, b, 1e-9, 1e-12 * np.abs(b).max())
            for a, b in zip(self.tables[-n:], fresh.tables, strict=True)
        )

    def followed_by(self, fresh: "TargetEncoder") -> "TargetEncoder":
        """Return the encoder of these features, and then of the encodings of ``fresh``."""
        encoded, tables = self.encoded + fresh.encoded, self.tables + fresh.tables
        return TargetEncoder(self.n_inputs, self.kept, encoded, tables)

    def recoded(self, codes: dict[int, Any], n_categories: NDArray[np.int32]) -> "TargetEncoder":
        """Move the categories of some columns to new ``codes``. The others are as if unseen."""
        tables = list(self.tables)
        for place, (column, table) in enumerate(zip(self.encoded, self.tables, strict=True)):
            if column in codes:
                tables[place] = table[-1:].repeat(n_categories[column] + 1, axis=0)
                tables[place][codes[column]] = table[: len(codes[column])]
        return TargetEncoder(self.n_inputs, self.kept, self.encoded, tables)

    def on_inputs(self, arrays: TreeArrays) -> TreeArrays:
        """Restate a tree on the input's columns: a threshold on an encoding becomes a set."""
        encodings = [values for table in self.tables for values in table.T]
        lists = [arrays.listed(node) for node in range(len(arrays.right))]
        threshold, missing_left = arrays.threshold.copy(), arrays.missing_left.copy()
        for node in np.flatnonzero(arrays.feature >= len(self.kept)):
            goes_left = encodings[arrays.feature[node] - len(self.kept)] <= threshold[node]
            is_listed = goes_left != goes_left[-1]
            is_listed[-1] = not is_listed.any()  # a list cannot be empty, and no row has this code
            lists[node] = np.flatnonzero(is_listed).astype(np.int32)
            threshold[node], missing_left[node] = np.nan, goes_left[-1]
        offsets = np.cumsum([0, *map(len, lists)])
        feature = np.where(
            arrays.feature < 0, arrays.feature, self.sources[np.maximum(arrays.feature, 0)]
        )
        return arrays._replace(
            feature=feature.astype(np.int32),
            threshold=threshold,
            missing_left=missing_left,
            category_offsets=offsets if np.isnan(threshold).any() else offsets[:0],
            categories=np.concatenate(lists),
        )
