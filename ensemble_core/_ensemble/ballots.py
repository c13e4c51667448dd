"""The four ballots. Each turns one member's answers into an array of rows by classes."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._utils.typing import Floats
from .members import locate

# Two tallies that differ by less than this share are equal: the rest is rounding error.
SLACK = 1e-12


def _column_labels(table: Any) -> list[Any] | None:
    if len(getattr(table, "shape", ())) != 2 or not hasattr(table, "columns"):
        return None
    return list(table.schema.names if hasattr(table, "num_columns") else table.columns)


def each_member(members: Iterable[Any]) -> Iterator[Any]:
    """Go through the members, but not in a way that would misread a table."""
    if isinstance(members, Mapping) or _column_labels(members) is not None:
        raise TypeError(
            f"Members run along the first axis of an array or list, not a {type(members).__name__}."
            " For one column a member pass np.asarray(table).T, and for a dict its values()."
        )
    first = None
    for index, member in enumerate(members):
        labels = _column_labels(member)
        first = first or labels
        if labels and first and labels != first and set(labels) == set(first):
            raise ValueError(f"Member {index} has its columns in another order: {labels}.")
        yield member


def read_classes(classes: ArrayLike) -> NDArray[Any]:
    """Check a list of classes."""
    classes = np.asarray(classes)
    if classes.ndim != 1 or classes.size == 0 or len(np.unique(classes)) != classes.size:
        raise ValueError(f"classes must be a list of one or more distinct labels; got {classes}.")
    return classes


def read_scores(scores: ArrayLike, name: str) -> Floats:
    """Check an array whose last axis runs over the classes."""
    scores = np.asarray(scores, dtype=np.float64)
    if scores.ndim == 0 or scores.shape[-1] == 0:
        raise ValueError(f"{name} must have one entry for each class; got shape {scores.shape}.")
    if np.isnan(scores).any():
        raise ValueError(f"{name} must not contain NaN.")
    return scores


def plurality_ballot(labels: ArrayLike, classes: ArrayLike) -> Floats:
    """Cast one vote, for the predicted class.

    Parameters
    ----------
    labels : array-like of shape (n_rows,)
        One member's predictions.
    classes : array-like of shape (n_classes,)
        The classes, in the order of the columns.

    Returns
    -------
    ndarray of shape (n_rows, n_classes)
        One 1 in each row, and 0 elsewhere.

    Examples
    --------
    >>> plurality_ballot(["dog", "cat"], ["cat", "dog", "fox"])
    array([[0., 1., 0.],
           [1., 0., 0.]])
    """
    classes = read_classes(classes)
    codes = locate(labels, classes, "The ballot")
    return (codes[..., None] == np.arange(len(classes))).astype(np.float64)


def approval_ballot(probabilities: ArrayLike) -> Floats:
    """Approve of every class that is at least as likely as ``1 / n_classes``.

    Parameters
    ----------
    probabilities : array-like of shape (n_rows, n_classes)
        One member's probabilities. Each row is scaled to sum to 1.

    Returns
    -------
    ndarray of shape (n_rows, n_classes)
        1 for an approved class, and 0 for the others.

    Examples
    --------
    >>> approval_ballot([[0.5, 0.4, 0.1]])
    array([[1., 1., 0.]])
    """
    shares = cumulative_ballot(probabilities)
    return (shares * shares.shape[-1] >= 1 - SLACK).astype(np.float64)


def cumulative_ballot(scores: ArrayLike) -> Floats:
    """Split one vote among the classes, in proportion to non-negative scores.

    Parameters
    ----------
    scores : array-like of shape (n_rows, n_classes)
        One member's probabilities, counts or points.

    Returns
    -------
    ndarray of shape (n_rows, n_classes)
        Shares that sum to 1 in each row.

    Examples
    --------
    >>> cumulative_ballot([[6, 3, 1]])
    array([[0.6, 0.3, 0.1]])
    """
    scores = read_scores(scores, "The scores")
    sums = scores.sum(axis=-1, keepdims=True)
    if (scores < 0).any() or not (np.isfinite(sums) & (sums > 0)).all():
        raise ValueError("The scores must be finite and not negative, and no row may be all 0.")
    return scores / sums


def ranked_ballot(scores: ArrayLike) -> Floats:
    """Give Borda points: ``n_classes - 1`` to the favourite, down to 0 for the last.

    Parameters
    ----------
    scores : array-like of shape (n_rows, n_classes)
        One member's probabilities or decision function: larger is better.

    Returns
    -------
    ndarray of shape (n_rows, n_classes)
        The points. Classes whose scores are equal, up to rounding error, share theirs.

    Examples
    --------
    >>> ranked_ballot([[0.2, 0.7, 0.1], [0.4, 0.4, 0.2]])
    array([[1. , 2. , 0. ],
           [1.5, 1.5, 0. ]])
    """
    scores = read_scores(scores, "The scores")
    order = np.argsort(scores, axis=-1)
    ordered = np.take_along_axis(scores, order, axis=-1)
    rises = ~np.isclose(ordered[..., 1:], ordered[..., :-1], rtol=SLACK, atol=0)
    # The classes in one run of equal scores get the mean of its first and last place.
    places = np.arange(scores.shape[-1])
    first, last = np.zeros(scores.shape), np.full(scores.shape, places[-1])
    first[..., 1:] = np.where(rises, places[1:], 0)
    last[..., :-1] = np.where(rises, places[:-1], places[-1])
    first = np.maximum.accumulate(first, axis=-1)
    last = np.minimum.accumulate(last[..., ::-1], axis=-1)[..., ::-1]
    points = np.empty(scores.shape)
    np.put_along_axis(points, order, (first + last) / 2, axis=-1)
    return points
