"""Compile each file of ``pyx/`` into a module of ``ensemble_core._native``."""

import os
import re
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

SOURCES = Path("pyx")
PXD_ROOT = Path("build", "pxd")
PACKAGE = "ensemble_core._native"

# Contracted multiply-adds round differently from one processor to the next.
if sys.platform == "win32":
    FLAGS = ["/O2", "/std:c++17", "/fp:precise"]
    LINK_FLAGS = []
else:
    FLAGS = ["-O3", "-g0", "-std=c++17", "-ffp-contract=off", "-fno-math-errno", "-pthread"]
    FLAGS += ["-fno-trapping-math", "-fno-wrapv", "-fvisibility=hidden", "-Wno-unused-function"]
    LINK_FLAGS = ["-pthread"]

DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
    "auto_pickle": False,
}


def stage_declarations() -> None:
    """Copy the ``.pxd`` files to where Cython looks for them: under their dotted names."""
    folder = PXD_ROOT.joinpath(*PACKAGE.split("."))
    folder.mkdir(parents=True, exist_ok=True)
    for package in (folder, folder.parent):
        (package / "__init__.py").touch()
    for source in SOURCES.glob("*.pxd"):
        copy = folder / source.name
        if not copy.exists() or copy.read_bytes() != source.read_bytes():
            copy.write_bytes(source.read_bytes())


def dependencies(source: Path) -> list[str]:
    """List the declarations and headers that ``source`` reaches, directly or not."""
    found = {source}
    pending = [source]
    while pending:
        path = pending.pop()
        text = path.read_text(encoding="utf-8")
        names = [*re.findall(r'"(\w+\.h)"', text), f"{path.stem}.pxd"]
        names += [f"{name}.pxd" for name in re.findall(r"from \.(\w+) cimport", text)]
        fresh = {SOURCES / name for name in names if (SOURCES / name).exists()} - found
        found |= fresh
        pending += fresh
    return sorted(path.as_posix() for path in found - {source})


def extension(source: Path) -> Extension:
    """Describe the module built from one ``.pyx`` file."""
    return Extension(
        f"{PACKAGE}.{source.stem}",
        [source.as_posix()],
        language="c++",
        include_dirs=[SOURCES.as_posix()],
        depends=dependencies(source),
        extra_compile_args=FLAGS,
        extra_link_args=LINK_FLAGS,
    )


stage_declarations()
setup(
    ext_modules=cythonize(
        [extension(source) for source in sorted(SOURCES.glob("*.pyx"))],
        build_dir="build/cython",
        include_path=[str(PXD_ROOT)],
        compiler_directives=DIRECTIVES,
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
