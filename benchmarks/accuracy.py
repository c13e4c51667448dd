"""Test loss, times and size of BoostedTrees* at their defaults, beside the peers at theirs.

A quarter of each table is held out, stratified by class. The loss is the log loss or the RMSE.
"""

import argparse
import pickle
import tempfile
import time
import timeit
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import catboost
import lightgbm
import numpy as np
import pandas as pd
import real_sets
import xgboost
from datasets import Generated, split_table, stored_in, with_named_missing
from sklearn.metrics import log_loss, root_mean_squared_error

import ensemble_core

SAVED = Path(__file__).parents[1] / "build" / "accuracy.pickle"
PEERS = ("CatBoost", "XGBoost", "LightGBM")
BATCH = 50_000
CHANGES = [
    {"n_estimators": 100},
    {"n_folds": 1},
    {"max_leaves": 32},
    {"learning_rate": 0.02},
    {"grow_policy": "symmetric"},
    {"categorical_method": "partition"},
    {"n_folds": 8},
]
Tables = dict[str, Callable[[], pd.DataFrame]]


def _model(library: str, suffix: str, X: pd.DataFrame, params: dict[str, Any]) -> Any:
    if library == "CatBoost":
        names = list(X.select_dtypes("category"))
        quiet = {"verbose": 0, "allow_writing_files": False}
        cls = getattr(catboost, f"CatBoost{suffix}")
        return cls(cat_features=names, thread_count=2, random_seed=0, **quiet)
    shared = {"n_jobs": 2, "random_state": 0}
    if library == "XGBoost":
        return getattr(xgboost, f"XGB{suffix}")(enable_categorical=True, **shared)
    if library == "LightGBM":
        return getattr(lightgbm, f"LGBM{suffix}")(verbose=-1, **shared)
    return getattr(ensemble_core, f"BoostedTrees{suffix}")(**shared, **params)


def _serving_costs(model: Any, X: pd.DataFrame) -> tuple[float, float, float]:
    """Return the seconds for a batch, those to load and predict one row, and the file's bytes."""
    batch, row = X.sample(BATCH, replace=True, random_state=0), X[:1]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        if isinstance(model, catboost.CatBoost):
            model.save_model(path)
            load = type(model)().load_model
        else:
            ensemble_core.save(model, path)
            load = ensemble_core.load
        batch_seconds, row_seconds = (
            min(timeit.repeat(work, number=1, repeat=3))
            for work in (lambda: model.predict(batch), lambda: load(path).predict(row))
        )
        return batch_seconds, row_seconds, path.stat().st_size


def measure(library: str, table: pd.DataFrame, split: int, **params: Any) -> tuple[float, ...]:
    """Return the test loss and the seconds of the fit; for ours and CatBoost, serving costs too."""
    X, X_test, y, y_test = split_table(table, 0.25, split)
    is_classification = y.dtype == np.intp
    if library == "CatBoost":
        X, X_test = with_named_missing(X), with_named_missing(X_test)
    model = _model(library, "Classifier" if is_classification else "Regressor", X, params)
    started = time.perf_counter()
    model.fit(X, y)
    costs: tuple[float, ...] = (time.perf_counter() - started,)
    if library in ("ours", "CatBoost") and not params:
        costs += _serving_costs(model, X_test)
    if not is_classification:
        return root_mean_squared_error(y_test, model.predict(X_test)), *costs
    shares = model.predict_proba(X_test).astype(np.float64)
    return log_loss(y_test, shares / shares.sum(axis=1, keepdims=True)), *costs


def _million() -> pd.DataFrame:
    """Return a table of which three quarters are a million rows."""
    X, _, y, _ = Generated(1_333_334, form="DataFrame").load()
    return X.assign(target=y)


def tables_of(group: str) -> Tables:
    """Return the tables of "tuning", "aside", "million" or a folder of Parquet files."""
    if group == "million":
        return {"generated, 28 features": _million}
    if group in ("tuning", "aside"):
        return {each.name: each.table for each in getattr(real_sets, group.upper())}
    return {each.name: each.table for each in stored_in(Path(group))}


def _cells(ratios: list[float]) -> str:
    return " | ".join(f"{ratio:.{3 if k < len(PEERS) else 2}f}" for k, ratio in enumerate(ratios))


def lines(tables: Tables, n_splits: int, done: dict) -> Iterator[str]:
    """Yield a Markdown table, measuring what is not yet ``done``."""
    yield (
        "| Table | Rows | Our loss | Over CatBoost's | XGBoost's | LightGBM's "
        "| Fit time over CatBoost's | Batch | Load and one row | File |"
    )
    yield f"|---|{'--:|' * 9}"
    all_ratios = []
    for name, load in tables.items():
        table, results = load(), []
        for library in ("ours", *PEERS):
            for split in range(n_splits):
                if (name, library, split) not in done:
                    done[name, library, split] = measure(library, table, split)
                    SAVED.write_bytes(pickle.dumps(done))
            results.append(np.mean([done[name, library, k] for k in range(n_splits)], axis=0))
        ours, *peers = results
        all_ratios.append([*(ours[0] / each[0] for each in peers), *(ours / peers[0])[1:]])
        yield f"| {name} | {len(table):,} | {ours[0]:.4g} | {_cells(all_ratios[-1])} |"
    for title, summary in (("Geometric mean", geometric_mean), ("Worst", max)):
        yield f"| **{title}** | | | {_cells([*map(summary, np.transpose(all_ratios))])} |"


def ablation(tables: Tables, n_splits: int) -> Iterator[str]:
    """Yield a Markdown table of what each change does to our own loss."""
    cases = [(load(), split) for load in tables.values() for split in range(n_splits)]
    default = np.array([measure("ours", *case)[0] for case in cases])
    yield "| Change | Loss over the default's | Worst |\n|---|--:|--:|"
    for params in CHANGES:
        ratios = np.array([measure("ours", *case, **params)[0] for case in cases]) / default
        change = ", ".join(f"{name}={value!r}" for name, value in params.items()).replace("'", '"')
        yield f"| `{change}` | {geometric_mean(ratios):.3f} | {ratios.max():.3f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("group", help='"tuning", "aside", "million", or a folder of Parquet files')
    parser.add_argument("--splits", type=int, default=1)
    parser.add_argument("--resume", action="store_true", help="go on from an interrupted run")
    parser.add_argument("--ablation", action="store_true", help="vary ours, with no peers")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    SAVED.parent.mkdir(exist_ok=True)
    done = pickle.loads(SAVED.read_bytes()) if options.resume and SAVED.exists() else {}
    given = tables_of(options.group), options.splits
    for line in ablation(*given) if options.ablation else lines(*given, done):
        print(line, flush=True)


if __name__ == "__main__":
    main()
