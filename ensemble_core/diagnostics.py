"""Why an ensemble beats its members, or fails to."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import binom
from sklearn.utils import Bunch

from ._ensemble.members import Voter
from ._member_predictions import MemberPredictions, ask, member_predictions
from ._utils.typing import Floats
from .voting import cumulative_ballot, plurality_ballot

__all__ = ["diversity", "error_decomposition", "jury_accuracy"]


def jury_accuracy(p: ArrayLike, n_voters: ArrayLike) -> Any:
    """Give the chance that a majority of independent voters is right: Condorcet's jury theorem.

    Parameters
    ----------
    p : float or array-like
        The chance that each voter is right, of two answers.
    n_voters : int or array-like
        The size of the jury. A tie is settled by a coin.

    Returns
    -------
    float or ndarray
        ``p`` and ``n_voters`` are broadcast together.

    Examples
    --------
    >>> jury_accuracy(0.6, [1, 3, 101]).round(3)
    array([0.6  , 0.648, 0.979])
    """
    chance, size = np.asarray(p, dtype=np.float64), np.asarray(n_voters)
    if not ((chance >= 0) & (chance <= 1)).all():
        raise ValueError(f"p must be a probability, from 0 to 1; got {p!r}.")
    if size.dtype.kind not in "iu" or (size < 1).any():
        raise ValueError(f"n_voters must be a positive int; got {n_voters!r}.")
    tie = np.where(size % 2 == 0, binom.pmf(size // 2, size, chance), 0.0)
    accuracy = binom.sf(size // 2, size, chance) + tie / 2
    return accuracy if np.ndim(accuracy) else float(accuracy)


def _ratio(numerator: Floats, denominator: Floats) -> Floats:
    """Divide, with NaN where there is nothing to divide by."""
    empty = np.full(np.shape(numerator), np.nan)
    return np.divide(numerator, denominator, out=empty, where=denominator > 0)


def _correlations(errors: Floats, present: Floats) -> Floats:
    """Correlate each pair of members over the rows that both have."""
    exponents = np.frexp(np.abs(errors).max(axis=1, keepdims=True))[1]
    errors = np.ldexp(errors, -exponents)  # so that no square overflows or vanishes
    means = _ratio((errors * present).sum(axis=1), present.sum(axis=1))
    centred = np.where(present > 0, errors - means[:, None], 0.0)
    counts = np.maximum(present @ present.T, 1)
    sums = centred @ present.T
    spreads = centred**2 @ present.T - sums**2 / counts
    spreads[spreads <= 1e-24 * (errors**2 * present) @ present.T] = 0  # constant but for rounding
    scales = np.sqrt(spreads)
    return _ratio(centred @ centred.T - sums * sums.T / counts, scales * scales.T).clip(-1, 1)


def _mean_over_pairs(matrix: Floats) -> float:
    values = matrix[np.triu_indices(len(matrix), k=1)]
    values = values[~np.isnan(values)]
    return float(values.mean()) if values.size else np.nan


def diversity(ensemble: Any, X: Any, y: Any) -> Bunch:
    """Measure how differently the members err: those that err together gain nothing by voting.

    Parameters
    ----------
    ensemble : estimator
        A fitted vote, stack, mixture, forest or bagging model.
    X, y
        Rows that it was not fitted on.

    Returns
    -------
    Bunch
        disagreement : float
            The share of rows on which two members differ, averaged over all pairs. For
            regression, the mean squared difference of their predictions.
        error_correlation : float
            The correlation of two members' mistakes (for regression, residuals), averaged over
            the pairs that have one: a member that is never wrong has none.
        pairwise_disagreement, pairwise_error_correlation : ndarray of shape (n_members, n_members)
            The same for each pair, with NaN where it is undefined.
        member_errors : ndarray of shape (n_members,)
            Each member's error rate, or mean squared error.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn.naive_bayes import BernoulliNB, GaussianNB
    >>> from ensemble_core import VotingClassifier
    >>> X, y = load_digits(return_X_y=True)
    >>> vote = VotingClassifier([("a", GaussianNB()), ("b", BernoulliNB())]).fit(X[::2], y[::2])
    >>> found = diversity(vote, X[1::2], y[1::2])
    >>> round(found.disagreement, 2), round(found.error_correlation, 2)
    (0.23, 0.39)
    """
    members = member_predictions(ensemble, X, y, "diversity")
    predictions, present = (
        np.array(part, dtype=float) for part in zip(*members.predictions(), strict=True)
    )

    def gaps(reference: Any) -> Floats:
        signed = predictions - reference
        return (signed if members.classes is None else signed != 0) * present

    errors = gaps(members.y)
    distances = np.array(
        [gaps(own) ** 2 @ has for own, has in zip(predictions, present, strict=True)]
    )
    disagreements = _ratio(distances, present @ present.T)
    correlations = _correlations(errors, present)
    return Bunch(
        disagreement=_mean_over_pairs(disagreements),
        error_correlation=_mean_over_pairs(correlations),
        pairwise_disagreement=disagreements,
        pairwise_error_correlation=correlations,
        member_errors=_ratio((errors**2).sum(axis=1), present.sum(axis=1)),
    )


def _opinions(members: MemberPredictions, soft: bool) -> Iterator[tuple[Floats, NDArray[np.bool_]]]:
    """Give what each member adds to the average, as rows by outputs."""
    if members.classes is None:
        yield from ((values[:, None], rows) for values, rows in members.predictions())
        return
    codes = np.arange(len(members.classes))

    def ballot(voter: Voter, X: Any) -> Floats:
        if soft and hasattr(voter.model, "predict_proba"):
            return cumulative_ballot(voter.predict_proba(X))
        return plurality_ballot(voter.predict(X), codes)

    for voter, source in zip(members.voters(), members.sources(), strict=True):
        yield ask(source, partial(ballot, voter), codes.shape), members.has_rows(source)


def _require_average(members: MemberPredictions, pooled: Floats, scale: float) -> None:
    ensemble, X = members.ensemble, members.X
    actual: Any
    if members.classes is None:
        actual = np.reshape(ensemble.predict(X), (-1, 1))
    else:
        actual = ensemble.predict_proba(X) if hasattr(ensemble, "predict_proba") else np.nan
    if not np.allclose(actual, pooled, rtol=1e-6, atol=1e-6 * scale):
        raise ValueError(
            f"This {type(ensemble).__name__} does not average its members, so its error has no "
            "such decomposition. diversity() still applies."
        )


def error_decomposition(ensemble: Any, X: Any, y: Any) -> Bunch:
    """Split the squared error: the ensemble's is its members' average, less their spread.

    For classes it is the squared error of the probabilities, summed over the classes (the Brier
    score). Unless the vote is soft, each member gives probability 1 to its label.

    Parameters
    ----------
    ensemble : estimator
        A fitted model that averages its members: a vote, mixture, forest or bagging model.
    X, y
        Rows that it was not fitted on.

    Returns
    -------
    Bunch
        ensemble_error : float
            The mean squared error of the members' average, never above ``average_error``.
        average_error : float
            The members' mean squared errors, averaged with the ensemble's weights.
        spread : float
            The members' mean squared distance from their average: what averaging gains.
        member_errors : ndarray of shape (n_members,)
            Each member's mean squared error.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> from ensemble_core import VotingRegressor
    >>> members = [(str(c), DummyRegressor(strategy="constant", constant=c)) for c in (1, 5)]
    >>> X, y = [[0], [0]], [2, 2]
    >>> found = error_decomposition(VotingRegressor(members).fit(X, y), X, y)
    >>> found.ensemble_error, found.average_error, found.spread
    (1.0, 5.0, 4.0)
    """
    members = member_predictions(ensemble, X, y, "error_decomposition")
    if members.classes is None:
        truth, soft = members.y[:, None], True
    else:
        truth = plurality_ballot(members.y, np.arange(len(members.classes)))
        soft = getattr(ensemble, "voting", "soft") == "soft"
    bias, losses, member_errors = np.zeros_like(truth), np.zeros(len(truth)), []
    for (opinion, rows), weights in zip(_opinions(members, soft), members.weights(), strict=True):
        residuals = opinion - truth
        squares = (residuals**2).sum(axis=1)
        bias += weights[:, None] * residuals
        losses += weights * squares
        member_errors.append(squares[rows].mean() if rows.any() else np.nan)
    average_error = float(losses.mean())
    if soft:
        _require_average(members, truth + bias, np.sqrt(average_error))
    ensemble_error = min(float((bias**2).sum(axis=1).mean()), average_error)
    return Bunch(
        ensemble_error=ensemble_error,
        average_error=average_error,
        spread=average_error - ensemble_error,
        member_errors=np.array(member_errors),
    )
