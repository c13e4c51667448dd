"""What the explanations that walk trees share: the trees' weights, and the outputs to report."""

from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from .._native._covers import CoveredModel
from .._tree.predictor import Predictor
from .._tree.tree_sum import TreeSum
from .._utils.threads import thread_count

_COVERED: WeakKeyDictionary[Predictor, CoveredModel] = WeakKeyDictionary()


def covered(view: TreeSum) -> CoveredModel:
    """Return the trees with each branch's share of the weight; kept for as long as they are."""
    predictor = view.predictor
    if predictor not in _COVERED:
        packed = predictor._model or predictor._packed(view.n_jobs)
        _COVERED[predictor] = CoveredModel(packed, view.sources, thread_count(view.n_jobs))
    return _COVERED[predictor]


def reported_outputs(view: TreeSum) -> NDArray[np.intp] | slice:
    """Leave out the padding of a target that has fewer classes than another."""
    if len(view.classes) < 2:
        return slice(None)
    n_classes = np.array([len(labels) for labels in view.classes])
    return np.flatnonzero(np.arange(n_classes.max()) < n_classes[:, None])
