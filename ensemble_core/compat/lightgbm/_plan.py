"""What LightGBM's parameters ask of the engine."""

import json
import math
from dataclasses import replace
from functools import partial
from operator import index
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..._data import warn
from ..._formats.lightgbm_reader import LINKS
from ..._gbdt.config import Config, Dropout, Stream
from ..._gbdt.dataset import Dataset
from ..._gbdt.defaults import LEAST_HESSIAN
from ..._gbdt.objective import Objective, Ranking
from ..._utils.maths import exp, interp, log
from ..._utils.params import INT32_MAX, InvalidParameterError, spelled_list
from ..._utils.typing import Floats
from .. import _losses as losses
from .._fit import Plan, check_labels, config_of, for_percentage_error, in_queries, weighed
from .._parameters import listed
from .._rows import LibraryData, Reading
from ._bagging import Bags, bags_of
from ._smoothing import smoothed
from ._table import OBJECTIVES, SEEDS, TABLE

MULTICLASS = ("multiclass", "multiclassova")
REFITTED = ("regression_l1", "mape", "quantile", "huber")
RANKING = ("lambdarank", "rank_xendcg")
_ROOTED = ("regression", "regression_l1", "fair", "quantile", "mape")


def spelt(p: SimpleNamespace, name: str) -> list[Any]:
    """Return a parameter's list, which may be written as a string such as ``"1,0,-1"``."""
    given = getattr(p, name)
    if not isinstance(given, str):
        return listed(given)
    try:
        return spelled_list(f"[{given}]")
    except ValueError:
        raise InvalidParameterError(f"{name}={given!r} does not spell a list.") from None


def _seed(p: SimpleNamespace) -> int:
    others = [p.given[name] % 2**32 for name in SEEDS if name in p.given]
    return Stream.RECIPES.seed(p.seed % 2**32, *others) if others else p.seed % 2**32


def _categorical(p: SimpleNamespace, rows: Any) -> Any:
    given = p.categorical_feature
    if not isinstance(rows.categorical_feature, str):
        return listed(rows.categorical_feature)
    if isinstance(given, str) and given.startswith("name:"):
        return given.removeprefix("name:").split(",")
    return (
        "from_dtype"
        if given is None or str(given) in ("", "auto")
        else spelt(p, "categorical_feature")
    )


def _directions(p: SimpleNamespace) -> Any:
    given = p.monotone_constraints
    return given if isinstance(given, dict) else spelt(p, "monotone_constraints") or None


def _forced_edges(p: SimpleNamespace) -> dict[int, list[float]] | None:
    if not p.forcedbins_filename:
        return None
    text = Path(p.forcedbins_filename).expanduser().read_bytes()
    try:
        return {
            index(entry["feature"]): list(map(float, entry["bin_upper_bound"]))
            for entry in json.loads(text)
        }
    except (KeyError, TypeError, ValueError):
        raise InvalidParameterError(
            'forcedbins_filename must hold a JSON list of {"feature": position, '
            '"bin_upper_bound": [numbers]}.'
        ) from None


def reading(p: SimpleNamespace, rows: Any, is_custom: bool) -> Reading:
    """Return how to read a Dataset."""
    drops_zero = bool(p.zero_as_missing and p.use_missing)
    return Reading(
        categorical=_categorical(p, rows),
        keeps_order=_directions(p),
        uses_orders=True,
        missing=0.0 if drops_zero else math.nan,
        absent_is_missing=drops_zero,
        fill=math.nan if p.use_missing else 0.0,
        uses_weights=not is_custom,
        max_bins=spelt(p, "max_bin_by_feature") or p.max_bin,
        forced_edges=_forced_edges(p),
        least_in_bin=p.min_data_in_bin,
        n_sampled=p.bin_construct_sample_cnt,
        seed=p.given.get("data_random_seed", p.seed) % 2**32,
        n_jobs=p.num_threads or None,
    )


