"""The tallies. Those that add up their members read them one at a time, from any iterable."""

from collections.abc import Iterable, Iterator
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._utils.typing import Floats
from .ballots import SLACK, cumulative_ballot, each_member, read_classes, read_scores
from .counting import Vote, count_votes, whole_weights, winners
from .members import unite_classes
from .weights import normalize_weights


def _paired(members: Iterable[Any], weights: Floats | None) -> Iterator[tuple[int, Any, Any]]:
    """Number the members and give each its weight, which is 1 by default."""
    count = 0
    for count, member in enumerate(each_member(members), start=1):
        if weights is not None and count > len(weights):
            raise ValueError(f"There are more members than the {len(weights)} weights.")
        yield count - 1, member, 1.0 if weights is None else weights[count - 1]
    if count == 0:
        raise ValueError("A vote needs at least one member.")
    if weights is not None and count < len(weights):
        raise ValueError(f"There are {count} members, but {len(weights)} weights.")


def read_members(
    members: Iterable[ArrayLike], weights: Floats | None, *, flat: bool = False
) -> Iterator[tuple[Floats, Any]]:
    """Check each member's numbers, and pair them with a weight that can multiply them."""
    shape = None
    for index, member, weight in _paired(members, weights):
        values = np.asarray(member, dtype=np.float64)
        shape = values.shape if shape is None else shape
        if values.shape != shape:
            raise ValueError(f"Member {index} has the shape {values.shape}, and member 0 {shape}.")
        if flat and values.ndim != 1:
            raise ValueError(f"Member {index} must give one number a row, not the shape {shape}.")
        if not np.isfinite(values).all():
            raise ValueError(f"Member {index} has a value that is NaN or infinite.")
        if np.ndim(weight):
            if weight.shape != shape[:1]:
                raise ValueError(f"The weights are for {len(weight)} rows, not the shape {shape}.")
            weight = weight.reshape(-1, *[1] * (values.ndim - 1))
        yield values, weight


def average(predictions: Iterable[ArrayLike], weights: ArrayLike | None = None) -> Floats:
    """Take the weighted mean of the members' predictions.

    Parameters
    ----------
    predictions : iterable of array-like
        One array for each member, all of one shape.
    weights : array-like of shape (n_members,) or (n_members, n_rows), default=None
        Not negative, on any scale. Equal by default.

    Returns
    -------
    ndarray
        Shaped like one member's predictions.

    Examples
    --------
    >>> average([[1.0, 10.0], [5.0, 20.0]], weights=[3, 1])
    array([ 2. , 12.5])
    """
    shares = None if weights is None else normalize_weights(weights)
    total: Any = 0.0
    count = 0
    for values, weight in read_members(predictions, shares):
        total += values if shares is None else weight * values
        count += 1
    return total / count if shares is None else total


def median(predictions: Iterable[ArrayLike], weights: ArrayLike | None = None) -> Floats:
    """Take the weighted median of the members' predictions.

    Where the weight splits exactly in half, this is the midpoint of the two middle values.

    Parameters
    ----------
    predictions : iterable of array-like
        One array for each member, all of one shape.
    weights : array-like of shape (n_members,) or (n_members, n_rows), default=None
        Not negative, on any scale. Equal by default.

    Returns
    -------
    ndarray
        Shaped like one member's predictions.

    Examples
    --------
    >>> median([[1.0], [2.0], [100.0]])
    array([2.])
    >>> median([[1.0], [2.0], [100.0]], weights=[2, 1, 1])
    array([1.5])
    """
    shares = None if weights is None else normalize_weights(weights)
    columns, masses = [], []
    for values, weight in read_members(predictions, shares):
        columns.append(values)
        masses.append(np.broadcast_to(weight, values.shape))
    stacked = np.stack(columns)
    order = np.argsort(stacked, axis=0, kind="stable")
    stacked = np.take_along_axis(stacked, order, axis=0)
    below = np.take_along_axis(np.stack(masses), order, axis=0).cumsum(axis=0)
    half = below[-1] / 2
    low = np.take_along_axis(stacked, (below >= half * (1 - SLACK)).argmax(axis=0)[None], axis=0)
    high = np.take_along_axis(stacked, (below > half * (1 + SLACK)).argmax(axis=0)[None], axis=0)
    return np.where(low == high, low, low / 2 + high / 2)[0]


