"""Show that two systems fit the same models, bit for bit, and open each other's files.

    python -m tests.platforms.exchange write FOLDER     on the first system
    python -m tests.platforms.exchange repeat FOLDER    on the second
    python -m tests.platforms.exchange compare FOLDER   on the first again

The tables travel too, since NumPy's random numbers differ between systems in their last bits.
"""

import pickle
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

import ensemble_core as ec
from ensemble_core._storage._files import encode
from tests.platforms.cases import cases, fit
from tests.storage.common import answers, read

# These results pass through NumPy's exp or log, after the trees.
ROUNDED = {
    ec.IsolationForest: ("score_samples", "decision_function"),
    ec.AdaBoostClassifier: ("predict_proba",),
    ec.BoostedTreesSurvival: ("predict_survival_function",),
    ec.RandomSurvivalForest: ("predict_survival_function",),
}


class Result(NamedTuple):
    file: bytes
    pickled: bytes
    answers: dict


def result_of(case):
    model = fit(*pickle.loads(case))
    return Result(encode(model), pickle.dumps(model), answers(model, pickle.loads(case)[1]))


def differences(model, X, expected):
    for name, found in answers(model, X).items():
        if name in ROUNDED.get(type(model), ()):
            is_same = np.allclose(found, expected[name], rtol=1e-12, atol=1e-14)
        elif isinstance(found, list):  # an array for each output
            is_same = all(map(np.array_equal, found, expected[name]))
        else:
            is_same = np.array_equal(found, expected[name])
        if not is_same:
            yield name


def check(fits, own, others):
    """Compare this system's results with another's."""
    n_wrong = 0
    for number, (case, mine, theirs) in enumerate(zip(fits, own, others, strict=True)):
        model, X = pickle.loads(case)[:2]
        faults = [] if mine.file == theirs.file else ["the fitted model"]
        for loaded in (read(theirs.file), pickle.loads(theirs.pickled)):
            faults += differences(loaded, X, theirs.answers)
        if faults:
            n_wrong += 1
            print(f"Case {number} differs in {', '.join(faults)}: {model!r}")
    print(f"{len(fits) - n_wrong} of {len(fits)} models are the same.", flush=True)
    return n_wrong > 0


def write(folder):
    fits, results = [], []
    for case in map(pickle.dumps, cases(n_rows=2000, n_seeds=15)):
        try:
            results.append(result_of(case))
            fits.append(case)
        except (ValueError, TypeError):  # an extreme case that is refused
            continue
    folder.mkdir(parents=True)
    (folder / "first.pkl").write_bytes(pickle.dumps((fits, results)))


def repeat(folder):
    fits, first = pickle.loads((folder / "first.pkl").read_bytes())
    second = [result_of(case) for case in fits]
    (folder / "second.pkl").write_bytes(pickle.dumps(second))
    return check(fits, second, first)


def compare(folder):
    fits, first = pickle.loads((folder / "first.pkl").read_bytes())
    return check(fits, first, pickle.loads((folder / "second.pkl").read_bytes()))


if __name__ == "__main__":
    step = {"write": write, "repeat": repeat, "compare": compare}[sys.argv[1]]
    sys.exit(step(Path(sys.argv[2])))
