"""The table of features that a booster's trees read, and the target encodings in it."""

from dataclasses import replace
from operator import index
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data import Features, stack, take_columns
from .._storage import Stored, require
from .._tree.config import TreeConfig
from .._utils.typing import Floats, Ints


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
        return self.join(features, self.encode(features))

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

    def features_by_output(self) -> NDArray[np.bool_]:
        """Return a mask for each encoded target: a tree reads only the encodings of its own."""
        own = np.tile(np.eye(self.tables[0].shape[1], dtype=bool), len(self.tables))
        return np.hstack([np.ones((len(own), len(self.kept)), bool), own])