def _ranking(
    p: SimpleNamespace, name: str, rows: Any, dataset: Dataset
) -> tuple[Objective, Dataset]:
    if rows._sizes is None:
        raise ValueError(f"objective={name!r} needs the sizes of the queries, as group.")
    if p.sigmoid != 1:
        raise InvalidParameterError("sigmoid is not supported in ranking.")
    gains = tuple(map(float, spelt(p, "label_gain")))
    check_labels(dataset, name, len(gains) - 1 if gains else 30, True)
    dataset = in_queries(dataset, rows)
    if name == "rank_xendcg":
        objective = losses.objective_of(losses.ListwiseEntropy(dataset.queries, _seed(p)))  # type: ignore[arg-type]
    else:
        top = p.lambdarank_truncation_level
        options = Ranking(top, top, True, bool(p.lambdarank_norm), gains or None)
        objective = Objective("ndcg", ranking=options)
    if (positions := rows.position) is None:
        return objective, dataset
    if len(positions) != rows.num_data():
        raise ValueError(f"There are {len(positions)} positions, but {rows.num_data()} rows.")
    steps = p.learning_rate, p.lambdarank_position_bias_regularization
    unbiased = losses.PositionBias(objective, dataset, dataset.own_rows(positions), *steps)
    return losses.objective_of(unbiased), dataset


def _classification(p: SimpleNamespace, name: str, dataset: Dataset) -> tuple[Objective, Dataset]:
    n = p.num_class
    if name in MULTICLASS:
        check_labels(dataset, name, n - 1, True)
    elif name != "binary":
        check_labels(dataset, name, 1, False)
    if name == "multiclass":
        return Objective("softmax", n, n / max(n - 1, 1)), dataset
    if name == "cross_entropy_lambda" and dataset.weights is not None:
        raise InvalidParameterError(f"Weights are not supported under objective={name!r}.")
    if name == "multiclassova" and not dataset.is_local:
        raise ValueError(f"objective={name!r} is not distributed.")
    if name == "multiclassova":
        dataset = replace(dataset, y=1.0 * (dataset.y == np.arange(n)))
    elif name == "binary" and dataset.is_local:
        dataset = replace(dataset, y=(dataset.y > 0).astype(np.float64))
    if _slope(p, name) == 1:
        return Objective("logistic", n), dataset
    return losses.objective_of(partial(losses.logistic, p.sigmoid), n), dataset


def _slope(p: SimpleNamespace, name: str) -> float:
    return float(p.sigmoid) if name in ("binary", "multiclassova") else 1.0


def _regression(p: SimpleNamespace, name: str, dataset: Dataset) -> tuple[Objective, Dataset]:
    if p.reg_sqrt and name in _ROOTED:
        dataset = replace(dataset, y=np.sign(dataset.y) * np.sqrt(np.abs(dataset.y)))
    if name == "mape":
        dataset = for_percentage_error(dataset)
    if name == "quantile" and p.alpha >= 1:
        raise InvalidParameterError(f"alpha={p.alpha} must be below 1 to be a quantile.")
    if name == "fair":
        return losses.objective_of(partial(losses.fair, p.fair_c)), dataset
    power = p.tweedie_variance_power
    loss, parameter = {
        "regression": ("squared_error", 1.0),
        "regression_l1": ("absolute_error", 1.0),
        "mape": ("absolute_error", 1.0),
        "poisson": ("poisson", float(exp(p.poisson_max_delta_step))),
        "tweedie": ("tweedie", power) if power > 1 else ("poisson", 1.0),
    }.get(name, (name, p.alpha))
    return Objective(loss, 1, parameter), dataset


def _objective(
    p: SimpleNamespace, name: str, rows: LibraryData, dataset: Dataset
) -> tuple[Objective, Dataset]:
    if dataset.n_targets > 1:
        raise ValueError(f"There must be one label a row, but there are {dataset.n_targets}.")
    if name == "custom":
        return Objective("squared_error", p.num_class), dataset
    if (name in MULTICLASS) != (p.num_class > 1) and getattr(rows, "_n_classes", None) != 1:
        raise InvalidParameterError(
            f"num_class={p.num_class} does not suit objective={name!r}: it must be above 1 for a "
            "multiclass objective, and 1 for any other."
        )
    if name in RANKING:
        return _ranking(p, name, rows, dataset)
    is_regression = LINKS[name] in ("identity", "exp")
    return (_regression if is_regression else _classification)(p, name, dataset)


