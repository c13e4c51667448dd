"""A model as LightGBM describes it: as nested dicts, as a table, and by its parameters."""

from collections.abc import Iterator
from contextlib import suppress
from os import PathLike
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..._formats import lightgbm_writer as writer
from ..._formats.lightgbm_reader import NAN_IS_MISSING
from ..._formats.model import LibraryModel
from ..._utils.params import spelled_list
from .._parameters import FLAG, listed
from ._metric_names import metric_names
from ._table import OBJECTIVES, TABLE

Record = dict[str, Any]
_LISTS = (
    *("monotone_constraints", "interaction_constraints", "categorical_feature", "feature_contri"),
    *("label_gain", "eval_at", "auc_mu_weights", "max_bin_by_feature"),
)
_FLAGS = ("deterministic", "force_col_wise", "force_row_wise", "linear_tree", "feature_pre_filter")


def _records(tree: writer.ListedTree) -> list[Record]:
    """Return a dict for each node, in preorder. A split's has those of its children."""
    nodes = tree.nodes
    records: list[Record] = []
    fields = nodes.number, nodes.value[:, 0], nodes.weight, nodes.n_rows
    for node, (number, *amounts) in enumerate(zip(*(f.tolist() for f in fields), strict=True)):
        kind, record = "leaf", {"leaf_index": number}
        if nodes.left[node] >= 0:
            codes, kind = nodes.sets.get(node), "internal"
            if codes is None:
                threshold: float | str = float(np.clip(nodes.threshold[node], -1e300, 1e300))
            else:
                threshold = "||".join(map(str, np.sort(codes)))
            missing_type = tree.missing_types[node] if codes is None else NAN_IS_MISSING
            record = {
                "split_index": number,
                "split_feature": int(nodes.feature[node]),
                "split_gain": float(nodes.gain[node]),
                "threshold": threshold,
                "decision_type": "<=" if codes is None else "==",
                "default_left": bool(nodes.missing_left[node]),
                "missing_type": ("None", "Zero", "NaN")[missing_type],
            }
        records.append(
            record
            | {f"{kind}_{n}": v for n, v in zip(("value", "weight", "count"), amounts, strict=True)}
        )
    for node in np.flatnonzero(nodes.is_split).tolist():
        records[node] |= {
            "left_child": records[nodes.left[node]],
            "right_child": records[nodes.right[node]],
        }
    return (
        records
        if len(records) > 1
        else [{name: records[0][name] for name in ("leaf_value", "leaf_count")}]
    )


def _feature_info(info: str) -> Record:
    values = [] if info.startswith("[") else sorted(map(int, info.split(":")))
    ends: list[Any] = values or list(map(float, info[1:-1].split(":")))
    return {"min_value": ends[0], "max_value": ends[-1], "values": values}


def as_dict(model: LibraryModel, by_gain: bool) -> Record:
    """Return what ``dump_model`` does."""
    names, totals = writer.feature_names(model), model.split_totals[int(by_gain)].astype(np.int64)
    infos = zip(names, writer.feature_infos(model), strict=True)
    trees = [
        {
            "tree_index": number,
            "num_leaves": (len(tree.nodes.left) + 1) // 2,
            "num_cat": len(tree.nodes.sets),
            "shrinkage": tree.shrinkage,
            "tree_structure": _records(tree)[0],
        }
        for number, tree in enumerate(writer.listed_trees(model))
    ]
    return {
        "name": "tree",
        "version": "v4",
        **dict.fromkeys(("num_class", "num_tree_per_iteration"), model.booster.n_outputs),
        "label_index": 0,
        "max_feature_idx": len(names) - 1,
        **({} if model.objective == "custom" else {"objective": writer.objective_text(model)}),
        "average_output": model.is_average,
        "feature_names": names,
        "monotone_constraints": list(model.notes.get("monotone_constraints", [])),
        "feature_infos": {name: _feature_info(info) for name, info in infos if info != "none"},
        "tree_info": trees,
        "feature_importances": {names[j]: int(totals[j]) for j in np.flatnonzero(totals > 0)},
        "pandas_categorical": writer.frame_levels(model),
    }


