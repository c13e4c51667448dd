"""Run every comparison of speed, and write docs/speed.md, its chart and its CSV file."""

import argparse
import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import boosting
import forests
import real_sets
import report
import scaling
from datasets import SHAPES, Dataset, stored_in
from measure import HEADER, Comparison, Effort, compare

_SAVED = Path(__file__).parents[1] / "build" / "speed.pickle"
# scikit-learn's forests would take minutes at 100 trees on these.
_FOREST_TREES = {"100k": 4, "wide": 10, "sparse": 4}


def plan(real: list[Any]) -> Iterator[tuple[str, Dataset, int]]:
    """Yield each model with its table and its number of trees."""
    for data in real:
        for model in ("depthwise", "leafwise", "XGB", "LGBM", "RandomForest", "ExtraTrees"):
            yield model, data, 100
    for data in real[:4]:
        for model in ("symmetric", "GradientBoosting", "AdaBoost", "binned", "IsolationForest"):
            yield model, data, 100
        yield "DecisionTree", data, 1
    for name in ("small", "100k", "tall"):
        yield from ((model, SHAPES[name], 100) for model in ("depthwise", "leafwise"))
    yield from (("leafwise", SHAPES[name], 10) for name in ("wide", "sparse"))
    for name, n_trees in _FOREST_TREES.items():
        yield from ((model, SHAPES[name], n_trees) for model in ("RandomForest", "ExtraTrees"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, help="Parquet files (label in 'target') as the real tables"
    )
    parser.add_argument("--resume", action="store_true", help="go on from an interrupted run")
    options = parser.parse_args()
    done = pickle.loads(_SAVED.read_bytes()) if options.resume else {}
    _SAVED.parent.mkdir(exist_ok=True)
    jobs = list(plan(stored_in(options.data) if options.data else real_sets.TIMED))
    comparisons: list[Comparison] = []
    print(HEADER)
    for number, (model, data, n_trees) in enumerate(jobs, 1):
        if (model, data.name) not in done:
            contenders = (forests if model in forests.MODELS else boosting).contenders
            done[model, data.name] = compare(contenders, model, data, n_trees, Effort(patience=0.4))
            _SAVED.write_bytes(pickle.dumps(done))
        for found in done[model, data.name]:
            comparisons.append(found)
            print(found.row(), f"{number}/{len(jobs)}", flush=True)
    if "scaling" not in done:
        done["scaling"] = []
        for line in scaling.rows():
            done["scaling"].append(line)
            print(line, flush=True)
        _SAVED.write_bytes(pickle.dumps(done))
    report.write(comparisons, done["scaling"])


if __name__ == "__main__":
    main()
