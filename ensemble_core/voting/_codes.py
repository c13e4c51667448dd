"""Code matrices, which turn many classes into two-sided questions, and their tally."""

import math
from collections.abc import Iterable
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import pdist

from .._ensemble.ballots import SLACK, read_classes
from .._ensemble.tallies import read_members
from .._ensemble.weights import normalize_weights
from .._utils.typing import Floats

Code = NDArray[np.int8]

RANDOM_CODE_DRAWS = 100


def one_vs_all(n_classes: int) -> Code:
    """Set each class against the rest. Two classes make one question, about the second."""
    if n_classes == 2:
        return one_vs_one(2)
    return np.where(np.eye(n_classes, dtype=bool), 1, -1).astype(np.int8)


def one_vs_one(n_classes: int) -> Code:
    """Set each class, as −1, against each later one."""
    pairs = list(combinations(range(n_classes), 2))
    code = np.zeros((n_classes, len(pairs)), dtype=np.int8)
    for learner, pair in enumerate(pairs):
        code[pair, learner] = -1, 1
    return code


def random_code(n_classes: int, n_learners: int | None, stream: np.random.RandomState) -> Code:
    """Draw distinct splits of the classes; of several draws, keep the best separated classes."""
    most = 2 ** (n_classes - 1) - 1
    least = math.ceil(math.log2(n_classes))
    size = min(math.ceil(10 * math.log2(n_classes)), most) if n_learners is None else n_learners
    if not least <= size <= most:
        raise ValueError(
            f"A random code for {n_classes} classes needs n_estimators from {least}, to tell "
            f"them apart, to {most}, the number of ways to split them. Got {size}."
        )
    draws = (_draw_code(n_classes, size, stream) for _ in range(RANDOM_CODE_DRAWS))
    return max(draws, key=lambda code: pdist(code, "hamming").min())


def _draw_code(n_classes: int, size: int, stream: np.random.RandomState) -> Code:
    """Start from the binary digits of distinct numbers, which already tell all classes apart."""
    n_digits = math.ceil(math.log2(n_classes))
    numbers = stream.permutation(2**n_digits)[:n_classes]
    pending = [(numbers >> digit) & 1 for digit in range(n_digits)]
    columns: dict[bytes, NDArray[Any]] = {}
    while len(columns) < size:
        sides = pending.pop() if pending else stream.randint(2, size=n_classes)
        with_first = sides == sides[0]  # a split and its mirror image are one question
        if not with_first.all():
            columns[with_first.tobytes()] = with_first
    return np.where(np.column_stack(list(columns.values())), -1, 1).astype(np.int8)


def read_code(code: ArrayLike, classes: NDArray[Any] | None = None) -> Code:
    """Check a matrix of classes by learners."""
    matrix = np.asarray(code, dtype=object)  # so that ragged rows reach the check
    if matrix.ndim != 2 or matrix.size == 0 or not all(v in (-1, 0, 1) for v in matrix.flat):
        raise ValueError("code must be a matrix of +1, -1 and 0, with one row for each class.")
    labels = list(range(len(matrix))) if classes is None else classes.tolist()
    if len(matrix) != len(labels):
        raise ValueError(
            f"code has {len(matrix)} rows, but there are {len(labels)} classes. It needs a row "
            "for each class, and a column for each learner."
        )
    matrix = matrix.astype(np.int8)
    if len(matrix) == 1:
        return matrix
    plus, minus = (matrix > 0).astype(np.float32), (matrix < 0).astype(np.float32)
    opposed = plus @ minus.T
    alike = np.argwhere(np.triu(opposed + opposed.T == 0, k=1))
    if alike.size:
        first, second = (labels[index] for index in alike[0])
        raise ValueError(
            f"code cannot tell the classes {first!r} and {second!r} apart: no column gives one "
            "of them +1 and the other -1."
        )
    one_sided = np.flatnonzero(~(plus.any(axis=0) & minus.any(axis=0)))
    if one_sided.size:
        raise ValueError(f"Column {one_sided[0]} of code needs both a +1 and a -1.")
    return matrix


