"""All that the defaults know of a table."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._data.grouping import Grouping, find_grouping
from .._utils.typing import Floats, Ints, Mask
from .config import Stream
from .dataset import Dataset
from .objective import regression_facts

_SAMPLE_ROWS, _RUN = 100_000, 256  # for the grouping, which needs rows beside their neighbours


class TableStats(NamedTuple):
    """Some are measured only if a parameter needs them.

    Attributes
    ----------
    n_values : ndarray
        Each column's distinct values, missing included, counted up to 4.
    n_rarest : int
        The rows of the second largest class, or with a positive count or an event; or else all.
    is_local : bool
        Rows on a cluster take neither folds nor target encodings.
    spread : tuple of float
        Each target's median absolute deviation.
    n_groups, n_splits : int
        How many groups, and splits of ``cv``, the caller gave.
    """

    n_rows: int
    n_values: Ints
    n_outputs: int
    most_categories: int
    n_rarest: int
    is_local: bool = True
    grouping: Grouping = Grouping()
    spread: tuple[float, ...] = ()
    n_groups: int = 0
    n_splits: int = 0

    @property
    def n_distinct(self) -> int:
        """The rows that are no copies."""
        return round(self.n_rows / self.grouping.repeats)

    @property
    def evidence(self) -> float:
        """About how many ordinary rows would tell as much about a loss."""
        return min(self.n_distinct, 10 * self.n_rarest)

    @property
    def n_features(self) -> int:
        """The columns that are not constant."""
        return max(1, int(np.count_nonzero(self.n_values > 1)))

    @property
    def width(self) -> float:
        """The same, by what they cost: a column of two values counts for a tenth."""
        return max(1.0, self.n_features - 0.9 * np.count_nonzero(self.n_values == 2))

    @property
    def features(self) -> Mask | None:
        """A mask of the columns that are not constant, unless that is all or none."""
        varies = self.n_values > 1
        return varies.view(np.uint8) if varies.any() and not varies.all() else None


def _counts(n_classes: int, y: Floats, weights: Floats | None) -> Any:
    """The rows in each class, or else those of each target that are not 0."""
    if n_classes:
        return np.bincount(y[:, 0].astype(np.intp), minlength=max(2, n_classes))
    return np.count_nonzero(y, axis=0)


def _spread(dataset: Dataset) -> tuple[float, ...]:
    """Return each target's median absolute deviation; failing that, its mean one or 1."""
    weights, y = dataset.weights, dataset.y - (0.0 if dataset.offset is None else dataset.offset)

    def median(values: Any) -> float:
        return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))

    deviations = [np.abs(column - median(column)) for column in y.T]
    return tuple(median(d) or float(np.average(d, weights=weights)) or 1.0 for d in deviations)


def measure_table(
    dataset: Dataset, loss: Any, needs_grouping: bool, needs_values: bool, n_jobs: int | None
) -> TableStats:
    """Return the statistics that an estimator with this ``loss`` needs."""
    facts, n_rows = regression_facts(loss), dataset.n_rows
    n_classes = 0 if dataset.classes is None else len(dataset.classes)
    counts = np.sum(dataset.on_each_part(partial(_counts, n_classes)), axis=0)
    if dataset.bounds is not None:
        n_rarest: Any = np.count_nonzero(np.isfinite(dataset.bounds[:, 1]))
    elif n_classes:
        n_rarest = np.sort(counts)[-2]
    else:
        n_rarest = counts.min() if facts.targets == "counts" else n_rows
    grouping = Grouping()
    if needs_grouping:
        find = partial(find_grouping, n_rows=n_rows, class_counts=counts if n_classes else None)
        grouping = dataset.on_sample(_SAMPLE_ROWS / n_rows, Stream.GROUPING.seed(0), find, _RUN)
    n_values = np.full(dataset.schema.n_features, 4)
    if needs_values:
        n_values = np.minimum(np.diff(dataset.extremes(2, n_jobs, stops_when_full=True)[0]), 4)
    n_values[list(dataset.schema.roles.values())] = 1
    return TableStats(
        n_rows,
        n_values,
        n_classes if n_classes > 2 else dataset.n_targets,
        int(dataset.schema.n_categories.max()),
        int(n_rarest),
        dataset.is_local,
        grouping,
        _spread(dataset) if facts.parameter == "huber_delta" else (),
        dataset.n_groups,
    )
