"""Class labels and regression targets, always 2-D: (rows, outputs). Also the rows' groups."""

from collections.abc import Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import DataConversionWarning

from ._column import (
    EMPTY,
    NUMBER,
    TEXT,
    factorize,
    has_long_integers,
    is_missing,
    read_array,
    to_float64,
)
from ._messages import SparseTargetError, check_size, refuse_complex, warn
from ._source import as_array
from ._tables import find_table, has_nulls

_NAN = "Input y contains NaN. Drop the rows whose target is missing."


def open_y(y: Any, owner: str, multi_output: bool) -> tuple[np.ndarray, bool]:
    """Return y as a 2-D array of its own dtype, and whether it came as 1-D."""
    if y is None:
        raise ValueError(f"{owner} requires y to be passed, but the target y is None.")
    if sparse.issparse(y):
        raise SparseTargetError(
            "sparse multilabel-indicator for y is not supported. Pass y.toarray()."
        )
    if has_nulls(y):
        raise ValueError(_NAN)
    array = _exact_table(y, as_array(y, "y"))
    refuse_complex(array.dtype, "y")
    if np.ma.is_masked(array):
        raise ValueError(_NAN)
    if array.ndim not in (1, 2) or (array.ndim == 2 and array.shape[1] != 1 and not multi_output):
        allowed = "a 1d array or a 2d array" if multi_output else "a 1d array"
        raise ValueError(f"y should be {allowed}, got an array of shape {array.shape} instead.")
    check_size(len(array), "y", "sample", owner)
    if not array.size:
        raise ValueError(f"y is empty (shape={array.shape}), but {owner} needs a target.")
    if array.dtype == object and not hasattr(y, "__array__"):
        array = _narrow_text(array)
    if array.ndim == 2 and not multi_output:
        warn_of_column_vector()
    return array.reshape(len(array), -1), array.ndim == 1


def _exact_table(y: Any, array: np.ndarray) -> np.ndarray:
    """Read a table again, column by column, if one float dtype may have merged long integers."""
    if array.dtype.kind != "f" or not has_long_integers(array) or (found := find_table(y)) is None:
        return array
    table, library = found
    return stack_labels([np.asarray(column) for column in library.arrays(table)])


def stack_labels(columns: Sequence[np.ndarray]) -> np.ndarray:
    """Put outputs side by side: as objects, if their common dtype would round a label."""
    stacked = np.column_stack(columns)
    if stacked.dtype.kind == "f" and any(
        labels.dtype.kind in "iu" and has_long_integers(labels) for labels in columns
    ):
        return np.column_stack([labels.astype(object) for labels in columns])
    return stacked


def warn_of_column_vector() -> None:
    """scikit-learn's checks look for these opening words."""
    warn(
        "A column-vector y was passed when a 1d array was expected. Pass y.ravel() instead.",
        DataConversionWarning,
    )


def _narrow_text(array: np.ndarray) -> np.ndarray:
    """Give a list of strings (with any whole numbers) or of numpy dates numpy's own dtype."""
    types = set(map(type, array.flat))
    is_text = types <= {str, np.str_} or types == {str, int}
    is_uniform = is_text or types in ({np.datetime64}, {np.timedelta64})
    return np.array(array.tolist()) if is_uniform else array


