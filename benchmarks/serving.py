"""The time to answer one JSON row with string categories, against LightGBM on a ready array."""

import argparse
import json
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from measure import best_time

import ensemble_core as ec

N_CALLS = 1000
# The number of numeric columns, and each text column's number of categories.
TABLES = {
    "few categories": (8, (3, 5, 12, 20)),
    "many categories": (8, (5, 12, 200, 1000)),
    "wide": (80, (3, 5, 12, 20) * 5),
}


def make_table(n_rows: int, n_numeric: int, sizes: tuple[int, ...]) -> tuple[pd.DataFrame, Any]:
    """Return a table in which every column tells something of a label."""
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(n_rows, n_numeric)).round(3)
    columns, signal = {f"number_{k}": each for k, each in enumerate(numbers.T)}, numbers.sum(axis=1)
    for k, size in enumerate(sizes):
        codes = rng.integers(size, size=n_rows)
        columns[f"text_{k}"] = pd.Categorical.from_codes(codes, [f"kind {c}" for c in range(size)])
        signal += rng.normal(size=size)[codes]
    return pd.DataFrame(columns), signal + rng.normal(size=n_rows) > 0


def ways(table: str, n_rows: int, n_trees: int) -> dict[str, tuple[Callable[[Any], Any], Any]]:
    """Return each way to predict a row, with its rows. The first is the one to beat."""
    X, y = make_table(n_rows, *TABLES[table])
    ours = ec.BoostedTreesClassifier(n_estimators=n_trees, max_leaves=31, random_state=0).fit(X, y)
    theirs = lightgbm.LGBMClassifier(n_estimators=n_trees, verbose=-1, n_jobs=1).fit(X, y).booster_
    X = X[:N_CALLS]
    requests = X.to_json(orient="records", lines=True).splitlines()
    codes = X.apply(lambda column: column.cat.codes if column.dtype == "category" else column)
    arrays = list(np.ascontiguousarray(codes, float)[:, None])
    return {
        "LightGBM, array": (theirs.predict, arrays),
        "LightGBM, array, 1 thread": (partial(theirs.predict, num_threads=1), arrays),
        "ours, dict": (ours.predict_proba, list(map(json.loads, requests))),
        "ours, JSON text": (lambda request: ours.predict_proba(json.loads(request)), requests),
    }


def main() -> None:
    """Print the microseconds a row, and how many times as fast as LightGBM's better way that is."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--trees", type=int, default=100)
    arguments = parser.parse_args()
    for number, table in enumerate(TABLES):
        times = {
            way: best_time(lambda call=call, rows=rows: list(map(call, rows)), math.inf, 7)
            / len(rows)
            for way, (call, rows) in ways(table, arguments.rows, arguments.trees).items()
        }
        if not number:
            print(f"| Table | {' | '.join(f'{way}, µs' for way in times)} |")
            print("|---" + "|--:" * len(times) + "|")
        peer = min(seconds for way, seconds in times.items() if way.startswith("LightGBM"))
        cells = (f"{1e6 * seconds:.1f} ({peer / seconds:.1f}×)" for seconds in times.values())
        print(f"| {table} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
