"""A bag of our trees as a sum of trees, even if they were fitted one by one."""

from typing import Any

import numpy as np

from .._data import EMPTY, ColumnOptions, Schema
from .._ensemble.member_store import Fitted, as_voter, fitted_of, is_own_tree
from .._tree.arrays import WeightedTree
from .._tree.predictor import Predictor
from .._tree.tree_sum import TreeSum, plain_sum, require_predictor


def bag_tree_sum(bag: Any, caller: str) -> TreeSum:
    """Return the mean of the bag's trees."""
    predictor = bag._predictor()
    schema = _joint_schema(bag) if predictor is None else bag._member_store.schema
    if predictor is None and schema is not None:
        trees = [_tree_of_member(bag, *each) for each in enumerate(fitted_of(bag._member_store))]
        predictor = Predictor(lambda: trees, schema.n_features, bag._width)
    predictor = require_predictor(bag, predictor, caller)
    assert schema is not None
    return plain_sum(bag, schema, predictor, getattr(bag, "_unit", 1.0) / len(bag), bag._threads())


def _joint_schema(bag: Any) -> Schema | None:
    """Return the schema of trees that were fitted one by one, if they encode each column alike."""
    if not bag.estimators_ or not all(is_own_tree(tree, bag._task) for tree in bag.estimators_):
        return None
    found: dict[int, tuple[str, Any, ColumnOptions]] = {}
    for tree, columns in zip(bag.estimators_, bag.estimators_features_, strict=True):
        own = tree._fitted_schema()
        for place, column in enumerate(columns):
            kind = own.kinds[place]
            categories = own.categories[place]
            options = own.options_of(place)
            first = found.setdefault(int(column), (kind, categories, options))
            if (first[0], first[2]) != (kind, options) or not np.array_equal(first[1], categories):
                return None
    described = [found.get(column, (EMPTY, None))[:2] for column in range(bag.n_features_in_)]
    kinds, all_categories = map(list, zip(*described, strict=True))
    all_options = {column: each[2] for column, each in found.items() if each[2] != ColumnOptions()}
    return Schema(kinds, all_categories, getattr(bag, "feature_names_in_", None), all_options)


def _tree_of_member(bag: Any, number: int, fitted: Fitted) -> WeightedTree:
    tree = fitted[0].tree_
    if hasattr(bag, "classes_"):  # the member may have drawn only some of them
        codes = as_voter(fitted, bag.classes_, number).codes
        shares = np.zeros((tree.n_leaves, len(bag.classes_)))
        shares[:, codes] = tree._arrays.leaf_value
        tree = tree._with(leaf_value=shares)
    columns = np.array(bag.estimators_features_[number], np.int32)
    return WeightedTree(tree._arrays, bag._leaf_values(tree), 0, columns)
