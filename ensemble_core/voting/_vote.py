"""What every vote shares: members that are fitted apart, and weights that are set afterwards."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter
from sklearn.utils.validation import check_is_fitted

from .._base import fit_method
from .._data import are_records, records_as_table
from .._data.containers import take_rows
from .._ensemble.members import Params, is_frozen, member_router, refuse_unrouted
from .._ensemble.weights import normalize_weights, read_errors
from .._tree.model import TreeModel
from .._utils.params import CV, N_JOBS, SCORING, VERBOSE, real
from .._utils.typing import Floats
from ._greedy import select
from ._jobs import Jobs, member_fits
from ._leaderboard import REPORTS, leaderboard, numbers_by_row
from ._named import ESTIMATORS, NamedEnsemble
from ._scoring import Answers
from ._training import Fitted, Fold, RowIndices, Training, held_out_rows, read_training

VOTE_RULES = {"estimators": ESTIMATORS, "eta": real(0), "cv": CV, "n_jobs": N_JOBS}
VOTE_RULES |= {"verbose": VERBOSE, "scoring": SCORING}


class Source(NamedTuple):
    """One member's input. ``present`` marks the rows that it has, unless it has them all."""

    X: Any
    present: NDArray[np.bool_] | None = None

    def having(self, rows: RowIndices) -> RowIndices:
        """Keep those of ``rows`` that the member has."""
        return rows if self.present is None else rows[self.present[rows]]

    def ask(self, question: Callable[[Any], ArrayLike], shape: tuple[int, ...] = ()) -> Any:
        """Apply ``question`` to the rows that are present; the others get zeros of ``shape``."""
        if self.present is None:
            return question(self.X)
        answers = np.zeros((len(self.present), *shape))
        if self.present.any():
            answers[self.present] = question(take_rows(self.X, np.flatnonzero(self.present)))
        return answers


class HeldOut(NamedTuple):
    """The members' answers for held-out rows, members by rows. NaN if a member lacks the view."""

    predicted: Floats  # numbers, or positions in the classes
    evidence: Floats  # what the pool needs: residuals, or the probabilities of the true classes
    ballots: Floats  # with an axis of classes, which is empty if ``predicted`` says it all


def freeze(name: str, model: Any) -> FrozenEstimator:
    """Wrap a fitted model so that neither ``fit`` nor ``clone`` changes it."""
    check_is_fitted(model, msg=f"from_fitted needs fitted models, but {name!r} is not fitted.")
    return model if is_frozen(model) else FrozenEstimator(model)


