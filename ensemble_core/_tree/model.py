"""What fitted trees and forests share: reading X, and turning leaf values into predictions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn import get_config
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator
from .._data import Features, Schema, set_input_tags, stack_labels
from .._utils.typing import Floats


class TreeModel(Estimator):
    """An estimator that reads its input through a schema."""

    _schema: Schema

    def __sklearn_tags__(self) -> Tags:
        return set_input_tags(super().__sklearn_tags__())

    def _set_schema(self, schema: Schema) -> None:
        self._schema = schema
        schema.annotate(self)

    def _fitted_schema(self) -> Schema:
        if "_schema" not in self.__dict__:  # far quicker than the full check
            check_is_fitted(self, "_schema")
        return self._schema

    def _read(self, X: Any) -> Features:
        return self._fitted_schema().transform(X, type(self).__name__)

    @property
    def categories_(self) -> list[NDArray[Any] | None]:
        """Each feature's categories, sorted or in their declared order; None if it has none."""
        return [None if kept is None else kept.copy() for kept in self._fitted_schema().categories]


def set_outputs(model: Any, classes: Sequence[NDArray[Any]], n_outputs: int) -> None:
    """Set ``n_outputs_`` and, if there are classes, ``classes_`` and ``n_classes_``."""
    model.n_outputs_ = n_outputs
    if len(classes) == 1:
        model.classes_, model.n_classes_ = classes[0], len(classes[0])
    elif classes:
        model.classes_, model.n_classes_ = list(classes), [len(labels) for labels in classes]


def classes_of(model: Any) -> list[NDArray[Any]]:
    """Return the labels of each output; no entries for a model without classes."""
    classes = getattr(model, "classes_", [])
    return classes if isinstance(classes, list) else [classes]


def summing_unit(y: NDArray[Any], earlier: float) -> float:
    """Return the unit of a sum over members: large near the top of float64, so it stays finite."""
    return 2.0**32 if max(y.max(), -y.min()) > 2.0**990 else earlier


def as_probabilities(values: Floats, classes: Any) -> Any:
    """Part rows of leaf values into one array for each output, as ``classes_`` is parted."""
    if not isinstance(classes, list):
        return values
    by_output = values.reshape(len(values), len(classes), -1)
    return [by_output[:, k, : len(labels)].copy() for k, labels in enumerate(classes)]


def as_log_probabilities(probabilities: Any) -> Any:
    """Take logarithms; a class that no leaf holds gets -inf."""
    with np.errstate(divide="ignore"):
        if isinstance(probabilities, list):
            return [np.log(shares) for shares in probabilities]
        return np.log(probabilities)


def as_labels(values: Floats, classes: Any) -> NDArray[Any]:
    """Return the most probable label of each row and output; the first wins a tie."""
    if not isinstance(classes, list):
        return classes.take(values.argmax(axis=1))
    winners = values.reshape(len(values), len(classes), -1).argmax(axis=2)
    return stack_labels([labels.take(winners[:, k]) for k, labels in enumerate(classes)])


def as_targets(values: Floats) -> Floats:
    """Drop the axis of outputs if there is only one."""
    return values[:, 0] if values.shape[1] == 1 else values


def as_configured_sparse(matrix: Any) -> Any:
    """Return a CSR matrix or array, as scikit-learn's ``sparse_interface`` setting asks."""
    as_array = get_config()["sparse_interface"] == "sparray"
    return sparse.csr_array(matrix) if as_array else sparse.csr_matrix(matrix)
