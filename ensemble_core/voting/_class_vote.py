"""The vote over classes that ``VotingClassifier`` and ``MultiViewClassifier`` share."""

from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, column_or_1d

from .._data.containers import take_rows
from .._ensemble.ballots import cumulative_ballot
from .._ensemble.counting import Vote, count_votes, whole_weights, winners
from .._ensemble.members import (
    Voter,
    category_order,
    class_codes,
    frozen_classes,
    locate,
    unite_classes,
)
from .._ensemble.tallies import fall_back, falls_short, nearest_step, numeric_steps, tally
from .._ensemble.weights import accuracy_weights, exponential_weights, log_odds_weights
from .._utils.params import ARRAY_LIKE, NONE, Rule, has_methods, one_of, real
from .._utils.typing import Floats
from ._leaderboard import labels_by_row, numbers_by_row
from ._named import check_kind
from ._pool import log_loss_pool
from ._scoring import Answers, needs_more_than_labels
from ._training import Fitted, RowIndices, Training, read_classes_and_codes
from ._vote import VOTE_RULES, BaseVote, HeldOut, Source
from ._voting_rules import PROBABILITIES, VOTING_RULES, VotingRule

CLASS_VOTE_RULES = {
    **VOTE_RULES,
    "voting": one_of(*VOTING_RULES),
    "weights": ARRAY_LIKE | one_of("accuracy", "exponential", "log_odds", "pool", "greedy") | NONE,
    "threshold": real(0, 1, closed="left") | NONE,
    "fallback": Rule(np.isscalar, "a label") | has_methods("fit", "predict") | NONE,
}


class VoteTotals(NamedTuple):
    """Each row's totals, the most that one class could get, and the rows where nobody voted."""

    totals: NDArray[Any]
    most: float
    silent: NDArray[np.bool_] | None


def _is_soft(vote: "ClassVote") -> bool:
    if not any(
        vote.voting == name and each.gives_probabilities for name, each in VOTING_RULES.items()
    ):
        raise AttributeError(f"predict_proba is not available when voting={vote.voting!r}.")
    return True


