"""Converters that let skl2onnx export a pipeline which ends in one of our models."""

from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, OutlierMixin, is_classifier

from .._base import Estimator
from .._utils.extras import require
from ..voting import VotingClassifier, VotingRegressor
from ._graph import ML, Graph
from ._onnx import WRAPPERS, express, storable, unwrapped
from ._onnx_answers import Answer
from ._onnx_inputs import Inputs

_OLDEST_OPSET = 13
_CLASSIFIER_OPTIONS = {
    "zipmap": [True, False, "columns"],
    "output_class_labels": [False, True],
    "nocl": [False, True],
    "raw_scores": [False, True],
}


def _types() -> ModuleType:
    return import_module("skl2onnx.common.data_types")


def _inputs(graph: Graph, variables: list[Any], n_features: int) -> Inputs:
    """Read one matrix of numbers, or else a variable for each column."""
    names = [graph.reserve(each.full_name) for each in variables]
    is_text = [isinstance(each.type, _types().StringTensorType) for each in variables]
    if not any(is_text):
        parts = [graph.cast(name, np.float64) for name in names]
        if len(parts) == n_features:
            parts = [graph.as_column(part) for part in parts]
        matrix = graph.apply("Concat", *parts, axis=1)
        return Inputs(graph, matrix, types=[np.dtype(np.float64)] * n_features)
    if len(names) == 1 and n_features > 1:
        columns = [graph.columns(names[0], k) for k in range(n_features)]
        is_text = [True] * n_features
    else:
        columns = [graph.apply("Reshape", name, np.array([-1], np.int64)) for name in names]
    pairs = zip(columns, is_text, strict=True)
    columns = [column if text else graph.cast(column, np.float64) for column, text in pairs]
    return Inputs(graph, "", columns, [np.dtype(object if text else float) for text in is_text])


def _answer(operator: Any) -> tuple[Graph, Answer]:
    model, graph = operator.raw_operator, Graph(is_old=True)
    answer, *others = express(graph, _inputs(graph, operator.inputs, model.n_features_in_), model)
    if others:
        raise ValueError(f"skl2onnx has one label, but this {type(model).__name__} has several.")
    return graph, answer


def _option(name: str, operator: Any, default: bool = False) -> Any:
    model = operator.raw_operator
    return is_classifier(model) and operator.scope_inst.get_options(model, {name: default})[name]


def _labels(answer: Answer, operator: Any) -> np.ndarray:
    assert answer.labels is not None
    if _option("nocl", operator):  # no classes, but their positions
        return np.arange(len(answer.labels), dtype=np.int64)
    owner = type(operator.raw_operator).__name__
    labels = storable(answer.labels, owner)
    if labels.dtype != object and (labels != labels.astype(np.int64)).any():
        raise ValueError(f"skl2onnx needs the labels of this {owner} to be text or whole numbers.")
    return labels if labels.dtype == object else labels.astype(np.int64)


def _set_shapes(operator: Any) -> None:
    types, given, answer = _types(), operator.inputs[0], _answer(operator)[1]
    n_rows, is_double = given.get_first_dimension(), isinstance(given.type, types.DoubleTensorType)
    is_double = is_double and _option("zipmap", operator, True) is not True  # ZipMap is float32
    floats = types.DoubleTensorType if is_double else types.FloatTensorType
    operator.outputs[-1].type = floats([n_rows, answer.width])
    if answer.labels is not None:
        is_text = _labels(answer, operator).dtype == object
        label_type = types.StringTensorType if is_text else types.Int64TensorType
        operator.outputs[0].type = label_type([n_rows])


def _convert(scope: Any, operator: Any, container: Any) -> None:
    model, (graph, answer) = operator.raw_operator, _answer(operator)
    if container.target_opset < _OLDEST_OPSET:
        raise ValueError(f"{type(model).__name__} needs a target_opset of {_OLDEST_OPSET} or more.")
    values = answer.values
    if isinstance(model, OutlierMixin):  # skl2onnx's scores are the decision function
        values = graph.apply("Sub", values, float(model.offset_))
    elif answer.scores and _option("raw_scores", operator):
        values = graph.apply("Mul", answer.scores, [-1.0, 1.0] if answer.width == 2 else 1.0)
    is_double = isinstance(operator.outputs[-1].type, _types().DoubleTensorType)
    results = [graph.cast(values, np.float64 if is_double else np.float32)]
    if answer.labels is not None:
        labels = _labels(answer, operator)
        results.insert(0, graph.apply("Gather", labels, answer.winners))
    _copy_graph(graph, results, scope, operator, container)


