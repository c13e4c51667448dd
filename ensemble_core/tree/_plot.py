"""A tree drawn with matplotlib."""

from collections import defaultdict
from itertools import pairwise
from typing import Any

from numpy.typing import ArrayLike

from .._utils.docstrings import with_parameters
from .._utils.extras import require
from .._utils.params import NONE, check_params, real
from ._node_labels import BOX_RULES, LABEL_PARAM_DOCS, NodeLabels

_RULES = {**BOX_RULES, "fontsize": real(0.0) | NONE}
_PARAM_DOCS = {
    **LABEL_PARAM_DOCS,
    "ax": ("matplotlib Axes or None", "Where to draw; by default the current axes. It is cleared."),
    "fontsize": ("float or None", "By default, the largest at which no boxes overlap."),
}
_LARGEST_FONT = 14


def _columns(labels: NodeLabels, nodes: list[int]) -> dict[int, float]:
    """Push each pair of branches together until two boxes of one row are one column apart."""
    outlines: dict[int, list[tuple[float, float]]] = {}  # each row's extent, from the top down
    shifts = {0: 0.0}
    for node in reversed(nodes):
        if labels.is_end(node):
            outlines[node] = [(0.0, 0.0)]
            continue
        children = node + 1, int(labels.tree.children_right[node])
        left, right = (outlines.pop(child) for child in children)
        half = (1 + max(a[1] - b[0] for a, b in zip(left, right, strict=False))) / 2
        shifts[children[0]], shifts[children[1]] = -half, half
        left = [(low - half, high - half) for low, high in left]
        right = [(low + half, high + half) for low, high in right]
        both = [(a[0], b[1]) for a, b in zip(left, right, strict=False)]
        outlines[node] = [(0.0, 0.0), *both, *left[len(both) :], *right[len(both) :]]
    for node, parent in labels.nodes():
        shifts[node] += 0 if parent is None else shifts[parent]
    leftmost = min(shifts.values())
    return {node: shift - leftmost for node, shift in shifts.items()}


def _fit_font(ax: Any, drawn: list[Any], n_rows: int) -> float:
    """Return the size at which each box clears its neighbours in its row, and the edges."""
    ax.figure.draw_without_rendering()
    room = ax.get_window_extent()
    extents = [box.get_bbox_patch().get_window_extent() for box in drawn]
    edges = [(0.0, 0.0), (1.0, 0.0)]  # as boxes of no width
    rows: dict[float, list[tuple[float, float]]] = defaultdict(edges.copy)
    for box, extent in zip(drawn, extents, strict=True):
        centre, height = box.get_position()
        rows[height].append((centre, extent.width / room.width))
    neighbours = (pair for row in rows.values() for pair in pairwise(sorted(row)))
    across = min(2 * (b[0] - a[0]) / (a[1] + b[1]) for a, b in neighbours)
    down = room.height / n_rows / max(extent.height for extent in extents)
    return min(_LARGEST_FONT, drawn[0].get_fontsize() * min(0.92 * across, 0.75 * down))


@with_parameters(_PARAM_DOCS)
def plot_tree(
    decision_tree: Any,
    *,
    max_depth: int | None = None,
    feature_names: ArrayLike | None = None,
    class_names: ArrayLike | bool | None = None,
    label: str = "all",
    filled: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rounded: bool = False,
    precision: int = 3,
    ax: Any = None,
    fontsize: float | None = None,
    show_missing: bool | str = "auto",
) -> list[Any]:
    """Draw a tree, and return its annotations. Rows that meet a box's condition go left.

    Parameters
    ----------
    {parameters}

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from ensemble_core import DecisionTreeRegressor, plot_tree
    >>> tree = DecisionTreeRegressor().fit([[0], [1]], [5, 7])
    >>> plot_tree(tree, ax=Figure().subplots())[0].get_text().splitlines()
    ['x[0] <= 0.5', 'squared_error = 1.0', 'samples = 2', 'value = 6.0']
    """
    check_params("plot_tree", _RULES, locals())
    labels = NodeLabels(dict(locals()))
    ax = require("matplotlib.pyplot", "plot", "plot_tree").gca() if ax is None else ax
    ax.clear()
    ax.set_axis_off()
    parents = dict(labels.nodes())
    columns = _columns(labels, list(parents))
    n_columns, n_rows = max(columns.values()) + 1, labels.depths[list(parents)].max() + 1
    places = {
        node: ((column + 0.5) / n_columns, 1 - (labels.depths[node] + 0.5) / n_rows)
        for node, column in columns.items()
    }
    common = {
        "xycoords": "axes fraction",
        "fontsize": fontsize,
        "parse_math": False,
    }
    drawn, annotations = [], []
    for node, parent in parents.items():
        colour = labels.colour(node) if filled or labels.is_cut_off(node) else ax.get_facecolor()
        box = ax.annotate(
            labels.text(node),
            places[node if parent is None else parent],
            places[node],
            ha="center",
            va="center",
            zorder=n_rows + 3 - labels.depths[node],  # a parent hides the start of its arrows
            bbox={"facecolor": colour, "boxstyle": "round" if rounded else "square"},
            arrowprops=None if parent is None else {"arrowstyle": "<-"},
            **common,
        )
        drawn.append(box)
        annotations.append(box)
        if parent == 0:
            middle = [(a + b) / 2 for a, b in zip(places[0], places[node], strict=True)]
            text, side = ("True   ", "right") if node == 1 else ("   False", "left")
            annotations.append(ax.annotate(text, middle, ha=side, va="center", **common))
    if fontsize is None:
        size = max(1.0, _fit_font(ax, drawn, n_rows))
        for annotation in annotations:
            annotation.set_fontsize(size)
    return annotations
