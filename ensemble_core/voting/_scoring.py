"""Score recorded predictions by any of scikit-learn's scorers, without a model that makes them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer
from sklearn.utils.metaestimators import available_if

from .._utils.typing import Floats


class Answers(NamedTuple):
    """What a model said of some rows. A classifier has ``predicted`` positions in its classes."""

    predicted: NDArray[Any]
    probabilities: Floats | None = None
    scores: Floats | None = None  # the decision function


class _Recorded(BaseEstimator):
    """Gives a scorer the same answers, whatever ``X`` it passes."""

    def __init__(self, answers: Answers) -> None:
        self.answers = answers

    def predict(self, X: Any) -> NDArray[Any]:
        return self.answers.predicted.copy()


class _RecordedRegressor(RegressorMixin, _Recorded):
    pass


class _RecordedClassifier(ClassifierMixin, _Recorded):
    classes_: Any

    @available_if(lambda self: self.answers.probabilities is not None)
    def predict_proba(self, X: Any) -> Floats:
        return np.array(self.answers.probabilities)

    @available_if(lambda self: self.answers.scores is not None)
    def decision_function(self, X: Any) -> Floats:
        return np.array(self.answers.scores)


def target_unit(y: Floats, weights: Floats | None) -> float:
    """Give the standard deviation of ``y``, or 1 if it has none, even if its square overflows."""
    if y.min() == y.max():
        return 1.0
    exponent = np.frexp(np.abs(y).max())[1]
    small = np.ldexp(y, -exponent)
    variance = np.average((small - np.average(small, weights=weights)) ** 2, weights=weights)
    return float(np.ldexp(np.sqrt(variance), exponent))


def _accuracy(answers: Answers, y: Any, weights: Floats | None) -> float:
    return np.average(answers.predicted == y, weights=weights)


def _neg_log_loss(answers: Answers, y: Any, weights: Floats | None) -> float | None:
    if answers.probabilities is None:
        return None
    likelihoods = answers.probabilities[np.arange(len(y)), y]
    return np.average(np.log(np.maximum(likelihoods, np.finfo(np.float64).eps)), weights=weights)


def _roc_auc(answers: Answers, y: Any, weights: Floats | None) -> float | None:
    probabilities = answers.probabilities
    if probabilities is None or probabilities.shape[1] != 2 or y.min() == y.max():
        return None
    levels = np.unique(probabilities[:, 1], return_inverse=True)[1]
    negative, positive = np.bincount(2 * levels + y, weights, 2 * levels.max() + 2).reshape(-1, 2).T
    return positive / positive.sum() @ (negative.cumsum() - negative / 2) / negative.sum()


def _r2(answers: Answers, y: Any, weights: Floats | None) -> float:
    with np.errstate(over="ignore"):
        misses = ((answers.predicted - y) / target_unit(y, weights)) ** 2
    return 1 - np.average(misses, weights=weights)


# A search scores hundreds of blends, and scikit-learn would check y anew for each. None leaves a
# case to it.
Metric = Callable[[Answers, Any, Floats | None], float | None]
_CLASS_METRICS: dict[str, Metric] = {
    "accuracy": _accuracy,
    "neg_log_loss": _neg_log_loss,
    "roc_auc": _roc_auc,
}
_VALUE_METRICS: dict[str, Metric] = {"r2": _r2}


def needs_more_than_labels(scoring: Any) -> bool:
    """Tell whether a scorer is known to ask for probabilities or for a decision function."""
    return "predict" not in np.atleast_1d(
        getattr(get_scorer(scoring), "_response_method", "predict")
    )


class HeldOutScorer:
    """Scores answers for some rows; greater is better.

    A classifier's ``y`` holds positions in ``classes``, which for many labels is a list of arrays.
    ``rows()`` makes the ``X`` that a scorer gets.
    """

    def __init__(
        self,
        scoring: Any,
        rows: Callable[[], Any],
        y: NDArray[Any],
        classes: Any,
        weights: Floats | None,
    ) -> None:
        self.y, self.classes, self.weights = y, classes, weights
        self._scorer, self._rows, self._X = get_scorer(scoring), rows, None
        metrics = _VALUE_METRICS if classes is None else _CLASS_METRICS
        self._metric = metrics.get(scoring) if isinstance(scoring, str) and y.ndim == 1 else None

    def __call__(self, answers: Answers) -> float:
        score = self._metric and self._metric(answers, self.y, self.weights)
        if score is not None:
            return float(score)
        model: Any = _RecordedRegressor(answers)
        if self.classes is not None:
            model = _RecordedClassifier(answers._replace(predicted=self._labels(answers.predicted)))
            model.classes_ = self.classes
        if self._X is None:
            self._X = self._rows()
        options = {} if self.weights is None else {"sample_weight": self.weights.copy()}
        return float(self._scorer(model, self._X, self._labels(self.y), **options))

    def _labels(self, codes: NDArray[Any]) -> NDArray[Any]:
        if self.classes is None:
            return codes.copy()
        if isinstance(self.classes, list):
            pairs = zip(self.classes, codes.T, strict=True)
            return np.column_stack([labels[column] for labels, column in pairs])
        return self.classes[codes]

    def squared_error(self, mean: Floats) -> float:
        """Measure a blend's numbers against y, or its class shares against 1 for the true class."""
        if mean.ndim == 1:
            return 1 - _r2(Answers(mean), self.y, self.weights)
        misses = np.square(mean).sum(axis=1) - 2 * mean[np.arange(len(mean)), self.y] + 1
        return float(np.average(misses, weights=self.weights))
