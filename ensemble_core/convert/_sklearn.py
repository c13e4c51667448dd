"""The trees, forests and gradient boosters of scikit-learn, some of whose parts are private."""

from collections.abc import Sequence
from copy import deepcopy
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.utils.validation import check_is_fitted

from .. import boosting, forest, tree
from .._data import Schema
from .._ensemble.tree_store import TreeStore
from .._formats.float32 import on_float64
from .._formats.model import NotExactError
from .._formats.nodes import Nodes, arrays_of
from .._formats.reading import schema_of
from .._gbdt.model import Booster
from .._tree.arrays import TreeArrays
from .._tree.model import set_outputs
from .._tree.params import seed_of
from .._tree.structure import Tree

_COPIED = (
    *("oob_score_", "oob_prediction_", "oob_decision_function_", "offset_", "max_samples_"),
    *("train_score_", "validation_score_", "oob_improvement_", "oob_scores_", "n_estimators_"),
    *("max_features_", "do_early_stopping_"),
)
_HASHED = 2  # a ``split_kind``
_LINKS = {
    "IdentityLink": "identity",
    "LogLink": "exp",
    "LogitLink": "logistic",
    "HalfLogitLink": "doubled_logistic",
    "MultinomialLogit": "softmax",
}


def _twin(kind: Any, original: Any) -> Any:
    """Return our unfitted class, with the parameters that both have, and the plain attributes."""
    known = kind().get_params(deep=False)
    twin = kind(
        **deepcopy({n: v for n, v in original.get_params(deep=False).items() if n in known})
    )
    vars(twin).update(
        deepcopy({name: vars(original)[name] for name in _COPIED if name in vars(original)})
    )
    return twin


def _schema(original: Any) -> Schema:
    names, categories = getattr(original, "feature_names_in_", None), _categories(original)
    schema = schema_of(original.n_features_in_, names, categories, options={}, own={})
    schema.checks_names = True
    return schema


def _categories(original: Any) -> dict[int, list[Any]]:
    """Return the categories by column, in the order of their codes. Trees have any from 1.10 on."""
    if getattr(original, "is_categorical_", None) is None:
        return {}
    columns = np.flatnonzero(original.is_categorical_).tolist()
    if original._preprocessor is None:  # a forest gives its trees the codes
        return {column: list(range(original._categorical_counts[column])) for column in columns}
    found = [known.tolist() for known in original._preprocessor.transformers_[0][1].categories_]
    if any(None in known for known in found):
        raise NotExactError(
            "This model has None as a category, which we read as missing. Fit it with NaN instead."
        )
    present = ([value for value in known if value == value] for known in found)
    return dict(zip(columns, present, strict=True))


def _bits(words: Any, count: int) -> Any:
    return np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little")[:count]


def _mixed(keys: Any) -> Any:
    """Wellons's lowbias32, a hash of 32-bit numbers."""
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B), (16, 1)):
        keys = (keys ^ keys >> shift) * np.uint32(factor)
    return keys


def _sets(theirs: Any, schema: Schema) -> dict[int, Any]:
    """A split has a bit for each code that goes left, or else the seed of a hash that gives it."""
    if not schema.n_categories.any():
        return {}
    sets, kinds, words = {}, theirs.split_kind, theirs._left_cat_bitset
    features, missing_left = theirs.feature, theirs.missing_go_to_left
    for node in np.flatnonzero(kinds > 0).tolist():
        codes = np.arange(schema.n_categories[features[node]], dtype=np.uint32)
        is_hashed = kinds[node] == _HASHED
        left = _mixed(words[node, 0] ^ codes) & 1 if is_hashed else _bits(words[node], len(codes))
        sets[node] = np.flatnonzero(left != missing_left[node])
    return sets


def _classes(original: Any) -> list[Any]:
    classes = deepcopy(getattr(original, "classes_", []))
    return classes if isinstance(classes, list) else [classes]


def _arrays(theirs: Any, schema: Schema, columns: Any = None) -> TreeArrays:
    """scikit-learn rounds its input to float32, which the thresholds here make up for."""
    size, sets = theirs.node_count, _sets(theirs, schema)
    nodes = Nodes(
        theirs.children_left.astype(np.int64),
        theirs.children_right.astype(np.int64),
        theirs.feature if columns is None else np.asarray(columns)[theirs.feature.clip(0)],
        on_float64(np.where(np.isin(np.arange(size), list(sets)), 0, theirs.threshold)),
        theirs.missing_go_to_left.astype(bool),
        theirs.value.reshape(size, -1),
        theirs.weighted_n_node_samples,
        theirs.n_node_samples,
        np.zeros(size),
        np.arange(size),
        sets,
    )
    arrays, order = arrays_of(nodes, schema.n_features)
    impurity, is_leaf = theirs.impurity[order], arrays.right < 0
    return arrays._replace(leaf_impurity=impurity[is_leaf], inner_impurity=impurity[~is_leaf])


def _tree(kind: Any, original: Any, schema: Schema | None = None, columns: Any = None) -> Any:
    schema, classes = schema or _schema(original), _classes(original)
    sizes = list(map(len, classes)) or None
    own = Tree(_arrays(original.tree_, schema, columns), schema.n_features, sizes)
    return _twin(kind, original)._set_fitted(own, schema, classes)


