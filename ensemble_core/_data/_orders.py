"""Tell whether the order of a column's levels says anything of the target."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy.stats import rankdata

_FREE_JUMPS = 2  # the largest jumps, which are left out since a threshold splits there
_LEAST_Z = 3.0
_MOST_ROUGHNESS = 0.4  # von Neumann's ratio over 2: 0 for a smooth trend, and 1 for a shuffle


def marked_columns(marks: Any, names: list[str] | None, n_features: int) -> set[int]:
    """Return the columns with a mark other than 0, given by name or in turn as in monotonic_cst.

    None marks no column, and anything else marks all.
    """
    if marks is None:
        return set()
    if isinstance(marks, Mapping):
        return {index for index, name in enumerate(names or ()) if marks.get(name, 0) != 0}
    each = np.asarray(marks, dtype=object)
    return set(np.flatnonzero(each != 0).tolist() if each.ndim == 1 else range(n_features))


def _level_sums(
    levels: np.ndarray, n_levels: int, y: np.ndarray
) -> Iterator[tuple[np.ndarray, float]]:
    """Yield each level's sums of some function of the target, and the rows' sum of its squares.

    Classes give their indicators. Numbers give their ranks, and then how extreme those are: that
    shows a level which acts only together with another column.
    """
    if y.dtype.kind == "f":
        ranks = (rankdata(y, axis=0) - 0.5) / len(y) - 0.5
        for values in (ranks, ranks**2):
            sums = [np.bincount(levels, column) for column in values.T]
            yield np.column_stack(sums), float((values**2).sum())
        return
    counts = []
    for labels in y.T:
        n_classes = int(labels.max()) + 1
        cells = np.bincount(levels * n_classes + labels, minlength=n_levels * n_classes)
        counts.append(cells.reshape(n_levels, n_classes))
    yield np.hstack(counts).astype(np.float64), float(y.size)


def order_is_arbitrary(values: np.ndarray, y: np.ndarray) -> bool:
    """Whether the levels differ in their targets, and neighbours about as much as any two.

    Thresholds would then need a cut for each level, where one set of categories does.
    ``y`` has a column for each output, of class codes or of floats.
    """
    is_present = ~np.isnan(values)
    _, levels, counts = np.unique(values[is_present], return_inverse=True, return_counts=True)
    n_rows, n_levels = len(levels), len(counts)
    if not _FREE_JUMPS + 1 < n_levels <= n_rows / 2:
        return False
    weights = 1 / (1 / counts[1:] + 1 / counts[:-1])
    for sums, squares in _level_sums(levels, n_levels, y[is_present]):
        means = sums / counts[:, None]
        noise = max(0.0, squares - (sums * means).sum()) / (n_rows - n_levels)
        between = counts @ ((means - sums.sum(axis=0) / n_rows) ** 2).sum(axis=1)
        signal = between - (n_levels - 1) * noise
        if signal <= _LEAST_Z * np.sqrt(2 * n_levels) * noise:
            continue
        # By chance, each jump has the mean ``noise``, and their sum the variance 3 K noise².
        jumps = np.sort(weights * (np.diff(means, axis=0) ** 2).sum(axis=1))[:-_FREE_JUMPS]
        excess = jumps.sum() - len(jumps) * noise
        roughness = (excess / weights.sum()) / (2 * signal / n_rows)
        is_significant = excess > _LEAST_Z * np.sqrt(3 * len(jumps)) * noise
        return bool(is_significant and roughness > _MOST_ROUGHNESS)
    return False
