"""A tree or a forest as scikit-learn's own. Some of the attributes that it sets are private."""

from copy import copy, deepcopy
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import ensemble as their_forests
from sklearn import tree as their_trees

from .. import forest, tree
from .._native import _topology
from .._tree.arrays import LEAF
from .._tree.model import set_outputs
from .._tree.params import count_features, read_directions
from .._tree.structure import Tree
from .._tree.tree_sum import TreeSum, tree_sum
from .._utils.typing import Floats
from ..forest._isolation import expected_depth
from ..tree._base import BaseTree
from ._thresholds import PlainTree, plain_trees

_CALLER = "to_sklearn"
_THEIR_CLASSES: dict[type, Any] = {
    tree.DecisionTreeClassifier: their_trees.DecisionTreeClassifier,
    tree.DecisionTreeRegressor: their_trees.DecisionTreeRegressor,
    tree.ExtraTreeClassifier: their_trees.ExtraTreeClassifier,
    tree.ExtraTreeRegressor: their_trees.ExtraTreeRegressor,
    forest.RandomForestClassifier: their_forests.RandomForestClassifier,
    forest.RandomForestRegressor: their_forests.RandomForestRegressor,
    forest.ExtraTreesClassifier: their_forests.ExtraTreesClassifier,
    forest.ExtraTreesRegressor: their_forests.ExtraTreesRegressor,
    forest.IsolationForest: their_forests.IsolationForest,
    forest.RandomTreesEmbedding: their_forests.RandomTreesEmbedding,
}
_COPIED = ("oob_score_", "oob_prediction_", "oob_decision_function_", "offset_", "max_samples_")


def _twin(model: Any, view: TreeSum) -> Any:
    """Return scikit-learn's unfitted class of the same name, with the parameters that both have."""
    kind = next(_THEIR_CLASSES[ours] for ours in type(model).__mro__ if ours in _THEIR_CLASSES)
    if isinstance(model, BaseTree) and model.splitter == "best":
        # Its ExtraTree* refuse missing values under this splitter, and differ in nothing else.
        kind = getattr(their_trees, kind.__name__.replace("Extra", "Decision"))
    known = kind().get_params(deep=False)
    params = {name: value for name, value in model.get_params(deep=False).items() if name in known}
    if isinstance(params.get("monotonic_cst"), dict):
        params["monotonic_cst"] = read_directions(params["monotonic_cst"], view.schema)
    twin = kind(**deepcopy(params))
    if "categorical_features" in known:  # from 1.10 on; the export has only thresholds
        twin.categorical_features = twin.is_categorical_ = None
    return twin


def _their_nodes(ours: Tree, plain: PlainTree, leaf_values: Floats, n_features: int) -> Any:
    from sklearn.tree import _tree  # here, so that a change in it cannot break our import

    nodes = np.zeros(len(plain.right), _tree.NODE_DTYPE)
    nodes["left_child"], nodes["right_child"] = plain.left, plain.right
    nodes["feature"], nodes["threshold"] = plain.feature, plain.threshold
    nodes["missing_go_to_left"] = plain.missing_left
    nodes["impurity"] = ours.impurity[plain.origin]
    nodes["n_node_samples"] = np.maximum(np.rint(plain.totals(ours.n_node_samples)), 1)
    nodes["weighted_n_node_samples"] = plain.totals(ours.weighted_n_node_samples)
    values = ours.value.copy()
    values[ours.children_right == LEAF] = leaf_values.reshape(-1, *values.shape[1:])
    sizes = [n_features, ours.n_classes, ours.n_outputs]
    if "split_kind" in _tree.NODE_DTYPE.names:  # from 1.10 on; -1 marks a leaf, and no categories
        nodes["split_kind"] = np.where(plain.right == LEAF, -1, 0)
        sizes.append(np.full(n_features, -1))
    theirs = _tree.Tree(*sizes)
    state = {"node_count": len(nodes), "nodes": nodes, "values": values[plain.origin]}
    theirs.__setstate__(state | {"max_depth": int(_topology.depths(plain.right).max())})
    return theirs


