"""The text and the colour of each node's box, for Graphviz and for matplotlib."""

import colorsys
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from .._tree.model import classes_of
from .._utils.extras import require
from .._utils.params import ARRAY_LIKE, BOOLEAN, NONE, integer, one_of
from ._conditions import EXPORT_PARAM_DOCS, EXPORT_RULES, Conditions, fitted_tree, names_for

BOX_RULES = {
    **EXPORT_RULES,
    "class_names": ARRAY_LIKE | BOOLEAN | NONE,
    "fill_colors": ARRAY_LIKE | NONE,
    "label": one_of("all", "root", "none"),
    "precision": integer(0),
    **dict.fromkeys(("filled", "impurity", "node_ids", "proportion", "rounded"), BOOLEAN),
}
LABEL_PARAM_DOCS = {
    **EXPORT_PARAM_DOCS,
    "class_names": (
        "array-like of str, bool or None",
        "A name for each of ``classes_``, or True for their positions, to show each node's class.",
    ),
    "label": ('{"all", "root", "none"}', "Which boxes say what their numbers are."),
    "filled": ("bool", "Colour each box by its class and purity, or by its value."),
    "fill_colors": ("list or None", "One of matplotlib's colours for each class, if ``filled``."),
    "impurity": ("bool", "Whether to show impurities."),
    "node_ids": ("bool", "Whether to show the nodes' numbers."),
    "proportion": ("bool", "Show rows and classes as shares, not as counts."),
    "rounded": ("bool", "Whether boxes have round corners."),
    "precision": ("int", "The digits after the point."),
}
CUT_OFF, CUT_OFF_COLOUR = "(...)", "#C0C0C0"
_MOST_CATEGORIES = 6
_SET_WIDTH = 40
_FIRST_HUE = 25


def _class_colours(given: Any, tree: Any) -> list[tuple[float, float, float]]:
    """Return the red, green and blue of each class; by default, of evenly spaced hues."""
    n_classes = tree.n_classes[0]
    if given is None:
        hues = (int(_FIRST_HUE + 360 * k / n_classes) % 360 for k in range(n_classes))
        return [colorsys.hsv_to_rgb(hue / 360, 0.75, 0.9) for hue in hues]
    if len(given) != n_classes:
        raise ValueError(f"fill_colors has {len(given)} colours for {n_classes} classes.")
    return list(map(require("matplotlib.colors", "plot", "fill_colors").to_rgb, given))


