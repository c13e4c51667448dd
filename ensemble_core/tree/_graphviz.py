"""A tree in Graphviz's DOT language."""

import html
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

from numpy.typing import ArrayLike

from .._utils.docstrings import with_parameters
from .._utils.params import BOOLEAN, NONE, Rule, check_params, has_methods, instance
from ._node_labels import BOX_RULES, LABEL_PARAM_DOCS, NodeLabels

_PATH = Rule(lambda value: isinstance(value, str | os.PathLike), "a path")
_RULES = {
    **BOX_RULES,
    "out_file": _PATH | has_methods("write") | NONE,
    "fontname": instance(str),
    **dict.fromkeys(("leaves_parallel", "rotate", "special_characters"), BOOLEAN),
}
_PARAM_DOCS = {
    **LABEL_PARAM_DOCS,
    "out_file": ("path, file or None", "Where to write; with None the text is returned."),
    "leaves_parallel": ("bool", "Whether all leaves are drawn in the last row."),
    "rotate": ("bool", "Whether the tree grows from left to right."),
    "special_characters": ("bool", "Use subscripts and ≤, which PostScript output lacks."),
    "fontname": ("str", "The font of all text."),
}


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _as_html(text: str) -> str:
    text = html.escape(text, quote=False).replace("&lt;=", "&le;").replace("#", "&#35;")
    text = re.sub(r"\b([xy])\[(\d+)\]", r"\1<SUB>\2</SUB>", text)
    return "<" + text.replace("\n", "<br/>") + ">"


def _header(options: Mapping[str, Any]) -> Iterator[str]:
    font = f"fontname={_quoted(options['fontname'])}"
    styles = ", ".join(style for style in ("filled", "rounded") if options[style])
    style = f'style="{styles}", color="black", ' if styles else ""
    yield f"node [shape=box, {style}{font}]"
    if options["leaves_parallel"]:
        yield "graph [ranksep=equally, splines=polyline]"
    yield f"edge [{font}]"
    if options["rotate"]:
        yield "rankdir=LR"


def _body(labels: NodeLabels, options: Mapping[str, Any]) -> Iterator[str]:
    rows = defaultdict(list)
    encode = _as_html if options["special_characters"] else _quoted
    for node, parent in labels.nodes():
        fill = f', fillcolor="{labels.colour(node)}"' if options["filled"] else ""
        yield f"{node} [label={encode(labels.text(node))}{fill}]"
        rows[labels.tree.node_count if labels.is_end(node) else labels.depths[node]].append(
            str(node)
        )
        if parent == 0 and not labels.is_cut_off(node):
            angle = 45 if (node == 1) != options["rotate"] else -45
            yield f'0 -> {node} [labeldistance=2.5, labelangle={angle}, headlabel="{node == 1}"]'
        elif parent is not None:
            yield f"{parent} -> {node}"
    if options["leaves_parallel"]:
        yield from ("{rank=same ; " + "; ".join(rows[depth]) + "}" for depth in sorted(rows))


@with_parameters(_PARAM_DOCS)
def export_graphviz(
    decision_tree: Any,
    out_file: str | os.PathLike[str] | IO[str] | None = None,
    *,
    max_depth: int | None = None,
    feature_names: ArrayLike | None = None,
    class_names: ArrayLike | bool | None = None,
    label: str = "all",
    filled: bool = False,
    leaves_parallel: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rotate: bool = False,
    rounded: bool = False,
    special_characters: bool = False,
    precision: int = 3,
    fontname: str = "helvetica",
    fill_colors: ArrayLike | None = None,
    show_missing: bool | str = "auto",
) -> str | None:
    """Describe a tree in the DOT language, for ``dot -Tpng tree.dot -o tree.png``.

    Parameters
    ----------
    {parameters}

    Examples
    --------
    >>> from ensemble_core import DecisionTreeRegressor, export_graphviz
    >>> tree = DecisionTreeRegressor().fit([[0], [1]], [5, 7])
    >>> export_graphviz(tree, label="none", impurity=False).splitlines()[3]
    '0 [label="x[0] <= 0.5\\\\n2\\\\n6.0"] ;'
    """
    options = dict(locals())
    check_params("export_graphviz", _RULES, options)
    statements = [*_header(options), *_body(NodeLabels(options), options)]
    text = "digraph Tree {\n" + "".join(f"{statement} ;\n" for statement in statements) + "}"
    if out_file is None:
        return text
    if isinstance(out_file, str | os.PathLike):
        Path(out_file).write_text(text, encoding="utf-8")
    else:
        out_file.write(text)
    return None
