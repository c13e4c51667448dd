"""The parts of a fitted ``CalibratedClassifierCV``, whose classes scikit-learn does not publish.

A file holds their numbers. The objects are copies of those that a tiny fit makes.

Before 1.10, a calibrator is given a decision function, or else probabilities. From then on it is
given probabilities first, as logits unless it is isotonic. A file says which its calibrators read.
"""

from copy import copy
from functools import cache
from typing import Any

import numpy as np
import sklearn
from scipy.special import logit
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier

from ._stored import Stored, require
from ._values import Codec

_READS_LOGITS = not sklearn.__version__.startswith("1.9.")


class CalibratorInput(Stored, ClassifierMixin, BaseEstimator):
    """A classifier's answers as calibrators read them in another version of scikit-learn.

    Every version passes a decision function on as it is, if there are no probabilities.
    """

    _stored_name = "CalibratorInput"

    def __init__(self, estimator: Any, method: str, reads_logits: bool) -> None:
        self.estimator, self.method, self.reads_logits = estimator, method, reads_logits

    @property
    def classes_(self) -> Any:
        """The classifier's labels."""
        return self.estimator.classes_

    def decision_function(self, X: Any) -> Any:
        """Return what the calibrators were fitted on."""
        inner = self.estimator
        has_scores, has_shares = (hasattr(inner, m) for m in ("decision_function", "predict_proba"))
        if has_scores and not (self.reads_logits and has_shares):
            return inner.decision_function(X)
        answers = inner.predict_proba(X)
        if self.reads_logits and self.method != "isotonic":
            least = np.finfo(answers.dtype).eps
            answers = (logit if self.method == "sigmoid" else np.log)(
                answers.clip(least, 1 - least)
            )
        return answers[:, 1] if answers.shape[1] == 2 and self.method != "temperature" else answers


def classifier_of(pair: Any) -> tuple[Any, bool]:
    """Return the classifier of a calibrated classifier, and whether its calibrators read logits."""
    if isinstance(pair.estimator, CalibratorInput):
        return pair.estimator.estimator, pair.estimator.reads_logits
    return pair.estimator, _READS_LOGITS


@cache
def _examples() -> dict[str, Any]:
    found: dict[str, Any] = {}
    with config_context(enable_metadata_routing=False, array_api_dispatch=False):
        for method in ("sigmoid", "temperature"):
            model = CalibratedClassifierCV(DummyClassifier(), method=method, cv=2)
            pair = model.fit(np.zeros((4, 1)), [0, 1, 0, 1]).calibrated_classifiers_[0]
            found |= {"calibrated": pair, method: pair.calibrators[0]}
    return found


def _split(value: Any) -> tuple[str, dict[str, Any]] | None:
    if type(value).__module__ != CalibratedClassifierCV.__module__:
        return None
    roles = [role for role, example in _examples().items() if type(example) is type(value)]
    if roles != ["calibrated"]:
        return (roles[0], dict(vars(value))) if roles else None
    estimator, reads_logits = classifier_of(value)
    return roles[0], vars(value) | {"estimator": estimator, "reads_logits": reads_logits}


def _join(role: str, state: dict[str, Any]) -> Any:
    part, state = copy(_examples()[role]), dict(state)
    if role == "calibrated" and state.pop("reads_logits") != _READS_LOGITS:
        state["estimator"] = CalibratorInput(state["estimator"], state["method"], not _READS_LOGITS)
    require(state.keys() == vars(part).keys(), "calibrators")
    vars(part).update(state)
    return part


CODEC = Codec("calibrator", _split, _join)
