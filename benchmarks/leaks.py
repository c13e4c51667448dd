"""Does the process grow over a thousand fits, and a million one-row predictions?

Run ``python benchmarks/leaks.py`` on Linux. It measures no time, and exits with 1 if the resident
memory grows by more than a megabyte in any row.
"""

import argparse
import contextlib
import gc
import resource
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from workloads import WORKLOADS, Job, Size, Table, fitting

import ensemble_core as ec
from ensemble_core.compat import lightgbm, xgboost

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


def fit_and_predict(job: Job) -> None:
    """Run both halves of a job."""
    job.predict(job.fit())


def fail(action: Callable[[], Any]) -> None:
    """Run what must raise a ValueError."""
    with contextlib.suppress(ValueError):
        action()
        sys.exit("A fit that should have failed did not.")


def failing_fits(t: Table) -> dict[str, Callable[[], Any]]:
    """Return fits that fail once their rows are binned, in a loss or a callback."""

    def refuse(*arguments: Any) -> None:
        raise ValueError

    def stopped(model: Any, y: Any, **keywords: Any) -> Callable[[], Any]:
        return partial(model.set_callbacks(lambda step, score: refuse()).fit, t.X, y, **keywords)

    broken = ec.BoostedTreesRegressor(loss=lambda y, raw: (raw, None), early_stopping=False)
    matrix, rows = xgboost.DMatrix(t.numbers, t.y), lightgbm.Dataset(t.X, t.y)
    return {
        "a loss": partial(broken.fit, t.X, t.y),
        "a ranker's callback": stopped(ec.BoostedTreesRanker(), t.grades, groups=t.queries),
        "a survival booster's callback": stopped(ec.BoostedTreesSurvival(), t.events),
        "a survival forest's callback": stopped(ec.RandomSurvivalForest(3), t.events),
        "a callback of dart": stopped(ec.BoostedTreesRegressor(dropout_rate=0.3), t.y),
        "xgboost.train's objective": partial(xgboost.train, {}, matrix, obj=refuse),
        "lightgbm.cv's callback": partial(
            lightgbm.cv, {}, rows, nfold=2, stratified=False, callbacks=[refuse]
        ),
    }


def calls(n_fits: int, n_predictions: int) -> Iterator[tuple[str, str, int, Callable[[], Any]]]:
    """Yield the name of a model, that of a call, how often to make it, and the call."""
    t = Table(Size(), n_jobs=2)
    for model in models():
        job = fitting(model, t.numbers, t.y)
        yield type(model).__name__, "fit and predict", n_fits, partial(fit_and_predict, job)
    for name, workload in WORKLOADS.items():
        yield name, "fit and predict", n_fits, partial(fit_and_predict, workload(t))
    for name, action in failing_fits(t).items():
        yield name, "failed fit", n_fits, partial(fail, action)
    for model in models()[:2]:
        predict = partial(model.fit(t.numbers, t.y).predict, t.numbers[:1])
        yield type(model).__name__, "one row", n_predictions, predict
    row = t.X.iloc[0].to_dict()
    for name in ("cv", "ranker, ndcg", "survival, cox"):
        yield name, "one dict", n_predictions, partial(WORKLOADS[name](t).fit().predict, row)
    for name in ("offset", "survival forest", "from LightGBM"):  # these take the long way
        yield name, "one dict", n_predictions // 20, partial(WORKLOADS[name](t).fit().predict, row)


def main() -> int:
    """Print the table, and return the exit status."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fits", type=int, default=1000)
    parser.add_argument("--predictions", type=int, default=1_000_000)
    parser.add_argument("--only", default="", help="a part of the names of the models to run")
    args = parser.parse_args()
    print("| Model | Call | Times | Growth, kB | Growth, Python blocks |\n|---|---|--:|--:|--:|")
    worst = 0
    for name, call, n_times, action in calls(args.fits, args.predictions):
        if args.only in name:
            memory, blocks = growth(action, n_times)
            worst = max(worst, memory)
            print(f"| {name} | {call} | {n_times:,} | {memory} | {blocks} |", flush=True)
    return int(worst > ALLOWED_KB)


if __name__ == "__main__":
    sys.exit(main())
