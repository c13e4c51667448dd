"""How far an ensemble's members agree on each row, and whether agreement means being right."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._data import read_labels, read_targets
from .._data.containers import count_rows
from .._member_predictions import MemberPredictions, member_predictions
from .._utils.params import check_params
from .._utils.typing import Floats
from ..voting import ApprovalVotingClassifier
from ..voting._approval import count_approvals
from ._axes import AXES, axes_for

_CALLER = "vote_agreement"
_MOST_BARS = 25


def _percent(share: float, _: Any) -> str:
    return f"{100 * share:g}%"


def _panel(ensemble: Any, X: Any) -> MemberPredictions:
    """Agreement does not depend on the truth, so any target will do."""
    filler = ensemble.classes_[:1] if is_classifier(ensemble) else [0.0]
    return member_predictions(ensemble, X, np.repeat(filler, count_rows(X)), _CALLER)


def _majorities(members: MemberPredictions) -> Floats:
    """Return, for each row, the share of its voters that give the most popular label."""
    assert members.classes is not None
    votes = np.zeros((len(members.y), len(members.classes)))
    for codes, has_row in members.predictions():
        votes[has_row, codes[has_row].astype(np.intp)] += 1
    return votes.max(axis=1) / np.maximum(votes.sum(axis=1), 1)


def _approvals(ensemble: ApprovalVotingClassifier, X: Any) -> Floats:
    """Return, for each row, the largest share of a class's own learners that approve of it."""
    answers = ((picks, score, 1.0) for picks, score, _ in ensemble._answers(X))
    return count_approvals(answers, ensemble.code_)[0][:, ensemble._seen].max(axis=1)


def _spreads(members: MemberPredictions) -> Floats:
    """Return the standard deviation of the members' predictions, by Welford's updates."""
    count, mean, squares = np.zeros((3, len(members.y)))
    for values, has_row in members.predictions():
        count += has_row
        gap = (values - mean) * has_row
        mean += gap / np.maximum(count, 1)
        squares += gap * (values - mean)
    return np.sqrt(squares / np.maximum(count, 1))


def _edges(shares: Floats, n_members: int) -> Floats:
    """Give every bar as many of the possible counts of votes, or some would stand out falsely."""
    width = -(-n_members // _MOST_BARS) / n_members
    end = 1 + 0.5 / n_members
    return end - width * np.arange(int((end - shares.min()) / width) + 1, -1, -1)


def _is_right(ensemble: Any, predicted: NDArray[Any], y: Any) -> NDArray[np.bool_]:
    codes, (labels,) = read_labels(y, owner=_CALLER)
    known = ensemble.classes_.tolist()
    if set(known).isdisjoint(labels.tolist()):
        raise ValueError(f"y holds none of the ensemble's classes, such as {known[0]!r}.")
    truth = labels[codes[:, 0]]
    return np.asarray(predicted.astype(object) == truth.astype(object))


def _draw_rates(ax: Any, shares: Floats, is_right: NDArray[np.bool_], edges: Floats) -> None:
    """Draw each bar's share of the rows, and the ensemble's accuracy on those rows."""
    weights = np.full(len(shares), 1 / len(shares))
    ax.hist(shares, edges, weights=weights, rwidth=0.9, alpha=0.5, label="share of the rows")
    counts, n_right = (np.histogram(each, edges)[0] for each in (shares, shares[is_right]))
    centres, has_rows = (edges[:-1] + edges[1:]) / 2, counts > 0
    rates = n_right[has_rows] / counts[has_rows]
    label = f"accuracy on them ({is_right.mean():.0%} overall)"
    ax.plot(centres[has_rows], rates, "o-", color="C1", markersize=4, label=label)
    ax.set_ylim(0, 1.04)
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0, frameon=False, reverse=True)


