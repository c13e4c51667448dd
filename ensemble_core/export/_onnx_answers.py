"""A sum of trees in an ONNX graph: its raw output, and then its link and its labels."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._ensemble.ballots import SLACK
from .._ensemble.boosted_model import BoostedClassifier
from .._tree.tree_sum import TreeSum
from ..bagging._base import BaseBag
from ..boosting import AdaBoostClassifier
from ._graph import Graph
from ._onnx_inputs import Inputs, read_table
from ._onnx_trees import sum_trees

_EXPONENTS = -708.0, 709.0  # the engine's exp holds its argument between these


class Answer(NamedTuple):
    """What a model says of one target, as the names of values in a graph.

    ``values`` has ``width`` columns: of predictions, probabilities or shares. A model that has
    ``labels`` predicts those at the positions ``winners``. ``scores`` is any decision function,
    with one column for two classes.
    """

    values: str
    width: int
    is_vector: bool = False  # whether the model leaves out the axis of its one column
    labels: NDArray[Any] | None = None
    winners: str = ""
    scores: str = ""


def _raw(graph: Graph, view: TreeSum, total: str) -> str:
    count = round(1 / view.scale) if 0 < view.scale < 1 else 1
    if count > 1 and 1 / count == view.scale:  # a mean, rounded as the model rounds it
        total = graph.apply("Div", total, float(count))
    elif view.scale != 1:
        total = graph.apply("Mul", total, float(view.scale))
    return graph.apply("Add", total, view.base) if view.base.any() else total


def _class_scores(graph: Graph, view: TreeSum, raw: str) -> str:
    """Return the scores whose softmax is the probabilities; log odds z are the pair (0, z)."""
    if view.link in ("logistic", "doubled_logistic"):
        return graph.apply("Mul", raw, [0.0, 1.0 if view.link == "logistic" else 2.0])
    if view.link == "samme":
        return graph.apply("Div", raw, max(1.0, view.n_outputs - 1.0))
    return raw


def first_leader(graph: Graph, totals: str) -> str:
    """Return the first class with the largest total, where rounding error is a tie."""
    least = graph.apply("Mul", graph.largest(totals), 1 - SLACK)
    return graph.first_true(graph.apply("GreaterOrEqual", totals, least))


def _winners(graph: Graph, model: Any, scores: str, probabilities: str) -> str:
    """Return the number of each row's class, by the model's own rule for a tie."""
    if isinstance(model, BaseBag | AdaBoostClassifier):
        return first_leader(graph, probabilities)
    last_wins = False
    if isinstance(model, BoostedClassifier):
        tie = np.zeros((1, model._booster.n_outputs))
        last_wins = model._labels(tie)[0] != model.classes_[0]
    return graph.apply("ArgMax", scores, axis=1, keepdims=0, select_last_index=int(last_wins))


def _classify(graph: Graph, model: Any, view: TreeSum, raw: str) -> list[Answer]:
    width, answers = view.n_outputs // len(view.classes), []
    decisions = raw if hasattr(model, "decision_function") else ""
    for target, classes in enumerate(view.classes):
        if len(view.classes) > 1:
            scores = shares = graph.columns(raw, target * width + np.arange(len(classes)))
        else:
            scores = _class_scores(graph, view, raw)
            shares = scores if view.link == "identity" else graph.apply("Softmax", scores, axis=1)
        winners = _winners(graph, model, scores, shares)
        answers.append(Answer(shares, len(classes), False, classes, winners, decisions))
    return answers


def _regress(graph: Graph, model: Any, view: TreeSum, raw: str) -> list[Answer]:
    if view.link == "exp":
        raw = graph.apply("Exp", graph.apply("Clip", raw, *_EXPONENTS))
    if view.ranks is not None:
        rising = graph.apply("TopK", raw, np.array([view.n_outputs]), largest=0)
        raw = graph.columns(rising, view.ranks)
    is_vector = view.n_outputs == 1 and not getattr(model, "_keeps_columns", False)
    return [Answer(raw, view.n_outputs, is_vector)]


def _isolate(graph: Graph, model: Any, raw: str) -> list[Answer]:
    score = graph.apply("Neg", graph.apply("Pow", 0.5, raw))
    is_outlier = graph.apply("Less", graph.columns(score, 0), float(model.offset_))
    return [Answer(score, 1, True, np.array([1, -1], np.int64), graph.cast(is_outlier, np.int64))]


def answers_of_sum(graph: Graph, inputs: Inputs, model: Any, view: TreeSum) -> list[Answer]:
    """Add a model that is a sum of trees. It has an answer for each target that has classes."""
    table, places, offsets = read_table(graph, inputs, view)
    raw = _raw(graph, view, sum_trees(graph, view, table, places))
    for offset in offsets:
        raw = graph.apply("Add", raw, offset)
    if view.link == "isolation":
        return _isolate(graph, model, raw)
    finish = _classify if view.classes else _regress
    return finish(graph, model, view, raw)
