"""A model's trees as XGBoost's text, JSON and DOT, and as its table."""

import json
from collections.abc import Iterator
from typing import Any

from ..._formats.model import LibraryModel
from ..._formats.nodes import Nodes
from ..._formats.xgboost_writer import listed_trees

Record = dict[str, Any]


def _short(value: float) -> float:
    return float(f"{value:.9g}")


def _records(nodes: Nodes, names: list[str], with_stats: bool) -> Iterator[tuple[int, Record]]:
    """Yield each node's depth and its fields, in XGBoost's preorder."""
    numbers, waiting = nodes.number.tolist(), [(0, 0)]
    while waiting:
        node, depth = waiting.pop()
        record: Record = {"nodeid": numbers[node]}
        if nodes.left[node] < 0:
            record["leaf"] = _short(nodes.value[node, 0])
        else:
            left, right = numbers[nodes.left[node]], numbers[nodes.right[node]]
            is_set = node in nodes.sets
            condition = nodes.sets[node].tolist() if is_set else _short(nodes.threshold[node])
            record |= {
                "depth": depth,
                "split": names[nodes.feature[node]],
                "split_condition": condition,
            }
            record |= {"yes": right, "no": left} if is_set else {"yes": left, "no": right}
            record["missing"] = left if nodes.missing_left[node] else right
            if with_stats:
                record["gain"] = _short(nodes.gain[node])
            waiting += (int(nodes.right[node]), depth + 1), (int(nodes.left[node]), depth + 1)
        yield depth, record | ({"cover": _short(nodes.weight[node])} if with_stats else {})


def tree_records(
    model: LibraryModel, names: list[str], with_stats: bool
) -> list[list[tuple[int, Record]]]:
    """Return the nodes of each tree."""
    trees = (nodes for round_ in listed_trees(model) for _, nodes in round_)
    return [list(_records(nodes, names, with_stats)) for nodes in trees]


def _condition(record: Record) -> str:
    condition = record["split_condition"]
    if isinstance(condition, list):
        return f"{record['split']}:{{{','.join(map(str, condition))}}}"
    return f"{record['split']}<{condition:.9g}"


def _fields(record: Record, *names: str) -> list[str]:
    return [f"{name}={record[name]:.9g}" for name in names if name in record]


def as_text(records: list[tuple[int, Record]]) -> str:
    """Return one line for each node."""
    lines = []
    for depth, record in records:
        test = "" if "leaf" in record else f"[{_condition(record)}] "
        fields = _fields(record, "leaf", "yes", "no", "missing", "gain", "cover")
        lines.append("\t" * depth + f"{record['nodeid']}:{test}{','.join(fields)}\n")
    return "".join(lines)


def as_json(records: list[tuple[int, Record]]) -> str:
    """Return the root, in which each split has its ``children``."""
    path: list[Record] = []
    for depth, record in records:
        path[depth:] = [dict(record)]
        if depth:
            path[depth - 1].setdefault("children", []).append(path[depth])
    return json.dumps(path[0], indent=1)


def as_dot(
    records: list[tuple[int, Record]],
    rankdir: str | None = None,
    yes_color: str | None = None,
    no_color: str | None = None,
    condition_node_params: dict[str, str] | None = None,
    leaf_node_params: dict[str, str] | None = None,
    **graph: Any,
) -> str:
    """Return a graph in Graphviz's language."""

    def attributes(values: dict[str, Any]) -> str:
        pairs = (f"{key}={json.dumps(str(v), ensure_ascii=False)}" for key, v in values.items())
        return f"[ {' '.join(pairs)} ]"

    lines = ["digraph {", f"graph {attributes({'rankdir': rankdir or 'TB'} | graph)}"]
    for _, record in records:
        is_leaf, node = "leaf" in record, record["nodeid"]
        label = ([] if is_leaf else [_condition(record)]) + _fields(record, "leaf", "gain", "cover")
        style = (leaf_node_params if is_leaf else condition_node_params) or {}
        lines.append(f"{node} {attributes({'label': chr(10).join(label)} | style)}")
        for side, color in (
            () if is_leaf else (("yes", yes_color or "#0000FF"), ("no", no_color or "#FF0000"))
        ):
            words = side + ", missing" * (record[side] == record["missing"])
            lines.append(f"{node} -> {record[side]} {attributes({'label': words, 'color': color})}")
    return "\n    ".join(lines) + "\n}\n"


def table_rows(trees: list[list[tuple[int, Record]]]) -> list[Record]:
    """Return the rows of ``trees_to_dataframe``. A leaf's value stands under "Gain"."""
    rows, nan = [], float("nan")
    for number, records in enumerate(trees):
        for record in sorted((record for _, record in records), key=lambda each: each["nodeid"]):
            condition = record.get("split_condition", nan)
            is_set = isinstance(condition, list)
            rows.append({
                "Tree": number,
                "Node": record["nodeid"],
                "ID": f"{number}-{record['nodeid']}",
                "Feature": record.get("split", "Leaf"),
                "Split": nan if is_set else condition,
                **{
                    side.title(): f"{number}-{record[side]}" if side in record else nan
                    for side in ("yes", "no", "missing")
                },
                "Gain": record.get("gain", record.get("leaf")),
                "Cover": record["cover"],
                "Category": list(map(str, condition)) if is_set else nan,
            })  # fmt: skip
    return rows