def tally(ballots: Iterable[ArrayLike], weights: ArrayLike | None = None) -> Floats:
    """Add up ballots of any kind, with weights that are scaled to sum to 1.

    Parameters
    ----------
    ballots : iterable of array-like of shape (n_rows, n_classes)
        One array for each member.
    weights : array-like of shape (n_members,) or (n_members, n_rows), default=None
        Not negative, on any scale. Equal by default.

    Returns
    -------
    ndarray of shape (n_rows, n_classes)
        Each class's tally. It is the class's share of the vote, except that Borda points must
        still be divided by ``n_classes - 1``.

    Examples
    --------
    >>> tally([[[1, 1, 0]], [[0, 1, 1]]], weights=[3, 1])
    array([[0.75, 1.  , 0.25]])
    """
    return read_scores(average(ballots, weights), "A ballot")


def soft_vote(probabilities: Iterable[ArrayLike], weights: ArrayLike | None = None) -> Floats:
    """Pool the members' probabilities: the linear opinion pool.

    Parameters
    ----------
    probabilities : iterable of array-like of shape (n_rows, n_classes)
        One array for each member. Each row is scaled to sum to 1.
    weights : array-like of shape (n_members,) or (n_members, n_rows), default=None
        Not negative, on any scale. Equal by default.

    Returns
    -------
    ndarray of shape (n_rows, n_classes)
        The pooled probabilities; :func:`majority` turns them into labels.

    Examples
    --------
    >>> soft_vote([[[0.9, 0.1]], [[0.4, 0.6]], [[0.2, 0.8]]], weights=[2, 1, 1])
    array([[0.6, 0.4]])
    """
    return tally(map(cumulative_ballot, each_member(probabilities)), weights)


def _labels_of(index: int, labels: NDArray[Any]) -> tuple[str, NDArray[Any]]:
    problem = f"Member {index} has a missing label, or labels of mixed types."
    try:
        distinct = np.unique(labels)
        if any(label is None or label != label for label in distinct):
            raise ValueError(problem)
    except TypeError as error:
        raise ValueError(problem) from error
    return f"member {index}", distinct