class BaseVote(NamedEnsemble):
    """Subclasses say what each member sees, and how its answers are judged."""

    # Metadata goes to the members and the splitter, which make their own requests.
    __metadata_request__fit: ClassVar = {"sample_weight": UNUSED, "groups": UNUSED}
    _kind: ClassVar[str]
    _unsaved = ("oof_predictions_",)

    weights: Any
    eta: float
    cv: Any
    scoring: Any
    n_jobs: int | None
    verbose: Any
    errors_: Floats | None
    _learned_weights: Floats | None

    def _sources(self, X: Any, *, reset: bool = False) -> list[Source]:
        """Give each member that is in use its input."""
        return [Source(X if reset else self._readable(X))] * sum(self._in_use)

    def _readable(self, X: Any) -> Any:
        """Make a table of dicts, unless every member reads them, which is far quicker."""
        if not are_records(X):
            return X
        models = [*self.estimators_, getattr(self, "fallback_", None) or self.estimators_[0]]
        if all(map(_reads_records, models)):
            return X if isinstance(X, list | tuple) else [X]
        return records_as_table(self, X)

    def _note_columns(self, X: Any) -> None:
        """Record the columns of ``X``, unless ``_sources`` did."""

    def _keep(self, fitted: list[Fitted]) -> None:
        """Store the fitted members."""
        self.estimators_ = [each.model for each in fitted]

    def _judge(self, name: str, fitted: Fitted, X: Any, y: Any) -> tuple[ArrayLike, ...]:
        """Give one member's part of ``HeldOut``."""
        raise NotImplementedError

    def _ballot_width(self) -> int:
        return 0

    def _losses(self, predicted: Floats, y: NDArray[Any], weights: Floats) -> Floats:
        """Give the losses, members by rows, whose mean is a member's error."""
        raise NotImplementedError

    def _default_scoring(self) -> str:
        raise NotImplementedError

    def _member_answers(self, held: HeldOut, member: int) -> Answers:
        return Answers(held.predicted[member])

    def _blend(self, held: HeldOut, weights: Floats) -> tuple[Answers, Floats]:
        """Give the vote's answers under these weights, and its numbers or class shares."""
        raise NotImplementedError

    def _by_row(self, held: HeldOut, member: int, rows: RowIndices, n_rows: int) -> NDArray[Any]:
        """Give one member's entry in ``oof_predictions_``."""
        return numbers_by_row(held.predicted[member], rows, n_rows)

    def _pool(self, evidence: Floats, weights: Floats) -> Floats:
        raise NotImplementedError

    def _apply_rule(self, errors: Floats) -> Floats:
        raise NotImplementedError

    def _set_fitted(self, members: list[tuple[str, Any]]) -> None:
        """Take in frozen members without any data."""
        self._keep([Fitted(model, None) for _, model in members])

    def _helpers(self) -> list[tuple[str, Any]]:
        """List the estimators that are fitted beside the members."""
        return []

    def _fit_helpers(self, training: Training, X: Any) -> None:
        """Fit those estimators."""

    def _check_options(self) -> None:
        """Check what the rules for single parameters cannot."""
        if not isinstance(self.weights, str):
            self._given_weights()

    def _given_weights(self) -> Floats:
        if self.weights is None:
            return normalize_weights(np.ones(sum(self._in_use)))
        if len(self.weights) != len(self._names):
            raise ValueError(
                "Number of `estimators` and weights must be equal: there are "
                f"{len(self._names)} estimators, but {len(self.weights)} weights."
            )
        for name, weight in zip(self._names, self.weights, strict=True):
            if np.ndim(weight) or not 0 <= _as_number(weight) < np.inf:
                raise ValueError(
                    f"The weights must be finite numbers and not negative; member {name!r} has "
                    f"{weight!r}."
                )
        return normalize_weights(np.asarray(self.weights, dtype=np.float64)[self._in_use])

    @property
    def weights_(self) -> Floats:
        """The weight of each of ``estimators_``. They sum to 1."""
        check_is_fitted(self)
        if not isinstance(self.weights, str):
            return self._given_weights()
        if self._learned_weights is None:
            raise NotFittedError(f"The weights {self.weights!r} are not learned yet: call fit.")
        return self._learned_weights

    def _row_weights(self, sources: list[Source]) -> tuple[Floats, NDArray[np.bool_] | None]:
        """Give the weights, by row if some input is missing, and the rows that have no input."""
        masks = [source.present for source in sources if source.present is not None]
        if not masks:
            return self.weights_, None
        everywhere = np.ones_like(masks[0])
        present = np.array([everywhere if s.present is None else s.present for s in sources])
        silent = np.asarray(~present.any(axis=0))
        weights = self.weights_[:, None] * present
        # Members of weight 0 vote on a row that no other member has a view of.
        return np.where(weights.any(axis=0), weights, present | silent), silent

    @fit_method
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, **fit_params: Any
    ) -> Self:
        """Fit the members and, if ``weights`` names a rule, learn their weights.

        Parameters
        ----------
        X : array-like, sparse matrix, table or Views
            Whatever the members take. It is passed on as it came.
        y : array-like of shape (n_rows,)
            The labels or targets.
        sample_weight : array-like of shape (n_rows,), default=None
            Goes to every member, and weighs the held-out errors.
        groups : array-like of shape (n_rows,), default=None
            Rows of one group are held out together.
        **fit_params : dict
            Metadata for the members that request it, if metadata routing is on.

        Returns
        -------
        self
        """
        params = {"sample_weight": sample_weight, "groups": groups, **fit_params}
        self._fit(X, y, params, measure=isinstance(self.weights, str) or self.scoring is not None)
        return self

    def _fit(self, X: Any, y: Any, params: Params, *, measure: bool) -> None:
        refuse_unrouted(self, params)
        members = self._check_members(self._kind)
        self._check_options()
        names = [name for name, _ in members + self._helpers()]
        training = read_training(self, names, X, *self._read_y(y), params, y)
        sources = self._sources(X, reset=True)
        folds = self._folds(training, members, X) if measure else []
        inputs = [(*named, source) for named, source in zip(members, sources, strict=True)]
        with member_fits(self, len(members) * (1 + len(folds))) as jobs:
            fits = (
                (each[0], partial(_fit_whole, training, *each, self._message(index, members)))
                for index, each in enumerate(inputs)
            )
            self._keep(jobs.run(fits))
            self._note_columns(X)
            self._fit_helpers(training, X)
            self.errors_ = self._learned_weights = None
            for report in REPORTS:
                self.__dict__.pop(report, None)
            if measure:
                rows = np.concatenate([fold.test for fold in folds])
                held = self._held_out(training, inputs, folds, jobs)
                self._measure(held, rows, training)
                self._weigh(held, rows, training, X, jobs)

    def _held_out(
        self,
        training: Training,
        inputs: list[tuple[str, Any, Source]],
        folds: list[Fold],
        jobs: Jobs,
    ) -> HeldOut:
        hold_out = partial(_hold_out, self._judge, self._ballot_width(), training)
        fits = ((each[0], partial(hold_out, *each, fold)) for each in inputs for fold in folds)
        table = np.concatenate(jobs.run(fits)).reshape(len(inputs), -1, 2 + self._ballot_width())
        return HeldOut(table[:, :, 0], table[:, :, 1], table[:, :, 2:])

    def _message(self, index: int, members: list[tuple[str, Any]]) -> str | None:
        message = f"[Voting] ({index + 1} of {len(members)}) Processing {members[index][0]}"
        return message if self.verbose else None

    def _folds(self, training: Training, members: list[tuple[str, Any]], X: Any) -> list[Fold]:
        if all(is_frozen(member) for _, member in members):
            return [Fold(np.arange(len(training.y)), training.kept)]  # nothing is fitted on them
        return training.folds(self.cv, X)

    def _measure(self, held: HeldOut, rows: RowIndices, training: Training) -> None:
        """Set ``errors_`` and ``oof_predictions_``."""
        names, weights = self._fitted_names(), training.weights_of(rows)
        losses = self._losses(held.predicted, training.y[rows], weights)
        errors = []
        for name, loss, mask in zip(names, losses, ~np.isnan(held.predicted), strict=True):
            if not mask.any():
                raise ValueError(f"Member {name!r} has no held-out row to measure its error on.")
            errors.append(np.average(loss[mask], weights=weights[mask]))
        self.errors_ = np.array(errors)
        self.oof_predictions_ = {
            name: self._by_row(held, i, rows, len(training.y)) for i, name in enumerate(names)
        }

    def _weigh(
        self, held: HeldOut, rows: RowIndices, training: Training, X: Any, jobs: Jobs
    ) -> None:
        """Learn the weights, and set ``leaderboard_`` from the rows that every member predicted."""
        names, complete = self._fitted_names(), ~np.isnan(held.predicted).any(axis=0)
        if not complete.all():
            held, rows = HeldOut(*(part[:, complete] for part in held)), rows[complete]
        if not len(rows) and (self._weighs_by("pool") or self._weighs_by("greedy")):
            raise ValueError(f"weights={self.weights!r} needs held-out rows that have every view.")
        scorer = training.scorer(self.scoring or self._default_scoring(), X, rows, training.classes)
        if self._weighs_by("pool"):
            self._learned_weights = self._pool(held.evidence, training.weights_of(rows))
        elif self._weighs_by("greedy"):
            self._learned_weights = select(len(names), partial(self._blend, held), scorer)
        elif isinstance(self.weights, str):
            assert self.errors_ is not None
            self._learned_weights = self._apply_rule(self.errors_)
        scores = [np.nan] * (len(names) + 1)
        if len(rows):
            scores = [scorer(self._member_answers(held, member)) for member in range(len(names))]
            scores.append(scorer(self._blend(held, self.weights_)[0]))
        seconds = [jobs.seconds[name] for name in names]
        self.leaderboard_ = leaderboard(names, scores, self.weights_, seconds, jobs.elapsed)

    def _weighs_by(self, rule: str) -> bool:
        return isinstance(self.weights, str) and self.weights == rule

    @classmethod
    def from_fitted(
        cls, estimators: Any, X: Any = None, y: Any = None, *, errors: Any = None, **params: Any
    ) -> Self:
        """Make a fitted vote from models that were fitted elsewhere, and are never refitted.

        Parameters
        ----------
        estimators : list of (str, estimator)
            The fitted models. Classifiers may know different classes.
        X, y : default=None
            Rows that no model was fitted on, to measure ``errors_`` and learn the weights.
        errors : array-like of shape (n_members,), default=None
            In place of ``X`` and ``y``: each model's error, as measured by its owner. That is
            its error rate, or its mean squared error over the variance of the target.
        **params : dict
            Parameters of the vote, such as ``weights``.

        Returns
        -------
        estimator
            Each model is wrapped in ``FrozenEstimator``, so ``clone`` keeps it too.

        Examples
        --------
        >>> from sklearn.naive_bayes import MultinomialNB
        >>> from ensemble_core import VotingClassifier
        >>> north = MultinomialNB().fit([[5, 0], [0, 5]], ["flu", "cold"])
        >>> south = MultinomialNB().fit([[5, 0], [0, 5]], ["flu", "malaria"])
        >>> vote = VotingClassifier.from_fitted(
        ...     [("north", north), ("south", south)], errors=[0.4, 0.1], weights="accuracy"
        ... )
        >>> vote.weights_, vote.predict([[0, 3]]).tolist()
        (array([0.4, 0.6]), ['malaria'])
        """
        vote = cls(estimators, **params)  # type: ignore[call-arg, unused-ignore]
        vote._check_params()
        members = vote._check_members(cls._kind)
        vote.set_params(**{name: freeze(name, model) for name, model in members})
        vote._freeze_helpers(required=X is None)
        if (X is None) != (y is None) or (errors is not None and X is not None):
            raise ValueError("from_fitted takes both X and y, or errors, or none of them.")
        if X is None:
            vote._check_options()
            vote._set_fitted(vote._members())
            vote._note_columns(None)
            vote._weigh_by_report(errors)
        else:
            vote._fit(X, y, {}, measure=True)
        return vote

    def _freeze_helpers(self, *, required: bool) -> None:
        for name, model in self._helpers():
            try:
                self.set_params(**{name: freeze(name, model)})
            except NotFittedError:
                if required:
                    raise

    def _weigh_by_report(self, errors: Any) -> None:
        self.errors_ = self._learned_weights = None
        if self._weighs_by("pool") or self._weighs_by("greedy"):
            raise ValueError(
                f"weights={self.weights!r} needs X and y: errors alone are not enough."
            )
        if not isinstance(self.weights, str):
            if errors is not None:
                raise ValueError("errors need a rule to become weights: set weights='exponential'.")
            return
        if errors is None:
            raise ValueError(f"weights={self.weights!r} needs X and y, or errors.")
        reported = read_errors(errors, rates=self._kind == "classifier")
        if len(reported) != len(self._names):
            raise ValueError(f"There are {len(self._names)} members, but {len(reported)} errors.")
        self.errors_ = reported[self._in_use]
        self._learned_weights = self._apply_rule(self.errors_)

    def get_metadata_routing(self) -> MetadataRouter:
        """Describe how ``fit`` passes metadata to the members and the splitter."""
        return member_router(self, self._members() + self._helpers(), self.cv)


