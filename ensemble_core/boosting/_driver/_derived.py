"""The table of features that a booster's trees read, and the target statistics in it."""

from dataclasses import replace
from operator import index
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._data import Features, stack, take_columns
from ..._storage import Stored, require
from ...tree._growing import Growth
from ...tree._structure import Floats
from ._loss import Loss
from ._shard import Ints, Shard, Shards

# The random order has this many steps. A row's statistic uses only the steps before its own.
_N_STEPS = 32
_PRIOR_WEIGHT = 1.0
# Two categories can be parted in only one way, so a statistic could only add noise.
_LEAST_CATEGORIES = 3
# A statistic blurs categories of like means. Up to this many, the column itself stays beside it:
# so few can be split as sets without much overfitting.
_MOST_CATEGORIES_KEPT = 32


def _codes(features: Features, columns: list[int], sizes: list[int]) -> Ints:
    """Read categorical columns; a missing or unseen value gets the code after the last."""
    values = take_columns(features, columns)
    values = values if isinstance(values, np.ndarray) else values.toarray()
    return np.where(np.isnan(values), sizes, values).astype(np.int64)


class DerivedFeatures(Stored):
    """The input's ``kept`` columns, then the target statistics of each ``encoded`` one.

    ``tables[i]`` has a row for each category of column ``encoded[i]``, then one for missing and
    unseen values, and a column for each statistic. ``sources`` is each feature's input column.
    """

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
        DerivedFeatures.__init__(self, n_inputs, kept, encoded, tables)

    def join(self, features: Features, statistics: list[Floats]) -> Features:
        """Put the statistics after the kept columns; sparse features keep their layout."""
        return stack([take_columns(features, self.kept), *statistics], axis=1)

    def transform(self, features: Features) -> Features:
        """Derive the table for rows that took no part in the statistics."""
        codes = _codes(features, self.encoded, [len(table) - 1 for table in self.tables])
        return self.join(features, [table[codes[:, i]] for i, table in enumerate(self.tables)])

    def n_categories(self, of_inputs: NDArray[np.int32]) -> NDArray[np.int32]:
        """Return each derived feature's number of categories."""
        counts = of_inputs[self.sources]
        counts[len(self.kept) :] = 0
        return counts

    def translate(self, growth: Growth) -> Growth:
        """Restate constraints and counts of input columns in terms of derived features."""
        masks = growth._interaction_masks(self.n_inputs)
        directions = growth.monotonic_cst
        return replace(
            growth,
            monotonic_cst=None if directions is None else directions[self.sources],
            interaction_sets=None if masks is None else masks[:, self.sources],
            max_features=self.rescale(growth.max_features),
            features_per_level=self.rescale(growth.features_per_level),
        )

    def rescale(self, count: int | None) -> int | None:
        """Turn a number of input columns into the same share of the derived features."""
        return None if count is None else count * len(self.sources) // self.n_inputs


def _amounts(shard: Shard, n_classes: int) -> list[Floats]:
    """Each row's weight, then its weighted targets or class marks."""
    y = shard.rows.y
    targets = [y[:, 0] == k for k in range(n_classes)] if n_classes else list(y.T)
    return [shard.weighted(values) for values in [np.ones(len(y)), *targets]]


def _largest_amounts(shard: Shard, n_classes: int) -> list[float]:
    return [np.abs(values).max(initial=0) for values in _amounts(shard, n_classes)]


def _places(shard: Shard, column: int, size: int, seed: int) -> tuple[Ints, Ints]:
    steps = (shard.draws(seed) * _N_STEPS).astype(np.int64)
    codes, positions = _codes(shard.rows.features, [column], [size])[:, 0], shard.rows.positions
    return steps, codes if positions is None else codes[positions]


def _sum_by_step(
    shard: Shard, column: int, size: int, seed: int, n_classes: int, shifts: Ints
) -> Ints:
    """Sum whole numbers, which no order can change, by amount, step and category."""
    steps, codes = _places(shard, column, size, seed)
    sums = np.zeros((len(shifts), _N_STEPS * (size + 1)), np.int64)
    for out, values, shift in zip(sums, _amounts(shard, n_classes), shifts, strict=True):
        np.add.at(
            out, steps * (size + 1) + codes, np.rint(np.ldexp(values, shift)).astype(np.int64)
        )
    return sums.reshape(len(shifts), _N_STEPS, size + 1)


def _encode_rows(shard: Shard, column: int, seed: int, history: Floats) -> None:
    steps, codes = _places(shard, column, history.shape[1] - 1, seed)
    shard.statistics.append(history[steps, codes])


def _install(shard: Shard, derived: DerivedFeatures) -> None:
    shard.set_features(derived.join(shard.rows.table(), shard.statistics))
    shard.statistics = []


def _running_means(sums: Ints, shifts: Ints) -> Floats:
    """Return the statistics before each step and after the last: (steps + 1, codes, targets).

    A category's mean is drawn towards the mean of all earlier rows. With no earlier row it is NaN.
    """
    running = np.pad(sums.cumsum(axis=1), [(0, 0), (1, 0), (0, 0)])
    amounts = np.ldexp(running, -shifts[:, None, None])
    overall = np.ldexp(running.sum(axis=2, keepdims=True), -shifts[:, None, None])
    with np.errstate(invalid="ignore", divide="ignore"):
        prior = overall[1:] / overall[0]
    means = (amounts[1:] + _PRIOR_WEIGHT * prior) / (amounts[0] + _PRIOR_WEIGHT)
    return np.ascontiguousarray(np.moveaxis(means, 0, -1))


def encode_in_order(
    shards: Shards, n_rows: int, n_categories: NDArray[np.int32], loss: Loss, seed: int
) -> DerivedFeatures | None:
    """Give the shards' categories ordered target statistics, which leak no row's own label.

    Returns the statistics of all the rows, for prediction; None if no column needs any.
    """
    columns = np.flatnonzero(n_categories >= _LEAST_CATEGORIES).tolist()
    if not columns:
        return None
    n_classes = loss.n_outputs if loss.kind == "softmax" else 0
    largest = np.max(shards.ask("run", _largest_amounts, n_classes), axis=0)
    shifts = 62 - n_rows.bit_length() - np.frexp(largest)[1]
    tables = []
    for column in columns:
        size = int(n_categories[column])
        sums = shards.add_up("run", _sum_by_step, column, size, seed, n_classes, shifts)
        history = _running_means(sums, shifts)
        shards.ask("run", _encode_rows, column, seed, history)
        tables.append(history[-1].copy())
    kept = np.flatnonzero(n_categories <= _MOST_CATEGORIES_KEPT)
    derived = DerivedFeatures(len(n_categories), kept, columns, tables)
    shards.ask("run", _install, derived)
    return derived


def derive_in_place(shard: Shard, derived: DerivedFeatures) -> None:
    """Give rows that are only watched the features that prediction would."""
    shard.set_features(derived.transform(shard.rows.table()))