class NodeLabels:
    """Reads the options that ``export_graphviz`` and ``plot_tree`` have in common."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        estimator = options["decision_tree"]
        self.tree = tree = fitted_tree(estimator)
        self._options = options
        self._criterion = getattr(estimator, "_impurity_name", estimator.criterion)
        self._has_classes = bool(classes_of(estimator))
        names = names_for(estimator, options["feature_names"], "x[{}]")
        if len(names) != tree.n_features:
            raise ValueError(
                f"Length of feature_names, {len(names)} does not match number of features, "
                f"{tree.n_features}"
            )
        if not all(isinstance(name, str) for name in names):
            raise ValueError("All feature names must be strings.")
        precision = options["precision"]
        self._conditions = Conditions(
            estimator,
            names,
            options["show_missing"],
            lambda value: str(round(float(value), precision)),
            _MOST_CATEGORIES,
        )
        self._class_names = self._read_class_names(options["class_names"])
        self.depths = tree.compute_node_depths() - 1
        self._shades = self._shade_nodes()
        self._colours = _class_colours(options["fill_colors"] if options["filled"] else None, tree)

    def _read_class_names(self, given: Any) -> list[str] | None:
        n_classes = self.tree.max_n_classes
        if given is None or not self._has_classes or self.tree.n_outputs > 1:
            return None
        if isinstance(given, bool | np.bool_):
            return [f"y[{k}]" for k in range(n_classes)] if given else None
        if len(given) < n_classes:
            raise IndexError(f"class_names has {len(given)} names for {n_classes} classes.")
        return [str(name) for name in given]

    def _shade_nodes(self) -> Any:
        """Return how far from white each node is: by its class's lead, its value or its purity."""
        tree = self.tree
        if tree.n_outputs == 1 and tree.max_n_classes > 1:
            second, first = np.sort(tree.value[:, 0], axis=1)[:, -2:].T
            return (first - second) / (1 - second)
        level = (-tree.impurity if tree.n_outputs > 1 else tree.value[:, 0, 0]) / 2
        return (level - level.min()) / (np.ptp(level) or 1)

    def nodes(self) -> Iterator[tuple[int, int | None]]:
        """Yield each node to draw, in preorder, with its parent."""
        stack: list[tuple[int, int | None]] = [(0, None)]
        while stack:
            node, parent = stack.pop()
            yield node, parent
            if not self.is_end(node):
                stack += [(int(self.tree.children_right[node]), node), (node + 1, node)]

    def is_cut_off(self, node: int) -> bool:
        """Tell whether the node lies below ``max_depth``, and stands for its whole branch."""
        limit = self._options["max_depth"]
        return limit is not None and self.depths[node] > limit

    def is_end(self, node: int) -> bool:
        """Tell whether nothing is drawn under the node."""
        return self.tree.children_left[node] < 0 or self.is_cut_off(node)

    def colour(self, node: int) -> str:
        """Return the node's fill as ``#rrggbb``."""
        if self.is_cut_off(node):
            return CUT_OFF_COLOUR
        tree, shade = self.tree, self._shades[node]
        winner = tree.value[node, 0].argmax() if tree.n_outputs == 1 else 0
        full = [int(255 * part) for part in self._colours[winner]]
        return "#" + "".join(f"{round(shade * part + (1 - shade) * 255):02x}" for part in full)

    def _value(self, node: int) -> str:
        value = self.tree.value[node]
        is_counts = self._has_classes and not self._options["proportion"]
        if is_counts:
            value = value * self.tree.weighted_n_node_samples[node]
        if is_counts and np.allclose(value, np.rint(value), rtol=1e-12, atol=0):
            rows = [[str(int(number)) for number in row] for row in np.rint(value)]
        else:
            digits = self._options["precision"]
            rows = [[str(round(number, digits) + 0.0) for number in row] for row in value.tolist()]
        if value.size == 1:
            return rows[0][0]
        text = "\n".join(f"[{', '.join(row)}]" for row in rows)
        return text if len(rows) == 1 else f"[{text}]"

    def _condition(self, node: int) -> str:
        text = " ".join(self._conditions.side(node, True))
        if np.isnan(self.tree.threshold[node]):
            return textwrap.fill(text, _SET_WIDTH, break_long_words=False, break_on_hyphens=False)
        return text

    def text(self, node: int) -> str:
        """Return the lines in the node's box. The condition is that of the left child."""
        if self.is_cut_off(node):
            return CUT_OFF
        tree, options = self.tree, self._options
        is_labelled = options["label"] == "all" or (options["label"] == "root" and node == 0)
        count = tree.n_node_samples[node]
        share = f"{round(100 * count / tree.n_node_samples[0], 1)}%"
        lines = []
        if options["node_ids"]:
            lines.append(("node ", f"#{node}"))
        if tree.children_left[node] >= 0:
            lines.append(("", self._condition(node)))
        if options["impurity"]:
            impurity = round(float(tree.impurity[node]), options["precision"]) + 0.0
            lines.append((f"{self._criterion} = ", str(impurity)))
        lines.append(("samples = ", share if options["proportion"] else str(count)))
        lines.append(("value = ", self._value(node)))
        if self._class_names is not None:
            lines.append(("class = ", self._class_names[tree.value[node, 0].argmax()]))
        return "\n".join(label + text if is_labelled else text for label, text in lines)