def _reads_records(model: Any) -> bool:
    model = model.estimator if is_frozen(model) else model
    return isinstance(model, TreeModel) and hasattr(model, "feature_names_in_")


def _as_number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return np.nan


def _fit_whole(
    training: Training, name: str, template: Any, source: Source, message: str | None
) -> Fitted:
    started = time.perf_counter()
    rows = None if source.present is None or is_frozen(template) else source.having(training.kept)
    if rows is not None and not rows.size:
        raise ValueError(f"The view of member {name!r} is missing in every row.")
    fitted = training.fit(name, template, source.X, rows)
    if message is not None:
        print(f"{message}, total={time.perf_counter() - started:.1f}s")
    return fitted


def _hold_out(
    judge: Callable[..., Any],
    ballot_width: int,
    training: Training,
    name: str,
    template: Any,
    source: Source,
    fold: Fold,
) -> Floats:
    """Judge a member on the test rows of one fold; a row that it cannot predict stays NaN."""
    verdicts = np.full((len(fold.test), 2 + ballot_width), np.nan)
    own = Fold(source.having(fold.train), source.having(fold.test))
    if own.test.size and (own.train.size or is_frozen(template)):
        fitted = training.fit(name, template, source.X, None if is_frozen(template) else own.train)
        X = held_out_rows(template, source.X, own)
        parts = judge(name, fitted, X, training.y[own.test])
        verdicts[np.isin(fold.test, own.test)] = np.column_stack(parts)
    return verdicts
