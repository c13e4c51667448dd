"""A fitted member's answers: checked, and aligned to the classes of its ensemble."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._cloning import is_frozen, keeps_own_labels
from ._labels import locate


def class_codes(model: Any, classes: NDArray[Any], name: str) -> NDArray[np.intp]:
    """Give the position in ``classes`` of each class that a fitted ``model`` knows.

    The model was fitted on codes 0 … K−1, perhaps not all of them, or it keeps its own labels.
    """
    if not hasattr(model, "classes_"):
        return np.arange(len(classes))
    spoken = classes if keeps_own_labels(model) else np.arange(len(classes))
    return locate(model.classes_, spoken, f"Member {name!r}")


def predict_values(name: str, model: Any, X: Any) -> NDArray[np.float64]:
    """Ask a regressor for one finite number for each row."""
    values = np.asarray(model.predict(X), dtype=np.float64)
    if values.shape[1:] not in ((), (1,)):
        raise ValueError(f"Member {name!r} must predict one number a row, not {values.shape[1:]}.")
    if not np.isfinite(values).all():
        raise ValueError(f"Member {name!r} predicted a value that is NaN or infinite.")
    return values.reshape(-1)


def _core(model: Any) -> Any:
    """Find the estimator that answers for a frozen model, a pipeline or a search."""
    if is_frozen(model):
        return _core(model.estimator)
    if hasattr(model, "steps"):
        return _core(model.steps[-1][1])
    return _core(model.best_estimator_) if hasattr(model, "best_estimator_") else model


@dataclass(frozen=True)
class Voter:
    """A fitted classifier, and ``codes``: which of the ensemble's classes each of its own is."""

    name: str
    model: Any
    codes: NDArray[np.intp]
    n_classes: int

    @property
    def labels(self) -> NDArray[Any]:
        """The model's own labels, one for each of ``codes``."""
        labels = getattr(self.model, "classes_", None)
        return np.arange(len(self.codes)) if labels is None else np.asarray(labels)

    def predict_labels(self, X: Any) -> NDArray[Any]:
        """Predict the model's own labels, one for each row."""
        predicted = np.asarray(self.model.predict(X))
        return predicted[:, 0] if predicted.shape[1:] == (1,) else predicted

    def predict(self, X: Any) -> NDArray[np.intp]:
        """Predict the ensemble's class codes."""
        return self.codes[locate(self.predict_labels(X), self.labels, f"Member {self.name!r}")]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Give a probability to each of the ensemble's classes: 0 to those never seen."""
        if len(self.codes) == 1:
            return self._widen(np.ones((len(self.predict_labels(X)), 1)), 0.0)
        self.require("probabilities", "predict_proba")
        shares = self._ask("predict_proba", X)
        if (shares < 0).any() or np.isinf(shares).any() or not shares.any(axis=1).all():
            raise ValueError(
                f"Member {self.name!r} gave probabilities that are negative, infinite or all 0."
            )
        return self._widen(shares, 0.0)

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Give a score to each of the ensemble's classes: −inf to those never seen."""
        if len(self.codes) == 1:
            return self._widen(np.ones((len(self.predict_labels(X)), 1)), -np.inf)
        return self._widen(self._ask("decision_function", X), -np.inf)

    def finite_scores(self, X: Any) -> NDArray[np.float64]:
        """Give the decision function, with a low but finite score for a class never seen.

        Two classes have one column: that of the second.
        """
        scores = self.decision_function(X)
        scores = np.maximum(scores, -np.abs(scores[:, self.codes]).max(axis=1, keepdims=True))
        return scores[:, 1] if self.n_classes == 2 else scores

    def preferences(self, X: Any) -> NDArray[np.float64]:
        """Give scores that order the classes: probabilities, or else the decision function."""
        if hasattr(self.model, "predict_proba"):
            return self.predict_proba(X)
        self.require("way to rank the classes", "predict_proba", "decision_function")
        return self.decision_function(X)

    def require(self, what: str, *methods: str) -> None:
        """Raise unless the model has one of ``methods``, or knows only one class."""
        if len(self.codes) > 1 and not any(hasattr(self.model, method) for method in methods):
            raise ValueError(
                f"Member {self.name!r} ({type(_core(self.model)).__name__}) has no {what}: it "
                f"does not implement {' or '.join(methods)}. Wrap it in CalibratedClassifierCV, "
                "or combine the members by their labels."
            )

    def _ask(self, method: str, X: Any) -> NDArray[np.float64]:
        answer = np.asarray(getattr(self.model, method)(X), dtype=np.float64)
        if method == "decision_function" and len(self.codes) == 2 and answer.size == len(answer):
            answer = np.column_stack([-answer, answer])
        if answer.shape[1:] != self.codes.shape or (
            method == "decision_function" and len(self.codes) > 2 and self._scores_pairs()
        ):
            raise ValueError(
                f"The {method} of member {self.name!r} must give one column for each of its "
                f"{len(self.codes)} classes (not for each pair); it gave the shape {answer.shape}."
            )
        if np.isnan(answer).any():
            raise ValueError(f"The {method} of member {self.name!r} gave NaN.")
        return answer

    def _scores_pairs(self) -> bool:
        """Three classes make three pairs, so the shape alone does not give an SVC away."""
        return getattr(_core(self.model), "decision_function_shape", None) == "ovo"

    def _widen(self, columns: NDArray[np.float64], filler: float) -> NDArray[np.float64]:
        if np.array_equal(self.codes, np.arange(self.n_classes)):
            return columns
        wide = np.full((len(columns), self.n_classes), filler)
        wide[:, self.codes] = columns
        return wide
