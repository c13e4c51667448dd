"""CatBoost's metrics, by their names and options."""

from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np

from ..._utils.maths import exp, log
from ..._utils.params import InvalidParameterError
from ..._utils.typing import Floats
from .. import _metrics as m
from .._parameters import look_up

NOT_ON_TRAINING = ("AUC", "NDCG", "MAP", "NormalizedGini")
_MOST_PAIRS = 1 << 16  # that are held at once


class Options:
    """The options of a name such as "Huber:delta=2". Each must be taken."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.name, _, rest = text.partition(":")
        self._left = dict(each.partition("=")[::2] for each in rest.split(";") if each)

    def word(self, key: str, default: str, *others: str) -> str:
        """Take an option that is one of some words."""
        return look_up(
            {each: each for each in (default, *others)},
            f"{self.name}:{key}",
            self._left.pop(key, default),
        )

    def numbers(
        self, key: str, default: Any = None, low: float = 0.0, high: float = np.inf
    ) -> list[float]:
        """Take an option of one number or several, strictly between two bounds."""
        try:
            values = [float(each) for each in str(self._left.pop(key, default)).split(",")]
        except ValueError:
            values = [np.nan]
        if not all(low < value < high for value in values):
            raise InvalidParameterError(f"{self.text!r} needs {key}, between {low:g} and {high:g}.")
        return values

    def number(
        self, key: str, default: Any = None, low: float = 0.0, high: float = np.inf
    ) -> float:
        """Take an option of one number."""
        return self.numbers(key, default, low, high)[0]

    def flag(self, key: str, default: bool) -> bool:
        """Take an option that is true or false."""
        return self._left.pop(key, str(default)).lower() == "true"

    def finish(self) -> None:
        """Refuse the options that nothing took."""
        if unknown := [key for key in self._left if key not in ("hints", "use_weights")]:
            raise InvalidParameterError(
                f"The option {unknown[0]} of {self.text!r} is not supported."
            )


def _of_confusion(
    score: Callable[[Any], Any], options: Options, is_binary: bool = False
) -> m.Metric:
    """``score`` takes the weighted confusion matrix, whose rows are the true classes."""
    border = options.number("proba_border", 0.5, 0, 1)

    def measure(truth: m.Truth, p: Floats) -> float:
        if truth.y.shape[1] > 1 or (is_binary and p.shape[1] > 2):
            raise ValueError(
                f"The metric {options.name} needs one label a row" + ", of two classes." * is_binary
            )
        n = max(p.shape[1], 2)
        labels = (truth.y[:, 0] > 0.5 if n == 2 else truth.y[:, 0]).astype(np.intp)
        predicted = p[:, 0] > border if p.shape[1] == 1 else p.argmax(axis=1)
        confusion = np.bincount(labels * n + predicted, truth.weights, n * n).reshape(n, n)
        return float(np.nan_to_num(score(confusion.astype(np.float64))))

    return m.Metric(measure, options.name != "ZeroOneLoss")


def _f1_scores(c: Floats) -> Floats:
    return np.nan_to_num(2 * c.diagonal() / (c.sum(axis=1) + c.sum(axis=0)))


def _total_f1(options: Options) -> m.Metric:
    averages = {
        "Weighted": lambda c: np.average(_f1_scores(c), weights=c.sum(axis=1)),
        "Macro": lambda c: _f1_scores(c).mean(),
        "Micro": lambda c: c.trace() / c.sum(),
    }
    return _of_confusion(averages[options.word("average", *averages)], options)


def _agreement(c: Floats, is_kappa: bool) -> float:
    """Return Cohen's κ, or Matthews's correlation."""
    true, predicted = c.sum(axis=1) / c.sum(), c.sum(axis=0) / c.sum()
    scale = (
        1 - true @ predicted
        if is_kappa
        else np.sqrt((1 - true @ true) * (1 - predicted @ predicted))
    )
    return (c.trace() / c.sum() - true @ predicted) / scale


def _auc(options: Options) -> m.Metric:
    options.word("type", "Classic", "Mu")

    def measure(truth: m.Truth, raw: Floats) -> float:
        metric = (
            m.pairwise_area(1 - np.eye(raw.shape[1]))
            if raw.shape[1] > truth.y.shape[1]
            else m.area("auc")
        )
        return metric.measure(truth, raw)

    return m.Metric(measure, True, True)


def _depth(options: Options) -> float:
    top = options.number("top", -1, -2)
    return np.inf if top < 0 else top


def _ndcg(options: Options) -> m.Metric:
    options.word("denominator", "LogPosition")
    return m.ndcg(
        _depth(options),
        np.positive if options.word("type", "Base", "Exp") == "Base" else m.exponential_gains,
    )


def _query_rmse(truth: m.Truth, raw: Floats) -> float:
    errors = (raw - truth.y)[:, 0]
    weights = np.ones(len(raw)) if truth.weights is None else truth.weights
    means = np.bincount(truth.queries, errors * weights) / np.bincount(truth.queries, weights)
    return truth.mean((errors - means[truth.queries]) ** 2) ** 0.5


def _pair_loss(truth: m.Truth, raw: Floats) -> float:
    total, n_pairs = np.float64(0), 0
    for y, z in zip(truth.by_query(truth.y), truth.by_query(raw), strict=True):
        step = max(1, _MOST_PAIRS // len(y))
        for first in range(0, len(y), step):
            rows = slice(first, first + step)
            gaps = (z.T - z[rows])[y[rows] > y.T]
            total, n_pairs = total + np.logaddexp(0, gaps).sum(), n_pairs + len(gaps)
    return float(total / n_pairs)


def _one_against_all(truth: m.Truth, p: Floats) -> float:
    return truth.mean(m.cross_entropy(1.0 * (truth.y == np.arange(p.shape[1])), p))


def _expectile(level: float) -> m.Metric:
    return m.pointwise(lambda y, p: np.where(y > p, level, 1 - level) * (y - p) ** 2)


_PLAIN = {
    **dict.fromkeys(("Logloss", "CrossEntropy", "MultiLogloss", "MultiCrossEntropy"), m.LOG_LOSS),
    "MultiClass": m.MULTI_LOG_LOSS,
    "MultiClassOneVsAll": m.Metric(_one_against_all),
    "BrierScore": m.binary(lambda y, p: (y - p) ** 2),
    "PRAUC": m.area("auc_pr"),
    "NormalizedGini": m.Metric(lambda truth, p: 2 * m.area("auc").measure(truth, p) - 1, True),
    "RMSE": m.RMSE,
    "MultiRMSE": m.Metric(lambda truth, p: m.RMSE.measure(truth, p) * p.shape[1] ** 0.5),
    "MAE": m.MAE,
    "R2": m.R2,
    "MAPE": m.compiled("floored_mape"),
    "SMAPE": m.pointwise(lambda y, p: np.nan_to_num(200 * np.abs(p - y) / (np.abs(p) + np.abs(y)))),
    "MSLE": m.pointwise(lambda y, p: (np.log1p(p) - np.log1p(y)) ** 2),
    "MedianAbsoluteError": m.Metric(lambda truth, p: float(np.median(np.abs(p - truth.y)))),
    "Poisson": m.pointwise(lambda y, z: np.exp(z) - y * z, uses_raw=True),
    "LogCosh": m.pointwise(lambda y, p: np.abs(p - y) + log((1 + exp(-2 * np.abs(p - y))) / 2)),
    "QueryRMSE": m.Metric(_query_rmse),
    "PairLogit": m.Metric(_pair_loss),
}
_WITH_OPTIONS: dict[str, Callable[[Options], m.Metric]] = {
    "Accuracy": lambda o: _of_confusion(lambda c: c.trace() / c.sum(), o),
    "ZeroOneLoss": lambda o: _of_confusion(lambda c: 1 - c.trace() / c.sum(), o),
    "BalancedAccuracy": lambda o: _of_confusion(
        lambda c: np.nanmean(c.diagonal() / c.sum(axis=1)), o
    ),
    "Precision": lambda o: _of_confusion(
        lambda c: c[1, 1] / c[:, 1].sum() if c[:, 1].any() else 1, o, True
    ),
    "Recall": lambda o: _of_confusion(lambda c: c[1, 1] / c[1].sum() if c[1].any() else 1, o, True),
    "F1": lambda o: _of_confusion(lambda c: _f1_scores(c)[1], o, True),
    "TotalF1": _total_f1,
    "MCC": lambda o: _of_confusion(lambda c: _agreement(c, False), o),
    "Kappa": lambda o: _of_confusion(lambda c: _agreement(c, True), o),
    "AUC": _auc,
    "Quantile": lambda o: m.pinball(o.number("alpha", 0.5, 0, 1)),
    "MultiQuantile": lambda o: m.pinball(np.array(o.numbers("alpha", 0.5, 0, 1))),
    "Expectile": lambda o: _expectile(o.number("alpha", 0.5, 0, 1)),
    "Huber": lambda o: m.huber(o.number("delta")),
    "Tweedie": lambda o: m.tweedie(o.number("variance_power", None, 1, 2)),
    "NDCG": _ndcg,
    "MAP": lambda o: m.average_precision(_depth(o), 0.0),
    "PrecisionAt": lambda o: m.precision(_depth(o)),
}


def _unweighted(metric: m.Metric) -> m.Metric:
    def measure(truth: m.Truth, p: Floats) -> float:
        plain = copy(truth)
        plain.weights = None
        return metric.measure(plain, p)

    return metric._replace(measure=measure)


def _of_object(given: Any) -> m.Metric:
    def measure(truth: m.Truth, raw: Floats) -> float:
        return given.get_final_error(
            *given.evaluate(tuple(raw.T.copy()), truth.y[:, 0].copy(), truth.weights)
        )

    return m.Metric(measure, bool(given.is_max_optimal()), True)


def named_metric(given: Any) -> tuple[str, m.Metric]:
    """Return the name under which a metric is recorded, and the metric."""
    if not isinstance(given, str):
        return type(given).__name__, _of_object(given)
    options = Options(given)
    found = look_up(_PLAIN | _WITH_OPTIONS, "metric", options.name)
    metric = found if isinstance(found, m.Metric) else found(options)
    options.finish()
    has_no_weights = options.name in ("AUC", "PRAUC", "NormalizedGini", "Kappa")
    if options.name == "NDCG" and "type=" not in given:
        given += (";" if ":" in given else ":") + "type=Base"
    return given, metric if options.flag("use_weights", not has_no_weights) else _unweighted(metric)
