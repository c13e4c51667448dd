"""XGBoost's plots."""

from typing import Any

from ..._utils.extras import require
from .._plotting import axes_of, decorated, draw_importances, draw_tree, numbered_tree
from . import _dump
from ._booster import Booster


def _booster_of(model: Any) -> Booster:
    booster = model.get_booster() if hasattr(model, "get_booster") else model
    if not isinstance(booster, Booster):
        raise TypeError(f"A Booster or an XGBModel is needed here, not a {type(model).__name__}.")
    return booster


def plot_importance(
    booster: Any,
    ax: Any = None,
    height: float = 0.2,
    xlim: Any = None,
    ylim: Any = None,
    title: str | None = "Feature importance",
    xlabel: str | None = "Importance score",
    ylabel: str | None = "Features",
    fmap: Any = "",
    importance_type: str = "weight",
    max_num_features: int | None = None,
    grid: bool = True,
    show_values: bool = True,
    values_format: str = "{v}",
    **kwargs: Any,
) -> Any:
    """Draw ``get_score`` of a booster or an estimator, or a dict, as bars, and return the axes.

    ``kwargs`` go to matplotlib's ``barh``.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> len(plot_importance({"age": 3, "town": 1}, Figure().subplots()).patches)
    2
    """
    values = (
        booster
        if isinstance(booster, dict)
        else _booster_of(booster).get_score(fmap, importance_type)
    )
    ax = axes_of(ax, "plot_importance")
    label = show_values and (lambda v: values_format.format(v=v))
    draw_importances(ax, values, max_num_features, label, height=height, **kwargs)
    return decorated(ax, grid, xlim=xlim, ylim=ylim, title=title, xlabel=xlabel, ylabel=ylabel)


def to_graphviz(
    booster: Any,
    fmap: Any = "",
    num_trees: int | None = None,
    *,
    with_stats: bool = False,
    tree_idx: int = 0,
    **options: Any,
) -> Any:
    """Return one tree as a ``graphviz.Source``.

    ``num_trees`` is the older name of ``tree_idx``. ``options`` are ``rankdir``, ``yes_color``,
    ``no_color``, ``condition_node_params``, ``leaf_node_params``, or attributes of the graph.

    Examples
    --------
    >>> import ensemble_core.compat.xgboost as xgb
    >>> "f0<" in to_graphviz(xgb.XGBRegressor().fit([[0], [1]], [2, 4])).source
    True
    """
    graphviz, own = require("graphviz", "graphviz", "to_graphviz"), _booster_of(booster)
    trees = _dump.tree_records(own._model, own._names(fmap), with_stats)
    return graphviz.Source(
        _dump.as_dot(trees[tree_idx if num_trees is None else num_trees], **options)
    )


def plot_tree(
    booster: Any,
    fmap: Any = "",
    num_trees: int | None = None,
    rankdir: str | None = None,
    ax: Any = None,
    *,
    with_stats: bool = False,
    tree_idx: int = 0,
    **styles: Any,
) -> Any:
    """Draw one tree as ``ensemble_core.plot_tree`` does, and return the axes.

    That needs no Graphviz, whose ``rankdir`` and ``styles`` therefore change nothing.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> import ensemble_core.compat.xgboost as xgb
    >>> ax = plot_tree(xgb.XGBRegressor().fit([[0], [1]], [2, 4]), ax=Figure().subplots())
    >>> any("f0 <=" in text.get_text() for text in ax.texts)
    True
    """
    own = _booster_of(booster)
    nodes = numbered_tree(own._model, tree_idx if num_trees is None else num_trees)
    return draw_tree(own._model, nodes, own._names(fmap), axes_of(ax, "plot_tree"))
