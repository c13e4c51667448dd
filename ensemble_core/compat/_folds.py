"""The folds of the libraries' ``cv`` functions."""

from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold

from .._utils.typing import Ints
from ._rows import LibraryData

Split = tuple[Ints, Ints]


def given_folds(rows: LibraryData, folds: Any) -> list[Split]:
    """Read a splitter of scikit-learn, or pairs of training and test rows."""
    if hasattr(folds, "split"):
        queries = rows._queries()
        groups = {} if queries is None else {"groups": queries}
        folds = folds.split(np.zeros(rows._shape[0]), rows._targets()[:, 0], **groups)
    if not hasattr(folds, "__iter__"):
        raise ValueError("folds must be a splitter of scikit-learn, or (train, test) pairs.")
    return [(np.asarray(train), np.asarray(test)) for train, test in folds]


def complements(n_rows: int, tests: Any) -> list[Split]:
    """Pair each set of test rows with all the other rows."""
    return [(np.delete(np.arange(n_rows), test), np.sort(test)) for test in tests]


def drawn_folds(
    rows: LibraryData, n_folds: int, stratifies: bool, shuffles: bool, seed: int
) -> list[Split]:
    """Part the rows, or any queries, into folds of about equal size."""
    n_rows, queries = rows._shape[0], rows._queries()
    n_units = n_rows if queries is None else int(queries[-1]) + 1
    if not isinstance(n_folds, int | np.integer) or not 2 <= n_folds <= n_units:
        raise ValueError(f"The number of folds must be from 2 to {n_units}. Got {n_folds!r}.")
    if stratifies and queries is None:
        splitter = StratifiedKFold(
            n_folds, shuffle=shuffles, random_state=seed if shuffles else None
        )
        return given_folds(rows, splitter)
    order = np.random.RandomState(seed).permutation(n_units) if shuffles else np.arange(n_units)
    tests = np.array_split(order, n_folds)
    if queries is not None:
        tests = [np.flatnonzero(np.isin(queries, test)) for test in tests]
    return complements(n_rows, tests)