def _draw_votes(ax: Any, ensemble: Any, X: Any, predicted: NDArray[Any], y: Any) -> Any:
    if isinstance(ensemble, ApprovalVotingClassifier):
        shares, label = _approvals(ensemble, X), "Learners behind the most approved class"
        n_voters = np.count_nonzero(ensemble.code_, axis=1).max()
    else:
        shares, label = _majorities(_panel(ensemble, X)), "Members behind the most popular label"
        n_voters = len(ensemble.estimators_)
    is_right = None if y is None else _is_right(ensemble, predicted, y)
    edges = _edges(shares, n_voters)
    ax = axes_for(ax, _CALLER)
    if is_right is None:
        ax.hist(shares, edges, weights=np.full(len(shares), 1 / len(shares)), rwidth=0.9)
        ax.set_ylabel("Share of the rows")
    else:
        _draw_rates(ax, shares, is_right, edges)
    ax.yaxis.set_major_formatter(_percent)
    few = np.unique(shares)
    ticks = ax.get_xticks() if len(few) > 6 else few
    ax.set_xticks(ticks[(ticks >= max(edges[0], 0)) & (ticks <= 1 + 1e-9)])
    ax.xaxis.set_major_formatter("{x:.0%}")
    ax.set_xlabel(label)
    return ax


def _draw_spreads(ax: Any, ensemble: Any, X: Any, predicted: Floats, y: Any) -> Any:
    spreads = _spreads(_panel(ensemble, X))
    errors = None if y is None else np.abs(predicted - read_targets(y, owner=_CALLER)[:, 0])
    ax = axes_for(ax, _CALLER)
    ax.set_xlabel("Standard deviation of the members' predictions")
    if errors is None:
        ax.hist(spreads, _MOST_BARS, weights=np.full(len(spreads), 1 / len(spreads)), rwidth=0.9)
        ax.set_ylabel("Share of the rows")
        ax.yaxis.set_major_formatter(_percent)
        return ax
    ax.scatter(spreads, errors, s=8, alpha=0.4, linewidths=0, rasterized=True, label="row")
    groups = np.array_split(np.argsort(spreads), min(10, len(spreads)))
    means = np.array([(spreads[rows].mean(), errors[rows].mean()) for rows in groups])
    ax.plot(*means.T, "o-", color="C1", markersize=4, label="mean of each tenth")
    ax.set_ylabel("Absolute error of the ensemble")
    ax.legend(loc="upper left")
    return ax


def vote_agreement(ensemble: Any, X: Any, y: Any = None, *, ax: Any = None) -> Any:
    """Draw how far the members agree on the rows of ``X``. Each member counts once.

    For classes it is a histogram of the share of the members that give a row's most popular
    label, and for numbers, of the standard deviation of their predictions. An
    ``ApprovalVotingClassifier`` shows the share of a class's learners that approve of it, for each
    row's most approved class.

    Parameters
    ----------
    ensemble : estimator
        A fitted vote, stack, mixture, forest or bagging model of one output, or a pipeline that
        ends in one.
    X : array-like, sparse matrix, table or Views
        Rows that it was not fitted on.
    y : array-like or None, default=None
        Their targets. A line then shows the ensemble's accuracy on the rows of each bar;
        for numbers, each row's error is drawn against its standard deviation.
    ax : matplotlib Axes or None, default=None
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from ensemble_core import RandomForestClassifier
    >>> X, y = [[0], [1]] * 20, ["a", "b"] * 20
    >>> ax = vote_agreement(RandomForestClassifier(5).fit(X, y), X, y, ax=Figure().subplots())
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['accuracy on them (100% overall)', 'share of the rows']
    """
    check_params(_CALLER, {"ax": AXES}, {"ax": ax})
    check_is_fitted(ensemble)
    if isinstance(ensemble, Pipeline):
        X, ensemble = ensemble[:-1].transform(X) if len(ensemble) > 1 else X, ensemble[-1]
    if not hasattr(ensemble, "predict"):
        raise TypeError(f"{_CALLER} needs members that predict, not a {type(ensemble).__name__}.")
    predicted = np.asarray(ensemble.predict(X))
    if predicted.ndim > 1:
        raise ValueError(f"{_CALLER} draws one output, but the model has {predicted.shape[1]}.")
    if y is not None and count_rows(y) != len(predicted):
        raise ValueError(f"X has {len(predicted)} rows, but y has {count_rows(y)}.")
    draw = _draw_votes if is_classifier(ensemble) else _draw_spreads
    return draw(ax, ensemble, X, predicted, y)
