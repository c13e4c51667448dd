"""The outputs that the explanations report."""

import numpy as np
from numpy.typing import NDArray

from .._tree.tree_sum import TreeSum


def reported_outputs(view: TreeSum) -> NDArray[np.intp] | slice:
    """Leave out the padding of a target that has fewer classes than another."""
    if len(view.classes) < 2:
        return slice(None)
    n_classes = np.array([len(labels) for labels in view.classes])
    return np.flatnonzero(np.arange(n_classes.max()) < n_classes[:, None])
