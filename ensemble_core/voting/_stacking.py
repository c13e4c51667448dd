"""Stacking: a final estimator learns how to combine the members."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import is_multilabel

from .._data import read_labels
from .._ensemble.members import Voter, locate, tags_of
from .._utils.params import Rules, one_of
from ._leaderboard import labels_by_row
from ._scoring import Answers
from ._stacker import STACK_RULES, BaseStack
from ._training import Fitted, RowIndices, Training, read_classes_and_codes

METHODS = ("predict_proba", "decision_function", "predict")


def _final_has(method: str) -> Callable[[BaseStack], bool]:
    return lambda stack: callable(getattr(stack._final(), method))


def _is_classifier(member: Any) -> bool:
    return tags_of(member) is not None and is_classifier(member)


def _class_scores(voter: Voter, X: Any) -> NDArray[Any]:
    """Give the decision function as the model does, unless it knows only some of the classes."""
    if len(voter.codes) > 1 and np.array_equal(voter.codes, np.arange(voter.n_classes)):
        return np.asarray(voter.model.decision_function(X))
    return voter.finite_scores(X)


def _positive_shares(model: Any, answer: Any) -> NDArray[Any]:
    """Give the probability of each of many labels, which models report in one of two ways."""
    if not isinstance(answer, list):
        return np.asarray(answer)
    pairs = zip(answer, model.classes_, strict=True)
    return np.column_stack([shares @ (np.asarray(known) > 0) for shares, known in pairs])


class StackingClassifier(ClassifierMixin, BaseStack):
    """A classifier that learns from the held-out answers of other estimators.

    Parameters
    ----------
    estimators : list of (str, estimator)
        The members, which may be regressors. Each is cloned and fitted on the labels 0 … K−1,
        with any ``class_weight`` dict re-keyed to match. A ``FrozenEstimator`` stays as it is,
        with its own labels, and "drop" leaves a member out.
    final_estimator : classifier, default=None
        Combines the members' answers; ``LogisticRegression`` by default.
    cv : int, splitter, iterable or "prefit", default=None
        How rows are held out. A number of folds, 5 by default, is stratified and keeps
        ``groups`` together. The final estimator is fitted on all the test rows, so a time-series
        split works too. With "prefit" the members are already fitted, on other rows.
    stack_method : {"auto", "predict_proba", "decision_function", "predict"}, default="auto"
        What the members answer; "auto" is the first of these that a member has. Of two
        probabilities that sum to 1, only the second is kept.
    n_jobs : int, default=None
        How many fits to run at once. None is 1 outside a joblib context, and -1 is every core.
    passthrough : bool, default=False
        Whether the final estimator sees ``X`` too.
    verbose : int, default=0
        How much progress to print for the folds.
    scoring : str or callable, default=None
        The scikit-learn scorer of ``leaderboard_``. By default it is "neg_log_loss" if all the
        estimators give probabilities, and else "accuracy".

    Attributes
    ----------
    estimators_ : list of estimators
        The members, fitted on all rows, without those that were dropped.
    named_estimators_ : Bunch
        The same, by name.
    final_estimator_ : classifier
        The fitted final estimator.
    stack_method_ : list of str
        The method that each member answers with.
    oof_predictions_ : dict
        What that method gave for the held-out rows, by the member's name. Other rows are NaN.
        ``save`` leaves this out.
    leaderboard_ : dict
        The columns "name", "score", "weight" and "time" (the seconds of all its fits), with a row
        for each member and then one for the "blend". A weight is the member's share of the final
        estimator's absolute coefficients or importances, if it has any.
    classes_ : ndarray of shape (n_classes,), or a list of them for many labels
        The sorted labels.
    n_features_in_ : int
        The number of columns, if the members count them.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if ``X`` had any.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.svm import SVC
    >>> X, y = load_iris(return_X_y=True)
    >>> stack = StackingClassifier([("nb", GaussianNB()), ("svm", SVC())]).fit(X, y)
    >>> stack.stack_method_
    ['predict_proba', 'decision_function']
    >>> stack.predict(X[[0, 50, 100]])
    array([0, 1, 2])
    """

    _stored_name = "StackingClassifier"
    _rules: ClassVar[Rules] = {**STACK_RULES, "stack_method": one_of("auto", *METHODS)}
    _kind: ClassVar[str] = "classifier"
    _member_kind: ClassVar[str | None] = None

    classes_: Any

    def __init__(
        self,
        estimators: Any,
        final_estimator: Any = None,
        *,
        cv: Any = None,
        stack_method: str = "auto",
        n_jobs: int | None = None,
        passthrough: bool = False,
        verbose: int = 0,
        scoring: Any = None,
    ) -> None:
        self._keep_params(locals())

    def _default_final(self) -> Any:
        return LogisticRegression()

    def _has_many_labels(self) -> bool:
        return isinstance(self.classes_, list)

    def _read_y(self, y: Any) -> tuple[NDArray[Any], Any]:
        if y is not None and not sparse.issparse(y) and is_multilabel(y):
            codes, self.classes_ = read_labels(y, owner=type(self).__name__, multi_output=True)
            return codes.astype(np.intp), None
        self.classes_, codes = read_classes_and_codes(self, y)
        return codes, self.classes_

    def _fit_member(
        self, training: Training, name: str, template: Any, X: Any, rows: RowIndices | None = None
    ) -> Fitted:
        return training.fit(name, template, X, rows, as_classifier=_is_classifier(template))

    def _set_fitted(self, name: str, model: Any, training: Training) -> Fitted:
        if self._has_many_labels() or not hasattr(model, "classes_"):
            return Fitted(model, None)
        try:
            return Fitted(model, locate(model.classes_, self.classes_, f"Member {name!r}"))
        except ValueError:  # it knows other classes than y, and keeps its own columns
            return Fitted(model, None)

    def _choose_method(self, name: str, fitted: Fitted) -> str:
        wanted = METHODS if self.stack_method == "auto" else (self.stack_method,)
        for method in wanted:
            if hasattr(fitted.model, method):
                return method
        if fitted.codes is not None and len(fitted.codes) == 1:  # a constant may have stood in
            return wanted[0]
        raise ValueError(f"Member {name!r} does not implement the method {' or '.join(wanted)}.")

    def _columns(self, name: str, fitted: Fitted, method: str, X: Any) -> NDArray[Any]:
        model, codes = fitted
        if self._has_many_labels() or not hasattr(model, "classes_"):
            answer = getattr(model, method)(X)
            answer = _positive_shares(model, answer) if method == "predict_proba" else answer
        else:
            n_classes = len(model.classes_ if codes is None else self.classes_)
            voter = Voter(name, model, np.arange(n_classes) if codes is None else codes, n_classes)
            if method == "predict_proba":
                answer = voter.predict_proba(X)[:, 1 if n_classes == 2 else 0 :]
            else:
                answer = voter.predict(X) if method == "predict" else _class_scores(voter, X)
        answer = np.asarray(answer)
        return answer.reshape(len(answer), -1)

    def _answers(self, fitted: Fitted, method: str, columns: NDArray[Any]) -> Answers | None:
        shares, scores = method == "predict_proba", method == "decision_function"
        if self._has_many_labels():
            if columns.shape[1] != len(self.classes_) or not _is_classifier(fitted.model):
                return None
            codes = columns > (0 if scores else 0.5)
            codes &= [len(labels) > 1 for labels in self.classes_]
        elif fitted.codes is None:  # a regressor, or a model of other classes
            return None
        elif method == "predict":
            codes = columns[:, 0]
        elif columns.shape[1] == 1 and len(self.classes_) == 2:
            codes = columns[:, 0] > (0 if scores else 0.5)
            columns = columns[:, 0] if scores else np.hstack([1 - columns, columns])
        else:
            codes = columns.argmax(axis=1)
        return Answers(
            codes.astype(np.intp), columns if shares else None, columns if scores else None
        )

    def _default_scoring(self, answers: list[Answers | None]) -> str:
        are_soft = all(each is None or each.probabilities is not None for each in answers)
        return "neg_log_loss" if are_soft and not self._has_many_labels() else "accuracy"

    def _by_row(
        self, fitted: Fitted, method: str, columns: NDArray[Any], rows: RowIndices, n_rows: int
    ) -> NDArray[Any]:
        answers = None if self._has_many_labels() else self._answers(fitted, method, columns)
        if answers is not None and method == "predict":
            return labels_by_row(answers.predicted, rows, n_rows, self.classes_)
        if answers is not None and answers.probabilities is not None:
            columns = answers.probabilities
        return super()._by_row(fitted, method, columns, rows, n_rows)

    def _final_method(self) -> str:
        return next((name for name in METHODS if hasattr(self.final_estimator_, name)), "predict")

    def _final_voter(self) -> Voter:
        model, codes = self.final_estimator_, self._final_codes
        return Voter("final_estimator", model, codes, len(self.classes_))

    def predict(self, X: Any, **predict_params: Any) -> NDArray[Any]:
        """Give the final estimator's labels; ``predict_params`` go to its ``predict``."""
        answer = np.asarray(self._ask_final(X, predict_params))
        if self._has_many_labels():
            columns = zip(self.classes_, answer.astype(np.intp).T, strict=True)
            return np.column_stack([classes[codes] for classes, codes in columns])
        voter = self._final_voter()
        return self.classes_[voter.codes[locate(answer.ravel(), voter.labels, "final_estimator")]]

    @available_if(_final_has("predict_proba"))
    def predict_proba(self, X: Any) -> NDArray[Any]:
        """Give the final estimator's probability of each class, or of each of many labels."""
        features = self._features(X)
        if self._has_many_labels():
            answer = self.final_estimator_.predict_proba(features)
            return _positive_shares(self.final_estimator_, answer)
        return self._final_voter().predict_proba(features)

    @available_if(_final_has("decision_function"))
    def decision_function(self, X: Any) -> NDArray[Any]:
        """Give the final estimator's decision function."""
        features = self._features(X)
        if self._has_many_labels():
            return self.final_estimator_.decision_function(features)
        return _class_scores(self._final_voter(), features)


