"""Boost on Parquet files that fit no worker, beside xgboost.dask and our own local fit.

Times run from the files to the model. Memory and traffic are read from Linux's /proc.
"""

import argparse
import importlib
import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any
from unittest.mock import patch

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import xgboost
import xgboost.dask
from datasets import Generated
from distributed import Client, LocalCluster
from sklearn.metrics import log_loss

import ensemble_core.dask
from ensemble_core import BoostedTreesClassifier
from ensemble_core.dask._shards import WorkerShards

FILE_ROWS = 500_000
SHARED = {"max_depth": 6, "learning_rate": 0.1, "reg_lambda": 1.0, "min_child_weight": 1.0}


def rows(n_rows: int, seed: int) -> pd.DataFrame:
    """Return one file's rows: 28 float64 features and a label."""
    rng = np.random.default_rng(seed)
    X, y = Generated(n_rows, form="DataFrame")._dense(rng, n_rows)
    return X.assign(target=(y + rng.standard_normal(n_rows) > 0.8).astype(np.int64))


def write_files(folder: Path, n_rows: int) -> list[Path]:
    """Write those that are not there yet."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{number:04}.parquet" for number in range(max(1, n_rows // FILE_ROWS))]
    for number, path in enumerate(paths):
        if not path.exists():
            rows(FILE_ROWS, number + 1).to_parquet(path, use_dictionary=False)
    return paths


def peak_memory() -> float:
    """Return this process's most resident bytes so far."""
    return 1024.0 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def load(module: str) -> None:
    """Import a module, which is not timed."""
    importlib.import_module(module)


def loopback_bytes() -> int:
    """Return all that has crossed the loopback interface."""
    return int(re.findall(r"lo:\s*(\d+)", Path("/proc/net/dev").read_text())[0])


def our_model(n_rounds: int, **params: Any) -> BoostedTreesClassifier:
    """Return a booster with XGBoost's settings."""
    growth = {"grow_policy": "depthwise", "min_samples_leaf": 1, "random_state": 0}
    return BoostedTreesClassifier(n_estimators=n_rounds, **SHARED, **growth, **params)


class Mark(xgboost.callback.TrainingCallback):
    """Notes the traffic before XGBoost's first tree."""

    def before_training(self, model: Any) -> Any:
        model.set_attr(mark=str(loopback_bytes()))
        return model


def fit_ours(client: Client, X: Any, y: Any, n_rounds: int) -> tuple[Any, int, str]:
    """Return a function from rows to probabilities, the traffic before any tree, and the trips."""
    send, marks = WorkerShards._send, []

    def counted(shards: WorkerShards, parts: Any, calls: Any, combine: Any) -> Any:
        if marks or calls[-1][0] == "histograms":
            marks.append(None if marks else loopback_bytes())
        return send(shards, parts, calls, combine)

    with patch.object(WorkerShards, "_send", counted):
        model = ensemble_core.dask.fit(our_model(n_rounds), X, y, client=client)
    return lambda test: model.predict_proba(test)[:, 1], marks[0], f"{len(marks) / n_rounds:.1f}"


def fit_xgboost(client: Client, X: Any, y: Any, n_rounds: int) -> tuple[Any, int, str]:
    """It narrows to float32 in any case; doing so first lets it stay within the memory."""
    with dask.config.set({"optimization.tune.active": False}):  # or y gets other partitions than X
        matrix = xgboost.dask.DaskQuantileDMatrix(client, X.astype("float32"), y)
    params = SHARED | {"objective": "binary:logistic", "tree_method": "hist"}
    booster = xgboost.dask.train(client, params, matrix, n_rounds, callbacks=[Mark()])["booster"]
    return booster.inplace_predict, int(booster.attr("mark")), "not counted"


def fit_locally(paths: list[Path], n_rounds: int, n_threads: int) -> tuple[Any, ...]:
    """Return the model, the seconds with and without reading, and the peak memory."""
    started = time.perf_counter()
    X = pd.read_parquet(paths)
    y, read = X.pop("target"), time.perf_counter()
    model = our_model(n_rounds, n_jobs=n_threads).fit(X, y)
    ended = time.perf_counter()
    return model, ended - started, ended - read, peak_memory()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--rounds", type=int, default=50)
    parser.add_argument("--workers", type=int, default=2, help="of one thread each")
    parser.add_argument("--memory", default="4GB", help="of each worker")
    parser.add_argument("--folder", type=Path, default=Path(__file__).parents[1] / "build" / "rows")
    options = parser.parse_args()
    paths, n = write_files(options.folder, options.rows), options.rounds
    test = rows(100_000, 0)
    labels, answers = test.pop("target"), {}
    print(f"The table takes {len(paths) * FILE_ROWS * 29 * 8 / 1e9:.2f} GB in memory.\n")
    print(
        "| Fit | Seconds | Peak of a process, GB | MB before the trees | MB a tree "
        "| Round trips a tree | Log loss |"
    )
    print(f"|---|{'--:|' * 6}")
    sizes = {"n_workers": options.workers, "threads_per_worker": 1, "memory_limit": options.memory}
    with (
        LocalCluster(dashboard_address="127.0.0.1:0", **sizes) as cluster,
        Client(cluster) as client,
    ):
        for name, fit in {"`ensemble_core.dask`": fit_ours, "`xgboost.dask`": fit_xgboost}.items():
            client.restart()
            client.run(load, "xgboost.dask" if fit is fit_xgboost else "ensemble_core.dask")
            sent, started = loopback_bytes(), time.perf_counter()
            table = dd.read_parquet(paths)
            model, mark, trips = fit(client, table.drop(columns="target"), table["target"], n)
            seconds, growing = time.perf_counter() - started, loopback_bytes() - mark
            peak, answers[fit] = max(client.run(peak_memory).values()), model(test)
            print(
                f"| {name} | {seconds:.1f} | {peak / 1e9:.2f} | {(mark - sent) / 1e6:.0f} "
                f"| {growing / n / 1e6:.1f} | {trips} | {log_loss(labels, answers[fit]):.4f} |",
                flush=True,
            )
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        model, seconds, alone, peak = pool.submit(fit_locally, paths, n, options.workers).result()
    shares = model.predict_proba(test)[:, 1]
    print(
        f"| Our local fit | {seconds:.1f} ({alone:.1f} after reading) | {peak / 1e9:.2f} | | | "
        f"| {log_loss(labels, shares):.4f} |"
    )
    print(f"\nThe local model predicts the same bits: {np.array_equal(shares, answers[fit_ours])}")


if __name__ == "__main__":
    main()
