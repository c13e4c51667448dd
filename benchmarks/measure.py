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
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from datasets import SHAPES, Dataset, stored_in
from sklearn.metrics import log_loss, root_mean_squared_error

BATCH_ROWS, BATCH_CELLS = 200_000, 40_000_000
REPEATS = 3

# A server that has imported only what every contender needs spares each of them that wait.
_PROCESSES = multiprocessing.get_context("spawn" if os.name == "nt" else "forkserver")
_PROCESSES.set_forkserver_preload(["measure"])


@dataclass(frozen=True)
class Contender:
    """A class, named without its "Classifier" or "Regressor", with its parameters."""

    module: str
    stem: str
    params: dict[str, Any] = field(default_factory=dict)
    prepare: Callable[[Any], Any] | None = None  # converts X, and is not timed


@dataclass(frozen=True)
class Result:
    """Seconds, bytes, and the log loss or the RMSE on the test rows."""

    fit: float
    batch: float
    one_row: float
    memory: float
    pickled: int
    loss: float


def best_time(work: Callable[[], Any], patience: float, repeats: int = REPEATS) -> float:
    """Return the least of several times. Repeats stop once ``patience`` seconds have passed."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < patience:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def _memory(field_name: str) -> float:
    status = Path("/proc/self/status")
    found = re.search(rf"{field_name}:\s*(\d+)", status.read_text()) if status.exists() else None
    return 1024 * int(found[1]) if found else math.nan


def _rows(X: Any, rows: Any) -> Any:
    return getattr(X, "iloc", X)[rows]


def _measure(contender: Contender, dataset: Dataset, threads: int, patience: float) -> Result:
    warnings.simplefilter("ignore")
    is_classification = dataset.is_classification
    suffix = "Classifier" if is_classification else "Regressor"
    is_supervised = contender.stem != "IsolationForest"
    cls = getattr(importlib.import_module(contender.module), contender.stem + suffix * is_supervised)
    params = {"random_state": 0, **contender.params}
    for name in {"n_jobs", "thread_count"} & {
        *cls().get_params(),
        *inspect.signature(cls).parameters,
    }:
        params[name] = threads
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
        peaks.append(_memory("VmHWM"))

    before = _memory("VmRSS")
    if math.isfinite(before):
        Path("/proc/self/clear_refs").write_text("5")  # forget the peak of loading the data
    fit_time = best_time(fit, patience)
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
        batch=best_time(lambda: model.predict(batch), patience),
        one_row=best_time(lambda: model.predict(row), 0.5, repeats=200),
        memory=peaks[0] - before,
        pickled=len(pickle.dumps(model, pickle.HIGHEST_PROTOCOL)),
        loss=loss,
    )


def measure(contender: Contender, dataset: Dataset, options: argparse.Namespace) -> Result:
    """Run the contender in a fresh process."""
    os.environ["OMP_NUM_THREADS"] = str(options.threads)
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)  # the server starts without our path
    with ProcessPoolExecutor(1, _PROCESSES) as pool:
        return pool.submit(_measure, contender, dataset, options.threads, options.patience).result()


def parser_for(
    description: str, models: Iterable[str], shapes: list[str]
) -> argparse.ArgumentParser:
    """Return a parser of the options that every benchmark has."""
    models = list(models)
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, help="a folder of Parquet files, label in 'target'")
    parser.add_argument(
        "--shapes", nargs="+", choices=SHAPES, default=shapes, help="without --data"
    )
    parser.add_argument("--models", nargs="+", choices=models, default=models)
    parser.add_argument("--trees", type=int, default=100, help="trees or rounds")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument(
        "--patience", type=float, default=10, help="seconds after which work is not repeated"
    )
    return parser


def chosen_data(options: argparse.Namespace) -> Sequence[Dataset]:
    """Return the tables that the options ask for."""
    return stored_in(options.data) if options.data else [SHAPES[name] for name in options.shapes]


def print_header() -> None:
    """Start a Markdown table. Its ratios are the peer's figure over ours, but for the loss."""
    print(
        "| Data | Model | Peer | Fit, s | Peer, s | Fit | Predict | One row | Memory | Pickle "
        f"| Loss, ours / theirs |\n|---|---|---|{'--:|' * 8}"
    )


def print_row(data: str, model: str, peer_name: str, ours: Result, peer: Result) -> None:
    """Print one comparison."""
    names = ("fit", "batch", "one_row", "memory", "pickled")
    ratios = [getattr(peer, name) / (getattr(ours, name) or math.nan) for name in names]
    cells = [data, model, peer_name, f"{ours.fit:.3g}", f"{peer.fit:.3g}"]
    cells += [f"{ratio:.{0 if ratio > 20 else 1}f}×" for ratio in ratios]
    print("| " + " | ".join([*cells, f"{ours.loss / peer.loss:.3f}"]) + " |", flush=True)
