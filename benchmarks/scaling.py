"""How our own times change with threads, rows, instructions and other work on the machine."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import boosting
import real_sets
from datasets import SHAPES
from lightgbm import LGBMClassifier
from measure import best_time, times
from sklearn.model_selection import GridSearchCV

import ensemble_core

HEADER = "| Measure | Result |\n|---|--:|"
_FOLDER = Path(__file__).parent


def _model(kind: str, n_jobs: int | None) -> object:
    if kind == "forest":
        return ensemble_core.RandomForestClassifier(8, random_state=0, n_jobs=n_jobs)
    params = boosting.contenders(kind, 100)[0].params
    return ensemble_core.BoostedTreesClassifier(**params, random_state=0, n_jobs=n_jobs)


def _fit_time(kind: str, shape: str, n_jobs: int = 2) -> float:
    X, _, y, _ = SHAPES[shape].load()
    return best_time(partial(_model(kind, n_jobs).fit, X, y), 2, repeats=20)


def _threads() -> Iterator[str]:
    """Two separate fits show what the machine gives for a second core, with nothing to share."""
    for kind, shape in (
        ("leafwise", "10k"),
        ("leafwise", "100k"),
        ("leafwise", "tall"),
        ("forest", "100k"),
    ):
        command = [sys.executable, __file__, kind, shape, "1"]
        pair = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
        apart = sum(1 / float(process.communicate()[0]) for process in pair)
        yield (
            f"| Speed of two threads over that of two one-thread fits at once, {kind}, "
            f"{SHAPES[shape].n_rows:,} rows | {1 / _fit_time(kind, shape) / apart:.2f}× |"
        )


def _portable() -> Iterator[str]:
    for kind in ("depthwise", "forest"):
        command = [sys.executable, __file__, kind, "100k", "2"]
        portable, default = (
            float(subprocess.check_output(command, env=os.environ | {"ENSEMBLE_CORE_SIMD": path}))
            for path in ("portable", "")
        )
        ratio = times(portable / default)
        yield f"| Time of the portable path over the default, 100,000 rows, {kind} | {ratio} |"


def _search_against_lightgbm() -> Iterator[str]:
    ours, peers = boosting.contenders("leafwise", 100)
    grid = {"learning_rate": [0.03, 0.05, 0.1, 0.2], "reg_lambda": [0.3, 1, 3, 10, 30]}
    table = next(each for each in real_sets.TIMED if each.item == "mlc_churn")
    X, _, y, _ = table.load()
    seconds = [
        best_time(partial(GridSearchCV(cls(**each.params, n_jobs=2), grid).fit, X, y), 0.1)
        for cls, each in (
            (LGBMClassifier, peers["LightGBM"]),
            (ensemble_core.BoostedTreesClassifier, ours),
        )
    ]
    yield (
        f"| Speed of a search of 20 settings by 5 folds on {table.name}, over LightGBM's "
        f"| {seconds[0] / seconds[1]:.1f}× |"
    )


def _search() -> Iterator[str]:
    X, _, y, _ = SHAPES["10k"].load()
    seconds = []
    for n_jobs in (None, 1):
        search = GridSearchCV(_model("leafwise", n_jobs), {"reg_lambda": [1, 3]}, n_jobs=2, cv=4)
        seconds.append(best_time(partial(search.set_params(refit=False).fit, X, y), 5, 4))
    yield (
        "| Time of `GridSearchCV(n_jobs=2)` with our default threads, over one thread each "
        f"| {seconds[0] / seconds[1]:.2f}× |"
    )


def _neighbour() -> Iterator[str]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            ratios = {
                s: _fit_time("leafwise", s) / _fit_time("leafwise", s, 1) for s in ("10k", "100k")
            }
        finally:
            busy.kill()
    for shape, ratio in ratios.items():
        yield (
            f"| Time of two threads over one beside a busy process, {SHAPES[shape].n_rows:,} rows "
            f"| {ratio:.2f}× |"
        )


def _limits() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        program, headers = Path(folder, "limits"), (_FOLDER.parent / "pyx").glob("*/")
        flags = ["-O3", "-std=c++17", *(f"-I{each}" for each in headers), "-o", program]
        subprocess.run(["c++", *flags, _FOLDER / "limits.cpp"], check=True)
        yield from subprocess.check_output([program], encoding="utf-8").splitlines()


def rows() -> Iterator[str]:
    """Yield the lines of the table that HEADER starts."""
    for part in (_threads, _portable, _search_against_lightgbm, _search, _neighbour, _limits):
        yield from part()


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(_fit_time(sys.argv[1], sys.argv[2], int(sys.argv[3])))
    else:
        print(HEADER, *rows(), sep="\n")
