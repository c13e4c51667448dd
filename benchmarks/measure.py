"""Measure one model on one table, in a process of its own."""

import argparse
import importlib
import inspect
import math
import multiprocessing
import os
import pickle
import re
import time
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from datasets import Dataset
from sklearn.metrics import log_loss, root_mean_squared_error

BATCH_ROWS = 200_000
REPEATS = 3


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
    return X[rows] if isinstance(X, np.ndarray) else X.iloc[rows]


def _measure(contender: Contender, dataset: Dataset, threads: int, patience: float) -> Result:
    warnings.simplefilter("ignore")
    is_classification = dataset.is_classification
    suffix = "Classifier" if is_classification else "Regressor"
    cls = getattr(importlib.import_module(contender.module), contender.stem + suffix)
    params = {"random_state": 0, **contender.params}
    if "n_jobs" in cls().get_params() or "n_jobs" in inspect.signature(cls).parameters:
        params["n_jobs"] = threads
    X, X_test, y, y_test = dataset.load()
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
    if is_classification:
        # A lone tree is sure of itself, so one mistake would otherwise decide the loss.
        shares = np.clip(model.predict_proba(X_test), 1e-3, 1)
        loss = log_loss(y_test, shares / shares.sum(axis=1, keepdims=True), labels=model.classes_)
    else:
        loss = root_mean_squared_error(y_test, model.predict(X_test))
    batch = _rows(X_test, np.arange(BATCH_ROWS) % len(y_test))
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
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure, contender, dataset, options.threads, options.patience).result()


def parser_for(description: str, models: Iterable[str]) -> argparse.ArgumentParser:
    """Return a parser of the options that every benchmark has."""
    models = list(models)
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, help="a folder of Parquet files, label in 'target'")
    parser.add_argument("--models", nargs="+", choices=models, default=models)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument(
        "--patience", type=float, default=30, help="seconds after which work is not repeated"
    )
    return parser


def print_header(peer: str) -> None:
    """Start a Markdown table. Its ratios are the peer's figure over ours, but for the loss."""
    print(
        f"| Data | Model | Fit, s | {peer}, s | Fit | Predict | One row | Memory | Pickle "
        f"| Loss, ours / theirs |\n|---|---|{'--:|' * 8}"
    )


def print_row(data: str, model: str, ours: Result, peer: Result) -> None:
    """Print one comparison."""
    names = ("fit", "batch", "one_row", "memory", "pickled")
    ratios = [getattr(peer, name) / (getattr(ours, name) or math.nan) for name in names]
    cells = [data, model, f"{ours.fit:.3g}", f"{peer.fit:.3g}"]
    cells += [f"{ratio:.{0 if ratio > 20 else 1}f}×" for ratio in ratios]
    print("| " + " | ".join([*cells, f"{ours.loss / peer.loss:.3f}"]) + " |", flush=True)
