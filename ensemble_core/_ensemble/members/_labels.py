"""Matching one set of labels against another, by value."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..._data import encode_labels
from ..._data.containers import take_rows


def _kind(labels: NDArray[Any]) -> str:
    """Tell numbers from text, which NumPy would compare by turning the numbers into text."""
    first = labels.flat[0] if labels.size else None
    if isinstance(first, Real | np.bool_):
        return "numbers"
    return "strings" if isinstance(first, str) else f"of type {type(first).__name__}"


def locate(labels: ArrayLike, classes: ArrayLike, source: str) -> NDArray[np.intp]:
    """Give each label's position in ``classes``. An error names ``source`` as the culprit."""
    labels, classes = np.asarray(labels), np.asarray(classes)
    order = np.argsort(classes, kind="stable")
    try:
        slots = np.searchsorted(classes[order], labels)
        positions = order[np.minimum(slots, len(classes) - 1)]
        strangers = labels[classes[positions] != labels].tolist()
    except TypeError:
        known = classes.tolist()
        strangers = [label for label in labels.ravel().tolist() if label not in known]
        if not strangers:
            raise
    if strangers:
        raise ValueError(
            f"{source} has the label {strangers[0]!r}, which is not among the classes "
            f"{np.array2string(classes, separator=', ', threshold=20)}."
        )
    return positions


def unite_classes(sources: Iterable[tuple[str, ArrayLike]]) -> NDArray[Any]:
    """Sort together the labels of several ``(description, labels)`` sources."""
    (leader, classes), *others = ((name, np.asarray(labels)) for name, labels in sources)
    for name, labels in others:
        if _kind(labels) != _kind(classes):
            raise ValueError(
                f"The labels of {name} are {_kind(labels)}, but those of {leader} are "
                f"{_kind(classes)}. A fitted member must use the same labels as the others."
            )
        fresh = labels[~np.isin(labels, classes)]
        if fresh.size:
            classes = np.concatenate([classes, fresh])
    return np.unique(classes)


def category_order(y: Any) -> list[Any] | None:
    """List the categories of an ordered categorical ``y``, lowest first."""
    dtype = getattr(y, "dtype", None)
    if getattr(dtype, "ordered", False) and hasattr(dtype, "categories"):
        return list(dtype.categories)  # type: ignore[union-attr]
    series = nw.from_native(y, series_only=True, pass_through=True)
    if isinstance(series, nw.Series) and nw.is_ordered_categorical(series):
        return series.cat.get_categories().to_list()
    return None


def ordered_classes(y: Any, classes: Any) -> Any:
    """Give ``classes`` in the container of ``y``, if that holds an order for labels of text.

    Taking its rows by code then makes a target with that order. The entry of a class that is not
    in ``y`` is arbitrary.
    """
    if classes is None or not isinstance(classes[0], str) or category_order(y) is None:
        return None
    codes = encode_labels(y, [classes])[:, 0]
    examples = np.zeros(len(classes), dtype=np.intp)
    examples[codes] = np.arange(len(codes))
    return take_rows(y, examples)