class ClassVote(ClassifierMixin, BaseVote):
    _kind: ClassVar[str] = "classifier"
    # An ensemble around a vote by one of these gives it the user's labels, and not codes.
    _ordered_rules: ClassVar = tuple(
        name for name, each in VOTING_RULES.items() if each.elects_mean
    )

    voting: str
    threshold: float | None
    fallback: Any
    _member_codes: list[NDArray[np.intp]]
    fallback_: Any
    _fallback_codes: Any
    # The place of each class in an ordered categorical ``y`` whose labels are not numbers.
    _places: Floats | None

    @property
    def _names_a_label(self) -> bool:
        return self.fallback is not None and not self._helpers()

    def _voting_rule(self) -> VotingRule:
        if self.voting not in VOTING_RULES:
            self._check_params()  # it was set after the fit
        return VOTING_RULES[self.voting]

    def _helpers(self) -> list[tuple[str, Any]]:
        return [("fallback", self.fallback)] if hasattr(self.fallback, "fit") else []

    def _check_options(self) -> None:
        super()._check_options()
        if not self._voting_rule().gives_probabilities and needs_more_than_labels(self.scoring):
            raise ValueError(
                f"scoring={self.scoring!r} needs probabilities, but a vote with "
                f"voting={self.voting!r} gives only labels. Set voting='soft'."
            )
        self._check_fallback()

    def _check_fallback(self) -> None:
        if self.threshold is not None and self.fallback is None:
            raise ValueError(
                f"threshold={self.threshold} needs a fallback: the label, or the classifier, "
                "that answers where the vote abstains."
            )
        for _, model in self._helpers():
            check_kind(model, "classifier", "A fallback estimator")

    def _read_y(self, y: Any) -> tuple[NDArray[Any], Any]:
        shape = getattr(y, "shape", None) or np.asarray(y).shape
        if len(shape) == 2 and shape[1] > 1:
            raise NotImplementedError(
                f"{type(self).__name__} takes one column of labels, not multilabel or "
                "multi-output targets."
            )
        classes, codes = read_classes_and_codes(self, y)
        frozen = frozen_classes(self._members() + self._helpers())
        self.classes_ = unite_classes([("y", classes), *frozen])
        order = category_order(y) if isinstance(classes[0], str) else None
        self._places = None
        if order is not None and set(self.classes_.tolist()) <= set(order):
            self._places = np.array([order.index(label) for label in self.classes_], dtype=float)
        if self._voting_rule().elects_mean:
            self._steps()
        return locate(classes, self.classes_, "y")[codes], self.classes_

    def _steps(self) -> Floats:
        return numeric_steps(self.classes_) if self._places is None else self._places

    def _set_fitted(self, members: list[tuple[str, Any]]) -> None:
        for name, model in members + self._helpers():
            if not hasattr(model, "classes_"):
                raise ValueError(f"Member {name!r} has no classes_, so its labels are unknown.")
        self.classes_ = unite_classes(frozen_classes(self._members() + self._helpers()))
        self._places = None
        if self._voting_rule().elects_mean:
            self._steps()
        fitted = [
            Fitted(model, class_codes(model, self.classes_, name))
            for name, model in members + self._helpers()
        ]
        self._keep(fitted[: len(members)])
        self.fallback_, self._fallback_codes = fitted[-1] if self._helpers() else (None, None)

    def _keep(self, fitted: list[Fitted]) -> None:
        super()._keep(fitted)
        self._member_codes = [each.codes for each in fitted]
        for voter in self._voters():
            if not hasattr(voter.model, "predict"):
                continue  # it answers nothing at all, which shows once it is asked
            if needs := PROBABILITIES if self._weighs_by("pool") else self._voting_rule().needs:
                voter.require(*needs)

    def _fit_helpers(self, training: Training, X: Any) -> None:
        self.fallback_ = self._fallback_codes = None
        for name, model in self._helpers():
            self.fallback_, self._fallback_codes = training.fit(name, model, X)

    def _judge(self, name: str, fitted: Fitted, X: Any, y: Any) -> tuple[ArrayLike, ...]:
        voter, rule = Voter(name, *fitted, len(self.classes_)), self._voting_rule()
        ballots = np.empty((len(y), 0)) if rule.casts_labels else rule.ballot(voter, X)
        likelihoods = np.zeros(len(y))
        if self._weighs_by("pool"):
            is_soft = rule.gives_probabilities
            shares = ballots if is_soft else cumulative_ballot(voter.predict_proba(X))
            likelihoods = shares[np.arange(len(y)), y]
        return voter.predict(X), likelihoods, ballots

    def _ballot_width(self) -> int:
        return 0 if self._voting_rule().casts_labels else len(self.classes_)

    def _losses(self, predicted: Floats, y: NDArray[Any], weights: Floats) -> Floats:
        return (predicted != y).astype(np.float64)

    def _default_scoring(self) -> str:
        return "neg_log_loss" if self._voting_rule().gives_probabilities else "accuracy"

    def _member_answers(self, held: HeldOut, member: int) -> Answers:
        probabilities = held.ballots[member] if self._voting_rule().gives_probabilities else None
        return Answers(held.predicted[member].astype(np.intp), probabilities)

    def _blend(self, held: HeldOut, weights: Floats) -> tuple[Answers, Floats]:
        rule, heard, n_classes = self._voting_rule(), np.flatnonzero(weights), len(self.classes_)
        if rule.casts_labels:
            codes = np.arange(n_classes)
            votes = (
                Vote("A member", held.predicted[i].astype(np.intp), codes, codes, weights[i])
                for i in heard
            )
            totals = count_votes(votes, n_classes, self.n_jobs).astype(np.float64, copy=False)
        else:
            totals = tally((held.ballots[i] for i in heard), weights[heard])
        most = rule.most(n_classes) or 1
        probabilities = totals if rule.gives_probabilities else None
        return Answers(self._leaders(totals, most), probabilities), totals / most

    def _by_row(self, held: HeldOut, member: int, rows: RowIndices, n_rows: int) -> NDArray[Any]:
        if self._voting_rule().casts_labels:
            return labels_by_row(held.predicted[member], rows, n_rows, self.classes_)
        return numbers_by_row(held.ballots[member], rows, n_rows)

    def _pool(self, evidence: Floats, weights: Floats) -> Floats:
        return log_loss_pool(evidence, weights)

    def _apply_rule(self, errors: Floats) -> Floats:
        if self.weights == "exponential":
            return exponential_weights(errors, self.eta)
        if self.weights == "log_odds":
            return log_odds_weights(errors, len(self.classes_))
        return accuracy_weights(errors)

    def _vote_totals(self, X: Any) -> VoteTotals:
        check_is_fitted(self)
        sources, n_classes = self._sources(X), len(self.classes_)
        weights, silent = self._row_weights(sources)
        heard = np.flatnonzero(weights.reshape(len(weights), -1).any(axis=1))
        voters, rule = self._voters(), self._voting_rule()
        pairs = [(voters[index], sources[index]) for index in heard]
        if silent is None and rule.casts_labels:
            return self._count(pairs, whole_weights(weights[heard]))
        ballots = (source.ask(partial(rule.ballot, voter), (n_classes,)) for voter, source in pairs)
        totals = tally(ballots, weights[heard])
        most = rule.most(n_classes)
        # A lone class gets no Borda points, and yet all that a class could get.
        return VoteTotals(totals, most, silent) if most else VoteTotals(totals + 1, 1, silent)

    def _count(self, pairs: list[tuple[Voter, Source]], weights: Floats) -> VoteTotals:
        votes = (
            Vote(f"Member {v.name!r}", v.predict_labels(source.X), v.labels, v.codes, weight)
            for (v, source), weight in zip(pairs, weights, strict=True)
        )
        return VoteTotals(
            count_votes(votes, len(self.classes_), self.n_jobs), float(weights.sum()), None
        )

    def _leaders(self, totals: NDArray[Any], most: float) -> NDArray[np.intp]:
        if not self._voting_rule().elects_mean:
            return winners(totals, self.n_jobs)
        steps = self._steps() - self._steps().min()
        return nearest_step(totals @ steps / most, steps)

    def _elect(self, X: Any) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """Give each row's leading class, and whether the vote abstains there."""
        totals, most, silent = self._vote_totals(X)
        leaders = self._leaders(totals, most)
        abstains = np.zeros(len(leaders), dtype=bool) if silent is None else silent
        if self.threshold is not None:
            shares = totals[np.arange(len(leaders)), leaders] / most
            abstains = abstains | falls_short(shares, self.threshold)
        return leaders, abstains

    def _require_fallback(self, abstains: NDArray[np.bool_] | None) -> None:
        self._check_fallback()
        if self.fallback is None and abstains is not None and abstains.any():
            raise ValueError(
                f"Every view is missing in row {abstains.argmax()}, so nobody votes. Give a "
                "fallback for such rows."
            )

    def predict(self, X: Any) -> NDArray[Any]:
        """Give the elected label of each row, or the fallback's where the vote abstains."""
        leaders, abstains = self._elect(X)
        self._require_fallback(abstains)
        if self._names_a_label:
            return fall_back(self.classes_.take(leaders), abstains, self.fallback)
        if abstains.any():
            if self.fallback_ is None:
                raise ValueError("The fallback estimator was set after fit: call fit again.")
            deputy = Voter("fallback", self.fallback_, self._fallback_codes, len(self.classes_))
            leaders[abstains] = deputy.predict(take_rows(self._readable(X), abstains.nonzero()[0]))
        return self.classes_.take(leaders)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the accuracy. A fallback label that is not in ``y`` is wrong, whatever its type."""
        if not self._names_a_label:
            return float(super().score(X, y, sample_weight))
        leaders, abstains = self._elect(X)
        elected, truth = self.classes_.take(leaders), column_or_1d(y)
        accuracy_score(truth, elected)  # refuses labels of the wrong kind or number
        is_fallback = truth.astype(object) == self.fallback
        right = np.where(abstains, is_fallback, truth == elected)
        return float(accuracy_score(np.ones_like(right), right, sample_weight=sample_weight))

    @available_if(_is_soft)
    def predict_proba(self, X: Any) -> Floats:
        """Give the weighted mean of the members' probabilities. Only for ``voting="soft"``."""
        totals, _, silent = self._vote_totals(X)
        if silent is not None:
            self._require_fallback(silent)
            totals[silent] = 1 / len(self.classes_)
        return totals

    def vote_shares(self, X: Any) -> Floats:
        """Give each class's tally over the most that one class could get.

        The result has the shape (n_rows, n_classes). Under ``voting="average"`` the ballots
        that are tallied here are those of the hard vote.
        """
        totals, most, _ = self._vote_totals(X)
        return totals / most

    def abstains(self, X: Any) -> NDArray[np.bool_]:
        """Tell for each row whether the vote abstains, so that the fallback answers."""
        return self._elect(X)[1]
