"""Gradient boosting on histograms, under scikit-learn's names."""

from typing import Any, ClassVar

from .._ensemble.boosted_model import BoostedClassifier, BoostedRegressor
from .._gbdt.dataset import Dataset
from .._gbdt.objective import Objective, class_objective
from .._gbdt.param_docs import ATTRIBUTES, PARAM_DOCS
from .._tree.params import PARAM_DOCS as TREE_PARAM_DOCS
from .._utils.docstrings import with_parameters
from .._utils.params import NONE, check_params, instance, one_of, real
from ._hist_gradient_fit import SHARED_RULES, HistGradientBoosting

_PARAM_DOCS = {
    **TREE_PARAM_DOCS,
    **PARAM_DOCS,
    "loss": ("str", "See above."),
    "quantile": ("float or None", 'The quantile that ``loss="quantile"`` predicts.'),
    "learning_rate": ("float", "The factor on each tree."),
    "max_iter": ("int", "The number of rounds, or with early stopping the most."),
    "max_depth": TREE_PARAM_DOCS["max_depth"],
    "min_samples_leaf": ("int", "The fewest rows in a leaf."),
    "l2_regularization": ("float", PARAM_DOCS["reg_lambda"][1]),
    "max_bins": ("int", PARAM_DOCS["max_bins"][1]),
    "max_features": ("float", "The share of the features that each node may use."),
    "early_stopping": (
        'bool or "auto"',
        'Whether to stop when the score no longer rises. "auto" does so if ``X_val`` is given or '
        "there are more than 10,000 rows.",
    ),
    "validation_fraction": (
        "float, int or None",
        "The share or the number of rows held out for early stopping, unless ``X_val`` is given. "
        "None stops on the training rows.",
    ),
    "n_iter_no_change": ("int", "Stop when none of this many scores beats the one before them."),
    "tol": (
        "float",
        "By how much they must beat it. Under squared error it is relative to the first score, if "
        'that is "loss" or a "neg_" error.',
    ),
}


@with_parameters(_PARAM_DOCS, attributes=ATTRIBUTES)
class HistGradientBoostingClassifier(BoostedClassifier, HistGradientBoosting):
    """Gradient boosting for labels, on binned features. ``loss`` is "log_loss".

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    classes_ : ndarray
    {attributes}

    Examples
    --------
    >>> from ensemble_core import HistGradientBoostingClassifier
    >>> X, y = [[k] for k in range(100)], [k >= 50 for k in range(100)]
    >>> HistGradientBoostingClassifier().fit(X, y).predict([[3], [97]]).tolist()
    [False, True]
    """

    _stored_name = "HistGradientBoostingClassifier"
    _rules: ClassVar = {
        **SHARED_RULES,
        "loss": one_of("log_loss"),
        "class_weight": one_of("balanced") | instance(dict) | NONE,
    }

    def __init__(
        self,
        loss: str = "log_loss",
        *,
        learning_rate: float = 0.1,
        max_iter: int = 100,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: int = 20,
        l2_regularization: float = 0.0,
        max_features: float = 1.0,
        max_bins: int = 255,
        categorical_features: Any = "from_dtype",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        warm_start: bool = False,
        early_stopping: bool | str = "auto",
        scoring: Any = "loss",
        validation_fraction: float | None = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 1e-7,
        verbose: int = 0,
        random_state: Any = None,
        class_weight: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_params(locals())

    def _objective(self, dataset: Dataset) -> Objective:
        assert dataset.classes is not None
        if self.monotonic_cst is not None and len(dataset.classes) > 2:
            raise ValueError(
                "monotonic constraints are not supported for multiclass classification."
            )
        return class_objective(len(dataset.classes))


@with_parameters(_PARAM_DOCS, attributes=ATTRIBUTES)
class HistGradientBoostingRegressor(BoostedRegressor, HistGradientBoosting):
    """Gradient boosting for a number, on binned features.

    ``loss`` is "squared_error", "absolute_error", "poisson", "gamma" or "quantile".

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from ensemble_core import HistGradientBoostingRegressor
    >>> X, y = [[k] for k in range(100)], [1] * 50 + [9] * 50
    >>> HistGradientBoostingRegressor("poisson").fit(X, y).predict([[3], [97]]).round(2)
    array([1., 9.])
    """

    _stored_name = "HistGradientBoostingRegressor"
    _rules: ClassVar = {
        **SHARED_RULES,
        "loss": one_of("squared_error", "absolute_error", "poisson", "gamma", "quantile"),
        "quantile": real(0.0, 1.0) | NONE,
    }

    def __init__(
        self,
        loss: str = "squared_error",
        *,
        quantile: float | None = None,
        learning_rate: float = 0.1,
        max_iter: int = 100,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: int = 20,
        l2_regularization: float = 0.0,
        max_features: float = 1.0,
        max_bins: int = 255,
        categorical_features: Any = "from_dtype",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        warm_start: bool = False,
        early_stopping: bool | str = "auto",
        scoring: Any = "loss",
        validation_fraction: float | None = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 1e-7,
        verbose: int = 0,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_params(locals())

    def _objective(self, dataset: Dataset) -> Objective:
        if self.loss != "quantile":
            return Objective(self.loss, quantile_rule="linear")
        check_params(type(self).__name__, {"quantile": real(0.0, 1.0, "neither")}, vars(self))
        return Objective("quantile", parameter=self.quantile, quantile_rule="linear")
