"""The parameters of ``BoostedTrees*``: their rules, and their translation into a ``Config``."""

from collections.abc import Collection, Iterable, Mapping
from types import SimpleNamespace
from typing import Any

from .._data import CATEGORICAL_FEATURES
from .._tree.config import TreeConfig
from .._tree.params import TREE_RULES, read_directions
from .._utils.params import (
    ARRAY_LIKE,
    BOOLEAN,
    COUNT,
    N_JOBS,
    NONE,
    RANDOM_STATE,
    REPEATS,
    SCORING,
    VERBOSE,
    Rule,
    fraction,
    instance,
    integer,
    one_of,
    real,
)
from .config import FEW_CATEGORIES, Config, Dropout, Sampling
from .dataset import Dataset
from .interactions import INTERACTION_CST, read_interactions
from .objective import Objective

AUTO = one_of("auto")
_SHARE = real(0.0, 1.0, "right")
WEIGHED = ("min_child_weight", "reg_lambda", "reg_alpha", "leaf_penalty")

# The other boosters borrow these, and cannot choose a number for "auto".
PLAIN_RULES = {
    "n_estimators": REPEATS,
    "learning_rate": real(0.0, closed="neither"),
    "max_depth": COUNT | NONE,
    "max_leaves": integer(2) | NONE,
    "min_child_weight": real(0.0),
    "min_samples_leaf": COUNT,
    "reg_lambda": real(0.0),
    "reg_alpha": real(0.0),
    "leaf_penalty": real(0.0),
    "max_delta_step": real(0.0) | NONE,
    "grow_policy": one_of("auto", "depthwise", "leafwise", "symmetric"),
    "splitter": one_of("auto", "best", "random"),
    "tree_method": one_of("hist", "exact"),
    "max_bins": integer(2, 65535),
    "subsample": _SHARE,
    "sampling_method": one_of("uniform", "goss", "mvs"),
    "top_rate": real(0.0, 1.0, "left"),
    "other_rate": _SHARE,
    "colsample_bytree": _SHARE,
    "colsample_bylevel": _SHARE,
    "colsample_bynode": _SHARE,
    "categorical_features": CATEGORICAL_FEATURES,
    "categorical_method": one_of("auto", "partition", "ordered_target"),
    "monotonic_cst": TREE_RULES["monotonic_cst"],
    "interaction_cst": INTERACTION_CST,
    "base_score": real() | ARRAY_LIKE | NONE,
    "early_stopping": BOOLEAN | AUTO,
    "n_folds": integer(1, 1000),
    "n_iter_no_change": COUNT,
    "tol": real(0.0),
    "validation_fraction": fraction("neither") | COUNT | NONE,
    "scoring": one_of("loss") | SCORING,
    "warm_start": BOOLEAN,
    "verbose": VERBOSE,
    "random_state": RANDOM_STATE,
    "n_jobs": N_JOBS,
}
_CHOSEN = (
    "n_estimators",
    "learning_rate",
    "max_depth",
    "max_leaves",
    "min_child_weight",
    "min_samples_leaf",
    "reg_lambda",
    "max_delta_step",
    "max_bins",
    "subsample",
    "colsample_bytree",
    "colsample_bynode",
    "n_folds",
    "n_iter_no_change",
    "validation_fraction",
)
COLUMN = instance(str) | integer(0) | NONE
_SPLITS = Rule(
    lambda cv: not isinstance(cv, str) and (hasattr(cv, "split") or isinstance(cv, Iterable)),
    "a splitter, a list of splits",
)
SHARED_RULES = PLAIN_RULES | {name: PLAIN_RULES[name] | AUTO for name in _CHOSEN}
SHARED_RULES |= {
    "cv": integer(2) | _SPLITS | NONE,
    "offset_feature": COLUMN,
    "exposure_feature": COLUMN,
    "dropout_rate": real(0.0, 1.0),
}
# A scorer of scikit-learn knows nothing of queries or of censoring.
UNSCORED_RULES = {name: rule for name, rule in SHARED_RULES.items() if name != "scoring"}


def config_from(
    params: Mapping[str, Any],
    objective: Objective,
    dataset: Dataset,
    defaults: Collection[str] = (),
) -> Config:
    """Translate the parameters, once each "auto" and the random state have become values.

    Those named in ``defaults`` were not the user's choice.
    """
    p = SimpleNamespace(**params)
    limits = {name: params[name] for name in WEIGHED}
    limits |= {
        name: dataset.as_given_limit(v) for name, v in limits.items() if name not in defaults
    }
    directions = read_directions(p.monotonic_cst, dataset.schema)
    is_multiclass = objective.link == "softmax" and objective.n_outputs > 1
    if is_multiclass and directions is not None and directions.any():
        raise ValueError("Monotonic constraints are not supported for multiclass classification.")
    for role, column in dataset.schema.roles.items():
        if directions is not None and directions[column]:
            raise ValueError(
                f"monotonic_cst constrains the {role} column, which no tree splits on."
            )
    if is_multiclass and dataset.schema.roles:
        raise ValueError(
            "An offset or an exposure would be added to the score of every class, and change no "
            "probability. It needs two classes."
        )
    tree_config = TreeConfig(
        "newton",
        random_splits=p.splitter == "random",
        max_depth=p.max_depth,
        max_leaf_nodes=p.max_leaves,
        min_samples_leaf=p.min_samples_leaf,
        **limits,
        max_delta_step=p.max_delta_step,
        monotonic_cst=directions,
        interaction_sets=read_interactions(p.interaction_cst, dataset.schema),
    )
    return Config(
        objective,
        tree_config,
        learning_rate=p.learning_rate,
        rate_growth=p.rate_growth,
        tree_method=p.tree_method,
        grow_policy=p.grow_policy,
        max_bins=p.max_bins,
        sampling=Sampling(p.sampling_method, p.subsample, p.top_rate, p.other_rate),
        dropout=Dropout(p.dropout_rate) if params.get("dropout_rate") else None,
        colsample=(p.colsample_bytree, p.colsample_bylevel, p.colsample_bynode),
        categorical_method=p.categorical_method,
        least_encoded=FEW_CATEGORIES + 1 if "categorical_method" in defaults else 3,
        base_score=p.base_score,
        seed=p.random_state,
        n_jobs=p.n_jobs,
    )
