"""Compile each file of ``pyx/`` into a module of ``ensemble_core._native``.

``ENSEMBLE_CORE_SANITIZE=1`` asks for the checked build of ``make sanitize``.
"""

import os
import re
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

SOURCES = Path("pyx")
FILES = {path.name: path for path in sorted(SOURCES.rglob("*.*"))}  # modules are flat
FOLDERS = sorted({path.parent.as_posix() for path in FILES.values()})
PXD_ROOT = Path("build", "pxd")
PACKAGE = "ensemble_core._native"
SHARED = f"{PACKAGE}._cython_runtime"  # Cython's memoryview code, once for all the modules
SANITIZE = os.environ.get("ENSEMBLE_CORE_SANITIZE") == "1"
GENERATED = Path("build", "checked" if SANITIZE else "generated")

# The stable ABI: one wheel serves this Python and every later one.
ABI_TAG, MACROS = "cp311", [("Py_LIMITED_API", "0x030B0000")]
# Without it, MSVC's std::mutex crashes where an older C++ runtime is already loaded.
MACROS += [("_DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR", "1")]

# Contracted multiply-adds round differently from one processor to the next.
if sysconfig.get_platform().startswith("win"):  # MinGW's platform starts with "mingw"
    FLAGS = ["/O2", "/std:c++17", "/permissive-", "/fp:precise", "/utf-8"]
    LINK_FLAGS = []
else:
    FLAGS = ["-O3", "-g0", "-std=c++17", "-ffp-contract=off", "-fno-math-errno", "-pthread"]
    FLAGS += ["-fno-trapping-math", "-fno-wrapv", "-fvisibility=hidden", "-Wno-unused-function"]
    FLAGS += ["-Wno-psabi"]  # about vectors as arguments, of functions that are always inlined
    LINK_FLAGS = ["-pthread"]
if SANITIZE:
    CHECKS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
    CHECKS += ["-fno-sanitize=function"]  # Cython calls each override with its base class's self
    FLAGS += [*CHECKS, "-O1", "-g1", "-fno-omit-frame-pointer", "-D_GLIBCXX_ASSERTIONS"]
    LINK_FLAGS += CHECKS

DIRECTIVES = {
    "language_level": 3,
    "boundscheck": SANITIZE,
    "wraparound": False,
    "initializedcheck": SANITIZE,
    "cdivision": True,
    "auto_pickle": False,
    "show_performance_hints": not SANITIZE,
}


def stage_declarations() -> None:
    """Copy the ``.pxd`` files to where Cython looks for them: under their dotted names."""
    folder = PXD_ROOT.joinpath(*PACKAGE.split("."))
    folder.mkdir(parents=True, exist_ok=True)
    for package in (folder, folder.parent):
        (package / "__init__.py").touch()
    for source in SOURCES.rglob("*.pxd"):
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
        fresh = {FILES[name] for name in names if name in FILES} - found
        found |= fresh
        pending += fresh
    return sorted(path.as_posix() for path in found - {source})


def extension(name: str, source: Path, depends: list[str]) -> Extension:
    """Describe the module built from one file."""
    return Extension(
        name,
        [source.as_posix()],
        language="c++" if source.suffix == ".pyx" else None,  # Cython refuses one for SHARED
        include_dirs=FOLDERS,
        depends=[*depends, "setup.py"],  # which has the flags
        define_macros=MACROS,
        py_limited_api=True,
        extra_compile_args=FLAGS,
        extra_link_args=LINK_FLAGS,
    )


def remove_stale_modules() -> None:
    """Delete built modules whose source is gone, or that are tied to one version of Python."""
    current = {f"{Path(name).stem}.abi3.so" for name in [*FILES, "_cython_runtime"]}
    for module in Path(*PACKAGE.split(".")).glob("*.so"):
        if module.name not in current:
            module.unlink()


def remove_stale_translation(source: Path, depends: list[str]) -> None:
    """Cython misses some declarations that a module reaches only through others."""
    translation = GENERATED / source.with_suffix(".cpp")
    declarations = [Path(name) for name in depends if name.endswith(".pxd")]
    newest = max((path.stat().st_mtime for path in declarations), default=0)
    if translation.exists() and translation.stat().st_mtime < newest:
        translation.unlink()


def translated_modules() -> list[Extension]:
    """Run Cython on what has changed, and return every module with its C++ source."""
    stage_declarations()
    modules = [
        extension(f"{PACKAGE}.{source.stem}", source, dependencies(source))
        for source in sorted(SOURCES.rglob("*.pyx"))
    ]
    for module in modules:
        remove_stale_translation(Path(module.sources[0]), module.depends)
    return cythonize(
        [*modules, extension(SHARED, SOURCES / "_cython_runtime.cpp", [])],
        build_dir=str(GENERATED),
        include_path=[str(PXD_ROOT)],
        compiler_directives=DIRECTIVES,
        shared_utility_qualified_name=SHARED,
        nthreads=os.cpu_count() if sys.platform == "linux" else 0,
    )


if __name__ == "__main__":
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        raise SystemExit(
            "ensemble_core does not support free-threaded Python: install it with a standard "
            "build, such as python3.14 and not python3.14t. There its engine releases the GIL, "
            "and fits and predicts on every core."
        )
    remove_stale_modules()
    setup(
        ext_modules=translated_modules(),
        options={
            "build_ext": {"parallel": os.cpu_count()},
            "bdist_wheel": {"py_limited_api": ABI_TAG},
        },
    )