def _fill_tree(twin: Any, nodes: Any, classes: list[NDArray[Any]]) -> Any:
    twin.tree_, twin.n_features_in_ = nodes, nodes.n_features
    twin.max_features_ = count_features(twin.max_features, nodes.n_features)
    set_outputs(twin, classes, nodes.n_outputs)
    if len(classes) > 1:
        twin.n_classes_ = nodes.n_classes.copy()
    return twin


def _fill_forest(twin: Any, model: Any, view: TreeSum, plains: list[PlainTree]) -> None:
    n_features = view.schema.n_features
    trees = [each for each, _ in model._tree_store.trees()]
    codes = [np.arange(len(labels), dtype=np.float64) for labels in view.classes]
    twin.estimator_, twin.estimators_ = _twin(model.estimator_, view), []
    for ours, plain, weighted in zip(trees, plains, view.trees, strict=True):
        # A classifier's weighted leaves hold its ballots under a hard vote.
        values = weighted.leaf_values if codes else ours._arrays.leaf_value
        nodes = _their_nodes(ours, plain, values, n_features)
        twin.estimators_.append(_fill_tree(copy(twin.estimator_), nodes, codes))
    twin.n_estimators, twin.n_features_in_ = len(trees), n_features
    vars(twin).update(
        {name: deepcopy(vars(model)[name]) for name in _COPIED if name in vars(model)}
    )
    if isinstance(model, forest.IsolationForest):
        # Our trees' features are already columns of the whole X.
        twin.estimators_features_ = [np.arange(n_features) for _ in trees]
        twin._max_features, twin._max_samples = n_features, model.max_samples_
        twin._decision_path_lengths = [each.compute_node_depths() for each in trees]
        twin._average_path_length_per_tree = [expected_depth(t.n_node_samples) for t in trees]
        return
    set_outputs(twin, _labels(view), model.n_outputs_)
    if isinstance(model, forest.RandomTreesEmbedding):
        twin.one_hot_encoder_ = model.one_hot_encoder_
        twin._n_features_out = sum(each.n_leaves for each in trees)


def _labels(view: TreeSum) -> list[NDArray[Any]]:
    """scikit-learn writes the labels of all outputs in the dtype of the first."""
    return [labels.astype(np.result_type(*view.classes)) for labels in view.classes]


def _view(model: Any) -> TreeSum:
    if not isinstance(model, tuple(_THEIR_CLASSES)):
        kind = type(model)
        raise TypeError(
            f"{_CALLER} takes a tree or forest of ensemble_core that scikit-learn also has, not "
            f"{kind.__name__} (from {kind.__module__.partition('.')[0]}). For a booster, see "
            "to_onnx and to_shap."
        )
    if isinstance(model, forest.RandomTreesEmbedding):
        return model._sum_of_trees(_CALLER)
    return tree_sum(model, _CALLER)


def to_sklearn(model: Any) -> Any:
    """Return a fitted tree or forest as scikit-learn's own, which does not need this package.

    scikit-learn rounds its input to float32, so it cannot part values that need more digits, such
    as Unix times. A set of numeric categories becomes several thresholds.

    Raises
    ------
    ValueError
        If a column holds text or dates, or if its set splits would take too many thresholds.

    Examples
    --------
    >>> from ensemble_core import RandomForestRegressor
    >>> theirs = to_sklearn(RandomForestRegressor(bootstrap=False).fit([[0], [1]], [5, 7]))
    >>> type(theirs).__module__.partition(".")[0], theirs.predict([[1]])
    ('sklearn', array([7.]))
    """
    view = _view(model)
    reads_paths = isinstance(model, forest.IsolationForest | forest.RandomTreesEmbedding)
    advice = "Encode such columns before the fit, or use to_onnx."
    plains = plain_trees(view, _CALLER, advice, rounds_input=True, may_copy=not reads_paths)
    twin = _twin(model, view)
    if isinstance(model, BaseTree):
        leaf_values, n_features = view.trees[0].leaf_values, view.schema.n_features
        _fill_tree(
            twin, _their_nodes(model.tree_, plains[0], leaf_values, n_features), _labels(view)
        )
    else:
        _fill_forest(twin, model, view, plains)
    if view.schema.names is not None:
        twin.feature_names_in_ = view.schema.names.copy()
    return twin
