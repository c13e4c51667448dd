"""LightGBM's ``path_smooth``."""

import numpy as np

from ..._formats.nodes import nodes_of
from ..._tree.arrays import TreeArrays


def smoothed(strength: float, tree: TreeArrays) -> TreeArrays:
    """From the root down, move a value towards its parent's by strength / (rows + strength)."""
    nodes = nodes_of(tree)
    values, shares = nodes.value.copy(), strength / (nodes.n_rows + strength)
    for node, parent in enumerate(nodes.parents().tolist()[1:], 1):  # preorder has parents first
        values[node] += shares[node] * (values[parent] - values[node])
    leaves, splits = np.flatnonzero(~nodes.is_split), np.flatnonzero(nodes.is_split)
    return tree._replace(leaf_value=values[leaves], inner_value=values[splits])
