"""What CatBoost's parameters ask of the engine."""

import math
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..._data import warn
from ..._formats.catboost_json import LINKS
from ..._gbdt.config import Config, Sampling
from ..._gbdt.dataset import Dataset
from ..._gbdt.objective import Objective, Ranking
from ..._utils.params import InvalidParameterError, spelled_list
from ..._utils.typing import Floats
from .. import _losses as losses
from .._fit import Plan, check_labels, config_of, for_percentage_error, in_queries
from .._parameters import look_up
from .._rows import LibraryData, Reading
from ._metric_names import Options
from ._table import OF_CATEGORIES

OF_CLASSES = ("Logloss", "MultiClass", "MultiClassOneVsAll")
OF_SHARES = ("CrossEntropy", "MultiLogloss", "MultiCrossEntropy")
OF_QUERIES = {"YetiRank": "ndcg", "LambdaMart": "ndcg", "PairLogit": "pairwise", "QueryRMSE": None}
_TOP_ROWS = 1000  # a swap of two later rows hardly moves NDCG, and all pairs would cost n²
_POLICIES = {"SymmetricTree": "symmetric", "Depthwise": "depthwise", "Lossguide": "leafwise"}
_FILLS = {"Min": -math.inf, "Max": math.inf, "Forbidden": math.nan}
# The default rate is e^b × rows^a × (rounds / 1000)^c, by loss and by use_best_model.
_RATES = {
    ("Logloss", True): (0.247, -5.158, -0.435),
    ("Logloss", False): (0.427, -7.525, -0.917),
    ("MultiClass", True): (0.02, -2.364, -0.382),
    ("MultiClass", False): (0.051, -2.889, -0.845),
    ("RMSE", True): (0.157, -4.062, -0.61),
    ("RMSE", False): (0.158, -4.287, -0.813),
}
_ROWS_TO_SAMPLE = 100


class PoolData(LibraryData):
    """The rows of a Pool. Class weights have multiplied their total weight by ``_class_factor``."""

    _categorical: Any = None
    _classes: Any = None
    _class_factor = 1.0


def loss_name(loss: Any) -> str:
    """Return a loss's name without its options."""
    return loss.partition(":")[0] if isinstance(loss, str) else "PythonUserDefinedPerObject"


