"""Run every comparison of speed, and write docs/speed.md, its chart and its CSV file."""

import argparse
import pickle
from collections.abc import Iterator
from pathlib import Path

import boosting
import forests
import report
import scaling
from datasets import SHAPES, Dataset, stored_in
from measure import HEADER, Comparison, Effort, compare

_SAVED = Path(__file__).parents[1] / "build" / "speed.pickle"
# scikit-learn's forests would take hours at 100 trees on these.
_FOREST_TREES = {"100k": 100, "small": 100, "10k": 100, "tall": 4, "sparse": 4}


def plan(real: list[Dataset]) -> Iterator[tuple[str, Dataset, int]]:
    """Yield each model with its table and its number of trees."""
    shapes = {name: data for name, data in SHAPES.items() if name != "10m"}
    for data in [*shapes.values(), *real]:
        yield "depthwise", data, 100
    for name in ("10k", "100k", "tall"):
        yield from ((model, SHAPES[name], 100) for model in ("leafwise", "symmetric"))
    for model in ("GradientBoosting", "AdaBoost"):
        yield from ((model, data, 100) for data in (SHAPES["10k"], SHAPES["10k regression"]))
    sized = [(data, _FOREST_TREES.get(name, 20)) for name, data in shapes.items()]
    for data, n_trees in [*sized, *((data, 20) for data in real)]:
        yield from ((model, data, n_trees) for model in ("RandomForest", "binned", "ExtraTrees"))
    for data in [SHAPES["100k"], SHAPES["regression"], *real]:
        yield "DecisionTree", data, 1
    for name in ("small", "100k", "tall", "wide", "sparse"):
        yield "IsolationForest", SHAPES[name], 100
    yield "depthwise", SHAPES["10m"], 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder of Parquet files, label in 'target'")
    parser.add_argument("--resume", action="store_true", help="go on from an interrupted run")
    options = parser.parse_args()
    done = pickle.loads(_SAVED.read_bytes()) if options.resume else {}
    _SAVED.parent.mkdir(exist_ok=True)
    jobs = list(plan(stored_in(options.data) if options.data else []))
    comparisons: list[Comparison] = []
    print(HEADER)
    for number, (model, data, n_trees) in enumerate(jobs, 1):
        if (model, data.name) not in done:
            contenders = (forests if model in forests.MODELS else boosting).contenders
            done[model, data.name] = compare(contenders, model, data, n_trees, Effort(patience=1))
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
