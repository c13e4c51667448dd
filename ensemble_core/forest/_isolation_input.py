"""Prepare a table so that its rare, unseen and infinite values are the first to be isolated."""

import numpy as np

from .._data import ColumnOptions, Features, Schema, TrainingSet
from .._utils.typing import Ints


def clip_infinities(features: Features) -> Features:
    """Make ±inf the largest finite values, which the range of a random threshold includes."""
    if not np.isinf(features if isinstance(features, np.ndarray) else features.data).any():
        return features
    features, largest = features.copy(), np.finfo(features.dtype).max
    values = features if isinstance(features, np.ndarray) else features.data
    np.clip(values, -largest, largest, out=values)
    return features


def count_categories(training: TrainingSet) -> dict[int, Ints]:
    """Count the rows of each code, and then the missing ones, in each categorical column."""
    features, sizes, counts = training.features, training.schema.n_categories, {}
    for column in np.flatnonzero(sizes).tolist():
        if isinstance(features, np.ndarray):
            codes = features[:, column]
        else:
            codes = features.data[features.indptr[column] : features.indptr[column + 1]]
        codes = np.nan_to_num(codes, nan=sizes[column]).astype(np.intp)
        counts[column] = np.bincount(codes, minlength=sizes[column] + 1)
        counts[column][0] += features.shape[0] - len(codes)
    return counts


def with_unseen_as_rarest(schema: Schema, counts: dict[int, Ints]) -> Schema:
    """Read an unseen category as the rarest one, where NaN would pass for a missing value."""
    return schema.with_options(
        {
            column: ColumnOptions(unseen_code=int(own[:-1].argmin()))
            for column, own in counts.items()
            if own.all()
        }
    )


def rank_by_rarity(counts: dict[int, Ints], n_features: int) -> Ints:
    """Return ``TreeConfig.rarity``."""
    starts = np.zeros(n_features, np.int64)
    parts, start = [starts], n_features
    for column, own in counts.items():
        order = own.argsort(kind="stable")
        parts += [order.argsort(), order]
        starts[column], start = start, start + 2 * len(order)
    return np.concatenate(parts, dtype=np.int64)
