"""Write a model as LightGBM's text."""

import heapq
import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .._utils.typing import Ints
from .lightgbm_reader import (
    DEFAULT_LEFT,
    IS_SET,
    NAN_IS_MISSING,
    NO_MISSING,
    ZERO_IS_MISSING,
    default_names,
)
from .model import OWN_ATTRIBUTE, OWN_KINDS, LibraryModel
from .nodes import Nodes


class ListedTree(NamedTuple):
    """Nodes in our order, with LightGBM's numbers, which count splits and leaves apart.

    Each set lists the codes that go left. ``missing_types`` has an entry for each node.
    """

    nodes: Nodes
    missing_types: Ints
    shrinkage: float


def feature_names(model: LibraryModel) -> list[str]:
    """Return the features' names, in which the format allows no spaces."""
    names = model.schema.names
    if names is None:
        return default_names(model.schema.n_features)
    return [re.sub(r"\s", "_", name) or "_" for name in names]


def _best_first_numbers(nodes: Nodes) -> Ints:
    """Number the splits by gain as they open. A split's left child keeps its number as a leaf."""
    left, right, gains = nodes.left.tolist(), nodes.right.tolist(), nodes.gain.tolist()
    numbers, n_splits = [0] * len(left), 0
    waiting = [(0.0, 0, 0)] if left[0] >= 0 else []
    while waiting:
        _, leaf, node = heapq.heappop(waiting)
        numbers[node], n_splits = n_splits, n_splits + 1
        for child, number in ((left[node], leaf), (right[node], n_splits)):
            numbers[child] = number
            if left[child] >= 0:
                heapq.heappush(waiting, (-gains[child], number, child))
    return np.array(numbers)


def round_trees(model: LibraryModel, round_: int) -> list[Nodes]:
    """Return a round's trees as in ``ListedTree``, with the base score in the first round's."""
    trees = []
    for output, nodes, is_numbered in model.trees(round_):
        if nodes.sets:
            sets = {
                node: model.codes(int(nodes.feature[node]))[listed]
                for node, listed in nodes.sets.items()
            }
            mirrored = [node for node in sets if nodes.missing_left[node]]
            nodes = nodes.mirrored(mirrored)._replace(sets=sets)
        if not is_numbered:
            nodes = nodes._replace(number=_best_first_numbers(nodes))
        if round_ == 0:
            nodes = nodes._replace(value=nodes.value + model.booster.base[output])
        trees.append(nodes)
    return trees


def shrinkage_of(model: LibraryModel, round_: int) -> float:
    """Return the learning rate that a round's values already have; 1 if it holds the base score."""
    loaded = model.notes.get("shrinkage", [])
    if round_ < len(loaded):
        return loaded[round_]
    return 1.0 if round_ == 0 and model.booster.base.any() else model.booster.rates[round_]


def listed_trees(model: LibraryModel) -> list[ListedTree]:
    """Return all the trees. A feature needs no missing type if its NaNs all go where 0 does."""
    trees = [
        (nodes, shrinkage_of(model, round_))
        for round_ in range(model.n_rounds)
        for nodes in round_trees(model, round_)
    ]
    types = np.full(model.schema.n_features, NO_MISSING)
    for nodes, _ in trees:
        differs = nodes.is_split & (nodes.missing_left != (nodes.threshold >= 0))
        types[nodes.feature[differs]] = ZERO_IS_MISSING if model.missing == 0 else NAN_IS_MISSING
    return [ListedTree(nodes, types[np.maximum(nodes.feature, 0)], rate) for nodes, rate in trees]


def _joined(values: Iterable[Any]) -> str:
    return " ".join(map(repr, np.asarray(values).tolist()))


