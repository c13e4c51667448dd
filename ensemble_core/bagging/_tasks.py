"""How a bag combines its members: a vote on labels, or the mean of numbers."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial, reduce
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.dummy import DummyClassifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from .._data import TrainingSet, warn_of_column_vector
from .._ensemble.ballots import plurality_ballot
from .._ensemble.member_store import EstimatorList, Fitted, as_voter, fitted_of
from .._ensemble.members import Params, Voter, tags_of
from .._ensemble.tallies import average, majority
from .._tree.model import as_log_probabilities, as_targets, summing_unit
from .._tree.structure import Tree
from .._utils.params import one_of
from .._utils.typing import Floats
from ..tree import DecisionTreeClassifier, DecisionTreeRegressor
from ._base import BAG_RULES, BaseBag


class _WithMetadata:
    """A model whose methods of prediction are all called with ``params``."""

    def __init__(self, model: Any, params: Params) -> None:
        self._model, self._params = model, params

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._model, name)
        is_question = name.startswith("predict") or name == "decision_function"
        return partial(found, **self._params) if is_question else found


def _members_have_scores(bag: "BagClassifier") -> bool:
    store = vars(bag).get("_member_store")
    members = store.members() if isinstance(store, EstimatorList) else [bag._template()]
    return any(hasattr(member, "decision_function") for member in members)


class BagClassifier(ClassifierMixin, BaseBag):
    """A soft or hard vote among the members."""

    _task = "classification"
    _rules: ClassVar = {**BAG_RULES, "voting": one_of("soft", "hard")}

    def _default_member(self) -> Any:
        return DecisionTreeClassifier()

    def _is_soft(self) -> bool:
        if self.voting not in ("soft", "hard"):
            self._check_params()  # it was set after the fit
        return self.voting == "soft"

    def _callees(self) -> dict[str, str]:
        member, soft = self._template(), self.voting == "soft"
        shares = "predict_proba" if soft and hasattr(member, "predict_proba") else "predict"
        has_logs = soft and hasattr(member, "predict_log_proba")
        return super()._callees() | {
            "predict": shares,
            "predict_proba": shares,
            "predict_log_proba": "predict_log_proba" if has_logs else shares,
            "decision_function": "decision_function",
        }

    def _note_outputs(self, training: TrainingSet, is_warm: bool) -> None:
        self._width = len(training.classes[0])

    def _leaf_key(self) -> Hashable:
        return self._is_soft()

    def _leaf_values(self, tree: Tree) -> Floats:
        shares = tree._arrays.leaf_value
        return shares if self._is_soft() else self._ballots(shares.argmax(axis=1))

    def _ballots(self, codes: NDArray[np.intp]) -> Floats:
        return plurality_ballot(codes, np.arange(self.n_classes_))

    @property
    def _member_codes(self) -> list[NDArray[np.intp]]:
        """Which of the bag's classes each member's own are, as a vote keeps them."""
        members = enumerate(fitted_of(self._fitted_member_store()))
        return [as_voter(fitted, self.classes_, number).codes for number, fitted in members]

    def _voter(self, number: int, fitted: Fitted, params: Params) -> Voter:
        voter = as_voter(fitted, self.classes_, number)
        if params and len(voter.codes) > 1:
            return replace(voter, model=_WithMetadata(voter.model, params))
        return voter

    def _answer(self, number: int, fitted: Fitted, X: Any, params: Params) -> Floats:
        voter = self._voter(number, fitted, params)
        has_shares = self._is_soft() and hasattr(voter.model, "predict_proba")
        if len(voter.codes) == 1:
            return self._sole_class(voter, "predict_proba" if has_shares else "predict", X, params)
        return voter.predict_proba(X) if has_shares else self._ballots(voter.predict(X))

    def _sole_class(self, voter: Voter, method: str, X: Any, params: Params) -> Floats:
        """A member that saw one class votes for it. It is asked so that it checks its input."""
        is_stand_in = isinstance(voter.model, DummyClassifier)
        with np.errstate(divide="ignore"):
            answer = getattr(voter.model, method)(X, **({} if is_stand_in else params))
        return self._ballots(voter.codes.repeat(len(answer)))

    def _keep_out_of_bag(self, means: Floats, y: NDArray[Any], scored: NDArray[np.intp]) -> None:
        self.oob_decision_function_ = means
        self.oob_score_ = accuracy_score(y[:, 0], majority(means[scored])) if len(y) else np.nan

    def predict(self, X: Any, **params: Any) -> NDArray[Any]:
        """Return the label that wins the vote on each row; the first class wins a tie."""
        winners = majority(self._means(X, self._route("predict", params)))
        return self.classes_.take(winners)

    def predict_proba(self, X: Any, **params: Any) -> Floats:
        """Return each class's share of the vote.

        A member casts its probabilities if the vote is soft and it has any, or else its label.
        """
        return self._means(X, self._route("predict_proba", params))

    def predict_log_proba(self, X: Any, **params: Any) -> Floats:
        """Return the logarithms of ``predict_proba``, from the members' own if they have any."""
        routed = self._route("predict_log_proba", params)
        if (
            self._predictor() is not None
            or self._callees()["predict_log_proba"] != "predict_log_proba"
        ):
            return as_log_probabilities(self._means(X, routed))

        def logs(number: int, fitted: Fitted, X: Any) -> Floats:
            voter = self._voter(number, fitted, routed)
            if not hasattr(voter.model, "predict_log_proba"):
                return as_log_probabilities(self._answer(number, fitted, X, {}))
            if len(voter.codes) == 1:
                return as_log_probabilities(self._sole_class(voter, "predict_log_proba", X, routed))
            with np.errstate(divide="ignore"):
                return voter._widen(np.asarray(voter.model.predict_log_proba(X), float), -np.inf)

        return reduce(np.logaddexp, self._ask_each(logs, X)) - np.log(len(self._member_store))

    @available_if(_members_have_scores)
    def decision_function(self, X: Any, **params: Any) -> Floats:
        """Return the mean of the members' scores.

        A class that a member never drew gets the negative of its largest absolute score.
        """
        routed = self._route("decision_function", params)
        members = enumerate(fitted_of(self._fitted_member_store()))
        voters = [self._voter(number, fitted, routed) for number, fitted in members]
        are_alike = all(len(voter.codes) == self.n_classes_ > 1 for voter in voters)

        def scores(number: int, _: Fitted, X: Any) -> Floats:
            if are_alike:
                return voters[number].model.decision_function(X)
            return voters[number].finite_scores(X)

        return average(self._ask_each(scores, X))


