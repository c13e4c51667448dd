"""The size of a stored forest and the time to load it, against scikit-learn's pickle."""

import argparse
import math
import pickle
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from measure import best_time
from sklearn import ensemble
from sklearn.datasets import make_classification, make_friedman1

import ensemble_core

REPEATS = 7
TASKS = {
    "2 classes": ("RandomForestClassifier", partial(make_classification, n_informative=10)),
    "10 classes": (
        "RandomForestClassifier",
        partial(make_classification, n_informative=10, n_classes=10),
    ),
    "regression": ("RandomForestRegressor", partial(make_friedman1, noise=1.0)),
}


timed = partial(best_time, patience=math.inf, repeats=REPEATS)


def dump_pickle(model: Any, path: Path) -> None:
    """Pickle with the quickest protocol."""
    with path.open("wb") as file:
        pickle.dump(model, file, protocol=5)


def load_pickle(path: Path) -> Any:
    """Read what ``dump_pickle`` wrote."""
    with path.open("rb") as file:
        return pickle.load(file)


def measure(model: Any, row: Any, dump: Any, load: Any, path: Path) -> tuple[float, ...]:
    """Return the bytes, and the seconds to save, to load, and to load and predict one row."""
    saving = timed(lambda: dump(model, path))
    loading = timed(lambda: load(path))
    return path.stat().st_size, saving, loading, timed(lambda: load(path).predict(row))


def report(task: str, n_rows: int, n_trees: int, path: Path) -> None:
    """Print a line for each way to store the forest; ratios are scikit-learn's over that way's."""
    name, make = TASKS[task]
    X, y = make(n_rows, random_state=0)
    theirs, ours = (
        getattr(library, name)(n_trees, n_jobs=-1, random_state=0).fit(X, y).set_params(n_jobs=None)
        for library in (ensemble, ensemble_core)
    )
    results = {
        "scikit-learn, pickle": measure(theirs, X[:1], dump_pickle, load_pickle, path),
        "ours, pickle": measure(ours, X[:1], dump_pickle, load_pickle, path),
        "ours, `load`": measure(ours, X[:1], ensemble_core.save, ensemble_core.load, path),
    }
    for way, figures in results.items():
        columns = zip(figures, results["scikit-learn, pickle"], (1e-6, 1e3, 1e3, 1e3), strict=True)
        cells = [f"{own * unit:.1f} ({peer / own:.1f}×)" for own, peer, unit in columns]
        print(f"| {task} | {n_rows:,} | {way} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 20_000])
    parser.add_argument("--trees", type=int, default=100)
    arguments = parser.parse_args()
    print("| Task | Rows | Stored by | MB | Save, ms | Load, ms | Load and predict a row, ms |")
    print("|---|--:|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for task in TASKS:
            for n_rows in arguments.rows:
                report(task, n_rows, arguments.trees, Path(folder, "model"))


if __name__ == "__main__":
    main()