class StackingRegressor(RegressorMixin, BaseStack):
    """A regressor that learns from the held-out predictions of other regressors.

    Parameters
    ----------
    estimators : list of (str, estimator)
        The members. Each is cloned and fitted; a ``FrozenEstimator`` stays as it is, and "drop"
        leaves a member out.
    final_estimator : regressor, default=None
        Combines the members' predictions; ``RidgeCV`` by default.
    cv, n_jobs, passthrough, verbose, scoring
        As in :class:`StackingClassifier`, except that folds are not stratified, and that the
        default scorer is "r2".

    Attributes
    ----------
    estimators_, named_estimators_, final_estimator_, stack_method_, oof_predictions_, leaderboard_
        As in :class:`StackingClassifier`.
    n_features_in_, feature_names_in_
        The number and the names of the columns, if ``X`` had any.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from sklearn.neighbors import KNeighborsRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> stack = StackingRegressor([("line", LinearRegression()), ("knn", KNeighborsRegressor())])
    >>> stack.fit(X, y).final_estimator_.coef_.round(1)
    array([0.8, 0.2])
    """

    _stored_name = "StackingRegressor"
    _rules: ClassVar[Rules] = STACK_RULES
    _kind: ClassVar[str] = "regressor"
    _member_kind: ClassVar[str | None] = "regressor"

    def __init__(
        self,
        estimators: Any,
        final_estimator: Any = None,
        *,
        cv: Any = None,
        n_jobs: int | None = None,
        passthrough: bool = False,
        verbose: int = 0,
        scoring: Any = None,
    ) -> None:
        self._keep_params(locals())

    def _default_final(self) -> Any:
        return RidgeCV()

    def predict(self, X: Any, **predict_params: Any) -> Any:
        """Give the final estimator's predictions; ``predict_params`` go to its ``predict``."""
        return self._ask_final(X, predict_params)
