"""Write a model as XGBoost's JSON or UBJSON."""

import itertools
import json
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .._utils.params import INT32_MAX
from .._utils.typing import Floats, Ints
from . import ubjson_writer
from .float32 import on_float32, warn_of_close_thresholds
from .model import OWN_ATTRIBUTE, LibraryModel, NotExactError
from .nodes import Nodes
from .xgboost_objectives import OBJECTIVES, base_score_of, margin_of

VERSION = [3, 2, 0]
_INT64_ARRAY = 15  # XGBoost's number for this type of categories


def _with_unseen_left(model: LibraryModel, nodes: Nodes) -> Nodes:
    """Make each set list the library's codes that go right. Unseen ones must go left."""
    sets, mirrored = {}, []
    for node, listed in nodes.sets.items():
        column = int(nodes.feature[node])
        codes = model.codes(column)
        lists_unseen = model.schema.options_of(column).unseen_code in listed.tolist()
        sets[node] = np.sort(np.delete(codes, listed) if lists_unseen else codes[listed])
        if nodes.missing_left[node] == lists_unseen:
            mirrored.append(node)
        if not len(sets[node]):  # only missing values go right, but a set cannot be empty
            sets[node] = codes.max(keepdims=True) + 1
    return nodes.mirrored(mirrored)._replace(sets=sets)


def _level_numbers(nodes: Nodes) -> Ints:
    """Number the nodes level by level. XGBoost needs a right child to follow its sibling."""
    left, right, order = nodes.left.tolist(), nodes.right.tolist(), [0]
    for node in order:
        if left[node] >= 0:
            order += left[node], right[node]
    return np.argsort(order)


def round_trees(model: LibraryModel, round_: int) -> list[tuple[int, Nodes]]:
    """Return a round's trees in XGBoost's order, each with its output.

    The nodes are in our order, and have XGBoost's numbers. Each set lists the codes that go right.
    """
    trees = []
    for output, nodes, is_numbered in model.trees(round_):
        nodes = _with_unseen_left(model, nodes) if nodes.sets else nodes
        trees.append(
            (output, nodes if is_numbered else nodes._replace(number=_level_numbers(nodes)))
        )
    return sorted(trees, key=lambda pair: pair[0])


def listed_trees(model: LibraryModel) -> Iterator[list[tuple[int, Nodes]]]:
    """Yield ``round_trees`` of each round, with XGBoost's conditions as their thresholds."""
    thresholds = [arrays.threshold for trees in model.booster.rounds for arrays in trees]
    distinct = np.unique(np.nan_to_num(np.concatenate([[0.0], *thresholds])))
    conditions = np.nextafter(on_float32(distinct), np.float32(np.inf))

    def with_conditions(nodes: Nodes) -> Nodes:
        places = distinct.searchsorted(np.nan_to_num(nodes.threshold))
        return nodes._replace(threshold=conditions[places].astype(np.float64))

    for round_ in range(model.n_rounds):
        yield [(output, with_conditions(nodes)) for output, nodes in round_trees(model, round_)]


def _tree(number: int, nodes: Nodes, n_features: int, shift: float) -> dict[str, Any]:
    order = np.argsort(nodes.number)
    places, is_split = np.argsort(order), nodes.is_split[order]
    if (places[nodes.right] != places[nodes.left] + 1)[nodes.is_split].any():
        return _tree(number, nodes._replace(number=_level_numbers(nodes)), n_features, shift)
    with np.errstate(over="ignore"):
        value = (nodes.value[order, 0] + shift).astype(np.float32)
    if not np.isfinite(value[~is_split]).all():
        raise NotExactError("A leaf's value is too large for XGBoost's float32 numbers.")
    sets = sorted((places[node], codes) for node, codes in nodes.sets.items())
    sizes = np.array([len(codes) for _, codes in sets], np.int64)
    set_nodes = np.array([node for node, _ in sets], np.int32)
    parents = places[nodes.parents()[order]].astype(np.int32)
    parents[0] = INT32_MAX

    def singles(values: Floats) -> Any:
        return np.clip(np.nan_to_num(values), -3e38, 3e38).astype(np.float32)

    return {
        "base_weights": singles(value),
        "categories": np.concatenate([sizes[:0], *(codes for _, codes in sets)]).astype(np.int32),
        "categories_nodes": set_nodes,
        "categories_segments": sizes.cumsum() - sizes,
        "categories_sizes": sizes,
        "default_left": nodes.missing_left[order].astype(np.uint8),
        "id": number,
        "left_children": np.where(is_split, places[nodes.left[order]], -1).astype(np.int32),
        "loss_changes": singles(nodes.gain[order]),
        "parents": parents,
        "right_children": np.where(is_split, places[nodes.right[order]], -1).astype(np.int32),
        "split_conditions": np.where(is_split, nodes.threshold[order], value).astype(np.float32),
        "split_indices": np.maximum(nodes.feature[order], 0).astype(np.int32),
        "split_type": np.isin(np.arange(len(order)), set_nodes).astype(np.uint8),
        "sum_hessian": singles(nodes.weight[order]),
        "tree_param": {
            "num_deleted": "0",
            "num_feature": str(n_features),
            "num_nodes": str(len(order)),
            "size_leaf_vector": "1",
        },
    }