def node_name(record: Record | None, tree: int) -> str | None:
    """Return a name such as "3-S0", for the first split of tree 3."""
    if record is None:
        return None
    return (
        f"{tree}-S{record['split_index']}"
        if "split_index" in record
        else f"{tree}-L{record.get('leaf_index', 0)}"
    )


def walk(root: Record) -> Iterator[tuple[Record, Record | None, int]]:
    """Yield each node in preorder, with its parent and its depth from 1."""
    waiting: list[tuple[Record, Record | None, int]] = [(root, None, 1)]
    while waiting:
        record, _, depth = entry = waiting.pop()
        yield entry
        waiting += [
            (record[side], record, depth + 1)
            for side in ("right_child", "left_child")
            if side in record
        ]


def table_rows(dump: Record) -> Iterator[Record]:
    """Yield the rows of ``trees_to_dataframe``."""
    for tree, info in enumerate(dump["tree_info"]):
        for record, parent, depth in walk(info["tree_structure"]):
            is_split = "split_index" in record
            kind = "internal" if is_split else "leaf"
            feature = direction = None
            if is_split:
                feature = dump["feature_names"][record["split_feature"]]
                direction = "left" if record["default_left"] else "right"
            yield {
                "tree_index": tree,
                "node_depth": depth,
                "node_index": node_name(record, tree),
                "left_child": node_name(record.get("left_child"), tree),
                "right_child": node_name(record.get("right_child"), tree),
                "parent_index": node_name(parent, tree),
                "split_feature": feature,
                **{name: record.get(name) for name in ("split_gain", "threshold", "decision_type")},
                "missing_direction": direction,
                "missing_type": record.get("missing_type"),
                "value": record[f"{kind}_value"],
                **{
                    name: record[f"{kind}_{name}"] if is_split or parent else None
                    for name in ("weight", "count")
                },
            }


def _text(value: Any) -> str:
    if isinstance(value, bool | np.bool_ | float | np.floating):
        return repr(float(value)).removesuffix(".0")
    if isinstance(value, str | int | np.integer | PathLike):
        return str(value).replace("\n", " ")
    return ",".join(f"[{_text(each)}]" if np.ndim(each) else _text(each) for each in listed(value))


def parameter_lines(p: SimpleNamespace, model: LibraryModel) -> dict[str, str]:
    """Return the parameters as a model file lists them."""
    schema, sets = model.schema, p.interaction_constraints
    values = {name: getattr(p, name) for name in TABLE.parameters} | {
        "objective": OBJECTIVES[p.objective],
        "metric": metric_names(p.metric) or metric_names(p.objective),
        "min_sum_hessian_in_leaf": p.given.get("min_sum_hessian_in_leaf", 0.001),
        "monotone_constraints": model.notes.get("monotone_constraints"),
        "categorical_feature": np.flatnonzero(schema.n_categories),
    }
    if sets is not None and not isinstance(sets, str):
        values["interaction_constraints"] = [list(map(schema.position_of, own)) for own in sets]
    unlisted = ("task", "config", "silent", "label_column")
    return {
        n: _text(v)
        for n, v in values.items()
        if v is not None and n not in unlisted and "pred" not in n
    }


def parsed_parameters(lines: dict[str, str]) -> dict[str, Any]:
    """Return the values of a model file's parameters."""
    values: dict[str, Any] = {}
    for name, text in lines.items():
        if text and name in TABLE.parameters:
            values[name] = text.split(",") if name == "metric" else text
            with suppress(ValueError, IndexError):
                numbers = spelled_list(f"[{text}]")
                values[name] = numbers if name in _LISTS else numbers[0]
            if name in _FLAGS or TABLE.parameters[name].rule is FLAG:
                values[name] = bool(values[name])
    return values
