"""XGBoost's names of metrics."""

import math
import re
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..._gbdt.objective import Objective
from ..._utils.params import InvalidParameterError
from ..._utils.typing import Floats
from .. import _metrics as metrics
from .._metrics import Metric, Truth
from .._parameters import listed, look_up
from ._plan import quantiles, survival_bounds

_DEFAULTS = {
    **dict.fromkeys(("reg:squarederror", "reg:linear", "reg:logistic"), "rmse"),
    **dict.fromkeys(("binary:logistic", "binary:logitraw"), "logloss"),
    **dict.fromkeys(("multi:softmax", "multi:softprob"), "mlogloss"),
    **dict.fromkeys(("rank:ndcg", "rank:pairwise"), "ndcg@{lambdarank_num_pair_per_sample}"),
    "rank:map": "map@{lambdarank_num_pair_per_sample}",
    "reg:squaredlogerror": "rmsle",
    "reg:pseudohubererror": "mphe",
    "reg:absoluteerror": "mae",
    "reg:quantileerror": "quantile",
    "binary:hinge": "error",
    "count:poisson": "poisson-nloglik",
    "reg:gamma": "gamma-deviance",
    "reg:tweedie": "tweedie-nloglik@{tweedie_variance_power:g}",
    "survival:cox": "cox-nloglik",
    "survival:aft": "aft-nloglik",
}
_NAME = re.compile(r"([a-z-]*[a-z])(?:@(\d*\.?\d+))?(-?)")


def _likelihood(objective: Objective) -> Metric:
    """Return the mean negative log likelihood of a survival loss; for Cox's, over the events."""

    def measure(truth: Truth, raw: Floats) -> float:
        bounds = survival_bounds(objective.loss, truth.rows)
        weights = truth.weights if objective.loss == "aft" else None
        native = objective.compiled().on_rows(SimpleNamespace(bounds=bounds))
        total = native.total_losses(np.ascontiguousarray(truth.y), raw, weights)[0]
        if objective.loss == "cox":
            return total / np.isfinite(bounds[:, 1]).sum()
        # The density of an exact time is that of its logarithm, over the time.
        logs = np.log(np.where(bounds[:, 0] == bounds[:, 1], bounds[:, 1], 1))
        return total / (len(raw) if weights is None else weights.sum()) + truth.mean(logs)

    return Metric(measure, uses_raw=True)


def _within_bounds(truth: Truth, times: Floats) -> float:
    lower, upper = survival_bounds("aft", truth.rows).T
    return truth.mean((lower <= times[:, 0]) & (times[:, 0] <= upper))


def _metric(name: Any, p: SimpleNamespace) -> Metric:
    found = _NAME.fullmatch(name) if isinstance(name, str) else None
    stem, option, minus = found.groups() if found else (name, None, "")
    if_empty = 0.0 if minus else 1.0  # the score of a query with no relevant row
    k, slope = math.inf if option is None else float(option), p.huber_slope
    aft = Objective(
        "aft", parameter=p.aft_loss_distribution_scale, distribution=p.aft_loss_distribution
    )
    with_option = {
        "error": metrics.binary(lambda y, q: np.where(q > float(option or 0.5), 1 - y, y)),
        "tweedie-nloglik": metrics.tweedie(float(option or p.tweedie_variance_power)),
        "ndcg": metrics.ndcg(
            k, metrics.exponential_gains if p.ndcg_exp_gain else np.array, if_empty
        ),
        "map": metrics.average_precision(k, if_empty),
        "pre": metrics.precision(32 if option is None else k),
    }
    if stem in with_option:
        return with_option[stem]
    plain = {
        "rmse": metrics.RMSE,
        "mae": metrics.MAE,
        **{each: metrics.compiled(each) for each in ("mape", "rmsle")},
        "mphe": metrics.pointwise(lambda y, q: slope**2 * (np.hypot(1, (q - y) / slope) - 1)),
        "quantile": metrics.pinball(quantiles(p)),
        "poisson-nloglik": metrics.compiled("poisson_nloglik"),
        "gamma-nloglik": metrics.GAMMA,
        "gamma-deviance": metrics.pointwise(lambda y, q: 2 * (np.log(q / y) + y / q - 1)),
        "logloss": metrics.LOG_LOSS,
        "mlogloss": metrics.MULTI_LOG_LOSS,
        "merror": metrics.of_classes("error"),
        "auc": metrics.by_query(metrics.area("auc", takes_classes=True)),
        "aucpr": metrics.by_query(metrics.area("auc_pr", takes_classes=True)),
        "cox-nloglik": _likelihood(Objective("cox")),
        "aft-nloglik": _likelihood(aft),
        "interval-regression-accuracy": Metric(_within_bounds, True),
    }
    if not isinstance(name, str):
        raise InvalidParameterError(f"An eval_metric must be a name or a function. Got {name!r}.")
    return look_up(plain | with_option, "eval_metric", name)


def named_metrics(p: SimpleNamespace) -> dict[str, Metric]:
    """Return the metrics that the parameters ask for."""
    names = listed(p.eval_metric)
    if not names and not p.disable_default_eval_metric:
        names = [_DEFAULTS[p.objective].format(**vars(p))]
    return {name: _metric(name, p) for name in names}
