"""What XGBoost's parameters ask of the engine."""

import math
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..._data import warn
from ..._formats.xgboost_objectives import OBJECTIVES, margin_of
from ..._gbdt.config import Config, Dropout
from ..._gbdt.dataset import Dataset
from ..._gbdt.objective import Objective, Ranking
from ..._utils.maths import exp
from ..._utils.params import InvalidParameterError, spelled_list
from ..._utils.typing import Floats
from .. import _losses as losses
from .._fit import Plan, check_labels, config_of, in_queries, weighed
from .._rows import LibraryData, Reading

POISSON_STEP = 0.7
_PLAIN = {
    **dict.fromkeys(("reg:squarederror", "reg:linear"), "squared_error"),
    **dict.fromkeys(("reg:logistic", "binary:logistic", "binary:logitraw"), "logistic"),
    "reg:absoluteerror": "absolute_error",
    "reg:gamma": "gamma",
}
_SAME_NAME = (
    *("learning_rate", "min_child_weight", "reg_alpha", "reg_lambda", "subsample"),
    *("colsample_bytree", "colsample_bylevel", "colsample_bynode"),
)


def spelt(p: SimpleNamespace, name: str) -> Any:
    """Return a parameter whose list may be written as a string, such as ``"(1,0,-1)"``."""
    given = getattr(p, name)
    if not isinstance(given, str):
        return given
    try:
        return spelled_list(given or "[]")
    except ValueError:
        raise InvalidParameterError(f"{name}={given!r} does not spell a list.") from None


def _is_exact(p: SimpleNamespace) -> bool:
    return p.tree_method == "exact" or str(p.updater).startswith("grow_colmaker")


def reading(p: SimpleNamespace, rows: Any, is_custom: bool) -> Reading:
    """Return how to read a DMatrix."""
    listed = [column for column, kind in enumerate(rows._types or ()) if kind == "c"]
    return Reading(
        categorical=listed if listed and not rows._has_own_categories() else "from_dtype",
        keeps_order=p.monotone_constraints,
        missing=math.nan if rows._missing is None else rows._missing,
        absent_is_missing=True,
        uses_weights=not is_custom,
        max_bins=None if _is_exact(p) else p.max_bin,
        n_jobs=p.nthread or None,
    )


def quantiles(p: SimpleNamespace) -> Floats:
    """Return the levels of ``quantile_alpha``."""
    levels = np.array(spelt(p, "quantile_alpha"), np.float64).reshape(-1)
    if not (levels.size and ((levels > 0) & (levels < 1)).all()):
        raise InvalidParameterError(f"quantile_alpha={p.quantile_alpha!r} must lie in (0, 1).")
    return levels


def _ranking(p: SimpleNamespace, rows: LibraryData, dataset: Dataset) -> tuple[Objective, Dataset]:
    if p.lambdarank_score_normalization not in (None, p.lambdarank_normalization):
        raise InvalidParameterError(
            "lambdarank_score_normalization is not supported apart from lambdarank_normalization."
        )
    if p.objective == "rank:map":
        check_labels(dataset, p.objective, 1, True)
    top, gains = p.lambdarank_num_pair_per_sample, None if p.ndcg_exp_gain else "linear"
    k = None if p.objective == "rank:map" else top
    options = Ranking(k, top, True, bool(p.lambdarank_normalization), gains)
    loss = p.objective.removeprefix("rank:")
    return Objective(loss, parameter=2.0, ranking=options), in_queries(dataset, rows)


def survival_bounds(name: str, rows: LibraryData) -> Floats:
    """Return the bounds on each row's time. For Cox's loss, a negative label is censored."""
    if name == "cox":
        times = rows._targets()[:, 0]
        return np.column_stack([np.abs(times), np.where(times > 0, times, np.inf)])
    lower, upper = rows._bounds
    if lower is None or upper is None or not lower.shape == upper.shape == (rows._shape[0],):
        raise ValueError("survival:aft needs label_lower_bound and label_upper_bound for each row.")
    if not ((lower >= 0) & (lower <= upper) & (upper > 0) & np.isfinite(lower)).all():
        raise ValueError("The bounds of a label must be in order, and the upper one above 0.")
    return np.column_stack([lower, upper])


