"""The parameters that trees and forests share: their rules, their meaning, their translation."""

import math
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from .._data import CATEGORICAL_FEATURES, Schema, TrainingSet, warn
from .._utils.params import (
    ARRAY_LIKE,
    INT32_MAX,
    N_JOBS,
    NONE,
    RANDOM_STATE,
    fraction,
    instance,
    integer,
    one_of,
    real,
)
from .config import TreeConfig
from .criteria import SYNONYMS, check_domain, criteria_for

TREE_RULES = {
    "max_depth": integer(1) | NONE,
    "min_samples_split": integer(2) | fraction("right"),
    "min_samples_leaf": integer(1) | fraction("neither"),
    "min_weight_fraction_leaf": real(0.0, 0.5),
    "max_features": integer(1) | fraction("right") | one_of("sqrt", "log2") | NONE,
    "max_leaf_nodes": integer(2) | NONE,
    "min_impurity_decrease": real(0.0),
    "ccp_alpha": real(0.0),
    "monotonic_cst": ARRAY_LIKE | instance(dict) | NONE,
    "categorical_features": CATEGORICAL_FEATURES,
    "random_state": RANDOM_STATE,
    "n_jobs": N_JOBS,
}
CLASS_CRITERIA = one_of(*criteria_for("classes"))
VALUE_CRITERIA = one_of(*criteria_for("real", "counts"))
CLASS_WEIGHT = instance(dict) | instance(list) | NONE

PARAM_DOCS = {
    "criterion": (
        "str",
        'The impurity that splits decrease. For classes: "gini", or "entropy" (also called '
        '"log_loss"). For numbers: "squared_error", "absolute_error" (leaves hold medians) or '
        '"poisson".',
    ),
    "splitter": (
        '{"best", "random"}',
        "Whether each candidate feature offers its best threshold or one random threshold.",
    ),
    "max_depth": ("int or None", "The most splits on any path."),
    "min_samples_split": (
        "int or float",
        "The fewest rows in a node that may be split: a count, or a share of all rows.",
    ),
    "min_samples_leaf": ("int or float", "The fewest rows in a leaf: a count, or a share."),
    "min_weight_fraction_leaf": ("float", "The least share of the total weight in a leaf."),
    "max_features": (
        'int, float, "sqrt", "log2" or None',
        "How many features are drawn as candidates for each split; None is all. More are drawn "
        "while all of them are constant in the node.",
    ),
    "max_leaf_nodes": ("int or None", "If given, the best splits are made first, up to this size."),
    "min_impurity_decrease": (
        "float",
        "The least decrease of impurity, times the node's share of the weight, worth a split.",
    ),
    "class_weight": (
        'dict, list of dicts, "balanced" or None',
        'A factor on the weight of each label, with one dict for each output. "balanced" gives '
        "every class the same total weight.",
    ),
    "ccp_alpha": ("float", "Prune each subtree that gains at most this for each leaf it adds."),
    "monotonic_cst": (
        "array-like, dict or None",
        "1, 0 or -1 for each feature, by position or by name: the prediction may only rise with "
        "it, is free, or may only fall. For one output; with two classes it binds the "
        "probability of the second.",
    ),
    "categorical_features": (
        '"from_dtype", array-like or None',
        "The columns to split as sets: those of labels or of an unordered category type, or those "
        "given by names, positions or a mask.",
    ),
    "random_state": ("int, RandomState or None", "The seed of every random choice."),
    "n_jobs": (
        "int or None",
        "The number of threads; None is every core that the process may use. It never changes "
        "the result.",
    ),
}


def seed_of(random_state: Any) -> int:
    """An int is its own seed, so a forest's member, refitted on its rows, is the same tree."""
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(INT32_MAX))


def count_features(max_features: Any, n_features: int) -> int:
    """Resolve ``max_features`` to a count."""
    if max_features is None:
        return n_features
    if isinstance(max_features, Integral):
        return int(max_features)
    if isinstance(max_features, str):
        root = math.isqrt(n_features) if max_features == "sqrt" else n_features.bit_length() - 1
        return max(1, root)
    return max(1, int(max_features * n_features))


def _count_rows(size: Any, n_rows: int) -> int:
    return int(size) if isinstance(size, Integral) else math.ceil(size * n_rows)


def _directions_by_name(given: Mapping[Any, Any], schema: Schema) -> list[Any]:
    if schema.names is None:
        raise ValueError(
            "monotonic_cst is keyed by name, but X has no feature names. Pass an array instead."
        )
    names = schema.names.tolist()
    unknown = [name for name in given if name not in names]
    if unknown:
        raise ValueError(
            f"monotonic_cst contains {len(unknown)} unexpected feature names: {unknown[:5]}."
        )
    return [given.get(name, 0) for name in names]


def read_directions(monotonic_cst: Any, schema: Schema) -> NDArray[np.int8] | None:
    """Check ``monotonic_cst`` against the columns, and return a direction for each."""
    if monotonic_cst is None:
        return None
    if isinstance(monotonic_cst, Mapping):
        monotonic_cst = _directions_by_name(monotonic_cst, schema)
    try:
        given = np.asarray(monotonic_cst)
    except ValueError:
        raise ValueError("monotonic_cst must hold one number for each feature.") from None
    if given.shape != (schema.n_features,):
        shape = len(given) if given.ndim == 1 else given.shape
        raise ValueError(
            f"monotonic_cst has shape {shape} but the input data X has {schema.n_features} "
            "features."
        )
    if not np.isin(given, (-1, 0, 1)).all():
        raise ValueError(
            f"monotonic_cst must be None or an array-like of -1, 0 or 1, but got {given}."
        )
    unordered = np.flatnonzero((given != 0) & (schema.n_categories > 0))
    if unordered.size:
        columns = unordered if schema.names is None else schema.names[unordered]
        raise ValueError(
            "Categorical features cannot have monotonic constraints, as they have no order: "
            f"{columns.tolist()}."
        )
    return given.astype(np.int8)


def _check_targets(params: Mapping[str, Any], criterion: str, training: TrainingSet) -> None:
    y = training.y
    if y is None:
        return
    if params.get("monotonic_cst") is not None:
        if y.shape[1] > 1:
            raise ValueError("Monotonicity constraints are not supported with multiple outputs.")
        if training.classes and len(training.classes[0]) > 2:
            raise ValueError(
                "Monotonicity constraints are not supported with multiclass classification."
            )
    check_domain(criterion, y)


def tree_config_of(params: Mapping[str, Any], training: TrainingSet) -> TreeConfig:
    """Translate the checked parameters of a tree estimator, for these rows."""
    criterion = SYNONYMS.get(params["criterion"], params["criterion"])
    _check_targets(params, criterion, training)
    if params["criterion"] == "friedman_mse":
        warn('"friedman_mse" is deprecated: use "squared_error", which is the same.', FutureWarning)
    n_rows, n_features = training.features.shape
    return TreeConfig(
        criterion=criterion,
        random_splits=params["splitter"] == "random",
        max_depth=params["max_depth"],
        min_samples_split=max(2, _count_rows(params["min_samples_split"], n_rows)),
        min_samples_leaf=_count_rows(params["min_samples_leaf"], n_rows),
        min_weight_fraction_leaf=params["min_weight_fraction_leaf"],
        max_features=count_features(params["max_features"], n_features),
        max_leaf_nodes=params["max_leaf_nodes"],
        min_impurity_decrease=params["min_impurity_decrease"],
        ccp_alpha=params["ccp_alpha"],
        monotonic_cst=read_directions(params["monotonic_cst"], training.schema),
    )
