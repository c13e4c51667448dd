"""Apply a fitted model to each partition of a Dask collection."""

from typing import Any

import dask
import dask.array as da
import numpy as np
from sklearn.utils.validation import check_is_fitted

from ._partitions import blocks, by_rows, count_rows, cut
from ._session import lost_input_reported, whole

_METHODS = ("predict", "predict_proba", "predict_log_proba", "decision_function", "score_samples")


def _first_answer(X: Any, model: Any, method: str) -> Any:
    return getattr(model, method)(cut(X, 0, 1)) if count_rows(X) else None


def _answers(X: Any, model: Any, method: str, pattern: Any) -> Any:
    return getattr(model, method)(X) if count_rows(X) else pattern


def _as_frame(X: Any, model: Any, method: str, pattern: Any) -> Any:
    import pandas as pd

    values = _answers(X, model, method, pattern)
    if values.ndim == 1:
        return pd.Series(values, index=X.index, name=method, dtype=pd.Series(pattern).dtype)
    classes = getattr(model, "classes_", ())
    is_by_class = method != "predict" and len(classes) == values.shape[1]
    return pd.DataFrame(values, index=X.index, columns=classes if is_by_class else None)


def predict(model: Any, X: Any, method: str = "predict") -> Any:
    """Return a model's predictions for a Dask array or frame, as a lazy collection.

    One row is predicted at once, so that a table that the model cannot read fails here.

    Parameters
    ----------
    model : fitted estimator
    X : Dask array or frame
    method : {"predict", "predict_proba", "predict_log_proba", "decision_function", "score_samples"}

    Returns
    -------
    Dask array, series or frame
        Partitioned like ``X``, and with its index. A frame has a column for each class or output.

    Examples
    --------
    >>> import dask.array as da
    >>> from ensemble_core import DecisionTreeRegressor
    >>> from ensemble_core.dask import predict
    >>> model = DecisionTreeRegressor().fit([[0], [1]], [5, 7])
    >>> predict(model, da.from_array([[0], [1], [1]], chunks=2)).compute()
    array([5., 7., 7.])
    """
    if method not in _METHODS or not hasattr(model, method):
        offered = [name for name in _METHODS if hasattr(model, name)]
        raise ValueError(f"method must be one of {offered} for this model, not {method!r}.")
    check_is_fitted(model)
    X, shared = by_rows(X, "X"), whole(model)
    answers = (dask.delayed(_first_answer)(part, shared, method).compute() for part in blocks(X))
    with lost_input_reported():
        first = next((answer for answer in answers if answer is not None), None)
    if first is None:
        raise ValueError("X has no rows to predict.")
    if not isinstance(first, np.ndarray):
        raise ValueError(f"{method} gives a {type(first).__name__} here, which Dask cannot hold.")
    pattern = first[:0]
    if not isinstance(X, da.Array):
        meta = _as_frame(X._meta, model, method, pattern)
        return X.map_partitions(_as_frame, shared, method, pattern, meta=meta)
    return da.blockwise(
        _answers, "ik"[: first.ndim], X, "ij", shared, None, method, None, whole(pattern), None,
        new_axes=dict(zip("k", first.shape[1:], strict=False)), concatenate=True, meta=pattern,
    )  # fmt: skip
