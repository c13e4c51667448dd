"""What the two AdaBoosts share: the frame of a fit, the members' weights, the importances."""

from collections.abc import Iterator
from copy import copy
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from .._base import fit_method
from .._data import TrainingSet
from .._ensemble.clone_ensemble import CLONE_RULES, CloneEnsemble, for_members
from .._ensemble.members import is_pairwise
from .._ensemble.tallies import average
from .._progress import Progress, Running, track
from .._utils.maths import log
from .._utils.params import real
from .._utils.typing import Floats
from ._adaboost_rounds import MemberRounds, Rounds, TreeRounds, engine_can_boost

ADABOOST_RULES = {**CLONE_RULES, "learning_rate": real(0.0, closed="neither")}
_HEAVIEST = 2.0**960  # any number of members' weights then has a finite sum


class Round(NamedTuple):
    """A member that is kept, its weight in the vote, and its weighted training error."""

    member: Any
    weight: float
    error: float


class BaseAdaBoost(CloneEnsemble):
    """Members that are fitted in turn, each with more weight on the rows that the last missed."""

    _rules: ClassVar = ADABOOST_RULES

    def _boost(self, rounds: Rounds, training: TrainingSet) -> Iterator[Round]:
        raise NotImplementedError

    def _tally(self, X: Any, weights: Floats, earlier: Floats | None = None) -> Floats:
        """Return all that the members say of X, joined to what any ``earlier`` members said."""
        raise NotImplementedError

    def _check_member(self, template: Any) -> None:
        """Raise if the method cannot use such members."""

    def _weight_of(self, error: float, n_classes: int = 2) -> float:
        log_odds = float(log((1 - error) * (n_classes - 1)) - log(error))
        return min(float(self.learning_rate) * log_odds, _HEAVIEST)

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit up to ``n_estimators`` members in turn, starting from ``sample_weight``.

        It stops early at a member that makes no error, or that is no better than chance.
        """
        template = self._template()
        self._check_member(template)
        data = X, y, sample_weight
        rounds: Rounds
        if engine_can_boost(template, self._task):
            training = self._read_for_trees(X, y, sample_weight)
            rounds = TreeRounds(template, training)
        else:
            X = for_members(X)
            training = self._read_for_members(X, y, sample_weight)
            if is_pairwise(template) and (training.kept is not None or not training.classes):
                raise ValueError(
                    "A member that reads a kernel or distance matrix needs every row, so it can "
                    "be boosted only for classes, and without weights of 0."
                )
            rounds = MemberRounds(template, training, X)
        with track(self, data, "round", self.n_estimators) as progress:
            self._run(rounds, training, progress, data[0])
        return self

    def _run(self, rounds: Rounds, training: TrainingSet, progress: Progress, X: Any) -> None:
        kept: list[Round] = []
        coming, running = self._boost(rounds, training), Running(X)

        def so_far() -> BaseAdaBoost:
            model = copy(self)._take(kept, rounds, training)
            weights = model._member_weights().copy()

            def extend(first: int, earlier: Floats | None) -> Floats:
                later = copy(self)._take(kept[first : len(weights)], rounds, training)
                return later._tally(X, weights[first:], earlier)

            return running.lend(model, len(kept), extend, weights.tobytes())

        while len(kept) < self.n_estimators:
            progress.begin(so_far)
            round_ = next(coming, None)
            if round_ is None:
                break
            kept.append(round_)
            if progress.end(so_far) or round_.error == 0:
                break
        self._take(kept, rounds, training)

    def _take(self, kept: list[Round], rounds: Rounds, training: TrainingSet) -> Self:
        members, weights, errors = zip(*kept, strict=True)
        n_unused = self.n_estimators - len(members)
        self.estimator_weights_ = np.concatenate([weights, np.zeros(n_unused)])
        self.estimator_errors_ = np.concatenate([errors, np.ones(n_unused)])
        self._keep(rounds.store(list(members)), training)
        return self

    def _whole_tally(self, X: Any, weights: Floats) -> Floats:
        known = None if self._known is None else self._known(X, weights.tobytes())
        return self._tally(X, weights) if known is None else known

    def _member_weights(self) -> Floats:
        """Return a weight for each member. A lone member that earned none still answers."""
        n_members = len(self._fitted_member_store())
        weights = np.asarray(self.estimator_weights_, np.float64)[:n_members]
        if not 0 < n_members == len(weights):
            raise ValueError(
                f"estimators_ needs at least one member, and a weight for each: it has "
                f"{n_members}, and estimator_weights_ has {len(self.estimator_weights_)}."
            )
        return weights if weights.any() else np.ones(n_members)

    @property
    def feature_importances_(self) -> Floats:
        """The weighted mean of the members' importances, if they have any."""
        weights = self._member_weights()
        if not all(hasattr(member, "feature_importances_") for member in self.estimators_):
            raise AttributeError(
                "Unable to compute feature importances: the members, of class "
                f"{type(self.estimator_).__name__}, have no feature_importances_."
            )
        return average((member.feature_importances_ for member in self.estimators_), weights)
