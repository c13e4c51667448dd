"""Single trees, and their pictures."""

from ._decision_tree import DecisionTreeClassifier, DecisionTreeRegressor
from ._extra_tree import ExtraTreeClassifier, ExtraTreeRegressor
from ._graphviz import export_graphviz
from ._plot import plot_tree
from ._text import export_text

__all__ = [
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreeClassifier",
    "ExtraTreeRegressor",
    "export_graphviz",
    "export_text",
    "plot_tree",
]
