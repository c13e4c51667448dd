"""A model as the dict of trees that ``shap.TreeExplainer`` takes."""

from typing import Any

import numpy as np

from .._tree.arrays import WeightedTree
from .._tree.tree_sum import TreeSum, tree_sum
from ._columns import label_of
from ._thresholds import PlainTree, by_node, plain_trees

_ADVICE = "ensemble_core.explain.shap_values and explanation take the model as it is."
# shap divides by each node's weight. So small a part of a tree's changes no float64 sum.
_LEAST_SHARE = 1e-30
_CATEGORY_LIMIT = 2**24  # float32 tells all whole numbers below it apart


def _check_categories(view: TreeSum) -> None:
    """A category's cut lies a float32 step below it, and no other whole number may fit between."""
    for column, known in enumerate(view.schema.categories):
        if known is not None and (np.abs(known) >= _CATEGORY_LIMIT).any():
            raise ValueError(
                f"to_shap cannot express this {view.owner}: {label_of(view, column)} has "
                "categories of 2**24 or more, which shap's float32 thresholds would confuse with "
                f"the whole numbers beside them. {_ADVICE}"
            )


def _as_dict(view: TreeSum, weighted: WeightedTree, tree: PlainTree) -> dict[str, Any]:
    """shap works out the values of inner nodes for itself."""
    values = np.zeros((len(tree.right), view.n_outputs))
    outputs = slice(weighted.first_output, weighted.first_output + weighted.leaf_values.shape[1])
    values[:, outputs] = by_node(weighted, view.scale * weighted.leaf_values)[tree.origin]
    weights = weighted.arrays.leaf_weight
    return {
        "children_left": tree.left,
        "children_right": tree.right.copy(),
        "children_default": np.where(tree.missing_left, tree.left, tree.right),
        "features": tree.feature,
        "thresholds": tree.threshold.copy(),
        "values": values,
        "node_sample_weight": tree.totals(
            by_node(weighted, np.maximum(weights, _LEAST_SHARE * weights.sum()))
        ),
    }


def _meaning(view: TreeSum) -> dict[str, str]:
    """Name the raw output and the loss, where shap has a word for them."""
    if view.link == "logistic":
        return {"tree_output": "log_odds", "objective": "binary_crossentropy"}
    if view.link == "identity" and view.classes:
        return {"tree_output": "probability"}
    if view.link == "identity":
        return {"tree_output": "raw_value", "objective": "squared_error"}
    return {"tree_output": "raw_value"}


def to_shap(model: Any) -> dict[str, Any]:
    """Return a fitted tree, forest or booster as the dict that ``shap.TreeExplainer`` takes.

    Its output is the model's raw output: a booster's before the link, and a forest's or a tree's
    predictions or class shares. This function does not need shap.

    A set of numeric categories becomes thresholds that float32 holds, as shap needs against
    background rows. An unseen value less than one float32 step below a category, such as
    2.9999999 beside 3, therefore counts as that category.

    Raises
    ------
    ValueError
        If a column holds text, dates or categories of 2**24 or more, or if its set splits would
        take too many thresholds.

    Examples
    --------
    >>> from ensemble_core import DecisionTreeRegressor
    >>> exported = to_shap(DecisionTreeRegressor().fit([[0], [1]], [5, 7]))
    >>> exported["trees"][0]["thresholds"][0].item()
    0.5
    """
    view = tree_sum(model, "to_shap")
    trees = plain_trees(view, "to_shap", _ADVICE, rounds_input=False)
    _check_categories(view)
    return {
        "trees": [_as_dict(view, *pair) for pair in zip(view.trees, trees, strict=True)],
        "base_offset": view.base.copy(),
        "input_dtype": np.float64,
        "internal_dtype": np.float64,
        **_meaning(view),
    }