def read_labels(
    y: Any, *, owner: str, multi_output: bool = False
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return int32 codes of shape (rows, outputs), and the sorted classes of each output."""
    return label_codes(open_y(y, owner, multi_output)[0])


def label_codes(y: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """``read_labels`` for the result of ``open_y``."""
    codes = np.empty(y.shape, dtype=np.int32)
    classes = []
    for output in range(y.shape[1]):
        labels, codes[:, output] = distinct_labels(y[:, output])
        classes.append(labels)
    if len(classes) == 1 and len(y) > 20 and len(classes[0]) > round(len(y) / 2):
        warn(
            "The number of unique classes is greater than 50% of the number of samples. "
            "If y is a quantity, use a regressor."
        )
    return codes, classes


def distinct_labels(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted classes of one output, and each row's place among them."""
    if labels.dtype.kind in "OT":
        classes, codes = _distinct_objects(labels)
    else:
        classes = np.unique(labels)
        codes = np.searchsorted(classes, labels)
    if classes.dtype.kind in "Mm" and np.isnat(classes).any():
        raise ValueError(_NAN)
    if classes.dtype.kind == "f":
        _check_finite(classes)
        if (classes != np.floor(classes)).any():
            raise ValueError(
                "Unknown label type: continuous. A classifier needs discrete classes, but y has "
                "fractions. Use a regressor, or turn the labels into strings."
            )
    return classes, codes


def _distinct_objects(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    try:
        distinct, codes = factorize(labels.tolist())
        if any(map(is_missing, distinct)):
            raise ValueError(_NAN)
        order = sorted(range(len(distinct)), key=distinct.__getitem__)
    except TypeError as error:
        raise ValueError(
            f"Unknown label type: the labels in y cannot be sorted ({error})."
        ) from None
    ordered = [distinct[place] for place in order]
    classes = np.fromiter(ordered, dtype=object, count=len(ordered))
    if all(isinstance(label, Real | Decimal | np.bool_) for label in ordered):
        # scikit-learn's metrics refuse numbers in an object array, so predictions must not be.
        native = np.array(ordered)
        if native.tolist() == ordered:
            classes = native
    return classes, np.argsort(order)[codes]


def encode_labels(y: Any, classes: Sequence[np.ndarray]) -> np.ndarray:
    """Return the int32 codes of y, of shape (rows, outputs), among the classes of a fit."""
    array, _ = open_y(y, "This estimator", multi_output=True)
    if array.shape[1] != len(classes):
        raise ValueError(f"y has {array.shape[1]} output(s), but the fit had {len(classes)}.")
    codes = np.empty(array.shape, dtype=np.int32)
    for output, known in enumerate(classes):
        labels, places = distinct_labels(array[:, output])
        positions = {label: code for code, label in enumerate(label_keys(known))}
        keys = label_keys(labels)
        if unseen := [label for label in keys if label not in positions]:
            raise ValueError(f"y contains previously unseen labels: {unseen[:10]}.")
        codes[:, output] = np.array([positions[label] for label in keys])[places]
    return codes


def label_keys(classes: np.ndarray) -> list[Any]:
    """The labels as dict keys. ``tolist`` alone would turn fine-grained dates into integers."""
    return list(classes) if classes.dtype.kind in "Mm" else classes.tolist()


def read_targets(y: Any, *, owner: str, multi_output: bool = False) -> np.ndarray:
    """Return a finite, C-contiguous float64 copy of y, of shape (rows, outputs)."""
    return target_values(open_y(y, owner, multi_output)[0])


def target_values(y: np.ndarray) -> np.ndarray:
    """``read_targets`` for the result of ``open_y``."""
    targets = read_floats(y.ravel(), "y").reshape(y.shape)
    _check_finite(targets)
    return targets


def read_floats(values: np.ndarray, name: str) -> np.ndarray:
    """Return a float64 copy of a 1-D array that must hold numbers, with NaN for missing ones."""
    column = read_array(values, name)
    if column.kind not in (NUMBER, EMPTY, TEXT):
        raise ValueError(f"{name} must hold numbers, but holds {column.kind} values.")
    try:
        return np.array(column.spread(to_float64(column.values, name)))
    except ValueError as error:
        raise ValueError(f"{name} must hold numbers: {error}") from None


def _check_finite(y: np.ndarray) -> None:
    if np.isfinite(y).all():
        return
    if np.isnan(y).any():
        raise ValueError(_NAN)
    raise ValueError("Input y contains infinity or a value too large for dtype('float64').")


def read_groups(groups: Any, n_rows: int) -> np.ndarray:
    """Number the groups in the order of their first rows, so that their names do not matter."""
    return group_ids(groups, n_rows)[1]


def group_ids(groups: Any, n_rows: int) -> tuple[list[Any], np.ndarray]:
    """Return the names of the groups, and the result of ``read_groups``."""
    labels = as_array(groups, "groups")
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(
            f"groups needs one label for each of the {n_rows} rows, but has shape {labels.shape}."
        )
    try:
        distinct, codes = factorize(labels.ravel().tolist())
    except TypeError as error:
        raise ValueError(f"groups must hold numbers, strings or dates: {error}.") from None
    if has_nulls(groups) or any(map(is_missing, distinct)):
        raise ValueError("groups contains NaN or another missing value: every row needs a group.")
    return distinct, codes.astype(np.int32)
