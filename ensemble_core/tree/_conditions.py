"""A tree's splits in words, for every kind of export."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._data import DATE
from .._tree.structure import Tree
from .._utils.params import ARRAY_LIKE, BOOLEAN, NONE, integer, one_of
from ._base import BaseTree

EXPORT_RULES = {
    "max_depth": integer(0) | NONE,
    "feature_names": ARRAY_LIKE | NONE,
    "show_missing": BOOLEAN | one_of("auto"),
}
EXPORT_PARAM_DOCS = {
    "decision_tree": ("tree estimator", "A fitted tree, such as a member of a forest."),
    "max_depth": ("int or None", "Deeper nodes are left out."),
    "feature_names": ("array-like of str or None", "By default, the column names seen at fit."),
    "class_names": ("array-like of str or None", "A name for each of ``classes_``."),
    "show_missing": (
        'bool or "auto"',
        'Whether to say at each split where missing values go. "auto" says so unless they follow '
        "the heavier child everywhere, as in a tree that met none.",
    ),
}


def fitted_tree(decision_tree: Any) -> Tree:
    """Return the nodes of a fitted tree estimator, or say what else it is."""
    check_is_fitted(decision_tree)
    if not isinstance(decision_tree, BaseTree):
        raise TypeError(
            f"decision_tree must be one tree of ensemble_core, not a {type(decision_tree)}. "
            "For a forest or a bag, pass one of its estimators_."
        )
    return decision_tree.tree_


def _routes_missing_values(tree: Tree) -> bool:
    splits, left, right = tree._families()
    weight = tree.weighted_n_node_samples
    to_left = tree.missing_go_to_left[splits].astype(bool)
    taken = np.where(to_left, weight[left], weight[right])
    is_lighter = taken < weight[splits] / 2 * (1 - 1e-9)
    return bool((is_lighter | np.isposinf(tree.threshold[splits])).any())


def _category(value: Any) -> str:
    """Write a whole number without its point, and quote a name that would blur a list."""
    if not isinstance(value, str):
        return str(value).removesuffix(".0")
    is_plain = value and value == value.strip() and value.isprintable()
    return value if is_plain and not set(value) & set(",{}") else repr(str(value))


def _moment(seconds: float) -> str:
    if not abs(seconds) < 1e12:
        return str(seconds)
    return str(np.datetime64(round(seconds * 1000), "ms")).removesuffix(".000")


class Conditions:
    """Says which rows take each side of a split. ``number`` formats a threshold."""

    def __init__(
        self,
        decision_tree: BaseTree,
        names: Sequence[str],
        show_missing: bool | str,
        number: Callable[[float], str],
        most_categories: int | None = None,
    ) -> None:
        self._tree = decision_tree.tree_
        self._categories = decision_tree._schema.categories
        self._kinds = decision_tree._schema.kinds
        self._options_of = decision_tree._schema.options_of
        self._names = names
        self._number = number
        self._most = most_categories
        is_auto = show_missing == "auto"
        self._shows_missing = _routes_missing_values(self._tree) if is_auto else show_missing

    def _word(self, feature: int, code: int) -> str:
        known = self._categories[feature]
        word = _moment if self._kinds[feature] == DATE else _category
        return word(code if known is None else known[code])

    def _listed(self, node: int) -> str:
        codes = self._tree.split_categories(node)
        if (known := self._categories[self._tree.feature[node]]) is not None:
            codes = codes[codes < len(known)]
        shown = codes[: self._most]
        words = [self._word(self._tree.feature[node], code) for code in shown]
        if len(shown) < len(codes):
            words.append(f"and {len(codes) - len(shown)} more")
        return "{" + ", ".join(words) + "}"

    def _bound(self, node: int) -> str:
        feature, threshold = self._tree.feature[node], self._tree.threshold[node]
        if self._options_of(feature).is_ordered:
            return self._word(feature, int(threshold))
        return _moment(threshold) if self._kinds[feature] == DATE else self._number(threshold)

    def side(self, node: int, is_left: bool) -> tuple[str, str, str]:
        """Return the feature's name, the relation and the rest of one side's condition."""
        tree = self._tree
        name, threshold = self._names[tree.feature[node]], tree.threshold[node]
        takes_missing = bool(tree.missing_go_to_left[node]) == is_left
        tail = " or missing" if takes_missing and self._shows_missing else ""
        if np.isnan(threshold):
            return name, "not in" if takes_missing else "in", self._listed(node) + tail
        if np.isposinf(threshold):
            return name, "is", "missing" if takes_missing else "present"
        return name, "<=" if is_left else ">", self._bound(node) + tail


def names_for(decision_tree: BaseTree, feature_names: Any, pattern: str) -> list[Any]:
    """Return the given names, else those of the fit, else numbers put in ``pattern``."""
    if feature_names is None:
        feature_names = decision_tree._column_names
    if feature_names is None:
        return [pattern.format(index) for index in range(decision_tree.n_features_in_)]
    return list(feature_names)
