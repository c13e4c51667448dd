"""Extremely randomised trees: each candidate feature offers one random threshold."""

from typing import Any

from .._tree.params import PARAM_DOCS
from .._utils.docstrings import with_parameters
from ._decision_tree import TREE_ATTRIBUTES, DecisionTreeClassifier, DecisionTreeRegressor


@with_parameters(PARAM_DOCS, attributes=TREE_ATTRIBUTES)
class ExtraTreeClassifier(DecisionTreeClassifier):
    """A tree for labels with random thresholds, meant as a member of an ensemble.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    classes_, n_classes_ : ndarray and int, or a list of each for several outputs
    {attributes}

    Examples
    --------
    >>> from ensemble_core import ExtraTreeClassifier
    >>> ExtraTreeClassifier().fit([[0], [1], [2]], [0, 0, 1]).predict([[2]])
    array([1])
    """

    _stored_name = "ExtraTreeClassifier"

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "random",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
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
class ExtraTreeRegressor(DecisionTreeRegressor):
    """A tree for numbers with random thresholds, meant as a member of an ensemble.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from ensemble_core import ExtraTreeRegressor
    >>> ExtraTreeRegressor().fit([[0], [1], [2]], [5, 7, 9]).predict([[1]])
    array([7.])
    """

    _stored_name = "ExtraTreeRegressor"

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "random",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_params(locals())