def count_approvals(
    answers: Iterable[tuple[NDArray[np.bool_], Floats, Any]], code: Code
) -> tuple[Floats, Floats]:
    """Tally each learner's ``(picks the +1 side, score, weight)``: approvals, and summed scores."""
    approvals: Any = 0.0
    scores: Any = 0.0
    for (picks, score, weight), sides in zip(answers, code.T, strict=True):
        approved = np.where(picks[:, None], sides > 0, sides < 0)
        approvals += approved * np.reshape(weight, (-1, 1))
        scores += score[:, None] * sides
    return approvals / np.maximum(np.count_nonzero(code, axis=1), 1), scores


def count_margins(
    answers: Iterable[tuple[NDArray[np.bool_], Floats, Any]], code: Code
) -> tuple[Floats, Floats]:
    """Tally as ``count_approvals`` does, for weights that grow with the size of the score.

    A learner that never saw a row's class can approve of a wrong one by any margin, but it cannot
    object to the right one. So if the code leaves classes out, margins count against the side that
    loses: a class with no objection gets a full approval, and that with the most gets none.
    """
    if code.all():
        return count_approvals(answers, code)
    turned = ((~picks, score, weight) for picks, score, weight in answers)
    objections, scores = count_approvals(turned, code)
    most = objections.max(axis=1, keepdims=True)
    return (1 - objections / np.where(most > 0, most, 1)) / code.shape[1], scores


def break_ties(approvals: Floats, scores: Floats) -> NDArray[np.intp]:
    """Find the most approved class; of several, that with the larger score, and then the first."""
    leading = approvals >= approvals.max(axis=1, keepdims=True) * (1 - SLACK)
    contenders = np.where(leading, scores, -np.inf)
    slack = SLACK * np.abs(scores).max(axis=1, keepdims=True)
    return (contenders >= contenders.max(axis=1, keepdims=True) - slack).argmax(axis=1)


def grade(approvals: Floats, scores: Floats, code: Code) -> Floats:
    """Merge approvals and summed scores into one number a class, which the winner leads."""
    one_approval = 1 / (code.shape[1] * max(np.count_nonzero(code, axis=1).max(), 1))
    grades = approvals + one_approval / 3 * scores / (1 + np.abs(scores))
    # Unequal weights can leave a lead that is smaller than what the scores add.
    leaders = break_ties(approvals, scores)
    passed = np.flatnonzero(grades.argmax(axis=1) != leaders)
    grades[passed, leaders[passed]] = grades[passed].max(axis=1) * (1 + SLACK) + SLACK
    return grades


def approval_vote(
    scores: Iterable[ArrayLike],
    code: ArrayLike,
    classes: ArrayLike | None = None,
    weights: Any = None,
) -> NDArray[Any]:
    """Elect a class from binary learners that each approve of one side of a code matrix.

    A class's approvals are divided by the number of learners that it takes part in. A tie goes
    to the larger summed score, and then to the first class.

    Parameters
    ----------
    scores : iterable of array-like of shape (n_rows,)
        Each learner's decision function: it picks its +1 side where this is above 0.
    code : array-like of shape (n_classes, n_learners)
        The side of each class, +1 or -1, for each learner; 0 leaves the class out.
    classes : array-like of shape (n_classes,), default=None
        The label of each row of ``code``; by default, its number.
    weights : array-like of shape (n_learners,) or "margin", default=None
        The weight of each learner, or the size of its score on each row. Equal by default.
        If ``code`` leaves classes out, margins count against the side that a learner rejects.

    Returns
    -------
    ndarray of shape (n_rows,)
        The winning labels.

    Examples
    --------
    One against the rest. Both "a" and "c" claim the row, and "c" does so more firmly:

    >>> code = [[1, -1, -1], [-1, 1, -1], [-1, -1, 1]]
    >>> approval_vote([[0.2], [-1.0], [0.9]], code, ["a", "b", "c"]).tolist()
    ['c']
    """
    known = None if classes is None else read_classes(classes)
    matrix = read_code(code, known)
    by_margin = isinstance(weights, str) and weights == "margin"
    given = np.ones(matrix.shape[1]) if weights is None or by_margin else weights
    shares = normalize_weights(given, by_row=False)
    if len(shares) != matrix.shape[1]:
        raise ValueError(
            f"code has {matrix.shape[1]} columns, but there are {len(shares)} weights."
        )
    answers = (
        (score > 0, score, np.abs(score) if by_margin else weight)
        for score, weight in read_members(scores, shares, flat=True)
    )
    count = count_margins if by_margin else count_approvals
    leaders = break_ties(*count(answers, matrix))
    return leaders if known is None else known[leaders]