def _cats(levels: dict[int, list[Any]], n_features: int) -> dict[str, Any] | None:
    """Return the table by which XGBoost recodes a frame, if the categories are text or ints."""
    entries, orders = [], [np.zeros(0, np.int32)]
    for column in range(n_features if levels else 0):
        values = levels.get(column, [])
        if values and all(type(value) is int and abs(value) < 2**63 for value in values):
            entries.append({"type": _INT64_ARRAY, "values": np.array(values, np.int64)})
            keys: list[Any] = values
        elif all(isinstance(value, str) for value in values):
            # XGBoost counts a frame's characters, but cuts its bytes by those counts.
            ends = np.cumsum([0, *map(len, values)] if values else [], dtype=np.int32)
            data = "".join(values).encode(errors="replace")[: sum(map(len, values))]
            entries.append({"offsets": ends, "values": np.frombuffer(data, np.int8)})
            keys = [data[start:stop] for start, stop in itertools.pairwise(ends)]
        else:
            return None
        orders.append(np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int32))
    segments = np.cumsum(list(map(len, orders)) if levels else [], dtype=np.int32)
    return {"enc": entries, "feature_segments": segments, "sorted_idx": np.concatenate(orders)}


def feature_types(model: LibraryModel) -> list[str] | None:
    """Return XGBoost's type of each feature, or None if it would keep none."""
    schema = model.schema
    if (types := model.notes.get("feature_types")) is not None:
        return list(types)
    if schema.names is None and all(known is None for known in schema.categories):
        return None
    return ["float" if known is None else "c" for known in schema.categories]


def objective_section(model: LibraryModel) -> dict[str, Any]:
    """Return the objective with its parameters, as a file or a configuration has it."""
    _, section, defaults = OBJECTIVES[model.objective]
    parameters = dict(defaults) | model.notes.get("objective", {})
    if model.booster.link == "softmax":
        parameters["num_class"] = str(model.booster.n_outputs)
    return {"name": model.objective} | ({section: parameters} if section else {})


def sizes_section(model: LibraryModel, base_score: str) -> dict[str, str]:
    """Return ``learner_model_param``."""
    n_outputs, is_multiclass = model.booster.n_outputs, model.booster.link == "softmax"
    return {
        "base_score": base_score,
        "boost_from_average": "1",
        "num_class": str(n_outputs if is_multiclass else 0),
        "num_feature": str(model.schema.n_features),
        "num_target": str(1 if is_multiclass else n_outputs),
    }


def _base_scores(model: LibraryModel) -> Any:
    link = model.booster.link
    lowest = np.finfo(np.float32).tiny if link in ("sigmoid", "exp") else -3e38
    highest = 1 - 2.0**-24 if link == "sigmoid" else 3e38
    return np.clip(base_score_of(link, model.booster.base), lowest, highest).astype(np.float32)


def _base_score(model: LibraryModel) -> tuple[str, Floats]:
    """Return the text of the base score, and what float32 has lost of each raw score.

    One number is written bare, which the releases before 3.1 need.
    """
    link, base, scores = model.booster.link, model.booster.base, _base_scores(model)
    texts = list(map(str, scores))
    text = texts[0] if len(set(texts)) == 1 else f"[{','.join(texts)}]"
    return text, base - margin_of(link, scores.astype(np.float64))