def _directions(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    try:
        if ":" not in given:
            return spelled_list(given)
        pairs = (each.strip().rpartition(":")[::2] for each in given.split(","))
        return {int(name) if name.isdigit() else name: int(sign) for name, sign in pairs}
    except ValueError:
        raise InvalidParameterError(f"monotone_constraints={given!r} cannot be read.") from None


def reading(p: SimpleNamespace, rows: Any, is_custom: bool) -> Reading:
    """Return how to read a Pool."""
    listed = p.cat_features if rows._categorical is None else rows._categorical
    return Reading(
        categorical="from_dtype" if listed is None else listed,
        keeps_order=_directions(p.monotone_constraints),
        has_codes=False,
        fill=_FILLS[p.nan_mode],
        uses_weights=not is_custom,
        max_bins=p.border_count + 1,
        seed=p.random_seed % 2**32,
        n_jobs=p.thread_count,
    )


def learning_rate(p: SimpleNamespace, n_rows: int) -> float:
    """Return the given rate, or the one that CatBoost would choose."""
    key = loss_name(p.loss_function), bool(p.use_best_model)
    if p.learning_rate is not None:
        return p.learning_rate
    if p.l2_leaf_reg is not None or key not in _RATES:
        return 0.03
    a, b, c = _RATES[key]
    return max(round(min(math.exp(b) * n_rows**a * (p.iterations / 1000) ** c, 0.5), 6), 1e-6)


def _ranking(options: Options, rows: LibraryData, dataset: Dataset) -> tuple[Objective, Dataset]:
    if rows._sizes is None:
        raise ValueError(f"loss_function={options.name!r} needs each row's query, as group_id.")
    dataset = in_queries(dataset, rows)
    if (loss := OF_QUERIES[options.name]) is None:
        return losses.objective_of(partial(losses.query_squares, dataset.queries)), dataset  # type: ignore[arg-type]
    top = _TOP_ROWS if loss == "ndcg" else None
    return Objective(loss, ranking=Ranking(None, top, True, loss == "ndcg", "linear")), dataset


def _classification(
    p: SimpleNamespace, name: str, rows: Any, dataset: Dataset
) -> tuple[Objective, Dataset]:
    if name in OF_SHARES:
        check_labels(dataset, name, 1, name == "MultiLogloss")
        return Objective("logistic", dataset.n_targets), dataset
    n = len(rows._classes)
    if name == "Logloss":
        if n > 2:
            raise ValueError(f"loss_function={name!r} needs two classes, but y has {n}.")
        return Objective("logistic"), dataset
    if name == "MultiClass":
        # A tree for each class fits faster than CatBoost's one, so each takes a shorter step; and
        # a shorter one still where the default rate would have the time to overfit.
        is_long = p.learning_rate is None and p.iterations >= 500
        return Objective("softmax", n, 3.0 if is_long else 1.5), dataset
    return Objective("logistic", n), replace(dataset, y=1.0 * (dataset.y == np.arange(n)))


def _regression(o: Options, dataset: Dataset) -> tuple[Objective, Dataset]:
    def quantiles() -> Objective:
        levels = o.numbers("alpha", 0.5, 0, 1)
        return Objective("quantile", len(levels), tuple(levels))

    objectives = {
        **dict.fromkeys(
            ("RMSE", "MultiRMSE"), lambda: Objective("squared_error", dataset.n_targets)
        ),
        **dict.fromkeys(("MAE", "MAPE"), lambda: Objective("absolute_error")),
        **dict.fromkeys(("Quantile", "MultiQuantile"), quantiles),
        "Poisson": lambda: Objective("poisson"),
        "Tweedie": lambda: Objective("tweedie", 1, o.number("variance_power", None, 1, 2)),
        "Huber": lambda: Objective("huber", 1, o.number("delta")),
        "LogCosh": lambda: losses.objective_of(losses.log_cosh),
        "Expectile": lambda: losses.objective_of(
            partial(losses.expectile, o.number("alpha", 0.5, 0, 1))
        ),
    }
    objective = look_up(
        objectives | dict.fromkeys((*OF_CLASSES, *OF_SHARES, *OF_QUERIES)), "loss_function", o.name
    )()
    if o.name == "MAPE":
        dataset = for_percentage_error(dataset)
    return objective, dataset


def _objective(
    p: SimpleNamespace, rows: LibraryData, dataset: Dataset
) -> tuple[Objective, Dataset]:
    options = Options(loss := p.loss_function)
    if dataset.n_targets > 1 and options.name not in ("MultiRMSE", *OF_SHARES[1:]):
        raise ValueError(
            f"loss_function={loss!r} needs one label a row, but y has {dataset.n_targets}."
        )
    if options.name in OF_QUERIES:
        found = _ranking(options, rows, dataset)
    elif options.name in (*OF_CLASSES, *OF_SHARES):
        found = _classification(p, options.name, rows, dataset)
    else:
        found = _regression(options, dataset)
    options.finish()
    return found


def _base(name: str, objective: Objective, dataset: Dataset) -> Floats:
    if name in OF_QUERIES:
        return np.zeros(1)
    plain = Objective("absolute_error" if name == "LogCosh" else "squared_error")
    return (objective if objective.function is None else plain).base_score(dataset, None)


def _sampling(p: SimpleNamespace, n_rows: int) -> Sampling:
    kind = p.bootstrap_type or "MVS"
    if not p.bootstrap_type and "bagging_temperature" in p.given and "subsample" not in p.given:
        kind = "Bayesian"
    if "bagging_temperature" in p.given and kind != "Bayesian":
        warn(f"bagging_temperature has no effect under bootstrap_type={kind!r}, as in CatBoost.")
    if kind in ("Bayesian", "No"):
        if p.subsample not in (None, 1):
            raise InvalidParameterError(f"bootstrap_type={kind!r} takes no subsample.")
        return (
            Sampling("bayesian", temperature=p.bagging_temperature)
            if kind == "Bayesian"
            else Sampling()
        )
    method, share = ("mvs", 0.8) if kind == "MVS" else ("uniform", 0.66)
    return Sampling(method, p.subsample or (1.0 if n_rows < _ROWS_TO_SAMPLE else share))


def _check_limits(p: SimpleNamespace, dataset: Dataset) -> None:
    """Refuse what we lack, unless it could not change this model."""
    is_encoded = dataset.schema.n_categories.max() > max(p.one_hot_max_size, 2)
    changes = {
        name: is_encoded and getattr(p, name) not in own for name, own in OF_CATEGORIES.items()
    }
    changes["min_data_in_leaf"] = p.min_data_in_leaf > 2 and p.grow_policy != "SymmetricTree"
    for name, does_change in changes.items():
        if does_change:
            raise InvalidParameterError(
                f"{name}={getattr(p, name)!r} is not supported, and would change this model."
            )
    if p.max_leaves != 31 and p.grow_policy != "Lossguide":
        raise InvalidParameterError('max_leaves needs grow_policy="Lossguide".')
    if p.nan_mode == "Forbidden" and np.isnan(dataset.extremes(1, p.thread_count)[1]).any():
        raise ValueError('X has missing values, but nan_mode is "Forbidden".')


def _penalty(p: SimpleNamespace) -> float:
    """Return λ. A fifth of it stands for the ten Newton steps a leaf of CatBoost's binary fit."""
    is_repeated = p.loss_function in ("Logloss", "CrossEntropy") and p.iterations >= 200
    penalty = 3.0 if p.l2_leaf_reg is None else p.l2_leaf_reg
    return penalty / 5 if is_repeated and "leaf_estimation_iterations" not in p.given else penalty


def _config(p: SimpleNamespace, rows: Any, objective: Objective, dataset: Dataset) -> Config:
    n_features = dataset.schema.n_features
    has_noise = "random_strength" in p.given or dataset.n_rows >= _ROWS_TO_SAMPLE
    # Few trees of random cuts would miss a sharp boundary, and have no time to overfit.
    draws_cuts = p.random_strength == 1 and p.loss_function == "Logloss" and p.iterations >= 500
    config = config_of(
        objective,
        dataset,
        # Given or not, CatBoost too sets it against weights of mean 1.
        {"reg_lambda": _penalty(p) * rows._class_factor},
        learning_rate=learning_rate(p, dataset.n_rows),
        max_depth=p.depth,
        max_leaves=p.max_leaves if p.grow_policy == "Lossguide" else None,
        max_bins=p.border_count + 1,
        grow_policy=_POLICIES[p.grow_policy],
        min_child_weight=0.0,
        colsample_bylevel=p.rsm,
        splitter="random" if draws_cuts else "best",
        categorical_method="ordered_target",
        monotonic_cst=_directions(p.monotone_constraints),
        random_state=p.random_seed % 2**32,
        n_jobs=p.thread_count,
    )
    ignored = rows._positions(p.ignored_features)
    if len(ignored) == n_features:
        raise InvalidParameterError("ignored_features leaves no feature to split on.")
    return replace(
        config,
        sampling=_sampling(p, dataset.n_rows),
        features=(~np.isin(np.arange(n_features), ignored)).view(np.uint8) if ignored else None,
        least_encoded=max(p.one_hot_max_size, 2) + 1,
        missing_as=np.full(n_features, np.inf if p.nan_mode == "Max" else -np.inf),
        score_noise=p.random_strength if has_noise and not draws_cuts else 0.0,
    )


def plan(p: SimpleNamespace, rows: Any, dataset: Dataset, is_custom: bool) -> Plan:
    """Return the plan of a fit on a Pool."""
    _check_limits(p, dataset)
    name, objective = loss_name(p.loss_function), Objective("squared_error")
    link = "sigmoid" if is_custom and rows._classes is not None else LINKS.get(name, "identity")
    if not is_custom:
        objective, dataset = _objective(p, rows, dataset)
        objective.check_targets(dataset)
    estimates = p.boost_from_average and rows._margin is None and not is_custom
    base = _base(name, objective, dataset) if estimates else np.zeros(objective.n_outputs)
    return Plan(_config(p, rows, objective, dataset), dataset, base, name, link)
