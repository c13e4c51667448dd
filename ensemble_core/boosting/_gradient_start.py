"""Where classical gradient boosting starts from: a constant, or the ``init`` estimator."""

from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.pipeline import Pipeline

from .._ensemble.members import (
    Voter,
    accepts_weights,
    clone_member,
    fit_classifier,
    fit_member,
    ordered_classes,
)
from .._gbdt.dataset import Dataset
from .._gbdt.model import Booster
from .._gbdt.objective import Objective
from .._storage import Stored
from .._utils.typing import Floats


class InitialModel(Stored):
    """A clone of ``init``, fitted on the training rows, whose predictions the trees correct."""

    _stored_name = "InitialModel"

    def __init__(self, init: Any, dataset: Dataset, given_y: Any, loss: str) -> None:
        X, y, weights = dataset.as_given(), dataset.y[:, 0], dataset.weights
        classes = dataset.classes
        # It is unknown which steps of a pipeline should get the weights.
        if weights is not None and (isinstance(init, Pipeline) or not accepts_weights(init)):
            raise ValueError(
                f"The initial estimator {type(init).__name__} does not support sample weights."
            )
        self.kind, self.n_classes = loss, 0 if classes is None else len(classes)
        if classes is None:
            self.model = fit_member(clone_member(init), X, y, weights=weights, name="init")
        else:
            ordered = ordered_classes(given_y, classes)
            self.model, self.codes = fit_classifier(
                init, X, y.astype(np.intp), classes, weights=weights, name="init", ordered=ordered
            )

    def is_constant(self) -> bool:
        """Tell whether it predicts the same for every row."""
        return type(self.model) is DummyRegressor or (
            type(self.model) is DummyClassifier and self.model.strategy != "stratified"
        )

    def raw(self, X: Any) -> Floats:
        """Return its predictions on the raw scale, of shape (rows, outputs)."""
        if self.n_classes:
            shares = Voter("init", self.model, self.codes, self.n_classes).predict_proba(X)
            means = shares if self.kind == "softmax" else shares[:, 1:]
        else:
            means = np.asarray(self.model.predict(X), np.float64).reshape(-1, 1).copy()
        if not np.isfinite(means).all():
            raise ValueError("The initial estimator predicted NaN or infinity.")
        return Objective(self.kind).raw_from_mean(np.ascontiguousarray(means))


def starting_quantile(rows: Dataset, level: float) -> float:
    """Interpolate as ``np.quantile`` does, with a weight counting as that many rows."""
    y = rows.y[:, 0]
    if rows.weights is None:
        return float(np.quantile(y, level))
    order = np.argsort(y, kind="stable")
    ends = np.cumsum(rows.weights[order])
    place, share = divmod(level * (ends[-1] - 1), 1)
    low, high = y[order[np.searchsorted(ends[:-1], [place, place + 1], side="right")]]
    return float(low + share * (high - low))


def constant_model(booster: Booster, level: float | None) -> Any:
    """Return the dummy estimator that predicts what a booster does before its first round."""
    means = booster.respond(booster.base[None].copy())[0]
    blank = np.zeros((len(means), booster.n_inputs))
    if booster.link != "identity":
        return DummyClassifier().fit(blank, np.arange(len(means)), sample_weight=means)
    strategy = "mean" if level is None else "quantile"
    return DummyRegressor(strategy=strategy, quantile=level).fit(blank, means)
