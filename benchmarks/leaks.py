"""Does the process grow over a thousand fits, and a million one-row predictions?

Run ``python benchmarks/leaks.py`` on Linux. It measures no time, and exits with 1 if the resident
memory grows by more than a megabyte in any row.
"""

import argparse
import contextlib
import gc
import resource
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import ensemble_core as ec

ALLOWED_KB = 1024


def resident_kb() -> int:
    """Return the resident memory, without garbage."""
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() // 1024


def growth(action: Callable[[], Any], n_times: int) -> tuple[int, int]:
    """Return the kilobytes and the Python blocks gained, after a tenth as many calls to warm up."""
    for _ in range(n_times // 10):
        action()
    memory, blocks = resident_kb(), sys.getallocatedblocks()
    for _ in range(n_times):
        action()
    return resident_kb() - memory, sys.getallocatedblocks() - blocks


def models() -> list[Any]:
    """Return a small model of each family."""
    tree = ec.DecisionTreeRegressor(max_depth=4)
    return [
        ec.RandomForestRegressor(3, n_jobs=2),
        ec.BoostedTreesRegressor(n_estimators=3, early_stopping=False, n_jobs=2),
        tree,
        ec.QuantileForestRegressor(3),
        ec.IsolationForest(n_estimators=3),
        ec.BaggingRegressor(n_estimators=3),
        ec.AdaBoostRegressor(n_estimators=3),
        ec.GradientBoostingRegressor(n_estimators=3),
        ec.VotingRegressor([("a", tree), ("b", tree)]),
    ]


def main() -> int:
    """Print the table, and return the exit status."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fits", type=int, default=1000)
    parser.add_argument("--predictions", type=int, default=1_000_000)
    args = parser.parse_args()
    X = np.random.default_rng(0).normal(size=(200, 5))
    y, row = X[:, 0] * X[:, 1], X[:1]

    def refit(model: Any) -> None:
        model.fit(X, y).predict(row)

    def fail() -> None:
        broken = ec.BoostedTreesRegressor(loss=lambda y, raw: (raw, None), early_stopping=False)
        with contextlib.suppress(ValueError):
            broken.fit(X, y)

    fitted = [model.fit(X, y) for model in models()]
    jobs: list[tuple[Any, str, int, Callable[[], Any]]] = [
        (m, "fit and predict", args.fits, partial(refit, m)) for m in fitted
    ]
    jobs += [(m, "one row", args.predictions, partial(m.predict, row)) for m in fitted[:2]]
    jobs.append((fitted[1], "failed fit", args.fits, fail))
    print("| Model | Call | Times | Growth, kB | Growth, Python blocks |\n|---|---|--:|--:|--:|")
    worst = 0
    for model, call, n_times, action in jobs:
        memory, blocks = growth(action, n_times)
        worst = max(worst, memory)
        print(
            f"| {type(model).__name__} | {call} | {n_times:,} | {memory} | {blocks} |", flush=True
        )
    return int(worst > ALLOWED_KB)


if __name__ == "__main__":
    sys.exit(main())
