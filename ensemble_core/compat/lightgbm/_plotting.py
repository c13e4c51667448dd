"""LightGBM's plots."""

from typing import Any

import numpy as np

from ..._utils.extras import require
from .._parameters import listed, look_up
from .._plotting import axes_of, decorated, draw_importances, draw_tree, numbered_tree
from . import _dump
from ._booster import Booster


def _booster_of(model: Any) -> Booster:
    booster = model.booster_ if hasattr(type(model), "booster_") else model
    if not isinstance(booster, Booster):
        raise TypeError(f"A Booster or an LGBMModel is needed here, not a {type(model).__name__}.")
    return booster


def _rounded(value: Any, precision: int | None) -> str:
    return (
        f"{value:.{precision}f}"
        if isinstance(value, float) and precision is not None
        else str(value)
    )


def plot_importance(
    booster: Any,
    ax: Any = None,
    height: float = 0.2,
    xlim: Any = None,
    ylim: Any = None,
    title: str | None = "Feature importance",
    xlabel: str | None = "Feature importance",
    ylabel: str | None = "Features",
    importance_type: str = "auto",
    max_num_features: int | None = None,
    ignore_zero: bool = True,
    figsize: Any = None,
    dpi: int | None = None,
    grid: bool = True,
    precision: int | None = 3,
    **kwargs: Any,
) -> Any:
    """Draw the importances of a booster or an estimator as bars, and return the axes.

    ``kwargs`` go to matplotlib's ``barh``.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> import ensemble_core.compat.lightgbm as lgb
    >>> model = lgb.LGBMRegressor().fit([[0, 5], [1, 5]] * 20, [2, 4] * 20)
    >>> len(plot_importance(model, Figure().subplots()).patches)
    1
    """
    own = _booster_of(booster)
    kind = (
        getattr(booster, "importance_type", "split")
        if importance_type == "auto"
        else importance_type
    )
    pairs = zip(own.feature_name(), own.feature_importance(kind).tolist(), strict=True)
    values = {name: value for name, value in pairs if value or not ignore_zero}
    ax = axes_of(ax, "plot_importance", figsize=figsize, dpi=dpi)
    draw_importances(
        ax, values, max_num_features, lambda v: _rounded(v, precision), height=height, **kwargs
    )
    xlabel = xlabel and xlabel.replace("@importance_type@", kind)
    return decorated(ax, grid, xlim=xlim, ylim=ylim, title=title, xlabel=xlabel, ylabel=ylabel)


def plot_split_value_histogram(
    booster: Any,
    feature: int | str,
    bins: Any = None,
    ax: Any = None,
    width_coef: float = 0.8,
    xlim: Any = None,
    ylim: Any = None,
    title: str | None = "Split value histogram for feature with @index/name@ @feature@",
    xlabel: str | None = "Feature split value",
    ylabel: str | None = "Count",
    figsize: Any = None,
    dpi: int | None = None,
    grid: bool = True,
    **kwargs: Any,
) -> Any:
    """Draw a histogram of a feature's thresholds, and return the axes.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> import ensemble_core.compat.lightgbm as lgb
    >>> model = lgb.LGBMRegressor().fit([[0], [1]] * 20, [2, 4] * 20)
    >>> len(plot_split_value_histogram(model, 0, ax=Figure().subplots()).patches)
    1
    """
    counts, edges = _booster_of(booster).get_split_value_histogram(feature, bins)
    if not counts.any():
        raise ValueError(f"No tree splits on the feature {feature!r}.")
    ax = axes_of(ax, "plot_split_value_histogram", figsize=figsize, dpi=dpi)
    ax.bar((edges[1:] + edges[:-1]) / 2, counts, width_coef * np.diff(edges), **kwargs)
    kind = "name" if isinstance(feature, str) else "index"
    title = title and title.replace("@feature@", str(feature)).replace("@index/name@", kind)
    return decorated(ax, grid, xlim=xlim, ylim=ylim, title=title, xlabel=xlabel, ylabel=ylabel)


def plot_metric(
    booster: Any,
    metric: str | None = None,
    dataset_names: Any = None,
    ax: Any = None,
    xlim: Any = None,
    ylim: Any = None,
    title: str | None = "Metric during training",
    xlabel: str | None = "Iterations",
    ylabel: str | None = "@metric@",
    figsize: Any = None,
    dpi: int | None = None,
    grid: bool = True,
) -> Any:
    """Draw a metric by round, from an estimator or the dict of ``record_evaluation``.

    By default it is the last metric, on every set. The axes are returned.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> plot_metric({"own": {"l2": [3, 2, 1]}}, ax=Figure().subplots()).get_ylabel()
    'l2'
    """
    if not isinstance(booster, dict) and not hasattr(type(booster), "booster_"):
        raise TypeError("plot_metric takes an LGBMModel, or the dict that record_evaluation fills.")
    history = booster if isinstance(booster, dict) else booster.evals_result_
    if not history:
        raise ValueError("There are no results to draw: the fit had no evaluation set.")
    sets = {
        name: look_up(history, "dataset_names", name) for name in listed(dataset_names) or history
    }
    metric = metric or list(next(iter(sets.values())))[-1]
    ax = axes_of(ax, "plot_metric", figsize=figsize, dpi=dpi)
    for name, records in sets.items():
        ax.plot(look_up(records, "metric", metric), label=name)
    ax.legend()
    ylabel = ylabel and ylabel.replace("@metric@", metric)
    return decorated(ax, grid, xlim=xlim, ylim=ylim, title=title, xlabel=xlabel, ylabel=ylabel)


