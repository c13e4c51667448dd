"""Time the hard vote against scikit-learn's, and measure the memory that each allocates.

    python benchmarks/tally.py [--members 101] [--rows 1000000] [--classes 10] [--weights equal]

The members return predictions that were made beforehand, each from memory of its own, so the
time is that of ``predict`` without them: counting the votes and looking up the winning labels.
Each library runs in a process of its own. Peak memory is what NumPy allocates during one call.
"""

import argparse
import hashlib
import importlib
import multiprocessing
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

LIBRARIES = ("sklearn.ensemble", "ensemble_core")


class Recorded(ClassifierMixin, BaseEstimator):
    """Draws its answers once, at fit: the true class for half of the rows, and else any."""

    def __init__(self, n_rows, seed):
        self.n_rows = n_rows
        self.seed = seed

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        n_classes, stream = len(self.classes_), np.random.default_rng(self.seed + 1)
        truth = np.random.default_rng(0).integers(n_classes, size=self.n_rows)
        guesses = stream.integers(n_classes, size=self.n_rows)
        self.answers_ = self.classes_[np.where(stream.random(self.n_rows) < 0.5, truth, guesses)]
        return self

    def predict(self, X):
        return self.answers_


def measure(library, options):
    """Give the best time, the peak bytes and a digest of the elected labels."""
    labels = 7 * np.arange(options.classes) + 3
    members = [(f"m{seed}", Recorded(options.rows, seed)) for seed in range(options.members)]
    weights = None
    if options.weights == "real":
        weights = np.random.default_rng(0).uniform(0.5, 1.5, options.members)
    vote = importlib.import_module(library).VotingClassifier(
        members, weights=weights, n_jobs=options.n_jobs
    )
    y = np.repeat(labels, 2)
    vote.fit(np.zeros((len(y), 1)), y)
    X = np.zeros((options.rows, 1))
    times = []
    for _ in range(options.repeats):
        started = time.perf_counter()
        elected = vote.predict(X)
        times.append(time.perf_counter() - started)
    tracemalloc.start()
    vote.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(times), peak, hashlib.sha256(elected.astype(np.int64).tobytes()).hexdigest()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--members", type=int, default=101)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--classes", type=int, default=10)
    parser.add_argument("--weights", choices=("equal", "real"), default="equal")
    parser.add_argument("--n-jobs", type=int, default=None, help="given to both libraries")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    print(
        f"{options.members} members, {options.rows:,} rows, {options.classes} classes, "
        f"{options.weights} weights, n_jobs={options.n_jobs}"
    )
    results = []
    for library in LIBRARIES:
        with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as process:
            results.append(process.submit(measure, library, options).result())
        seconds, peak, _ = results[-1]
        print(f"{library:<18}{seconds:9.4f} s{peak / 1e6:10.1f} MB")
    theirs, ours = results
    if theirs[2] != ours[2]:
        raise SystemExit("The two libraries elected different labels.")
    print(
        f"Same labels, {theirs[0] / ours[0]:.1f}x the speed, 1/{theirs[1] / ours[1]:.0f} the memory"
    )


if __name__ == "__main__":
    main()
