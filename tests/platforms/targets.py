"""The other systems that Linux on x86-64 can compile for, and the Python of each."""

import os
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CROSS = ROOT / "build" / "cross"
# The version of this Python, so that the bytecode which pip writes here is valid there.
VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"
TEST_PACKAGES = [
    *("pytest", "pytest-xdist", "pandas", "polars", "pyarrow", "matplotlib", "skops", "rich"),
    *("colorama", "tzdata"),  # needed on Windows, but pip reads the markers as for Linux
]


@dataclass(frozen=True)
class System:
    """A Python from conda-forge, for ``platform``. Nothing runs without an ``emulator``."""

    platform: str
    emulator: str = ""
    wheel_tags: tuple[str, ...] = ()

    @property
    def prefix(self):
        return CROSS / self.platform

    @property
    def is_windows(self):
        return self.platform.startswith("win")

    @property
    def include(self):
        return self.prefix / ("include" if self.is_windows else f"include/python{VERSION}")

    @property
    def python(self):
        """A script that starts the emulator. On Arm, child processes go through it too."""
        return self.prefix / "bin" / "emulated-python"

    def install(self):
        if self.python.exists():
            return
        create = ["micromamba", "create", "--quiet", "--yes", "--no-pyc", "--override-channels"]
        place = ["--channel", "conda-forge", "--platform", self.platform, "--prefix", self.prefix]
        subprocess.run([*create, *place, f"python={VERSION}"], check=True)
        if self.emulator:
            self._install_packages()
        if self.is_windows:
            source = Path(__file__).with_name("bcryptprimitives.c")
            library = self.prefix / f"{source.stem}.dll"
            subprocess.run(["x86_64-w64-mingw32-gcc", "-shared", source, "-o", library], check=True)
        self.python.parent.mkdir(exist_ok=True)
        self.python.write_text(f"#!/bin/bash\n{self.emulator.format(prefix=self.prefix)}\n")
        self.python.chmod(0o755)

    def _install_packages(self):
        library = "Lib" if self.is_windows else f"lib/python{VERSION}"
        site = self.prefix / library / "site-packages"
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-warn-conflicts"]
        pip += ["--target", site]
        project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
        wheels = [name for name in project["dependencies"] if not name.startswith("py-ubjson")]
        tags = [f"--platform={tag}" for tag in self.wheel_tags]
        subprocess.run([*pip, "--only-binary=:all:", *tags, *wheels, *TEST_PACKAGES], check=True)
        in_python = os.environ | {"PYUBJSON_NO_EXTENSION": "1"}  # it has no wheels
        subprocess.run([*pip, "py-ubjson"], env=in_python, check=True)


ARM = System(
    "linux-aarch64",
    "export QEMU_CPU=neoverse-n1\n"
    'exec qemu-aarch64 -L /usr/aarch64-linux-gnu -0 "$0" {prefix}/bin/python "$@"',
    ("manylinux_2_28_aarch64", "manylinux_2_27_aarch64", "manylinux2014_aarch64"),
)
WINDOWS = System(
    "win-64",
    # Wine's own C runtime lacks functions that NumPy calls: take Microsoft's, from conda-forge.
    "export WINEPREFIX={prefix}/wine WINEDEBUG=-all\n"
    "export WINEDLLOVERRIDES='ucrtbase=n,b;mscoree,winedbg.exe='\n"  # a debugger hides a crash
    "set -o pipefail\n"
    'wine {prefix}/python.exe "$@" 2>&1 | cat',  # Python does not start if it writes to a file
    ("win_amd64",),
)


@dataclass(frozen=True)
class Target:
    system: System
    compiler: tuple[str, ...]
    link_flags: tuple[str, ...] = ()


def _zig(triple):
    """Zig's clang, with LLVM's C++ library and the headers of each system."""
    return sys.executable, "-m", "ziglang", "c++", "-target", triple


_PYTHON_DLL = (str(WINDOWS.prefix / "libs" / "python3.lib"),)
_LOOK_UP_ON_LOAD = ("-undefined", "dynamic_lookup")
TARGETS = {
    "arm": Target(ARM, ("aarch64-linux-gnu-g++",)),
    # The compiler and the C++ library of Apple's laptops, on a system that can be emulated.
    "arm-clang": Target(ARM, _zig("aarch64-linux-gnu")),
    "windows": Target(WINDOWS, _zig("x86_64-windows-gnu"), _PYTHON_DLL),
    # The code that MSVC is given.
    "windows-plain": Target(
        WINDOWS,
        ("x86_64-w64-mingw32-g++-posix", "-DENSEMBLE_HAS_EXTENSIONS=0", "-DMS_WIN64"),
        (*_PYTHON_DLL, "-static"),
    ),
    "macos-arm": Target(System("osx-arm64"), _zig("aarch64-macos.11.0"), _LOOK_UP_ON_LOAD),
    "macos-intel": Target(System("osx-64"), _zig("x86_64-macos.11.0"), _LOOK_UP_ON_LOAD),
}
