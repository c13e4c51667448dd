"""Votes among members that all see the same input."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import MetaEstimatorMixin, TransformerMixin
from sklearn.preprocessing import LabelEncoder
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._utils.params import BOOLEAN, Rules
from .._utils.typing import Floats
from ._class_vote import CLASS_VOTE_RULES, ClassVote
from ._named import SharedInput
from ._value_vote import VALUE_VOTE_RULES, ValueVote


class VotingClassifier(TransformerMixin, MetaEstimatorMixin, SharedInput, ClassVote):
    """A vote among classifiers from any library.

    A tie goes to the first class in ``classes_``, and rounding error never decides one.

    Parameters
    ----------
    estimators : list of (str, estimator)
        The members. Each is cloned and fitted on the labels 0 … K−1, with any ``class_weight``
        dict re-keyed to match. A ``FrozenEstimator`` stays as it is, with its own labels, and
        "drop" leaves a member out.
    voting : {"hard", "soft", "approval", "ranked", "average"}, default="hard"
        What a member casts: one vote for its label; its probabilities; one vote for each class
        at least as likely as 1/K; or Borda points for its order of the classes. "average" elects
        the class nearest to the mean label, for numbers or an ordered categorical.
    weights : array-like or {"accuracy", "exponential", "log_odds", "pool", "greedy"}, default=None
        One number for each of ``estimators``, or a rule that learns them from held-out rows.
        Equal by default.
    n_jobs : int, default=None
        How many members to fit at once. None is 1 outside a joblib context, and -1 is every core.
    flatten_transform : bool, default=True
        Whether ``transform`` lays the ballots side by side, or stacks them by member.
    verbose : bool or int, default=False
        Whether to print how long each member took to fit.
    eta : float, default=10.0
        How strongly exponential weights favour the members with less error.
    cv : int, splitter or iterable, default=None
        How a rule's rows are held out. A number of folds, 5 by default, is stratified and keeps
        ``groups`` together. If all members are frozen, all rows are used without a split.
    threshold : float, default=None
        The vote abstains unless the winner's share is strictly above this.
    fallback : label or classifier, default=None
        The answer where the vote abstains. A label need not be one of the classes.
    scoring : str or callable, default=None
        The scikit-learn scorer that "greedy" weights maximise, and that ``leaderboard_`` shows.
        By default it is "neg_log_loss" for a soft vote, and else "accuracy". If it is given,
        rows are held out even for fixed weights.

    Attributes
    ----------
    estimators_ : list of estimators
        The fitted members, without those that were dropped.
    named_estimators_ : Bunch
        The same, by name.
    classes_ : ndarray of shape (n_classes,)
        The labels of ``y`` and of the frozen members, sorted.
    le_ : LabelEncoder
        Maps ``classes_`` to the codes that the members were fitted on.
    weights_ : ndarray of shape (n_members,)
        The members' weights, which sum to 1.
    errors_ : ndarray of shape (n_members,) or None
        The members' held-out error rates, if they were measured.
    oof_predictions_ : dict
        If rows were held out: each member's ballots for them, such as its probabilities, by its
        name. Under "hard" and "average" these are labels. Other rows are NaN. ``save`` leaves
        this out.
    leaderboard_ : dict
        If rows were held out: the columns "name", "score", "weight" and "time" (the seconds of
        all its fits), with a row for each member and then one for the "blend".
    fallback_ : estimator or None
        The fitted fallback, if it is an estimator.
    n_features_in_ : int
        The number of columns, if the members count them.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if ``X`` had any.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.dummy import DummyClassifier
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> members = [("nb", GaussianNB()), ("knn", KNeighborsClassifier()), ("0", DummyClassifier())]
    >>> vote = VotingClassifier(members, weights="log_odds").fit(X, y)
    >>> vote.weights_.round(2)
    array([0.46, 0.54, 0.  ])
    >>> vote.predict(X[[0, 50, 100]])
    array([0, 1, 2])
    """

    _stored_name = "VotingClassifier"
    _rules: ClassVar[Rules] = {**CLASS_VOTE_RULES, "flatten_transform": BOOLEAN}

    def __init__(
        self,
        estimators: Any,
        *,
        voting: str = "hard",
        weights: Any = None,
        n_jobs: int | None = None,
        flatten_transform: bool = True,
        verbose: bool | int = False,
        eta: float = 10.0,
        cv: Any = None,
        threshold: float | None = None,
        fallback: Any = None,
        scoring: Any = None,
    ) -> None:
        self._keep_params(locals())

    @property
    def le_(self) -> LabelEncoder:
        """An encoder of ``classes_``."""
        return LabelEncoder().fit(self.classes_)

    def transform(self, X: Any) -> NDArray[Any]:
        """Give what each member casts for each row.

        Under "hard" and "average" that is its class's position in ``classes_``, in the shape
        (n_rows, n_members). Otherwise it is its ballot, in the shape (n_rows, n_members ×
        n_classes), or (n_members, n_rows, n_classes) without ``flatten_transform``.
        """
        check_is_fitted(self)
        X = self._readable(X)
        if self._voting_rule().casts_labels:
            return np.column_stack([voter.predict(X) for voter in self._voters()])
        ballots = [self._voting_rule().ballot(voter, X) for voter in self._voters()]
        return np.hstack(ballots) if self.flatten_transform else np.stack(ballots)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the columns of ``transform``. ``input_features`` are only checked."""
        check_is_fitted(self)
        if not self._voting_rule().casts_labels and not self.flatten_transform:
            raise ValueError(
                f"get_feature_names_out is not supported when `voting={self.voting!r}` and "
                "`flatten_transform=False`: the output is not a table."
            )
        width = None if self._voting_rule().casts_labels else len(self.classes_)
        return self._output_names([width] * len(self.estimators_), input_features)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags


