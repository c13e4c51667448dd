"""Compile the engine for another system, and test it in an emulator if there is one.

    python -m tests.platforms.cross TARGET [arguments for pytest]

It works on a copy of the package in ``build/cross/TARGET``.
"""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import setup
from tests.platforms.targets import CROSS, ROOT, TARGETS

WARNINGS = ["-Wall", "-Werror"]
ENGINE_TESTS = [
    *(f"tests/{name}" for name in ("tree", "forest", "boosting", "explain", "data", "stored")),
    *("tests/voting/test_functions.py", "tests/test_survival.py", "README.md"),
    "tests/platforms/test_long_double.py",
]


def copy_package(folder):
    for name in ("ensemble_core", "tests", "benchmarks", "docs"):
        shutil.rmtree(folder / name, ignore_errors=True)
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("*.so"))
    for name in ("conftest.py", "pyproject.toml", "README.md", "CHANGELOG.md"):
        shutil.copy(ROOT / name, folder)


def compile_module(target, folder, module):
    suffix = ".pyd" if target.system.is_windows else ".abi3.so"
    built = folder / "modules" / (module.name.rpartition(".")[2] + suffix)
    inputs = [*module.sources, *module.depends]
    if not built.exists() or built.stat().st_mtime < max(map(os.path.getmtime, inputs)):
        includes = [f"-I{path}" for path in (target.system.include, *module.include_dirs)]
        macros = [f"-D{name}={value}" for name, value in module.define_macros]
        flags = [*WARNINGS, *module.extra_compile_args, *macros, *includes, "-DNDEBUG", "-fPIC"]
        link = ["-shared", *module.extra_link_args, *target.link_flags, "-o", built]
        subprocess.run([*target.compiler, *flags, *module.sources, *link], check=True)
    shutil.copy(built, folder / "ensemble_core" / "_native")


def build(name):
    """Return the folder from which the target's Python can import the package."""
    target, folder = TARGETS[name], CROSS / name
    (folder / "modules").mkdir(parents=True, exist_ok=True)
    target.system.install()
    copy_package(folder)
    modules = setup.translated_modules()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(partial(compile_module, target, folder), modules))
    print(f"{name}: {len(modules)} modules compiled without a warning.", flush=True)
    return folder


def exchange_models(python, folder):
    """Each system opens the other's models, and the target fits them once more."""
    here, there = (
        partial(subprocess.run, cwd=place, stdin=subprocess.DEVNULL, check=True)
        for place in (ROOT, folder)
    )
    program, files = ["-m", "tests.platforms.exchange"], Path("exchanged")
    shutil.rmtree(folder / files, ignore_errors=True)
    here([sys.executable, *program, "write", folder / files])
    there([python, *program, "repeat", files])
    here([sys.executable, *program, "compare", folder / files])


def main(name, *arguments):
    folder, system = build(name), TARGETS[name].system
    if not system.emulator:
        return 0
    exchange_models(system.python, folder)
    if not any((folder / word.partition("::")[0]).exists() for word in arguments):
        arguments = (*arguments, *ENGINE_TESTS)
    pytest = [system.python, "-m", "pytest", "-q", *arguments]
    return subprocess.run(pytest, cwd=folder, stdin=subprocess.DEVNULL).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
