"""A model as an ONNX graph: inputs, the sum of its trees, and then its link and labels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._ensemble.ballots import SLACK
from .._ensemble.boosted_model import BoostedClassifier
from .._tree.tree_sum import TreeSum, tree_sum
from .._utils.version import __version__
from ..bagging._base import BaseBag
from ..boosting import AdaBoostClassifier
from ._graph import SECOND_AXIS, Graph
from ._onnx_inputs import read_table
from ._onnx_trees import sum_trees

_EXPONENTS = -708.0, 709.0  # the engine's exp holds its argument between these


def _output_names(view: TreeSum) -> list[str]:
    if view.link == "isolation":
        return ["label", "score"]
    suffixes = [f"_{k}" for k in range(len(view.classes))] if len(view.classes) > 1 else [""]
    stems = ("label", "probabilities") if view.classes else ("prediction",)
    return [stem + suffix for suffix in suffixes for stem in stems]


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


def _winners(graph: Graph, model: Any, scores: str, probabilities: str) -> str:
    """Return the number of each row's class, by the model's own rule for a tie."""
    last_wins = False
    if isinstance(model, BaseBag | AdaBoostClassifier):  # to them, rounding error is a tie too
        most = graph.apply("ReduceMax", probabilities, SECOND_AXIS)
        leads = graph.apply("GreaterOrEqual", probabilities, graph.apply("Mul", most, 1 - SLACK))
        scores = graph.cast(leads, np.int32)
    elif isinstance(model, BoostedClassifier):
        tie = np.zeros((1, model._booster.n_outputs))
        last_wins = model._labels(tie)[0] != model.classes_[0]
    return graph.apply("ArgMax", scores, axis=1, keepdims=0, select_last_index=int(last_wins))


def _storable(labels: NDArray[Any], owner: str) -> NDArray[Any]:
    values = labels.tolist()
    if labels.dtype.kind in "UOT" and all(isinstance(value, str) for value in values):
        return np.array(values, object)
    numbers = np.array(values) if labels.dtype.kind in "biufO" else labels
    if numbers.dtype.kind in "biuf" and numbers.itemsize <= 8 and numbers.tolist() == values:
        return numbers
    raise ValueError(
        f"to_onnx cannot express this {owner}: its labels, such as {labels[0]!r}, are neither "
        "text nor 64-bit numbers."
    )


def _classify(graph: Graph, model: Any, view: TreeSum, raw: str, names: list[str]) -> None:
    width = view.n_outputs // len(view.classes)
    for target, classes in enumerate(view.classes):
        if len(view.classes) > 1:
            scores = shares = graph.columns(raw, target * width + np.arange(len(classes)))
        else:
            scores = _class_scores(graph, view, raw)
            shares = scores if view.link == "identity" else graph.apply("Softmax", scores, axis=1)
        labels = _storable(classes, view.owner)
        label = graph.apply("Gather", labels, _winners(graph, model, scores, shares))
        graph.output(names[2 * target], label, labels.dtype)
        graph.output(names[2 * target + 1], shares, np.float64, [len(classes)])


def _regress(graph: Graph, model: Any, view: TreeSum, raw: str, names: list[str]) -> None:
    if view.link == "exp":
        raw = graph.apply("Exp", graph.apply("Clip", raw, *_EXPONENTS))
    if view.ranks is not None:
        rising = graph.apply("TopK", raw, np.array([view.n_outputs]), largest=0)
        raw = graph.columns(rising, view.ranks)
    if view.n_outputs > 1 or getattr(model, "_keeps_columns", False):
        graph.output(names[0], raw, np.float64, [view.n_outputs])
    else:
        graph.output(names[0], graph.columns(raw, 0), np.float64)


def _isolate(graph: Graph, model: Any, view: TreeSum, raw: str, names: list[str]) -> None:
    score = graph.apply("Neg", graph.apply("Pow", 0.5, graph.columns(raw, 0)))
    is_outlier = graph.apply("Less", score, float(model.offset_))
    graph.output(names[0], graph.apply("Where", is_outlier, np.int64(-1), np.int64(1)), np.int64)
    graph.output(names[1], score, np.float64)


def to_onnx(model: Any) -> Any:
    """Return a fitted tree, forest or booster as an ONNX ``ModelProto`` that computes in float64.

    If every column holds numbers, the input is one matrix, ``X``. Otherwise each column is an
    input of its own name: text as strings, dates and durations as seconds. A missing number is
    NaN, and a missing category is any value that is not one of the categories. An interval is a
    string such as ``"(0, 10]"``, whose ends are in seconds if they are dates or durations.

    A classifier's outputs are ``label`` and ``probabilities``, a regressor's is ``prediction``,
    and an isolation forest's are ``label`` and ``score``.

    Raises
    ------
    ValueError
        If a column's categories, or the labels, have no single ONNX type, or if a tree is more
        than 1,000 splits deep.

    Examples
    --------
    >>> from ensemble_core import DecisionTreeClassifier
    >>> graph = to_onnx(DecisionTreeClassifier().fit([[0], [1]], ["a", "b"])).graph
    >>> [value.name for value in [*graph.input, *graph.output]]
    ['X', 'label', 'probabilities']
    """
    view, graph = tree_sum(model, "to_onnx", takes_offset=True), Graph()
    names = [graph.reserve(name) for name in _output_names(view)]
    table, places, offsets = read_table(graph, view)
    raw = _raw(graph, view, sum_trees(graph, view, table, places))
    for offset in offsets:
        raw = graph.apply("Add", raw, offset)
    finish = _isolate if view.link == "isolation" else _classify if view.classes else _regress
    finish(graph, model, view, raw, names)
    return graph.model(view.owner, __version__)
