"""Imports point one way, as docs/architecture.md describes."""

import ast
import re
from collections.abc import Iterator
from graphlib import TopologicalSorter
from pathlib import Path
from typing import NamedTuple

import ensemble_core

ROOT = Path(ensemble_core.__file__).parent
ENGINE = Path(__file__).parents[1] / "pyx"
# A part imports only from earlier layers. Parts of one layer are independent of each other.
LAYERS = [
    *(
        "_native",
        "_utils",
        "_storage",
        "_data",
        "_base _progress",
        "_tree",
        "_gbdt",
        "tree _formats",
    ),
    *("_ensemble", "forest bagging boosting voting compat", "_member_predictions"),
    "convert diagnostics explain export plot dask mlflow",
]
# The files at the top of pyx/, which hold the criteria, are the part ".".
ENGINE_LAYERS = ["common", "data model", ".", "exact hist predict", "boosting explain voting"]
Name = tuple[str, ...]


class Import(NamedTuple):
    """``source`` takes ``name``, or with "" the whole, from the module ``target``."""

    source: Name
    target: Name
    name: str

    def __repr__(self) -> str:
        return f"{'.'.join(self.source)} -> {'.'.join(self.target)} {self.name}"


def module_name(path: Path) -> Name:
    parts = path.relative_to(ROOT.parent).with_suffix("").parts
    return parts[:-1] if parts[-1] == "__init__" else parts


MODULES = {module_name(path): path for path in ROOT.rglob("*.py")}
PACKAGES = {name for name, path in MODULES.items() if path.stem == "__init__"}


def imports_of(source: Name) -> Iterator[Import]:
    """Those inside functions, and those only for type checkers, count too."""
    package = source if source in PACKAGES else source[:-1]
    for node in ast.walk(ast.parse(MODULES[source].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (Import(source, tuple(each.name.split(".")), "") for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) + 1 - node.level] if node.level else ()
            target = start + (tuple(node.module.split(".")) if node.module else ())
            for each in node.names:
                if (*target, each.name) in MODULES or target[1:] == ("_native",):
                    yield Import(source, (*target, each.name), "")
                else:
                    yield Import(source, target, each.name)


IMPORTS = [each for source in MODULES for each in imports_of(source)]
OWN = [each for each in IMPORTS if each.target[0] == ROOT.name]


def is_private(name: str) -> bool:
    return name.startswith("_") and not name.endswith("__")


def wrong_ways(layers, edges):
    """Return the edges between parts that do not lead to an earlier layer."""
    rank = {part: number for number, layer in enumerate(layers) for part in layer.split()}
    return [edge for edge in edges if edge[0] != edge[1] and rank[edge[1]] >= rank[edge[0]]]


def test_sideways_and_upward_edges_are_found():
    edges = [("b", "a"), ("b", "b"), ("b", "c"), ("a", "c")]
    assert wrong_ways(["a", "b c"], edges) == [("b", "c"), ("a", "c")]


def test_every_part_has_its_layer():
    assert {name[1] for name in MODULES if len(name) > 1} == set(" ".join(LAYERS).split())


def test_imports_go_only_to_earlier_layers():
    inner = [each for each in OWN if len(each.source) > 1]
    assert [each for each in inner if len(each.target) == 1] == []
    assert wrong_ways(LAYERS, [(each.source[1], each.target[1], each) for each in inner]) == []


def test_cimports_and_includes_go_only_to_earlier_layers():
    paths = list(ENGINE.rglob("*.*"))
    parts = {path.name: path.parent.relative_to(ENGINE).as_posix() for path in paths}
    assert len(parts) == len(paths) and set(parts.values()) == set(" ".join(ENGINE_LAYERS).split())
    edges = []
    for path in paths:
        text = path.read_text("utf-8")
        names = [f"{name}.pxd" for name in re.findall(r"from \.(\w+) cimport", text)]
        names += [f"{name}.pyx" for name in re.findall(r"from \.(\w+) import", text)]
        names += re.findall(r'"(\w+\.h)"', text)
        edges += [(parts[path.name], parts[name], path.name, name) for name in names]
    assert edges and wrong_ways(ENGINE_LAYERS, edges) == []


def test_modules_form_no_cycle():
    graph: dict[Name, set[Name]] = {name: set() for name in MODULES}
    for each in OWN:
        graph[each.source].add(each.target)
    assert set(TopologicalSorter(graph).static_order()) >= set(MODULES)  # a cycle raises


def test_a_private_module_of_a_private_package_is_entered_through_its_init():
    closed = {name for name in PACKAGES if any(map(is_private, name)) and name[-1] != "_native"}
    assert [
        each
        for each in OWN
        if is_private(each.target[-1])
        and (package := each.target[:-1]) in closed
        and each.source[: len(package)] != package
    ] == []


def test_no_underscore_name_leaves_its_package():
    assert [
        each
        for each in OWN
        if is_private(each.name) and (each.source[:-1] != each.target[:-1] or len(each.target) < 3)
    ] == []


def test_only_the_export_imports_private_parts_of_scikit_learn():
    assert {
        each.source[1:]
        for each in IMPORTS
        if each.target[0] == "sklearn" and any(map(is_private, (*each.target, each.name)))
    } == {("export", "_sklearn")}


def test_the_engine_imports_no_python_of_ours():
    sources = list(ENGINE.rglob("*.pyx"))
    statements = [line.strip() for path in sources for line in path.read_text("utf-8").splitlines()]
    upwards = ("from ..", "from ensemble_core", "import ensemble_core")
    assert sources and [line for line in statements if line.startswith(upwards)] == []
