"""A booster as another library sees it: with its objective, its codes and its node numbers."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data import DATE, DURATION, INTERVAL, TIME, ColumnOptions, Schema, column_label
from .._gbdt.model import Booster
from .._storage import Stored, require
from .._tree.arrays import TreeArrays
from .._utils.typing import Floats, Ints
from .nodes import Nodes, nodes_of

CODE_LIMIT = 2**24  # the libraries hold a category's code in a float32 number
OWN_ATTRIBUTE = "ensemble_core"  # in a file, names the JSON with what the format cannot hold
OWN_KINDS = (DATE, TIME, DURATION, INTERVAL)  # of columns that only we read


class NotExactError(ValueError):
    """An undamaged model has a part that the target of a conversion cannot hold."""


@dataclass(frozen=True, eq=False, repr=False)
class LibraryModel(Stored):
    """What one of the libraries' model files holds. It never changes once made.

    Attributes
    ----------
    schema : Schema
    booster : Booster
        Its link gives what the library predicts, so two classes have "sigmoid".
    objective : str
        As the library spells it.
    sigmoid : float
        A factor on the raw score, before the link.
    is_average : bool
        Whether the raw score is also divided by the number of rounds, before the link.
    classes : ndarray or None
    levels : dict of list
        By column, the categories in the order of the library's codes. In any other categorical
        column, a category is a number, and its own code.
    hashed : list of int
        The columns whose categories are CatBoost's hashes of the input's values.
    missing : float
        A value that is read as NaN.
    absent_is_missing : bool
        Whether the entries that a sparse matrix leaves out are NaN, or 0.
    truncates : bool
        Whether a number in a column of codes loses its fraction.
    numbers : list
        For some first rounds, and each of their trees, the library's number of each node.
    notes : dict
        Whatever else the format holds.
    """

    _stored_name = "LibraryModel"
    _transient = ("_codes", "split_totals")

    schema: Schema
    booster: Booster
    objective: str
    sigmoid: float = 1.0
    is_average: bool = False
    classes: NDArray[Any] | None = None
    levels: dict[int, list[Any]] = field(default_factory=dict)
    hashed: list[int] = field(default_factory=list)
    missing: float = math.nan
    absent_is_missing: bool = False
    truncates: bool = False
    numbers: list[list[Ints]] = field(default_factory=list)
    notes: dict[str, Any] = field(default_factory=dict)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        require(self.booster.n_inputs == self.schema.n_features, "booster")

    @property
    def n_rounds(self) -> int:
        """How many rounds there are."""
        return len(self.booster.rounds)

    def scale(self, n_rounds: int) -> float:
        """Return the factor on the raw score of so many rounds, before the link."""
        return self.sigmoid / (max(n_rounds, 1) if self.is_average else 1)

    def respond(self, raw: Floats, n_rounds: int) -> Floats:
        """Return what the library predicts from the raw scores of so many rounds."""
        scale = self.scale(n_rounds)
        return self.booster.respond(raw if scale == 1 else raw * scale)

    def of_rounds(self, rounds: Iterable[int], keeps_base: bool = True) -> "LibraryModel":
        """Return the model of some rounds."""
        booster, kept = self.booster, list(rounds)
        base = booster.base if keeps_base else np.zeros_like(booster.base)
        trees, rates = [booster.rounds[i] for i in kept], [booster.rates[i] for i in kept]
        n_numbered = next((k for k, i in enumerate(kept) if i >= len(self.numbers)), len(kept))
        return replace(
            self,
            booster=booster.changed(base=base, start=base, rounds=trees, rates=rates),
            numbers=[self.numbers[i] for i in kept[:n_numbered]],
        )

    def on_codes(self) -> "LibraryModel":
        """Return the model that splits every ordered category by its codes.

        We read one as its values if they rise, but a library gives a file only its codes.
        """
        schema, booster = self.schema, self.booster
        rising = {j: np.array(own.levels) for j, own in schema.options.items() if own.levels}
        if not rising:
            return self

        def on_codes(arrays: TreeArrays) -> TreeArrays:
            thresholds = arrays.threshold.copy()
            for column, levels in rising.items():
                tests = (arrays.feature == column) & np.isfinite(thresholds)
                thresholds[tests] = levels.searchsorted(thresholds[tests], "right") - 0.5
            return arrays._replace(threshold=thresholds)

        categories = [rising.get(column, known) for column, known in enumerate(schema.categories)]
        options = schema.options | dict.fromkeys(rising, ColumnOptions(is_ordered=True))
        return replace(
            self,
            schema=Schema(schema.kinds, categories, schema.names, options, schema.roles),
            booster=booster.changed(rounds=[list(map(on_codes, own)) for own in booster.rounds]),
            levels=self.levels | {column: as_levels(own) for column, own in rising.items()},
        )

    def trees(self, round_: int) -> Iterator[tuple[int, Nodes, bool]]:
        """Yield a round's trees, split into one for each output.

        Each is its output, its nodes in preorder, and whether they have the library's numbers.
        """
        booster, output, is_numbered = self.booster, 0, round_ < len(self.numbers)
        for place, arrays in enumerate(booster.rounds[round_]):
            nodes = nodes_of(arrays, booster.rates[round_])
            if is_numbered:
                nodes = nodes._replace(number=self.numbers[round_][place])
            for values in nodes.value.T:
                yield output % booster.n_outputs, nodes._replace(value=values[:, None]), is_numbered
                output += 1

    @cached_property
    def split_totals(self) -> Floats:
        """By input column, in three rows: the number of splits, their gain and their weight."""
        booster = self.booster
        totals = np.zeros((3, booster.n_features))
        for arrays in (arrays for trees in booster.rounds for arrays in trees):
            nodes = nodes_of(arrays)
            splits = np.flatnonzero(nodes.is_split)
            amounts = np.ones(len(splits)), nodes.gain[splits], nodes.weight[splits]
            np.add.at(totals.T, nodes.feature[splits], np.column_stack(amounts))
        if booster.encoder is None:
            return totals
        return np.array([np.bincount(booster.encoder.sources, t, booster.n_inputs) for t in totals])

    def own_columns(self) -> dict[str, Any]:
        """Return the entry for ``OWN_ATTRIBUTE`` that has the kinds and date formats, if any."""
        schema = self.schema
        columns = {
            column: [kind, schema.options_of(column).date_format]
            for column, kind in enumerate(schema.kinds)
            if kind in OWN_KINDS
        }
        return {"columns": columns} if columns else {}

    @cached_property
    def _codes(self) -> dict[int, Ints]:
        return {}

    def codes(self, column: int) -> Ints:
        """Return the library's code of each of a column's categories."""
        if column not in self._codes:
            self._codes[column] = self._find_codes(column)
        return self._codes[column]

    def _find_codes(self, column: int) -> Ints:
        """XGBoost's reader adds a category for unseen values, which is -1 or has no level."""
        known: Any = self.schema.categories[column]
        if column in self.levels:
            places = {level: code for code, level in enumerate(self.levels[column])}
            return np.array([places.get(value, len(places)) for value in known.tolist()], np.int64)
        if not are_codes(known, least=-1 if self.schema.options_of(column).unseen_code == 0 else 0):
            raise NotExactError(
                f"{column_label(self.schema.names, column)} has categories that are not whole "
                "numbers from 0 to 2**24, as the format needs. The functions of "
                "ensemble_core.export write such a model, and return a code for each category."
            )
        return known.astype(np.int64)


def as_levels(categories: NDArray[Any]) -> list[Any]:
    """Return categories as plain values, with whole numbers as ints."""
    is_whole = are_codes(categories, least=-(2**53), limit=2**53)
    return (categories.astype(np.int64) if is_whole else categories).tolist()


def are_codes(categories: NDArray[Any], least: int = 0, limit: int = CODE_LIMIT) -> bool:
    """Tell whether these categories can be their own codes."""
    return categories.dtype == np.float64 and bool(
        ((least <= categories) & (categories < limit) & (categories == np.floor(categories))).all()
    )
