"""AdaBoost: SAMME for classes (Zhu et al., 2009) and AdaBoost.R2 for numbers (Drucker, 1997)."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score

from .._data import TrainingSet, warn
from .._data.containers import count_rows
from .._ensemble.ballots import SLACK, plurality_ballot
from .._ensemble.member_store import as_voter, fitted_of
from .._ensemble.members import accepts_weights, is_frozen, predict_values
from .._ensemble.tallies import majority, median
from .._ensemble.tree_store import TreeStore
from .._tree.predictor import Predictor
from .._tree.structure import Tree
from .._tree.tree_sum import TreeSum, plain_sum, refusal, require_predictor
from .._utils.docstrings import with_parameters
from .._utils.maths import exp
from .._utils.params import one_of
from .._utils.typing import Floats
from ..tree import DecisionTreeClassifier, DecisionTreeRegressor
from ._adaboost_base import ADABOOST_RULES, BaseAdaBoost, Round
from ._adaboost_rounds import Rounds, RowWeights

_PARAM_DOCS = {
    "estimator": (
        "estimator or None",
        "The pattern of the members. For classes it must take ``sample_weight``, and None is a "
        "tree of depth 1. For numbers None is a tree of depth 3.",
    ),
    "n_estimators": ("int", "The most rounds."),
    "learning_rate": ("float", "A factor on each member's weight, and so on each reweighting."),
    "loss": (
        '{"linear", "square", "exponential"}',
        "With e a row's absolute error over the largest: e, e² or 1 − exp(−e).",
    ),
    "random_state": ("int, RandomState or None", "The seed of every member, and of any draws."),
}
_ATTRIBUTES = """
estimator_ : estimator
    The unfitted pattern of the members.
estimators_ : list of estimators
estimator_weights_, estimator_errors_ : ndarray of shape (n_estimators,)
    Each member's weight and weighted training error; 0 and 1 for rounds that did not run.
feature_importances_ : ndarray of shape (n_features_in_,)
    Only if the members have them.
n_features_in_ : int
    Only if X had columns.
feature_names_in_ : ndarray of str
    Only if X had names.
