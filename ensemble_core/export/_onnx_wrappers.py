"""scikit-learn's calibrators and thresholds, around a model that is already in an ONNX graph."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._storage import classifier_of
from ._graph import Graph
from ._onnx_answers import Answer

Express = Callable[[Any], Answer]
_LEAST_PROBABILITY = 1e-12  # which temperature scaling adds before it takes logarithms
_EPSILON = 2.0**-52  # how far from 0 and 1 a probability is kept for its logit


def _sigmoid(graph: Graph, calibrator: Any, column: str) -> str:
    # onnxruntime's Sigmoid is an approximation.
    line = graph.apply(
        "Add", graph.apply("Mul", column, float(calibrator.a_)), float(calibrator.b_)
    )
    return graph.apply("Div", 1.0, graph.apply("Add", graph.apply("Exp", line), 1.0))


def _isotonic(graph: Graph, calibrator: Any, column: str) -> str:
    """Interpolate between the knots, and stay level beyond them."""
    x, y = (np.asarray(k, np.float64) for k in (calibrator.X_thresholds_, calibrator.y_thresholds_))
    column = graph.apply("Clip", column, x[0], x[-1])
    passed = graph.cast(graph.apply("GreaterOrEqual", column, x), np.int64)
    knots = graph.apply("Sub", graph.row_sums(passed), np.int64(1))
    slopes = np.append(np.diff(y) / np.diff(x), 0.0)
    start, height, slope = (graph.apply("Gather", each, knots) for each in (x, y, slopes))
    return graph.apply("Add", graph.apply("Mul", slope, graph.apply("Sub", column, start)), height)


def _logits_of(graph: Graph, inner: Answer) -> str:
    """Return what temperature scaling makes of its input in scikit-learn 1.9."""
    if not inner.scores:
        return graph.apply("Log", graph.apply("Add", inner.values, _LEAST_PROBABILITY))
    return graph.apply("Mul", inner.scores, [-1.0, 1.0]) if inner.width == 2 else inner.scores


def _as_logits(graph: Graph, method: str, inner: Answer) -> Answer:
    """Put in ``values`` what calibrators read from scikit-learn 1.10 on."""
    values = inner.values
    if method != "isotonic":
        values = graph.apply("Clip", values, _EPSILON, 1 - _EPSILON)
        if method == "sigmoid":
            values = graph.apply("Div", values, graph.apply("Sub", 1.0, values))
        values = graph.apply("Log", values)
    return inner._replace(values=values, scores="")


def _calibrated_shares(graph: Graph, pair: Any, express: Express) -> str:
    """Express one fitted classifier with its calibrators."""
    classifier, reads_logits = classifier_of(pair)
    inner = express(classifier)
    if reads_logits:
        inner = _as_logits(graph, pair.method, inner)
    if pair.method == "temperature":
        logits = inner.values if reads_logits else _logits_of(graph, inner)
        beta = float(pair.calibrators[0].beta_)
        return graph.apply("Softmax", graph.apply("Mul", logits, beta), axis=1)
    add = _sigmoid if pair.method == "sigmoid" else _isotonic
    first = int(inner.width == 2 and not inner.scores)
    columns = [
        add(graph, calibrator, graph.columns(inner.scores or inner.values, np.array([first + k])))
        for k, calibrator in enumerate(pair.calibrators)
    ]
    n_classes = len(pair.classes)
    if n_classes == 2:
        return graph.apply("Concat", graph.apply("Sub", 1.0, columns[0]), columns[0], axis=1)
    places = np.searchsorted(pair.classes, pair.estimator.classes_)[: len(columns)]
    shares = graph.apply(
        "MatMul", graph.apply("Concat", *columns, axis=1), np.eye(n_classes)[places]
    )
    is_empty = graph.cast(graph.apply("Equal", graph.row_sums(shares), 0.0), np.float64)
    shares = graph.apply("Add", shares, is_empty)
    return graph.apply("Div", shares, graph.row_sums(shares))


def calibrated(graph: Graph, model: Any, express: Express) -> Answer:
    """Add a ``CalibratedClassifierCV``: the mean of its calibrated classifiers."""
    check_is_fitted(model)
    pairs = model.calibrated_classifiers_
    shares = [_calibrated_shares(graph, pair, express) for pair in pairs]
    mean = graph.apply("Div", reduce(partial(graph.apply, "Add"), shares), float(len(pairs)))
    winners = graph.apply("ArgMax", mean, axis=1, keepdims=0)
    return Answer(mean, len(model.classes_), False, np.asarray(model.classes_), winners)


def thresholded(graph: Graph, model: Any, express: Express) -> Answer:
    """Add a fixed or a tuned threshold, which changes only the labels."""
    if hasattr(model, "threshold"):
        threshold, positive = model.threshold, model.pos_label
    else:
        check_is_fitted(model, "best_threshold_")
        threshold, positive = model.best_threshold_, model._curve_scorer._get_pos_label()
    inner = express(getattr(model, "estimator_", model.estimator))
    classes = np.asarray(model.classes_).tolist()
    if len(classes) != 2 or (positive is not None and positive not in classes):
        raise ValueError(
            f"to_onnx cannot express this {type(model).__name__}: it needs two classes, and its "
            f"positive label {positive!r} among them, but they are {classes}."
        )
    place = 1 if positive is None else classes.index(positive)
    if model.response_method == "decision_function":
        if not inner.scores:
            raise ValueError(f"to_onnx found no decision_function in this {type(model).__name__}.")
        score, usual = graph.apply("Mul", graph.columns(inner.scores, 0), 2.0 * place - 1), 0.0
    else:
        score, usual = graph.columns(inner.values, place), 0.5
    limit = usual if isinstance(threshold, str) else float(threshold)
    is_positive = graph.cast(graph.apply("GreaterOrEqual", score, limit), np.int64)
    winners = graph.apply("Gather", np.array([1 - place, place], np.int64), is_positive)
    return inner._replace(winners=winners)
