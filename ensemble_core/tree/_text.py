"""A tree as indented rules."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._tree.model import classes_of
from .._tree.structure import Tree
from .._utils.docstrings import with_parameters
from .._utils.params import ARRAY_LIKE, BOOLEAN, NONE, check_params, integer
from ._conditions import EXPORT_PARAM_DOCS, EXPORT_RULES, Conditions, fitted_tree, names_for

_RULES = {
    **EXPORT_RULES,
    "class_names": ARRAY_LIKE | NONE,
    "spacing": integer(1),
    "decimals": integer(0),
    "show_weights": BOOLEAN,
}
_PARAM_DOCS = {
    **EXPORT_PARAM_DOCS,
    "spacing": ("int", "The width of one level of indentation, less 1."),
    "decimals": ("int", "The digits after the point."),
    "show_weights": ("bool", "Whether a classifier's leaves show the weight of each class."),
}


def _labels(decision_tree: Any, class_names: Any) -> list[Any]:
    classes = classes_of(decision_tree)
    if class_names is None or not classes:
        return classes
    if len(classes) > 1:
        raise ValueError("class_names needs a tree with one output.")
    if len(class_names) != len(classes[0]):
        raise ValueError(
            "When `class_names` is an array, it should contain as many items as "
            f"`decision_tree.classes_`. Got {len(class_names)} while the tree was fitted with "
            f"{len(classes[0])} classes."
        )
    return [list(class_names)]


def _leaf(tree: Tree, node: int, labels: list[Any], decimals: int, show_weights: bool) -> str:
    def listed(numbers: Any) -> str:
        return "[" + ", ".join(f"{number:.{decimals}f}" for number in np.ravel(numbers)) + "]"

    value = tree.value[node]
    if not labels:
        return f"value: {listed(value)}"
    winners = ", ".join(str(names[k]) for names, k in zip(labels, value.argmax(1), strict=True))
    weights = listed(value * tree.weighted_n_node_samples[node])
    return f"weights: {weights} class: {winners}" if show_weights else f"class: {winners}"


@with_parameters(_PARAM_DOCS)
def export_text(
    decision_tree: Any,
    *,
    feature_names: ArrayLike | None = None,
    class_names: ArrayLike | None = None,
    max_depth: int | None = 10,
    spacing: int = 3,
    decimals: int = 2,
    show_weights: bool = False,
    show_missing: bool | str = "auto",
) -> str:
    """Return the rules of a tree as text.

    Parameters
    ----------
    {parameters}

    Examples
    --------
    >>> from ensemble_core import DecisionTreeClassifier, export_text
    >>> X, y = [["red"], ["red"], ["blue"], [None], ["green"]], ["a", "a", "b", "b", "a"]
    >>> print(export_text(DecisionTreeClassifier().fit(X, y), feature_names=["colour"]))
    |--- colour not in {green, red} or missing
    |   |--- class: b
    |--- colour in {green, red}
    |   |--- class: a
    """
    check_params("export_text", _RULES, locals())
    tree = fitted_tree(decision_tree)
    names = names_for(decision_tree, feature_names, "feature_{}")
    if len(names) != tree.n_features:
        raise ValueError(f"feature_names must contain {tree.n_features} elements, got {len(names)}")
    labels = _labels(decision_tree, class_names)
    conditions = Conditions(decision_tree, names, show_missing, f"{{:.{decimals}f}}".format)
    depths = tree.compute_node_depths() - 1
    n_leaves_under = tree._subtree_sums(np.ones(tree.n_leaves)).astype(np.intp)

    lines = []
    stack: list[tuple[int, str | None]] = [(0, None)]  # a node, and the condition that leads to it
    while stack:
        node, condition = stack.pop()
        depth = depths[node]
        if condition is not None:
            lines.append((depth - 1, condition))
        if tree.children_left[node] < 0:
            lines.append((depth, _leaf(tree, node, labels, decimals, show_weights)))
        elif max_depth is not None and depth > max_depth:
            height = depths[node : node + 2 * n_leaves_under[node] - 1].max() - depth + 1
            lines.append((depth, f"truncated branch of depth {height}"))
        else:
            for child, is_left in ((tree.children_right[node], False), (node + 1, True)):
                stack.append((child, "{} {:2} {}".format(*conditions.side(node, is_left))))
    indent, branch = "|" + " " * spacing, "|" + "-" * spacing
    return "".join(f"{indent * depth}{branch} {text}\n" for depth, text in lines)
