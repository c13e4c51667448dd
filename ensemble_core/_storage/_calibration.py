"""The parts of a fitted ``CalibratedClassifierCV``, whose classes scikit-learn does not publish.

A file holds their numbers. The objects are copies of those that a tiny fit makes.
"""

from copy import copy
from functools import cache
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier

from ._stored import require
from ._values import Codec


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
    return (roles[0], dict(vars(value))) if roles else None


def _join(role: str, state: dict[str, Any]) -> Any:
    part = copy(_examples()[role])
    require(state.keys() == vars(part).keys(), "calibrators")
    vars(part).update(state)
    return part


CODEC = Codec("calibrator", _split, _join)
