"""Decision trees: each split is the best among its candidate features."""

from typing import Any

from .._tree.params import PARAM_DOCS
from .._utils.docstrings import with_parameters
from ._base import TreeClassifier, TreeRegressor

TREE_ATTRIBUTES = """
tree_ : Tree
    The nodes, as read-only arrays.
feature_importances_ : ndarray of shape (n_features_in_,)
    Each feature's share of the total decrease of impurity.
max_features_ : int
n_features_in_, n_outputs_ : int
feature_names_in_ : ndarray of str
    Only if X had names.
is_categorical_ : ndarray of bool, or None
categories_ : list
    Each feature's categories, sorted or in their declared order; None if it has none.
"""


@with_parameters(PARAM_DOCS, attributes=TREE_ATTRIBUTES)
class DecisionTreeClassifier(TreeClassifier):
    """A decision tree for labels.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    classes_, n_classes_ : ndarray and int, or a list of each for several outputs
    {attributes}

    Examples
    --------
    >>> from ensemble_core import DecisionTreeClassifier
    >>> X = [[3.0, "red"], [2.0, "blue"], [None, "red"], [4.0, "green"]]
    >>> tree = DecisionTreeClassifier().fit(X, ["stop", "go", "stop", "go"])
    >>> tree.predict([[3.0, "red"]]).tolist()
    ['stop']
    """

    _stored_name = "DecisionTreeClassifier"

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_params(locals())


@with_parameters(PARAM_DOCS, attributes=TREE_ATTRIBUTES)
class DecisionTreeRegressor(TreeRegressor):
    """A decision tree for numbers.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from ensemble_core import DecisionTreeRegressor
    >>> tree = DecisionTreeRegressor(max_depth=1).fit([[1], [2], [3], [4]], [1, 3, 10, 12])
    >>> tree.predict([[0], [9]])
    array([ 2., 11.])
    """

    _stored_name = "DecisionTreeRegressor"

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_params(locals())
