"""The arguments of a booster's ``fit``, as rows for the driver."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data import Schema, class_weights, encode_labels, read_targets, read_weights
from .._members import rows_indexable, take_rows
from .._native._keyed_draws import uniforms
from ..tree._structure import Floats
from ._driver import Rows
from ._driver._config import Stream


@dataclass(frozen=True)
class Examples:
    """Rows for the driver, and where they lie in the ``X`` that the caller gave (None for all)."""

    rows: Rows
    X: Any
    places: NDArray[np.intp] | None

    def take(self, rows: NDArray[np.int64]) -> "Examples":
        """Return some of the examples."""
        places = rows if self.places is None else self.places[rows]
        return Examples(self.rows.take(rows), self.X, places)

    def as_given(self) -> Any:
        """Return these rows in the caller's own container."""
        return take_rows(rows_indexable(self.X), self.places)


@dataclass(frozen=True)
class Problem(Examples):
    """The training examples, with what was learned about their columns and labels."""

    owner: str
    schema: Schema
    classes: NDArray[Any] | None
    class_weight: Any

    def draw(self, rows: Rows, size: int, seed: int, *, spares_one: bool) -> NDArray[np.bool_]:
        """Mark about ``size`` rows, class by class: never all of a class, or else never none."""
        n_rows = len(rows.y)
        strata = np.zeros(n_rows) if self.classes is None else rows.y[:, 0]
        draws = uniforms(Stream.HOLD_OUT.seed(seed), 0, n_rows)
        counts = np.bincount(strata.astype(np.intp))
        quotas = np.diff(np.cumsum(counts) * size // n_rows, prepend=0)
        quotas = np.minimum(quotas, counts - 1) if spares_one else np.clip(quotas, 1, counts)
        is_drawn = np.zeros(n_rows, bool)
        for stratum in np.flatnonzero(quotas > 0):
            members, quota = np.flatnonzero(strata == stratum), quotas[stratum]
            is_drawn[members[np.argpartition(draws[members], quota - 1)[:quota]]] = True
        return is_drawn

    def hold_out(self, size: float, seed: int) -> tuple[Examples, Examples]:
        """Split off a share of the rows, or a count if ``size`` is an int, class by class.

        Every class keeps at least one row to train on.
        """
        n_rows = len(self.rows.y)
        n_held = int(size) if isinstance(size, int | np.integer) else math.ceil(size * n_rows)
        is_held = self.draw(self.rows, n_held, seed, spares_one=True)
        if n_held >= n_rows or not is_held.any():
            raise ValueError(
                f"validation_fraction={size} leaves no rows to train on or none to validate on, "
                f"with n_samples={n_rows}. Change it, pass X_val, or turn early stopping off."
            )
        return self.take(np.flatnonzero(~is_held)), self.take(np.flatnonzero(is_held))

    def read_more(self, X: Any, y: Any, sample_weight: Any = None) -> Examples:
        """Read validation rows as the training rows were read, class weights included."""
        features = self.schema.transform(X, self.owner)
        if self.classes is None:
            targets = read_targets(y, owner=self.owner, multi_output=True)
        else:
            targets = encode_labels(y, [self.classes])
        if targets.shape != (features.shape[0], self.rows.y.shape[1]):
            raise ValueError(
                f"The validation targets have shape {targets.shape}, but there are "
                f"{features.shape[0]} validation rows and {self.rows.y.shape[1]} target(s)."
            )
        weights = read_weights(sample_weight, len(targets))
        if self.classes is not None:
            weights = class_weights(self.class_weight, targets, [self.classes], weights)
        examples = Examples(Rows(features, targets.astype(np.float64), weights), X, None)
        if weights is None or weights.all():
            return examples
        return examples.take(np.flatnonzero(weights))

    def targets_as_given(self, rows: Rows) -> Floats | NDArray[Any]:
        """Return the labels or the targets of some rows, as a scorer expects them."""
        if self.classes is not None:
            return self.classes[rows.y[:, 0].astype(np.intp)]
        return rows.y[:, 0] if rows.y.shape[1] == 1 else rows.y
