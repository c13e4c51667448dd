"""Feature importances as bars, or as a picture."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._ensemble.boosted_model import BoostedModel
from .._ensemble.clone_ensemble import CloneEnsemble
from .._tree.model import TreeModel
from .._utils.params import ARRAY_LIKE, COUNT, NONE, Rule, check_params
from .._utils.typing import Floats
from ._axes import AXES, axes_for, count_on

_SHAPE = Rule(
    lambda value: (
        isinstance(value, Sequence) and len(value) in (2, 3) and all(map(COUNT.accepts, value))
    ),
    "(height, width) or (height, width, channels)",
)
_RULES = {
    "feature_names": ARRAY_LIKE | NONE,
    "top": COUNT | NONE,
    "image_shape": _SHAPE | NONE,
    "ax": AXES,
}
_LONGEST_NAME = 40
_INCHES_A_BAR = 0.24
_KINDS = {
    "split": "Number of splits",
    "weight": "Share of the splits",
    "cover": "Share of the cover",
}
_IMPURITIES = {"gini": "Gini impurity", "log_loss": "entropy", "poisson": "Poisson deviance"}


class _Importances(NamedTuple):
    """The numbers, their spread if they have one, any names, and what they measure."""

    values: Floats
    spread: Floats | None
    names: Any
    measure: str


def _measure_of(model: Any) -> str:
    """Say what a model's ``feature_importances_`` are."""
    if hasattr(model, "evals_result_") or hasattr(model, "importance_type"):  # a library's own
        kind = str(getattr(model, "importance_type", ""))
        return _KINDS.get(kind, "Importance by the splits' gain")
    if isinstance(model, BoostedModel):
        return "Share of the splits' total gain"
    if isinstance(model, CloneEnsemble):
        return _measure_of(model.estimator_)
    if isinstance(model, TreeModel) or hasattr(model, "criterion"):
        criterion = getattr(model, "criterion", "impurity")
        return f"Share of the fall in {_IMPURITIES.get(criterion, criterion).replace('_', ' ')}"
    return "Importance"


def _of_model(model: Any) -> tuple[Any, Any, str]:
    """Return a model's importances, names and measure. A pipeline's are its last step's."""
    check_is_fitted(model)
    last = model[-1] if isinstance(model, Pipeline) else model
    values = getattr(last, "feature_importances_", None)
    if values is None:
        raise TypeError(
            f"{type(last).__name__} has no feature_importances_. Pass the result of "
            "sklearn.inspection.permutation_importance in its place."
        )
    names = getattr(last, "feature_names_in_", None)
    if names is None and last is not model and len(model) > 1:
        try:
            names = model[:-1].get_feature_names_out()
        except AttributeError:  # some step does not name its columns
            names = None
    return values, names, _measure_of(last)


def _read(source: Any) -> _Importances:
    spread, names, measure = None, None, "Importance"
    if hasattr(source, "fit"):
        source, names, measure = _of_model(source)
    elif isinstance(source, Mapping) and "importances_mean" in source:
        spread, names = source.get("importances_std"), source.get("feature_names")
        source, measure = source["importances_mean"], "Fall in the score when shuffled"
    elif hasattr(source, "base_values"):  # a shap.Explanation
        sizes, names = np.abs(source.values).mean(axis=0), source.feature_names
        source, measure = sizes.reshape(len(sizes), -1).sum(axis=1), "Mean absolute SHAP value"
    elif isinstance(source, Mapping):
        source, names = list(source.values()), list(source)
    elif hasattr(source, "keys"):  # a pandas Series
        names = list(source.keys())
    values = np.asarray(source, np.float64)
    if values.ndim != 1 or not values.size:
        raise ValueError(f"Importances are one number a feature, but the shape is {values.shape}.")
    if np.isinf(values).any() or np.isnan(values).all():
        raise ValueError("The importances hold infinity, or nothing but NaN.")
    spread = None if spread is None else np.asarray(spread, np.float64)
    return _Importances(values, spread, names, measure)


def _shortened(name: Any) -> str:
    """Cut a long name in the middle, since generated names often differ only at their ends."""
    text, half = " ".join(str(name).split()), _LONGEST_NAME // 2
    return text if len(text) <= _LONGEST_NAME else f"{text[: half - 1]}…{text[-half:]}"


def _draw_bars(ax: Any, found: _Importances, top: int) -> Any:
    values, spread, names, measure = found
    order = np.argsort(-values, kind="stable")[:top]
    ax = axes_for(ax, "importances", 1.0 + _INCHES_A_BAR * max(len(order), 4))
    places = np.arange(len(order))
    errors = None if spread is None else spread[order]
    ax.barh(places, values[order], xerr=errors, error_kw={"linewidth": 1})
    ax.set_yticks(places, [_shortened(names[index]) for index in order], parse_math=False)
    ax.set_ylim(len(order) - 0.4, -0.6)
    if (values[order] - (0 if errors is None else errors) < 0).any():
        ax.axvline(0, color="grey", linewidth=0.8)
    label = measure if spread is None else f"{measure} ± s.d."
    if len(order) < len(values):
        label += f" (top {len(order)} of {len(values):,})"
    ax.set_xlabel(label)
    return ax


def _draw_picture(ax: Any, values: Floats, shape: Sequence[int], measure: str) -> Any:
    if np.prod(shape) != len(values):
        raise ValueError(f"image_shape={shape} does not hold the {len(values)} features.")
    pixels = values.reshape(shape[0], shape[1], -1).sum(axis=2)
    ax = axes_for(ax, "importances")
    colours: dict[str, Any] = {"cmap": "viridis", "vmin": 0, "vmax": np.nanmax(pixels) or 1}
    if (pixels < 0).any():
        reach = np.nanmax(np.abs(pixels))
        colours = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach}
    ax.figure.colorbar(ax.imshow(pixels, **colours), ax=ax, label=textwrap.fill(measure, 28))
    count_on(ax.xaxis)
    count_on(ax.yaxis)
    return ax


def importances(
    source: Any,
    *,
    feature_names: Iterable[str] | None = None,
    top: int | None = 20,
    image_shape: Sequence[int] | None = None,
    ax: Any = None,
) -> Any:
    """Draw feature importances as bars, the largest first, or as a picture of the pixels.

    Parameters
    ----------
    source : estimator, Bunch, mapping or array-like
        A fitted model with ``feature_importances_``, or a pipeline that ends in one; permutation
        importances, whose standard deviation is drawn too; an ``explain.explanation``; or one
        number for each feature. The axis says which of these measures it is.
    feature_names : array-like of str or None, default=None
        The bars' labels. By default, the names that ``source`` knows.
    top : int or None, default=20
        The most bars to draw; None is all.
    image_shape : tuple of int or None, default=None
        ``(height, width)`` or ``(height, width, channels)``, if the features are an image's
        pixels, row by row. All are then drawn as a picture, with the channels added up.
    ax : matplotlib Axes or None, default=None
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> ax = importances({"age": 0.2, "income": 0.8}, ax=Figure().subplots())
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['income', 'age']
    """
    check_params("importances", _RULES, locals())
    found = _read(source)
    values, names = found.values, found.names
    if image_shape is not None:
        if feature_names is not None:
            raise ValueError("A picture has no labels: give feature_names or image_shape.")
        return _draw_picture(ax, values, image_shape, found.measure)
    names = names if feature_names is None else feature_names
    names = [f"x[{index}]" for index in range(len(values))] if names is None else list(names)
    if len(names) != len(values):
        raise ValueError(f"feature_names has {len(names)} names for {len(values)} features.")
    return _draw_bars(ax, found._replace(names=names), top or len(values))
