"""Votes in which each member sees its own view of a row."""

from typing import Any, ClassVar

from sklearn.base import MetaEstimatorMixin
from sklearn.utils.validation import validate_data

from .._data import note_layout, records_as_table
from .._data.containers import is_feature, note_columns, rows_indexable, take_columns
from .._ensemble.members import is_pairwise
from .._utils.params import Rules
from ._class_vote import CLASS_VOTE_RULES, ClassVote
from ._value_vote import VALUE_VOTE_RULES, ValueVote
from ._views import Views, present_rows
from ._vote import BaseVote, Source


class MultiView(BaseVote):
    _entry_sizes: ClassVar[tuple[int, ...]] = (2, 3)
    _has_views = True  # so a bag cannot draw its columns

    def _sources(self, X: Any, *, reset: bool = False) -> list[Source]:
        views = self._split_views(X, reset) if isinstance(X, Views) else self._split_table(X, reset)
        return [Source(view, present_rows(view)) for view in views]

    def _readable(self, X: Any) -> Any:
        return records_as_table(self, X)

    def _check_options(self) -> None:
        super()._check_options()
        for name, member in self._members():
            if is_pairwise(member):
                raise ValueError(
                    f"Member {name!r} takes a precomputed kernel, which cannot be split by row "
                    "as a view is. Give it the features."
                )

    def _split_views(self, X: Views, reset: bool) -> list[Any]:
        if len(X.views) != len(self._names):
            raise ValueError(
                f"There are {len(self._names)} members, but X has {len(X.views)} views. Give one "
                "view for each member, in their order."
            )
        if any(len(entry) == 3 for entry in self._entries()):
            raise ValueError("Members that name their columns need one table, not Views.")
        if reset:
            note_columns(self, None, None)
        return [view for view, used in zip(X.views, self._in_use, strict=True) if used]

    def _split_table(self, X: Any, reset: bool) -> list[Any]:
        X = rows_indexable(X if reset else self._readable(X))
        if getattr(X, "ndim", 2) < 2:
            raise ValueError("Expected Views or a 2D table, got one dimension. Reshape your data.")
        validate_data(self, X, reset=reset, skip_check_array=True)
        if reset:
            note_layout(self, X)
        columns = {name: rest for name, _, *rest in self._entries()}
        return [_view_of(X, name, *columns[name]) for name in self._fitted_names()]


def _view_of(X: Any, name: str, *columns: Any) -> Any:
    """Take a member's columns; without any, the column or the column group of its name."""
    try:
        if not columns and getattr(getattr(X, "columns", None), "nlevels", 1) > 1:
            return X[name]
        view = take_columns(X, *(columns or (name,)))
    except (ValueError, KeyError) as error:
        raise ValueError(
            f"Cannot find the view of member {name!r}: {error} Give X as Views, or give the "
            "member as (name, estimator, columns)."
        ) from error
    # One column of text stays one-dimensional for a vectorizer; a feature needs a table.
    if not columns and is_feature(view):
        return take_columns(X, [name])
    return view


class MultiViewClassifier(MetaEstimatorMixin, MultiView, ClassVote):
    """A vote among classifiers that each see one view of a row, such as its image or its text.

    A member is fitted on the rows that have its view, and votes only on such rows. A row with
    no view at all goes to ``fallback``, and is an error without one.

    Parameters
    ----------
    estimators : list of (str, estimator) or (str, estimator, columns)
        One member for each view. If ``X`` is :class:`Views`, they are matched in order. If it is
        one table, ``columns`` selects a member's view by names, positions, a mask or a slice;
        without it, the view is the column that has the member's name.
    voting, weights, eta, cv, threshold, n_jobs, verbose, scoring
        As in :class:`VotingClassifier`. A member's error is measured on the held-out rows that
        have its view. "pool", "greedy" and ``leaderboard_`` use those that have every view.
    fallback : label or classifier, default=None
        The answer where the vote abstains. A classifier sees the whole of ``X``.

    Attributes
    ----------
    estimators_, named_estimators_, classes_, weights_, errors_, fallback_
        As in :class:`VotingClassifier`.
    oof_predictions_, leaderboard_
        Likewise. A row that lacks a member's view is NaN in its predictions.
    n_features_in_, feature_names_in_
        The number and the names of the columns, if ``X`` was one table.

    Examples
    --------
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.naive_bayes import GaussianNB, MultinomialNB
    >>> from sklearn.pipeline import make_pipeline
    >>> X = Views([[4.0], [5.0], [20.0], [30.0]], ["purrs", "purrs a lot", "barks", None])
    >>> reader = make_pipeline(CountVectorizer(), MultinomialNB())
    >>> vote = MultiViewClassifier([("kilos", GaussianNB()), ("notes", reader)], voting="soft")
    >>> vote = vote.fit(X, ["cat", "cat", "dog", "dog"])
    >>> vote.predict(Views([None, [25.0]], ["it purrs", None])).tolist()
    ['cat', 'dog']
    """

    _stored_name = "MultiViewClassifier"
    _rules: ClassVar[Rules] = CLASS_VOTE_RULES

    def __init__(
        self,
        estimators: Any,
        *,
        voting: str = "hard",
        weights: Any = None,
        eta: float = 10.0,
        cv: Any = None,
        threshold: float | None = None,
        fallback: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
        scoring: Any = None,
    ) -> None:
        self._keep_params(locals())


class MultiViewRegressor(MetaEstimatorMixin, MultiView, ValueVote):
    """The mean or median of regressors that each see one view of a row.

    A member is fitted on the rows that have its view, and counts only for such rows. To predict
    a row with no view at all is an error.

    Parameters
    ----------
    estimators : list of (str, estimator) or (str, estimator, columns)
        One member for each view, as in :class:`MultiViewClassifier`.
    aggregate, weights, eta, cv, n_jobs, verbose, scoring
        As in :class:`VotingRegressor`.

    Attributes
    ----------
    estimators_, named_estimators_, weights_, errors_, oof_predictions_, leaderboard_
        As in :class:`VotingRegressor`.
    n_features_in_, feature_names_in_
        The number and the names of the columns, if ``X`` was one table.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.linear_model import LinearRegression
    >>> X = np.array([[1.0, 10.0], [2.0, 20.0], [3.0, 30.0]])
    >>> members = [("left", LinearRegression(), [0]), ("right", LinearRegression(), [1])]
    >>> MultiViewRegressor(members).fit(X, [1, 2, 3]).predict([[4.0, 60.0], [np.nan, 60.0]])
    array([5., 6.])
    """

    _stored_name = "MultiViewRegressor"
    _rules: ClassVar[Rules] = VALUE_VOTE_RULES

    def __init__(
        self,
        estimators: Any,
        *,
        aggregate: str = "mean",
        weights: Any = None,
        eta: float = 10.0,
        cv: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
        scoring: Any = None,
    ) -> None:
        self._keep_params(locals())
