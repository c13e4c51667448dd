"""Random forests: bagged trees that draw fresh candidate features at each split."""

from collections.abc import Callable
from typing import Any

from .._utils.docstrings import with_parameters
from ..tree import DecisionTreeClassifier, DecisionTreeRegressor
from ._supervised import ATTRIBUTES, PARAM_DOCS, ForestClassifier, ForestRegressor


@with_parameters(PARAM_DOCS, attributes=ATTRIBUTES)
class RandomForestClassifier(ForestClassifier):
    """A vote among decision trees, each grown on its own draw of the rows.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    classes_, n_classes_ : ndarray and int, or a list of each for several outputs
    oob_decision_function_ : ndarray of shape (rows, classes) or (rows, classes, outputs)
        Only with ``oob_score``. NaN for a row that every tree drew.
    {attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from ensemble_core import RandomForestClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> forest = RandomForestClassifier(random_state=0).fit(X[::2], y[::2])
    >>> forest.score(X[1::2], y[1::2]) > 0.9
    True
    """

    _stored_name = "RandomForestClassifier"
    _tree_class = DecisionTreeClassifier

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        max_bins: int | None = None,
        sampling: str = "rows",
        voting: str = "soft",
    ) -> None:
        self._keep_params(locals())


@with_parameters(PARAM_DOCS, attributes=ATTRIBUTES)
class RandomForestRegressor(ForestRegressor):
    """The mean of decision trees, each grown on its own draw of the rows.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    oob_prediction_ : ndarray of shape (rows,) or (rows, outputs)
        Only with ``oob_score``. NaN for a row that every tree drew.
    {attributes}

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from ensemble_core import RandomForestRegressor
    >>> X, y = make_friedman1(1000, random_state=0)
    >>> forest = RandomForestRegressor(random_state=0).fit(X[::2], y[::2])
    >>> forest.score(X[1::2], y[1::2]) > 0.75
    True
    """

    _stored_name = "RandomForestRegressor"
    _tree_class = DecisionTreeRegressor

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        max_bins: int | None = None,
        sampling: str = "rows",
    ) -> None:
        self._keep_params(locals())
