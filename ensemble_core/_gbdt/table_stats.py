"""All that the defaults know of a table."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._utils.typing import Floats
from .dataset import Dataset
from .objective import regression_facts


class TableStats(NamedTuple):
    """``evidence`` is about how many rows of equal weight would tell as much about a loss.

    ``spread`` is each target's median absolute deviation, if the loss needs it.
    """

    n_rows: int
    n_features: int
    n_outputs: int
    most_categories: int
    evidence: float
    is_local: bool = True  # rows on a cluster take neither folds nor target encodings
    spread: tuple[float, ...] = ()


def _tally(n_classes: int, y: Floats, weights: Floats | None) -> tuple[Any, ...]:
    """The largest weight; Σw and Σw² in its unit; the rows in each class, or that are not 0."""
    if n_classes:
        counts = np.bincount(y[:, 0].astype(np.intp), minlength=n_classes)
    else:
        counts = np.count_nonzero(y, axis=0)
    if weights is None:
        return 1.0, len(y), len(y), counts
    shares = weights / weights.max()
    return weights.max(), shares.sum(), np.square(shares).sum(), counts


def _evidence(dataset: Dataset, has_counts: bool) -> float:
    """Uneven weights, or a target that hardly ever differs, leave little to validate on."""
    n_classes = 0 if dataset.classes is None else max(2, len(dataset.classes))
    tallies = dataset.on_each_part(partial(_tally, n_classes))
    peaks, sums, squares, counts = map(np.array, zip(*tallies, strict=True))
    scales, counts = peaks / peaks.max(), counts.sum(axis=0)
    rows = float((sums @ scales) ** 2 / (squares @ scales**2))
    if n_classes:
        return min(rows, 10 * np.sort(counts)[-2])
    return min(rows, 10 * counts.min()) if has_counts else rows


def _spread(dataset: Dataset) -> tuple[float, ...]:
    """Return each target's median absolute deviation; failing that, its mean one or 1."""
    weights = dataset.weights

    def median(values: Any) -> float:
        return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))

    deviations = [np.abs(column - median(column)) for column in dataset.y.T]
    return tuple(median(d) or float(np.average(d, weights=weights)) or 1.0 for d in deviations)


def measure_table(dataset: Dataset, loss: Any) -> TableStats:
    """Return the statistics that an estimator with this ``loss`` needs."""
    facts, n_classes = (
        regression_facts(loss),
        0 if dataset.classes is None else len(dataset.classes),
    )
    return TableStats(
        dataset.n_rows,
        dataset.schema.n_features,
        n_classes if n_classes > 2 else dataset.n_targets,
        int(dataset.schema.n_categories.max()),
        _evidence(dataset, facts.targets == "counts"),
        dataset.is_local,
        _spread(dataset) if facts.parameter == "huber_delta" else (),
    )
