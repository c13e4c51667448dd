"""scikit-learn's scorers, stored as the arguments of the public functions that make them."""

from collections.abc import Callable
from functools import cache
from typing import Any

from sklearn import metrics
from sklearn.dummy import DummyClassifier

from ._requests import restore_requests, with_plain_requests
from ._stored import require
from ._values import Codec

_UNNAMED_METRICS = """cohen_kappa_score d2_pinball_score d2_tweedie_score dcg_score fbeta_score
    hamming_loss hinge_loss mean_pinball_loss mean_tweedie_deviance ndcg_score zero_one_loss"""
_FIELDS = {"_score_func", "_sign", "_response_method", "_kwargs"}


@cache
def _metrics() -> dict[str, Callable[..., Any]]:
    """Return the functions that a file may name. Any other must be trusted."""
    functions = [metrics.get_scorer(name)._score_func for name in metrics.get_scorer_names()]
    functions += [getattr(metrics, name) for name in _UNNAMED_METRICS.split()]
    return {function.__name__: function for function in functions}


def _split_scorer(scorer: Any) -> tuple[Any, ...] | None:
    if type(scorer) is not type(metrics.make_scorer(metrics.r2_score)):
        return None
    function = scorer._score_func
    name = getattr(function, "__name__", "")
    requests = {key: value for key, value in vars(scorer).items() if key not in _FIELDS}
    return (
        name if _metrics().get(name) is function else function,
        scorer._sign > 0,
        scorer._response_method,
        scorer._kwargs,
        with_plain_requests(requests).get("_metadata_request"),
    )


def _scorer(metric: Any, is_gain: bool, method: Any, options: dict[str, Any], requests: Any) -> Any:
    function = _metrics()[metric] if isinstance(metric, str) else metric
    scorer = metrics.make_scorer(
        function, response_method=method, greater_is_better=is_gain, **options
    )
    if requests is not None:
        scorer._metadata_request = requests
        restore_requests(scorer)
    return scorer


def _split_own_score(scorer: Any) -> list[Any] | None:
    is_own_score = type(scorer) is type(metrics.check_scoring(DummyClassifier()))
    return [scorer._estimator] if is_own_score else None


def _own_score(estimator: Any) -> Any:
    require(estimator is not None, "scorers")
    return metrics.check_scoring(estimator)


CODECS = (
    Codec("scorer", _split_scorer, _scorer),
    Codec("own_score", _split_own_score, _own_score),
)