def hard_vote(
    predictions: Iterable[ArrayLike],
    classes: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> NDArray[Any]:
    """Elect the label with the most weight behind it: the majority of plurality ballots.

    Parameters
    ----------
    predictions : iterable of array-like of shape (n_rows,)
        The labels that each member predicts.
    classes : array-like of shape (n_classes,), default=None
        A tie goes to the first of these. By default they are the sorted labels, and all members
        are held at once to find them.
    weights : array-like of shape (n_members,), default=None
        Not negative, on any scale. Equal by default.

    Returns
    -------
    ndarray of shape (n_rows,)
        The winning labels.

    Examples
    --------
    >>> hard_vote([["a", "b"], ["b", "b"], ["a", "c"]]).tolist()
    ['a', 'b']
    >>> hard_vote([["b"], ["b"], ["a"]], weights=[0.1, 0.2, 0.3]).tolist()  # a tie
    ['a']
    """
    if classes is None:
        predictions = [np.asarray(labels) for _, labels, _ in _paired(predictions, None)]
        classes = unite_classes(_labels_of(*each) for each in enumerate(predictions))
    known = read_classes(classes)
    shares = None if weights is None else whole_weights(normalize_weights(weights, by_row=False))
    codes = np.arange(len(known))
    votes = (
        Vote(f"Member {index}", np.asarray(labels), known, codes, weight)
        for index, labels, weight in _paired(predictions, shares)
    )
    return known[winners(count_votes(votes, len(known)))]


def majority(tallies: ArrayLike, classes: ArrayLike | None = None) -> NDArray[Any]:
    """Elect the class with the largest tally.

    A tie goes to the first class, and tallies that differ only by rounding error are tied.

    Parameters
    ----------
    tallies : array-like of shape (n_rows, n_classes)
        From :func:`tally` or :func:`soft_vote`.
    classes : array-like of shape (n_classes,), default=None
        The label of each column; by default, its number.

    Returns
    -------
    ndarray of shape (n_rows,)
        The winning labels.

    Examples
    --------
    >>> majority([[0.3, 0.1 + 0.2], [0.2, 0.8]], ["no", "yes"]).tolist()
    ['no', 'yes']
    """
    tallies = read_scores(tallies, "The tallies")
    n_classes = tallies.shape[-1]
    known = np.arange(n_classes) if classes is None else read_classes(classes)
    if len(known) != n_classes:
        raise ValueError(f"There are {len(known)} classes, but the tallies have {n_classes}.")
    return known[winners(tallies.reshape(-1, n_classes)).reshape(tallies.shape[:-1])]


def falls_short(shares: Floats, threshold: float) -> NDArray[np.bool_]:
    """Tell which shares are not strictly above ``threshold``, rounding error aside."""
    return shares <= threshold * (1 + SLACK)


def fall_back(labels: NDArray[Any], abstains: NDArray[np.bool_], fallback: Any) -> NDArray[Any]:
    """Put ``fallback`` where the vote abstains, without turning numbers into text."""
    fallback = np.asarray(fallback)
    kinds = {labels.dtype.kind, fallback.dtype.kind}
    alike = len(kinds) == 1 or kinds <= set("iuf")
    merged = labels.astype(np.result_type(labels, fallback) if alike else object)
    merged[abstains] = fallback
    return merged


def super_majority(
    shares: ArrayLike, threshold: float, fallback: Any, classes: ArrayLike | None = None
) -> NDArray[Any]:
    """Elect the leading class if its share is strictly above a threshold, or else fall back.

    Parameters
    ----------
    shares : array-like of shape (n_rows, n_classes)
        Each class's tally over the most that one class could get.
    threshold : float
        From 0 up to, but not including, 1.
    fallback : label or array-like of shape (n_rows,)
        The answer where the vote abstains. It need not be one of the classes.
    classes : array-like of shape (n_classes,), default=None
        The label of each column; by default, its number.

    Returns
    -------
    ndarray of shape (n_rows,)
        The winning labels, or the fallback.

    Examples
    --------
    >>> super_majority([[0.8, 0.2], [0.4, 0.6]], 2 / 3, "unsure", ["no", "yes"]).tolist()
    ['no', 'unsure']
    """
    if not (isinstance(threshold, Real) and 0 <= threshold < 1):
        raise ValueError(f"threshold must be in the range [0, 1); got {threshold!r}.")
    shares = np.atleast_2d(read_scores(shares, "The shares"))
    if (shares < 0).any() or (shares > 1 + 1e-6).any():
        raise ValueError("Shares lie from 0 to 1: divide by the most that one class could get.")
    if np.shape(fallback) not in ((), shares.shape[:-1]):
        raise ValueError("fallback must be one label, or one for each row.")
    abstains = falls_short(shares.max(axis=-1), threshold)
    fallback = np.asarray(fallback)[abstains] if np.ndim(fallback) else fallback
    return fall_back(majority(shares, classes), abstains, fallback)


def numeric_steps(classes: NDArray[Any]) -> Floats:
    """Read labels as the values of a quantity."""
    if not all(isinstance(label, Real) for label in classes.tolist()):
        raise ValueError(
            "A rounded average needs ordered classes, but labels such as "
            f"{classes.tolist()[0]!r} are unordered. Use numbers, or an ordered categorical."
        )
    return classes.astype(np.float64)


def nearest_step(means: Floats, steps: Floats) -> NDArray[np.intp]:
    """Find the first step at the least distance from each mean, up to rounding error."""
    distances = np.abs(means[..., None] - steps)
    slack = SLACK * np.ptp(steps)
    return (distances <= distances.min(axis=-1, keepdims=True) + slack).argmax(axis=-1)


def rounded_average(
    predictions: Iterable[ArrayLike], classes: ArrayLike, weights: ArrayLike | None = None
) -> NDArray[Any]:
    """Elect the class nearest to the average prediction, for classes such as ratings.

    Parameters
    ----------
    predictions : iterable of array-like of shape (n_rows,)
        The numbers that each member predicts.
    classes : array-like of shape (n_classes,)
        The steps of the quantity. Halfway between two, the first wins.
    weights : array-like of shape (n_members,) or (n_members, n_rows), default=None
        Not negative, on any scale. Equal by default.

    Returns
    -------
    ndarray of shape (n_rows,)
        The nearest classes.

    Examples
    --------
    >>> rounded_average([[1, 5], [1, 4], [5, 5]], classes=[1, 2, 3, 4, 5])
    array([2, 5])
    """
    known = read_classes(classes)
    steps = numeric_steps(known)
    origin = steps.min()  # keeps the rounding error small beside the gaps between steps
    shifted = (np.asarray(values, dtype=np.float64) - origin for values in each_member(predictions))
    return known[nearest_step(average(shifted, weights), steps - origin)]
