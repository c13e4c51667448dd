"""Imports point one way, as docs/architecture.md describes."""

import ast
from collections.abc import Iterator
from graphlib import TopologicalSorter
from pathlib import Path
from typing import NamedTuple

import ensemble_core

ROOT = Path(ensemble_core.__file__).parent
# Each part may import only those before it.
ORDER = [
    *("_native", "_params", "_docstrings", "_extras", "_threads", "_storage", "_data"),
    *("_base", "_members", "_progress"),
    *("tree", "voting", "forest", "bagging", "boosting", "compat"),
    *("_additive", "_panel", "diagnostics", "explain", "export", "plot", "dask"),
]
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
OWN = [each for each in IMPORTS if each.target[0] == ROOT.name and each.name != "__version__"]


def is_private(name: str) -> bool:
    return name.startswith("_") and not name.endswith("__")


def test_every_part_has_its_place_in_the_order():
    assert {name[1] for name in MODULES if len(name) > 1} == set(ORDER)


def test_no_part_imports_a_later_one():
    def rank(module: Name) -> int:
        return ORDER.index(module[1]) if len(module) > 1 else len(ORDER)

    assert [each for each in OWN if rank(each.target) > rank(each.source)] == []


def test_modules_form_no_cycle():
    graph: dict[Name, set[Name]] = {name: set() for name in MODULES}
    for each in OWN:
        graph[each.source].add(each.target)
    assert set(TopologicalSorter(graph).static_order()) >= set(MODULES)  # a cycle raises


def test_a_private_package_is_entered_through_its_init():
    closed = {name for name in PACKAGES if is_private(name[-1]) and name[-1] != "_native"}
    assert [
        each
        for each in OWN
        if (package := each.target[:-1]) in closed and each.source[: len(package)] != package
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
    sources = list((Path(__file__).parents[1] / "pyx").glob("*.pyx"))
    statements = [line.strip() for path in sources for line in path.read_text("utf-8").splitlines()]
    upwards = ("from ..", "from ensemble_core", "import ensemble_core")
    assert sources and [line for line in statements if line.startswith(upwards)] == []
