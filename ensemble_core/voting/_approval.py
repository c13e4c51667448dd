"""Many classes from any binary learner."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, MetaEstimatorMixin
from sklearn.dummy import DummyClassifier
from sklearn.utils import Tags, check_random_state
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter
from sklearn.utils.validation import check_is_fitted, validate_data

from .._base import Estimator, fit_method
from .._data import note_layout, records_as_table
from .._data.containers import column_names, note_columns, take_columns
from .._ensemble.members import (
    Voter,
    clone_member,
    copy_input_tags,
    draw_seeds,
    is_pairwise,
    keeps_own_labels,
    lift_class_weight,
    member_router,
)
from .._ensemble.weights import accuracy_weights
from .._utils.params import (
    ARRAY_LIKE,
    CV,
    N_JOBS,
    NONE,
    RANDOM_STATE,
    REPEATS,
    Rules,
    has_methods,
    one_of,
)
from .._utils.typing import Floats
from ._codes import (
    Code,
    break_ties,
    count_approvals,
    count_margins,
    grade,
    one_vs_all,
    one_vs_one,
    random_code,
    read_code,
)
from ._jobs import member_fits
from ._named import check_kind
from ._training import (
    Fitted,
    Fold,
    RowIndices,
    Training,
    held_out_rows,
    read_classes_and_codes,
    read_training,
)

SIDES = np.array([0, 1])


class ApprovalVotingClassifier(ClassifierMixin, MetaEstimatorMixin, Estimator):
    """Many classes from a binary learner, by approval voting.

    Each learner separates two groups of classes, and approves of every class in the group that
    it picks. A class's approvals are divided by the number of learners that it takes part in. A
    tie goes to the larger summed score, and only then to the first class.

    Parameters
    ----------
    estimator : classifier
        The binary learner. Its clones are fitted on the label 1 for their +1 side and 0 for
        their -1 side. A ``class_weight`` dict is keyed by the labels of ``y``.
    code : {"one_vs_all", "one_vs_one", "random"} or array-like, default="one_vs_all"
        The groups. A matrix has a row for each of ``classes_`` and a column for each learner,
        and holds +1, -1, or 0 to leave the class out. "one_vs_one" gives +1 to the later class
        of each pair. For two classes, each named code is one learner with +1 for ``classes_[1]``.
    weights : {"accuracy", "margin"}, default=None
        Weigh an approval by the learner's held-out accuracy, or by its margin on that row: the
        size of its decision function, or else of 2p − 1. If the code leaves classes out, margins
        count against the side that a learner rejects, since it may never have seen the row's class.
    cv : int, splitter or iterable, default=None
        How rows are held out for "accuracy". A number of folds, 5 by default, is stratified and
        keeps ``groups`` together.
    n_estimators : int, default=None
        The number of learners in a "random" code; by default 10·log₂(K), if there are that many
        ways to split K classes.
    n_jobs : int, default=None
        How many learners to fit at once. None is 1 outside a joblib context, and -1 is every core.
    random_state : int or RandomState, default=None
        Draws the random code and, if given, seeds the learners that have no seed.

    Attributes
    ----------
    estimators_ : list of classifiers
        One binary model for each column of ``code_``. Under "one_vs_all" with three classes or
        more, ``estimators_[k]`` recognises ``classes_[k]``, and its ``feature_importances_`` are
        those of that class.
    code_ : ndarray of shape (n_classes, n_estimators)
        The code matrix.
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    weights_ : ndarray of shape (n_estimators,)
        The learners' weights, which sum to 1. Under "margin" each row's margins multiply them.
    errors_ : ndarray of shape (n_estimators,) or None
        The learners' held-out error rates, under "accuracy".
    n_features_in_ : int
        The number of columns, if the learners count them.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if ``X`` had any.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> X, y = load_iris(return_X_y=True)
    >>> vote = ApprovalVotingClassifier(SVC(), code="one_vs_one").fit(X, y)
    >>> vote.approvals(X[:1]).round(2)
    array([[0.33, 0.17, 0.  ]])
    >>> vote.predict(X[[0, 50, 100]])
    array([0, 1, 2])
    """

    _stored_name = "ApprovalVotingClassifier"
    __metadata_request__fit: ClassVar = {"sample_weight": UNUSED, "groups": UNUSED}

    _rules: ClassVar[Rules] = {
        "estimator": has_methods("fit", "predict"),
        "code": one_of("one_vs_all", "one_vs_one", "random") | ARRAY_LIKE,
        "weights": one_of("accuracy", "margin") | NONE,
        "cv": CV,
        "n_estimators": REPEATS | NONE,
        "n_jobs": N_JOBS,
        "random_state": RANDOM_STATE,
    }

    def __init__(
        self,
        estimator: Any,
        *,
        code: Any = "one_vs_all",
        weights: str | None = None,
        cv: Any = None,
        n_estimators: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_params(locals())

    @fit_method
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, **fit_params: Any
    ) -> Self:
        """Fit one binary learner for each column of the code.

        ``X`` is passed on as it came. ``sample_weight`` goes to the learners, ``groups`` to the
        splitter, and ``fit_params`` to whichever requests them if metadata routing is on.
        """
        check_kind(self.estimator, "classifier", "'estimator' parameter")
        if keeps_own_labels(self.estimator):
            raise ValueError("'estimator' is refitted on each split of the classes: not frozen.")
        self.classes_, codes = read_classes_and_codes(self, y)
        params = {"sample_weight": sample_weight, "groups": groups, **fit_params}
        training = read_training(self, ["estimator"], X, codes, self.classes_, params)
        stream = check_random_state(self.random_state)
        self.code_ = self._make_code(stream)
        template, factors = lift_class_weight(self.estimator, self.classes_)
        learners = [
            _Learner(clone_member(template, seed=seed, keep_seeds=True), training, sides, factors)
            for sides, seed in zip(self.code_.T, self._seeds(stream), strict=True)
        ]
        with member_fits(self, len(learners)) as jobs:
            fitted = jobs.run(("estimator", partial(each.fit, X)) for each in learners)
        self.estimators_ = [each.model for each in fitted]
        self._member_codes = [each.codes for each in fitted]
        self._kernel_rows = [each.rows() for each in learners] if is_pairwise(template) else None
        self._seen = np.bincount(codes[training.kept], minlength=len(self.classes_)) > 0
        self._note_columns(X, len(codes))
        self._weigh(learners, training, X)
        return self

    def _seeds(self, stream: np.random.RandomState) -> list[Any]:
        count = self.code_.shape[1]
        return [None] * count if self.random_state is None else draw_seeds(stream, count)

    def _make_code(self, stream: np.random.RandomState) -> Code:
        n_classes = len(self.classes_)
        named = self.code if isinstance(self.code, str) else None
        if self.n_estimators is not None and named != "random":
            raise ValueError("n_estimators is only for code='random': other codes have a size.")
        if named is None:
            return read_code(self.code, self.classes_)
        if named == "one_vs_all" or n_classes == 1:
            return one_vs_all(n_classes)
        if named == "one_vs_one":
            return one_vs_one(n_classes)
        return random_code(n_classes, self.n_estimators, stream)

    def _note_columns(self, X: Any, n_rows: int) -> None:
        counts = (getattr(each, "n_features_in_", None) for each in self.estimators_)
        count = n_rows if self._kernel_rows is not None else next(filter(None, counts), None)
        note_columns(self, count, column_names(X))
        note_layout(self, X)

    def _weigh(self, learners: list["_Learner"], training: Training, X: Any) -> None:
        self.errors_ = None
        self._counts_objections = True  # False in a model that was stored in format 1
        self.weights_ = np.full(len(learners), 1 / len(learners))
        if self.weights == "margin":
            for voter in self._learner_voters():
                voter.require("margin", "decision_function", "predict_proba")
        elif self.weights == "accuracy":
            folds = training.folds(self.cv, X)
            with member_fits(self, len(learners)) as jobs:
                fits = (("estimator", partial(each.held_out_error, X, folds)) for each in learners)
                self.errors_ = np.array(jobs.run(fits))
            self.weights_ = accuracy_weights(self.errors_)

    def _learner_voters(self) -> Iterator[Voter]:
        for index, fitted in enumerate(zip(self.estimators_, self._member_codes, strict=True)):
            yield Voter(f"estimators_[{index}]", *fitted, len(SIDES))

    def _answers(self, X: Any) -> Iterator[tuple[NDArray[np.bool_], Floats, Any]]:
        for index, voter in enumerate(self._learner_voters()):
            own = X if self._kernel_rows is None else self._kernel_columns(X, index)
            picks = voter.predict(own) == 1
            score = _score(voter, own, picks)
            yield (
                picks,
                score,
                self.weights_[index] * (abs(score) if self.weights == "margin" else 1),
            )

    def _kernel_columns(self, X: Any, index: int) -> Any:
        own = take_columns(X, self._kernel_rows[index])  # type: ignore[index]
        validate_data(self, X, reset=False, skip_check_array=True)
        return own

    def _tally(self, X: Any) -> tuple[Floats, Floats]:
        check_is_fitted(self)
        by_margin = self.weights == "margin" and self._counts_objections
        return (count_margins if by_margin else count_approvals)(
            self._answers(records_as_table(self, X)), self.code_
        )

    def approvals(self, X: Any) -> Floats:
        """Give each class's weighted approvals over its number of learners.

        The result has the shape (n_rows, n_classes).
        """
        return self._tally(X)[0] * self._seen

    def _count(self, X: Any) -> tuple[Floats, Floats]:
        """Give the approvals and summed scores of the classes that have training rows."""
        approvals, scores = self._tally(X)
        return approvals[:, self._seen], scores[:, self._seen]

    def predict(self, X: Any) -> NDArray[Any]:
        """Give the most approved class of each row."""
        leaders = break_ties(*self._count(X))
        return self.classes_[self._seen][leaders]

    def decision_function(self, X: Any) -> Floats:
        """Give each class's approvals, moved by under a third of one towards its summed score.

        The predicted class always leads. The result has the shape (n_rows, n_classes). For two
        classes it has the shape (n_rows,), and is the lead of ``classes_[1]``.
        """
        standings = grade(*self._count(X), self.code_)
        values = np.full((len(standings), len(self.classes_)), -1.0)
        values[:, self._seen] = standings
        return values[:, 1] - values[:, 0] if len(self.classes_) == 2 else values

    def get_metadata_routing(self) -> MetadataRouter:
        """Describe how ``fit`` passes metadata to the learners and the splitter."""
        return member_router(self, [("estimator", self.estimator)], self.cv)

    def __sklearn_tags__(self) -> Tags:
        return copy_input_tags(super().__sklearn_tags__(), [self.estimator])


def _score(voter: Voter, X: Any, picks: NDArray[np.bool_]) -> Floats:
    """Say how firmly a learner picks its +1 side: by decision function, 2p − 1, or just ±1."""
    if len(voter.codes) == 2 and hasattr(voter.model, "decision_function"):
        return voter.decision_function(X)[:, 1]
    if hasattr(voter.model, "predict_proba"):
        return 2 * voter.predict_proba(X)[:, 1] - 1
    return np.where(picks, 1.0, -1.0)


class _Learner(NamedTuple):
    """The binary problem of one column of the code."""

    template: Any
    training: Training
    sides: Code
    factors: Any

    def rows(self, among: RowIndices | None = None) -> RowIndices:
        """Keep the rows whose class takes part."""
        among = self.training.kept if among is None else among
        return among[self.sides[self.training.y[among]] != 0]

    def fit(self, X: Any, among: RowIndices | None = None) -> Fitted:
        """Fit a clone on the two sides."""
        rows, codes = self.rows(among), self.training.y
        if not rows.size:  # only classes of weight 0 take part, and those are never predicted
            return Fitted(DummyClassifier().fit([[0]], [0]), SIDES[:1])
        weights = None
        if self.factors is not None:
            weights = self.factors[codes] * self.training.weights_of(np.arange(len(codes)))
        binary = replace(self.training, y=(self.sides[codes] > 0).astype(np.intp), classes=SIDES)
        return binary.fit("estimator", self.template, X, rows, weights=weights)

    def held_out_error(self, X: Any, folds: list[Fold]) -> float:
        """Measure the error rate on the test rows; with none, it is that of a coin."""
        wrong = total = 0.0
        for fold in folds:
            own = Fold(self.rows(fold.train), self.rows(fold.test))
            if own.train.size and own.test.size:
                voter = Voter("estimator", *self.fit(X, own.train), len(SIDES))
                picks = voter.predict(held_out_rows(self.template, X, own)) == 1
                weights = self.training.weights_of(own.test)
                wrong += weights[picks != (self.sides[self.training.y[own.test]] > 0)].sum()
                total += weights.sum()
        return min(wrong / total, 1.0) if total else 0.5
