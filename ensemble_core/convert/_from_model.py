"""Find out whose model this is."""

import os
from typing import Any

from ..compat import lightgbm, xgboost
from . import _libraries, _sklearn

_BY_PACKAGE = {
    "xgboost": _libraries.from_xgboost,
    "lightgbm": _libraries.from_lightgbm,
    "catboost": _libraries.from_catboost,
    "sklearn": _sklearn.from_sklearn,
}


def from_model(model_or_path: Any) -> Any:
    """Return our own fitted estimator, which predicts what another library's model does.

    Parameters
    ----------
    model_or_path : fitted model or path
        A booster or an estimator of XGBoost, LightGBM or CatBoost; a ``Booster`` of ``compat``; a
        tree, a forest or a gradient booster of scikit-learn; or a file: XGBoost's JSON or UBJSON,
        LightGBM's text or CatBoost's JSON. A file needs none of those libraries.

    Returns
    -------
    estimator
        For scikit-learn's, our class of the same name. For the others, the classifier, regressor
        or ranker of ``ensemble_core.compat`` that suits the objective.

    Raises
    ------
    ValueError
        If a file is damaged, or if the model has a part that cannot be exact here, such as linear
        leaves or CatBoost's category counters.

    Examples
    --------
    >>> from sklearn.ensemble import RandomForestRegressor
    >>> ours = from_model(RandomForestRegressor(bootstrap=False).fit([[0], [1]], [5, 7]))
    >>> type(ours).__module__.partition(".")[0], ours.predict([[1]])
    ('ensemble_core', array([7.]))
    """
    if isinstance(model_or_path, str | os.PathLike):
        return _libraries.from_file(model_or_path)
    if isinstance(model_or_path, xgboost.Booster | lightgbm.Booster):
        return _libraries.from_own_booster(model_or_path)
    packages = [kind.__module__.partition(".")[0] for kind in type(model_or_path).__mro__]
    known = [name for name in packages if name in _BY_PACKAGE]
    if not known or "ensemble_core" in packages:
        raise TypeError(
            "from_model takes a path, or a fitted model of XGBoost, LightGBM, CatBoost or "
            f"scikit-learn, not {type(model_or_path).__name__} (from {packages[0]})."
        )
    return _BY_PACKAGE[known[0]](model_or_path)
