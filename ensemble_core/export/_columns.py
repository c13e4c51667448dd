"""How a refusal names a column."""

from .._data import column_label
from .._tree.tree_sum import TreeSum


def label_of(view: TreeSum, column: int) -> str:
    """Name a column in the middle of a sentence."""
    names = view.schema.names
    label = column_label(None if names is None else names.tolist(), column)
    return label[0].lower() + label[1:]
