"""The aggregation of numbers that ``VotingRegressor`` and ``MultiViewRegressor`` share."""

from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from .._ensemble.members import predict_values
from .._ensemble.weights import exponential_weights
from .._utils.params import ARRAY_LIKE, NONE, one_of
from .._utils.typing import Floats
from ._pool import least_squares_pool
from ._scoring import Answers, target_unit
from ._training import Fitted
from ._vote import VOTE_RULES, BaseVote, HeldOut, Source
from ._voting_rules import AGGREGATES

VALUE_VOTE_RULES = {
    **VOTE_RULES,
    "aggregate": one_of(*AGGREGATES),
    "weights": ARRAY_LIKE | one_of("exponential", "pool", "greedy") | NONE,
}


class ValueVote(RegressorMixin, BaseVote):
    _kind: ClassVar[str] = "regressor"

    aggregate: str

    def _judge(self, name: str, fitted: Fitted, X: Any, y: Any) -> tuple[ArrayLike, ...]:
        predicted = predict_values(name, fitted.model, X)
        return predicted, predicted - y

    def _losses(self, predicted: Floats, y: NDArray[Any], weights: Floats) -> Floats:
        return ((predicted - y) / target_unit(y, weights)) ** 2

    def _default_scoring(self) -> str:
        return "r2"

    def _blend(self, held: HeldOut, weights: Floats) -> tuple[Answers, Floats]:
        heard = np.flatnonzero(weights)
        values = AGGREGATES[self.aggregate]((held.predicted[i] for i in heard), weights[heard])
        return Answers(values), values

    def _pool(self, evidence: Floats, weights: Floats) -> Floats:
        return least_squares_pool(evidence, weights)

    def _apply_rule(self, errors: Floats) -> Floats:
        return exponential_weights(errors, self.eta)

    def _predictions(self, sources: list[Source], heard: ArrayLike = True) -> Iterator[Floats]:
        members = zip(self._fitted_names(), self.estimators_, sources, strict=True)
        for (name, model, source), wanted in zip(
            members, np.broadcast_to(heard, len(sources)), strict=True
        ):
            if wanted:
                yield source.ask(partial(predict_values, name, model))

    def predict(self, X: Any) -> Floats:
        """Give the weighted mean or median of the members' predictions for each row."""
        check_is_fitted(self)
        sources = self._sources(X)
        weights, silent = self._row_weights(sources)
        if silent is not None and silent.any():
            raise ValueError(f"Every view is missing in row {silent.argmax()}, so nobody votes.")
        heard = weights.reshape(len(weights), -1).any(axis=1)
        if self.aggregate not in AGGREGATES:
            self._check_params()  # it was set after the fit
        return AGGREGATES[self.aggregate](self._predictions(sources, heard), weights[heard])