def _label(
    record: _dump.Record, names: list[str], show_info: list[str], precision: int | None, most: int
) -> str:
    if "split_index" not in record:
        head = f"leaf {record.get('leaf_index', 0)}: {_rounded(record['leaf_value'], precision)}"
    elif record["decision_type"] == "<=":
        head = f"{names[record['split_feature']]} ≤ {_rounded(record['threshold'], precision)}"
    else:
        codes = record["threshold"].split("||")
        shown = "||".join(codes[:most] + ["…"] * (len(codes) > most))
        head = f"{names[record['split_feature']]} = {shown}"
    lines = [
        f"{name.partition('_')[2]}: {_rounded(record[name], precision)}"
        for name in show_info
        if name in record
    ]
    return r"\n".join([head, *lines])


def create_tree_digraph(
    booster: Any,
    tree_index: int = 0,
    show_info: Any = None,
    precision: int | None = 3,
    orientation: str = "horizontal",
    example_case: Any = None,
    max_category_values: int = 10,
    **kwargs: Any,
) -> Any:
    """Return one tree as a ``graphviz.Digraph``, which takes the ``kwargs``.

    ``show_info`` names entries of ``dump_model``'s nodes, or "data_percentage". The path of the
    one row of ``example_case`` is blue.

    Examples
    --------
    >>> import ensemble_core.compat.lightgbm as lgb
    >>> model = lgb.LGBMRegressor().fit([[0], [1]] * 20, [2, 4] * 20)
    >>> "Column_0 ≤ 0.500" in create_tree_digraph(model).source
    True
    """
    own = _booster_of(booster)
    graph = require("graphviz", "graphviz", "create_tree_digraph").Digraph(**kwargs)
    own._leaf(tree_index, 0)
    round_, output = divmod(tree_index, own.num_model_per_iteration())
    nodes = list(_dump.walk(own.dump_model(1, round_)["tree_info"][output]["tree_structure"]))
    path = set()
    if example_case is not None:
        path.add(f"0-L{own.predict(example_case, round_, 1, pred_leaf=True)[0, output]}")
        for record, parent, _ in nodes[::-1]:
            path |= {_dump.node_name(parent, 0)} if _dump.node_name(record, 0) in path else set()  # type: ignore[arg-type]
    graph.attr(rankdir="LR" if orientation == "horizontal" else "TB")
    counts = [record.get("internal_count") or record.get("leaf_count", 0) for record, _, _ in nodes]
    for (record, parent, _), count in zip(nodes, counts, strict=True):
        name = _dump.node_name(record, 0)
        shown = record | {"data_percentage": 100 * count / max(counts[0], 1)}
        label = _label(shown, own.feature_name(), listed(show_info), precision, max_category_values)
        colour = "blue" if name in path else "black"
        graph.node(name, label, shape="box" if "split_index" in record else "ellipse", color=colour)
        if parent is not None:
            graph.edge(
                _dump.node_name(parent, 0),
                name,
                "yes" if parent["left_child"] is record else "no",
                color=colour,
            )
    return graph


def plot_tree(
    booster: Any,
    ax: Any = None,
    tree_index: int = 0,
    figsize: Any = None,
    dpi: int | None = None,
    show_info: Any = None,
    precision: int | None = 3,
    **styles: Any,
) -> Any:
    """Draw one tree as ``ensemble_core.plot_tree`` does, and return the axes.

    That needs no Graphviz. ``show_info`` and the ``styles`` are for ``create_tree_digraph``.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> import ensemble_core.compat.lightgbm as lgb
    >>> model = lgb.LGBMRegressor().fit([[0], [1]] * 20, [2, 4] * 20)
    >>> ax = plot_tree(model, Figure().subplots())
    >>> any("Column_0 <=" in text.get_text() for text in ax.texts)
    True
    """
    own = _booster_of(booster)
    nodes = numbered_tree(own._model, tree_index)
    ax = axes_of(ax, "plot_tree", figsize=figsize, dpi=dpi)
    return draw_tree(
        own._model, nodes, own.feature_name(), ax, precision=6 if precision is None else precision
    )
