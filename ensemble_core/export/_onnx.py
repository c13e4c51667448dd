"""A model as an ONNX graph: which parts express it, and what the graph's outputs are."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline

from .._tree.model import classes_of
from .._tree.tree_sum import tree_sum
from .._utils.version import __version__
from ..forest import IsolationForest
from ..voting import VotingClassifier, VotingRegressor
from ._graph import Graph
from ._onnx_answers import Answer, answers_of_sum
from ._onnx_inputs import Inputs
from ._onnx_votes import class_vote, value_vote
from ._onnx_wrappers import calibrated, thresholded

WRAPPERS = {
    CalibratedClassifierCV: calibrated,
    FixedThresholdClassifier: thresholded,
    TunedThresholdClassifierCV: thresholded,
}
_COMPOSITES = {**WRAPPERS, VotingClassifier: class_vote, VotingRegressor: value_vote}


def unwrapped(model: Any) -> Any:
    """Return the model that answers for a frozen one, a search, or a pipeline of one step."""
    if isinstance(model, FrozenEstimator):
        return unwrapped(model.estimator)
    if isinstance(model, Pipeline) and len(model) == 1:
        return unwrapped(model[0])
    return unwrapped(model.best_estimator_) if hasattr(model, "best_estimator_") else model


def express(graph: Graph, inputs: Inputs, model: Any) -> list[Answer]:
    """Add any model that can be exported to the graph."""
    model = unwrapped(model)
    if isinstance(model, Pipeline):
        raise TypeError(
            "to_onnx takes no Pipeline. For one that ends in a model of ours, call "
            "ensemble_core.export.register_onnx_converters(), and then skl2onnx.to_onnx."
        )
    for kind, add in _COMPOSITES.items():
        if isinstance(model, kind):
            return [add(graph, model, lambda part: express(graph, inputs, part)[0])]
    return answers_of_sum(graph, inputs, model, tree_sum(model, "to_onnx", takes_offset=True))


def _output_names(model: Any) -> list[str]:
    if isinstance(model, IsolationForest):
        return ["label", "score"]
    if not (classes := classes_of(model)):
        return ["prediction"]
    suffixes = [f"_{k}" for k in range(len(classes))] if len(classes) > 1 else [""]
    stems = "label", "probabilities" if hasattr(model, "predict_proba") else "vote_shares"
    return [stem + suffix for suffix in suffixes for stem in stems]


def storable(labels: NDArray[Any], owner: str) -> NDArray[Any]:
    """Return the labels in one of ONNX's types."""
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


def to_onnx(model: Any) -> Any:
    """Return a fitted tree, forest or booster as an ONNX ``ModelProto`` that computes in float64.

    It also takes a vote of such models, and scikit-learn's calibrators, threshold classifiers and
    searches around any of these. For a pipeline, see :func:`register_onnx_converters`.

    If every column holds numbers, the input is one matrix, ``X``. Otherwise each column is an
    input of its own name: text as strings, dates and durations as seconds. A missing number is
    NaN, and a missing category is any value that is not one of the categories. An interval is a
    string such as ``"(0, 10]"``, whose ends are in seconds if they are dates or durations.

    A classifier's outputs are ``label`` and ``probabilities``, a regressor's is ``prediction``,
    and an isolation forest's are ``label`` and ``score``. A vote that is not soft has
    ``vote_shares`` in place of ``probabilities``.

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
    graph, owner = Graph(), type(model).__name__
    names = iter([graph.reserve(name) for name in _output_names(unwrapped(model))])
    for answer in express(graph, Inputs(graph), model):
        if answer.labels is not None:
            labels = storable(answer.labels, owner)
            graph.output(next(names), graph.apply("Gather", labels, answer.winners), labels.dtype)
        if answer.is_vector:
            graph.output(next(names), graph.columns(answer.values, 0), np.float64)
        else:
            graph.output(next(names), answer.values, np.float64, [answer.width])
    return graph.model(owner, __version__)
