"""A tree drawn with matplotlib."""

import re
from collections import defaultdict
from itertools import pairwise, product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._utils.docstrings import with_parameters
from .._utils.extras import require
from .._utils.params import NONE, check_params, real
from ._node_labels import BOX_RULES, LABEL_PARAM_DOCS, NodeLabels

_RULES = {**BOX_RULES, "fontsize": real(0.0) | NONE}
_PARAM_DOCS = {
    **LABEL_PARAM_DOCS,
    "ax": (
        "matplotlib Axes or None",
        "Where to draw; it is cleared. By default the current axes or, if no figure is open, a new "
        "one that is large enough to read.",
    ),
    "fontsize": ("float or None", "By default, the largest at which no boxes overlap."),
}
_LARGEST_FONT, _READABLE_FONT = 14, 9
_LARGEST_FIGURE = 20, 12  # inches
_RELATION = re.compile(r" (?=<= |(?:not )?in \{|or missing$)|(?<=,) (?=[^{]*\})", re.MULTILINE)
_LINE = 20  # characters
Places = dict[int, tuple[float, float]]  # of each node's box, as fractions of the axes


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


def _places(labels: NodeLabels, nodes: list[int], is_staggered: bool = False) -> Places:
    """Give each depth a row. If it ``is_staggered``, every other box of the last moves down."""
    columns, rows = _columns(labels, nodes), {node: labels.depths[node] for node in nodes}
    deepest = max(rows.values())
    for node in [node for node in nodes if rows[node] == deepest][1::2] if is_staggered else ():
        rows[node] += 1
    margin = 1.0 if is_staggered else 0.5
    width, height = max(columns.values()) + 2 * margin, max(rows.values()) + 1
    return {n: ((columns[n] + margin) / width, 1 - (rows[n] + 0.5) / height) for n in nodes}


def _wrapped(text: str) -> str:
    """Break the long lines of a condition, but never within a name or a number."""
    lines = []
    for line in text.splitlines():
        first, *rest = _RELATION.split(line)
        lines.append(first)
        for part in rest:
            joined = f"{lines[-1]} {part}"
            lines[-1:] = [joined] if len(joined) <= _LINE else [lines[-1], part]
    return "\n".join(lines)


def _take_the_margins(ax: Any) -> None:
    """Let a figure's only subplot use the room of the ticks, and leave that of a title."""
    figure, place = ax.figure, ax.get_subplotspec()
    is_whole = place is not None and place.get_geometry()[:2] == (1, 1)
    if is_whole and figure.axes == [ax] and figure.figure.get_layout_engine() is None:
        ax.set_position((0.01, 0.01, 0.98, 0.91))


def _sizes(ax: Any, texts: dict[int, str]) -> dict[int, Any]:
    """Return each box's width and height at the readable font, as fractions of the axes."""
    probe = ax.text(0, 0, "", fontsize=_READABLE_FONT, parse_math=False)
    padding, sizes = 0.6 * _READABLE_FONT * ax.figure.dpi / 72, {}
    for node, text in texts.items():
        probe.set_text(text)
        sizes[node] = (probe.get_window_extent().size + padding) / ax.get_window_extent().size
    probe.remove()
    return sizes


def _room(places: Places, sizes: dict[int, Any]) -> tuple[float, float]:
    """Return how many times wider, and taller, the boxes could be and still clear one another."""
    edges = [(0.0, 0.0), (1.0, 0.0)]  # as boxes of no width
    rows: dict[float, list[tuple[float, float]]] = defaultdict(edges.copy)
    for node, (centre, height) in places.items():
        rows[height].append((centre, sizes[node][0]))
    neighbours = (pair for row in rows.values() for pair in pairwise(sorted(row)))
    across = min(2 * (b[0] - a[0]) / (a[1] + b[1]) for a, b in neighbours)
    return 0.95 * across, 0.85 / len(rows) / max(size[1] for size in sizes.values())


def _arrange(
    ax: Any, labels: NodeLabels, texts: dict[int, str], may_grow: bool
) -> tuple[Places, dict[int, str], float]:
    """Return the places, the texts and the font. If that is too small, try tighter layouts."""
    ax.figure.draw_without_rendering()
    places, sizes = _places(labels, list(texts)), _sizes(ax, texts)
    if may_grow:
        inches = ax.figure.get_size_inches()
        needed = np.minimum(inches / _room(places, sizes), _LARGEST_FIGURE)
        ax.figure.set_size_inches(np.maximum(inches, needed))
        sizes = _sizes(ax, texts)
    room = min(_room(places, sizes))
    if room < 0.9:
        narrow = {node: _wrapped(text) for node, text in texts.items()}
        layouts = places, _places(labels, list(texts), is_staggered=True)
        for layout, (words, own) in product(
            layouts, [(texts, sizes), (narrow, _sizes(ax, narrow))]
        ):
            if min(_room(layout, own)) > 1.05 * room:
                places, texts, room = layout, words, min(_room(layout, own))
    return places, texts, min(max(1.0, _READABLE_FONT * room), _LARGEST_FONT)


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
    fill_colors: ArrayLike | None = None,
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
    is_new = False
    if ax is None:
        pyplot = require("matplotlib.pyplot", "plot", "plot_tree")
        is_new, ax = not pyplot.get_fignums(), pyplot.gca()
    _take_the_margins(ax)
    ax.clear()
    ax.set_axis_off()
    parents = dict(labels.nodes())
    texts = {node: labels.text(node) for node in parents}
    if fontsize is None:
        places, texts, fontsize = _arrange(ax, labels, texts, is_new)
    else:
        places = _places(labels, list(parents))
    common = {
        "xycoords": "axes fraction",
        "fontsize": fontsize,
        "parse_math": False,
    }
    annotations = []
    for node, parent in parents.items():
        colour = labels.colour(node) if filled or labels.is_cut_off(node) else ax.get_facecolor()
        box = ax.annotate(
            texts[node],
            places[node if parent is None else parent],
            places[node],
            ha="center",
            va="center",
            zorder=3 + places[node][1],  # a parent hides the start of its arrows
            bbox={"facecolor": colour, "boxstyle": "round" if rounded else "square"},
            arrowprops=None if parent is None else {"arrowstyle": "<-"},
            **common,
        )
        annotations.append(box)
        if parent == 0:
            middle = [(a + b) / 2 for a, b in zip(places[0], places[node], strict=True)]
            text, side = ("True  ", "right") if node == 1 else ("  False", "left")
            annotations.append(ax.annotate(text, middle, ha=side, va="center", **common))
    return annotations