class VotingRegressor(TransformerMixin, MetaEstimatorMixin, SharedInput, ValueVote):
    """The mean or median of regressors from any library.

    Parameters
    ----------
    estimators : list of (str, estimator)
        The members. Each is cloned and fitted; a ``FrozenEstimator`` stays as it is, and "drop"
        leaves a member out.
    weights : array-like or {"exponential", "pool", "greedy"}, default=None
        One number for each of ``estimators``, or a rule that learns them from held-out rows.
        Equal by default.
    n_jobs : int, default=None
        How many members to fit at once. None is 1 outside a joblib context, and -1 is every core.
    verbose : bool or int, default=False
        Whether to print how long each member took to fit.
    aggregate : {"mean", "median"}, default="mean"
        How the predictions are combined. Both respect the weights.
    eta : float, default=10.0
        How strongly exponential weights favour the members with less error.
    cv : int, splitter or iterable, default=None
        How a rule's rows are held out. A number of folds, 5 by default, keeps ``groups``
        together. If all members are frozen, all rows are used without a split.
    scoring : str or callable, default=None
        The scikit-learn scorer that "greedy" weights maximise, and that ``leaderboard_`` shows;
        "r2" by default. If it is given, rows are held out even for fixed weights.

    Attributes
    ----------
    estimators_ : list of estimators
        The fitted members, without those that were dropped.
    named_estimators_ : Bunch
        The same, by name.
    weights_ : ndarray of shape (n_members,)
        The members' weights, which sum to 1.
    errors_ : ndarray of shape (n_members,) or None
        The members' held-out mean squared errors over the target's variance, if measured.
    oof_predictions_, leaderboard_ : dict
        As in :class:`VotingClassifier`, with one number for each row.
    n_features_in_ : int
        The number of columns, if the members count them.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if ``X`` had any.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = [[x] for x in range(10)], [2.0 * x for x in range(10)]
    >>> members = [("line", LinearRegression()), ("flat", DummyRegressor())]
    >>> VotingRegressor(members).fit(X, y).predict([[10]])
    array([14.5])
    >>> VotingRegressor(members, weights="pool").fit(X, y).predict([[10]])
    array([20.])
    """

    _stored_name = "VotingRegressor"
    _rules: ClassVar[Rules] = VALUE_VOTE_RULES

    def __init__(
        self,
        estimators: Any,
        *,
        weights: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
        aggregate: str = "mean",
        eta: float = 10.0,
        cv: Any = None,
        scoring: Any = None,
    ) -> None:
        self._keep_params(locals())

    def transform(self, X: Any) -> Floats:
        """Give each member's predictions, in the shape (n_rows, n_members)."""
        check_is_fitted(self)
        return np.column_stack(list(self._predictions(self._sources(X))))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the columns of ``transform``. ``input_features`` are only checked."""
        check_is_fitted(self)
        return self._output_names([None] * len(self.estimators_), input_features)
