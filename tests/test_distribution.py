"""What ``pyproject.toml`` declares is what the package needs."""

import ast
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import ensemble_core

ROOT = Path(__file__).parents[1]
PACKAGE = Path(ensemble_core.__file__).parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            yield node.module.partition(".")[0]


def test_the_dependencies_are_the_imports_and_each_has_a_lowest_version():
    paths = [path for path in PACKAGE.rglob("*.py") if path.parent.name != "dask"]
    imported = {name for path in paths for name in imported_by(path)} - sys.stdlib_module_names
    declared = {re.fullmatch(r"([\w-]+)>=[\d.]+", line)[1] for line in PROJECT["dependencies"]}
    assert imported == declared - {"scikit-learn", "py-ubjson"} | {"sklearn", "ubjson"}


def test_every_missing_extra_names_its_install_command():
    program = """if True:
        import runpy, sys
        absent = "matplotlib onnx skops dask distributed pandas mlflow shap skl2onnx graphviz"
        class Absent:
            def find_spec(self, name, *_):
                if name in absent.split():
                    raise ModuleNotFoundError(f"No module named {name!r}")
        sys.meta_path.insert(0, Absent())
        runpy.run_path("tests/native/bare_install.py", run_name="__main__")
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stderr
    sources = "".join(path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py"))
    extras = set(re.findall(r'(?<![\w.])require\(\s*"[\w.]+",\s*"(\w+)"', sources))
    assert extras == set(done.stdout.partition(":")[2].split())
    assert extras <= PROJECT["optional-dependencies"].keys()