def _survival(p: SimpleNamespace, rows: LibraryData, dataset: Dataset) -> tuple[Objective, Dataset]:
    if not dataset.is_local:
        raise ValueError(f"objective={p.objective!r} is not distributed.")
    loss, scale = p.objective.removeprefix("survival:"), p.aft_loss_distribution_scale
    objective = Objective(loss, parameter=scale, distribution=p.aft_loss_distribution)
    return objective, replace(dataset, bounds=dataset.own_rows(survival_bounds(loss, rows)))


def _pointwise(p: SimpleNamespace, dataset: Dataset) -> Objective:
    name, width = p.objective, dataset.n_targets
    if _PLAIN.get(name) == "logistic" or name == "binary:hinge":
        check_labels(dataset, name, 1, False)
    if name in _PLAIN:
        return Objective(_PLAIN[name], width)
    if name == "reg:quantileerror":
        levels = quantiles(p)
        if len(levels) > 1 and width > 1:
            raise ValueError(f"A list of quantiles needs one target, but y has {width}.")
        return Objective("quantile", max(width, len(levels)), tuple(levels.tolist()))
    if name == "count:poisson":
        step = POISSON_STEP if p.max_delta_step is None else p.max_delta_step
        return Objective("poisson", width, float(exp(min(step, 100.0))))
    if name == "reg:tweedie":
        return Objective("tweedie", width, p.tweedie_variance_power)
    if name == "reg:squaredlogerror" and min(dataset.on_each_part(lambda y, _: y.min())) <= -1:
        raise ValueError("The labels of 'reg:squaredlogerror' must be above -1.")
    functions: dict[str, losses.Loss] = {
        "reg:squaredlogerror": losses.squared_log,
        "reg:pseudohubererror": partial(losses.pseudo_huber, p.huber_slope),
        "binary:hinge": losses.hinge,
    }
    return losses.objective_of(functions[name], width)


def _objective(
    p: SimpleNamespace, rows: LibraryData, dataset: Dataset
) -> tuple[Objective, Dataset]:
    family = p.objective.partition(":")[0]
    if family in ("multi", "rank", "survival") and dataset.n_targets > 1:
        raise ValueError(f"{p.objective!r} needs one label a row, but y has {dataset.n_targets}.")
    if family == "multi":
        if not p.num_class:
            raise InvalidParameterError(f"objective={p.objective!r} needs num_class.")
        check_labels(dataset, p.objective, p.num_class - 1, True)
        return Objective("softmax", p.num_class, 2.0), dataset
    if (p.num_class or 1) > 1:
        raise InvalidParameterError(f"num_class={p.num_class} needs a multiclass objective.")
    if family in ("rank", "survival"):
        return (_ranking if family == "rank" else _survival)(p, rows, dataset)
    return _pointwise(p, dataset), dataset


def _with_positive_weight(p: SimpleNamespace, dataset: Dataset) -> Dataset:
    if p.scale_pos_weight == 1:
        return dataset
    if OBJECTIVES[p.objective].section != "reg_loss_param":
        warn(f"scale_pos_weight has no effect under {p.objective!r}, as in XGBoost.")
        return dataset
    if dataset.n_targets > 1:
        raise ValueError("scale_pos_weight is not supported with several labels a row.")
    return weighed(dataset, np.where(dataset.y[:, 0] == 1, float(p.scale_pos_weight), 1.0))


def _estimated_base(p: SimpleNamespace, objective: Objective, dataset: Dataset) -> Floats:
    """Where the best constant has no formula, XGBoost takes one Newton step from 0."""
    is_weighed = objective.loss == "logistic" and p.scale_pos_weight != 1
    if objective.function is None and not is_weighed:
        return objective.base_score(dataset, None)
    loss = objective.function or partial(losses.logistic, 1.0)
    g, h = (
        np.average(np.broadcast_to(each, dataset.y.shape), 0, dataset.weights)
        for each in loss(dataset.y, np.zeros_like(dataset.y))
    )
    return (-g / h > 0) * 1.0 if p.objective == "binary:hinge" else -g / h


def _base(p: SimpleNamespace, objective: Objective, dataset: Dataset, is_custom: bool) -> Floats:
    given = spelt(p, "base_score")
    if given is None and not (is_custom or objective.loss == "aft") and p.boost_from_average:
        return _estimated_base(p, objective, dataset)
    scores = np.asarray(0.5 if given is None else given, np.float64).flatten()
    if len(scores) not in (1, objective.n_outputs):
        raise ValueError(f"base_score must have 1 or {objective.n_outputs} values. Got {given!r}.")
    return np.full(objective.n_outputs, margin_of(OBJECTIVES[p.objective].link, scores))