def as_stored(model: LibraryModel) -> LibraryModel:
    """Round the leaves as a file does, if float32 has their range. Saving then changes nothing."""
    booster, shifts = model.booster, _base_score(model)[1]
    rounds, n_outputs, largest = [], booster.n_outputs, 0.0
    base = margin_of(booster.link, _base_scores(model).astype(np.float64))
    for trees, rate in zip(booster.rounds, booster.rates, strict=True):
        rounded, output = [], 0
        for arrays in trees:
            outputs = slice(output, output + arrays.leaf_value.shape[1])
            values = arrays.leaf_value * rate + shifts[outputs]
            largest = max(largest, np.abs(values).max())
            inner = arrays.inner_value * rate + shifts[outputs]
            leaves = values.clip(-3e38, 3e38).astype(np.float32).astype(np.float64)
            rounded.append(arrays._replace(leaf_value=leaves, inner_value=inner))
            shifts[outputs], output = 0, outputs.stop % n_outputs
        rounds.append(rounded)
    if not 1e-25 < largest < 1e38:
        return model
    return replace(
        model,
        booster=booster.changed(base=base, start=base, rounds=rounds, rates=[1.0] * len(rounds)),
    )


def _attributes(model: LibraryModel, levels: dict[int, list[Any]], has_cats: bool) -> Any:
    own = model.own_columns()
    if levels and not (has_cats and json.dumps(levels, ensure_ascii=False).isascii()):
        own["levels"] = levels
    classes = model.classes
    if classes is not None and repr(classes.tolist()) != repr(list(range(len(classes)))):
        own["classes"] = classes.tolist()
    attributes = dict(model.notes.get("attributes", {}))
    return attributes | ({OWN_ATTRIBUTE: json.dumps(own, default=str)} if own else {})


def document_of(model: LibraryModel) -> dict[str, Any]:
    """Return the file's contents, with arrays of the types that XGBoost expects."""
    n_features, names = model.schema.n_features, model.schema.names
    base_score, shifts = _base_score(model)
    trees: list[dict[str, Any]] = []
    outputs, ends = [], [0]
    for round_ in listed_trees(model):
        for output, nodes in round_:
            trees.append(_tree(len(trees), nodes, n_features, shifts[output]))
            outputs.append(output)
            shifts[output] = 0
        ends.append(len(trees))
    levels = model.levels
    cats = _cats(levels, n_features)
    n_parallel = ends[1] // model.booster.n_outputs if trees else 1
    inner = {
        "cats": cats or _cats({}, n_features),
        "gbtree_model_param": {"num_parallel_tree": str(n_parallel), "num_trees": str(len(trees))},
        "iteration_indptr": ends,
        "tree_info": outputs,
        "trees": trees,
    }
    learner = {
        "attributes": _attributes(model, levels, cats is not None),
        "feature_names": [] if names is None else names.tolist(),
        "feature_types": feature_types(model) or [],
        "gradient_booster": {"model": inner, "name": "gbtree"},
        "learner_model_param": sizes_section(model, base_score),
        "objective": objective_section(model),
    }
    return {"learner": learner, "version": VERSION}


def _as_list(array: Any) -> list[Any]:
    """A float32 number is written with its own few digits."""
    return (array.astype(str).astype(np.float64) if array.dtype == np.float32 else array).tolist()


def to_bytes(model: LibraryModel, is_json: bool) -> bytes:
    """Return the contents of a file in JSON, or else in UBJSON."""
    model = model.on_codes()
    warn_of_close_thresholds(model, "XGBoost")
    document = document_of(model)
    if not is_json:
        return ubjson_writer.encode(document)
    text = json.dumps(document, default=_as_list, separators=(",", ":"), ensure_ascii=False)
    return text.encode()


def write(model: LibraryModel, path: str | os.PathLike[str]) -> None:
    """Write JSON if the name ends in ".json", and otherwise UBJSON, as XGBoost does."""
    file = Path(path).expanduser()
    file.write_bytes(to_bytes(model, file.suffix == ".json"))