def _interpolated_quantile(y: Floats, weights: Floats | None, level: float) -> float:
    """With weights, LightGBM follows their running sum between two labels, but not at the ends."""
    if weights is None:
        return float(np.quantile(y, level))
    order = np.argsort(y, kind="stable")
    y, totals = y[order], weights[order].cumsum()
    target = level * totals[-1]
    is_last = len(y) == 1 or target >= totals[-2]
    return float(y[-1] if is_last else interp(target, totals, y))


def _base(p: SimpleNamespace, name: str, objective: Objective, dataset: Dataset) -> Floats:
    """Return the best constant. The weight of the positive class has no part in it."""
    if name in ("custom", *RANKING):
        return np.zeros(objective.n_outputs)
    if name in ("regression_l1", "quantile") and dataset.is_local:
        level = objective.level(0)
        return np.array([_interpolated_quantile(dataset.y[:, 0], dataset.weights, level)])
    if objective.function is not None:
        objective = Objective(
            "squared_error" if name == "fair" else "logistic", objective.n_outputs
        )
    base = objective.base_score(dataset, None) / _slope(p, name)
    return base - log(exp(base).sum()) if name == "multiclass" else base


def _with_class_weights(p: SimpleNamespace, name: str, dataset: Dataset) -> Dataset:
    if not p.is_unbalance and p.scale_pos_weight == 1:
        return dataset
    if p.is_unbalance and p.scale_pos_weight != 1:
        raise InvalidParameterError("Give only one of is_unbalance and scale_pos_weight.")
    if name == "multiclassova":
        raise InvalidParameterError(
            f"is_unbalance and scale_pos_weight are not supported under {name!r}."
        )
    if name != "binary":
        warn(f"is_unbalance and scale_pos_weight have no effect under {name!r}, as in LightGBM.")
        return dataset
    labels = dataset.y[:, 0].astype(np.intp)
    counts = np.bincount(labels, minlength=2).clip(1)
    factors = counts.max() / counts if p.is_unbalance else np.array([1.0, p.scale_pos_weight])
    return weighed(dataset, factors[labels])


def _check_limits(p: SimpleNamespace, dataset: Dataset) -> None:
    """Refuse what we lack, unless it could not change this model."""
    most, is_monotone = dataset.schema.n_categories.max(), _directions(p) is not None
    changes = {
        "min_data_per_group": most and p.min_data_per_group > max(p.min_data_in_leaf, 1),
        "max_cat_threshold": p.max_cat_threshold < most // 2,
        "cat_l2": most and p.cat_l2,
        "max_cat_to_onehot": p.max_cat_to_onehot > 4 and most > 3,
        "monotone_constraints_method": is_monotone,
        "monotone_penalty": is_monotone,
    }
    for name, does_change in changes.items():
        if does_change and (value := getattr(p, name)) != TABLE.parameters[name].default:
            raise InvalidParameterError(
                f"{name}={value!r} is not supported, and would change this model."
            )


def _sampling(p: SimpleNamespace, is_forest: bool, bags: Bags | None) -> dict[str, Any]:
    least = max(p.min_data_in_leaf, 1)
    if bags is not None:  # the rows outside a bag have no gradients, but the trees count them
        return {"min_samples_leaf": min(round(least / bags.share), INT32_MAX)}
    is_goss = "goss" in (p.boosting, p.data_sample_strategy)
    share = p.bagging_fraction if p.bagging_freq > 0 else 1.0
    if share != p.bagging_fraction and not is_goss:
        warn("subsample_freq=0 turns subsample off, as in LightGBM. Set it to 1 to draw rows.")
    if is_goss and share < 1:
        raise InvalidParameterError("GOSS draws its own rows, so bagging_fraction must be 1.")
    if is_forest and not is_goss and min(share, p.feature_fraction) == 1:
        raise InvalidParameterError(
            "The trees of a forest would all be the same. Set bagging_fraction below 1 with a "
            "bagging_freq, or feature_fraction below 1."
        )
    method = "goss" if is_goss else "uniform"
    return {
        "min_samples_leaf": least,
        "subsample": share,
        "sampling_method": method,
        "top_rate": p.top_rate,
        "other_rate": p.other_rate,
    }


def _dropout(p: SimpleNamespace) -> Dropout | None:
    if p.boosting != "dart" or not p.drop_rate:
        return None
    most = p.max_drop if p.max_drop > 0 else None
    scheme = "tree" if p.xgboost_dart_mode else "lightgbm"
    return Dropout(p.drop_rate, p.skip_drop, most, False, not p.uniform_drop, scheme)


