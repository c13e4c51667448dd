"""Dask arrays and frames, as lists of partitions that belong together."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import dask
import dask.array as da
import numpy as np
from scipy import sparse

from .._data import common_order
from ._session import Session, tasks

Given = tuple[Any, ...]  # one partition of X, then of y and of any other columns


def count_rows(partition: Any) -> int:
    """Count the rows of an array, a frame or a sparse matrix."""
    return int(partition.shape[0])


def by_rows(collection: Any, name: str) -> Any:
    """Return a Dask array or frame whose partitions are whole rows."""
    if isinstance(collection, da.Array):
        if collection.ndim == 0 or (name in ("X", "X_val") and collection.ndim != 2):
            raise ValueError(
                f"{name} must have a row for each example, not shape {collection.shape}."
            )
        split = {axis: -1 for axis, n in enumerate(collection.numblocks) if axis and n > 1}
        return collection.rechunk(split) if split else collection
    if dask.is_dask_collection(collection) and hasattr(collection, "map_partitions"):
        return collection
    raise TypeError(
        f"{name} must be a Dask array or frame, not {type(collection).__name__}. Wrap it with "
        "dask.array.from_array or dask.dataframe.from_pandas, or call the estimator's own method."
    )


def _has_known_rows(collection: Any) -> bool:
    return isinstance(collection, da.Array) and not np.isnan(collection.shape[0])


def cut(partition: Any, start: int, stop: int) -> Any:
    """Return a run of rows, by position."""
    return getattr(partition, "iloc", partition)[start:stop]


def join(parts: Sequence[Any]) -> Any:
    """Put partitions end to end."""
    if parts[0] is None:
        return None
    if sparse.issparse(parts[0]):
        return sparse.vstack(parts)
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    from dask.dataframe.dispatch import concat  # unites the partitions' categories

    whole = concat(list(parts), ignore_order=True)
    if whole.ndim == 1:
        return _in_common_order(whole, parts)
    for place in np.flatnonzero(whole.dtypes == "category").tolist():
        columns = [part.iloc[:, place] for part in parts]
        whole.isetitem(place, _in_common_order(whole.iloc[:, place], columns).array)
    return whole


def _in_common_order(whole: Any, parts: Sequence[Any]) -> Any:
    """Give a joined column the order of its categories back, if its parts agree on one."""
    if not all(getattr(part.dtype, "ordered", False) for part in parts):
        return whole
    order = common_order(part.cat.categories.tolist() for part in parts)
    return whole if order is None else whole.cat.set_categories(order, ordered=True)


def blocks(collection: Any) -> list[Any]:
    """Return the delayed partitions."""
    # Optimising X and y apart could compute a shared shuffle twice, and in two orders.
    parts = collection.to_delayed(optimize_graph=False)
    return parts.ravel().tolist() if isinstance(parts, np.ndarray) else list(parts)


def _check_lengths(n_rows: int, n_other_rows: int, name: str) -> None:
    if n_rows != n_other_rows:
        raise ValueError(f"X has {n_rows} rows, but {name} has {n_other_rows}.")


def _run_of_rows(parts: list[Any], start: int, stop: int) -> Any:
    return cut(join(parts), start, stop)


def _cut_like(session: Session, X: list[Any], other: list[Any], name: str) -> list[Any]:
    """Dask merges small Parquet files by the columns read, so one frame's columns can differ."""
    counts = session.run(tasks(count_rows, [*X, *other]))
    wanted, found = (list(accumulate(c, initial=0)) for c in (counts[: len(X)], counts[len(X) :]))
    _check_lengths(wanted[-1], found[-1], name)
    runs = []
    for start, stop in pairwise(wanted):
        first = min(bisect_right(found, start), len(other)) - 1
        covering = [n for n in range(first, bisect_left(found, stop)) if found[n] < found[n + 1]]
        parts = [other[number] for number in covering or [first]]
        runs.append((parts, start - found[first], stop - found[first]))
    return tasks(_run_of_rows, *zip(*runs, strict=True))


def _beside(session: Session, X: Any, X_blocks: list[Any], other: Any, name: str) -> list[Any]:
    if other is None:
        return [None] * len(X_blocks)
    other = by_rows(other, name)
    if _has_known_rows(X) and _has_known_rows(other):
        _check_lengths(len(X), len(other), name)
        other = other.rechunk({0: X.chunks[0]})
    parts = blocks(other)
    return parts if len(parts) == len(X_blocks) else _cut_like(session, X_blocks, parts, name)


def _are_shuffled_apart(X: Any, other: Any) -> bool:
    """Whether two frames have one index in two orders. A range only numbers the rows."""
    if not (hasattr(X, "iloc") and hasattr(other, "iloc")) or X.index.equals(other.index):
        return False
    from pandas import RangeIndex

    is_range = isinstance(X.index, RangeIndex) or isinstance(other.index, RangeIndex)
    return not is_range and bool(X.index.isin(other.index).all())


def _together(names: tuple[str, ...], X: Any, *others: Any) -> Given:
    for name, other in zip(names, others, strict=True):
        if other is not None and count_rows(other) != count_rows(X):
            raise ValueError(
                f"A partition of X has {count_rows(X)} rows, but that of {name} has "
                f"{count_rows(other)}. Take both from one frame, or repartition them alike."
            )
        if _are_shuffled_apart(X, other):
            raise ValueError(
                f"A partition of X has the index of {name} in another order, so their rows do not "
                "match. Take both from one frame, and persist that frame, not its columns."
            )
    return X, *others


def partitions(session: Session, X: Any, **columns: Any) -> list[Any]:
    """Return a delayed ``Given`` for each partition of X. A column may be None."""
    X_blocks = blocks(X)
    others = [_beside(session, X, X_blocks, column, name) for name, column in columns.items()]
    together = dask.delayed(_together, pure=False)
    return [together(tuple(columns), *parts) for parts in zip(X_blocks, *others, strict=True)]
