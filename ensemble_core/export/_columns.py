"""How a refusal names a column."""

from .._additive import Additive
from .._data import column_label


def label_of(view: Additive, column: int) -> str:
    """Name a column in the middle of a sentence."""
    names = view.schema.names
    label = column_label(None if names is None else names.tolist(), column)
    return label[0].lower() + label[1:]
