"""Dask arrays and frames, as lists of partitions that belong together."""

from typing import Any

import dask
import dask.array as da
import numpy as np

Given = tuple[Any, ...]  # one partition of X, then of y and of any other columns


def count_rows(partition: Any) -> int:
    """Count the rows of an array, a frame or a sparse matrix."""
    return int(partition.shape[0])


def by_rows(collection: Any, name: str) -> Any:
    """Return a Dask array or frame whose partitions are whole rows."""
    if isinstance(collection, da.Array):
        if collection.ndim == 0 or (name == "X" and collection.ndim != 2):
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


def _beside(X: Any, other: Any, name: str) -> Any:
    other = by_rows(other, name)
    if _has_known_rows(X) and _has_known_rows(other):
        if len(X) != len(other):
            raise ValueError(f"X has {len(X)} rows, but {name} has {len(other)}.")
        return other.rechunk({0: X.chunks[0]})
    if other.npartitions != X.npartitions:
        raise ValueError(
            f"X has {X.npartitions} partitions, but {name} has {other.npartitions}. Take both from "
            "one frame, or repartition them alike."
        )
    return other


def _together(names: tuple[str, ...], X: Any, *others: Any) -> Given:
    for name, other in zip(names, others, strict=True):
        if other is not None and count_rows(other) != count_rows(X):
            raise ValueError(
                f"A partition of X has {count_rows(X)} rows, but that of {name} has "
                f"{count_rows(other)}. Take both from one frame, or repartition them alike."
            )
    return X, *others


def _delayed(collection: Any) -> list[Any]:
    # Optimising X and y apart could compute a shared shuffle twice, and in two orders.
    parts = collection.to_delayed(optimize_graph=False)
    return parts.ravel().tolist() if isinstance(parts, np.ndarray) else list(parts)


def partitions(X: Any, **columns: Any) -> list[Any]:
    """Return a delayed ``Given`` for each partition. A column may be None."""
    X = by_rows(X, "X")
    others = [
        [None] * X.npartitions if column is None else _delayed(_beside(X, column, name))
        for name, column in columns.items()
    ]
    join = dask.delayed(_together, pure=False)
    return [join(tuple(columns), *parts) for parts in zip(_delayed(X), *others, strict=True)]
