"""Read and write CatBoost's JSON models."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._gbdt.model import Booster
from .float32 import on_float32, on_float64, warn_of_close_thresholds
from .model import OWN_ATTRIBUTE, LibraryModel, NotExactError
from .nodes import Nodes, arrays_of, nodes_of
from .reading import (
    MOST_FEATURES,
    MOST_OUTPUTS,
    codes_in_sets,
    damage_reported,
    positions_among,
    read_count,
    read_names,
    read_vector,
    schema_of,
)

SUBJECT = "a model of CatBoost"
LINKS = {  # any other loss predicts its raw score
    **dict.fromkeys(("Logloss", "CrossEntropy", "Focal", "MultiClassOneVsAll"), "sigmoid"),
    **dict.fromkeys(("MultiLogloss", "MultiCrossEntropy"), "sigmoid"),
    **dict.fromkeys(("Poisson", "Tweedie"), "exp"),
    "MultiClass": "softmax",
}
_NOT_EXACT = {
    "ctrs": "category counters (CTRs); one_hot_max_size keeps a column from having any",
    "text_features": "text features",
    "embedding_features": "embedding features",
}


class _Split(NamedTuple):
    """Rows go right if ``float32(x) > border``, or if their category has the hash ``value``."""

    column: int = 0
    border: float = 0.0
    missing_left: bool = True
    value: int | None = None


def _split(split: dict[str, Any], numeric: dict[int, Any], categorical: dict[int, Any]) -> _Split:
    if split["split_type"] == "OneHotFeature":
        feature = categorical[split["cat_feature_index"]]
        return _Split(int(feature["flat_feature_index"]), value=int(split["value"]))
    if split["split_type"] != "FloatFeature":
        raise NotExactError(f"CatBoost's splits of type {split['split_type']!r} are not supported.")
    feature = numeric[split["float_feature_index"]]
    missing_left = feature.get("nan_value_treatment") != "AsTrue"
    return _Split(int(feature["flat_feature_index"]), float(split["border"]), missing_left)


def _table(
    left: Any, splits: Sequence[_Split], places: Any, values: Any, weights: Any, numbers: Any
) -> Nodes:
    """``places`` has each node's entry of ``splits``. A right child follows its sibling."""
    columns, borders, sides, hashes = zip(*splits, strict=True)
    is_set = np.array([value is not None for value in hashes])[places] & (left >= 0)
    return Nodes(
        left,
        np.where(left < 0, -1, left + 1),
        np.array(columns, np.int64)[places],
        on_float64(np.array(borders, np.float32).astype(np.float64))[places],
        np.array(sides)[places],
        values,
        weights,
        np.clip(np.nan_to_num(weights), 0, 2**31).round().astype(np.int64),
        np.zeros(len(left)),
        numbers,
        {
            node: np.array([hashes[places[node]]], np.int64)
            for node in np.flatnonzero(is_set).tolist()
        },
    )


def _oblivious(tree: dict[str, Any], features: Any, width: int) -> Nodes:
    """The first split gives the lowest bit of a leaf's number, so the last one is the root."""
    splits = [_split(split, *features) for split in tree["splits"] or []][::-1]
    values, n_leaves = read_vector(tree["leaf_values"], np.float64), 1 << min(len(splits), 62)
    if len(values) != n_leaves * width:
        raise ValueError(f"a tree of depth {len(splits)} has {len(values)} values")
    weights = read_vector(tree.get("leaf_weights") or [1] * n_leaves, np.float64)
    nodes = np.arange(2 * n_leaves - 1)
    return _table(
        np.where(nodes < n_leaves - 1, 2 * nodes + 1, -1),
        [*splits, _Split()],
        np.frexp(nodes + 1)[1] - 1,
        np.vstack([np.zeros((n_leaves - 1, width)), values.reshape(n_leaves, width)]),
        np.append(np.zeros(n_leaves - 1), weights),
        nodes - (n_leaves - 1),
    )