def _copy_graph(
    graph: Graph, results: list[str], scope: Any, operator: Any, container: Any
) -> None:
    """Add the graph's nodes to skl2onnx's, with names that are new there."""
    helper, (nodes, constants) = import_module("onnx.helper"), graph.parts_for(results)
    names = {each.full_name: each.full_name for each in operator.inputs}
    names |= zip(results, (each.full_name for each in operator.outputs), strict=True)

    def renamed(name: str) -> str:
        if name not in names:
            names[name] = scope.get_unique_variable_name(name)
        return names[name]

    for constant in constants:
        container.add_node("Constant", [], renamed(constant.name), value=constant)
    for node in nodes:
        container.add_node(
            node.op_type,
            [*map(renamed, node.input)],
            [*map(renamed, node.output)],
            op_domain=node.domain,
            op_version=3 if node.domain == ML else None,
            **{each.name: helper.get_attribute_value(each) for each in node.attribute},
        )


def _subclasses(cls: Any) -> Iterator[type]:
    for each in cls.__subclasses__():
        yield each
        yield from _subclasses(each)


def _wraps_ours(model: Any) -> bool:
    model = unwrapped(model)
    return _wraps_ours(model.estimator) if type(model) in WRAPPERS else isinstance(model, Estimator)


def _ours_or_theirs(ours: Callable[..., None], theirs: Any, operator: Any, *arguments: Any) -> None:
    if _wraps_ours(operator.raw_operator):
        return ours(*arguments)
    if theirs is None:
        raise RuntimeError(f"skl2onnx cannot convert a {type(operator.raw_operator).__name__}.")
    return theirs(*arguments)


def _register_wrapper(skl2onnx: ModuleType, cls: type) -> None:
    """Around a model of another library, the class is converted as it was before."""
    registry = import_module("skl2onnx.common._registration")
    set_shapes = convert = None
    options: dict[str, Any] = {}
    if cls.__name__ in skl2onnx.supported_converters(from_sklearn=True):
        alias = skl2onnx.get_model_alias(cls)
        set_shapes, convert = registry.get_shape_calculator(alias), registry.get_converter(alias)
        options = convert.get_allowed_options() or {}
    skl2onnx.update_registered_converter(
        cls,
        f"EnsembleCore{cls.__name__}",
        lambda operator: _ours_or_theirs(_set_shapes, set_shapes, operator, operator),
        lambda scope, operator, container: _ours_or_theirs(
            _convert, convert, operator, scope, operator, container
        ),
        options=_CLASSIFIER_OPTIONS | options,
    )


@cache
def _register_wrappers() -> None:
    for cls in WRAPPERS:
        _register_wrapper(import_module("skl2onnx"), cls)


def register_onnx_converters() -> None:
    """Let skl2onnx convert the models that :func:`to_onnx` takes, as steps of a pipeline.

    The graph then has skl2onnx's inputs and outputs. Sums of trees are rounded to float32, by the
    newest operator that skl2onnx allows.

    Examples
    --------
    >>> import numpy as np, skl2onnx
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> from ensemble_core import RandomForestRegressor
    >>> X = np.arange(8.0).reshape(4, 2)
    >>> pipeline = make_pipeline(StandardScaler(), RandomForestRegressor(2)).fit(X, X[:, 0])
    >>> register_onnx_converters()
    >>> [output.name for output in skl2onnx.to_onnx(pipeline, X).graph.output]
    ['variable']
    """
    skl2onnx = require("skl2onnx", "skl2onnx", "register_onnx_converters")
    register = skl2onnx.update_registered_converter
    for cls in _subclasses(Estimator):
        if hasattr(cls, "_tree_sum") or issubclass(cls, VotingClassifier | VotingRegressor):
            options = _CLASSIFIER_OPTIONS if issubclass(cls, ClassifierMixin) else None
            register(cls, f"EnsembleCore{cls.__name__}", _set_shapes, _convert, options=options)
    _register_wrappers()
