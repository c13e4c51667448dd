"""The input layer: the only place that knows tables, sparse formats, labels and weights."""

from ._column import DATE
from ._features import Features, for_prediction, stack, take_columns, take_rows, to_csc, to_csr
from ._labels import encode_labels, read_labels, read_targets, warn_of_column_vector
from ._learn import CATEGORICAL_FEATURES
from ._messages import warn
from ._schema import Schema
from ._sparse import check_sparse
from ._training import TrainingSet, read_training, set_input_tags
from ._weights import class_weights, lift_small_weights, read_weights

__all__ = [
    "CATEGORICAL_FEATURES",
    "DATE",
    "Features",
    "Schema",
    "TrainingSet",
    "check_sparse",
    "class_weights",
    "encode_labels",
    "for_prediction",
    "lift_small_weights",
    "read_labels",
    "read_targets",
    "read_training",
    "read_weights",
    "set_input_tags",
    "stack",
    "take_columns",
    "take_rows",
    "to_csc",
    "to_csr",
    "warn",
    "warn_of_column_vector",
]