def _config(
    p: SimpleNamespace, objective: Objective, dataset: Dataset, is_forest: bool, bags: Bags | None
) -> Config:
    sets, used = spelt(p, "interaction_constraints") or None, None
    config = config_of(
        objective,
        dataset,
        {"min_child_weight": LEAST_HESSIAN},
        **_sampling(p, is_forest, bags),
        learning_rate=p.learning_rate,
        min_child_weight=p.min_sum_hessian_in_leaf,
        reg_alpha=p.lambda_l1,
        reg_lambda=p.lambda_l2,
        colsample_bytree=p.feature_fraction,
        colsample_bynode=p.feature_fraction_bynode,
        max_depth=p.max_depth if p.max_depth > 0 else None,
        max_leaves=p.num_leaves,
        max_bins=p.max_bin,
        grow_policy="leafwise",
        splitter="random" if p.extra_trees else "best",
        leaf_penalty=p.min_gain_to_split / 2,
        max_delta_step=p.max_delta_step if p.max_delta_step > 0 else None,
        monotonic_cst=_directions(p),
        interaction_cst=sets,
        random_state=_seed(p),
        n_jobs=p.num_threads or None,
    )
    if sets is not None:
        members: Any = [dataset.schema.position_of(member) for own in sets for member in own]
        used = np.isin(np.arange(dataset.schema.n_features), members).view(np.uint8)
    return replace(
        config,
        sampling=replace(config.sampling, period=min(max(p.bagging_freq, 1), INT32_MAX)),
        dropout=_dropout(p),
        features=used,
        category_smoothing=p.cat_smooth,
        min_category_rows=max(1, min(int(p.cat_smooth), INT32_MAX)),
        weighs_by_hessian=True,
        zeroes_stumps=True,
    )


def _ranges(dataset: Dataset, n_jobs: int | None) -> tuple[list[str], Any]:
    """Return each feature's range as the files spell it, and whether it has missing values."""
    offsets, values = dataset.extremes(1, n_jobs)
    has_nan = np.isnan(values[offsets[1:] - 1])
    ends = zip(
        values[offsets[:-1]].tolist(), values[offsets[1:] - 1 - has_nan].tolist(), strict=True
    )
    return [f"[{low!r}:{high!r}]" if low < high else "none" for low, high in ends], has_nan


def plan(p: SimpleNamespace, rows: LibraryData, dataset: Dataset, is_custom: bool) -> Plan:
    """Return the plan of a fit on a Dataset."""
    _check_limits(p, dataset)
    name, is_forest = OBJECTIVES[p.objective], p.boosting in ("rf", "random_forest")
    if name == "custom" and not is_custom:
        raise InvalidParameterError(f"objective={p.objective!r} needs a function, as fobj.")
    objective, dataset = _objective(p, name, rows, dataset)
    objective.check_targets(dataset)
    if p.path_smooth and (
        name in REFITTED or p.boosting == "dart" or any(np.ravel(_directions(p)))
    ):
        raise InvalidParameterError(
            f"path_smooth is not supported with DART, monotone constraints or any of {REFITTED}."
        )
    estimates = p.boost_from_average and rows._margin is None
    base = _base(p, name, objective, dataset) if estimates else np.zeros(objective.n_outputs)
    dataset = _with_class_weights(p, name, dataset)
    bags = bags_of(p, name, rows, dataset, _seed(p))
    config = _config(p, objective, dataset, is_forest, bags)
    infos, has_nan = _ranges(dataset, config.n_jobs)
    directions = config.tree_config.monotonic_cst
    return Plan(
        replace(config, missing_as=np.where(has_nan, -np.inf, 0.0)),
        dataset,
        base,
        name,
        "square" if p.reg_sqrt and name in _ROOTED else LINKS[name],
        _slope(p, name),
        is_forest=is_forest,
        bags=bags,
        revise=partial(smoothed, p.path_smooth) if p.path_smooth else None,
        calibrates=estimates and objective.link == "exp",
        notes={
            "parameters": None,
            "feature_infos": infos,
            "monotone_constraints": [] if directions is None else directions.tolist(),
        },
    )
