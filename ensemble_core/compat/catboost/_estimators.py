"""CatBoost's estimators."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import RegressorMixin

from ..._base import fit_method
from ..._utils.params import InvalidParameterError, instance
from ..._utils.typing import Floats
from .._base import CompatClassifier
from .._parameters import Parameter
from ._model import CatBoostModel, task_of
from ._plan import OF_CLASSES, loss_name
from ._pool import Pool
from ._table import TABLE

_OWN = {"params": Parameter(None, instance(dict), "Any of the keywords.")}
_documented = TABLE.documents(_OWN)


@_documented
class CatBoost(CatBoostModel):
    """An estimator for any of CatBoost's losses, which predicts raw scores. ``train`` returns one.

    Parameters
    ----------
    {parameters}

    Examples
    --------
    >>> from ensemble_core.compat.catboost import CatBoost
    >>> model = CatBoost({"loss_function": "Logloss", "iterations": 9, "verbose": 0})
    >>> model.fit([[0], [1]] * 5, ["a", "b"] * 5).predict([[1]], "Class").tolist()
    ['b']
    """

    _stored_name = "CatBoost"
    _own: ClassVar = _OWN

    def __init__(self, params: dict[str, Any] | None = None, **kwargs: Any) -> None:
        self._keep_params(locals())

    def _library_params(self) -> dict[str, Any]:
        return (self.params or {}) | self._keywords

    @property
    def _task(self) -> Any:  # type: ignore[override]
        given = self._library_params()
        loss = given.get("loss_function") or given.get("objective")
        loss = loss or (self._native._given["loss_function"] if self.is_fitted() else "RMSE")
        return "classification" if loss_name(loss) in OF_CLASSES else "regression"


class _Parameters(CatBoostModel):
    _kind: ClassVar[str]

    def __init__(
        self,
        iterations: int = 1000,
        learning_rate: float | None = None,
        depth: int = 6,
        l2_leaf_reg: float | None = None,
        *,
        loss_function: Any = None,
        border_count: int = 254,
        rsm: float = 1.0,
        subsample: float | None = None,
        bootstrap_type: str | None = None,
        grow_policy: str = "SymmetricTree",
        cat_features: Any = None,
        eval_metric: Any = None,
        early_stopping_rounds: int | None = None,
        use_best_model: bool | None = None,
        verbose: int = True,
        random_seed: Any = 0,
        thread_count: int = -1,
        **kwargs: Any,
    ) -> None:
        self._keep_params(locals())

    def _loss_for(self, given: Any, pool: Pool, border: Any) -> Any:
        if (
            isinstance(given, str)
            and task_of(given) != self._kind
            and (self._kind, given) != ("ranker", "RMSE")
        ):
            raise InvalidParameterError(
                f"loss_function={given!r} is not supported in a {self._kind}."
            )
        return given or {"regressor": "RMSE", "ranker": "YetiRank"}.get(self._kind)


@_documented
class CatBoostClassifier(_Parameters, CompatClassifier):
    """A classifier with the parameters and defaults of ``catboost.CatBoostClassifier``.

    Parameters
    ----------
    {parameters}

    Examples
    --------
    >>> from ensemble_core.compat.catboost import CatBoostClassifier
    >>> model = CatBoostClassifier(20, verbose=False).fit([["x"], ["y"]] * 5, [0, 1] * 5)
    >>> model.predict([["y"]]).tolist()
    [1]
    """

    _stored_name = "CatBoostClassifier"
    _kind, _prediction_type, _task = "classifier", "Class", "classification"  # type: ignore[assignment]

    def predict_proba(
        self,
        X: Any,
        ntree_start: int = 0,
        ntree_end: int = 0,
        thread_count: int = -1,
        verbose: Any = None,
        task_type: str = "CPU",
    ) -> Floats:
        """Return the probability of each class, in the order of ``classes_``, or of each label."""
        return self.predict(X, "Probability", ntree_start, ntree_end)

    def staged_predict_proba(
        self,
        X: Any,
        ntree_start: int = 0,
        ntree_end: int = 0,
        eval_period: int = 1,
        thread_count: int = -1,
        verbose: Any = None,
    ) -> Iterator[Floats]:
        """Yield ``predict_proba`` as it stands after every ``eval_period`` trees."""
        return self.staged_predict(X, "Probability", ntree_start, ntree_end, eval_period)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the accuracy on ``X, y`` or a Pool."""
        return super().score(X, X.label if isinstance(X, Pool) and y is None else y, sample_weight)

    def set_probability_threshold(
        self, binclass_probability_threshold: float | None = None
    ) -> None:
        """Set the probability above which ``predict`` gives the second of two classes."""
        self._set_threshold(
            0.5 if binclass_probability_threshold is None else binclass_probability_threshold
        )

    def get_probability_threshold(self) -> float:
        """Return that probability."""
        return self._fitted_native()._model.notes.get("threshold", 0.5)


@_documented
class CatBoostRegressor(RegressorMixin, _Parameters):
    """A regressor with the parameters and defaults of ``catboost.CatBoostRegressor``.

    Parameters
    ----------
    {parameters}

    Examples
    --------
    >>> from ensemble_core.compat.catboost import CatBoostRegressor
    >>> CatBoostRegressor(50, verbose=False).fit([[0], [1]] * 5, [2, 4] * 5).predict([[1]]).round(2)
    array([4.])
    """

    _stored_name = "CatBoostRegressor"
    _kind, _prediction_type = "regressor", None

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return R² on ``X, y`` or a Pool."""
        return super().score(X, X.label if isinstance(X, Pool) and y is None else y, sample_weight)


@_documented
class CatBoostRanker(_Parameters):
    """A ranker with the parameters of ``catboost.CatBoostRanker``. "YetiRank" is LambdaMART here.

    Parameters
    ----------
    {parameters}

    Examples
    --------
    >>> from ensemble_core.compat.catboost import CatBoostRanker
    >>> model = CatBoostRanker(20, verbose=False).fit([[0], [1]] * 2, [0, 1] * 2, [5, 5, 6, 6])
    >>> model.predict([[0], [1]]).argmax().item()
    1
    """

    _stored_name = "CatBoostRanker"
    _kind = "ranker"

    @fit_method
    def fit(  # type: ignore[override]
        self, X: Any, y: Any = None, group_id: Any = None, cat_features: Any = None, **others: Any
    ) -> Self:
        """Boost on a ``Pool``, or on rows in the queries of ``group_id``."""
        return self._fit(X, y, {"group_id": group_id, "cat_features": cat_features} | others)

    def predict(  # type: ignore[override]
        self,
        X: Any,
        ntree_start: int = 0,
        ntree_end: int = 0,
        thread_count: int = -1,
        verbose: Any = None,
    ) -> Floats:
        """Return each row's score, from the trees from ``ntree_start`` to before ``ntree_end``."""
        return super().predict(X, None, ntree_start, ntree_end)

    def score(
        self,
        X: Any,
        y: Any = None,
        group_id: Any = None,
        top: int | None = None,
        type: str | None = None,
        group_weight: Any = None,
    ) -> float:
        """Return NDCG on a Pool, or on ``X, y`` in the queries of ``group_id``."""
        pool = (
            X if isinstance(X, Pool) else Pool(X, y, group_id=group_id, group_weight=group_weight)
        )
        if pool.group_id is None:
            raise ValueError("A ranker's score needs each row's query, as group_id.")
        name = f"NDCG:top={top or -1};type={type or 'Base'}"
        return float(np.ravel(self.eval_metrics(pool, name, eval_period=2**62)[name])[-1])
