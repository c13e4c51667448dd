"""How many instructions do a fit and a prediction take, on x86-64 and on Arm?

Run ``python -m benchmarks.instructions`` where ``make test-arm`` works. QEMU runs both builds, on
one thread, with and without the kernels that are written in vector instructions.
"""

import contextlib
import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import ensemble_core as ec

MARK = 987654321  # as in instructions.c


def tasks() -> dict[str, Callable[[], Any]]:
    """Return the work on 20,000 rows of 28 features, whose bits are the same on every system."""
    X = np.random.default_rng(0).random((20_000, 29))
    X, y = X[:, 1:].copy(), X[:, 0] + 4 * X[:, 1] * X[:, 2] + X[:, 3:9].sum(axis=1) > 4.5
    shared = {"n_jobs": 1, "random_state": 0}
    booster = ec.HistGradientBoostingClassifier(max_iter=50, early_stopping=False, **shared)
    forest, extra = ec.RandomForestClassifier(5, **shared), ec.ExtraTreesClassifier(5, **shared)
    return {
        "Booster, 50 trees of 31 leaves: fit": partial(booster.fit, X, y),
        "Booster: predict": partial(booster.predict_proba, X),
        "Booster: Shapley values of 1,000 rows": partial(ec.explain.shap_values, booster, X[:1000]),
        "Random forest, 5 trees: fit": partial(forest.fit, X, y),
        "Random forest: predict": partial(forest.predict_proba, X),
        "Extra trees, 5 trees: fit": partial(extra.fit, X, y),
    }


def run_between_marks() -> None:
    """Run each task twice: the first run imports, and lays out the trees for prediction."""
    for task in tasks().values():
        for _ in range(2):
            task()
            with contextlib.suppress(OSError):
                os.close(MARK)


def counts(python: list[Any], folder: Path, plugin: Path, simd: str) -> list[int]:
    """Return the instructions of each task, under the emulator that ``python`` starts."""
    settings = {"QEMU_PLUGIN": str(plugin), "ENSEMBLE_CORE_SIMD": simd, "OMP_NUM_THREADS": "1"}
    program = [*python, "-m", "benchmarks.instructions", "emulated"]
    marks = subprocess.check_output(program, cwd=folder, env=os.environ | settings).split()
    return [int(end) - int(start) for start, end in zip(marks[::2], marks[1::2], strict=True)]


def main() -> None:
    """Print the table, in millions."""
    from tests.platforms.cross import build
    from tests.platforms.targets import ARM, CROSS, ROOT

    folder, plugin = build("arm"), CROSS / "instructions.so"
    source = Path(__file__).with_suffix(".c")
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", plugin], check=True)
    # NumPy's sorting in AVX2 crashes QEMU 7.2.
    x86 = ["qemu-x86_64", "-cpu", "max", "-E", "NPY_DISABLE_CPU_FEATURES=X86_V3", sys.executable]
    systems = [(x86, ROOT), ([ARM.python], folder)]
    columns = [counts(*system, plugin, simd) for system in systems for simd in ("", "portable")]
    print("| Work | x86-64, AVX2 | x86-64, portable | Arm, NEON | Arm, portable |")
    print("|---|--:|--:|--:|--:|")
    for name, *row in zip(tasks(), *columns, strict=True):
        print(f"| {name} |", *(f"{count / 1e6:,.0f} |" for count in row))


if __name__ == "__main__":
    run_between_marks() if sys.argv[1:] == ["emulated"] else main()
