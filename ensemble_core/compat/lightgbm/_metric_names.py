"""LightGBM's metrics, by their names."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy.special import xlogy

from ..._utils.params import InvalidParameterError
from ..._utils.typing import Floats
from .. import _metrics as m
from .._parameters import listed, look_up
from ._plan import MULTICLASS, spelt
from ._table import OBJECTIVES

_OF_OBJECTIVE = {
    "regression": "l2",
    "regression_l1": "l1",
    "binary": "binary_logloss",
    **dict.fromkeys(MULTICLASS, "multi_logloss"),
    **dict.fromkeys(("lambdarank", "rank_xendcg"), "ndcg"),
}
_SPELLINGS = {
    **{name: _OF_OBJECTIVE.get(main, main) for name, main in OBJECTIVES.items()},
    **dict.fromkeys(("l2_root", "root_mean_squared_error", "rmse"), "rmse"),
    "mean_average_precision": "map",
    "kldiv": "kullback_leibler",
}


def metric_names(given: Any) -> list[str]:
    """Return the main names of one metric or of several, each once."""
    words = [
        word.strip() for each in listed(given) if each is not None for word in str(each).split(",")
    ]
    return list(dict.fromkeys(_SPELLINGS.get(word, word) for word in words if word))


def _fair(c: float) -> m.Metric:
    return m.pointwise(lambda y, p: c * np.abs(p - y) - c * c * np.log1p(np.abs(p - y) / c))


def _gamma_deviance(truth: m.Truth, p: Floats) -> float:
    """LightGBM reports the sum over the rows, and not the mean."""
    ratios = truth.y / p
    total_weight = len(p) if truth.weights is None else truth.weights.sum()
    return 2 * truth.mean(ratios - np.log(ratios) - 1) * total_weight


def _exposed_entropy(truth: m.Truth, p: Floats) -> float:
    """A row's weight multiplies its rate of events."""
    rates = p[:, 0] * (1.0 if truth.weights is None else truth.weights)
    return float(m.cross_entropy(truth.y[:, 0], -np.expm1(-rates)).mean())


def _divergence(y: Floats, p: Floats) -> Floats:
    return m.cross_entropy(y, p) + xlogy(y, y) + xlogy(1 - y, 1 - y)


def _class_costs(p: SimpleNamespace) -> Floats:
    n, given = p.num_class, spelt(p, "auc_mu_weights")
    if given and len(given) != n * n:
        raise InvalidParameterError(f"auc_mu_weights must have {n * n} entries, not {len(given)}.")
    return np.reshape(given or np.ones(n * n), (n, n)) * (1 - np.eye(n))


def _by_depth(p: SimpleNamespace, name: str) -> dict[str, m.Metric]:
    table = np.asarray(spelt(p, "label_gain"), np.float64).copy()

    def gains(labels: Floats) -> Floats:
        if labels.min() < 0 or labels.max() >= len(table):
            raise ValueError(f"label_gain has the gains of the labels 0 to {len(table) - 1} only.")
        return table[labels.astype(np.intp)]

    depths = sorted(map(int, spelt(p, "eval_at")))
    if min(depths, default=1) < 1:
        raise InvalidParameterError(f"eval_at={p.eval_at!r} must hold numbers above 0.")
    if name == "map":
        return {f"map@{k}": m.average_precision(k) for k in depths}
    return {f"ndcg@{k}": m.ndcg(k, gains if table.size else m.exponential_gains) for k in depths}


def named_metrics(p: SimpleNamespace) -> dict[str, m.Metric]:
    """Return the metrics that the parameters ask for."""
    known: dict[str, Any] = {
        "l1": m.MAE,
        "l2": m.MSE,
        "rmse": m.RMSE,
        "r2": m.R2,
        "quantile": m.pinball(p.alpha),
        "huber": m.huber(p.alpha),
        "fair": _fair(p.fair_c),
        "mape": m.pointwise(lambda y, p: np.abs(p - y) / np.maximum(np.abs(y), 1)),
        "poisson": m.pointwise(lambda y, p: p - y * np.log(np.maximum(p, 1e-10))),
        "gamma": m.pointwise(lambda y, p: y / p + np.log(p)),
        "gamma_deviance": m.Metric(_gamma_deviance),
        "tweedie": m.tweedie(p.tweedie_variance_power),
        "binary_logloss": m.binary(lambda y, p: m.cross_entropy(1.0 * (y > 0), p)),
        "binary_error": m.binary(lambda y, p: (y > 0) != (p > 0.5)),
        "auc": m.area("auc"),
        "average_precision": m.area("average_precision"),
        "cross_entropy": m.LOG_LOSS,
        "cross_entropy_lambda": m.Metric(_exposed_entropy),
        "kullback_leibler": m.binary(_divergence),
        "multi_logloss": m.MULTI_LOG_LOSS,
        "multi_error": m.top_error(p.multi_error_top_k),
        **dict.fromkeys(("auc_mu", "ndcg", "map", "custom")),
    }
    metrics: dict[str, m.Metric] = {}
    is_multiclass = p.num_class > 1 or OBJECTIVES.get(p.objective) in MULTICLASS
    for name in metric_names(p.metric) or metric_names(p.objective):
        metric = look_up(known, "metric", name)
        if name != "custom" and name.startswith(("multi_", "auc_mu")) != is_multiclass:
            raise InvalidParameterError(f"metric={name!r} does not suit num_class={p.num_class}.")
        if name in ("ndcg", "map"):
            metrics |= _by_depth(p, name)
        elif name == "multi_error" and p.multi_error_top_k > 1:
            metrics[f"{name}@{p.multi_error_top_k}"] = metric
        elif name != "custom":
            metrics[name] = metric or m.pairwise_area(_class_costs(p))
    return metrics
