"""The input layer: the only place that knows tables, sparse formats, labels and weights."""

from ._categories import as_categories, common_order
from ._column import DATE, DURATION, EMPTY, INTERVAL, MIXED, NUMBER, ORDERED, TEXT, TIME, ends_of
from ._features import (
    Features,
    for_prediction,
    stack,
    take_columns,
    take_rows,
    to_csc,
    to_csr,
    with_absent_missing,
)
from ._labels import (
    distinct_labels,
    encode_labels,
    group_ids,
    label_keys,
    open_y,
    read_floats,
    read_groups,
    read_labels,
    read_targets,
    stack_labels,
    target_values,
    warn_of_column_vector,
)
from ._learn import CATEGORICAL_FEATURES, ColumnStats, column_stats, unite_column_stats
from ._messages import check_shape, column_label, warn
from ._names import check_names
from ._record_tables import note_layout, records_as_table
from ._records import are_records, read_records
from ._schema import ColumnOptions, Schema
from ._source import Source, open_source
from ._sparse import check_sparse
from ._training import TrainingSet, read_training, set_input_tags
from ._weights import (
    class_factors,
    class_totals,
    class_weights,
    find_lift,
    lift_small_weights,
    no_weight_error,
    read_some_weights,
    read_weights,
    times_factors,
)
