"""Send a fit to a cluster: a booster's rows stay spread, and a forest's trees are shared out."""

from typing import Any, TypeVar

from .._ensemble.boosted_model import BoostedModel
from ..bagging._base import BaseBag
from ..forest._base import BaseForest
from ._dataset import DaskInput
from ._members import fit_members
from ._options import check_booster, check_callbacks
from ._partitions import by_rows
from ._session import open_session

Model = TypeVar("Model")


def fit(
    estimator: Model,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    client: Any = None,
    **fit_params: Any,
) -> Model:
    """Fit a booster, a forest or a bag on a Dask cluster.

    Parameters
    ----------
    estimator : estimator
        It is fitted in place. If the fit fails, it stays as it was.
    X : Dask array or frame
    y, sample_weight : Dask array, series or frame
        Matched with the rows of ``X`` by position.
    client : distributed.Client or None
        None is the current client. If there is none, a local cluster runs for this fit alone.
    **fit_params
        A booster's ``X_val``, ``y_val`` and ``sample_weight_val``, and the ``groups`` of a forest
        or of a ranker, as Dask collections.

    Returns
    -------
    estimator
        An ordinary fitted estimator, which no longer needs the cluster.

    Examples
    --------
    >>> import dask.array as da
    >>> from distributed import Client
    >>> from ensemble_core import BoostedTreesRegressor
    >>> from ensemble_core.dask import fit
    >>> X = da.arange(40, chunks=10)[:, None]
    >>> with Client(processes=False, dashboard_address="127.0.0.1:0"):
    ...     model = fit(BoostedTreesRegressor(), X, X[:, 0] // 20)
    >>> model.predict([[3], [33]]).round(2)
    array([0., 1.])
    """
    if not isinstance(estimator, BoostedModel | BaseForest | BaseBag):
        raise TypeError(
            f"{type(estimator).__name__} cannot be fitted on Dask. The gradient boosters, the "
            "forests and the bags of ensemble_core can."
        )
    estimator._check_params()
    X = by_rows(X, "X")
    if y is None and estimator.__sklearn_tags__().target_tags.required:
        raise ValueError(f"{type(estimator).__name__} requires y to be passed, but y is None.")
    check_callbacks(estimator)
    if isinstance(estimator, BoostedModel):
        check_booster(estimator, fit_params)
    with open_session(client) as session:
        if isinstance(estimator, BoostedModel):
            estimator.fit(DaskInput(session, X, y, sample_weight, fit_params), None, **fit_params)
        else:
            fit_members(session, estimator, X, y, {"sample_weight": sample_weight, **fit_params})
    return estimator
