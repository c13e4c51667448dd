"""What does ten times the size cost, in processor time and in peak memory?

Run ``python benchmarks/growth.py`` on Linux. Each row makes one size ten times as large, on one
thread. About 10× is linear, and 100× quadratic. Ten times the rows in a query, or the distinct
times, leave the table as large as it was.
"""

import argparse
import ctypes
import gc
import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from measure import times, watch_memory
from workloads import WORKLOADS, Size, Table

_CLASSIFIERS = ("cv", "xgboost.", "lightgbm.", "catboost.", "from ")
# Each size: the smaller table, and parts of the names of the workloads that it concerns.
SIZES = {
    "rows": (Size(rows=20_000), ("",)),
    "trees": (Size(rows=500, trees=100), ("",)),
    "query": (Size(rows=20_000, query=2000), ("anker",)),
    "times": (Size(rows=50_000, times=5000), ("survival",)),
    "classes": (Size(rows=5000, classes=10), _CLASSIFIERS),
    "categories": (Size(rows=20_000, categories=500), ("",)),
}


def cost(action: Callable[[], Any]) -> tuple[Any, float, float]:
    """Return the result, the processor's seconds, and the megabytes gained at the peak."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # or else what was freed would be used again unseen
    peak, started = watch_memory(), time.process_time()
    result = action()
    return result, time.process_time() - started, peak() / 1e6


def costs(name: str, size: Size) -> list[float]:
    """Return the seconds and the megabytes of the fit, and then those of the prediction."""
    job = WORKLOADS[name](Table(size))
    model, *of_fit = cost(job.fit)
    return [*of_fit, *cost(lambda: job.predict(model))[1:]]


def main() -> None:
    """Print the table: each figure at the larger size, and its ratio to that at the smaller."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--only", default="", help="a part of the names of the workloads to run")
    args = parser.parse_args()
    gc.freeze()
    print("| Size | Workload | Fit, s | Fit, MB | Predict, s | Predict, MB |")
    print("|---|---|--:|--:|--:|--:|")
    for axis in args.sizes:
        small, concerned = SIZES[axis]
        large = replace(small, **{axis: 10 * getattr(small, axis)})
        for name in WORKLOADS:
            if args.only in name and any(part in name for part in concerned):
                costs(name, Size())  # the first run imports, and fills caches
                pairs = zip(costs(name, small), costs(name, large), strict=True)
                cells = " | ".join(f"{b:.3g} ({times(b / (a or math.nan))})" for a, b in pairs)
                print(f"| {getattr(large, axis):,} {axis} | {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