class BagRegressor(RegressorMixin, BaseBag):
    """The mean of the members."""

    _task = "regression"
    _takes_many_outputs = True
    _rules: ClassVar = BAG_RULES

    def __sklearn_tags__(self) -> Tags:
        tags, member = super().__sklearn_tags__(), tags_of(self._template())
        tags.target_tags.multi_output = member is not None and member.target_tags.multi_output
        return tags

    def _default_member(self) -> Any:
        return DecisionTreeRegressor()

    def _note_outputs(self, training: TrainingSet, is_warm: bool) -> None:
        assert training.y is not None
        width = training.y.shape[1]
        if width == 1 and not training.y_was_1d:
            warn_of_column_vector()
        if is_warm and width != self._width:
            raise ValueError(f"A warm start needs {self._width} outputs, but y has {width}.")
        self._width: int = width
        self._unit: float = summing_unit(training.y, self._unit if is_warm else 1.0)

    def _leaf_key(self) -> Hashable:
        return self._unit

    def _leaf_values(self, tree: Tree) -> Floats:
        values = tree._arrays.leaf_value
        return values if self._unit == 1 else values / self._unit

    def _answer(self, number: int, fitted: Fitted, X: Any, params: Params) -> Floats:
        values = np.asarray(fitted[0].predict(X, **params), np.float64)
        return values.reshape(len(values), self._width) / self._unit

    def _keep_out_of_bag(self, means: Floats, y: NDArray[Any], scored: NDArray[np.intp]) -> None:
        self.oob_prediction_ = as_targets(means * self._unit)
        self.oob_score_ = r2_score(y / self._unit, means[scored]) if len(y) > 1 else np.nan

    def predict(self, X: Any, **params: Any) -> Floats:
        """Return the mean of the members' predictions."""
        return as_targets(self._means(X, self._route("predict", params)) * self._unit)
