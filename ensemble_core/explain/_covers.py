"""What the explanations that walk trees share: the trees' weights, and the outputs to report."""

from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from .._additive import Additive
from .._native._covers import CoveredModel
from .._threads import thread_count
from ..tree._scorer import Scorer

_COVERED: WeakKeyDictionary[Scorer, CoveredModel] = WeakKeyDictionary()


def covered(view: Additive) -> CoveredModel:
    """Return the trees with each branch's share of the weight; kept for as long as they are."""
    scorer = view.scorer
    if scorer not in _COVERED:
        packed = scorer._model or scorer._packed(view.n_jobs)
        _COVERED[scorer] = CoveredModel(packed, view.sources, thread_count(view.n_jobs))
    return _COVERED[scorer]


def reported_outputs(view: Additive) -> NDArray[np.intp] | slice:
    """Leave out the padding of a target that has fewer classes than another."""
    if len(view.classes) < 2:
        return slice(None)
    n_classes = np.array([len(labels) for labels in view.classes])
    return np.flatnonzero(np.arange(n_classes.max()) < n_classes[:, None])