def _bits(codes: Ints) -> Any:
    marks = np.zeros((int(codes.max()) // 32 + 1) * 32, bool)
    marks[codes] = True
    return np.packbits(marks, bitorder="little").view("<u4")


def _tree_text(number: int, tree: ListedTree) -> str:
    nodes = tree.nodes
    splits, leaves = (
        np.flatnonzero(mask)[np.argsort(nodes.number[mask])]
        for mask in (nodes.is_split, ~nodes.is_split)
    )
    places = np.empty(len(nodes.left), np.int64)
    places[splits], places[leaves] = np.arange(len(splits)), ~np.arange(len(leaves))
    is_set = np.isin(splits, list(nodes.sets))
    words = [_bits(nodes.sets[node]) for node in splits[is_set].tolist()]
    kinds = IS_SET * is_set + DEFAULT_LEFT * nodes.missing_left[splits]
    missing_types = np.where(is_set, NAN_IS_MISSING, tree.missing_types[splits])
    thresholds = np.where(is_set, is_set.cumsum() - 1, nodes.threshold[splits])
    fields = {
        "num_leaves": [len(leaves)],
        "num_cat": [len(words)],
        "split_feature": nodes.feature[splits],
        "split_gain": nodes.gain[splits],
        "threshold": thresholds,
        "decision_type": kinds + (missing_types << 2),
        "left_child": places[nodes.left[splits]],
        "right_child": places[nodes.right[splits]],
        "leaf_value": nodes.value[leaves, 0],
        "leaf_weight": nodes.weight[leaves],
        "leaf_count": nodes.n_rows[leaves],
        "internal_value": nodes.value[splits, 0],
        "internal_weight": nodes.weight[splits],
        "internal_count": nodes.n_rows[splits],
    }
    if words:
        fields["cat_boundaries"] = np.cumsum([0, *map(len, words)])
        fields["cat_threshold"] = np.concatenate(words)
    fields |= {"is_linear": [0], "shrinkage": [tree.shrinkage]}
    lines = "".join(f"{name}={_joined(values)}\n" for name, values in fields.items())
    return f"Tree={number}\n{lines}\n\n"


def objective_text(model: LibraryModel) -> str:
    """Return the objective with the options that a prediction needs."""
    words = [model.objective]
    if model.objective in ("multiclass", "multiclassova"):
        words.append(f"num_class:{model.booster.n_outputs}")
    if model.objective in ("binary", "multiclassova"):
        words.append(f"sigmoid:{model.sigmoid:.17g}")
    return " ".join([*words, "sqrt"] if model.booster.link == "square" else words)


def feature_infos(model: LibraryModel) -> list[str]:
    """Describe each feature: by its codes, or by its range, if that is known."""
    infos = list(model.notes.get("feature_infos") or ["none"] * model.schema.n_features)
    for column in np.flatnonzero(model.schema.n_categories).tolist():
        infos[column] = ":".join(map(str, [-1, *model.codes(column).tolist()]))
    return infos


def frame_levels(model: LibraryModel) -> Any:
    """Return the categories by which LightGBM recodes the category columns of a frame."""
    own = [model.levels[column] for column in sorted(model.levels)]
    return model.notes.get("pandas_categorical", own or None)


def _column_lines(model: LibraryModel) -> list[str]:
    """Return the last lines of a file, by which a frame is read."""
    schema, own, listed = model.schema, model.own_columns(), frame_levels(model)
    has_own_kind = any(schema.kinds[column] in OWN_KINDS for column in model.levels)
    if has_own_kind or any(schema.options_of(column).is_ordered for column in model.levels):
        own["levels"] = model.levels
    # LightGBM would match none of such categories. Given no lists, it refuses the frame.
    last = f"pandas_categorical:{json.dumps([] if has_own_kind else listed)}\n"
    return [f"{OWN_ATTRIBUTE}:{json.dumps(own)}", "", last] if own else [last]


def to_text(model: LibraryModel, by_gain: bool = False) -> str:
    """Return the contents of a file, whose list of importances is by gain or by splits."""
    model = model.on_codes()
    names, n_outputs = feature_names(model), model.booster.n_outputs
    trees = [_tree_text(*pair) for pair in enumerate(listed_trees(model))]
    directions = model.notes.get("monotone_constraints")
    header = [
        "tree",
        "version=v4",
        f"num_class={n_outputs}",
        f"num_tree_per_iteration={n_outputs}",
        "label_index=0",
        f"max_feature_idx={len(names) - 1}",
        *([] if model.objective == "custom" else [f"objective={objective_text(model)}"]),
        *(["average_output"] if model.is_average else []),
        f"feature_names={' '.join(names)}",
        *([f"monotone_constraints={_joined(directions)}"] if directions else []),
        f"feature_infos={' '.join(feature_infos(model))}",
        f"tree_sizes={_joined(list(map(len, trees)))}",
    ]
    totals = model.split_totals[int(by_gain)].astype(np.int64)
    ranked = [
        f"{names[j]}={totals[j]}" for j in np.argsort(-totals, kind="stable") if totals[j] > 0
    ]
    footer = ["end of trees", "", "feature_importances:", *ranked, ""]
    if parameters := model.notes.get("parameters"):
        lines = [f"[{name}: {value}]" for name, value in parameters.items()]
        footer += ["parameters:", *lines, "", "end of parameters", ""]
    footer += _column_lines(model)
    return "\n".join(header) + "\n\n" + "".join(trees) + "\n".join(footer)
