"""Measure one model on one table, in a process of its own."""

import argparse
import importlib
import inspect
import math
import multiprocessing
import os
import pickle
import re
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from datasets import SHAPES, Dataset, stored_in
from sklearn.metrics import log_loss, root_mean_squared_error

BATCH_ROWS, BATCH_CELLS = 200_000, 40_000_000
HEADER = (
    "| Data | Model | Trees | Peer | Our fit, s | Fit | Predict | One row | Memory | Pickle "
    f"| Loss, ours / theirs |\n|---|---|--:|---|{'--:|' * 7}"
)

# A server that has made the slow imports spares each contender that wait.
_PROCESSES = multiprocessing.get_context("spawn" if os.name == "nt" else "forkserver")
_PROCESSES.set_forkserver_preload(["measure", "sklearn.ensemble", "xgboost", "lightgbm"])


@dataclass(frozen=True)
class Contender:
    """A class, named without its "Classifier" or "Regressor", with its parameters."""

    module: str
    stem: str
    params: dict[str, Any] = field(default_factory=dict)
    prepare: Callable[[Any], Any] | None = None  # converts X, and is not timed


# From the name of a model and its number of trees to ours, and the peers by name.
Contenders = Callable[[str, int], tuple[Contender, dict[str, Contender]]]


@dataclass(frozen=True)
class Result:
    """Seconds, bytes, and the log loss or the RMSE on the test rows."""

    fit: float
    batch: float
    one_row: float
    memory: float
    pickled: int
    loss: float
    n_fits: int


@dataclass(frozen=True)
class Effort:
    """Work is repeated, for its best time, until ``patience`` seconds have gone on it."""

    threads: int = 2
    patience: float = 3.0
    repeats: int = 10


@dataclass(frozen=True)
class Comparison:
    """Ours and one peer on one table."""

    data: str
    model: str
    n_trees: int
    peer_name: str
    ours: Result
    peer: Result

    def ratio(self, figure: str) -> float:
        """Return the peer's figure over ours."""
        return getattr(self.peer, figure) / (getattr(self.ours, figure) or math.nan)

    def cells(self) -> list[str]:
        """Return the figures as text, in the order of HEADER."""
        cells = [self.data, self.model, str(self.n_trees), self.peer_name, f"{self.ours.fit:.3g}"]
        cells += map(times, map(self.ratio, ("fit", "batch", "one_row", "memory", "pickled")))
        return [*cells, f"{1 / self.ratio('loss'):.3f}"]

    def row(self) -> str:
        """Return a line of the table that HEADER starts."""
        return "| " + " | ".join(self.cells()) + " |"


def times(ratio: float) -> str:
    """Format a ratio."""
    return f"{ratio:.{0 if ratio > 20 else 1}f}×" if math.isfinite(ratio) else "–"


def best_time(work: Callable[[], Any], patience: float, repeats: int = 3) -> float:
    """Return the least of several times. Repeats stop once ``patience`` seconds have passed."""
    seconds: list[float] = []
    while len(seconds) < repeats and sum(seconds) < patience:
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return min(seconds)


def _memory(field_name: str) -> float:
    status = Path("/proc/self/status")
    found = re.search(rf"{field_name}:\s*(\d+)", status.read_text()) if status.exists() else None
    return 1024 * int(found[1]) if found else math.nan


def watch_memory() -> Callable[[], float]:
    """Return a function that tells by how many bytes the peak has exceeded the memory of now."""
    before = _memory("VmRSS")
    if math.isfinite(before):
        Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    return lambda: _memory("VmHWM") - before


def _rows(X: Any, rows: Any) -> Any:
    return getattr(X, "iloc", X)[rows]


def _measure(contender: Contender, dataset: Dataset, effort: Effort) -> Result:
    warnings.simplefilter("ignore")
    is_classification = dataset.is_classification
    suffix = "Classifier" if is_classification else "Regressor"
    is_supervised = contender.stem != "IsolationForest"
    cls = getattr(
        importlib.import_module(contender.module), contender.stem + suffix * is_supervised
    )
    params = {"random_state": 0, **contender.params}
    for name in {"n_jobs", "thread_count"} & {
        *cls().get_params(),
        *inspect.signature(cls).parameters,
    }:
        params[name] = effort.threads
    X, X_test, y, y_test = dataset.load()
    if contender.module == "catboost" and hasattr(X, "select_dtypes"):
        params["cat_features"] = list(X.select_dtypes("category"))
    if contender.prepare is not None:
        X, X_test = contender.prepare(X), contender.prepare(X_test)
    row, models, peaks = _rows(X_test, [0]), [], []

    def fit() -> None:
        models.clear()
        models.append(cls(**params).fit(X, y))
        models[0].predict(row)  # whatever is left for the first prediction is part of the fit
        peaks.append(peak())

    peak = watch_memory()
    fit_time = best_time(fit, effort.patience, effort.repeats)
    (model,) = models
    if not is_supervised:
        loss = -model.score_samples(X_test).mean()
    elif is_classification:
        # A lone tree is sure of itself, so one mistake would otherwise decide the loss.
        shares = np.clip(model.predict_proba(X_test), 1e-3, 1)
        loss = log_loss(y_test, shares / shares.sum(axis=1, keepdims=True), labels=model.classes_)
    else:
        loss = root_mean_squared_error(y_test, model.predict(X_test))
    n_cells = X.nnz / X.shape[0] if hasattr(X, "nnz") else X.shape[1]
    batch = _rows(X_test, np.arange(min(BATCH_ROWS, int(BATCH_CELLS / n_cells))) % len(y_test))
    return Result(
        fit=fit_time,
        batch=best_time(lambda: model.predict(batch), 0.2),
        one_row=best_time(lambda: model.predict(row), 0.05, repeats=200),
        memory=peaks[0],
        pickled=len(pickle.dumps(model, pickle.HIGHEST_PROTOCOL)),
        loss=float(loss),
        n_fits=len(peaks),
    )


def measure(contender: Contender, dataset: Dataset, effort: Effort) -> Result:
    """Run the contender in a fresh process."""
    os.environ.setdefault("OMP_NUM_THREADS", str(effort.threads))
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)  # the server starts without our path
    with ProcessPoolExecutor(1, _PROCESSES) as pool:
        return pool.submit(_measure, contender, dataset, effort).result()


def compare(
    contenders: Contenders, model: str, dataset: Dataset, n_trees: int, effort: Effort
) -> list[Comparison]:
    """Measure the peers, and then ours, which gets no more tries than any of them had."""
    contender, peers = contenders(model, n_trees)
    results = {name: measure(peer, dataset, effort) for name, peer in peers.items()}
    if not results:
        return []
    n_fits = min(result.n_fits for result in results.values())
    ours = measure(contender, dataset, replace(effort, repeats=n_fits))
    return [Comparison(dataset.name, model, n_trees, name, ours, r) for name, r in results.items()]


def run_from_shell(
    description: str, contenders: Contenders, models: list[str], shapes: list[str]
) -> None:
    """Print the comparisons that the command line asks for."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, help="a folder of Parquet files, label in 'target'")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=shapes, help="if no --data")
    parser.add_argument("--models", nargs="+", choices=models, default=models)
    parser.add_argument("--trees", type=int, default=100, help="trees or rounds")
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    print(HEADER)
    for dataset in stored_in(options.data) if options.data else map(SHAPES.get, options.shapes):
        for model in options.models:
            for found in compare(
                contenders, model, dataset, options.trees, Effort(options.threads)
            ):
                print(found.row(), flush=True)