def _nested(root: dict[str, Any], features: Any, width: int) -> Nodes:
    nodes, left = [root], []
    for node in nodes:
        left.append(len(nodes) if "split" in node else -1)
        if "split" in node:
            nodes += node["left"], node["right"]
    leaves = np.flatnonzero(np.array(left) < 0)
    at_leaves = np.array([nodes[i]["value"] for i in leaves], np.float64)
    if at_leaves.size != len(leaves) * width:
        raise ValueError("a leaf has no value for each output")
    values, weights = np.zeros((len(nodes), width)), np.zeros(len(nodes))
    values[leaves] = at_leaves.reshape(-1, width)
    weights[leaves] = [nodes[i].get("weight", 1) for i in leaves]
    splits = [_split(node["split"], *features) if "split" in node else _Split() for node in nodes]
    places = np.arange(len(nodes))
    return _table(np.array(left), splits, places, values, weights, places)


def _section(info: dict[str, Any], name: str) -> dict[str, Any]:
    """Older releases hold a section as a string of JSON."""
    section = info.get(name, {})
    return json.loads(section) if isinstance(section, str) else section


def _classes(info: dict[str, Any], loss: str, width: int) -> Any:
    if loss not in ("Logloss", "CrossEntropy", "Focal", "MultiClass", "MultiClassOneVsAll"):
        return None
    given = _section(info, "class_params") or _section(info, "multiclass_params")
    names, labels = given.get("class_names"), given.get("class_to_label", range(max(width, 2)))
    classes = np.array([names[int(label)] for label in labels] if names else list(map(int, labels)))
    if classes.shape != (max(width, 2),):
        raise ValueError(f"it has {width} outputs, but {len(classes)} classes")
    dtypes: dict[Any, Any] = {"Boolean": bool, "Float": float}
    return classes.astype(dtypes.get(given.get("class_label_type"), classes.dtype))


def from_document(document: Any) -> LibraryModel:
    """Return the model of a parsed file."""
    with damage_reported(SUBJECT):
        features_info, info = document["features_info"], document.get("model_info", {})
        for name, words in _NOT_EXACT.items():
            if features_info.get(name):
                raise NotExactError(f"This CatBoost model cannot be exact here: it has {words}.")
        features = [
            {entry["feature_index"]: entry for entry in features_info.get(f"{kind}_features") or []}
            for kind in ("float", "categorical")
        ]
        entries = {int(e["flat_feature_index"]): e for own in features for e in own.values()}
        n_features = read_count(max(entries) + 1, "the number of features", MOST_FEATURES)
        scale, bias = document.get("scale_and_bias", [1, 0])
        base = np.array(bias, np.float64).reshape(-1)
        width = read_count(len(base), "the number of outputs", MOST_OUTPUTS)
        if not np.isfinite([float(scale), *base]).all():
            raise ValueError("its scale or bias is not finite")
        if "oblivious_trees" in document:
            given = document["oblivious_trees"]
            if width == 1 and given:  # older releases have one bias for all outputs
                width = len(given[0]["leaf_values"]) >> len(given[0]["splits"] or []) or 1
            trees = [_oblivious(tree, features, width) for tree in given]
        else:
            trees = [_nested(tree, features, width) for tree in document["trees"]]
        hashes = codes_in_sets(trees, n_features)
        for nodes in trees:
            for node, codes in nodes.sets.items():
                nodes.sets[node] = positions_among(hashes[int(nodes.feature[node])], codes)
        hashed = sorted(int(entry["flat_feature_index"]) for entry in features[1].values())
        if min(entries) < 0:
            raise ValueError("a feature has a negative position")
        ids = [entries[j].get("feature_id") for j in sorted(entries)]
        has_names = len(ids) == n_features and all(ids) and ids[-1] != str(n_features - 1)
        names = read_names(ids if has_names else [], n_features)
        categories = {column: hashes.get(column, np.zeros(1, int)).tolist() for column in hashed}
        loss = _section(info, "params").get("loss_function", {}).get("type", "RMSE")
        link = "variance" if loss == "RMSEWithUncertainty" else LINKS.get(loss, "identity")
        pairs = [arrays_of(nodes, n_features, has_means=False, has_gains=False) for nodes in trees]
        rounds, rates = [[arrays] for arrays, _ in pairs], [float(scale)] * len(trees)
        return LibraryModel(
            schema_of(n_features, names, categories, {}, _section(info, OWN_ATTRIBUTE)),
            Booster(link, np.broadcast_to(base, width).copy(), rounds, rates, n_features),
            str(loss),
            classes=_classes(info, loss, width),
            hashed=hashed,
            numbers=[[numbers] for _, numbers in pairs],
            notes={"threshold": float(info.get("binclass_probability_threshold", 0.5))},
        )


