"""Send rows down a tree one at a time, by its public arrays."""

import numpy as np


def goes_left(tree, node, value):
    missing_left = bool(tree.missing_go_to_left[node])
    if np.isnan(tree.threshold[node]):
        return (value in tree.split_categories(node)) != missing_left
    return missing_left if np.isnan(value) else value <= tree.threshold[node]


def path_of(tree, row):
    path = [0]
    while tree.children_left[node := path[-1]] >= 0:
        is_left = goes_left(tree, node, row[tree.feature[node]])
        path.append(tree.children_left[node] if is_left else tree.children_right[node])
    return path


def leaves_of(tree, X):
    return np.array([path_of(tree, row)[-1] for row in np.asarray(X, float)])


def rows_by_node(tree, X):
    """Return a boolean matrix, nodes by rows."""
    passes = np.zeros((tree.node_count, len(X)), bool)
    for i, row in enumerate(X):
        passes[path_of(tree, row), i] = True
    return passes
