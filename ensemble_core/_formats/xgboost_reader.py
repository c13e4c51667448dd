"""Read XGBoost's JSON and UBJSON models, from release 1.0 on."""

import itertools
import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._data import ColumnOptions, warn
from .._gbdt.model import Booster
from .._utils.typing import Floats, Ints
from .float32 import on_float64
from .model import OWN_ATTRIBUTE, LibraryModel, NotExactError
from .nodes import Nodes, arrays_of
from .reading import (
    MOST_FEATURES,
    MOST_OUTPUTS,
    by_column,
    codes_in_sets,
    damage_reported,
    parse_document,
    positions_among,
    read_count,
    read_names,
    read_vector,
    schema_of,
)
from .xgboost_objectives import OBJECTIVES, margin_of

SUBJECT = "a model of XGBoost"
UNSEEN = "<unseen>"
_MOST_LISTED = 1 << 28


def _singles(values: Any) -> Floats:
    return read_vector(values, np.float32).astype(np.float64)


def _sets(tree: dict[str, Any], is_split: Any) -> dict[int, Ints]:
    """Return the codes that go right at each categorical split."""
    codes = read_vector(tree.get("categories", []), np.int64)
    spans = (tree.get(f"categories_{part}", []) for part in ("nodes", "segments", "sizes"))
    sets, n_listed = {}, 0
    for node, start, size in zip(*spans, strict=True):
        n_listed += size
        if min(node, start, size) < 0 or max(start + size, n_listed) > len(codes):
            raise ValueError("a set of categories lies outside their list")
        if is_split[node]:
            sets[node] = codes[start : start + size]
    marked = np.flatnonzero(read_vector(tree.get("split_type", []), np.int64))
    if (codes < 0).any() or not set(marked[is_split[marked]].tolist()) <= sets.keys():
        raise ValueError("a categorical split has no valid set")
    return sets


def _nodes(tree: dict[str, Any], factor: float) -> Nodes:
    """XGBoost sends ``float32(x) < condition`` left, and keeps a leaf's value as its condition."""
    left, right = (read_vector(tree[f"{side}_children"], np.int64) for side in ("left", "right"))
    conditions, size = read_vector(tree["split_conditions"], np.float32), len(left)
    width = max(int(tree["tree_param"].get("size_leaf_vector", 1)), 1)
    value = conditions.astype(np.float64)[:, None]
    if width > 1 and "leaf_weights" in tree:
        value = _singles(tree["leaf_weights"]).reshape(-1, width)
        if size * width > 2 * value.size:
            raise ValueError("a tree has too few leaves")
        value = value[np.where(left == -1, right, 0)]
    elif width > 1:
        value = _singles(tree["base_weights"]).reshape(size, width)
    return Nodes(
        left,
        right,
        read_vector(tree["split_indices"], np.int64),
        on_float64(np.nextafter(conditions, np.float32(-np.inf)).astype(np.float64)),
        read_vector(tree["default_left"], np.int64) != 0,
        value * factor,
        _singles(tree["sum_hessian"]) if "sum_hessian" in tree else np.ones(size),
        np.ones(size, np.int64),
        _singles(tree["loss_changes"]) if "loss_changes" in tree else np.zeros(size),
        np.arange(size),
        _sets(tree, left != -1),
    )


def _levels(cats: dict[str, Any]) -> dict[int, list[Any]]:
    """Return the categories of the training frame, which XGBoost stores from 3.1 on."""
    levels: dict[int, list[Any]] = {}
    for column, entry in enumerate(cats.get("enc", [])):
        if "offsets" not in entry:
            levels[column] = list(entry["values"])
            continue
        data, ends = read_vector(entry["values"], np.int64), read_vector(entry["offsets"], np.int64)
        if (np.diff(ends) < 0).any():
            raise ValueError("the categories overlap")
        if ((data < 0) | (data > 127)).any():
            warn(
                f"XGBoost stores categories that are not ASCII cut short, so feature {column} is "
                "read by its codes. Give it the categories of the fit, in the same order."
            )
        elif len(ends):
            text = data.astype(np.uint8).tobytes().decode()
            levels[column] = [text[start:stop] for start, stop in itertools.pairwise(ends)]
    return {column: values for column, values in levels.items() if values}


def _with_unseen(values: list[Any]) -> tuple[list[Any], int]:
    """Add a category that stands for all unseen ones, unless it is there. Also return its code."""
    label = UNSEEN if any(isinstance(value, str) for value in values) else min(0, *values) - 1
    return (values, values.index(label)) if label in values else ([*values, label], len(values))


def _categories(
    trees: Sequence[Nodes], levels: dict[int, list[Any]], n_features: int
) -> tuple[dict[int, list[Any]], dict[int, ColumnOptions]]:
    """Restate the trees' sets, in place, as positions that go where missing values do not.

    XGBoost sends an unseen category left, so it needs a code of its own if missing values do not.
    """
    used = codes_in_sets(trees, n_features)
    splits = [(nodes, node) for nodes in trees for node in nodes.sets]
    parted = {int(nodes.feature[node]) for nodes, node in splits if not nodes.missing_left[node]}
    categories, known = dict(levels), {}
    options = {column: ColumnOptions(is_ordered=True) for column in levels if column not in used}
    for column, codes in used.items():
        if column in levels:
            known[column] = np.arange(len(levels[column]))
            if column in parted:
                categories[column], unseen = _with_unseen(levels[column])
                options[column] = ColumnOptions(unseen_code=unseen)
        else:
            known[column] = np.append(-1, codes) if column in parted else codes
            categories[column] = known[column].tolist()
            if column in parted:
                options[column] = ColumnOptions(unseen_code=0)
    n_listed = 0
    for nodes, node in splits:
        column = int(nodes.feature[node])
        listed = positions_among(known[column], nodes.sets[node])
        if not nodes.missing_left[node]:
            listed = np.setdiff1d(np.arange(len(categories[column])), listed, assume_unique=True)
        if (n_listed := n_listed + len(listed)) > _MOST_LISTED:
            raise ValueError(f"its splits list more than {_MOST_LISTED:,} categories")
        nodes.sets[node] = listed
    return categories, options