def read(data: bytes) -> LibraryModel:
    """Return the model that a file's bytes hold."""
    with damage_reported(SUBJECT):
        document = json.loads(data)
    return from_document(document)


def _float_features(model: LibraryModel, trees: Sequence[Nodes]) -> list[dict[str, Any]]:
    """List each feature's borders, and the one side that its missing values take."""
    features, borders, sides = (
        np.concatenate([getattr(nodes, name)[nodes.is_split] for nodes in trees])
        for name in ("feature", "threshold", "missing_left")
    )
    entries, names = [], model.schema.names
    for column in range(model.schema.n_features):
        own = sides[features == column]
        if own.any() and not own.all():
            raise NotExactError(f"The missing values of feature {column} go to both sides.")
        entries.append({
            "borders": np.unique(borders[features == column]).tolist(),
            "feature_id": "" if names is None else names[column],
            "feature_index": column,
            "flat_feature_index": column,
            "has_nans": True,
            "nan_value_treatment": "AsFalse" if own.all() else "AsTrue",
        })  # fmt: skip
    return entries


def to_document(model: LibraryModel) -> dict[str, Any]:
    """Return the contents of a file. Each tree has a value for every output, most of them 0."""
    booster = model.booster
    if any(known is not None for known in model.schema.categories):
        raise NotExactError("A model with categorical features cannot be written as CatBoost's.")
    warn_of_close_thresholds(model, "CatBoost")
    trees = []
    for round_, rate in zip(booster.rounds, booster.rates, strict=True):
        output = 0
        for arrays in round_:
            nodes = nodes_of(arrays, rate)
            values = np.zeros((len(nodes.left), booster.n_outputs))
            values[:, output : (output := output + nodes.value.shape[1])] = nodes.value
            borders = on_float32(nodes.threshold).astype(np.float64)
            trees.append(nodes._replace(value=values, threshold=borders))
    features = _float_features(model, trees)
    pairs = [(j, border) for j, entry in enumerate(features) for border in entry["borders"]]
    numbers = {pair: number for number, pair in enumerate(pairs)}

    def nested(nodes: Nodes, node: int) -> dict[str, Any]:
        if nodes.left[node] < 0:
            values = nodes.value[node].tolist()
            return {"value": values if len(values) > 1 else values[0], "weight": nodes.weight[node]}
        column, border = int(nodes.feature[node]), float(nodes.threshold[node])
        split = {"border": border, "float_feature_index": column, "split_type": "FloatFeature"}
        return {
            "left": nested(nodes, nodes.left[node]),
            "right": nested(nodes, nodes.right[node]),
            "split": split | {"split_index": numbers[column, border]},
        }

    info: dict[str, Any] = {"params": {"loss_function": {"type": model.objective, "params": {}}}}
    if own := model.own_columns():
        info[OWN_ATTRIBUTE] = json.dumps(own)
    if (classes := model.classes) is not None:
        kinds = {"b": "Boolean", "i": "Integer", "u": "Integer", "f": "Float"}
        info["class_params"] = {
            "class_label_type": kinds.get(classes.dtype.kind, "String"),
            "class_names": classes.tolist(),
            "class_to_label": list(range(len(classes))),
            "classes_count": 0,
        }
    return {
        "features_info": {"float_features": features},
        "model_info": info,
        "scale_and_bias": [1, booster.base.tolist()],
        "trees": [nested(nodes, 0) for nodes in trees],
    }
