"""What the libraries' plotting functions share."""

from collections.abc import Mapping
from typing import Any

from .._formats.model import LibraryModel
from .._formats.nodes import Nodes, arrays_of
from .._tree.structure import Tree
from .._utils.extras import require
from ..tree import DecisionTreeRegressor, plot_tree


def axes_of(ax: Any, caller: str, **figure: Any) -> Any:
    """Return the given axes, or those of a new figure."""
    return ax or require("matplotlib.pyplot", "plot", caller).subplots(**figure)[1]


def decorated(ax: Any, grid: bool, **settings: Any) -> Any:
    """Set those limits and labels that are not None."""
    ax.set(**{name: value for name, value in settings.items() if value is not None})
    ax.grid(grid)
    return ax


def draw_importances(
    ax: Any, values: Mapping[str, float], most: int | None, label: Any, **options: Any
) -> None:
    """Draw a bar for each of the ``most`` important features, with any ``label(value)``."""
    if not values:
        raise ValueError("There are no importances to draw: the model has no splits.")
    ranked = sorted(values.items(), key=lambda pair: pair[1])[-most if most and most > 0 else 0 :]
    names, widths = zip(*ranked, strict=True)
    ax.barh(range(len(names)), widths, align="center", **options)
    for place, width in enumerate(widths if label else ()):
        ax.annotate(label(width), (width, place), (3, 0), textcoords="offset points", va="center")
    ax.set_yticks(range(len(names)), names)
    ax.set(xlim=(0, 1.1 * max(widths) or 1), ylim=(-1, len(names)))


def draw_tree(model: LibraryModel, nodes: Nodes, names: list[str], ax: Any, **options: Any) -> Any:
    """Draw one of ``model.trees`` with our own ``plot_tree``, which needs no Graphviz."""
    schema = model.schema
    tree = Tree(arrays_of(nodes, schema.n_features)[0], schema.n_features)
    estimator = DecisionTreeRegressor()._set_fitted(tree, schema)
    plot_tree(estimator, feature_names=names, impurity=False, ax=ax, **options)
    return ax


def numbered_tree(model: LibraryModel, index: int) -> Nodes:
    """Return a tree by its place in the libraries' lists."""
    trees = [
        nodes
        for round_ in range(model.n_rounds)
        for _, nodes, _ in sorted(model.trees(round_), key=lambda each: each[0])
    ]
    if not 0 <= index < len(trees):
        raise IndexError(f"There is no tree {index} among {len(trees)}.")
    return trees[index]