"""
_LARGEST_EXPONENT = math.log(np.finfo(np.float64).max)
_BLOCK = 2**18  # members times rows in one median


@with_parameters(_PARAM_DOCS, attributes=_ATTRIBUTES)
class AdaBoostClassifier(ClassifierMixin, BaseAdaBoost):
    """A weighted vote among classifiers that each attend to the errors of those before.

    With K classes, a member of weighted error e has the weight
    α = ``learning_rate`` · (log((1 − e) / e) + log(K − 1)), and the rows that it missed gain the
    factor exp(α).

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    classes_, n_classes_ : ndarray and int
        The members' labels are positions in ``classes_``.
    {attributes}

    Examples
    --------
    >>> from ensemble_core import AdaBoostClassifier
    >>> X, y = [[1], [2], [3], [4], [5], [6]], ["out", "out", "in", "in", "out", "out"]
    >>> AdaBoostClassifier(random_state=0).fit(X, y).predict([[0], [3.5], [7]]).tolist()
    ['out', 'in', 'out']
    """

    _stored_name = "AdaBoostClassifier"
    _task = "classification"

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        random_state: Any = None,
    ) -> None:
        self._keep_params(locals())

    def _default_member(self) -> Any:
        return DecisionTreeClassifier(max_depth=1)

    def _check_member(self, template: Any) -> None:
        if not (is_frozen(template) or accepts_weights(template)):
            raise ValueError(f"{type(template).__name__} doesn't support sample_weight.")

    def _boost(self, rounds: Rounds, training: TrainingSet) -> Iterator[Round]:
        assert training.y is not None
        y, weights = training.y[:, 0], RowWeights(training)
        n_classes = int(np.count_nonzero(np.bincount(y)))
        for number, seed in enumerate(self._seeds()):
            member, predicted = rounds.weighted(seed, weights.values)
            is_wrong = predicted != y
            error = weights.mean_of(is_wrong)
            if error == 0:
                yield Round(member, 1.0, 0.0)
                return
            if error >= 1 - 1 / n_classes - SLACK:
                if number == 0:
                    raise ValueError(
                        f"The first member is worse than random, or no better: its error is "
                        f"{error:.3g} among {n_classes} classes. Use a stronger estimator."
                    )
                return
            weight = self._weight_of(error, n_classes)
            yield Round(member, weight, error)
            if weight > _LARGEST_EXPONENT and number + 1 < self.n_estimators:
                warn(
                    f"Sample weights have reached infinite values beside one another, so boosting "
                    f"stopped after {number + 1} rounds. Lower the learning_rate."
                )
                return
            weights.shrink(np.maximum(is_wrong, exp(-weight), dtype=np.float64))

    def _ballots(self, codes: NDArray[np.intp], weight: float) -> Floats:
        return weight * plurality_ballot(codes, np.arange(self.n_classes_))

    def _predictor(self, weights: Floats) -> Predictor | None:
        if not isinstance(self._member_store, TreeStore):
            return None
        in_turn = iter(weights)  # the tree store asks for its trees' values in order

        def leaf_values(tree: Tree) -> Floats:
            return self._ballots(tree._arrays.leaf_value.argmax(axis=1), next(in_turn))

        return self._member_store.predictor(weights.tobytes(), leaf_values, self.n_classes_)

    def _tree_sum(self, caller: str) -> TreeSum:
        """The raw output is ``decision_function``."""
        weights, n_classes = self._member_weights(), self.n_classes_
        votes = require_predictor(self, self._predictor(weights), caller)
        assert isinstance(self._member_store, TreeStore)
        schema = self._member_store.schema
        view = plain_sum(self, schema, votes, 1 / weights.sum(), self._threads())
        if n_classes == 1:
            return replace(view, scale=0.0, link="samme")
        if n_classes > 2:
            base, scale = view.base - 1 / (n_classes - 1), view.scale * n_classes / (n_classes - 1)
            return replace(view, base=base, scale=scale, link="samme")
        leads = [
            tree._replace(leaf_values=np.diff(tree.leaf_values)) for tree in votes._weighted_trees
        ]
        predictor = Predictor(lambda: leads, schema.n_features, 1)
        scale = 2 * view.scale
        return replace(view, predictor=predictor, base=np.zeros(1), scale=scale, link="logistic")

    def _running_sums(self, X: Any, weights: Floats) -> Iterator[Floats]:
        """Yield the weight behind each class after each member, in one array that is reused."""
        predictor = self._predictor(weights)
        if predictor is not None:
            features = self._features(X)
            sums = np.zeros((features.shape[0], self.n_classes_))
            for number in range(len(weights)):
                yield predictor.add(features, sums, self._threads(), number, number + 1)
            return
        X = self._checked(X)
        sums = np.zeros((count_rows(X), self.n_classes_))
        for number, fitted in enumerate(fitted_of(self._member_store)):
            codes = as_voter(fitted, self.classes_, number).predict(X)
            sums += self._ballots(codes, weights[number])
            yield sums

    def _staged_shares(self, X: Any) -> Iterator[Floats]:
        weights = self._member_weights()
        for sums, total in zip(self._running_sums(X, weights), weights.cumsum(), strict=True):
            yield sums / total

    def _tally(self, X: Any, weights: Floats, earlier: Floats | None = None) -> Floats:
        """Return the weight behind each class."""
        predictor = self._predictor(weights)
        if predictor is None:
            *_, sums = self._running_sums(X, weights)
        else:
            sums = predictor.total(self._features(X), self._threads())
        return sums if earlier is None else earlier + sums

    def _shares(self, X: Any) -> Floats:
        weights = self._member_weights()
        return self._whole_tally(X, weights) / weights.cumsum()[-1]

    def _labels(self, shares: Floats) -> NDArray[Any]:
        return self.classes_.take(majority(shares))

    def _scores(self, shares: Floats) -> Floats:
        n_classes = shares.shape[1]
        if n_classes == 1:
            return np.zeros_like(shares)
        if n_classes == 2:
            lead = shares[:, 1] - shares[:, 0]
            return np.where(np.abs(lead) > SLACK / 2, 2 * lead, 0.0)  # a tie stays a tie
        return (n_classes * shares - 1) / (n_classes - 1)

    def _probabilities(self, shares: Floats) -> Floats:
        # The softmax of score / (K − 1), less the part of it that all classes share.
        n_classes = shares.shape[1]
        return softmax(shares * (n_classes / max(1, n_classes - 1) ** 2), axis=1)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the label with the most weight behind it; the first class wins a tie."""
        return self._labels(self._shares(X))

    def decision_function(self, X: Any) -> Floats:
        """Return the weighted mean of 1 for a member's class and −1 / (K − 1) for the others.

        With two classes it is one column: the second's score less the first's.
        """
        return self._scores(self._shares(X))

    def predict_proba(self, X: Any) -> Floats:
        """Return the softmax of each class's score over K − 1."""
        return self._probabilities(self._shares(X))

    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithms of ``predict_proba``."""
        return np.log(self.predict_proba(X))

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """Yield ``predict`` after each round."""
        yield from map(self._labels, self._staged_shares(X))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """Yield ``decision_function`` after each round."""
        yield from map(self._scores, self._staged_shares(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """Yield ``predict_proba`` after each round."""
        yield from map(self._probabilities, self._staged_shares(X))

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """Yield the accuracy after each round."""
        for predicted in self.staged_predict(X):
            yield accuracy_score(y, predicted, sample_weight=sample_weight)


def _medians(answers: Floats, weights: Floats) -> Floats:
    step = max(1, _BLOCK // len(answers))
    starts = range(0, answers.shape[1], step)
    return np.concatenate([median(answers[:, first : first + step], weights) for first in starts])


@with_parameters(_PARAM_DOCS, attributes=_ATTRIBUTES)
class AdaBoostRegressor(RegressorMixin, BaseAdaBoost):
    """The weighted median of regressors that each attend to the errors of those before.

    A member is fitted on rows drawn by weight. If its weighted mean loss is e, it has the weight
    α = ``learning_rate`` · log((1 − e) / e), and each row gains the factor exp(α · its loss).

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from ensemble_core import AdaBoostRegressor
    >>> X, y = [[x] for x in range(30)], [x // 10 for x in range(30)]
    >>> AdaBoostRegressor(random_state=0).fit(X, y).predict([[4], [15], [26]])
    array([0., 1., 2.])
    """

    _stored_name = "AdaBoostRegressor"
    _task = "regression"
    _rules: ClassVar = {**ADABOOST_RULES, "loss": one_of("linear", "square", "exponential")}

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        loss: str = "linear",
        random_state: Any = None,
    ) -> None:
        self._keep_params(locals())

    def _default_member(self) -> Any:
        return DecisionTreeRegressor(max_depth=3)

    def _losses(self, gaps: Floats) -> Floats:
        losses = np.abs(gaps, out=gaps)
        losses /= losses.max() or 1.0
        if self.loss == "linear":
            return losses
        return losses * losses if self.loss == "square" else 1 - exp(-losses)

    def _boost(self, rounds: Rounds, training: TrainingSet) -> Iterator[Round]:
        assert training.y is not None
        halves, weights = training.y[:, 0] / 2, RowWeights(training)  # no gap can overflow
        for number, seed in enumerate(self._seeds()):
            member, predicted = rounds.resampled(seed, weights.values)
            losses = self._losses(predicted / 2 - halves)
            error = weights.mean_of(losses)
            if error == 0:
                yield Round(member, 1.0, 0.0)
                return
            if error >= 0.5:
                if number == 0:  # there is no better member to answer
                    yield Round(member, 0.0, 1.0)
                return
            weight = self._weight_of(error)
            yield Round(member, weight, error)
            weights.shrink(exp(weight * (losses - losses.max())))

    def _tree_sum(self, caller: str) -> TreeSum:
        raise TypeError(refusal(self, caller, "predicts a weighted median of its members"))

    def _answers(self, X: Any) -> Floats:
        """Return the members' predictions, of shape (members, rows)."""
        store, predictor = self._member_store, None
        if isinstance(store, TreeStore):
            predictor = store.predictor(
                None, lambda tree: tree._arrays.leaf_value, len(store), step=1
            )
        if predictor is None:
            X = self._checked(X)
            members = enumerate(self.estimators_)
            return np.array([predict_values(f"estimators_[{k}]", each, X) for k, each in members])
        return predictor.total(self._features(X), self._threads()).T

    def _tally(self, X: Any, weights: Floats, earlier: Floats | None = None) -> Floats:
        return self._answers(X) if earlier is None else np.concatenate([earlier, self._answers(X)])

    def predict(self, X: Any) -> Floats:
        """Return the weighted median of the members' predictions."""
        weights = self._member_weights()
        return _medians(self._whole_tally(X, weights), weights)

    def staged_predict(self, X: Any) -> Iterator[Floats]:
        """Yield ``predict`` after each round."""
        weights = self._member_weights()
        answers = self._answers(X)
        for count in range(1, len(weights) + 1):
            yield _medians(answers[:count], weights[:count])

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """Yield R² after each round."""
        for predicted in self.staged_predict(X):
            yield r2_score(y, predicted, sample_weight=sample_weight)