def _rounds(model: dict[str, Any], trees: Sequence[Nodes], n_outputs: int) -> list[list[int]]:
    """Return the trees of each round, in an order that covers the outputs once or several times."""
    outputs = read_vector(model["tree_info"], np.int64)
    widths = {nodes.value.shape[1] for nodes in trees}
    if len(outputs) != len(trees) or not (widths <= {1} or widths == {n_outputs}):
        raise ValueError("its trees do not fit its outputs")
    n_groups = n_outputs if widths <= {1} else 1
    ends = model.get("iteration_indptr")
    if ends is None:
        step = n_groups * int(model["gbtree_model_param"].get("num_parallel_tree", 1))
        ends = range(0, len(trees) + 1, max(step, 1))
    if ends[0] != 0 or ends[-1] != len(trees):
        raise ValueError("its rounds do not hold all its trees")
    rounds = []
    for start, stop in itertools.pairwise(ends):
        places = np.argsort(outputs[start:stop], kind="stable").reshape(n_groups, -1).T + start
        if not 0 <= start < stop <= len(trees) or (outputs[places] != np.arange(n_groups)).any():
            raise ValueError("a round lacks a tree for some output")
        rounds.append(places.ravel().tolist())
    return rounds


def _classes(learner: dict[str, Any], own: dict[str, Any], n_outputs: int) -> Any:
    """Releases before 2.0 kept a classifier's labels in the attribute of its wrapper."""
    wrapper = json.loads(learner.get("attributes", {}).get("scikit_learn", "{}"))
    labels = own.get("classes", wrapper.get("classes_"))
    if labels is None:
        return None
    classes = np.array(labels)
    return classes if classes.shape == (max(n_outputs, 2),) else None


def _booster(
    learner: dict[str, Any], model: dict[str, Any], trees: list[Nodes], n_features: int
) -> tuple[Booster, list[list[Ints]]]:
    name, sizes = learner["objective"]["name"], learner["learner_model_param"]
    if name not in OBJECTIVES:
        raise NotExactError(f"XGBoost's objective {name!r} is not known.")
    n_outputs = max(int(sizes.get("num_class", 0)), int(sizes.get("num_target", 1)), 1)
    n_outputs, link = read_count(n_outputs, "num_class", MOST_OUTPUTS), OBJECTIVES[name].link
    scores = _singles(sizes["base_score"].strip("[]").split(","))
    base = np.broadcast_to(margin_of(link, scores), n_outputs).copy()
    places = _rounds(model, trees, n_outputs)
    pairs = [arrays_of(nodes, n_features, has_means=False) for nodes in trees]
    rounds, numbers = ([[pairs[i][part] for i in own] for own in places] for part in (0, 1))
    return Booster(link, base, rounds, [1.0] * len(rounds), n_features), numbers  # type: ignore


def from_document(document: Any) -> LibraryModel:
    """Return the model of a parsed file."""
    with damage_reported(SUBJECT):
        learner = document.get("Model", document)["learner"]
        outer = learner["gradient_booster"]
        if outer["name"] == "gblinear":
            raise NotExactError("XGBoost's linear booster, gblinear, has no trees to convert.")
        model = outer.get("gbtree", outer)["model"]
        n_features = learner["learner_model_param"]["num_feature"]
        n_features = read_count(n_features, "num_feature", MOST_FEATURES)
        factors = outer.get("weight_drop", model.get("weight_drop")) or [1] * len(model["trees"])
        trees = [_nodes(*pair) for pair in zip(model["trees"], _singles(factors), strict=True)]
        attributes = {key: str(value) for key, value in learner.get("attributes", {}).items()}
        own = json.loads(attributes.pop(OWN_ATTRIBUTE, "{}"))
        levels = by_column(own.get("levels") or _levels(model.get("cats", {})), n_features)
        names = read_names(learner.get("feature_names", []), n_features)
        schema = schema_of(n_features, names, *_categories(trees, levels, n_features), own)
        booster, numbers = _booster(learner, model, trees, n_features)
        objective = learner["objective"]
        if "best_iteration" in attributes and int(attributes["best_iteration"]) < 0:
            raise ValueError("its best_iteration is negative")
        missing = json.loads(attributes.get("scikit_learn", "{}")).get("missing")
        parameters = objective.get(OBJECTIVES[objective["name"]].section, {})
        notes = {
            "attributes": attributes,
            "feature_types": read_names(learner.get("feature_types", []), n_features),
            "objective": {key: str(value) for key, value in parameters.items()},
        }
        return LibraryModel(
            schema,
            booster,
            objective["name"],
            classes=_classes(learner, own, booster.n_outputs),
            levels=levels,
            missing=math.nan if missing is None else float(missing),
            absent_is_missing=True,
            truncates=True,
            numbers=numbers,
            notes=notes,
        )


def read(data: bytes) -> LibraryModel:
    """Return the model that a file's bytes hold."""
    if not data.lstrip().startswith(b"{"):
        raise ValueError(
            f"This is not {SUBJECT} in JSON or UBJSON. If it is in the binary format of the "
            'releases before 2.1, load it in XGBoost 3.0 or earlier and call save_model("a.json").'
        )
    with damage_reported(SUBJECT):
        document = parse_document(data)
    return from_document(document)
