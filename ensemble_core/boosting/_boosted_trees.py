"""Gradient-boosted trees with the techniques of XGBoost, LightGBM and CatBoost."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import MultiOutputMixin

from .._ensemble.boosted_model import BoostedClassifier, BoostedRegressor
from .._gbdt.dataset import Dataset
from .._gbdt.objective import LOSSES, REGRESSION_LOSSES, Objective, class_objective
from .._gbdt.param_docs import OWN_ATTRIBUTES, PARAM_DOCS
from .._gbdt.params import AUTO, SHARED_RULES
from .._gbdt.recipes import ResolvedParams
from .._utils.docstrings import with_parameters
from .._utils.params import ARRAY_LIKE, CALLABLE, NONE, Rule, instance, one_of, real
from ._boosted_fit import BoostedTrees

_LEVEL = real(0.0, 1.0, "neither")
_POSITIVE = real(0.0, closed="neither")


def _one_or_more(rule: Rule) -> Rule:
    def accepts(value: Any) -> bool:
        return ARRAY_LIKE.accepts(value) and len(value) > 0 and all(map(rule.accepts, value))

    return rule | Rule(accepts, "a list of such")


@with_parameters(PARAM_DOCS, attributes=OWN_ATTRIBUTES)
class BoostedTreesClassifier(BoostedClassifier, BoostedTrees):
    """Gradient-boosted trees for labels.

    ``loss`` is "log_loss" or a function ``(y, raw) -> (gradient, hessian)``. There ``y`` holds
    positions in ``classes_``, and ``raw`` the log odds of the second class or, for more than two,
    a column for each.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    classes_, n_classes_ : ndarray and int
    {attributes}

    Examples
    --------
    >>> from ensemble_core import BoostedTreesClassifier
    >>> X = [[3.0, "red"], [2.0, "blue"], [None, "red"], [4.0, "green"]]
    >>> model = BoostedTreesClassifier().fit(X, ["stop", "go", "stop", "go"])
    >>> model.predict([[3.0, "red"]]).tolist()
    ['stop']
    """

    _stored_name = "BoostedTreesClassifier"
    _rules: ClassVar = {
        **SHARED_RULES,
        "loss": one_of("log_loss") | CALLABLE,
        "class_weight": one_of("balanced") | instance(dict) | NONE,
    }

    def __init__(
        self,
        *,
        loss: Any = "log_loss",
        class_weight: Any = None,
        n_estimators: int | str = "auto",
        learning_rate: float | str = "auto",
        max_depth: int | str | None = "auto",
        max_leaves: int | str | None = "auto",
        min_child_weight: float | str = "auto",
        min_samples_leaf: int | str = "auto",
        reg_lambda: float | str = "auto",
        reg_alpha: float = 0.0,
        leaf_penalty: float = 0.0,
        max_delta_step: float | str | None = "auto",
        grow_policy: str = "auto",
        splitter: str = "auto",
        tree_method: str = "hist",
        max_bins: int | str = "auto",
        subsample: float | str = "auto",
        sampling_method: str = "uniform",
        top_rate: float = 0.2,
        other_rate: float = 0.1,
        dropout_rate: float = 0.0,
        colsample_bytree: float | str = "auto",
        colsample_bylevel: float = 1.0,
        colsample_bynode: float | str = "auto",
        categorical_features: Any = "from_dtype",
        categorical_method: str = "auto",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        offset_feature: str | int | None = None,
        exposure_feature: str | int | None = None,
        base_score: Any = None,
        early_stopping: bool | str = "auto",
        n_folds: int | str = "auto",
        cv: Any = None,
        n_iter_no_change: int | str = "auto",
        tol: float = 1e-7,
        validation_fraction: float | str | None = "auto",
        scoring: Any = "loss",
        warm_start: bool = False,
        verbose: int = 0,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_params(locals())

    def _objective(self, p: ResolvedParams, dataset: Dataset) -> Objective:
        assert dataset.classes is not None
        return class_objective(len(dataset.classes), p["loss"] if callable(p["loss"]) else None)


@with_parameters(PARAM_DOCS, attributes=OWN_ATTRIBUTES)
class BoostedTreesRegressor(MultiOutputMixin, BoostedRegressor, BoostedTrees):
    """Gradient-boosted trees for one or more numbers.

    ``loss`` is "squared_error", "absolute_error", "huber", "quantile", "poisson", "gamma",
    "tweedie" or a function ``(y, raw) -> (gradient, hessian)``.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from ensemble_core import BoostedTreesRegressor
    >>> X, y = [[0]] * 5 + [[1]] * 5, [1, 2, 3, 4, 5, 10, 20, 30, 40, 50]
    >>> model = BoostedTreesRegressor(loss="quantile", quantile=[0.3, 0.7]).fit(X, y)
    >>> model.predict([[0], [1]]).round(1)
    array([[ 2.,  4.],
           [20., 40.]])
    """

    _stored_name = "BoostedTreesRegressor"
    _rules: ClassVar = {
        **SHARED_RULES,
        "loss": one_of(*REGRESSION_LOSSES) | CALLABLE,
        "quantile": _one_or_more(_LEVEL),
        "huber_delta": _one_or_more(_POSITIVE) | AUTO,
        "tweedie_power": real(1.0, 2.0, "neither"),
    }

    def __init__(
        self,
        *,
        loss: Any = "squared_error",
        quantile: Any = 0.5,
        huber_delta: Any = "auto",
        tweedie_power: float = 1.5,
        n_estimators: int | str = "auto",
        learning_rate: float | str = "auto",
        max_depth: int | str | None = "auto",
        max_leaves: int | str | None = "auto",
        min_child_weight: float | str = "auto",
        min_samples_leaf: int | str = "auto",
        reg_lambda: float | str = "auto",
        reg_alpha: float = 0.0,
        leaf_penalty: float = 0.0,
        max_delta_step: float | str | None = "auto",
        grow_policy: str = "auto",
        splitter: str = "auto",
        tree_method: str = "hist",
        max_bins: int | str = "auto",
        subsample: float | str = "auto",
        sampling_method: str = "uniform",
        top_rate: float = 0.2,
        other_rate: float = 0.1,
        dropout_rate: float = 0.0,
        colsample_bytree: float | str = "auto",
        colsample_bylevel: float = 1.0,
        colsample_bynode: float | str = "auto",
        categorical_features: Any = "from_dtype",
        categorical_method: str = "auto",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        offset_feature: str | int | None = None,
        exposure_feature: str | int | None = None,
        base_score: Any = None,
        early_stopping: bool | str = "auto",
        n_folds: int | str = "auto",
        cv: Any = None,
        n_iter_no_change: int | str = "auto",
        tol: float = 1e-7,
        validation_fraction: float | str | None = "auto",
        scoring: Any = "loss",
        warm_start: bool = False,
        verbose: int = 0,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_params(locals())

    def _objective(self, p: ResolvedParams, dataset: Dataset) -> Objective:
        loss, n_targets = p["loss"], dataset.n_targets
        if callable(loss):
            self._keeps_columns = False
            return Objective("squared_error", n_targets, function=loss)
        name = LOSSES[loss].parameter
        given: Any = 1.0 if name is None else p[name]
        parameter = tuple(given) if np.ndim(given) else given
        self._keeps_columns = name == "quantile" and np.ndim(given) > 0
        if self._keeps_columns:
            if n_targets > 1:
                raise ValueError(f"A list of quantiles needs one target, but y has {n_targets}.")
            return Objective(loss, len(parameter), parameter)
        if np.shape(parameter) not in ((), (n_targets,)):
            raise ValueError(f"{name} has {len(parameter)} values, but y has {n_targets} targets.")
        return Objective(loss, n_targets, parameter)