def _forest(kind: Any, original: Any) -> Any:
    twin, schema, classes = _twin(kind, original), _schema(original), _classes(original)
    nameless, members = schema.without_names(), []
    subsets = getattr(original, "estimators_features_", [None] * len(original.estimators_))
    for member, columns in zip(original.estimators_, subsets, strict=True):
        is_subset = columns is not None and len(columns) < schema.n_features
        members.append(_tree(kind._tree_class, member, nameless, columns if is_subset else None))
    twin._tree_store = TreeStore(schema, classes).with_members(members)
    twin.estimator_ = twin._template()
    twin._set_schema(schema)
    if kind is not forest.IsolationForest:
        set_outputs(twin, classes, original.n_outputs_)
        twin._width, twin._unit = original.n_outputs_ * max(map(len, classes), default=1), 1.0
    return twin


def _boosted(
    twin: Any, original: Any, schema: Schema, base: Any, rounds: Sequence[Any], rate: float
) -> Any:
    link, base = _LINKS[type(original._loss.link).__name__], np.array(base, np.float64).reshape(-1)
    booster = Booster(link, base, rounds, [rate] * len(rounds), schema.n_features)
    twin._seed = seed_of(twin.random_state if isinstance(twin.random_state, int) else 0)
    classes = next(iter(_classes(original)), None)
    return twin._set_fitted(booster, SimpleNamespace(schema=schema, classes=classes))


def _gradient_boosting(kind: Any, original: Any) -> Any:
    start, schema = original.init_, _schema(original)
    is_constant = isinstance(start, str | DummyRegressor | DummyClassifier)
    if not is_constant or getattr(start, "strategy", None) == "stratified":
        raise NotExactError(
            f"This model starts from the predictions of init={type(start).__name__}, "
            "which cannot be converted."
        )
    twin = _twin(kind, original)
    twin._initial = twin._first_loss = None
    twin._starts_at_zero = isinstance(start, str)
    twin._tree_params = [(0, {"max_depth": twin.max_depth})]
    twin._start_level = {
        "absolute_error": 0.5,
        "huber": 0.5,
        "quantile": getattr(twin, "alpha", None),
    }.get(twin.loss)
    rounds = [
        [_arrays(member.tree_, schema) for member in members] for members in original.estimators_
    ]
    base = original._raw_predict_init(np.zeros((1, schema.n_features), np.float32))
    return _boosted(twin, original, schema, base, rounds, original.learning_rate)


def _histogram_arrays(predictor: Any, columns: Any, schema: Schema) -> TreeArrays:
    nodes, sets = predictor.nodes, {}
    is_leaf, features = nodes["is_leaf"].astype(bool), columns[nodes["feature_idx"]]
    missing_left = nodes["missing_go_to_left"].astype(bool)
    for node in np.flatnonzero(nodes["is_categorical"].astype(bool) & ~is_leaf).tolist():
        words = predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]]
        goes_left = _bits(words, schema.n_categories[features[node]])
        sets[node] = np.flatnonzero(goes_left != missing_left[node])
    left, right = (
        np.where(is_leaf, -1, nodes[side].astype(np.int64)) for side in ("left", "right")
    )
    counts = nodes["count"].astype(np.int64)
    listed = Nodes(
        left,
        right,
        features,
        nodes["num_threshold"],
        missing_left,
        nodes["value"][:, None],
        counts.astype(np.float64),
        counts,
        nodes["gain"],
        np.arange(len(nodes)),
        sets,
    )
    return arrays_of(listed, len(columns), has_means=False)[0]


def _histogram_boosting(kind: Any, original: Any) -> Any:
    """Its trees read the categorical columns first, as the codes of an encoder."""
    schema = _schema(original)
    columns = np.argsort([known is None for known in schema.categories], kind="stable")
    rounds = [
        [_histogram_arrays(each, columns, schema) for each in own] for own in original._predictors
    ]
    return _boosted(
        _twin(kind, original), original, schema, original._baseline_prediction, rounds, 1.0
    )


_CONVERTERS = {
    stem + task: (getattr(package, stem + task), convert)
    for package, convert, stems in (
        (tree, _tree, ("DecisionTree", "ExtraTree")),
        (forest, _forest, ("RandomForest", "ExtraTrees")),
        (boosting, _gradient_boosting, ("GradientBoosting",)),
        (boosting, _histogram_boosting, ("HistGradientBoosting",)),
    )
    for stem in stems
    for task in ("Classifier", "Regressor")
} | {"IsolationForest": (forest.IsolationForest, _forest)}


def from_sklearn(original: Any) -> Any:
    """Return our fitted class of the same name."""
    for base in type(original).__mro__:
        if base.__name__ in _CONVERTERS:
            check_is_fitted(original)
            kind, convert = _CONVERTERS[base.__name__]
            return convert(kind, original)
    raise TypeError(
        "Of scikit-learn's models, from_model takes trees, forests and gradient boosters, not "
        f"{type(original).__name__}. Of a pipeline or a search, pass the model inside."
    )
