"""Everything that ``fit`` is given, read in one call."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from sklearn.utils import Tags

from ._features import Features
from ._labels import encode_labels, label_codes, open_y, target_values
from ._learn import learn_schema
from ._schema import Schema
from ._source import open_source
from ._weights import class_weights, read_weights


@dataclass
class TrainingSet:
    """The rows of positive weight, ready for the engine.

    Attributes
    ----------
    features : Features
        Sparse ones are CSC.
    schema : Schema
    y : ndarray of shape (rows, outputs), or None
        C-contiguous int32 codes or float64 targets; None if the task has no target.
    classes : list of ndarray
        The labels of each output, from all rows given. Empty unless the task is classification.
    weights : float64 ndarray or None
        Sample weight times class weight: positive, and not rescaled.
    kept : ndarray or None
        The rows' positions in the caller's data; None if no row was dropped.
    n_rows_given : int
    y_was_1d : bool
    """

    features: Features
    schema: Schema
    y: np.ndarray | None
    classes: list[np.ndarray]
    weights: np.ndarray | None
    kept: np.ndarray | None
    n_rows_given: int
    y_was_1d: bool

    @property
    def n_classes(self) -> list[int] | None:
        """The number of classes of each output, if there are any."""
        return [len(labels) for labels in self.classes] or None

    def relabelled(self, y: Any, classes: list[np.ndarray]) -> "TrainingSet":
        """Give the rows the codes that their labels, all of ``y``, have among other ``classes``."""
        codes = encode_labels(y, classes)
        return replace(self, y=codes if self.kept is None else codes[self.kept], classes=classes)


def read_training(
    X: Any,
    y: Any,
    sample_weight: Any,
    *,
    owner: str,
    task: Literal["classification", "regression", "none"],
    multi_output: bool = False,
    categorical_features: Any = "from_dtype",
    class_weight: Any = None,
    schema: Schema | None = None,
    keeps_order: Any = None,
    roles: Any = None,
    widens: bool = False,
    known_classes: np.ndarray | None = None,
) -> TrainingSet:
    """Check and convert the arguments of ``fit``. A warm start passes its ``schema``.

    ``keeps_order`` is a ``monotonic_cst``, whose columns need their order; or True, if all do.
    ``roles`` names the columns for ``locate_roles``. A fit that continues another on new rows
    ``widens`` the schema by their categories, and may have only some of the ``known_classes``.
    """
    source = open_source(X, owner, "csc")
    if schema is not None:
        schema.check(source, owner)
    n_rows = source.shape[0]
    weights = read_weights(sample_weight, n_rows)

    targets, y_was_1d = None, True
    classes: list[np.ndarray] = []
    if task != "none":
        given, y_was_1d = open_y(y, owner, multi_output)
        if len(given) != n_rows:
            raise ValueError(
                "Found input variables with inconsistent numbers of samples: "
                f"{[n_rows, len(given)]} in X and y."
            )
        if task == "classification":
            if known_classes is None:
                targets, classes = label_codes(given)
            else:
                targets, classes = encode_labels(given, [known_classes]), [known_classes]
            weights = class_weights(class_weight, targets, classes, weights)
        else:
            targets = target_values(given)

    kept = None
    if weights is not None and not weights.all():
        kept = np.flatnonzero(weights)
        weights, targets = weights[kept], None if targets is None else targets[kept]
        source.keep(kept)

    if schema is None:
        schema, features = learn_schema(source, categorical_features, targets, keeps_order, roles)
    else:
        schema = schema.widened(source) if widens else schema
        features = schema.encode(source, "csc")
    return TrainingSet(features, schema, targets, classes, weights, kept, n_rows, y_was_1d)


def set_input_tags(tags: Tags) -> Tags:
    """Declare what this layer reads, in place, and return the tags."""
    tags.input_tags.allow_nan = True
    tags.input_tags.sparse = True
    tags.input_tags.string = False  # scikit-learn's True means that any object is let through
    return tags
