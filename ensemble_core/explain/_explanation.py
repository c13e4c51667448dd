"""Shapley values with the names and the data that shap's plots show."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data import DATE, Schema
from .._tree.model import classes_of
from .._utils.extras import require
from .._utils.typing import Floats
from ._shapley import explained
from ._votes import weighted_sums

_MISSING = "missing"


def _words(schema: Schema, column: int, known: NDArray[Any]) -> list[str]:
    if schema.kinds[column] == DATE:
        return [
            str(np.datetime64(round(seconds), "s")).removesuffix("T00:00:00") for seconds in known
        ]
    return [
        each if isinstance(each, str) else str(each).removesuffix(".0") for each in known.tolist()
    ]


def _shown(schema: Schema, features: Floats) -> NDArray[Any] | None:
    """Put each category's name in the place of its code."""
    coded = {column: known for column, known in enumerate(schema.categories) if known is not None}
    if not coded:
        return None
    shown = features.astype(object)
    for column, known in coded.items():
        words = np.array([*_words(schema, column, known), _MISSING], object)
        features[np.isnan(features[:, column]), column] = len(known)
        shown[:, column] = words[features[:, column].astype(np.intp)]
    return shown


def explanation(model: Any, X: Any) -> Any:
    """Return ``shap_values`` as a ``shap.Explanation``, which all of shap's plots take.

    Its ``data`` are the numbers that the model reads, and its ``display_data`` have the names of
    the categories. One that is missing, or that the model does not know, is "missing".

    Parameters
    ----------
    model, X
        As in :func:`shap_values`.

    Returns
    -------
    shap.Explanation of shape (rows, features)
        For two classes it explains the second. More classes or outputs add a last axis: plot one
        of them, as ``result[:, :, k]`` or by the class's name.

    Examples
    --------
    >>> import pandas as pd
    >>> from ensemble_core import DecisionTreeRegressor
    >>> from ensemble_core.explain import explanation
    >>> X = pd.DataFrame({"town": ["Oslo", "Lima"], "age": [30, 30]})
    >>> first = explanation(DecisionTreeRegressor().fit(X, [8, 2]), X)[0]
    >>> first.feature_names, first.display_data.tolist(), first.values.round(6).tolist()
    (['town', 'age'], ['Oslo', 30.0], [3.0, 0.0])
    """
    shap, sums = require("shap", "shap", "explanation"), weighted_sums(model, "explanation")
    values, base = explained(sums, X)
    values, view, classes = values[:, :, 0], sums.parts[0].view, classes_of(model)
    # An isolation forest would read an unseen category as its rarest.
    plain = {k: own._replace(unseen_code=None) for k, own in view.schema.options.items()}
    features = view.schema.with_options(plain).transform(X, view.owner) if plain else view.read(X)
    data = np.array(features if isinstance(features, np.ndarray) else features.toarray(), float)
    names, output_names = view.schema.names, None
    if values.shape[2] == 1 or [len(labels) for labels in classes] == [2]:
        values, base = values[:, :, -1], base[:, -1]
    elif len(classes) == 1:
        output_names = [str(label) for label in classes[0].tolist()]
    return shap.Explanation(
        values,
        base,
        data,
        display_data=_shown(view.schema, data),
        feature_names=[f"x[{k}]" for k in range(data.shape[1])]
        if names is None
        else names.tolist(),
        output_names=output_names,
    )
