"""Friedman's gradient boosting, on exact splits."""

from collections.abc import Iterator
from typing import Any, ClassVar

from numpy.typing import NDArray

from .._ensemble.boosted_model import BoostedClassifier, BoostedRegressor
from .._gbdt.dataset import Dataset
from .._gbdt.objective import Objective, class_objective
from .._gbdt.param_docs import PARAM_DOCS as BOOSTING_PARAM_DOCS
from .._tree.params import PARAM_DOCS as TREE_PARAM_DOCS
from .._utils.docstrings import with_parameters
from .._utils.params import NONE, has_methods, one_of, real
from .._utils.typing import Floats
from ._gradient_fit import SHARED_RULES, GradientBoosting

_PARAM_DOCS = {
    **BOOSTING_PARAM_DOCS,
    **TREE_PARAM_DOCS,
    "loss": ("str", "See above."),
    "n_estimators": ("int", "The number of rounds, or with early stopping the most."),
    "learning_rate": ("float", "The factor on each tree."),
    "subsample": ("float", "The share of the rows that each round sees."),
    "criterion": ("str", 'Deprecated: "squared_error" and "friedman_mse" are the same.'),
    "init": (
        'estimator, "zero" or None',
        "A clone of it gives the predictions that the trees correct. None is the best constant.",
    ),
    "alpha": (
        "float",
        'The quantile that ``loss="quantile"`` predicts, or the quantile of the absolute errors '
        'at which ``loss="huber"`` turns from square to linear.',
    ),
    "validation_fraction": ("float", "The share of the rows held out for early stopping."),
    "n_iter_no_change": (
        "int or None",
        "If given, stop at a validation loss that beats none of this many before it.",
    ),
    "tol": (
        "float",
        "By how much a loss must beat them. Under squared error it is relative to the first loss.",
    ),
}
_ATTRIBUTES = """
n_estimators_, n_trees_per_iteration_, max_features_, n_features_in_ : int
estimators_ : ndarray of DecisionTreeRegressor, of shape (n_estimators_, n_trees_per_iteration_)
init_ : estimator or "zero"
train_score_ : ndarray of shape (n_estimators_,)
    The loss after each round, on its sample.
oob_scores_, oob_improvement_ : ndarray of shape (n_estimators_,)
    With ``subsample < 1``: the loss on the other rows, and its fall from the round before.
oob_score_ : float
    The last of ``oob_scores_``.
feature_importances_ : ndarray of shape (n_features_in_,)
feature_names_in_ : ndarray of str
    Only if X had names.
is_categorical_, categories_
    As for a single tree.
"""


@with_parameters(_PARAM_DOCS, attributes=_ATTRIBUTES)
class GradientBoostingClassifier(BoostedClassifier, GradientBoosting):
    """Gradient boosting for labels, with a regression tree for each class in each round.

    ``loss`` is "log_loss" or, for two classes, AdaBoost's "exponential".

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    classes_, n_classes_ : ndarray and int
    {attributes}

    Examples
    --------
    >>> from ensemble_core import GradientBoostingClassifier
    >>> model = GradientBoostingClassifier().fit([[1], [2], [3], [4]], ["a", "a", "b", "b"])
    >>> model.predict([[0], [5]]).tolist(), model.estimators_.shape
    (['a', 'b'], (100, 1))
    """

    _stored_name = "GradientBoostingClassifier"
    _rules: ClassVar = {
        **SHARED_RULES,
        "loss": one_of("log_loss", "exponential"),
        "init": one_of("zero") | has_methods("fit", "predict_proba") | NONE,
    }

    def __init__(
        self,
        *,
        loss: str = "log_loss",
        learning_rate: float = 0.1,
        n_estimators: int = 100,
        subsample: float = 1.0,
        criterion: str = "deprecated",
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_depth: int | None = 3,
        min_impurity_decrease: float = 0.0,
        init: Any = None,
        random_state: Any = None,
        max_features: float | str | None = None,
        verbose: int = 0,
        max_leaf_nodes: int | None = None,
        warm_start: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = 1e-4,
        ccp_alpha: float = 0.0,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_params(locals())

    def _objective(self, dataset: Dataset) -> Objective:
        assert dataset.classes is not None
        n_classes = len(dataset.classes)
        if self.loss == "log_loss" or n_classes == 1:
            return class_objective(n_classes)
        if n_classes > 2:
            raise ValueError(
                "loss='exponential' is only suitable for a binary classification problem, you "
                f"have n_classes={n_classes}. Please use loss='log_loss' instead."
            )
        return Objective("exponential")

    def _labels(self, raw: Floats) -> NDArray[Any]:
        if len(self.classes_) == 2:  # here scikit-learn gives a tie to the second class
            return self.classes_.take(raw[:, 0] >= 0)
        return super()._labels(raw)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the most probable class of each row."""
        return super().predict(X)

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """Yield the raw scores after each round, in one column if there are two classes."""
        yield from self._staged_raw(X)


@with_parameters(_PARAM_DOCS, attributes=_ATTRIBUTES)
class GradientBoostingRegressor(BoostedRegressor, GradientBoosting):
    """Gradient boosting for a number.

    ``loss`` is "squared_error", "absolute_error", "huber" or "quantile".

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from ensemble_core import GradientBoostingRegressor
    >>> model = GradientBoostingRegressor().fit([[1], [2], [3]], [10, 20, 40])
    >>> model.predict([[1], [3]]).round(1)
    array([10., 40.])
    """

    _stored_name = "GradientBoostingRegressor"
    _rules: ClassVar = {
        **SHARED_RULES,
        "loss": one_of("squared_error", "absolute_error", "huber", "quantile"),
        "init": one_of("zero") | has_methods("fit", "predict") | NONE,
        "alpha": real(0.0, 1.0, "neither"),
    }

    def __init__(
        self,
        *,
        loss: str = "squared_error",
        learning_rate: float = 0.1,
        n_estimators: int = 100,
        subsample: float = 1.0,
        criterion: str = "deprecated",
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_depth: int | None = 3,
        min_impurity_decrease: float = 0.0,
        init: Any = None,
        random_state: Any = None,
        max_features: float | str | None = None,
        alpha: float = 0.9,
        verbose: int = 0,
        max_leaf_nodes: int | None = None,
        warm_start: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = 1e-4,
        ccp_alpha: float = 0.0,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_params(locals())

    def _objective(self, dataset: Dataset) -> Objective:
        huber_alpha = self.alpha if self.loss == "huber" else None
        return Objective(
            self.loss, parameter=self.alpha, huber_alpha=huber_alpha, quantile_rule="lower"
        )