def _constraints(p: SimpleNamespace, dataset: Dataset) -> dict[str, Any]:
    """A short list of directions is filled with 0. A feature in no set is a set of its own."""
    schema, directions = dataset.schema, spelt(p, "monotone_constraints")
    if isinstance(directions, list | tuple):
        directions = [*directions, *[0] * (schema.n_features - len(directions))]
    if (sets := spelt(p, "interaction_constraints") or None) is not None:
        members = (member for own in sets if np.iterable(own) for member in own)
        alone = set(range(schema.n_features)) - set(map(schema.position_of, members))
        sets = [*sets, *([column] for column in sorted(alone))]
    return {"monotonic_cst": directions, "interaction_cst": sets}


def _check_limits(p: SimpleNamespace, rows: Any, dataset: Dataset) -> None:
    """Refuse what we lack, unless it could not change this model."""
    most = dataset.schema.n_categories.max()
    weights = rows._feature_weights
    samples_columns = min(p.colsample_bytree, p.colsample_bylevel, p.colsample_bynode) < 1
    changes = {
        "max_cat_to_onehot": p.max_cat_to_onehot > 4 and most > 3,
        "max_cat_threshold": p.max_cat_threshold != 64 and p.max_cat_threshold < most // 2,
        "feature_weights": weights is not None and samples_columns and np.ptp(weights) > 0,
    }
    for name, does_change in changes.items():
        if does_change:
            raise InvalidParameterError(f"{name} is not supported where it would change the model.")


def _config(p: SimpleNamespace, objective: Objective, dataset: Dataset) -> Config:
    step, is_exact = p.max_delta_step, _is_exact(p)
    config = config_of(
        objective,
        dataset,
        {"min_child_weight": 1.0, "reg_lambda": 1.0},
        **{name: getattr(p, name) for name in _SAME_NAME},
        **_constraints(p, dataset),
        max_depth=p.max_depth or None,
        max_leaves=None if is_exact else p.max_leaves or None,
        max_bins=p.max_bin,
        grow_policy="leafwise" if p.grow_policy == "lossguide" else "depthwise",
        tree_method="exact" if is_exact else "hist",
        sampling_method="uniform" if p.sampling_method == "uniform" else "mvs",
        leaf_penalty=0.0 if is_exact else p.gamma / 2,
        max_delta_step=POISSON_STEP if step is None and objective.loss == "poisson" else step,
        random_state=p.seed % 2**32,
        n_jobs=p.nthread or None,
    )
    dropout = None
    if p.booster == "dart" and (p.rate_drop or p.one_drop):
        options = bool(p.one_drop), p.sample_type == "weighted", p.normalize_type
        dropout = Dropout(p.rate_drop, p.skip_drop, None, *options)
    return replace(
        config,
        dropout=dropout,
        missing_as=np.full(dataset.schema.n_features, np.inf),
        prunes_below=dataset.as_given_limit(p.gamma / 2) if is_exact else 0.0,
        weighs_by_hessian=True,
    )


def plan(p: SimpleNamespace, rows: Any, dataset: Dataset, is_custom: bool) -> Plan:
    """Return the plan of a fit on a DMatrix."""
    _check_limits(p, rows, dataset)
    if is_custom:
        objective = Objective("squared_error", max(p.num_class or 1, dataset.n_targets))
    else:
        objective, dataset = _objective(p, rows, dataset)
        dataset = _with_positive_weight(p, dataset)
        objective.check_targets(dataset)
    facts = OBJECTIVES[p.objective]
    values = {"quantile_alpha": quantiles(p).tolist()} | {
        name: value for name, value in p.given.items() if name != "quantile_alpha"
    }
    parameters = {name: str(values[name]) for name, _ in facts.parameters if name in values}
    return Plan(
        _config(p, objective, dataset),
        dataset,
        _base(p, objective, dataset, is_custom),
        p.objective,
        facts.link,
        n_parallel=p.num_parallel_tree,
        calibrates=p.base_score is None and objective.link == "exp",
        notes={"objective": parameters} | ({"feature_types": rows._types} if rows._types else {}),
    )
